//! What every simulation has: seeds, a count of steps and of events, a clock, and a trace for a failure.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sameworld_core::time::Timestamp;

const SHOWN_STEPS: usize = 40;
/// So that no kind of event rests on one lucky seed.
const LEAST_OF_EACH: u64 = 3;

/// Runs seed after seed until they add up to `quick` steps, or to `STEPS`. `SEED` runs that one alone.
/// The run must have met each kind of event in `required`.
pub fn simulate<S: Debug>(quick: u64, required: &[&str], mut run: impl FnMut(&mut Trace<S>)) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = setting("SEED") {
        return run(&mut Trace::new(seed));
    }
    let (wanted, mut seeds, mut steps) = (setting("STEPS").unwrap_or(quick), 0, 0);
    let mut events = BTreeMap::<String, u64>::new();
    while steps < wanted {
        let mut trace = Trace::new(seeds);
        run(&mut trace);
        (seeds, steps) = (seeds + 1, steps + trace.steps);
        for (kind, count) in std::mem::take(&mut trace.events) {
            *events.entry(kind).or_default() += count;
        }
    }
    println!("{steps} steps of {seeds} seeds met {events:#?}");
    let is_rare = |kind: &&&str| events.get(**kind).is_none_or(|&count| count < LEAST_OF_EACH);
    let rare = Vec::from_iter(required.iter().filter(is_rare));
    assert!(rare.is_empty(), "the run hardly met {rare:?}");
}

/// One seed's run. A panic anywhere in it prints the seed and the last steps.
pub struct Trace<S: Debug> {
    pub seed: u64,
    pub steps: u64,
    /// What the seed chose before its first step.
    pub setting: String,
    latest: VecDeque<(u64, S)>,
    events: BTreeMap<String, u64>,
}

impl<S: Debug> Trace<S> {
    pub fn new(seed: u64) -> Self {
        Self { seed, steps: 0, setting: String::new(), latest: VecDeque::new(), events: BTreeMap::new() }
    }

    pub fn step(&mut self, step: S) {
        self.steps += 1;
        self.note(step);
    }

    /// Shown with the current step, and not counted.
    pub fn note(&mut self, note: S) {
        self.latest.push_back((self.steps, note));
        while self.latest.pop_front_if(|(step, _)| *step + SHOWN_STEPS as u64 <= self.steps).is_some() {}
    }

    pub fn met(&mut self, kind: impl ToString) {
        *self.events.entry(kind.to_string()).or_default() += 1;
    }
}

impl<S: Debug> Drop for Trace<S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.setting);
            self.latest.iter().for_each(|(number, step)| eprintln!("{number:>5} {step:?}"));
            eprintln!("seed {0} failed at step {1}; SEED={0} runs it alone", self.seed, self.steps);
        }
    }
}

/// A wall clock in whole seconds, which anybody may set.
#[derive(Clone)]
pub struct Clock(Arc<AtomicU64>);

impl Default for Clock {
    fn default() -> Self {
        Self(Arc::new(AtomicU64::new(1_000_000_000)))
    }
}

impl Clock {
    pub fn seconds(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn shift(&self, seconds: i64) {
        self.0.store(self.seconds().saturating_add_signed(seconds), Ordering::Relaxed);
    }

    pub fn reader(&self) -> impl Fn() -> Timestamp + Send + use<> {
        let clock = self.clone();
        move || Timestamp::default().after(Duration::from_secs(clock.seconds()))
    }
}
