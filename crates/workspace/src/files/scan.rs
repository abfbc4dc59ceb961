//! git's list of uncommitted files. It is slow, so it is made before the transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::text::shell_word;
use sameworld_core::{Error, Result, limits};
use sameworld_git::{Entry, is_litter};
use sameworld_ownership::uncommitted::is_by_product;

use crate::Guard;
use crate::live_checkout::LiveCheckout;
use crate::submodule::Submodule;

const SUBMODULE: &str = "160000";

pub struct Scan {
    pub commit: Option<CommitId>,
    pub entries: BTreeMap<RepoPath, Entry>,
    /// As in [`sameworld_git::Status`].
    pub ignored: Vec<RepoPath>,
    /// Those whose files it lists too, each with its commit.
    pub submodules: Vec<(Submodule, Option<CommitId>)>,
    /// The end of the log before it was made. It says nothing of what changed after that.
    pub(super) seq: u64,
    pub(super) began: SystemTime,
    /// `HEAD` at the survey before, and how the tree has changed since that.
    pub(super) earlier: Option<CommitId>,
    pub(super) moved: BTreeMap<RepoPath, FileChange>,
    /// `HEAD` has gone back, and left changes of its commits uncommitted.
    pub(super) is_rewound: bool,
}

impl Scan {
    /// The innermost of its submodules that holds `path`.
    pub fn submodule_of(&self, path: &RepoPath) -> Option<&Submodule> {
        self.submodules.iter().map(|(submodule, _)| submodule).rfind(|submodule| submodule.holds(path))
    }

    /// The file in the commit that the survey before this one saw.
    pub(super) fn earlier_version(&self, path: &RepoPath) -> Option<&FileVersion> {
        match self.moved.get(path) {
            Some(change) => change.before.as_ref(),
            None => self.entries.get(path)?.committed.as_ref(),
        }
    }

    /// git's mode for the file on disk.
    pub(super) fn mode_on_disk(&self, path: &RepoPath) -> Option<&String> {
        match self.entries.get(path) {
            Some(entry) => entry.mode_on_disk.as_ref(),
            None => Some(&self.moved.get(path)?.after.as_ref()?.mode),
        }
    }
}

impl LiveCheckout {
    /// How the tree has changed between two commits. One that has been pruned leaves nothing to compare with.
    pub fn moved(&self, old: Option<&CommitId>, new: Option<&CommitId>) -> BTreeMap<RepoPath, FileChange> {
        let changes = |(old, new): (&CommitId, &CommitId)| {
            self.tree.repository().changes(old, new, &AgentId::person()).ok()
        };
        let is_file = |version: &Option<FileVersion>| version.as_ref().is_none_or(|it| it.mode != SUBMODULE);
        let moved = old.zip(new).and_then(changes).into_iter().flatten();
        moved.filter(|it| is_file(&it.before) && is_file(&it.after)).map(|it| (it.path.clone(), it)).collect()
    }
}

impl Guard<'_> {
    pub(crate) fn scan(&mut self, checkout: &LiveCheckout) -> Result<Scan> {
        self.scan_with(checkout, false, Vec::new())
    }

    /// It takes in the submodules around `named`.
    pub(crate) fn scan_with(
        &mut self,
        checkout: &LiveCheckout,
        lists_ignored: bool,
        named: Vec<RepoPath>,
    ) -> Result<Scan> {
        let (seq, known) = self
            .world
            .inspect(|ledger, _| Ok((ledger.head().seq, ledger.state().workspace(&checkout.id)?)))?;
        let began = SystemTime::now();
        let (mut status, earlier) =
            (checkout.tree.status(lists_ignored)?, known.and_then(|known| known.commit));
        let mut submodules = Vec::new();
        for submodule in self.submodules_in_use(checkout, named)? {
            let inner = submodule.status(lists_ignored)?;
            status.entries.extend(inner.entries);
            status.ignored.extend(inner.ignored);
            submodules.push((submodule, inner.commit));
        }
        let mut entries: BTreeMap<RepoPath, Entry> = BTreeMap::new();
        for entry in status
            .entries
            .into_iter()
            .filter(|entry| !(entry.is_untracked && (is_litter(&entry.path) || is_by_product(&entry.path))))
        {
            // A file that was taken out of the index is listed twice.
            entries.entry(entry.path.clone()).and_modify(|it| it.is_untracked = true).or_insert(entry);
        }
        if entries.len() > limits::SURVEYED_FILES {
            return Err(too_many(checkout, &entries));
        }
        let moved = checkout.moved(earlier.as_ref(), status.commit.as_ref());
        let is_rewound = moved.keys().any(|path| entries.contains_key(path))
            && earlier
                .as_ref()
                .zip(status.commit.as_ref())
                .is_some_and(|(old, new)| checkout.tree.repository().contains(old, new).unwrap_or(false));
        Ok(Scan {
            is_rewound,
            commit: status.commit,
            entries,
            ignored: status.ignored,
            submodules,
            seq,
            began,
            earlier,
            moved,
        })
    }

    /// Those that a call names, that the agent is in, or that hold known uncommitted work. Outer ones come first.
    fn submodules_in_use(
        &mut self,
        checkout: &LiveCheckout,
        mut paths: Vec<RepoPath>,
    ) -> Result<Vec<Submodule>> {
        if !checkout.tree.has_submodules() {
            return Ok(Vec::new());
        }
        paths.extend(checkout.tree.name_of(&self.folder));
        paths.extend(self.world.inspect(|ledger, _| {
            let calls =
                ledger.state().calls(ledger.now())?.into_iter().filter(|it| it.workspace == checkout.id);
            let targets = calls.filter_map(|call| call.command).flat_map(|command| command.targets);
            let folder = |path: RepoPath| Some(RepoPath::from(path.as_str().rsplit_once('/')?.0));
            let folders = ledger.state().open_files(&checkout.id)?.into_iter().filter_map(folder);
            Ok(targets.chain(folders).gather::<BTreeSet<_>>())
        })?);
        let around = paths.iter().filter_map(|path| Submodule::around(&checkout.tree, path));
        let found: BTreeMap<_, _> = around.map(|it| (it.path.clone(), it)).gather();
        let is_ours =
            |it: &Submodule| self.holder_of(&it.tree.top).is_some_and(|holder| holder.id == checkout.id);
        Ok(found.into_values().filter(is_ours).collect())
    }
}

/// It names the folder that holds the most of them.
fn too_many(checkout: &LiveCheckout, entries: &BTreeMap<RepoPath, Entry>) -> Error {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for entry in entries.values().filter(|entry| entry.is_untracked) {
        if let Some((folder, _)) = entry.path.as_str().split_once('/') {
            *counts.entry(folder).or_default() += 1;
        }
    }
    let exclude = checkout.tree.common_dir.join("info/exclude");
    let hint = match counts.into_iter().max_by_key(|(_, count)| *count) {
        Some((folder, count)) => format!(
            "{count} of them are in {folder}; if those are nobody's work, ignore them: `echo {} >> {}`",
            shell_word(&format!("/{folder}/")),
            shell_word(&exclude.to_string_lossy())
        ),
        None => "commit or ignore some of them".to_owned(),
    };
    let (count, most) = (entries.len(), limits::SURVEYED_FILES);
    Error::input(format!("{count} files are uncommitted, and sameworld follows at most {most}")).hint(hint)
}
