//! Whether the store and the policy are sound.

use std::path::Path;

use sameworld_core::names::Name;
use sameworld_core::policy::{FILE_NAME, Mode, Policy};
use sameworld_core::text::count;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::{Site, policy};
use sameworld_git::real_path;

use super::{Check, Code, Subject};

const STORE: Subject = Subject("store");
const POLICY: Subject = Subject("policy");

struct Stored {
    events: u64,
    policy: Option<Policy>,
    is_observing: bool,
}

pub fn examine(site: &Site, world: Name) -> Vec<Check> {
    let stored = read(site, world);
    let mut checks = vec![match &stored {
        Ok(stored) => STORE.verified(format!("its log of {} is intact", count(stored.events, "event"))),
        Err(error) if error.code == ErrorCode::StoreTooNew => STORE.broken(Code::StoreBroken, error.clone()),
        Err(error) => {
            let fix = format!(
                "{}; to start a new log, move {} away and run `sameworld init`",
                error.hint.as_deref().unwrap_or("check the disk and the permissions"),
                site.store.display()
            );
            STORE.failed(Code::StoreBroken, &error.message, fix)
        }
    }];
    let stored = stored.ok();
    let in_force = stored.as_ref().and_then(|stored| stored.policy.as_ref());
    checks.push(match (site.policy_file.as_deref().map(policy::load), in_force) {
        (Some(Err(error)), _) => POLICY.broken(Code::PolicyBroken, error),
        (None, None) => match policy::require_no_misnamed_policy(&real_path(Path::new("."))) {
            Ok(()) => POLICY.verified(format!("there is no {FILE_NAME}, and none is needed")),
            Err(error) => POLICY.broken(Code::PolicyBroken, error),
        },
        (Some(Ok(_)), None) if stored.is_none() => POLICY.verified(format!("{FILE_NAME} is valid")),
        (Some(Ok(_)), None) => POLICY.unsure(
            Code::PolicyDiffers,
            format!("{FILE_NAME} is not in force yet"),
            "sameworld policy adopt",
        ),
        (Some(Ok(file)), Some(policy)) if file.policy == *policy => {
            POLICY.verified(format!("{FILE_NAME} is in force"))
        }
        (Some(Ok(_)), Some(_)) => POLICY.unsure(
            Code::PolicyDiffers,
            format!("{FILE_NAME} differs from the policy in force"),
            "sameworld policy adopt",
        ),
        (None, Some(_)) => POLICY.unsure(
            Code::PolicyDiffers,
            format!("{FILE_NAME} is gone, and its policy is still in force"),
            "restore it, or adopt an empty one with `sameworld policy adopt`",
        ),
    });
    let observing = |fix| POLICY.unsure(Code::Observing, "the hooks only observe, and refuse nothing", fix);
    if in_force.is_some_and(|policy| policy.gate.mode == Mode::Observe) {
        checks.push(observing("to enforce, set `mode = \"enforce\"` under [gate], and run `sameworld init`"));
    } else if stored.is_some_and(|stored| stored.is_observing) {
        checks.push(observing("to enforce, run `sameworld init`"));
    }
    checks
}

fn read(site: &Site, world: Name) -> Result<Stored> {
    let mut world = site.open_without_creating(world)?;
    let verification = world.verify()?;
    if let Some(problem) = verification.problem {
        let mut error = Error::store(problem);
        error.hint = verification.fix;
        return Err(error);
    }
    site.require_writable()?;
    let policy = world.policy()?.map(|adoption| adoption.policy);
    Ok(Stored {
        events: verification.events,
        policy,
        is_observing: sameworld_workspace::is_observing(&mut world)?,
    })
}
