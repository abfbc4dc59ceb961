//! Finds the target's work that was lost while a conflict was resolved.
//!
//! git does each merge or rebase of the branch again. With its conflicts settled for the branch, that gives the *clean
//! tree*: the branch, and all of the target that merged by itself. What the real result undoes of that was dropped.

mod excuses;
mod markers;
mod repair;
mod sources;

use std::path::Path;

use excuses::Conflicts;
use foldhash::{HashMap, HashSet};
use markers::Settled;
use sameworld_base::Result;
use sameworld_base::ids::CommitId;
use sameworld_git::{Repository, Snapshot};
pub use sources::{Resolution, resolutions};

use crate::detect::Loss;
use crate::detect::delta::{Hunk, Sides, Texts, Version};
use crate::detect::judge::{Fate, judge};
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, FileChange, HunkId, Timeline};
use crate::git::{Log, Reader, Writer};

pub struct Replay<'a, 'store> {
    pub git_dir: &'a Path,
    pub log: &'a Log<'a>,
    pub reader: &'a Reader<'store>,
    pub target: &'a str,
    /// From the target to the tree that would land.
    pub net: &'a [FileChange],
}

/// What one resolution dropped, and the landing still lacks.
pub struct Dropped {
    /// The target's commits that it brought in.
    pub timeline: Timeline,
    clean: Snapshot,
    /// From the branch to the clean tree, in the files that lost something.
    work: Vec<FileChange>,
    /// Each lost hunk of `work`, with a step that wrote it and the hunk there.
    hunks: Vec<(HunkId, usize, HunkId)>,
}

impl Dropped {
    /// Newest first.
    pub fn losses(&self) -> Vec<Loss> {
        let mut origins = Vec::from_iter(self.hunks.iter().map(|&(_, step, id)| (step, id)));
        origins.sort_by_key(|(step, id)| (std::cmp::Reverse(*step), id.change, id.hunk));
        let loss =
            |all: &[(usize, HunkId)]| Loss { step: all[0].0, hunks: all.iter().map(|it| it.1).collect() };
        origins.chunk_by(|a, b| a.0 == b.0).map(loss).collect()
    }
}

impl Replay<'_, '_> {
    pub fn dropped_by(&self, resolution: &Resolution) -> Result<Option<Dropped>> {
        let Some((clean, work, conflicts)) = self.redo(resolution)? else { return Ok(None) };
        let mut files = Timeline::default();
        files.push(Commit::default(), work);
        let by_hand = files.identify(self.log.changes(&clean.tree, &resolution.result)?);
        let by_hand = Suspect::new(&by_hand, self.reader);
        let mut work = files.steps.swap_remove(0).changes;
        work.retain(|change| by_hand.change_to(change.file).is_some());
        // Code that was deleted with what stood around it was looked at.
        let rulings = judge(&by_hand, &work).into_iter().filter(|ruling| ruling.fate == Fate::Undone);
        let undone: HashSet<HunkId> = rulings.map(|ruling| ruling.id).collect();
        if undone.is_empty() {
            return Ok(None);
        }

        let mut timeline = self.log.timeline(&resolution.reached, resolution.brought)?;
        let steps = timeline.steps.len();
        // From here on, a file is known by its history in the target.
        let since = timeline.identify(self.log.changes(&resolution.reached, &resolution.result)?);
        let name = |change: &FileChange| Some(change.after.as_ref().or(change.before.as_ref())?.path.clone());
        let since: HashMap<_, _> = since.into_iter().map(|change| (name(&change), change)).collect();
        let mut unexcused = HashSet::default();
        for (index, change) in work.iter_mut().enumerate() {
            let Some(edit) = by_hand.change_to(change.file) else { continue };
            let known = since.get(&name(edit));
            let numbers = (0..change.hunks(self.reader).len())
                .filter(|&hunk| undone.contains(&HunkId { change: index, hunk }));
            let theirs = known.and_then(|it| it.before.as_ref());
            let numbers = conflicts.unexcused(numbers.collect(), [change, edit], theirs, self.reader);
            unexcused.extend(numbers.into_iter().map(|hunk| HunkId { change: index, hunk }));
            change.file = known.map_or(usize::MAX, |it| it.file);
        }
        timeline.push(Commit::default(), self.log.changes(&resolution.reached, self.target)?);
        let net = timeline.identify(self.net.to_vec());
        let mut hunks = Vec::new();
        for ruling in judge(&Suspect::new(&net, self.reader), &work) {
            if ruling.is_lost() && unexcused.contains(&ruling.id) {
                let change = &work[ruling.id.change];
                let origins =
                    self.origins(&timeline, steps, change, &change.hunks(self.reader)[ruling.id.hunk]);
                hunks.extend(origins.into_iter().map(|(step, id)| (ruling.id, step, id)));
            }
        }
        Ok(Some(Dropped { timeline, clean, work, hunks }))
    }

