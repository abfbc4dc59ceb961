//! The only way to change a world: record an event, which extends the chain and folds into the state.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::event::{Body, Event, FORMAT, Record, require_known_format};
use crate::names::AgentId;
use crate::secrets::Secrets;
use crate::state::{Changes, Rows, State, Table, encode};
use crate::time::Timestamp;

const HEAD: Table<Head> = Table::new("head");

/// The last event. As a row of the state, it also shows a log whose end was cut off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub format: u32,
    pub seq: u64,
    pub hash: String,
    pub time: Timestamp,
}

/// What a store writes in one transaction.
#[derive(Debug, Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub changes: Changes,
}

/// A world's state and the end of its log, with the events that one transaction has added.
pub struct Ledger<'a> {
    state: State<'a>,
    head: Head,
    now: Timestamp,
    records: Vec<Record>,
    secrets: Option<&'a Secrets>,
}

impl<'a> Ledger<'a> {
    pub fn open(rows: &'a dyn Rows, now: Timestamp) -> Result<Self> {
        let state = State::new(rows);
        let head = state.get(&HEAD, &[])?.unwrap_or_default();
        require_known_format(head.format)?;
        Ok(Self { state, head, now, records: Vec::new(), secrets: None })
    }

    /// The wording of the events that it records will not hold these.
    pub fn masking(self, secrets: &'a Secrets) -> Self {
        Self { secrets: Some(secrets), ..self }
    }

    pub fn state(&self) -> &State<'a> {
        &self.state
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn next_seq(&self) -> u64 {
        self.head.seq + 1
    }

    /// After an error the state may be half changed, so the ledger must be dropped.
    pub fn record(&mut self, agent: &AgentId, mut body: Body) -> Result<()> {
        self.secrets.into_iter().for_each(|secrets| secrets.mask_wording(&mut body));
        let event =
            Event { format: FORMAT, seq: self.next_seq(), time: self.now, agent: agent.clone(), body };
        let text = encode(&event)?;
        let record = Record { seq: event.seq, hash: Record::chain(&self.head.hash, &text), text };
        self.advance(&event, &record)?;
        self.records.push(record);
        Ok(())
    }

    /// Folds in a stored event, after checking that it is the next link of the chain.
    pub fn replay(&mut self, record: &Record) -> Result<()> {
        let expected = self.next_seq();
        if record.seq != expected {
            return Err(Error::store(format!("event {expected} is missing")));
        }
        if record.hash != Record::chain(&self.head.hash, &record.text) {
            return Err(Error::store(format!("event {expected} does not match its hash")));
        }
        self.advance(&record.event()?, record)
    }

    pub fn finish(self) -> Batch {
        Batch { records: self.records, changes: self.state.into_changes() }
    }

    fn advance(&mut self, event: &Event, record: &Record) -> Result<()> {
        self.state.apply(event)?;
        self.head =
            Head { format: event.format, seq: event.seq, hash: record.hash.clone(), time: event.time };
        self.state.put(&HEAD, &[], &self.head)
    }
}
