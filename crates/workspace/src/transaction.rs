//! One agent's turn as the world's writer, in one workspace.
//!
//! Files are read during that turn, so the order of observations is the order of the log.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use sameworld_core::event::{Body, Reading};
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::{HookCall, Intent, Proposal};
use sameworld_core::state::State;
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_core::work::{
    AgentCheckout, Call, MarkState, Note, Observation, Party, Presence, Version, Workspace,
};
use sameworld_core::{Result, limits};
use sameworld_engine::budgets::expire_holds;
use sameworld_engine::proposals::submit_with;
use sameworld_engine::{PrecomputedLayers, WriteLock};
use sameworld_git::WorkTree;
use sameworld_ownership::attribution;
use sameworld_ownership::uncommitted::{self, Relation};

use super::live_checkout::LiveCheckout;
use super::lookups::Lookups;
use super::secrets::Withheld;
use super::submodule::Submodule;

/// The files in which each party has uncommitted work, as of the last survey.
pub fn work_in(state: &State, workspace: &str) -> Result<BTreeMap<Party, Vec<RepoPath>>> {
    let mut work: BTreeMap<Party, Vec<RepoPath>> = BTreeMap::new();
    for path in state.open_files(workspace)? {
        let marks = state.file(workspace, &path)?.unwrap_or_default().marks;
        for mark in marks.into_iter().filter(|mark| mark.state == MarkState::Uncommitted) {
            let files = work.entry(mark.by).or_default();
            if files.last() != Some(&path) {
                files.push(path.clone());
            }
        }
    }
    Ok(work)
}

/// The command of this agent that has just ended.
pub struct EndedCommand {
    pub call: String,
    /// Without the wait for permission.
    pub duration: Option<Duration>,
}

/// A transaction in one workspace: the ledger, the checkout, and the calls that run there.
pub struct WorkspaceTxn<'v, 'l> {
    pub ledger: &'v mut Ledger<'l>,
    pub checkout: &'v LiveCheckout,
    pub lookups: Lookups<'v>,
    pub agent: &'v AgentId,
    /// Of all agents, in this workspace.
    pub calls: Vec<Call>,
    /// Those whose time is over, although they never reported or still run in the background.
    pub lapsed: Vec<Call>,
    pub workspace: Workspace,
    /// The branch was found changed just now.
    pub has_switched: bool,
    /// A sparse checkout was found to hold other files just now.
    pub has_new_cone: bool,
    /// Whether git had each `.env` or its like before the changes that the last survey found.
    pub was_tracked: BTreeMap<RepoPath, bool>,
    pub ended: Option<EndedCommand>,
    /// The files that a survey found changed by this agent's command, with their versions before.
    pub rewritten: Vec<(RepoPath, Version)>,
    /// For the person, if the call may run.
    pub warnings: Vec<String>,
    /// The one that the judged step of a line works in.
    pub submodule: Option<Submodule>,
    notes: Vec<Note>,
}

impl<'v, 'l> WorkspaceTxn<'v, 'l> {
    pub fn run<T>(
        ledger: &'v mut Ledger<'l>,
        lock: &'v WriteLock<'v>,
        checkout: &'v LiveCheckout,
        agent: &'v AgentId,
        work: impl FnOnce(&mut WorkspaceTxn) -> Result<T>,
    ) -> Result<T> {
        let here = ledger
            .state()
            .remembered_calls(ledger.now())?
            .into_iter()
            .filter(|call| call.workspace == checkout.id);
        let (calls, lapsed) = here.partition(|call| call.is_open(ledger.now()));
        let workspace = ledger.state().workspace(&checkout.id)?.unwrap_or_default();
        let mut txn = Self {
            ledger,
            checkout,
            lookups: Lookups { checkout, lock },
            agent,
            calls,
            lapsed,
            workspace,
            has_switched: false,
            has_new_cone: false,
            was_tracked: BTreeMap::new(),
            ended: None,
            rewritten: Vec::new(),
            warnings: Vec::new(),
            submodule: None,
            notes: Vec::new(),
        };
        txn.look_at_branch()?;
        let answer = work(&mut txn)?;
        txn.flush().map(|()| answer)
    }

