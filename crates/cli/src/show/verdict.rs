//! Verdicts. A refusal names no event of its own, so that its text is the same on a retry.

use sameworld_core::state::obligations::Notice;
use sameworld_core::verdict::{Finding, Verdict};

use super::credit;
use crate::screen::{Screen, Tone};

pub fn describe(screen: &mut Screen, verdict: &Verdict) {
    let (tone, word, rest) = match verdict.would_be {
        Some(decision) => (
            Tone::Warning,
            "accepted",
            format!(" as event {}; enforcing would answer `{decision}`", verdict.seq),
        ),
        None if verdict.staged => {
            (Tone::Good, "accepted", ": its writes commit when this node lands".to_owned())
        }
        None if verdict.is_accepted() => (Tone::Good, "accepted", format!(" as event {}", verdict.seq)),
        None => (Tone::Bad, "refused", format!(" ({}): nothing was committed", verdict.verdict)),
    };
    screen.labelled(tone, word, rest);
    details(screen, verdict);
}

pub fn details(screen: &mut Screen, verdict: &Verdict) {
    for layer in &verdict.layers {
        layer.findings.iter().for_each(|found| finding(screen, found));
        for note in &layer.notes {
            screen.labelled(Tone::Faint, format!("  note, {}: ", note.code), &note.message);
        }
        if layer.omitted > 0 {
            screen.line(format!("  and {} more in the {} layer", layer.omitted, layer.layer));
        }
    }
    verdict.notices.iter().for_each(|pending| notice(screen, pending));
}

fn finding(screen: &mut Screen, finding: &Finding) {
    let text = format!(": {}{}", finding.message, credit(finding.by.as_ref()));
    screen.labelled(Tone::Warning, format!("  {}", finding.code), text);
    finding.detail.iter().for_each(|detail| screen.block("      ", detail));
    screen.next_step("    ", &finding.fix);
}

pub fn notice(screen: &mut Screen, notice: &Notice) {
    let (first, rest) = notice.message.split_once('\n').unwrap_or((&notice.message, ""));
    screen.labelled(Tone::Warning, "notice: ", format!("{first} (event {})", notice.seq));
    screen.block("  ", rest);
}
