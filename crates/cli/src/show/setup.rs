//! What `init` and `uninstall` change, and what `doctor` finds.

use sameworld_core::text::list;
use sameworld_core::verdict::Status;
use sameworld_engine::Site;
use sameworld_install::Plan;
use sameworld_install::doctor::Diagnosis;

use crate::commands::setup::{Installed, Outcome};
use crate::screen::{Screen, Tone};

const UNCHANGED: &str = "Nothing was changed.";

pub fn plan(screen: &mut Screen, plan: &Plan) {
    let here = std::env::current_dir().unwrap_or_default();
    let brief = |text: &str| text.replace(&format!("{}/", here.display()), "");
    for change in &plan.changes {
        screen.spans(&[
            (Tone::Strong, &format!("  {:7}", change.action)),
            (Tone::Plain, &change.path.strip_prefix(&here).unwrap_or(&change.path).display()),
            (Tone::Faint, &format!(" ({})", brief(&change.what))),
        ]);
    }
    plan.notes.iter().for_each(|note| screen.labelled(Tone::Warning, "note: ", brief(note)));
}

pub fn installed(screen: &mut Screen, Installed { outcome, observe, policy }: &Installed) {
    if !outcome.applied {
        return screen.line(UNCHANGED);
    }
    let hosts = list(outcome.plan.hosts.iter().map(|host| host.title()), usize::MAX);
    let when = if outcome.plan.changes.is_empty() { "already" } else { "now" };
    screen.line(format!("The hooks for {hosts} are {when} in place."));
    policy.iter().for_each(|file| screen.line(format!("The policy in {file} is in force.")));
    if *observe {
        screen.line("They refuse nothing; `sameworld status` lists what they would have refused.");
    }
    screen.line("Restart any running agents. `sameworld doctor` tries the hooks out.");
}

pub fn uninstalled(screen: &mut Screen, outcome: &Outcome, site: &Site) {
    match (outcome.plan.changes.is_empty(), outcome.applied) {
        (true, _) => screen.line("There are no hooks to remove."),
        (false, false) => screen.line(UNCHANGED),
        (false, true) => {
            screen.line(format!("The hooks are removed. The log stays in {}.", site.store.display()))
        }
    }
}

pub fn diagnosis(screen: &mut Screen, diagnosis: &Diagnosis) {
    for check in &diagnosis.checks {
        let (tone, word) = match check.status {
            Status::Verified => (Tone::Good, "ok"),
            Status::Failed => (Tone::Bad, "failed"),
            Status::NotEstablished => (Tone::Warning, "note"),
        };
        screen.spans(&[
            (tone, &format!("{word:7}")),
            (Tone::Strong, &format!("{:8}", check.subject)),
            (Tone::Plain, &check.message),
        ]);
        if let Some(fix) = &check.fix {
            screen.labelled(Tone::Strong, format!("{:15}next: ", ""), fix);
        }
    }
}
