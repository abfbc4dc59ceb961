//! Which changes to Protobuf declarations break their users.

use std::collections::HashMap;

use sameworld_base::Result;

use super::{Declaration, Declarations};
use crate::change::{Change, Finding, side_by_side};
use crate::limits::Work;

pub fn compare(old: &Declarations, new: &Declarations, work: &Work<'_>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (name, before, after) in side_by_side(&old.0, &new.0) {
        match (before, after) {
            (None, _) => changes.push(Change::added(name)),
            (_, None) => changes.push(Change::removed(name, true)),
            (Some(old), Some(new)) if old.head != new.head => {
                let finding = Finding::new(true, format!("changed from `{}` to `{}`", old.head, new.head));
                changes.extend(Change::all_within(name, vec![finding]));
            }
            (Some(old), Some(new)) if old.members != new.members => {
                changes.extend(Change::all_within(name, compare_members(old, new, work)?));
            }
            _ => {}
        }
    }
    Ok(changes)
}

fn compare_members(old: &Declaration, new: &Declaration, work: &Work<'_>) -> Result<Vec<Finding>> {
    let noun = if old.head == "enum" { "value" } else { "field" };
    let added = new.members.iter().filter(|(name, _)| !old.members.contains_key(*name));
    let added_by_number: HashMap<i32, &String> = added.map(|(name, member)| (member.number, name)).collect();
    let mut findings = Vec::new();
    for (name, before, after) in side_by_side(&old.members, &new.members) {
        let mut find =
            |breaking, what: &str| findings.push(Finding::new(breaking, format!("{noun} `{name}` {what}")));
        match (before, after) {
            (Some(before), Some(after)) => {
                if before.number != after.number {
                    find(true, &format!("was renumbered from {} to {}", before.number, after.number));
                }
                let traits = side_by_side(&before.traits, &after.traits);
                for (key, was, is) in traits.filter(|(_, was, is)| was != is) {
                    let [was, is] = [was, is].map(|value| value.map_or("none", String::as_str));
                    find(true, &format!("changed its {key} from {was} to {is}"));
                }
            }
            (Some(before), None) => match added_by_number.get(&before.number) {
                Some(successor) => find(true, &format!("gave its number {} to `{successor}`", before.number)),
                None => find(true, "was removed"),
            },
            (None, Some(after)) => {
                work.spend(old.reserved_names.len() + old.reserved_numbers.len())?;
                if after.traits.get("cardinality").is_some_and(|word| word == "required") {
                    find(true, "was added, and is required");
                } else if old.reserved_names.contains(name)
                    || old.reserved_numbers.iter().any(|range| range.contains(&after.number))
                {
                    find(true, "was added with a name or a number that was reserved");
                } else {
                    find(false, "was added");
                }
            }
            (None, None) => {}
        }
    }
    Ok(findings)
}
