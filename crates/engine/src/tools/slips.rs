//! Slips in a policy's `[tools]` that only a server's own list of tools can show.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::pattern::{Likeness, Pattern};
use sameworld_core::policy::{Tool, ToolKind, ToolRead};
use sameworld_core::value::Value;

use super::{Call, READ_RESOURCE, Rules};

/// A server's tools, each with the arguments that it declares.
pub type Offer = BTreeMap<String, BTreeSet<String>>;

impl Rules {
    /// The tables that name one tool, and apply to none of this server's. `is_named` says that a person chose
    /// the server's name, so that a table under another name is for another server. Where one was meant for a tool
    /// here, that tool gets its `effect` and `keep`.
    pub fn idle_tables(&mut self, offer: &Offer, is_named: bool) -> Vec<String> {
        let mut slips = self.unapplied_tables(offer, is_named);
        slips.extend(self.lend_guards(offer));
        slips.extend(self.mend_kept_reads(offer));
        slips
    }

    /// The rest of such a table could allow more, and so stays unapplied.
    fn lend_guards(&mut self, offer: &Offer) -> Vec<String> {
        let (tables, mut slips) = (self.policy.tools.clone(), Vec::new());
        for table in tables.iter().filter(|table| table.effect.is_some() || !table.keep.is_empty()) {
            for tool in self.meant_by(&table.name, offer) {
                let names = self.names_of(tool);
                let applied = self.policy.tool(&names);
                // A tool's own table replaces that of a pattern on purpose.
                if applied.is_some_and(|it| {
                    it.name == table.name || (it.name.is_literal() && !table.name.is_literal())
                }) {
                    continue;
                }
                let Ok(name) = names[0].parse::<Pattern>() else { continue };
                let mut own = match applied {
                    Some(applied) => Tool { name, ..applied.clone() },
                    None => Tool { name, depends_on: None, ..table.clone() },
                };
                own.effect = own.effect.or(table.effect.clone());
                own.keep
                    .extend(Vec::from_iter(table.keep.iter().filter(|it| !own.keep.contains(it)).cloned()));
                self.policy.tools.retain(|other| other.name != own.name);
                self.policy.tools.push(own);
                slips.push(format!("{tool} gets the `effect` and `keep` of the table for {}", table.name));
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
        let slip = table.depends_on.iter().flatten().find_map(|read| self.slip_in(read, offer))?;
        let name = table.name.clone();
        self.policy.tools.iter_mut().find(|table| table.name == name)?.depends_on = None;
        Some(format!("`depends_on` of {name} {slip}, so {} depends on every read", write.tool))
    }

    fn slip_in(&self, read: &ToolRead, offer: &Offer) -> Option<String> {
        let is_meant = |tool: &str| self.names_of(tool).iter().any(|name| read.tool.matches(name));
        let meant = Vec::from_iter(offer.iter().filter(|(tool, _)| is_meant(tool)).map(|(_, takes)| takes));
        // A server need not list all that it serves.
        let is_declared = self.policy.tools.iter().any(|table| {
            table.kind == Some(ToolKind::Read)
                && table.name.matches(read.tool.as_str())
                && table.name.is_literal()
        });
        if meant.is_empty() && !is_declared && !is_meant(READ_RESOURCE) {
            return Some(format!("names {}, which is no tool of {}", read.tool, self.server));
        }
        read.arguments.iter().flatten().find_map(|(name, value)| {
            if !meant.is_empty() && meant.iter().all(|takes| !takes.is_empty() && !takes.contains(name)) {
                return Some(format!("names the argument {name}, which {} does not take", read.tool));
            }
            let lacks_braces = matches!(value, Value::String(text) if text == name);
            lacks_braces.then(|| format!("has \"{name}\" where \"{{{name}}}\" would stand for the argument"))
        })
    }

    fn names_of(&self, tool: &str) -> [String; 3] {
        Call { tool: tool.to_owned(), arguments: BTreeMap::new() }.names(&self.server)
    }
}
