//! Why somebody who resolves a conflict with care takes out lines that had merged cleanly.

use foldhash::HashSet;

use crate::detect::delta::{Hunk, Line, Texts, Version, hash, is_word_byte};
use crate::detect::suspect::Words;
use crate::detect::timeline::FileChange;
use crate::limits;

/// A tool writes these anew from other files, in which a loss shows.
const LOCK_FILES: [&str; 6] = [".lock", "-lock.json", "-lock.yaml", ".lock.json", ".lockfile", "go.sum"];

/// All the conflicts of one merge.
#[derive(Default)]
pub struct Conflicts {
    pub paths: HashSet<Box<[u8]>>,
    lines: HashSet<Line>,
    /// The names that stood in a conflict, and that its file no longer has.
    discarded: Words,
}

impl Conflicts {
    /// `text` is both sides of a file's conflicts, and `result` all of that file in the end.
    pub fn add(&mut self, text: &[u8], result: &[u8]) {
        self.lines.extend(lines(text).map(hash));
        self.discarded.extend(names(text).difference(&names(result)));
    }

    /// For each hunk of `clean`, whether `by_hand` had a reason to undo it. `theirs` is the target's version of the file.
    pub fn excuses(
        &self,
        clean: &FileChange,
        by_hand: &FileChange,
        theirs: Option<&Version>,
        texts: &dyn Texts,
    ) -> Vec<bool> {
        let hunks = clean.hunks(texts);
        let text = |version: Option<&Version>| texts.text_or_empty(version).unwrap_or_default();
        let blob = |version: &Option<Version>| version.as_ref().map(|it| it.blob);
        let is_ours = blob(&by_hand.after) == blob(&clean.before);
        if !is_ours && self.is_rewritten(hunks, by_hand, texts) {
            return vec![true; hunks.len()];
        }
        // `checkout --ours` looks at nothing. Only an import or the like would have gone in a careful resolution too.
        let is_wholesale = is_ours && clean.after.iter().any(|it| self.paths.contains(&it.path));
        let (old, new) = (text(clean.before.as_ref()), text(clean.after.as_ref()));
        let old_names = names(&old);
        let only_ours_uses = &names(&new) - &names(&text(theirs));
        let needed: HashSet<Line> =
            lines(&old).filter(|line| !names(line).is_disjoint(&only_ours_uses)).map(hash).collect();
        let (result, known) =
            (text(by_hand.after.as_ref()), HashSet::from_iter(lines(&old).chain(lines(&new))));
        let is_typed = |line: &&[u8]| !known.contains(line) && !self.lines.contains(&hash(line));
        let typed: Words = lines(&result).filter(is_typed).flat_map(names).collect();
        let is_excused = |hunk: &Hunk| {
            let added = hunk.bytes().and_then(|bytes| new.get(bytes.start as usize..bytes.end as usize));
            let added = names(added.unwrap_or_default());
            let is_retyped = added.len() > 1
                && limits::HUNK_REWORDED.is_reached(added.intersection(&typed).count(), added.len());
            let serves_discarded = added.difference(&old_names).any(|name| self.discarded.contains(name));
            let is_still_needed = hunk.removed.iter().any(|line| needed.contains(line));
            (is_retyped || serves_discarded || is_still_needed)
                && (!is_wholesale || hunk.weight() <= limits::IMPORT_LINES)
        };
        hunks.iter().map(is_excused).collect()
    }

    /// The file was made anew, or edited in several places that the merge did not touch.
    fn is_rewritten(&self, clean: &[Hunk], by_hand: &FileChange, texts: &dyn Texts) -> bool {
        let merged: HashSet<Line> = clean.iter().flat_map(Hunk::lines).collect();
        let is_own =
            |hunk: &&Hunk| !hunk.lines().any(|line| merged.contains(&line) || self.lines.contains(&line));
        by_hand.after.iter().any(|it| LOCK_FILES.iter().any(|end| it.path.ends_with(end.as_bytes())))
            || by_hand.hunks(texts).iter().filter(is_own).count() >= limits::REWRITTEN_HUNKS
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

fn names(text: &[u8]) -> Words {
    let words = text.split(|&byte| !is_word_byte(byte));
    words.filter(|word| word.len() >= limits::NAME_BYTES && !word[0].is_ascii_digit()).map(hash).collect()
}
