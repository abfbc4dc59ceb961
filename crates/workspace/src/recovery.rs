//! Bringing back a version.
//!
//! Each file is replaced in one step, and the log learns of it at the end. So an undo that was cut off leaves
//! files that are old or new, and the same undo finds which are which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::event::{Body, Reading};
use sameworld_core::files::{RepoPath, folder_of};
use sameworld_core::names::Label;
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::resource::Resource;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_core::work::{Change, FileStep, Mode, Party, Via};
use sameworld_core::{Error, Result};
use sameworld_engine::proposals::submit;
use sameworld_git::{WorkTree, real_path};
use sameworld_ownership::overwrite::without;
use sameworld_ownership::text::Text;
use sameworld_ownership::uncommitted::is_hand_kept;
use sameworld_store::Durability;

use super::files::ObservedFile;
use super::live_checkout::blob_behind;
use super::transaction::WorkspaceTxn;
use super::{Guard, versions};

const OWNER_ONLY: u32 = 0o100_600;

/// What a file is to become.
struct Goal {
    text: Text,
    mode: Mode,
}

impl Guard<'_> {
    /// Takes back what `event` did to `files`, or to all that it changed. Later changes to other lines stay.
    pub fn undo(
        &mut self,
        event: u64,
        change: &Change,
        files: &[PathBuf],
        id: Option<Label>,
    ) -> Result<Verdict> {
        let checkout = self.checkout_named(&change.workspace)?.ok_or_else(|| {
            Error::not_found(format!("the checkout that event {event} changed is gone"))
                .hint("if it was moved, run `git worktree repair NEW_PATH` in the main checkout")
        })?;
        let mut steps: Vec<&FileStep> = change.files.iter().filter(|_| files.is_empty()).collect();
        for file in files {
            // Messages name a file from the top, and the agent's shell may be anywhere.
            let paths = [&self.folder, &checkout.tree.top].map(|start| start.join(file));
            let real = paths.iter().filter_map(|path| without_following(path));
            let real = real.chain(paths.iter().map(|path| real_path(path)));
            let mut names = real.filter_map(|path| checkout.tree.name_of(&path));
            let step = names.find_map(|name| change.files.iter().find(|step| step.path == name));
            let hint = || format!("it changed {}", list(change.files.iter().map(|step| &step.path), 20));
            steps.push(step.ok_or_else(|| {
                Error::not_found(format!("event {event} did not change {}", file.display())).hint(hint())
            })?);
        }
        // A file that was moved goes back, since deleting it alone would lose it.
        let sources: BTreeSet<&RepoPath> = steps.iter().flat_map(|step| &step.moved_from).gather();
        steps.extend(change.files.iter().filter(|step| sources.contains(&step.path)));
        steps.sort_on(|step| &step.path);
        steps.dedup_by_key(|step| &step.path);
        let agent = &self.agent;
        let verdict = self.world.change_with_lookups(Durability::Synced, |ledger, lock| {
            WorkspaceTxn::run(ledger, lock, &checkout, agent, |txn| txn.undo(event, &steps, id.clone()))
        })?;
        if verdict.is_accepted() {
            restage_returned(&checkout.tree, &steps).map_err(|error| {
                error.hint(
                    "the files are back, but git still has their removal staged; run the same undo again",
                )
            })?;
        }
        Ok(verdict)
    }
}

/// After `git rm` or `git mv`, the next commit would delete a file that has come back.
fn restage_returned(tree: &WorkTree, steps: &[&FileStep]) -> Result<()> {
    let exists = |path: &RepoPath| versions::mode(&tree.path_of(path)).is_some();
    let returned = steps
        .iter()
        .filter(|it| it.after.is_none() && exists(&it.path))
        .map(|it| &it.path)
        .gather::<BTreeSet<_>>();
    let Some(head) = (!returned.is_empty()).then(|| tree.commit_of("HEAD")).flatten() else { return Ok(()) };
    let staged = tree.staged(Some(&head), None)?;
    let staged = staged.iter().map(|entry| (&entry.path, entry)).gather::<BTreeMap<_, _>>();
    let moved = steps.iter().filter(|step| !exists(&step.path));
    let moved = moved
        .filter_map(|step| step.moved_from.as_ref().zip(staged.get(&step.path)))
        .gather::<BTreeMap<_, _>>();
    let mut entries = Vec::new();
    for path in returned {
        let Some(removal) = staged.get(path).filter(|it| it.staged.is_none() && !it.is_unmerged) else {
            continue;
        };
        let arrival = moved.get(path).filter(|it| it.committed.is_none());
        entries.push((path, arrival.map_or(&removal.committed, |it| &it.staged).as_ref()));
        entries.extend(arrival.map(|it| (&it.path, None)));
    }
    tree.restage(&entries)
}

