//! Conflict markers that a change leaves in a file.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use sameworld_contracts::snapshot::promises_nothing;
use sameworld_syntax::{extract, languages};

/// git's markers have this many signs, unless `conflict-marker-size` gives more.
const SIGNS: usize = 7;

/// Whether [`added`] can find anything in `text`. This is far cheaper, and parses nothing.
pub fn may_be_in(text: &str) -> bool {
    text.contains("<<<<<<<") || text.contains(">>>>>>>")
}

/// The number of signs in a marker of this sign, and whether a label follows.
fn marker(line: &str, sign: char) -> Option<(usize, bool)> {
    let rest = line.trim_start_matches(sign);
    let (size, label) = (line.len() - rest.len(), rest.trim());
    let is_marker =
        size >= SIGNS && (label.is_empty() || rest.starts_with(' ')) && !label.contains(['<', '>']);
    // A commit's subject may hold any sign.
    (is_marker || (size == SIGNS && rest.starts_with(' ') && label.ends_with(')')))
        .then_some((size, !label.is_empty()))
}

/// The lines of each conflict, and of each marker that is left of one. They count from 0.
fn conflicts(lines: &[&str]) -> Vec<RangeInclusive<usize>> {
    let mut found = Vec::new();
    // Its start, its marker, and whether its middle has come.
    let mut open: Option<(usize, (usize, bool), bool)> = None;
    let alone = |(at, own, _): (usize, (usize, bool), bool)| (own == (SIGNS, true)).then_some(at..=at);
    for (at, line) in lines.iter().enumerate() {
        if let Some(own) = marker(line, '<') {
            found.extend(open.replace((at, own, false)).and_then(alone));
        } else if let (Some((size, false)), Some((_, (opened, _), has_middle))) =
            (marker(line, '='), &mut open)
        {
            *has_middle |= size == *opened;
        } else if let Some(own) = marker(line, '>') {
            found.extend(match open.take() {
                Some((start, (size, _), true)) if size == own.0 => Some(start..=at),
                started => started.and_then(alone).or(alone((at, own, false))),
            });
        }
    }
    found.extend(open.and_then(alone));
    found
}

/// The first lines of the conflicts that `new` has and none of its `earlier` versions had. An example of a conflict
/// is none.
pub fn added(path: &str, earlier: &[&str], new: &str) -> Vec<usize> {
    if !may_be_in(new) {
        return Vec::new();
    }
    let lines = Vec::from_iter(new.lines());
    let mut found = conflicts(&lines);
    // How often each line is there, outside and inside conflicts, in any earlier version.
    let (mut known, mut most_conflicts): (HashMap<&str, usize>, _) = (HashMap::new(), 0);
    let mut old_conflicts = Vec::new();
    for text in earlier {
        let old = Vec::from_iter(text.lines());
        let ranges = conflicts(&old);
        most_conflicts = most_conflicts.max(ranges.len());
        for (line, times) in counts_outside(&old, &ranges) {
            known.entry(line).and_modify(|most| *most = times.max(*most)).or_insert(times);
        }
        old_conflicts.extend(ranges.into_iter().map(|range| old[range].to_vec()));
    }
    if found.len() <= most_conflicts {
        return Vec::new();
    }
    let outside = counts_outside(&lines, &found);
    found.retain(|range| !old_conflicts.iter().any(|old| *old == lines[range.clone()]));
    // A real conflict swallows lines of the file, and an example is all new.
    let swallows = |range: &RangeInclusive<usize>| {
        let is_missed =
            |line: &&str| known.get(line).is_some_and(|times| outside.get(line).unwrap_or(&0) < times);
        lines[range.clone()].iter().filter(|line| !line.trim().is_empty()).any(is_missed)
    };
    let is_for_examples = match languages::of(path) {
        // There they can only be in a string or a comment.
        Some(language) if extract::parse(language, new).is_ok() => true,
        Some(_) => is_fixture(path),
        None => is_fixture(path) || promises_nothing(path),
    };
    let is_example = |range: &RangeInclusive<usize>| {
        let is_fence = |line: &&&str| ["```", "~~~"].iter().any(|it| line.trim_start().starts_with(it));
        let is_fenced = || lines[..*range.start()].iter().filter(is_fence).count() % 2 == 1;
        (is_for_examples || most_conflicts > 0 || is_fenced()) && !swallows(range)
    };
    found.iter().filter(|range| !is_example(range)).map(|range| range.start() + 1).collect()
}

fn counts_outside<'a>(lines: &[&'a str], conflicts: &[RangeInclusive<usize>]) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let next = conflicts.get(conflicts.partition_point(|range| *range.end() < at));
        if !next.is_some_and(|range| range.contains(&at)) {
            *counts.entry(*line).or_default() += 1;
        }
    }
    counts
}

fn is_fixture(path: &str) -> bool {
    const FOLDERS: [&str; 8] = [
        "testdata",
        "test-data",
        "test_data",
        "fixtures",
        "__fixtures__",
        "snapshots",
        "__snapshots__",
        "corpus",
    ];
    let path = path.to_ascii_lowercase();
    let is_named_so = ["conflict", "marker"].iter().any(|word| path.contains(word));
    path.split('/').any(|part| FOLDERS.contains(&part))
        || [".diff", ".patch", ".snap", ".golden"].iter().any(|ending| path.ends_with(ending))
        || (is_named_so && (promises_nothing(&path) || languages::of(&path).is_none()))
}
