//! Random plans under crashes, failures, hangs and clock jumps, held to a model at every step and at the end.
//! The machine, its journal, the reading of that journal after a crash, the gate and the store are real.

mod model;
mod plans;
mod runner;

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use sameworld_core::event::{Body, RunState};
use sameworld_core::names::AgentId;
use sameworld_core::state::views::Viewer;
use sameworld_engine::World;
use sameworld_engine::history::Filter;
use sameworld_supervisor::journal::{Journal, Setup, freeze};
use sameworld_supervisor::machine::{Head, Observation};
use sameworld_supervisor::plan::Plan;
use sameworld_supervisor::runner::Past;
use sameworld_testing::disk::{Crash, Disk};
use sameworld_testing::simulation::{Clock, Trace, simulate};

use model::Model;
use plans::{Blueprint, Tree};
use runner::{Runner, fact_of};

const QUICK_STEPS: u64 = 10_000;

const REQUIRED: &[&str] = &[
    "landing",
    "withdrawal",
    "restored output",
    "staged fact",
    "STALE_READ",
    "CHECK_FAILED",
    "STALE_CASCADE",
    "FALSE_COMPLETION",
    "FALSE_COMPLETION, given up",
    "BUDGET_TRIP",
    "BUDGET_TRIP, given up",
    "HUNG_RESTART",
    "HUNG_RESTART, given up",
    "start from a checkpoint",
    "crash before a commit",
    "crash after a commit",
    "crash at a landing of no file",
    "power cut that lost steps",
    "interruption",
    "landing found in the log",
    "finished work resumed",
    "clock jumped forward",
    "clock jumped back",
    "ended blocked",
    "ended stale",
    "reopening",
    "broken promise",
];

#[derive(Debug)]
#[expect(dead_code, reason = "a failure prints them")]
enum Step {
    Observed(Box<Observation>),
    Decided(String),
    Crashed(Crash),
    PowerCut,
    ClockShift(i64),
}

/// All that outlives a supervisor.
struct Scene<'a> {
    trace: &'a mut Trace<Step>,
    rng: Rng,
    plan: &'a Blueprint,
    disk: Disk,
    clock: Clock,
    /// git's commits by number, and the run's branch.
    trees: Vec<Tree>,
    branch: usize,
    /// The copies that the run keeps, by node, attempt and step.
    checkpoints: BTreeSet<(usize, u32, u64)>,
    model: Model<'a>,
    /// The model after each commit, since a power cut takes the log back to one of them.
    history: Vec<(usize, Model<'a>)>,
    /// In percent of the chances.
    trouble: u8,
    crashes_left: u8,
    armed: Option<Crash>,
}

fn head(commit: usize) -> Head {
    Head { commit: commit.to_string().into(), tree: commit.to_string().into() }
}

fn run(trace: &mut Trace<Step>, mode: &str) {
    let mut rng = Rng::with_seed(trace.seed);
    let plan = &Blueprint::random(&mut rng, mode);
    trace.setting.clone_from(&plan.text);
    let mut scene = Scene {
        trouble: [0, 10, 20, 35][rng.usize(..4)],
        crashes_left: rng.u8(..5),
        trace,
        rng,
        plan,
        disk: Disk::in_memory(),
        clock: Clock::default(),
        trees: vec![Tree::new()],
        branch: 0,
        checkpoints: BTreeSet::new(),
        model: Model::new(plan),
        history: vec![(0, Model::new(plan))],
        armed: None,
    };
    let mut first = Some(scene.begin());
    while !scene.live(first.take(), Vec::new()) {}
    // Whatever went wrong, a person can still bring the run to the serial result.
    let mut doubted = scene.rng.bool().then(|| scene.rng.usize(..plan.specs.len()));
    while doubted.is_some() || !scene.model.given_up().is_empty() {
        scene.trace.met("reopening");
        scene.trouble = 0;
        while !scene.live(None, doubted.take().into_iter().chain(scene.model.given_up()).collect()) {}
    }
    assert_eq!(scene.model.tree, plan.serial_result());
    scene.audit();
}

impl<'a> Scene<'a> {
    fn open(&self) -> World {
        World::new(self.disk.open(), "run".parse().unwrap()).with_clock(self.clock.reader())
    }

    fn begin(&mut self) -> Journal {
        let plan = Plan::parse("plan.toml", &self.plan.text, Path::new("/")).unwrap();
        let (mut world, (plan_file, git_dir, out)) = (self.open(), Default::default());
        let setup =
            Setup { world: world.name().clone(), plan_file, git_dir, is_private: true, start: head(0), out };
        let run = RunState {
            plan: "plan.toml".to_owned(),
            repository: String::new(),
            branch: setup.branch(),
            commit: setup.start.commit.clone(),
            nodes: plan.nodes.iter().map(|node| node.name.clone()).collect(),
            reporters: Vec::new(),
            outcome: None,
        };
        assert!(world.begin_run(&plan.policy, &run, &freeze(&setup, &plan).unwrap()).unwrap());
        Journal::new(setup, plan)
    }

