//! The engine under crashes, retries, expiry and clock jumps. Each answer must be the model's.

mod client;
mod model;
mod protocol;
mod team;

use fastrand::Rng;
use sameworld_core::names::AgentId;
use sameworld_engine::{Durability, Site, World, policy};
use sameworld_testing::disk::{Crash, Disk};
use sameworld_testing::simulation::{Clock, Trace, simulate};

use client::Client;
use model::Model;
use protocol::{Answer, Call, EFFECTS, PARTIES, PERSON, POLICY, Party};
use team::Team;

const QUICK_STEPS: u64 = 10_000;
const STEPS_OF_A_SEED: u64 = 250;

const REQUIRED: &[&str] = &[
    "accept",
    "repair",
    "reject",
    "STALE_READ",
    "BLIND_WRITE",
    "STALE_DERIVATION",
    "PRIORITY_HELD",
    "BUDGET_EXCEEDED",
    "QUOTA_EXCEEDED",
    "RULE_VIOLATED",
    "OBLIGATION_UNDONE",
    "OBLIGATION_CHANGED",
    "BadInput",
    "IdReused",
    "NotFound",
    "NotPermitted",
    "phantom",
    "repeated id",
    "transfer",
    "hold expired",
    "late settlement",
    "retry of a hold that is gone",
    "claim expired",
    "claim after a release",
    "group",
    "crash of a group",
    "crash before a commit",
    "crash after a commit",
    "power cut that lost reads",
    "reopening",
    "clock jumped forward",
    "clock jumped back",
];

#[derive(Debug)]
#[expect(dead_code, reason = "a failure prints them")]
enum Step {
    Call(Party, Call),
    Expected(Answer),
    Crashed(Crash),
    ClockShift(i64),
    Reopening,
    PowerCut,
}

struct Simulation<'a> {
    trace: &'a mut Trace<Step>,
    rng: Rng,
    team: Team,
    disk: Disk,
    clock: Clock,
    world: World,
    client: Client,
    model: Model,
    /// The model as it was before the reads that a power cut may lose.
    before_reads: Option<Model>,
}

fn open(disk: &Disk, clock: &Clock, seed: u64) -> World {
    World::new(disk.open(), format!("seed-{seed}").parse().unwrap()).with_clock(clock.reader())
}

fn run(trace: &mut Trace<Step>, disk: Disk) {
    let (mut rng, clock) = (Rng::with_seed(trace.seed), Clock::default());
    let mut world = open(&disk, &clock, trace.seed);
    world.adopt_policy(&AgentId::person(), policy::parse("policy".as_ref(), POLICY).unwrap()).unwrap();
    let (team, unrest) = (Team::new(rng.fork()), [1, 4, 12][rng.usize(..3)]);
    trace.setting = format!("{:?}", team.habits);
    let (client, model) = Default::default();
    let mut run = Simulation { trace, rng, team, disk, clock, world, client, model, before_reads: None };
    while run.trace.steps < STEPS_OF_A_SEED {
        match run.rng.u32(..100) {
            0 => run.reopen(),
            1..4 => run.cut_power(),
            4..8 => {
                let calls = (0..run.rng.u8(2..6)).map(|_| run.team.next_call()).collect();
                run.call(calls, true);
            }
            choice if choice < 8 + unrest => run.shift_clock(),
            _ => {
                let call = run.team.next_call();
                run.call(vec![call], true);
            }
        }
    }
    run.audit();
}

