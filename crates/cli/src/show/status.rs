//! A world at a glance. A part with nothing to say is left out.

use sameworld_core::state::unfinished::{Stage, Unfinished};
use sameworld_core::text::{count, list};
use sameworld_engine::files::WorkStatus;
use sameworld_engine::status::{AgentStatus, Flaky, Status};

use super::{arbitration, budget, effect, evidence, facts};
use crate::screen::{Screen, Tone};

const LISTED_KEYS: usize = 5;

pub fn describe(screen: &mut Screen, status: &Status) {
    let reach = if status.only_hooks_observe { " for hooks alone" } else { "" };
    let size = format!(": {}, {} mode{reach}", count(status.events, "event"), status.mode);
    screen.labelled(Tone::Strong, format!("world {}", status.world), size);
    status.hooks_off.iter().for_each(|gap| screen.labelled(Tone::Warning, "hooks are off: ", gap));
    if let Some(run) = &status.run {
        let outcome = run.outcome.map_or("not finished", |outcome| outcome.as_str());
        screen.line(format!("a run of {} on the branch {}: {outcome}", run.plan, run.branch));
    }
    let is_idle_person = |it: &AgentStatus| it.agent.is_person() && it.seen == 0 && it.keeps.is_empty();
    let rows = Vec::from_iter(status.agents.iter().filter(|it| !is_idle_person(it)).map(agent_row));
    if !rows.is_empty() {
        screen.line("");
        screen.table(["agent", "reads", "state"], rows);
    }
    for workspace in status.workspaces.iter().filter(|workspace| !workspace.work.is_empty()) {
        screen.line("");
        screen.labelled(Tone::Strong, &workspace.folder, format!(" on {}", workspace.branch));
        screen.table(["agent", "state", "uncommitted", "stale on"], workspace.work.iter().map(work_row));
    }
    if !status.unfinished.is_empty() {
        screen.line("");
    }
    for Unfinished { agent, stage, reason, seq, .. } in &status.unfinished {
        screen.labelled(
            Tone::Warning,
            "not done",
            format!(": {agent} {} (event {seq})", pause_text(*stage, reason)),
        );
    }
    if !status.flaky.is_empty() {
        screen.line("");
    }
    for Flaky { source, receipts, failed } in &status.flaky {
        let (times, failed) = (count(receipts.len(), "time"), list(failed, LISTED_KEYS));
        screen.labelled(
            Tone::Warning,
            "flaky",
            format!(": {source} passed on a later try {times}: {failed}"),
        );
    }
    if !status.budgets.is_empty() {
        screen.line("");
        budget::statements(screen, &status.budgets);
    }
    if !status.stale_derivations.is_empty() || !status.effects.is_empty() {
        screen.line("");
        status.stale_derivations.iter().for_each(|derived| facts::stale_derivation(screen, derived));
        status.effects.iter().for_each(|open| effect::describe(screen, open));
    }
    let rulings = arbitration::scorecard(&status.rulings);
    if !status.reviews.is_empty() || !status.disputes.is_empty() || rulings.is_some() {
        screen.line("");
        status.reviews.iter().for_each(|review| evidence::review(screen, review));
        status.disputes.iter().for_each(|dispute| arbitration::dispute(screen, dispute, &status.world));
        rulings.into_iter().for_each(|line| screen.line(line));
    }
    if !status.recent_refusals.is_empty() {
        screen.line("");
        screen.spans(&[(Tone::Faint, &"latest refusals")]);
    }
    for refusal in &status.recent_refusals {
        let verb = if refusal.would_be.is_some() { "would have been refused" } else { "was refused" };
        let why =
            list(refusal.findings.iter().map(|finding| format!("{}: {}", finding.code, finding.message)), 1);
        screen.line(format!("event {}: {} {verb}, {why}", refusal.seq, refusal.agent));
    }
    let others: Vec<_> = status.worlds.iter().filter(|world| **world != status.world).collect();
    if !others.is_empty() {
        screen.line("");
        screen.line(format!("other worlds (see them with --world): {}", list(others, 20)));
    }
}

pub fn pause_text(stage: Stage, reason: &str) -> String {
    match stage {
        Stage::Announced => format!("means to stop with a failing check: {reason}"),
        Stage::Stopped => format!("stopped with a failing check: {reason}"),
        Stage::Over => format!("no longer says: {reason}"),
    }
}

fn work_row(work: &WorkStatus) -> [String; 4] {
    let presence = work.presence.map(|presence| presence.to_string()).unwrap_or_default();
    [work.agent.to_string(), presence, list(&work.files, LISTED_KEYS), list(&work.stale, LISTED_KEYS)]
}

fn agent_row(agent: &AgentStatus) -> [String; 3] {
    let remarks = [
        agent.stale.is_empty().then(|| "fresh".to_owned()),
        (!agent.stale.is_empty()).then(|| format!("stale on {}", list(&agent.stale, LISTED_KEYS))),
        (!agent.keeps.is_empty()).then(|| format!("keeps {}", list(&agent.keeps, LISTED_KEYS))),
        (agent.notices > 0).then(|| format!("{} waiting", count(agent.notices, "notice"))),
        agent.has_priority.then(|| "has priority".to_owned()),
    ];
    let state = Vec::from_iter(remarks.into_iter().flatten()).join("; ");
    [agent.agent.to_string(), agent.seen.to_string(), state]
}
