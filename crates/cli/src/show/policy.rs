//! The policy in force.

use sameworld_core::policy::{FILE_NAME, Part, Policy, Probe, Tool, ToolRead};
use sameworld_core::text::{list, shell_word};
use sameworld_verify::handoff::constraint_line;

use crate::screen::Screen;

pub fn describe(screen: &mut Screen, file: Option<&str>, policy: &Policy) {
    let Some(file) = file else {
        return screen.line(format!(
            "No policy is in force: only freshness is checked. A {FILE_NAME} adds roles, budgets and rules."
        ));
    };
    screen.line(format!("From {file}, in {} mode.", policy.gate.mode));
    if !policy.gate.require.is_empty() {
        screen.line(format!("required layers: {}", list(&policy.gate.require, usize::MAX)));
    }
    for (name, role) in &policy.roles {
        let others =
            if policy.gate.default_role.as_ref() == Some(name) { " and all without a role" } else { "" };
        let write = role.write.as_ref().map_or("anything".to_owned(), ToString::to_string);
        screen.line(format!("role {name}: {}{others} may write {write}", list(&role.agents, usize::MAX)));
    }
    for (name, budget) in &policy.budgets {
        let quotas: String =
            budget.quotas.iter().map(|(holder, amount)| format!(", {amount} for {holder}")).collect();
        screen.line(format!("budget {name}: {}{quotas}", budget.limit));
    }
    for (name, check) in &policy.checks {
        let words: Vec<_> = check.run.iter().map(|word| shell_word(word)).collect();
        let remark = if check.required { "" } else { " (not required)" };
        screen.line(format!("check {name}{remark}: {}", words.join(" ")));
    }
    for (key, probe) in &policy.probes {
        screen.line(format!("probe {key}: {}", probe_text(probe)));
    }
    for tool in &policy.tools {
        screen.line(format!("tool {}: {}", tool.name, tool_text(tool)));
    }
    for (id, constraint) in &policy.constraints {
        screen.block("", &format!("constraint {}", constraint_line(id, constraint)));
    }
    for (name, network) in &policy.coherence {
        screen.line(format!("coherence {name}: {} under {}", network.kind, network.prefix));
    }
    for (name, quantity) in &policy.quantities {
        let source = quantity.source.as_ref().map(|source| format!("; only {source} changes it"));
        let facts = list(quantity.facts.keys(), usize::MAX);
        screen.line(format!("quantity {name}: {facts}{}", source.unwrap_or_default()));
    }
    for rule in &policy.rules {
        screen.line(format!("rule {}:", rule.name));
        screen.block("  ", rule.require.trim());
    }
}

fn tool_text(tool: &Tool) -> String {
    let names = |reads: &[ToolRead]| match reads {
        [] => "nothing".to_owned(),
        reads => list(reads.iter().map(|read| &read.tool), usize::MAX),
    };
    let parts = [
        Some(tool.kind.map_or("as its server says", |kind| kind.as_str()).to_owned()),
        (!tool.ignore.is_empty()).then(|| format!("ignores {}", list(&tool.ignore, usize::MAX))),
        tool.depends_on.as_deref().map(|reads| format!("depends on {}", names(reads))),
        (!tool.keep.is_empty()).then(|| format!("keeps {}", names(&tool.keep))),
        tool.effect.as_ref().map(|_| "an effect".to_owned()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}

fn probe_text(probe: &Probe) -> String {
    match probe {
        Probe::File { file, part: Part::Hash } => format!("the hash of {file}"),
        Probe::File { file, part: Part::Lines } => format!("the number of lines in {file}"),
        Probe::File { file, part: Part::Match(pattern) } => format!("the first match of {pattern} in {file}"),
        Probe::File { file, part: Part::Value { path, .. } } => {
            format!("the value at .{} in {file}", path.join("."))
        }
        Probe::Run { command, .. } => {
            format!("the output of {}", Vec::from_iter(command.iter().map(|word| shell_word(word))).join(" "))
        }
        Probe::Fact(key) => format!("the fact {key}"),
    }
}
