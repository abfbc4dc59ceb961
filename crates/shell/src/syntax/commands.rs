//! Lists, pipelines, simple commands and redirections.

use std::rc::Rc;

use super::parser::{Parser, PendingDocument, is_name, is_name_character};
use super::tree::{
    Assignment, Body, Chain, Command, Connector, List, Part, Pipeline, RawWord, Redirect, Target,
};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

impl Parser<'_> {
    /// Stops before whatever closes the list.
    pub fn list(&mut self) -> Option<List> {
        let mut list = Vec::new();
        loop {
            self.skip_lines()?;
            if self.at_list_end() {
                return Some(list);
            }
            let mut chain = self.chain()?;
            chain.background = self.eat("&");
            let ended = chain.background || self.at_list_end() || self.eat(";") || self.peek() == Some('\n');
            list.push(ended.then_some(chain)?);
        }
    }

    fn at_list_end(&self) -> bool {
        self.rest.is_empty()
            || [")", ";;", ";&"].iter().any(|end| self.rest.starts_with(end))
            || CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    fn chain(&mut self) -> Option<Chain> {
        let mut chain = Chain { first: self.pipeline()?, rest: Vec::new(), background: false };
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                return Some(chain);
            };
            self.skip_lines()?;
            chain.rest.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        loop {
            if self.eat_keyword("time") {
                self.eat_keyword("-p");
            } else if !self.eat_keyword("!") {
                break;
            }
        }
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Some(commands)
    }

    pub fn command(&mut self) -> Option<Command> {
        self.skip_blanks();
        if self.at_list_end() || self.at_keyword("coproc") {
            return None;
        }
        self.nested(|parser| {
            if !parser.at_compound() {
                return parser.simple_command();
            }
            let mut command = Command { body: parser.compound()?, redirects: Vec::new() };
            while parser.redirect(&mut command.redirects)? {}
            Some(command)
        })
    }

    fn simple_command(&mut self) -> Option<Command> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let start = self.rest;
        loop {
            if self.redirect(&mut redirects)? {
                continue;
            }
            if !self.at_word() {
                break;
            }
            match words.is_empty().then(|| self.assigned_name()).flatten() {
                Some((name, plain)) => {
                    let value = self.word_or_array()?;
                    let value =
                        if plain { value } else { vec![Part::Opaque { source: name.clone(), inner: value }] };
                    assignments.push(Assignment { name, value });
                }
                None => words.push(self.argument()?),
            }
        }
        let source = self.since(start).trim_end();
        if words.len() == 1 && assignments.is_empty() && self.peek() == Some('(') {
            return Some(Command { body: self.function(source)?, redirects });
        }
        (!source.is_empty()).then_some(Command { body: Body::Simple { assignments, words }, redirects })
    }

    /// Consumes `NAME=`, or `NAME+=` or `NAME[KEY]=`, which are not plain.
    fn assigned_name(&mut self) -> Option<(String, bool)> {
        let start = self.rest;
        let name = self.take_while(is_name_character);
        let plain = self.peek() == Some('=');
        if self.eat("[") {
            self.take_while(|c| is_name_character(c) || c == '$' || c == '"');
            self.eat("]");
        }
        if is_name(name) && (self.eat("=") || self.eat("+=")) {
            return Some((name.to_owned(), plain));
        }
        self.rest = start;
        None
    }

    /// A word, which for `local` and its like may be `NAME=(…)`.
    fn argument(&mut self) -> Option<RawWord> {
        let start = self.rest;
        let mut word = self.word()?;
        if self.since(start).ends_with('=') && self.peek() == Some('(') {
            word.extend(self.word_or_array()?);
        }
        Some(word)
    }

    fn word_or_array(&mut self) -> Option<RawWord> {
        let start = self.rest;
        if !self.eat("(") {
            return self.word();
        }
        let mut inner = Vec::new();
        self.skip_lines()?;
        while self.at_word() {
            inner.extend(self.word()?);
            self.skip_lines()?;
        }
        self.require(")")?;
        Some(vec![Part::Opaque { source: self.since(start).to_owned(), inner }])
    }

    /// Adds the redirection that comes next, if one does.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Option<bool> {
        self.skip_blanks();
        let start = self.rest;
        let digits = self.take_while(|c| c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
        let operator = operators.into_iter().find(|operator| self.rest.starts_with(operator));
        let Some(operator) =
            operator.filter(|it| !self.at_word() && (digits.is_empty() || !it.starts_with('&')))
        else {
            self.rest = start;
            return Some(false);
        };
        self.eat(operator);
        self.skip_blanks();
        let word = self.required_word()?;
        let descriptor =
            if digits.is_empty() { u32::from(!operator.starts_with('<')) } else { digits.parse().ok()? };
        let target = match operator {
            "<<<" => Target::HereString(word),
            "<<" | "<<-" => self.announce_document(&word, operator == "<<-")?,
            "<" => Target::Read(word),
            "<&" | ">&" => Target::Duplicate(word),
            ">>" | "&>>" | "<>" => Target::Append(word),
            _ => Target::Replace(word),
        };
        redirects.push(Redirect { descriptor, target });
        Some(true)
    }

    fn announce_document(&mut self, word: &RawWord, strips_tabs: bool) -> Option<Target> {
        let delimiter = word.iter().map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        });
        let text = Rc::default();
        self.pending.push(PendingDocument {
            delimiter: delimiter.collect::<Option<_>>()?,
            quoted: word.iter().any(|part| matches!(part, Part::Quoted(_))),
            strips_tabs,
            text: Rc::clone(&text),
        });
        Some(Target::HereDocument(text))
    }
}
