//! Tries the hooks out, and looks for whatever else would keep them from working.

mod git;
mod hosts;
mod probe;
mod switches;
mod world;

use std::fmt::Display;
use std::path::Path;
use std::time::SystemTime;

use sameworld_core::names::Name;
use sameworld_core::text::{count, shell_word};
use sameworld_core::time::Timestamp;
use sameworld_core::verdict::Status;
use sameworld_core::{Error, Result, spelled_enum};
use sameworld_engine::Site;
use serde::Serialize;

use crate::Host;
use crate::change::is_executable;
use crate::layout::Layout;
use crate::record::Record;

const RUN_INIT: &str = "sameworld init";

spelled_enum! {
    pub enum Code {
        NotInstalled = "NOT_INSTALLED",
        ProgramMoved = "PROGRAM_MOVED",
        SettingsBroken = "SETTINGS_BROKEN",
        WorktreeUncovered = "WORKTREE_UNCOVERED",
        HooksDisabled = "HOOKS_DISABLED",
        HooksUntrusted = "HOOKS_UNTRUSTED",
        HookFailed = "HOOK_FAILED",
        NeverCalled = "NEVER_CALLED",
        Observing = "OBSERVING",
        PolicyBroken = "POLICY_BROKEN",
        PolicyDiffers = "POLICY_DIFFERS",
        StoreBroken = "STORE_BROKEN",
        IndexLocked = "INDEX_LOCKED",
    }
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub ok: bool,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    /// A host, `git`, `install`, `policy` or `store`.
    pub subject: &'static str,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_call: Option<Timestamp>,
}

/// It changes nothing of the user's.
pub fn examine(folder: &Path, site: &Site, world: Name) -> Result<Diagnosis> {
    let layout = Layout::around(folder)?;
    let mut checks = Vec::new();
    let install = Subject("install");
    match Record::load(&layout.common) {
        Err(error) => checks.push(install.broken(Code::NotInstalled, error)),
        Ok(None) => checks.push(install.failed(Code::NotInstalled, "this repository has no hooks", RUN_INIT)),
        Ok(Some(record)) if !is_executable(Path::new(&record.program)) => {
            let message = format!("the hooks run {}, which is gone, so they pass everything", record.program);
            checks.push(install.failed(Code::ProgramMoved, message, RUN_INIT));
        }
        Ok(Some(record)) => {
            checks.push(install.verified(format!("the hooks run {}", record.program)));
            for &host in &record.hosts {
                checks.extend(hosts::examine(host, &layout, site)?);
            }
            checks.extend(git::examine_hooks(&layout)?);
        }
    }
    checks.extend(git::examine_locks(&layout)?);
    checks.extend(world::examine(site, world));
    Ok(Diagnosis { ok: checks.iter().all(|check| check.status != Status::Failed), checks })
}

#[derive(Clone, Copy)]
struct Subject(&'static str);

impl From<Host> for Subject {
    fn from(host: Host) -> Self {
        Self(host.as_str())
    }
}

impl Subject {
    fn verified(self, message: impl Display) -> Check {
        let message = message.to_string();
        Check { subject: self.0, status: Status::Verified, code: None, message, fix: None, last_call: None }
    }

    fn failed(self, code: Code, message: impl Display, fix: impl Display) -> Check {
        Check {
            status: Status::Failed,
            code: Some(code),
            fix: Some(fix.to_string()),
            ..self.verified(message)
        }
    }

    fn unsure(self, code: Code, message: impl Display, fix: impl Display) -> Check {
        Check { status: Status::NotEstablished, ..self.failed(code, message, fix) }
    }

    fn broken(self, code: Code, mut error: Error) -> Check {
        let fix = error.hint.take().unwrap_or_else(|| "repair the file".to_owned());
        self.failed(code, error, fix)
    }
}

/// The time since `then`, in its largest unit.
fn age(then: SystemTime) -> String {
    let seconds = then.elapsed().unwrap_or_default().as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count(seconds / length, unit)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn init_in(worktree: &Path) -> String {
    format!("sameworld -C {} init", shell_word(&worktree.to_string_lossy()))
}
