//! What the proxy should know of an MCP server's tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::collections::Gather;
use crate::document::Item;
use crate::error::{Error, Result};
use crate::pattern::Pattern;
use crate::spelled_enum;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: Pattern,
    /// `None` leaves it to the server's annotation.
    pub kind: Option<ToolKind>,
    pub ignore: Vec<Pattern>,
    /// `None` is every read.
    pub depends_on: Option<Vec<ToolRead>>,
    pub keep: Vec<ToolRead>,
    /// The arguments that make an effect's key. An empty list is all of them.
    pub effect: Option<Vec<String>>,
}

spelled_enum! {
    pub enum ToolKind {
        Read = "read",
        Write = "write",
        Pass = "pass",
    }
}

/// A read that goes with a write. An argument `"{name}"` stands for the write's argument of that name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRead {
    pub tool: Pattern,
    pub arguments: Option<BTreeMap<String, Value>>,
    /// The only fields to keep. An empty list is all that the write changed.
    pub fields: Vec<Pattern>,
}

impl Policy {
    /// A table with the tool's own name comes first, and then the longest pattern.
    pub fn tool(&self, names: &[String]) -> Option<&Tool> {
        let matching = self.tools.iter().filter(|tool| names.iter().any(|name| tool.name.matches(name)));
        matching.max_by_key(|tool| (tool.name.is_literal(), tool.name.as_str().len()))
    }
}

impl Tool {
    pub(super) fn read(table: &Item) -> Result<Self> {
        let fields = table.fields(&["kind", "ignore", "depends_on", "keep", "effect"])?;
        let reads =
            |item: &Item, is_kept| item.items().iter().map(|it| ToolRead::read(it, is_kept)).collect();
        let effect = |item: &Item| match item.is_flag() {
            true => Ok(item.flag()?.then(Vec::new)),
            false => item.texts().map(Some),
        };
        let mut tool = Self {
            name: table.parse_key()?,
            kind: fields.optional("kind", Item::parse)?,
            ignore: fields.optional("ignore", Item::parse_each)?.unwrap_or_default(),
            depends_on: fields.optional("depends_on", |item| reads(item, false))?,
            keep: fields.optional("keep", |item| reads(item, true))?.unwrap_or_default(),
            effect: fields.optional("effect", effect)?.flatten(),
        };
        if let Some(item) = ["depends_on", "keep", "effect"].iter().find_map(|key| fields.get(key))
            && *tool.kind.get_or_insert(ToolKind::Write) != ToolKind::Write
        {
            let error = Error::input(format!("`{}` is for a tool that writes", item.key()));
            return Err(item.blame_key(error.hint("remove it, or `kind`")));
        }
        match fields.get("ignore").filter(|_| tool.kind.is_some_and(|kind| kind != ToolKind::Read)) {
            Some(item) => Err(item.blame_key(
                Error::input("`ignore` is for a tool that reads").hint("move it to the table of that tool"),
            )),
            None => Ok(tool),
        }
    }
}

impl ToolRead {
    fn read(item: &Item, is_kept: bool) -> Result<Self> {
        let read = match item.is_table() {
            false => Self { tool: item.parse()?, arguments: None, fields: Vec::new() },
            true => {
                let known: &[_] =
                    if is_kept { &["tool", "arguments", "fields"] } else { &["tool", "arguments"] };
                let fields = item.fields(known)?;
                let argument = |entry: &Item| entry.storable().map(|value| (entry.key().to_owned(), value));
                Self {
                    tool: fields.required("tool", "\"get_order\"")?.parse()?,
                    arguments: fields
                        .optional("arguments", |all| all.entries()?.iter().map(argument).try_gather())?,
                    fields: fields.optional("fields", Item::parse_each)?.unwrap_or_default(),
                }
            }
        };
        if is_kept && !read.tool.is_literal() {
            return Err(item.blame(Error::input("`keep` names one tool to call, not a pattern")));
        }
        Ok(read)
    }
}