    /// One supervisor, which is new or resumes from the log. Returns whether it saw the run to its end.
    fn live(&mut self, new: Option<Journal>, reopened: Vec<usize>) -> bool {
        let mut world = self.open();
        let (journal, past) = match new {
            Some(journal) => (journal, None),
            None => Past::of(&mut world).map(|(journal, past)| (journal, Some(past))).unwrap(),
        };
        let mut runner = Runner::new(self, world, journal);
        let outcome = past.into_iter().try_for_each(|past| runner.recover(past)).and_then(|()| {
            reopened.into_iter().for_each(|node| runner.reopen(node));
            runner.drive()
        });
        let standings = runner.journal.machine.standings();
        drop(runner);
        let (has_crashed, crash) = (self.disk.disarm(), self.armed.take());
        match outcome {
            Ok(true) => {
                let statuses = Vec::from_iter(standings.iter().map(|it| it.status.to_string()));
                assert_eq!(statuses, self.model.ending(), "the statuses, on the left, are not the model's");
                self.model.check_final_tree();
                statuses.iter().for_each(|status| self.trace.met(format!("ended {status}")));
                return true;
            }
            Ok(false) => self.trace.met("interruption"),
            Err(_) if has_crashed => self.crashed(crash.unwrap()),
            Err(error) => panic!("{error}"),
        }
        false
    }

    fn crashed(&mut self, crash: Crash) {
        self.trace.note(Step::Crashed(crash));
        self.trace.met(if crash == Crash::BeforeCommit {
            "crash before a commit"
        } else {
            "crash after a commit"
        });
        if self.rng.u8(..3) == 0 && self.disk.cut_power() {
            self.trace.note(Step::PowerCut);
            self.trace.met("power cut that lost steps");
            let kept = self.disk.commits();
            self.history.retain(|(commits, _)| *commits <= kept);
            self.model = self.history.last().unwrap().1.clone();
        }
        // The next supervisor may not even get through its recovery.
        if self.crashes_left > 0 && self.rng.u8(..4) == 0 {
            self.arm();
        }
    }

    fn arm(&mut self) {
        let crash = [Crash::BeforeCommit, Crash::AfterCommit][self.rng.usize(..2)];
        (self.armed, self.crashes_left) = (Some(crash), self.crashes_left - 1);
        self.disk.arm(self.rng.usize(..5), crash);
    }

    /// Right after the next commit.
    fn aim_crash(&mut self, percent: u8) {
        if self.armed.is_none() && self.rng.u8(..100) < percent {
            self.disk.arm(0, *self.armed.insert(Crash::AfterCommit));
        }
    }

    /// Between two messages to the supervisor. Returns whether somebody presses Ctrl-C.
    fn disturb(&mut self) -> bool {
        let may_halt = self.crashes_left > 0 && self.armed.is_none();
        match self.rng.u8(..100) {
            0..4 => {
                let seconds = [-86_400, -60, -1, 60, 86_400][self.rng.usize(..5)];
                self.trace.step(Step::ClockShift(seconds));
                self.trace.met(if seconds < 0 { "clock jumped back" } else { "clock jumped forward" });
                self.clock.shift(seconds);
            }
            4..9 if may_halt => self.arm(),
            9 if may_halt => {
                self.crashes_left -= 1;
                return true;
            }
            _ => {}
        }
        false
    }

    fn has_trouble(&mut self) -> bool {
        self.rng.u8(..100) < self.trouble
    }

    /// For what the last commit stored.
    fn update(&mut self, change: impl FnOnce(&mut Model<'a>)) {
        change(&mut self.model);
        self.history.push((self.disk.commits(), self.model.clone()));
    }

    /// Facts commit with their landing, and spends stand either way. The log replays and verifies.
    fn audit(&mut self) {
        let (mut world, mut incidents) = (self.open(), 0);
        for (node, _) in self.plan.specs.iter().enumerate().filter(|(_, spec)| spec.states_fact) {
            let fact = world.get(&Viewer::standing(AgentId::person()), &[fact_of(node)]).unwrap().remove(0);
            assert_eq!(Some(fact.value.to_string()), self.model.landed(node).map(|it| it.to_string()));
            assert_eq!(fact.stale, None);
        }
        assert_eq!(world.budgets().unwrap()[0].total.spent.to_string(), self.model.spent.to_string());
        let name = world.name().clone();
        let replayed = Journal::of_events(&name, |take| {
            world.log(&Filter::default(), |_, event| {
                incidents += usize::from(matches!(event.body, Body::Incident(_)));
                take(event)
            })
        });
        let machine = replayed.unwrap().machine;
        assert_eq!([incidents, machine.incidents().len()], [self.model.incidents; 2]);
        assert_eq!(*machine.head(), head(self.branch));
        assert_eq!(world.verify().unwrap().problem, None);
    }
}

#[test]
fn every_run_keeps_to_the_model() {
    simulate(QUICK_STEPS, REQUIRED, |trace| run(trace, "enforce"));
}

#[test]
fn without_the_gate_a_stale_output_lands() {
    let complaint =
        |seed| catch_unwind(|| run(&mut Trace::new(seed), "observe")).err()?.downcast::<String>().ok();
    assert!((0..100).filter_map(complaint).any(|text| text.contains("holds a stale output")));
}
