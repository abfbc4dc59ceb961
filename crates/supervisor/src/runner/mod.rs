//! Observes and acts for the machine. It decides nothing.
//!
//! One thread owns the machine, the world and the branch. Each command runs on a thread of its own.
//! A step is in the log before any of its actions is taken, so a new runner can tell what is left to do.

mod artifact_store;
mod contracts;
mod delivery;
mod evidence;
pub mod figures;
mod handoffs;
mod jobs;
mod landing;
mod merge;
pub mod metrics;
mod monitor;
mod node_outputs;
mod nodes;
mod outside;
mod progress;
mod recheck;
mod resume;
mod setup;
mod stale_checkouts;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::Name;
use sameworld_engine::{Site, World};
use sameworld_git::Snapshot;
use sameworld_sandbox::process::Handle;
use sameworld_verify::checks::Checked;
use sameworld_verify::contracts::{ContractCache, UseSite};

pub use delivery::runs_behind;
pub use merge::is_from_outside;
pub use progress::{Caveat, Landing, NodeSummary, Progress, Remarks, Summary};
pub use resume::Past;
pub use stale_checkouts::StaleCheckouts;

use crate::control::RunControl;
use crate::journal::{self, Journal};
use crate::machine::{Action, Failure, Head, Observation};
use crate::outbox::{self, Outbox};
use crate::plan::{NodeId, Plan};
use handoffs::Unsound;
use landing::OpenLanding;
use merge::Onto;
use monitor::Sign;
use nodes::{Attempt, Ran};
use setup::Stage;

/// Outsiders change facts and findings without telling the run.
const LOOK_AT_LOG_EVERY: Duration = Duration::from_millis(200);

pub struct Options {
    /// Absolute. A resumed run keeps its own unless another is named.
    pub out: Option<PathBuf>,
    /// This program, which nodes get on their PATH.
    pub executable: PathBuf,
    /// The revisions that a resumed run merges before any node starts.
    pub onto: Vec<String>,
}

enum Message {
    Ran(NodeId, Result<Box<Ran>>),
    /// Its command did not start, because the handoff of the second node does not hold.
    Misled(NodeId, NodeId, Unsound),
    Sign(NodeId, Result<Sign>),
    /// `None` if its checks were stopped.
    Checked(NodeId, Result<Option<Checked>>),
    Rechecked(Observation),
    RecheckEnded(Result<()>),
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
    journal: Journal,
    /// Of a run that goes on.
    past: Option<Past>,
    starts_nodes: bool,
    stage: Stage,
    world: World,
    out: Option<PathBuf>,
    onto: VecDeque<Onto>,
    channel: (Sender<Message>, Receiver<Message>),
}

impl Run {
    /// Checks everything that can be checked, and makes the run's world and branch. No node starts.
    /// The world is by default the next free `run-N`.
    pub fn prepare(
        mut plan: Plan,
        plan_file: PathBuf,
        world: Option<Name>,
        site: &Site,
        options: Options,
    ) -> Result<Self> {
        options.out.iter().try_for_each(|out| outbox::prepare(out))?;
        let (stage, world, setup) = Stage::for_new_run(&mut plan, plan_file, world, site, &options)?;
        let journal = Journal::new(setup, plan);
        Ok(Self {
            journal,
            past: None,
            starts_nodes: true,
            stage,
            world,
            out: options.out,
            onto: VecDeque::new(),
            channel: mpsc::channel(),
        })
    }

    /// Takes over the run of `world`, with the plan that it began with.
    pub fn resume(world: Name, site: &Site, options: Options) -> Result<Self> {
        let mut world = site.open_without_creating(world)?;
        world.require_used()?;
        let run_control = RunControl::insist(site, world.name())?;
        Ok(Self { starts_nodes: true, ..Self::attend(world, run_control, site, options)? })
    }

    /// Like [`Self::resume`], but it only carries out the requests that wait, and starts no node.
    pub fn attend(mut world: World, run_control: RunControl, site: &Site, options: Options) -> Result<Self> {
        let (journal, past) = Past::of(&mut world)?;
        let out = options.out.clone().or_else(|| journal.setup.out.clone());
        out.iter().try_for_each(|out| outbox::prepare(out))?;
        let onto = merge::resolve(&journal, &options.onto)?;
        merge::make_way(&journal, &onto)?;
        let stage = Stage::for_old_run(&journal, &past, run_control, site, &options)?;
        world.note_run(setup::run_state(
            &journal.setup,
            journal.machine.plan(),
            &journal.setup.start,
            None,
        ))?;
        Ok(Self {
            journal,
            past: Some(past),
            starts_nodes: false,
            stage,
            world,
            out,
            onto,
            channel: mpsc::channel(),
        })
    }

    pub fn world(&self) -> &Name {
        self.world.name()
    }

