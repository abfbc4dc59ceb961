//! Reads and checks the policy tables of `sameworld.toml` or of a plan.

use std::collections::{BTreeMap, BTreeSet};

use super::check::read_files;
use super::{Budget, Check, Constraint, Counted, Policy, Probe, Role, Rule, Tool};
use crate::amount::Amount;
use crate::collections::Gather;
use crate::document::{Document, Fields, Item};
use crate::error::{Error, Result};
use crate::names::{AgentId, Key, Label, Name};
use crate::pattern::Likeness;
use crate::rules::{Mention, Program};
use crate::state::budgets::UNASSIGNED;
use crate::text::suggest;
use crate::verdict::Layer;

pub const TABLES: [&str; 11] = [
    "gate",
    "roles",
    "budgets",
    "rules",
    "coherence",
    "quantities",
    "checks",
    "probes",
    "constraints",
    "tools",
    "land",
];

impl Policy {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let document = Document::parse(file, text)?;
        Self::default().overlaid_with(&document.root().fields(&TABLES)?)
    }

    /// Adds the policy tables of `root`. A role, budget, rule or check replaces one of the same name.
    pub fn overlaid_with(mut self, root: &Fields) -> Result<Self> {
        for entry in root.entries_of("roles")? {
            self.roles.insert(entry.parse_key()?, read_role(&entry)?);
        }
        let inherited = Vec::from_iter(self.budgets.keys().cloned());
        for entry in root.entries_of("budgets")? {
            require_no_near_namesake(&entry, &inherited)?;
            self.budgets.insert(entry.parse_key()?, read_budget(&entry)?);
        }
        for entry in root.entries_of("checks")? {
            self.checks.insert(entry.parse_key()?, Check::read(&entry)?);
        }
        for entry in root.entries_of("probes")? {
            self.probes.extend([Probe::read(&entry)?]);
        }
        for entry in root.entries_of("constraints")? {
            self.constraints.extend([Constraint::read(&entry)?]);
        }
        let tools = root.entries_of("tools")?.iter().map(Tool::read).collect::<Result<_>>()?;
        replace_namesakes(&mut self.tools, tools, |tool| tool.name.as_str());
        self.read_coherence(root)?;
        let mut names = BTreeSet::new();
        let rules = root
            .items_of("rules")
            .iter()
            .map(|item| read_rule(item, &mut names, &self.probes))
            .collect::<Result<_>>()?;
        replace_namesakes(&mut self.rules, rules, |rule| &rule.name);
        if let Some(land) = root.get("land")
            && let Some(patterns) = land.fields(&["sequences"])?.get("sequences")
        {
            self.land.sequences.0.extend(read_files(patterns)?.0);
        }
        if let Some(gate) = root.get("gate") {
            self.read_gate(gate)?;
        }
        Ok(self)
    }

    fn read_gate(&mut self, table: &Item) -> Result<()> {
        let fields = table.fields(&["mode", "default_role", "require", "freshness", "on_error"])?;
        self.gate.on_error = fields.optional("on_error", Item::parse)?.unwrap_or(self.gate.on_error);
        self.gate.freshness = fields.optional("freshness", Item::parse)?.or(self.gate.freshness);
        if let Some(mode) = fields.get("mode") {
            self.gate.mode = mode.parse()?;
        }
        if let Some(layers) = fields.get("require") {
            self.gate.require = layers.parse_each::<Layer>()?.into_iter().gather();
        }
        if let Some(item) = fields.get("default_role") {
            let role: Name = item.parse()?;
            if !self.roles.contains_key(&role) {
                let hint = suggest(role.as_str(), self.roles.keys());
                return Err(item.blame(Error::input(format!("there is no role `{role}`")).hint(hint)));
            }
            self.gate.default_role = Some(role);
        }
        Ok(())
    }
}

