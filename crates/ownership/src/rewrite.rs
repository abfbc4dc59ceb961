//! What a change kept: the lines that it only moved or laid out anew, as a formatter or an import sorter does.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use sameworld_core::files::RepoPath;
use sameworld_core::limits;
use sameworld_core::work::{Mark, MarkState, Party, Splice};

use crate::diff;
use crate::text::{
    Hunk, Text, hunks, indent, is_blank, is_layout, is_reindented, narrow, overlap, splices, touching, widen,
};

/// Hunks that are at most this many lines apart are compared together, since a word may pass between them.
const NEAR_LINES: usize = 8;
const IMPORT_WORDS: [&str; 6] = ["import", "from", "use", "using", "require", "include"];

/// What made a change. The less deliberate it is, the more of it counts as layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Means {
    /// git or an undo, which bring back lines as they were.
    Restore,
    /// An edit tool. Its agent meant all of it.
    Edit,
    /// A person, or their editor.
    Outside,
    /// A command on a file that its agent knows as it is, or a generator.
    Command,
    /// Any other command.
    BlindCommand,
    /// A command that runs nothing but formatters and checks.
    Formatter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Difference {
    Layout,
    /// Imports that were sorted, joined or split.
    Imports,
    /// Their place, their brackets or their indentation.
    Other,
}

/// Old lines, and the new lines that hold the same words.
struct Block {
    old: Vec<usize>,
    new: Vec<usize>,
    difference: Difference,
}

pub struct Rewrite<'a> {
    path: &'a RepoPath,
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    pub hunks: Vec<Hunk>,
    blocks: Vec<Block>,
    /// For each line that is in a block, the index of that.
    block_of_old: HashMap<usize, usize>,
    block_of_new: HashMap<usize, usize>,
}

type Word<'a> = Cow<'a, [u8]>;

/// Names, numbers and operators: all that a formatter leaves alone. It may turn `0XFF` into `0xff`.
fn words(line: &[u8]) -> impl Iterator<Item = Word<'_>> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    line.chunk_by(move |a, b| is_letter(a) && is_letter(b))
        .filter(|word| !word[0].is_ascii_whitespace() && !b",;'\"()\\".contains(&word[0]))
        .map(|word| if word[0].is_ascii_digit() { word.to_ascii_lowercase().into() } else { word.into() })
}

/// Whether two texts differ only in signs, as in a list's bullets or a leading `|`.
pub fn has_same_names(before: &Text, after: &Text) -> bool {
    let is_name = |word: &Word| !word[0].is_ascii_punctuation();
    before
        .bytes()
        .zip(after.bytes())
        .is_some_and(|(old, new)| words(old).filter(is_name).eq(words(new).filter(is_name)))
}

fn has_words(line: &[u8]) -> bool {
    words(line).next().is_some()
}

fn is_import(line: &[u8]) -> bool {
    let first = words(line).find(|word| ![b"#".as_slice(), b"pub"].contains(&&**word));
    first.is_some_and(|word| IMPORT_WORDS.iter().any(|it| it.as_bytes() == &*word))
}

/// The words of some lines, each with its line.
struct Words<'a> {
    words: Vec<Word<'a>>,
    lines: Vec<usize>,
    end: usize,
}

impl<'a> Words<'a> {
    fn of(text: &[&'a [u8]], lines: &Range<usize>) -> Self {
        let placed = lines.clone().flat_map(|line| words(text[line]).map(move |word| (word, line)));
        let (words, places) = placed.unzip();
        Self { words, lines: places, end: lines.end }
    }

    fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.lines.get(at) != self.lines.get(at - 1)
    }

    /// Of the lines that hold these words. With no words, it is more than any line has.
    fn least_indent(&self, text: &[&[u8]], words: impl Iterator<Item = usize>) -> Option<usize> {
        words.map(|at| indent(text[self.lines[at]])).min().unwrap_or(Some(usize::MAX))
    }

    /// With the lines after them that have no word, such as a closing bracket.
    fn lines_of(&self, words: Range<usize>) -> Vec<usize> {
        (self.lines[words.start]..self.lines.get(words.end).copied().unwrap_or(self.end)).collect()
    }
}

