//! git's stash, which all worktrees share.

use std::collections::BTreeMap;

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::text::{list, shell_word, shorten};
use sameworld_core::time::Timestamp;
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{Call, Command, Mark, Note, Party, Presence};
use sameworld_core::{Result, limits};
use sameworld_git::{StashEntry, WorkTree};
use sameworld_ownership::uncommitted::Relation;
use sameworld_shell::Word;

use super::Objections;
use super::predictions::Prediction;
use crate::live_checkout::LiveCheckout;
use crate::transaction::WorkspaceTxn;

/// The stash of a checkout's repository, under `None`, and that of each submodule that a line works in.
#[derive(Default)]
pub struct Stashes(BTreeMap<Option<RepoPath>, (WorkTree, Vec<StashEntry>)>);

/// One stash as a line would find it, step by step. Newest first.
#[derive(Default)]
pub struct Stack(Vec<Owned>);

#[derive(Clone)]
struct Owned {
    entry: StashEntry,
    owner: Party,
    relation: Relation,
}

impl Stashes {
    pub fn of(checkout: &LiveCheckout, predictions: &[Prediction]) -> Result<Self> {
        let mut trees = BTreeMap::new();
        trees.insert(None, &checkout.tree);
        for prediction in predictions {
            if let Prediction::Enter(Some(submodule)) = prediction {
                trees.insert(Some(submodule.path.clone()), &submodule.tree);
            }
        }
        let stashes = trees.into_iter().map(|(path, tree)| Ok((path, (tree.clone(), tree.stash()?))));
        stashes.try_gather().map(Self)
    }

    pub fn commits(&self) -> Vec<CommitId> {
        self.0.values().flat_map(|(_, entries)| entries).map(|entry| entry.commit.clone()).collect()
    }

    /// An entry names the branch that it was made on, which tells two worktrees' new entries apart.
    pub fn made_since(&self, before: &[CommitId]) -> Vec<CommitId> {
        let mut made = Vec::new();
        for (tree, entries) in self.0.values() {
            let branch =
                Some(tree.branch()).filter(|name| !name.contains(' ')).unwrap_or("(no branch)".into());
            let starts = [format!("WIP on {branch}:"), format!("On {branch}:"), "autostash".to_owned()];
            let own =
                entries.iter().filter(|entry| starts.iter().any(|start| entry.subject.starts_with(start)));
            made.extend(own.map(|entry| entry.commit.clone()).filter(|commit| !before.contains(commit)));
        }
        made
    }
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn stacks(&self, stashes: &Stashes) -> Result<BTreeMap<Option<RepoPath>, Stack>> {
        let owned = |entry: &StashEntry| {
            let owner = self.state().stash_owner(&entry.commit)?.map_or_else(Party::person, Party::Known);
            Ok(Owned { entry: entry.clone(), relation: self.relation(&owner)?, owner })
        };
        let stack = |entries: &[StashEntry]| entries.iter().map(owned).collect::<Result<_>>().map(Stack);
        stashes.0.iter().map(|(path, (_, entries))| Ok((path.clone(), stack(entries)?))).try_gather()
    }

    /// An entry that was to come back at once and did not stays the person's if it has their lines. Returns what to
    /// tell of that. The line that made `commits` began at `since`.
    pub(super) fn own_stash_entries(
        &mut self,
        commits: &[CommitId],
        since: Timestamp,
    ) -> Result<Option<String>> {
        let mut persons = Vec::new();
        for commit in commits {
            let (entry, before) =
                (StashEntry { commit: commit.clone(), subject: String::new() }, persons.len());
            for path in
                self.lookups.ask(("stashed", commit), |tree| tree.stashed_files(&entry)).unwrap_or_default()
            {
                let record = self.state().file(&self.checkout.id, &path)?.unwrap_or_default();
                let taken = record
                    .parked
                    .last()
                    .filter(|_| record.time >= since)
                    .into_iter()
                    .flat_map(|(_, marks)| marks);
                persons.extend(record.marks.iter().chain(taken).any(Mark::is_persons_work).then_some(path));
            }
            if persons.len() == before && self.state().stash_owner(commit)?.is_none() {
                self.note(Note::Stashed { commit: commit.clone() });
            }
        }
        Ok((!persons.is_empty()).then(|| {
            format!(
                "A command of {} left a person's uncommitted work in git's stash: {}. An `--autostash` comes back with \
                 `--continue` or `--abort`. Otherwise, unless those files have it already, `git stash pop 'stash@{{0}}'` brings it back \
                 once no conflict is open.",
                self.agent,
                list(&persons, 8)
            )
        }))
    }

