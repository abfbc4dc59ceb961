//! Commits: foreseen from a shell line, and judged again by git's hook on the index that git really uses.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::proposal::Proposal;
use sameworld_core::verdict::Finding;
use sameworld_core::work::{Call, Command, Mark, MarkState, Note, Party};
use sameworld_core::{Result, limits};
use sameworld_git::WorkTree;
use sameworld_ownership::authors::Authorship;
use sameworld_ownership::uncommitted::{Relation, UncommittedWork, WorkAction};

use super::Objections;
use super::discards::{foreign_work, short_diff};
use super::own_commit::OwnShare;
use super::predictions::Commit;
use super::staging::{Staged, Staging};
use crate::transaction::WorkspaceTxn;
use crate::{Answer, Guard};

const MOST_BLOCKED_FOR_REVERTS: usize = 2000;
/// To what its own background command changed.
const ONLY_CANDIDATE: Relation = Relation::Doubtful { is_only_candidate: true };

/// A commit that is about to be made.
pub struct Candidate<'a> {
    pub parent: Option<&'a CommitId>,
    pub files: &'a [Staged],
    /// `None` leaves the search for silent reverts out.
    pub message: Option<&'a str>,
    pub amends: bool,
}

impl Guard<'_> {
    /// For git's hook. `index` is the one that git is about to commit.
    pub fn before_commit(&mut self, index: Option<&Path>, message: Option<&str>) -> Result<Answer> {
        let checkout = Rc::clone(&self.home);
        let parent = checkout.tree.commit_of("HEAD");
        let staged = checkout.tree.staged(parent.as_ref(), index)?;
        let files: Vec<Staged> = staged.into_iter().map(|entry| Staged { entry, is_named: None }).collect();
        if checkout.tree.is_integrating() {
            return self.at(&checkout, |txn| {
                let found =
                    Objections { history: txn.markers_in_commit(&files, message)?, ..Objections::default() };
                Ok(txn.rule("commit", found, &Proposal::default())?.0.map(Answer::of).unwrap_or_default())
            });
        }
        // For `commit -a`, git fills its lock file. The index itself still tells what was staged before.
        let is_all = index.is_some_and(|index| index.ends_with("index.lock"));
        let before = is_all.then(|| checkout.tree.staged(parent.as_ref(), None)).transpose()?;
        let before: Option<BTreeSet<RepoPath>> =
            before.map(|it| it.into_iter().map(|entry| entry.path).gather());
        self.at(&checkout, |txn| {
            // A script may have changed and committed files with no hook in between.
            let is_watched = txn.calls.iter().any(|call| call.agent == *txn.agent && call.command.is_some());
            if !is_watched {
                txn.calls.push(Call {
                    command: Some(Command { commits: true, ..Command::default() }),
                    ..txn.call("commit")
                });
            }
            let (earlier, mut files, mut room) =
                (&txn.workspace.commit, files.clone(), limits::SURVEYED_BYTES);
            let moved =
                txn.lookups.ask(("moved", earlier), |_| checkout.moved(earlier.as_ref(), parent.as_ref()));
            for Staged { entry, is_named } in &mut files {
                if txn.state().file(&checkout.id, &entry.path)?.is_none() {
                    let earlier = moved.get(&entry.path).map_or(&entry.committed, |change| &change.before);
                    let mode = entry.staged.as_ref().map(|staged| &staged.mode);
                    txn.find_committed(&entry.path, earlier.as_ref(), mode, None, &mut room)?;
                    txn.flush()?;
                }
                if txn
                    .state()
                    .file(&checkout.id, &entry.path)?
                    .is_some_and(|it| !checkout.has_stamp(&entry.path, &it.stamp))
                {
                    txn.look(&entry.path)?;
                }
                let is_swept =
                    is_watched && before.as_ref().is_some_and(|staged| !staged.contains(&entry.path));
                if is_swept
                    && txn.state().file(&checkout.id, &entry.path)?.is_some_and(|it| it.is_swept.is_none())
                {
                    *is_named = Some(false);
                }
            }
            let seat = txn.seat_moving(parent.as_ref())?;
            if seat != txn.seat(txn.agent)? {
                txn.note(Note::Seat { agent: txn.agent.clone(), seat });
            }
            let mut found = Objections::default();
            txn.judge_commit(
                &Candidate { parent: parent.as_ref(), files: &files, message, amends: false },
                &mut found,
            )?;
            Ok(txn.rule("commit", found, &Proposal::default())?.0.map(Answer::of).unwrap_or_default())
        })
    }
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn judge_planned_commit(
        &mut self,
        staging: &mut Staging,
        commit: &Commit,
        found: &mut Objections,
    ) -> Result<()> {
        let mut files = staging.commit(commit, self.lookups)?;
        // git's hook cannot see which files the line spelled out.
        found.notes.extend(self.sweeps(&files)?);
        if staging.is_index_unknown {
            files.retain(|file| staging.has_integrated && file.is_named.is_some());
            if files.is_empty() {
                return Ok(());
            }
        }
        let message = commit.message.as_deref().filter(|_| !commit.amends && !staging.is_index_unknown);
        self.judge_commit(
            &Candidate { parent: staging.parent.as_ref(), files: &files, message, amends: commit.amends },
            found,
        )?;
        staging.is_index_unknown = true;
        Ok(())
    }

    pub(super) fn staged_sweeps(&self, staging: &Staging) -> Result<Vec<Note>> {
        self.sweeps(staging.files.values())
    }

    /// Remembers which files of others a line stages without naming them.
    fn sweeps<'a>(&self, files: impl IntoIterator<Item = &'a Staged>) -> Result<Vec<Note>> {
        let mut notes = Vec::new();
        for (path, is_named) in files.into_iter().filter_map(|file| Some((&file.entry.path, file.is_named?)))
        {
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            if self.has_foreign_marks(&record) && record.is_swept != Some(!is_named) {
                notes.push(Note::Swept { path: path.clone(), is_swept: !is_named });
            }
        }
        Ok(notes)
    }

    pub(super) fn is_integrating(&self) -> bool {
        self.lookups.of_refs(self.judged_tree(), "integrating", WorkTree::is_integrating)
    }

    fn judge_commit(&mut self, commit: &Candidate, found: &mut Objections) -> Result<()> {
        found.history.extend(self.markers_in_commit(commit.files, commit.message)?);
        let is_integrating = self.is_integrating();
        // A person's resolution belongs in a merge, but their work on a file that it does not touch does not.
        let mut is_merge_alone = is_integrating;
        for Staged { entry, is_named } in commit.files.iter().filter(|_| is_integrating) {
            if *is_named == Some(false) && !entry.is_unmerged && entry.staged == entry.committed {
                is_merge_alone &= !self
                    .state()
                    .file(&self.checkout.id, &entry.path)?
                    .unwrap_or_default()
                    .has_persons_work();
            }
        }
        let taking = if is_merge_alone { WorkAction::Disturb } else { WorkAction::Commit };
        let (mut blocked, mut share, mut suspects, mut diff) =
            (Vec::new(), OwnShare::default(), BTreeSet::new(), None);
        let (mut moved, mut with_persons) = (Vec::new(), Vec::new());
        for file in commit.files {
            let (path, record) = (&file.entry.path, self.state().file(&self.checkout.id, &file.entry.path)?);
            let Some(record) = record else {
                suspects.insert(path.clone());
                continue;
            };
            let on_disk = self.checkout.recorded_text(path, &record);
            let text_of = |version: &Option<_>| self.lookups.text_of(path, &record, version.as_ref());
            let new = if file.is_named.is_some() { on_disk.clone() } else { text_of(&file.entry.staged) };
            let old = text_of(&file.entry.committed);
            let is_agents = |party: &Party| ![Party::person(), Party::unseen()].contains(party);
            if Authorship::trace(&old, &new, &on_disk, &record.marks.iter().collect::<Vec<_>>())
                .has_other_than(is_agents)
            {
                suspects.insert(path.clone());
            }
            let owners = self.owners(&record, &old, &new, &on_disk)?;
            // Whatever is staged and was not swept up is there by its owner's choice, which binds only a person.
            let is_agents_work = owners.iter().any(|(_, relation)| matches!(relation, Relation::Other(_)));
            let is_chosen =
                file.is_named.or(record.is_swept.map(|is_swept| !is_swept)).unwrap_or(!is_agents_work);
            let is_known = self.own_sight(path)?.is_some_and(|sight| !sight.is_incidental);
            let work = UncommittedWork {
                path: path.clone(),
                owners,
                is_chosen,
                is_known,
                is_setup_file: self.checkout.is_setup_file(path),
            };
            if work.objectors(taking).is_empty() {
                let has_changed =
                    |mark: &Mark| mark.by.is(self.agent) && mark.state == MarkState::Uncommitted;
                found
                    .act
                    .files
                    .extend((!is_integrating && record.marks.iter().any(has_changed)).then(|| path.clone()));
                let has_persons = work.owners.iter().any(|(_, relation)| *relation == Relation::Person);
                if work.has_own() && has_persons && !work.is_setup_file {
                    with_persons.push((&file.entry, record, work, [old, new, on_disk]));
                } else if work.has_own() || work.owners.iter().any(|(_, it)| *it == ONLY_CANDIDATE) {
                    share.whole.push((path, on_disk.exists()));
                }
                continue;
            }
            if work.has_own()
                && !self.add_part(&mut share, &file.entry, (&record, &work), [&old, &new, &on_disk])
            {
                share.entangled.push(path);
            }
            // A file that was moved holds its earlier owners' marks, and nobody's for its creation.
            if !old.exists() && !record.marks.iter().any(|mark| mark.lines.contains(&0) && mark.is_open()) {
                moved.push(path);
            }
            if file.is_named.is_none() && record.is_swept == Some(true) && !work.has_own() {
                share.swept.push(path);
            }
            diff.get_or_insert_with(|| short_diff(path, &old, &new));
            blocked.push(work);
        }
        // These could be committed whole, but what is offered as the agent's own leaves a person's lines out.
        for (entry, record, work, texts) in with_persons.iter().filter(|_| !blocked.is_empty()) {
            if !self.add_part(&mut share, entry, (record, work), texts.each_ref()) {
                share.whole.push((&entry.path, texts[2].exists()));
                share.with_persons.push(&entry.path);
            }
        }
        if share.whole.iter().any(|(_, exists)| !exists) {
            moved.retain(|path| !share.entangled.contains(path));
            share.entangled.extend(moved);
        }
        found.act.stale.extend(self.branch_change()?);
        found.act.stale.extend(self.debts(|path| commit.files.iter().any(|file| file.entry.path == *path))?);
        // That search reads every file, which is too slow for a data set that is refused anyway.
        let is_settled = is_integrating || blocked.len() > MOST_BLOCKED_FOR_REVERTS;
        // It also writes them into git's objects, where another party's refused work must not get.
        let withheld: BTreeSet<&RepoPath> = blocked.iter().map(|work| &work.path).gather();
        let as_staged = |file: &Staged| Staged {
            is_named: file.is_named.filter(|_| !withheld.contains(&file.entry.path)),
            entry: file.entry.clone(),
        };
        let searched = Candidate { files: &Vec::from_iter(commit.files.iter().map(as_staged)), ..*commit };
        let reverts = if is_settled { Vec::new() } else { self.silent_reverts(&searched, &suspects)? };
        if !reverts.is_empty() {
            found.history.extend(reverts);
        } else if let Some(finding) = foreign_work("this would commit", &blocked, taking) {
            let fix =
                format!("{} {}", self.own_commit(commit, &share, &blocked), self.way_out(&blocked, taking));
            found.history.push(Finding { fix, detail: diff, ..finding });
        } else {
            found.history.extend(self.judge_secrets(commit)?);
        }
        Ok(())
    }
}
