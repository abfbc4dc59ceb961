//! Taking stock of a workspace with one `git status`, on each side of a command that may change it.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileVersion, RepoPath, folder_of};
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::work::{AgentCheckout, Call, FileRecord, Mark, Note, Party, Via};
use sameworld_core::{Result, limits};
use sameworld_engine::FOLDER_IN_GIT;
use sameworld_git::Entry;
use sameworld_ownership::authors::Authorship;
use sameworld_ownership::rewrite::touched_up;
use sameworld_ownership::text::Text;
use sameworld_ownership::uncommitted::{Relation, is_hand_kept};

use super::older::{Circumstances, is_named};
use super::{ObservedFile, Scan};
use crate::live_checkout::{blob_behind, left_in_git};
use crate::submodule::Submodule;
use crate::transaction::WorkspaceTxn;
use crate::versions;

impl WorkspaceTxn<'_, '_> {
    /// Logs every change that `scan` leads to, and brings ownership in line with it.
    pub fn survey(&mut self, scan: &Scan) -> Result<()> {
        let mut paths: BTreeSet<RepoPath> = self.state().open_files(&self.checkout.id)?.into_iter().gather();
        let attributes = self.earlier_attributes(scan, &paths);
        paths.extend(scan.entries.keys().cloned());
        let in_or_out = self.moved_by_cone()?;
        paths.extend(in_or_out.iter().cloned());
        let commits = !self.has_switched
            && self.calls.iter().any(|call| call.command.as_ref().is_some_and(|it| it.commits));
        for path in scan.moved.keys() {
            if (commits && scan.moved.len() <= limits::SURVEYED_FILES)
                || self.state().file(&self.checkout.id, path)?.is_some()
            {
                paths.insert(path.clone());
            }
        }
        // git does not list ignored files, yet an agent's own command must not make it stale on one.
        let viewed =
            self.view()?.into_iter().filter(|(path, sight)| !self.checkout.has_stamp(path, &sight.stamp));
        paths.extend(viewed.map(|(path, _)| path));
        paths.extend(self.calls.iter().flat_map(|call| &call.command).flat_map(|it| it.unlisted.clone()));

        let (mut touched, mut is_newer) = (Vec::new(), BTreeSet::new());
        for path in &paths {
            let known = self.state().file(&self.checkout.id, path)?;
            is_newer.extend(known.as_ref().filter(|record| record.seq > scan.seq).map(|_| path));
            if known.is_none_or(|record| !self.checkout.has_stamp(path, &record.stamp)) {
                touched.push(path);
            }
        }
        let touched = self.by_worth(touched);
        self.find_all(scan, &touched, attributes)?;
        let (around, mut linked) = (self.circumstances(scan, &touched)?, None);

        let (mut drafts, mut room) = (BTreeMap::new(), limits::SURVEYED_BYTES);
        for path in touched {
            // A file that is known line by line stays so.
            let known =
                self.state().file(&self.checkout.id, path)?.filter(|it| it.seq > 0 || it.stamp.is_some());
            if is_hand_kept(path) && (scan.moved.contains_key(path) || scan.entries.contains_key(path)) {
                let is_staged = known.as_ref().is_some_and(|record| record.is_listed)
                    && scan.entries.get(path).is_none_or(|entry| !entry.is_untracked);
                self.was_tracked.insert(path.clone(), is_staged || scan.earlier_version(path).is_some());
            }
            let is_followed = known.is_some_and(|record| self.checkout.versions.has(&record.version));
            let observed = self.read_up_to(path, if is_followed { u64::MAX } else { room })?;
            room = room
                .saturating_sub(observed.text.bytes().map_or(0, |bytes| versions::cost(bytes.len() as u64)));
            if observed.is_recorded() || self.is_being_written(&observed) {
                continue;
            }
            let (by, via) = match self.author(path, &observed.text.version) {
                (_, via) if via != Via::Tool && self.was_unlisted(&observed, scan, &around) => {
                    (Party::unseen(), Via::Outside)
                }
                (by, Via::Outside) if versions::has_other_names(&self.checkout.tree.path_of(path)) => {
                    let editors = match &mut linked {
                        Some(editors) => editors,
                        none => none.insert(self.editors_by_stamp()?),
                    };
                    editors
                        .get(&observed.stamp)
                        .map_or((by, Via::Outside), |editor| (editor.clone(), Via::Shell))
                }
                found => found,
            };
            let is_checked_out = via != Via::Tool
                && !commits
                && (scan.moved.contains_key(path) || in_or_out.contains(path))
                && !scan.entries.contains_key(path);
            let brings = |call: &Call| {
                by.is(&call.agent) && call.command.as_ref().is_some_and(|it| it.integrates && !it.names(path))
            };
            let is_merged = via == Via::Shell
                && self.calls.iter().any(brings)
                && !observed.record.has_open_marks()
                && scan
                    .entries
                    .get(path)
                    .is_none_or(|entry| !entry.is_modified && self.lookups.is_integrating());
            let via = if is_checked_out || is_merged { Via::Git } else { via };
            if via == Via::Shell
                && by.is(self.agent)
                && observed.record.parked_at(&observed.text.version).is_none()
            {
                self.rewritten.push((path.clone(), observed.record.version.clone()));
            }
            let mut commands =
                self.calls.iter().filter(|call| by.may_be(&call.agent)).flat_map(|it| &it.command);
            let credit =
                commands.find_map(|it| it.unstashed_for(path)).filter(|_| via == Via::Shell).cloned();
            let draft = drafts.entry((by.clone(), via)).or_insert_with(|| self.draft(by, via));
            draft.credit =
                credit.or(around.gone_settings.contains(&observed.text.version).then(AgentId::person));
            self.add_step(draft, &observed)?;
            // The status may be older than this change, so only the next survey can call the file clean.
            is_newer.extend((via == Via::Tool).then_some(path));
        }
        for (by, _) in drafts.keys().filter(|(by, via)| by.agent().is_none() && *via == Via::Shell) {
            self.note_suspects(by)?;
        }
        drafts.into_values().try_for_each(|draft| self.record(draft))?;

        for path in &paths {
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            match scan.entries.get(path) {
                Some(entry) if !record.is_listed => {
                    self.list_surveyed(scan, entry, &record, attributes, &around)?
                }
                None if (record.is_listed || record.has_open_marks())
                    && !is_newer.contains(path)
                    && self.is_clean(scan, path, &record)
                    && !self.is_left_out(scan, path) =>
                {
                    self.note(Note::Settled(path.clone()));
                }
                _ => {}
            }
        }
        if scan.is_rewound && !self.lookups.is_integrating() {
            self.flush()?;
            let mut listed = scan.moved.keys().filter_map(|path| scan.entries.get(path));
            listed.try_for_each(|entry| self.own_uncommitted_again(scan, entry))?;
        }
        self.see_commit(scan)?;
        self.drop_lapsed_calls()?;
        self.flush()?;
        self.checkout.surveyed.set(self.lookups.lock, scan.began);
        self.renew_copies(scan)
    }

