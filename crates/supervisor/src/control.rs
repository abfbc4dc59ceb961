//! Reaching a run from outside: finding it, and asking things of it.

use std::fs::{File, TryLockError};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sameworld_core::event::{Body, Kind};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::{Error, Result, limits};
use sameworld_engine::history::Filter;
use sameworld_engine::storage::disk;
use sameworld_engine::{Site, World};
use sameworld_git::cannot;
use serde::de::IgnoredAny;

use crate::journal::{Frozen, Journal, Step, decode, encode};
use crate::machine::Request;

/// A run's world begins with its policy, the run, and its plan.
pub const PLAN_EVENT: u64 = 3;
/// No node's name starts with a dot.
const LOCK: &str = ".lock";
const LOOK_EVERY: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Holds each node's logs, feedback, scratch folder and kept checkpoints.
pub fn folder_of(site: &Site, world: &Name) -> PathBuf {
    site.store.join("runs").join(world.as_str())
}

/// The run that began last, of any plan or of this file.
pub fn latest_run(site: &Site, plan_file: Option<&Path>) -> Result<Option<Name>> {
    let mut latest = None;
    for name in site.open_without_creating(World::DEFAULT.parse()?)?.worlds()? {
        let Ok(event) = site.open(name.clone())?.event(PLAN_EVENT) else { continue };
        let Body::Plan(raw) = &event.body else { continue };
        if plan_file.is_none() || plan_file == Some(&decode::<Frozen<IgnoredAny>>(raw)?.setup.plan_file) {
            latest = latest.max(Some((event.time, name)));
        }
    }
    Ok(latest.map(|(_, name)| name))
}

/// Held by a run's one supervisor. It dies with its process.
pub struct RunControl {
    _lock: File,
}

impl RunControl {
    /// `None` if a supervisor is at work.
    pub fn take(site: &Site, world: &Name) -> Result<Option<Self>> {
        let path = folder_of(site, world).join(LOCK);
        let file = disk::make_store(&site.store)
            .and_then(|()| disk::open_lock(&path))
            .map_err(cannot("create", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _lock: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cannot("lock", &path)(cause)),
        }
    }

    /// Whether a supervisor had it on this machine, and none has it now. It creates nothing.
    pub fn is_left(site: &Site, world: &Name) -> bool {
        Self::is_free(site, world) == Some(true)
    }

    pub(crate) fn is_held(site: &Site, world: &Name) -> bool {
        Self::is_free(site, world) == Some(false)
    }

    fn is_free(site: &Site, world: &Name) -> Option<bool> {
        let lock = File::open(folder_of(site, world).join(LOCK)).ok()?;
        // Closing would not free it while a child that is just starting has a copy.
        Some(lock.try_lock_shared().is_ok() && lock.unlock().is_ok())
    }

    /// A process that a killed supervisor was just starting holds the lock for a moment longer.
    pub(crate) fn insist(site: &Site, world: &Name) -> Result<Self> {
        for _ in 0..20 {
            if let Some(run_control) = Self::take(site, world)? {
                return Ok(run_control);
            }
            std::thread::sleep(LOOK_EVERY);
        }
        Err(Error::input(format!("{world} is still running")).hint("wait for it, or end it with Ctrl-C"))
    }
}

/// What becomes of a request.
pub enum Delivery {
    /// It comes from a node, and takes effect when that lands.
    Staged,
    /// The run's supervisor has it.
    Live,
    /// No supervisor is at work, so the caller is the one to carry it out.
    Unattended(RunControl),
}

pub fn ask(
    site: &Site,
    world: &mut World,
    journal: &Journal,
    agent: &AgentId,
    request: &Request,
) -> Result<Delivery> {
    if let Request::Extend(extension) = request
        && let Some(objection) = journal.machine.objection_to(agent, extension)
    {
        return Err(
            Error::not_permitted(objection).hint("set `proposes` for a node that is meant to add others")
        );
    }
    if let Request::Reopen { reason: Some(words), .. } | Request::Taint { reason: Some(words), .. } = request
        && words.chars().count() > limits::REASON_CHARS
    {
        return Err(Error::input(format!("a reason has at most {} characters", limits::REASON_CHARS)));
    }
    let is_node = journal.machine.id_of(agent.family()).is_some();
    // A node's requests wait for its landing, and may by then have reopened the cause.
    if let Request::Reopen { node, .. } = request
        && let Some(cause) = journal.machine.blocked_by(*node).filter(|_| !is_node)
    {
        let name = &journal.machine.plan().nodes[*node].name;
        let error = Error::input(format!("{name} cannot run, because it needs {cause}, which was given up"));
        return Err(error.hint(format!("run `sameworld reopen {cause} --world {}`", world.name())));
    }
    if is_node && RunControl::take(site, world.name())?.is_some() {
        return Err(Error::input(format!("{agent} is a node of {}, which is not running", world.name()))
            .hint("leave out --agent"));
    }
    let seq = world.record_request(agent, encode(request)?)?;
    if is_node {
        return Ok(Delivery::Staged);
    }
    // The supervisor may be just about to end.
    let began = Instant::now();
    while began.elapsed() < LONGEST_WAIT && !has_seen(world, seq)? {
        if let Some(run_control) = RunControl::take(site, world.name())? {
            return Ok(Delivery::Unattended(run_control));
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(Delivery::Live)
}

fn has_seen(world: &mut World, seq: u64) -> Result<bool> {
    let mut seen = 0;
    world.log(&Filter { after: seq, kinds: vec![Kind::Step], ..Filter::default() }, |_, event| {
        if let Body::Step(raw) = &event.body {
            seen = decode::<Step<IgnoredAny>>(raw)?.seen;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(seen >= seq)
}
