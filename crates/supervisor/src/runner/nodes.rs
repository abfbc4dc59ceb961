//! Starts a node's command, and takes what it leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::SystemTime;

use sameworld_core::collections::Sort;
use sameworld_core::files::{FileChange, Opened};
use sameworld_core::names::Key;
use sameworld_core::state::attempts::Assignment;
use sameworld_core::{ErrorCode, Result};
use sameworld_engine::storage::disk;
use sameworld_git::{Snapshot, cannot, each_chunk, write_file};
use sameworld_sandbox::process::{CancelToken, Ending, Finished, cancel_token, secrets};
use sameworld_sandbox::{Activity, Job, Taken, end_orphans};
use sameworld_verify::contracts::SNAPSHOT_FILE;
use sameworld_verify::evidence::{Observed, Written};
use sameworld_verify::landing::attempt::Writing;

use super::handoffs::{self, Unsound};
use super::jobs::SCRATCH;
use super::monitor::{Monitor, Sign};
use super::node_outputs::{FinishedCheckout, NodeOutputs};
use super::setup::Stage;
use super::{Message, Progress, Runner};
use crate::machine::{Checkpoint, Failure, Given, Observation, Request, Work};
use crate::origins::KEPT;
use crate::plan::{Node, NodeId, at_step};

/// What a node had opened at its last checkpoint, or `null` if that is not known.
const OPENED: &str = "opened.json";

/// What a command opened, or why that is not known. `None` if it was not observed.
type Reads = Option<std::result::Result<Opened, String>>;

pub struct Attempt {
    pub number: u32,
    pub snapshot: Snapshot,
    pub given: Given,
    pub writing: Writing,
    /// Its changes, until they have landed.
    pub files: Vec<FileChange>,
    pub artifacts: BTreeMap<String, String>,
    pub report: Option<Observed>,
    pub opened: Option<Opened>,
    pub requests: Vec<Request>,
    activity: Arc<Activity>,
    /// Since its last tick.
    pub has_spent: bool,
    /// Facts, since its files were last looked at.
    pub has_written: bool,
    looked_at: SystemTime,
}

impl Attempt {
    pub fn new(number: u32, snapshot: Snapshot, given: Given) -> Self {
        let (writing, files, artifacts, report, opened, requests, activity, has_spent, has_written) =
            Default::default();
        let looked_at = SystemTime::now();
        Self {
            number,
            snapshot,
            given,
            writing,
            files,
            artifacts,
            report,
            opened,
            requests,
            activity,
            has_spent,
            has_written,
            looked_at,
        }
    }

    pub fn remember(&mut self, work: &Work) {
        (self.files, self.artifacts) = (work.files.clone(), work.artifacts.clone());
    }
}

/// A node's command has ended.
pub struct Ran {
    finished: Finished,
    /// The error says why its files could not be taken.
    taken: Result<Taken>,
    node_outputs: Result<NodeOutputs>,
    unsound: Option<Unsound>,
    opened: Reads,
    report: Option<Observed>,
}

/// On the node's own thread.
fn work(
    stage: &Stage,
    spec: &Node,
    step: Option<u64>,
    owed: &[String],
    snapshot: &Snapshot,
    job: &Job,
    (cancel_token, running): (CancelToken, Sender<()>),
) -> Result<Box<Ran>> {
    let (finished, mut checkout) = stage.command_runner.run(snapshot, job, &cancel_token)?;
    // No tick may pass while its files are taken, which can be slow.
    drop(running);
    let (folder, reporting) = (checkout.path(), &spec.reporting);
    // One that left its process group could still write into the checkout, which the next node gets.
    end_orphans(SCRATCH, &stage.folder, Some(&folder));
    let written = reporting.report.as_ref().map(|path| Written::take(&folder.join(path), &folder, reporting));
    let report = written.map(|written| Observed::new(finished.clone(), Some(written), reporting));
    let taken = checkout.changes(&spec.name, spec.write.as_ref());
    let node_outputs = match &taken {
        Ok(Taken { tree, .. }) if finished.succeeded() || report.is_some() => FinishedCheckout {
            node: spec,
            step,
            checkout: &folder,
            repository: &stage.source.repository,
            tree,
            folder: &stage.folder,
        }
        .gather(),
        _ => Ok(NodeOutputs::default()),
    };
    let tree = taken.as_ref().ok().filter(|_| finished.succeeded()).map(|taken| &taken.tree);
    let unsound =
        tree.map(|tree| handoffs::verify(stage, &spec.name, owed, &folder, tree)).transpose()?.flatten();
    Ok(Box::new(Ran { finished, taken, node_outputs, unsound, opened: checkout.opened.take(), report }))
}

