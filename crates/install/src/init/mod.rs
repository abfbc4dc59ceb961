//! Puts the hooks in place.

mod git;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::{Error, Result};
use sameworld_git::{common_dir, real_path};
use sameworld_hosts::setup::Worktrees;
use sameworld_hosts::{Host, Profile};

use crate::change::{Effect, PLAIN, PRIVATE, Plan, exists, read_if_present};
use crate::command::{Launch, PROGRAM_NAME, this_program};
use crate::layout::Layout;
use crate::record::{Before, Record};
use crate::settings::Settings;
use crate::{Offer, block};

pub struct Init {
    layout: Layout,
    hosts: Vec<Host>,
}

impl Init {
    /// With no `hosts`, it takes those of the last time, or else the ones in use. `None` if there are none.
    pub fn new(folder: &Path, mut hosts: Vec<Host>) -> Result<Option<Self>> {
        let layout = Layout::around(folder)?;
        if hosts.is_empty() && Record::load(&layout.common)?.is_none() {
            let top = layout.current.as_deref().unwrap_or(folder);
            hosts.extend(Host::ALL.iter().filter(|host| is_in_use(host.profile(), top)));
            if hosts.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(Self { layout, hosts }))
    }

    pub fn no_host(offer: Option<&Offer>) -> Error {
        let offered = offer.map(|it| format!(", which writes:\n{}", it.toml.trim_end())).unwrap_or_default();
        let others = Vec::from_iter(Host::ALL[1..].iter().map(|host| host.as_str())).join(", ");
        Error::not_found("no coding agent was found on this machine").hint(format!(
            "name one: sameworld init --host {} (or {others}); for checks alone: sameworld init --checks{offered}",
            Host::ALL[0]
        ))
    }

    pub fn plan(&self) -> Result<Plan> {
        let layout = &self.layout;
        let mut planner = Planner::new(layout, Record::load(&layout.common)?);
        planner.record.program = this_program()?;
        planner.record.hosts.extend(&self.hosts);
        for worktree in &layout.worktrees {
            // Elsewhere a changed tracked file would end up in some agent's commit.
            let is_at_hand = [&layout.current, &layout.main].into_iter().flatten().any(|top| top == worktree);
            planner.cover(worktree, if is_at_hand { Reach::Tracked } else { Reach::Untracked })?;
        }
        for host in planner.record.hosts.clone() {
            if let Some((gap, fix)) = gap_in_own_worktrees(host, layout)? {
                planner.note(format!("{gap}: {fix}"));
            }
        }
        planner.finish()
    }

    pub fn apply(&self) -> Result<Plan> {
        let _lock = self.layout.lock()?;
        self.plan()?.carry_out()
    }
}

/// What leaves the worktrees that `host` makes by itself unguarded, and the fix. It runs no hook of git there.
pub(crate) fn gap_in_own_worktrees(host: Host, layout: &Layout) -> Result<Option<(String, String)>> {
    let Profile { folder, title, worktrees, .. } = host.profile();
    let Some(main) = layout.main.as_deref().filter(|_| *worktrees == Worktrees::Main) else {
        return Ok(None);
    };
    let gap = format!(
        "{title} has no hooks in a worktree that it makes itself, until git tracks a file in {folder}/"
    );
    let fix = format!("`touch {folder}/.gitkeep && git add -f {folder}/.gitkeep`, and commit it");
    Ok((!layout.is_tracked(&main.join(folder))?).then_some((gap, fix)))
}

fn is_in_use(host: &Profile, worktree: &Path) -> bool {
    worktree.join(host.folder).is_dir()
        || host.user_folder().is_some_and(|folder| folder.is_dir())
        || host.programs.iter().any(|program| which::which(program).is_ok())
}

/// Gives the worktree around `folder` what it lacks of the last `init`, if there was one.
pub fn refresh(folder: &Path) -> Result<Plan> {
    if !common_dir(folder).is_some_and(|common| Record::path(&common).is_file()) {
        return Ok(Plan::default());
    }
    let layout = Layout::around(folder)?;
    let _lock = layout.lock()?;
    let (Some(record), Some(worktree)) = (Record::load(&layout.common)?, &layout.current) else {
        return Ok(Plan::default());
    };
    let mut planner = Planner { is_refresh: true, ..Planner::new(&layout, Some(record)) };
    planner.cover(worktree, Reach::Untracked)?;
    planner.finish()?.carry_out()
}

/// Whether `init` ran in the repository at `top`, or in another clone that has committed its hooks.
pub fn is_installed(top: &Path) -> bool {
    let calls_us = |host: &Host| {
        let call = format!("{PROGRAM_NAME} hook {host}");
        let mut files = host.profile().settings_files.iter();
        files.any(|file| fs::read_to_string(top.join(file)).is_ok_and(|text| text.contains(&call)))
    };
    common_dir(top).is_some_and(|common| Record::path(&common).is_file()) || Host::ALL.iter().any(calls_us)
}

/// The files that may be changed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Untracked,
    Tracked,
}

