//! Takes the hooks out again. It finds them by their own marks, so it also works without the record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_git::real_path;
use sameworld_hosts::Host;

use crate::block;
use crate::change::{EXECUTABLE, Effect, PLAIN, Plan, entries_of, exists, read_if_present};
use crate::git_hook::{self, GitHook, HookFolders, NEW_SCRIPT};
use crate::layout::Layout;
use crate::record::{self, Before, Record};
use crate::settings::Settings;

/// What pre-commit and lefthook add to the name of a hook that is in their way.
const DISPLACED: [&str; 2] = [".legacy", ".old"];

pub struct Uninstall {
    layout: Layout,
}

impl Uninstall {
    pub fn new(folder: &Path) -> Result<Self> {
        Layout::around(folder).map(|layout| Self { layout })
    }

    pub fn plan(&self) -> Result<Plan> {
        let layout = &self.layout;
        let record = Record::load(&layout.common)?.unwrap_or_else(|| Record::empty(&layout.common));
        let plan = Plan { hosts: record.hosts.iter().copied().collect(), ..Plan::default() };
        let mut remover = Remover { layout, record, plan };

        let in_worktree =
            |top| Host::ALL.iter().map(move |&host| (real_path(&host.profile().settings_in(top)), host));
        let settings: BTreeMap<_, _> = layout.worktrees.iter().flat_map(|top| in_worktree(top)).gather();
        for (path, host) in settings {
            remover.remove_settings(host, &path)?;
        }
        for folder in remover.hook_folders()? {
            remover.remove_git_hooks(&folder)?;
        }
        remover.finish()
    }

    pub fn apply(&self) -> Result<Plan> {
        let _lock = self.layout.lock()?;
        self.plan()?.carry_out()
    }
}

struct Remover<'a> {
    layout: &'a Layout,
    record: Record,
    plan: Plan,
}

impl Remover<'_> {
    fn remove_settings(&mut self, host: Host, path: &Path) -> Result<()> {
        // A broken file without our entries is none of our business.
        let mentions_us =
            |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(&format!(" hook {host}; "));
        if !fs::read(path).is_ok_and(mentions_us) || self.came_by_commit(path)? {
            return Ok(());
        }
        let old = Settings::read(host, path)?;
        let rest = old.without_entries()?.text;
        let effect = match self.record.before(path) {
            _ if rest == old.text => return Ok(()),
            Some(Before::Text(text)) if old.round_trip_of(text)? == rest => {
                Effect::Write(text.clone().into(), PLAIN)
            }
            Some(Before::Absent) | None if old.round_trip_of("")? == rest => Effect::Delete,
            _ => Effect::Write(rest.into(), PLAIN),
        };
        self.plan.push(path, effect, format!("hooks for {}", host.title()));
        Ok(())
    }

    /// Also those that `core.hooksPath` named earlier.
    fn hook_folders(&self) -> Result<BTreeSet<PathBuf>> {
        let is_hook = |file: &PathBuf| GitHook::ALL.iter().any(|hook| file.ends_with(hook.name()));
        let mut folders: BTreeSet<_> =
            self.record.files().filter(is_hook).filter_map(|file| file.parent().map(real_path)).gather();
        folders.insert(real_path(&self.layout.common.join("hooks")));
        for worktree in &self.layout.worktrees {
            let HookFolders { git, husky } = HookFolders::of(worktree)?;
            folders.extend(husky.into_iter().chain([git]));
        }
        Ok(folders)
    }

    fn remove_git_hooks(&mut self, folder: &Path) -> Result<()> {
        let mut has_moved_back = false;
        for hook in GitHook::ALL {
            for suffix in DISPLACED.into_iter().chain([""]) {
                has_moved_back |=
                    self.remove_block(hook, folder, &folder.join(format!("{}{suffix}", hook.name())))?;
            }
        }
        if has_moved_back {
            let aside = git_hook::aside(folder);
            let is_hook = |path: &Path| GitHook::ALL.iter().any(|hook| path.ends_with(hook.name()));
            for link in entries_of(&aside).iter().filter(|path| path.is_symlink() && !is_hook(path)) {
                self.plan.push(link, Effect::Delete, "link for the moved hook");
            }
            self.plan.spare_folders.push(aside);
        }
        Ok(())
    }

    /// Returns whether an earlier hook takes the place of the script.
    fn remove_block(&mut self, hook: GitHook, folder: &Path, path: &Path) -> Result<bool> {
        let script = fs::read(path).unwrap_or_default();
        if block::body(&script).is_none() || path.is_symlink() || self.came_by_commit(path)? {
            return Ok(false);
        }
        let mut users = git_hook::users(&script);
        let was_user = users.remove(&*self.layout.common.to_string_lossy());
        users.retain(|other| Record::path(Path::new(other)).is_file());
        if !users.is_empty() {
            if was_user {
                let script = block::with(&script, &hook.body(&users));
                self.plan.push(path, Effect::Write(script, EXECUTABLE), "stays for other repositories");
            }
            return Ok(false);
        }
        let rest = block::without(&script);
        let moved = git_hook::aside(folder).join(hook.name());
        if rest == hook.forwarder().as_bytes() && exists(&moved) {
            self.plan.push(&moved, Effect::MoveTo(path.to_owned()), format!("back to {}", path.display()));
            return Ok(true);
        }
        let is_ours = rest == NEW_SCRIPT.as_bytes() && self.record.before(path) != Some(&Before::Present);
        self.plan.push(
            path,
            if is_ours { Effect::Delete } else { Effect::Write(rest, EXECUTABLE) },
            hook.purpose(),
        );
        Ok(false)
    }

    /// Such entries were there before `init`, and are the team's.
    fn came_by_commit(&mut self, path: &Path) -> Result<bool> {
        let is_teams = self.record.before(path).is_none() && self.layout.is_tracked(path)?;
        if is_teams {
            self.plan.notes.push(format!("{} keeps its hooks, which came with a commit", path.display()));
        }
        Ok(is_teams)
    }

    /// The record goes last, so that an `uninstall` that is cut short can be run again.
    fn finish(mut self) -> Result<Plan> {
        let exclude = self.layout.exclude_file();
        if let Some(old) = read_if_present(&exclude)?.filter(|old| block::body(old).is_some()) {
            let rest = block::without(&old);
            let is_ours = rest.is_empty() && self.record.before(&exclude) == Some(&Before::Absent);
            let effect = if is_ours { Effect::Delete } else { Effect::Write(rest, PLAIN) };
            self.plan.push(&exclude, effect, "the lines that hid the hooks from `git status`");
        }
        let folder = self.layout.common.join(record::FOLDER);
        for file in entries_of(&folder) {
            self.plan.push(&file, Effect::Delete, "kept by `init`");
        }
        self.plan.spare_folders.extend(self.record.new_folders().chain([folder]));
        Ok(self.plan)
    }
}