    /// The clean tree, and the changes that lead to it from the branch. None if git's own result was taken.
    fn redo(&self, resolution: &Resolution) -> Result<Option<(Snapshot, Vec<FileChange>, Conflicts)>> {
        let Resolution { ours, theirs, result, original, .. } = resolution;
        let (repository, writer) = (Repository::at(self.git_dir.to_owned()), Writer::new(self.git_dir));
        let merge = repository.merge(&CommitId::from(ours.as_str()), &theirs.as_str().into())?;
        let edits = self.log.changes(&merge.tree, result)?;
        // A commit that was picked cleanly and differs was amended, which is other work.
        if merge.conflicts.is_empty() && (original.is_some() || edits.is_empty()) {
            return Ok(None);
        }
        let edits: HashMap<_, _> =
            edits.iter().filter_map(|it| Some((&it.before.as_ref()?.path, &it.after))).collect();
        let mut conflicts = Conflicts::default();
        conflicts.paths.extend(merge.conflicts.iter().map(|path| path.to_bytes().to_vec().into()));
        conflicts.takes_nothing = self.log.changes(ours, result)?.is_empty();
        let (mut work, mut settled) = (Vec::new(), Vec::new());
        for change in self.log.changes(ours, &merge.tree)? {
            if !change.before.iter().chain(&change.after).any(|it| conflicts.paths.contains(&it.path)) {
                work.extend(original.is_none().then_some(change));
                continue;
            }
            let Some(marked) = &change.after else { continue };
            let text = |version: Option<&Version>| self.reader.text_or_empty(version).unwrap_or_default();
            let (with_markers, resolved) =
                (text(Some(marked)), text(edits.get(&marked.path).map_or(Some(marked), |it| it.as_ref())));
            match markers::take_ours(&with_markers, &text(change.before.as_ref()), ours) {
                Some(Settled { text, conflicts: both }) => {
                    conflicts.add(&both, &resolved);
                    let after = writer.version(marked, text)?;
                    settled.push((after.path.clone(), Some(after.clone())));
                    work.push(FileChange::new(change.before, Some(after)));
                }
                // The conflict is over the file as a whole, so nothing of it merged cleanly.
                None => conflicts.add(&with_markers, &resolved),
            }
        }
        let marked = writer.commit(&merge.tree, None, "Merge")?;
        Ok(Some((writer.change(&marked, settled, "Settle")?, work, conflicts)))
    }

    /// The hunks among the first `steps` that wrote `hunk`. Each of its lines belongs to the newest.
    fn origins(
        &self,
        timeline: &Timeline,
        steps: usize,
        change: &FileChange,
        hunk: &Hunk,
    ) -> Vec<(usize, HunkId)> {
        let (mut sides, mut origins) = (Sides::of(std::slice::from_ref(hunk)), Vec::new());
        for (step, earlier) in timeline.changes_to(change.file, 0..steps).rev() {
            let changes = &timeline.steps[step].changes;
            let index = changes.iter().position(|it| it.file == earlier.file).unwrap_or_default();
            for (number, other) in earlier.hunks(self.reader).iter().enumerate() {
                let shared = sides.added.take_all(&other.added) + sides.removed.take_all(&other.removed);
                origins.extend((shared > 0).then_some((step, HunkId { change: index, hunk: number })));
            }
        }
        origins
    }
}
