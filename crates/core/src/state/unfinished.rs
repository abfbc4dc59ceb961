//! Agents that have said why they stop with a failing check.

use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::collections::Sort;
use crate::error::Result;
use crate::event::Event;
use crate::limits;
use crate::names::AgentId;
use crate::spelled_enum;
use crate::time::Timestamp;

const UNFINISHED: Table<Unfinished> = Table::new("unfinished");

spelled_enum! {
    pub enum Stage {
        /// Its next stop passes although a check fails.
        Announced = "announced",
        Stopped = "stopped",
        /// The work is done after all, or the stop never came.
        Over = "over",
    }
}

/// What an event says of an agent's unfinished work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub agent: AgentId,
    pub stage: Stage,
    pub reason: String,
}

/// An agent's latest [`Pause`], with its event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub agent: AgentId,
    pub stage: Stage,
    pub reason: String,
    pub seq: u64,
    pub time: Timestamp,
}

impl State<'_> {
    /// Oldest first.
    pub fn unfinished(&self) -> Result<Vec<Unfinished>> {
        let mut all = self.values(&UNFINISHED, &[""])?;
        all.sort_on(|it| it.seq);
        Ok(all)
    }

    pub fn unfinished_of(&self, agent: &AgentId) -> Result<Option<Unfinished>> {
        self.get(&UNFINISHED, &[agent.as_str()])
    }

    pub(super) fn apply_pause(&mut self, event: &Event, pause: &Pause) -> Result<()> {
        let Pause { agent, stage, reason } = pause.clone();
        self.remove(&UNFINISHED, &[agent.as_str()]);
        if stage == Stage::Over {
            return Ok(());
        }
        for old in self.unfinished()?.iter().rev().skip(limits::UNFINISHED_AGENTS - 1) {
            self.remove(&UNFINISHED, &[old.agent.as_str()]);
        }
        if stage == Stage::Stopped {
            self.end_holds(&agent)?;
        }
        let row = Unfinished { agent, stage, reason, seq: event.seq, time: event.time };
        self.put(&UNFINISHED, &[pause.agent.as_str()], &row)
    }
}
