//! Would a write lose a change that its agent has not seen?

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashSet;
use sameworld_core::collections::{Gather, Sort};
use sameworld_core::files::RepoPath;
use sameworld_core::limits;
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{FileRecord, MarkState, Party, verb};

use crate::authors::marks_on;
use crate::edit::{Edit, is_cell_changed};
use crate::rewrite::Rewrite;
use crate::seen::SeenText;
use crate::text::{
    Hunk, Text, bare, hunks, is_blank, is_telling, narrow, overlap, runs, show, touch, touching, widen,
};

/// A file as it is, beside what one agent knows of it.
pub struct Comparison<'a> {
    pub agent: &'a AgentId,
    pub path: &'a RepoPath,
    pub record: &'a FileRecord,
    pub file: &'a Text,
    pub seen_text: Option<&'a SeenText>,
}

impl Comparison<'_> {
    /// What others changed since the agent looked. What a formatter did loses nothing if it is overwritten.
    pub fn changes(&self) -> Vec<Hunk> {
        let Some(seen_text) = self.seen_text else { return Vec::new() };
        if seen_text.text.version == self.file.version {
            return Vec::new();
        }
        let rewrite = Rewrite::of(self.path, &seen_text.text, self.file);
        let mut changes = rewrite.hunks.clone();
        changes.retain(|hunk| {
            let is_meant = marks_on(&self.record.marks, &hunk.new).any(|mark| {
                mark.state == MarkState::Uncommitted && mark.by.agent().is_some_and(|by| by != self.agent)
            });
            is_meant || !rewrite.is_layout(hunk)
        });
        changes
    }

    /// The changes in the way of `edit`, whose result is `after` if it applies.
    pub fn in_the_way(&self, edit: &Edit, after: Option<&Text>) -> Vec<Hunk> {
        let (Some(seen_text), changes) = (self.seen_text, self.changes()) else { return Vec::new() };
        if changes.is_empty() {
            return changes;
        }
        match (after, edit) {
            (Some(after), _) => self.overwritten(changes, after, &edit.quoted()),
            (None, Edit::Cell(Some(id))) if is_cell_changed(&seen_text.text, self.file, id) => changes,
            (None, Edit::Cell(_)) if !seen_text.text.is_opaque() && !self.file.is_opaque() => Vec::new(),
            (None, Edit::Unknown) => changes,
            // Nothing tells which lines have changed.
            (None, _) if seen_text.text.is_opaque() || self.file.is_opaque() => changes,
            // It fitted the text that the agent knows, so the changes to those lines are why it fits no more.
            (None, _) => match edit.apply(&seen_text.text).map(|meant| hunks(&seen_text.text, &meant)) {
                Some(meant) => {
                    let is_near = |hunk: &&Hunk| !touching(&meant, |own| &own.old, &hunk.old).is_empty();
                    let near: Vec<Hunk> = changes.iter().filter(is_near).cloned().collect();
                    if near.is_empty() { changes } else { near }
                }
                None => Vec::new(),
            },
        }
    }

    /// Those of `changes` whose lines `after` drops, or whose deletions it puts back.
    pub fn overwritten(&self, mut changes: Vec<Hunk>, after: &Text, quoted: &[&str]) -> Vec<Hunk> {
        let Some(seen_text) = self.seen_text else { return Vec::new() };
        let (seen, real, new, own) =
            (seen_text.text.lines(), self.file.lines(), after.lines(), hunks(self.file, after));
        let quoted: HashSet<&[u8]> = quoted.iter().map(|line| line.as_bytes()).collect();
        let is_quoted = |line: usize| line > 0 && quoted.contains(real[line].trim_ascii());
        // A whole text may also bring a deleted line back in a new form.
        let meant = if quoted.is_empty() { hunks(&seen_text.text, after) } else { Vec::new() };
        changes.retain(|change| {
            let is_reworded = change.new.is_empty()
                && touching(&meant, |it| &it.old, &change.old)
                    .iter()
                    .any(|it| !it.new.is_empty() && overlap(&it.old, &change.old));
            let gone: HashSet<&[u8]> = seen[change.old.clone()]
                .iter()
                .filter(|line| is_telling(line))
                .map(|line| bare(line))
                .collect();
            let is_known = !change.new.is_empty() && change.new.clone().all(is_quoted);
            touching(&own, |own| &own.old, &change.new).iter().any(|own| {
                let drops = (own.old.start.max(change.new.start)..own.old.end.min(change.new.end))
                    .any(|line| !is_quoted(line));
                drops
                    || (is_reworded && !own.new.is_empty())
                    || (!is_known && new[own.new.clone()].iter().any(|line| gone.contains(bare(line))))
            })
        });
        changes
    }

    /// The changes that a command has lost by leaving `after`. What it only moved or laid out anew is not lost.
    pub fn lost_to_command(&self, after: &Text) -> Vec<Hunk> {
        let mut changes = self.overwritten(self.changes(), after, &[]);
        let Some(seen_text) = self.seen_text.filter(|_| !changes.is_empty()) else { return changes };
        let rewrite = Rewrite::of(self.path, self.file, after);
        let undone = reverted(self.path, self.file, after, &places(&changes), &seen_text.text);
        changes.retain(|change| {
            let loses = |own: &Hunk| match change.new.is_empty() {
                true => !rewrite.is_layout(own),
                false => own.old.clone().any(|line| change.new.contains(&line) && !rewrite.keeps(line)),
            };
            touching(&rewrite.hunks, |own| &own.old, &change.new).iter().any(loses)
                || touching(&undone, |own| &own.old, &change.new).iter().any(|own| !rewrite.is_layout(own))
        });
        changes
    }

    /// The places where `after` replaces lines that the agent was never shown. With no view at all, that
    /// includes each place where it only adds lines, since another may have deleted them there.
    pub fn unseen_under(&self, after: &Text) -> Vec<Range<usize>> {
        let own = hunks(self.file, after);
        // No host shows all of a file that is too large to keep.
        let Some(seen_text) = self.seen_text.filter(|_| !self.file.is_opaque()) else {
            return own.into_iter().map(|hunk| hunk.old).collect();
        };
        let known = seen_text.knowledge(self.file, &hunks(&seen_text.text, self.file));
        let mut flags = vec![false; known.len()];
        own.into_iter().flat_map(|hunk| hunk.old).for_each(|line| flags[line] = known[line] == Some(false));
        runs(flags)
    }

    /// Those whose uncommitted work lies in `places`.
    pub fn owners_in(&self, places: &[Range<usize>]) -> BTreeSet<Party> {
        let marks = places.iter().flat_map(|place| marks_on(&self.record.marks, place));
        marks.filter(|mark| mark.state == MarkState::Uncommitted).map(|mark| mark.by.clone()).collect()
    }

    /// Who made `changes`.
    pub fn authors(&self, changes: &[Hunk]) -> Vec<Party> {
        let marks = changes.iter().flat_map(|hunk| marks_on(&self.record.marks, &hunk.new));
        let others: BTreeSet<&Party> = marks.map(|mark| &mark.by).filter(|by| !by.is(self.agent)).gather();
        match others.is_empty() {
            true => vec![self.record.by.clone().unwrap_or_else(Party::person)],
            false => others.into_iter().cloned().collect(),
        }
    }

    /// `b changed src/app.py after you read it`.
    pub fn news(&self, changes: &[Hunk]) -> String {
        let seen = self.seen_text.and_then(|seen_text| seen_text.text.version.clone());
        format!(
            "{} {} {} after you read it",
            list(self.authors(changes), 3),
            verb(&seen, &self.file.version),
            self.path
        )
    }

    pub fn diff(&self, changes: &[Hunk], most_lines: usize) -> (String, bool) {
        self.seen_text.map_or_else(Default::default, |seen_text| {
            show(self.path, &seen_text.text, self.file, changes, most_lines)
        })
    }

    pub fn stale_read(&self, changes: &[Hunk], consequence: &str) -> Finding {
        let fix = match self.file.exists() {
            true => format!("read {} again, then make your change to what it holds now", self.path),
            false => {
                format!("see that {} is gone by reading it; write it only if it should come back", self.path)
            }
        };
        let finding = self.finding(Code::StaleRead, format!("{}{consequence}", self.news(changes)), fix);
        let detail = Some(self.diff(changes, limits::SHOWN_DIFF_LINES).0).filter(|diff| !diff.is_empty());
        Finding { by: self.authors(changes).first().map(Party::name), detail, ..finding }
    }

    pub fn blind_write(&self, owners: &BTreeSet<Party>, places: &[Range<usize>]) -> Finding {
        let whose = if owners.is_empty() {
            "text".to_owned()
        } else {
            format!("uncommitted work of {}", list(owners, 3))
        };
        let message =
            format!("{} holds {whose} that is not in your context, and this would overwrite it", self.path);
        let finding = self.finding(Code::BlindWrite, message, format!("read all of {} first", self.path));
        let marks = places.iter().flat_map(|place| marks_on(&self.record.marks, place));
        let mut flags = vec![false; self.file.lines().len()];
        for lines in
            marks.filter(|mark| mark.is_open() && owners.contains(&mark.by)).map(|mark| widen(&mark.lines))
        {
            flags.iter_mut().take(lines.end).skip(lines.start).for_each(|flag| *flag = true);
        }
        let added: Vec<Hunk> = runs(flags).into_iter().map(|new| Hunk { old: 0..0, new }).collect();
        let detail = Some(show(self.path, self.file, self.file, &added, limits::SHOWN_DIFF_LINES).0)
            .filter(|diff| !diff.is_empty());
        Finding { by: owners.first().map(Party::name), detail, ..finding }
    }

    fn finding(&self, code: Code, message: String, fix: String) -> Finding {
        let seq = Some(self.record.seq).filter(|seq| *seq > 0);
        Finding { seq, ..Finding::new(code, Resource::File(self.path.clone()), message, fix) }
    }
}

