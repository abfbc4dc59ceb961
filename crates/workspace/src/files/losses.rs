//! Whose work a change takes back or overwrites.

use std::collections::BTreeMap;
use std::ops::Range;

use sameworld_core::Result;
use sameworld_core::event::{Body, Reading};
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::list;
use sameworld_core::work::{Command, MarkState, Party, Presence, UnseenOverwrite, Via};
use sameworld_ownership::attribution::is_handwritten;
use sameworld_ownership::authors::marks_on;
use sameworld_ownership::overwrite::{self, Comparison};
use sameworld_ownership::rewrite::{Means, Rewrite, has_same_names};
use sameworld_ownership::text::{ALL_LINES, Hunk, Text};
use sameworld_ownership::uncommitted::{is_generated, is_hand_kept};

use super::ObservedFile;
use crate::shell::operands;
use crate::transaction::WorkspaceTxn;
use crate::versions;

const NAMED_FILES: usize = 8;

/// Who made a change to one file, and how.
pub(super) struct Cause<'a> {
    pub by: &'a Party,
    pub via: Via,
    pub means: Means,
    /// The scripts that may have generated the file.
    pub scripts: Vec<String>,
    /// False if a tool has only formatted the file, or replaced its own output.
    pub may_lose_work: bool,
    /// The command spells out the file.
    is_named: bool,
    /// It does, and its agent has read the file as it was. That counts as an edit.
    is_known: bool,
    only_checks: bool,
}

