//! The `freshness` layer: does all that the agent saw still hold?

use std::collections::BTreeMap;

use super::Case;
use crate::error::Result;
use crate::files::{Drift, FileChange};
use crate::names::Key;
use crate::proposal::Intent;
use crate::resource::Resource;
use crate::state::facts::{Fact, Write, write_of};
use crate::state::lineage::Staleness;
use crate::state::views::{Moved, describe};
use crate::text::{shell_operand, shell_word};
use crate::verdict::{Code, Decision, Finding, Judgement, Layer};

const RUN_AGAIN: &str = "run again on a fresh snapshot";

pub fn judge(case: &Case) -> Result<Judgement> {
    let (mut findings, mut on_failure) = (Vec::new(), Decision::Repair);
    let (stale_files, notes) = stale_files(case)?;
    if let Intent::Undo { event, writes } = &case.proposal.intent {
        findings.extend(
            writes.iter().zip(&case.writes).filter_map(|(undone, now)| undo_conflict(*event, undone, now)),
        );
        on_failure = Decision::Reject;
    } else {
        findings.extend(case.comparison.moved.values().map(|moved| stale_read(case, moved)));
        findings.extend(
            case.writes.iter().filter(|write| is_blind(case, write)).map(|write| blind_write(case, write)),
        );
        findings.extend(stale_derivations(case)?);
        findings.extend(stale_files);
        findings.extend(case.intent().stale_outside().into_iter().flatten().cloned());
    }
    if findings.is_empty() {
        findings.extend(priority_held(case)?);
        on_failure = Decision::Repair;
    }
    let has_snapshot = case.landing().is_some() && case.attempt.is_some();
    let has_compared = case.intent().stale_outside().is_some();
    if case.view.is_empty() && case.writes.is_empty() && !has_snapshot && !has_compared {
        return Ok(Judgement::not_established(Layer::Freshness));
    }
    let mut judgement = Judgement::checked(Layer::Freshness, findings, on_failure).with_notes(notes);
    judgement.result.reads =
        case.attempt.as_ref().filter(|_| has_snapshot).map(|it| it.assignment.reads.method());
    Ok(judgement)
}

/// `sameworld VERB OPERAND`, for the view that was refused.
fn command(case: &Case, verb: &str, operand: &str) -> String {
    if case.landing().is_some() {
        return RUN_AGAIN.to_owned();
    }
    let view = case.viewer.view.as_ref().map(|view| format!("--view={} ", shell_word(view.as_str())));
    format!("sameworld {verb} {}{}", view.unwrap_or_default(), shell_operand(operand))
}

fn about_fact(code: Code, key: &Key, now: &Fact, message: String, fix: String) -> Finding {
    let finding =
        Finding::new(code, Resource::Fact(key.clone()), message, fix).caused_by(now.by.clone(), now.seq);
    Finding { current: now.value.is_short().then(|| now.into()), ..finding }
}

fn stale_read(case: &Case, moved: &Moved) -> Finding {
    let (looked, fix) = match &moved.missed_by {
        Some(pattern) => (format!("listed {pattern}"), command(case, "list", pattern.as_str())),
        None => ("read it".to_owned(), command(case, "get", moved.key.as_str())),
    };
    about_fact(
        Code::StaleRead,
        &moved.key,
        &moved.now,
        format!("{} after you {looked}", moved.describe()),
        fix,
    )
}

fn is_blind(case: &Case, write: &Write) -> bool {
    let is_in_view = |key| case.view.seen.contains_key(key) || case.comparison.moved.contains_key(key);
    let was_read = case.policy.spellings(&write.key).any(is_in_view);
    // A node's views are cleared for each attempt, but what it landed before is still its own.
    let is_earlier_output = case.attempt.as_ref().is_some_and(|attempt| {
        write.before.seq < attempt.seq
            && write.before.by.as_ref().is_some_and(|by| by.family() == case.agent().family())
    });
    // Writing a quantity in a unit that it lacks still replaces it in the others.
    let is_shadow = write.after.converted.as_ref().is_some_and(|conversion| {
        write_of(&case.writes, &conversion.from).is_some_and(|lead| lead.before.exists)
    });
    write.is_change() && write.before.exists && !was_read && !is_earlier_output && !is_shadow
}

fn blind_write(case: &Case, write: &Write) -> Finding {
    let Write { key, before, .. } = write;
    let message = format!("{key} already holds {}, which you have not read", before.value.preview());
    about_fact(Code::BlindWrite, key, before, message, command(case, "get", key.as_str()))
}

