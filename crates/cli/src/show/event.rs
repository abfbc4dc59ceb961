//! One line for each event.

use sameworld_core::event::{Body, Commit, Event, Reading};
use sameworld_core::state::budgets::Transfer;
use sameworld_core::text::{count, list};
use sameworld_core::verdict::Verdict;
use sameworld_core::work::Note;

use super::{arbitration, budget, evidence, short};
use crate::screen::{Screen, Tone};

const LISTED: usize = 4;

pub fn describe(screen: &mut Screen, event: &Event) {
    let tone = match event.body {
        Body::Commit(_) => Tone::Good,
        Body::Refusal(_) | Body::Incident(_) | Body::Unfinished(_) => Tone::Warning,
        _ => Tone::Plain,
    };
    screen.spans(&[
        (Tone::Faint, &format!("{:>5}  {}  ", event.seq, event.time)),
        (Tone::Strong, &format!("{:12} ", event.agent)),
        (tone, &format!("{:9} ", event.body.kind())),
        (Tone::Plain, &summary(&event.body)),
    ]);
}

pub fn summary(body: &Body) -> String {
    match body {
        Body::Policy(adoption) => format!("adopted from {}", adoption.file),
        Body::Read(reading) => reading_summary(reading),
        Body::Forget { keys, .. } if keys.is_empty() => "its whole view".to_owned(),
        Body::Waiver { keys } if keys.is_empty() => "has gone".to_owned(),
        Body::Forget { keys, .. } | Body::Waiver { keys } => list(keys, LISTED),
        Body::Commit(commit) => commit_summary(commit),
        Body::Refusal(refusal) => format!("{}: {}", refusal.verdict.verdict, first_finding(&refusal.verdict)),
        Body::Hold(hold) => budget::hold_text(hold),
        Body::BudgetReset { budget } => budget.to_string(),
        Body::Effect(effect) => format!("{}: {}", effect.key, effect.status),
        Body::Run(run) => match run.outcome {
            Some(outcome) => format!("ended {outcome} at commit {}", short(&run.commit)),
            None => format!("began {} at commit {}", run.plan, short(&run.commit)),
        },
        Body::Plan(_) => "is frozen, with its thresholds".to_owned(),
        Body::Step(raw) => super::incident::step_text(raw),
        Body::Request(raw) => super::incident::request_text(raw),
        Body::Opened(opened) => {
            format!("{} and {}", count(opened.files.len(), "file"), count(opened.folders.len(), "listing"))
        }
        Body::Attempt(assignment) => {
            format!("{} on tree {}", assignment.attempt, short(&assignment.snapshot))
        }
        Body::Abandon { saved: Some(reference) } => {
            format!("nothing landed; its files are kept at {reference}")
        }
        Body::Abandon { saved: None } => "nothing landed".to_owned(),
        Body::Outdate { keys, cause } => format!("{}: {}", list(keys, LISTED), cause.reason),
        Body::Receipt(receipt) => {
            format!("{} {} on tree {}", receipt.source, evidence::result(receipt), short(&receipt.tree))
        }
        Body::Probe(writes) => list(
            writes.iter().map(|write| match write.after.content() {
                Some(value) => format!("{} is {}", write.key, value.preview()),
                None => format!("{} does not exist", write.key),
            }),
            LISTED,
        ),
        Body::Handoff(step) => super::handoff::step_text(step),
        Body::Withdrawal { source } => source.clone(),
        Body::Review(review) | Body::Approval(review) => {
            format!("{}: {}", review.id, list(review.items.iter().map(|item| &item.message), 1))
        }
        Body::Dispute(dispute) => arbitration::dispute_text(dispute),
        Body::Retraction(dispute) => format!("no longer disputes {}", dispute.finding.id),
        Body::Ruling(ruling) => arbitration::ruling_text(ruling),
        Body::Change(change) => {
            let files = change.files.iter().map(|step| format!("{} {}", step.verb(), step.path));
            let undoes = change.undoes.map(|event| format!(", undoing event {event}")).unwrap_or_default();
            format!("{} ({}{undoes})", list(files, LISTED), change.via)
        }
        Body::Observation(seen) => list(seen.notes.iter().map(note_summary), LISTED),
        Body::Compaction(compaction) => format!("archived the events up to {}", compaction.through),
        Body::Expiry(views) => {
            let agents = list(views.iter().map(|it| &it.agent), LISTED);
            format!("{} of {agents}", count(views.len(), "old view"))
        }
        Body::Unfinished(pause) => super::status::pause_text(pause.stage, &pause.reason),
        Body::Observing(true) => "hooks refuse nothing".to_owned(),
        Body::Observing(false) => "hooks follow the policy".to_owned(),
        Body::Incident(incident) => {
            format!("{} for {} ({}): {}", incident.class, incident.node, incident.rung, incident.message)
        }
    }
}

