//! A shell line, and what kind of attention it needs.

use sameworld_shell::{Action, Analysis, Git, GitCommand, Step, analyze};

/// These change no file of the checkout.
const QUIET_COMMANDS: [&str; 19] = [
    "approve",
    "arbitrate",
    "audit",
    "blame",
    "brief",
    "budget",
    "check",
    "completions",
    "dispute",
    "doctor",
    "evidence",
    "forget",
    "get",
    "list",
    "log",
    "policy",
    "propose",
    "release",
    "status",
];
/// These must work when every budget is empty.
const FREE_COMMANDS: [&str; 3] = ["brief", "status", "doctor"];
const OPTIONS_WITH_VALUES: [&str; 5] = ["--agent", "--view", "--world", "--store", "-C"];

pub struct Line {
    pub(super) analysis: Analysis,
}

impl Line {
    pub fn new(text: &str) -> Self {
        Self { analysis: analyze(text) }
    }

    /// For a tool that may change any file without saying which.
    pub fn opaque() -> Self {
        Self::new("tool")
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.analysis.steps
    }

    pub fn may_write(&self) -> bool {
        self.steps().iter().any(writes)
    }

    pub(super) fn is_free(&self) -> bool {
        let is_free = |step: &Step| subcommand(step).is_some_and(|name| FREE_COMMANDS.contains(&name));
        let is_idle = |step: &Step| step.action == Action::ReadOnly && step.shows.is_empty();
        self.steps().iter().any(is_free) && self.steps().iter().all(|step| is_free(step) || is_idle(step))
    }

    pub(super) fn calls(&self, name: &str) -> bool {
        self.steps().iter().any(|step| subcommand(step) == Some(name))
    }

    /// The arguments of each call of `sameworld`, as far as they are spelled out.
    pub(super) fn asks(&self) -> Vec<Vec<String>> {
        let calls = self.steps().iter().filter(|step| step.action == Action::Sameworld);
        calls
            .map(|step| {
                step.arguments().iter().map_while(|word| word.as_literal().map(str::to_owned)).collect()
            })
            .collect()
    }

    pub(super) fn has_cd(&self) -> bool {
        self.steps().iter().any(|step| step.folder != Default::default())
    }
}

pub(super) fn writes(step: &Step) -> bool {
    match &step.action {
        Action::ReadOnly | Action::Git(Git { command: GitCommand::Bookkeeping { .. }, .. }) => false,
        Action::Git(git) => !git.command.is_dry_run(),
        Action::Sameworld => subcommand(step).is_some_and(|name| !QUIET_COMMANDS.contains(&name)),
        _ => true,
    }
}

fn subcommand(step: &Step) -> Option<&str> {
    let mut words =
        step.arguments().iter().map(|word| word.text.as_str()).filter(|_| step.action == Action::Sameworld);
    loop {
        match words.next()? {
            option if OPTIONS_WITH_VALUES.contains(&option) => drop(words.next()),
            option if option.starts_with('-') => {}
            name => return Some(name),
        }
    }
}
