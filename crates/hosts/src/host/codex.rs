//! Codex. It speaks Claude Code's protocol, edits with patches, and runs only hooks that the user trusts.

use std::path::{Path, PathBuf};

use sameworld_ownership::patch::{self, FilePatch};
use sameworld_workspace::{FileEdit, Tool};

use super::{Adapter, Profile};
use crate::payload::{KnownTool, Payload};
use crate::setup::Timing::{End, Finish, Start, Step};
use crate::setup::{Clue, Switch, Syntax, Trust, Worktrees, toml_value};

const CONFIG: &str = "config.toml";

pub struct Codex;

impl Adapter for Codex {
    fn profile(&self) -> &'static Profile {
        &Profile {
            title: "Codex",
            programs: &["codex"],
            folder: ".codex",
            home_variable: Some("CODEX_HOME"),
            project_variable: None,
            shell_variables: &[
                ("CODEX_THREAD_ID", Clue::Thread),
                ("CODEX_SESSION_ID", Clue::Session),
                ("CODEX_TOOL_CALL_ID", Clue::Call),
            ],
            settings_files: &[".codex/hooks.json"],
            syntax: Syntax::PlainWithoutBom,
            worktrees: Worktrees::Main,
            events: &[
                ("PreToolUse", Step),
                ("PostToolUse", Step),
                ("UserPromptSubmit", Step),
                ("SessionStart", Start),
                ("SessionEnd", End),
                ("PostCompact", Step),
                ("Stop", Finish),
                ("SubagentStop", Finish),
            ],
        }
    }

    fn tool(&self, payload: &Payload) -> Option<KnownTool> {
        match payload.tool_name() {
            "apply_patch" => Some(("Edit", payload["tool_input"]["command"].as_str().map(edits_of))),
            "spawn_agent" => Some(("Agent", None)),
            _ => None,
        }
    }

    fn note_after_init(&self) -> Option<&'static str> {
        Some("Codex runs new hooks only once you trust them: start it here and enter /hooks")
    }

    fn switches(&self, worktree: &Path, _: Option<&Path>) -> Vec<Switch> {
        let mut files = vec![worktree.join(self.profile().folder).join(CONFIG)];
        files.extend(self.profile().user_file(CONFIG));
        vec![Switch { keys: &["features", "hooks"], off: false, files }]
    }

    /// It notes its trust for each hook by file, event and position. The hash beside that is its own affair.
    fn trust(&self, settings: &Path, hooks: &[(&str, (usize, usize))]) -> Option<Trust> {
        let config = self.profile().user_file(CONFIG).unwrap_or_default();
        let is_given = hooks.iter().all(|(event, (group, index))| {
            let key = format!("{}:{}:{group}:{index}", settings.display(), snake_case(event));
            let state = toml_value(&config, &["hooks", "state", &key], |state| {
                let is_enabled = state.entry("enabled").is_none_or(|enabled| enabled.flag().unwrap_or(true));
                Some(is_enabled && state.entry("trusted_hash").is_some())
            });
            state == Some(true)
        });
        let fix = "start codex here, trust the folder, enter /hooks and trust sameworld's hooks";
        Some(Trust { is_given, noted_in: config, fix })
    }
}

fn edits_of(text: &str) -> Tool {
    let edit = |FilePatch { path, edit, move_to }| FileEdit {
        path: path.into(),
        edit,
        move_to: move_to.map(PathBuf::from),
    };
    Tool::Edit(patch::parse(text).into_iter().map(edit).collect())
}

fn snake_case(name: &str) -> String {
    let spaced: String =
        name.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() }).collect();
    spaced.trim_start_matches('_').to_lowercase()
}
