//! Runs an installed hook on a question that the guard answers and does not log.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::text::{shell_word, shorten};
use sameworld_git::{temporary_folder, write_file};
use sameworld_hosts::{Event, Host, PROBE_ANSWER};
use sameworld_sandbox::process::{cancel_token, supervise};

use crate::git_hook::{GitHook, PROBE_VARIABLE};

const PATIENCE: Duration = Duration::from_secs(30);

/// What went wrong, if `line` does not refuse the probe when it is run as `host` runs it.
pub fn host_hook(host: Host, line: &str, worktree: &Path) -> Result<Option<String>> {
    run(worktree, &Event::probe(host, worktree), |input| format!("exec <{input}\n{line}"))
}

/// The same for the hook that git finds at a commit. Our block ends the script, so nothing else in it runs.
pub fn commit_hook(worktree: &Path) -> Result<Option<String>> {
    run(worktree, "", |message| {
        format!("{PROBE_VARIABLE}=1 git hook run {} -- {message}", GitHook::Commit.name())
    })
}

fn run(worktree: &Path, input: &str, script: impl FnOnce(&str) -> String) -> Result<Option<String>> {
    let scratch = temporary_folder()?;
    let input_file = scratch.path().join("input");
    write_file(&input_file, input.as_bytes())?;
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(script(&shell_word(&input_file.to_string_lossy()))).current_dir(worktree);
    let (_handle, cancel_token) = cancel_token();
    let finished = supervise(shell, &scratch.path().join("output"), Some(PATIENCE), &cancel_token)?;
    Ok(match &*finished.tail.split_whitespace().collect::<Vec<_>>().join(" ") {
        said if finished.succeeded() && said.contains(PROBE_ANSWER) => None,
        "" => Some(format!("it {} and said nothing", finished.ending)),
        said => Some(format!("it {} and said: {}", finished.ending, shorten(said, 400))),
    })
}
