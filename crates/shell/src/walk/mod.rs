//! Follows a script as the shell would run it, and records its steps.

mod braces;
mod builtins;
mod call;
mod control;
mod expand;
mod redirect;
mod state;
mod wrappers;

use self::state::State;
use crate::limits::{MAX_COMMANDS, MAX_DEPTH, MAX_EXPANDED_BYTES, MAX_WORDS};
use crate::stream::Stream;
use crate::{Action, Analysis, Folder, Runs, Step, Word, syntax};

/// Says what `line` will show and what it may change. What is not understood may change anything.
pub fn analyze(line: &str) -> Analysis {
    analyze_with_failures(line, &[])
}

/// The same, if each `cd` whose step has one of these indices fails.
pub fn analyze_with_failures(line: &str, failing: &[usize]) -> Analysis {
    let mut walker = Walker { failing: failing.to_vec(), ..Walker::default() };
    let output = walker.script(line);
    if walker.exhausted() {
        walker.cut();
        return walker.analysis;
    }
    for (reader, shown) in output.content {
        if let Some(step) = reader.and_then(|index| walker.analysis.steps.get_mut(index)) {
            step.shows.push(shown);
        }
    }
    walker.analysis
}

#[derive(Default)]
struct Walker {
    analysis: Analysis,
    state: State,
    /// How sure it is that the enclosing constructs get here.
    runs: Runs,
    /// The states at each `break`, `continue` and `return` of the innermost loop or function.
    jumps: Vec<State>,
    failing: Vec<usize>,
    depth: usize,
    commands: usize,
    words: usize,
    bytes: usize,
}

impl Walker {
    fn script(&mut self, script: &str) -> Stream {
        match syntax::parse(script, self.depth) {
            Some(list) => self.list(&list),
            None => self.cut(),
        }
    }

    fn exhausted(&self) -> bool {
        self.commands > MAX_COMMANDS || self.words > MAX_WORDS || self.bytes > MAX_EXPANDED_BYTES
    }

    /// Follows one command, if the limits allow it.
    fn nested(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        self.commands += 1;
        // Following a command may copy the variables.
        self.bytes += self.state.variables_size();
        if self.exhausted() {
            return Stream::default();
        } else if self.depth >= MAX_DEPTH {
            return self.cut();
        }
        self.depth += 1;
        let output = walk(self);
        self.depth -= 1;
        output
    }

    fn cut(&mut self) -> Stream {
        self.analysis.is_cut = true;
        self.give_up()
    }

    fn give_up(&mut self) -> Stream {
        self.record(Vec::new(), Action::Unknown);
        self.state.forget_variables();
        self.state.forget_folders();
        Stream::default()
    }

    fn record(&mut self, words: Vec<Word>, action: Action) -> usize {
        self.record_in(self.state.folder.clone(), words, action)
    }

    fn record_in(&mut self, folder: Folder, words: Vec<Word>, action: Action) -> usize {
        let runs = self.runs.max(self.state.runs());
        self.analysis.steps.push(Step { folder, runs, words, action, shows: Vec::new() });
        self.analysis.steps.len() - 1
    }

    fn subshell(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let (outer, jumps) = (self.state.clone(), self.jumps.len());
        let output = walk(self);
        self.state = outer;
        self.jumps.truncate(jumps);
        output
    }

    fn conditionally(&mut self, runs: Runs, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = self.runs;
        self.runs = outer.max(runs);
        let output = walk(self);
        self.runs = outer;
        output.without_text()
    }
}
