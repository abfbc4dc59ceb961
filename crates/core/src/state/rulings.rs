//! What the team says about findings: disputes, a person's rulings, and the figures that follow.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::obligations::{Notice, NoticeCode};
use super::{State, Table};
use crate::collections::Sort;
use crate::error::Result;
use crate::ids::TreeId;
use crate::names::AgentId;
use crate::resource::Resource;
use crate::spelled_enum;
use crate::time::Timestamp;

/// Open ones, by finding and then agent.
const DISPUTES: Table<Dispute> = Table::new("dispute");
const RULINGS: Table<Ruling> = Table::new("ruling");

/// A finding, as it stood when somebody spoke about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cited {
    pub id: String,
    /// The fingerprints of its claims, by which it is known whichever sources report it later.
    pub fingerprints: BTreeSet<String>,
    pub summary: String,
    pub authors: BTreeSet<AgentId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Dispute")]
pub struct Dispute {
    pub finding: Cited,
    pub by: AgentId,
    pub reason: Option<String>,
    /// The source of the report that came with it.
    pub evidence: Option<String>,
}

spelled_enum! {
    pub enum Judged {
        Real = "real",
        FalsePositive = "false_positive",
        /// A real flaw that nobody reported.
        Missed = "missed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub finding: Cited,
    pub ruling: Judged,
    /// The version that was looked at.
    pub tree: TreeId,
    pub reason: Option<String>,
    /// When the finding was first reported, and when it was ruled on.
    pub reported: Option<Timestamp>,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scorecard {
    pub real: usize,
    pub false_positives: usize,
    pub misses: usize,
    /// Among the findings that were ruled on.
    pub false_positive_rate: Option<f64>,
    pub median_seconds_to_ruling: Option<f64>,
}

impl Dispute {
    pub fn grounds(&self) -> String {
        let evidence = self.evidence.as_ref().map(|source| format!("see {source}"));
        Vec::from_iter(self.reason.clone().into_iter().chain(evidence)).join("; ")
    }
}

impl Scorecard {
    pub fn of(rulings: &[Ruling]) -> Self {
        let count = |judged| rulings.iter().filter(|ruling| ruling.ruling == judged).count();
        let (real, false_positives) = (count(Judged::Real), count(Judged::FalsePositive));
        let mut waits: Vec<_> =
            rulings.iter().filter_map(|ruling| Some(ruling.time.since(ruling.reported?))).collect();
        waits.sort_on(|wait| *wait);
        let middle = waits.get(waits.len().saturating_sub(1) / 2).zip(waits.get(waits.len() / 2));
        let ruled = real + false_positives;
        Self {
            real,
            false_positives,
            misses: count(Judged::Missed),
            false_positive_rate: (ruled > 0).then(|| false_positives as f64 / ruled as f64),
            median_seconds_to_ruling: middle.map(|(low, high)| (*low + *high).as_secs_f64() / 2.0),
        }
    }
}

impl State<'_> {
    pub fn disputes(&self) -> Result<Vec<Dispute>> {
        self.values(&DISPUTES, &[""])
    }

    pub fn rulings(&self) -> Result<Vec<Ruling>> {
        self.values(&RULINGS, &[""])
    }

    pub(super) fn put_dispute(&mut self, dispute: &Dispute, seq: u64) -> Result<()> {
        let Dispute { finding, by, .. } = dispute;
        let message =
            format!("{by} disputes your finding {} ({}): {}", finding.id, finding.summary, dispute.grounds());
        let subject = Resource::Finding(finding.id.clone());
        let notice = Notice { code: NoticeCode::FindingDisputed, subject, by: by.clone(), seq, message };
        finding.authors.iter().filter(|author| *author != by).try_for_each(|to| self.notify(to, &notice))?;
        self.put(&DISPUTES, &[&finding.id, by.as_str()], dispute)
    }

    pub(super) fn drop_dispute(&mut self, Dispute { finding, by, .. }: &Dispute) {
        self.remove(&DISPUTES, &[&finding.id, by.as_str()]);
    }

    /// It ends the finding's disputes, and replaces an earlier ruling.
    pub(super) fn put_ruling(&mut self, ruling: &Ruling) -> Result<()> {
        let is_same = |other: &Cited| !other.fingerprints.is_disjoint(&ruling.finding.fingerprints);
        for dispute in self.disputes()?.iter().filter(|dispute| is_same(&dispute.finding)) {
            self.drop_dispute(dispute);
        }
        for earlier in self.rulings()?.iter().filter(|earlier| is_same(&earlier.finding)) {
            self.remove(&RULINGS, &[&earlier.finding.id]);
        }
        self.put(&RULINGS, &[&ruling.finding.id], ruling)
    }
}