/// A node writes its metrics into the store by itself, so they are masked once it has ended.
fn mask_file(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(());
    }
    let write = || {
        let (draft, mut stream, mut written) = (disk::Draft::of(path)?, secrets().stream(), Ok(()));
        each_chunk(path, |chunk| {
            if written.is_ok() {
                written = draft.file().write_all(&stream.push(chunk));
            }
        })?;
        written.and_then(|()| draft.file().write_all(&stream.finish()))?;
        draft.show()
    };
    write().map_err(cannot("write", path))
}

impl Runner<'_, '_> {
    pub(super) fn start(&mut self, node: NodeId, number: u32, given: Given) -> Result<()> {
        let (plan, stage, sender) = (self.plan(), self.stage, self.sender);
        let result = given.item.as_ref().map_or(&[][..], |item| &item.files);
        let (spec, scratch) = (&plan.nodes[node], self.node_file(node, "scratch"));
        let snapshot =
            stage.source.repository.commit_changes(&self.head, result, &spec.name, "Show a result")?;
        let step = given.item.as_ref().map(|it| it.step);
        fs::create_dir_all(&scratch).map_err(cannot("create", &scratch))?;
        self.renew_metrics(node, number)?;
        write_file(&self.feedback_file(node, number), self.feedback_text(node, &given.feedback)?.as_bytes())?;
        self.open_attempt(node, number, given.retracts.clone())?;
        (self.tell)(Progress::Started {
            node: spec.name.clone(),
            attempt: number,
            tree: snapshot.tree.clone(),
            from: given.checkpoint.as_ref().map(|checkpoint| checkpoint.step),
            item: given.item.as_ref().map(|item| (plan.nodes[item.source].name.clone(), item.step)),
        });
        let goes_on_from_value = given.checkpoint.as_ref().is_some_and(|it| it.value.is_some());
        let attempt = Attempt::new(number, snapshot.clone(), given);
        let activity = Arc::clone(&attempt.activity);
        activity.look_in(scratch.clone());
        self.attempts.insert(node, attempt);

        let manifest = spec.experiment.iter().map(|experiment| at_step(&experiment.manifest, step));
        let is_watched = spec.watch.tick.is_some() || spec.watch.metrics.is_some();
        let mut job = Job {
            outputs: spec.reporting.report.iter().cloned().chain(manifest).collect(),
            untracked: spec.artifacts.iter().map(|path| at_step(path, step)).collect(),
            is_observed: spec.is_observed(),
            activity: is_watched.then(|| Arc::clone(&activity)),
            ..self.job(node, &spec.run, "run", &snapshot)
        };
        job.arguments.extend(spec.is_arbiter.then(|| format!("--snapshot={}", snapshot.tree)));
        let (handle, cancel_token) = cancel_token();
        self.working.insert(node, Some(handle));
        let (spec, edges) = (spec.clone(), plan.nodes.iter().flat_map(|other| &other.edges.handoffs));
        let owed = Vec::from_iter(edges.filter(|(from, _)| *from == node).map(|(_, path)| path.clone()));
        self.threads.spawn(move || {
            match handoffs::accept(stage, &spec, &snapshot, &job) {
                Ok(None) => {}
                Ok(Some((from, unsound))) => {
                    return sender.send(Message::Misled(node, from, unsound)).is_ok();
                }
                Err(error) => return sender.send(Message::Ran(node, Err(error))).is_ok(),
            }
            let (running, ended) = mpsc::channel();
            let metrics = spec.watch.metrics.as_ref().map(|name| scratch.join(name));
            // The monitor has told all before the command's end is told.
            let ran = std::thread::scope(|threads| {
                let monitor = is_watched.then(|| {
                    threads.spawn(|| {
                        let tell = &|sign| drop(sender.send(Message::Sign(node, sign)));
                        Monitor {
                            node: &spec,
                            attempt: number,
                            scratch,
                            folder: &stage.folder,
                            activity: &activity,
                            ended,
                            tell,
                        }
                        .watch()
                    })
                });
                let ran = work(stage, &spec, step, &owed, &snapshot, &job, (cancel_token, running));
                // A command that failed has a better reason to give.
                if let Some(fault) = monitor.and_then(|monitor| monitor.join().ok()?)
                    && ran.as_ref().is_ok_and(|ran| ran.finished.succeeded())
                    && !goes_on_from_value
                {
                    drop(sender.send(Message::Sign(node, Ok(fault))));
                }
                ran
            });
            let ran = ran.and_then(|ran| metrics.as_deref().map_or(Ok(()), mask_file).map(|()| ran));
            sender.send(Message::Ran(node, ran)).is_ok()
        });
        Ok(())
    }

