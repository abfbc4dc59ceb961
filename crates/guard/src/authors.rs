//! Whose work a difference between two versions is.

use std::collections::BTreeSet;
use std::ops::Range;

use sameworld_core::work::{Mark, MarkState, Party};

use crate::text::{Hunk, Text, follow, hunks, narrow, overlap, runs, touch, touching, widen};

/// Two diffs may place one change a few lines apart, where lines repeat.
const SLIDE: usize = 3;

/// The marks of `lines`, and of deletions at their ends.
pub fn marks_on<'a>(marks: &'a [Mark], lines: &Range<usize>) -> impl Iterator<Item = &'a Mark> + use<'a> {
    let lines = lines.clone();
    marks.iter().filter(move |mark| match widen(&mark.lines) {
        gap if gap.is_empty() => touch(&gap, &lines),
        marked => overlap(&marked, &lines),
    })
}

/// A difference between two versions, traced to the marks of the file as it is now.
pub struct Authorship<'a> {
    old: &'a Text,
    new: &'a Text,
    /// Each hunk, with the marks of each line that it adds and of what it deletes.
    hunks: Vec<Traced<'a>>,
}

struct Traced<'a> {
    hunk: Hunk,
    lines: Vec<Vec<&'a Mark>>,
    deletions: Vec<&'a Mark>,
}

impl<'a> Traced<'a> {
    fn marks(&self) -> impl Iterator<Item = &'a Mark> {
        self.lines.iter().flatten().chain(&self.deletions).copied()
    }
}

