//! Sequences, pipelines, branches and loops.

use std::rc::Rc;

use super::Walker;
use super::state::State;
use crate::limits::MAX_ALTERNATIVES;
use crate::stream::Stream;
use crate::syntax::{Body, Chain, Command, Connector, RawWord};
use crate::{Folder, Runs, Word};

impl Walker {
    pub(super) fn list(&mut self, list: &[Chain]) -> Stream {
        list.iter().fold(Stream::silent(), |output, chain| {
            if !chain.background {
                return output.then(self.chain(chain));
            }
            self.analysis.background = true;
            // What it prints may come too late for the agent.
            self.subshell(|walker| walker.chain(chain));
            output.reformatted()
        })
    }

    fn chain(&mut self, chain: &Chain) -> Stream {
        let start = self.state.folder.clone();
        let mut output = self.pipeline(&chain.first);
        if chain.rest.is_empty() {
            return output;
        }
        let mut moved = self.state.folder != start;
        let (mut succeeded, mut failed) = (self.state.clone(), self.state.clone());
        for (connector, pipeline) in &chain.rest {
            let (taken, skipped, runs) = match connector {
                Connector::And => (&mut succeeded, &mut failed, Runs::AfterSuccess),
                Connector::Or => (&mut failed, &mut succeeded, Runs::Maybe),
            };
            self.state = taken.clone();
            if moved && *connector == Connector::Or {
                // Here the line itself expects that the `cd` may fail.
                self.state.folder = Folder::Unknown;
            }
            let start = self.state.folder.clone();
            output = output.then(self.conditionally(runs, |walker| walker.pipeline(pipeline)));
            moved = self.state.folder != start;
            *taken = self.state.clone();
            *skipped = std::mem::take(skipped).join(taken);
        }
        self.state = succeeded.join(&failed);
        output
    }

    fn pipeline(&mut self, commands: &[Command]) -> Stream {
        if let [command] = commands {
            return self.command(command, Stream::default());
        }
        let pipe = |input, command| self.subshell(|walker| walker.command(command, input)).attach();
        commands.iter().fold(Stream::default(), pipe)
    }

    pub(super) fn command(&mut self, command: &Command, input: Stream) -> Stream {
        self.nested(|walker| {
            let words = match &command.body {
                Body::Simple { words, .. } => walker.expand_command(words),
                _ => Vec::new(),
            };
            let (input, diverted) = walker.redirect(&command.redirects, input);
            walker.state.muted |= diverted && matches!(words.as_slice(), [only] if only.text == "exec");
            let hidden = diverted || walker.state.muted;
            let output = walker.body(&command.body, words, input);
            if hidden { Stream::default() } else { output }
        })
    }

    /// Only a simple command is given its input: inside a compound, any command may consume it.
    fn body(&mut self, body: &Body, words: Vec<Word>, input: Stream) -> Stream {
        match body {
            Body::Simple { assignments, .. } => self.simple_command(assignments, words, input),
            Body::Subshell(list) => self.subshell(|walker| walker.list(list)),
            Body::Group(list) => self.list(list),
            Body::If { branches, otherwise } => self.branches(branches, otherwise),
            Body::Loop(list) => self.repeatedly(|walker| walker.list(list)),
            Body::For { name, values, body } => self.for_loop(name, values, body),
            Body::Case { words, arms } => {
                self.expand_all(words);
                self.case_arms(arms)
            }
            Body::Test(words) => {
                self.expand_all(words);
                Stream::silent()
            }
            Body::Function { name, body } => {
                Rc::make_mut(&mut self.state.functions).insert(name.as_str().into(), Rc::clone(body));
                Stream::silent()
            }
        }
    }

    fn branches(&mut self, branches: &[(Vec<Chain>, Vec<Chain>)], otherwise: &[Chain]) -> Stream {
        let (mut output, mut ends) = (Stream::silent(), Vec::new());
        for (condition, body) in branches {
            let runs = if ends.is_empty() { Runs::Always } else { Runs::Maybe };
            let start = self.state.folder.clone();
            output = output.then(self.conditionally(runs, |walker| walker.list(condition)));
            let mut not_taken = self.state.clone();
            if not_taken.folder != start {
                not_taken.folder = Folder::Unknown;
            }
            output = output.then(self.conditionally(Runs::Maybe, |walker| walker.list(body)));
            ends.push(std::mem::replace(&mut self.state, not_taken));
        }
        output = output.then(self.conditionally(Runs::Maybe, |walker| walker.list(otherwise)));
        self.join_all(&ends);
        output
    }

    fn case_arms(&mut self, arms: &[Vec<Chain>]) -> Stream {
        let (mut output, mut ends) = (Stream::silent(), Vec::new());
        for arm in arms {
            let start = self.state.clone();
            output = output.then(self.conditionally(Runs::Maybe, |walker| walker.list(arm)));
            ends.push(std::mem::replace(&mut self.state, start));
        }
        self.join_all(&ends);
        output
    }

    fn for_loop(&mut self, name: &str, values: &[RawWord], body: &[Chain]) -> Stream {
        let mut values = self.expand_all(values);
        if values.len() > MAX_ALTERNATIVES {
            self.analysis.has_unlisted_words = true;
            values = vec![Word::unknown(name)];
        }
        let (outer_jumps, reached) = (std::mem::take(&mut self.jumps), self.state.reached);
        let mut output = Stream::silent();
        for value in values {
            let pass = |walker: &mut Self| {
                walker.state.assign(name, Some(value.clone()));
                walker.list(body)
            };
            let once = !value.is_glob() && !value.is_unknown();
            output = output.then(if once { pass(self) } else { self.repeatedly(pass) });
            // A jump leads to the next pass or past the loop.
            self.join_all(&self.jumps.clone());
        }
        if !std::mem::replace(&mut self.jumps, outer_jumps).is_empty() {
            self.state.reached = reached;
        }
        output
    }

    /// Follows something that runs any number of times, with only what holds at the start of every pass.
    pub(super) fn repeatedly(&mut self, pass: impl Fn(&mut Self) -> Stream) -> Stream {
        let (outer_jumps, steps) = (std::mem::take(&mut self.jumps), self.analysis.steps.len());
        loop {
            let start = self.state.clone();
            let output = self.conditionally(Runs::Maybe, &pass);
            let mut ends = std::mem::take(&mut self.jumps);
            ends.iter_mut().chain([&mut self.state]).for_each(|end| end.reached = start.reached);
            ends.push(start.clone());
            self.join_all(&ends);
            if self.state.agrees_with(&start) || self.exhausted() {
                self.jumps = outer_jumps;
                return output.reformatted();
            }
            self.analysis.steps.truncate(steps);
        }
    }

    fn join_all(&mut self, others: &[State]) {
        self.state = others.iter().fold(std::mem::take(&mut self.state), State::join);
    }
}
