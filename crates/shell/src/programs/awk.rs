//! `awk`: programs that cannot write, and those that print a range of lines.

use std::ops::RangeInclusive;

use super::Outcome;
use super::printers::number;
use crate::options::Syntax;
use crate::stream::{Stream, line_ranges};
use crate::{Lines, Word};

pub(super) fn classify(arguments: &[Word], input: Stream) -> Option<Outcome> {
    let mut options = Syntax::valued("-F -v").ends_at_operand().parse(arguments);
    let program = options.take_first_operand().filter(|_| options.has_only("-F -v"))?;
    let program: String = program.as_literal()?.split_whitespace().collect();
    if may_write(&program) {
        return None;
    }
    let (condition, action) = program.split_at(program.find('{').unwrap_or(program.len()));
    let action = action.replace(";}", "}");
    let prints_line = prints_whole_line(&action);
    // An assignment may change what a line is.
    let assigns = options.has("-v") || options.operands.iter().any(|word| word.text.contains('='));
    options.operands.retain(|word| !word.text.contains('='));
    let stream = input.or_files(&options.operands);
    let lines = condition.split("||").map(lines_where).collect::<Option<Vec<_>>>().map(line_ranges);
    Some(Outcome::printing(match lines.filter(|_| prints_line && !assigns && !program.is_empty()) {
        Some(lines) if action.len() > "{print$0}".len() => stream.select(&lines).reformatted(),
        Some(lines) => stream.select(&lines),
        None if prints_line
            || ["print$0", ",$0", "print}", "print;"].iter().any(|whole| action.contains(whole)) =>
        {
            stream.select(&Lines::Some)
        }
        None => Stream::default(),
    }))
}

/// No action, or one `print` or `printf` that ends with the line itself and calls no function on it.
fn prints_whole_line(action: &str) -> bool {
    let Some(printed) = action.strip_prefix("{print").and_then(|rest| rest.strip_suffix('}')) else {
        return action.is_empty();
    };
    let printed = printed.strip_prefix("f(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(printed);
    let is_plain =
        !printed.contains([';', '{', '(', '?']) && !printed.contains("%.") && !printed.contains("length");
    printed.is_empty() || (printed.ends_with("$0") && is_plain)
}

/// Errs towards yes: any `>` after a `print` counts as a redirection.
fn may_write(program: &str) -> bool {
    let after_print = program.split_once("print").map_or("", |(_, rest)| rest).replace(">=", "");
    let pipes = |text: &str| text.replace("||", "").contains('|');
    ["system", "@", "getline"].iter().any(|word| program.contains(word))
        || after_print.contains('>')
        || pipes(&after_print)
}

/// `NR>=A&&NR<=B`, `NR==A,NR==B` and their like.
fn lines_where(condition: &str) -> Option<RangeInclusive<u64>> {
    if condition.is_empty() || condition == "1" {
        return Some(1..=u64::MAX);
    }
    if let Some((first, last)) = condition.split_once(',') {
        let line = |text: &str| number(text.strip_prefix("NR==")?);
        return Some(line(first)?..=line(last)?).filter(|range| *range.start() > 0 && !range.is_empty());
    }
    condition.split("&&").try_fold(1..=u64::MAX, |range, comparison| {
        let comparison = comparison.strip_prefix("NR")?;
        let (operator, bound) = comparison.split_at(comparison.find(|c: char| c.is_ascii_digit())?);
        let bound = number(bound)?;
        let (first, last) = match operator {
            "==" => (bound, bound),
            ">=" => (bound, u64::MAX),
            ">" => (bound.checked_add(1)?, u64::MAX),
            "<=" => (1, bound),
            "<" => (1, bound.saturating_sub(1)),
            _ => return None,
        };
        Some(first.max(*range.start())..=last.min(*range.end()))
    })
}
