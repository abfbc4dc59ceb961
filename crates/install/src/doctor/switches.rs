//! A host's own settings that keep it from running hooks.

use std::path::Path;

use sameworld_hosts::Host;
use sameworld_hosts::setup::{Switch, Trust, value_in_toml};

use super::hosts::Loaded;
use super::{Check, Code, Subject, modified};
use crate::layout::Layout;
use crate::settings::Settings;

pub fn turned_off(host: Host, worktree: &Path, layout: &Layout) -> Option<Check> {
    host.switches(worktree, layout.main.as_deref()).into_iter().find_map(|Switch { keys, off, files }| {
        let (file, value) = files
            .iter()
            .find_map(|file| Some((file, flag(host, file, &std::fs::read(file).ok()?, keys)?)))?;
        let message = format!("{} sets {} to {off}, so no hook runs", file.display(), keys.join("."));
        let fix = "remove that setting, or ask whoever manages the file";
        (value == off).then(|| Subject::from(host).failed(Code::HooksDisabled, message, fix))
    })
}

pub fn untrusted(host: Host, loaded: &Loaded) -> Option<Check> {
    let hooks = Vec::from_iter(loaded.entries.iter().map(|entry| (entry.event.as_str(), entry.position)));
    let Trust { is_given, noted_in, fix } = host.trust(&loaded.file, &hooks)?;
    let (subject, title, file) = (Subject::from(host), host.title(), loaded.file.display());
    if !is_given {
        let message = format!("{title} skips the hooks in {file} until you trust them");
        return Some(subject.failed(Code::HooksUntrusted, message, fix));
    }
    let message = format!("{file} changed after you trusted it, and {title} skips a changed hook");
    (modified(&noted_in) < modified(&loaded.file)).then(|| subject.unsure(Code::HooksUntrusted, message, fix))
}

/// The switch that `keys` lead to, if `file` held `bytes`.
pub fn flag(host: Host, file: &Path, bytes: &[u8], keys: &[&str]) -> Option<bool> {
    if file.extension().is_some_and(|extension| extension == "toml") {
        return value_in_toml(&String::from_utf8_lossy(bytes), keys, |item| item.flag().ok());
    }
    Settings::of(host, String::new(), bytes.to_vec()).ok()?.flag(keys)
}