    /// Entries are judged by their numbers when a line starts, so no other line may change those while it runs.
    pub(super) fn stash_race(&self, own: &Command) -> Result<Option<Finding>> {
        if !own.reads_stash && !own.shifts_stash {
            return Ok(None);
        }
        let collides = |other: &Command| {
            (own.reads_stash && other.shifts_stash) || (own.shifts_stash && other.reads_stash)
        };
        let mut calls = self.state().calls(self.ledger.now())?.into_iter();
        let rival =
            calls.find(|call| call.agent != *self.agent && call.command.as_ref().is_some_and(collides));
        Ok(rival.map(|Call { agent, .. }| {
            let message = format!(
                "{agent} is running a command that uses git's stash. All worktrees share that, so one of you could take the other's entry"
            );
            let fix = "try again when it has ended. For a clean baseline now, use a scratch checkout: `git worktree add --detach \"$(mktemp -d)\" HEAD`";
            Finding { by: Some(agent), ..Finding::new(Code::PathClaimed, "stash:0", message, fix) }
        }))
    }

    /// What comes back from another's entry stays that party's work.
    pub(super) fn judge_unstash(
        &self,
        stack: &mut Stack,
        entry: Option<&Word>,
        applies: bool,
        drops: bool,
        found: &mut Objections,
    ) {
        let git = if self.submodule.is_some() { self.git() } else { "git".to_owned() };
        let (taken, refusal) = stack.take(entry, applies, drops, &git).unzip();
        found.history.extend(refusal.flatten());
        let Some(Owned { entry, owner, .. }) = taken.filter(|it| applies && it.relation != Relation::Own)
        else {
            return;
        };
        let files =
            self.lookups.ask(("stashed", &entry.commit), |_| self.judged_tree().stashed_files(&entry));
        // The empty path stands for every file.
        let files = files.ok().filter(|it| it.len() <= limits::NAMED_BY_COMMAND).unwrap_or(vec!["".into()]);
        let outer = |path| self.submodule.as_ref().map(|it| it.outer(&path)).unwrap_or(path);
        found.unstashes.extend(files.into_iter().map(|path| (outer(path), owner.name())));
    }
}

impl Stack {
    pub fn push_own(&mut self) {
        let entry = StashEntry { commit: CommitId::default(), subject: "this line's".to_owned() };
        self.0.insert(0, Owned { entry, owner: Party::person(), relation: Relation::Own });
    }

    /// The entry that is meant, and why it may not be taken. An empty `entry` is the newest, and none is all of them.
    fn take(
        &mut self,
        entry: Option<&Word>,
        applies: bool,
        drops: bool,
        git: &str,
    ) -> Option<(Owned, Option<Finding>)> {
        let is_own = |owned: &Owned| matches!(owned.relation, Relation::Own | Relation::Parent);
        let index = match entry.map(|word| word.as_literal()) {
            None => self.0.iter().position(|owned| !is_own(owned))?,
            Some(Some("")) => 0,
            Some(name) => name?.trim_start_matches("stash@{").trim_end_matches('}').parse().ok()?,
        };
        let (owned, is_named) = (self.0.get(index)?.clone(), entry.is_some_and(|word| !word.text.is_empty()));
        let is_idle = matches!(owned.relation, Relation::Person | Relation::Other(Presence::Left));
        // Naming an entry shows that it is meant, and applying one loses nothing.
        let is_inherited = owned.relation == Relation::Other(Presence::Left)
            && (is_named || (applies && !self.0.iter().any(is_own)));
        if is_own(&owned) || is_inherited || (is_named && applies && (is_idle || !drops)) {
            self.0.drain(index..index + usize::from(drops));
            return Some((owned, None));
        }
        let verb = match (applies, drops) {
            (true, true) => "pop",
            (true, false) => "apply",
            _ => "drop",
        };
        let name = |index: usize| format!("stash@{{{index}}}");
        let message = format!(
            "this would {verb} {} ({}), which {} made",
            name(index),
            shorten(&owned.entry.subject, 60),
            owned.owner
        );
        let fix = match self.0.iter().position(is_own) {
            Some(own) => {
                format!("your own entry is {0}: `{git} stash {verb} {1}`", name(own), shell_word(&name(own)))
            }
            None if owned.relation == Relation::Other(Presence::Left) => {
                "that session has ended; name each entry that should go".to_owned()
            }
            None if applies => format!(
                "you have no entry; if you do mean that one: `{git} stash apply {}`",
                shell_word(&name(index))
            ),
            None => "you have no entry; leave that one to its owner or a person".to_owned(),
        };
        let finding = Finding::new(Code::ForeignWork, format!("stash:{index}"), message, fix);
        let by = Some(owned.owner.name());
        Some((owned, Some(Finding { by, ..finding })))
    }
}
