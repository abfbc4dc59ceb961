//! A world's log, folded into what the views look up. It takes only the events that are new.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use sameworld_core::event::{Body, Commit, Event};
use sameworld_core::files::{FileChange, name_of};
use sameworld_core::ids::TreeId;
use sameworld_core::incident::{Incident, Rung};
use sameworld_core::names::AgentId;
use sameworld_core::state::rulings::{Ruling, Scorecard};
use sameworld_core::text::{count, list, shorten};
use sameworld_core::time::Timestamp;
use sameworld_core::verdict::{Decision, Verdict, is_default};
use sameworld_core::{Result, spelled_enum};
use sameworld_engine::World;
use sameworld_engine::history::Filter;
use sameworld_engine::trace::{Overtaken, Trace};
use sameworld_engine::world_summary::WorldSummary;
use serde::Serialize;

use crate::run_history::RunHistory;
use crate::{Describe, limits};

spelled_enum! {
    pub enum Shape {
        Read = "read",
        Write = "write",
        Refusal = "refusal",
        /// Observe mode let it through.
        Excused = "excused",
        Incident = "incident",
        Note = "note",
    }
}

/// An event on the timeline.
#[derive(Serialize)]
pub struct Mark {
    pub seq: u64,
    time: Timestamp,
    pub agent: AgentId,
    shape: Shape,
    label: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<u64>,
    /// The event that opened the attempt that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<u64>,
    /// Of that event: the one that ended the attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<u64>,
    /// Of a write: the reads that it made stale, and whose they were.
    #[serde(skip_serializing_if = "is_default")]
    stales: Vec<(u64, AgentId)>,
    /// Of a read: the writes that made it stale.
    #[serde(skip_serializing_if = "is_default")]
    stale_by: Vec<u64>,
}

/// An incident, or a refusal that led to none.
#[derive(Clone, Serialize)]
pub struct Case {
    pub seq: u64,
    pub time: Timestamp,
    pub shape: Shape,
    /// An incident's class, or the code of the first finding.
    pub code: String,
    pub agent: AgentId,
    pub blamed: AgentId,
    pub message: String,
    pub decision: Option<Decision>,
    pub rung: Option<Rung>,
    pub attempt: Option<u32>,
    /// Of the supervisor.
    pub step: Option<u64>,
    /// The events that hold the gate's verdict, and the change that was in the way.
    pub verdict: Option<u64>,
    pub cause: Option<u64>,
}

/// A version, with the latest report of each source at that time.
pub struct Moment {
    pub seq: u64,
    pub time: Timestamp,
    pub tree: TreeId,
    pub receipts: Vec<u64>,
    /// How many of them were about that version. It is worked out when it is first shown.
    pub current: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub reads: u64,
    pub writes: u64,
    pub stale_reads: u64,
    pub refusals: u64,
    pub excused: u64,
    pub incidents: u64,
}

#[derive(Default)]
pub struct LogIndex {
    /// The events that were passed over for their age, and the last that was taken.
    pub skipped: u64,
    last: u64,
    trace: Trace,
    pub run_history: Option<RunHistory>,
    /// Why the run cannot be followed to its end.
    pub trouble: Option<String>,
    pub marks: Vec<Mark>,
    pub cases: Vec<Case>,
    pub tally: Tally,
    /// By code, what observe mode let through.
    pub excused: BTreeMap<String, (u64, Case)>,
    /// The event that opened each agent's attempt, while that lasts.
    attempts: BTreeMap<AgentId, u64>,
    receipts: BTreeMap<String, u64>,
    pub moments: Vec<Moment>,
    pub rulings: Vec<Ruling>,
    pub scores: Vec<(Timestamp, Scorecard)>,
}

