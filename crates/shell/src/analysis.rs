//! The result of analysing a line.

use crate::{Folder, Git, Shown, Word};

/// What a command line will show and what it may change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Analysis {
    /// In the order in which they start. A substitution comes before the command that holds it.
    pub steps: Vec<Step>,
    /// A process may outlive the line (`&`, `setsid`), so changes may come after it has returned.
    pub background: bool,
    /// A part of the line is past a limit or cannot be parsed, so `steps` lacks its commands.
    pub is_cut: bool,
    /// The words of some braces or of a `for` are too many to list, so an unknown word stands for them.
    pub has_unlisted_words: bool,
}

impl Analysis {
    /// No step changes a file, the index or a branch.
    pub fn is_read_only(&self) -> bool {
        self.steps.iter().all(|step| match &step.action {
            Action::Git(git) => git.command.is_dry_run(),
            action => *action == Action::ReadOnly,
        })
    }
}

/// One command, or the files that a command's redirections write, which are a step of their own before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// Where relative paths in this step start. For git it includes `-C`.
    pub folder: Folder,
    pub runs: Runs,
    /// The program and its arguments, without wrappers such as `env` or `timeout`.
    /// Empty for redirections and for text that was not understood.
    pub words: Vec<Word>,
    pub action: Action,
    /// Content that reaches the agent, after the pipes and redirections that follow the command.
    pub shows: Vec<Shown>,
}

impl Step {
    /// The program's name without its folder, if it is literal.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.program_name()
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The arguments that do not look like options: hints at the files that an unknown program touches.
    pub fn operands(&self) -> impl Iterator<Item = &Word> {
        self.arguments().iter().filter(|word| !word.text.starts_with('-'))
    }
}

/// How sure it is that a step runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    #[default]
    Always,
    /// Unless an earlier step fails: after `&&`, `|| exit` or `set -e`.
    AfterSuccess,
    /// After `||`, or in a branch, a loop or a function: any number of times.
    Maybe,
}

/// What a step may change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    ReadOnly,
    /// Changes these paths and no others.
    Files(Vec<Change>),
    /// A git command that may change files, the index or a ref. One that only looks is `ReadOnly`.
    Git(Git),
    /// `apply_patch`, with the patch if it is literal.
    ApplyPatch(Option<String>),
    /// A call of `sameworld`; see [`Step::arguments`].
    Sameworld,
    /// Any other program, or text that was not understood: it may change anything.
    Unknown,
}

/// A path that a file command changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: Word,
    pub how: How,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum How {
    /// `rm`, `unlink`. A folder goes only if `recursive`.
    Remove { recursive: bool },
    /// `find PATH … -delete`: those entries at or below the path that pass the tests.
    RemoveFound(FindTests),
    /// The source of `mv`, a file or a folder. Its content lives on at the destination.
    MoveAway,
    /// The old content is lost: `>`, `tee`, `truncate`, `dd of=`.
    Replace,
    /// The destination of `cp`, `mv`, `install` or `ln`.
    Receive(Transfer),
    /// `sed -i`, `perl -pi`.
    Edit,
    /// `>>`, `tee -a`.
    Append,
    /// No content is lost: `touch`, `mkdir`, `rmdir`, `chmod`.
    Touch,
}

/// What arrives at a destination. If that is a folder, each source replaces the entry of its own name in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transfer {
    pub sources: Vec<Word>,
    /// `-T`: the destination itself is replaced even if it is a folder.
    pub onto_itself: bool,
    /// `-n`, or `ln` without `-f`: what exists stays.
    pub keeps_existing: bool,
}

/// The tests of a `find` expression.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FindTests {
    /// `-name` patterns, all of which an entry's own name must match.
    pub names: Vec<String>,
    /// `-type f`.
    pub only_files: bool,
    /// `-type d`.
    pub only_folders: bool,
    /// A matching folder goes with all that it holds: `-exec rm -r`.
    pub recursive: bool,
    /// There are further tests, so an entry that passes those above may still stay.
    pub has_others: bool,
}
