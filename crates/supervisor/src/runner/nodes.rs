//! Starts a node's command, and takes what it leaves behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use sameworld_core::Result;
use sameworld_core::files::{FileChange, Opened};
use sameworld_core::names::Key;
use sameworld_core::state::attempts::Assignment;
use sameworld_core::text::shorten;
use sameworld_engine::contracts::SNAPSHOT_FILE;
use sameworld_engine::evidence::{Observed, Written};
use sameworld_repo::process::{Ending, Finished, leash};
use sameworld_repo::{Job, Snapshot, Taken, cannot, write_file};

use super::contracts::Writing;
use super::{Message, Progress, Runner};
use crate::machine::{Feedback, Observation, Work};
use crate::plan::{Command, Node, NodeId};

const FEEDBACK_DIFF_FILES: usize = 20;
const FEEDBACK_DIFF_CHARS: usize = 8000;

pub struct Attempt {
    pub number: u32,
    pub snapshot: Snapshot,
    pub writing: Writing,
    /// Its changes, until they have landed.
    pub files: Vec<FileChange>,
    pub report: Option<Observed>,
    pub opened: Option<Opened>,
}

/// A node's command has ended.
pub struct Ran {
    finished: Finished,
    /// The error says why its files could not be taken.
    taken: Result<Taken>,
    opened: Option<std::result::Result<Opened, String>>,
    report: Option<Observed>,
}

impl Runner<'_, '_> {
    pub(super) fn start(
        &mut self,
        node: NodeId,
        number: u32,
        feedback: &Feedback,
        retracts: BTreeSet<Key>,
    ) -> Result<()> {
        let (spec, workshop, sender) = (&self.plan.nodes[node], &self.stage.workshop, self.sender);
        let scratch = self.node_file(node, "scratch");
        fs::create_dir_all(&scratch).map_err(cannot("create", &scratch))?;
        write_file(&self.feedback_file(node, number), self.feedback_text(node, feedback)?.as_bytes())?;
        self.open_attempt(node, number, retracts)?;
        self.attempts.insert(
            node,
            Attempt {
                number,
                snapshot: self.head.clone(),
                writing: Writing::default(),
                files: Vec::new(),
                report: None,
                opened: None,
            },
        );
        (self.tell)(Progress::Started {
            node: spec.name.clone(),
            attempt: number,
            tree: self.head.tree.clone(),
        });

        let snapshot = self.head.clone();
        let mut job = Job {
            output: spec.reporting.report.clone(),
            is_observed: spec.is_observed(),
            ..self.job(node, &spec.run, "run", &snapshot)
        };
        job.arguments.extend(spec.is_arbiter.then(|| format!("--snapshot={}", snapshot.tree)));
        let (handle, leash) = leash();
        self.working.insert(node, Some(handle));
        self.threads.spawn(move || {
            let ran = workshop.run(&snapshot, &job, &leash).map(|(finished, mut checkout)| {
                let (folder, reporting) = (checkout.path(), &spec.reporting);
                let written =
                    job.output.as_ref().map(|path| Written::take(&folder.join(path), &folder, reporting));
                let report = written.map(|written| Observed::new(finished.clone(), Some(written), reporting));
                Box::new(Ran {
                    finished,
                    opened: checkout.opened.take(),
                    taken: checkout.changes(&spec.name, spec.write.as_ref()),
                    report,
                })
            });
            sender.send(Message::Ran(node, ran)).is_ok()
        });
        Ok(())
    }

    pub(super) fn open_attempt(&mut self, node: NodeId, attempt: u32, retracts: BTreeSet<Key>) -> Result<()> {
        let spec = &self.plan.nodes[node];
        let (snapshot, reads, write) = (self.head.tree.clone(), spec.reads.clone(), spec.write.clone());
        self.world.open_attempt(&spec.name, Assignment { attempt, snapshot, reads, write, retracts })
    }

    pub(super) fn command_ended(
        &mut self,
        node: NodeId,
        Ran { finished, taken, opened, report }: Ran,
    ) -> Result<()> {
        let Node { name, is_arbiter, .. } = &self.plan.nodes[node];
        let fault = match &report {
            Some(report) => report.fault(),
            // An arbiter's exit code is about the findings.
            None if *is_arbiter && matches!(finished.ending, Ending::Exited(1 | 3)) => None,
            None => (!finished.succeeded()).then(|| finished.ending.to_string()),
        };
        let (files, tree, ignored) = match taken {
            Ok(Taken { changes, tree, ignored }) => (Ok(changes), tree, ignored),
            Err(error) => (Err(error), String::new(), Vec::new()),
        };
        if let (Some(attempt), Ok(files)) = (self.attempts.get_mut(&node), &files) {
            attempt.files.clone_from(files);
            attempt.report = report;
            if *is_arbiter && fault.is_none() {
                let tree = attempt.snapshot.tree.clone();
                self.remarks.entry(node).or_default().arbitration =
                    finished.tail.lines().last().map(str::to_owned);
                let departures = self.departures(&tree)?;
                if !departures.is_empty() {
                    self.observations.push_back(Observation::Incoherent { node, departures });
                    return Ok(());
                }
            }
        }
        if finished.ending != Ending::Stopped {
            (self.tell)(Progress::Ended {
                node: name.clone(),
                succeeded: fault.is_none(),
                output: finished.tail.clone(),
            });
        }
        if !ignored.is_empty() {
            (self.tell)(Progress::Ignored { node: name.clone(), files: ignored });
        }
        let observation = match (files, fault) {
            (Ok(mut files), None) => {
                files.sort_by(|left, right| left.path.cmp(&right.path));
                let (facts, contracts) = (self.world.attempt_facts(name)?, self.read_contracts(node, tree)?);
                let opened = self.keep_reads(node, opened)?;
                Observation::Finished { node, work: Work { files, opened, facts, contracts } }
            }
            (Err(error), None) => {
                let how = format!("left files that cannot land: {error}");
                Observation::Failed { node, timed_out: false, how, output: finished.tail }
            }
            (_, Some(how)) => {
                let timed_out = finished.ending == Ending::TimedOut;
                Observation::Failed { node, timed_out, how, output: finished.tail }
            }
        };
        self.observations.push_back(observation);
        Ok(())
    }

