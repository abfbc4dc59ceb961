//! Looks for a stale base at each place where a branch joins the target's history.

use std::ops::Range;

use foldhash::HashSet;
use sameworld_base::Result;
use sameworld_base::collections::Sort;

use super::Landing;
use crate::detect::delta::Hunk;
use crate::detect::intent::Intent;
use crate::detect::judge::{judge, lost_hunks};
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, FileChange, Timeline};
use crate::detect::{Loss, older, stale};
use crate::findings::{Cause, Kind};
use crate::limits;

/// What was lost by mistake where the branch joins the target's history.
#[derive(Default)]
struct Mistake {
    losses: Vec<Loss>,
    /// The joining commit itself lost it.
    is_at_join: bool,
    is_doubtful: bool,
}

impl Landing<'_> {
    /// Looks for stale bases. Returns whether one may lie past the start of a shallow clone.
    pub(super) fn review_joins(&mut self) -> Result<bool> {
        let mut is_cut_off = false;
        for (commit, base) in self.joins() {
            let brought = self.brought_by(&commit, &base)?;
            let search = |timeline: &mut Timeline| self.mistake(&commit, &base, brought, timeline);
            let (timeline, mistake) = self.log.search(&base, limits::STALE_COMMITS.max(brought), search)?;
            let lost = self.news(&timeline, Kind::StaleBase, mistake.losses)?;
            let cause = if mistake.is_doubtful { Cause::MaybeMeant } else { Cause::OldTree };
            self.report(&timeline, Kind::StaleBase, cause, &lost, mistake.is_at_join.then_some(&commit.id))?;
            is_cut_off |= timeline.is_too_short() && self.log.starts_at_cut(&timeline)?;
        }
        Ok(is_cut_off)
    }

    /// Each commit of the branch that has a parent in the target, with that parent. Newest first.
    fn joins(&self) -> Vec<(Commit, String)> {
        let own: HashSet<&String> = self.commits.iter().map(|commit| &commit.id).collect();
        let mut joins = Vec::new();
        for commit in self.commits.iter().rev() {
            let parents = commit.parents.iter().filter(|parent| !own.contains(parent));
            joins.extend(parents.map(|parent| (commit.clone(), parent.clone())));
        }
        joins
    }

    /// How many of the newest commits of its parent `base` the merge `commit` brings into the branch.
    fn brought_by(&self, commit: &Commit, base: &str) -> Result<usize> {
        if commit.parents.len() < 2 {
            return Ok(0);
        }
        let mut arguments = vec![base, "--not"];
        arguments.extend(commit.parents.iter().map(String::as_str).filter(|parent| *parent != base));
        let brought: HashSet<String> = self.log.list(&arguments)?.into_iter().collect();
        let line = self.log.list(&["--first-parent", &format!("--max-count={}", brought.len()), base])?;
        Ok(line.iter().take_while(|id| brought.contains(*id)).count())
    }

    /// What the net change loses by mistake of the history of `base`, which is a parent of `commit`.
    fn mistake(
        &self,
        commit: &Commit,
        base: &str,
        brought: usize,
        timeline: &mut Timeline,
    ) -> Result<Mistake> {
        let steps = timeline.steps.len();
        let rollback = |timeline: &Timeline, suspect: &Suspect| {
            stale::rollback(timeline, steps, suspect).filter(|rollback| rollback.has_own_work)
        };
        let changes = timeline.identify(self.log.changes(base, &commit.id)?);
        let alone = Suspect::new(&changes, self.reader);
        let (mut dropped, mut verdict) = (Vec::new(), None);
        if commit.parents.len() > 1 {
            dropped =
                self.dropped_whole(timeline, commit, base, steps.saturating_sub(brought)..steps, &alone)?;
        } else if let Some(found) = rollback(timeline, &alone) {
            let sight = self.sight(timeline, commit, base, &found)?;
            verdict = Some(self.intent(timeline, &found, commit, sight)?);
            dropped = found.losses;
        }

        // The net change names files as the target does now.
        timeline.push(Commit::default(), self.log.changes(base, self.target)?);
        let net = timeline.identify(self.net.clone());
        let net = Suspect::new(&net, self.reader);
        let mut losses = Vec::new();
        if let Some(found) = rollback(timeline, &net) {
            verdict = Some(verdict.map_or_else(|| self.later_intent(timeline, commit, base, &found), Ok)?);
            losses = found.losses;
        }
        if verdict == Some(Intent::Deliberate) {
            losses.clear();
            dropped.retain(|_| commit.parents.len() > 1);
        }
        for loss in &dropped {
            if losses.iter().all(|known| known.step != loss.step) {
                let mut hunks = lost_hunks(&judge(&net, &timeline.steps[loss.step].changes));
                hunks.retain(|hunk| loss.hunks.contains(hunk));
                losses.extend((!hunks.is_empty()).then_some(Loss { step: loss.step, hunks }));
            }
        }
        losses.sort_on(|loss| std::cmp::Reverse(loss.step));
        Ok(Mistake {
            losses,
            is_at_join: !dropped.is_empty(),
            is_doubtful: verdict == Some(Intent::Doubtful),
        })
    }

    /// The commits among those that the `merge` brings in which it undoes as a whole. Where both sides changed a line, one
    /// must give way. Where both only added in one spot none has to, yet taking our file loses theirs.
    fn dropped_whole(
        &self,
        timeline: &Timeline,
        merge: &Commit,
        base: &str,
        brought: Range<usize>,
        alone: &Suspect,
    ) -> Result<Vec<Loss>> {
        let mut losses = older::losses_among(timeline, brought, alone);
        // An octopus cannot be merged again, and has no conflicts.
        if let [first, second] = &merge.parents[..]
            && !losses.is_empty()
        {
            let edits = self.log.changes(if first == base { second } else { first }, &merge.id)?;
            let is_ours =
                |file: &FileChange| file.after.is_some() && edits.iter().all(|edit| edit.after != file.after);
            let is_lost_addition = |(change, hunk): (&FileChange, &Hunk)| {
                hunk.removed.is_empty() && alone.change_to(change.file).is_some_and(is_ours)
            };
            losses.retain(|loss| {
                let changes = &timeline.steps[loss.step].changes;
                loss.hunks.len() == changes.iter().flat_map(|change| change.hunks(self.reader)).count()
                    && loss
                        .hunks
                        .iter()
                        .all(|&id| is_lost_addition(timeline.hunk(loss.step, id, self.reader)))
            });
        }
        Ok(losses)
    }
}
