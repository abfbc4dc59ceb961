//! Checks, receipts, reports and requests for approval.

use sameworld_core::state::approvals::Review;
use sameworld_core::state::receipts::{Binding, Receipt};
use sameworld_core::text::{count, list};
use sameworld_core::verdict::{Decision, Status};
use sameworld_reports::report::{Counts, Report, Stance};
use sameworld_verify::checks::{Examination, Used};
use sameworld_verify::evidence::Added;

use super::{short, verdict};
use crate::screen::{Screen, Tone};

const LISTED: usize = 20;

pub fn examination(screen: &mut Screen, Examination { verdict, tree, receipts, .. }: &Examination) {
    for Used { receipt, reused } in receipts {
        let tone = if receipt.status == Status::Verified { Tone::Good } else { Tone::Bad };
        let origin = format!("  (receipt {}{})", receipt.seq, if *reused { ", reused" } else { "" });
        screen.spans(&[
            (Tone::Plain, &format!("{} ", receipt.source)),
            (tone, &result(receipt)),
            (Tone::Faint, &origin),
        ]);
        if !receipt.flaky.is_empty() {
            screen.labelled(Tone::Warning, "  flaky", format!(": {}", list(&receipt.flaky, LISTED)));
        }
    }
    let (tone, word) = match (verdict.would_be, verdict.verdict) {
        (Some(decision), _) => (Tone::Warning, format!("accepted, but enforcing would answer `{decision}`")),
        (None, Decision::Accept) => (Tone::Good, "accepted".to_owned()),
        (None, decision) => (Tone::Bad, format!("refused ({decision})")),
    };
    screen.labelled(tone, word, format!(": tree {}", short(tree)));
    verdict::details(screen, verdict);
}

pub fn result(receipt: &Receipt) -> &'static str {
    match (receipt.binding, receipt.status) {
        (Binding::Declared, _) => "declared",
        (_, Status::Verified) => "passed",
        (_, Status::Failed) => "failed",
        (_, Status::NotEstablished) => "not established",
    }
}

pub fn receipts(screen: &mut Screen, receipts: &[Receipt]) {
    if receipts.is_empty() {
        return screen.line("There is no receipt yet; `sameworld check` makes them.");
    }
    let row = |it: &Receipt| {
        let (seq, time) = (it.seq.to_string(), it.time.to_string());
        [&*seq, &it.source, result(it), short(&it.tree), it.agent.as_str(), &time].map(String::from)
    };
    screen.table(["receipt", "source", "result", "tree", "agent", "time"], receipts.iter().map(row));
}

pub fn report(screen: &mut Screen, report: &Report) {
    let counts = match report.counts {
        Counts::Results { results, inactive: 0 } => count(results, "result"),
        Counts::Results { results, inactive } => {
            format!("{}, {inactive} of them suppressed or no fault", count(results, "result"))
        }
        Counts::Tests(it) => {
            let (tests, skipped) = (count(it.tests, "test"), it.skipped + it.disabled);
            format!("{tests}: {} passed, {} failed, {skipped} skipped", it.passed, it.failed)
        }
    };
    let tools =
        if report.tools.is_empty() { String::new() } else { format!(" from {}", list(&report.tools, 3)) };
    screen.labelled(Tone::Strong, report.format, format!("{tools}, {counts}"));
    for claim in report.claims.iter().take(LISTED) {
        let refutes = (claim.stance == Stance::Refute).then(|| "refutes".to_owned());
        let head =
            refutes.into_iter().chain(claim.place.iter().map(ToString::to_string)).chain(claim.rule.clone());
        screen.line(format!("  {}  {}", Vec::from_iter(head).join(" "), claim.message));
    }
    more(screen, report.claims.len());
    if !report.flaky.is_empty() {
        screen.labelled(Tone::Warning, "  passed on a later try: ", list(&report.flaky, LISTED));
    }
    gaps(screen, &report.gaps);
}

pub fn added(screen: &mut Screen, Added { receipt, claims, unfounded }: &Added) {
    let (Receipt { source, seq, tree, .. }, claims) = (receipt, count(*claims, "claim"));
    let rest = format!(" {source} as receipt {seq}: {claims} about tree {}", short(tree));
    screen.labelled(Tone::Good, "added", rest);
    for claim in unfounded.iter().take(LISTED) {
        let place = claim.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        screen.labelled(Tone::Warning, "  left out: ", format!("{place}{}", claim.reason));
    }
    more(screen, unfounded.len());
    if !unfounded.is_empty() {
        let next =
            "add it again with the --snapshot that it was really made from, or with its places corrected";
        screen.next_step("    ", next);
    }
    gaps(screen, &receipt.gaps);
}

fn more(screen: &mut Screen, all: usize) {
    if all > LISTED {
        screen.line(format!("  and {} more; --json has them all", all - LISTED));
    }
}

fn gaps(screen: &mut Screen, gaps: &[String]) {
    gaps.iter().take(LISTED).for_each(|gap| screen.labelled(Tone::Warning, "  not whole: ", gap));
}

pub fn review(screen: &mut Screen, review: &Review) {
    let whose = format!(" waits for approval: {}, by {}", review.work, review.agent);
    screen.labelled(Tone::Warning, &review.id, whose);
    review.items.iter().for_each(|item| screen.line(format!("  {}", item.message)));
    screen.spans(&[(Tone::Faint, &format!("  git diff {} {}", short(&review.base), short(&review.tree)))]);
}
