//! Slips in a policy's `[tools]` that only a server's own list of tools can show.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::pattern::{Likeness, Pattern};
use sameworld_core::policy::{Counted, Tool, ToolKind, ToolRead};
use sameworld_core::value::Value;

use sameworld_core::{Error, Result};

use super::arguments::slip_in_value;
use super::{Call, READ_RESOURCE, Rules};

/// A server's tools, by name.
pub type Offer = BTreeMap<String, Offered>;

pub struct Offered {
    /// Those that it declares.
    pub arguments: BTreeSet<String>,
    pub says_it_only_reads: bool,
}

impl Rules {
    /// Whether the server's list could show a slip that bears on `call`, even if that is no write.
    pub fn may_have_slip_for(&self, call: &Call) -> bool {
        let names = call.names(&self.server);
        let is_near = |table: &Tool| {
            !names.iter().any(|name| table.name.matches(name))
                && names.iter().any(|name| table.name.nearly_matches(name, Likeness::Faint))
        };
        let has_pattern = self.policy.tool(&names).is_some_and(|table| !table.name.is_literal());
        (has_pattern && self.policy.tools.iter().any(is_near)) || self.counts_of_server().next().is_some()
    }

    /// The entries of `counts` that are the server's bare name.
    fn counts_of_server(&self) -> impl Iterator<Item = &Counted> {
        let counts = self.policy.budgets.values().flat_map(|budget| &budget.counts);
        counts.filter(|it| !it.as_str().contains('*') && it.matches(self.server.as_str()))
    }

    /// The tables that name one tool, and apply to none of this server's. `is_named` says that a person chose
    /// the server's name, so that a table under another name is for another server. Where one was meant for a tool
    /// here, that tool gets its `effect` and `keep`.
    pub fn idle_tables(&mut self, offer: &Offer, is_named: bool) -> Vec<String> {
        let names_tool = |counted: &Counted| offer.keys().any(|tool| counted.matches(tool));
        let is_counted_by_name = !self.counts_of_server().all(names_tool);
        self.is_counted_by_name = is_counted_by_name;
        let mut slips = self.unapplied_tables(offer, is_named);
        slips.extend(self.lend_guards(offer));
        slips.extend(self.mend_kept_reads(offer));
        slips
    }

    /// The rest of such a table could allow more, and so stays unapplied.
    fn lend_guards(&mut self, offer: &Offer) -> Vec<String> {
        let (tables, mut slips) = (self.policy.tools.clone(), Vec::new());
        for table in &tables {
            for tool in self.meant_by(&table.name, offer) {
                let names = self.names_of(tool);
                let applied = self.policy.tool(&names);
                // A tool's own table replaces that of a pattern on purpose.
                if applied.is_some_and(|it| {
                    it.name == table.name || (it.name.is_literal() && !table.name.is_literal())
                }) {
                    continue;
                }
                let kind = applied.and_then(|applied| stricter_kind(table, applied, &names));
                if kind.is_none() && table.effect.is_none() && table.keep.is_empty() {
                    continue;
                }
                let Ok(name) = names[0].parse::<Pattern>() else { continue };
                let mut own = match applied {
                    Some(applied) => Tool { name, kind: kind.or(applied.kind), ..applied.clone() },
                    None => Tool { name, depends_on: None, ..table.clone() },
                };
                own.effect = own.effect.or(table.effect.clone());
                own.keep
                    .extend(Vec::from_iter(table.keep.iter().filter(|it| !own.keep.contains(it)).cloned()));
                self.policy.tools.retain(|other| other.name != own.name);
                self.policy.tools.push(own);
                slips.push(format!("{tool} gets the guards of the table for {}", table.name));
            }
        }
        slips
    }

    fn mend_kept_reads(&mut self, offer: &Offer) -> Vec<String> {
        let (mut tables, mut slips) = (self.policy.tools.clone(), Vec::new());
        for read in tables.iter_mut().flat_map(|table| &mut table.keep) {
            if let [tool] = self.meant_by(&read.tool, offer)[..]
                && tool != read.tool.as_str()
                && let Ok(meant) = tool.parse()
            {
                slips.push(format!("`keep` names {}, which is read as {tool}", read.tool));
                read.tool = meant;
            }
        }
        self.policy.tools = tables;
        slips
    }

