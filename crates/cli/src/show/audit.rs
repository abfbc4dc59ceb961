//! Silent reverts, for a person and as SARIF.

use sameworld_core::text::{count, list, shorten};
use sameworld_reports::render::uri;
use sameworld_reverts::audit::{Audit, Finding, LostWork, Summary};
use sameworld_reverts::{Kind, Place, Today};
use serde_json::{Value, json};

use crate::screen::{Screen, Tone};

const LISTED_PLACES: usize = 3;
const SUBJECT_CHARS: usize = 100;
/// These hashes are pasted into commands, and git's 7 digits collide in a long history.
const HASH_DIGITS: usize = 10;

pub fn describe(screen: &mut Screen, audit: &Audit) {
    // The stale bases come last, where a terminal leaves them in sight.
    let (stale, notes): (Vec<_>, Vec<_>) =
        audit.findings.iter().partition(|finding| finding.kind == Kind::StaleBase);
    notes.iter().chain(&stale).for_each(|found| finding(screen, found));
    let (tone, verdict) = match stale.len() {
        0 if !audit.not_established.is_empty() => {
            (Tone::Warning, "not established, since not all of them could be judged".to_owned())
        }
        0 => (Tone::Good, "no stale base".to_owned()),
        number => (Tone::Bad, count(number, "stale base")),
    };
    let notes = match notes.len() {
        0 => String::new(),
        number => format!(", and {} (usually deliberate)", count(number, "undeclared revert")),
    };
    let commits = format!("{}: ", count(audit.commits, "commit"));
    screen.spans(&[(Tone::Plain, &commits), (tone, &verdict), (Tone::Plain, &notes)]);
}

fn finding(screen: &mut Screen, finding: &Finding) {
    let tone = if finding.kind == Kind::StaleBase { Tone::Bad } else { Tone::Warning };
    screen.spans(&[(tone, &finding.kind), (Tone::Strong, &format!(" {}", title(&finding.commit)))]);
    if finding.kind == Kind::StaleBase {
        screen.line(format!("  {}", meaning(finding.kind)));
    }
    for work in &finding.undone {
        screen.line(format!("  undoes {}", title(&work.commit)));
        screen.spans(&[(Tone::Faint, &format!("    in {}", list(&work.places, LISTED_PLACES)))]);
        screen.line(format!("    {}", state(work)));
    }
    if let Some(command) = restoring_command(finding) {
        screen.spans(&[(Tone::Plain, &"  to restore: "), (Tone::Strong, &command)]);
    }
    screen.line("");
}

fn meaning(kind: Kind) -> &'static str {
    match kind {
        Kind::StaleBase => {
            "An old tree on a newer parent: beside its own work, it undoes the commits under it."
        }
        Kind::Undeclared => "A commit undoes an earlier one, and its message does not say so.",
    }
}

fn abbreviated(hash: &str) -> &str {
    hash.get(..HASH_DIGITS).unwrap_or(hash)
}

fn title(commit: &Summary) -> String {
    format!("{} {} (by {})", abbreviated(&commit.id), shorten(&commit.subject, SUBJECT_CHARS), commit.author)
}

fn state(work: &LostWork) -> String {
    match (work.today, work.restored_by.as_deref().map(abbreviated)) {
        (Today::Present, None) => "restored since".to_owned(),
        (Today::Present, Some(commit)) => format!("restored by {commit}"),
        (Today::PartlyPresent, None) => "partly missing today".to_owned(),
        (Today::PartlyPresent, Some(commit)) => format!("restored by {commit}, and changed since"),
        (Today::Missing, None) => "still missing today".to_owned(),
        (Today::Missing, Some(commit)) => format!("restored by {commit}, but replaced or removed since"),
    }
}

/// None if all of the work is back, or has been.
fn restoring_command(finding: &Finding) -> Option<String> {
    let is_lost = |work: &&LostWork| work.today != Today::Present && work.restored_by.is_none();
    let lost: Vec<&Summary> = finding.undone.iter().rev().filter(is_lost).map(|work| &work.commit).collect();
    let mainline = if lost.iter().any(|commit| commit.is_merge) { " -m 1" } else { "" };
    let hashes: Vec<&str> = lost.iter().map(|commit| abbreviated(&commit.id)).collect();
    (!lost.is_empty()).then(|| format!("git cherry-pick{mainline} {}", hashes.join(" ")))
}

pub fn sarif(audit: &Audit) -> Value {
    let rule = |&kind: &Kind| {
        json!({
            "id": kind,
            "shortDescription": {"text": meaning(kind)},
            "defaultConfiguration": {"level": level(kind)},
        })
    };
    let rules: Vec<Value> = Kind::ALL.iter().map(rule).collect();
    let notice = |level: &str, text: &String| json!({"level": level, "message": {"text": text}});
    let gaps = audit.not_established.iter().map(|text| notice("error", text));
    let notices = Vec::from_iter(gaps.chain(audit.warnings.iter().map(|text| notice("warning", text))));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "sameworld", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{
                "executionSuccessful": audit.not_established.is_empty(),
                "toolExecutionNotifications": notices,
            }],
            "results": audit.findings.iter().map(sarif_result).collect::<Vec<_>>(),
        }],
    })
}

fn level(kind: Kind) -> &'static str {
    match kind {
        Kind::StaleBase => "error",
        Kind::Undeclared => "note",
    }
}

fn sarif_result(finding: &Finding) -> Value {
    let mut lines = vec![format!("{} undoes earlier work.", title(&finding.commit))];
    lines.extend(finding.undone.iter().map(|work| format!("{}: {}.", title(&work.commit), state(work))));
    lines.extend(restoring_command(finding).map(|command| format!("To restore: {command}")));
    let undone = |work: &LostWork| json!({"commit": work.commit.id, "today": work.today, "restoredBy": work.restored_by});
    json!({
        "ruleId": finding.kind,
        "level": level(finding.kind),
        "message": {"text": literal(&lines.join("\n"))},
        "locations": Vec::from_iter(finding.undone.iter().find_map(|work| work.places.first()).map(location)),
        "partialFingerprints": {"commit/v1": finding.commit.id},
        "properties": {"commit": finding.commit.id, "undoes": Vec::from_iter(finding.undone.iter().map(undone))},
    })
}

/// In a SARIF message, `{0}` is a placeholder and `[text](target)` a link.
fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

fn location(place: &Place) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&place.path)},
        "region": {"startLine": place.line.unwrap_or(1)},
    }})
}
