//! What the true history of a branch says of the tree that its author had.

use sameworld_base::Result;

use super::Landing;
use crate::detect::intent::{Intent, Sight, intent};
use crate::detect::judge::{Ruling, judge, weigh};
use crate::detect::stale::{self, Rollback};
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, Timeline};
use crate::git::Arrival;
use crate::{limits, losses};

impl Landing<'_> {
    pub(super) fn intent(
        &self,
        timeline: &Timeline,
        rollback: &Rollback,
        author: &Commit,
        sight: Sight,
    ) -> Result<Intent> {
        if author.is_of_run() {
            return Ok(Intent::Deliberate);
        }
        Ok(intent(
            rollback,
            std::slice::from_ref(author),
            &losses::commits(self.log, timeline, &rollback.losses)?,
            sight,
        ))
    }

    /// The same for a branch whose `join` shows no stale base, while its commits together look like one.
    pub(super) fn later_intent(
        &self,
        timeline: &Timeline,
        join: &Commit,
        base: &str,
        rollback: &Rollback,
    ) -> Result<Intent> {
        let culprit = self.culprit(timeline, &rollback.losses[0])?;
        let Some(culprit) = self.commits.iter().find(|commit| commit.id == culprit) else {
            return Ok(Intent::Mistake);
        };
        // A merge has no author's tree that could be old: it is judged by what it dropped.
        if culprit.is_of_run() || culprit.parents.len() > 1 {
            return Ok(Intent::Deliberate);
        }
        let sight = self.sight(timeline, culprit, base, rollback)?;
        let mut is_built_on = false;
        if sight != Sight::Unseen && culprit.id != join.id {
            // An old tree would also undo the branch's own earlier commits.
            let own = self.log.timeline(&culprit.id, self.commits.len() + limits::STALE_COMMITS)?;
            let last = own.steps.len() - 1;
            let alone = stale::rollback(&own, last, &Suspect::new(&own.steps[last].changes, self.reader));
            let oldest = &timeline.steps[rollback.losses[rollback.losses.len() - 1].step].commit.id;
            let is_old_tree = alone
                .is_some_and(|it| it.losses.iter().any(|loss| own.steps[loss.step].commit.id == *oldest));
            // After `git reset`, some files may be committed before the rest. Those are not the undone ones.
            let earlier =
                timeline.identify(self.log.changes(base, &own.steps[last.saturating_sub(1)].commit.id)?);
            let mut undone = rollback.losses.iter().flat_map(|loss| &timeline.steps[loss.step].changes);
            let has_edited = undone.any(|change| earlier.iter().any(|it| it.file == change.file));
            is_built_on = !is_old_tree && (sight == Sight::Seen || has_edited);
        }
        if is_built_on { Ok(Intent::Deliberate) } else { self.intent(timeline, rollback, culprit, sight) }
    }

    /// Whether the author of `commit` had in their files what `rollback` undoes of the history of `base`.
    pub(super) fn sight(
        &self,
        timeline: &Timeline,
        commit: &Commit,
        base: &str,
        rollback: &Rollback,
    ) -> Result<Sight> {
        if let Some(sight) = self.sight {
            return Ok(sight);
        }
        let oldest = &timeline.steps[rollback.losses[rollback.losses.len() - 1].step];
        let before = match self.log.arrival(&commit.id, &oldest.commit.id)? {
            None => return Ok(Sight::Unknown),
            Some(Arrival::CheckedOut) => return Ok(Sight::Seen),
            Some(Arrival::ResetFrom(before)) => before,
        };
        // The reflog does not say whether a reset was hard. It was not if the tree before it explains the loss exactly.
        let changes = timeline.identify(self.log.changes(base, &before)?);
        let rulings = judge(&Suspect::new(&changes, self.reader), &oldest.changes);
        let lacks_it =
            limits::WORK_UNDONE.is_reached(weigh(&rulings, Ruling::is_lost), weigh(&rulings, |_| true));
        let is_base = lacks_it && self.log.contains(&before, &format!("{}^", oldest.commit.id))?;
        Ok(if is_base { Sight::Unseen } else { Sight::Unknown })
    }
}
