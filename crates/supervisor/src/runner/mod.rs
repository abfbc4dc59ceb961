//! Observes and acts for the machine. It decides nothing.
//!
//! One thread owns the machine, the world and the branch. Each command runs on a thread of its own.

mod contracts;
mod evidence;
mod landing;
mod nodes;
mod progress;
mod setup;

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::event::{Body, RunOutcome, RunState};
use sameworld_core::incident::Incident;
use sameworld_core::names::Name;
use sameworld_core::state::rulings::{Dispute, Ruling};
use sameworld_engine::checks::Checked;
use sameworld_engine::contracts::{Library, UseSite};
use sameworld_engine::history::Filter;
use sameworld_engine::{Site, World};
use sameworld_repo::Snapshot;
use sameworld_repo::process::Handle;

pub use progress::{Caveat, Landing, NodeSummary, Progress, Summary};

use crate::machine::{Action, Machine, NodeStatus, Observation};
use crate::plan::{NodeId, Plan};
use crate::report;
use landing::Candidate;
use nodes::{Attempt, Ran};
use setup::Stage;

/// Outsiders change facts and findings without telling the run.
const LOOK_AT_LOG_EVERY: Duration = Duration::from_millis(200);

pub struct Options {
    /// The run's world. By default, the next free `run-N`.
    pub world: Option<Name>,
    pub out: Option<PathBuf>,
    /// This program, which nodes get on their PATH.
    pub executable: PathBuf,
}

enum Message {
    Ran(NodeId, Result<Box<Ran>>),
    /// `None` if its checks were stopped.
    Checked(NodeId, Result<Option<Checked>>),
    Interrupt,
}

/// Ends a run in good order, from any thread.
#[derive(Clone)]
pub struct Interrupter(Sender<Message>);

impl Interrupter {
    pub fn interrupt(&self) {
        // Nobody listens once the run is over.
        let _ = self.0.send(Message::Interrupt);
    }
}

pub struct Run {
    plan: Plan,
    stage: Stage,
    world: World,
    out: Option<PathBuf>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
}

impl Run {
    /// Checks everything that can be checked, and makes the run's world and branch. No node starts.
    pub fn prepare(plan: Plan, site: &Site, options: Options) -> Result<Self> {
        options.out.iter().try_for_each(|out| report::prepare_folder(out))?;
        let (stage, world) = Stage::set_up(&plan, site, &options)?;
        let (sender, receiver) = mpsc::channel();
        Ok(Self { plan, stage, world, out: options.out, sender, receiver })
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.sender.clone())
    }

    pub fn execute(mut self, tell: &mut dyn FnMut(Progress)) -> Result<Summary> {
        let (plan, stage) = (&self.plan, &self.stage);
        tell(Progress::Began {
            world: self.world.name().clone(),
            nodes: plan.nodes.len(),
            mode: plan.policy.policy.gate.mode,
            tree: stage.source.start.tree.clone(),
            caveat: stage.source.caveat,
        });
        let mut machine = Machine::new(plan);
        let library = Library::new(&stage.source.repository, &stage.site.store)?;
        let (head, incidents, outcome) = thread::scope(|threads| {
            let mut runner = Runner {
                plan,
                stage,
                world: &mut self.world,
                threads,
                sender: &self.sender,
                tell,
                head: stage.source.start.clone(),
                attempts: BTreeMap::new(),
                working: BTreeMap::new(),
                candidate: None,
                library,
                landed_uses: BTreeMap::new(),
                landers: BTreeMap::new(),
                incidents: Vec::new(),
                observations: VecDeque::from([Observation::Began]),
                log_read_to: 0,
            };
            // After an error, dropping `working` stops every command before the scope waits for its thread.
            let outcome = runner.drive(&mut machine, &self.receiver);
            (runner.head, runner.incidents, outcome)
        });
        let summary = self.summarise(&machine, head, incidents);
        let ended = RunState {
            commit: summary.commit.clone(),
            outcome: Some(summary.outcome),
            ..self.stage.run.clone()
        };
        outcome.and(self.world.end_run(ended))?;
        if let Some(out) = &self.out {
            report::write(out, &summary, &self.stage.source.repository, &mut self.world)?;
        }
        Ok(summary)
    }

    fn summarise(&self, machine: &Machine, head: Snapshot, incidents: Vec<Incident>) -> Summary {
        let results = machine.results();
        let is_complete =
            results.iter().all(|(status, _)| matches!(status, NodeStatus::Verified | NodeStatus::Unverified));
        let nodes = self.plan.nodes.iter().zip(results);
        Summary {
            world: self.world.name().clone(),
            outcome: if is_complete { RunOutcome::Complete } else { RunOutcome::Incomplete },
            nodes: nodes
                .map(|(node, (status, attempts))| (node.name.clone(), NodeSummary { status, attempts }))
                .collect(),
            incidents,
            repository: self.stage.source.repository.common_dir().to_string_lossy().into_owned(),
            is_private_repository: self.stage.source.is_private,
            branch: self.stage.run.branch.clone(),
            commit: head.commit,
            tree: head.tree,
            logs: self.stage.folder.to_string_lossy().into_owned(),
        }
    }
}