/// What is said when a command has overwritten a person's work.
pub struct PersonsLoss {
    pub for_agent: String,
    pub for_person: String,
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn cause<'a>(
        &self,
        observed: &ObservedFile,
        before: &Text,
        by: &'a Party,
        via: Via,
    ) -> Result<Cause<'a>> {
        let ObservedFile { path, record, text: after, .. } = observed;
        let calls = self.calls.iter().filter(|call| via == Via::Shell && by.may_be(&call.agent));
        let commands = Vec::from_iter(calls.flat_map(|call| &call.command).filter(|it| it.may_change(path)));
        let all = |test: fn(&Command) -> bool| !commands.is_empty() && commands.iter().all(|it| test(it));
        let is_named = commands.iter().any(|command| command.names(path));
        let sight = match by.agent() {
            Some(agent) if is_named => self.state().sight(agent, &self.checkout.id, path)?,
            _ => None,
        };
        let is_known = sight.is_some_and(|it| it.version == before.version && it.unseen.is_empty())
            && !commands.iter().any(|command| command.replaces.contains(path));

        let mut scripts =
            Vec::from_iter(commands.iter().flat_map(|it| &it.scripts).filter(|_| !is_named).cloned());
        let is_script = !scripts.is_empty();
        let is_rerun = scripts.iter().any(|script| record.scripts.contains(script));
        let is_regenerated = after.bytes().is_some_and(|bytes| !bytes.is_empty())
            && (is_rerun || (is_script && !record.is_edited && is_generated(path, before)));
        if record.has_open_marks() && !is_regenerated {
            scripts.clear();
        }
        // Checks that run beside a formatter write their output, which is no layout.
        let is_formatted =
            all(|it| it.only_formats) && (is_handwritten(path.as_str()) || !record.has_open_marks());
        let means = match via {
            Via::Shell if is_formatted => Means::Formatter,
            Via::Shell if is_known || is_regenerated => Means::Command,
            Via::Shell => Means::BlindCommand,
            Via::Outside => Means::Outside,
            Via::Tool => Means::Edit,
            Via::Git | Via::Undo => Means::Restore,
        };
        let is_restyled = is_script && record.has_open_marks() && has_same_names(before, after);
        let may_lose_work = !(is_formatted || is_regenerated || is_restyled);
        let only_checks = all(|it| it.only_checks);
        Ok(Cause { by, via, means, scripts, may_lose_work, is_named, is_known, only_checks })
    }

    /// The hunks in which a command overwrote a person's `.env` or its like. git has no other version of it.
    fn lost_settings(&self, observed: &ObservedFile, before: &Text, cause: &Cause) -> Vec<Hunk> {
        let ObservedFile { path, record, text: after, .. } = observed;
        let is_meant = if after.exists() {
            cause.is_known || path.as_str().ends_with(".tfstate")
        } else {
            cause.is_named
        };
        if record.is_made_by_agent()
            || is_meant
            || self.was_tracked.get(path).copied().unwrap_or_else(|| self.lookups.tracks(path))
        {
            return Vec::new();
        }
        let all = std::slice::from_ref(&(1..ALL_LINES));
        let mut hunks = overwrite::wiped(path, before, after, all);
        let is_agents =
            |line| marks_on(&record.marks, &(line..line + 1)).any(|mark| mark.by.agent().is_some());
        hunks.retain(|hunk| !hunk.old.clone().filter(|line| *line > 0).all(is_agents));
        hunks
    }

    /// Takes a person's notices of what this agent's commands overwrote. A person has no hook of their own.
    pub fn persons_loss(&mut self) -> Result<Option<PersonsLoss>> {
        self.flush()?;
        let (person, agent) = (AgentId::person(), self.agent);
        let mut notices = self.state().notices(&person)?;
        notices.retain(|notice| notice.by == *agent && matches!(notice.subject, Resource::File(_)));
        let mut events: BTreeMap<u64, Vec<&RepoPath>> = BTreeMap::new();
        for notice in &notices {
            if let Resource::File(path) = &notice.subject {
                events.entry(notice.seq).or_default().push(path);
            }
        }
        if events.is_empty() {
            return Ok(None);
        }
        let undo = |(event, paths): (&u64, &Vec<&RepoPath>)| {
            let files = operands(paths.iter().copied().filter(|_| paths.len() <= NAMED_FILES));
            format!("sameworld undo {event} {files}").trim_end().to_owned()
        };
        let way_back =
            format!("`{}` brings it back", Vec::from_iter(events.iter().rev().map(undo)).join(" && "));
        let files = list(events.values().flatten(), NAMED_FILES);
        let loss = PersonsLoss {
            for_agent: format!(
                "OBLIGATION_UNDONE: your command overwrote uncommitted work of a person in {files}. {way_back}; run that unless you were asked to replace it."
            ),
            for_person: format!(
                "A command of {agent} overwrote your uncommitted work in {files}. {way_back}."
            ),
        };
        self.ledger.record(&person, Body::Read(Reading { notices, ..Reading::default() }))?;
        Ok(Some(loss))
    }

    /// Those whose edits a change takes back, each with the hunks that do.
    pub(super) fn undone(
        &self,
        observed: &ObservedFile,
        before: &Text,
        cause: &Cause,
    ) -> Result<BTreeMap<AgentId, Vec<Hunk>>> {
        let (ObservedFile { path, record, text: after, .. }, &Cause { by, via, .. }) = (observed, cause);
        // The guard puts its own hooks back after `git clean -x`.
        if (!before.exists() && self.checkout.is_setup_file(path)) || (via == Via::Git && self.has_new_cone) {
            return Ok(BTreeMap::new());
        }
        let mut lines: BTreeMap<&AgentId, Vec<Range<u32>>> = BTreeMap::new();
        for mark in record.marks.iter().filter(|mark| mark.state != MarkState::Layout) {
            let Some(owner) = mark.by.agent().filter(|owner| !by.may_be(owner)) else { continue };
            // Committed work is not undone by a look at another branch, or halfway through a rebase.
            let is_elsewhere = || -> Result<bool> {
                let is_away = self.has_switched || self.seat(owner)?.branch != self.workspace.branch;
                Ok(is_away
                    || (via != Via::Tool && self.lookups.is_integrating())
                    || self.presence(owner)? == Presence::Left)
            };
            if mark.is_open() && !self.has_switched || !is_elsewhere()? {
                lines.entry(owner).or_default().push(mark.lines.clone());
            }
        }
        let person = AgentId::person();
        let is_command = via == Via::Shell && by.agent().is_some() && !self.has_switched;
        // What tests and builds write is their output, also if a person ran them last.
        let persons =
            record.marks.iter().filter(|it| it.state == MarkState::Uncommitted && it.by.is(&person));
        let persons = Vec::from_iter(persons.map(|mark| mark.lines.clone()));
        let mut is_reset = false;
        if is_command
            && !persons.is_empty()
            && !cause.only_checks
            && !self.checkout.is_setup_file(path)
            && !self.lookups.is_integrating()
        {
            // However small the edit was, a command that puts the committed file back has not touched it up.
            let is_committed =
                |blob| self.lookups.text_of(path, record, Some(&blob)).version == after.version;
            is_reset =
                cause.means == Means::BlindCommand && self.lookups.committed(path).is_some_and(is_committed);
            if cause.may_lose_work || is_reset {
                lines.insert(&person, persons);
            }
        }
        let mut undone = BTreeMap::new();
        for (owner, mut lines) in lines {
            let lost = overwrite::still_lost(before, &lines, after);
            let has_discarded =
                record.version == record.base && record.by.as_ref().is_some_and(|by| by.is(owner));
            if lost.is_empty() || has_discarded {
                continue;
            }
            lines.dedup();
            let mut own =
                record.origins.iter().filter(|(author, _)| author == owner).map(|(_, origin)| origin);
            let reverted = |origin| {
                overwrite::reverted(path, before, after, &lines, &self.checkout.versions.load(origin))
            };
            let hunks = match after.exists() {
                true if is_reset && owner.is_person() => Some(lost),
                true => match own.chain([&record.base]).map(reverted).find(|hunks| !hunks.is_empty()) {
                    None => {
                        Some(self.wiped(observed, before, owner, cause)?).filter(|hunks| !hunks.is_empty())
                    }
                    found => found,
                },
                // Taking back one's own lines leaves marks too.
                false => {
                    let is_open = record.marks.iter().any(|mark| mark.is_open() && mark.by.is(owner));
                    let differs = |origin| {
                        !overwrite::still_lost(before, &lines, &self.checkout.versions.load(origin))
                            .is_empty()
                    };
                    (is_open || own.next_back().is_none_or(differs)).then_some(lost)
                }
            };
            if let Some(hunks) = hunks {
                undone.extend(Some((self.heir(owner)?, hunks)).filter(|(heir, _)| !by.may_be(heir)));
            }
        }
        if matches!(via, Via::Shell | Via::Git) && by.agent().is_some() && is_hand_kept(path) {
            let hunks = self.lost_settings(observed, before, cause);
            if !hunks.is_empty() {
                undone.insert(person.clone(), hunks);
            }
        }
        Ok(undone)
    }

    /// The hunks in which a command overwrote `owner`'s uncommitted lines. One that names a file which its agent
    /// knows as it is refines them, as an edit does.
    fn wiped(
        &self,
        observed: &ObservedFile,
        before: &Text,
        owner: &AgentId,
        cause: &Cause,
    ) -> Result<Vec<Hunk>> {
        let (ObservedFile { path, record, text: after, stamp, .. }, &Cause { via, .. }) = (observed, cause);
        let is_emptied = after.bytes().is_some_and(<[u8]>::is_empty);
        let counts = match via {
            Via::Shell => cause.may_lose_work || is_emptied,
            Via::Outside => is_emptied,
            Via::Tool | Via::Git | Via::Undo => false,
        };
        if !counts {
            return Ok(Vec::new());
        }
        if cause.is_known && !is_emptied {
            return Ok(Vec::new());
        }
        let own =
            record.marks.iter().filter(|mark| mark.state == MarkState::Uncommitted && mark.by.is(owner));
        let lines = Vec::from_iter(own.map(|mark| mark.lines.clone()));
        if before.is_opaque() || after.is_opaque() {
            // Its lines are not known, and one that grew was most likely added to.
            let has_shrunk = versions::size_in(stamp) < versions::size_in(&record.stamp);
            return Ok(if has_shrunk { overwrite::still_lost(before, &lines, after) } else { Vec::new() });
        }
        let mut hunks = overwrite::wiped(path, before, after, &lines);
        // A person who goes on typing during a command touches up their own lines.
        if owner.is_person() && !cause.is_named {
            let rewrite = Rewrite::of(path, before, after);
            hunks.retain(|hunk| rewrite.is_replacement(hunk));
        }
        Ok(hunks)
    }

    /// Who answers for an agent's work: for a sub-agent that has finished, its session.
    fn heir(&self, owner: &AgentId) -> Result<AgentId> {
        if owner.subagent().is_none() || self.presence(owner)? != Presence::Left {
            return Ok(owner.clone());
        }
        Ok(self.parent_of(owner)?.unwrap_or_else(|| owner.clone()))
    }

    pub(crate) fn parent_of(&self, agent: &AgentId) -> Result<Option<AgentId>> {
        if agent.subagent().is_none() {
            return Ok(None);
        }
        let mut agents = self.state().members()?.into_iter().map(|(agent, _)| agent);
        Ok(agents.find(|it| it.session() == agent.session() && it.subagent().is_none()))
    }
}

/// What a shell command overwrote that an edit tool would have been refused over.
pub(super) fn debt(
    comparison: &Comparison,
    after: &Text,
    undone: &BTreeMap<AgentId, Vec<Hunk>>,
) -> Option<UnseenOverwrite> {
    let mut changes = comparison.lost_to_command(after);
    changes.retain(|change| {
        !comparison.authors(std::slice::from_ref(change)).iter().any(|by| by.may_be(comparison.agent))
    });
    let (owner, lines) = match (changes.is_empty(), undone.iter().next()) {
        (false, _) => (comparison.authors(&changes).into_iter().next()?, overwrite::places(&changes)),
        (true, Some((owner, hunks))) if comparison.seen_text.is_none() => {
            let flipped: Vec<Hunk> =
                hunks.iter().map(|hunk| Hunk { old: hunk.new.clone(), new: hunk.old.clone() }).collect();
            (Party::Known(owner.clone()), overwrite::places(&flipped))
        }
        _ => return None,
    };
    Some(UnseenOverwrite { event: 0, owner, before: comparison.file.version.clone(), lines })
}
