//! How changes and observations move the state of a workspace.

use super::{
    CALLS, DEBTS, FILES, MEMBERS, OBSERVING, OPEN_FILES, SEATS, SIGHTS, STASHES, TOUCHED, WORKSPACES,
};
use crate::error::Result;
use crate::event::Event;
use crate::files::RepoPath;
use crate::names::AgentId;
use crate::state::State;
use crate::time::Timestamp;
use crate::work::{
    AgentCheckout, AgentSession, Call, Change, FileRecord, FileView, Note, Observation, Presence, Via,
};

impl State<'_> {
    pub(in crate::state) fn set_observing(&mut self, is_on: bool) -> Result<()> {
        self.put(&OBSERVING, &[], &is_on)
    }

    pub(in crate::state) fn end_holds(&mut self, agent: &AgentId) -> Result<()> {
        let Some(member) = self.member(agent)? else { return Ok(()) };
        self.put(&MEMBERS, &[agent.as_str()], &(agent.clone(), AgentSession { holds: 0, ..member }))
    }

    pub(in crate::state) fn apply_change(&mut self, change: &Change, event: &Event) -> Result<()> {
        let seq = event.seq;
        let Change { workspace, by, via, files, .. } = change;
        // Taken first, since this same change empties the file that another was moved from.
        let source = |path| self.file(workspace, path);
        let sources = files.iter().map(|step| step.moved_from.as_ref().map_or(Ok(None), source));
        for (step, source) in files.iter().zip(sources.collect::<Result<Vec<_>>>()?) {
            self.change_file(workspace, &step.path, |record| {
                record.advance(step, by, *via, seq);
                record.time = event.time;
                if let Some(source) = source.filter(FileRecord::has_open_marks) {
                    record.marks = source.marks;
                    (record.is_listed, record.is_typed) = (true, source.is_typed);
                }
            })?;
            if let Some(agent) = by.agent().filter(|_| *via != Via::Git) {
                self.put(
                    &TOUCHED,
                    &[agent.as_str(), workspace, step.path.as_str()],
                    &(step.path.clone(), seq),
                )?;
            }
            step.notices.iter().try_for_each(|(owner, notice)| self.notify(owner, notice))?;
        }
        Ok(())
    }

    pub(in crate::state) fn apply_observation(&mut self, event: &Event, seen: &Observation) -> Result<()> {
        let mut member = self.member(&event.agent)?.unwrap_or_default();
        (member.presence, member.last_seen) = (Presence::Working, event.time);
        for note in &seen.notes {
            self.apply_note(event, &seen.workspace, note, &mut member)?;
        }
        match event.agent.is_agent() {
            true => self.put(&MEMBERS, &[event.agent.as_str()], &(event.agent.clone(), member)),
            false => Ok(()),
        }
    }

    fn apply_note(
        &mut self,
        event: &Event,
        workspace: &str,
        note: &Note,
        member: &mut AgentSession,
    ) -> Result<()> {
        let own = event.agent.as_str();
        match note {
            Note::Found { path, version, stamp, mode } => self.change_file(workspace, path, |record| {
                record.mode = *mode;
                (record.version, record.base, record.stamp) =
                    (version.clone(), version.clone(), stamp.clone());
            })?,
            Note::Touched { path, stamp, mode } => self.change_file(workspace, path, |record| {
                (record.stamp, record.mode) = (stamp.clone(), *mode)
            })?,
            Note::Listed { path, by, lines } => self.change_file(workspace, path, |record| {
                record.mark(lines, by);
                record.is_listed = true;
            })?,
            Note::Settled(path) => self.change_file(workspace, path, |record| {
                record.settle(|_| true);
                (record.is_listed, record.is_swept) = (false, None);
            })?,
            Note::Swept { path, is_swept } => {
                self.change_file(workspace, path, |record| record.is_swept = Some(*is_swept))?;
            }
            Note::Released { path, parties } => {
                self.change_file(workspace, path, |record| record.settle(|by| parties.contains(by)))?;
            }
            Note::Saw { agent, path, sight } => {
                let key = [agent.as_str(), workspace, path.as_str()];
                match sight {
                    Some(sight) => self.put(&SIGHTS, &key, &(path.clone(), sight.clone()))?,
                    None => self.remove(&SIGHTS, &key),
                }
            }
            Note::Owes { agent, path, debt } => {
                let key = [agent.as_str(), workspace, path.as_str()];
                match debt {
                    Some(debt) => self.put(&DEBTS, &key, &(path.clone(), debt.clone()))?,
                    None => self.remove(&DEBTS, &key),
                }
            }
            Note::Notice(notice) => self.notify(&event.agent, notice)?,
            Note::Workspace(seen) => self.put(&WORKSPACES, &[workspace], seen)?,
            Note::Seat { agent, seat } => self.put(&SEATS, &[agent.as_str(), workspace], seat)?,
            Note::Began(call) => self.begin_call(call, event.time)?,
            Note::Ended { call } => self.remove(&CALLS, &[own, call, workspace]),
            Note::Dropped { agent, call } => self.remove(&CALLS, &[agent.as_str(), call, workspace]),
            Note::Stashed { commit } => self.put(&STASHES, &[commit], &event.agent)?,
            Note::LostContext => {
                member.is_owed_brief = true;
                self.blind(&event.agent)?;
            }
            Note::Prompted => member.last_prompt = event.time,
            Note::Briefed => member.is_owed_brief = false,
            Note::Held => member.holds = member.holds.saturating_add(1),
            Note::Done => {
                member.holds = 0;
                self.clear(&TOUCHED, &[own, ""])?;
                for (workspace, seat) in self.seats(&event.agent)? {
                    let seat = AgentCheckout { branch: seat.branch, ..AgentCheckout::default() };
                    self.put(&SEATS, &[own, &workspace], &seat)?;
                }
            }
            Note::HandedOver { to } => self.hand_over(&event.agent, to)?,
            Note::Presence(presence) => member.presence = *presence,
        }
        Ok(())
    }

    /// Only where `to` works too: a sub-agent's worktree of its own may well be thrown away.
    fn hand_over(&mut self, from: &AgentId, to: &AgentId) -> Result<()> {
        for (workspace, seat) in self.seats(to)? {
            for (path, seq) in self.touched(from, &workspace)? {
                self.put(&TOUCHED, &[to.as_str(), &workspace, path.as_str()], &(path.clone(), seq))?;
            }
            let left = self.seat(from, &workspace)?.unwrap_or_default();
            let seat = AgentCheckout {
                base: seat.base.or(left.base),
                has_integrated: seat.has_integrated || left.has_integrated,
                has_reset: seat.has_reset || left.has_reset,
                may_have_changed: seat.may_have_changed || left.may_have_changed,
                moved: left.moved.into_iter().chain(seat.moved).collect(),
                ..seat
            };
            self.put(&SEATS, &[to.as_str(), &workspace], &seat)?;
        }
        Ok(())
    }

    fn change_file(
        &mut self,
        workspace: &str,
        path: &RepoPath,
        change: impl FnOnce(&mut FileRecord),
    ) -> Result<()> {
        let is_open = |record: &FileRecord| record.is_listed || record.has_open_marks();
        let key = [workspace, path.as_str()];
        let mut record = self.file(workspace, path)?.unwrap_or_default();
        let was_open = is_open(&record);
        change(&mut record);
        match (was_open, is_open(&record)) {
            (false, true) => self.put(&OPEN_FILES, &key, path)?,
            (true, false) => self.remove(&OPEN_FILES, &key),
            _ => {}
        }
        self.put(&FILES, &key, &record)
    }

    fn begin_call(&mut self, call: &Call, now: Timestamp) -> Result<()> {
        for old in self.values(&CALLS, &[""])?.iter().filter(|old| !old.is_remembered(now)) {
            self.remove(&CALLS, &[old.agent.as_str(), &old.id, &old.workspace]);
        }
        self.put(&CALLS, &[call.agent.as_str(), &call.id, &call.workspace], call)
    }

    /// The versions stay, so that a change since the lost read is still known as one.
    fn blind(&mut self, agent: &AgentId) -> Result<()> {
        for (workspace, _) in self.seats(agent)? {
            for (path, sight) in self.sights(agent, &workspace)? {
                let sight = FileView { unseen: std::iter::once(0..u32::MAX).collect(), ..sight };
                self.put(&SIGHTS, &[agent.as_str(), &workspace, path.as_str()], &(path.clone(), sight))?;
            }
        }
        Ok(())
    }
}
