//! A fact that the policy guards under a slightly different key would not be guarded at all.

use super::Case;
use crate::error::Result;
use crate::names::Key;
use crate::pattern::{Likeness, Pattern};
use crate::rules::{Mention, Program};
use crate::verdict::{Code, Finding};

/// How a table of the policy names facts.
struct Naming {
    /// `rule`, `network` or `quantity`.
    kind: &'static str,
    table: String,
    pattern: Pattern,
}

/// One finding for each of the `changed` keys that the policy does not name, but nearly does with a name that no
/// fact has. `programs` are the parsed rules, by name.
pub(super) fn near_misses(
    case: &Case,
    programs: &[(&str, Program)],
    changed: &[&Key],
) -> Result<Vec<Finding>> {
    let (namings, mut findings) = (namings(case, programs), Vec::new());
    for key in changed.iter().filter(|key| !key.is_outside()) {
        let is_named = |naming: &Naming| naming.pattern.matches(key.as_str());
        for naming in namings.iter().filter(|naming| !is_named(naming)) {
            let Naming { kind, table, pattern } = naming;
            // The table runs anyway if it also names the key rightly.
            if pattern.nearly_matches(key.as_str(), Likeness::Typo)
                && !namings.iter().any(|other| is_named(other) && other.table == *table)
                && !changed.iter().any(|other| pattern.matches(other.as_str()))
                && case.facts.matching(pattern)?.is_empty()
            {
                let message =
                    format!("the {kind} {table} names {pattern}, which is not set and looks like {key}");
                let fix = format!("spell the key as the {kind} does, or ask a person to correct the policy");
                findings.push(Finding::new(Code::RuleError, format!("{kind}:{table}"), message, fix));
                break;
            }
        }
    }
    Ok(findings)
}

fn namings(case: &Case, programs: &[(&str, Program)]) -> Vec<Naming> {
    let mut namings = Vec::new();
    let mut add =
        |kind, table: &str, pattern| namings.push(Naming { kind, table: table.to_owned(), pattern });
    for (name, program) in programs {
        for mention in program.mentions() {
            match mention {
                Mention::Key(key) if !key.is_outside() => {
                    add("rule", name, Pattern::of_checked(key.as_str()))
                }
                Mention::Pattern(pattern) => add("rule", name, pattern.clone()),
                _ => {}
            }
        }
    }
    for (name, network) in &case.policy.coherence {
        add("network", name.as_str(), Pattern::of_checked(&format!("{}*", network.prefix)));
    }
    for (name, quantity) in &case.policy.quantities {
        quantity
            .facts
            .keys()
            .for_each(|key| add("quantity", name.as_str(), Pattern::of_checked(key.as_str())));
    }
    namings
}
