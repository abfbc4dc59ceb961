//! The `rules` layer: do the declared invariants hold afterwards?

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::Case;
use super::slips::{near_agents, near_misses};
use crate::error::{Place, Result};
use crate::names::Key;
use crate::pattern::Pattern;
use crate::policy::Rule;
use crate::rules::{Fault, Lookup, Outcome, Program, When};
use crate::state::facts::{Fact, write_of};
use crate::value::Value;
use crate::verdict::{Code, Finding, Judgement, Layer};

pub fn judge(case: &Case) -> Result<Judgement> {
    let changed = case.changed_keys();
    let (mut findings, mut programs, mut has_run) = (Vec::new(), Vec::new(), false);
    for rule in case.policy.rules.iter().filter(|_| !changed.is_empty()) {
        let outcome = match Program::parse(&rule.require) {
            Ok(program) => {
                let outcome = program.judge(case, case.agent(), &changed)?;
                programs.push((rule.name.as_str(), program));
                outcome
            }
            Err(fault) => Outcome::Broken(fault),
        };
        match outcome {
            Outcome::Unaffected => continue,
            Outcome::Holds => {}
            Outcome::Violated(fault) => {
                let fix = rule.fix.as_deref().unwrap_or("propose values that satisfy the rule");
                findings.push(finding(Code::RuleViolated, rule, "would not hold", &fault, fix));
            }
            Outcome::Broken(fault) => {
                let fix = fault
                    .hint
                    .as_deref()
                    .unwrap_or("correct the values, or ask a person to correct the rule");
                findings.push(finding(Code::RuleError, rule, "cannot be evaluated", &fault, fix));
            }
        }
        has_run = true;
    }
    if findings.is_empty() && !changed.is_empty() {
        findings = near_misses(case, &programs, &changed)?;
        findings.extend(near_agents(case, &programs, &changed)?);
    }
    if !has_run && findings.is_empty() {
        return Ok(Judgement::not_established(Layer::Rules));
    }
    Ok(Judgement::checked(Layer::Rules, findings, case.on_violation()))
}

/// The outside resources that the rules read for this case, as far as the last answers of their probes tell.
pub fn outside_reads(case: &Case) -> Result<BTreeSet<Key>> {
    let (changed, recorder) = (case.changed_keys(), Recorder { case, keys: RefCell::default() });
    for program in case.policy.rules.iter().filter_map(|rule| Program::parse(&rule.require).ok()) {
        program.judge(&recorder, case.agent(), &changed)?;
    }
    Ok(recorder.keys.into_inner())
}

/// A lookup that notes each outside resource that is asked for.
struct Recorder<'a> {
    case: &'a Case<'a>,
    keys: RefCell<BTreeSet<Key>>,
}

impl Lookup for Recorder<'_> {
    fn fact(&self, when: When, key: &Key) -> Result<Option<Value>> {
        if self.case.policy.probes.contains_key(key) || key.outside_file().is_some() {
            self.keys.borrow_mut().insert(key.clone());
        }
        self.case.fact(when, key)
    }

    fn facts(&self, when: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>> {
        let facts = Lookup::facts(self.case, when, pattern)?;
        let probes = self.case.policy.probes.keys().filter(|key| pattern.matches(key.as_str()));
        let files = facts.iter().map(|(key, _)| key).filter(|key| key.outside_file().is_some());
        self.keys.borrow_mut().extend(probes.chain(files).cloned());
        Ok(facts)
    }
}

fn finding(code: Code, rule: &Rule, problem: &str, fault: &Fault, fix: &str) -> Finding {
    let message = format!("the rule {} {problem}: {}", rule.name, fault.message);
    let detail = Place::new(&rule.name, &rule.require, fault.span.clone()).underlined();
    Finding { detail: Some(detail), ..Finding::new(code, format!("rule:{}", rule.name), message, fix) }
}

impl Case<'_> {
    /// A node's earlier steps passed the rules when it staged them, so its landing is judged by the last.
    fn staged_steps(&self, when: When) -> Option<&BTreeMap<Key, Fact>> {
        let attempt = self.landing().and(self.attempt.as_ref()).filter(|_| when == When::Before)?;
        Some(&attempt.last_replaced)
    }
}

impl Lookup for Case<'_> {
    fn fact(&self, when: When, key: &Key) -> Result<Option<Value>> {
        let written = write_of(&self.writes, key).filter(|_| when == When::After).map(|write| &write.after);
        match written.or_else(|| self.staged_steps(when)?.get(key)) {
            Some(fact) => Ok(fact.content().cloned()),
            None => Ok(self.facts.get(key)?.content().cloned()),
        }
    }

    fn facts(&self, when: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>> {
        let mut facts = self.facts.matching(pattern)?;
        let writes =
            self.writes.iter().filter(|write| when == When::After && pattern.matches(write.key.as_str()));
        let steps =
            self.staged_steps(when).into_iter().flatten().filter(|(key, _)| pattern.matches(key.as_str()));
        facts.extend(steps.map(|(key, replaced)| (key.clone(), replaced.clone())));
        facts.extend(writes.map(|write| (write.key.clone(), write.after.clone())));
        Ok(facts.into_iter().filter(|(_, fact)| fact.exists).map(|(key, fact)| (key, fact.value)).collect())
    }
}
