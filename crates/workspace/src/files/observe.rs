//! Comparing a file with its record, and logging a difference as somebody's change.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::event::Body;
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::state::obligations::{Notice, NoticeCode};
use sameworld_core::text::shell_operand;
use sameworld_core::work::{
    Call, Change, Drift, FileRecord, FileStep, FileView, Mark, Mode, Note, Party, Via,
};
use sameworld_core::{Result, limits};
use sameworld_ownership::overwrite::Comparison;
use sameworld_ownership::rewrite;
use sameworld_ownership::seen::SeenText;
use sameworld_ownership::text::{self, Hunk, Text};

use super::losses::debt;
use crate::transaction::WorkspaceTxn;
use crate::versions;

/// A file as it is on disk, with its record.
pub struct ObservedFile {
    pub path: RepoPath,
    pub record: FileRecord,
    pub text: Text,
    pub mode: Mode,
    pub stamp: Option<String>,
}

impl ObservedFile {
    /// False while another agent's tool is writing it, when it may be half there.
    pub fn is_recorded(&self) -> bool {
        self.record.version == self.text.version
            && (self.record.mode.is_none() || self.record.mode == self.mode)
    }

    pub fn beside<'a>(&'a self, agent: &'a AgentId, seen_text: Option<&'a SeenText>) -> Comparison<'a> {
        Comparison { agent, path: &self.path, record: &self.record, file: &self.text, seen_text }
    }
}

/// One party's changes, gathered file by file so that only one file is in memory.
pub struct Draft {
    change: Change,
    /// For the next step.
    pub credit: Option<AgentId>,
    notes: Vec<Note>,
    /// How many more of its notices may show a diff.
    diffs: usize,
}

impl WorkspaceTxn<'_, '_> {
    /// Reads a file, and logs how it has changed since it was last observed.
    pub fn look(&mut self, path: &RepoPath) -> Result<ObservedFile> {
        let mut observed = self.read(path)?;
        if !observed.is_recorded() && !self.is_being_written(&observed) {
            let (by, via) = self.author(path, &observed.text.version);
            self.log_change(&mut observed, by, via)?;
            if via == Via::Outside && self.is_committed(&observed) {
                self.note(Note::Settled(path.clone()));
                self.flush()?;
                observed.record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            }
        } else if observed.is_recorded()
            && (observed.stamp != observed.record.stamp || observed.mode != observed.record.mode)
        {
            self.note(Note::Touched {
                path: path.clone(),
                stamp: observed.stamp.clone(),
                mode: observed.mode,
            });
            self.flush()?;
        }
        Ok(observed)
    }

    /// git is asked only if it has written its index since the file changed, as a commit, a pull or a checkout does.
    fn is_committed(&self, ObservedFile { path, record, text, .. }: &ObservedFile) -> bool {
        let tree = &self.checkout.tree;
        let [index, file] =
            [tree.git_dir.join("index"), tree.path_of(path)].map(|it| versions::changed_at(&it));
        let is_same = |blob| self.lookups.text_of(path, record, Some(&blob)).version == text.version;
        index.zip(file).is_some_and(|(index, file)| index >= file)
            && self.lookups.committed(path).is_some_and(is_same)
    }

    /// Logs the step from a file's record to its text, and brings that record up to date.
    pub(crate) fn log_change(&mut self, observed: &mut ObservedFile, by: Party, via: Via) -> Result<()> {
        let mut draft = self.draft(by, via);
        self.add_step(&mut draft, observed)?;
        self.record(draft)?;
        observed.record = self.state().file(&self.checkout.id, &observed.path)?.unwrap_or_default();
        Ok(())
    }

    /// A file beside its last record. One that has none is recorded as it is.
    pub(crate) fn read(&mut self, path: &RepoPath) -> Result<ObservedFile> {
        self.read_up_to(path, u64::MAX)
    }

    pub(super) fn read_up_to(&mut self, path: &RepoPath, most_bytes: u64) -> Result<ObservedFile> {
        let file = self.checkout.tree.path_of(path);
        // The stamp comes first, so that a write in between shows as a change the next time.
        let (stamp, mode, text) =
            (versions::stamp(&file), versions::mode(&file), versions::read_up_to(&file, most_bytes));
        self.checkout.versions.keep(&text)?;
        let record = match self.state().file(&self.checkout.id, path)? {
            Some(record)
                if record.version == text.version || record.version != versions::unread(&file).version =>
            {
                record
            }
            // It is new, or a survey had no room to read it and it has not changed since.
            _ => {
                self.note(Note::Found {
                    path: path.clone(),
                    version: text.version.clone(),
                    stamp: stamp.clone(),
                    mode,
                });
                self.flush()?;
                self.state().file(&self.checkout.id, path)?.unwrap_or_default()
            }
        };
        Ok(ObservedFile { path: path.clone(), record, text, mode, stamp })
    }

    pub(crate) fn is_being_written(&self, observed: &ObservedFile) -> bool {
        let claims = || self.calls.iter().filter_map(|call| Some((call, call.claim_on(&observed.path)?)));
        claims().any(|(call, _)| call.agent != *self.agent && call.excludes(self.ledger.now()))
            && !claims().any(|(_, claim)| claim.expected.contains(&observed.text.version))
    }

    pub(crate) fn draft(&self, by: Party, via: Via) -> Draft {
        let change = Change { workspace: self.checkout.id.clone(), by, via, files: Vec::new(), undoes: None };
        Draft { change, credit: None, notes: Vec::new(), diffs: limits::NOTICES_WITH_DIFF }
    }

