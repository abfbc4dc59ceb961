//! `git clean -x`. Most ignored files are a build's, so it is refused only over those that are plainly not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::resource::Resource;
use sameworld_core::text::{list, shell_word};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{FileRecord, Party, Presence};
use sameworld_core::{Result, limits};
use sameworld_git::is_litter;
use sameworld_ownership::authors::marks_on;
use sameworld_ownership::select::Selection;
use sameworld_ownership::uncommitted::{Relation, UncommittedWork, WorkAction, is_by_product, is_hand_kept};

use super::Objections;
use super::discards::{NAMED_FILES, foreign_work};
use super::predictions::{Reach, Removal};
use super::staging::Staging;
use crate::files::Scan;
use crate::transaction::WorkspaceTxn;
use crate::versions;

/// So many copies, the most valuable first, are on the disk before the command runs.
const SYNCED_COPIES: usize = 64;

impl WorkspaceTxn<'_, '_> {
    /// If the command may run, the files that it will delete are copied first.
    pub(super) fn judge_clean(
        &mut self,
        take: &Removal,
        is_only: bool,
        scan: &Scan,
        found: &mut Objections,
    ) -> Result<()> {
        let (folders, loose): (Vec<_>, Vec<_>) =
            scan.ignored.iter().partition(|path| path.as_str().ends_with('/'));
        let mut files: BTreeSet<RepoPath> = loose.into_iter().cloned().gather();
        if take.reach == (Reach::Untracked { folders: true }) {
            let is_inside = |path: &RepoPath| folders.iter().any(|it| path.as_str().starts_with(it.as_str()));
            files.extend(self.viewed_by_anybody()?.into_iter().filter(is_inside));
        }
        files.retain(|path| {
            scan.submodule_of(path) == self.submodule.as_ref()
                && !is_litter(path)
                && !is_by_product(path)
                && self.checkout.tree.path_of(path).is_file()
        });
        let taken = Staging::of_untracked(files).taken_by(take, self.lookups)?;
        let mut works = Vec::new();
        for path in taken.into_iter().map(|entry| entry.path) {
            let owners = Vec::from_iter(self.keeper(&path)?);
            let is_setup_file = self.checkout.is_setup_file(&path);
            works.push(UncommittedWork {
                is_chosen: take.files.names(&path),
                is_known: true,
                is_setup_file,
                path,
                owners,
            });
        }
        let (blocked, mut free): (Vec<_>, Vec<_>) = works.into_iter().partition(is_protected);
        if let Some(finding) = foreign_work("`git clean` would delete", &blocked, WorkAction::Discard) {
            let lead = if is_only { "!" } else { "" };
            let spare = |work: &UncommittedWork| {
                format!("-e {}", shell_word(&format!("{lead}/{}", self.name_for_git(&work.path))))
            };
            let options: Vec<_> = blocked.iter().take(NAMED_FILES).map(spare).collect();
            let fix = format!(
                "name the folders that you mean to clean, or add `{}`. If you were asked to delete those files too, name each of them in the command.",
                options.join(" ")
            );
            found.history.push(Finding { fix, ..finding });
        }
        // In observe mode the command runs all the same.
        free.extend(blocked);
        // What a build makes comes in many files of one kind.
        let kind = |work: &UncommittedWork| {
            work.path.as_str().rsplit(['.', '/']).next().unwrap_or_default().to_owned()
        };
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        free.iter().for_each(|work| *counts.entry(kind(work)).or_default() += 1);
        free.sort_by_cached_key(|work| {
            (work.owners.is_empty(), counts[&kind(work)], self.checkout.size_of(&work.path))
        });
        let (mut room, mut copies, mut uncopied) = (limits::SURVEYED_BYTES, Vec::new(), Vec::new());
        for UncommittedWork { path, .. } in free {
            let size = self.checkout.size_of(&path);
            if size > limits::KEPT_FILE_BYTES || versions::cost(size) > room {
                uncopied.push(path);
                continue;
            }
            room -= versions::cost(size);
            copies.push(self.read(&path)?.text.version);
            found.unlisted.push(path);
        }
        if !uncopied.is_empty() {
            let files = list(&uncopied, 8);
            self.warnings.push(format!(
                "sameworld has no room to copy these for `undo`, and `git clean` deletes them: {files}"
            ));
        }
        self.checkout.versions.sync(copies.iter().take(SYNCED_COPIES))
    }