struct Runner<'run, 'threads> {
    plan: &'run Plan,
    stage: &'run Stage,
    world: &'threads mut World,
    threads: &'threads Scope<'threads, 'run>,
    sender: &'run Sender<Message>,
    tell: &'threads mut dyn FnMut(Progress),
    head: Snapshot,
    /// Each node's latest attempt.
    attempts: BTreeMap<NodeId, Attempt>,
    /// The nodes that have a command running. Dropping a handle stops it.
    working: BTreeMap<NodeId, Option<Handle>>,
    /// The landing whose check is running.
    candidate: Option<Candidate>,
    library: Library,
    /// The uses of contracts that each node has landed.
    landed_uses: BTreeMap<NodeId, Vec<UseSite>>,
    /// Who landed each commit.
    landers: BTreeMap<String, NodeId>,
    incidents: Vec<Incident>,
    observations: VecDeque<Observation>,
    log_read_to: u64,
}

impl Runner<'_, '_> {
    fn drive(&mut self, machine: &mut Machine, messages: &Receiver<Message>) -> Result<()> {
        loop {
            while let Some(observation) = self.observations.pop_front() {
                machine.observe(observation).into_iter().try_for_each(|action| self.act(action))?;
            }
            if self.observe_outsiders()? {
                continue;
            }
            if self.working.is_empty() && machine.take_fallback() {
                self.fall_back()?;
                continue;
            }
            if self.working.is_empty() {
                return Ok(());
            }
            // This thread holds a sender, so the only error is that nothing came.
            let Ok(message) = messages.recv_timeout(LOOK_AT_LOG_EVERY) else { continue };
            match message {
                Message::Ran(node, result) => {
                    self.working.remove(&node);
                    self.command_ended(node, *result?)?;
                }
                Message::Checked(node, result) => {
                    self.working.remove(&node);
                    self.check_ended(node, result?)?;
                }
                Message::Interrupt => self.observations.push_back(Observation::Interrupted),
            }
        }
    }

    fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Start { node, attempt, feedback, retracts } => {
                self.start(node, attempt, &feedback, retracts)
            }
            Action::Land { lander, changes, is_new_output, needed } => {
                self.land(lander, changes, is_new_output, &needed)
            }
            Action::Stop { node } => {
                if self.working.get_mut(&node).and_then(Option::take).is_some() {
                    (self.tell)(Progress::Stopped { node: self.plan.nodes[node].name.clone() });
                }
                Ok(())
            }
            Action::Abandon { node } => self.abandon(node),
            Action::Outdate { node, keys, by, reason } => {
                self.world.outdate(&self.plan.nodes[node].name, &keys, by, reason)
            }
            Action::Report(incident) => {
                self.world.report_incident(incident.clone())?;
                (self.tell)(Progress::Incident(incident.clone()));
                self.incidents.push(incident);
                Ok(())
            }
        }
    }

    /// Looks for facts and findings that changed in the run's world without a landing.
    fn observe_outsiders(&mut self) -> Result<bool> {
        self.world.log(&Filter { after: self.log_read_to, ..Filter::default() }, |_, event| {
            self.log_read_to = event.seq;
            if let Body::Dispute(Dispute { finding, .. })
            | Body::Retraction(Dispute { finding, .. })
            | Body::Ruling(Ruling { finding, .. }) = event.body
            {
                self.observations.push_back(Observation::FindingChanged { by: event.agent, id: finding.id });
            } else if let Body::Commit(commit) = event.body
                && commit.landing.is_none()
                && !commit.verdict.staged
                && !commit.writes.is_empty()
            {
                let keys = commit
                    .writes
                    .into_iter()
                    .filter(|write| write.is_change())
                    .map(|write| write.key)
                    .collect();
                self.observations.push_back(Observation::FactsChanged { by: event.agent, keys });
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(!self.observations.is_empty())
    }
}