fn stale_derivations(case: &Case) -> Result<Vec<Finding>> {
    let mut staleness = Staleness::new(&case.facts);
    let mut findings = Vec::new();
    for (key, fact) in case.comparison.derived.iter().filter(|(key, _)| !case.recomputed.contains(key)) {
        let Some(cause) = staleness.of(fact)? else { continue };
        let fix = match case.landing() {
            Some(_) => format!("run again once {key} is recomputed; name the node that makes it in `after`"),
            None => format!(
                "recompute {key} with --derived, or wait until its author has; if you do not use it: {}",
                command(case, "forget", key.as_str())
            ),
        };
        let message = format!("{key} is derived and stale: {}", cause.reason);
        findings.push(
            Finding::new(Code::StaleDerivation, Resource::Fact(key.clone()), message, fix)
                .caused_by(cause.by, cause.seq),
        );
    }
    Ok(findings)
}

/// What landed since the node's snapshot and is in its way, and then what it read and is not.
fn stale_files(case: &Case) -> Result<(Vec<Finding>, Vec<Finding>)> {
    let Some((landing, attempt)) = case.landing().zip(case.attempt.as_ref()) else {
        return Ok(Default::default());
    };
    let mut drift = Drift::default();
    let mut landed_at = BTreeMap::new();
    for landed in case.state.landings_after(attempt.seq)? {
        drift.absorb(&attempt.assignment.reads, &landed.changes);
        landed_at.extend(landed.changes.into_iter().map(|change| (change.path, landed.seq)));
    }
    let read = drift.read().map(|change| (&change.path, (change, "")));
    let overwritten = case.own_files().filter_map(|own| drift.overwritten_by(own));
    let stale: BTreeMap<_, _> = read
        .chain(overwritten.map(|change| (&change.path, (change, ", and your work would overwrite that"))))
        .collect();
    let reads = &attempt.assignment.reads;
    let harmless = drift.all().filter(|change| reads.covers(change) && !stale.contains_key(&change.path));
    let note = |change: &FileChange| {
        let message = format!("{} was {} after your snapshot", change.path, change.verb());
        let note = Finding::new(
            Code::FileChanged,
            Resource::File(change.path.clone()),
            message,
            "nothing, unless your work relies on it",
        );
        Finding { by: Some(change.by.clone()), ..note }
    };
    let notes = harmless.map(note).collect();
    let contracts = landing.stale_contracts.iter().map(|(id, how)| {
        let file = id.match_indices('#').find_map(|(end, _)| drift.change_of(&id[..end].into()));
        let finding = Finding::new(
            Code::StaleRead,
            Resource::Contract(id.clone()),
            format!("{id} changed after your snapshot: {how}"),
            RUN_AGAIN,
        );
        Finding { by: file.map(|change| change.by.clone()), ..finding }
    });
    let findings = stale.into_iter().map(|(path, (change, consequence))| {
        let message = format!("{path} was {} after your snapshot{consequence}", change.verb());
        let finding = Finding::new(Code::StaleRead, Resource::File(path.clone()), message, RUN_AGAIN);
        finding.caused_by(Some(change.by.clone()), landed_at.get(path).copied().unwrap_or_default())
    });
    Ok((findings.chain(contracts).collect(), notes))
}

fn undo_conflict(event: u64, undone: &Write, now: &Write) -> Option<Finding> {
    let (key, current) = (&now.key, &now.before);
    (current.content() != undone.after.content()).then(|| {
        let message =
            format!("{key} {} after event {event}", describe(undone.after.content(), current.content()));
        let fix = match now.is_change() {
            true => format!("undo event {} first, or propose the value that you want", current.seq),
            false => format!("{key} already has its old value; propose any others that you want back"),
        };
        about_fact(Code::UndoConflict, key, current, message, fix)
    })
}

/// Nodes are left out: their supervisor orders their landings.
fn priority_held(case: &Case) -> Result<Option<Finding>> {
    let facts = case.changed_keys().into_iter().map(|key| (key.clone(), Resource::Fact(key.clone())));
    let files = case.intent().contested_files().into_iter();
    let changed: Vec<_> = facts.chain(files.map(|(key, path)| (key, Resource::File(path.clone())))).collect();
    if changed.is_empty() || case.attempt.is_some() {
        return Ok(None);
    }
    let own_rank =
        case.state.streak(case.agent())?.and_then(|streak| streak.turn).map_or(u64::MAX, |turn| turn.rank);
    let turns = case.state.turns(case.now)?;
    Ok(turns.iter().filter(|(turn, _)| turn.rank < own_rank).find_map(|(turn, streak)| {
        let (key, resource) = changed.iter().find(|(key, _)| streak.covers(key))?;
        let message =
            format!("{} keeps losing the race for {}, so it goes first", streak.agent, resource.name());
        let wait = humantime::format_duration(turn.length());
        let read = match resource {
            Resource::Fact(_) => command(case, "get", key.as_str()),
            _ => format!("read {} again", resource.name()),
        };
        let fix = format!("wait a moment ({wait} at most), then: {read}");
        let finding = Finding::new(Code::PriorityHeld, resource, message, fix);
        Some(finding.caused_by(Some(streak.agent.clone()), turn.rank))
    }))
}
