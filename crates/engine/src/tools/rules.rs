//! What a policy makes of the calls to one server.

use sameworld_core::names::{Label, Name};
use sameworld_core::pattern::Likeness;
use sameworld_core::policy::{Policy, Tool, ToolKind, ToolRead};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};

use super::answer::compared;
use super::call::as_id;
use super::{Call, bill};

pub struct Rules {
    pub policy: Policy,
    pub server: Name,
    /// The server has no tool of its own name, so in `counts` that name stands for all of them.
    pub(super) is_counted_by_name: bool,
}

impl Rules {
    pub fn new(policy: Policy, server: Name) -> Self {
        Self { policy, server, is_counted_by_name: false }
    }

    /// The names by which a budget may count it, the full one first.
    pub(super) fn billed_names(&self, call: &Call) -> Vec<String> {
        let server = self.is_counted_by_name.then(|| self.server.to_string());
        call.names(&self.server).into_iter().chain(server).collect()
    }

    fn table_of(&self, call: &Call) -> Option<&Tool> {
        self.policy.tool(&call.names(&self.server))
    }

    /// The server is asked only where the policy is silent. A tool that says nothing of itself is taken to write.
    pub fn kind_of(&self, call: &Call, says_it_only_reads: impl FnOnce() -> bool) -> ToolKind {
        match self.table_of(call).map_or_else(|| self.nearly_named_kind(call), |table| table.kind) {
            Some(ToolKind::Pass) => ToolKind::Pass,
            _ if call.is_of_resource() => ToolKind::Read,
            Some(kind) => kind,
            None if says_it_only_reads() => ToolKind::Read,
            None => ToolKind::Write,
        }
    }

    /// A read that is taken for a write would never be watched, nor a write that is taken for a read.
    fn nearly_named_kind(&self, call: &Call) -> Option<ToolKind> {
        let names = call.names(&self.server);
        let is_near =
            |table: &&Tool| names.iter().any(|name| table.name.nearly_matches(name, Likeness::Typo));
        self.policy.tools.iter().find(is_near)?.kind.filter(|kind| *kind != ToolKind::Pass)
    }

    /// Whether a budget pays for it.
    pub fn is_counted(&self, call: &Call) -> Result<bool> {
        Ok(!call.is_of_resource() && !bill(&self.policy, &self.billed_names(call))?.spends.is_empty())
    }

    pub(crate) fn is_effect(&self, call: &Call) -> bool {
        self.table_of(call).is_some_and(|table| table.effect.is_some())
    }

    /// `None` for a call that is no effect.
    pub fn effect_key(&self, call: &Call) -> Result<Option<Label>> {
        let Some(names) = self.table_of(call).and_then(|table| table.effect.as_ref()) else {
            return Ok(None);
        };
        let lacking =
            || Error::input(format!("it runs once for each {}, which this call lacks", names.join(" and ")));
        call.effect_key(&self.server, names).ok_or_else(lacking)?.map(Some)
    }

    /// A `depends_on` covers a read if all the arguments that it names are the same.
    pub(super) fn depends_on(&self, write: &Call, read: &Call) -> bool {
        let covers = |dependency: &ToolRead| {
            let wanted = dependency.arguments.as_ref().map(|template| write.fill(template));
            read.names(&self.server).iter().any(|name| dependency.tool.matches(name))
                && wanted
                    .iter()
                    .flatten()
                    .all(|(name, value)| read.arguments.get(name).map(as_id) == Some(as_id(value)))
        };
        let dependencies = self.table_of(write).and_then(|table| table.depends_on.as_ref());
        dependencies.is_none_or(|all| all.iter().any(covers))
    }

    /// The part of a read's answer that counts.
    pub fn compared(&self, read: &Call, answer: Value) -> Value {
        compared(answer, self.table_of(read).map_or(&[], |table| &table.ignore))
    }

    /// The reads whose changed fields become obligations of `write`.
    pub fn keeps(&self, write: &Call) -> &[ToolRead] {
        self.table_of(write).map_or(&[], |table| &table.keep)
    }
}
