//! `sameworld hook`. Hosts read exit codes in ways of their own, so every answer to one has exit code 0.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sameworld_core::text::suggest;
use sameworld_core::{Result, limits};
use sameworld_hook::Hook;
use sameworld_hosts::{Host, PROBE_ANSWER};
use sameworld_install::PROBE_VARIABLE;
use sameworld_sandbox::process::CancelToken;

use crate::Exit;
use crate::commands::{interruptible, recover};
use crate::context::{variable, world_name};
use crate::screen::{Screen, warn};

/// `arguments` follow the word `hook`.
pub fn run(arguments: &[OsString]) -> Exit {
    let hook = Hook {
        agent: variable("SAMEWORLD_AGENT").map(|name| name.to_string_lossy().into_owned()),
        store: variable("SAMEWORLD_STORE").map(PathBuf::from),
        world: world_name(None),
        warn: |text| warn(text),
        recover,
        until_stop_limit,
    };
    let name = arguments.first().map(|name| name.to_string_lossy()).unwrap_or_default();
    if name == "git" {
        return git(&hook, &arguments[1..]);
    }
    let Ok(host) = name.parse::<Host>() else {
        let known = Host::ALL.iter().map(|host| host.as_str());
        warn(format!("unknown host `{name}`; {}", suggest(&name, known)));
        // Exit code 2 would be read as a refusal.
        return Exit::Refused;
    };
    // A host that has gone away needs no answer.
    let _ = io::stdout().write_all(hook.answer(host, io::stdin()).as_bytes());
    Exit::Clean
}

fn git(hook: &Hook, arguments: &[OsString]) -> Exit {
    if variable(PROBE_VARIABLE).is_some() {
        Screen::stderr().line(PROBE_ANSWER);
        return Exit::Clean;
    }
    let [name, message_file, source @ ..] = arguments else { return Exit::Clean };
    if name != "prepare-commit-msg" {
        return Exit::Clean;
    }
    // Only a message that was given is final by now.
    let is_final = source.first().is_some_and(|source| source == "message");
    let message = if is_final { fs::read(message_file).ok() } else { None };
    let message = message.as_deref().map(String::from_utf8_lossy);
    let index = variable("GIT_INDEX_FILE");
    let Some(reason) = hook.commit_refusal(index.as_ref().map(Path::new), message.as_deref()) else {
        return Exit::Clean;
    };
    Screen::stderr().block("", &reason);
    Exit::Refused
}

/// After its own limit, a host lets the agent stop in silence.
fn until_stop_limit() -> Result<CancelToken> {
    let cancel_token = interruptible()?;
    std::thread::spawn(|| {
        std::thread::sleep(limits::STOP_CHECKS);
        signal_hook::low_level::raise(signal_hook::consts::SIGTERM)
    });
    Ok(cancel_token)
}