struct Planner<'a> {
    layout: &'a Layout,
    stored: Option<Record>,
    record: Record,
    plan: Plan,
    /// Worktrees share their hooks, and may share settings through links.
    settled: BTreeSet<PathBuf>,
    ignored: BTreeSet<String>,
    is_refresh: bool,
}

impl<'a> Planner<'a> {
    fn new(layout: &'a Layout, stored: Option<Record>) -> Self {
        let mut record = stored.clone().unwrap_or_else(|| Record::empty(&layout.common));
        record.forget_what_is_gone();
        Self {
            layout,
            stored,
            record,
            plan: Plan::default(),
            settled: BTreeSet::new(),
            ignored: BTreeSet::new(),
            is_refresh: false,
        }
    }

    fn cover(&mut self, worktree: &Path, reach: Reach) -> Result<()> {
        for host in self.record.hosts.clone() {
            self.add_settings(host, worktree, reach)?;
        }
        self.add_git_hooks(worktree, reach)
    }

    fn add_settings(&mut self, host: Host, worktree: &Path, reach: Reach) -> Result<()> {
        let path = real_path(&host.profile().settings_in(worktree));
        if !self.settled.insert(path.clone()) {
            return Ok(());
        }
        let is_tracked = self.layout.is_tracked(&path)?;
        let is_shared = is_tracked || self.layout.is_outside(&path);
        let is_linked = self.layout.main.as_deref().is_some_and(|main| main != worktree);
        if is_tracked && is_linked && host.profile().worktrees != Worktrees::Own {
            return Ok(());
        }
        let old = Settings::read(host, &path)?;
        let new =
            old.with_entries(if is_shared { Launch::ByName } else { Launch::ByPath(&self.record.program) })?;
        if let Some(cause) = new.unreadable_because() {
            self.note(format!("{} ignores {} while it has {cause}", host.title(), path.display()));
        }
        if !is_tracked {
            self.ignore(&path);
        }
        // A host may skip a changed entry until a person trusts it, so only a person replaces those that work.
        let entries = old.entries()?;
        let has_entry = |(event, _): &(&str, _)| entries.iter().any(|entry| entry.event == *event);
        let is_kept = self.is_refresh && host.profile().events.iter().all(has_entry);
        if is_kept || new.text == old.text || (is_tracked && !self.may_change_tracked(&path, reach)) {
            return Ok(());
        }
        if !exists(&path) {
            self.record.remember(&path, Before::Absent);
        } else if entries.is_empty() {
            let comes_back = old.round_trip_of(&old.text)? == old.text;
            self.record.remember(&path, if comes_back { Before::Present } else { Before::Text(old.text) });
        }
        if !is_linked && let Some(note) = host.note_after_init() {
            self.note(note.to_owned());
        }
        self.plan.push(
            &path,
            Effect::Write(new.text.into_bytes(), PLAIN),
            format!("hooks for {}", host.title()),
        );
        Ok(())
    }

    fn may_change_tracked(&mut self, path: &Path, reach: Reach) -> bool {
        let advice = match reach {
            Reach::Tracked => {
                "so git will show this change; it does nothing for a team-mate without sameworld"
            }
            Reach::Untracked => "and is left as it is; `sameworld doctor` says whether that leaves a gap",
        };
        self.note(format!("{} is tracked, {advice}", path.display()));
        reach == Reach::Tracked
    }

    fn ignore(&mut self, path: &Path) {
        if let Some((_, inside)) = self.layout.locate(path) {
            let escape = |c: char| if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string() };
            self.ignored
                .insert(format!("/{}", inside.to_string_lossy().chars().map(escape).collect::<String>()));
        }
    }

    fn note(&mut self, note: String) {
        if !self.plan.notes.contains(&note) {
            self.plan.notes.push(note);
        }
    }

    /// The bookkeeping goes first, so that an `init` that is cut short can be taken back.
    fn finish(mut self) -> Result<Plan> {
        let hooks = std::mem::take(&mut self.plan.changes);
        let exclude = self.layout.exclude_file();
        let old = read_if_present(&exclude)?.unwrap_or_default();
        self.ignored.extend(block::body(&old).unwrap_or_default().lines().map(str::to_owned));
        let new = block::with(&old, &self.ignored.iter().map(|line| format!("{line}\n")).collect::<String>());
        if !exists(&exclude) {
            self.record.remember(&exclude, Before::Absent);
        }
        if self.stored.as_ref() != Some(&self.record) {
            let effect = Effect::Write(self.record.to_bytes()?, PRIVATE);
            self.plan.push(&Record::path(&self.layout.common), effect, "what `uninstall` needs to know");
        }
        let (link, program) =
            (Record::program_link(&self.layout.common), PathBuf::from(&self.record.program));
        if fs::read_link(&link).ok().as_ref() != Some(&program) {
            self.plan.push(&link, Effect::LinkTo(program), format!("link to {}", self.record.program));
        }
        if new != old {
            self.plan.push(&exclude, Effect::Write(new, PLAIN), "keeps the hooks out of `git status`");
        }
        self.plan.changes.extend(hooks);
        Ok(Plan { hosts: self.record.hosts.into_iter().collect(), ..self.plan })
    }
}
