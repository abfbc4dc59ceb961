//! The steps of an agent in a pipeline: a call of a tool, and saying that it is done.

use std::collections::BTreeMap;

use sameworld_core::Result;
use sameworld_core::amount::Amount;
use sameworld_core::names::{Label, Name};
use sameworld_core::verdict::{Decision, Verdict};
use sameworld_engine::unfinished::checked_reason;
use sameworld_sandbox::mask_dotenv;
use sameworld_sandbox::process::cancel_token;
use sameworld_workspace::without_others_protected_changes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::Check;
use crate::operation::operations;
use crate::{Operation, Session};

operations! {
    /// Ask the gate whether a tool may run, and pay for the call.
    Admit("call/admit", Decide) -> Admitted {
        /// Its name, for the budgets that count it.
        tool: Option<Label>,
        /// Another name under which this call was admitted. The budgets that count that are not charged again.
        paid_as: Option<Label>,
        /// A further price, by budget.
        spend: BTreeMap<Name, Amount>,
        /// All that the agent read must still hold.
        fresh: bool,
        /// Makes a retry safe: an id that was accepted pays nothing again.
        id: Option<Label>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// End a call of a tool: what it read enters the agent's view, at the versions that it saw.
    Merge("call/merge", Read) -> Merged {
        /// The private view through which it has read. It is cleared.
        call_view: Label,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Ask whether the agent's work is done: all that it read still holds, and the checks pass.
    Done("done", Work) -> Ending {
        /// By default the policy's required ones. An empty list runs none.
        checks: Option<Vec<Name>>,
        /// Why the agent stops even if a check fails. The verdict stays a refusal.
        unfinished: Option<String>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Say why the agent stops with a failing check. That is shown to a person, and never counts as done.
    Unfinished("unfinished", Decide) -> Recorded {
        /// Which check fails, and why that is meant.
        reason: String,
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Admitted {
    Judged(Verdict),
    /// There was nothing to pay or to check, and nothing is recorded.
    Free {
        #[schemars(extend("enum" = ["accept"]))]
        verdict: Decision,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Merged {
    pub merged: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Ending {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The reason that was given, if only failing checks refuse. The agent may stop then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recorded {
    pub unfinished: String,
}

impl Operation for Unfinished {
    fn run(self, session: &mut Session) -> Result<Recorded> {
        session.folder().into_iter().for_each(mask_dotenv);
        let agent = session.agent().clone();
        Ok(Recorded { unfinished: session.world.announce_unfinished(&agent, &self.reason)? })
    }
}

impl Operation for Admit {
    fn run(self, session: &mut Session) -> Result<Admitted> {
        let Self { tool, paid_as, spend, fresh, id, view } = self;
        let viewer = session.viewer(view);
        let verdict = session.world.admit_step(&viewer, tool.as_ref(), paid_as.as_ref(), spend, fresh, id)?;
        Ok(match verdict {
            Some(verdict) => Admitted::Judged(session.decided(verdict)),
            None => Admitted::Free { verdict: Decision::Accept },
        })
    }
}

impl Operation for Merge {
    fn run(self, session: &mut Session) -> Result<Merged> {
        Ok(Merged { merged: session.world.merge_call(&session.viewer(self.view), self.call_view)? })
    }
}

impl Operation for Done {
    fn run(self, session: &mut Session) -> Result<Ending> {
        let reason = self.unfinished.as_deref().map(checked_reason).transpose()?;
        session.folder().into_iter().filter(|_| reason.is_some()).for_each(mask_dotenv);
        let checks = session.world.policy_in_force()?.checks.into_iter();
        let required = Vec::from_iter(checks.filter(|(_, check)| check.required).map(|(name, _)| name));
        let names = self.checks.unwrap_or_else(|| required.clone());
        let has_all = required.iter().all(|name| names.contains(name));
        let mut checked = None;
        if !names.is_empty() {
            let whole = Check { names: names.clone(), fresh: false, no_run: false, base: None, tree: None }
                .run(session)?;
            let (place, agent, (_handle, never)) =
                ((session.site, session.folder()?), session.agent(), cancel_token());
            let cancel_token = session.cancel_token.unwrap_or(&never);
            checked = Some(without_others_protected_changes(
                session.world,
                place,
                agent,
                &names,
                whole.verdict,
                cancel_token,
            )?);
        }
        let viewer = session.viewer(self.view);
        let verdict = session.world.judge_done(&viewer, checked.as_ref())?;
        // A verdict that rests on some of the checks leaves open what was said of the others.
        let unfinished = match verdict.is_accepted() && !has_all {
            true => None,
            false => session.world.settle_unfinished(&viewer.agent, &verdict, reason)?,
        };
        Ok(Ending { verdict: session.decided(verdict), unfinished })
    }
}
