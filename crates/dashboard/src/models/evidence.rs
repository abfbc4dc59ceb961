//! Findings, disputes, work that waits for approval, and how the figures have moved.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::collections::{Gather, Sort};
use sameworld_core::state::approvals::Review;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::shorten;
use sameworld_reports::arbitration::{Arbitration, Finding, Standing};
use sameworld_verify::evidence::{self, CheckedSource};
use serde_json::{Value, json};

use super::changes::{Change, show};
use super::{Reader, some};
use crate::limits;
use crate::log_index::line;

impl Reader<'_> {
    pub(super) fn evidence(&mut self) -> Result<Value> {
        let (waiting, receipts) = (self.world.waiting()?, self.world.latest_receipts()?);
        let has_checks = self.world.policy()?.is_some_and(|adoption| !adoption.policy.checks.is_empty());
        let has_reporters = self.world_summary.run.as_ref().is_some_and(|run| !run.reporters.is_empty());
        let has_sources = has_checks || has_reporters || !receipts.is_empty();
        // Looking at the files costs time, and there may be none.
        let surroundings = self.surroundings.as_ref().filter(|_| has_sources || !waiting.reviews.is_empty());
        let source = surroundings.map(|surroundings| (surroundings.checked_source)(self.world));
        let arbitration = source.as_ref().filter(|_| has_sources).map(|source| {
            let source = source.as_ref().map_err(Clone::clone)?;
            let tree = evidence::tree_at(self.world, source, None)?;
            evidence::arbitrate(self.world, source, &tree)
        });
        let source = source.and_then(Result::ok);
        let (arbitration, problem) = match arbitration.transpose() {
            Ok(arbitration) => (arbitration.map(arbitrated), None),
            Err(error) => (None, Some(error.into_details().message)),
        };
        let consistency = source.as_ref().map(|source| self.consistency(source)).unwrap_or_default();
        Ok(json!({
            "arbitration": arbitration,
            "problem": problem,
            "receipts": some(&receipts, provenance),
            "reviews": some(waiting.reviews.iter().enumerate(), |(index, review)| {
                self.review(review, source.as_ref().filter(|_| index < limits::PATCHED_FILES))
            }),
            "disputes": some(&waiting.disputes, |it| json!({
                "id": it.finding.id, "summary": it.finding.summary, "by": it.by, "grounds": it.grounds(),
            })),
            "rulings": some(self.log_index.rulings.iter().rev(), |it| json!({
                "id": it.finding.id, "summary": it.finding.summary, "ruling": it.ruling, "reason": it.reason, "time": it.time,
            })),
            "consistency": consistency,
            "scores": self.log_index.scores,
        }))
    }

    fn consistency(&mut self, source: &CheckedSource) -> Vec<Value> {
        let moments = self.log_index.moments.iter_mut().filter(|moment| !moment.receipts.is_empty());
        let points = moments.filter_map(|it| {
            it.current = it
                .current
                .or_else(|| evidence::current_among(self.world, source, &it.tree, &it.receipts).ok());
            Some(json!({"time": it.time, "current": it.current?, "reports": it.receipts.len()}))
        });
        points.collect()
    }

    fn review(&self, review: &Review, source: Option<&CheckedSource>) -> Value {
        let repository = source.map(|source| &source.repository);
        let files = repository.and_then(|it| it.changes(&review.base, &review.tree, &review.agent).ok());
        let mut changes = Vec::from_iter(files.iter().flatten().map(Change::from));
        let asked = review.items.iter().map(|item| &item.subject).gather::<BTreeSet<_>>();
        changes.sort_on(|change| !asked.contains(&change.subject));
        let mut patches = self.patches(repository.map(|it| it.git_dir().to_owned()));
        json!({
            "id": review.id,
            "agent": review.agent,
            "work": review.work,
            "items": some(&review.items, |item| json!(item.message)),
            "changes": show(changes, patches.as_mut()),
        })
    }
}

fn provenance(receipt: &Receipt) -> Value {
    let Receipt { seq, source, binding, strength, tree, agent, time, status, problem, .. } = receipt;
    json!({
        "seq": seq, "source": source, "binding": binding, "strength": strength, "tree": tree, "agent": agent,
        "time": time, "status": status, "problem": problem, "command": line(&receipt.command.join(" ")),
    })
}

fn arbitrated(mut arbitration: Arbitration) -> Value {
    arbitration.findings.sort_on(|it| Reverse(matches!(it.status, Standing::Disputed | Standing::Open)));
    json!({
        "outcome": arbitration.outcome,
        "tree": arbitration.tree,
        "consistency": arbitration.consistency,
        "departures": some(&arbitration.departures, |text| json!(text)),
        "reports": some(&arbitration.reports, |it| json!({
            "source": it.source, "status": it.status, "reason": it.reason, "renew": it.renew, "gaps": it.gaps,
            "receipt": it.receipt.as_ref().map(provenance),
        })),
        "findings": some(&arbitration.findings, finding),
    })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "id": finding.id,
        "status": finding.status,
        "confidence": finding.confidence,
        "reason": finding.reason,
        "place": finding.place.as_ref().map(ToString::to_string),
        "rule": finding.rule,
        "cwes": finding.cwes,
        "message": shorten(&finding.message, 3 * limits::LINE_CHARS),
        "is_ruled": finding.is_ruled,
        "disputes": finding.disputes,
        "sources": some(&finding.sources, |it| json!({
            "source": it.source, "receipt": it.receipt, "agent": it.agent, "strength": it.strength,
            "stance": it.stance, "message": line(&it.message),
        })),
    })
}
