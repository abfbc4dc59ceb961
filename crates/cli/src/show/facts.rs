//! Facts, briefs and blame.

use sameworld_core::names::Key;
use sameworld_core::state::facts::Cause;
use sameworld_core::text::list;
use sameworld_engine::history::Blame;
use sameworld_engine::reads::{Brief, Served, StaleDerivation};

use super::{credit, short, verdict};
use crate::screen::{Screen, Tone};

const LISTED_KEYS: usize = 50;

pub fn fact(screen: &mut Screen, fact: &Served) {
    let content = if fact.exists { format!(" = {}", fact.value) } else { " does not exist".to_owned() };
    let origin = match &fact.by {
        Some(by) => {
            format!("  (version {}, {}by {by})", fact.version, if fact.exists { "" } else { "deleted " })
        }
        None => String::new(),
    };
    screen.spans(&[(Tone::Strong, &fact.key), (Tone::Plain, &content), (Tone::Faint, &origin)]);
    fact.stale.iter().for_each(|cause| stale(screen, "  stale: ", cause));
}

pub fn stale_derivation(screen: &mut Screen, derived: &StaleDerivation) {
    stale(screen, &format!("{} is derived and stale: ", derived.key), &derived.cause);
}

fn stale(screen: &mut Screen, lead: &str, cause: &Cause) {
    screen.labelled(Tone::Warning, lead, format!("{}{}", cause.reason, credit(cause.by.as_ref())));
}

pub fn brief(screen: &mut Screen, brief: &Brief) {
    let Brief { changed, still_stale, stale_derivations, deciding, still_unseen, notices, unanswered, work } =
        brief;
    unanswered.iter().for_each(|cause| screen.labelled(Tone::Warning, "not established: ", cause));
    let files = work.sentences();
    files.iter().for_each(|text| screen.block("", text));
    if files.is_empty()
        && changed.is_empty()
        && still_stale.is_empty()
        && stale_derivations.is_empty()
        && notices.is_empty()
        && unanswered.is_empty()
    {
        screen.line("Nothing that you have read has changed.");
    }
    for change in changed {
        screen.line(format!("{}{}", change.message, credit(change.now.by.as_ref())));
        // The view is refreshed, so the whole value must be in sight.
        if change.now.exists && !change.message.ends_with(&format!(" {}", change.now.value)) {
            screen.line(format!("  now {}", change.now.value));
        }
        change.now.stale.iter().for_each(|cause| stale(screen, "  stale: ", cause));
    }
    left_out(screen, "still stale, with no room here: ", still_stale);
    stale_derivations.iter().for_each(|derived| stale_derivation(screen, derived));
    if !deciding.is_empty() {
        screen.line("These decide whether your writes are legal, and you had not seen them:");
    }
    for unseen in deciding {
        fact(screen, &unseen.now);
        screen.spans(&[(Tone::Faint, &format!("  decides {}", list(&unseen.decides, LISTED_KEYS)))]);
    }
    left_out(screen, "unseen, and deciding whether your writes are legal: ", still_unseen);
    notices.iter().for_each(|notice| verdict::notice(screen, notice));
}

/// The facts whose values a brief does not give.
fn left_out(screen: &mut Screen, label: &str, keys: &[Key]) {
    if !keys.is_empty() {
        let text = format!("{}; read them with `sameworld get`", list(keys, LISTED_KEYS));
        screen.labelled(Tone::Warning, label, text);
    }
}

pub fn blame(screen: &mut Screen, blame: &Blame) {
    match &blame.current {
        Some(current) => fact(screen, current),
        None => screen.spans(&[(Tone::Strong, &blame.resource)]),
    }
    let mut rows = Vec::new();
    for step in &blame.changes {
        let undoes = step.undoes.map(|event| format!(", undoing event {event}"));
        let commit = step.commit.as_deref().map(|commit| format!(" in commit {}", short(commit)));
        let what = format!("{}{}", step.message, undoes.or(commit).unwrap_or_default());
        rows.push([step.seq.to_string(), step.time.to_string(), step.by.to_string(), what]);
    }
    screen.table(["event", "time", "by", "what"], rows);
    if blame.more {
        screen.line("There are older changes; -n shows more.");
    }
    blame.archived.iter().for_each(|place| screen.line(format!("Older changes cannot be shown: {place}.")));
    for (label, names) in [
        ("derived from", list(&blame.sources, LISTED_KEYS)),
        ("source of", list(&blame.derived, LISTED_KEYS)),
        ("kept by", list(&blame.kept_by, LISTED_KEYS)),
        ("changed before its first event by", list(&blame.earlier_by, LISTED_KEYS)),
    ] {
        if !names.is_empty() {
            screen.line(format!("{label}: {names}"));
        }
    }
}
