//! Does a handoff follow from what the log holds: the newest one of its task, and the constraints in force?

use std::collections::BTreeMap;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::policy::Binding::Must;
use sameworld_core::policy::{Constraint, Constraints};
use sameworld_core::state::State;
use sameworld_core::state::handoffs::Acceptance;
use sameworld_core::text::shell_word;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_engine::World;
use sameworld_handoff::diff::{self, Change};
use sameworld_handoff::rules::{Drift, Rule};
use sameworld_handoff::{Handoff, Json};
use sameworld_sandbox::process::secrets;

use super::look::{hash_in, is_ancestor};
use super::{HandoffRoot, constraint_line};

/// Constraints are compared with those in force, and receipts and sources are checked afresh.
const JUDGED_ELSEWHERE: [Rule; 7] = [
    Rule::MustRemoved,
    Rule::MustModified,
    Rule::ShouldRemoved,
    Rule::ShouldModified,
    Rule::AcceptanceLost,
    Rule::EdgeRemoved,
    Rule::CheckpointReparented,
];
const APPROVE: &str = "ask a person to run `sameworld handoff accept FILE --approve-for AGENT`";

pub struct Continuity<'a> {
    pub state: &'a State<'a>,
    pub handoff: &'a Handoff<'a>,
    pub has_true_root: bool,
    /// The checkout's history holds the commit at which its parent was written.
    pub descends: bool,
    /// A person lets it depart from its predecessor. The policy's constraints still hold.
    pub is_approved: bool,
}

/// For [`Continuity::descends`]. It asks git, so it comes before the transaction.
pub fn descends(world: &mut World, handoff: &Handoff, handoff_root: &HandoffRoot) -> Result<bool> {
    let Some((checkout, parent)) = handoff_root.checkout.as_ref().zip(handoff.parent().text()) else {
        return Ok(false);
    };
    let Some(parent) = world.inspect(|ledger, _| ledger.state().acceptance(handoff.task, parent))? else {
        return Ok(false);
    };
    let document = Json::parse("the recorded predecessor", &parent.document)?;
    Ok(hash_in(Handoff::read(&document)?.root).is_some_and(|old| is_ancestor(checkout, &old)))
}