    /// The tools that `name` matches, else those that it nearly does.
    fn meant_by<'o>(&self, name: &Pattern, offer: &'o Offer) -> Vec<&'o str> {
        let those = |is_meant: &dyn Fn(&str) -> bool| {
            let tools = offer.keys().map(String::as_str);
            Vec::from_iter(tools.filter(|tool| self.names_of(tool).iter().any(|own| is_meant(own))))
        };
        let matched = those(&|own| name.matches(own));
        if matched.is_empty() { those(&|own| name.nearly_matches(own, Likeness::Faint)) } else { matched }
    }

    fn unapplied_tables(&self, offer: &Offer, is_named: bool) -> Vec<String> {
        let names = Vec::from_iter(offer.keys().map(|tool| self.names_of(tool)));
        let mut slips = Vec::new();
        for table in self.policy.tools.iter().filter(|table| table.name.is_literal()) {
            let name = table.name.as_str();
            let why = match names.iter().find(|names| names.iter().any(|own| own == name)) {
                Some(names) => match self.policy.tool(names).filter(|applied| applied.name != table.name) {
                    Some(applied) => format!("{} names the same tool; merge the two", applied.name),
                    None => continue,
                },
                None if name.ends_with(READ_RESOURCE) => continue,
                None => match name.split_once('/').filter(|(server, _)| *server != self.server.as_str()) {
                    Some((server, tool)) if !is_named && offer.contains_key(tool) => {
                        format!("this proxy was not started with --name {server}")
                    }
                    Some(_) => continue,
                    None => format!("{} lists no such tool", self.server),
                },
            };
            slips.push(format!("the policy's table for the tool {name} does not apply here: {why}"));
        }
        slips
    }

    /// A `depends_on` that no read can meet would turn the check off, so it gives way to every read.
    pub fn widen_dependencies(&mut self, write: &Call, offer: &Offer) -> Option<String> {
        let table = self.policy.tool(&write.names(&self.server))?;
        let slip = table.depends_on.iter().flatten().find_map(|read| {
            self.slip_in_tool(read, offer).or_else(|| self.slip_in_arguments(read, table, write, offer))
        })?;
        let name = table.name.clone();
        self.policy.tools.iter_mut().find(|table| table.name == name)?.depends_on = None;
        Some(format!("`depends_on` of {name} {slip}, so {} depends on every read", write.tool))
    }

    /// A `keep` that reads the wrong thing would keep nothing, and no wider reading can stand in for it.
    pub fn require_sound_keeps(&self, write: &Call, offer: &Offer) -> Result<()> {
        let Some(table) = self.policy.tool(&write.names(&self.server)) else { return Ok(()) };
        match table.keep.iter().find_map(|read| self.slip_in_arguments(read, table, write, offer)) {
            Some(slip) => Err(Error::input(format!("`keep` of {} {slip}", write.tool))
                .hint("ask a person to correct that tool's table in the policy")),
            None => Ok(()),
        }
    }

    fn matched_by<'o>(&self, name: &Pattern, offer: &'o Offer) -> Vec<(&'o String, &'o Offered)> {
        offer.iter().filter(|(tool, _)| self.names_of(tool).iter().any(|own| name.matches(own))).collect()
    }

    fn slip_in_tool(&self, read: &ToolRead, offer: &Offer) -> Option<String> {
        if self.names_of(READ_RESOURCE).iter().any(|name| read.tool.matches(name)) {
            return None;
        }
        let meant = self.matched_by(&read.tool, offer);
        // A server need not list all that it serves.
        let is_declared = self.policy.tools.iter().any(|table| {
            table.kind == Some(ToolKind::Read)
                && table.name.matches(read.tool.as_str())
                && table.name.is_literal()
        });
        if meant.is_empty() {
            return (!is_declared)
                .then(|| format!("names {}, which is no tool of {}", read.tool, self.server));
        }
        let is_read = |(tool, offered): &(&String, &Offered)| {
            self.kind_of(&call_of(tool), || offered.says_it_only_reads) == ToolKind::Read
        };
        (!meant.iter().any(is_read)).then(|| format!("names {}, which is no read", read.tool))
    }

    fn slip_in_arguments(
        &self,
        read: &ToolRead,
        table: &Tool,
        write: &Call,
        offer: &Offer,
    ) -> Option<String> {
        let (reads, writes) = (self.matched_by(&read.tool, offer), self.matched_by(&table.name, offer));
        let declared = writes.iter().flat_map(|(_, offered)| &offered.arguments);
        let is_all = declared.clone().next().is_some();
        let known = declared.chain(write.arguments.keys()).map(String::as_str).collect();
        read.arguments.iter().flatten().find_map(|(name, value)| {
            let lacks_it = |(_, it): &(_, &Offered)| !it.arguments.is_empty() && !it.arguments.contains(name);
            if !reads.is_empty() && reads.iter().all(lacks_it) {
                return Some(format!("names the argument {name}, which {} does not take", read.tool));
            }
            let Value::String(text) = value else { return None };
            slip_in_value(name, text, &known, is_all)
        })
    }

    fn names_of(&self, tool: &str) -> [String; 3] {
        call_of(tool).names(&self.server)
    }
}

fn call_of(tool: &str) -> Call {
    Call { tool: tool.to_owned(), arguments: BTreeMap::new() }
}

/// The `kind` of a `table` that misspells a tool's `names`, if it guards more than that of the pattern which applies.
fn stricter_kind(table: &Tool, applied: &Tool, names: &[String]) -> Option<ToolKind> {
    if applied.name.is_literal() || names.iter().any(|name| table.name.matches(name)) {
        return None;
    }
    // A read is made again, which only a close likeness makes safe.
    let is_close = names.iter().any(|name| table.name.nearly_matches(name, Likeness::Typo));
    table.kind.filter(|kind| match kind {
        ToolKind::Write => applied.kind != Some(ToolKind::Write),
        ToolKind::Read => is_close && applied.kind == Some(ToolKind::Pass),
        ToolKind::Pass => false,
    })
}