    pub fn plan(&self) -> &Plan {
        self.journal.machine.plan()
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.channel.0.clone())
    }

    pub fn execute(self, tell: &mut dyn FnMut(Progress)) -> Result<Summary> {
        let resume = self.journal.setup.resume_command();
        self.supervise(tell).map_err(|error| {
            let advice = error.hint.as_ref().map(|hint| format!("{hint}; ")).unwrap_or_default();
            error.hint(format!("{advice}verified work is kept, and `{resume}` goes on"))
        })
    }

    fn supervise(mut self, tell: &mut dyn FnMut(Progress)) -> Result<Summary> {
        let (stage, machine) = (&self.stage, &self.journal.machine);
        let head =
            self.past.as_ref().and_then(|past| past.judged.as_ref()).map_or(machine.head(), |it| &it.head);
        let head = snapshot(head);
        tell(Progress::Began {
            world: self.world.name().clone(),
            nodes: machine.plan().nodes.len(),
            mode: machine.plan().policy.policy.gate.mode,
            tree: head.tree.clone(),
            caveat: stage.source.caveat,
            orphans: self.past.as_ref().map(|_| stage.orphans),
        });
        let mut outbox = self.out.take().map(|out| Outbox::open(out, &self.journal)).transpose()?;
        let remarks = thread::scope(|threads| {
            let mut runner =
                Runner::new(&mut self.journal, stage, &mut self.world, threads, &self.channel.0, tell)?;
            (runner.head, runner.outbox) = (head, outbox.as_mut());
            // After an error, dropping `working` stops every command before the scope waits for its thread.
            self.past.take().into_iter().try_for_each(|past| runner.recover(past))?;
            runner.drive(self.starts_nodes, self.onto, &self.channel.1).map(|()| runner.remarks)
        })?;

        let mut summary = Summary::of(&self.journal, &stage.source.repository, &stage.folder, remarks);
        let Journal { setup, machine, .. } = &self.journal;
        summary.note_idle_reads(machine.plan(), &stage.source)?;
        self.world.note_run(setup::run_state(
            setup,
            machine.plan(),
            machine.head(),
            Some(summary.outcome),
        ))?;
        if let Some(outbox) = &mut outbox {
            outbox.refresh(&mut self.world, &self.journal)?;
            outbox.export(&stage.source.repository, &summary.tree)?;
        }
        Ok(summary)
    }
}

fn snapshot(head: &Head) -> Snapshot {
    Snapshot { commit: head.commit.clone(), tree: head.tree.clone() }
}

fn head(snapshot: &Snapshot) -> Head {
    Head { commit: snapshot.commit.clone(), tree: snapshot.tree.clone() }
}

struct Runner<'run, 'threads> {
    journal: &'threads mut Journal,
    stage: &'run Stage,
    world: &'threads mut World,
    outbox: Option<&'threads mut Outbox>,
    threads: &'threads Scope<'threads, 'run>,
    sender: &'run Sender<Message>,
    tell: &'threads mut dyn FnMut(Progress),
    head: Snapshot,
    /// Each node's latest attempt.
    attempts: BTreeMap<NodeId, Attempt>,
    /// The nodes that have a command running. Dropping a handle stops it.
    working: BTreeMap<NodeId, Option<Handle>>,
    /// While promises are checked. Dropping the handle stops that.
    rechecking: Option<Option<Handle>>,
    /// The landing whose check is running.
    landing: Option<OpenLanding>,
    contract_cache: ContractCache,
    /// The uses of contracts that each node has landed, and the landings of an earlier runner that may hold more.
    landed_uses: BTreeMap<NodeId, Vec<UseSite>>,
    unread_landings: BTreeMap<NodeId, Vec<(TreeId, TreeId)>>,
    /// Who landed each commit.
    landers: BTreeMap<CommitId, NodeId>,
    /// Of each input, when it was last hashed.
    stamps: BTreeMap<String, Option<String>>,
    remarks: BTreeMap<NodeId, Remarks>,
    /// Each with the event that it comes from, or 0.
    observations: VecDeque<(Observation, u64)>,
    log_read_to: u64,
}

impl<'run, 'threads> Runner<'run, 'threads> {
    fn new(
        journal: &'threads mut Journal,
        stage: &'run Stage,
        world: &'threads mut World,
        threads: &'threads Scope<'threads, 'run>,
        sender: &'run Sender<Message>,
        tell: &'threads mut dyn FnMut(Progress),
    ) -> Result<Self> {
        Ok(Self {
            log_read_to: journal.seen,
            head: snapshot(journal.machine.head()),
            journal,
            stage,
            world,
            outbox: None,
            threads,
            sender,
            tell,
            attempts: BTreeMap::new(),
            working: BTreeMap::new(),
            rechecking: None,
            landing: None,
            contract_cache: ContractCache::new(&stage.source.repository, &stage.site.store)?,
            landed_uses: BTreeMap::new(),
            unread_landings: BTreeMap::new(),
            landers: BTreeMap::new(),
            stamps: BTreeMap::new(),
            remarks: BTreeMap::new(),
            observations: VecDeque::new(),
        })
    }

