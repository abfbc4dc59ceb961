//! The worlds, what waits for a person, and one world at a glance.

use std::cmp::Reverse;

use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::event::RunOutcome;
use sameworld_core::names::Name;
use sameworld_core::text::{list, shell_operand, shell_word};
use sameworld_engine::world_summary::{Waiting, WorldSummary};
use sameworld_engine::{Site, World};
use sameworld_supervisor::control::RunControl;
use serde_json::{Value, json};

use super::{Reader, some};
use crate::log_index::line;

const RECENT_CASES: usize = 5;

/// A supervisor that is killed cannot log that, so the log alone would say `running` for ever.
pub(super) fn is_abandoned(world: &mut World, summary: &WorldSummary, site: Option<&Site>) -> Result<bool> {
    let is_unfinished = summary.run.as_ref().is_some_and(|run| run.outcome.is_none());
    let is_left = is_unfinished && site.is_some_and(|site| RunControl::is_left(site, world.name()));
    // It may have ended since the glance.
    Ok(is_left && world.world_summary()?.head == summary.head)
}

pub(super) fn heading(
    name: &Name,
    WorldSummary { head, mode, run }: &WorldSummary,
    is_abandoned: bool,
) -> Value {
    let run = run.as_ref().map(|run| {
        let unfinished = if is_abandoned { "interrupted" } else { "running" };
        let state = run.outcome.map_or(unfinished, RunOutcome::as_str);
        json!({"plan": run.plan, "branch": run.branch, "state": state, "nodes": run.nodes.len()})
    });
    json!({"name": name, "events": head.seq, "time": head.time, "mode": mode, "run": run})
}

/// The newest first.
pub fn worlds(world: &mut World, names: Vec<Name>, site: Option<&Site>) -> Result<Value> {
    let (mut all, mut needs) = (Vec::new(), Vec::new());
    for name in names {
        world.switch_to(&name);
        let summary = world.world_summary()?;
        let is_abandoned = is_abandoned(world, &summary, site)?;
        all.push((name, summary, is_abandoned, world.waiting()?));
    }
    all.sort_on(|(_, summary, ..)| Reverse(summary.head.time));
    let latest_run = all.iter().position(|(_, summary, ..)| summary.run.is_some());
    for (index, (name, summary, is_abandoned, Waiting { reviews, disputes, effects })) in
        all.iter().enumerate()
    {
        let mut need = |kind: &str, subject: &str, text: String, command: Option<String>| {
            needs.push(json!({"world": name, "kind": kind, "subject": subject, "text": line(&text), "command": command}));
        };
        for review in reviews {
            let items = list(review.items.iter().map(|item| &item.message), 2);
            need("review", &review.id, format!("{}: {items}", review.agent), None);
        }
        for dispute in disputes {
            let text = format!("{} disputes {}: {}", dispute.by, dispute.finding.summary, dispute.grounds());
            need("dispute", &dispute.finding.id, text, None);
        }
        for effect in effects {
            let text = format!("{} claimed {} and never said whether it happened", effect.agent, effect.key);
            let command =
                format!("sameworld effect show --world {name} {}", shell_operand(effect.key.as_str()));
            need("effect", effect.key.as_str(), text, Some(command));
        }
        // An older run that fell short is history.
        if let Some(run) = summary.run.as_ref().filter(|_| latest_run == Some(index))
            && (*is_abandoned || run.outcome == Some(RunOutcome::Incomplete))
        {
            let text = if *is_abandoned { "lost its supervisor" } else { "ended with work undone" };
            let command = format!("sameworld run {} --resume --world {name}", shell_word(&run.plan));
            need("run", name.as_str(), format!("The latest run {text}"), Some(command));
        }
    }
    Ok(json!({
        "worlds": some(&all, |(name, summary, is_abandoned, _)| heading(name, summary, *is_abandoned)),
        "needs": some(needs, |need| need),
    }))
}

impl Reader<'_> {
    pub(super) fn overview(&mut self) -> Result<Value> {
        let (status, log_index) = (sameworld_workspace::status(self.world)?, &*self.log_index);
        let excused = log_index.excused.values().map(|(count, latest)| {
            let case = log_index.mark(latest.seq).and_then(|mark| mark.case).unwrap_or(latest.seq);
            json!({"count": count, "latest": latest, "case": case})
        });
        let behind = status.agents.iter().filter(|agent| !agent.stale.is_empty());
        let behind = behind.map(|agent| (&agent.agent, list(&agent.stale, 4)));
        let hooked = status.workspaces.iter().flat_map(|workspace| &workspace.work);
        let hooked =
            hooked.filter(|work| !work.stale.is_empty()).map(|work| (&work.agent, list(&work.stale, 4)));
        Ok(json!({
            "tally": log_index.tally,
            "statuses": log_index.run_history.as_ref().map(|run| {
                Vec::from_iter(run.nodes.iter().filter_map(|life| Some(life.history.last()?.1)))
            }),
            "budgets": some(&status.budgets, |budget| json!({
                "name": budget.name,
                "total": budget.total,
                "roles": some(&budget.quotas, |(role, balance)| json!({"role": role, "balance": balance})),
            })),
            "excused": Vec::from_iter(excused),
            "recent": Vec::from_iter(log_index.cases.iter().rev().take(RECENT_CASES)),
            "behind": some(behind.chain(hooked), |(agent, stale)| json!({"agent": agent, "stale": line(&stale)})),
            "outdated": some(&status.stale_derivations, |stale| json!({"key": stale.key, "reason": line(&stale.cause.reason)})),
        }))
    }
}
