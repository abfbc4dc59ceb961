//! A host's own settings that keep it from running hooks.

use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::document::{Document, Item};

use super::hosts::Loaded;
use super::{Check, Code, Subject, modified};
use crate::Host;
use crate::layout::Layout;
use crate::settings::Settings;

const CLAUDE_MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
const GEMINI_MANAGED: &str = "/etc/gemini-cli/settings.json";
const CODEX_CONFIG: &str = "config.toml";

pub fn turned_off(host: Host, worktree: &Path, layout: &Layout) -> Option<Check> {
    let users = |name| host.user_folder().map(|folder| folder.join(name));
    let projects = |name| Some(host.folder_in(worktree).join(name));
    // Of the files, the first that sets the switch decides.
    let check = |keys: &[&str], off: bool, files: &[Option<PathBuf>]| {
        let (file, value) = files.iter().flatten().find_map(|file| Some((file, flag(host, file, keys)?)))?;
        let message = format!("{} sets {} to {off}, so no hook runs", file.display(), keys.join("."));
        let fix = "remove that setting, or ask whoever manages the file";
        (value == off).then(|| Subject::from(host).failed(Code::HooksDisabled, message, fix))
    };
    match host {
        Host::Claude => {
            let managed = || Some(PathBuf::from(CLAUDE_MANAGED));
            let [own, mains] =
                [Some(worktree), layout.main.as_deref()].map(|top| Some(host.settings_in(top?)));
            let files = [managed(), mains, own, projects("settings.json"), users("settings.json")];
            check(&["disableAllHooks"], true, &files)
                .or_else(|| check(&["allowManagedHooksOnly"], true, &[managed()]))
        }
        Host::Codex => check(&["features", "hooks"], false, &[projects(CODEX_CONFIG), users(CODEX_CONFIG)]),
        Host::Gemini => {
            let files = [Some(GEMINI_MANAGED.into()), projects("settings.json"), users("settings.json")];
            check(&["hooksConfig", "enabled"], false, &files)
        }
        Host::Cursor => None,
    }
}

/// Codex notes its trust for each hook by file, event and position. The hash beside it is Codex's own affair.
pub fn untrusted_by_codex(loaded: &Loaded) -> Option<Check> {
    let config = Host::Codex.user_folder().map(|folder| folder.join(CODEX_CONFIG)).unwrap_or_default();
    let is_trusted = loaded.entries.iter().all(|entry| {
        let (group, index) = entry.position;
        let key = format!("{}:{}:{group}:{index}", loaded.file.display(), snake_case(&entry.event));
        let state = toml_value(&config, &["hooks", "state", &key], |state| {
            let is_enabled = state.entry("enabled").is_none_or(|enabled| enabled.flag().unwrap_or(true));
            Some(is_enabled && state.entry("trusted_hash").is_some())
        });
        state == Some(true)
    });
    let (codex, file) = (Subject::from(Host::Codex), loaded.file.display());
    let fix = "start codex here, trust the folder, enter /hooks and trust sameworld's hooks";
    if !is_trusted {
        let message = format!("Codex skips the hooks in {file} until you trust them");
        return Some(codex.failed(Code::HooksUntrusted, message, fix));
    }
    let message = format!("{file} changed after you trusted it, and Codex skips a changed hook");
    (modified(&config) < modified(&loaded.file)).then(|| codex.unsure(Code::HooksUntrusted, message, fix))
}

fn flag(host: Host, file: &Path, keys: &[&str]) -> Option<bool> {
    match host {
        Host::Codex => toml_value(file, keys, |item| item.flag().ok()),
        _ => Settings::read(host, file).ok()?.flag(keys),
    }
}

fn toml_value<T>(file: &Path, keys: &[&str], read: impl FnOnce(Item) -> Option<T>) -> Option<T> {
    let text = fs::read_to_string(file).ok()?;
    let document = Document::parse("", &text).ok()?;
    read(keys.iter().try_fold(document.root(), |table, key| table.entry(key))?)
}

fn snake_case(name: &str) -> String {
    let spaced: String =
        name.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() }).collect();
    spaced.trim_start_matches('_').to_lowercase()
}
