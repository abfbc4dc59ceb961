//! git's `prepare-commit-msg` hook, which `--no-verify` does not skip. It judges only an agent's commit.

use std::ffi::OsString;
use std::{env, fs};

use sameworld_core::{Error, Result};
use sameworld_engine::Site;
use sameworld_repo::WorkTree;
use sameworld_workspace::{Guard, Purpose};

use super::{PROBE_ANSWER, answer, is_guarded, without_panic};
use crate::Exit;
use crate::context::{self, variable};
use crate::screen::{Screen, warn};

pub fn run(arguments: &[OsString]) -> Exit {
    if variable("SAMEWORLD_PROBE").is_some() {
        Screen::stderr().line(PROBE_ANSWER);
        return Exit::Clean;
    }
    let [hook, message_file, source @ ..] = arguments else { return Exit::Clean };
    if hook != "prepare-commit-msg" {
        return Exit::Clean;
    }
    // Only a message that was given is final by now.
    let message =
        source.first().filter(|source| *source == "message").and_then(|_| fs::read(message_file).ok());
    match without_panic(|| judge(message.as_deref().map(String::from_utf8_lossy).as_deref())) {
        Ok(None) => Exit::Clean,
        Ok(Some(reason)) => {
            Screen::stderr().block("", &reason);
            Exit::Refused
        }
        // A commit loses nothing, and in a sandbox the store may well be out of reach.
        Err(error) => {
            warn(format!("sameworld let this commit pass unchecked: {error}"));
            Exit::Clean
        }
    }
}

fn judge(message: Option<&str>) -> Result<Option<String>> {
    let clues = context::clues()?;
    let folder = env::current_dir().map_err(|cause| Error::system("find the current folder", cause))?;
    let Some(tree) = WorkTree::around(&folder).filter(|_| !clues.is_empty()) else { return Ok(None) };
    let site = Site::find(&folder, variable("SAMEWORLD_STORE").as_ref().map(AsRef::as_ref))?;
    if !is_guarded(&tree, &site) {
        return Ok(None);
    }
    site.require_folder("a hook")?;
    let mut world = site.open(context::world_name(None)?)?;
    let Some(agent) = sameworld_workspace::identify(&mut world, &clues, &Purpose::Commit)?.or(clues.name)
    else {
        return Ok(None);
    };
    let index = variable("GIT_INDEX_FILE").map(|index| folder.join(index));
    let answer =
        Guard::new(&mut world, &site.store, tree, agent, &folder).before_commit(index.as_deref(), message)?;
    Ok(answer.refusal.map(|verdict| answer::reason("sameworld refused this commit.", &verdict)))
}