impl<'a> Rewrite<'a> {
    pub fn of(path: &'a RepoPath, before: &'a Text, after: &'a Text) -> Self {
        let (old, new, hunks) = (before.lines(), after.lines(), hunks(before, after));
        let bytes = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();
        let size: usize =
            hunks.iter().map(|it| bytes(&old[it.old.clone()]) + bytes(&new[it.new.clone()])).sum();
        let (blocks, block_of_old, block_of_new) = Default::default();
        let mut rewrite = Self { path, old, new, hunks: hunks.clone(), blocks, block_of_old, block_of_new };
        if before.bytes().is_some() && after.bytes().is_some() && size <= limits::REWRITTEN_BYTES {
            for near in hunks.chunk_by(|a, b| b.old.start - a.old.end <= NEAR_LINES) {
                rewrite.match_in_place(near);
            }
            rewrite.match_moved();
            rewrite.match_imports();
        }
        rewrite
    }

    fn add(&mut self, block: Block) {
        let index = self.blocks.len();
        self.block_of_old.extend(block.old.iter().map(|line| (*line, index)));
        self.block_of_new.extend(block.new.iter().map(|line| (*line, index)));
        self.blocks.push(block);
    }

    fn texts(&self, old: &[usize], new: &[usize]) -> [Vec<&'a [u8]>; 2] {
        [(old, &self.old), (new, &self.new)]
            .map(|(lines, text)| lines.iter().map(|&line| text[line]).collect())
    }

    /// Compares word by word, and cuts what is the same wherever a line starts on both sides.
    fn match_in_place(&mut self, near: &[Hunk]) {
        let (Some(first), Some(last)) = (near.first(), near.last()) else { return };
        let old = Words::of(&self.old, &(first.old.start..last.old.end));
        let new = Words::of(&self.new, &(first.new.start..last.new.end));
        if old.words.is_empty() || new.words.is_empty() {
            return;
        }
        let changes = diff::between(old.words.iter().map(AsRef::as_ref), new.words.iter().map(AsRef::as_ref));
        let end = Hunk { old: old.words.len()..old.words.len(), new: new.words.len()..new.words.len() };
        let (mut pairs, mut same) = (Vec::new(), (0, 0));
        for change in changes.iter().chain([&end]) {
            let places = (same.0..=change.old.start).zip(same.1..);
            let cuts = Vec::from_iter(places.filter(|(a, b)| old.starts_line(*a) && new.starts_line(*b)));
            pairs.extend(
                cuts.windows(2).map(|it| (old.lines_of(it[0].0..it[1].0), new.lines_of(it[0].1..it[1].1))),
            );
            same = (change.old.end, change.new.end);
        }
        // If a line between two hunks has no match, another has passed it.
        let matched: BTreeSet<usize> = pairs.iter().flat_map(|(old, _)| old).copied().collect();
        let mut between = near.windows(2).flat_map(|pair| pair[0].old.end..pair[1].old.start);
        let is_in_order = between.all(|line| matched.contains(&line) || !has_words(self.old[line]));
        let old_outermost = old.least_indent(&self.old, changes.iter().flat_map(|it| it.old.clone()));
        let new_outermost = new.least_indent(&self.new, changes.iter().flat_map(|it| it.new.clone()));
        for (old, new) in pairs {
            let [old_text, new_text] = self.texts(&old, &new);
            // Lines that are put under a new `if`, or taken from under one, are a part of that change.
            let is_under_change = indent(old_text[0]) > old_outermost || indent(new_text[0]) > new_outermost;
            if is_under_change && is_reindented(self.path, &old_text, &new_text) {
                continue;
            }
            let hunk = near.get(near.partition_point(|hunk| hunk.old.end <= old[0]));
            let is_in_place =
                is_in_order || hunk.is_some_and(|it| it.old.contains(&old[0]) && it.new.contains(&new[0]));
            let difference = match () {
                _ if is_in_place && is_layout(self.path, &old_text, &new_text) => Difference::Layout,
                _ if is_import(old_text[0]) => Difference::Imports,
                _ => Difference::Other,
            };
            self.add(Block { old, new, difference });
        }
    }

    /// The changed lines of each side that have words and are in no block.
    fn unmatched(&self) -> (Vec<usize>, Vec<usize>) {
        let old = self.hunks.iter().flat_map(|hunk| hunk.old.clone());
        let new = self.hunks.iter().flat_map(|hunk| hunk.new.clone());
        (
            old.filter(|line| !self.block_of_old.contains_key(line) && has_words(self.old[*line])).collect(),
            new.filter(|line| !self.block_of_new.contains_key(line) && has_words(self.new[*line])).collect(),
        )
    }

