//! Whose work a difference between two versions is.

use std::collections::BTreeSet;
use std::ops::Range;

use sameworld_core::work::{Mark, MarkState, Party};

use crate::text::{Hunk, Text, follow, hunks, narrow, overlap, runs, touch, touching, widen};

/// Two diffs may place one change a few lines apart, where lines repeat.
const SLIDE: usize = 3;
/// A bracket that this many hunks do not close is taken to be in a string or a comment.
const GROUPED_HUNKS: usize = 16;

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

    /// The hunks in groups that can be taken alone. One that opens a bracket goes with the one that closes it.
    fn groups(&self) -> Vec<&[Traced<'a>]> {
        let (old, new) = (self.old.lines(), self.new.lines());
        let opened = |Traced { hunk, .. }: &Traced| {
            open_brackets(&new[hunk.new.clone()]) - open_brackets(&old[hunk.old.clone()])
        };
        let opened: Vec<isize> = self.hunks.iter().map(opened).collect();
        let (mut groups, mut start) = (Vec::new(), 0);
        while start < opened.len() {
            let mut sums = opened[start..].iter().take(GROUPED_HUNKS).scan(0, |sum, opened| {
                *sum += opened;
                Some(*sum)
            });
            let end = start + sums.position(|sum| sum == 0).unwrap_or(0) + 1;
            groups.push(&self.hunks[start..end]);
            start = end;
        }
        groups
    }

    /// Whether some work of the chosen parties replaces the same lines as another's, or lies inside it.
    pub fn is_entangled(&self, is_chosen: impl Fn(&Party) -> bool) -> bool {
        let new = self.new.lines();
        // A line inside another's new brackets would end up somewhere else without them.
        let is_inside_others = |traced: &Traced| {
            let mut depth = 0;
            traced.hunk.new.clone().zip(&traced.lines).any(|(line, marks)| {
                let is_own = marks.iter().any(|mark| is_chosen(&mark.by));
                depth += if is_own { 0 } else { open_brackets(&new[line..=line]) };
                is_own && depth != 0
            })
        };
        self.groups().into_iter().any(|group| match share_of(group, &is_chosen) {
            Share::SomeLines => group.iter().any(is_inside_others),
            share => share == Share::Entangled,
        })
    }

    /// The old version with the chosen parties' changes and those of layout. Where theirs and others' replace
    /// the same lines, the two cannot be told apart, and both are taken.
    pub fn only(&self, is_chosen: impl Fn(&Party) -> bool) -> Text {
        let (old, new) = (self.old.lines(), self.new.lines());
        let (mut lines, mut next, mut taken): (Vec<&[u8]>, _, _) = (Vec::new(), 0, 0);
        for group in self.groups() {
            let share = share_of(group, &is_chosen);
            for traced in group.iter().filter(|_| share != Share::None) {
                let (hunk, is_split) = (&traced.hunk, share == Share::SomeLines);
                lines.extend(&old[next..hunk.old.start]);
                let is_kept = |(_, marks): &(usize, &Vec<&Mark>)| {
                    !is_split
                        || marks.iter().any(|mark| is_chosen(&mark.by) || mark.state == MarkState::Layout)
                };
                lines.extend(hunk.new.clone().zip(&traced.lines).filter(is_kept).map(|(line, _)| new[line]));
                (next, taken) = (hunk.old.end, taken + usize::from(!is_split));
            }
        }
        lines.extend(&old[next..]);
        match () {
            _ if taken == self.hunks.len() => self.new.clone(),
            _ if lines == old || self.old.is_opaque() || self.new.is_opaque() => self.old.clone(),
            _ => Text::from_lines(lines),
        }
    }
}

/// How much of a group of hunks belongs to the chosen parties.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Share {
    None,
    All,
    /// It only adds lines, and each is theirs or another's.
    SomeLines,
    Entangled,
}

fn share_of(group: &[Traced], is_chosen: impl Fn(&Party) -> bool) -> Share {
    let marks = || group.iter().flat_map(Traced::marks);
    let is_own = |mark: &Mark| is_chosen(&mark.by) && mark.state != MarkState::Layout;
    let is_others = |mark: &Mark| !is_chosen(&mark.by) && mark.state != MarkState::Layout;
    let is_shared =
        |marks: &Vec<&Mark>| marks.iter().any(|it| is_own(it)) && marks.iter().any(|it| is_others(it));
    match group {
        _ if marks().next().is_none() => Share::None,
        _ if !marks().any(is_others) => Share::All,
        _ if !marks().any(is_own) => Share::None,
        [traced] if traced.hunk.old.is_empty() && !traced.lines.iter().any(is_shared) => Share::SomeLines,
        _ => Share::Entangled,
    }
}

fn open_brackets(lines: &[&[u8]]) -> isize {
    let depth = |byte: &u8| isize::from(b"([{".contains(byte)) - isize::from(b")]}".contains(byte));
    lines.iter().copied().flatten().map(depth).sum()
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
        let only = |name: &str| authorship.only(|by| by.to_string() == name).version;
        assert_eq!([only("p"), only("q")], [text("A b c d e x").version, text("a b d e y").version]);
    }

    #[test]
    fn a_bracket_is_never_parted_from_its_partner() {
        let (old, new) = (text("( a b ) c d"), text("A a b c D"));
        let only_p = |marks: [Mark; 3]| {
            let authorship = Authorship::trace(&old, &new, &new, &marks.each_ref());
            let is_p = |by: &Party| by.to_string() == "p";
            (authorship.is_entangled(is_p), authorship.only(is_p).version)
        };
        let layout = Mark { state: MarkState::Layout, ..mark("q", 4..4) };
        assert_eq!(only_p([mark("p", 1..2), layout, mark("q", 5..6)]), (false, text("A a b c d").version));
        assert!(only_p([mark("p", 1..2), mark("q", 4..4), mark("q", 5..6)]).0);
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
