//! A type that one side wrote or changed, and that no longer fits the interface as the other side has made it.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_contracts::implementers::{Gap, candidates, gaps};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::model::split_member;

use crate::{Cause, Flaw, Merge, Place};

pub fn new_gaps(merge: &Merge) -> Result<Vec<Flaw>> {
    let affected = |side: usize| {
        let changed = Vec::from_iter(merge.differing[side].iter().cloned());
        candidates(merge.sides[side], merge.merged, &changed).map(BTreeSet::from_iter)
    };
    let (mut flaws, first) = (Vec::new(), affected(0)?);
    let second = if first.is_empty() { BTreeSet::new() } else { affected(1)? };
    for path in first.intersection(&second) {
        let mut found = gaps(merge.merged, path)?;
        for tree in merge.sides {
            for former in
                merge.names_in(tree, path).into_iter().filter(|_| !found.is_empty()).collect::<Vec<_>>()
            {
                let (earlier, is_read) =
                    (gaps(tree, former)?, tree.module_or_empty(former)?.problem.is_none());
                found.retain(|gap| is_read && !earlier.iter().any(|it| gap.is_known_from(it)));
            }
        }
        flaws.extend(found.iter().map(|gap| flaw(merge, gap)).collect::<Result<Vec<_>>>()?);
    }
    Ok(flaws)
}

/// Where the interface has the member in `tree`.
fn member_in(tree: &Codebase, gap: &Gap) -> Result<Option<Place>> {
    let module = tree.module_or_empty(&gap.interface_path)?;
    let wanted = Some((gap.interface_name.as_str(), gap.member.as_str()));
    let member = module.definitions.iter().find(|(name, _)| split_member(name) == wanted);
    Ok(member.map(|(_, own)| Place::new(&gap.interface_path, own.line)))
}

fn flaw(merge: &Merge, gap: &Gap) -> Result<Flaw> {
    let Gap { path, line, type_name, interface_name, member, fault, .. } = gap;
    let (mut places, mut cause) = (vec![Place::new(path, *line)], Cause::Additions);
    match (member_in(merge.merged, gap)?, member_in(merge.sides[0], gap)?, member_in(merge.sides[1], gap)?) {
        (Some(place), ..) => places.push(place),
        (None, Some(place), _) => cause = Cause::Removal { kept_by: 0, place },
        (None, None, Some(place)) => cause = Cause::Removal { kept_by: 1, place },
        (None, None, None) => places.push(Place::file(&gap.interface_path)),
    }
    Ok(Flaw {
        name: member.clone(),
        fault: format!("`{type_name}` no longer implements `{interface_name}`, since {fault}"),
        places,
        cause,
        fix: format!("give `{type_name}` the members that `{interface_name}` has now"),
    })
}
