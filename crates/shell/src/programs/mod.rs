//! What each known program changes and prints. In these modules `None` means "may change anything".

mod awk;
mod files;
mod find;
mod inert;
mod printers;
mod search;
mod sed;

pub(crate) use search::git_grep;

use crate::options::listed;
use crate::stream::Stream;
use crate::{Action, Change, Word};

pub(crate) struct Outcome {
    pub action: Action,
    pub output: Stream,
}

impl Outcome {
    pub fn printing(output: Stream) -> Self {
        Self { action: Action::ReadOnly, output }
    }
}

impl From<Action> for Outcome {
    fn from(action: Action) -> Self {
        Self { action, output: Stream::default() }
    }
}

/// The program's name, unless it is a project's own script that only shares it.
pub(crate) fn standard_name(program: &Word) -> Option<&str> {
    let path = program.as_literal()?;
    match path.rsplit_once('/') {
        Some((folder, name)) => {
            listed("/bin /usr/bin /usr/local/bin /opt/homebrew/bin", folder).then_some(name)
        }
        None => Some(path),
    }
}

/// The action that makes these changes, of which those to devices are none.
pub(crate) fn writing(mut changes: Vec<Change>) -> Action {
    changes.retain(|change| !change.path.is_device() && !change.path.text.is_empty());
    if changes.is_empty() { Action::ReadOnly } else { Action::Files(changes) }
}

pub(crate) fn classify(words: &[Word], input: Stream) -> Outcome {
    known_program(words, input).unwrap_or_else(|| Action::Unknown.into())
}

fn known_program(words: &[Word], input: Stream) -> Option<Outcome> {
    let (program, arguments) = words.split_first()?;
    if program.program_name() == Some("sameworld") {
        return Some(Action::Sameworld.into());
    }
    let name = standard_name(program)?;
    if inert::asks_for_version(name, arguments) {
        return Some(Action::ReadOnly.into());
    }
    match name {
        "apply_patch" | "applypatch" => {
            let patch = arguments.first().map_or(input.text, |patch| patch.as_literal().map(str::to_owned));
            Some(Action::ApplyPatch(patch).into())
        }
        "cat" | "nl" | "less" | "more" | "bat" | "batcat" => printers::whole(name, arguments, input),
        "head" | "tail" => Some(printers::one_end(name, arguments, input)),
        "sort" | "uniq" | "cut" | "tac" | "jq" => printers::rearranged(name, arguments, input),
        "echo" => Some(printers::echo(arguments)),
        "sed" | "gsed" => sed::classify(arguments, input),
        "awk" | "gawk" | "mawk" => awk::classify(arguments, input),
        "grep" | "egrep" | "fgrep" => Some(search::grep(arguments, input)),
        "rg" => search::ripgrep(arguments, input),
        "ag" => search::silver_searcher(arguments, input),
        "find" => find::classify(arguments),
        "tee" => Some(Outcome { action: files::tee(arguments), output: input }),
        _ if inert::is_inert(name, arguments) => Some(Action::ReadOnly.into()),
        _ => files::changes(name, arguments).map(|changes| writing(changes).into()),
    }
}
