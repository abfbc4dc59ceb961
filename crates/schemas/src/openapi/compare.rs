//! Which changes to operations break their callers.

use std::collections::BTreeMap;

use sameworld_base::Result;

use super::{Api, Kind, Operation, Part, Security};
use crate::change::{Change, Finding, side_by_side};
use crate::limits::Work;
use crate::shape::{Comparison, Flow};

pub fn compare(old: &Api, new: &Api, work: &Work<'_>) -> Result<Vec<Change>> {
    let mut added: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (name, operation) in new.operations.iter().filter(|(name, _)| !old.operations.contains_key(*name)) {
        added.entry(&operation.route).or_default().push(name);
    }
    let mut shapes = Comparison::new(&old.graph, &new.graph, work);
    let mut changes = Vec::new();
    for (name, before) in &old.operations {
        let kept = new.operations.get_key_value(name);
        let renamed = || new.operations.get_key_value(added.get_mut(before.route.as_str())?.pop()?);
        let Some((new_name, after)) = kept.or_else(renamed) else {
            changes.push(Change::removed(name, true));
            continue;
        };
        if name == new_name && old.signature(before) == new.signature(after) {
            continue;
        }
        let mut findings = compare_parts(before, after, &mut shapes)?;
        findings.extend(Security::compare(&before.security, &after.security, before.flow, work)?);
        if name != new_name {
            findings.push(Finding::new(false, format!("is now written {new_name}")));
        }
        changes.extend(Change::all_within(name, findings));
    }
    changes.extend(added.into_values().flatten().map(|name| Change::added(name)));
    Ok(changes)
}

fn compare_parts(old: &Operation, new: &Operation, shapes: &mut Comparison<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (way, before, after) in side_by_side(&old.parts, &new.parts) {
        // What came or went with a whole part is told with that part.
        let is_in_one = |end| old.parts.contains_key(&way[..end]) != new.parts.contains_key(&way[..end]);
        if (1..way.len()).any(is_in_one) {
            continue;
        }
        let place = way.join(" ");
        match (before, after) {
            (Some(before), Some(after)) => {
                if before.required != after.required {
                    let when = if after.required { "now" } else { "no longer" };
                    let breaking = after.flow.breaks(after.required);
                    findings.push(Finding::new(breaking, format!("{place} is {when} required")));
                }
                if let Some((old, new)) = before.shape.zip(after.shape) {
                    let inside = shapes.findings(old, new, after.flow)?;
                    findings.extend(inside.iter().map(|found| found.within(&place)));
                }
            }
            (Some(part), None) => findings.push(came_or_went(&place, part, false)),
            (None, Some(part)) => findings.push(came_or_went(&place, part, true)),
            (None, None) => {}
        }
    }
    Ok(findings)
}

fn came_or_went(place: &str, part: &Part, added: bool) -> Finding {
    let breaking = match part.kind {
        Kind::Relied => !added || (part.required && part.flow == Flow::Accepted),
        Kind::Failure | Kind::Remark => false,
        Kind::Encoding | Kind::Unseen => true,
        Kind::Allowance => part.flow.breaks(!added),
    };
    let detail = match part.kind {
        Kind::Unseen => ", which cannot be shown to be compatible",
        _ if added && part.required => ", and is required",
        _ => "",
    };
    Finding::new(breaking, format!("{place} was {}{detail}", if added { "added" } else { "removed" }))
}
