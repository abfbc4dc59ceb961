//! Commands that reach into other worktrees without spelling out which.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use sameworld_core::Result;
use sameworld_core::text::{decode_lossy, list, short_digest};
use sameworld_git::{cannot, read_bounded, write_file};
use sameworld_store::disk;

use super::line::has_discarding_word;
use super::predictions::{Prediction, Predictions, StepContext};
use crate::live_checkout::LiveCheckout;
use crate::{Guard, ToolCall};

const SCRIPT_BYTES: usize = 256 << 10;
const NAMED_FILES: usize = 8;

impl StepContext<'_> {
    /// The other worktrees that must be surveyed too: those that the step or its script names, and all of them if it
    /// discards work in worktrees that it does not name. `is_anywhere` if it runs in a folder that is not known.
    pub(super) fn in_other_worktrees(&self, is_anywhere: bool) -> Predictions {
        let tree = &self.guard.home.tree;
        if tree.linked_tops().is_empty() {
            return Vec::new();
        }
        let mut text = Vec::from_iter(self.step.words.iter().map(|word| word.text.as_str())).join(" ");
        let script = self.step.words.iter().take(1).chain(self.step.operands().take(1));
        for file in script.filter_map(|word| self.path(word)).filter(|file| file.is_file()) {
            text += &format!("\n{}", decode_lossy(&read_bounded(&file, SCRIPT_BYTES).unwrap_or_default()));
        }
        let has_unknown_folder =
            is_anywhere || ["worktree", "-C \"$", "-C $"].iter().any(|it| text.contains(it));
        let is_any = has_unknown_folder && has_discarding_word(&text);
        let is_named = |checkout: &Rc<LiveCheckout>| {
            let name = checkout.tree.top.file_name().unwrap_or_default().to_string_lossy();
            let is_end = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || "._-".contains(c));
            text.split(&format!("/{name}")).skip(1).any(is_end)
        };
        let main = tree.common_dir.parent().and_then(|top| self.guard.checkout_of(top));
        let (own, all) = (self.checkout(), self.guard.linked_checkouts().into_iter().chain(main));
        let others =
            all.filter(|it| own.as_ref().is_none_or(|own| own.id != it.id) && (is_any || is_named(it)));
        others.map(|checkout| (checkout, Prediction::Anything)).collect()
    }
}

impl Guard<'_> {
    /// Writes out the uncommitted work of others in the worktrees that `call` has removed, and says where it is.
    pub(super) fn rescue_removed(&mut self, call: &ToolCall) -> Result<Vec<String>> {
        let mut calls = self.world.inspect(|ledger, _| ledger.state().calls(ledger.now()))?;
        calls.retain(|it| it.agent == self.agent && it.id == call.id && it.workspace != self.home.id);
        let mut told = Vec::new();
        for id in calls.into_iter().map(|it| it.workspace) {
            if self.checkout_named(&id)?.is_some() {
                continue;
            }
            let (known, mut files) = self.world.inspect(|ledger, _| {
                let mut files = Vec::new();
                for path in ledger.state().open_files(&id)? {
                    files.extend(ledger.state().file(&id, &path)?.map(|record| (path, record)));
                }
                Ok((ledger.state().workspace(&id)?.unwrap_or_default(), files))
            })?;
            files.retain(|(_, record)| {
                record.marks.iter().any(|mark| mark.is_open() && !mark.by.is(&self.agent))
            });
            let folder = self.store.join("rescued").join(short_digest(&[&id, self.agent.as_str(), &call.id]));
            let (mut kept, mut lost) = (Vec::new(), Vec::new());
            for (path, record) in files.iter().filter(|(_, record)| record.version.is_some()) {
                let Some(bytes) = self.home.versions.load(&record.version).bytes().map(<[u8]>::to_vec) else {
                    lost.push(path);
                    continue;
                };
                disk::make_folders(&folder).map_err(cannot("create", &folder))?;
                write_file(&folder.join(Path::new(std::ffi::OsStr::from_bytes(&path.to_bytes()))), &bytes)?;
                kept.push(path);
            }
            let copies = (!kept.is_empty())
                .then(|| format!(" Copies of {} are in {}.", list(kept, NAMED_FILES), folder.display()));
            let gaps =
                (!lost.is_empty()).then(|| format!(" No copy was kept of {}.", list(lost, NAMED_FILES)));
            let fate = String::from_iter(copies.into_iter().chain(gaps));
            told.extend((!fate.is_empty()).then(|| {
                format!(
                    "A command of {} removed the worktree {}, with uncommitted work of a person or another agent.{fate}",
                    self.agent,
                    known.top.map(|top| top.to_string()).unwrap_or(id)
                )
            }));
        }
        Ok(told)
    }
}
