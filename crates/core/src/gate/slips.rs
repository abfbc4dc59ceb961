//! A fact or an agent that the policy guards under a slightly different name would not be guarded at all.

use super::Case;
use crate::error::Result;
use crate::names::{AgentId, Key};
use crate::pattern::{Likeness, Pattern, ResourcePattern, words};
use crate::rules::{Lookup, Mention, Outcome, Program, When};
use crate::value::Value;
use crate::verdict::{Code, Finding};

/// What ends the name of a group of facts, as in `alloc.a`.
const GROUP_ENDS: [char; 3] = ['.', '/', ':'];

/// How a table of the policy names facts.
struct Naming<'p> {
    /// `rule`, `network` or `quantity`.
    kind: &'static str,
    table: &'p str,
    pattern: Pattern,
    /// For a rule.
    program: Option<&'p Program>,
    /// It stands for any number of facts.
    is_group: bool,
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
        for naming in namings.iter().filter(|naming| !naming.pattern.matches(key.as_str())) {
            let Naming { kind, table, pattern, .. } = naming;
            let (is_near, meant) =
                (pattern.nearly_matches(key.as_str(), Likeness::Typo), naming.meant_for(key));
            if (!is_near && meant.is_none())
                || namings.iter().any(|other| naming.is_told_from(key, &other.pattern))
                // The table runs anyway if it also covers the key.
                || namings.iter().any(|other| other.table == *table && other.pattern.matches(key.as_str()))
                || changed.iter().any(|other| pattern.matches(other.as_str()))
                || !case.facts.matching(pattern)?.is_empty()
            {
                continue;
            }
            // Where the key may well be another fact, only a number that would break the rule shows a slip.
            let is_clear = is_near && !writable_facts(case).any(|other| naming.is_told_from(key, other));
            let meant = meant.unwrap_or_else(|| Pattern::of_checked(key.as_str()));
            if is_clear || naming.would_refuse(case, key, meant)? {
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

/// One finding for each rule that would refuse the proposal if it had not misspelt the agent's name.
pub(super) fn near_agents(
    case: &Case,
    programs: &[(&str, Program)],
    changed: &[&Key],
) -> Result<Vec<Finding>> {
    let (agent, mut findings) = (case.agent(), Vec::new());
    let has_role = |name: &str| {
        case.policy.roles.values().flat_map(|role| &role.agents).any(|named| named.as_str() == name)
    };
    for (rule, program) in programs.iter().filter(|_| agent.is_agent()) {
        let is_near = |name: &&str| Likeness::Ending.holds(name, agent.as_str()) && !has_role(name);
        let Some(Ok(named)) = program.agents().into_iter().find(is_near).map(str::parse::<AgentId>) else {
            continue;
        };
        if !programs.iter().any(|(_, any)| any.agents().contains(&agent.as_str()))
            && matches!(program.judge(case, &named, changed)?, Outcome::Violated(_))
        {
            let message =
                format!("the rule {rule} refuses this to the agent {named}, which looks like {agent}");
            let fix =
                format!("ask a person to correct the rule, or to give {named} a role if it is another agent");
            findings.push(Finding::new(Code::RuleError, format!("rule:{rule}"), message, fix));
        }
    }
    Ok(findings)
}

impl Naming<'_> {
    /// Whether `other` names `key`, and not merely by a wildcard that covers both spellings.
    fn is_told_from(&self, key: &Key, other: &Pattern) -> bool {
        other.matches(key.as_str()) && !other.matches(self.pattern.as_str())
    }

    /// What it would be if it meant `key`: the group of that key for a group of about that name, however it ends,
    /// or the key itself for one that differs by a last letter, or by the ending of an earlier word.
    fn meant_for(&self, key: &Key) -> Option<Pattern> {
        let (own, key) = (self.pattern.as_str(), key.as_str());
        if !self.is_group {
            let is_meant = match key.strip_prefix(own).or_else(|| own.strip_prefix(key)) {
                // `order` and `orders` may well both be facts.
                Some(more) => more != "s" && more.len() == 1 && Likeness::Faint.holds(own, key),
                None => Likeness::Ending.holds(own, key) && words(own).last() == words(key).last(),
            };
            return is_meant.then(|| Pattern::of_checked(key));
        }
        if own.trim_end_matches('*') != self.pattern.prefix() {
            return None;
        }
        let mut ends = key.match_indices(GROUP_ENDS).map(|(end, _)| end);
        let end = ends.find(|&end| Likeness::Ending.holds(own, &key[..end]))?;
        Some(Pattern::of_checked(&format!("{}*", &key[..=end])))
    }

    fn would_refuse(&self, case: &Case, key: &Key, meant: Pattern) -> Result<bool> {
        match (self.program, case.fact(When::After, key)?) {
            (Some(program), Some(Value::Number(_))) => {
                program.is_violated(&Mended { case, written: &self.pattern, key, meant }, case.agent())
            }
            _ => Ok(false),
        }
    }
}

/// The facts as a rule would see them if `written` were `key`, or for a group `meant`.
struct Mended<'a> {
    case: &'a dyn Lookup,
    written: &'a Pattern,
    key: &'a Key,
    meant: Pattern,
}

impl Lookup for Mended<'_> {
    fn fact(&self, when: When, key: &Key) -> Result<Option<Value>> {
        self.case.fact(when, if key.as_str() == self.written.as_str() { self.key } else { key })
    }

    fn facts(&self, when: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>> {
        self.case.facts(when, if pattern == self.written { &self.meant } else { pattern })
    }
}

fn writable_facts<'c>(case: &'c Case) -> impl Iterator<Item = &'c Pattern> {
    let scopes = case.policy.roles.values().flat_map(|role| &role.write);
    scopes.flat_map(|scope| &scope.0).filter_map(|entry| match entry {
        ResourcePattern::Fact(pattern) => Some(pattern),
        ResourcePattern::File(_) => None,
    })
}

fn namings<'p>(case: &'p Case, programs: &'p [(&'p str, Program)]) -> Vec<Naming<'p>> {
    let mut namings = Vec::new();
    let mut add = |kind, table, pattern, program, is_group| {
        namings.push(Naming { kind, table, pattern, program, is_group });
    };
    for (name, program) in programs {
        for mention in program.mentions() {
            match mention {
                Mention::Key(key) if !key.is_outside() => {
                    add("rule", *name, Pattern::of_checked(key.as_str()), Some(program), false);
                }
                Mention::Pattern(pattern) => add("rule", *name, pattern.clone(), Some(program), true),
                _ => {}
            }
        }
    }
    for (name, network) in &case.policy.coherence {
        add("network", name.as_str(), Pattern::of_checked(&format!("{}*", network.prefix)), None, true);
    }
    for (name, quantity) in &case.policy.quantities {
        for key in quantity.facts.keys() {
            add("quantity", name.as_str(), Pattern::of_checked(key.as_str()), None, false);
        }
    }
    namings
}