/// The lines of `changes` in the file, as a debt stores them.
pub fn places(changes: &[Hunk]) -> Vec<Range<u32>> {
    changes.iter().map(|hunk| narrow(&hunk.new)).collect()
}

/// How `now` still differs from `before` at `places`.
pub fn still_lost(before: &Text, places: &[Range<u32>], now: &Text) -> Vec<Hunk> {
    let all = hunks(before, now);
    let is_hit = |hunk: &Hunk, place: &Range<usize>| place.is_empty() || overlap(&hunk.old, place);
    let mut lost = Vec::new();
    for place in places.iter().map(widen) {
        lost.extend(touching(&all, |hunk| &hunk.old, &place).iter().filter(|hunk| is_hit(hunk, &place)));
    }
    lost.sort_on(|hunk| hunk.old.start);
    lost.dedup();
    lost.into_iter().cloned().collect()
}

fn covers(places: &[Range<u32>], line: usize) -> bool {
    places.iter().any(|lines| widen(lines).contains(&line))
}

/// Whether `staged` has a line that neither other version has.
pub fn has_own_lines(staged: &Text, committed: &Text, file: &Text) -> bool {
    let (committed, file) = (committed.lines(), file.lines());
    let elsewhere: HashSet<&[u8]> = committed.iter().chain(&file).map(|line| line.trim_ascii()).collect();
    staged.lines().iter().any(|line| !is_blank(line) && !elsewhere.contains(line.trim_ascii()))
}