/// A plan's limit would otherwise stand unused beside the one that it was to replace.
fn require_no_near_namesake(budget: &Item, inherited: &[Name]) -> Result<()> {
    let name = budget.key();
    match inherited.iter().find(|other| Likeness::Ending.holds(name, other.as_str())) {
        Some(near) if inherited.iter().all(|other| other.as_str() != name) => {
            let error = Error::input(format!("this does not replace the policy's budget `{near}`"));
            Err(budget.blame_key(error.hint(format!("write `{near}`, or a name that is less like it"))))
        }
        _ => Ok(()),
    }
}

fn replace_namesakes<T>(all: &mut Vec<T>, new: Vec<T>, name: impl Fn(&T) -> &str) {
    let names: BTreeSet<&str> = new.iter().map(&name).gather();
    all.retain(|old| !names.contains(name(old)));
    all.extend(new);
}

fn read_role(table: &Item) -> Result<Role> {
    let fields = table.fields(&["agents", "write"])?;
    let agents = match fields.get("agents") {
        Some(agents) => agents.patterns()?,
        None => vec![table.parse_key()?],
    };
    Ok(Role { agents, write: fields.optional("write", Item::scope)? })
}

fn read_budget(table: &Item) -> Result<Budget> {
    let fields = table.fields(&["limit", "quotas", "counts"])?;
    let limit = fields.required("limit", "20")?.amount()?;
    let mut quotas = BTreeMap::new();
    let mut total = Amount::ZERO;
    for entry in fields.entries_of("quotas")? {
        let (holder, amount) = (entry.parse_key::<AgentId>()?, entry.amount()?);
        if holder.as_str() == UNASSIGNED {
            let error = Error::input(format!("`{UNASSIGNED}` is what the quotas leave of the limit"));
            return Err(entry.blame_key(error.hint("remove this quota")));
        }
        total = total.plus(amount).map_err(|error| entry.blame(error))?;
        if total > limit {
            let error = Error::input(format!("the quotas sum to {total} here, past the limit of {limit}"));
            return Err(entry.blame(error.hint("lower a quota or raise the limit")));
        }
        quotas.insert(holder, amount);
    }
    Ok(Budget { limit, quotas, counts: fields.optional("counts", Counted::read_all)?.unwrap_or_default() })
}

