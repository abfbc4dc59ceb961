//! `land`: a merge queue with no daemon. Landers take turns, and each moves the target by compare-and-swap.

mod adopted;
pub mod attempt;
mod contracts;
mod examine;
mod pipeline;
mod recovery;
mod reverts;
mod run_branch;
pub mod runs;
mod target;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sameworld_core::event::Commit;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::text::digest;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result};
use sameworld_engine::{FOLDER_IN_GIT, Site, World};
use sameworld_git::{Advance, Behind, Journal, Moved, Repository, cannot};
use sameworld_sandbox::process::CancelToken;
use sameworld_store::disk;
use serde::Serialize;

use crate::contracts::ContractCache;
use examine::Examiner;
pub use pipeline::{Branch, Candidate, Landed};
use recovery::{Pending, pending_file, recover_with};
pub use recovery::{Recovered, recover_landing};
pub use run_branch::RunBranch;
use target::{how_to_get_target, usual_target};

/// Landers take turns, so only somebody who bypasses the queue can move the target under one.
const MOST_STARTS: u32 = 20;
/// In git's common folder, whichever store is used: the landers' locks, and what a landing has under way.
const QUEUES: &str = "sameworld/queues";

pub struct Request<'a> {
    /// Any folder of the repository.
    pub folder: &'a Path,
    pub site: &'a Site,
    pub agent: &'a AgentId,
    pub branch: &'a str,
    pub into: Option<&'a str>,
    pub is_dry_run: bool,
    pub find_runs: runs::FindRuns<'a>,
}

#[derive(Debug)]
pub enum Step {
    /// A working tree of the branch has these files uncommitted.
    Omits(PathBuf, Vec<RepoPath>),
    WaitsForTurn,
    Recovered(Recovered),
    RunsChecks,
    /// What follows is quick, and should not be interrupted.
    MovesTarget,
    StartsAgain,
    Leaves(Behind),
    /// The target has moved, and the log cannot take the event now. The next command records it.
    RecordsLater(Error),
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub branch: String,
    pub target: String,
    /// Whether the target moved. False for a refusal, a dry run, and a branch that had already landed.
    pub landed: bool,
    /// The target had all of the branch already.
    #[serde(skip)]
    pub is_empty: bool,
    /// What the landing changes on the target.
    #[serde(skip)]
    pub changes: Vec<FileChange>,
    /// Where the target stands now.
    pub commit: CommitId,
    /// For a stale base: a commit on the target with the branch's own work alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corrected: Option<CommitId>,
}

/// A dry run records nothing and moves nothing, and its target may be any revision.
pub fn land_branch(
    world: &mut World,
    request: &Request,
    cancel_token: &CancelToken,
    tell: &mut dyn FnMut(Step),
) -> Result<Outcome> {
    let (repository, top) = Repository::around(request.folder)?;
    // git would take a tag of that name.
    let as_branch = repository.has_branch(request.branch)?.then(|| format!("refs/heads/{}", request.branch));
    let source = as_branch.as_deref().unwrap_or(request.branch);
    let incoming = repository.snapshot(source)?;
    let target = match request.into {
        Some(name) => name.to_owned(),
        None => usual_target(&repository, source, &incoming.commit)?,
    };
    let revision = match repository.has_branch(&target)? {
        true => format!("refs/heads/{target}"),
        false if request.is_dry_run && request.into.is_some() => target.clone(),
        false => {
            let hint = how_to_get_target(&repository, &[&target])?;
            return Err(Error::not_found(format!("there is no local branch `{target}`")).hint(hint));
        }
    };
    for (worktree, files) in as_branch.iter().flat_map(|name| repository.uncommitted_on(name)) {
        tell(Step::Omits(worktree, files));
    }
    let _turn = (!request.is_dry_run).then(|| wait_for_turn(&repository, &target, tell)).transpose()?;
    let contract_cache = ContractCache::new(&repository, &request.site.store)?;
    let homes: Vec<PathBuf> = std::iter::once(top.clone()).chain(repository.main_top()?).collect();
    let examiner = Examiner {
        repository: &repository,
        contract_cache: &contract_cache,
        request,
        target: &target,
        homes: &homes,
    };

    for _ in 0..MOST_STARTS {
        let head = repository.snapshot(&revision)?;
        let (mut candidate, corrected) = examiner.examine(world, &head, &incoming, cancel_token, tell)?;
        let commit = candidate.landing.commit.clone();
        let (verdict, landed) = if request.is_dry_run {
            (world.dry_run_landing(request.agent, &candidate.proposal(), &candidate.precomputed)?, false)
        } else if commit == head.commit {
            (world.decide_landing(request.agent, &candidate.proposal(), &candidate.precomputed)?.0, false)
        } else {
            let advance = Advance { branch: &target, old: &head.commit, new: &commit, here: &top };
            match candidate
                .land(world, &mut Target { request, repository: &repository, advance, tell, moving: None })?
            {
                Landed::Yes(verdict) => (verdict, true),
                Landed::Refused(verdict) => (verdict, false),
                Landed::Overtaken => {
                    tell(Step::StartsAgain);
                    continue;
                }
            }
        };
        let is_empty = commit == head.commit && verdict.is_accepted();
        let commit = if landed { commit } else { head.commit };
        return Ok(Outcome {
            verdict,
            branch: request.branch.to_owned(),
            target,
            landed,
            is_empty,
            changes: candidate.landing.changes,
            commit,
            corrected,
        });
    }
    Err(Error::system(
        format!("land on {target}"),
        format!("it moved {MOST_STARTS} times while the checks ran"),
    )
    .hint("have everybody move it through `sameworld land`"))
}

