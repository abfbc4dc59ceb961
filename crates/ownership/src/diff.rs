//! The differences between two lists of lines, in time that grows about linearly with them.
//!
//! imara-diff takes quadratic time where lines repeat, so it gets only short pieces. A long text is cut at
//! what occurs once on each side, and what lies between is compared window by window.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use imara_diff::{Algorithm, Diff, InternedInput, NoSliderHeuristic, Token};

use crate::text::{Hunk, widen};

/// A text up to this long is compared in one piece.
pub(crate) const SHORT_LINES: usize = 5000;
/// A long text is cut at single lines first, and what is left at runs of lines.
const RUN_LENGTHS: [usize; 2] = [1, 32];
const WINDOW_LINES: usize = 256;
/// After this many windows of one stretch, the rest of it is one hunk.
const MOST_WINDOWS: usize = 2048;

pub fn between<'a>(old: impl Iterator<Item = &'a [u8]>, new: impl Iterator<Item = &'a [u8]>) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.reserve(old.size_hint().0 as u32, new.size_hint().0 as u32);
    input.update_before(old);
    input.update_after(new);
    let sides = Sides { old: &input.before, new: &input.after };
    let whole = Hunk { old: 0..sides.old.len(), new: 0..sides.new.len() };
    if whole.longest() <= SHORT_LINES {
        return sides.compare(&whole);
    }
    let mut hunks = Vec::new();
    sides.divide(whole, &RUN_LENGTHS, &mut hunks);
    hunks.dedup_by(|next, last| {
        let joins = (last.old.end, last.new.end) == (next.old.start, next.new.start);
        if joins {
            (last.old.end, last.new.end) = (next.old.end, next.new.end);
        }
        joins
    });
    hunks
}

impl Hunk {
    fn longest(&self) -> usize {
        self.old.len().max(self.new.len())
    }

    fn is_one_sided(&self) -> bool {
        self.old.is_empty() || self.new.is_empty()
    }
}

struct Sides<'a> {
    old: &'a [Token],
    new: &'a [Token],
}

impl Sides<'_> {
    fn of(&self, part: &Hunk) -> (&[Token], &[Token]) {
        (&self.old[part.old.clone()], &self.new[part.new.clone()])
    }

    fn compare(&self, part: &Hunk) -> Vec<Hunk> {
        // imara-diff's tables grow with the largest token, so each piece numbers its own.
        let ((old, new), mut input) = (self.of(part), InternedInput::default());
        input.update_before(old.iter().map(|token| token.0));
        input.update_after(new.iter().map(|token| token.0));
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_with_heuristic(&input, NoSliderHeuristic);
        let from = |start: usize, lines: Range<usize>| start + lines.start..start + lines.end;
        let place = |hunk: imara_diff::Hunk| Hunk {
            old: from(part.old.start, widen(&hunk.before)),
            new: from(part.new.start, widen(&hunk.after)),
        };
        diff.hunks().map(place).collect()
    }

    fn skip_same_start(&self, part: &mut Hunk) {
        let (old, new) = self.of(part);
        let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        (part.old.start, part.new.start) = (part.old.start + same, part.new.start + same);
    }

    fn skip_same_end(&self, part: &mut Hunk) {
        let (old, new) = self.of(part);
        let same = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        (part.old.end, part.new.end) = (part.old.end - same, part.new.end - same);
    }

    fn divide(&self, mut part: Hunk, run_lengths: &[usize], hunks: &mut Vec<Hunk>) {
        self.skip_same_start(&mut part);
        self.skip_same_end(&mut part);
        match run_lengths {
            _ if part.is_one_sided() => hunks.extend((part.longest() > 0).then_some(part)),
            _ if part.longest() <= WINDOW_LINES => hunks.extend(self.compare(&part)),
            [] => self.slide(part, hunks),
            [length, longer @ ..] => {
                for (old, new) in self.anchors(&part, *length) {
                    self.divide(Hunk { old: part.old.start..old, new: part.new.start..new }, longer, hunks);
                    (part.old.start, part.new.start) = (old + 1, new + 1);
                }
                self.divide(part, longer, hunks);
            }
        }
    }

    /// The starts of runs that occur once on each side: as many as are in the same order on both.
    fn anchors(&self, part: &Hunk, length: usize) -> Vec<(usize, usize)> {
        let (old, new) = self.of(part);
        // For each run of the old side in its order, how often it occurs on each side, and where last.
        let mut places: Vec<[(u32, u32); 2]> = Vec::with_capacity(old.len());
        let mut numbers: HashMap<&[Token], usize> = HashMap::with_capacity(old.len());
        for (at, run) in (0..).zip(old.windows(length)) {
            let number = *numbers.entry(run).or_insert(places.len());
            match places.get_mut(number) {
                Some([(count, _), _]) => *count += 1,
                None => places.push([(1, at), (0, 0)]),
            }
        }
        for (at, run) in (0..).zip(new.windows(length)) {
            if let Some(&number) = numbers.get(run) {
                places[number][1] = (places[number][1].0 + 1, at);
            }
        }
        let once = places.into_iter().filter(|[old, new]| old.0 == 1 && new.0 == 1);
        let pairs = Vec::from_iter(
            once.map(|[old, new]| (part.old.start + old.1 as usize, part.new.start + new.1 as usize)),
        );
        longest_rising(&pairs)
    }

    fn slide(&self, mut part: Hunk, hunks: &mut Vec<Hunk>) {
        let window = |lines: &Range<usize>| lines.start..lines.end.min(lines.start + WINDOW_LINES);
        for _ in 0..MOST_WINDOWS {
            if part.is_one_sided() {
                break;
            } else if part.longest() <= WINDOW_LINES {
                return hunks.extend(self.compare(&part));
            }
            // Towards its end a window is wrong, since the two sides stop at different lines.
            let mut found = self.compare(&Hunk { old: window(&part.old), new: window(&part.new) });
            let (old_middle, new_middle) =
                (part.old.start + WINDOW_LINES / 2, part.new.start + WINDOW_LINES / 2);
            let early =
                found.partition_point(|hunk| hunk.old.start < old_middle && hunk.new.start < new_middle);
            found.truncate(early.max(1));
            let Some(last) = found.last() else { break };
            (part.old.start, part.new.start) = (last.old.end, last.new.end);
            hunks.extend(found);
            self.skip_same_start(&mut part);
        }
        hunks.extend((part.longest() > 0).then_some(part));
    }
}

