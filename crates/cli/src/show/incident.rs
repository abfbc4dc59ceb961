//! Incidents in plain words, and the supervisor's own events.

use sameworld_core::incident::{Class, Incident, Rung};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::text::list;
use sameworld_supervisor::journal::{Step, decode};
use sameworld_supervisor::machine::Request;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::screen::{Screen, Tone};

const LISTED: usize = 8;

/// What the supervisor did about it.
pub fn response(incident: &Incident) -> String {
    let own = match (incident.class, incident.rung) {
        _ if incident.observed => "only noted, since the gate only observes",
        (Class::PlateauTrip, _) => {
            "it is stopped with a negative result; its best checkpoint is kept, and its slots are free"
        }
        (Class::SupersededKill, _) => {
            "it is stopped, at its next checkpoint if it has any, and its slots are free"
        }
        (_, Rung::Fuse) => "the node is given up, and so is all that needs it",
        (Class::TaintInvalidation, _) => "all that rests on it leaves the tree, and is made anew",
        (Class::StaleCascade, _) => "it will run again on the new snapshot",
        (Class::FalseCompletion, rung) if incident.blamed != incident.node || rung == Rung::BlameRouting => {
            "the work goes back, with what was said of it"
        }
        _ => "none of that attempt lands; it is told why and will run again",
    };
    match incident.started.as_slice() {
        [] => own.to_owned(),
        started => format!("{own}; that calls for {}", list(started, LISTED)),
    }
}

pub fn explain(screen: &mut Screen, incident: &Incident, world: &Name) {
    let Incident { node, attempt, step, class, blamed, .. } = incident;
    let title = format!(" {}: {}", place(node, *attempt, *step), incident.message);
    screen.labelled(Tone::Warning, class, title);
    let mut part = |label: &str, lines: Vec<String>| {
        for (index, line) in lines.iter().enumerate() {
            let label = format!("  {:10}", if index == 0 { label } else { "" });
            screen.labelled(Tone::Faint, label, line);
        }
    };
    let evidence =
        incident.evidence.iter().take(LISTED).map(|item| format!("{}: {}", item.subject, item.message));
    let chain = incident
        .chain
        .iter()
        .map(|link| format!("{}: {}", place(&link.node, link.attempt, link.step), link.what));
    let command =
        incident.undo.command.iter().map(|command| command.replace("$SAMEWORLD_WORLD", world.as_str()));
    part("Blamed", vec![blamed.to_string()]);
    part("Evidence", evidence.collect());
    part("How", chain.filter(|_| incident.chain.len() > 1).collect());
    part("Response", vec![format!("{}: {}", incident.rung, response(incident))]);
    part("Tainted", Vec::from_iter((!incident.tainted.is_empty()).then(|| list(&incident.tainted, LISTED))));
    part("Undo", command.chain([incident.undo.effect.clone()]).collect());
    part("MAST", Vec::from_iter(incident.mast.clone()));
}

fn place(node: &AgentId, attempt: u32, step: Option<u64>) -> String {
    let attempt = (attempt > 0).then(|| format!(", attempt {attempt}"));
    let step = step.map(|step| format!(", step {step}"));
    format!("{node}{}{}", attempt.unwrap_or_default(), step.unwrap_or_default())
}

pub fn step_text(raw: &RawValue) -> String {
    let Ok(Step::<Value> { number, observed, decided, .. }) = decode(raw) else { return String::new() };
    let kind =
        observed.as_str().or_else(|| Some(observed.as_object()?.keys().next()?.as_str())).unwrap_or_default();
    let decided = if decided.is_empty() { String::new() } else { format!(", so: {}", list(decided, LISTED)) };
    format!("{number}: {kind}{decided}")
}

pub fn request_text(raw: &RawValue) -> String {
    let because = |reason: Option<String>| reason.map(|words| format!(": {words}")).unwrap_or_default();
    match decode(raw) {
        Ok(Request::Reopen { reason, .. }) => format!("to reopen a node{}", because(reason)),
        Ok(Request::Taint { reason, .. }) => format!("to taint a node{}", because(reason)),
        Ok(Request::Extend(added)) => {
            format!("to add {}", list(added.nodes.iter().map(|node| &node.name), LISTED))
        }
        Err(_) => String::new(),
    }
}