fn note_summary(note: &Note) -> String {
    match note {
        Note::Found { path, .. } => format!("found {path}"),
        Note::Touched { path, .. } => format!("{path} is unchanged"),
        Note::Listed { path, .. } => format!("{path} is uncommitted"),
        Note::Settled(path) => format!("{path} is clean"),
        Note::Swept { path, .. } => format!("stages {path}"),
        Note::Released { path, .. } => format!("released {path}"),
        Note::Saw { path, sight: Some(_), .. } => format!("view of {path}"),
        Note::Saw { path, .. } => format!("forgot {path}"),
        Note::Owes { path, debt: Some(_), .. } => format!("overwrote {path} unseen"),
        Note::Owes { path, .. } => format!("{path} is in order again"),
        Note::Notice(notice) => format!("a notice about {}", notice.subject),
        Note::Workspace(workspace) => format!("on {}", workspace.branch),
        Note::Seat { agent, seat } => format!("{agent} works on {}", seat.branch),
        Note::Began(call) => format!("began call {}", call.id),
        Note::Ended { call } => format!("ended call {call}"),
        Note::Dropped { agent, call } => format!("call {call} of {agent} never reported"),
        Note::Stashed { commit } => format!("stashed {}", short(commit)),
        Note::LostContext => "lost its context".to_owned(),
        Note::Prompted => "was prompted".to_owned(),
        Note::Briefed => "was briefed".to_owned(),
        Note::Held => "was held".to_owned(),
        Note::Done => "is done".to_owned(),
        Note::HandedOver { to } => format!("left its work to {to}"),
        Note::Presence(presence) => presence.to_string(),
    }
}

fn reading_summary(reading: &Reading) -> String {
    let facts = match &reading.pattern {
        Some(pattern) => vec![format!("listed {pattern}")],
        None if !reading.contracts.is_empty() => reading.contracts.iter().cloned().collect(),
        None => reading.facts.iter().map(|(key, version)| format!("{key} v{version}")).collect(),
    };
    let notices = reading.notices.iter().map(|notice| format!("a notice about {}", notice.subject));
    list(facts.into_iter().chain(notices), LISTED)
}

fn commit_summary(commit: &Commit) -> String {
    let mut parts: Vec<String> = commit.undoes.iter().map(|event| format!("undid event {event}")).collect();
    parts.extend(commit.act.clone());
    for landing in commit.landing.iter() {
        parts.push(format!("landed tree {}", short(&landing.tree)));
        parts.extend(landing.changes.iter().map(|change| format!("{} {}", change.verb(), change.path)));
    }
    parts.extend(commit.writes.iter().map(|write| match write.after.content() {
        Some(value) => format!("{} = {}", write.key, value.preview()),
        None => format!("deleted {}", write.key),
    }));
    parts.extend(commit.spends.iter().map(|charge| format!("spent {} of {}", charge.amount, charge.budget)));
    parts.extend(commit.keep.iter().map(|key| format!("keeps {key}")));
    parts.extend(commit.hold.iter().map(budget::hold_text));
    if let Some(Transfer { amount, budget, from, to }) = &commit.transfer {
        parts.push(format!("moved {amount} of {budget} from {from} to {to}"));
    }
    parts.extend(commit.effect.iter().map(|effect| format!("claimed the effect {}", effect.key)));

    let mut text = list(parts, LISTED);
    text.extend(commit.derivation.as_ref().map(|_| " [derived]"));
    text.extend(commit.verdict.staged.then_some(" [staged]"));
    if let Some(decision) = commit.verdict.would_be {
        text += &format!(" [would be {decision}: {}]", first_finding(&commit.verdict));
    }
    text
}

fn first_finding(verdict: &Verdict) -> String {
    list(verdict.findings().map(|finding| format!("{} {}", finding.code, finding.message)), 1)
}