/// A link at the end of `path` is the file itself.
fn without_following(path: &Path) -> Option<PathBuf> {
    Some(real_path(path.parent()?).join(path.file_name()?))
}

impl WorkspaceTxn<'_, '_> {
    fn undo(&mut self, event: u64, steps: &[&FileStep], id: Option<Label>) -> Result<Verdict> {
        let (steps, left) = self.within_reach(event, steps);
        let left = match left {
            Some(error) if steps.is_empty() => return Err(error),
            left => left,
        };
        let (mut goals, mut stale) = (Vec::new(), Vec::new());
        for step in &steps {
            match self.goal(step)? {
                Some(goal) => goals.push((*step, goal)),
                None => stale.push(self.conflict(event, &step.path)?),
            }
        }
        let is_possible = stale.is_empty();
        let files = steps.iter().map(|step| step.path.clone()).collect();
        let proposal =
            Proposal { id, ..Proposal::with_intent(Intent::FileUndo { event, files, conflicts: stale }) };
        self.flush()?;
        let earlier = self.ledger.head().seq;
        let verdict = submit(self.ledger, &Viewer::standing(self.agent.clone()), &proposal)?;
        let is_repeat = verdict.seq <= earlier;
        if is_repeat || !verdict.is_accepted() {
            return Ok(verdict);
        }
        if !is_possible {
            return Err(Error::input(list(
                verdict.findings().map(|found| format!("{}; {}", found.message, found.fix)),
                3,
            )));
        }
        // No other writer may find half of an undo, and take it for a person's change.
        self.lookups.lock.keep()?;
        self.reach(event, goals).map_err(|error| {
            let cause = error.hint.as_deref().unwrap_or("mend the cause");
            let hint =
                format!("{cause}. Each file is as it was or undone, and the same command does the rest");
            error.hint(hint)
        })?;
        left.map_or(Ok(verdict), Err)
    }

