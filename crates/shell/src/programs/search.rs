//! `grep`, `rg`, `ag` and `git grep`.

use super::Outcome;
use crate::options::{Options, Syntax, listed};
use crate::stream::Stream;
use crate::{Lines, Search, Shown, Word};

/// With these, no whole line is printed.
const NO_LINES: &str = "-l -c -q -o --files-with-matches --files-without-match --count --quiet --silent \
    --only-matching --help --version";
const CONTEXT: &str = "-A -B -C --after-context --before-context --context";
const DIGITS: &str = "-1 -2 -3 -4 -5 -6 -7 -8 -9";

pub(super) fn grep(arguments: &[Word], input: Stream) -> Outcome {
    let valued = "-e -f -m -A -B -C -d -D --regexp --file --max-count --after-context --before-context --context \
        --include --exclude --exclude-dir --exclude-from --directories --devices --label --binary-files";
    let mut options = Syntax::valued(valued).parse(arguments);
    let mut search = common(&mut options, "-H --with-filename", "-h --no-filename");
    search.context |= options.has(DIGITS);
    let recursive = options.has("-r -R --recursive --dereference-recursive");
    if !recursive && matches!(search.paths.as_slice(), [only] if !only.is_glob() && !only.is_unknown()) {
        search.file_names.get_or_insert(false);
    }
    let reads_input = search.paths.is_empty() && !recursive;
    finish(search, options.has("-L") || options.has(NO_LINES), reads_input.then_some(input))
}

pub(super) fn ripgrep(arguments: &[Word], input: Stream) -> Option<Outcome> {
    let valued = "-e -f -m -A -B -C -g -t -T -r -j -M -E -d --regexp --file --max-count --after-context \
        --before-context --context --glob --iglob --type --type-not --type-add --replace --threads --max-columns \
        --encoding --max-depth --max-filesize --color --colors --sort --sortr --ignore-file --engine --pre \
        --context-separator --path-separator";
    let mut options = Syntax::valued(valued).parse(arguments);
    let mut search = common(&mut options, "-H --with-filename", "-I --no-filename");
    search.headings |= options.has("-p --pretty") && options.setting("--heading").is_none();
    search.line_numbers |= options.has("-p --pretty --column --vimgrep");
    search.line_numbers &= options.last_of("-n --line-number -N") != Some("-N");
    search.context |= options.has("--passthru");
    let no_lines =
        options.has(NO_LINES) || options.has("--files --count-matches --type-list -r --replace -h -V");
    let input = filtered(&search, input);
    (!options.has("--pre")).then(|| finish(search, no_lines, input))
}

pub(super) fn silver_searcher(arguments: &[Word], input: Stream) -> Option<Outcome> {
    let valued = "-A -B -C -G -g -m -p --ignore --ignore-dir --depth --file-search-regex --max-count --pager";
    let mut options = Syntax::valued(valued).parse(arguments);
    options.take_first_operand();
    let search = Search {
        file_names: options.has("--nofilename").then_some(false),
        line_numbers: !options.has("--nonumbers --nofilename"),
        headings: options.has("-H --heading --group"),
        context: options.has(CONTEXT),
        paths: options.operands.clone(),
    };
    let input = filtered(&search, input);
    (!options.has("--pager")).then(|| finish(search, options.has(NO_LINES) || options.has("-L -g"), input))
}

pub(crate) fn git_grep(arguments: &[Word]) -> Option<Outcome> {
    let valued =
        "-e -f -m -A -B -C --max-count --after-context --before-context --context --max-depth --threads";
    let mut options = Syntax::valued(valued).attached("-O").parse(arguments);
    let mut search = common(&mut options, "-H", "-h");
    let revisions = options.take_revisions().unwrap_or_default();
    search.paths.clone_from(&options.operands);
    search.file_names.get_or_insert(true);
    search.context |= options.has(DIGITS) || options.has("-W --function-context");
    let no_lines = options.has(NO_LINES) || options.has("-L --name-only --cached") || !revisions.is_empty();
    (!options.has("-O --open-files-in-pager")).then(|| finish(search, no_lines, None))
}

/// Takes the pattern from the operands and reads the options that these programs share.
fn common(options: &mut Options, with_names: &str, without_names: &str) -> Search {
    if !options.has("-e --regexp -f --file") {
        options.take_first_operand();
    }
    let naming = [with_names, without_names].join(" ");
    let asked = options.last_of(&naming).map(|last| listed(with_names, last));
    Search {
        paths: options.operands.clone(),
        file_names: asked.or((options.operands.len() > 1).then_some(true)),
        line_numbers: options.has("-n --line-number"),
        headings: options.has("--heading"),
        context: options.has(CONTEXT),
    }
}

/// Without paths, `rg` and `ag` search their input if they are given one, and otherwise the folder.
fn filtered(search: &Search, input: Stream) -> Option<Stream> {
    (search.paths.is_empty() && input.attached).then_some(input)
}

fn finish(search: Search, no_lines: bool, input: Option<Stream>) -> Outcome {
    Outcome::printing(match input {
        _ if no_lines => Stream::default(),
        Some(input) => input.select(&Lines::Some),
        None => Stream::showing(Shown::Search(search)),
    })
}
