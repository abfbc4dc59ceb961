//! A version of a file as lines, and the differences between two.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use memchr::memchr_iter;
use sameworld_core::files::RepoPath;
use sameworld_core::limits;
use sameworld_core::secrets::{is_file_of_secrets, without_value};
use sameworld_core::text::{digest, shorten};
use sameworld_core::work::{Splice, Version};

use crate::diff;

/// Line 0 of every file that exists. No real line holds a line feed before its end.
const EXISTENCE: &[u8] = b"\n\n";

/// The lines that the mark of an opaque text covers: more than any text has that is read later.
pub const ALL_LINES: u32 = 2 * limits::KEPT_FILE_BYTES as u32;

/// One version of a file, or its absence. Copies share their bytes.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub version: Version,
    bytes: Option<Rc<[u8]>>,
    /// How other versions differ from it. One judgement asks for the same difference several times.
    differences: Rc<RefCell<Vec<Difference>>>,
}

type Difference = (Version, Vec<Hunk>);

/// Lines of one text, and the lines of another that took their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Text {
    pub fn absent() -> Self {
        Self::default()
    }

    pub fn new(bytes: impl Into<Rc<[u8]>>) -> Self {
        let bytes = bytes.into();
        // git refuses to hash the two files that are known to collide.
        let hash = gix_object::compute_hash(gix_hash::Kind::Sha1, gix_object::Kind::Blob, &bytes)
            .map_or_else(|_| digest(&[&bytes.escape_ascii().to_string()]), |hash| hash.to_string());
        Self::stored(hash, bytes)
    }

    pub fn stored(version: String, bytes: impl Into<Rc<[u8]>>) -> Self {
        Self { version: Some(version), bytes: Some(bytes.into()), ..Self::default() }
    }

    /// A version that is too large to hold, or is no longer kept. It counts as one line.
    pub fn opaque(version: String) -> Self {
        Self { version: Some(version), ..Self::default() }
    }

    pub(crate) fn from_lines<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let (mut bytes, mut exists) = (Vec::new(), false);
        for line in lines {
            exists = true;
            if bytes.last().is_some_and(|&last| last != b'\n') {
                bytes.push(b'\n');
            }
            bytes.extend(if line == EXISTENCE { &[] } else { line });
        }
        if exists { Self::new(bytes) } else { Self::absent() }
    }

    pub fn exists(&self) -> bool {
        self.version.is_some()
    }

    pub fn is_opaque(&self) -> bool {
        self.exists() && self.bytes.is_none()
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.as_deref()
    }

    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(self.bytes()?).ok()
    }

    /// Each with its ending.
    pub fn lines(&self) -> Vec<&[u8]> {
        match (&self.version, &self.bytes) {
            (None, _) => Vec::new(),
            (Some(version), None) => vec![EXISTENCE, version.as_bytes()],
            (_, Some(bytes)) => {
                let mut lines = Vec::with_capacity(memchr_iter(b'\n', bytes).count() + 2);
                lines.push(EXISTENCE);
                let mut start = 0;
                for end in memchr_iter(b'\n', bytes) {
                    lines.push(&bytes[start..=end]);
                    start = end + 1;
                }
                lines.extend(Some(&bytes[start..]).filter(|rest| !rest.is_empty()));
                lines
            }
        }
    }
}

pub(crate) fn bare(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Whether a line says anything, unlike a blank one or a closing brace.
pub(crate) fn is_telling(line: &[u8]) -> bool {
    line == EXISTENCE || line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// Line endings are no difference, since git may convert them.
pub fn hunks(old: &Text, new: &Text) -> Vec<Hunk> {
    if old.version == new.version {
        return Vec::new();
    }
    let compare = || diff::between(old.lines().into_iter().map(bare), new.lines().into_iter().map(bare));
    // The same version may come again with its bytes.
    if old.is_opaque() {
        return compare();
    }
    let mut known = new.differences.borrow_mut();
    if let Some((_, hunks)) = known.iter().find(|(version, _)| *version == old.version) {
        return hunks.clone();
    }
    let hunks = compare();
    known.push((old.version.clone(), hunks.clone()));
    hunks
}

pub(crate) fn widen(lines: &Range<u32>) -> Range<usize> {
    lines.start as usize..lines.end as usize
}

pub(crate) fn narrow(lines: &Range<usize>) -> Range<u32> {
    let line = |line| u32::try_from(line).unwrap_or(u32::MAX);
    line(lines.start)..line(lines.end)
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Like [`overlap`], but ends count, and so do ranges with no lines.
pub(crate) fn touch(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) <= a.end.min(b.end)
}

/// Those of one diff's `hunks` that [`touch`] `lines` on the given side.
pub(crate) fn touching<'a>(
    hunks: &'a [Hunk],
    side: fn(&Hunk) -> &Range<usize>,
    lines: &Range<usize>,
) -> &'a [Hunk] {
    let rest = &hunks[hunks.partition_point(|hunk| side(hunk).end < lines.start)..];
    &rest[..rest.partition_point(|hunk| side(hunk).start <= lines.end)]
}

