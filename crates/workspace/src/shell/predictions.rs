//! What the steps of a line would do, in which workspace and to which files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sameworld_core::files::{RepoPath, name_of};
use sameworld_git::real_path;
use sameworld_ownership::edit::Edit;
use sameworld_ownership::patch;
use sameworld_ownership::select::{Operand, Selection};
use sameworld_ownership::uncommitted::WorkAction;
use sameworld_shell::{Action, Change, FindTests, How, Step, Transfer, Word};

use super::Line;
use super::copies::FolderCopy;
use super::folders::missing_folder;
use super::line::{hooks, writes};
use super::submodules::{inside, with_submodules};
use crate::live_checkout::LiveCheckout;
use crate::submodule::Submodule;
use crate::{Guard, versions};

/// They rewrite the files that they are given, so such a change is theirs whatever else is running.
const FORMATTERS: [&str; 14] = [
    "autopep8",
    "biome",
    "black",
    "clang-format",
    "dprint",
    "eslint",
    "gofmt",
    "goimports",
    "isort",
    "prettier",
    "ruff",
    "rustfmt",
    "shfmt",
    "yapf",
];

pub enum Prediction {
    /// It may change any file.
    Anything,
    /// The deeds that follow are in this submodule, or else in the workspace's own repository.
    Enter(Option<Submodule>),
    /// A part of the line could not be followed, and it has words that discard files.
    Unfollowed,
    /// Such a part may replace files of these names.
    MayReplace(BTreeSet<String>),
    /// It edits these files in place.
    Rewrite(Selection),
    /// It changes these files, and loses none of their content unseen.
    Alter(Selection),
    Copy(FolderCopy),
    Removal(Removal),
    /// It deletes the ignored files that this reaches.
    CleanIgnored {
        take: Removal,
        is_only: bool,
    },
    /// It deletes the whole checkout, with its ignored files.
    RemoveCheckout,
    /// It stashes the ignored files among these, and the line does not bring them back.
    StashIgnored(Selection),
    Edit(RepoPath, Edit),
    Stage {
        files: Selection,
        takes_untracked: bool,
        index: Option<PathBuf>,
    },
    /// It stages the ignored files among these.
    StageIgnored(Selection),
    Unstage(Selection),
    /// It stashes these files, and brings back only what was on disk.
    PopWithoutIndex(Selection),
    /// It changes the index in a way that is not followed.
    UnknownIndexChange,
    /// It moves the branch to this revision, and keeps the index.
    Reparent(String),
    /// It moves the branch to another commit, with the files.
    Reset,
    Commit(Commit),
    Switch,
    /// It brings in commits, as a merge does.
    Integrate,
    /// `None` is the whole stash.
    Unstash {
        entry: Option<Word>,
        applies: bool,
        drops: bool,
    },
}

/// A discard or a stash.
#[derive(Clone)]
pub struct Removal {
    /// Such as `git restore`.
    pub command: String,
    pub files: Selection,
    pub reach: Reach,
    pub taking: WorkAction,
    pub stashes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Unstaged,
    Staged,
    Tracked,
    /// Without `folders`, not those in a folder that is untracked as a whole.
    Untracked {
        folders: bool,
    },
    All,
}

pub struct Commit {
    /// Taken from the working tree.
    pub files: Selection,
    /// What is staged stays out.
    pub is_only: bool,
    pub amends: bool,
    pub index: Option<PathBuf>,
    /// `None` if it is not spelled out.
    pub message: Option<String>,
}

pub type Predictions = Vec<(Rc<LiveCheckout>, Prediction)>;

pub fn at(checkout: &Rc<LiveCheckout>, predictions: Vec<Prediction>) -> Predictions {
    predictions.into_iter().map(|prediction| (Rc::clone(checkout), prediction)).collect()
}

/// One step, in its folder.
pub(super) struct StepContext<'a> {
    pub guard: &'a Guard<'a>,
    pub step: &'a Step,
    pub home: Option<&'a Path>,
    pub earlier: &'a [Step],
    pub later: &'a [Step],
}