    fn drive(
        &mut self,
        starts_nodes: bool,
        mut onto: VecDeque<Onto>,
        messages: &Receiver<Message>,
    ) -> Result<()> {
        // These come first, so that no node starts on what they take back.
        self.look_at_inputs(0..self.plan().nodes.len());
        self.read_log()?;
        let mut begins_later = !onto.is_empty();
        if starts_nodes && !begins_later {
            self.observe(Observation::Began);
        }
        loop {
            self.take_observations()?;
            if self.read_log()? {
                continue;
            }
            if self.working.is_empty() && self.rechecking.is_none() {
                if let Some(onto) = onto.pop_front() {
                    self.merge(&onto)?;
                } else if std::mem::take(&mut begins_later) {
                    self.observe(Observation::Began);
                } else if self.journal.machine.wants_fallback() {
                    self.fall_back()?;
                } else if !self.look_at_inputs(0..self.plan().nodes.len()) && !self.start_recheck()? {
                    return self.step(Observation::Ended);
                }
                continue;
            }
            self.outbox.iter_mut().try_for_each(|outbox| outbox.refresh(self.world, self.journal))?;
            // This thread holds a sender, so the only error is that nothing came.
            let Ok(message) = messages.recv_timeout(LOOK_AT_LOG_EVERY) else { continue };
            // What a node did before this message must reach the machine before it.
            self.read_log()?;
            match message {
                Message::Ran(node, result) => {
                    self.working.remove(&node);
                    self.look_at_inputs([node]);
                    self.command_ended(node, *result?)?;
                }
                Message::Misled(node, from, unsound) => {
                    self.working.remove(&node);
                    self.observe(unsound.failure_of(
                        node,
                        Failure::Handoff(from),
                        "was not started, since the handoff",
                    ));
                }
                Message::Sign(node, sign) => self.signalled(node, sign?)?,
                Message::Checked(node, result) => {
                    self.working.remove(&node);
                    self.check_ended(node, result?)?;
                }
                Message::Rechecked(found) => self.rechecked(found),
                Message::RecheckEnded(result) => {
                    self.rechecking = None;
                    result?;
                }
                Message::Interrupt => {
                    onto.clear();
                    self.rechecking.iter_mut().for_each(|handle| *handle = None);
                    self.observe(Observation::Interrupted);
                }
            }
        }
    }

    fn take_observations(&mut self) -> Result<()> {
        while let Some((observation, seq)) = self.observations.pop_front() {
            self.journal.seen = self.journal.seen.max(seq);
            self.step(observation)?;
        }
        Ok(())
    }

    fn plan(&self) -> Arc<Plan> {
        Arc::clone(self.journal.machine.plan())
    }

    fn observe(&mut self, observation: Observation) {
        self.observations.push_back((observation, 0));
    }

    fn step(&mut self, observation: Observation) -> Result<()> {
        let (actions, record) = self.journal.advance(observation)?;
        journal::store(self.world, record, &actions)?;
        actions.into_iter().try_for_each(|action| self.act(action))
    }

    fn act(&mut self, action: Action) -> Result<()> {
        let plan = self.plan();
        let name = |node: NodeId| plan.nodes[node].name.clone();
        match action {
            Action::Start { node, attempt, given } => return self.start(node, attempt, *given),
            Action::Land { lander, changes, is_new_output, needed } => {
                return self.land(lander, changes, is_new_output, &needed);
            }
            Action::Abandon { node } => return self.abandon(node),
            Action::Outdate { node, keys, by, reason } => {
                return self.world.outdate(&name(node), &keys, by, reason);
            }
            Action::Stop { node } => {
                if self.working.get_mut(&node).and_then(Option::take).is_some() {
                    (self.tell)(Progress::Stopped { node: name(node) });
                }
            }
            Action::Discard { node, checkpoint } => {
                // A copy that stays only takes room.
                let _ = self
                    .stage
                    .folder
                    .join(checkpoint.path(&name(node)))
                    .parent()
                    .map(std::fs::remove_dir_all);
            }
            Action::Add { by, nodes } => {
                (self.tell)(Progress::Added { by, nodes: nodes.iter().copied().map(name).collect() });
                self.look_at_inputs(nodes);
            }
            Action::Report(incident) => {
                self.outbox.iter_mut().for_each(|outbox| outbox.hurry());
                (self.tell)(Progress::Incident(incident));
            }
        }
        Ok(())
    }
}
