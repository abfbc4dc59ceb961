//! The syntax tree.

use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) type List = Vec<Chain>;
pub(crate) type Pipeline = Vec<Command>;
pub(crate) type RawWord = Vec<Part>;

/// Pipelines joined by `&&` and `||`.
pub(crate) struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Connector {
    And,
    Or,
}

pub(crate) struct Command {
    pub body: Body,
    pub redirects: Vec<Redirect>,
}

pub(crate) enum Body {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<RawWord>,
    },
    Subshell(List),
    Group(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    /// `while`, `until` and `for ((…))`: the condition, then the body.
    Loop(List),
    For {
        name: String,
        values: Vec<RawWord>,
        body: List,
    },
    Case {
        words: Vec<RawWord>,
        arms: Vec<List>,
    },
    /// `[[ … ]]` and `(( … ))`.
    Test(Vec<RawWord>),
    Function {
        name: String,
        body: Rc<Command>,
    },
}

pub(crate) struct Assignment {
    pub name: String,
    pub value: RawWord,
}

pub(crate) struct Redirect {
    pub descriptor: u32,
    pub target: Target,
}

pub(crate) enum Target {
    Read(RawWord),
    Replace(RawWord),
    Append(RawWord),
    /// `>&`: another descriptor, `-`, or a file.
    Duplicate(RawWord),
    HereString(RawWord),
    /// Filled in when the parser reaches the end of the line.
    HereDocument(Rc<OnceCell<RawWord>>),
}

pub(crate) enum Part {
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        quoted: bool,
    },
    Substitution {
        list: List,
        quoted: bool,
    },
    /// `<(…)` and `>(…)`.
    Process(List),
    /// An expansion whose value is not followed, with the expansions inside it.
    Opaque {
        source: String,
        inner: Vec<Part>,
    },
}