fn read_rule(table: &Item, names: &mut BTreeSet<Label>, probes: &BTreeMap<Key, Probe>) -> Result<Rule> {
    let fields = table.fields(&["name", "require", "fix"])?;
    let name_item = fields.required("name", "\"within-cap\"")?;
    let name: Label = name_item.parse()?;
    if !names.insert(name.clone()) {
        return Err(name_item.blame(Error::input(format!("two rules are named `{name}`")).hint("rename one")));
    }
    let source = fields.required("require", "'fact(\"total\") <= 100'")?;
    let require = source.text()?;
    let program =
        Program::parse(require).map_err(|fault| source.blame_within(fault.span.clone(), fault.into()))?;
    if !program.mentions_facts() {
        let error = Error::input("this rule mentions no fact, so it would never run");
        return Err(source.blame(error.hint("name a fact with fact(\"KEY\") or facts(\"PATTERN\")")));
    }
    // It would read as absent for ever, and the rule would guard nothing.
    for mention in program.mentions() {
        if let Mention::Key(key) = mention
            && Probe::is_needed_for(key)
            && !probes.contains_key(key)
        {
            let hint = format!("declare it under `[probes]`; {}", suggest(key.as_str(), probes.keys()));
            return Err(source.blame(Error::input(format!("there is no probe for {key}")).hint(hint)));
        }
    }
    let fix = fields.optional("fix", Item::text)?.map(str::to_owned);
    Ok(Rule { name: name.to_string(), require: require.to_owned(), fix })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::{VALUE_BYTES, VALUE_DEPTH};

    fn overlaid(base: &str, plan: &str) -> Result<Policy> {
        let plan = Document::parse("plan", plan)?;
        Policy::parse("p", base)?.overlaid_with(&plan.root().fields(&TABLES)?)
    }

    fn network(name: &str, prefix: &str) -> String {
        format!("[coherence.{name}]\nkind = 'identity'\nprefix = '{prefix}'\n")
    }

    fn quantity(name: &str, key: &str) -> String {
        format!("[quantities.{name}]\nfacts = {{ '{key}' = 1, {name}_mm = 0.001 }}\n")
    }

    #[test]
    fn a_plan_replaces_what_has_the_same_name() {
        let rule =
            |name: &str, key: &str| format!("[[rules]]\nname = '{name}'\nrequire = 'has(\"{key}\")'\n");
        let base =
            [rule("a", "x"), rule("b", "x"), network("n", "n."), network("m", "m."), quantity("q", "k")];
        let plan = [rule("a", "y"), network("n", "m."), network("m", "n."), quantity("q", "k")];
        let policy =
            overlaid(&(base.concat() + "[tools.t]\n[tools.u]"), &(plan.concat() + "[tools.t]")).unwrap();
        let rules = Vec::from_iter(policy.rules.iter().map(|rule| format!("{} {}", rule.name, rule.require)));
        assert_eq!(rules, [r#"b has("x")"#, r#"a has("y")"#]);
        assert!(policy.tools.iter().map(|tool| tool.name.as_str()).eq(["u", "t"]));
        assert_eq!((policy.coherence["n"].prefix.as_str(), policy.quantities.len()), ("m.", 1));
    }

    #[test]
    fn a_fact_has_one_network_or_quantity() {
        let base =
            [network("a", "a."), network("b", "b.x."), network("c", "c."), quantity("q", "q.m")].concat();
        let variables =
            "[coherence.n]\nkind = 'constraints'\nprefix = 'n.'\nvariables = { 'v.w' = [1], v.w = [2] }";
        for (plan, cause) in [
            (network("n", "b."), "`n` and `b` overlap"),
            (network("n", "b.x.y"), "`n` and `b` overlap"),
            (network("n", "q."), "q.m belongs to both `n` and `q`"),
            (quantity("n", "b.x.1"), "b.x.1 belongs to both `n` and `b`"),
            (quantity("n", "q.m"), "q.m belongs to both `n` and `q`"),
            (quantity("n", "outside:port"), "a probe's answer"),
            ("[quantities.n]\nfacts = { 'v.w' = 1, v.w = 2, u = 3 }".into(), "v.w is listed twice"),
            (variables.into(), "`v.w` is declared twice"),
        ] {
            let error = overlaid(&base, &plan).map(drop).unwrap_err().to_string();
            assert!(error.starts_with("plan:") && error.contains(cause), "{error}");
        }
        let policy = overlaid(&base, &(network("n", "b.y.") + &quantity("r", "q.mm"))).unwrap();
        assert_eq!((policy.coherence.len(), policy.quantities.len()), (4, 2));
    }

    #[test]
    fn a_policy_that_could_not_be_loaded_again_is_refused() {
        let deep = |depth: usize| {
            let list = "[".repeat(depth) + &"]".repeat(depth);
            format!("[tools.a]\nkeep = {{ tool = 'b', arguments = {{ x = {list} }} }}")
        };
        let long = |bytes: usize| {
            let choice = "a".repeat(bytes - 2);
            format!("[coherence.a]\nvariables.x = ['{choice}']\nkind = 'constraints'\nprefix = 'a.'")
        };
        for (fits, too_much) in
            [(deep(VALUE_DEPTH), deep(VALUE_DEPTH + 1)), (long(VALUE_BYTES), long(VALUE_BYTES + 1))]
        {
            let policy = Policy::parse("p", &fits).unwrap();
            assert!(
                serde_json::from_str::<Policy>(&serde_json::to_string(&policy).unwrap()).unwrap() == policy
            );
            let error = Policy::parse("p", &too_much).map(drop).unwrap_err().to_string();
            assert!(error.starts_with("p:2:") && error.contains("at most"), "{error}");
        }
    }
}
