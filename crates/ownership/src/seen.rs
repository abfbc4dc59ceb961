//! What an agent takes a file to be.
//!
//! That is a text of its own. A read brings in the changes that it showed and no others, and the agent's own
//! change is made to it as well as to the file. Whatever then differs from the file is stale.

use std::ops::Range;

use crate::text::{Hunk, Text, hunks, narrow, overlap, runs, touch, touching, widen};

#[derive(Clone, Debug)]
pub struct SeenText {
    pub text: Text,
    /// The lines of `text` that the agent was not shown.
    pub unseen: Vec<Range<u32>>,
}

impl SeenText {
    pub fn whole(text: &Text) -> Self {
        Self { text: text.clone(), unseen: Vec::new() }
    }

    /// Of an agent that has not read the file: later changes count from here.
    pub fn blind(text: &Text) -> Self {
        Self { text: text.clone(), unseen: std::iter::once(0..u32::MAX).collect() }
    }

    fn from_lines(lines: &[(&[u8], bool)], file: &Text) -> Self {
        let is_file = lines.iter().map(|(line, _)| *line).eq(file.lines());
        let text = if is_file { file.clone() } else { Text::from_lines(lines.iter().map(|(line, _)| *line)) };
        let text = if hunks(&text, file).is_empty() { file.clone() } else { text };
        Self { text, unseen: runs(lines.iter().map(|(_, is_seen)| !is_seen)).iter().map(narrow).collect() }
    }

    fn lines(&self) -> Vec<(&[u8], bool)> {
        let mut lines: Vec<_> = self.text.lines().into_iter().map(|line| (line, true)).collect();
        for run in self.unseen.iter().map(widen) {
            lines.iter_mut().take(run.end).skip(run.start).for_each(|(_, is_seen)| *is_seen = false);
        }
        lines
    }

    /// For each line of `file`: whether the agent saw it, or `None` if it does not know that the line is there.
    pub(crate) fn knowledge(&self, file: &Text, changes: &[Hunk]) -> Vec<Option<bool>> {
        let (own, mut known, mut next) = (self.lines(), Vec::with_capacity(file.lines().len()), 0);
        for hunk in changes {
            known.extend(own[next..hunk.old.start].iter().map(|(_, is_seen)| Some(*is_seen)));
            known.extend(hunk.new.clone().map(|_| None));
            next = hunk.old.end;
        }
        known.extend(own[next..].iter().map(|(_, is_seen)| Some(*is_seen)));
        known
    }

    /// Whether the agent saw any of the lines that `change` replaced, or that are next to it.
    pub fn has_seen_near(&self, change: &Hunk) -> bool {
        let near = change.old.start.saturating_sub(1).max(1)..change.old.end + 1;
        !self.unseen.iter().map(widen).any(|run| run.start <= near.start && near.end <= run.end)
    }

    /// After the lines of `file` for which `shown` is set were put before the agent.
    pub fn after_read(&self, file: &Text, shown: &[bool]) -> Self {
        let is_shown = |line: usize| shown.get(line).is_none_or(|flag| *flag);
        if shown.iter().all(|flag| *flag) || file.is_opaque() {
            return Self::whole(file);
        }
        if self.text.is_opaque() {
            return Self::blind(file).after_read(file, shown);
        }
        let (own, real, changes) = (self.lines(), file.lines(), hunks(&self.text, file));
        let known = self.knowledge(file, &changes);
        let common = |line: usize| (real[line], known[line] == Some(true) || is_shown(line));
        let (mut lines, mut next) = (Vec::new(), 0);
        for Hunk { old, new } in changes {
            lines.extend((next..new.start).map(common));
            // A deletion is seen by the lines on both sides of it.
            let proof = if new.is_empty() { new.start.saturating_sub(1)..new.end + 1 } else { new.clone() };
            let missed = proof.into_iter().find(|line| !is_shown(*line));
            let split = missed.unwrap_or(new.end).clamp(new.start, new.end);
            lines.extend((new.start..split).map(|line| (real[line], true)));
            lines.extend(missed.iter().flat_map(|_| &own[old.clone()]));
            lines.extend((split..new.end).filter(|line| is_shown(*line)).map(|line| (real[line], true)));
            next = new.end;
        }
        lines.extend((next..real.len()).map(common));
        Self::from_lines(&lines, file)
    }

