//! `outside:` resources. Each is kept as a fact that only a probe's answer can write, so views,
//! derivations, rules and obligations treat it like any other.

use super::facts::{Fact, Facts, Write};
use super::{State, Table};
use crate::error::Result;
use crate::event::Event;
use crate::names::{AgentId, Key};
use crate::policy::Policy;
use crate::value::Value;

/// What each one held before its last change.
const EARLIER: Table<Fact> = Table::new("earlier");
/// There once the policy has had a probe or one has answered. Other worlds pay one look for all this.
const IN_USE: Table<()> = Table::new("outside");

impl State<'_> {
    pub fn uses_outside(&self) -> Result<bool> {
        Ok(self.get(&IN_USE, &[])?.is_some())
    }

    pub(super) fn note_probes(&mut self, policy: &Policy) -> Result<()> {
        if policy.probes.is_empty() { Ok(()) } else { self.put(&IN_USE, &[], &()) }
    }

    /// The write that records `answer` as event `seq`, if it is news. Who changed the outside is not known.
    pub fn probed(&self, key: &Key, answer: Option<&Value>, seq: u64) -> Result<Option<Write>> {
        let before = Facts::shared(self).get(key)?;
        let after = before.changed_to(answer, &AgentId::unknown(), seq);
        let is_first = before.version == 0;
        let after = Fact { by: after.by.filter(|_| !is_first), ..after };
        Ok((is_first || before.content() != answer).then(|| Write { key: key.clone(), before, after }))
    }

    /// What an obligation on `key` that starts now takes to have been replaced. A change outside is
    /// made first and kept afterwards.
    pub(super) fn replaced_by_keeping(&self, key: &Key) -> Result<Fact> {
        match key.is_outside() {
            true => Ok(self.get(&EARLIER, &[key.as_str()])?.unwrap_or_default()),
            false => Facts::shared(self).get(key),
        }
    }

    pub(super) fn apply_probed(&mut self, event: &Event, writes: &[Write]) -> Result<()> {
        for write in writes {
            self.put(&EARLIER, &[write.key.as_str()], &write.before)?;
            self.put_fact(write)?;
            let by = write.after.by.clone().unwrap_or_else(AgentId::unknown);
            self.settle_obligations(write, &by, event.seq)?;
        }
        self.put(&IN_USE, &[], &())
    }
}
