//! Which lines of a file an output really showed.
//!
//! Hosts cut long output, and a file can change between a read and its hook, so a line counts only if it is there.

use foldhash::HashSet;
use sameworld_shell::Lines;

use crate::text::Text;

/// Hosts cut long lines too.
const COMPARED_BYTES: usize = 400;

/// The lines of an output, with and without what tools put before them.
#[derive(Default)]
pub struct Output<'a>(HashSet<&'a [u8]>);

impl<'a> Output<'a> {
    pub fn exact(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Self(lines.into_iter().map(key).collect())
    }

    /// Of `cat -n`, `grep -n` or `git diff` as well as of `cat`.
    pub fn of_command(output: &'a str) -> Self {
        let forms = |line: &'a str| {
            let digits = line.trim_start();
            let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
            let numbered = rest.trim_start_matches(' ').strip_prefix([':', '-', '|', '→']).unwrap_or(rest);
            [Some(line), (rest.len() < digits.len()).then_some(numbered), line.strip_prefix('+')]
        };
        // `cat a b` joins two lines where `a` has no final line feed, so those go unseen.
        Self::exact(output.lines().flat_map(forms).flatten())
    }

    /// A flag for each line of `file`, of which only `lines` were asked for. `None` if it showed nothing.
    pub fn lines_of(&self, file: &Text, lines: &Lines) -> Option<Vec<bool>> {
        let all = file.lines();
        let is_definite = *lines != Lines::Some;
        if file.is_opaque() || all.len() <= 1 {
            return is_definite.then(|| vec![true; all.len()]);
        }
        let is_asked = |number| is_asked(lines, number, all.len());
        // A blank line, or one that is not text, cannot be looked for.
        let proof = |(number, line): (usize, &&[u8])| {
            let text =
                std::str::from_utf8(line).ok().filter(|text| !key(text).is_empty() && !text.contains('\0'));
            if number == 0 || is_asked(number) {
                text.map(|text| self.0.contains(key(text)))
            } else {
                Some(false)
            }
        };
        let proofs: Vec<Option<bool>> = all.iter().enumerate().map(proof).collect();
        let is_provable =
            proofs.iter().enumerate().any(|(number, proof)| proof.is_some() && is_asked(number));
        if !proofs.contains(&Some(true)) && (is_provable || !is_definite) {
            return None;
        }
        let is_proven = |number: usize| proofs.get(number) == Some(&Some(true));
        let is_shown = |(number, proof): (usize, &Option<bool>)| {
            proof.unwrap_or_else(|| {
                number == 0 || is_definite || is_proven(number - 1) || is_proven(number + 1)
            })
        };
        Some(proofs.iter().enumerate().map(is_shown).collect())
    }
}

/// A flag for each line of `file`, for a host that does not pass on what it showed.
pub fn as_asked(file: &Text, lines: &Lines) -> Vec<bool> {
    let count = file.lines().len();
    (0..count).map(|number| number == 0 || is_asked(lines, number, count)).collect()
}

fn is_asked(lines: &Lines, number: usize, count: usize) -> bool {
    match lines {
        Lines::Whole | Lines::Some => true,
        Lines::Ranges(ranges) => ranges.iter().any(|range| range.contains(&(number as u64))),
        Lines::Last(last) => (count - number) as u64 <= *last,
    }
}

fn key(line: &str) -> &[u8] {
    let bytes = sameworld_core::text::strip_bom(line).trim().as_bytes();
    &bytes[..bytes.len().min(COMPARED_BYTES)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::text;

    #[test]
    fn only_lines_that_were_asked_for_and_printed_count() {
        let shown = |output, lines| Output::of_command(output).lines_of(&text("a b a c"), &lines);
        assert_eq!(
            shown("     1\ta\n2:b", Lines::Ranges(vec![1..=2])),
            Some(vec![true, true, true, false, false])
        );
        assert_eq!(shown("a\n[cut]\nc", Lines::Whole), Some(vec![true, true, false, true, true]));
        assert_eq!(shown("4 x", Lines::Whole), None);
    }
}