/// The hunks from `before` to `after` that leave one of `lines` nowhere in the file, in any layout.
pub fn wiped(path: &RepoPath, before: &Text, after: &Text, lines: &[Range<u32>]) -> Vec<Hunk> {
    let (old, new) = (before.lines(), after.lines());
    let left: HashSet<&[u8]> = new.iter().map(|line| line.trim_ascii()).collect();
    let rewrite = Rewrite::of(path, before, after);
    let is_gone =
        |line: usize| covers(lines, line) && !left.contains(old[line].trim_ascii()) && !rewrite.keeps(line);
    let mut lost = still_lost(before, lines, after);
    lost.retain(|hunk| hunk.old.clone().any(is_gone));
    lost
}

/// `now` without the change from `before` to `after`. `None` if a later change is in the same lines.
pub fn without(before: &Text, after: &Text, now: &Text) -> Option<Text> {
    // A text to which the change can be made again is without it already.
    take_back(before, after, now).or_else(|| take_back(after, before, now).map(|_| now.clone()))
}

fn take_back(before: &Text, after: &Text, now: &Text) -> Option<Text> {
    if before.version == after.version {
        return Some(now.clone());
    } else if now.version == after.version || now.version == before.version {
        return Some(before.clone());
    }
    let (back, later) = (hunks(after, before), hunks(after, now));
    let clashes = |a: &Hunk, b: &Hunk| {
        overlap(&a.old, &b.old) || ((a.old.is_empty() || b.old.is_empty()) && touch(&a.old, &b.old))
    };
    let is_whole = |text: &Text| text.is_opaque() || !text.exists();
    if [before, after, now].into_iter().any(is_whole)
        || back.iter().any(|a| touching(&later, |b| &b.old, &a.old).iter().any(|b| clashes(a, b)))
    {
        return None;
    }
    let (base, old, new) = (after.lines(), before.lines(), now.lines());
    let mut parts: Vec<_> =
        back.iter().map(|hunk| (hunk, &old)).chain(later.iter().map(|hunk| (hunk, &new))).collect();
    parts.sort_on(|(hunk, _)| hunk.old.start);
    let (mut lines, mut next) = (Vec::<&[u8]>::new(), 0);
    for (hunk, source) in parts {
        lines.extend(base[next..hunk.old.start].iter().chain(&source[hunk.new.clone()]));
        next = hunk.old.end;
    }
    Some(Text::from_lines(lines.into_iter().chain(base[next..].iter().copied())))
}

