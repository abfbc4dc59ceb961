//! Compaction. Verdicts rest on the state alone, so that stays as it is, and old events go to the archive.
//!
//! 1. From one snapshot, which blocks nobody, it writes the archive's files and verifies the world.
//! 2. One commit stores the base, the index of those files, and an event with the base's digest.
//! 3. It removes the events, a file's worth at a time, and gives their room back.
//!
//! Before step 2 nothing refers to the files. After it nothing reads the events, and any later call does step 3.

use std::path::{Path, PathBuf};

use sameworld_core::event::{Body, Compaction};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result};
use sameworld_store::{Durability, RESTORE, Snapshot};
use serde::Serialize;

use super::archive::{self, PART_BYTES, PART_EVENTS, Part};
use super::base;
use crate::history::PAGE;
use crate::verify::{Audit, AuditError};
use crate::{Location, World, require_person};

/// As many as `status` looks through.
pub const KEPT_EVENTS: u64 = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Compacted {
    /// How many events this call archived, and the last that is archived now.
    pub added: u64,
    pub archived: u64,
    /// Where this call put them.
    pub folder: PathBuf,
    /// The size of the database, for all its worlds.
    pub bytes_before: u64,
    pub bytes_after: u64,
}

/// What step 1 gives step 2.
struct Prepared {
    parts: Vec<Part>,
    base: Vec<u8>,
    event: Compaction,
}

impl World {
    /// The last event that is archived, or 0.
    pub fn archived(&mut self) -> Result<u64> {
        archive::through(&*self.snapshot()?)
    }

    /// Archives all but the newest `keep` events, in a folder of the world's name under `to`, which is absolute.
    pub fn compact(&mut self, by: &AgentId, keep: u64, to: Option<&Path>) -> Result<Compacted> {
        require_person(by, "log compact")?;
        self.require_used()?;
        if self.world_summary()?.run.is_some() {
            let error = Error::input(format!(
                "{} is a run, which is resumed and explained from all its steps",
                self.name()
            ));
            return Err(error.hint("a run's log ends with the run; compact the worlds that go on"));
        }
        let elsewhere = to.map(|to| to.join(self.name().as_str()));
        let own = self.site().filter(|site| site.location == Location::Folder);
        let folder =
            elsewhere.clone().or(own.map(|site| archive::home(site, self.name()))).ok_or_else(|| {
                Error::input("a store in PostgreSQL has no folder for an archive")
                    .hint("name one with --to, on a disk that lasts and that its servers can read")
            })?;
        let bytes_before = self.store().size()?;

        let prepared =
            prepare(&*self.snapshot()?, keep, &folder, elsewhere).map_err(|error| match error {
                AuditError::Failed(error) => error,
                AuditError::Damaged(problem) => {
                    Error::store(format!("a damaged world is not compacted: {problem}")).hint(RESTORE)
                }
            })?;
        let added = prepared.map_or(Ok(0), |prepared| self.adopt_archive(by, prepared))?;
        self.remove_archived().map_err(|error| {
            let hint = error.hint.clone().map(|hint| format!("; {hint}")).unwrap_or_default();
            error.hint(format!(
                "the archive is whole, and another `sameworld log compact` frees the room{hint}"
            ))
        })?;
        Ok(Compacted {
            added,
            archived: self.archived()?,
            folder,
            bytes_before,
            bytes_after: self.store().size()?,
        })
    }

    /// Returns how many events that archived.
    fn adopt_archive(&mut self, by: &AgentId, Prepared { parts, base, event }: Prepared) -> Result<u64> {
        let (start, end) = (parts.first().map_or(0, |part| part.first - 1), event.through);
        let (mut transaction, now) = self.timed_transaction()?;
        if archive::through(&*transaction)? != start {
            return Err(
                Error::input("another `log compact` of this world finished first").hint("run it again")
            );
        }
        let mut ledger = Ledger::open(&*transaction, now)?;
        ledger.record(by, Body::Compaction(event))?;
        let mut batch = ledger.finish();
        batch.changes.extend(archive::index(&parts)?);
        transaction.replace_base(&base)?;
        transaction.commit(&batch).map(|()| end - start)
    }

    fn remove_archived(&mut self) -> Result<()> {
        let (parts, oldest) = {
            let snapshot = self.snapshot()?;
            (archive::parts(&*snapshot)?, snapshot.records_after(0, 1)?.first().map_or(u64::MAX, |it| it.seq))
        };
        let home = self.site().map(|site| archive::home(site, self.name()));
        for part in parts.iter().filter(|part| part.last >= oldest) {
            // An interrupted call may have written it long ago.
            part.read(home.as_deref())?;
            self.transaction(Durability::Deferred)?.remove_records(part.first..=part.last)?;
        }
        self.store().reclaim()
    }
}

/// `None` if there is nothing to archive.
fn prepare(
    snapshot: &dyn Snapshot,
    keep: u64,
    folder: &Path,
    elsewhere: Option<PathBuf>,
) -> std::result::Result<Option<Prepared>, AuditError> {
    let head = Ledger::open(snapshot, Timestamp::default())?.head().seq;
    let (through, mut audit) = (head.saturating_sub(keep), Audit::default());
    audit.start_from_base(snapshot)?;
    // An earlier compaction's own event is no reason for another.
    let is_due = through > audit.head.seq && !(keep == 0 && head == audit.head.seq + 1 && head > 1);
    let mut parts = Vec::new();
    while is_due && audit.head.seq < through {
        let (start, mut records, mut bytes) = (audit.head.clone(), Vec::new(), 0);
        let end = through.min(start.seq + PART_EVENTS);
        while audit.head.seq < end && bytes < PART_BYTES {
            let mut page =
                snapshot.records_after(audit.head.seq, (end - audit.head.seq).min(PAGE.into()) as u32)?;
            page.retain(|record| {
                let fits = bytes < PART_BYTES;
                bytes += record.text.len();
                fits
            });
            if page.is_empty() {
                return Err(AuditError::Damaged(format!("event {} is missing", audit.head.seq + 1)));
            }
            audit.fold(&page)?;
            records.append(&mut page);
        }
        let (last, head) = (audit.head.seq, audit.head.hash.clone());
        let part = Part { first: start.seq + 1, last, previous: start.hash, head, folder: elsewhere.clone() };
        part.write(&records, folder)?;
        parts.push(part);
    }
    let packed = is_due.then(|| base::pack(&audit.rows)).transpose()?;
    audit.finish(snapshot)?;
    Ok(packed.map(|(base, state)| Prepared { parts, base, event: Compaction { through, state } }))
}
