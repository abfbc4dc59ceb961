//! A shell line, and what kind of attention it needs.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use super::folders::analyze_in;
use sameworld_core::files::name_of;
use sameworld_core::limits;
use sameworld_core::text::short_digest;
use sameworld_git::WorkTree;
use sameworld_ownership::attribution::mentions;
use sameworld_shell::{Action, Analysis, Git, GitCommand, How, Step, Word, analyze};

/// These change no file of the checkout.
const QUIET_COMMANDS: [&str; 20] = [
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
    "unfinished",
];
/// These must work when every budget is empty.
const FREE_COMMANDS: [&str; 4] = ["brief", "status", "doctor", "unfinished"];
const OPTIONS_WITH_VALUES: [&str; 5] = ["--agent", "--view", "--world", "--store", "-C"];
const LAUNCHERS: [&str; 8] = ["python", "python3", "-m", "uv", "poetry", "npx", "run", "exec"];
const CHECKS: &str = "pytest, unittest, tox, mypy, pyright, ruff check, cargo test, cargo nextest, cargo check, cargo clippy, \
    cargo build, go test, go vet, go build, npm test, pnpm test, yarn test, jest, vitest, eslint, make test, make check, mvn test, \
    gradle test, gradlew test, dotnet test, rspec";
/// These change how code is written, and never what it does. A linter's fixes may.
const FORMATS: &str = "autopep8, biome format, black, cargo fmt, clang-format, dprint, go fmt, gofmt, isort, oxfmt, prettier, \
    ruff format, rustfmt, shfmt, yapf";
const TASK_RUNNERS: [&str; 8] = ["npm", "pnpm", "yarn", "bun", "deno", "make", "just", "task"];
const FORMAT_TASKS: [&str; 5] = ["format", "fmt", "prettier", "format:fix", "format:write"];

pub struct Line {
    pub(super) analysis: Analysis,
    pub(super) mentions: Vec<String>,
    /// A digest of the whole line, if that may feed a program its script.
    input: Option<String>,
    /// It stands for a tool that is no shell.
    is_opaque: bool,
    pub(super) may_discard_unseen: bool,
    /// The names, without their folders, of the files that a part which was not followed may replace.
    pub(super) replaced_unseen: BTreeSet<String>,
}

impl Line {
    /// `folder` is where it starts.
    pub fn new(text: &str, folder: &Path) -> Self {
        Self::in_project(text, folder, None)
    }

    /// The same, in a shell whose host keeps the project's folder in `variable`.
    pub fn in_project(text: &str, folder: &Path, variable: Option<&str>) -> Self {
        let analysis = analyze_in(&with_folders(text, folder, variable), folder);
        let may_discard_unseen = (analysis.is_cut && has_discarding_word(text))
            || (analysis.has_unlisted_words && analysis.steps.iter().any(discards_unknown_files));
        let replaced_unseen =
            if analysis.has_unlisted_words && analysis.steps.iter().any(replaces_unknown_files) {
                file_names(text).collect()
            } else if analysis.is_cut {
                replaced_names(text)
            } else {
                BTreeSet::new()
            };
        let feeds_script =
            text.contains("<<") || analysis.steps.iter().flat_map(Step::arguments).any(|it| it.text == "-");
        let input = feeds_script.then(|| short_digest(&[text]));
        Self {
            analysis,
            mentions: mentions(text),
            input,
            is_opaque: false,
            may_discard_unseen,
            replaced_unseen,
        }
    }

    /// For a tool that may change any file without saying which.
    pub fn opaque() -> Self {
        Self {
            analysis: analyze("tool"),
            mentions: Vec::new(),
            input: None,
            is_opaque: true,
            may_discard_unseen: false,
            replaced_unseen: BTreeSet::new(),
        }
    }

    pub(super) fn is_past_limit(&self) -> bool {
        self.analysis.is_cut || self.analysis.has_unlisted_words
    }

    pub(super) fn runs_unknown(&self) -> bool {
        self.steps().iter().any(|step| {
            matches!(
                step.action,
                Action::Unknown | Action::Git(Git { command: GitCommand::SubmoduleForeach { .. }, .. })
            )
        })
    }

    pub(super) fn adds_worktree(&self) -> bool {
        let adds = |step: &Step| {
            step.words.windows(2).any(|pair| pair[0].text == "worktree" && pair[1].text == "add")
        };
        self.steps().iter().any(|step| step.program() == Some("git") && adds(step))
    }

