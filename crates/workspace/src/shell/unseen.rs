//! Lines that cannot be judged file by file: there is no survey, or a part of the line could not be followed.

use sameworld_core::files::RepoPath;
use sameworld_core::policy::OnError;
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::{Error, Result};
use sameworld_git::is_litter;
use sameworld_ownership::select::Selection;
use sameworld_ownership::uncommitted::{WorkAction, is_by_product};

use super::Objections;
use super::predictions::{Prediction, Reach, Removal};
use super::staging::Staging;
use crate::files::Scan;
use crate::transaction::WorkspaceTxn;

impl WorkspaceTxn<'_, '_> {
    /// Only what would discard something is refused, so that the agent can mend the cause.
    pub(super) fn objections_without_survey(
        &mut self,
        predictions: &[Prediction],
        cause: &Error,
    ) -> Result<Objections> {
        let may_hold_work = |path: &RepoPath| {
            self.checkout.tree.path_of(path).symlink_metadata().is_ok()
                && !is_by_product(path)
                && !is_litter(&format!("{path}/").as_str().into())
        };
        let may_discard = |prediction: &Prediction| match prediction {
            Prediction::Removal(take) => take.files.roots().any(|root| may_hold_work(&root)),
            Prediction::Edit(path, edit) => edit.is_whole() && may_hold_work(path),
            Prediction::Unstash { applies, .. } => !applies,
            Prediction::CleanIgnored { .. } | Prediction::Unfollowed => true,
            _ => false,
        };
        let mut found = Objections::default();
        if predictions.iter().any(may_discard) && self.state().policy()?.gate.on_error == OnError::Refuse {
            let message = format!(
                "this would discard files unchecked, and it is not known whose work they hold: {}",
                cause.message
            );
            let fix = cause.hint.clone().unwrap_or_else(|| {
                format!(
                    "mend what `{} status` reports, or ask a person to. Edits and other commands still pass",
                    self.git()
                )
            });
            found.history.push(Finding::new(Code::ForeignWork, "layer:history", message, fix));
        } else {
            // Only a command that runs casts doubt on who changed a file around now.
            self.miss_survey(self.ledger.now());
            self.warnings.push(format!("sameworld let this pass unchecked: {cause}"));
        }
        Ok(found)
    }

    /// It may run only where it could discard everything.
    pub(super) fn judge_unfollowed(&mut self, scan: &Scan, staging: &Staging) -> Result<Option<Finding>> {
        let (command, files) = (String::new(), Selection::everything());
        let take = Removal { command, files, reach: Reach::All, taking: WorkAction::Discard, stashes: false };
        let mut taken = staging.taken_by(&take, self.lookups)?;
        taken.extend(scan.entries.values().filter(|entry| scan.submodule_of(&entry.path).is_some()).cloned());
        let found = self.judge_removal(&take, &taken)?;
        Ok(found.map(|found| Finding {
            message: format!(
                "this line is too long, too deep or too unusual to follow. It has a word such as `rm` or `reset`, and {} holds uncommitted work of another party",
                found.subject.trim_start_matches("file:")
            ),
            fix: "run what removes or resets files in a short, plain line of its own, and write long texts with your edit tool".to_owned(),
            detail: None,
            ..found
        }))
    }
}
