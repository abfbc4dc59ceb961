//! Git commands that can discard, stash, stage or commit work, or move the branch.
//!
//! `paths` are pathspecs, relative to the step's folder. `--pathspec-from-file` and `xargs` add an unknown
//! word to them.

use crate::Word;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Git {
    pub command: GitCommand,
    pub overrides: GitOverrides,
}

/// What the line points git at instead of the folder's own repository, by variable or by option.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GitOverrides {
    /// `GIT_INDEX_FILE`.
    pub index_file: Option<Word>,
    /// `GIT_DIR` or `--git-dir`.
    pub git_dir: Option<Word>,
    /// `GIT_WORK_TREE` or `--work-tree`.
    pub work_tree: Option<Word>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitCommand {
    /// `worktree` is also set when neither place is named.
    Restore {
        paths: Vec<Word>,
        staged: bool,
        worktree: bool,
        source: Option<Word>,
    },
    /// `checkout [SOURCE] -- PATHS`: overwrites the files, and with a source their index entries.
    CheckoutPaths {
        source: Option<Word>,
        paths: Vec<Word>,
    },
    /// `checkout FIRST [REST…]` without `--`. If `first` names a commit, this is a `Switch` to it or, with
    /// `rest`, the source of those paths. Otherwise all are paths.
    CheckoutAmbiguous {
        first: Word,
        rest: Vec<Word>,
        force: bool,
    },
    /// `switch`, or a `checkout` that can only mean a branch. `discard` is `-f` or `--discard-changes`.
    Switch {
        discard: bool,
    },
    /// `target_may_be_path`: a mixed reset without `--`, whose first operand is a path unless it names a commit.
    Reset {
        mode: ResetMode,
        target: Option<Word>,
        target_may_be_path: bool,
        paths: Vec<Word>,
    },
    Clean(Clean),
    Stash(Stash),
    /// `all` is `-A` and `update` is `-u`; without paths they cover the whole tree.
    Add {
        paths: Vec<Word>,
        all: bool,
        update: bool,
        force: bool,
        intent_to_add: bool,
        dry_run: bool,
    },
    Commit(Commit),
    /// `git rm`. Without `force` git itself refuses to lose changes.
    Remove {
        paths: Vec<Word>,
        cached: bool,
        force: bool,
        dry_run: bool,
    },
    /// `git mv`.
    Move {
        sources: Vec<Word>,
        destination: Word,
        force: bool,
        dry_run: bool,
    },
    /// `autostash` is `None` when the line leaves it to the configuration.
    Integrate {
        kind: Integration,
        phase: Phase,
        autostash: Option<bool>,
    },
    WorktreeRemove {
        path: Word,
        force: bool,
    },
    /// `submodule update --force`, or with `removes`, `submodule deinit --force`. No paths are all submodules.
    SubmoduleDiscard {
        paths: Vec<Word>,
        removes: bool,
        recursive: bool,
    },
    /// `submodule foreach`, with the line that it runs in each.
    SubmoduleForeach {
        line: String,
        recursive: bool,
    },
    Apply,
    CheckoutIndex {
        paths: Vec<Word>,
        all: bool,
        force: bool,
    },
    /// `update` (`-u`) writes the files too, and with `reset` discards their changes.
    ReadTree {
        update: bool,
        reset: bool,
    },
    /// Leaves the files and the index alone: `fetch`, `push`, `tag`, `branch`, `config`, `update-ref`.
    Bookkeeping {
        subcommand: String,
    },
}

impl GitCommand {
    /// The hooks that a command may run which itself changes no file.
    pub fn hooks(&self) -> &'static [&'static str] {
        let Self::Bookkeeping { subcommand } = self else { return &[] };
        match subcommand.as_str() {
            "push" => &["pre-push", "reference-transaction"],
            "config" | "hash-object" | "commit-tree" | "mktree" | "merge-tree" => &[],
            _ => &["reference-transaction", "pre-auto-gc", "post-index-change"],
        }
    }

    /// It only says what it would do.
    pub fn is_dry_run(&self) -> bool {
        match self {
            Self::Add { dry_run, .. }
            | Self::Remove { dry_run, .. }
            | Self::Move { dry_run, .. }
            | Self::Clean(Clean { dry_run, .. })
            | Self::Commit(Commit { dry_run, .. }) => *dry_run,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResetMode {
    Soft,
    Mixed,
    Hard,
    Merge,
    Keep,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clean {
    pub paths: Vec<Word>,
    /// How often `-f` is given; twice also removes nested repositories.
    pub force: usize,
    /// `-d`.
    pub folders: bool,
    /// `-x`.
    pub ignored_too: bool,
    /// `-X`.
    pub ignored_only: bool,
    /// `-e`.
    pub excludes: Vec<Word>,
    pub dry_run: bool,
}

/// An absent `entry` is the newest one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stash {
    /// `stash`, `stash push` and `stash save`. `untracked` is `-u` or `-a`.
    Push {
        paths: Vec<Word>,
        untracked: bool,
        ignored: bool,
        staged: bool,
    },
    Pop {
        entry: Option<Word>,
    },
    Apply {
        entry: Option<Word>,
    },
    Drop {
        entry: Option<Word>,
    },
    Branch {
        entry: Option<Word>,
    },
    Clear,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Commit {
    /// Committed from the working tree: alone, or with `include` on top of the index.
    pub paths: Vec<Word>,
    pub all: bool,
    pub include: bool,
    /// `--only`, which without paths leaves out what is staged.
    pub only: bool,
    pub amend: bool,
    pub dry_run: bool,
    /// Each `-m`, and the here-document of `-F -`. `"$(cat <<'EOF' …)"` counts as literal.
    pub messages: Vec<Word>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Integration {
    Merge,
    Rebase,
    Pull,
    CherryPick,
    Revert,
    Am,
}

/// `Abort` and `Skip` reset the working tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Start,
    Continue,
    Skip,
    Abort,
    Quit,
}
