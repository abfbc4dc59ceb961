//! The state at a glance, the log, blame and undo.

use std::ops::ControlFlow;

use sameworld_core::event::{Event, Kind, Record};
use sameworld_core::names::{AgentId, Label};
use sameworld_core::pattern::Pattern;
use sameworld_core::resource::Resource;
use sameworld_core::time::Timestamp;
use sameworld_core::value::Value;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result, read_flattened};
use sameworld_engine::history::{Blame, Filter};
use sameworld_engine::reads::StaleDerivation;
use sameworld_engine::status::Status;
use sameworld_engine::transfer::ExportPage;
use sameworld_engine::verify::Verification;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::operation::{AnyObject, operations};
use crate::{Operation, Session};

const PAGE_EVENTS: usize = 1000;
const PAGE_BYTES: usize = 1 << 20;
pub const BLAMED_CHANGES: usize = 20;

operations! {
    /// Show who is stale, the budgets, and what needs attention.
    Overview("status", Look) -> Status as AnyObject {}
    /// List events, oldest first, a page at a time.
    Log("log", History) -> Events {
        /// Only the events of agents that match.
        agent: Option<Pattern>,
        /// Only events of these kinds.
        kind: Vec<Kind>,
        /// Only events about KEY, fact:KEY or file:PATH.
        resource: Option<Resource>,
        /// Only refusals, and what observe mode would have refused.
        refused: bool,
        /// Only events after this one. For the following page, give the answer's `next`.
        after: Option<u64>,
        /// Start at the newest this many that match.
        limit: Option<usize>,
    }
    /// Recompute the hash chain and the state from the log.
    Verify("log/verify", History) -> Verification {
        /// Also read the archive of a compacted world, from the first event.
        archive: bool,
    }
    /// Give the log for `log import`, with the reports of its receipts, a page at a time.
    Export("log/export", History) -> ExportPage as AnyObject {
        /// For the following page, the answer's `next`.
        after: Option<u64>,
    }
    /// Show who changed a resource, what it came from and what came from it.
    Trace("blame", History) -> Blame as AnyObject {
        /// KEY, fact:KEY or file:PATH.
        resource: Resource,
        /// How many changes to show; by default 20.
        limit: Option<usize>,
    }
    /// Propose to put back the facts that an event changed.
    Undo("undo", Decide) -> Undone {
        /// Its number.
        event: u64,
        /// Makes a retry safe.
        id: Option<Label>,
        /// The view that takes in the restored facts.
        view: Option<Label>,
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    /// Each exactly as it is stored, with its hash.
    #[schemars(with = "Vec<StoredEvent>")]
    pub events: Vec<Box<RawValue>>,
    /// Present if the page is full: the last event in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

#[derive(JsonSchema)]
#[schemars(inline)]
#[expect(dead_code, reason = "it only describes events, which are passed on as text")]
struct StoredEvent {
    seq: u64,
    time: Timestamp,
    agent: AgentId,
    kind: Kind,
    data: Value,
    hash: String,
}

impl Events {
    pub fn parse(event: &RawValue) -> Result<Event> {
        Record { seq: 0, text: event.get().to_owned(), hash: String::new() }.event()
    }
}

/// The verdict on an undo.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Undone {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The derived facts that are stale now.
    pub tainted: Vec<StaleDerivation>,
}

read_flattened!(Undone { verdict, tainted: Vec<StaleDerivation> });

impl Operation for Overview {
    fn run(self, session: &mut Session) -> Result<Status> {
        let mut status = sameworld_workspace::status(session.world)?;
        status.worlds.retain(|world| session.caller.may_see(world));
        Ok(status)
    }
}

impl Log {
    pub fn after(seq: u64) -> Self {
        Self { agent: None, kind: Vec::new(), resource: None, refused: false, after: Some(seq), limit: None }
    }

    pub fn filter(self) -> Filter {
        let Self { agent, kind: kinds, resource, refused, after, limit: last } = self;
        Filter { agent, kinds, resource, refused, after: after.unwrap_or(0), last }
    }
}

fn require_used(session: &mut Session) -> Result<()> {
    let worlds = session.worlds()?;
    session.world.require_among(worlds)
}

impl Operation for Log {
    fn run(self, session: &mut Session) -> Result<Events> {
        let (mut page, mut bytes) = (Events { events: Vec::new(), next: None }, 0);
        session.world.log(&self.filter(), |record, _| {
            let damaged = |cause| Error::store(format!("event {} is damaged: {cause}", record.seq));
            page.events.push(RawValue::from_string(record.to_json()).map_err(damaged)?);
            bytes += record.text.len();
            page.next = (page.events.len() >= PAGE_EVENTS || bytes >= PAGE_BYTES).then_some(record.seq);
            Ok(if page.next.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if page.events.is_empty() {
            require_used(session)?;
        }
        Ok(page)
    }
}

impl Operation for Verify {
    fn run(self, session: &mut Session) -> Result<Verification> {
        require_used(session).and_then(|()| session.world.verify_with(self.archive))
    }
}

impl Operation for Export {
    fn run(self, session: &mut Session) -> Result<ExportPage> {
        let page = session.world.export_page(self.after.unwrap_or(0))?;
        if page.events.is_empty() {
            require_used(session)?;
        }
        Ok(page)
    }
}

impl Operation for Trace {
    fn run(self, session: &mut Session) -> Result<Blame> {
        session.world.blame(&self.resource, self.limit.unwrap_or(BLAMED_CHANGES))
    }
}

impl Operation for Undo {
    fn run(self, session: &mut Session) -> Result<Undone> {
        let verdict = session.world.undo(&session.viewer(self.view), self.event, self.id)?;
        session.note(&verdict);
        Ok(Undone { tainted: session.world.tainted_by(verdict.seq)?, verdict })
    }
}
