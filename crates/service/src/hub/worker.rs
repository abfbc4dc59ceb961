//! One thread of a hub, with its connection to the store.

use std::collections::{HashSet, VecDeque};

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use sameworld_core::names::Name;
use sameworld_core::{ErrorCode, Result};
use sameworld_engine::{Durability, Site, World, must_run_alone};

use super::{Hub, Job, Queue, Reply, Shared, Task};
use crate::{Kind, Session};

/// A group takes what is already waiting, and never waits for more. It closes early at these limits.
const GROUP_TIME: Duration = Duration::from_millis(50);
const GROUP_ANSWER_BYTES: usize = 8 << 20;
const REMEMBERED_WORLDS: usize = 1024;

pub(super) struct Worker {
    shared: Arc<Shared>,
    world: Option<World>,
    is_writer: bool,
    /// Worlds that are known to have a policy.
    governed: HashSet<Name>,
}

impl Worker {
    pub fn new(shared: &Arc<Shared>) -> Self {
        Self { shared: Arc::clone(shared), world: None, is_writer: false, governed: HashSet::new() }
    }

    pub fn run_tasks(&mut self, queue: &Queue<u64, Task>) {
        queue.serve(|_, tasks| tasks.drain(..).for_each(|task| task(self)));
    }

    /// After a failure of the store or a panic, the next use connects anew.
    pub fn with_store<T>(&mut self, work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        let mut world = match self.world.take() {
            Some(world) => world,
            None if self.is_writer => self.shared.site.open(World::DEFAULT.parse()?)?.expecting_load()?,
            None => self.shared.site.open(World::DEFAULT.parse()?)?,
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut world))).map_err(|_| Hub::lost())?;
        self.world =
            outcome.as_ref().err().is_none_or(|error| error.code != ErrorCode::StoreFailed).then_some(world);
        outcome
    }

    fn in_world<T>(&mut self, name: &Name, work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        self.with_store(|world| {
            world.switch_to(name);
            work(world)
        })
    }

    /// A world's first use adopts the policy file, as it does from the command line.
    fn govern(&mut self, name: &Name, job: &Job) -> Result<()> {
        let shared = Arc::clone(&self.shared);
        let is_due = job.call.description().kind.needs_policy() && job.caller.may_record();
        if !is_due || self.governed.contains(name) {
            return Ok(());
        }
        let Some(folder) = shared.folder.clone().or_else(|| shared.site.home()) else { return Ok(()) };
        let at_home = || shared.folder.is_none().then(|| Site::policy_file_above(&folder))?;
        let file = shared.site.policy_file.clone().or_else(at_home);
        let file = file.as_deref();
        let is_settled = self.in_world(name, |world| match world.policy()? {
            Some(_) => Ok(true),
            None => world.sync_policy(&folder, file, job.caller.agent()).map(|_| file.is_none()),
        })?;
        if self.governed.len() >= REMEMBERED_WORLDS {
            self.governed.clear();
        }
        self.governed.extend(is_settled.then(|| name.clone()));
        Ok(())
    }

    pub fn run_alone(&mut self, name: &Name, job: Job) {
        let (governed, shared) = (self.govern(name, &job), Arc::clone(&self.shared));
        let reply = governed.and_then(|()| self.in_world(name, |world| run(&shared, world, &job)));
        (job.done)(reply);
    }

    /// Whichever thread has a world uses the connection that had it last, whose caches are still good.
    pub fn write(&mut self, name: &Name, jobs: &mut VecDeque<Job>) {
        let shared = Arc::clone(&self.shared);
        let idle = || shared.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut all = idle();
        self.is_writer = true;
        self.world = match all.iter().rposition(|world| world.name() == name) {
            Some(place) => Some(all.remove(place)),
            None => (!all.is_empty()).then(|| all.remove(0)),
        };
        drop(all);
        self.commit_group(name, jobs);
        idle().extend(self.world.take());
    }

    /// Decides jobs from the front of `jobs` in one transaction, and answers them after its commit.
    fn commit_group(&mut self, name: &Name, jobs: &mut VecDeque<Job>) {
        for job in std::mem::take(jobs) {
            match self.govern(name, &job) {
                Ok(()) => jobs.push_back(job),
                Err(error) => (job.done)(Err(error)),
            }
        }
        let only_reads = jobs.iter().all(|job| job.call.description().kind == Kind::Read);
        let durability = if only_reads { Durability::Deferred } else { Durability::Synced };
        let (shared, mut decided) = (Arc::clone(&self.shared), Vec::with_capacity(jobs.len()));
        let committed = self.in_world(name, |world| {
            world.in_group_commit(durability, |world| {
                let (start, mut bytes) = (Instant::now(), 0);
                while let Some(job) = jobs.pop_front() {
                    let reply = run(&shared, world, &job);
                    if must_run_alone(&reply) {
                        shared.run_alone(&shared.file_work, name.clone(), job);
                        continue;
                    }
                    bytes += reply.as_ref().map_or(0, |reply| reply.json.len());
                    decided.push((job.done, reply));
                    if bytes > GROUP_ANSWER_BYTES || start.elapsed() > GROUP_TIME {
                        break;
                    }
                }
            })
        });
        shared.load.groups.fetch_add(1, Relaxed);
        shared.load.grouped.fetch_add(decided.len() as u64, Relaxed);
        match committed {
            Ok(()) => decided.into_iter().for_each(|(done, reply)| done(reply)),
            // Even a refusal or a read may rest on a commit that is now lost.
            Err(error) => {
                let all = decided.into_iter().map(|(done, _)| done).chain(jobs.drain(..).map(|job| job.done));
                all.for_each(|done| done(Err(error.clone())));
            }
        }
    }
}

fn run(shared: &Shared, world: &mut World, job: &Job) -> Result<Reply> {
    let mut session = Session::new(world, &job.caller, &shared.site, shared.folder.as_deref());
    Ok(Reply { json: job.call.call(&mut session)?, decision: session.decision, refusal: session.refusal })
}