    /// Each agent whose command may have made a change of `by` answers for it at its stop. Tests change no source.
    fn note_suspects(&mut self, by: &Party) -> Result<()> {
        let may_write = |call: &&Call| {
            call.command.as_ref().is_some_and(|it| it.changes_files() && !it.only_checks && !it.is_background)
        };
        let suspects = self.calls.iter().filter(may_write).map(|call| call.agent.clone());
        for agent in suspects.filter(|agent| by.may_be(agent)).gather::<BTreeSet<_>>() {
            let seat = self.seat(&agent)?;
            if !seat.may_have_changed {
                self.note(Note::Seat { agent, seat: AgentCheckout { may_have_changed: true, ..seat } });
            }
        }
        self.flush()
    }

    /// The commit whose attributes held at the last survey. `None` if some of them were uncommitted.
    fn earlier_attributes<'s>(&self, scan: &'s Scan, open: &BTreeSet<RepoPath>) -> Option<&'s CommitId> {
        let has_own = open.iter().any(|path| is_named(path, ".gitattributes"));
        let is_there = |commit: &&CommitId| {
            scan.commit.as_ref() == Some(commit)
                || !scan.moved.is_empty()
                || self.lookups.commit_of(commit).is_some()
        };
        scan.earlier.as_ref().filter(|_| !has_own).filter(is_there)
    }

    /// The known files that a sparse checkout may have taken in or left out. git lists none of them.
    fn moved_by_cone(&mut self) -> Result<BTreeSet<RepoPath>> {
        let (tree, mut paths) = (&self.checkout.tree, BTreeSet::new());
        let [patterns, settings] =
            ["info/sparse-checkout", "config.worktree"].map(|it| tree.git_dir.join(it));
        self.has_new_cone =
            patterns.exists() && [patterns, settings].iter().any(|file| self.has_changed_since_survey(file));
        if !self.has_new_cone {
            return Ok(paths);
        }
        for path in self.lookups.tracked_in(tree).iter() {
            let exists = versions::mode(&tree.path_of(path)).is_some();
            if self.state().file(&self.checkout.id, path)?.is_some_and(|it| it.version.is_some() != exists) {
                paths.insert(path.clone());
            }
        }
        Ok(paths)
    }

    /// Who last changed each uncommitted file. All hard links to a file have its stamp.
    fn editors_by_stamp(&self) -> Result<BTreeMap<Option<String>, Party>> {
        let mut editors = BTreeMap::new();
        for path in self.state().open_files(&self.checkout.id)? {
            let FileRecord { stamp, by, .. } =
                self.state().file(&self.checkout.id, &path)?.unwrap_or_default();
            editors.extend(by.filter(|by| stamp.is_some() && by.agent().is_some()).map(|by| (stamp, by)));
        }
        Ok(editors)
    }

    /// Where there is no room for all, the files of small folders are read and kept before those of a data set.
    fn by_worth<'p>(&self, paths: Vec<&'p RepoPath>) -> Vec<&'p RepoPath> {
        let folder = |path: &'p RepoPath| folder_of(path.as_str());
        let mut files =
            Vec::from_iter(paths.into_iter().map(|path| (path, versions::cost(self.checkout.size_of(path)))));
        if files.iter().map(|(_, cost)| cost).sum::<u64>() > limits::SURVEYED_BYTES {
            let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
            files.iter().for_each(|(path, cost)| *totals.entry(folder(path)).or_default() += cost);
            files.sort_by_cached_key(|(path, cost)| (totals[folder(path)], *cost));
        }
        files.into_iter().map(|(path, _)| path).collect()
    }

    /// Gives each file that has no record one of how it was committed at the last survey.
    fn find_all(&mut self, scan: &Scan, paths: &[&RepoPath], attributes: Option<&CommitId>) -> Result<()> {
        let mut room = limits::SURVEYED_BYTES;
        for path in paths {
            if self.state().file(&self.checkout.id, path)?.is_none() {
                self.find_committed(
                    path,
                    scan.earlier_version(path),
                    scan.mode_on_disk(path),
                    attributes,
                    &mut room,
                )?;
            }
        }
        self.flush()
    }

    /// `mode` is git's for the file on disk. Once `room` is used up, git is no longer asked for the text.
    pub fn find_committed(
        &mut self,
        path: &RepoPath,
        version: Option<&FileVersion>,
        mode: Option<&String>,
        attributes: Option<&CommitId>,
        room: &mut u64,
    ) -> Result<()> {
        let text = match version {
            Some(version) if *room == 0 => left_in_git(version, attributes),
            _ => self.lookups.checked_out_as_in(attributes, path, version),
        };
        let size = text.bytes().map_or(limits::KEPT_FILE_BYTES, |bytes| bytes.len() as u64);
        *room = room.saturating_sub(if text.exists() { versions::cost(size) } else { 0 });
        self.checkout.versions.keep(&text)?;
        let mode = version.and_then(|version| self.checkout.mode_as_of(path, version, mode));
        self.note(Note::Found { path: path.clone(), version: text.version, stamp: None, mode });
        Ok(())
    }

    /// Uncommitted work is nowhere else, so its copies must not be the ones that make room.
    fn renew_copies(&mut self, scan: &Scan) -> Result<()> {
        if !self.checkout.versions.is_full() {
            return Ok(());
        }
        let mut room = limits::SURVEYED_BYTES;
        for path in self.by_worth(scan.entries.keys().collect()) {
            let Some(left) = room.checked_sub(versions::cost(self.checkout.size_of(path))) else { break };
            room = left;
            if self
                .state()
                .file(&self.checkout.id, path)?
                .is_some_and(|it| !self.checkout.versions.is_young(&it.version))
            {
                self.read(path)?;
            }
        }
        Ok(())
    }

    /// Whether the file is in a submodule that `scan` did not take in. The next one does, if the file stays open.
    fn is_left_out(&self, scan: &Scan, path: &RepoPath) -> bool {
        Submodule::around(&self.checkout.tree, path).is_some_and(|it| {
            scan.submodule_of(path) != Some(&it) && !it.tree.common_dir.join(FOLDER_IN_GIT).exists()
        })
    }

    /// Another agent's command may have changed the file after git looked at it.
    fn is_clean(&self, scan: &Scan, path: &RepoPath, record: &FileRecord) -> bool {
        record.seq <= scan.seq
            || !self.calls.iter().any(|call| {
                call.agent != *self.agent && call.command.as_ref().is_some_and(|it| it.may_change(path))
            })
    }

    fn list_surveyed(
        &mut self,
        scan: &Scan,
        entry: &Entry,
        record: &FileRecord,
        attributes: Option<&CommitId>,
        around: &Circumstances,
    ) -> Result<()> {
        let (path, earlier) = (&entry.path, scan.earlier_version(&entry.path));
        let start = if record.has_open_marks() { &record.base } else { &record.version };
        // Then the record began with the committed file, and its marks cover all that happened since.
        let is_start = |version: Option<&FileVersion>| {
            version.map(|it| &*it.hash) == start.as_deref()
                || version.is_some_and(|it| blob_behind(start) == Some(it.hash.as_str()))
        };
        if is_start(earlier) || is_start(entry.committed.as_ref()) {
            self.note(Note::Listed { path: path.clone(), by: Party::person(), lines: Vec::new() });
            return Ok(());
        }
        let observed = self.read(path)?;
        let is_agents = || self.earlier_author(path, &observed.text.version).agent().is_some();
        if observed.is_recorded()
            && record.marks.is_empty()
            && is_agents()
            && self.was_unlisted(&observed, scan, around)
        {
            let lines = Authorship::trace(&Text::default(), &observed.text, &observed.text, &[]).unmarked();
            self.note(Note::Listed { path: path.clone(), by: Party::unseen(), lines });
        } else if observed.is_recorded() {
            self.list(&observed, earlier, &self.lookups.checked_out_as_in(attributes, path, earlier))?;
        }
        Ok(())
    }

    /// Gives an owner to the lines that were changed before the file was first seen. Returns the new record.
    pub fn list(
        &mut self,
        observed: &ObservedFile,
        blob: Option<&FileVersion>,
        committed: &Text,
    ) -> Result<FileRecord> {
        let ObservedFile { path, record, text, .. } = observed;
        if !record.is_listed {
            let marks: Vec<&Mark> = record.marks.iter().collect();
            let mut lines = Authorship::trace(committed, text, text, &marks).unmarked();
            let start = || {
                self.checkout.versions.load(if record.has_open_marks() {
                    &record.base
                } else {
                    &record.version
                })
            };
            if record.has_open_marks() {
                lines.extend(touched_up(path, committed, &start(), text));
            }
            if !lines.is_empty() && self.lookups.is_stored_as(path, &start(), blob) {
                lines.clear();
            }
            self.note(Note::Listed {
                path: path.clone(),
                by: self.earlier_author(path, &text.version),
                lines,
            });
        }
        self.flush()?;
        Ok(self.state().file(&self.checkout.id, path)?.unwrap_or_default())
    }

    fn see_commit(&mut self, scan: &Scan) -> Result<()> {
        // A survey that began later may have finished first.
        if self.workspace.commit == scan.commit || self.workspace.commit != scan.earlier {
            return Ok(());
        }
        let committers = self.calls.iter().filter(|call| call.command.as_ref().is_some_and(|it| it.commits));
        let committers: BTreeSet<AgentId> = committers.map(|call| call.agent.clone()).gather();
        let mut swept = BTreeSet::new();
        // An agent answers for its work also if somebody else has committed it.
        for (agent, _) in self.state().members()?.into_iter().filter(|_| !self.has_switched) {
            let touched = self.state().touched(&agent, &self.checkout.id)?;
            let is_moved = touched.iter().any(|(path, _)| scan.moved.contains_key(path));
            let is_mover = self.calls.iter().any(|call| call.agent == agent && call.command.is_some());
            swept.extend((is_moved && !is_mover).then_some(agent));
        }
        for agent in &committers | &swept {
            let old = self.seat(&agent)?;
            let (base, is_swept) =
                (old.base.clone().or(scan.earlier.clone()), old.is_swept || swept.contains(&agent));
            let seat = AgentCheckout { base, is_swept, ..old.clone() };
            if seat != old {
                self.note(Note::Seat { agent, seat });
            }
        }
        self.workspace.commit.clone_from(&scan.commit);
        self.note(Note::Workspace(self.workspace.clone()));
        Ok(())
    }

    /// Those whose uncommitted work is in the difference from `old` to `new`. `file` is what `record` describes.
    pub fn owners(
        &self,
        record: &FileRecord,
        old: &Text,
        new: &Text,
        file: &Text,
    ) -> Result<Vec<(Party, Relation)>> {
        let marks: Vec<&Mark> = record.marks.iter().filter(|mark| mark.is_open()).collect();
        let authorship = Authorship::trace(old, new, file, &marks);
        let mut owners = authorship.owners();
        // With very many authors, even the widest marks do not all fit.
        if record.marks.len() >= limits::FILE_MARKS && authorship.has_other_than(|_| true) {
            owners.insert(Party::unseen());
        }
        owners.into_iter().map(|party| Ok((party.clone(), self.relation(&party)?))).collect()
    }
}
