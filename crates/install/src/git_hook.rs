//! The shell that goes into git's hooks. It names no path of this machine, starts no process when it
//! has nothing to do, and does nothing in a repository without `init`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_hosts::setup::{Clue, shell_variables};

use crate::block;
use crate::change::is_executable;
use crate::command::WARNING;
use crate::layout::git_path;
use crate::record::{FOLDER, PROGRAM_LINK};

pub const PROBE_VARIABLE: &str = "SAMEWORLD_PROBE";
pub const NEW_SCRIPT: &str = "#!/bin/sh\n";
/// The folder beside the hooks for one that cannot take a block. It keeps its name and depth there.
const ASIDE: &str = ".before-sameworld";
const USED_BY: &str = "# used by ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GitHook {
    /// `--no-verify` does not skip it.
    Commit,
    NewWorktree,
}

impl GitHook {
    pub const ALL: [Self; 2] = [Self::Commit, Self::NewWorktree];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "prepare-commit-msg",
            Self::NewWorktree => "post-checkout",
        }
    }

    pub fn purpose(self) -> &'static str {
        match self {
            Self::Commit => "git hook that checks an agent's commit",
            Self::NewWorktree => "git hook that covers new worktrees",
        }
    }

    /// `users` are the repositories that share the script.
    pub fn body(self, users: &BTreeSet<String>) -> String {
        let users: String = users.iter().map(|user| format!("{USED_BY}{user}\n")).collect();
        let find = format!(
            r#"sameworld="$(git rev-parse --git-common-dir)/{FOLDER}/{PROGRAM_LINK}"
  [ -x "$sameworld" ] || [ ! -L "$sameworld" ] || sameworld="$(command -v sameworld)" || {WARNING}"#
        );
        let name = self.name();
        // One of these is set in an agent's shell.
        let of_hosts = shell_variables().filter(|(_, clue)| *clue != Clue::Call).map(|(name, _)| name);
        let variables = ["SAMEWORLD_AGENT"].into_iter().chain(of_hosts).chain([PROBE_VARIABLE]);
        let signs: String = variables.map(|variable| format!("${{{variable}-}}")).collect();
        match self {
            Self::Commit => format!(
                r#"{users}if [ -n "{signs}" ]; then
  {find}
  if [ -x "$sameworld" ]; then "$sameworld" hook git {name} "$@" || [ $? -ne 1 ] || exit 1; fi
  [ -z "${{{PROBE_VARIABLE}-}}" ] || exit 0
fi
"#
            ),
            // In a new worktree, the commit before is all zeros.
            Self::NewWorktree => format!(
                r#"{users}case "${{1-none}}" in *[!0]*) ;; *)
  {find}
  if [ -x "$sameworld" ]; then "$sameworld" init --refresh >/dev/null || true; fi
esac
"#
            ),
        }
    }

    /// A script that runs the hook that was moved aside.
    pub fn forwarder(self) -> String {
        format!(
            r#"{NEW_SCRIPT}earlier="$(cd "$(dirname "$0")" && pwd -P){ASIDE}/{}"
[ ! -x "$earlier" ] || exec "$earlier" "$@"
"#,
            self.name()
        )
    }
}

/// Where a worktree's hooks are.
pub struct HookFolders {
    pub git: PathBuf,
    /// husky writes git's folder anew at each `npm install`. Its scripts there run the ones in here.
    pub husky: Option<PathBuf>,
}

impl HookFolders {
    pub fn of(worktree: &Path) -> Result<Self> {
        let git = git_path(worktree, "hooks")?;
        let husky = git.parent().filter(|_| git.ends_with(".husky/_")).map(Path::to_owned);
        Ok(Self { git, husky })
    }
}

pub fn aside(folder: &Path) -> PathBuf {
    let mut name = folder.as_os_str().to_owned();
    name.push(ASIDE);
    name.into()
}

pub fn users(script: &[u8]) -> BTreeSet<String> {
    let body = block::body(script).unwrap_or_default();
    body.lines().filter_map(|line| line.strip_prefix(USED_BY)).map(str::to_owned).gather()
}

/// Whether `script` is a file of its own that git runs with a POSIX shell.
pub fn takes_block(path: &Path, script: &[u8]) -> bool {
    let text = String::from_utf8_lossy(script);
    let is_shell =
        |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ksh" | "zsh"));
    let runs_in_shell = match text.strip_prefix("#!") {
        Some(rest) => rest.split_once('\n').is_some_and(|(line, _)| line.split([' ', '\t']).any(is_shell)),
        None => !script.contains(&0),
    };
    runs_in_shell && !path.is_symlink() && is_executable(path)
}
