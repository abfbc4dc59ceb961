//! Disputes, which anybody may raise, and rulings, which are a person's.

use std::collections::BTreeSet;

use sameworld_core::event::Body;
use sameworld_core::names::AgentId;
use sameworld_core::state::rulings::{Cited, Dispute, Judged, Ruling};
use sameworld_core::text::short_digest;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result, limits};
use sameworld_evidence::arbitration::{Arbitration, Finding};
use sameworld_evidence::report::{Place, Stance};
use sameworld_store::Durability;

use crate::World;
use crate::world::require_person;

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

impl World {
    /// The same dispute again changes nothing, so its authors are told once.
    pub fn dispute(
        &mut self,
        by: &AgentId,
        finding: &Finding,
        reason: Option<&str>,
        evidence: Option<String>,
    ) -> Result<Dispute> {
        let dispute = Dispute { finding: finding.cite(), by: by.clone(), reason: checked(reason)?, evidence };
        if dispute.grounds().is_empty() {
            return Err(Error::input("a dispute needs grounds").hint("add --reason TEXT or --evidence FILE"));
        }
        self.change(Durability::Synced, |ledger| {
            let is_new = !ledger.state().disputes()?.contains(&dispute);
            is_new.then(|| ledger.record(by, Body::Dispute(dispute.clone()))).transpose()?;
            Ok(dispute)
        })
    }

    pub fn retract_dispute(&mut self, by: &AgentId, id: &str) -> Result<Dispute> {
        self.change(Durability::Synced, |ledger| {
            let mut own = ledger.state().disputes()?.into_iter().filter(|dispute| dispute.by == *by);
            let none = || {
                Error::not_found(format!("{by} has no open dispute of `{id}`"))
                    .hint("`sameworld status` lists them")
            };
            let dispute = own.find(|dispute| dispute.finding.fingerprints.contains(id)).ok_or_else(none)?;
            ledger.record(by, Body::Retraction(dispute.clone()))?;
            Ok(dispute)
        })
    }

    /// A disputed finding can be ruled on even after its code has changed.
    pub fn rule(
        &mut self,
        agent: &AgentId,
        arbitration: &Arbitration,
        id: &str,
        ruling: Judged,
        reason: Option<&str>,
    ) -> Result<Ruling> {
        require_person(agent, "resolve")?;
        let (finding, reported) = match arbitration.find(id) {
            Ok(finding) => (finding.cite(), first_reported(arbitration, finding)),
            Err(unknown) => {
                let disputes = self.inspect(|ledger, _| ledger.state().disputes())?;
                (disputes.into_iter().map(|it| it.finding).find(|cited| cited.id == id).ok_or(unknown)?, None)
            }
        };
        self.record_ruling(agent, finding, ruling, reported, reason)
    }

    /// Records a flaw that no report had.
    pub fn record_miss(&mut self, agent: &AgentId, place: &Place, reason: Option<&str>) -> Result<Ruling> {
        require_person(agent, "resolve")?;
        let summary = place.to_string();
        let id = short_digest(&["missed", &summary, reason.unwrap_or_default()]);
        let finding =
            Cited { fingerprints: BTreeSet::from([id.clone()]), id, summary, authors: BTreeSet::new() };
        self.record_ruling(agent, finding, Judged::Missed, None, reason)
    }

    fn record_ruling(
        &mut self,
        agent: &AgentId,
        finding: Cited,
        ruling: Judged,
        reported: Option<Timestamp>,
        reason: Option<&str>,
    ) -> Result<Ruling> {
        let reason = checked(reason)?;
        self.change(Durability::Synced, |ledger| {
            let ruling = Ruling { finding, ruling, reason, reported, time: ledger.now() };
            ledger.record(agent, Body::Ruling(ruling.clone()))?;
            Ok(ruling)
        })
    }
}
