//! A recursive-descent parser for bash's grammar.
//!
//! tree-sitter-bash 0.25 is not used because it misreads common lines without reporting an error: in
//! `a | b | c`, newline, `rm x 2>&1` it takes `rm` for an argument of `c`, and it splits `$a/$b.c` in two.

mod commands;
mod compounds;
mod parser;
mod tree;
mod words;

pub(crate) use parser::{is_name, parse};
pub(crate) use tree::{Assignment, Body, Chain, Command, Connector, Part, RawWord, Redirect, Target};
