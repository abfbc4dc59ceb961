//! git's stash, which all worktrees share.

use sameworld_core::Result;
use sameworld_core::text::{shell_word, shorten};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{Note, Party, Presence};
use sameworld_git::StashEntry;
use sameworld_ownership::uncommitted::Relation;
use sameworld_shell::Word;

use crate::transaction::WorkspaceTxn;

/// The stash as a line would find it, step by step. Newest first.
pub struct Stack(Vec<Owned>);

struct Owned {
    subject: String,
    owner: Party,
    relation: Relation,
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn stack(&self, stash: &[StashEntry]) -> Result<Stack> {
        let owned = |entry: &StashEntry| {
            let owner = self.state().stash_owner(&entry.commit)?.map_or_else(Party::person, Party::Known);
            Ok(Owned { subject: entry.subject.clone(), relation: self.relation(&owner)?, owner })
        };
        stash.iter().map(owned).collect::<Result<_>>().map(Stack)
    }

    /// An entry names the branch that it was made on, which tells two worktrees' new entries apart.
    pub(super) fn own_new_entries(&mut self, stash: &[StashEntry], before: &[String]) -> Result<()> {
        let branch = if self.workspace.branch.contains(' ') { "(no branch)" } else { &self.workspace.branch };
        let starts = [format!("WIP on {branch}:"), format!("On {branch}:"), "autostash".to_owned()];
        for entry in stash.iter().filter(|entry| !before.contains(&entry.commit)) {
            if starts.iter().any(|start| entry.subject.starts_with(start))
                && self.state().stash_owner(&entry.commit)?.is_none()
            {
                self.note(Note::Stashed { commit: entry.commit.clone() });
            }
        }
        Ok(())
    }
}

impl Stack {
    pub fn push_own(&mut self) {
        self.0.insert(
            0,
            Owned { subject: "this line's".to_owned(), owner: Party::person(), relation: Relation::Own },
        );
    }

    /// An empty `entry` is the newest, and none is all of them.
    pub fn take(&mut self, entry: Option<&Word>, applies: bool, drops: bool) -> Option<Finding> {
        let is_own = |owned: &Owned| matches!(owned.relation, Relation::Own | Relation::Parent);
        let index = match entry.map(|word| word.as_literal()) {
            None => self.0.iter().position(|owned| !is_own(owned))?,
            Some(Some("")) => 0,
            Some(name) => name?.trim_start_matches("stash@{").trim_end_matches('}').parse().ok()?,
        };
        let (owned, is_named) = (self.0.get(index)?, entry.is_some_and(|word| !word.text.is_empty()));
        let is_idle = matches!(owned.relation, Relation::Person | Relation::Other(Presence::Left));
        // Naming an entry shows that it is meant, and applying one loses nothing.
        let is_inherited = owned.relation == Relation::Other(Presence::Left)
            && (is_named || (applies && !self.0.iter().any(is_own)));
        if is_own(owned) || is_inherited || (is_named && applies && (is_idle || !drops)) {
            self.0.drain(index..index + usize::from(drops));
            return None;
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
            shorten(&owned.subject, 60),
            owned.owner
        );
        let fix = match self.0.iter().position(is_own) {
            Some(own) => {
                format!("your own entry is {0}: `git stash {verb} {1}`", name(own), shell_word(&name(own)))
            }
            None if owned.relation == Relation::Other(Presence::Left) => {
                "that session has ended; name each entry that should go".to_owned()
            }
            None if applies => format!(
                "you have no entry; if you do mean that one: `git stash apply {}`",
                shell_word(&name(index))
            ),
            None => "you have no entry; leave that one to its owner or a person".to_owned(),
        };
        Some(Finding {
            by: Some(owned.owner.name()),
            ..Finding::new(Code::ForeignWork, format!("stash:{index}"), message, fix)
        })
    }
}