/// Where `line` of the old text is in the new one. A replaced line maps to the start of what replaced it.
pub(crate) fn follow(hunks: &[Hunk], line: usize) -> usize {
    match hunks[..hunks.partition_point(|hunk| hunk.old.start <= line)].last() {
        Some(hunk) if line < hunk.old.end => hunk.new.start,
        Some(hunk) => hunk.new.end + (line - hunk.old.end),
        None => line,
    }
}

/// The runs of lines whose flag is set.
pub(crate) fn runs(flags: impl IntoIterator<Item = bool>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (line, _) in flags.into_iter().enumerate().filter(|(_, flag)| *flag) {
        match runs.last_mut() {
            Some(run) if run.end == line => run.end += 1,
            _ => runs.push(line..line + 1),
        }
    }
    runs
}

pub(crate) fn is_blank(line: &[u8]) -> bool {
    line != EXISTENCE && line.trim_ascii().is_empty()
}

pub(crate) fn indent(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace())
}

/// Whether the same number of lines are indented in another way, in a file where that has a meaning.
pub(crate) fn is_reindented(path: &RepoPath, old: &[&[u8]], new: &[&[u8]]) -> bool {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().filter_map(|line| indent(line))));
    let indent_matters = [".py", ".yml", ".yaml", "Makefile"].iter().any(|end| path.as_str().ends_with(end));
    indent_matters && old.len() == new.len() && old != new
}

/// Whether `new` is `old` as a formatter might leave it.
pub(crate) fn is_layout(path: &RepoPath, old: &[&[u8]], new: &[&[u8]]) -> bool {
    if old.contains(&EXISTENCE) || new.contains(&EXISTENCE) {
        return false;
    }
    // Wrapping a line adds brackets and backslashes. Within one line they change the meaning.
    let count = |lines: &[&[u8]]| lines.iter().filter(|line| !is_blank(line)).count();
    let is_rewrapped = count(old) != count(new);
    let is_substance = |byte: &&u8| {
        !(byte.is_ascii_whitespace() || b",;'\"".contains(byte) || (is_rewrapped && b"()\\".contains(byte)))
    };
    let [old_bytes, new_bytes] = [old, new].map(|lines| lines.iter().copied().flatten().filter(is_substance));
    old_bytes.eq(new_bytes) && !is_reindented(path, old, new)
}

/// The `hunks` from `before` to `after`, as the log records them.
pub(crate) fn splices(
    before: &Text,
    after: &Text,
    hunks: &[Hunk],
    is_layout: impl Fn(&Hunk) -> bool,
) -> Vec<Splice> {
    if before.version != after.version && (before.is_opaque() || after.is_opaque()) {
        return vec![whole_splice(before, after)];
    }
    let splice = |group: &[Hunk]| {
        let (first, last) = (group.first()?, group.last()?);
        let (removed, added) = (narrow(&(first.old.start..last.old.end)), first.new.start..last.new.end);
        Some(Splice {
            at: removed.start,
            removed: removed.end - removed.start,
            added: narrow(&(0..added.len())).end,
            is_layout: group.iter().all(&is_layout),
            is_coarse: hunks.len() > limits::FILE_SPLICES,
        })
    };
    hunks.chunks(hunks.len().div_ceil(limits::FILE_SPLICES).max(1)).filter_map(splice).collect()
}

/// For a change whose lines cannot be compared.
fn whole_splice(before: &Text, after: &Text) -> Splice {
    let stays = before.exists() && after.exists();
    let at = u32::from(stays);
    let added = if after.is_opaque() { ALL_LINES } else { narrow(&(0..after.lines().len())).end - at };
    let removed = if before.exists() { u32::MAX - at } else { 0 };
    Splice { at, removed, added, is_layout: false, is_coarse: stays }
}

