//! Programs that only start another program.

use crate::Word;
use crate::options::{Options, Syntax};
use crate::programs::standard_name;
use crate::syntax::is_name;

/// A command, and what its wrappers do to it.
#[derive(Default)]
pub(super) struct Call {
    pub words: Vec<Word>,
    /// Variables to export, or without a value to unset.
    pub environment: Vec<(String, Option<Word>)>,
    pub folders: Vec<Word>,
    /// It runs in a process of its own, so it cannot change the shell's state.
    pub external: bool,
    pub detached: bool,
    /// `xargs` runs it any number of times.
    pub repeated: bool,
    /// `exec` ends the shell with it.
    pub last: bool,
}

impl Call {
    /// Removes the outermost wrapper, if there is one that is understood and that wraps something.
    pub fn remove_wrapper(&mut self) -> Option<()> {
        let (program, arguments) = self.words.split_first()?;
        let name = standard_name(program)?.to_owned();
        let (valued, flags) = syntax_of(&name)?;
        let mut options = Syntax::valued(valued).attached("-i").ends_at_operand().parse(arguments);
        options.has_only(&format!("{valued} {flags}")).then_some(())?;
        if name == "timeout" {
            options.take_first_operand();
        }
        let mut assignments = Vec::new();
        if name == "env" || name == "sudo" {
            assignments = options.operands.iter().map_while(split_assignment).collect();
            options.operands.drain(..assignments.len());
        }
        options.operands.first()?;
        match name.as_str() {
            "env" => {
                self.environment
                    .extend(options.values("-u --unset").into_iter().map(|name| (name.text, None)));
                self.folders.extend(options.value("-C --chdir"));
            }
            "sudo" => self.folders.extend(options.value("-D --chdir")),
            "xargs" => add_unknown_operands(&mut options),
            _ => {}
        }
        self.environment.extend(assignments.into_iter().map(|(name, value)| (name, Some(value))));
        self.external |= name != "command" && name != "builtin";
        self.detached |= name == "setsid" && !options.has("-w --wait");
        self.repeated |= name == "xargs";
        self.last |= name == "exec";
        self.words = options.operands;
        Some(())
    }
}

/// The options with a value, and the flags, that leave the wrapped command as it is.
fn syntax_of(wrapper: &str) -> Option<(&'static str, &'static str)> {
    Some(match wrapper {
        "env" => ("-u --unset -C --chdir", "-i --ignore-environment"),
        "sudo" => ("-u --user -g --group -D --chdir", "-E --preserve-env -H -n --non-interactive"),
        "timeout" => ("-s --signal -k --kill-after", "--foreground --preserve-status -v --verbose"),
        "nice" => ("-n --adjustment", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
        "ionice" => ("-c --class -n --classdata", "-t"),
        "stdbuf" => ("-i -o -e --input --output --error", ""),
        "time" => ("-f --format", "-p -v -l --verbose"),
        "setsid" => ("", "-f --fork -w --wait"),
        "command" => ("", "-p"),
        "builtin" | "exec" | "nohup" => ("", ""),
        "xargs" => (
            "-I -n -P -d -L -s -a -E --max-args --max-procs --delimiter --max-chars --arg-file",
            "-0 --null -r --no-run-if-empty -t --verbose -x -i --replace",
        ),
        _ => return None,
    })
}

fn add_unknown_operands(options: &mut Options) {
    const REPLACING: &str = "-I -i --replace";
    if !options.has(REPLACING) {
        return options.operands.push(Word::unknown("…"));
    }
    let placeholder = options.value(REPLACING).map_or("{}".to_owned(), |word| word.text);
    for word in options.operands.iter_mut().filter(|word| word.text.contains(&placeholder)) {
        *word = Word::unknown(&word.text);
    }
}

/// `NAME=VALUE` as an argument.
pub(super) fn split_assignment(word: &Word) -> Option<(String, Word)> {
    let (name, value) = word.text.split_once('=').filter(|(name, _)| is_name(name))?;
    let plain = word.as_literal().is_some() && !value.starts_with('~');
    Some((name.to_owned(), if plain { Word::literal(value) } else { Word::unknown(value) }))
}
