//! The arbitrated report, disputes and rulings.

use std::time::Duration;

use sameworld_core::names::Name;
use sameworld_core::state::rulings::{Dispute, Ruling, Scorecard};
use sameworld_core::text::{count, list};
use sameworld_engine::World;
use sameworld_reports::arbitration::{Arbitration, Finding, Outcome, Standing};

use super::short;
use crate::screen::{Screen, Tone};

const LISTED: usize = 200;

pub fn describe(screen: &mut Screen, arbitration: &Arbitration) {
    let Arbitration { outcome, tree, departures, reports, findings, .. } = arbitration;
    for finding in findings.iter().take(LISTED) {
        describe_finding(screen, finding);
    }
    if findings.len() > LISTED {
        screen.line(format!("and {} more; --out FILE writes them all", findings.len() - LISTED));
    }
    for heard in reports.iter().filter(|heard| !heard.is_whole()) {
        let lead = format!("{} ({})", heard.source, heard.status.as_str().replace('_', " "));
        screen.labelled(Tone::Warning, lead, format!(": {}", Vec::from_iter(heard.remarks()).join("; ")));
        next(screen, &heard.renew);
    }
    departures.iter().for_each(|departure| screen.line(departure));
    if *outcome == Outcome::Stopped {
        next(screen, "restore the code, or run `sameworld contract snapshot`; then renew the reports");
    } else if reports.is_empty() {
        next(screen, "run `sameworld check`, or add a report with `sameworld evidence add`");
    }
    let tone = if *outcome == Outcome::Clean { Tone::Good } else { Tone::Bad };
    screen.labelled(tone, outcome, format!(": tree {}. {}", short(tree), arbitration.headline()));
}

fn next(screen: &mut Screen, step: &str) {
    screen.next_step("    ", step);
}

fn describe_finding(screen: &mut Screen, finding: &Finding) {
    let tone = match finding.status {
        Standing::Confirmed => Tone::Bad,
        Standing::Disputed | Standing::Open => Tone::Warning,
        Standing::Refuted => Tone::Faint,
    };
    screen.spans(&[
        (Tone::Faint, &format!("{} ", finding.id)),
        (tone, &format!("{:9} ", finding.status)),
        (Tone::Strong, &finding.title()),
        (Tone::Plain, &format!("  {}", finding.message.lines().next().unwrap_or_default())),
    ]);
    let voices = list(finding.sources.iter().map(|voice| format!("{} {}s", voice.source, voice.stance)), 8);
    let voices = if voices.is_empty() { voices } else { format!(" ({voices})") };
    screen.line(format!("    {} confidence: {}{voices}", finding.confidence, finding.reason));
    finding.disputes.iter().for_each(|it| screen.line(format!("    {} disputes it: {}", it.by, it.grounds)));
}

pub fn dispute(screen: &mut Screen, dispute: &Dispute, world: &Name) {
    let flag = if world.as_str() == World::DEFAULT { String::new() } else { format!(" --world {world}") };
    screen.line(dispute_text(dispute));
    let id = &dispute.finding.id;
    next(screen, &format!("a person runs `sameworld resolve {id}{flag} --real`, or `--false-positive`"));
}

pub fn dispute_text(dispute: &Dispute) -> String {
    let Dispute { by, finding, .. } = dispute;
    format!("{by} disputes {} ({}): {}", finding.id, finding.summary, dispute.grounds())
}

pub fn ruling_text(Ruling { finding, ruling, .. }: &Ruling) -> String {
    format!("{} ({}): {}", finding.id, finding.summary, ruling.as_str().replace('_', " "))
}

/// `None` until there is a ruling.
pub fn scorecard(card: &Scorecard) -> Option<String> {
    let ruled = card.real + card.false_positives;
    let parts = [
        card.false_positive_rate
            .map(|rate| format!("{:.0}% false positives among {}", rate * 100.0, count(ruled, "finding"))),
        Some(format!("{} missed", card.misses)),
        card.median_seconds_to_ruling
            .and_then(|seconds| Duration::try_from_secs_f64(seconds.round()).ok())
            .map(|wait| format!("{} to a ruling at the median", humantime::format_duration(wait))),
    ];
    (ruled + card.misses > 0).then(|| format!("rulings: {}", list(parts.into_iter().flatten(), 3)))
}
