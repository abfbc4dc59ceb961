//! Priority for an agent that keeps losing races.
//!
//! Starved agents queue in the order in which they starved, so none of them waits for a later one.
//! A turn that runs out unused comes back twice as long, which suits a slow model as well as a script.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::views::{Moved, View};
use super::{State, Table};
use crate::collections::Sort;
use crate::error::Result;
use crate::limits;
use crate::names::{AgentId, Key};
use crate::pattern::Pattern;
use crate::time::Timestamp;

const STREAKS: Table<Streak> = Table::new("streak");
/// The streaks that have a turn, apart from the rest so that every write can afford to scan them.
const TURNS: Table<Streak> = Table::new("turn");

/// The races that an agent has lost since its last accepted proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    pub agent: AgentId,
    pub losses: u32,
    /// Of the view that lost last. A retry that read nothing new is not a new loss.
    fingerprint: String,
    pub keys: BTreeSet<Key>,
    pub patterns: Vec<Pattern>,
    pub turn: Option<Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The event at which it joined the queue.
    pub rank: u64,
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Turn {
    pub fn length(&self) -> Duration {
        self.until.since(self.from)
    }

    /// A clock that was set back ends a turn instead of stretching it.
    fn is_live(&self, now: Timestamp) -> bool {
        (self.from..self.until).contains(&now)
    }

    fn renewed(self, now: Timestamp, length: Duration) -> Self {
        Self { from: now, until: now.after(length.min(limits::LONGEST_PRIORITY)), ..self }
    }
}

impl Streak {
    pub(crate) fn new(agent: &AgentId) -> Self {
        let (keys, patterns) = Default::default();
        Self { agent: agent.clone(), losses: 0, fingerprint: String::new(), keys, patterns, turn: None }
    }

    pub(crate) fn covers(&self, key: &Key) -> bool {
        self.keys.contains(key) || self.patterns.iter().any(|pattern| pattern.matches(key.as_str()))
    }

    /// The streak after `view` was refused because of `moved`; `None` if that is no new loss.
    pub(crate) fn after_loss<'m>(
        mut self,
        view: &View,
        moved: impl Iterator<Item = &'m Moved>,
        seq: u64,
        now: Timestamp,
    ) -> Option<Self> {
        for entry in moved {
            match &entry.missed_by {
                Some(pattern) if !self.patterns.contains(pattern) => self.patterns.push(pattern.clone()),
                Some(_) => {}
                None => self.keys.extend([entry.key.clone()]),
            }
        }
        self.after_loss_of(view.fingerprint(), seq, now)
    }

    /// `fingerprint` tells this race from the one that it lost last.
    pub(crate) fn after_loss_of(mut self, fingerprint: String, seq: u64, now: Timestamp) -> Option<Self> {
        if fingerprint == self.fingerprint {
            return None;
        }
        self.fingerprint = fingerprint;
        self.losses += 1;
        self.turn = match self.turn {
            Some(turn) => Some(turn.renewed(now, turn.length() * if turn.is_live(now) { 1 } else { 2 })),
            None => (self.losses >= limits::LOSSES_BEFORE_PRIORITY).then(|| Turn {
                rank: seq,
                from: now,
                until: now.after(limits::FIRST_PRIORITY),
            }),
        };
        Some(self)
    }

    /// The streak after its agent had to give way: it keeps its place in the queue.
    pub(crate) fn after_waiting(self, now: Timestamp) -> Option<Self> {
        let turn = self.turn?;
        Some(Self { turn: Some(turn.renewed(now, turn.length())), ..self })
    }
}

impl State<'_> {
    pub(crate) fn streak(&self, agent: &AgentId) -> Result<Option<Streak>> {
        self.get(&STREAKS, &[agent.as_str()])
    }

    /// The agents that have priority now, the first in the queue first.
    pub fn turns(&self, now: Timestamp) -> Result<Vec<(Turn, Streak)>> {
        let streaks = self.values(&TURNS, &[""])?.into_iter();
        let mut live: Vec<_> = streaks
            .filter_map(|streak| Some((streak.turn.filter(|turn| turn.is_live(now))?, streak)))
            .collect();
        live.sort_on(|(turn, _)| turn.rank);
        Ok(live)
    }

    pub(super) fn put_streak(&mut self, streak: &Streak, now: Timestamp) -> Result<()> {
        for (agent, earlier) in self.scan(&TURNS, &[""])? {
            if earlier.turn.is_none_or(|turn| !turn.is_live(now)) {
                self.remove(&TURNS, &[&agent]);
            }
        }
        if streak.turn.is_some() {
            self.put(&TURNS, &[streak.agent.as_str()], streak)?;
        }
        self.put(&STREAKS, &[streak.agent.as_str()], streak)
    }

    pub(super) fn end_streak(&mut self, agent: &AgentId) -> Result<()> {
        if self.streak(agent)?.is_some() {
            self.remove(&STREAKS, &[agent.as_str()]);
            self.remove(&TURNS, &[agent.as_str()]);
        }
        Ok(())
    }
}
