//! What `init` and `uninstall` change, and what `doctor` finds.

use sameworld_core::policy::FILE_NAME;
use sameworld_core::text::{list, shell_word};
use sameworld_core::verdict::Status;
use sameworld_engine::Site;
use sameworld_install::doctor::Diagnosis;
use sameworld_install::{Offer, Plan};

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

pub fn installed(screen: &mut Screen, installed: &Installed) {
    let Installed { outcome: Outcome { applied, plan }, observe, policy, offer, takes_offer } = installed;
    if !applied {
        screen.line(UNCHANGED);
    } else if plan.hosts.is_empty() {
        screen.line(
            "No coding agent was found, so there are no hooks; `sameworld init --host claude` adds some.",
        );
    } else {
        let hosts = list(plan.hosts.iter().map(|host| host.title()), usize::MAX);
        let of_checks = usize::from(*takes_offer && offer.is_some());
        let when = if plan.changes.len() == of_checks { "already" } else { "now" };
        screen.line(format!("The hooks for {hosts} are {when} in place."));
        if *observe {
            screen.line("They refuse nothing; `sameworld status` lists what they would have refused.");
        }
        screen.line("Restart any running agents. `sameworld doctor` tries the hooks out.");
    }
    if let Some(file) = policy.as_ref().filter(|_| *applied) {
        screen.line(format!("The policy in {file} is in force."));
    }
    match offer {
        Some(offer) => offered(screen, offer, installed),
        None if *takes_offer => screen.line("The policy has checks already, so none was added."),
        None => {}
    }
}

fn offered(screen: &mut Screen, offer: &Offer, Installed { outcome, observe, takes_offer, .. }: &Installed) {
    let is_taken = *takes_offer && outcome.applied;
    if offer.can_be_taken() {
        let place = |folder: &str| if folder == "." { String::new() } else { format!(" in {folder}") };
        let tools =
            list(offer.checks.iter().map(|it| format!("{}{}", it.tool, place(&it.folder))), usize::MAX);
        screen.line("");
        screen.line(match is_taken {
            true => format!("For {tools}, {FILE_NAME} now has:"),
            false => format!("No check guards your tests yet. For {tools}, this can go into {FILE_NAME}:"),
        });
        screen.block("  ", &offer.toml);
    }
    offer.notes.iter().for_each(|note| screen.labelled(Tone::Warning, "note: ", note));
    if is_taken {
        let file = offer.policy_file();
        let is_here = std::env::current_dir().is_ok_and(|here| file.parent() == Some(&here));
        let folder = file
            .parent()
            .filter(|_| !is_here)
            .map(|top| format!(" -C {}", shell_word(&top.to_string_lossy())));
        let at = folder.unwrap_or_default();
        screen.line("Try it, and commit it on your main line, where `land` and new worktrees find it.");
        let commit = format!("git{at} add {FILE_NAME} && git{at} commit -m 'Add checks' {FILE_NAME}");
        screen.labelled(Tone::Strong, "next: ", format!("sameworld{at} check && {commit}"));
    } else if offer.can_be_taken() {
        screen.line("Work then lands, and an agent stops, only once it passes.");
        screen.labelled(
            Tone::Strong,
            "next: ",
            format!("sameworld init --checks{}", if *observe { " --observe" } else { "" }),
        );
    }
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
