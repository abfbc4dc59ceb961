//! Commits of others that a command leaves with no branch or tag. The refs are compared before and after it, so it does
//! not matter how it moves them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use sameworld_core::collections::Gather;
use sameworld_core::ids::CommitId;
use sameworld_core::text::{list, printable, short_digest};
use sameworld_core::{Result, limits};
use sameworld_git::cannot;
use sameworld_shell::{Action, Git, GitCommand};
use sameworld_store::disk;

use super::Line;
use crate::{Guard, ToolCall};

const NAMED_COMMITS: usize = 8;

type Tips = Result<BTreeMap<String, CommitId>>;

/// The refs, as another thread is listing them.
pub(super) struct Listing(Option<JoinHandle<Tips>>);

impl Listing {
    fn tips(self) -> Option<Tips> {
        self.0?.join().ok()
    }
}

impl Guard<'_> {
    /// It lists them beside the survey, which waits for git too.
    pub(super) fn start_listing_tips(&self, line: &Line) -> Listing {
        let tree = self.home.tree.clone();
        Listing(
            line.may_move_refs().then(|| thread::Builder::new().spawn(move || tree.tips()).ok()).flatten(),
        )
    }

    /// Before a command. If git cannot list the refs, the command cannot move them either.
    pub(super) fn note_tips(&self, call: &ToolCall, listing: Listing) -> Result<()> {
        let Some(tips) = listing.tips().and_then(Result::ok) else {
            return Ok(());
        };
        let (folder, file) = (self.refs_folder(), self.tips_file(call));
        // Some calls never report, and sessions end.
        for old in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let age = old.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
            if age > Some(limits::LONGEST_DURATION) {
                let _ = fs::remove_file(old.path());
            }
        }
        let write = || fs::write(&file, serde_json::to_vec(&tips)?);
        disk::make_folders(&folder).and_then(|()| write()).map_err(cannot("write", &file))
    }

    /// After it: what to tell both. Under `reset_from`, the agent's own commits hold a person's lines too.
    pub(super) fn dropped_commits(
        &self,
        call: &ToolCall,
        line: &Line,
        listing: Listing,
        reset_from: Option<CommitId>,
    ) -> Result<Vec<String>> {
        let (tree, file) = (&self.home.tree, self.tips_file(call));
        let noted = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let _ = fs::remove_file(&file);
        let Some(before): Option<BTreeMap<String, CommitId>> = noted else { return Ok(Vec::new()) };
        let after = listing.tips().unwrap_or_else(|| tree.tips())?;
        if before == after && reset_from.is_none() {
            return Ok(Vec::new());
        }
        let own = fs::read_to_string(self.own_commits_file()).unwrap_or_default();
        let own: BTreeSet<&str> = own.lines().gather();
        let (old, now): (BTreeSet<_>, BTreeSet<_>) = (before.values().gather(), after.values().gather());
        let new = Vec::from_iter(now.difference(&old).copied());
        if line.may_make_commits() && !new.is_empty() {
            // Another's commit stays theirs when it is rebased or amended.
            let mut made = tree.arrivals(&new, &Vec::from_iter(old))?;
            made.retain(|(_, originals)| originals.iter().all(|it| own.contains(it.as_str())));
            let file = self.own_commits_file();
            let lines = String::from_iter(made.iter().map(|(commit, _)| format!("{commit}\n")));
            let add = || -> io::Result<()> {
                File::options().append(true).create(true).open(&file)?.write_all(lines.as_bytes())
            };
            add().map_err(cannot("write", &file))?;
        }
        let left = before.iter().filter(|(name, tip)| *name != "HEAD" && !now.contains(tip)).map(|it| it.1);
        let mut told = Vec::new();
        for tip in left.chain(&reset_from).gather::<BTreeSet<_>>() {
            let dropped =
                tree.dropped(tip, |it| reset_from.as_ref() == Some(tip) || !own.contains(it.as_str()))?;
            told.extend((!dropped.is_empty()).then(|| {
                format!(
                    "A command of {} dropped {}, with work of a person or another agent that no branch has. \
                     `git branch recovered-{tip:.7} {tip}` brings it back.",
                    self.agent,
                    list(dropped.iter().map(|it| printable(&it.title)), NAMED_COMMITS)
                )
            }));
        }
        Ok(told)
    }

    fn refs_folder(&self) -> PathBuf {
        self.store.join("versions/refs")
    }

    fn tips_file(&self, call: &ToolCall) -> PathBuf {
        self.refs_folder().join(format!("tips-{}", short_digest(&[self.agent.as_str(), &call.id])))
    }

    /// A session answers for its sub-agents.
    fn own_commits_file(&self) -> PathBuf {
        let session = self.agent.session().unwrap_or(self.agent.as_str());
        self.refs_folder().join(format!("commits-{}", short_digest(&[session])))
    }
}

impl Line {
    fn may_move_refs(&self) -> bool {
        use GitCommand::{Bookkeeping, CheckoutAmbiguous, Reset, Switch};
        self.may_make_commits()
            || self.has_git(|it| {
                matches!(it, Bookkeeping { .. } | CheckoutAmbiguous { .. } | Reset { .. } | Switch { .. })
            })
    }

    /// What it fetches is the agent's to delete as well.
    fn may_make_commits(&self) -> bool {
        use GitCommand::{Bookkeeping, Commit, Integrate};
        (self.runs_unknown() && !self.only_checks())
            || self.has_git(|it| match it {
                Bookkeeping { subcommand } => ["fetch", "commit-tree"].contains(&subcommand.as_str()),
                other => matches!(other, Commit(_) | Integrate { .. }),
            })
    }

    fn has_git(&self, test: impl Fn(&GitCommand) -> bool) -> bool {
        self.steps()
            .iter()
            .any(|step| matches!(&step.action, Action::Git(Git { command, .. }) if test(command)))
    }
}