impl Guard<'_> {
    pub(super) fn predictions(&self, line: &Line) -> Predictions {
        let home = std::env::home_dir();
        let replaced = Some(line.replaced_unseen.clone()).filter(|names| !names.is_empty());
        let is_missing = |index| missing_folder(line.steps(), index, &self.folder).is_some();
        let may_stay = line.may_write() && (0..line.steps().len()).any(is_missing);
        let steps =
            line.steps().iter().enumerate().filter(|(_, step)| writes(step) || !hooks(step).is_empty());
        steps
            .flat_map(|(index, step)| {
                StepContext {
                    guard: self,
                    step,
                    home: home.as_deref(),
                    earlier: &line.steps()[..index],
                    later: &line.steps()[index + 1..],
                }
                .predictions()
            })
            .chain(may_stay.then(|| (Rc::clone(&self.home), Prediction::Anything)))
            .chain(line.may_discard_unseen.then(|| (Rc::clone(&self.home), Prediction::Unfollowed)))
            .chain(replaced.map(|names| (Rc::clone(&self.home), Prediction::MayReplace(names))))
            .collect()
    }
}

impl StepContext<'_> {
    pub fn predictions(&self) -> Predictions {
        match &self.step.action {
            _ if !writes(self.step) => self.hook_predictions(),
            Action::Files(changes) => changes
                .iter()
                .flat_map(|it| [self.file_predictions(it), self.worktrees_under(it), self.through_links(it)])
                .flatten()
                .flat_map(|(checkout, prediction)| {
                    at(&checkout, with_submodules(&checkout, None, prediction))
                })
                .collect(),
            Action::Git(git) => self.git_predictions(git),
            Action::ApplyPatch(Some(text)) => {
                let edit = |file: patch::FilePatch| {
                    let (checkout, path) = self.guard.locate(&self.path(&Word::literal(file.path))?)?;
                    Some(
                        [(Rc::clone(&checkout), Prediction::Edit(path, file.edit))]
                            .into_iter()
                            .chain(file.move_to.map(|_| (checkout, Prediction::Anything))),
                    )
                };
                patch::parse(text).into_iter().filter_map(edit).flatten().collect()
            }
            _ => {
                let is_formatter = |word: &Word| FORMATTERS.contains(&name_of(&word.text));
                let formats = self.step.words.iter().take(3).any(is_formatter);
                let named = self.step.operands().filter(|word| {
                    formats && self.path(word).is_some_and(|path| word.is_glob() || path.exists())
                });
                let altered = named
                    .filter_map(|word| self.operand(word, true))
                    .map(|(checkout, it)| (checkout, Prediction::Alter(Selection::of([it]))));
                let mut predictions: Predictions =
                    altered.chain(self.anything()).chain(self.in_other_worktrees(false)).collect();
                if self.step.program() == Some("git") {
                    predictions.extend(
                        self.checkout()
                            .iter()
                            .flat_map(|checkout| self.here(checkout, vec![Prediction::UnknownIndexChange])),
                    );
                }
                predictions
            }
        }
    }

    /// The user's hooks may change any file.
    fn hook_predictions(&self) -> Predictions {
        let has_hook = |checkout: Rc<LiveCheckout>| {
            let submodule = self.submodule(&checkout);
            submodule.as_ref().map_or(&checkout.tree, |it| &it.tree).has_hook(hooks(self.step))
        };
        let sets_folder = self.step.arguments().iter().any(|word| word.text.starts_with("core.hooksPath="));
        if sets_folder || self.checkout().is_some_and(has_hook) { self.anything() } else { Vec::new() }
    }

    /// `predictions` in the repository that the step runs in, which may be a submodule.
    pub fn here(&self, checkout: &Rc<LiveCheckout>, predictions: Vec<Prediction>) -> Predictions {
        match self.submodule(checkout) {
            Some(submodule) => at(checkout, inside(submodule, predictions)),
            None => at(checkout, predictions),
        }
    }

    /// The workspace that the step runs in. A folder that is not known is taken to be in the agent's own.
    pub fn checkout(&self) -> Option<Rc<LiveCheckout>> {
        match self.step.folder.resolve(&self.guard.folder, self.home) {
            Some(folder) => self.guard.holder_of(&real_path(&folder)),
            None => Some(Rc::clone(&self.guard.home)),
        }
    }

    /// A program that runs elsewhere may still write here.
    pub fn anything(&self) -> Predictions {
        let checkout = self.checkout().unwrap_or_else(|| Rc::clone(&self.guard.home));
        let named = self.named_submodules(&checkout).into_iter().flat_map(|it| inside(it, Vec::new()));
        at(&checkout, named.chain([Prediction::Anything]).collect())
    }

    pub fn path(&self, word: &Word) -> Option<PathBuf> {
        self.step.folder.locate(word, &self.guard.folder, self.home)
    }

    /// Like `real_path`, but a link at the end is the file itself, as it is for `rm` and git.
    pub fn entry(&self, word: &Word) -> Option<PathBuf> {
        let path = self.path(word)?;
        Some(
            path.parent()
                .zip(path.file_name())
                .map_or_else(|| path.clone(), |(folder, name)| real_path(folder).join(name)),
        )
    }

    fn operand(&self, word: &Word, is_deep: bool) -> Option<(Rc<LiveCheckout>, Operand)> {
        let path = self.entry(word)?;
        if self.guard.home.tree.top.starts_with(&path) {
            return Some((Rc::clone(&self.guard.home), Operand::literal("".into(), is_deep)));
        }
        let checkout = self.guard.holder_of(if path.is_symlink() { path.parent()? } else { &path })?;
        let name = checkout.tree.name_of(&path)?;
        Some((
            checkout,
            if word.is_glob() {
                Operand::pattern(name, is_deep, true)
            } else {
                Operand::literal(name, is_deep)
            },
        ))
    }

    fn discard(&self, operand: Operand) -> Prediction {
        let files = Selection::of([operand]);
        Prediction::Removal(Removal {
            command: self.step.program().unwrap_or(">").to_owned(),
            files,
            reach: Reach::All,
            taking: WorkAction::Discard,
            stashes: false,
        })
    }

    fn file_predictions(&self, Change { path: word, how }: &Change) -> Predictions {
        if self.path(word).is_none() {
            return self.anything();
        }
        let is_deep = !matches!(how, How::Remove { recursive: false });
        let Some((checkout, operand)) = self.operand(word, is_deep) else { return Vec::new() };
        let alter = |operand| vec![(Rc::clone(&checkout), Prediction::Alter(Selection::of([operand])))];
        match how {
            How::Remove { recursive: true } if operand.root().as_str().is_empty() && !word.is_glob() => {
                at(&checkout, vec![self.discard(operand), Prediction::RemoveCheckout])
            }
            How::Remove { .. } => vec![(checkout, self.discard(operand))],
            How::RemoveFound(tests) => match found(&operand.root(), tests).filter(|_| !word.is_glob()) {
                Some(matches) => vec![(checkout, self.discard(matches))],
                None => alter(operand),
            },
            How::Replace if self.restores(word) => vec![(checkout, self.discard(operand))],
            How::Replace if !word.is_glob() => {
                self.path(word).into_iter().filter_map(|path| self.replace(&path)).collect()
            }
            How::Receive(transfer) if !word.is_glob() => self.receive(word, transfer).unwrap_or_else(|| {
                let copies = self.copies(word, &operand.root(), transfer).map(Prediction::Copy).collect();
                at(&checkout, copies).into_iter().chain(alter(operand)).collect()
            }),
            How::Touch if matches!(self.step.program(), Some("mkdir" | "rmdir")) => Vec::new(),
            // What leaves the workspace is lost to it.
            How::MoveAway if self.leaves_repository() => vec![(checkout, self.discard(operand))],
            How::Edit => {
                let rewrite = (Rc::clone(&checkout), Prediction::Rewrite(Selection::of([operand.clone()])));
                alter(operand).into_iter().chain([rewrite]).collect()
            }
            _ => alter(operand),
        }
    }

    /// What a write changes besides the name that it is given.
    fn through_links(&self, Change { path: word, how }: &Change) -> Predictions {
        let writes = !matches!(how, How::Remove { .. } | How::RemoveFound(_) | How::MoveAway);
        let Some(path) = self.path(word).filter(|_| writes) else { return Vec::new() };
        if versions::has_other_names(&path) || self.earlier.iter().any(|step| step.program() == Some("ln")) {
            return self.anything();
        }
        let is_followed = path.is_symlink() && !matches!(self.step.program(), Some("ln" | "mv"));
        let target = is_followed.then(|| self.guard.locate(&path)).flatten();
        let alter = |name| Prediction::Alter(Selection::of([Operand::literal(name, false)]));
        Vec::from_iter(target.map(|(checkout, name)| (checkout, alter(name))))
    }

    fn worktrees_under(&self, change: &Change) -> Predictions {
        let is_recursive = change.how == How::Remove { recursive: true };
        let Some(folder) = self.entry(&change.path).filter(|_| is_recursive) else { return Vec::new() };
        let pattern = Operand::pattern((*folder.to_string_lossy()).into(), true, true);
        let is_under = |checkout: &Rc<LiveCheckout>| {
            checkout.tree.top != folder && pattern.covers(&(*checkout.tree.top.to_string_lossy()).into())
        };
        let places = self.guard.linked_checkouts().into_iter().filter(is_under);
        let removal = || vec![self.discard(Operand::literal("".into(), true)), Prediction::RemoveCheckout];
        places.flat_map(|checkout| at(&checkout, removal())).collect()
    }

    /// `git show HEAD:x > x`.
    fn restores(&self, file: &Word) -> bool {
        let shows = |step: &Step| {
            step.program() == Some("git")
                && step.arguments().iter().any(|it| it.text.ends_with(&format!(":{}", file.text)))
        };
        self.step.words.is_empty() && self.later.first().is_some_and(shows)
    }

    fn replace(&self, path: &Path) -> Option<(Rc<LiveCheckout>, Prediction)> {
        self.guard.locate(path).map(|(checkout, path)| (checkout, Prediction::Edit(path, Edit::Delete)))
    }

    fn leaves_repository(&self) -> bool {
        let Action::Files(changes) = &self.step.action else { return false };
        let mut destinations = changes.iter().filter(|change| matches!(change.how, How::Receive(_)));
        destinations
            .any(|change| self.entry(&change.path).is_some_and(|path| self.guard.holder_of(&path).is_none()))
    }

    /// `jq . x > tmp && mv tmp x` works from what the file holds now.
    fn replaces_unread(&self, destination: &Path, transfer: &Transfer) -> bool {
        let is_source = |step: &Step| {
            let mut paths =
                step.operands().filter_map(|it| step.folder.locate(it, &self.guard.folder, self.home));
            paths.any(|path| path == destination)
        };
        !transfer.keeps_existing && !self.earlier.iter().any(is_source)
    }

    /// `word` names the folder `destination`.
    fn copies(
        &self,
        word: &Word,
        destination: &RepoPath,
        transfer: &Transfer,
    ) -> impl Iterator<Item = FolderCopy> {
        let replaces = self.path(word).is_some_and(|it| it.is_dir() && self.replaces_unread(&it, transfer));
        transfer.sources.iter().filter(move |_| replaces).filter_map(|source| {
            let (path, destination) = (self.path(source)?, destination.clone());
            if transfer.onto_itself || name_of(source.text.trim_end_matches('/')) == "." {
                return Some(FolderCopy { destination, source: path, names: None });
            }
            let name = path.file_name()?.to_str()?.into();
            let names = if source.is_glob() {
                Operand::pattern(name, true, true)
            } else {
                Operand::literal(name, true)
            };
            Some(FolderCopy { destination, source: path.parent()?.to_owned(), names: Some(names) })
        })
    }

    /// `None` unless each source is one file.
    fn receive(&self, word: &Word, transfer: &Transfer) -> Option<Predictions> {
        let destination = self.path(word).filter(|it| self.replaces_unread(it, transfer))?;
        let target = |source: &Word| {
            let source = self.path(source).filter(|path| !source.is_glob() && !path.is_dir())?;
            let is_into = destination.is_dir() && !transfer.onto_itself;
            self.replace(&if is_into { destination.join(source.file_name()?) } else { destination.clone() })
        };
        transfer.sources.iter().map(target).collect()
    }
}

/// What `find` deletes under `root`, if its tests are simple enough to tell.
fn found(root: &RepoPath, tests: &FindTests) -> Option<Operand> {
    let name = match &tests.names[..] {
        _ if tests.has_others || (tests.only_folders && !tests.recursive) => return None,
        [] => "*",
        [name] => name,
        _ => return None,
    };
    let below = if tests.only_folders { "/**" } else { "" };
    let pattern = format!("{root}/**/{name}{below}");
    Some(Operand::pattern(pattern.trim_start_matches('/').into(), tests.recursive && !tests.only_files, true))
}
