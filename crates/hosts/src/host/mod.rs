//! The list of hosts, and what each must provide. A new host is a file here, and three lines below.

mod claude;
mod codex;
mod cursor;
mod gemini;

use std::ops::Deref;
use std::path::Path;

use sameworld_core::spelled_enum;
use sameworld_workspace::Outcome;
use serde_json::Value;

use crate::payload::{KnownTool, Payload};
use crate::setup::{Clue, HookEntry, Switch, Syntax, Timing, Trust, Worktrees};
use crate::{Moment, Reply};

spelled_enum! {
    pub enum Host {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Cursor = "cursor",
    }
}

impl Deref for Host {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Cursor => &cursor::Cursor,
        }
    }
}

/// The fixed facts about a host.
pub struct Profile {
    pub title: &'static str,
    /// Its names on PATH.
    pub programs: &'static [&'static str],
    /// Its folder in a project, and in the user's home.
    pub folder: &'static str,
    /// The variable that moves the one in the user's home.
    pub home_variable: Option<&'static str>,
    /// The variable that gives a hook the folder in which the session began.
    pub project_variable: Option<&'static str>,
    /// What it sets in an agent's shell.
    pub shell_variables: &'static [(&'static str, Clue)],
    /// A project's files that may hold hooks. `init` writes to the first, which is the most personal.
    pub settings_files: &'static [&'static str],
    pub syntax: Syntax,
    pub worktrees: Worktrees,
    /// The events that get a hook. The first is the one before a tool call.
    pub events: &'static [(&'static str, Timing)],
}

/// One host's protocol and settings. The defaults are Claude Code's protocol, which most hosts copy.
pub trait Adapter {
    fn profile(&self) -> &'static Profile;

    /// Whether `payload` is this host's, although it came through a hook in another host's settings.
    fn recognises(&self, _payload: &Value) -> bool {
        false
    }

    /// Moves what it names in its own way to the fields that [`Payload`] lists. `payload` is an object.
    fn normalise(&self, _payload: &mut Value) {}

    /// Its own short text fields that matter in an event which cannot be read whole.
    fn salvaged_fields(&self) -> &'static [&'static str] {
        &[]
    }

    /// `event` is the event's name in lower case.
    fn moment(&self, event: &str, payload: &Payload) -> Moment {
        claude::moment(event, payload)
    }

    /// The tools that are its own. Any other is read as the first host that knows it does.
    fn tool(&self, payload: &Payload) -> Option<KnownTool>;

    fn outcome(&self, payload: &Payload) -> Outcome {
        claude::outcome(payload)
    }

    /// Whether one call may reach the hook twice.
    fn repeats_calls(&self) -> bool {
        false
    }

    /// What the hook prints, if anything. It never says `allow`.
    fn reply(&self, reply: &Reply, event: &str, moment: &Moment) -> Option<Value> {
        claude::reply(reply, event, moment)
    }

    /// One member of an event's list in the settings.
    fn hook_entry(&self, command: String, seconds: Option<u32>) -> HookEntry {
        HookEntry::grouped(command, seconds)
    }

    /// What the settings must hold beside `hooks`.
    fn required_setting(&self) -> Option<(&'static str, Value)> {
        None
    }

    /// What a person must do before new hooks run.
    fn note_after_init(&self) -> Option<&'static str> {
        None
    }

    /// Adds to `doctor`'s trial event what this host would send.
    fn complete_probe(&self, _payload: &mut Value) {}

    /// Its settings that keep hooks from running in `worktree`.
    fn switches(&self, _worktree: &Path, _main_worktree: Option<&Path>) -> Vec<Switch> {
        Vec::new()
    }

    /// For a host that runs only trusted hooks. Each of `hooks` is an event, a group and a place in that.
    fn trust(&self, _settings: &Path, _hooks: &[(&str, (usize, usize))]) -> Option<Trust> {
        None
    }
}