impl<'a> Authorship<'a> {
    /// `marks` are those of `file`. `new` may differ from that, as the index does. Where a text is opaque,
    /// the whole difference has all of the marks.
    pub fn trace(old: &'a Text, new: &'a Text, file: &Text, marks: &[&'a Mark]) -> Self {
        let since = hunks(new, file);
        let is_gone = |line: usize| {
            touching(&since, |hunk| &hunk.old, &(line..line)).iter().any(|hunk| hunk.old.contains(&line))
        };
        let trace = |hunk: Hunk| {
            let of_line = |line| {
                let place = follow(&since, line);
                let is_on = |mark: &&Mark| widen(&mark.lines).contains(&place) && !is_gone(line);
                marks.iter().copied().filter(is_on).collect()
            };
            let place = follow(&since, hunk.new.start)..follow(&since, hunk.new.end);
            let lines: Vec<Vec<&Mark>> = hunk.new.clone().map(of_line).collect();
            let deletes = hunk.old.len() > lines.iter().filter(|marks| !marks.is_empty()).count();
            let is_at = |mark: &&Mark| deletes && mark.lines.is_empty() && touch(&widen(&mark.lines), &place);
            let mut traced = Traced { lines, deletions: marks.iter().copied().filter(is_at).collect(), hunk };
            if traced.marks().next().is_none() && since.is_empty() {
                let near = place.start.saturating_sub(SLIDE)..place.end + SLIDE;
                let is_alike = |mark: &&Mark| {
                    mark.lines.is_empty() == place.is_empty() && touch(&widen(&mark.lines), &near)
                };
                traced.deletions.extend(marks.iter().copied().filter(is_alike));
            }
            // Past their limit, the marks of several deletions have become one of all the lines between them.
            if traced.marks().next().is_none() && place.is_empty() {
                let spans = |mark: &&Mark| mark.is_open() && touch(&widen(&mark.lines), &place);
                traced.deletions.extend(marks.iter().copied().filter(spans));
            }
            traced
        };
        if old.version != new.version && [old, new, file].iter().any(|text| text.is_opaque()) {
            let hunk = Hunk { old: 0..old.lines().len(), new: 0..new.lines().len() };
            let lines = vec![marks.to_vec(); hunk.new.len().min(1)];
            return Self { old, new, hunks: vec![Traced { hunk, lines, deletions: marks.to_vec() }] };
        }
        Self { old, new, hunks: hunks(old, new).into_iter().map(trace).collect() }
    }

    /// A change of layout counts only in a file that has no other work, so a formatter makes nobody a co-owner.
    pub fn owners(&self) -> BTreeSet<Party> {
        let with = |state| -> BTreeSet<Party> {
            let marks = self.hunks.iter().flat_map(Traced::marks);
            marks.filter(|mark| mark.state == state).map(|mark| mark.by.clone()).collect()
        };
        Some(with(MarkState::Uncommitted))
            .filter(|owners| !owners.is_empty())
            .unwrap_or_else(|| with(MarkState::Layout))
    }

    /// Whether some part of it was written by none of those that `is_chosen` accepts.
    pub fn has_other_than(&self, is_chosen: impl Fn(&Party) -> bool) -> bool {
        self.hunks.iter().any(|traced| !traced.marks().any(|mark| is_chosen(&mark.by)))
    }

    /// The lines that no mark accounts for. A range with no lines is a deletion.
    pub fn unmarked(&self) -> Vec<Range<u32>> {
        let bare = |traced: &Traced| match traced.marks().next() {
            None => vec![traced.hunk.new.clone()],
            Some(_)
                if traced.lines.iter().all(Vec::is_empty)
                    && traced.deletions.iter().any(|it| !it.lines.is_empty()) =>
            {
                Vec::new()
            }
            Some(_) => {
                let start = traced.hunk.new.start;
                runs(traced.lines.iter().map(Vec::is_empty))
                    .iter()
                    .map(|run| start + run.start..start + run.end)
                    .collect()
            }
        };
        self.hunks.iter().flat_map(bare).map(|lines| narrow(&lines)).collect()
    }

    /// The old version with only the chosen parties' changes. Where theirs and others' replace the same lines,
    /// the two cannot be told apart: `takes_shared` then takes both, or neither.
    pub fn only(&self, is_chosen: impl Fn(&Party) -> bool, takes_shared: bool) -> Text {
        let is_others = |mark: &Mark| !is_chosen(&mark.by) && mark.state != MarkState::Layout;
        let (old, new) = (self.old.lines(), self.new.lines());
        let (mut lines, mut next, mut taken): (Vec<&[u8]>, _, _) = (Vec::new(), 0, 0);
        for traced in self.hunks.iter().filter(|traced| traced.marks().any(|mark| is_chosen(&mark.by))) {
            let (hunk, is_shared) = (&traced.hunk, traced.marks().any(is_others));
            let is_split = is_shared && hunk.old.is_empty() && traced.lines.len() == hunk.new.len();
            if is_shared && !is_split && !takes_shared {
                continue;
            }
            lines.extend(&old[next..hunk.old.start]);
            let is_kept =
                |(_, marks): &(usize, &Vec<&Mark>)| !is_split || marks.iter().any(|mark| is_chosen(&mark.by));
            lines.extend(hunk.new.clone().zip(&traced.lines).filter(is_kept).map(|(line, _)| new[line]));
            (next, taken) = (hunk.old.end, taken + usize::from(!is_split));
        }
        lines.extend(&old[next..]);
        match () {
            _ if taken == self.hunks.len() => self.new.clone(),
            _ if lines == old || self.old.is_opaque() || self.new.is_opaque() => self.old.clone(),
            _ => Text::from_lines(lines),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::text;

    fn mark(by: &str, lines: Range<u32>) -> Mark {
        Mark { lines, by: Party::Known(by.parse().unwrap()), state: MarkState::Uncommitted }
    }

    #[test]
    fn each_author_gets_a_version_of_its_own() {
        let (old, new) = (text("a b c d e"), text("A b d e x y"));
        let marks = [mark("p", 1..2), mark("q", 3..3), mark("p", 5..6), mark("q", 6..7)];
        let authorship = Authorship::trace(&old, &new, &new, &marks.each_ref());
        let only = |name: &str| authorship.only(|by| by.to_string() == name, false).version;
        assert_eq!([only("p"), only("q")], [text("A b c d e x").version, text("a b d e y").version]);
    }

    #[test]
    fn no_owner_is_lost_with_a_text_or_in_a_widened_mark() {
        let (old, lost, marks) = (text("a b c d e"), Text::opaque("lost".into()), [mark("p", 2..4)]);
        for new in [lost, text("a c e")] {
            let owners = Authorship::trace(&old, &new, &new, &marks.each_ref()).owners();
            assert_eq!(owners, [marks[0].by.clone()].into());
        }
    }

    #[test]
    fn only_what_is_staged_counts_for_the_index() {
        let (old, staged, file) = (text("a b c"), text("A b c"), text("x A b c"));
        let marks = [mark("q", 1..2), mark("p", 2..3)];
        let owners = Authorship::trace(&old, &staged, &file, &marks.each_ref()).owners();
        assert_eq!(owners, [marks[1].by.clone()].into());
    }
}