    /// A `.env`, notes or a file that an agent wrote go with their checkout, and `undo` has no place to bring it back to. A copy is no loss.
    pub(super) fn judge_removal_of_settings(&mut self, scan: &Scan) -> Result<Option<Finding>> {
        let (tree, mut blocked) = (&self.checkout.tree, Vec::new());
        let mut others = tree.linked_tops();
        others.extend(self.lookups.ask("main top", |tree| tree.repository().main_top().ok().flatten()));
        others.retain(|top| *top != tree.top);
        for path in scan.ignored.iter().filter(|path| tree.path_of(path).is_file()).cloned() {
            let is_known = self.state().file(&self.checkout.id, &path)?.is_some_and(|record| record.seq > 0);
            let persons_notes = (is_notes(&path) && !is_known).then(|| (Party::person(), Relation::Person));
            let owners = Vec::from_iter(self.keeper(&path)?.or(persons_notes));
            let version = |file: &Path| versions::read_up_to(file, u64::MAX).version;
            let (file, name) = (tree.path_of(&path), path.as_str());
            if owners.is_empty()
                || file.is_symlink()
                || others.iter().any(|top| version(&top.join(name)) == version(&file))
            {
                continue;
            }
            let work =
                UncommittedWork { is_chosen: false, is_known: true, is_setup_file: false, path, owners };
            blocked.extend(Some(work).filter(is_protected));
        }
        let files =
            blocked.iter().map(|work| shell_word(&tree.path_of(&work.path).to_string_lossy()).to_string());
        let fix = format!(
            "no other checkout has a copy, so move it to where it is kept. If you were asked to delete it, first run `rm {}` by itself.",
            Vec::from_iter(files).join(" ")
        );
        let finding = foreign_work("removing this checkout would delete", &blocked, WorkAction::Discard);
        Ok(finding.map(|finding| Finding { fix, ..finding }))
    }

    /// `git stash --all` takes a person's settings, and the hosts' with these hooks.
    pub(super) fn judge_stash_of_ignored(&self, files: &Selection) -> Option<Finding> {
        let tree = &self.checkout.tree;
        let mut taken = self.hand_kept_in(&"".into());
        taken.extend(self.checkout.setup_files().filter(|path| tree.path_of(path).is_file()));
        taken.retain(|path| files.covers(path) && self.lookups.ignores(path));
        let message =
            format!("`git stash --all` would take away ignored files that others need: {}", list(&taken, 8));
        let subject = Resource::File(taken.into_iter().next()?);
        Some(Finding::new(
            Code::ForeignWork,
            subject,
            message,
            "use `git stash -u`, which leaves ignored files",
        ))
    }

    /// Those of `files` that were a person's, are ignored and are gone. Ask before the survey.
    pub(super) fn persons_deleted_files(&self, files: &[RepoPath]) -> Result<BTreeSet<RepoPath>> {
        let mut deleted = BTreeSet::new();
        for path in files.iter().filter(|path| is_hand_kept(path) || is_document(path)) {
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            let is_agents =
                |line: usize| marks_on(&record.marks, &(line..line + 1)).any(|it| it.by.agent().is_some());
            if record.version.is_some()
                && versions::mode(&self.checkout.tree.path_of(path)).is_none()
                && !record.is_made_by_agent()
                && !(1..self.checkout.recorded_text(path, &record).lines().len()).all(is_agents)
                && !self.lookups.tracks(path)
                && self.lookups.ignores(path)
            {
                deleted.insert(path.clone());
            }
        }
        Ok(deleted)
    }

    /// For the person, after the survey. That may well be what the agent was asked for, but git will not show it.
    pub(super) fn tell_of_deleted(&self, files: &BTreeSet<RepoPath>) -> Result<Option<String>> {
        let (mut deleted, mut events) = (Vec::new(), BTreeSet::new());
        for path in files {
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            if record.version.is_none() && record.by.is_some_and(|by| by.is(self.agent)) {
                deleted.push(path);
                events.insert(record.seq);
            }
        }
        let (agent, undo) = (self.agent, events.iter().rev().map(|event| format!("sameworld undo {event}")));
        let way_back = Vec::from_iter(undo).join(" && ");
        Ok((!deleted.is_empty()).then(|| {
            format!(
                "A command of {agent} deleted {}, which git ignores. `{way_back}` brings it back.",
                list(deleted, 8)
            )
        }))
    }

    fn viewed_by_anybody(&self) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for (agent, _) in self.state().members()? {
            paths.extend(self.state().sights(&agent, &self.checkout.id)?.into_iter().map(|(path, _)| path));
        }
        Ok(paths)
    }

    /// Who would miss an ignored file.
    fn keeper(&mut self, path: &RepoPath) -> Result<Option<(Party, Relation)>> {
        let is_known = self.state().file(&self.checkout.id, path)?.is_some();
        let record = if is_known { self.look(path)?.record } else { FileRecord::default() };
        let party = match is_hand_kept(path) {
            // It stays its maker's when somebody adds a line.
            true => {
                let creation = record.marks.into_iter().find(|mark| mark.lines.contains(&0));
                Some(creation.map_or_else(Party::person, |mark| mark.by))
            }
            false => record.by.filter(|_| record.is_edited),
        };
        party.map(|party| Ok((party.clone(), self.relation(&party)?))).transpose()
    }
}

fn is_notes(path: &RepoPath) -> bool {
    [".md", ".org", ".ipynb"].iter().any(|ending| path.as_str().ends_with(ending))
}

/// Builds seldom make such a file.
fn is_document(path: &RepoPath) -> bool {
    [
        ".md", ".txt", ".org", ".csv", ".ipynb", ".sql", ".db", ".sqlite", ".sqlite3", ".yaml", ".yml",
        ".toml", ".ini", ".sh",
    ]
    .iter()
    .any(|ending| path.as_str().ends_with(ending))
}

fn is_protected(work: &UncommittedWork) -> bool {
    let is_present = |(_, relation): &(Party, Relation)| {
        !matches!(relation, Relation::Own | Relation::Other(Presence::Left))
    };
    !work.is_chosen && work.owners.iter().any(is_present)
}
