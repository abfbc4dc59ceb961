//! The transport of a child process: one JSON line each way, one request at a time, on one thread.
//!
//! A request is `{"operation":…,"agent":…,"request":{…}}`, and its response `{"answer":…}` or `{"error":…}`.
//! Both ends are of one version, so none of this is public.

use std::fmt::Display;
use std::path::Path;

use sameworld_core::names::AgentId;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::{Durability, Site, World, must_run_alone};
use sameworld_sandbox::process::CancelToken;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::operations::files;
use crate::{Caller, Kind, Session, find};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    operation: String,
    agent: Option<String>,
    #[serde(borrow)]
    request: &'a RawValue,
}

pub struct Pipe<'a> {
    pub world: World,
    pub site: &'a Site,
    pub folder: &'a Path,
    /// Who acts when a request names nobody.
    pub agent: AgentId,
    pub cancel_token: CancelToken,
}

impl Pipe<'_> {
    pub const REQUEST_BYTES: u64 = 64 << 20;

    /// The first line that the child writes.
    pub fn greeting() -> String {
        format!("{}\n", json!({"version": env!("CARGO_PKG_VERSION")}))
    }

    pub fn respond(&mut self, line: &[u8]) -> String {
        match self.answer(line) {
            // In JSON, a line break can only be space between tokens.
            Ok(answer) if answer.contains('\n') => format!("{{\"answer\":{}}}\n", answer.replace('\n', " ")),
            Ok(answer) => format!("{{\"answer\":{answer}}}\n"),
            Err(error) => format!("{}\n", json!({"error": error})),
        }
    }

    fn answer(&mut self, line: &[u8]) -> Result<String> {
        if !line.ends_with(b"\n") {
            let message = format!("a request has at most {} MiB", Self::REQUEST_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let malformed = |cause: &dyn Display| Error::input(format!("not a request: {cause}"));
        let line = str::from_utf8(line).map_err(|cause| malformed(&cause))?;
        let Envelope { operation, agent, request } =
            serde_json::from_str(line).map_err(|cause| malformed(&cause))?;
        let local = files::ALL.iter().copied().find(|local| local.name == operation);
        let operation = local.map_or_else(|| find(&operation), Ok)?;
        let call = operation.parse(request.get())?;
        let caller = Caller::trusted(Some(agent.map_or(Ok(self.agent.clone()), |name| name.parse())?));
        let run = |world: &mut World| {
            let mut session = Session::new(world, &caller, self.site, Some(self.folder));
            session.cancel_token = Some(&self.cancel_token);
            call.call(&mut session)
        };
        let durability = match operation.kind {
            Kind::Read => Durability::Deferred,
            Kind::Decide => Durability::Synced,
            _ => return run(&mut self.world),
        };
        // A group of one takes the store's lock once, and keeps its rows for the next.
        let answer = self.world.in_group_commit(durability, run)?;
        if must_run_alone(&answer) { run(&mut self.world) } else { answer }
    }
}