impl Continuity<'_> {
    /// The `freshness` and `history` layers, and the task's own constraints from here on.
    pub fn judge(&self) -> Result<([Judgement; 2], Constraints)> {
        let (state, handoff) = (self.state, self.handoff);
        // In a run, nodes start again and the plan forks. Its supervisor knows which handoff is current.
        let is_run = state.run()?.is_some();
        let (predecessor, order) = if is_run {
            let parent = handoff.parent().text().map(|parent| state.acceptance(handoff.task, parent));
            (parent.transpose()?.flatten(), Judgement::not_established(Layer::Freshness))
        } else {
            let newest = state.newest_acceptance(handoff.task)?;
            let order = self.order(newest.as_ref())?;
            (newest, order)
        };
        let mut found = Found::default();
        let constraints = self.constraints(predecessor.as_ref(), &mut found)?;
        if let Some(predecessor) = predecessor.filter(|_| order.decision == Decision::Accept) {
            // The log has its secrets masked.
            let [old, new] =
                [predecessor.document, handoff.document.canonical()].map(|it| secrets().mask(&it));
            let (old, new) =
                (Json::parse("the recorded predecessor", &old)?, Json::parse("the handoff", &new)?);
            self.departures(&Handoff::read(&old)?, &Handoff::read(&new)?, is_run, &mut found);
        } else if handoff.parent().is_given() && order.decision == Decision::Accept {
            let parent = handoff.parent().preview();
            let message = format!("its parent {parent} is not in the log, so it was not compared");
            found.notes.push(Finding::new(Code::NotEstablished, self.subject(), message, "nothing"));
        }
        let history = Judgement::checked(Layer::History, found.faults, Decision::Repair);
        Ok(([order, history.with_review(found.for_review).with_notes(found.notes)], constraints))
    }

    fn subject(&self) -> String {
        format!("handoff:{}", self.handoff.checkpoint)
    }

    fn order(&self, newest: Option<&Acceptance>) -> Result<Judgement> {
        let Handoff { task, checkpoint, .. } = self.handoff;
        let fix =
            format!("have its producer write a new one: sameworld handoff draft --task={}", shell_word(task));
        let finding = |code, message, cause: &Acceptance| {
            Finding::new(code, self.subject(), message, &fix)
                .caused_by(Some(cause.holder.clone()), cause.verdict.seq)
        };
        let finding = match (self.state.acceptance(task, checkpoint)?, newest) {
            (Some(earlier), _) => {
                Some(finding(Code::HandoffReplayed, format!("{checkpoint} was accepted before"), &earlier))
            }
            (None, Some(newest)) if self.handoff.parent().text() != Some(&newest.held.checkpoint) => {
                let latest = &newest.held.checkpoint;
                let message = format!("it does not follow {latest}, the newest accepted for this task");
                Some(finding(Code::HandoffOutdated, message, newest))
            }
            _ => None,
        };
        Ok(Judgement::checked(Layer::Freshness, Vec::from_iter(finding), Decision::Reject))
    }

    fn departures(&self, old: &Handoff, new: &Handoff, is_run: bool, found: &mut Found) {
        let has_moved_on = self.has_true_root && (is_run || self.descends);
        for Change { rule, meaning, subject, detail, .. } in diff::changes(old, new) {
            if meaning.verdict == Drift::Safe
                || JUDGED_ELSEWHERE.contains(&rule)
                || (rule == Rule::RootChanged && has_moved_on)
            {
                continue;
            }
            let message = format!("{subject}: {} {detail} ({rule})", meaning.headline);
            let is_fault = meaning.verdict == Drift::Refuse && !self.is_approved;
            let fix = match rule {
                _ if !is_fault => "nothing, if it is meant".to_owned(),
                Rule::RootChanged => {
                    format!("work where the last handoff left off, start another --task, or {APPROVE}")
                }
                _ => format!(
                    "put it back or name it in a decision's `supersedes`, and seal again; or {APPROVE}"
                ),
            };
            found.add(is_fault, Finding::new(Code::HandoffDeparts, subject, message, fix));
        }
    }

    fn constraints(&self, predecessor: Option<&Acceptance>, found: &mut Found) -> Result<Constraints> {
        let declared = self.state.policy()?.constraints;
        let inherited = predecessor.map(|it| it.held.constraints.clone()).unwrap_or_default();
        let mut carried = Vec::new();
        for it in &self.handoff.constraints {
            let constraint = Constraint { statement: it.statement.to_owned(), binding: it.binding.parse()? };
            carried.push((it.id.to_owned(), constraint));
        }
        let mut by_id = BTreeMap::<&String, Vec<&Constraint>>::new();
        carried.iter().for_each(|(id, copy)| by_id.entry(id).or_default().push(copy));
        let mut in_force = inherited.clone();
        in_force.extend(declared.clone());
        let finding =
            |code, id: &str, message, fix: &str| Finding::new(code, format!("constraint:{id}"), message, fix);

        let restore = "put it back word for word, and seal again; `sameworld handoff draft` does so";
        for (id, rule) in &in_force {
            let is_fault = rule.binding == Must && (declared.contains_key(id) || !self.is_approved);
            let (binding, statement) = (rule.binding, &rule.statement);
            let copies = by_id.remove(id).unwrap_or_default();
            if copies.is_empty() {
                let message = format!("it has lost {id} ({binding}): {statement}");
                found.add(is_fault, finding(Code::ConstraintLost, id, message, restore));
            } else if let Some(copy) = copies.into_iter().find(|copy| *copy != rule) {
                let message =
                    format!("{id} is ({binding}) {statement:?}, not ({}) {:?}", copy.binding, copy.statement);
                found.add(is_fault, finding(Code::ConstraintChanged, id, message, restore));
            }
        }
        // Where nobody has declared any, the first handoff of a task is where its constraints come from.
        let may_add = self.is_approved || (predecessor.is_none() && declared.is_empty());
        for (id, new) in carried.iter().filter(|(id, _)| !in_force.contains_key(id)) {
            let told = constraint_line(id, new);
            if may_add {
                let message = format!("it brings in {told}");
                found.notes.push(finding(Code::ConstraintAdopted, id, message, "nothing"));
            } else {
                let message = format!("nobody declared {told}");
                let fix = format!("remove it and seal again, or {APPROVE}");
                found.for_review.push(finding(Code::ConstraintInvented, id, message, &fix));
            }
        }
        let own = carried.into_iter().filter(|(id, _)| !declared.contains_key(id));
        Ok(if may_add { own.gather() } else { inherited })
    }
}

#[derive(Default)]
struct Found {
    faults: Vec<Finding>,
    for_review: Vec<Finding>,
    notes: Vec<Finding>,
}

impl Found {
    fn add(&mut self, is_fault: bool, finding: Finding) {
        if is_fault { &mut self.faults } else { &mut self.notes }.push(finding);
    }
}