/// The hunks from `before` to `after` that take `lines` back to how `origin` had them.
pub fn reverted(
    path: &RepoPath,
    before: &Text,
    after: &Text,
    lines: &[Range<u32>],
    origin: &Text,
) -> Vec<Hunk> {
    if origin.is_opaque() && origin.version != after.version {
        return Vec::new();
    }
    let left = hunks(origin, after);
    let is_back = |place: Range<usize>| {
        !touching(&left, |hunk| &hunk.new, &place).iter().any(|hunk| {
            overlap(&hunk.new, &place)
                || (place.is_empty() || hunk.new.is_empty()) && touch(&hunk.new, &place)
        })
    };
    let mut undone = still_lost(before, lines, after);
    undone.retain(|hunk| is_back(hunk.new.clone()));
    if undone.is_empty() {
        return undone;
    }
    // A line that was moved leaves its old place as it once was.
    let (rewrite, old) = (Rewrite::of(path, before, after), before.lines());
    let lives_on = |line: usize| rewrite.destination(line).iter().any(|&line| !is_back(line..line + 1));
    undone.retain(|hunk| {
        let brings_back = hunk.new.clone().any(|line| rewrite.adds(line));
        brings_back
            || hunk.old.clone().any(|line| covers(lines, line) && !is_blank(old[line]) && !lives_on(line))
    });
    undone
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::Replacement;
    use crate::text::tests::text;

    fn is_refused(seen: &str, file: &str, edit: Edit) -> bool {
        let (seen_text, file) = (SeenText::whole(&text(seen)), text(file));
        let (agent, path, record) = ("a".parse().unwrap(), "x".into(), FileRecord::default());
        let comparison = Comparison {
            agent: &agent,
            path: &path,
            record: &record,
            file: &file,
            seen_text: Some(&seen_text),
        };
        !comparison.in_the_way(&edit, edit.apply(&file).as_ref()).is_empty()
    }

    fn replace(old: &str, new: &str) -> Edit {
        Edit::Replace(vec![Replacement { old: old.into(), new: new.into(), is_everywhere: false }])
    }

    fn write(words: &str) -> Edit {
        Edit::Write(text(words).as_str().unwrap().to_owned())
    }

    #[test]
    fn a_write_may_not_drop_or_put_back_what_changed() {
        assert!(is_refused("a b c", "a B c", write("A b c")));
        assert!(is_refused("a b c", "a c", write("A b c")));
        assert!(is_refused("a b c", "a c", write("a b2 c")));
        assert!(is_refused("a b c", "a b c d", write("A b c")));
        assert!(!is_refused("a b c", "a B c", write("A B c")));
    }

    #[test]
    fn an_edit_is_refused_only_over_a_changed_line_that_it_does_not_quote() {
        assert!(is_refused("a n=1 c", "a n=1+k c", replace("n=1", "n=2")));
        assert!(is_refused("a n=1 c", "a n=7 c", replace("n=1", "n=2")));
        assert!(!is_refused("a n=1 c", "a n=1+k c", replace("n=1+k", "n=2+k")));
        assert!(!is_refused("a n=1 c", "a n=7 c", replace("c", "C")));
        assert!(!is_refused("a n=1 c", "a n=7 c", replace("typo", "x")));
    }

    #[test]
    fn a_change_is_taken_back_once_and_never_over_a_later_one() {
        let undone = |now| without(&text("a b c d"), &text("a B c d"), &text(now)).map(|it| it.version);
        for now in ["a B C d", "a b C d"] {
            assert_eq!(undone(now), Some(text("a b C d").version));
        }
        assert_eq!(undone("a B2 c d"), None);
    }

    #[test]
    fn a_refinement_undoes_nothing() {
        let is_undone = |after| {
            !reverted(&"x".into(), &text("a B c d"), &text(after), &[2..3, 9..9], &text("a b c d")).is_empty()
        };
        assert!(is_undone("a b c d") && is_undone("a b c D"));
        assert!(!is_undone("a B2 c d") && !is_undone("a B c D") && !is_undone("a c d"));
    }
}
