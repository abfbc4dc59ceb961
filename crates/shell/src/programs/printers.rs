//! Programs that print files or their input.

use super::{Outcome, writing};
use crate::options::{Syntax, listed};
use crate::stream::{Stream, line_ranges};
use crate::{Change, How, Lines, Word};

pub(super) fn whole(name: &str, arguments: &[Word], input: Stream) -> Option<Outcome> {
    let valued = match name {
        "nl" => {
            "-b -d -f -h -i -l -n -s -v -w --body-numbering --number-format --number-separator --number-width"
        }
        "bat" | "batcat" => "-r --line-range -l --language -H --style --color --paging --theme --tabs --wrap",
        _ => "",
    };
    let options = Syntax::valued(valued).parse(arguments);
    if options.has("--help --version") {
        return Some(Outcome::printing(Stream::default()));
    }
    let output = input.or_files(&options.operands);
    Some(Outcome::printing(match name {
        "cat" if options.has_only("-u") => output,
        "cat" if options.has("-s --squeeze-blank") => output.reformatted(),
        "cat" | "nl" => output.without_text(),
        "less" | "more" if options.has_only("-R -N -S -F -X") => output.reformatted(),
        "less" | "more" => return None,
        _ if options.operands.first().is_some_and(|first| first.text == "cache") => return None,
        _ if options.has("-d --diff") => output.select(&Lines::Some),
        _ => {
            output.select(&bat_lines(&options.values("-r --line-range")).unwrap_or(Lines::Some)).reformatted()
        }
    }))
}

fn bat_lines(ranges: &[Word]) -> Option<Lines> {
    if ranges.is_empty() {
        return Some(Lines::Whole);
    }
    let bound = |text: &str, absent| if text.is_empty() { Some(absent) } else { number(text) };
    let ranges = ranges.iter().map(|range| {
        let (first, last) = range.text.split_once(':').unwrap_or((&range.text, &range.text));
        Some(bound(first, 1)?..=bound(last, u64::MAX)?)
    });
    ranges.collect::<Option<Vec<_>>>().map(line_ranges)
}

/// Digits only: `parse` would accept a sign.
pub(super) fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// `head` and `tail`.
pub(super) fn one_end(name: &str, arguments: &[Word], input: Stream) -> Outcome {
    let mut spelled_out = arguments.to_vec();
    for word in spelled_out.iter_mut().take(1) {
        if let Some(count) = word.text.strip_prefix('-').and_then(number) {
            word.text = format!("-n{count}");
        }
    }
    let options = Syntax::valued("-n --lines -c --bytes -s --pid").parse(&spelled_out);
    let count = options.value("-n --lines").map_or("10".to_owned(), |count| count.text);
    let lines = match (name, number(&count), count.strip_prefix('+').and_then(number)) {
        _ if !options.has_only("-n --lines -q --quiet -v --verbose") => Lines::Some,
        _ if options.operands.iter().any(|word| word.is_unknown() || word.text.starts_with('+')) => {
            Lines::Some
        }
        ("head", Some(count), _) => line_ranges([1..=count]),
        ("tail", Some(count), _) => Lines::Last(count),
        ("tail", _, Some(first)) => line_ranges([first..=u64::MAX]),
        _ => Lines::Some,
    };
    let output = match options.operands.as_slice() {
        [] => input.select(&lines),
        [only] if only.text == "-" => input.select(&lines),
        paths => {
            paths.iter().map(|path| Stream::each_file(path, &lines)).fold(Stream::silent(), Stream::then)
        }
    };
    Outcome::printing(if options.has("-v --verbose") { output.reformatted() } else { output })
}

/// Programs that print lines or parts of them in a way that only the output tells.
pub(super) fn rearranged(name: &str, arguments: &[Word], input: Stream) -> Option<Outcome> {
    let syntax = match name {
        "sort" => Syntax::valued("-k -t -o -S -T --key --field-separator --output")
            .abbreviated("--compress-program"),
        "uniq" => Syntax::valued("-f -s -w"),
        "cut" => Syntax::valued("-b -c -d -f --bytes --characters --delimiter --fields"),
        _ => Syntax::valued("-s --separator"),
    };
    let mut options = syntax.parse(arguments);
    let mut written = None;
    match name {
        "jq" => {
            options = Syntax::default().parse(arguments);
            let prints_all = options.take_first_operand().is_none_or(|filter| filter.text == ".");
            if !prints_all || !options.has_only("-r -S -C -M -c") {
                return Some(Outcome::printing(Stream::default()));
            }
        }
        "sort" | "uniq" if arguments.iter().any(Word::is_unknown) || options.has("--compress-program") => {
            return None;
        }
        "sort" if options.has("-c -C --check") => return Some(Outcome::printing(Stream::default())),
        "sort" => written = options.value("-o --output"),
        "uniq" if options.operands.iter().any(Word::is_glob) => return None,
        "uniq" => written = options.operands.get(1).cloned(),
        _ => {}
    }
    Some(match written {
        Some(path) => {
            let how =
                if name == "sort" && options.operands.contains(&path) { How::Edit } else { How::Replace };
            writing(vec![Change { path, how }]).into()
        }
        None => Outcome::printing(input.or_files(&options.operands).select(&Lines::Some)),
    })
}

pub(super) fn echo(arguments: &[Word]) -> Outcome {
    // Shells differ in what they make of options and backslashes.
    let is_plain = |text: &&str| !text.contains('\\') && !listed("-n -e -E -ne -en", text);
    let texts: Option<Vec<_>> = arguments.iter().map(|word| word.as_literal().filter(is_plain)).collect();
    Outcome::printing(texts.map(|texts| Stream::text(texts.join(" ") + "\n")).unwrap_or_default())
}
