//! Notices when the hooks are switched off, and puts them back on if an agent's call did that.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::text::{list, short_digest};
use sameworld_git::{WorkTree, cannot, replace_file, stamp_of};
use sameworld_hosts::Host;
use sameworld_hosts::setup::Switch;
use serde::{Deserialize, Serialize};

use crate::change::{Effect, PLAIN, Plan, is_executable};
use crate::doctor::{flag, gaps};
use crate::git_hook::{GitHook, HookFolders};
use crate::layout::{Layout, git_in};
use crate::record::Record;
use crate::settings::Settings;
use crate::{block, refresh};

const HOOKS_PATH: &str = "core.hooksPath";

/// The last look at one worktree. While no stamp differs, another would start git for nothing.
#[derive(Default, Serialize, Deserialize)]
struct Look {
    stamps: BTreeMap<PathBuf, Option<String>>,
    gaps: Vec<String>,
    hooks_path: Option<String>,
}

/// The files of the hosts that hold hooks for `tree`, or can switch them off.
pub fn settings_files(tree: &WorkTree) -> Vec<PathBuf> {
    let of_host = |host: &Host| {
        let own = host.profile().settings_files.iter().map(|file| tree.top.join(file));
        Vec::from_iter(own.chain(switches(*host, tree).into_iter().flat_map(|switch| switch.files)))
    };
    Host::ALL.iter().flat_map(of_host).collect()
}

fn switches(host: Host, tree: &WorkTree) -> Vec<Switch> {
    host.switches(&tree.top, tree.common_dir.parent().filter(|_| tree.common_dir.ends_with(".git")))
}

/// Whether hooks that run now would not, if `file` held `new`.
pub fn switches_off(tree: &WorkTree, file: &Path, new: &[u8]) -> bool {
    let old = fs::read(file).unwrap_or_default();
    Host::ALL.iter().any(|&host| {
        let events = |bytes: &[u8]| {
            let settings = Settings::of(host, String::new(), bytes.to_vec()).ok();
            let entries =
                settings.filter(|it| it.unreadable_because().is_none()).and_then(|it| it.entries().ok());
            Vec::from_iter(entries.into_iter().flatten().map(|entry| entry.event))
        };
        let is_turned = |Switch { keys, off, files }: &Switch| {
            let is_off = |bytes: &[u8]| flag(host, file, bytes, keys) == Some(*off);
            files.iter().any(|it| it == file) && is_off(new) && !is_off(&old)
        };
        let left = events(new);
        events(&old).iter().any(|event| !left.contains(event)) || switches(host, tree).iter().any(is_turned)
    })
}

/// What to say, if something has switched hooks off since the last look, which is kept in `folder`. With `mends`,
/// that was an agent's call.
pub fn look(tree: &WorkTree, folder: &Path, mends: bool) -> Result<Option<String>> {
    let file = folder.join(format!(".watched-{}", short_digest(&[&tree.top.to_string_lossy()])));
    let last: Option<Look> = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if last.as_ref().is_some_and(|it| it.stamps.iter().all(|(path, old)| stamp(path) == *old)) {
        return Ok(None);
    }
    let (mut now, mut said) = (Look::at(tree)?, None);
    if let Some(last) = &last {
        let opened =
            |look: &Look| Vec::from_iter(look.gaps.iter().filter(|it| !last.gaps.contains(it)).cloned());
        let found = opened(&now);
        if mends && !found.is_empty() {
            // What cannot be mended is still there at the next look.
            let _ = mend(tree, last, &now);
            now = Look::at(tree)?;
            said = Some(
                "an agent's call took hooks of sameworld out or switched them off, and they are back on. \
                         Only a person takes them out, with `sameworld uninstall`"
                    .to_owned(),
            );
        }
        let left = opened(&now);
        if !left.is_empty() {
            said = Some(format!("hooks are off, and guard nothing until this is mended: {}", list(left, 3)));
        }
    }
    replace_file(&file, &serde_json::to_vec(&now).unwrap_or_default()).map(|()| said)
}

fn stamp(file: &Path) -> Option<String> {
    file.metadata().ok().as_ref().map(stamp_of)
}

impl Look {
    fn at(tree: &WorkTree) -> Result<Self> {
        let mut files = settings_files(tree);
        files.extend([Record::path(&tree.common_dir), tree.common_dir.join("config")]);
        files.extend([tree.git_dir.join("config.worktree"), commit_hook(tree)?]);
        files.extend(
            std::env::home_dir().iter().flat_map(|it| [it.join(".gitconfig"), it.join(".config/git/config")]),
        );
        let mut look = Self::default();
        look.stamps.extend(files.into_iter().map(|file| (file.clone(), stamp(&file))));
        look.hooks_path = git_in(&tree.top).args(["config", "--local", HOOKS_PATH]).text().ok();
        Ok(Self { gaps: gaps(&tree.top)?, ..look })
    }
}

fn commit_hook(tree: &WorkTree) -> Result<PathBuf> {
    Ok(HookFolders::of(&tree.top)?.git.join(GitHook::Commit.name()))
}

fn mend(tree: &WorkTree, last: &Look, now: &Look) -> Result<()> {
    // A folder of the project's own, such as husky's, gets our hooks instead.
    let folder = HookFolders::of(&tree.top)?.git;
    if now.hooks_path != last.hooks_path
        && (!folder.is_dir() || Layout::around(&tree.top)?.is_outside(&folder))
    {
        let config = git_in(&tree.top).args(["config", "--local"]);
        config
            .args(last.hooks_path.as_deref().map_or(["--unset", HOOKS_PATH], |old| [HOOKS_PATH, old]))
            .run()?;
    }
    let hook = commit_hook(tree)?;
    if !is_executable(&hook) && fs::read(&hook).is_ok_and(|script| block::body(&script).is_some()) {
        fs::set_permissions(&hook, Permissions::from_mode(0o755)).map_err(cannot("change", &hook))?;
    }
    let mut plan = Plan::default();
    for &host in Host::ALL.iter() {
        for Switch { keys, off, files } in switches(host, tree) {
            for file in files.iter().filter(|file| last.stamps.get(*file) != now.stamps.get(*file)) {
                let settings = Settings::read(host, file).ok().filter(|it| it.flag(keys) == Some(off));
                if let Some(text) = settings.and_then(|it| it.without(keys)) {
                    plan.push(&sameworld_git::real_path(file), Effect::Write(text.into_bytes(), PLAIN), "");
                }
            }
        }
    }
    plan.carry_out()?;
    refresh(&tree.top).map(drop)
}
