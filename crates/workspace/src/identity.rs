//! Which agent a process in somebody's shell acts for.
//!
//! Hosts name the session in the environment, but not always the sub-agent. The hook saw the command begin, though.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::names::AgentId;
use sameworld_core::text::short_digest;
use sameworld_core::work::{Call, Command};
use sameworld_engine::World;

/// What the environment says.
#[derive(Debug, Default)]
pub struct Clues {
    /// `SAMEWORLD_AGENT`.
    pub name: Option<AgentId>,
    /// One host may have been started from another.
    pub sessions: Vec<String>,
    /// The session again, or a sub-agent.
    pub thread: Option<String>,
    pub call: Option<String>,
    /// Some host started this shell, whether or not it names a session.
    pub is_in_host: bool,
}

pub enum Purpose {
    /// `sameworld` with these arguments.
    Arguments(Vec<String>),
    Commit,
}

impl Clues {
    pub fn is_empty(&self) -> bool {
        self.name.is_none() && self.sessions.is_empty() && !self.is_in_host
    }

    fn fit(&self, agent: &AgentId) -> bool {
        let is_thread = |thread: &String| agent.subagent().or(agent.session()) == Some(thread);
        self.name.as_ref().is_none_or(|name| name.as_str() == agent.family())
            && (self.sessions.is_empty()
                || self.sessions.iter().any(|session| agent.session() == Some(session)))
            && self.thread.as_ref().is_none_or(is_thread)
    }
}

pub fn is_hooked(world: &mut World, agent: &AgentId) -> Result<bool> {
    world.inspect(|ledger, _| Ok(ledger.state().member(agent)?.is_some()))
}

/// `None` if no agent behind a hook fits, or several do.
pub fn identify(world: &mut World, clues: &Clues, purpose: &Purpose) -> Result<Option<AgentId>> {
    let asked = match purpose {
        Purpose::Arguments(words) => Some(Vec::from_iter(words.iter().map(|word| short_digest(&[word])))),
        Purpose::Commit => None,
    };
    world.inspect(|ledger, _| {
        let calls = ledger.state().calls(ledger.now())?;
        let agents = |test: &dyn Fn(&Call, &Command) -> bool| -> BTreeSet<AgentId> {
            let fits = |call: &&Call| {
                clues.fit(&call.agent) && call.command.as_ref().is_some_and(|command| test(call, command))
            };
            calls.iter().filter(fits).map(|call| call.agent.clone()).gather()
        };
        let mut found = agents(&|call, _| clues.call.as_ref() == Some(&call.id));
        if found.is_empty() {
            found = agents(&|_, command| match &asked {
                Some(words) => command
                    .asks
                    .iter()
                    .any(|ask| words.starts_with(ask) && (ask == words || !clues.is_empty())),
                None => command.commits,
            });
        }
        // An environment can be inherited from a session that has nothing to do with this repository.
        if let Some(words) = &asked
            && found.is_empty()
            && clues.name.is_none()
        {
            let asks =
                |call: &&Call| call.command.as_ref().is_some_and(|command| command.asks.contains(words));
            found = calls.iter().filter(asks).map(|call| call.agent.clone()).gather();
        }
        // A script may be what runs this.
        if found.is_empty() && !clues.is_empty() {
            found = agents(&|_, command| command.is_open_ended && !command.is_background);
        }
        if found.is_empty() && (!clues.sessions.is_empty() || clues.thread.is_some() || clues.name.is_some())
        {
            let mut members = ledger.state().members()?;
            members.retain(|(agent, _)| {
                clues.fit(agent) && (clues.thread.is_some() || agent.subagent().is_none())
            });
            return Ok(members
                .into_iter()
                .max_by_key(|(_, member)| member.last_seen)
                .map(|(agent, _)| agent));
        }
        Ok(found.pop_first().filter(|_| found.is_empty()))
    })
}
