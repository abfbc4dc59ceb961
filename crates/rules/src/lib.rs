//! Rules: a subset of CEL's syntax with exact numbers, a fixed iteration order and a cost limit.
//!
//! The `cel` crate parses decimals into floats and has no cost limit, so the language lives here.

mod datum;
mod eval;
mod lex;
mod parse;
pub mod syntax;
#[cfg(test)]
mod tests;

use std::ops::Range;

use sameworld_base::error::{Error, Result};
use sameworld_base::names::{AgentId, Key};
use sameworld_base::pattern::Pattern;
use sameworld_base::value::Value;
use syntax::{Expr, Kind, Operator};

/// Before or after the proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

/// The facts that a rule can see.
pub trait Lookup {
    fn fact(&self, when: When, key: &Key) -> Result<Option<Value>>;
    /// The existing facts that match, in the order of their keys.
    fn facts(&self, when: When, pattern: &Pattern) -> Result<Vec<(Key, Value)>>;
}

/// What is wrong at one place in a rule.
#[derive(Clone, Debug)]
pub struct Fault {
    pub span: Range<usize>,
    pub message: String,
    pub hint: Option<String>,
}

impl Fault {
    pub fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { span: span.clone(), message: message.into(), hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn from_error(span: &Range<usize>, error: Error) -> Self {
        Self { span: span.clone(), message: error.message.clone(), hint: error.hint.clone() }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let mut error = Self::input(fault.message);
        error.hint = fault.hint;
        error
    }
}

#[derive(Debug)]
pub enum Outcome {
    /// The proposal changes nothing that the rule mentions.
    Unaffected,
    Holds,
    /// The place is the part that is false, and the message gives its values.
    Violated(Fault),
    Broken(Fault),
}

/// The facts that a part of a rule reads.
#[derive(Debug)]
pub enum Mention {
    Key(Key),
    Pattern(Pattern),
    /// A key that is computed, of which only the start is known in advance.
    Computed(String),
}

impl Mention {
    fn names(&self, key: &Key) -> bool {
        match self {
            Self::Key(own) => own == key,
            Self::Pattern(pattern) => pattern.matches(key.as_str()),
            Self::Computed(_) => false,
        }
    }

    fn may_name(&self, key: &Key) -> bool {
        matches!(self, Self::Computed(start) if key.as_str().starts_with(start.as_str()))
    }
}

/// A parsed rule, with the facts that it may read.
#[derive(Debug)]
pub struct Program {
    root: Expr,
    mentions: Vec<Mention>,
}

impl Program {
    pub fn parse(source: &str) -> std::result::Result<Self, Fault> {
        let root = parse::parse(source, false)?;
        let mut mentions = Vec::new();
        collect_mentions(&root, &mut mentions)?;
        Ok(Self { root, mentions })
    }

    pub fn mentions_facts(&self) -> bool {
        !self.mentions.is_empty()
    }

    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// The texts that it compares `agent` with.
    pub fn agents(&self) -> Vec<&str> {
        let mut agents = Vec::new();
        collect_agents(&self.root, &mut agents);
        agents
    }

    /// Whether it is false, whatever has changed.
    pub fn is_violated(&self, lookup: &dyn Lookup, agent: &AgentId) -> Result<bool> {
        Ok(matches!(eval::judge(&self.root, lookup, agent)?.0, Outcome::Violated(_)))
    }

    /// Judges a proposal of `agent` that changes the facts `changed`.
    pub fn judge(&self, lookup: &dyn Lookup, agent: &AgentId, changed: &[&Key]) -> Result<Outcome> {
        let any = |mentions: &[Mention], test: fn(&Mention, &Key) -> bool| {
            mentions.iter().any(|mention| changed.iter().any(|key| test(mention, key)))
        };
        let named = any(&self.mentions, Mention::names);
        if !named && !any(&self.mentions, Mention::may_name) {
            return Ok(Outcome::Unaffected);
        }
        let (outcome, consulted) = eval::judge(&self.root, lookup, agent)?;
        Ok(if named || any(&consulted, Mention::names) { outcome } else { Outcome::Unaffected })
    }
}

/// Reads the rule syntax with any name standing for a variable.
pub fn parse_constraint(source: &str) -> std::result::Result<Expr, Fault> {
    parse::parse(source, true)
}

fn collect_mentions(expr: &Expr, mentions: &mut Vec<Mention>) -> std::result::Result<(), Fault> {
    if let Kind::Read(reader, name) = &expr.kind {
        mentions.push(match name.as_text() {
            Some(text) => reader.mention(text, &name.span)?,
            _ if reader.takes_pattern() => Mention::Computed(String::new()),
            _ => Mention::Computed(known_start(name).to_owned()),
        });
    }
    expr.kind.children().into_iter().try_for_each(|child| collect_mentions(child, mentions))
}

fn collect_agents<'e>(expr: &'e Expr, agents: &mut Vec<&'e str>) {
    let children = expr.kind.children();
    let compares = matches!(
        expr.kind,
        Kind::Binary(Operator::Equal | Operator::Unequal | Operator::In, ..) | Kind::Call(..)
    );
    if compares && children.iter().any(|child| matches!(child.kind, Kind::Agent)) {
        for child in &children {
            match &child.kind {
                Kind::List(items) => agents.extend(items.iter().filter_map(Expr::as_text)),
                _ => agents.extend(child.as_text()),
            }
        }
    }
    children.into_iter().for_each(|child| collect_agents(child, agents));
}

fn known_start(expr: &Expr) -> &str {
    match &expr.kind {
        Kind::Literal(Value::String(text)) => text.strip_prefix("fact:").unwrap_or(text),
        Kind::Binary(Operator::Add, left, _) => known_start(left),
        _ => "",
    }
}
