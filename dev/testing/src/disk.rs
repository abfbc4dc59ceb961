//! A real store behind a switch that makes its process crash at a commit, or cuts the power.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sameworld_core::event::Record;
use sameworld_core::ledger::Batch;
use sameworld_core::names::Name;
use sameworld_core::state::Rows;
use sameworld_core::{Error, Result};
use sameworld_store::{Durability, Snapshot, SqliteStore, Store, Transaction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    BeforeCommit,
    /// The commit is stored, and nobody hears of it.
    AfterCommit,
}

type Connect = Box<dyn Fn() -> Box<dyn Store> + Send>;

/// It holds one world, for one process at a time.
#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// `None` for a store in memory, which waits in `idle` between processes.
    connect: Option<Connect>,
    idle: Option<Box<dyn Store>>,
    commits: Vec<Batch>,
    synced: usize,
    /// A store cannot forget, so after each power cut what was synced moves to a new world in it.
    cuts: u32,
    needs_move: bool,
    /// With the number of commits that go well first.
    fuse: Option<(usize, Crash)>,
    has_crashed: bool,
}

impl Disk {
    pub fn in_memory() -> Self {
        Self::default()
    }

    pub fn through(connect: impl Fn() -> Box<dyn Store> + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(State { connect: Some(Box::new(connect)), ..State::default() })))
    }

    /// For a new process. It connects at its first use, by when the last one must be gone.
    pub fn open(&self) -> Box<dyn Store> {
        Box::new(Drive { disk: self.clone(), store: None })
    }

    pub fn arm(&self, commits: usize, crash: Crash) {
        self.state().fuse = Some((commits, crash));
    }

    /// Returns whether the crash came.
    pub fn disarm(&self) -> bool {
        let mut state = self.state();
        state.fuse = None;
        std::mem::take(&mut state.has_crashed)
    }

    pub fn commits(&self) -> usize {
        self.state().commits.len()
    }

    pub fn last_record(&self) -> Option<Record> {
        self.state().commits.last()?.records.last().cloned()
    }

    /// Loses every commit since the last synced one. Returns whether there was any.
    pub fn cut_power(&self) -> bool {
        let state = &mut *self.state();
        let has_lost = state.commits.drain(state.synced..).len() > 0;
        state.cuts += u32::from(has_lost);
        state.needs_move |= has_lost;
        has_lost
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn joined<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Batch {
    let mut all = Batch::default();
    for batch in batches {
        all.records.extend_from_slice(&batch.records);
        all.changes.extend(batch.changes.clone());
    }
    all
}

struct Drive {
    disk: Disk,
    store: Option<Box<dyn Store>>,
}

impl Drive {
    fn connected(&mut self) -> &mut dyn Store {
        &mut **self.store.get_or_insert_with(|| {
            let state = &mut *self.disk.state();
            match &state.connect {
                Some(connect) => connect(),
                None => state.idle.take().unwrap_or_else(|| Box::new(SqliteStore::in_memory().unwrap())),
            }
        })
    }

    fn place_of(&mut self, world: &Name) -> Result<Name> {
        let disk = self.disk.clone();
        let place: Name = format!("{world}-{}", disk.state().cuts).parse()?;
        let needs_move = std::mem::take(&mut disk.state().needs_move);
        if needs_move {
            let synced = joined(&disk.state().commits);
            self.connected().write(&place, Durability::Deferred)?.commit(&synced)?;
        }
        Ok(place)
    }
}

impl Drop for Drive {
    fn drop(&mut self) {
        let mut state = self.disk.state();
        if state.connect.is_none() && self.store.is_some() {
            state.idle = self.store.take();
        }
    }
}

impl Store for Drive {
    fn read(&mut self, world: &Name) -> Result<Box<dyn Snapshot + '_>> {
        let place = self.place_of(world)?;
        self.connected().read(&place)
    }

    fn write(&mut self, world: &Name, durability: Durability) -> Result<Box<dyn Transaction + '_>> {
        let (place, disk) = (self.place_of(world)?, self.disk.clone());
        Ok(Box::new(Writing { real: self.connected().write(&place, durability)?, disk, durability }))
    }

    fn worlds(&mut self) -> Result<Vec<Name>> {
        self.connected().worlds()
    }

    fn keep_report(&mut self, sha256: &str, content: &[u8]) -> Result<()> {
        self.connected().keep_report(sha256, content)
    }

    fn report(&mut self, sha256: &str) -> Result<Option<Vec<u8>>> {
        self.connected().report(sha256)
    }
}

struct Writing<'a> {
    real: Box<dyn Transaction + 'a>,
    disk: Disk,
    durability: Durability,
}

impl Rows for Writing<'_> {
    fn row(&self, key: &str) -> Result<Option<String>> {
        self.real.row(key)
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        self.real.rows(keys)
    }
}

impl Snapshot for Writing<'_> {
    fn records_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>> {
        self.real.records_after(seq, limit)
    }

    fn empty_until(&self, key: &str) -> Result<String> {
        self.real.empty_until(key)
    }
}

impl Transaction for Writing<'_> {
    fn commit(self: Box<Self>, batch: &Batch) -> Result<()> {
        let Self { real, disk, durability } = *self;
        let state = &mut *disk.state();
        let crash = state.fuse.take_if(|(commits, _)| *commits == 0).map(|(_, crash)| crash);
        state.fuse.iter_mut().for_each(|(commits, _)| *commits -= 1);
        if crash != Some(Crash::BeforeCommit) {
            real.commit(batch)?;
            state.commits.push(joined([batch]));
            if durability == Durability::Synced {
                state.synced = state.commits.len();
            }
        }
        state.has_crashed |= crash.is_some();
        crash.map_or(Ok(()), |_| Err(Error::store("the process crashed")))
    }
}