    pub(super) fn resets(&self) -> bool {
        self.steps()
            .iter()
            .any(|step| matches!(&step.action, Action::Git(Git { command: GitCommand::Reset { .. }, .. })))
    }

    pub fn cleans_ignored(&self) -> bool {
        self.steps().iter().filter(|step| writes(step)).any(|step| {
            matches!(&step.action, Action::Git(Git { command: GitCommand::Clean(it), .. }) if it.ignored_too || it.ignored_only)
        })
    }

    /// The steps that may write, other than redirections and programs such as `cp`.
    fn programs(&self) -> impl Iterator<Item = &Step> {
        self.steps().iter().filter(|step| writes(step) && !matches!(step.action, Action::Files(_)))
    }

    pub(super) fn only_checks(&self) -> bool {
        self.programs().next().is_some() && self.programs().all(is_check)
    }

    pub(super) fn only_formats(&self) -> bool {
        let is_formatter = |step: &Step| is_one_of(step, FORMATS) || runs_format_task(step);
        let mut steps = self.steps().iter().filter(|step| writes(step));
        self.programs().any(is_formatter) && steps.all(|step| is_formatter(step) || is_check(step))
    }

    /// What tells whether two lines run the same generator. All checks count as one.
    pub(super) fn scripts(&self) -> Vec<String> {
        if self.only_checks() {
            return vec![short_digest(&["checks"])];
        } else if self.is_opaque {
            return Vec::new();
        }
        let digest = |step: &Step| {
            let words = step.words.iter().map(|word| word.text.as_str());
            short_digest(&Vec::from_iter(words.chain(self.input.as_deref())))
        };
        let scripts = self.programs().filter(|step| step.action == Action::Unknown && !is_check(step));
        scripts.take(limits::NAMED_BY_COMMAND).map(digest).collect()
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.analysis.steps
    }

    /// It changes no file, no ref and none of git's settings.
    pub fn is_read_only(&self) -> bool {
        self.analysis.is_read_only()
    }

    pub fn may_write(&self) -> bool {
        self.steps().iter().any(writes)
    }

    pub(super) fn may_run_hooks(&self) -> bool {
        self.steps().iter().any(|step| !hooks(step).is_empty())
    }

    pub(super) fn is_free(&self) -> bool {
        let is_free = |step: &Step| subcommand(step).is_some_and(|name| FREE_COMMANDS.contains(&name));
        let is_idle = |step: &Step| step.action == Action::ReadOnly && step.shows.is_empty();
        self.steps().iter().any(is_free) && self.steps().iter().all(|step| is_free(step) || is_idle(step))
    }

    pub(super) fn calls(&self, name: &str) -> bool {
        self.steps().iter().any(|step| subcommand(step) == Some(name))
    }

    /// The arguments of each call of `sameworld`, as far as they are spelled out. They are digests, since one may
    /// be a password.
    pub(super) fn asks(&self) -> Vec<Vec<String>> {
        let calls = self.steps().iter().filter(|step| step.action == Action::Sameworld);
        calls
            .map(|step| {
                step.arguments()
                    .iter()
                    .map_while(|word| word.as_literal().map(|word| short_digest(&[word])))
                    .collect()
            })
            .collect()
    }

    pub(super) fn has_cd(&self) -> bool {
        self.steps().iter().any(|step| step.folder != Default::default())
    }
}

/// `commands` are separated by commas, and have one or two words each.
fn is_one_of(step: &Step, commands: &str) -> bool {
    let words = step.words.iter().map(|word| name_of(&word.text));
    let start = Vec::from_iter(words.skip_while(|word| LAUNCHERS.contains(word)).take(2)).join(" ") + " ";
    commands.split(", ").any(|command| start.starts_with(&format!("{command} ")))
}

/// Such as `npm run format` or `make fmt`.
fn runs_format_task(step: &Step) -> bool {
    let mut tasks = step.operands().filter(|word| word.text != "run").peekable();
    step.program().is_some_and(|program| TASK_RUNNERS.contains(&program))
        && tasks.peek().is_some()
        && tasks.all(|task| FORMAT_TASKS.contains(&task.text.as_str()))
}

fn is_check(step: &Step) -> bool {
    let mends = |word: &Word| {
        ["--fix", "--write", "--update", "--bless", "-u"].iter().any(|it| word.text.starts_with(it))
    };
    !step.words.iter().any(mends) && is_one_of(step, CHECKS)
}