impl Simulation<'_> {
    /// More than one call is a group, which commits once.
    fn call(&mut self, calls: Vec<(Party, Call)>, may_crash: bool) {
        let is_group = calls.len() > 1;
        let only_reads = !is_group && calls[0].1.is_read();
        let crash =
            [Crash::BeforeCommit, Crash::AfterCommit].get(self.rng.usize(..if is_group { 10 } else { 40 }));
        let crash = crash.copied().filter(|_| may_crash);
        if only_reads && self.before_reads.is_none() {
            self.before_reads = Some(self.model.clone());
        }
        let before = crash.map(|_| (self.model.clone(), self.client.clone()));

        let (mut expected, mut met) = (Vec::new(), Vec::new());
        for (party, call) in &calls {
            self.trace.step(Step::Call(*party, call.clone()));
            let answer = self.model.answer(*party, call, self.clock.seconds());
            self.trace.note(Step::Expected(answer.clone()));
            met.append(&mut self.model.met);
            expected.push(answer);
        }
        let commits = self.disk.commits();
        crash.into_iter().for_each(|crash| self.disk.arm(0, crash));
        let answers = self.ask(&calls, &expected);
        if !only_reads && self.disk.commits() > commits {
            self.before_reads = None;
        }

        // A call that has nothing to commit cannot crash there.
        if self.disk.disarm() {
            let (crash, (model, client)) = crash.zip(before).unwrap();
            self.client = client;
            if crash == Crash::BeforeCommit {
                self.model = model;
            }
            calls.iter().rev().for_each(|(party, call)| self.team.retry(*party, call));
            return self.crashed(crash, is_group);
        }
        assert_eq!(answers, expected, "the engine, on the left, departs from the model");
        met.into_iter().chain(is_group.then_some("group")).for_each(|kind| self.trace.met(kind));
        for ((party, call), answer) in calls.iter().zip(&answers) {
            self.team.hear(*party, call, answer);
            self.count(answer);
        }
    }

    fn ask(&mut self, calls: &[(Party, Call)], expected: &[Answer]) -> Vec<Answer> {
        let mut ask_all = |world: &mut World| {
            let ask = |((party, call), expected): (&(Party, Call), &Answer)| {
                let new_hold =
                    if let Answer::Reservation(_, Some(hold)) = expected { Some(hold.number) } else { None };
                self.client.ask(world, *party, call, new_hold)
            };
            Vec::from_iter(calls.iter().zip(expected).map(ask))
        };
        match calls.len() {
            1 => ask_all(&mut self.world),
            _ => self.world.in_group_commit(Durability::Synced, ask_all).unwrap_or_default(),
        }
    }

    fn count(&mut self, answer: &Answer) {
        if let Answer::Error(code) = answer {
            self.trace.met(code);
        }
        if let Some(verdict) = answer.verdict() {
            self.trace.met(&verdict.decision);
            verdict.findings.iter().for_each(|(code, _)| self.trace.met(code));
        }
    }

    fn crashed(&mut self, crash: Crash, is_group: bool) {
        self.trace.note(Step::Crashed(crash));
        self.trace.met(match crash {
            _ if is_group => "crash of a group",
            Crash::BeforeCommit => "crash before a commit",
            Crash::AfterCommit => "crash after a commit",
        });
        // A server lives on after a commit that failed, with whatever it had kept in memory.
        if self.rng.bool() {
            self.restart();
        }
    }

    fn restart(&mut self) {
        self.world = open(&self.disk, &self.clock, self.trace.seed);
    }

    fn reopen(&mut self) {
        self.trace.step(Step::Reopening);
        self.trace.met("reopening");
        self.restart();
    }

    fn cut_power(&mut self) {
        self.trace.step(Step::PowerCut);
        if self.disk.cut_power() {
            self.trace.met("power cut that lost reads");
        }
        self.before_reads.take().into_iter().for_each(|model| self.model = model);
        self.restart();
    }

    fn shift_clock(&mut self) {
        let seconds = [1, 1, 1, 1, 2, 4, 60, 86_400, -1, -2, -5, -60, -86_400][self.rng.usize(..13)];
        self.trace.step(Step::ClockShift(seconds));
        self.trace.met(match seconds {
            ..=0 => "clock jumped back",
            1 => "a second passed",
            _ => "clock jumped forward",
        });
        self.clock.shift(seconds);
    }

    /// Asks for all that is left of the state, and then folds the log again.
    fn audit(&mut self) {
        self.restart();
        let briefs = PARTIES.map(|party| (party, Call::Brief));
        let claims = EFFECTS.map(|effect| Call::Claim { effect, lease: 1, spend: None });
        let looks = claims.into_iter().chain([Call::List("a."), Call::List("b."), Call::ShowBudget]);
        for call in briefs.into_iter().chain(looks.map(|call| (PERSON, call))) {
            self.call(vec![call], false);
        }
        assert_eq!(self.world.verify().unwrap().problem, None);
    }
}

/// A few seeds, with a new connection after each crash.
fn run_in(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..4 {
        let site = Site::find(folder.path(), Some(store.as_ref())).unwrap();
        run(&mut Trace::new(seed), Disk::through(move || site.open_store().unwrap()));
    }
}

#[test]
fn every_answer_is_the_models() {
    simulate(QUICK_STEPS, REQUIRED, |trace| run(trace, Disk::in_memory()));
}

#[test]
fn a_store_in_a_folder_agrees_too() {
    run_in("store");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_agrees_too() {
    run_in(&sameworld_testing::Database::new().url);
}