    fn match_moved(&mut self) {
        let key = |line: &'a [u8]| {
            let mut words = Vec::from_iter(words(line));
            if is_import(line) {
                words.sort();
            }
            (indent(line), is_import(line), words)
        };
        let (old, new) = self.unmatched();
        let mut sources: HashMap<_, Vec<usize>> = HashMap::default();
        for &line in old.iter().rev() {
            sources.entry(key(self.old[line])).or_default().push(line);
        }
        for line in new {
            if let Some(source) = sources.get_mut(&key(self.new[line])).and_then(Vec::pop) {
                let difference =
                    if is_import(self.new[line]) { Difference::Imports } else { Difference::Other };
                self.add(Block { old: vec![source], new: vec![line], difference });
            }
        }
    }

    /// Imports that were joined or split are one block. In a long import, each name has a line of its own.
    fn match_imports(&mut self) {
        let is_part = |line: &[u8]| is_import(line) || words(line).count() == 1;
        let (mut old, mut new) = self.unmatched();
        old.retain(|&line| is_part(self.old[line]));
        let offered: BTreeSet<Word> = old.iter().flat_map(|&line| words(self.old[line])).collect();
        new.retain(|&line| {
            is_part(self.new[line]) && words(self.new[line]).all(|word| offered.contains(&word))
        });
        let taken: BTreeSet<Word> = new.iter().flat_map(|&line| words(self.new[line])).collect();
        old.retain(|&line| words(self.old[line]).last().is_some_and(|name| taken.contains(&name)));
        if old.iter().any(|&line| is_import(self.old[line])) {
            self.add(Block { old, new, difference: Difference::Imports });
        }
    }

    /// The new lines that hold the words of an old line of a hunk. There are none if it is lost.
    pub fn destination(&self, line: usize) -> &[usize] {
        self.block_of_old.get(&line).map_or(&[], |&index| &self.blocks[index].new)
    }

    /// Whether a new line of a hunk holds words that no old one had.
    pub fn adds(&self, line: usize) -> bool {
        !is_blank(self.new[line]) && !self.block_of_new.contains_key(&line)
    }

    /// Whether nothing that an old line of a hunk said is lost.
    pub fn keeps(&self, line: usize) -> bool {
        let hunk = self.hunks.get(self.hunks.partition_point(|hunk| hunk.old.end <= line));
        is_blank(self.old[line])
            || !self.destination(line).is_empty()
            || hunk.is_some_and(|it| self.is_layout(it))
    }

    /// Whether most words of the hunk's old lines are gone from its new ones, unlike after a touch-up.
    pub fn is_replacement(&self, hunk: &Hunk) -> bool {
        let new: BTreeSet<Word> = self.new[hunk.new.clone()].iter().flat_map(|line| words(line)).collect();
        let old = Vec::from_iter(self.old[hunk.old.clone()].iter().flat_map(|line| words(line)));
        2 * old.iter().filter(|word| new.contains(*word)).count() < old.len()
    }

    /// Whether the hunk is as a formatter might leave it, alone or with its neighbours.
    pub fn is_layout(&self, hunk: &Hunk) -> bool {
        self.consists_of(hunk, |index| self.blocks[index].difference == Difference::Layout)
    }

    fn consists_of(&self, hunk: &Hunk, is_chosen: impl Fn(usize) -> bool) -> bool {
        let is_covered = |lines: &Range<usize>, text: &[&[u8]], blocks: &HashMap<usize, usize>| {
            lines
                .clone()
                .all(|line| is_blank(text[line]) || blocks.get(&line).is_some_and(|&it| is_chosen(it)))
        };
        (is_covered(&hunk.old, &self.old, &self.block_of_old)
            && is_covered(&hunk.new, &self.new, &self.block_of_new))
            || is_layout(self.path, &self.old[hunk.old.clone()], &self.new[hunk.new.clone()])
    }

    fn authors<'m>(block: &Block, marks: &'m [Mark]) -> BTreeSet<&'m Party> {
        let is_on = |mark: &&Mark| block.old.iter().any(|line| widen(&mark.lines).contains(line));
        marks
            .iter()
            .filter(|mark| mark.state == MarkState::Uncommitted)
            .filter(is_on)
            .map(|mark| &mark.by)
            .collect()
    }

    /// For each block: its authors, if it stays theirs. One that has none is mere layout.
    fn heirs<'m>(&self, marks: &'m [Mark], means: Means) -> Vec<Option<BTreeSet<&'m Party>>> {
        let heirs = |block: &Block| {
            let authors = Self::authors(block, marks);
            let stays = block.difference != Difference::Other
                || means == Means::Formatter
                || (matches!(means, Means::Command | Means::BlindCommand) && !authors.is_empty());
            stays.then_some(authors)
        };
        self.blocks.iter().map(heirs).collect()
    }

    fn carried(&self, heirs: &[Option<BTreeSet<&Party>>], by: &Party) -> Vec<Mark> {
        let mut carried: Vec<Mark> = Vec::new();
        for line in self.hunks.iter().flat_map(|hunk| hunk.new.clone()) {
            let Some(authors) = self.block_of_new.get(&line).and_then(|&index| heirs[index].as_ref()) else {
                continue;
            };
            let owners = authors.iter().map(|author| (*author, MarkState::Uncommitted));
            let lines = narrow(&(line..line + 1));
            for (by, state) in owners.chain(authors.is_empty().then_some((by, MarkState::Layout))) {
                match carried
                    .iter_mut()
                    .rfind(|it| (&it.by, it.state, it.lines.end) == (by, state, lines.start))
                {
                    Some(mark) => mark.lines.end = lines.end,
                    None => carried.push(Mark { lines: lines.clone(), by: by.clone(), state }),
                }
            }
            if carried.len() >= limits::FILE_MARKS {
                break;
            }
        }
        carried
    }
}

