//! What a git command would do to uncommitted work.

use std::rc::Rc;

use sameworld_core::files::RepoPath;
use sameworld_git::{WorkTree, real_path};
use sameworld_ownership::select::{Operand, Selection};
use sameworld_ownership::uncommitted::WorkAction;
use sameworld_shell::{
    Action, Clean, Folder, Git, GitCommand, Integration, Phase, ResetMode, Runs, Stash, Step, Word,
};

use super::predictions::{Commit, Prediction, Predictions, Reach, Removal, StepContext, at};
use super::submodules::{all_of, inside, with_submodules};
use crate::live_checkout::LiveCheckout;
use crate::submodule::Submodule;

impl StepContext<'_> {
    pub(super) fn git_predictions(&self, git: &Git) -> Predictions {
        let is_redirected = git.overrides.git_dir.is_some() || git.overrides.work_tree.is_some();
        if is_redirected || self.step.folder == Folder::Unknown {
            return [self.anything(), self.in_other_worktrees(true)].into_iter().flatten().collect();
        }
        let Some(checkout) = self.checkout() else { return Vec::new() };
        let submodule = self.submodule(&checkout);
        match &git.command {
            GitCommand::SubmoduleForeach { line, recursive } => {
                return self.in_each(&checkout, line, *recursive);
            }
            GitCommand::SubmoduleDiscard { paths, removes, recursive } => {
                let files = if paths.is_empty() { self.all() } else { self.pathspecs(&checkout, paths) };
                let mut predictions = vec![Prediction::Anything];
                for it in
                    self.submodules(&checkout, *recursive).into_iter().filter(|it| files.covers(&it.path))
                {
                    let take =
                        self.take(all_of(Some(&it)), if *removes { Reach::All } else { Reach::Tracked });
                    predictions.extend(inside(it, vec![take]));
                }
                return at(&checkout, predictions);
            }
            _ if submodule.is_some() && git.overrides.index_file.is_some() => return self.anything(),
            _ => {}
        }
        if let GitCommand::WorktreeRemove { path, force } = &git.command {
            // git also takes the end of a worktree's path. One that is not spelled out may be any.
            let (exact, mut places) =
                (self.path(path).map(|path| real_path(&path)), self.guard.linked_checkouts());
            let is_exact = |checkout: &Rc<LiveCheckout>| exact.as_ref() == Some(&checkout.tree.top);
            let has_exact = places.iter().any(is_exact);
            places.retain(|it| {
                is_exact(it) || (!has_exact && path.as_literal().is_none_or(|end| it.tree.top.ends_with(end)))
            });
            // Without `--force` git refuses over uncommitted work, but not over ignored files.
            let removal = |checkout: Rc<LiveCheckout>| {
                let take = force.then(|| self.take(Selection::everything(), Reach::All));
                let taken = take.into_iter().flat_map(|take| with_submodules(&checkout, None, take));
                at(&checkout, taken.chain([Prediction::RemoveCheckout]).collect())
            };
            return places.into_iter().flat_map(removal).collect();
        }
        let mut predictions = self.of_command(git, &checkout);
        // An earlier step may make or replace that file.
        let is_remade =
            self.earlier.iter().any(|step| matches!(step.action, Action::Files(_) | Action::Unknown));
        if git.overrides.index_file.as_ref().is_some_and(|index| is_remade || self.path(index).is_none()) {
            predictions.insert(0, Prediction::UnknownIndexChange);
        }
        if predictions.iter().any(|prediction| matches!(prediction, Prediction::Removal(_)))
            && self.recurses(&git.command, &checkout)
        {
            let each =
                |prediction| self.here(&checkout, with_submodules(&checkout, submodule.as_ref(), prediction));
            return predictions.into_iter().flat_map(each).collect();
        }
        let worktrees = match &git.command {
            GitCommand::Clean(clean) if clean.force > 1 => self.cleaned_worktrees(&checkout, &predictions),
            _ => Vec::new(),
        };
        self.here(&checkout, predictions).into_iter().chain(worktrees).collect()
    }

    /// With `-f` twice, `git clean` also deletes the worktrees that lie among the files which it reaches.
    fn cleaned_worktrees(&self, checkout: &LiveCheckout, predictions: &[Prediction]) -> Predictions {
        let is_deleted = |inner: &Rc<LiveCheckout>| {
            let name = checkout.tree.name_of(&inner.tree.top).filter(|name| !name.as_str().is_empty());
            let Some(name) = name else { return false };
            let is_ignored = checkout.tree.ignores(&name) == Some(true);
            predictions.iter().any(|prediction| {
                let take = match prediction {
                    Prediction::Removal(take) if !is_ignored => take,
                    Prediction::CleanIgnored { take, .. } if is_ignored => take,
                    _ => return false,
                };
                take.reach == (Reach::Untracked { folders: true }) && take.files.covers(&name)
            })
        };
        let deleted = self.guard.linked_checkouts().into_iter().filter(is_deleted);
        let removal = || vec![self.take(Selection::everything(), Reach::All), Prediction::RemoveCheckout];
        deleted.flat_map(|inner| at(&inner, removal())).collect()
    }

    /// All files of the repository that the step runs in.
    fn all(&self) -> Selection {
        all_of(self.checkout().and_then(|checkout| self.submodule(&checkout)).as_ref())
    }

    fn of_command(&self, git: &Git, checkout: &LiveCheckout) -> Vec<Prediction> {
        let index = git.overrides.index_file.as_ref().and_then(|word| self.path(word));
        let tree = self.submodule(checkout).map_or_else(|| checkout.tree.clone(), |it| it.tree);
        let (all, files) = (|| self.all(), |paths: &[Word]| self.pathspecs(checkout, paths));
        let or_all = |paths: &[Word]| if paths.is_empty() { all() } else { files(paths) };
        let stage =
            |files, takes_untracked| Prediction::Stage { files, takes_untracked, index: index.clone() };
        let unstage = |paths: &[Word]| {
            if index.is_some() || paths.iter().any(Word::is_unknown) {
                Prediction::UnknownIndexChange
            } else {
                Prediction::Unstage(or_all(paths))
            }
        };
        let is_commit =
            |word: &Word| word.as_literal().is_none_or(|name| name == "-" || tree.commit_of(name).is_some());
        let is_head = |target: &Option<Word>| target.as_ref().is_none_or(|word| word.text == "HEAD");
        let restore = |paths: &[Word], source: &Option<Word>| match source {
            None => vec![self.take(files(paths), Reach::Unstaged)],
            _ => vec![self.take(files(paths), Reach::Tracked), unstage(paths)],
        };
        let switch = |discards: bool| {
            [discards.then(|| self.take(all(), Reach::Tracked)), Some(Prediction::Switch)]
                .into_iter()
                .flatten()
                .collect()
        };
        match &git.command {
            GitCommand::Restore { paths, worktree: false, .. } => vec![unstage(paths)],
            GitCommand::Restore { paths, staged: true, .. } => {
                vec![self.take(files(paths), Reach::Tracked), unstage(paths)]
            }
            GitCommand::Restore { paths, source: Some(_), .. } => {
                vec![self.take(files(paths), Reach::Unstaged), Prediction::Alter(files(paths))]
            }
            GitCommand::Restore { paths, source, .. } | GitCommand::CheckoutPaths { source, paths } => {
                restore(paths, source)
            }
            GitCommand::CheckoutAmbiguous { first, rest, force } => {
                let is_path = self.path(first).is_some_and(|path| path.exists()) || first.is_glob();
                match (is_commit(first) && !first.is_glob(), rest.is_empty()) {
                    (true, true) => switch(*force),
                    (true, false) => restore(rest, &Some(first.clone())),
                    // It may be a deleted file, or a branch that only a remote has.
                    (false, true) if !is_path => {
                        [restore(std::slice::from_ref(first), &None), switch(*force)]
                            .into_iter()
                            .flatten()
                            .collect()
                    }
                    (false, _) => restore(&[std::slice::from_ref(first), rest].concat(), &None),
                }
            }
            GitCommand::Bookkeeping { .. } => vec![Prediction::Switch],
            GitCommand::Switch { discard, .. } => switch(*discard),
            GitCommand::Reset { mode: ResetMode::Hard, target, .. } => {
                let reset = (!is_head(target)).then_some(Prediction::Reset);
                [self.take(all(), Reach::Tracked), Prediction::Anything].into_iter().chain(reset).collect()
            }
            GitCommand::Reset { mode: ResetMode::Keep, .. } => {
                vec![Prediction::Reset, Prediction::UnknownIndexChange, Prediction::Anything]
            }
            GitCommand::Reset { mode: ResetMode::Merge, .. } => {
                vec![self.disturb(Reach::Staged, false), Prediction::UnknownIndexChange, Prediction::Anything]
            }
            GitCommand::Reset { mode: ResetMode::Soft, target, .. } => {
                match target.as_ref().map_or(Some("HEAD"), Word::as_literal) {
                    Some(target) => vec![Prediction::Reparent(target.to_owned()), Prediction::Anything],
                    None => vec![Prediction::UnknownIndexChange, Prediction::Anything],
                }
            }
            GitCommand::Reset { mode: ResetMode::Mixed, target, paths, .. } if is_head(target) => {
                vec![unstage(paths)]
            }
            GitCommand::Reset { target: Some(first), target_may_be_path: true, paths, .. }
                if !is_commit(first) =>
            {
                vec![unstage(&[std::slice::from_ref(first), paths].concat())]
            }
            GitCommand::Clean(clean) => self.clean(checkout, clean),
            GitCommand::Stash(stash) => self.stash(stash, or_all),
            GitCommand::Add { intent_to_add: true, .. } => Vec::new(),
            GitCommand::Add { paths, all, update, force, .. } => {
                let files = if *all || *update { or_all(paths) } else { files(paths) };
                let ignored = (*force && !update).then(|| Prediction::StageIgnored(files.clone()));
                ignored.into_iter().chain([stage(files, !update)]).collect()
            }
            GitCommand::Commit(commit) => {
                let messages: Option<Vec<&str>> = commit.messages.iter().map(Word::as_literal).collect();
                let commit = Commit {
                    files: if commit.all { all() } else { files(&commit.paths) },
                    is_only: commit.only || (!commit.paths.is_empty() && !commit.include),
                    amends: commit.amend,
                    index,
                    message: messages.filter(|parts| !parts.is_empty()).map(|parts| parts.join("\n\n")),
                };
                // Its hooks may run formatters.
                vec![Prediction::Commit(commit), Prediction::Anything]
            }
            GitCommand::Remove { paths, cached: true, .. } => vec![unstage(paths)],
            GitCommand::Remove { paths, force: true, .. } => vec![self.take(files(paths), Reach::Tracked)],
            GitCommand::Remove { paths, .. } => vec![Prediction::Alter(files(paths))],
            GitCommand::Move { sources, destination, force, .. } => {
                let target = files(std::slice::from_ref(destination));
                let overwrites = *force && self.path(destination).is_some_and(|path| path.is_file());
                vec![
                    Prediction::Alter(files(sources)),
                    if overwrites { self.take(target, Reach::All) } else { Prediction::Alter(target) },
                ]
            }
            GitCommand::Integrate { kind, phase, autostash, .. } => {
                let taken = match (kind, phase) {
                    (Integration::Rebase, Phase::Abort | Phase::Skip) => {
                        Some(self.disturb(Reach::Tracked, false))
                    }
                    (_, Phase::Abort | Phase::Skip) => Some(self.disturb(Reach::Staged, false)),
                    (_, Phase::Continue) => Some(Prediction::Commit(Commit {
                        files: Selection::default(),
                        is_only: false,
                        amends: false,
                        index,
                        message: None,
                    })),
                    (_, Phase::Start) if autostash.unwrap_or_else(|| self.autostashes(&tree, kind)) => {
                        Some(self.disturb(Reach::Tracked, true))
                    }
                    _ => None,
                };
                taken
                    .into_iter()
                    .chain([
                        Prediction::Integrate,
                        Prediction::UnknownIndexChange,
                        if *kind == Integration::Rebase { Prediction::Switch } else { Prediction::Anything },
                    ])
                    .collect()
            }
            GitCommand::CheckoutIndex { paths, all, force: true } if *all || !paths.is_empty() => {
                vec![self.take(or_all(paths), Reach::Unstaged)]
            }
            GitCommand::ReadTree { update: true, reset: true, .. } => {
                vec![self.take(all(), Reach::Tracked), Prediction::UnknownIndexChange, Prediction::Anything]
            }
            _ => vec![Prediction::UnknownIndexChange, Prediction::Anything],
        }
    }

    /// Whether git's settings, or those that the step gives it, have it stash first.
    fn autostashes(&self, tree: &WorkTree, kind: &Integration) -> bool {
        let words = Vec::from_iter(self.step.arguments().iter().map(|word| word.text.to_lowercase()));
        let has = |word: &str| words.iter().any(|it| it == word);
        let is_on = |key: &str| {
            has(key) || has(&format!("{key}=true")) || (!has(&format!("{key}=false")) && tree.is_set(key))
        };
        let rebases = || has("--rebase") || has("-r") || (!has("--no-rebase") && is_on("pull.rebase"));
        match kind {
            Integration::Rebase => is_on("rebase.autostash"),
            Integration::Merge => is_on("merge.autostash"),
            Integration::Pull => {
                is_on("pull.autostash")
                    || is_on(if rebases() { "rebase.autostash" } else { "merge.autostash" })
            }
            _ => false,
        }
    }

    fn take(&self, files: Selection, reach: Reach) -> Prediction {
        Prediction::Removal(self.taking(files, reach))
    }

    fn taking(&self, files: Selection, reach: Reach) -> Removal {
        let is_verb = |word: &&Word| {
            word.text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
                && !word.text.starts_with('-')
        };
        let mut words = self.step.arguments().iter().scan(false, |is_value, word| {
            Some((!std::mem::replace(is_value, matches!(word.text.as_str(), "-C" | "-c"))).then_some(word))
        });
        let verb = words.find_map(|word| word.filter(is_verb)).map_or("", |word| &word.text);
        Removal { command: format!("git {verb}"), files, reach, taking: WorkAction::Discard, stashes: false }
    }

    fn disturb(&self, reach: Reach, stashes: bool) -> Prediction {
        Prediction::Removal(Removal {
            taking: WorkAction::Disturb,
            stashes,
            ..self.taking(self.all(), reach)
        })
    }

    fn clean(&self, checkout: &LiveCheckout, clean: &Clean) -> Vec<Prediction> {
        let here = [Word::literal(".")];
        let files = self.pathspecs(checkout, if clean.paths.is_empty() { &here } else { &clean.paths });
        let submodule = self.submodule(checkout);
        let excluded = |pattern: &str| {
            let pattern = pattern.trim_end_matches('/');
            let pattern = if pattern.contains('/') {
                pattern.trim_start_matches('/').to_owned()
            } else {
                format!("**/{pattern}")
            };
            Operand::pattern(from_top(submodule.as_ref(), &pattern), true, true)
        };
        let reach = Reach::Untracked { folders: clean.folders || !clean.paths.is_empty() };
        // With `-X`, a pattern adds to what goes unless it is negated.
        let lead = if clean.ignored_only { "!" } else { "" };
        let files = files
            .without(clean.excludes.iter().filter_map(|word| word.text.strip_prefix(lead)).map(excluded));
        let untracked = (!clean.ignored_only).then(|| self.take(files.clone(), reach));
        let ignored = (clean.ignored_too || clean.ignored_only).then(|| Prediction::CleanIgnored {
            take: self.taking(files, reach),
            is_only: clean.ignored_only,
        });
        untracked.into_iter().chain(ignored).filter(|_| clean.force > 0).collect()
    }

    fn stash(&self, stash: &Stash, files: impl Fn(&[Word]) -> Selection) -> Vec<Prediction> {
        let unstash = |entry: &Option<Word>, applies, drops| {
            let entry = Some(entry.clone().unwrap_or_else(|| Word::literal("")));
            vec![Prediction::Unstash { entry, applies, drops }, Prediction::Anything]
        };
        match stash {
            Stash::Push { paths, untracked, ignored, staged } => {
                let reach = if *staged {
                    Reach::Staged
                } else if *untracked {
                    Reach::All
                } else {
                    Reach::Tracked
                };
                let surely_pops = |step: &Step| {
                    step.runs == Runs::Always
                        && matches!(
                            &step.action,
                            Action::Git(Git { command: GitCommand::Stash(Stash::Pop { .. }), .. })
                        )
                };
                let taking =
                    if self.later.iter().any(surely_pops) { WorkAction::Disturb } else { WorkAction::Stash };
                let mut predictions = vec![Prediction::Removal(Removal {
                    stashes: true,
                    taking,
                    ..self.taking(files(paths), reach)
                })];
                let keeps_index = |step: &Step| step.arguments().iter().any(|word| word.text == "--index");
                if self.later.iter().any(|step| surely_pops(step) && !keeps_index(step)) {
                    predictions.insert(0, Prediction::PopWithoutIndex(files(paths)));
                }
                if *ignored && taking == WorkAction::Stash {
                    predictions.insert(0, Prediction::StashIgnored(files(paths)));
                }
                predictions
            }
            Stash::Pop { entry } => unstash(entry, true, true),
            Stash::Branch { entry, .. } => {
                unstash(entry, true, true).into_iter().chain([Prediction::Switch]).collect()
            }
            Stash::Apply { entry } => unstash(entry, true, false),
            Stash::Drop { entry } => unstash(entry, false, true),
            Stash::Clear => vec![Prediction::Unstash { entry: None, applies: false, drops: true }],
        }
    }

    /// As in `git restore $(git diff --name-only)`. Staging that list would take no untracked file, so it is left out.
    fn follows_list_of_changes(&self) -> bool {
        let words: Vec<&str> =
            self.earlier.last().iter().flat_map(|step| &step.words).map(|word| word.text.as_str()).collect();
        let is_add = matches!(&self.step.action, Action::Git(Git { command: GitCommand::Add { .. }, .. }));
        !is_add
            && matches!(
                words[..],
                ["git", "diff", "--name-only"]
                    | ["git", "diff", "--name-only", "HEAD"]
                    | ["git", "ls-files", "-m"]
            )
    }

    /// A word that is not known stands for nothing, and if it excludes, for everything.
    fn pathspecs(&self, checkout: &LiveCheckout, words: &[Word]) -> Selection {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        let submodule = self.submodule(checkout);
        for word in words {
            let (magic, rest) = magic(&word.text);
            let is_excluded = magic.contains(['!', '^']) || magic.contains("exclude");
            let name = match magic.contains('/') || magic.contains("top") {
                _ if word.is_unknown() && self.follows_list_of_changes() => {
                    Some(from_top(submodule.as_ref(), ""))
                }
                _ if word.is_unknown() => is_excluded.then(|| "".into()),
                true => Some(from_top(submodule.as_ref(), rest.trim_end_matches('/'))),
                false => self
                    .entry(&Word { text: rest.to_owned(), ..word.clone() })
                    .and_then(|path| checkout.tree.name_of(&path)),
            };
            let operand = name.map(|name| match magic.contains("literal") {
                true => Operand::literal(name, true),
                false => Operand::pattern(name, true, magic.contains("glob") || word.is_glob()),
            });
            if is_excluded { &mut excluded } else { &mut included }.extend(operand);
        }
        let only_excludes = !excluded.is_empty() && excluded.len() == words.len();
        if only_excludes { all_of(submodule.as_ref()) } else { Selection::of(included) }.without(excluded)
    }
}

/// The workspace's name for what git names from the top of the repository that it runs in.
fn from_top(submodule: Option<&Submodule>, name: &str) -> RepoPath {
    submodule.map_or_else(|| name.into(), |it| it.outer(&name.into()))
}

/// Splits `:(top,exclude)PATH` or `:!PATH`.
fn magic(pathspec: &str) -> (&str, &str) {
    let Some(rest) = pathspec.strip_prefix(':') else { return ("", pathspec) };
    match rest.strip_prefix('(').and_then(|long| long.split_once(')')) {
        Some(parts) => parts,
        None => {
            let (magic, path) = rest.split_at(rest.len() - rest.trim_start_matches(['/', '!', '^']).len());
            (magic, path.strip_prefix(':').unwrap_or(path))
        }
    }
}
