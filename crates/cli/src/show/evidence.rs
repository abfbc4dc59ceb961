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
    }
    let (tone, word) = match (verdict.would_be, verdict.verdict) {
        (Some(decision), _) => (Tone::Warning, format!("accepted, but enforcing would answer `{decision}`")),
        (None, Decision::Accept) => (Tone::Good, "accepted".to_owned()),
        (None, decision) => (Tone::Bad, format!("refused ({decision})")),
    };
    screen.spans(&[(tone, &word), (Tone::Plain, &format!(": tree {}", short(tree)))]);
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
        let cells = [
            &it.seq.to_string(),
            &it.source,
            result(it),
            short(&it.tree),
            it.agent.as_str(),
            &it.time.to_string(),
        ];
        cells.map(String::from).to_vec()
    };
    let heading = ["receipt", "source", "result", "tree", "agent", "time"].map(String::from).to_vec();
    screen.table(&Vec::from_iter(std::iter::once(heading).chain(receipts.iter().map(row))));
}

pub fn report(screen: &mut Screen, report: &Report) {
    let counts = match report.counts {
        Counts::Results { results, inactive: 0 } => count(results, "result"),
        Counts::Results { results, inactive } => {
            format!("{}, {inactive} of them suppressed or no fault", count(results, "result"))
        }
        Counts::Tests(it) => {
            format!(
                "{}: {} passed, {} failed, {} skipped",
                count(it.tests, "test"),
                it.passed,
                it.failed,
                it.skipped + it.disabled
            )
        }
    };
    let tools =
        if report.tools.is_empty() { String::new() } else { format!(" from {}", list(&report.tools, 3)) };
    screen.spans(&[(Tone::Strong, &report.format), (Tone::Plain, &format!("{tools}, {counts}"))]);
    for claim in report.claims.iter().take(LISTED) {
        let refutes = (claim.stance == Stance::Refute).then(|| "refutes".to_owned());
        let head =
            refutes.into_iter().chain(claim.place.iter().map(ToString::to_string)).chain(claim.rule.clone());
        screen.line(format!("  {}  {}", Vec::from_iter(head).join(" "), claim.message));
    }
    more(screen, report.claims.len());
    gaps(screen, &report.gaps);
}

pub fn added(screen: &mut Screen, Added { receipt, claims, unfounded }: &Added) {
    let rest = format!(
        " {} as receipt {}: {} about tree {}",
        receipt.source,
        receipt.seq,
        count(*claims, "claim"),
        short(&receipt.tree)
    );
    screen.spans(&[(Tone::Good, &"added"), (Tone::Plain, &rest)]);
    for claim in unfounded.iter().take(LISTED) {
        let place = claim.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        screen.spans(&[(Tone::Warning, &"  left out: "), (Tone::Plain, &format!("{place}{}", claim.reason))]);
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
    gaps.iter()
        .take(LISTED)
        .for_each(|gap| screen.spans(&[(Tone::Warning, &"  not whole: "), (Tone::Plain, gap)]));
}

pub fn review(screen: &mut Screen, review: &Review) {
    let whose = format!(" waits for approval: {}, by {}", review.work, review.agent);
    screen.spans(&[(Tone::Warning, &review.id), (Tone::Plain, &whose)]);
    review.items.iter().for_each(|item| screen.line(format!("  {}", item.message)));
    screen.spans(&[(Tone::Faint, &format!("  git diff {} {}", short(&review.base), short(&review.tree)))]);
}
