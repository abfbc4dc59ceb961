//! Why somebody who resolves a conflict with care takes out lines that had merged cleanly.

use foldhash::HashSet;

use crate::detect::delta::{Hunk, Line, Texts, Version, hash, is_word_byte};
use crate::detect::suspect::Words;
use crate::detect::timeline::FileChange;
use crate::limits;

/// A tool writes these anew from other files, in which a loss shows.
const LOCK_FILES: [&str; 6] = [".lock", "-lock.json", "-lock.yaml", ".lock.json", ".lockfile", "go.sum"];

const IMPORTS: [&str; 6] = ["import ", "from ", "use ", "using ", "require ", "#include"];

/// All the conflicts of one merge.
#[derive(Default)]
pub struct Conflicts {
    pub paths: HashSet<Box<[u8]>>,
    /// The result is all ours, as after `merge -s ours`.
    pub takes_nothing: bool,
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

    /// Those of the `undone` hunks of `clean` that `by_hand` had no reason to undo. `theirs` is the target's version of the file.
    pub fn unexcused(
        &self,
        mut undone: Vec<usize>,
        [clean, by_hand]: [&FileChange; 2],
        theirs: Option<&Version>,
        texts: &dyn Texts,
    ) -> Vec<usize> {
        let hunks = clean.hunks(texts);
        let blob = |version: &Option<Version>| version.as_ref().map(|it| it.blob);
        let is_ours = blob(&by_hand.after) == blob(&clean.before);
        if undone.is_empty() || (!is_ours && self.is_rewritten(hunks, by_hand, texts)) {
            return Vec::new();
        }
        // `checkout --ours` looks at nothing. Only an import or the like would have gone in a careful resolution too.
        let is_wholesale =
            self.takes_nothing || (is_ours && clean.after.iter().any(|it| self.paths.contains(&it.path)));
        let [old, new, result, theirs] =
            [clean.before.as_ref(), clean.after.as_ref(), by_hand.after.as_ref(), theirs]
                .map(|version| texts.text_or_empty(version).unwrap_or_default());
        let added = |number: usize| {
            let bytes = hunks[number].bytes().unwrap_or_default();
            new.get(bytes.start as usize..bytes.end as usize).unwrap_or_default()
        };
        let (old_names, result_names, only_ours_uses) =
            (names(&old), names(&result), &names(&new) - &names(&theirs));
        let brought = |number: usize| &names(added(number)) - &old_names;
        let needed: HashSet<Line> =
            lines(&old).filter(|line| !names(line).is_disjoint(&only_ours_uses)).map(hash).collect();
        let known = HashSet::from_iter(lines(&old).chain(lines(&new)));
        let is_typed = |line: &&[u8]| !known.contains(line) && !self.lines.contains(&hash(line));
        let typed: Words = lines(&result).filter(is_typed).flat_map(names).collect();

        let may_be_careful = |number: usize| !is_wholesale || hunks[number].weight() <= limits::IMPORT_LINES;
        undone.retain(|&number| {
            let added = names(added(number));
            let is_retyped = added.len() > 1
                && limits::HUNK_REWORDED.is_reached(added.intersection(&typed).count(), added.len());
            let is_still_needed = hunks[number].removed.iter().any(|line| needed.contains(line));
            !(may_be_careful(number) && (is_retyped || is_still_needed))
        });
        let is_unused = |&number: &usize| {
            let is_import = !is_wholesale
                && by_hand.after.is_some()
                && lines(added(number)).all(|line| IMPORTS.iter().any(|it| line.starts_with(it.as_bytes())));
            let is_gone =
                |name: &u64| self.discarded.contains(name) || (is_import && !result_names.contains(name));
            may_be_careful(number) && brought(number).iter().any(is_gone)
        };
        // What the lost lines use is lost with them.
        let used: Words =
            undone.iter().filter(|number| !is_unused(number)).flat_map(|&number| brought(number)).collect();
        undone.retain(|number| !is_unused(number) || !brought(*number).is_disjoint(&used));
        undone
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
