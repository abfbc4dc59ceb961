//! The gate's `coherence` layer: do translations, identities and constraints still fit one world?
//!
//! It refuses only what a proposal adds. A fault that was there before never stands in the way of other work.

mod blind_spots;

use std::collections::BTreeSet;

use num_traits::ToPrimitive;
use sameworld_core::collections::{Gather, Sort};
use sameworld_core::gate::Case;
use sameworld_core::limits::{COMPONENT_FACTS, FINDINGS_PER_LAYER};
use sameworld_core::names::Key;
use sameworld_core::policy::{DEFAULT_TOLERANCE, Network, NetworkKind};
use sameworld_core::resource::Resource;
use sameworld_core::state::statement_index::Component;
use sameworld_core::statement::Statement;
use sameworld_core::text::{list, shorten};
use sameworld_core::value::Value;
use sameworld_core::verdict::{Code, Finding, Judgement, Layer};
use sameworld_core::{Error, Result};

pub use blind_spots::{BlindSpots, Unseen, blind_spots};

use crate::glue::{Constraint, Problem, View};
use crate::identity::Links;
use crate::translations::Translations;
use crate::{Origin, limits};

pub fn judge(case: &Case) -> Result<Judgement> {
    let (mut findings, mut notes) = (case.quantity_findings().to_vec(), Vec::new());
    let mut has_run = case.writes().iter().any(|write| case.policy().quantity_of(&write.key).is_some());
    for network in case.policy().coherence.values() {
        let mut new = BTreeSet::new();
        for write in case.writes().iter().filter(|write| write.is_change() && network.covers(&write.key)) {
            has_run = true;
            let Some(value) = write.after.content() else { continue };
            match read(network, &write.key, value) {
                Ok(statement) if network.statement(&write.before).as_ref() == Some(&statement) => {}
                Ok(_) => _ = new.insert(&write.key),
                Err(error) => findings.push(malformed(network, &write.key, error)),
            }
        }
        let Some(&first) = new.first() else { continue };
        let seeds = new.iter().copied().cloned().collect();
        let Some(component) = case.facts().component(network, seeds, case.writes())? else {
            findings.push(undecided(first, format!("it is connected to more than {COMPONENT_FACTS} facts")));
            continue;
        };
        Check { network, component, new, findings: &mut findings, notes: &mut notes }.run()?;
    }
    if !has_run {
        return Ok(Judgement::not_established(Layer::Coherence));
    }
    Ok(Judgement::checked(Layer::Coherence, findings, case.on_violation()).with_notes(notes))
}

/// A statement that the analyses can take.
fn read(network: &Network, key: &Key, value: &Value) -> Result<Statement> {
    let statement = Statement::read(network.kind, value)?;
    Statements::new(network).add(key, &statement).map(|()| statement)
}

fn malformed(network: &Network, key: &Key, error: Error) -> Finding {
    let message =
        format!("{key} is under `{}`, which holds {}: {}", network.prefix, network.kind, error.message);
    let fix =
        error.hint.clone().unwrap_or_else(|| format!("write a value such as {}", network.kind.example()));
    Finding::new(Code::MalformedFact, Resource::Fact(key.clone()), message, fix)
}

fn undecided(key: &Key, why: String) -> Finding {
    let message = format!("whether {key} fits could not be decided: {why}");
    let fix = "simplify it, or ask a person to split the network";
    Finding::new(Code::CoherenceUndecided, Resource::Fact(key.clone()), message, fix)
}

/// Facts, in the forms that the analyses take.
struct Statements<'a> {
    network: &'a Network,
    translations: Translations,
    links: Links,
    views: Vec<View>,
}

impl<'a> Statements<'a> {
    fn new(network: &'a Network) -> Self {
        Self { network, translations: Translations::default(), links: Links::default(), views: Vec::new() }
    }

    fn add(&mut self, key: &Key, statement: &Statement) -> Result<()> {
        let at = Origin { name: key.as_str().into(), line: 0 };
        match statement {
            Statement::Factor { ends: [from, to], factor, offset } => {
                let (factor, offset) = (factor.to_string(), offset.as_ref().map(ToString::to_string));
                self.translations.add_factor(from.as_str(), to.as_str(), &factor, offset.as_deref(), at)
            }
            Statement::Labels { ends: [from, to], labels } => labels.iter().try_for_each(|(old, new)| {
                self.translations.add_label([from.as_str(), old], [to.as_str(), new], at.clone())
            }),
            Statement::Link([from, to]) => {
                self.links.start_file(key.as_str());
                self.links.add([from.as_str(), to.as_str()], 1.0, None, 0)
            }
            Statement::Constraints { sources, .. } => {
                let read = |source: &String| {
                    Constraint::new(source, &self.network.variables)
                        .map_err(|fault| Error::from(fault).about(shorten(source, 80)))
                };
                let constraints = sources.iter().map(read).collect::<Result<_>>()?;
                self.views.push(View { name: key.to_string(), constraints });
                Ok(())
            }
        }
    }
}