    /// Each attempt has metrics of its own, so that no half-written line of the last one is in its way.
    fn renew_metrics(&self, node: NodeId, number: u32) -> Result<()> {
        let Some(file) = self.metrics_file(node) else { return Ok(()) };
        if file.symlink_metadata().is_ok() {
            let aside = self.node_file(node, &format!("{}-metrics.jsonl", number - 1));
            fs::rename(&file, aside).map_err(cannot("move", &file))?;
        }
        file.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot("create", &file))
    }

    pub(super) fn open_attempt(&mut self, node: NodeId, attempt: u32, retracts: BTreeSet<Key>) -> Result<()> {
        let plan = self.plan();
        let spec = &plan.nodes[node];
        let (snapshot, reads, write) = (self.head.tree.clone(), spec.reads.clone(), spec.write.clone());
        self.world.open_attempt(&spec.name, Assignment { attempt, snapshot, reads, write, retracts })
    }

    pub(super) fn signalled(&mut self, node: NodeId, sign: Sign) -> Result<()> {
        let name = self.plan().nodes[node].name.clone();
        let Some(attempt) = self.attempts.get_mut(&node) else { return Ok(()) };
        let observation = match sign {
            Sign::Tick { step } => {
                let (has_spent, mut has_changed) = (std::mem::take(&mut attempt.has_spent), false);
                if has_spent {
                    let since = std::mem::replace(&mut attempt.looked_at, SystemTime::now());
                    has_changed =
                        std::mem::take(&mut attempt.has_written) || attempt.activity.has_changed_since(since);
                }
                Observation::Tick { node, step, has_spent, has_changed }
            }
            Sign::Checkpoint(checkpoint) => {
                let Checkpoint { step, value, .. } = checkpoint;
                if self.plan().nodes[node].is_observed() {
                    self.record_reads(node)?;
                }
                (self.tell)(Progress::Checkpointed { node: name, step, value });
                Observation::Checkpointed { node, checkpoint }
            }
            Sign::Fault { step, why } => Observation::Faulted { node, step, why: secrets().mask(&why) },
            Sign::Unreadable(why) => {
                (self.tell)(Progress::Unreadable { node: name, why });
                return Ok(());
            }
        };
        self.observe(observation);
        Ok(())
    }

    pub(super) fn command_ended(&mut self, node: NodeId, ran: Ran) -> Result<()> {
        let (Ran { finished, taken, node_outputs, unsound, opened, report }, plan) = (ran, self.plan());
        let opened = self.with_earlier_reads(node, opened);
        let Node { name, is_arbiter, .. } = &plan.nodes[node];
        let fault = match &report {
            Some(report) => report.fault(),
            // An arbiter's exit code is about the findings.
            None if *is_arbiter && matches!(finished.ending, Ending::Exited(1 | 3)) => None,
            None => (!finished.succeeded()).then(|| finished.ending.to_string()),
        };
        if let (Some(attempt), Ok(taken)) = (self.attempts.get_mut(&node), &taken) {
            (attempt.files, attempt.report) = (taken.changes.clone(), report);
            if *is_arbiter && fault.is_none() {
                let tree = attempt.snapshot.tree.clone();
                self.remarks.entry(node).or_default().arbitration =
                    finished.tail.lines().last().map(str::to_owned);
                let departures = self.departures(&tree)?;
                if !departures.is_empty() {
                    self.observe(Observation::Incoherent { node, departures });
                    return Ok(());
                }
            }
        }
        if finished.ending != Ending::Stopped {
            let output = finished.tail.clone();
            (self.tell)(Progress::Ended { node: name.clone(), succeeded: fault.is_none(), output });
        }
        if let Some(taken) = taken.as_ref().ok().filter(|taken| !taken.ignored.is_empty()) {
            (self.tell)(Progress::Ignored { node: name.clone(), files: taken.ignored.clone() });
        }
        let failure = match finished.ending {
            Ending::TimedOut => Failure::Timeout,
            Ending::Exited(_) if !finished.succeeded() => Failure::Exit,
            Ending::Exited(_) => Failure::Output,
            _ => Failure::Crash,
        };
        let (failure, how) = match (fault, taken, node_outputs) {
            // That is no node's fault, and another lap would not mend it.
            (_, Err(error), _) if error.message.contains("No space left") => return Err(error),
            (_, _, Err(error)) if error.code != ErrorCode::BadInput => return Err(error),
            (Some(how), ..) => (failure, how),
            (None, Err(error), _) => (Failure::Output, format!("left files that cannot land: {error}")),
            (None, _, Err(error)) => (Failure::Output, error.into_details().message),
            (None, Ok(taken), Ok(node_outputs)) => {
                let Some(unsound) = unsound else { return self.finished(node, taken, node_outputs, opened) };
                self.observe(unsound.failure_of(node, Failure::Output, "ended, but its handoff"));
                return Ok(());
            }
        };
        let how = finished.secrets.mask(&how);
        self.observe(Observation::Failed { node, failure, how, output: finished.tail });
        Ok(())
    }

    fn finished(
        &mut self,
        node: NodeId,
        Taken { changes: mut files, tree, .. }: Taken,
        NodeOutputs { artifacts, manifest }: NodeOutputs,
        opened: Reads,
    ) -> Result<()> {
        files.sort_with(|left, right| left.path.cmp(&right.path));
        let facts = self.world.attempt_facts(&self.plan().nodes[node].name)?;
        let is_observed = opened.is_some();
        let (contracts, opened) = (self.read_contracts(node, tree)?, self.keep_reads(node, opened)?);
        let has_unknown_reads = is_observed && opened.is_none();
        let mut work = Work {
            files,
            opened,
            has_unknown_reads,
            facts,
            contracts,
            artifacts,
            manifest,
            ..Work::default()
        };
        if let Some(attempt) = self.attempts.get_mut(&node) {
            work.requests = std::mem::take(&mut attempt.requests);
            attempt.remember(&work);
        }
        self.observe(Observation::Finished { node, work: Box::new(work) });
        Ok(())
    }

    /// Comes before the log has the checkpoint, so that the record covers each one wherever the supervisor is killed.
    fn record_reads(&self, node: NodeId) -> Result<()> {
        let opened = self.attempts.get(&node).and_then(|attempt| attempt.activity.opened());
        let record = self.with_earlier_reads(node, opened.map(Ok)).and_then(|it| it.ok());
        let (file, text) = (self.node_file(node, OPENED), serde_json::to_vec(&record).unwrap_or_default());
        if fs::read(&file).is_ok_and(|old| old == text) {
            return Ok(());
        }
        disk::write(&file, &text).map_err(cannot("write", &file))
    }

    /// An attempt that goes on from a checkpoint depends on all that was opened before that.
    fn with_earlier_reads(&self, node: NodeId, mut opened: Reads) -> Reads {
        if let Some(Ok(own)) = &mut opened
            && self.attempts.get(&node).is_some_and(|attempt| attempt.given.checkpoint.is_some())
        {
            let record = fs::read(self.node_file(node, OPENED)).unwrap_or_default();
            let Ok(earlier) = serde_json::from_slice::<Opened>(&record) else {
                return Some(Err("what it opened before its checkpoint is not known".to_owned()));
            };
            own.files.extend(earlier.files);
            own.folders.extend(earlier.folders);
        }
        opened
    }

    fn keep_reads(&mut self, node: NodeId, observed: Reads) -> Result<Option<Opened>> {
        let plan = self.plan();
        let Node { name, reporting, watch, .. } = &plan.nodes[node];
        let adjusted = |mut opened: Opened| {
            // Python lists each folder that it imports from. A new name there must not cost a long job.
            let modules =
                opened.files.iter().filter(|file| watch.metrics.is_some() && file.as_str().ends_with(".py"));
            for folder in modules.flat_map(|file| std::path::Path::new(file.as_str()).ancestors().skip(1)) {
                opened.folders.remove(&folder.to_string_lossy().as_ref().into());
            }
            let Some(report) = &reporting.report else { return Ok(opened) };
            // It must have got at the code some other way.
            if opened.files.iter().all(|file| file.as_str() == report) {
                return Err("it reports on files that it did not open here".to_owned());
            }
            opened.files.insert(SNAPSHOT_FILE.into());
            Ok(opened)
        };
        match observed.map(|observed| observed.and_then(adjusted)) {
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

    pub(super) fn abandon(&mut self, node: NodeId) -> Result<()> {
        let saved = self.attempts.get(&node).map(|attempt| self.save(node, attempt)).transpose()?.flatten();
        self.world.abandon_attempt(&self.plan().nodes[node].name, saved)
    }

    /// Nothing that is refused is lost: a ref keeps it, on top of the snapshot that it was made from.
    pub(super) fn save(&self, node: NodeId, attempt: &Attempt) -> Result<Option<String>> {
        let (Attempt { number, snapshot, files, .. }, repository) = (attempt, &self.stage.source.repository);
        if files.is_empty() {
            return Ok(None);
        }
        let (name, reference) = (&self.plan().nodes[node].name, self.saved_ref(node, *number));
        let message = format!("{KEPT}{number} of {name}, which did not land");
        repository
            .set_ref(&reference, &repository.commit_changes(snapshot, files, name, &message)?.commit)?;
        Ok(Some(reference))
    }

    pub(super) fn saved_ref(&self, node: NodeId, attempt: u32) -> String {
        format!("refs/sameworld/{}/{}-{attempt}", self.stage.world, self.plan().nodes[node].name)
    }

    pub(super) fn attempt_number(&self, node: NodeId) -> u32 {
        self.attempts.get(&node).map_or(0, |attempt| attempt.number)
    }
}
