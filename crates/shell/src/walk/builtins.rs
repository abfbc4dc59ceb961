//! Commands that change the shell's own state.

use super::Walker;
use super::state::State;
use super::wrappers::split_assignment;
use crate::options::{Options, Syntax, listed};
use crate::stream::Stream;
use crate::{Action, Folder, Runs, Word};

pub(super) const DECLARATIONS: &str = "export declare typeset local readonly";

/// Scripts that by convention set variables and stay in the folder.
const ENVIRONMENT_SCRIPTS: &str =
    "activate env .env .envrc .bashrc .zshrc .profile .bash_profile nvm.sh conda.sh";

impl Walker {
    /// `None` if the command is not one of them.
    pub(super) fn builtin(&mut self, words: &[Word]) -> Option<Stream> {
        let (program, arguments) = words.split_first()?;
        let name = program.as_literal()?;
        let options = || Syntax::default().parse(arguments);
        let mut next = self.state.clone();
        let mut action = Action::ReadOnly;
        match name {
            "cd" | "pushd" if self.failing.contains(&self.analysis.steps.len()) => {}
            "cd" | "pushd" | "popd" => change_folder(&mut next, name, &options()),
            _ if listed(DECLARATIONS, name) => declare(&mut next, name, &options()),
            "unset" => options().operands.iter().for_each(|name| next.unset(&name.text)),
            "read" | "mapfile" | "readarray" | "getopts" => {
                arguments.iter().for_each(|name| next.assign(&name.text, None));
            }
            "let" => next.forget_variables(),
            "printf" if arguments.first().is_some_and(|first| first.text.starts_with("-v")) => {
                next.forget_variables()
            }
            "set" if options().has("-f") || arguments.iter().any(|word| word.text == "noglob") => {
                action = Action::Unknown;
            }
            "set" if options().has("-e") || arguments.iter().any(|word| word.text == "errexit") => {
                next.reached = next.reached.max(Runs::AfterSuccess);
            }
            "set" | "shopt" | "shift" | "wait" | "umask" | "ulimit" | "hash" | "disown" => {}
            "exec" if arguments.is_empty() => {}
            "exit" => {
                let on_purpose = arguments.first().is_some_and(|status| status.text == "0");
                next.exited = Some(if on_purpose { Runs::Maybe } else { Runs::AfterSuccess });
            }
            "break" | "continue" | "return" => {
                next.reached = Runs::Maybe;
                self.jumps.push(next.clone());
            }
            "eval" => return Some(self.eval(arguments)),
            "source" | "." => {
                action = Action::Unknown;
                next.forget_variables();
                let script = arguments.first().and_then(|script| script.text.rsplit('/').next());
                if !script.is_some_and(|script| listed(ENVIRONMENT_SCRIPTS, script)) {
                    next.forget_folders();
                }
            }
            _ => return None,
        }
        self.record(words.to_vec(), action);
        self.state = next;
        let silent = listed("cd unset read exit break continue return", name);
        let prints_folder = arguments.iter().any(|word| word.text == "-");
        Some(if silent && !prints_folder { Stream::silent() } else { Stream::default() })
    }

    fn eval(&mut self, arguments: &[Word]) -> Stream {
        match arguments.iter().map(Word::as_literal).collect::<Option<Vec<_>>>() {
            Some(script) => self.script(&script.join(" ")),
            None => self.give_up(),
        }
    }
}

fn change_folder(state: &mut State, builtin: &str, options: &Options) {
    let folder = match (builtin, options.operands.as_slice()) {
        _ if !options.has_only("-L -P") || state.is_assigned("CDPATH") => None,
        ("cd", []) => (!state.is_assigned("HOME")).then(|| state.folder.enter(&Word::home())),
        ("cd", [back]) if back.text == "-" => state.previous.clone(),
        ("cd", [target]) => Some(state.folder.enter(target)),
        ("pushd", [target]) if !target.text.starts_with(['+', '-']) => {
            state.push_folder();
            Some(state.folder.enter(target))
        }
        ("popd", []) => state.stack.pop(),
        _ => None,
    };
    if folder.is_none() {
        state.stack.clear();
    }
    state.move_to(folder.unwrap_or(Folder::Unknown));
}

fn declare(state: &mut State, builtin: &str, options: &Options) {
    for operand in &options.operands {
        let assignment = split_assignment(operand);
        let name = operand.text.split(['=', '+', '[']).next().unwrap_or_default();
        match assignment {
            // Other options change how the value is read.
            Some((_, value)) => state.assign(name, options.has_only("-x -r -g").then_some(value)),
            None if name != operand.text || builtin == "local" => state.assign(name, None),
            None => {}
        }
        if (builtin == "export" && !options.has("-n")) || options.has("-x") {
            state.export(name);
        }
    }
}
