//! Whether a host has its hooks in every worktree, and whether they answer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::text::{count, list};
use sameworld_engine::Site;
use sameworld_hosts::Host;
use sameworld_hosts::setup::Worktrees;

use super::{Check, Code, RUN_INIT, Subject, age, init_in, modified, probe, switches};
use crate::command::{self, PROGRAM_NAME};
use crate::init::gap_in_own_worktrees;
use crate::layout::Layout;
use crate::settings::{Entry, Settings};

/// The hooks that a session in one worktree gets.
pub struct Loaded {
    pub file: PathBuf,
    pub entries: Vec<Entry>,
}

pub fn examine(host: Host, layout: &Layout, site: &Site) -> Result<Vec<Check>> {
    let subject = Subject::from(host);
    let last_call = modified(&site.hooks_folder().join(host.as_str()));
    let mut problems = Vec::new();
    let mut answered = 0;
    for worktree in &layout.worktrees {
        problems.extend(switches::turned_off(host, worktree, layout));
        let loaded = match load(host, worktree, layout) {
            Ok(loaded) => loaded,
            Err(problem) => {
                problems.push(*problem);
                continue;
            }
        };
        // A call proves trust, however it was given.
        if last_call < modified(&loaded.file) {
            problems.extend(switches::untrusted(host, &loaded));
        }
        match try_out(host, &loaded, worktree)? {
            Some(problem) => problems.push(problem),
            None => answered += 1,
        }
    }
    // Worktrees share settings, and so their faults.
    let mut said = BTreeSet::new();
    problems.retain(|problem| said.insert(problem.message.clone()));

    let mut checks = Vec::new();
    if answered > 0 {
        checks.push(subject.verified(format!("its hooks answer in {}", count(answered, "worktree"))));
    }
    checks.extend(problems);
    let gap = gap_in_own_worktrees(host, layout)?;
    checks.extend(gap.map(|(gap, fix)| subject.unsure(Code::WorktreeUncovered, gap, fix)));
    checks.push(match last_call {
        Some(time) => Check {
            last_call: Some(time.into()),
            ..subject.verified(format!("{} last called {} ago", host.title(), age(time)))
        },
        None => subject.unsure(
            Code::NeverCalled,
            format!("{} has not called yet", host.title()),
            format!("start a new session of {} here, and trust the folder if it asks", host.title()),
        ),
    });
    Ok(checks)
}

pub fn load(host: Host, worktree: &Path, layout: &Layout) -> std::result::Result<Loaded, Box<Check>> {
    let subject = Subject::from(host);
    let profile = host.profile();
    let sources = match (&profile.worktrees, layout.main.as_deref()) {
        (Worktrees::Main, _) if !worktree.join(profile.folder).is_dir() => vec![],
        (Worktrees::Main, Some(main)) => vec![main],
        (Worktrees::OwnAndMain, Some(main)) => vec![worktree, main],
        _ => vec![worktree],
    };
    let mut missing: Vec<_> = profile.events.iter().map(|(event, _)| *event).collect();
    for file in sources.into_iter().map(|top| profile.settings_in(top)) {
        let broken = |error| subject.broken(Code::SettingsBroken, error);
        let settings = Settings::read(host, &file).map_err(broken)?;
        let entries = settings.entries().map_err(broken)?;
        if let Some(cause) = settings.unreadable_because().filter(|_| !entries.is_empty()) {
            let message = format!("{} ignores {}, which has {cause}", host.title(), file.display());
            return Err(subject.failed(Code::SettingsBroken, message, "make it plain JSON").into());
        }
        missing.retain(|event| entries.iter().all(|entry| entry.event != *event));
        if missing.is_empty() {
            return Ok(Loaded { file, entries });
        }
    }
    let what = match missing.len() == profile.events.len() {
        true => "no hooks".to_owned(),
        false => format!("no hook for {}", list(missing, 9)),
    };
    let message = format!("{} has {what}", worktree.display());
    Err(subject.failed(Code::WorktreeUncovered, message, init_in(worktree)).into())
}

fn try_out(host: Host, loaded: &Loaded, worktree: &Path) -> Result<Option<Check>> {
    let subject = Subject::from(host);
    let file = loaded.file.display();
    for line in loaded.entries.iter().map(|entry| &entry.command).gather::<BTreeSet<_>>() {
        if command::is_by_name(line) && which::which(PROGRAM_NAME).is_err() {
            let message = format!("{file} is shared, so it runs sameworld by name, and PATH has none");
            return Ok(Some(subject.failed(Code::ProgramMoved, message, "put sameworld on PATH")));
        }
        if let Some(fault) = probe::host_hook(host, line, worktree)? {
            let message = format!("a hook in {file} does not work: {fault}");
            let fix = format!("mend the other faults here, if any; else run `{RUN_INIT}`");
            return Ok(Some(subject.failed(Code::HookFailed, message, fix)));
        }
    }
    Ok(None)
}