/// `hunks` in the manner of a unified diff, and whether that holds all of them in full. Every diff that sameworld
/// makes of a file comes from here, and so none has the values of a file of secrets.
pub fn show(path: &RepoPath, old: &Text, new: &Text, hunks: &[Hunk], most_lines: usize) -> (String, bool) {
    let is_readable =
        |text: &Text| !text.is_opaque() && !text.bytes().is_some_and(|bytes| bytes.contains(&0));
    if !is_readable(old) || !is_readable(new) {
        return (String::new(), false);
    }
    let (old, new, is_secret) = (old.lines(), new.lines(), is_file_of_secrets(path.as_str()));
    let spelled = |line: &[u8]| {
        let text = String::from_utf8_lossy(bare(line));
        if is_secret { without_value(&text) } else { text.into_owned() }
    };
    let mut lines = hunks.iter().flat_map(|hunk| {
        let removed = old[hunk.old.clone()].iter().map(|line| ('-', *line));
        let body = removed.chain(new[hunk.new.clone()].iter().map(|line| ('+', *line)));
        let body = body.filter(|(_, line)| *line != EXISTENCE);
        std::iter::once(format!("@@ line {}", hunk.new.start.max(1)))
            .chain(body.map(|(sign, line)| format!("{sign}{}", spelled(line))))
    });
    let mut is_whole = !is_secret || hunks.is_empty();
    let mut cut = |line: String| {
        let short = shorten(&line, limits::SHOWN_LINE_CHARS).into_owned();
        is_whole &= short == line;
        short
    };
    let mut shown: Vec<String> = lines.by_ref().take(most_lines).map(&mut cut).collect();
    let more = lines.count();
    shown.extend((more > 0).then(|| format!("… and {more} more lines")));
    (shown.join("\n"), is_whole && more == 0)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// One line for each word.
    pub fn text(words: &str) -> Text {
        Text::new(words.split_whitespace().map(|word| format!("{word}\n")).collect::<String>().into_bytes())
    }

    #[test]
    fn a_version_is_gits_name_for_the_bytes() {
        assert_eq!(Text::new(Vec::new()).version.unwrap(), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
    }

    #[test]
    fn an_empty_file_differs_from_none_and_line_endings_do_not_differ() {
        assert_eq!(hunks(&Text::absent(), &text("")), [Hunk { old: 0..0, new: 0..1 }]);
        assert_eq!(hunks(&text("a b"), &Text::new(b"a\r\nb".to_vec())), []);
    }

    #[test]
    fn each_changed_line_is_a_hunk_of_its_own_in_short_and_long_texts() {
        for lines in [diff::SHORT_LINES / 10, diff::SHORT_LINES * 10] {
            let [old, new] = ["old", "new"].map(|mark| {
                text(&Vec::from_iter((0..lines / 2).map(|n| format!("{mark}{n} same{n}"))).join(" "))
            });
            let changed = (1..lines).step_by(2).map(|line| Hunk { old: line..line + 1, new: line..line + 1 });
            assert_eq!(hunks(&old, &new), Vec::from_iter(changed));
        }
    }

    #[test]
    fn the_search_for_touching_hunks_finds_what_a_scan_does() {
        let all = hunks(&text("a b c d e f g h"), &text("x a c d E F g h y"));
        assert_eq!(all.len(), 4);
        for lines in (0..12).flat_map(|start| (start..12).map(move |end| start..end)) {
            let scanned = Vec::from_iter(all.iter().filter(|hunk| touch(&hunk.old, &lines)).cloned());
            assert_eq!(touching(&all, |hunk| &hunk.old, &lines), scanned);
        }
    }

    #[test]
    fn layout_is_told_from_meaning() {
        let is = |path: &str, old: &str, new: &str| {
            let [old, new] = [old, new].map(|text| text.lines().map(str::as_bytes).collect::<Vec<_>>());
            is_layout(&path.into(), &old, &new)
        };
        assert!(is("a.py", "f('a',b)", "f(\n    \"a\",\n    b,\n)"));
        assert!(is("a.js", "go()", "  go();"));
        assert!(!is("a.py", "go()", "    go()"));
        assert!(!is("a.js", "(a + b) * c", "a + b * c"));
        assert!(!is("a.js", "a + b", "a - b"));
    }
}
