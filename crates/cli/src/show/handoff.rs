//! Handoffs: reports, differences, receipts and admissions.

use sameworld_core::limits::FINDINGS_PER_LAYER;
use sameworld_core::state::handoffs::Step;
use sameworld_core::text::{count, list};
use sameworld_handoff::diff::Diff;
use sameworld_handoff::rules::{Drift, Rule};
use sameworld_handoff::verify::{Code, Layer, LayerResult, Outcome, Severity, Status, VerificationReport};
use sameworld_verify::handoff::{Admission, Issued, constraint_line};

use super::verdict;
use crate::screen::{Screen, Tone};

/// Shows the first of `items`, and says how many are left.
fn some<T>(screen: &mut Screen, items: impl IntoIterator<Item = T>, show: impl Fn(&mut Screen, T)) {
    let mut items = items.into_iter();
    items.by_ref().take(FINDINGS_PER_LAYER).for_each(|item| show(screen, item));
    if let more @ 1.. = items.count() {
        screen.line(format!("    and {more} more"));
    }
}

fn heading(screen: &mut Screen, report: &VerificationReport) {
    let tone = if report.verdict == Outcome::Pass { Tone::Good } else { Tone::Bad };
    let tally = Status::ALL.iter().filter_map(|status| {
        let number = report.layers.iter().filter(|layer| layer.status == *status).count();
        (number > 0).then(|| format!("{number} {status}"))
    });
    screen.labelled(tone, report.verdict, format!(" {}: {}", report.source, list(tally, 3)));
}

fn layer(screen: &mut Screen, result: &LayerResult, is_verbose: bool) {
    let tone = match result.status {
        Status::Verified => Tone::Good,
        Status::Failed => Tone::Bad,
        Status::NotEstablished => Tone::Warning,
    };
    screen.spans(&[
        (Tone::Plain, &format!("  {:22}", result.layer)),
        (tone, &format!("{:17}", result.status)),
        (Tone::Faint, &result.detail.as_deref().unwrap_or_default()),
    ]);
    // What was not checked against the real world is never left unsaid.
    let is_shown = |code, severity| {
        is_verbose || severity == Severity::Fail || matches!(code, Code::NotEstablished | Code::ReceiptAbsent)
    };
    some(screen, result.findings.iter().filter(|it| is_shown(it.code, it.severity)), |screen, finding| {
        let tone = if finding.severity == Severity::Fail { Tone::Warning } else { Tone::Faint };
        screen.labelled(tone, format!("    {}", finding.code), format!(": {}", finding.detail));
        some(screen, finding.listed(), |screen, line| screen.line(format!("      - {line}")));
        if let Some((expected, received)) =
            finding.expected.as_ref().zip(finding.received.as_ref()).filter(|_| is_verbose)
        {
            screen.line(format!("      expected {}", expected.preview()));
            screen.line(format!("      received {}", received.preview()));
        }
    });
}

pub fn report(screen: &mut Screen, report: &VerificationReport, is_verbose: bool) {
    heading(screen, report);
    report.layers.iter().for_each(|result| layer(screen, result, is_verbose));
    for it in report.computed.iter().filter(|_| is_verbose).flat_map(|computed| &computed.encodings) {
        screen.line(format!("  world {} by {}", it.world_digest, it.encoding));
    }
}

pub fn explanation(screen: &mut Screen, report: &VerificationReport) {
    heading(screen, report);
    for name in Layer::ALL {
        screen.line("");
        match report.layers.iter().find(|result| result.layer == *name) {
            Some(result) => layer(screen, result, true),
            None => screen.line(format!("  {name:22}did not run")),
        }
        let [shown, not_shown] = name.meaning();
        screen.labelled(Tone::Strong, "    A pass establishes: ", shown);
        screen.labelled(Tone::Strong, "    It does not establish: ", not_shown);
    }
}

fn drift_tone(drift: Drift) -> Tone {
    match drift {
        Drift::Safe => Tone::Good,
        Drift::Review => Tone::Warning,
        Drift::Refuse => Tone::Bad,
    }
}

fn rule(screen: &mut Screen, rule: Rule, with_reason: bool) {
    let meaning = rule.meaning();
    screen.spans(&[
        (drift_tone(meaning.verdict), &format!("  {:8}", meaning.verdict)),
        (Tone::Plain, &meaning.headline),
        (Tone::Faint, &format!(" ({rule})")),
    ]);
    if with_reason {
        screen.spans(&[(Tone::Faint, &format!("          because {}", meaning.because))]);
    }
}

pub fn rules(screen: &mut Screen) {
    Rule::ALL.iter().for_each(|each| rule(screen, *each, true));
}

pub fn diff(screen: &mut Screen, diff: &Diff, is_verbose: bool) {
    let extent = match diff.changes.len() {
        0 if diff.identical_world => "the same world".to_owned(),
        0 => "no rule applies, but the worlds are not the same".to_owned(),
        changes => count(changes, "change"),
    };
    let text = format!(" from {} to {}: {extent}", diff.old_source, diff.new_source);
    screen.labelled(drift_tone(diff.verdict), diff.verdict, text);
    for each in Rule::ALL.iter().filter(|rule| diff.changes.iter().any(|change| change.rule == **rule)) {
        rule(screen, *each, is_verbose);
        some(screen, diff.changes.iter().filter(|change| change.rule == *each), |screen, change| {
            screen.line(format!("          {}: {}", change.subject, change.detail));
        });
    }
}

pub fn issued(screen: &mut Screen, issued: &Issued) {
    let Issued { seq, look, .. } = issued;
    let (tone, word) =
        if look.failures.is_empty() { (Tone::Good, "accepted") } else { (Tone::Bad, "rejected") };
    screen.labelled(tone, word, format!(" by the receipt of event {seq}: {}", look.coverage()));
    some(screen, &look.failures, |screen, line| screen.line(format!("  {line}")));
    some(screen, &look.not_established, |screen, line| screen.line(format!("  not established: {line}")));
}

pub fn admission(screen: &mut Screen, admission: &Admission) {
    verdict::describe(screen, &admission.verdict);
    if !admission.view.is_empty() {
        screen.line(format!("Now in view: {}", list(&admission.view, 10)));
    }
    for (id, constraint) in &admission.constraints {
        screen.block("", &constraint_line(id, constraint));
    }
}

pub fn step_text(step: &Step) -> String {
    match step {
        Step::Issued(issue) => {
            let verb = if issue.failed == 0 { "accepts" } else { "rejects" };
            format!("the receipt {} {verb} {}", issue.receipt_id, issue.handoff_id)
        }
        Step::Accepted(it) => {
            let excused =
                it.verdict.would_be.map(|decision| format!(" [would be {decision}]")).unwrap_or_default();
            format!("{} took over {} at {}{excused}", it.holder, it.held.task, it.held.checkpoint)
        }
        Step::Told(_) => "was given its constraints".to_owned(),
    }
}
