//! `land`: a merge queue with no daemon. Landers take turns, and each moves the target by compare-and-swap.

mod adopted;
pub mod attempt;
mod contracts;
mod examine;
mod recovery;
mod reverts;
mod target;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sameworld_core::event::Commit;
use sameworld_core::names::AgentId;
use sameworld_core::text::digest;
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_core::{Error, Result};
use sameworld_engine::{FOLDER_IN_GIT, Site, World};
use sameworld_git::{Advance, Behind, Journal, Moved, Obstacle, Repository, cannot};
use sameworld_sandbox::process::CancelToken;
use sameworld_store::disk;
use serde::Serialize;

use crate::contracts::ContractCache;
use examine::{Candidate, Examiner};
use recovery::{Pending, pending_file, recover_with};
pub use recovery::{Recovered, recover_landing};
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
}

#[derive(Debug)]
pub enum Step {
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
    /// Where the target stands now.
    pub commit: String,
    /// For a stale base: a commit on the target with the branch's own work alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corrected: Option<String>,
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
        let Candidate { proposal, mut precomputed, commit, corrected } =
            examiner.examine(world, &head, &incoming, cancel_token, tell)?;
        let (mut verdict, accepted) = if request.is_dry_run {
            (world.dry_run_landing(request.agent, &proposal, &precomputed)?, None)
        } else {
            world.decide_landing(request.agent, &proposal, &precomputed)?
        };
        let mut landed = false;
        if let Some(event) = accepted.filter(|_| commit != head.commit) {
            let advance = Advance { branch: &target, old: &head.commit, new: &commit, here: &top };
            match move_target(world, request, &repository, &advance, event, tell)? {
                (Moved::Done, recorded) => (verdict, landed) = (recorded.unwrap_or(verdict), true),
                (Moved::Overtaken, _) => {
                    tell(Step::StartsAgain);
                    continue;
                }
                (Moved::Blocked(obstacle), _) => {
                    precomputed.make_impossible(vec![foreign_work(&target, obstacle)]);
                    verdict = world.land(request.agent, &proposal, &precomputed)?;
                }
            }
        }
        let is_empty = commit == head.commit && verdict.is_accepted();
        let commit = if landed { commit } else { head.commit };
        return Ok(Outcome {
            verdict,
            branch: request.branch.to_owned(),
            target,
            landed,
            is_empty,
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

/// Moves the target and records `event`, which accepts that. With the outcome comes the recorded verdict.
fn move_target(
    world: &mut World,
    request: &Request,
    repository: &Repository,
    advance: &Advance,
    event: Commit,
    tell: &mut dyn FnMut(Step),
) -> Result<(Moved, Option<Verdict>)> {
    let (site, common) = (request.site, repository.common_dir());
    let journal = Journal::lock(&common.join(QUEUES))?;
    for recovered in recover_with(site, &journal, repository, advance.here)? {
        tell(Step::Recovered(recovered));
    }
    let pending = Pending {
        world: world.name().clone(),
        agent: request.agent.clone(),
        target: advance.branch.to_owned(),
        commit: advance.new.to_owned(),
        event,
    };
    let file = pending_file(site, &common);
    // After an error the next command looks at the target, and records the event or drops it.
    let moved = repository.advance(advance, &journal, &mut || {
        tell(Step::MovesTarget);
        pending.write(&file)
    })?;
    if let Some(landing) = pending.event.landing.as_ref().filter(|_| moved == Moved::Done) {
        // It has landed, whatever git says now.
        let behind = repository.follow_with_submodules(advance, &landing.changes).unwrap_or_default();
        behind.into_iter().for_each(|submodule| tell(Step::Leaves(submodule)));
    }
    let recorded = match (moved == Moved::Done).then(|| pending.record(world)).transpose() {
        Ok(recorded) => recorded,
        Err(error) => {
            tell(Step::RecordsLater(error));
            return Ok((moved, None));
        }
    };
    // If it stays, the next command finds that there is nothing to record.
    let _ = fs::remove_file(&file);
    Ok((moved, recorded))
}

fn foreign_work(target: &str, Obstacle { worktree, why }: Obstacle) -> Finding {
    let message =
        format!("{target} is checked out in {}, which cannot be updated without loss", worktree.display());
    let fix = "wait until that work is committed or finished, then land again";
    Finding { detail: Some(why), ..Finding::new(Code::ForeignWork, format!("branch:{target}"), message, fix) }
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
