//! Facts and views.

use std::collections::BTreeMap;

use sameworld_core::amount::Amount;
use sameworld_core::collections::Gather;
use sameworld_core::names::{Key, Label, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::proposal::Proposal;
use sameworld_core::value::{Json, Value};
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result, limits};
use sameworld_engine::reads::{Brief, Served};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation::operations;
use crate::{Description, OneOrMore, Operation, Request, Session};

operations! {
    /// Read facts. They enter the agent's view, also those that do not exist.
    Get("get", Read) -> Facts {
        /// At least one.
        keys: OneOrMore<Key>,
        /// For a key that is not set, the facts that are named nearly so enter the view too.
        or_near: bool,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Read every fact that matches. A new match makes the agent stale.
    List("list", Read) -> Listing {
        /// `*` matches any characters, and is the default.
        pattern: Option<String>,
        /// Keys that a transaction is about to set. The answer says which of them match.
        pending: Vec<String>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Ask the gate to commit writes, spends and obligations, all or none.
    Propose("propose", Decide) -> Verdict {
        /// Facts to write, by key.
        set: BTreeMap<Key, Value>,
        /// Facts to delete.
        delete: Vec<Key>,
        /// Amounts to spend, by budget.
        spend: BTreeMap<Name, Amount>,
        /// Get one notice when somebody else changes one of these facts.
        keep: Vec<Key>,
        /// The writes follow from the view, and go stale when it does.
        derived: bool,
        /// Makes a retry safe: an id that was accepted applies nothing again.
        id: Option<Label>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
        /// Clear the view if the proposal is accepted, which ends a transaction.
        forget: bool,
        /// A second view that must hold: the one through which this call of a tool has read.
        call_view: Option<Label>,
        /// If it is accepted, the agent's notices wait for a later verdict or `brief`.
        hold_notices: bool,
    }
    /// Show what changed since the agent looked, and refresh its view.
    Catchup("brief", Read) -> Brief {
        /// A changed file stays stale until it is read again.
        skip_files: bool,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Clear the agent's view, or drop some facts from it.
    Forget("forget", Read) -> Forgotten {
        /// By default, all.
        keys: Vec<Key>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    pub facts: Vec<Served>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub facts: Vec<Served>,
    /// Those of the request's `pending` keys that match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forgotten {
    pub forgotten: usize,
}

impl Operation for Get {
    fn run(self, session: &mut Session) -> Result<Facts> {
        if !(1..=limits::LISTED_FACTS).contains(&self.keys.0.len()) {
            return Err(Error::input(format!("`keys` has 1 to {} keys", limits::LISTED_FACTS)));
        }
        let viewer = session.viewer(self.view);
        let facts = session.world.get(&viewer, &self.keys.0)?;
        for unset in facts.iter().filter(|fact| self.or_near && !fact.exists) {
            let near = session.world.keys_near(&viewer.agent, &unset.key)?;
            if !near.is_empty() {
                session.world.get(&viewer, &near)?;
            }
        }
        Ok(Facts { facts })
    }
}

impl Operation for List {
    fn run(self, session: &mut Session) -> Result<Listing> {
        let pattern = Pattern::for_facts(self.pattern.as_deref().unwrap_or("*"))?;
        let pending = self.pending.into_iter().filter(|key| pattern.matches(key)).collect();
        Ok(Listing { facts: session.world.list(&session.viewer(self.view), &pattern)?, pending })
    }
}

/// A file of `propose --file` has only the members up to `id`.
const FILE_MEMBERS: usize = 6;

/// Reads the file of `propose --file`.
pub fn read_proposal(file: &str, text: &str) -> Result<Proposal> {
    let in_file =
        Description { members: &Propose::DESCRIPTION.members[..FILE_MEMBERS], ..*Propose::DESCRIPTION };
    let members = in_file.members_of(Json::from_file(file, text)?)?;
    Propose::from_members(&members)?.into_proposal(&|name, error| members.blame(name, error))
}

impl Propose {
    pub fn new(proposal: Proposal, view: Option<Label>) -> Self {
        let Proposal {
            id, writes, spends: spend, keep, derived, call_view, holds_notices: hold_notices, ..
        } = proposal;
        let delete = writes.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key.clone()).collect();
        let set = writes.into_iter().filter_map(|(key, value)| Some((key, value?))).gather();
        let keep = keep.into_iter().collect();
        Self { set, delete, spend, keep, derived, id, view, forget: false, call_view, hold_notices }
    }

    /// `blame` points an error at the member of that name.
    fn into_proposal(self, blame: &dyn Fn(&str, Error) -> Error) -> Result<Proposal> {
        let Self {
            set,
            delete,
            spend: spends,
            keep,
            derived,
            id,
            call_view,
            hold_notices: holds_notices,
            ..
        } = self;
        let mut proposal = Proposal { id, spends, derived, call_view, holds_notices, ..Proposal::default() };
        proposal.keep.extend(keep);
        for (key, value) in set {
            proposal.write(key, Some(value)).map_err(|error| blame("set", error))?;
        }
        for key in delete {
            proposal.write(key, None).map_err(|error| blame("delete", error))?;
        }
        Ok(proposal)
    }
}

impl Operation for Propose {
    fn run(mut self, session: &mut Session) -> Result<Verdict> {
        let (viewer, forget) = (session.viewer(self.view.take()), self.forget);
        let proposal = self.into_proposal(&|_, error| error)?;
        if proposal.is_empty() {
            return Err(Error::input("the proposal is empty").hint("add `set`, `delete`, `spend` or `keep`"));
        }
        let verdict = match forget {
            true => session.world.propose_and_forget(&viewer, &proposal)?,
            false => session.world.propose(&viewer, &proposal)?,
        };
        Ok(session.decided(verdict))
    }
}

impl Operation for Catchup {
    fn run(self, session: &mut Session) -> Result<Brief> {
        session.world.brief_on(&session.viewer(self.view), self.skip_files)
    }
}

impl Operation for Forget {
    fn run(self, session: &mut Session) -> Result<Forgotten> {
        let forgotten = session.world.forget(&session.viewer(self.view), self.keys.into_iter().gather())?;
        Ok(Forgotten { forgotten })
    }
}