/// The most of `pairs` whose second numbers rise.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // The last pair of the best chain of each length, and for each pair the one before it.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, (_, value)) in pairs.iter().enumerate() {
        let is_lower = |&end: &usize| pairs[end].1 < *value;
        // Most pairs are in order.
        let length =
            if ends.last().is_none_or(is_lower) { ends.len() } else { ends.partition_point(is_lower) };
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&index| before[index]);
    let mut chain: Vec<_> = chain.map(|index| pairs[index]).collect();
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hunks, which must be apart and turn `old` into `new`.
    fn checked(old: &[[u8; 2]], new: &[[u8; 2]]) -> Vec<Hunk> {
        let hunks = between(old.iter().map(|line| &line[..]), new.iter().map(|line| &line[..]));
        let (mut made, mut next) = (Vec::<[u8; 2]>::new(), 0);
        for (index, hunk) in hunks.iter().enumerate() {
            assert!(hunk.longest() > 0 && (index == 0 || hunk.old.start > next));
            made.extend(&old[next..hunk.old.start]);
            assert_eq!(made.len(), hunk.new.start);
            made.extend(&new[hunk.new.clone()]);
            next = hunk.old.end;
        }
        made.extend(&old[next..]);
        assert!(made == new);
        hunks
    }

    fn lines(random: &mut fastrand::Rng, count: usize, kinds: u16) -> Vec<[u8; 2]> {
        (0..count).map(|_| random.u16(..kinds).to_le_bytes()).collect()
    }

    #[test]
    fn changes_far_apart_in_repeating_lines_stay_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for (kinds, inserted) in [(1, 3), (2, 1000), (40, 1000), (u16::MAX, 1000)] {
            let old = lines(&mut random, 4 * SHORT_LINES, kinds);
            let mut new = old.clone();
            new.splice(15_000..15_000, vec![[255, 255]; inserted]);
            new.splice(8000..8000, vec![[255, 255]; inserted]);
            new[100] = [255, 255];
            let changed: usize = checked(&old, &new).iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
            assert!(changed <= 2 * inserted + 16, "{kinds} kinds: {changed} lines");
        }
    }

    #[test]
    fn any_two_long_texts_have_a_sound_difference() {
        let mut random = fastrand::Rng::with_seed(2);
        for kinds in [1, 2, 40, 3000].repeat(2) {
            let old = lines(&mut random, SHORT_LINES + 1, kinds);
            let mut new = old.clone();
            for _ in 0..random.usize(1..20) {
                let (at, count) = (random.usize(..=new.len()), random.usize(..600));
                let end = new.len().min(at + random.usize(..600));
                new.splice(at..end, lines(&mut random, count, kinds + 1));
            }
            checked(&old, &new);
        }
        checked(&lines(&mut random, 2 * SHORT_LINES, 40), &lines(&mut random, SHORT_LINES, 40));
    }
}
