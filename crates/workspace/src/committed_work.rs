//! At a stop: an agent's work that is in commits, and that the working tree alone does not show.

use std::rc::Rc;

use sameworld_core::Result;
use sameworld_core::ids::CommitId;
use sameworld_core::text::shell_word;
use sameworld_core::verdict::Finding;
use sameworld_core::work::{AgentCheckout, Note};
use sameworld_git::Snapshot;
use sameworld_sandbox::process::CancelToken;
use sameworld_verify::checks::{self, CheckRequest, Reuse};
use sameworld_verify::evidence::CheckedSource;

use crate::Guard;
use crate::live_checkout::LiveCheckout;

impl Guard<'_> {
    /// A branch outlives its worktree, so it is judged from the agent's present one. `checkouts` are those that are left.
    pub(crate) fn take_over_branches(&mut self, checkouts: &[Rc<LiveCheckout>]) -> Result<()> {
        let mut seats = self.world.inspect(|ledger, _| ledger.state().seats(&self.agent))?;
        seats.retain(|(id, seat)| !seat.moved.is_empty() && checkouts.iter().all(|it| it.id != *id));
        if seats.is_empty() {
            return Ok(());
        }
        self.at(&Rc::clone(&self.home), |txn| {
            let mut seat = txn.seat(txn.agent)?;
            for (branch, start) in seats.iter().flat_map(|(_, gone)| gone.moved.clone()) {
                seat.moved.entry(branch).or_insert(start);
            }
            txn.note(Note::Seat { agent: txn.agent.clone(), seat });
            Ok(())
        })
    }

    /// Takes the base back to before the agent's edits, if somebody has committed them and no survey saw where from.
    pub(crate) fn find_committed_work(&mut self, checkout: &LiveCheckout) -> Result<()> {
        let (seat, committed) = self.at(checkout, |txn| {
            let mut committed = Vec::new();
            for (path, seq) in txn.state().touched(txn.agent, &checkout.id)? {
                let record = txn.state().file(&checkout.id, &path)?.unwrap_or_default();
                committed.extend((!record.has_open_marks()).then_some((path, seq)));
            }
            Ok((txn.seat(txn.agent)?, committed))
        })?;
        let first = committed.iter().map(|(_, seq)| *seq).min();
        let Some(edit) = first.and_then(|seq| self.world.event(seq).ok()) else { return Ok(()) };
        let repository = checkout.tree.repository();
        let is_known = |base: &CommitId| !seat.is_swept || repository.contains("HEAD", base).unwrap_or(false);
        if seat.base.as_ref().is_some_and(is_known) {
            return Ok(());
        }
        let paths = Vec::from_iter(committed.into_iter().map(|(path, _)| path));
        let Some(base) = repository.before_changes(&paths, edit.time)? else { return Ok(()) };
        self.at(checkout, |txn| {
            let seat = AgentCheckout { base: Some(base.clone()), is_swept: true, ..txn.seat(txn.agent)? };
            txn.note(Note::Seat { agent: txn.agent.clone(), seat });
            Ok(())
        })
    }

    /// The required checks that fail on such a branch, and passed before the agent committed there or reset it.
    /// `is_head_checked` if its work in the working tree has been checked.
    pub(crate) fn failures_on_branches(
        &mut self,
        checkout: &LiveCheckout,
        source: &CheckedSource,
        seat: &AgentCheckout,
        is_head_checked: bool,
        cancel_token: &CancelToken,
    ) -> Result<Vec<Finding>> {
        let current = checkout.tree.branch();
        let is_judged = |name: &String| *name != current || (seat.has_reset && !is_head_checked);
        let (repository, agent, mut found) = (&source.repository, &self.agent, Vec::new());
        let mut failures = |snapshot: &Snapshot| -> Result<Vec<Finding>> {
            let request = CheckRequest { agent, names: &[], snapshot, base: None, reuse: Reuse::Any };
            Ok(checks::check(self.world, source, &request, cancel_token)?
                .verdict
                .findings()
                .cloned()
                .collect())
        };
        for (name, start) in seat.moved.iter().filter(|(name, _)| is_judged(name)) {
            let Ok(tip) = repository.snapshot(&format!("refs/heads/{name}")) else { continue };
            let is_covered = tip.commit == *start
                || (*name != current && repository.contains("HEAD", &tip.commit)?)
                || repository.follows_a_remote(name, start, &tip.commit)?;
            let now = if is_covered { Vec::new() } else { failures(&tip)? };
            if now.is_empty() {
                continue;
            }
            let (before, word) = (failures(&repository.snapshot(start)?)?, shell_word(name));
            let fix = match *name == current {
                true => format!("mend that, or go back with `git reset --keep {start}`"),
                false => {
                    format!("mend that after `git switch {word}`, or delete the branch if it was only a try")
                }
            };
            let new = now.into_iter().filter(|it| before.iter().all(|old| old.subject != it.subject));
            found.extend(new.map(|it| {
                let message = format!("on {name}, as you left it, {}", it.message);
                Finding { message, fix: fix.clone(), ..it }
            }));
        }
        Ok(found)
    }
}