    /// Adds the step from a file's record to its text.
    pub(crate) fn add_step(&mut self, draft: &mut Draft, observed: &ObservedFile) -> Result<()> {
        let (Change { by, via, .. }, ObservedFile { path, record, text: after, mode, stamp }) =
            (&draft.change, observed);
        let before = self.checkout.versions.load(&record.version);
        let cause = self.cause(observed, &before, by, *via)?;
        let undone = self.undone(observed, &before, &cause)?;
        let (splices, carried) = rewrite::record(path, (&before, after), &record.marks, by, cause.means);
        let is_layout = splices.iter().all(|splice| splice.is_layout);
        if let Some(agent) = by.agent() {
            let sight = self.state().sight(agent, &self.checkout.id, path)?;
            let seen_text = sight.as_ref().map(|sight| self.seen_text(sight, &before));
            // Bringing back what was stashed or lost overwrites nothing.
            let may_owe = *via == Via::Shell && cause.may_lose_work && !is_layout;
            if may_owe && record.parked_at(&after.version).is_none() {
                let comparison =
                    Comparison { agent, path, record, file: &before, seen_text: seen_text.as_ref() };
                let debt = debt(&comparison, after, &undone);
                draft.notes.extend(debt.map(|debt| Note::Owes {
                    agent: agent.clone(),
                    path: path.clone(),
                    debt: Some(debt),
                }));
            }
            let is_whole =
                |call: &Call| call.agent == *agent && call.claim_on(path).is_some_and(|claim| claim.is_whole);
            let seen_text = match seen_text {
                _ if *via == Via::Tool && self.calls.iter().any(is_whole) => Some(SeenText::whole(after)),
                None if *via != Via::Tool => None,
                seen_text => {
                    Some(seen_text.unwrap_or_else(|| SeenText::blind(&before)).after_change(&before, after))
                }
            };
            draft.notes.extend(
                seen_text.map(|seen_text| self.sighting(agent, observed, &seen_text, sight)).transpose()?,
            );
        }
        // That notice stands in for the one about a changed file.
        for agent in undone.keys().cloned() {
            if let Some(sight) = self.state().sight(&agent, &self.checkout.id, path)? {
                let sight = FileView {
                    stamp: None,
                    drift: Some(Drift { is_told: true, ..Drift::default() }),
                    ..sight
                };
                draft.notes.push(Note::Saw { agent, path: path.clone(), sight: Some(sight) });
            }
        }
        let may_show = !undone.is_empty() && draft.diffs > 0;
        draft.diffs -= usize::from(may_show);
        let shows_lines = may_show && !self.withholds(path);
        let notice = |(owner, hunks): (&AgentId, &Vec<Hunk>)| {
            let diff = text::show(
                path,
                &before,
                after,
                if shows_lines { hunks } else { &[] },
                limits::SHOWN_DIFF_LINES,
            )
            .0;
            let message = format!(
                "{by} undid your edit to {path}.\n{}",
                if shows_lines { self.masked(&diff) } else { diff }
            );
            let subject = Resource::File(path.clone());
            (owner.clone(), Notice { code: NoticeCode::Undone, subject, by: by.name(), seq: 0, message })
        };
        let is_taken =
            |mark: &Mark| mark.is_open() && mark.by != *by && splices.iter().any(|it| it.replaces(mark));
        let step = FileStep {
            path: path.clone(),
            before: before.version.clone(),
            after: after.version.clone(),
            mode_before: record.mode,
            mode_after: *mode,
            stamp: stamp.clone(),
            takes_lines: *via == Via::Tool && record.marks.iter().any(is_taken),
            splices,
            carried,
            scripts: cause.scripts,
            is_typed: match via {
                Via::Tool => record.is_typed || !before.exists(),
                _ => record.is_typed && (is_layout || !after.exists()),
            },
            follows: record.seq,
            moved_from: None,
            is_older: !before.exists() && self.may_be_older(path, *via),
            credit: draft.credit.take(),
            notices: undone.iter().map(notice).collect(),
        };
        draft.change.files.push(step);
        Ok(())
    }

    pub(crate) fn record(&mut self, draft: Draft) -> Result<()> {
        self.record_undoing(draft, None)
    }

    pub(crate) fn record_undoing(&mut self, draft: Draft, undoes: Option<u64>) -> Result<()> {
        let Draft { mut change, mut notes, .. } = draft;
        self.flush()?;
        if change.files.is_empty() {
            return Ok(());
        }
        let seq = self.ledger.next_seq();
        let moved = pair_moves(&mut change.files);
        notes.retain(|note| !matches!(note, Note::Owes { path, .. } if moved.contains(path)));
        for step in &mut change.files {
            step.notices.retain(|_| !moved.contains(&step.path));
            for (_, notice) in &mut step.notices {
                let way_back =
                    format!("`sameworld undo {seq} {}` brings it back.", shell_operand(step.path.as_str()));
                (notice.seq, notice.message) = (seq, format!("{}\n{way_back}", notice.message.trim_end()));
            }
        }
        self.ledger.record(&change.by.name(), Body::Change(Change { undoes, ..change }))?;
        for mut note in notes {
            if let Note::Owes { debt: Some(debt), .. } = &mut note {
                debt.event = seq;
            }
            self.note(note);
        }
        self.flush()
    }
}

/// A file that appears with the very content of one that went was moved. Returns the paths that were left.
fn pair_moves(steps: &mut [FileStep]) -> BTreeSet<RepoPath> {
    let gone = steps.iter().filter(|step| step.after.is_none());
    let mut gone: BTreeMap<_, _> = gone.map(|step| (step.before.clone(), step.path.clone())).gather();
    for step in steps.iter_mut().filter(|step| step.before.is_none()) {
        step.moved_from = gone.remove(&step.after);
        step.is_older &= step.moved_from.is_none();
    }
    steps.iter().filter_map(|step| step.moved_from.clone()).gather()
}
