//! A world in a store, and the transaction that every operation runs in.

use std::path::PathBuf;
use std::time::SystemTime;

use sameworld_core::event::{Adoption, Body};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, ErrorCode, Result, slow_work};
use sameworld_sandbox::process::secrets;
use sameworld_store::{Durability, Group, Snapshot, Store, Transaction};

use crate::Site;
use crate::storage::whole_log::{OpenPart, WholeLog};

pub struct World {
    store: Box<dyn Store>,
    name: Name,
    clock: Box<dyn Fn() -> Timestamp + Send>,
    site: Option<Site>,
    open_part: OpenPart,
    group: Group,
    is_in_group: bool,
    /// A first policy, with its adopter, that is stored only together with some other event.
    pub(crate) assumed: Option<(AgentId, Adoption)>,
}

impl World {
    pub const DEFAULT: &str = "default";

    pub fn new(store: Box<dyn Store>, name: Name) -> Self {
        Self {
            store,
            name,
            clock: Box::new(|| SystemTime::now().into()),
            site: None,
            open_part: OpenPart::default(),
            group: Group::default(),
            is_in_group: false,
            assumed: None,
        }
    }

    pub(crate) fn at(self, site: &Site) -> Self {
        Self { site: Some(site.clone()), ..self }
    }

    pub fn site(&self) -> Option<&Site> {
        self.site.as_ref()
    }

    /// Where the probes of `outside:` resources run.
    pub fn home(&self) -> PathBuf {
        sameworld_git::real_path(&self.site().and_then(Site::home).unwrap_or(PathBuf::from(".")))
    }

    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// The same store, for another of its worlds.
    pub fn switch_to(&mut self, name: &Name) {
        self.name.clone_from(name);
        self.assumed = None;
    }

    pub(crate) fn store(&mut self) -> &mut dyn Store {
        &mut *self.store
    }

    /// Spends memory on speed, for a connection that will make many commits.
    pub fn expecting_load(mut self) -> Result<Self> {
        self.store.expect_load().map(|()| self)
    }

    /// Runs `work` as the only writer, and stores all that it changes in one commit. Each of its
    /// changes still succeeds or fails by itself. Nothing that it learns may be told before this returns.
    pub fn in_group_commit<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let group = self.group.clone();
        let store = std::mem::replace(&mut self.store, Box::new(group.clone()));
        self.is_in_group = true;
        let outcome = group.begin(store, &self.name, durability).map(|()| work(self));
        self.is_in_group = false;
        let (store, committed) = group.end();
        store.into_iter().for_each(|store| self.store = store);
        committed.and(outcome)
    }

    /// Slow work must not hold up a group, nor the store's lock.
    pub(crate) fn require_alone(&self) -> Result<()> {
        if self.is_in_group {
            return Err(Error::new(ErrorCode::Overloaded, "a probe cannot run inside a group of commits"));
        }
        Ok(())
    }

    /// Every world in this one's store.
    pub fn worlds(&mut self) -> Result<Vec<Name>> {
        self.store.worlds()
    }

    /// Runs `decide` as the only writer, and stores what it recorded unless it fails.
    pub fn change<T>(
        &mut self,
        durability: Durability,
        decide: impl FnOnce(&mut Ledger) -> Result<T>,
    ) -> Result<T> {
        self.change_in(durability, |ledger, _, _| decide(ledger))
    }

    /// The same. `decide` also gets the store's transaction, and the number of the last stored event.
    pub(crate) fn change_in<T>(
        &mut self,
        durability: Durability,
        decide: impl FnOnce(&mut Ledger, &dyn Transaction, u64) -> Result<T>,
    ) -> Result<T> {
        let transaction = self.store.write(&self.name, durability)?;
        let _forbidden = slow_work::forbid();
        // The clock is read after the wait for the lock, so that times follow the order of events.
        let mut ledger = Ledger::open(&*transaction, (self.clock)())?.masking(secrets());
        let stored = ledger.head().seq;
        assume(&mut ledger, self.assumed.as_ref())?;
        let (start, answer) = (ledger.head().seq, decide(&mut ledger, &*transaction, stored)?);
        if ledger.head().seq > start {
            let batch = ledger.finish();
            transaction.commit(&batch)?;
        }
        Ok(answer)
    }

    /// Looks at one moment of the world. It records nothing and enters no view.
    pub fn inspect<T>(&mut self, look: impl FnOnce(&Ledger, &dyn Snapshot) -> Result<T>) -> Result<T> {
        let snapshot = self.store.read(&self.name)?;
        let log = WholeLog {
            stored: &*snapshot,
            site: self.site.as_ref(),
            world: &self.name,
            open: &self.open_part,
        };
        let mut ledger = Ledger::open(&*snapshot, (self.clock)())?;
        assume(&mut ledger, self.assumed.as_ref())?;
        look(&ledger, &log)
    }

    /// Like [`Self::inspect`], for the log alone. It works whatever has become of the state.
    pub(crate) fn read_log<T>(&mut self, read: impl FnOnce(&WholeLog) -> Result<T>) -> Result<T> {
        let snapshot = self.store.read(&self.name)?;
        read(&WholeLog {
            stored: &*snapshot,
            site: self.site.as_ref(),
            world: &self.name,
            open: &self.open_part,
        })
    }

    /// A synced transaction, with the time at which its wait ended.
    pub(crate) fn timed_transaction(&mut self) -> Result<(Box<dyn Transaction + '_>, Timestamp)> {
        let transaction = self.store.write(&self.name, Durability::Synced)?;
        Ok((transaction, (self.clock)()))
    }

    pub(crate) fn snapshot(&mut self) -> Result<Box<dyn Snapshot + '_>> {
        self.store.read(&self.name)
    }

    pub(crate) fn transaction(&mut self, durability: Durability) -> Result<Box<dyn Transaction + '_>> {
        self.store.write(&self.name, durability)
    }

    pub fn record(&mut self, agent: &AgentId, body: Body) -> Result<()> {
        self.change(Durability::Synced, |ledger| ledger.record(agent, body))
    }
}

/// Whether an operation in [`World::in_group_commit`] needs a probe, and so must be run again outside the group.
/// Nothing else in the engine has this code.
pub fn must_run_alone<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|error| error.code == ErrorCode::Overloaded)
}

fn assume(ledger: &mut Ledger, assumed: Option<&(AgentId, Adoption)>) -> Result<()> {
    match assumed.filter(|_| ledger.head().seq == 0) {
        Some((agent, adoption)) => ledger.record(agent, Body::Policy(adoption.clone())),
        None => Ok(()),
    }
}

pub fn require_person(agent: &AgentId, command: &str) -> Result<()> {
    if agent.is_person() {
        return Ok(());
    }
    Err(Error::not_permitted(format!("`{command}` is a person's decision, and this is the agent {agent}"))
        .hint(format!("ask a person to run `sameworld {command}`")))
}

/// A hold or an effect is ended by whoever began it, by one of its sessions or sub-agents, or by a person.
pub fn require_owner(agent: &AgentId, owner: &AgentId, what: &str) -> Result<()> {
    if agent.is_person() || agent.family() == owner.family() {
        return Ok(());
    }
    Err(Error::not_permitted(format!("{what} belongs to {owner}, not to {agent}"))
        .hint(format!("leave it to {owner} or to a person")))
}