    /// After the agent was shown how `file` differs from this.
    pub fn after_diff(&self, file: &Text) -> Self {
        let known = self.knowledge(file, &hunks(&self.text, file));
        Self {
            text: file.clone(),
            unseen: runs(known.iter().map(|it| *it == Some(false))).iter().map(narrow).collect(),
        }
    }

    /// After the agent itself changed the file from `before` to `after`.
    pub fn after_change(&self, before: &Text, after: &Text) -> Self {
        if !after.exists() || [&self.text, before, after].iter().any(|text| text.is_opaque()) {
            return Self::whole(after);
        }
        let (own_lines, old, new) = (self.lines(), before.lines(), after.lines());
        let (foreign, own) = (hunks(&self.text, before), hunks(before, after));
        let mut known = self.knowledge(before, &foreign);
        own.iter().flat_map(|hunk| hunk.old.clone()).for_each(|line| known[line] = None);
        let is_overwritten =
            |hunk: &Hunk| touching(&own, |mine| &mine.old, &hunk.new).iter().any(|mine| is_over(mine, hunk));
        let mut missed = foreign.iter().filter(|hunk| !is_overwritten(hunk)).peekable();
        let (mut written, mut lines) = (own.iter().peekable(), Vec::new());
        for (line, kept) in old.iter().copied().zip(known).map(Some).chain([None]).enumerate() {
            if let Some(hunk) = written.next_if(|hunk| hunk.old.start == line) {
                lines.extend(new[hunk.new.clone()].iter().map(|line| (*line, true)));
            }
            if let Some(hunk) = missed.next_if(|hunk| hunk.new.start == line) {
                lines.extend(&own_lines[hunk.old.clone()]);
            }
            lines.extend(kept.and_then(|(text, is_seen)| Some((text, is_seen?))));
        }
        // Whoever changes a file knows that it exists.
        if lines.first().map(|(line, _)| line) != new.first() {
            lines.splice(..0, new.first().map(|line| (*line, true)));
        }
        Self::from_lines(&lines, after)
    }
}

fn is_over(own: &Hunk, foreign: &Hunk) -> bool {
    match foreign.new.is_empty() {
        true => touch(&own.old, &foreign.new),
        false => overlap(&own.old, &foreign.new),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::text;

    fn shown(file: &Text, lines: Range<usize>) -> Vec<bool> {
        (0..file.lines().len()).map(|line| line == 0 || lines.contains(&line)).collect()
    }

    #[test]
    fn a_partial_read_refreshes_only_what_it_showed() {
        let file = text("A b c d E");
        let seen_text = SeenText::whole(&text("a b c d e")).after_read(&file, &shown(&file, 1..3));
        assert_eq!(seen_text.text.version, text("A b c d e").version);
        assert_eq!(seen_text.after_read(&file, &shown(&file, 5..6)).text.version, file.version);
    }

    #[test]
    fn two_pages_that_split_a_change_add_up() {
        let file = text("a X Y d");
        let first = SeenText::whole(&text("a b c d")).after_read(&file, &shown(&file, 1..3));
        assert_eq!(first.after_read(&file, &shown(&file, 3..5)).text.version, file.version);
    }

    #[test]
    fn an_own_change_hides_no_foreign_one() {
        let seen_text = SeenText::whole(&text("a b c d")).after_change(&text("a b c D"), &text("A b c D"));
        assert_eq!(seen_text.text.version, text("A b c d").version);
    }

    #[test]
    fn any_history_keeps_a_seen_text_sound() {
        let mut random = fastrand::Rng::with_seed(5);
        let file = |random: &mut fastrand::Rng| match random.u8(..10) {
            0 => Text::absent(),
            _ => text(
                &(0..random.usize(..9)).map(|_| format!("{} ", random.char('a'..='e'))).collect::<String>(),
            ),
        };
        for _ in 0..5000 {
            let [seen, before, after] = [(); 3].map(|()| file(&mut random));
            assert_eq!(SeenText::whole(&before).after_change(&before, &after).text.version, after.version);
            let seen_text = SeenText::blind(&seen).after_change(&before, &after);
            let seen_text = seen_text.after_read(&seen, &shown(&seen, random.usize(..4)..random.usize(4..9)));
            assert!(seen_text.lines().len() >= usize::from(seen.exists()));
            assert_eq!(seen_text.after_diff(&after).text.version, after.version);
        }
    }
}
