//! Picks a run up from its log, after its supervisor has ended or died.

use std::collections::BTreeMap;

use sameworld_core::event::Body;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::verdict::Decision;
use sameworld_core::{Error, Result};
use sameworld_engine::World;

use super::Runner;
use super::nodes::Attempt;
use crate::journal::{Entry, Journal};
use crate::machine::{Action, Head, Judged, Lander, Machine, Observation};
use crate::plan::NodeId;

/// What the last runner had in its memory.
#[derive(Default)]
pub struct Past {
    pub attempts: BTreeMap<NodeId, Attempt>,
    /// Who landed each commit.
    pub landers: BTreeMap<CommitId, NodeId>,
    /// The trees before and after each node's landings.
    pub landings: BTreeMap<NodeId, Vec<(TreeId, TreeId)>>,
    /// Each attempt that the last step gave up, and what else of that step is safe to do twice.
    pub unfinished: Vec<(Action, Option<Attempt>)>,
    /// Whose landing was under way.
    pub lander: Option<Lander>,
    /// A landing that the gate has committed, and that the machine has not heard of.
    pub judged: Option<Judged>,
    /// Where the branch may still be. A run of format 1 recorded a landing before it moved the branch.
    pub earlier_commit: Option<CommitId>,
}

impl Past {
    pub(crate) fn read(world: &mut World) -> Result<(Journal, Self)> {
        let mut past = Self::default();
        Ok((Journal::load_with(world, |machine, entry| past.take(machine, entry))?, past))
    }

    /// Of a run that can go on.
    pub fn of(world: &mut World) -> Result<(Journal, Self)> {
        let (journal, past) = Self::read(world)?;
        if journal.machine.has_fallen_back() {
            let error =
                Error::input(format!("{} fell back to an earlier snapshot, and cannot go on", world.name()));
            return Err(error.hint("mend the code or its contract snapshot, and start a new run"));
        }
        Ok((journal, past))
    }

    fn take(&mut self, machine: &Machine, entry: Entry) {
        match entry {
            Entry::Step(observed, actions) => self.take_step(machine, observed, actions),
            Entry::Other(event) => {
                let Body::Commit(commit) = event.body else { return };
                let Some((landing, lander)) = commit.landing.zip(self.lander) else { return };
                if landing.target.is_some() {
                    return;
                }
                let before = machine.head();
                self.earlier_commit = Some(before.commit.clone());
                if let Some(node) = lander.node().filter(|_| landing.commit != before.commit) {
                    self.landers.insert(landing.commit.clone(), node);
                    self.landings.entry(node).or_default().push((before.tree.clone(), landing.tree.clone()));
                    self.attempts.entry(node).and_modify(|attempt| attempt.files.clear());
                }
                let (findings, head) = (
                    commit.verdict.findings().cloned().collect(),
                    Head { commit: landing.commit, tree: landing.tree },
                );
                self.judged = Some(Judged { decision: Decision::Accept, findings, head });
            }
        }
    }

    fn take_step(&mut self, machine: &Machine, observed: Observation, actions: Vec<Action>) {
        match observed {
            Observation::Finished { node, work } => {
                self.attempts.entry(node).and_modify(|attempt| attempt.remember(&work));
            }
            Observation::Judged(_) | Observation::Resumed { .. } => (self.lander, self.judged) = (None, None),
            _ => {}
        }
        self.unfinished.clear();
        for action in actions {
            match action {
                Action::Start { node, attempt, given } => {
                    let replaced = self
                        .attempts
                        .insert(node, Attempt::new(attempt, super::snapshot(machine.head()), *given));
                    let abandoned = self
                        .unfinished
                        .iter_mut()
                        .find(|(it, _)| matches!(it, Action::Abandon { node: own } if *own == node));
                    abandoned.into_iter().zip(replaced).for_each(|((_, kept), old)| *kept = Some(old));
                }
                Action::Land { lander, .. } => self.lander = Some(lander),
                Action::Abandon { .. } | Action::Outdate { .. } | Action::Discard { .. } => {
                    self.unfinished.push((action, None))
                }
                _ => {}
            }
        }
    }
}

impl Runner<'_, '_> {
    pub(super) fn recover(&mut self, past: Past) -> Result<()> {
        (self.attempts, self.landers, self.unread_landings) = (past.attempts, past.landers, past.landings);
        for (action, abandoned) in past.unfinished {
            match (action, abandoned) {
                // Its node has a newer attempt, which must stay open to be given up in turn.
                (Action::Abandon { node }, Some(attempt)) => drop(self.save(node, &attempt)?),
                (action, _) => self.act(action)?,
            }
        }
        for node in self.journal.machine.queued().collect::<Vec<_>>() {
            let Some(Attempt { snapshot, files, .. }) = self.attempts.get(&node) else { continue };
            let name = &self.journal.machine.plan().nodes[node].name;
            let left = self.stage.source.repository.commit_changes(snapshot, files, name, "Recover")?;
            self.read_contracts(node, left.tree)?;
        }
        self.observe(Observation::Resumed { judged: past.judged });
        Ok(())
    }
}
