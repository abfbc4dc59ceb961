//! Disputes, which anybody may raise, and rulings, which are a person's.

use std::collections::BTreeSet;

use sameworld_core::event::Body;
use sameworld_core::ids::TreeId;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::state::rulings::{Cited, Dispute, Judged, Ruling};
use sameworld_core::text::short_digest;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result, limits};
use sameworld_engine::{World, require_person};
use sameworld_reports::arbitration::{Arbitration, Finding};
use sameworld_reports::report::{Place, Stance};
use sameworld_store::Durability;

use super::CheckedSource;

#[derive(Clone, Copy)]
pub struct Decision<'a> {
    pub agent: &'a AgentId,
    pub subject: &'a str,
    pub ruling: Judged,
    pub reason: Option<&'a str>,
}

fn checked(reason: Option<&str>) -> Result<Option<String>> {
    let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
    if reason.is_some_and(|reason| reason.chars().count() > limits::REASON_CHARS) {
        return Err(Error::input(format!("a reason has at most {} characters", limits::REASON_CHARS)));
    }
    Ok(reason.map(str::to_owned))
}

fn first_reported(arbitration: &Arbitration, finding: &Finding) -> Option<Timestamp> {
    let confirms =
        |seq| finding.sources.iter().any(|voice| voice.receipt == seq && voice.stance == Stance::Confirm);
    let receipts = arbitration.reports.iter().flat_map(|heard| &heard.receipt);
    receipts.filter(|receipt| confirms(receipt.seq)).map(|receipt| receipt.time).min()
}

/// The same dispute again changes nothing, so its authors are told once.
pub fn dispute(
    world: &mut World,
    by: &AgentId,
    finding: &Finding,
    reason: Option<&str>,
    add_evidence: impl FnOnce(&mut World) -> Result<Option<String>>,
) -> Result<Dispute> {
    if finding.is_ruled {
        let error = Error::not_permitted(format!("{} is settled: {}", finding.id, finding.reason));
        return Err(error.hint("only a person can `sameworld resolve` it again"));
    }
    let dispute = Dispute {
        finding: finding.cite(),
        by: by.clone(),
        reason: checked(reason)?,
        evidence: add_evidence(world)?,
    };
    if dispute.grounds().is_empty() {
        return Err(Error::input("a dispute needs grounds").hint("add --reason TEXT or --evidence FILE"));
    }
    world.change(Durability::Synced, |ledger| {
        let is_new = !ledger.state().disputes()?.contains(&dispute);
        is_new.then(|| ledger.record(by, Body::Dispute(dispute.clone()))).transpose()?;
        Ok(dispute)
    })
}

pub fn retract_dispute(world: &mut World, by: &AgentId, id: &str) -> Result<Dispute> {
    world.change(Durability::Synced, |ledger| {
        let mut own = ledger.state().disputes()?.into_iter().filter(|dispute| dispute.by == *by);
        let none = || {
            Error::not_found(format!("{by} has no open dispute of `{id}`"))
                .hint("`sameworld status` lists them")
        };
        let dispute = own.find(|dispute| dispute.finding.fingerprints.contains(id)).ok_or_else(none)?;
        withdraw_its_evidence(ledger, by, &dispute)?;
        ledger.record(by, Body::Retraction(dispute.clone()))?;
        Ok(dispute)
    })
}

/// A disputed finding can be ruled on even after its code has changed. For a miss, `subject` is a place.
pub fn rule(
    world: &mut World,
    checked_source: &CheckedSource,
    arbitration: &Arbitration,
    decision: &Decision,
) -> Result<Ruling> {
    let Decision { agent, subject, ruling, reason } = *decision;
    require_person(agent, "resolve")?;
    let (reason, tree) = (checked(reason)?, arbitration.tree.clone());
    let disputes = world.inspect(|ledger, _| ledger.state().disputes())?;
    let (finding, reported) = match (ruling, arbitration.find(subject)) {
        (Judged::Missed, _) => (missed(checked_source, &tree, &subject.parse()?)?, None),
        (_, Ok(finding)) => (finding.cite(), first_reported(arbitration, finding)),
        (_, Err(unknown)) => {
            let mut disputed = disputes.iter().map(|dispute| &dispute.finding);
            (disputed.find(|cited| cited.id == subject).ok_or(unknown)?.clone(), None)
        }
    };
    let ruling = world.change(Durability::Synced, |ledger| {
        let ended = disputes.iter().filter(|it| !it.finding.fingerprints.is_disjoint(&finding.fingerprints));
        ended.clone().try_for_each(|dispute| withdraw_its_evidence(ledger, agent, dispute))?;
        let ruling = Ruling { finding, ruling, tree, reason, reported, time: ledger.now() };
        ledger.record(agent, Body::Ruling(ruling.clone()))?;
        Ok(ruling)
    })?;
    checked_source
        .lasting_world()?
        .map(|mut lasting| lasting.record(agent, Body::Ruling(ruling.clone())))
        .transpose()?;
    Ok(ruling)
}

/// It has served its purpose, and would otherwise be a stale report in every later arbitration.
fn withdraw_its_evidence(ledger: &mut Ledger, agent: &AgentId, dispute: &Dispute) -> Result<()> {
    dispute
        .evidence
        .iter()
        .try_for_each(|source| ledger.record(agent, Body::Withdrawal { source: source.clone() }))
}

fn missed(checked_source: &CheckedSource, tree: &TreeId, place: &Place) -> Result<Cited> {
    if checked_source.repository.mode_of(tree, &place.path)?.is_none() {
        return Err(
            Error::not_found(format!("the tree has no {}", place.path)).hint("write the path from its top")
        );
    }
    let content = checked_source
        .repository
        .blobs()?
        .find(&format!("{tree}:{}", place.path), limits::KEPT_FILE_BYTES)?;
    let whole = content.filter(|bytes| (bytes.len() as u64) < limits::KEPT_FILE_BYTES);
    let length = whole.map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').count());
    if let Some(((_, last), length)) = place.lines.zip(length)
        && last as usize > length.max(1)
    {
        return Err(Error::not_found(format!("{} has no line {last}", place.path))
            .hint(format!("its last is {length}")));
    }
    let id = short_digest(&["missed", tree, &place.to_string()]);
    Ok(Cited {
        fingerprints: BTreeSet::from([id.clone()]),
        id,
        summary: place.to_string(),
        authors: BTreeSet::new(),
    })
}