    /// The steps that can be taken back, and an error that names the others.
    fn within_reach<'s>(&self, event: u64, steps: &[&'s FileStep]) -> (Vec<&'s FileStep>, Option<Error>) {
        let is_kept = |step: &&FileStep| {
            step.before == step.after
                || blob_behind(&step.before).is_some()
                || self.checkout.can_fetch(&self.before(step).0)
        };
        let (kept, lost): (Vec<&FileStep>, Vec<_>) = steps.iter().copied().partition(is_kept);
        // What a file held that cannot come back may live on in a new one.
        let may_be_moved = lost.iter().any(|step| step.after.is_none());
        let (older, possible): (Vec<_>, Vec<_>) = kept.into_iter().partition(|step| {
            step.before.is_none()
                && (step.is_older || may_be_moved)
                && versions::mode(&self.checkout.tree.path_of(&step.path)).is_some()
        });
        let names = |steps: &[&FileStep]| list(steps.iter().map(|step| &step.path), 20);
        let (mut parts, mut hints) = (Vec::new(), Vec::new());
        if !lost.is_empty() {
            parts.push(format!("the version of {} before event {event} is not kept", names(&lost)));
            hints.push("large files are seldom kept, old versions make room for new ones, and a crash may damage the newest");
        }
        if !older.is_empty() {
            parts.push(format!(
                "{} may be older than event {event}, so undo does not delete that",
                names(&older)
            ));
            hints.push("remove by hand what should go");
        }
        if parts.is_empty() {
            return (possible, None);
        }
        parts.extend((!possible.is_empty()).then(|| format!("the rest is undone: {}", names(&possible))));
        (possible, Some(Error::not_found(parts.join("; ")).hint(hints.join("; "))))
    }

    /// `None` if a later change is in the way.
    fn goal(&mut self, step: &FileStep) -> Result<Option<Goal>> {
        let path = &step.path;
        let (before, mode_before) = self.before(step);
        let after = self.lookups.recover(path, &step.after, step.mode_after);
        let goal_from = |now: &Text, mode: Mode| {
            let text = without(&before, &after, now)?;
            Some(Goal {
                mode: mode_without(mode_before, step.mode_after, mode).filter(|_| text.exists()),
                text,
            })
        };
        // An earlier try may have got this far. Then the difference from the record is nobody else's change.
        let observed = self.read(path)?;
        let recorded = self.checkout.versions.load(&observed.record.version);
        for goal in [goal_from(&recorded, observed.record.mode), goal_from(&after, observed.mode)]
            .into_iter()
            .flatten()
        {
            if !observed.is_recorded() && self.has_reached(&observed, &goal)? {
                return Ok(Some(goal));
            }
        }
        let observed = self.look(path)?;
        // A survey that had no room to read the file knows it only by its stamp.
        let is_untouched = versions::unread(&self.checkout.tree.path_of(path)).version == step.after;
        if let Some(goal) = goal_from(
            if is_untouched && step.before != step.after { &after } else { &observed.text },
            observed.mode,
        ) {
            return Ok(Some(goal));
        }
        let whole = Goal { text: before, mode: observed.mode };
        Ok(self.has_reached(&observed, &whole)?.then_some(whole))
    }

    fn before(&self, FileStep { path, before, mode_before, .. }: &FileStep) -> (Text, Mode) {
        // An event that records no mode may name the committed blob in place of the file.
        let committed = (mode_before.is_none() && before.is_some()).then(|| self.lookups.committed(path));
        match committed.flatten().filter(|blob| Some(&*blob.hash) == before.as_deref()) {
            Some(blob) => {
                (self.lookups.checked_out(path, Some(&blob)), self.checkout.mode_as_of(path, &blob, None))
            }
            None => (self.lookups.recover(path, before, *mode_before), *mode_before),
        }
    }

    fn has_reached(&self, observed: &ObservedFile, goal: &Goal) -> Result<bool> {
        if goal.mode.is_some() && goal.mode != observed.mode {
            return Ok(false);
        }
        let file = self.checkout.tree.path_of(&observed.path);
        let is_large = observed.text.is_opaque();
        let large = if is_large { self.lookups.fetch(&observed.path, &goal.text)? } else { None };
        Ok(observed.text.version == goal.text.version
            || large.is_some_and(|bytes| std::fs::read(file).is_ok_and(|found| found == bytes)))
    }

    fn conflict(&self, event: u64, path: &RepoPath) -> Result<Finding> {
        let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
        let (by, seq) = (record.by.unwrap_or_else(Party::person), record.seq);
        let message = format!("{by} changed the same lines of {path} after event {event}");
        let fix = format!("undo event {seq} first");
        Ok(Finding::new(Code::UndoConflict, Resource::File(path.clone()), message, fix)
            .caused_by(Some(by.name()), seq))
    }

    fn reach(&mut self, event: u64, mut goals: Vec<(&FileStep, Goal)>) -> Result<()> {
        let (mut replaced, mut folders) = (Vec::new(), BTreeSet::new());
        for (FileStep { path, .. }, _) in &goals {
            replaced.push(self.state().file(&self.checkout.id, path)?.unwrap_or_default().version);
            folders.insert(folder_of(path.as_str()));
        }
        self.checkout.versions.sync(&replaced)?;
        folders.into_iter().try_for_each(|folder| self.checkout.tree.tidy(&folder.into()))?;
        // Removals come first, so that a file can take the place of a folder, and a folder that of a file.
        goals.sort_on(|(_, goal)| goal.text.exists());
        let mut draft = self.draft(Party::Known(self.agent.clone()), Via::Undo);
        for (FileStep { path, notices, .. }, goal) in goals {
            // Whoever has not heard of the loss yet has nothing to bring back.
            for (owner, told) in notices {
                let mut notices = self.state().notices(owner)?;
                notices.retain(|notice| notice.seq == event && notice.subject == told.subject);
                if !notices.is_empty() {
                    self.ledger.record(owner, Body::Read(Reading { notices, ..Reading::default() }))?;
                }
            }
            let mut observed = self.read(path)?;
            if !self.has_reached(&observed, &goal)? {
                if observed.text.is_opaque() {
                    self.checkout.versions.keep_large(&self.checkout.tree.path_of(path));
                }
                self.write(path, &goal)?;
                observed = self.read(path)?;
            }
            draft.credit = notices.first().map(|(owner, _)| owner.clone());
            if !observed.is_recorded() {
                self.add_step(&mut draft, &observed)?;
            }
        }
        self.record_undoing(draft, Some(event))
    }

    fn write(&self, path: &RepoPath, Goal { text, mode }: &Goal) -> Result<()> {
        let tree = &self.checkout.tree;
        let mode = mode.or(is_hand_kept(path).then_some(OWNER_ONLY));
        match (text.bytes(), self.lookups.fetch(path, text)?) {
            (Some(bytes), _) => tree.put(path, bytes, mode),
            (None, Some(bytes)) => tree.put(path, &bytes, mode),
            // Only the mode of a large file changes.
            (None, None) if text.exists() => mode.map_or(Ok(()), |mode| tree.set_mode(path, mode)),
            (None, None) => tree.remove(path),
        }
    }
}

/// `now` without the change from `before` to `after`. A later change of mode stays.
fn mode_without(before: Mode, after: Mode, now: Mode) -> Mode {
    let is_like_before = |mode| versions::is_link(mode) == versions::is_link(before);
    let has_kept_kind = after.is_some() && is_like_before(after);
    if now.is_some() && now != after && (has_kept_kind || is_like_before(now)) { now } else { before }
}