struct Check<'a> {
    network: &'a Network,
    component: Component,
    new: BTreeSet<&'a Key>,
    findings: &'a mut Vec<Finding>,
    notes: &'a mut Vec<Finding>,
}

impl Check<'_> {
    fn run(mut self) -> Result<()> {
        let mut statements = Statements::new(self.network);
        for (key, (_, statement)) in &self.component {
            if let Err(error) = statements.add(key, statement) {
                self.notes
                    .push(Finding { code: Code::NotEstablished, ..malformed(self.network, key, error) });
            }
        }
        match self.network.kind {
            NetworkKind::Translations => self.loops(&statements.translations)?,
            NetworkKind::Identity => self.identities(statements.links),
            NetworkKind::Constraints => self.constraints(&statements.views),
        }
        Ok(())
    }

    fn is_new(&self, key: &str) -> bool {
        self.component.get_key_value(key).is_some_and(|(key, _)| self.new.contains(key))
    }

    /// `lines` is the witness: each step, with the key of the fact that states it.
    fn finding(&self, code: Code, key: &str, message: String, lines: Vec<(String, &str)>) -> Finding {
        let old = |key: &str| self.component.get(key).filter(|_| !self.is_new(key)).map(|(fact, _)| fact);
        let line = |(text, key): &(String, &str)| match old(key).and_then(|fact| fact.by.as_ref()) {
            Some(by) => format!("{text}  ({key}, by {by})\n"),
            None => format!("{text}  ({key}, proposed)\n"),
        };
        let mut detail: String = lines.iter().take(limits::WITNESS_LINES).map(line).collect();
        if lines.len() > limits::WITNESS_LINES {
            detail += &format!("and {} more", lines.len() - limits::WITNESS_LINES);
        }
        let others: BTreeSet<&str> = lines.iter().map(|(_, key)| *key).filter(|other| *other != key).gather();
        let mut fix = format!("correct {key}");
        if !others.is_empty() {
            let others = list(others, 5);
            fix += &format!("; if it is right, the fault is in {others}, which must change first or with it");
        }
        let mut finding = Finding::new(code, format!("fact:{key}"), message, fix);
        finding.detail = Some(detail.trim_end().to_owned());
        match lines.iter().filter_map(|(_, key)| old(key)).max_by_key(|fact| fact.seq) {
            Some(latest) => finding.caused_by(latest.by.clone(), latest.seq),
            None => finding,
        }
    }

    fn loops(&mut self, translations: &Translations) -> Result<()> {
        let tolerance = self.network.tolerance.clone().map_or_else(|| DEFAULT_TOLERANCE.parse(), Ok)?;
        let tolerance = tolerance.exact().to_f64().unwrap_or_default();
        let mut opened = translations.opened_by(|at| self.is_new(&at.name), tolerance, FINDINGS_PER_LAYER);
        // One wrong map opens a loop for each label that it confuses.
        opened.sort_with(|a, b| a.0.cmp(&b.0));
        opened.dedup_by(|a, b| a.0 == b.0);
        for (at, found) in opened {
            let lines = found.lines().map(|(text, at)| (text, &*at.name)).collect();
            let message = format!("with {at}, {}", found.message);
            self.findings.push(self.finding(Code::LoopOpen, &at.name, message, lines));
        }
        Ok(())
    }

    fn identities(&mut self, links: Links) {
        for (at, witness) in links.into_network().merged_by(|at| self.is_new(&at.name), FINDINGS_PER_LAYER) {
            let (pair, source) = (witness.pair(), &witness.source);
            let message = format!("{at} would make one of {pair}, two different entities of {source}");
            let lines = witness.lines().map(|(text, link)| (text, &*link.at.name)).collect();
            self.findings.push(self.finding(Code::IdentityCollision, &at.name, message, lines));
        }
    }

    fn constraints(&mut self, views: &[View]) {
        let Some(&first) = self.new.first() else { return };
        let mut problem = match Problem::new(&self.network.variables, views, limits::GATE_GLUE_STEPS) {
            Ok(problem) => problem,
            Err(error) => return self.findings.push(malformed(self.network, first, error)),
        };
        let mut kept: Vec<usize> = (0..views.len()).collect();
        loop {
            let conflict = match problem.fit(&kept) {
                Some(true) => return,
                Some(false) => problem.conflict(&kept),
                None => {
                    let why = format!("it takes more than {} steps", limits::GATE_GLUE_STEPS);
                    return self.findings.push(undecided(first, why));
                }
            };
            let names: Vec<&str> = conflict.views.iter().map(|&view| views[view].name.as_str()).collect();
            let lines = conflict.witness.iter().map(|it| (it.constraint.clone(), it.view.as_str())).collect();
            let message = format!("no state fits {}", list(&names, 10));
            if let Some(key) = names.iter().find(|key| self.is_new(key)) {
                return self.findings.push(self.finding(Code::NoGlobalState, key, message, lines));
            }
            let message = format!("{message} already, so they were left out");
            let key = names.first().copied().unwrap_or(first.as_str());
            self.notes.push(self.finding(Code::NotEstablished, key, message, lines));
            kept.retain(|view| !conflict.views.contains(view));
        }
    }
}
