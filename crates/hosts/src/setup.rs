//! A host's settings and environment, as `init`, `doctor` and the guard need them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use sameworld_core::document::{Document, Item};
use sameworld_core::names::AgentId;
use sameworld_workspace::Clues;
use serde::Serialize;

use crate::{Host, Profile};

/// Every host's settings files, from a project's top.
pub static SETTINGS_FILES: LazyLock<Vec<&str>> =
    LazyLock::new(|| Host::ALL.iter().flat_map(|host| host.profile().settings_files).copied().collect());

/// What happens at an event, as far as its entry in the settings depends on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Start,
    Step,
    /// The required checks may run.
    Finish,
    End,
}

/// What a variable in an agent's shell tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clue {
    Session,
    /// The session again, or a sub-agent.
    Thread,
    Call,
    /// Only that the host started the shell.
    Presence,
}

/// The JSON that a host takes for its settings.
pub enum Syntax {
    WithComments,
    Plain,
    PlainWithoutBom,
}

/// Whose settings a session in a linked worktree gets.
#[derive(PartialEq, Eq)]
pub enum Worktrees {
    Own,
    OwnAndMain,
    /// And only where the host's folder exists in its own.
    Main,
}

/// A member of an event's list in the settings.
#[derive(Serialize)]
#[serde(untagged)]
pub enum HookEntry {
    Group {
        hooks: Vec<HookEntry>,
    },
    Command {
        #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
        kind: Option<&'static str>,
        command: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        timeout: Option<u32>,
    },
}

/// A setting that stops all hooks when it has the value `off`. Of the files, the first that sets it decides.
pub struct Switch {
    pub keys: &'static [&'static str],
    pub off: bool,
    pub files: Vec<PathBuf>,
}

/// Whether the user has told a host to trust the hooks.
pub struct Trust {
    pub is_given: bool,
    pub noted_in: PathBuf,
    pub fix: &'static str,
}

impl HookEntry {
    pub(crate) fn grouped(command: String, timeout: Option<u32>) -> Self {
        Self::Group { hooks: vec![Self::Command { kind: Some("command"), command, timeout }] }
    }
}

impl Host {
    /// Such as `a, b or c`.
    pub fn choices() -> String {
        let names = Vec::from_iter(Self::ALL.iter().map(|host| host.as_str()));
        let (others, last) = names.split_at(names.len() - 1);
        format!("{} or {}", others.join(", "), last.concat())
    }

    pub fn title(self) -> &'static str {
        self.profile().title
    }
}

impl Profile {
    pub fn settings_in(&self, worktree: &Path) -> PathBuf {
        worktree.join(self.settings_files[0])
    }

    /// Where the user's settings for all projects are.
    pub fn user_folder(&self) -> Option<PathBuf> {
        path_in(self.home_variable).or_else(|| Some(env::home_dir()?.join(self.folder)))
    }

    pub(crate) fn user_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.user_folder()?.join(name))
    }

    /// In a hook, the folder in which the session began.
    pub fn project_folder(&self) -> Option<PathBuf> {
        path_in(self.project_variable)
    }
}

fn path_in(variable: Option<&str>) -> Option<PathBuf> {
    env::var_os(variable?).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// What every host sets in an agent's shell.
pub fn shell_variables() -> impl Iterator<Item = (&'static str, Clue)> {
    Host::ALL.iter().flat_map(|host| host.profile().shell_variables).copied()
}

/// What this process's environment says of its agent. `name` is the one that the user gave it.
pub fn clues(name: Option<AgentId>) -> Clues {
    let mut clues = Clues { name, ..Clues::default() };
    for (variable, clue) in shell_variables() {
        let Some(value) = env::var_os(variable).filter(|value| !value.is_empty()) else { continue };
        let value = value.to_string_lossy().into_owned();
        clues.is_in_host |= clue != Clue::Call;
        match clue {
            Clue::Session => clues.sessions.push(value),
            Clue::Thread => clues.thread = Some(value),
            Clue::Call => clues.call = Some(value),
            Clue::Presence => {}
        }
    }
    clues
}

pub fn toml_value<T>(file: &Path, keys: &[&str], read: impl FnOnce(Item) -> Option<T>) -> Option<T> {
    value_in_toml(&fs::read_to_string(file).ok()?, keys, read)
}

pub fn value_in_toml<T>(text: &str, keys: &[&str], read: impl FnOnce(Item) -> Option<T>) -> Option<T> {
    let document = Document::parse("", text).ok()?;
    read(keys.iter().try_fold(document.root(), |table, key| table.entry(key))?)
}
