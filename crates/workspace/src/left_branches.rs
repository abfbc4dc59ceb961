//! At a stop: the branches that an agent has moved, and that the working tree does not stand for.

use sameworld_core::Result;
use sameworld_core::policy::Policy;
use sameworld_core::text::shell_word;
use sameworld_core::verdict::Finding;
use sameworld_core::work::AgentCheckout;
use sameworld_engine::Site;
use sameworld_git::Snapshot;
use sameworld_sandbox::process::CancelToken;
use sameworld_verify::checks::{self, CheckRequest, Reuse};
use sameworld_verify::evidence::CheckedSource;

use crate::Guard;
use crate::live_checkout::LiveCheckout;

impl Guard<'_> {
    /// The required checks that fail on such a branch, and passed before the agent committed there or reset it.
    /// `is_head_checked` if its work in the working tree has been checked.
    pub(crate) fn failures_on_branches(
        &mut self,
        checkout: &LiveCheckout,
        seat: &AgentCheckout,
        is_head_checked: bool,
        policy: &Policy,
        cancel_token: &CancelToken,
    ) -> Result<Vec<Finding>> {
        let (top, current) = (&checkout.tree.top, checkout.tree.branch());
        let is_judged = |name: &String| *name != current || (seat.has_reset && !is_head_checked);
        if !seat.moved.keys().any(is_judged) {
            return Ok(Vec::new());
        }
        let source = CheckedSource::around(top, &Site::find(top, Some(&self.store))?, policy)?;
        let (repository, agent, mut found) = (&source.repository, &self.agent, Vec::new());
        let mut failures = |snapshot: &Snapshot| -> Result<Vec<Finding>> {
            let request = CheckRequest { agent, names: &[], snapshot, base: None, reuse: Reuse::Any };
            Ok(checks::check(self.world, &source, &request, cancel_token)?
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
