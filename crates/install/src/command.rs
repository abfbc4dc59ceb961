//! The shell line that a host runs. It only warns when the program is gone, so that no agent is trapped.

use std::path::PathBuf;
use std::{env, fs};

use sameworld_core::text::shell_word;
use sameworld_core::{Error, Result};
use sameworld_hosts::Host;
use sameworld_hosts::setup::Timing;

use crate::record::{FOLDER, PROGRAM_LINK};

pub const PROGRAM_NAME: &str = "sameworld";
pub const WARNING: &str =
    "echo 'sameworld was not found, so nothing is guarded: put it on PATH, or run sameworld init again' >&2";
const BY_PATH: &str = "test -x ";
const BY_NAME: &str = "command -v sameworld ";

#[derive(Clone, Copy)]
pub enum Launch<'a> {
    /// For a personal file. A host's PATH is often not the terminal's.
    ByPath(&'a str),
    /// For a tracked file, which also reaches team-mates who lack the program.
    ByName,
}

impl Launch<'_> {
    pub fn line(self, host: Host, event: &str, timing: Timing) -> String {
        let by_name = format!("{BY_NAME}>/dev/null && exec {PROGRAM_NAME} hook {host}; ");
        // A host shows exit code 1 as a warning, and goes on. Before a tool, some take it for a refusal.
        let is_told = matches!(timing, Timing::Start | Timing::Finish) && event != "PreToolUse";
        let warn = is_told.then(|| format!("{WARNING}; exit 1"));
        match (self, warn) {
            (Self::ByPath(program), warn) => {
                let (program, otherwise) = (shell_word(program), warn.as_deref().unwrap_or("exit 0"));
                format!("{BY_PATH}{program} && exec {program} hook {host}; {by_name}{otherwise}")
            }
            // A team-mate who never ran `init` has lost nothing.
            (Self::ByName, Some(warn)) => format!(
                r#"{by_name}test -L "$(git rev-parse --git-common-dir 2>/dev/null)/{FOLDER}/{PROGRAM_LINK}" || exit 0; {warn}"#
            ),
            (Self::ByName, None) => format!("{by_name}exit 0"),
        }
    }
}

pub fn is_ours(line: &str, host: Host) -> bool {
    (line.starts_with(BY_PATH) || is_by_name(line))
        && line.contains(" && exec ")
        && line.contains(&format!(" hook {host}; "))
}

pub fn is_by_name(line: &str) -> bool {
    line.starts_with(BY_NAME)
}

/// This program, by its name on PATH if it has one: that link outlives an upgrade, and its target may not.
pub fn this_program() -> Result<String> {
    let real = env::current_exe().and_then(fs::canonicalize);
    let real = real.map_err(|cause| Error::system("find this program", cause))?;
    let is_this = |found: &PathBuf| found.is_absolute() && fs::canonicalize(found).is_ok_and(|to| to == real);
    let linked = which::which(PROGRAM_NAME).ok().filter(is_this);
    linked.unwrap_or(real).into_os_string().into_string().map_err(|path| {
        Error::input(format!("{} is not valid UTF-8", path.display())).hint("move the program elsewhere")
    })
}
