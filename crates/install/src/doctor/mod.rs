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
use sameworld_git::common_dir;
use sameworld_hosts::Host;
use serde::Serialize;

pub(crate) use switches::flag;

use crate::change::is_executable;
use crate::layout::Layout;
use crate::record::Record;

const RUN_INIT: &str = "sameworld init";

spelled_enum! {
    pub enum Code {
        /// There are no hooks.
        /// Next: run `sameworld init`.
        NotInstalled = "NOT_INSTALLED",
        /// The program that the hooks call is gone.
        /// Next: run `sameworld init`.
        ProgramMoved = "PROGRAM_MOVED",
        /// A host cannot read its settings. Claude Code and Codex take no comments.
        /// Next: mend the file at the place that is named.
        SettingsBroken = "SETTINGS_BROKEN",
        /// A worktree lacks a host's hooks or the commit hook.
        /// Next: run `sameworld init`.
        WorktreeUncovered = "WORKTREE_UNCOVERED",
        /// `disableAllHooks` or its like is set, or git runs no hooks.
        /// Next: remove that setting.
        HooksDisabled = "HOOKS_DISABLED",
        /// Codex has not been told to trust the hooks.
        /// Next: start Codex in the repository, and enter `/hooks`.
        HooksUntrusted = "HOOKS_UNTRUSTED",
        /// A hook did not answer the probe.
        /// Next: mend what its output shows, and run `sameworld init`.
        HookFailed = "HOOK_FAILED",
        /// Only a note: the host has not called a hook yet.
        /// Next: restart its agents, and let one read a file.
        NeverCalled = "NEVER_CALLED",
        /// Only a note: the hooks refuse nothing.
        /// Next: to enforce, run a plain `sameworld init` with no `mode = "observe"` in the policy.
        Observing = "OBSERVING",
        /// `sameworld.toml` does not load.
        /// Next: mend it at the place that is named.
        PolicyBroken = "POLICY_BROKEN",
        /// Only a note: `sameworld.toml` is not the policy in force.
        /// Next: run `sameworld policy adopt`.
        PolicyDiffers = "POLICY_DIFFERS",
        /// The log does not open, or does not verify.
        /// Next: check the disk and the permissions, or move the store away to start a new log.
        StoreBroken = "STORE_BROKEN",
        /// git's `index.lock` exists, which fails after a minute.
        /// Next: remove it once no git is running; `doctor` never does.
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
        Ok(None) => {
            let fix = format!("{RUN_INIT}  # with no agent installed yet, add --host claude");
            checks.push(install.failed(Code::NotInstalled, "this repository has no hooks", &fix));
        }
        Ok(Some(record)) if !is_executable(Path::new(&record.program)) => {
            let message = format!(
                "the hooks run {}, which is gone, so they guard only where PATH has another",
                record.program
            );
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

/// What keeps the hooks from running in the worktree around `folder`, each with its fix. It tries none of them out.
pub fn gaps(folder: &Path) -> Result<Vec<String>> {
    if !common_dir(folder).is_some_and(|common| Record::path(&common).is_file()) {
        return Ok(Vec::new());
    }
    let layout = Layout::around(folder)?;
    let (Some(record), Some(worktree)) = (Record::load(&layout.common)?, &layout.current) else {
        return Ok(Vec::new());
    };
    let mut checks = Vec::from_iter(git::fault_in(worktree, &layout, false)?);
    for host in record.hosts {
        checks.extend(switches::turned_off(host, worktree, &layout));
        checks.extend(hosts::load(host, worktree, &layout).err().map(|check| *check));
    }
    let failed = checks.into_iter().filter(|check| check.status == Status::Failed);
    Ok(failed.map(|it| format!("{} ({})", it.message, it.fix.unwrap_or_default())).collect())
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