/// A change by `by` as the log records it: its splices, and the marks that its kept lines bring along.
pub fn record(
    path: &RepoPath,
    (before, after): (&Text, &Text),
    marks: &[Mark],
    by: &Party,
    means: Means,
) -> (Vec<Splice>, Vec<Mark>) {
    let is_persons = |mark: &&Mark| mark.state == MarkState::Uncommitted && mark.by == Party::person();
    let persons = Vec::from_iter(marks.iter().filter(is_persons).map(|mark| widen(&mark.lines)));
    let is_plain = means == Means::Restore || (means == Means::Edit && persons.is_empty());
    if is_plain || before.bytes().is_none() || after.bytes().is_none() {
        return (splices(before, after, &hunks(before, after), |_| false), Vec::new());
    }
    let rewrite = Rewrite::of(path, before, after);
    let heirs = rewrite.heirs(marks, means);
    let is_layout = |hunk: &Hunk| match means {
        Means::Edit => false,
        Means::Formatter => true,
        _ => rewrite.consists_of(hunk, |it| heirs[it].is_some()),
    };
    let has_work = marks.iter().any(|mark| mark.state == MarkState::Uncommitted);
    let carried = if has_work && means != Means::Edit { rewrite.carried(&heirs, by) } else { Vec::new() };
    let mut splices = splices(before, after, &rewrite.hunks, is_layout);
    // A touch-up does not take a line from a person, nor from an agent whose line was not seen.
    let is_shared = |hunk: &Hunk| {
        (means == Means::BlindCommand && !hunk.old.is_empty())
            || persons.iter().any(|it| overlap(it, &hunk.old))
    };
    if has_work && splices.len() == rewrite.hunks.len() {
        for (splice, hunk) in splices.iter_mut().zip(&rewrite.hunks) {
            splice.is_coarse |= !splice.is_layout && is_shared(hunk) && !rewrite.is_replacement(hunk);
        }
    }
    (splices, carried)
}

