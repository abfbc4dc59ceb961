//! Groups, conditions, loops and functions.

use std::rc::Rc;

use super::parser::{Parser, ends_word, is_name, is_name_character};
use super::tree::{Body, Chain, Command, List, Part};

impl Parser<'_> {
    pub fn at_compound(&self) -> bool {
        let openers = ["{", "[[", "if", "while", "until", "for", "case", "function"];
        self.peek() == Some('(') || openers.iter().any(|opener| self.at_keyword(opener))
    }

    pub fn compound(&mut self) -> Option<Body> {
        if self.rest.starts_with("((") {
            return Some(Body::Test(vec![vec![self.arithmetic()?]]));
        }
        if self.eat("(") {
            let list = self.list()?;
            return self.require(")").map(|()| Body::Subshell(list));
        }
        match self.take_while(|c| !ends_word(c)) {
            "{" => self.list_until("}").map(Body::Group),
            "[[" => self.test(),
            "if" => self.branches(),
            "for" => self.for_loop(),
            "case" => self.case(),
            "function" => {
                self.skip_blanks();
                let name = self.take_while(|c| !ends_word(c));
                self.function(name)
            }
            _ => {
                let mut list = self.list_until("do")?;
                list.extend(self.list_until("done")?);
                Some(Body::Loop(list))
            }
        }
    }

    /// What follows a function's name.
    pub fn function(&mut self, name: &str) -> Option<Body> {
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.require(")")?;
        }
        self.skip_lines().filter(|()| self.at_compound())?;
        Some(Body::Function { name: name.to_owned(), body: Rc::new(self.command()?) })
    }

    fn list_until(&mut self, closer: &str) -> Option<List> {
        let list = self.list().filter(|list| !list.is_empty())?;
        self.require_keyword(closer).map(|()| list)
    }

    fn test(&mut self) -> Option<Body> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Some(Body::Test(words));
            } else if self.at_word() {
                words.push(self.word()?);
            } else {
                self.next_character().filter(|operator| *operator != ';')?;
            }
        }
    }

    fn branches(&mut self) -> Option<Body> {
        let mut branches = vec![(self.list_until("then")?, self.list()?)];
        while self.eat_keyword("elif") {
            branches.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.eat_keyword("else") { self.list()? } else { Vec::new() };
        self.require_keyword("fi").map(|()| Body::If { branches, otherwise })
    }

    fn for_loop(&mut self) -> Option<Body> {
        self.skip_blanks();
        if self.rest.starts_with("((") {
            let header = Command { body: self.compound()?, redirects: Vec::new() };
            let mut list = vec![Chain { first: vec![header], rest: Vec::new(), background: false }];
            list.extend(self.loop_body()?);
            return Some(Body::Loop(list));
        }
        let name = Some(self.take_while(is_name_character)).filter(|name| is_name(name))?.to_owned();
        self.skip_lines()?;
        let mut values = Vec::new();
        if self.eat_keyword("in") {
            self.skip_blanks();
            while self.at_word() {
                values.push(self.word()?);
                self.skip_blanks();
            }
        } else {
            values.push(vec![Part::Opaque { source: "$@".to_owned(), inner: Vec::new() }]);
        }
        Some(Body::For { name, values, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Option<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        self.require_keyword("do")?;
        self.list_until("done")
    }

    fn case(&mut self) -> Option<Body> {
        self.skip_blanks();
        let (mut words, mut arms) = (vec![self.required_word()?], Vec::new());
        self.skip_lines()?;
        self.require_keyword("in")?;
        self.skip_lines()?;
        while !self.eat_keyword("esac") {
            self.eat("(");
            loop {
                self.skip_blanks();
                words.push(self.required_word()?);
                self.skip_blanks();
                if !self.eat("|") {
                    break;
                }
            }
            self.require(")")?;
            arms.push(self.list()?);
            // Arms that fall through (`;&`, `;;&`) are not understood.
            (self.eat(";;") || self.at_keyword("esac")).then_some(())?;
            self.skip_lines()?;
        }
        Some(Body::Case { words, arms })
    }
}