/// A path from the root is taken to be elsewhere, as `/tmp/try$number` is.
fn discards_unknown_files(step: &Step) -> bool {
    let is_unknown = |word: &Word| word.is_unknown() && !word.text.starts_with('/');
    match &step.action {
        Action::Files(changes) => {
            changes.iter().any(|it| matches!(it.how, How::Remove { .. }) && is_unknown(&it.path))
        }
        Action::Git(Git { command, .. }) => {
            use GitCommand::{CheckoutAmbiguous, CheckoutPaths, Clean, Restore};
            matches!(command, Restore { .. } | CheckoutPaths { .. } | CheckoutAmbiguous { .. } | Clean(_))
                && step.arguments().iter().any(is_unknown)
        }
        _ => false,
    }
}

fn replaces_unknown_files(step: &Step) -> bool {
    let Action::Files(changes) = &step.action else { return false };
    changes.iter().any(|it| {
        matches!(it.how, How::Replace | How::Receive(_))
            && it.path.is_unknown()
            && !it.path.text.starts_with('/')
    })
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`;|&<>(){},=".contains(c)).filter(|word| !word.is_empty())
}

fn file_names(text: &str) -> impl DoubleEndedIterator<Item = String> {
    words(text).map(|word| name_of(word).to_owned())
}

/// What follows a `>`, and what a program such as `cp` or `tee` is given.
fn replaced_names(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for command in text.split(['\n', ';', '|', '&']) {
        for part in command.split(">>") {
            names.extend(part.split('>').skip(1).filter_map(|target| file_names(target).next()));
        }
        let has = |wanted: &[&str]| words(command).any(|word| wanted.contains(&word));
        if has(&["cp", "install", "ln"]) {
            names.extend(file_names(command).next_back());
        } else if has(&["tee", "truncate", "dd"]) && !has(&["-a", "--append"]) {
            names.extend(file_names(command));
        }
    }
    names
}

pub(super) fn has_discarding_word(text: &str) -> bool {
    let has = |wanted: &[&str]| {
        text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).any(|word| wanted.contains(&word))
    };
    has(&["rm", "mv", "unlink", "shred", "-delete"])
        || (has(&["git"]) && has(&["restore", "checkout", "switch", "reset", "clean", "stash", "worktree"]))
}

/// Spells out the stock phrases for the present folder and the repository's top, up to the line's first `cd`.
fn with_folders<'a>(text: &'a str, folder: &Path, variable: Option<&str>) -> Cow<'a, str> {
    const HERE: [&str; 3] = ["$PWD", "${PWD}", "$(pwd)"];
    const TOP: [&str; 2] = ["$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`"];
    let uses = Vec::from_iter(variable.iter().flat_map(|name| [format!("${name}"), format!("${{{name}}}")]));
    let mut spelled = Cow::Borrowed(text);
    for phrase in HERE.into_iter().chain(TOP).chain(uses.iter().map(String::as_str)) {
        let is_early =
            |at: usize| !text[..at].trim_end_matches([' ', '"']).trim_end_matches("cd").contains("cd ");
        if !text.rfind(phrase).is_some_and(is_early) {
            continue;
        }
        let path = if HERE.contains(&phrase) {
            Some(folder.to_owned())
        } else if !TOP.contains(&phrase)
            && let Some(project) = variable.and_then(std::env::var_os)
        {
            Some(project.into())
        } else {
            WorkTree::around(folder).map(|tree| tree.top)
        };
        if let Some(path) =
            path.as_deref().and_then(Path::to_str).filter(|path| !path.contains(['$', '`', '"', '\'', '\\']))
        {
            spelled = spelled.replace(phrase, path).into();
        }
    }
    spelled
}

/// Whether it gives the branch that is checked out another name, or checks out another without touching a file.
pub(super) fn renames_branch(step: &Step) -> bool {
    let has = |words: &[&str]| step.arguments().iter().any(|word: &Word| words.contains(&word.text.as_str()));
    let Action::Git(Git { command: GitCommand::Bookkeeping { subcommand }, .. }) = &step.action else {
        return false;
    };
    (subcommand == "branch" && has(&["-m", "-M", "--move"])) || subcommand == "symbolic-ref"
}

/// git's hooks that a step may run, although it changes no file itself.
pub(super) fn hooks(step: &Step) -> &'static [&'static str] {
    match &step.action {
        Action::Git(git) => git.command.hooks(),
        _ => &[],
    }
}

pub(super) fn writes(step: &Step) -> bool {
    match &step.action {
        _ if renames_branch(step) => true,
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
