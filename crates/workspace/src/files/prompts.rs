//! An edit that waited at a permission prompt, while a person may have changed its file.

use sameworld_core::files::RepoPath;
use sameworld_core::text::shell_operand;
use sameworld_core::verdict::Code;
use sameworld_core::work::{Call, Party, Via};
use sameworld_core::{Result, limits};
use sameworld_ownership::edit::Edit;
use sameworld_ownership::text::Text;

use super::ObservedFile;
use crate::transaction::WorkspaceTxn;

impl WorkspaceTxn<'_, '_> {
    /// Keeps what happened to the file meanwhile apart from the edit. `original` is what the tool says that it
    /// found there. Returns the words for the agent, if its edit overwrote something.
    pub(super) fn catch_up(
        &mut self,
        id: &str,
        path: &RepoPath,
        edit: &Edit,
        original: Option<&str>,
    ) -> Result<Option<String>> {
        let is_quick = |call: &Call| self.ledger.now().since(call.since) <= limits::REPORT_DELAY;
        let is_twin =
            |call: &Call| call.agent == *self.agent && call.id != id && call.claim_on(path).is_some();
        if self.own_call(id).is_none_or(is_quick) || self.calls.iter().any(is_twin) {
            return Ok(None);
        }
        let mut now = self.read(path)?;
        let known = self.checkout.versions.load(&now.record.version);
        // Hosts pass on a file without its byte order mark and carriage returns.
        let Some(plain) =
            known.as_str().filter(|text| !now.is_recorded() && !text.contains(['\r', '\u{feff}']))
        else {
            return Ok(None);
        };
        let between = |text: Text| ObservedFile {
            path: path.clone(),
            record: now.record.clone(),
            text,
            mode: now.mode,
            stamp: None,
        };
        let agent = Party::Known(self.agent.clone());
        match (original, edit.apply(&known)) {
            (Some(original), _) if original != plain => {
                let mut found = between(Text::new(original.as_bytes().to_vec()));
                self.checkout.versions.keep(&found.text)?;
                let (by, via) = self.author(path, &found.text.version);
                self.log_change(&mut found, by.clone(), via)?;
                let is_lost = self.overwrite(&found, edit, Some(&now.text), false)?.is_some();
                self.presume_written(id, path, edit);
                let seq = self.look(path)?.record.seq;
                Ok(is_lost.then(|| {
                    format!(
                        "{}: {by} changed {path} while your write waited, and it overwrote that.\n\
                         next: run `sameworld undo {seq} {}`, read the file, and make your change again",
                        Code::StaleRead,
                        shell_operand(path.as_str())
                    )
                }))
            }
            // The rest may be a person's, or the host's own way to make the edit.
            (None, Some(meant)) if meant.version != now.text.version => {
                let mut edited = between(meant);
                self.checkout.versions.keep(&edited.text)?;
                self.log_change(&mut edited, agent, Via::Tool)?;
                now.record = edited.record;
                let unknown = Party::Unknown { among: vec![self.agent.clone()] };
                self.log_change(&mut now, unknown, Via::Outside).map(|()| None)
            }
            _ => Ok(None),
        }
    }
}
