//! Which write made which read stale, worked out from the log alone.
//!
//! Facts and the files behind hooks follow from versions. What a node's snapshot covers is left to the gate and
//! the supervisor: only what they found counts.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Event};
use sameworld_core::files::RepoPath;
use sameworld_core::incident::Class;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::Pattern;
use sameworld_core::state::facts::Write;
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Code, Verdict};
use sameworld_core::work::{Note, Version};

/// Two events, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Overtaken {
    pub write: u64,
    pub read: u64,
}

#[derive(Debug, Default)]
pub struct Traced {
    /// The files that the event's own agent read behind a hook.
    pub files_read: Vec<RepoPath>,
    pub overtaken: BTreeSet<Overtaken>,
}

type Found = BTreeSet<Overtaken>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Fact(Key),
    /// With its workspace.
    File(String, RepoPath),
}

#[derive(Default)]
pub struct Trace {
    /// The reads that still hold, both ways round.
    readers: BTreeMap<Subject, BTreeMap<Viewer, u64>>,
    views: BTreeMap<Viewer, BTreeSet<Subject>>,
    listings: BTreeMap<Viewer, Vec<(Pattern, u64)>>,
    /// An agent's sight of what it has just written is no read.
    writers: BTreeMap<Subject, (AgentId, Version)>,
    /// The event that opened each attempt, and whether the gate has named a write that overtook it.
    attempts: BTreeMap<AgentId, BTreeMap<u32, (u64, bool)>>,
    landings: BTreeMap<AgentId, u64>,
}

impl Trace {
    /// Takes the next event of a log.
    pub fn take(&mut self, Event { seq, agent, body, .. }: &Event) -> Traced {
        let (seq, mut traced) = (*seq, Traced::default());
        let found = &mut traced.overtaken;
        match body {
            Body::Read(reading) => {
                let reader = Viewer { agent: agent.clone(), view: reading.view.clone() };
                reading.facts.keys().for_each(|key| self.read(&reader, Subject::Fact(key.clone()), seq));
                if let Some(pattern) = &reading.pattern {
                    let listings = self.listings.entry(reader).or_default();
                    listings.retain(|(earlier, _)| earlier != pattern);
                    listings.push((pattern.clone(), seq));
                }
            }
            Body::Forget { view, keys } => {
                let reader = Viewer { agent: agent.clone(), view: view.clone() };
                let mut subjects = keys.iter().cloned().map(Subject::Fact).gather::<BTreeSet<_>>();
                if keys.is_empty() {
                    self.listings.remove(&reader);
                    subjects = self.views.remove(&reader).unwrap_or_default();
                }
                subjects.iter().for_each(|subject| self.forget(&reader, subject));
            }
            Body::Commit(commit) => {
                self.cite(agent, &commit.verdict, found);
                if !commit.verdict.staged {
                    self.write_facts(Some(agent), &commit.writes, seq, found);
                }
                self.landings.extend(commit.landing.as_ref().map(|_| (agent.clone(), seq)));
            }
            Body::Refusal(refusal) => self.cite(agent, &refusal.verdict, found),
            Body::Probe(writes) => self.write_facts(None, writes, seq, found),
            Body::Attempt(assignment) => {
                self.attempts.entry(agent.clone()).or_default().insert(assignment.attempt, (seq, false));
            }
            Body::Incident(incident) if incident.class == Class::StaleCascade => {
                let attempt = self.attempts.get(&incident.node).and_then(|all| all.get(&incident.attempt));
                let landing = self.landing_of(&incident.blamed).filter(|_| incident.blamed != incident.node);
                if let (Some(&(read, false)), Some(write)) = (attempt, landing) {
                    found.extend((write > read).then_some(Overtaken { write, read }));
                }
            }
            Body::Change(change) => {
                for file in &change.files {
                    let subject = Subject::File(change.workspace.clone(), file.path.clone());
                    self.write(Some(&change.by.name()), &subject, seq, found);
                    self.writers.insert(subject, (change.by.name(), file.after.clone()));
                }
            }
            Body::Observation(seen) => {
                for note in &seen.notes {
                    let Note::Saw { agent: own, path, sight } = note else { continue };
                    let reader = Viewer::standing(own.clone());
                    let subject = Subject::File(seen.workspace.clone(), path.clone());
                    let is_own_text = |version: &Version| {
                        self.writers
                            .get(&subject)
                            .is_some_and(|(by, written)| by == own && written == version)
                    };
                    match sight {
                        None => self.forget(&reader, &subject),
                        Some(sight) if sight.seq == seq && own == agent && !is_own_text(&sight.version) => {
                            self.read(&reader, subject, seq);
                            traced.files_read.push(path.clone());
                        }
                        Some(_) => {}
                    }
                }
            }
            _ => {}
        }
        traced
    }

    /// The event of an agent's latest landing.
    pub fn landing_of(&self, agent: &AgentId) -> Option<u64> {
        self.landings.get(agent).copied()
    }

    fn read(&mut self, reader: &Viewer, subject: Subject, seq: u64) {
        self.views.entry(reader.clone()).or_default().insert(subject.clone());
        self.readers.entry(subject).or_default().insert(reader.clone(), seq);
    }

    fn forget(&mut self, reader: &Viewer, subject: &Subject) {
        self.views.get_mut(reader).map(|view| view.remove(subject));
        if let Some(readers) = self.readers.get_mut(subject)
            && readers.remove(reader).is_some()
            && readers.is_empty()
        {
            self.readers.remove(subject);
        }
    }

    fn write(&mut self, by: Option<&AgentId>, subject: &Subject, write: u64, found: &mut Found) {
        for (reader, read) in self.readers.remove(subject).unwrap_or_default() {
            self.forget(&reader, subject);
            found.extend((by != Some(&reader.agent)).then_some(Overtaken { write, read }));
        }
    }

    fn write_facts(&mut self, by: Option<&AgentId>, all: &[Write], write: u64, found: &mut Found) {
        for Write { key, .. } in all.iter().filter(|write| write.is_change()) {
            self.write(by, &Subject::Fact(key.clone()), write, found);
            self.listings.retain(|Viewer { agent: reader, .. }, listings| {
                let missed = listings.extract_if(.., |it| by != Some(reader) && it.0.matches(key.as_str()));
                found.extend(missed.map(|(_, read)| Overtaken { write, read }));
                !listings.is_empty()
            });
        }
    }

    fn cite(&mut self, agent: &AgentId, verdict: &Verdict, found: &mut Found) {
        let attempt = self.attempts.get_mut(agent).and_then(|all| all.values_mut().next_back());
        let Some((read, is_cited)) = attempt else { return };
        for finding in verdict.findings().filter(|finding| finding.code == Code::StaleRead) {
            let Some(write) = finding.seq.filter(|write| write > read) else { continue };
            *is_cited = true;
            // A fact has a read of its own.
            found.extend((!finding.subject.starts_with("fact:")).then_some(Overtaken { write, read: *read }));
        }
    }
}
