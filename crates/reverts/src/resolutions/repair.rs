//! A commit that adds just what a resolution dropped.

use std::collections::BTreeMap;
use std::ops::Range;

use sameworld_base::Result;
use sameworld_base::ids::CommitId;
use sameworld_ownership::diff;

use super::{Dropped, Replay};
use crate::detect::Loss;
use crate::detect::delta::{Texts, lines_between};
use crate::git::Writer;

impl Replay<'_, '_> {
    /// A commit to cherry-pick: it leads to the clean tree, from one that lacks `losses`.
    pub fn repair(&self, dropped: &Dropped, losses: &[Loss], message: &str) -> Result<CommitId> {
        let writer = Writer::new(self.git_dir);
        let mut lost = BTreeMap::<usize, Vec<usize>>::new();
        for (id, ..) in dropped.hunks.iter().filter(|it| losses.iter().any(|loss| loss.step == it.1)) {
            lost.entry(id.change).or_default().push(id.hunk);
        }
        let mut edits = BTreeMap::new();
        for (index, mut numbers) in lost {
            numbers.dedup();
            let (change, hunks) = (&dropped.work[index], dropped.work[index].hunks(self.reader));
            let places = Vec::from_iter(numbers.iter().filter_map(|&number| hunks[number].bytes()));
            match change.before.as_ref().zip(change.after.as_ref()) {
                Some((before, after)) if numbers.len() < hunks.len() => {
                    if let Some((old, new)) = self.reader.text(before).zip(self.reader.text(after)) {
                        edits.insert(
                            after.path.clone(),
                            Some(writer.version(after, without(&old, &new, &places))?),
                        );
                    }
                }
                _ => {
                    edits.extend(change.after.iter().map(|after| (after.path.clone(), None)));
                    edits.extend(
                        change.before.iter().map(|before| (before.path.clone(), Some(before.clone()))),
                    );
                }
            }
        }
        let lacking = writer.change(&dropped.clean, edits, "Drop")?;
        Ok(writer.commit(&dropped.clean.tree, Some(&lacking.commit), message)?.commit)
    }
}

/// `new`, as `old` has it at these `places`, which are in order. The blank lines and brackets beside them go along.
fn without(old: &[u8], new: &[u8], places: &[Range<u32>]) -> Vec<u8> {
    let [old_lines, new_lines] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let mut starts = vec![0];
    new_lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len() as u32));
    let (mut text, mut copied) = (Vec::new(), 0);
    for hunk in diff::between(old_lines.iter().copied(), new_lines.iter().copied()) {
        let bytes = starts[hunk.new.start]..starts[hunk.new.end];
        let next = places.partition_point(|place| place.end < bytes.start);
        if places[next.saturating_sub(1)..].iter().take(2).any(|place| lines_between(new, place, &bytes) == 0)
        {
            text.extend([&new_lines[copied..hunk.new.start], &old_lines[hunk.old]].concat().concat());
            copied = hunk.new.end;
        }
    }
    text.extend(new_lines[copied..].concat());
    text
}