/// The lines of `now` that are touch-ups of what `found` had uncommitted.
pub fn touched_up(path: &RepoPath, committed: &Text, found: &Text, now: &Text) -> Vec<Range<u32>> {
    if committed.version == found.version || [committed, found, now].iter().any(|text| text.is_opaque()) {
        return Vec::new();
    }
    let (earlier, rewrite) = (hunks(committed, found), Rewrite::of(path, found, now));
    let is_touch_up = |hunk: &&Hunk| {
        touching(&earlier, |it| &it.new, &hunk.old).iter().any(|it| overlap(&it.new, &hunk.old))
            && !rewrite.is_replacement(hunk)
    };
    rewrite.hunks.iter().filter(is_touch_up).map(|hunk| narrow(&hunk.new)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> Text {
        Text::new(text.as_bytes().to_vec())
    }

    /// Whether each hunk is layout, and the old lines that are lost.
    fn judged(old: &str, new: &str) -> (bool, Vec<usize>) {
        let (path, old, new) = ("a.py".into(), file(old), file(new));
        let rewrite = Rewrite::of(&path, &old, &new);
        let lines = rewrite.hunks.iter().flat_map(|hunk| hunk.old.clone());
        (
            rewrite.hunks.iter().all(|it| rewrite.is_layout(it)),
            lines.filter(|it| !rewrite.keeps(*it)).collect(),
        )
    }

    #[test]
    fn layout_may_span_hunks_and_keep_the_number_of_lines() {
        assert_eq!(judged("a = 1\nf(b,\n  c)\n\ng()\n", "a = 1\n\nf(b, c)\n\ng()\n"), (true, vec![]));
        assert_eq!(judged("f(a,\n  b\n)\ng(c)\n", "f(a, b)\ng(\n  c\n)\n"), (true, vec![]));
    }

    #[test]
    fn a_move_and_new_brackets_lose_nothing_and_are_no_layout() {
        assert_eq!(judged("a()\nb()\nc()\n", "c()\na()\nb()\n"), (false, vec![]));
        assert_eq!(judged("a(1, 2)\nb()\n", "b()\na(1, 2)\n"), (false, vec![]));
        assert_eq!(judged("x = (a + b) * c\n", "x = a + b * c\n\n"), (false, vec![]));
        assert_eq!(
            judged("from x import b, a\nn = 0XFF\n", "from x import a, b\nn = 0xff\n"),
            (false, vec![])
        );
        assert_eq!(judged("from x import b\nfrom x import a\n", "from x import a, b\n"), (false, vec![]));
    }

    #[test]
    fn a_line_with_one_word_more_or_less_is_lost() {
        assert_eq!(judged("a = 1\nb = 2\n", "a=1\nb=2*k\n"), (false, vec![2]));
        assert_eq!(judged("import a\nimport b\nimport c\n", "import c\nimport a\n").1, [2]);
        assert_eq!(judged("a()\n", "if b:\n  a()\n").1, [1]);
        assert_eq!(judged("x = y\n", "x = 1\nz = y\n").1, [1]);
    }

    #[test]
    fn each_author_keeps_its_own_lines_of_one_hunk() {
        let party = |name: &str| Party::Known(name.parse().unwrap());
        let mark = |by, lines, state| Mark { lines, by: party(by), state };
        let marks = [mark("p", 1..2, MarkState::Uncommitted), mark("q", 2..3, MarkState::Uncommitted)];
        let (old, new) = (file("f(a,b)\nx = (1)\ny=2\n"), file("f(\n  a,\n  b\n)\nx = 1\ny = 2\n"));
        let carried = |means| record(&"a.py".into(), (&old, &new), &marks, &party("r"), means).1;
        let [p, q] = [mark("p", 1..5, MarkState::Uncommitted), mark("q", 5..6, MarkState::Uncommitted)];
        let r = mark("r", 6..7, MarkState::Layout);
        assert_eq!(carried(Means::Command), [p.clone(), q, r.clone()]);
        assert_eq!(carried(Means::Outside), [p, r]);
        assert_eq!(carried(Means::Edit), []);
    }

    #[test]
    fn past_the_limit_no_line_counts_as_moved() {
        for (extra, is_kept) in [(0, true), (1, false)] {
            let line = format!("{}\n", "a".repeat(limits::REWRITTEN_BYTES / 2 - 1 + extra));
            assert_eq!(judged(&format!("{line}b\nc\n"), &format!("b\nc\n{line}")).1.is_empty(), is_kept);
        }
    }

    #[test]
    fn no_word_of_a_kept_line_is_ever_missing() {
        let mut random = fastrand::Rng::with_seed(3);
        let parts = ["a", "b", "import ", " ", "(", ")", "+", "\n", "\n", "\n"];
        for _ in 0..5000 {
            let [old, new] = [(); 2].map(|()| {
                file(&(0..random.usize(..24)).map(|_| parts[random.usize(..parts.len())]).collect::<String>())
            });
            let path = "a.py".into();
            let rewrite = Rewrite::of(&path, &old, &new);
            for block in rewrite.blocks.iter().filter(|block| block.difference != Difference::Imports) {
                let [old, new] = rewrite.texts(&block.old, &block.new);
                assert!(old.into_iter().flat_map(words).eq(new.into_iter().flat_map(words)));
            }
        }
    }
}
