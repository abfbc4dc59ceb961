//! Lets a command write only in some folders, through Landlock.

use std::path::PathBuf;
use std::thread;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use sameworld_core::{Error, Result};

/// The first that covers moving and truncating files: Linux 6.2.
const NEEDED: ABI = ABI::V3;

/// Runs `start` on a thread that is confined, as is every process that it starts.
pub fn confined<T: Send>(writable: &[PathBuf], start: impl FnOnce() -> T + Send) -> Result<T> {
    let outcome = thread::scope(|threads| threads.spawn(|| restrict(writable).map(|()| start())).join());
    let outcome = outcome.map_err(|_| Error::system("confine a command", "its thread broke off"))?;
    outcome.map_err(|cause| {
        Error::system("confine a command", cause)
            .hint("that needs Linux 6.2 with Landlock; or leave `confine` out")
    })
}

fn restrict(writable: &[PathBuf]) -> std::result::Result<(), RulesetError> {
    let writes = AccessFs::from_write(NEEDED);
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes)?;
    ruleset.create()?.add_rules(path_beneath_rules(writable, writes))?.restrict_self().map(drop)
}
