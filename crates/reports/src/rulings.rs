//! What disputes and a person's rulings do to the findings.

use std::collections::{HashMap, HashSet};

use sameworld_core::collections::Sort;
use sameworld_core::ids::TreeId;
use sameworld_core::state::rulings::{Dispute, Judged, Ruling};

use crate::arbitration::{Confidence, Finding, Objection, Standing};

/// A ruling goes before any dispute. `tree` is the version that `findings` are about.
pub fn apply_rulings(findings: &mut Vec<Finding>, disputes: &[Dispute], rulings: &[Ruling], tree: &TreeId) {
    let mut disputed = HashMap::<&str, Vec<&Dispute>>::new();
    for dispute in disputes {
        for print in &dispute.finding.fingerprints {
            disputed.entry(print).or_default().push(dispute);
        }
    }
    let mut oldest_first = Vec::from_iter(rulings);
    oldest_first.sort_on(|ruling| ruling.time);
    let ruled: HashMap<&str, &Ruling> = (oldest_first.iter())
        .flat_map(|&ruling| ruling.finding.fingerprints.iter().map(move |print| (print.as_str(), ruling)))
        .collect();

    let mut reported = HashSet::new();
    for finding in findings.iter_mut() {
        if let Some(ruling) =
            finding.fingerprints().filter_map(|print| ruled.get(print)).max_by_key(|it| it.time)
        {
            reported.extend(&ruling.finding.fingerprints);
            rule(finding, ruling);
            continue;
        }
        let mut objections: Vec<Objection> = Vec::new();
        for dispute in finding.fingerprints().filter_map(|print| disputed.get(print)).flatten() {
            if objections.iter().all(|known| known.by != dispute.by) {
                objections.push(Objection { by: dispute.by.clone(), grounds: dispute.grounds() });
            }
        }
        if !objections.is_empty() {
            (finding.status, finding.confidence) = (Standing::Disputed, Confidence::Low);
            finding.disputes = objections;
        }
    }
    // On the very version that a person looked at, their word stands even if no report has the flaw.
    for ruling in oldest_first.into_iter().rev().filter(|ruling| ruling.tree == *tree) {
        let is_listed = !ruling.finding.fingerprints.iter().all(|print| reported.insert(print));
        if !is_listed && ruling.ruling != Judged::FalsePositive {
            let (id, message) = (ruling.finding.id.clone(), ruling.finding.summary.clone());
            let mut finding = Finding { id, message, ..Finding::default() };
            rule(&mut finding, ruling);
            findings.push(finding);
        }
    }
}

fn rule(finding: &mut Finding, Ruling { ruling, reason, .. }: &Ruling) {
    let (status, words) = match ruling {
        Judged::FalsePositive => (Standing::Refuted, "ruled it a false positive"),
        Judged::Real => (Standing::Confirmed, "ruled it real"),
        Judged::Missed => (Standing::Confirmed, "found it"),
    };
    let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    (finding.status, finding.confidence) = (status, Confidence::High);
    (finding.reason, finding.is_ruled) = (format!("a person {words}{why}"), true);
}
