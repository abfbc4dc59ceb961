//! Files that git lists for the first time, although they are not new: a rule ignored them, or they lay elsewhere.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sameworld_core::Result;
use sameworld_core::files::{RepoPath, name_of};
use sameworld_core::time::Timestamp;
use sameworld_core::work::{Version, Via};
use sameworld_ownership::uncommitted::is_hand_kept;

use super::{ObservedFile, Scan};
use crate::attribution::CLOCK_TICK;
use crate::transaction::WorkspaceTxn;
use crate::versions;

/// How far a file's time may be behind the clock where it has only whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// What else a survey finds, which may explain why a file has appeared.
pub(super) struct Circumstances {
    /// What the files held that are gone.
    gone: BTreeSet<Version>,
    /// Those of them that were a person's `.env` or its like.
    pub gone_settings: BTreeSet<Version>,
    has_new_rules: bool,
}

/// The latest that the clock can have shown when a file got this time.
fn at_the_latest(time: SystemTime) -> SystemTime {
    let is_coarse = time.duration_since(UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() == 0);
    time + if is_coarse { COARSE_TICK } else { CLOCK_TICK }
}

pub(super) fn is_named(path: &RepoPath, name: &str) -> bool {
    name_of(path.as_str()) == name
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn circumstances(&self, scan: &Scan, touched: &[&RepoPath]) -> Result<Circumstances> {
        let (mut gone, mut gone_settings) = (BTreeSet::new(), BTreeSet::new());
        for path in touched.iter().filter(|path| versions::mode(&self.checkout.tree.path_of(path)).is_none())
        {
            let Some(record) = self.state().file(&self.checkout.id, path)? else { continue };
            if is_hand_kept(path)
                && !record.is_made_by_agent()
                && record.version.is_some()
                && scan.earlier_version(path).is_none()
            {
                gone_settings.insert(record.version.clone());
            }
            gone.insert(record.version);
        }
        let has_new_rules =
            touched.iter().copied().chain(scan.moved.keys()).any(|it| is_named(it, ".gitignore"))
                || self.has_changed_since_survey(&self.checkout.tree.common_dir.join("info/exclude"));
        Ok(Circumstances { gone, gone_settings, has_new_rules })
    }

    pub(super) fn has_changed_since_survey(&self, file: &Path) -> bool {
        let times = versions::changed_at(file).zip(self.checkout.surveyed.get());
        times.is_some_and(|(changed, surveyed)| at_the_latest(changed) >= surveyed)
    }

    /// Whether a file that has just appeared may be older than the change in which it did.
    pub(super) fn may_be_older(&self, path: &RepoPath, via: Via) -> bool {
        match (via, self.checkout.surveyed.get()) {
            (Via::Tool | Via::Undo | Via::Git, _) => false,
            (_, None) => via == Via::Outside,
            (_, Some(surveyed)) => versions::born_at(&self.checkout.tree.path_of(path))
                .is_some_and(|at| at_the_latest(at) < surveyed),
        }
    }

    /// Whether the file lay here unlisted at the last survey, so that nothing tells who made it.
    pub(super) fn was_unlisted(&self, observed: &ObservedFile, scan: &Scan, around: &Circumstances) -> bool {
        let (path, Some(surveyed)) = (&observed.path, self.checkout.surveyed.get()) else { return false };
        let is_new_to_git = !observed.record.is_listed
            && scan.earlier_version(path).is_none()
            && scan.entries.get(path).is_some_and(|entry| entry.committed.is_none());
        // The last survey may have left its submodule out.
        let may_be_unsurveyed = scan.submodule_of(path).is_some() && !around.has_new_rules;
        if !is_new_to_git || may_be_unsurveyed || around.gone.contains(&observed.text.version) {
            return false;
        }
        let file = self.checkout.tree.path_of(path);
        let is_old = |time: Option<SystemTime>| {
            time.map(at_the_latest).is_some_and(|time| {
                time < surveyed
                    && self.calls.iter().all(|call| {
                        call.command.as_ref().is_none_or(|it| it.is_background)
                            || Timestamp::from(time) < call.since
                    })
            })
        };
        // The command that dropped a rule may also have changed the file.
        let is_unseen = around.has_new_rules && observed.record.version.is_none();
        (is_old(versions::changed_at(&file)) || (is_unseen && is_old(versions::born_at(&file))))
            && (is_hand_kept(path) || !self.was_moved_here(path))
    }

    /// A folder that is moved gets a new time of change, and its files keep theirs.
    fn was_moved_here(&self, path: &RepoPath) -> bool {
        let was_moved =
            |folder: &Path| self.has_changed_since_survey(folder) && versions::was_only_renamed(folder);
        let file = self.checkout.tree.path_of(path);
        self.calls.iter().flat_map(|call| &call.command).any(|command| command.names(path))
            || file.ancestors().skip(1).take_while(|folder| *folder != self.checkout.tree.top).any(was_moved)
    }
}
