//! Who changed a file: by the calls that are running, and by those of which no survey has taken stock.

use std::time::Duration;

use sameworld_core::files::RepoPath;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::time::Timestamp;
use sameworld_core::work::{Call, Command, Note, Party, Presence, Version, Via};
use sameworld_core::{Result, limits};
use sameworld_git::is_running;
use sameworld_ownership::attribution;
use sameworld_ownership::uncommitted::presence;

use super::submodule::Submodule;
use super::transaction::WorkspaceTxn;
use super::versions;

/// The id of the one call that stands for all that an agent has left running.
const BACKGROUND: &str = "background";
/// The same for all that it ran with no survey around it.
const UNSURVEYED: &str = "unsurveyed";
/// How far a file's time may be behind the clock.
pub const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Whether `agent` may have changed files here that its record does not show.
pub fn has_missed_survey(ledger: &Ledger, agent: &AgentId, workspace: &str) -> Result<bool> {
    let calls = ledger.state().remembered_calls(ledger.now())?;
    Ok(calls.iter().any(|call| call.agent == *agent && call.workspace == workspace && call.id == UNSURVEYED))
}

/// Whether a process that the call has left behind, as under `nohup`, is still there.
pub fn still_runs(call: &Call) -> bool {
    call.command.iter().flat_map(|command| &command.orphans).any(|orphan| is_running(orphan))
}

impl WorkspaceTxn<'_, '_> {
    /// Who gave a file this version. A call that still waited for permission did not.
    pub fn author(&self, path: &RepoPath, version: &Version) -> (Party, Via) {
        let changed = self.changed_at(path);
        let start = |call: &Call| Some(self.ledger.now().before(self.duration_if_ended(call)??));
        let was_waiting = |call: &Call| {
            start(call).zip(changed).is_some_and(|(start, at)| at.after(limits::REPORT_DELAY) < start)
        };
        let is_midway = |call: &Call| {
            changed.is_some_and(|at| {
                at.since(start(call).unwrap_or(call.since)) > limits::COMMAND_EDGE
                    && (self.duration_if_ended(call).is_none()
                        || self.ledger.now().since(at) > limits::COMMAND_EDGE)
            })
        };
        self.author_among(self.calls.iter().filter(|call| !was_waiting(call)), path, version, is_midway)
    }

    /// Who changed a file before it was first seen.
    pub fn earlier_author(&self, path: &RepoPath, version: &Version) -> Party {
        let changed = self.changed_in_submodule(path);
        // Its time is then that of a later change.
        let has_changed_since =
            || self.state().file(&self.checkout.id, path).ok().flatten().is_some_and(|it| it.seq > 0);
        if changed.is_some() && has_changed_since() {
            return Party::person();
        }
        let is_midway = |call: &Call| changed.is_some_and(|at| at.since(call.since) > limits::COMMAND_EDGE);
        self.author_among(self.calls.iter().filter(|call| call.command.is_some()), path, version, is_midway).0
    }

