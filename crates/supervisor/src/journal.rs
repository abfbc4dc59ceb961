//! A run in its log: the frozen plan, and each observation with what was decided.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use sameworld_core::event::{Body, Event};
use sameworld_core::names::Name;
use sameworld_core::text::shell_word;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::history::Filter;
use sameworld_engine::{Durability, World};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::machine::{Action, Head, Machine, Observation};
use crate::plan::Plan;

/// Of the journal's form, and of the decisions that the machine takes from it.
/// Since 2, `accept` and the checks must hold on the final tree.
const VERSION: u32 = 2;

/// Where a run lives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub world: Name,
    pub plan_file: PathBuf,
    pub git_dir: PathBuf,
    pub is_private: bool,
    pub start: Head,
    pub out: Option<PathBuf>,
}

impl Setup {
    pub fn branch(&self) -> String {
        format!("sameworld/{}", self.world)
    }

    pub fn resume_command(&self) -> String {
        let plan = self.plan_file.to_string_lossy();
        format!("sameworld run {} --resume --world {}", shell_word(&plan), self.world)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Frozen<P> {
    pub version: u32,
    pub setup: Setup,
    pub plan: P,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Step<O = Observation> {
    pub number: u64,
    /// The last event of others that the machine has been told of.
    pub seen: u64,
    pub observed: O,
    pub decided: Vec<String>,
}

/// A run's machine, as far as the steps in its log have taken it.
pub struct Journal {
    pub setup: Setup,
    pub machine: Machine,
    pub seen: u64,
}

/// The machine decided otherwise than the log says.
#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    pub step: u64,
    pub recorded: Vec<String>,
    pub replayed: Vec<String>,
}

pub fn encode(value: &impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(value).map_err(|cause| Error::system("record the run", cause))
}

pub fn decode<T: DeserializeOwned>(raw: &RawValue) -> Result<T> {
    serde_json::from_str(raw.get())
        .map_err(|cause| Error::store(format!("the run's record is damaged: {cause}")))
}

pub fn freeze(setup: &Setup, plan: &Plan) -> Result<Box<RawValue>> {
    encode(&Frozen { version: VERSION, setup: setup.clone(), plan })
}

/// Logs a step, which must come before any of its actions.
pub fn store(world: &mut World, step: Box<RawValue>, actions: &[Action]) -> Result<()> {
    let incidents = actions.iter().filter_map(|action| match action {
        Action::Report(incident) => Some((**incident).clone()),
        _ => None,
    });
    // A log that lost a discard with the power would name a checkpoint that is gone.
    let must_last = actions.iter().any(|action| matches!(action, Action::Report(_) | Action::Discard { .. }));
    let durability = if must_last { Durability::Synced } else { Durability::Deferred };
    world.record_step(step, incidents.collect(), durability)
}

impl Journal {
    pub fn new(setup: Setup, plan: Plan) -> Self {
        Self { machine: Machine::new(Arc::new(plan), setup.start.clone()), setup, seen: 0 }
    }

    /// From the data of a `plan` event.
    pub fn open(raw: &RawValue) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        if decode::<Version>(raw)?.version > VERSION {
            let error = Error::new(ErrorCode::StoreTooNew, "a newer sameworld made this run");
            return Err(error.hint("upgrade sameworld; nothing was changed"));
        }
        let Frozen::<Plan> { version, setup, plan } = decode(raw)?;
        if !plan.is_sound() {
            return Err(Error::store("the run's plan is damaged"));
        }
        let mut journal = Self::new(setup, plan);
        if version < 2 {
            journal.machine.waive_promises();
        }
        Ok(journal)
    }

    /// Tells the machine, and returns its actions with the record of the step.
    pub fn advance(&mut self, observation: Observation) -> Result<(Vec<Action>, Box<RawValue>)> {
        let observed = encode(&observation)?;
        let (actions, decided) = self.decide(observation);
        Ok((actions, encode(&Step { number: self.machine.steps(), seen: self.seen, observed, decided })?))
    }

    /// Takes a recorded step again.
    pub fn retrace(&mut self, step: Step) -> Result<std::result::Result<Vec<Action>, Divergence>> {
        if step.number != self.machine.steps() + 1 || !step.observed.is_sound(self.machine.plan().nodes.len())
        {
            return Err(Error::store(format!("step {} does not fit its run", step.number)));
        }
        self.seen = step.seen;
        let (actions, replayed) = self.decide(step.observed);
        if replayed != step.decided {
            return Ok(Err(Divergence { step: step.number, recorded: step.decided, replayed }));
        }
        Ok(Ok(actions))
    }

    fn decide(&mut self, observation: Observation) -> (Vec<Action>, Vec<String>) {
        let actions = self.machine.observe(observation);
        let decided = actions.iter().map(|action| action.decision(self.machine.plan())).collect();
        (actions, decided)
    }

    /// The run of `world` as it stands.
    pub fn load(world: &mut World) -> Result<Self> {
        Self::load_with(world, |_, _| {})
    }

    /// `visit` gets all that follows the plan, each part after the machine has had it.
    pub(crate) fn load_with(world: &mut World, visit: impl FnMut(&Machine, Entry)) -> Result<Self> {
        let name = world.name().clone();
        Self::follow(&name, |take| world.log(&Filter::default(), |_, event| take(event)), visit)
    }

    /// From a log that is read elsewhere. Only its `plan` and `step` events are needed.
    pub fn of_events(world: &Name, events: impl FnOnce(Take) -> Result<()>) -> Result<Self> {
        Self::follow(world, events, |_, _| {})
    }

    fn follow(
        world: &Name,
        events: impl FnOnce(Take) -> Result<()>,
        mut visit: impl FnMut(&Machine, Entry),
    ) -> Result<Self> {
        let mut journal = None;
        events(&mut |event| {
            match (&mut journal, &event.body) {
                (None, Body::Plan(raw)) => journal = Some(Self::open(raw)?),
                (None, _) => {}
                (Some(journal), Body::Step(raw)) => {
                    let step: Step = decode(raw)?;
                    let observed = step.observed.clone();
                    let actions = journal.retrace(step)?.map_err(|found| {
                        Error::store(format!(
                            "this sameworld decides step {} of the run otherwise",
                            found.step
                        ))
                        .hint("use the version that began it, or start a new run")
                    })?;
                    visit(&journal.machine, Entry::Step(observed, actions));
                }
                (Some(journal), _) => visit(&journal.machine, Entry::Other(Box::new(event))),
            }
            Ok(ControlFlow::Continue(()))
        })?;
        journal.ok_or_else(|| {
            Error::not_found(format!("the world {world} is not a run")).hint("name a run with --world")
        })
    }
}

type Take<'a> = &'a mut dyn FnMut(Event) -> Result<ControlFlow<()>>;

pub(crate) enum Entry {
    Step(Observation, Vec<Action>),
    Other(Box<Event>),
}