    /// The world's state. It has this transaction's notes only after [`Self::flush`].
    pub fn state(&self) -> &State<'l> {
        self.ledger.state()
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.notes.is_empty() {
            return Ok(());
        }
        let observation =
            Observation { workspace: self.checkout.id.clone(), notes: std::mem::take(&mut self.notes) };
        self.ledger.record(self.agent, Body::Observation(observation))
    }

    /// Takes an act in this workspace through the gate, with the spends of `charges`.
    pub fn submit(
        &mut self,
        mut act: HookCall,
        charges: &Proposal,
        precomputed: &PrecomputedLayers,
    ) -> Result<Verdict> {
        self.flush()?;
        charges.spends.keys().try_for_each(|budget| expire_holds(self.ledger, budget))?;
        let mut precomputed = precomputed.clone();
        let withheld =
            Withheld::from(self, act.stale.iter_mut().chain(&mut precomputed.history.result.findings));
        let proposal = Proposal {
            intent: Intent::Hook(HookCall { workspace: self.checkout.id.clone(), ..act }),
            ..charges.clone()
        };
        let verdict =
            submit_with(self.ledger, &Viewer::standing(self.agent.clone()), &proposal, &precomputed)?;
        Ok(withheld.return_to(verdict))
    }

    pub fn begin(&mut self, call: Call) {
        self.note(Note::Began(Box::new(call)));
    }

    /// A call of this agent that starts now.
    pub fn call(&self, id: &str) -> Call {
        let (agent, workspace, since) = (self.agent.clone(), self.checkout.id.clone(), self.ledger.now());
        Call {
            agent,
            id: id.to_owned(),
            workspace,
            since,
            until: since.after(limits::CALL),
            claims: Vec::new(),
            command: None,
            lingers: true,
        }
    }

    pub fn own_call(&self, id: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.agent == *self.agent && call.id == id)
    }

    pub fn end(&mut self, id: &str) {
        let agent = self.agent;
        let is_it = |call: &Call| call.agent == *agent && call.id == id;
        self.calls.iter().chain(&self.lapsed).filter(|call| is_it(call)).for_each(|call| self.remember(call));
        if self.calls.iter().chain(&self.lapsed).any(is_it) {
            self.note(Note::Ended { call: id.to_owned() });
        }
        self.calls.retain(|call| !is_it(call));
        self.lapsed.retain(|call| !is_it(call));
    }

    pub fn presence(&self, agent: &AgentId) -> Result<Presence> {
        let Some(member) = self.state().member(agent)? else { return Ok(Presence::Left) };
        // An interrupted sub-agent never reports. One that works in the background soon speaks again.
        let is_idle_child = agent.subagent().is_some()
            && agent.session() == self.agent.session()
            && self.calls.iter().all(|call| call.agent != *agent);
        if is_idle_child
            && self
                .state()
                .member(self.agent)?
                .is_some_and(|own| self.agent.subagent().is_none() && member.last_seen < own.last_prompt)
        {
            return Ok(Presence::Left);
        }
        Ok(uncommitted::presence(&member, self.ledger.now()))
    }

    pub fn relation(&self, party: &Party) -> Result<Relation> {
        // An agent of a pipeline has no session whose end would free its work, so that is held like a person's.
        if let Some(owner) = party.agent().filter(|owner| *owner != self.agent)
            && self.state().member(owner)?.is_none()
        {
            return Ok(Relation::Person);
        }
        let presence = party.agent().map_or(Ok(Presence::Working), |agent| self.presence(agent))?;
        Ok(uncommitted::relation(self.agent, party, presence))
    }

    /// The agent's waiting notices, each of which is given once.
    pub fn deliver(&mut self) -> Result<Vec<String>> {
        self.flush()?;
        let notices = self.state().notices(self.agent)?;
        let messages = notices.iter().map(|notice| format!("{}: {}", notice.code, notice.message)).collect();
        if !notices.is_empty() {
            self.ledger.record(self.agent, Body::Read(Reading { notices, ..Reading::default() }))?;
        }
        Ok(messages)
    }

    pub fn seat(&self, agent: &AgentId) -> Result<AgentCheckout> {
        let fresh = || AgentCheckout { branch: self.workspace.branch.clone(), ..AgentCheckout::default() };
        Ok(self.state().seat(agent, &self.checkout.id)?.unwrap_or_else(fresh))
    }

    /// The agent's seat, once it has moved the checked-out branch on from `head`.
    pub fn seat_moving(&self, head: Option<&CommitId>) -> Result<AgentCheckout> {
        let mut seat = self.seat(self.agent)?;
        if let Some(head) = head {
            seat.moved.entry(self.workspace.branch.clone()).or_insert_with(|| head.clone());
        }
        Ok(seat)
    }

    /// Set if the agent takes another branch to be checked out.
    pub fn branch_change(&self) -> Result<Option<Finding>> {
        let (seen, Workspace { branch, switched_by, .. }) = (self.seat(self.agent)?.branch, &self.workspace);
        let by = switched_by.clone().unwrap_or_else(Party::person);
        // A session answers for what its sub-agents do, and they for what it does.
        let is_kin = by
            .agent()
            .is_some_and(|other| other.session().is_some() && other.session() == self.agent.session());
        Ok((seen != *branch && !is_kin).then(|| {
            let message = format!(
                "{by} switched this folder from {seen} to {branch}, so its files are that branch's now"
            );
            let fix = "run `sameworld brief`, then decide whether your work belongs on this branch";
            let subject = format!("branch:{branch}");
            Finding { by: Some(by.name()), ..Finding::new(Code::BranchChanged, subject, message, fix) }
        }))
    }

    pub fn see_branch(&mut self, agent: &AgentId) -> Result<()> {
        let seat = AgentCheckout { branch: self.workspace.branch.clone(), ..self.seat(agent)? };
        if self.state().seat(agent, &self.checkout.id)?.is_none_or(|known| known.branch != seat.branch) {
            self.note(Note::Seat { agent: agent.clone(), seat });
        }
        Ok(())
    }

    fn look_at_branch(&mut self) -> Result<()> {
        let top = Some(RepoPath::from_bytes(self.checkout.tree.top.as_os_str().as_bytes()));
        let branch = self.lookups.of_refs(&self.checkout.tree, "branch", WorkTree::known_branch);
        let branch = branch.unwrap_or_else(|| self.workspace.branch.clone());
        self.has_switched = self.workspace.top.is_some() && branch != self.workspace.branch;
        if self.has_switched || top != self.workspace.top {
            let switched_by = self.has_switched.then(|| attribution::of_switch(&self.calls));
            self.workspace = Workspace { top, branch, switched_by, ..self.workspace.clone() };
            self.note(Note::Workspace(self.workspace.clone()));
            if let Some(switcher) = self.workspace.switched_by.as_ref().and_then(Party::agent).cloned() {
                self.see_branch(&switcher)?;
            }
        }
        if self.agent.is_agent() && self.state().seat(self.agent, &self.checkout.id)?.is_none() {
            self.see_branch(self.agent)?;
        }
        if self.has_switched { self.flush() } else { Ok(()) }
    }
}