    fn author_among<'c>(
        &self,
        running: impl Iterator<Item = &'c Call>,
        path: &RepoPath,
        version: &Version,
        is_midway: impl Fn(&Call) -> bool,
    ) -> (Party, Via) {
        let mut calls: Vec<Call> = running.cloned().collect();
        // No survey need have come between a change in a submodule and now.
        if let Some(at) = self.changed_in_submodule(path) {
            let Some(past) = self.checkout.past.during(at, at.after(CLOCK_TICK)) else {
                return (Party::unseen(), Via::Outside);
            };
            calls.retain(|call| call.command.is_none() || call.since <= at.after(CLOCK_TICK));
            calls.extend(past);
        }
        let lapsed = Vec::from_iter(self.lapsed.iter().filter(|call| self.duration_if_ended(call).is_none()));
        let changed = if lapsed.is_empty() { None } else { self.changed_at(path) };
        // With no survey at its start, a command meets changes that are older than itself.
        if lapsed.iter().any(|call| call.id == UNSURVEYED) {
            calls.retain(|call| changed.is_none_or(|at| call.since <= at.after(CLOCK_TICK)));
        }
        for call in &lapsed {
            let was_running = changed.is_some_and(|at| call.since <= at.after(CLOCK_TICK) && at < call.until);
            if was_running || call.claim_on(path).is_some_and(|claim| claim.expected.contains(version)) {
                let command = Command { is_background: true, ..call.command.clone().unwrap_or_default() };
                calls.push(Call { command: Some(command), ..(*call).clone() });
            }
        }
        let may_have = |call: &&Call| {
            call.command.as_ref().is_some_and(|command| command.may_change(path))
                || call.claim_on(path).is_some_and(|claim| claim.expected.is_empty())
        };
        match attribution::of_change(&calls, path, version, is_midway) {
            (_, Via::Outside) if lapsed.iter().any(may_have) => (Party::unseen(), Via::Outside),
            found => found,
        }
    }

    fn changed_at(&self, path: &RepoPath) -> Option<Timestamp> {
        versions::changed_at(&self.checkout.tree.path_of(path)).map(Timestamp::from)
    }

    /// Of a file that is gone, its folder tells. So does a folder that was moved with it.
    fn changed_in_submodule(&self, path: &RepoPath) -> Option<Timestamp> {
        let (top, file) =
            (Submodule::around(&self.checkout.tree, path)?.tree.top, self.checkout.tree.path_of(path));
        let moved = file.ancestors().take_while(|it| *it != top).filter(|it| versions::was_only_renamed(it));
        let changed = file.ancestors().find_map(versions::changed_at);
        moved.filter_map(versions::changed_at).chain(changed).max().map(Timestamp::from)
    }

    /// For a call that is over. If this fails, what it changed unsurveyed is protected as a person's.
    pub fn remember(&self, call: &Call) {
        let Some(command) = call.command.as_ref().filter(|it| it.changes_files()) else { return };
        if self.checkout.tree.has_submodules() {
            let is_background = command.is_background || self.duration_if_ended(call).is_none();
            let command = Some(Command { is_background, unlisted: Vec::new(), ..command.clone() });
            let _ = self.checkout.past.add(&Call {
                until: call.until.min(self.ledger.now()),
                command,
                ..call.clone()
            });
        }
    }

    /// Set if `call` reports just now: how long it ran, if the host says so.
    fn duration_if_ended(&self, call: &Call) -> Option<Option<Duration>> {
        let ended = self.ended.as_ref().filter(|it| call.agent == *self.agent && call.id == it.call)?;
        Some(ended.duration)
    }

    /// `orphans` are the processes that a command has left running.
    pub fn begin_background(&mut self, mut orphans: Vec<String>) {
        let is_earlier = |call: &&Call| call.agent == *self.agent && call.id == BACKGROUND;
        let earlier = self.calls.iter().chain(&self.lapsed).filter(is_earlier).flat_map(|call| &call.command);
        orphans.splice(..0, earlier.flat_map(|it| &it.orphans).filter(|it| is_running(it)).cloned());
        orphans.truncate(limits::NAMED_BY_COMMAND);
        let begun = self.call(BACKGROUND);
        let command = Command { is_open_ended: true, is_background: true, orphans, ..Command::default() };
        self.begin(Call {
            until: begun.since.after(limits::BACKGROUND_CALL),
            command: Some(command),
            ..begun
        });
    }

    /// Remembers that the agent may have changed any file from `since` until now, and that no survey saw it.
    pub fn miss_survey(&mut self, since: Timestamp) {
        let command = Some(Command { is_open_ended: true, ..Command::default() });
        self.begin(Call { since, until: self.ledger.now(), command, ..self.call(UNSURVEYED) });
    }

    /// After a survey. What runs in the background is remembered until its session and its processes are over.
    pub fn drop_lapsed_calls(&mut self) -> Result<()> {
        let has_orphans = |call: &&Call| call.command.as_ref().is_some_and(|it| !it.orphans.is_empty());
        let open = Vec::from_iter(self.calls.iter().filter(has_orphans).cloned());
        for call in std::mem::take(&mut self.lapsed).into_iter().chain(open) {
            let is_in_session = |txn: &Self| -> Result<bool> {
                Ok(txn.state().members()?.iter().any(|(agent, member)| {
                    agent.session() == call.agent.session()
                        && (agent == txn.agent || presence(member, txn.ledger.now()) != Presence::Left)
                }))
            };
            if call.id == BACKGROUND && (is_in_session(self)? || still_runs(&call)) {
                self.lapsed.extend(Some(call).filter(|call| !self.calls.contains(call)));
            } else {
                self.remember(&call);
                self.note(Note::Dropped { agent: call.agent, call: call.id });
            }
        }
        Ok(())
    }
}
