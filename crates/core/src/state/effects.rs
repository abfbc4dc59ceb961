//! Effects: outside actions that run once for each key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::error::Result;
use crate::names::{AgentId, Label};
use crate::spelled_enum;
use crate::time::Timestamp;
use crate::value::Value;

const EFFECTS: Table<Effect> = Table::new("effect");

spelled_enum! {
    pub enum EffectStatus {
        InFlight = "in_flight",
        Done = "done",
        /// It may or may not have happened. It never runs again until somebody says which.
        Unknown = "unknown",
        /// It is known not to have happened, and can be claimed again.
        Released = "released",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Effect")]
pub struct Effect {
    pub key: Label,
    pub status: EffectStatus,
    /// Who claimed it, and in which event.
    pub agent: AgentId,
    pub seq: u64,
    /// When an effect that is still in flight becomes unknown.
    pub expires: Timestamp,
    pub result: Value,
}

impl Effect {
    fn at(self, now: Timestamp) -> Self {
        match self.status {
            EffectStatus::InFlight if now >= self.expires => Self { status: EffectStatus::Unknown, ..self },
            _ => self,
        }
    }
}

impl State<'_> {
    pub fn effect(&self, key: &Label, now: Timestamp) -> Result<Option<Effect>> {
        Ok(self.get(&EFFECTS, &[key.as_str()])?.map(|effect| effect.at(now)))
    }

    pub fn effects(&self, now: Timestamp) -> Result<Vec<Effect>> {
        Ok(self.values(&EFFECTS, &[""])?.into_iter().map(|effect| effect.at(now)).collect())
    }

    pub(super) fn put_effect(&mut self, effect: &Effect) -> Result<()> {
        self.put(&EFFECTS, &[effect.key.as_str()], effect)
    }
}