impl LogIndex {
    pub fn catch_up(&mut self, world: &mut World, describe: Describe) -> Result<WorldSummary> {
        let world_summary = world.world_summary()?;
        let head = world_summary.head.seq;
        // A run can only be followed from its plan.
        let skipped = if world_summary.run.is_some() { 0 } else { head.saturating_sub(limits::KEPT as u64) };
        let skipped = skipped.max(world.archived()?);
        if head < self.last || skipped > self.last {
            *self = Self { skipped, last: skipped, ..Self::default() };
        }
        if head > self.last {
            world.log(&Filter { after: self.last, ..Filter::default() }, |_, event| {
                self.take(&event, describe);
                Ok(if event.seq < head { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })?;
        }
        Ok(world_summary)
    }

    pub fn mark(&self, seq: u64) -> Option<&Mark> {
        self.marks.get(self.marks.binary_search_by_key(&seq, |mark| mark.seq).ok()?)
    }

    fn mark_mut(&mut self, seq: u64) -> Option<&mut Mark> {
        let place = self.marks.binary_search_by_key(&seq, |mark| mark.seq).ok()?;
        self.marks.get_mut(place)
    }

    /// The latest read of `agent` that the event `write` made stale.
    pub fn read_overtaken_by(&self, write: u64, agent: &AgentId) -> Option<&Mark> {
        self.mark(self.mark(write)?.stales.iter().rfind(|(_, reader)| reader == agent)?.0)
    }

    fn take(&mut self, event: &Event, describe: Describe) {
        self.last = event.seq;
        if self.trouble.is_none() {
            self.trouble = RunHistory::follow(&mut self.run_history, event)
                .err()
                .map(|error| error.into_details().message);
        }
        self.follow_evidence(event);
        let traced = self.trace.take(event);
        let (agent, files_read) = (&event.agent, &traced.files_read);
        let mut add = |agent: &AgentId, shape, label: String| {
            self.add(event, agent, shape, &label, &describe(&event.body));
        };
        match &event.body {
            Body::Read(reading) => {
                let keys = reading.facts.keys().map(|key| key.as_str());
                let keys = brief(keys.chain(reading.contracts.iter().map(String::as_str)));
                let label = reading.pattern.as_ref().map(ToString::to_string).or(keys);
                label.into_iter().for_each(|label| add(agent, Shape::Read, label));
            }
            Body::Observation(_) => {
                let label = brief(files_read.iter().map(|path| name_of(path.as_str())));
                label.into_iter().for_each(|label| add(agent, Shape::Read, label));
            }
            Body::Change(change) => {
                let label = brief(change.files.iter().map(|file| name_of(file.path.as_str())));
                add(&change.by.name(), Shape::Write, label.unwrap_or_default());
            }
            Body::Probe(writes) => {
                let label = brief(writes.iter().map(|write| write.key.as_str()));
                add(&AgentId::unknown(), Shape::Write, label.unwrap_or_default());
            }
            Body::Review(_) | Body::Approval(_) | Body::Dispute(_) | Body::Ruling(_) | Body::Handoff(_) => {
                add(agent, Shape::Note, event.body.kind().to_string());
            }
            Body::Attempt(assignment) => {
                self.attempts.insert(agent.clone(), event.seq);
                let read = assignment.reads.scope.iter().flat_map(|scope| scope.files());
                let label = read.map(|pattern| pattern.as_str().trim_start_matches("file:")).next();
                let text = format!("began attempt {}", describe(&event.body));
                self.add(event, agent, Shape::Read, label.unwrap_or("the tree"), &text);
            }
            Body::Opened(opened) => {
                let label = brief(opened.files.iter().map(|path| name_of(path.as_str())));
                let read = self.attempts.get(agent).copied().and_then(|seq| self.mark_mut(seq));
                read.into_iter().for_each(|mark| mark.label = line(label.as_deref().unwrap_or("no file")));
            }
            Body::Commit(commit) => self.committed(event, commit, &commit_text(event, commit, describe)),
            Body::Refusal(refusal) => self.refused(event, &refusal.verdict, &describe(&event.body)),
            Body::Incident(incident) => self.reported(event, incident),
            Body::Abandon { .. } => self.end_attempt(event),
            _ => {}
        }
        traced.overtaken.into_iter().for_each(|found| self.connect(found));
        self.skipped = self.skipped.max(trim(&mut self.marks).map_or(0, |mark| mark.seq));
        trim(&mut self.cases);
    }

    fn add(&mut self, event: &Event, agent: &AgentId, shape: Shape, label: &str, text: &str) {
        self.tally.reads += u64::from(shape == Shape::Read);
        self.tally.writes += u64::from(shape == Shape::Write);
        self.marks.push(Mark {
            seq: event.seq,
            time: event.time,
            agent: agent.clone(),
            shape,
            label: line(label),
            text: line(text),
            case: self.cases.last().map(|case| case.seq).filter(|seq| *seq == event.seq),
            since: self.attempts.get(agent).copied(),
            until: None,
            stales: Vec::new(),
            stale_by: Vec::new(),
        });
    }

    fn connect(&mut self, Overtaken { write, read }: Overtaken) {
        let Some(mark) = self.mark_mut(read).filter(|mark| !mark.stale_by.contains(&write)) else { return };
        let (reader, is_first) = (mark.agent.clone(), mark.stale_by.is_empty());
        mark.stale_by.extend((mark.stale_by.len() < limits::LISTED).then_some(write));
        self.tally.stale_reads += u64::from(is_first);
        if let Some(mark) = self.mark_mut(write).filter(|mark| mark.stales.len() < limits::LISTED) {
            mark.stales.push((read, reader));
        }
    }

    fn end_attempt(&mut self, event: &Event) {
        if let Some(mark) = self.attempts.remove(&event.agent).and_then(|seq| self.mark_mut(seq)) {
            mark.until = Some(event.seq);
        }
    }

    fn committed(&mut self, event: &Event, commit: &Commit, text: &str) {
        let files = commit.files().iter();
        let own = files.filter(|file| file.by == event.agent).map(|file| name_of(file.path.as_str()));
        let written = brief(own.chain(commit.writes.iter().map(|write| write.key.as_str())));
        let landed = commit.landing.as_ref().and_then(|landing| match landing.changes.len() {
            0 => event.agent.is_agent().then(|| "no file".to_owned()),
            withdrawn => Some(count(withdrawn, "withdrawal")),
        });
        let spent = commit.spends.iter().chain(commit.hold.iter().map(|hold| &hold.reserved));
        let other =
            brief(spent.map(|it| it.budget.as_str()).chain(commit.effect.iter().map(|it| it.key.as_str())));
        match (written.or(landed), other) {
            _ if commit.verdict.would_be.is_some() => self.refused(event, &commit.verdict, text),
            (Some(label), _) => self.add(event, &event.agent, Shape::Write, &label, text),
            (None, Some(label)) => self.add(event, &event.agent, Shape::Note, &label, text),
            (None, None) => {}
        }
        if commit.landing.is_some() {
            self.end_attempt(event);
        }
    }

    fn refused(&mut self, event: &Event, verdict: &Verdict, text: &str) {
        let finding = verdict.findings().next();
        let case = Case {
            seq: event.seq,
            time: event.time,
            shape: if verdict.is_accepted() { Shape::Excused } else { Shape::Refusal },
            code: finding.map_or("REFUSED", |finding| finding.code.as_str()).to_owned(),
            agent: event.agent.clone(),
            blamed: finding.and_then(|finding| finding.by.clone()).unwrap_or(event.agent.clone()),
            message: line(finding.map_or(text, |finding| &finding.message)),
            decision: Some(verdict.would_be.unwrap_or(verdict.verdict)),
            rung: None,
            attempt: self.run_history.as_ref().and_then(|run| run.latest_attempt(&event.agent)),
            step: self.run_history.as_ref().map(RunHistory::step),
            verdict: Some(event.seq),
            cause: finding.and_then(|finding| finding.seq),
        };
        let (shape, code) = (case.shape, case.code.clone());
        if shape == Shape::Excused {
            self.tally.excused += 1;
            let earlier = self.excused.get(&code).map_or(0, |(count, _)| *count);
            self.excused.insert(code.clone(), (earlier + 1, case.clone()));
        } else {
            self.tally.refusals += 1;
        }
        self.cases.push(case);
        self.add(event, &event.agent, shape, &code, text);
    }

    /// It takes the place of the refusal that led to it.
    fn reported(&mut self, event: &Event, incident: &Incident) {
        let attempt = self.run_history.as_ref().and_then(|run| run.attempt(&incident.node, incident.attempt));
        let verdict = attempt.and_then(|attempt| attempt.verdict);
        let place = verdict.and_then(|seq| self.cases.binary_search_by_key(&seq, |case| case.seq).ok());
        let refusal = place.map(|place| self.cases.remove(place));
        let is_others = incident.blamed != incident.node;
        let landing = self.trace.landing_of(&incident.blamed).filter(|_| is_others);
        self.tally.incidents += 1;
        self.cases.push(Case {
            seq: event.seq,
            time: event.time,
            shape: if incident.observed { Shape::Excused } else { Shape::Incident },
            code: incident.class.to_string(),
            agent: incident.node.clone(),
            blamed: incident.blamed.clone(),
            message: line(&incident.message),
            decision: refusal.as_ref().and_then(|refusal| refusal.decision),
            rung: Some(incident.rung),
            attempt: Some(incident.attempt),
            step: self.run_history.as_ref().map(RunHistory::step),
            verdict,
            cause: refusal.as_ref().and_then(|refusal| refusal.cause).or(landing),
        });
        match refusal.and_then(|refusal| self.mark_mut(refusal.seq)) {
            Some(mark) => mark.case = Some(event.seq),
            None => {
                self.add(event, &incident.node, Shape::Incident, incident.class.as_str(), &incident.message)
            }
        }
    }

    fn follow_evidence(&mut self, event: &Event) {
        let head = self.run_history.as_ref().map(|run| &run.journal.machine.head().tree);
        let tree = match &event.body {
            Body::Receipt(receipt) => {
                self.receipts.insert(receipt.source.clone(), event.seq);
                // In a run, a check is about a tree that has yet to land.
                match head {
                    Some(head) => receipt.source.starts_with("node:").then_some(head),
                    None => Some(&receipt.tree),
                }
            }
            Body::Commit(commit) => commit.landing.as_ref().map(|landing| &landing.tree),
            Body::Withdrawal { source } => self.receipts.remove(source).and(None),
            Body::Ruling(ruling) => {
                self.rulings
                    .retain(|earlier| earlier.finding.fingerprints.is_disjoint(&ruling.finding.fingerprints));
                self.rulings.push(ruling.clone());
                push_recent(&mut self.scores, (event.time, Scorecard::of(&self.rulings)));
                None
            }
            _ => None,
        };
        let landed = self.moments.last().filter(|last| last.seq + 1 == event.seq && head.is_some());
        // A node's receipt follows its landing at once, before the supervisor has heard of either.
        let tree = match (&event.body, landed) {
            (Body::Receipt(_), Some(_)) if tree.is_some() => self.moments.pop().map(|landing| landing.tree),
            _ => tree.cloned(),
        };
        if let Some(tree) = tree {
            let receipts = self.receipts.values().copied().take(limits::LISTED).collect();
            push_recent(
                &mut self.moments,
                Moment { seq: event.seq, time: event.time, tree, receipts, current: None },
            );
        }
    }
}

/// A landing also takes out what it makes stale, which is not its agent's doing.
fn commit_text(event: &Event, commit: &Commit, describe: Describe) -> String {
    let is_own = |file: &FileChange| file.by == event.agent;
    let files = commit.files().iter();
    let withdrawn = list(files.filter(|file| !is_own(file)).map(|file| &file.path), 3);
    if withdrawn.is_empty() {
        return describe(&event.body);
    }
    let mut own = Box::new(commit.clone());
    own.landing.iter_mut().for_each(|landing| landing.changes.retain(is_own));
    format!("{}; withdrawn as stale: {withdrawn}", describe(&Body::Commit(own)))
}

fn push_recent<T>(points: &mut Vec<T>, point: T) {
    points.push(point);
    points.drain(..points.len().saturating_sub(limits::TREND_POINTS));
}

/// Drops the older half once there are too many, and returns the last of those.
fn trim<T>(items: &mut Vec<T>) -> Option<T> {
    (items.len() > 2 * limits::KEPT).then(|| items.drain(..limits::KEPT).next_back())?
}

pub fn line(text: &str) -> String {
    shorten(text, limits::LINE_CHARS).into_owned()
}

/// `cart.py +2`.
fn brief<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = names.next()?;
    Some(match names.count() {
        0 => first.to_owned(),
        more => format!("{first} +{more}"),
    })
}