/// The user's branch, which moves together with its checked-out files. A move cannot be taken back, so its event is
/// put on disk first, and is recorded as it was decided.
struct Target<'a> {
    request: &'a Request<'a>,
    repository: &'a Repository,
    advance: Advance<'a>,
    tell: &'a mut dyn FnMut(Step),
    /// From the move until its event is recorded.
    moving: Option<(Journal, Pending, PathBuf)>,
}

impl Branch for Target<'_> {
    fn advance(&mut self, world: &World, event: Commit) -> Result<Moved> {
        let Self { request: Request { site, agent, .. }, repository, advance, tell, .. } = self;
        let common = repository.common_dir();
        let journal = Journal::lock(&common.join(QUEUES))?;
        for recovered in recover_with(site, &journal, repository, advance.here)? {
            tell(Step::Recovered(recovered));
        }
        let (target, commit) = (advance.branch.to_owned(), advance.new.to_owned());
        let pending = Pending { world: world.name().clone(), agent: (*agent).clone(), target, commit, event };
        let file = pending_file(site, &common);
        // After an error the next command looks at the target, and records the event or drops it.
        let moved = repository.advance(advance, &journal, &mut || {
            tell(Step::MovesTarget);
            pending.write(&file)
        })?;
        if moved == Moved::Done {
            self.moving = Some((journal, pending, file));
        } else {
            // If it stays, the next command finds that there is nothing to record.
            let _ = fs::remove_file(&file);
        }
        Ok(moved)
    }

    fn record(&mut self, world: &mut World, candidate: &Candidate) -> Result<Option<Verdict>> {
        let Some((_journal, pending, file)) = self.moving.take() else { return Ok(None) };
        // It has landed, whatever git or the store says now.
        let behind = self.repository.follow_with_submodules(&self.advance, &candidate.landing.changes);
        behind.into_iter().flatten().for_each(|submodule| (self.tell)(Step::Leaves(submodule)));
        let recorded = pending.record(world).map_err(|error| (self.tell)(Step::RecordsLater(error))).ok();
        if recorded.is_some() {
            let _ = fs::remove_file(&file);
        }
        Ok(recorded)
    }
}

/// The lock dies with its process, so a lander that is killed holds nobody up.
fn wait_for_turn(repository: &Repository, target: &str, tell: &mut dyn FnMut(Step)) -> Result<File> {
    let common = repository.common_dir();
    let path = common.join(QUEUES).join(digest(&[target]));
    let failed = cannot("lock", &path);
    let queue = disk::make_store(&common.join(FOLDER_IN_GIT))
        .and_then(|()| disk::open_lock(&path))
        .map_err(&failed)?;
    if queue.try_lock().is_err() {
        tell(Step::WaitsForTurn);
        queue.lock().map_err(&failed)?;
    }
    Ok(queue)
}
