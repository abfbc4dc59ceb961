//! Who calls, with what authority, and where.

use std::path::Path;

use sameworld_core::names::{AgentId, Label, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::list;
use sameworld_core::verdict::{Decision, Verdict};
use sameworld_core::{Error, Result};
use sameworld_engine::tokens::{Role, Token};
use sameworld_engine::{Site, World};
use sameworld_sandbox::process::CancelToken;

use crate::Description;

/// Who runs an operation, and with what rights. The transport fixes it. Nothing in a request can change it.
#[derive(Clone, Debug)]
pub struct Caller {
    agent: AgentId,
    may_record: bool,
    /// `None` is all of them.
    worlds: Option<Vec<Pattern>>,
}

impl Caller {
    /// For somebody who could open the store anyway. With no agent, a person.
    pub fn trusted(agent: Option<AgentId>) -> Self {
        Self { agent: agent.unwrap_or_else(AgentId::person), may_record: true, worlds: None }
    }

    /// `asked` is the agent that the bearer says it is.
    pub fn with_token(token: &Token, asked: Option<AgentId>) -> Result<Self> {
        let agent = match (token.role, asked) {
            (Role::Person, asked) => asked.unwrap_or_else(AgentId::person),
            (_, Some(other)) if other != token.name => {
                let error = Error::not_permitted(format!("this token is {}'s, not {other}'s", token.name));
                return Err(error.hint("name no agent, or use that agent's own token"));
            }
            _ => token.name.clone(),
        };
        Ok(Self { agent, may_record: token.role != Role::Viewer, worlds: Some(token.worlds.clone()) })
    }

    /// With the same limits, as the agent that a request names. Only a person can be another.
    pub fn acting_for(&self, asked: Option<AgentId>) -> Result<Self> {
        match asked {
            Some(other) if other != self.agent && !self.agent.is_person() => {
                let error = Error::not_permitted(format!("you are {}, not {other}", self.agent));
                Err(error.hint("name no agent; a `view` keeps one conversation's reads apart"))
            }
            asked => Ok(Self { agent: asked.unwrap_or(self.agent.clone()), ..self.clone() }),
        }
    }

    pub fn agent(&self) -> &AgentId {
        &self.agent
    }

    pub fn may_record(&self) -> bool {
        self.may_record
    }

    /// Whether a token is all that stands between it and a person's rights.
    pub(crate) fn is_confined(&self) -> bool {
        self.worlds.is_some() && !self.agent.is_person()
    }

    pub fn may_see(&self, world: &Name) -> bool {
        self.worlds.as_ref().is_none_or(|all| all.iter().any(|pattern| pattern.matches(world.as_str())))
    }

    /// The engine itself refuses a person's decisions to an agent.
    pub fn admit(&self, world: &Name, operation: &Description) -> Result<()> {
        if !self.may_see(world) {
            let own = list(self.worlds.iter().flatten(), 10);
            let error = Error::not_permitted(format!("this token is not for the world {world}"));
            return Err(error.hint(format!("it is for {own}")));
        }
        if operation.kind.records() && !self.may_record {
            let error =
                Error::not_permitted(format!("`{}` is recorded, and this token only looks", operation.name));
            return Err(error.hint("use an agent's token"));
        }
        Ok(())
    }
}

/// What one operation runs with.
pub struct Session<'a> {
    pub world: &'a mut World,
    pub caller: &'a Caller,
    pub site: &'a Site,
    /// Where the files are that evidence is about.
    folder: Option<&'a Path>,
    /// What the gate answered, if it was asked.
    pub(crate) decision: Option<Decision>,
    /// The whole verdict, if it does not accept.
    pub(crate) refusal: Option<Box<Verdict>>,
    /// Stops the commands that an operation runs.
    pub cancel_token: Option<&'a CancelToken>,
}

impl<'a> Session<'a> {
    pub fn new(world: &'a mut World, caller: &'a Caller, site: &'a Site, folder: Option<&'a Path>) -> Self {
        Self { world, caller, site, folder, decision: None, refusal: None, cancel_token: None }
    }

    pub(crate) fn agent(&self) -> &'a AgentId {
        &self.caller.agent
    }

    pub(crate) fn viewer(&self, view: Option<Label>) -> Viewer {
        Viewer { agent: self.caller.agent.clone(), view }
    }

    pub fn folder(&self) -> Result<&'a Path> {
        self.folder.ok_or_else(|| {
            Error::not_found("this server has no files for evidence to be about")
                .hint("start it in a git checkout, or beside a sameworld.toml")
        })
    }

    /// Notes what the gate answered, for the transport.
    pub(crate) fn note(&mut self, verdict: &Verdict) {
        self.decision = Some(verdict.verdict);
        self.refusal = (verdict.verdict != Decision::Accept).then(|| Box::new(verdict.clone()));
    }

    /// [`Self::note`], for a verdict that is the whole answer.
    pub(crate) fn decided(&mut self, verdict: Verdict) -> Verdict {
        self.note(&verdict);
        verdict
    }

    /// The worlds that the caller may know of.
    pub(crate) fn worlds(&mut self) -> Result<Vec<Name>> {
        Ok(self.world.worlds()?.into_iter().filter(|world| self.caller.may_see(world)).collect())
    }
}