    fn keep_reads(
        &mut self,
        node: NodeId,
        observed: Option<std::result::Result<Opened, String>>,
    ) -> Result<Option<Opened>> {
        let Node { name, reporting, .. } = &self.plan.nodes[node];
        let as_reporters = |mut opened: Opened| {
            let Some(report) = &reporting.report else { return Ok(opened) };
            // It must have got at the code some other way.
            if opened.files.iter().all(|file| file.as_str() == report) {
                return Err("it reports on files that it did not open here".to_owned());
            }
            opened.files.insert(SNAPSHOT_FILE.into());
            Ok(opened)
        };
        match observed.map(|observed| observed.and_then(as_reporters)) {
            None => Ok(None),
            Some(Err(why)) => {
                (self.tell)(Progress::Unobserved { node: name.clone(), why });
                Ok(None)
            }
            Some(Ok(opened)) => {
                self.world.narrow_attempt(name, opened.clone())?;
                self.attempts.entry(node).and_modify(|attempt| attempt.opened = Some(opened.clone()));
                Ok(Some(opened))
            }
        }
    }

    /// Nothing that is refused is lost: a ref keeps it, on top of the snapshot that it was made from.
    pub(super) fn abandon(&mut self, node: NodeId) -> Result<()> {
        let (name, repository) = (&self.plan.nodes[node].name, &self.stage.source.repository);
        let mut saved = None;
        if let Some(Attempt { number, snapshot, files, .. }) =
            self.attempts.get(&node).filter(|attempt| !attempt.files.is_empty())
        {
            let message = format!("Keep attempt {number} of {name}, which did not land");
            let reference = self.saved_ref(node);
            repository
                .set_ref(&reference, &repository.commit_changes(snapshot, files, name, &message)?.commit)?;
            saved = Some(reference);
        }
        self.world.abandon_attempt(name, saved)
    }

    pub(super) fn saved_ref(&self, node: NodeId) -> String {
        format!(
            "refs/sameworld/{}/{}-{}",
            self.stage.world,
            self.plan.nodes[node].name,
            self.attempt_number(node)
        )
    }

    pub(super) fn attempt_number(&self, node: NodeId) -> u32 {
        self.attempts.get(&node).map_or(0, |attempt| attempt.number)
    }

    /// `role` names the log: `run` or `accept`.
    pub(super) fn job(&self, node: NodeId, command: &Command, role: &str, snapshot: &Snapshot) -> Job {
        let (spec, number) = (&self.plan.nodes[node], self.attempt_number(node));
        Job {
            program: command.program.clone(),
            arguments: command.arguments.clone(),
            environment: vec![
                ("PATH", self.stage.path.clone()),
                ("SAMEWORLD_AGENT", spec.name.as_str().into()),
                ("SAMEWORLD_STORE", self.stage.site.store.clone().into()),
                ("SAMEWORLD_WORLD", self.stage.world.as_str().into()),
                ("SAMEWORLD_ATTEMPT", number.to_string().into()),
                ("SAMEWORLD_SNAPSHOT", snapshot.tree.as_str().into()),
                ("SAMEWORLD_FEEDBACK", self.feedback_file(node, number).into()),
                ("SAMEWORLD_SCRATCH", self.node_file(node, "scratch").into()),
            ],
            timeout: spec.timeout,
            log: self.node_file(node, &format!("{number}-{role}.log")),
            writable: spec
                .confine
                .as_ref()
                .map(|more| [&more[..], std::slice::from_ref(&self.stage.site.store)].concat()),
            ..Job::default()
        }
    }

    fn feedback_text(&self, node: NodeId, feedback: &Feedback) -> Result<String> {
        let Some(last) = self.attempts.get(&node).filter(|_| !feedback.moved.is_empty()) else {
            return Ok(feedback.text.clone());
        };
        let paths = &feedback.moved[..feedback.moved.len().min(FEEDBACK_DIFF_FILES)];
        let diff = self.stage.source.repository.diff(&last.snapshot.tree, &self.head.tree, paths)?;
        Ok(format!("{}\nWhat changed:\n{}\n", feedback.text, shorten(&diff, FEEDBACK_DIFF_CHARS)))
    }

    fn feedback_file(&self, node: NodeId, number: u32) -> PathBuf {
        self.node_file(node, &format!("{number}-feedback.txt"))
    }

    fn node_file(&self, node: NodeId, name: &str) -> PathBuf {
        self.stage.folder.join(self.plan.nodes[node].name.as_str()).join(name)
    }
}
