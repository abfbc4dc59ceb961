//! What becomes of a call when the gate fails before it has a verdict.

use sameworld_core::policy::{Gate, Mode, OnError};
use sameworld_core::{Error, ErrorCode};

use crate::tools::{Call, Rules};
use crate::{Site, policy};

fn is_of_store(error: &Error) -> bool {
    matches!(error.code, ErrorCode::StoreFailed | ErrorCode::StoreTooNew)
}

fn excuses(gate: &Gate, error: &Error) -> bool {
    gate.mode == Mode::Observe || (is_of_store(error) && gate.on_error == OnError::Allow)
}

impl Site {
    /// For a hook, which must trap no agent: only a failed store stops a call, and only one that may write.
    /// The policy in force is in that store, so here the file speaks.
    pub fn passes_unjudged(&self, may_write: bool, error: &Error) -> bool {
        let in_file = || policy::load(self.policy_file.as_deref()?).ok();
        !may_write || !is_of_store(error) || in_file().is_some_and(|it| excuses(&it.policy.gate, error))
    }
}

impl Rules {
    /// For the proxy. An effect that is not claimed could run twice, so it never passes.
    pub fn passes_unjudged(&self, call: &Call, error: &Error) -> bool {
        !self.is_effect(call) && excuses(&self.policy.gate, error)
    }
}
