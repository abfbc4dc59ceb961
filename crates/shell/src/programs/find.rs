//! `find`.

use super::{Outcome, standard_name, writing};
use crate::options::{Syntax, listed};
use crate::stream::Stream;
use crate::{Action, Change, FindTests, How, Lines, Word};

const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype -lname -type -xtype -size \
    -perm -user -group -newer -newermt -mtime -mmin -atime -amin -ctime -cmin -maxdepth -mindepth -links -printf";

pub(super) fn classify(arguments: &[Word]) -> Option<Outcome> {
    let mut rest = arguments.iter().skip_while(|word| listed("-H -L -P -E", &word.text)).peekable();
    let is_root = |word: &&Word| !word.text.starts_with(['-', '(', '!']);
    let mut roots: Vec<Word> = std::iter::from_fn(|| rest.next_if(is_root)).cloned().collect();
    if roots.is_empty() {
        roots.push(Word::literal("."));
    }
    let (mut tests, mut output) = (FindTests::default(), Stream::default());
    let (mut removes, mut is_conjunction) = (false, true);
    while let Some(word) = rest.next() {
        let primary = word.as_literal()?;
        let value = if listed(WITH_VALUE, primary) { rest.next()?.as_literal() } else { None };
        match (primary, value) {
            ("-fprint" | "-fprint0" | "-fprintf" | "-fls", _) => return None,
            ("-delete", _) => removes = true,
            ("-exec" | "-execdir" | "-ok" | "-okdir", _) => {
                let command = rest.by_ref().take_while(|word| word.text != ";" && word.text != "+");
                let command: Vec<_> = command.map(with_unknown_match).collect();
                if let Some(recursive) = removes_each_match(&command) {
                    (removes, tests.recursive) = (true, recursive);
                    continue;
                }
                standard_name(command.first()?).filter(|name| *name != "find")?;
                let outcome = super::classify(&command, Stream::default());
                (outcome.action == Action::ReadOnly).then_some(())?;
                tests.has_others = true;
                if primary == "-exec" {
                    output = output.then(outcome.output.select(&Lines::Some));
                }
            }
            ("-o" | "-or" | "!" | "-not" | ",", _) => is_conjunction = false,
            // A test after the removal does not limit it.
            _ if removes => {}
            ("-name", Some(pattern)) => tests.names.push(pattern.to_owned()),
            ("-type", Some("f")) => tests.only_files = true,
            ("-type", Some("d")) => tests.only_folders = true,
            ("-print" | "-print0" | "-depth" | "-a" | "-and" | "(" | ")", _) => {}
            _ => tests.has_others = true,
        }
    }
    if !is_conjunction {
        tests = FindTests { recursive: tests.recursive, has_others: true, ..FindTests::default() };
    }
    let removed = roots.into_iter().filter(|_| removes);
    let changes = removed.map(|path| Change { path, how: How::RemoveFound(tests.clone()) });
    Some(Outcome { action: writing(changes.collect()), output })
}

fn with_unknown_match(word: &Word) -> Word {
    if word.text.contains("{}") { Word::unknown(&word.text) } else { word.clone() }
}

/// For `rm {}`, whether it is recursive.
fn removes_each_match(command: &[Word]) -> Option<bool> {
    let (program, arguments) = command.split_first()?;
    let options = Syntax::default().parse(arguments);
    (standard_name(program) == Some("rm") && options.operands == [Word::unknown("{}")])
        .then(|| options.has("-r -R --recursive"))
}
