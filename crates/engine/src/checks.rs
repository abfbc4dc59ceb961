//! The `evidence` layer: commands that must pass on exactly the tree that lands.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::names::Name;
use sameworld_core::policy::{self, Policy};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_repo::process::{Ending, Leash};
use sameworld_repo::{Job, Snapshot, Workshop};

pub struct Check {
    pub name: String,
    pub job: Job,
    pub is_required: bool,
    /// Besides the workshop's own.
    pub links: Vec<String>,
}

impl Check {
    /// The checks of a policy. Each one's output goes to `log` with its name as the ending.
    pub fn all_of(policy: &Policy, environment: &[(&'static str, OsString)], log: &Path) -> Vec<Self> {
        let prepare = |(name, check): (&Name, &policy::Check)| Self {
            name: name.to_string(),
            job: Job {
                program: check.program.clone(),
                arguments: check.arguments.clone(),
                environment: environment.to_vec(),
                timeout: check.timeout_ms.map(Duration::from_millis),
                log: log.with_extension(format!("{name}.log")),
            },
            is_required: check.required,
            links: check.link.clone(),
        };
        policy.checks.iter().map(prepare).collect()
    }
}

/// Runs each check in a fresh checkout. `None` if they were stopped.
pub fn run(
    checks: &[Check],
    workshop: &Workshop,
    snapshot: &Snapshot,
    leash: &Leash,
) -> Result<Option<Judgement>> {
    let (mut findings, mut notes) = (Vec::new(), Vec::new());
    for Check { name, job, is_required, links } in checks {
        let mut workshop = workshop.clone();
        for link in links {
            let is_free = !workshop.links.contains(link)
                && workshop.repository.mode_of(&snapshot.tree, link)?.is_none();
            workshop.links.extend((is_free && workshop.source.join(link).exists()).then(|| link.clone()));
        }
        let (finished, _checkout) = workshop.run(snapshot, job, leash)?;
        let fix = match &finished.ending {
            Ending::Stopped => return Ok(None),
            Ending::Exited(0) => continue,
            Ending::NotStarted(_) => {
                format!("install `{}`, or `link` the ignored folder that holds it", job.program)
            }
            _ => "change the work, so that the check passes".to_owned(),
        };
        let message = format!("the check `{name}` {} on the tree as it would land", finished.ending);
        let finding = Finding::new(Code::CheckFailed, format!("check:{name}"), message, fix);
        let finding = Finding { detail: Some(finished.tail).filter(|tail| !tail.is_empty()), ..finding };
        if *is_required { findings.push(finding) } else { notes.push(finding) }
    }
    let judgement = match checks.len() == notes.len() {
        true => Judgement::not_established(Layer::Evidence),
        false => Judgement::checked(Layer::Evidence, findings, Decision::Repair),
    };
    Ok(Some(judgement.with_notes(notes)))
}
