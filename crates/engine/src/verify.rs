//! Recomputes the hash chain and the state from the log alone, or from a compacted world's base.

use std::path::Path;

use sameworld_core::event::{Body, Compaction, Event, Record};
use sameworld_core::ledger::{Head, Ledger};
use sameworld_core::state::{end_of, readable_key};
use sameworld_core::text::list;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_store::{RESTORE, Snapshot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::history::PAGE;
use crate::storage::archive::{self, OWN_ROWS};
use crate::storage::base::{self, RowMap};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub ok: bool,
    /// How many events are intact, and the hash of the last of them.
    pub events: u64,
    pub head: String,
    pub problem: Option<String>,
    /// What to do about the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// How many of the events are archived and were not read. The base stands for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<u64>,
}

pub(crate) enum AuditError {
    Damaged(String),
    /// Nothing is known.
    Failed(Error),
}

impl From<Error> for AuditError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Outcome = std::result::Result<(), AuditError>;

impl World {
    pub fn verify(&mut self) -> Result<Verification> {
        self.verify_with(false)
    }

    /// `with_archive` starts from the first event, and also shows that the base follows from the archive.
    pub fn verify_with(&mut self, with_archive: bool) -> Result<Verification> {
        let home = self.site().map(|site| archive::home(site, self.name()));
        let (snapshot, mut audit) = (self.snapshot()?, Audit::default());
        let (snapshot, mut fix) = (&*snapshot, RESTORE);
        let start = match with_archive {
            true => audit.start_from_archive(snapshot, home.as_deref(), &mut fix),
            false => audit.start_from_base(snapshot),
        };
        let problem = match start.and_then(|()| audit.finish(snapshot)) {
            Ok(()) => None,
            Err(AuditError::Damaged(problem)) => Some(problem),
            Err(AuditError::Failed(error)) => return Err(error),
        };
        Ok(Verification {
            ok: problem.is_none(),
            events: audit.head.seq,
            head: audit.head.hash,
            fix: problem.is_some().then(|| fix.to_owned()),
            problem,
            unchecked: Some(archive::through(snapshot)?).filter(|&through| through > 0 && !with_archive),
        })
    }
}

/// A fold of the log that is under way.
#[derive(Default)]
pub(crate) struct Audit {
    pub rows: RowMap,
    pub head: Head,
    /// The event that must vouch for the base, until it is met.
    owed: Option<Compaction>,
}

impl Audit {
    pub fn start_from_base(&mut self, snapshot: &dyn Snapshot) -> Outcome {
        let through = archive::through(snapshot)?;
        if through > 0 {
            let lost = || {
                AuditError::Damaged(format!(
                    "the base, the state as of event {through}, is missing or damaged"
                ))
            };
            let (rows, state) = snapshot.base()?.as_deref().and_then(base::unpack).ok_or_else(lost)?;
            let head = Ledger::open(&rows, Timestamp::default()).map_err(|_| lost())?.head().clone();
            // The index has the hashes that the archive's files are held against.
            let end = archive::parts(snapshot)?.iter().try_fold((0, String::new()), |(last, hash), part| {
                (part.first == last + 1 && part.previous == hash).then(|| (part.last, part.head.clone()))
            });
            if end != Some((through, head.hash.clone())) {
                return Err(AuditError::Damaged(
                    "the index of the archive does not lead to the base".to_owned(),
                ));
            }
            *self = Self { rows, head, owed: Some(Compaction { through, state }) };
        }
        Ok(())
    }

    fn start_from_archive(
        &mut self,
        snapshot: &dyn Snapshot,
        home: Option<&Path>,
        fix: &mut &str,
    ) -> Outcome {
        let mut base = Self::default();
        base.start_from_base(snapshot)?;
        for part in archive::parts(snapshot)? {
            match part.read(home) {
                Ok(records) => self.fold(&records)?,
                Err(error) if error.code == ErrorCode::StoreFailed => {
                    *fix = "put that file back from a backup; verdicts do not depend on it";
                    return Err(AuditError::Damaged(error.into_details().message));
                }
                Err(error) => return Err(error.into()),
            }
        }
        if self.rows != base.rows {
            return Err(AuditError::Damaged("the base does not follow from the archive".to_owned()));
        }
        self.owed = base.owed;
        Ok(())
    }

    pub fn fold(&mut self, records: &[Record]) -> Outcome {
        let mut ledger = Ledger::open(&self.rows, Timestamp::default())?;
        let folded = records.iter().try_for_each(|record| ledger.replay(record));
        self.head = ledger.head().clone();
        folded.map_err(|error| match error.code {
            ErrorCode::StoreTooNew => AuditError::Failed(error),
            _ => AuditError::Damaged(error.into_details().message),
        })?;
        for (key, change) in ledger.finish().changes {
            match change {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
        let is_voucher = |owed: &mut Compaction| {
            let candidates = records.iter().filter(|record| record.text.contains(&owed.state));
            let mut events = candidates.filter_map(|record| record.event().ok());
            events.any(|event| matches!(event, Event { body: Body::Compaction(found), .. } if found == *owed))
        };
        self.owed.take_if(is_voucher);
        Ok(())
    }

    /// Folds the rest of the log, and compares the result with the stored state. It uses up the rows.
    pub fn finish(&mut self, snapshot: &dyn Snapshot) -> Outcome {
        while let page @ [_, ..] = snapshot.records_after(self.head.seq, PAGE)?.as_slice() {
            self.fold(page)?;
        }
        if let Ok(stored) = Ledger::open(snapshot, Timestamp::default())
            && stored.head().seq > self.head.seq
        {
            let (end, seq) = (self.head.seq, stored.head().seq);
            return Err(AuditError::Damaged(format!(
                "the log ends at event {end}, but the state is that of event {seq}"
            )));
        }
        if let Some(Compaction { through, .. }) = &self.owed {
            return Err(AuditError::Damaged(format!(
                "the base is not the state that the log records for event {through}"
            )));
        }
        let stored = snapshot.rows(""..&end_of(""))?.into_iter();
        let mut wrong: Vec<String> = stored
            .filter(|(key, value)| {
                !key.starts_with(OWN_ROWS) && self.rows.remove(key).as_ref() != Some(value)
            })
            .map(|(key, _)| key)
            .collect();
        wrong.extend(std::mem::take(&mut self.rows).into_keys());
        let names = wrong.iter().map(|key| format!("`{}`", readable_key(key)));
        if wrong.is_empty() {
            return Ok(());
        }
        Err(AuditError::Damaged(format!("the state does not follow from the log: {}", list(names, 5))))
    }
}
