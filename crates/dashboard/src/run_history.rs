//! A run from step to step, as the supervisor's own machine goes through it again.

use sameworld_core::event::{Body, Event};
use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::text::{count, shorten};
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result};
use sameworld_supervisor::journal::{Journal, Step, decode};
use sameworld_supervisor::machine::{Action, Checkpoint, NodeStatus, Observation, Request};
use sameworld_supervisor::plan::NodeId;
use serde::Serialize;

use crate::limits;
use crate::log_index::line;

pub struct RunHistory {
    pub journal: Journal,
    pub nodes: Vec<NodeHistory>,
    /// The first is step 0, before anything has happened.
    pub steps: Vec<StepSummary>,
    /// Whose landing the gate is asked about.
    lander: Option<NodeId>,
}

#[derive(Default)]
pub struct NodeHistory {
    /// Each step at which its status or its attempt changed. The first is when it joined the run.
    pub history: Vec<(u64, NodeStatus, u32)>,
    pub attempts: Vec<Attempt>,
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Default)]
pub struct Attempt {
    pub number: u32,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    pub has_landed: bool,
    /// Why it ran again.
    pub feedback: String,
    pub files: Vec<FileChange>,
    /// How its command failed, and the end of its output.
    pub failure: Option<(String, String)>,
    /// The event of the gate's last word on it.
    pub verdict: Option<u64>,
}

#[derive(Serialize)]
pub struct StepSummary {
    pub number: u64,
    pub time: Timestamp,
    node: Option<AgentId>,
    observed: String,
    decided: Vec<String>,
}

impl RunHistory {
    pub fn follow(run_history: &mut Option<Self>, event: &Event) -> Result<()> {
        match (&event.body, run_history.as_mut()) {
            (Body::Plan(raw), None) => {
                let (time, observed) = (event.time, "The plan is frozen".to_owned());
                let steps = vec![StepSummary { number: 0, time, node: None, observed, decided: Vec::new() }];
                run_history
                    .insert(Self { journal: Journal::open(raw)?, nodes: Vec::new(), steps, lander: None })
                    .note_standings();
            }
            (Body::Step(raw), Some(run_history)) => run_history.retrace(decode(raw)?, event.time)?,
            (_, Some(run_history)) => run_history.note_outcome(event),
            (_, None) => {}
        }
        Ok(())
    }

    pub fn step(&self) -> u64 {
        self.steps.len() as u64 - 1
    }

    fn node(&self, node: &AgentId) -> Option<&NodeHistory> {
        self.nodes.get(self.journal.machine.id_of(node.as_str())?)
    }

    pub fn attempt(&self, node: &AgentId, number: u32) -> Option<&Attempt> {
        self.node(node)?.attempts.iter().rfind(|attempt| attempt.number == number)
    }

    pub fn latest_attempt(&self, node: &AgentId) -> Option<u32> {
        self.node(node)?.attempts.last().map(|attempt| attempt.number)
    }

    fn latest(&mut self, node: NodeId) -> Option<&mut Attempt> {
        self.nodes.get_mut(node)?.attempts.last_mut()
    }

    fn retrace(&mut self, step: Step, time: Timestamp) -> Result<()> {
        let (number, observation, mut decided) = (step.number, step.observed.clone(), step.decided.clone());
        let differs = |_| Error::store(format!("this sameworld decides step {number} of the run otherwise"));
        let actions = self.journal.retrace(step)?.map_err(differs)?;
        let is_idle = actions.is_empty() && matches!(observation, Observation::Tick { .. });
        let (node, observed) = self.tell(observation);
        decided.truncate(limits::LISTED);
        let node = node.and_then(|node| Some(self.journal.machine.plan().nodes.get(node)?.name.clone()));
        self.steps.push(StepSummary { number, time, node, observed: line(&observed), decided });
        if !is_idle {
            self.note_standings();
        }
        for action in actions {
            match action {
                Action::Start { node, attempt: number, given } => {
                    let feedback = shorten(&given.feedback.text, limits::TEXT_CHARS).into_owned();
                    let attempt = Attempt { number, began: time, feedback, ..Attempt::default() };
                    self.nodes[node].attempts.push(attempt);
                }
                Action::Land { lander, .. } => self.lander = lander.node(),
                Action::Abandon { node } => {
                    self.latest(node).into_iter().for_each(|it| it.ended = Some(time))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Keeps what the observation holds, and words it. With a node, the words follow its name.
    fn tell(&mut self, observation: Observation) -> (Option<NodeId>, String) {
        match observation {
            Observation::Began => (None, "The run began".to_owned()),
            Observation::Finished { node, work } => {
                let text = format!("finished, with changes to {}", count(work.files.len(), "file"));
                self.latest(node).into_iter().for_each(|attempt| attempt.files.clone_from(&work.files));
                (Some(node), text)
            }
            Observation::Failed { node, how, output, .. } => {
                let failure = Some((how.clone(), shorten(&output, limits::TEXT_CHARS).into_owned()));
                self.latest(node).into_iter().for_each(|attempt| attempt.failure.clone_from(&failure));
                (Some(node), how)
            }
            Observation::Judged(judged) => match self.lander.take() {
                Some(node) => (Some(node), format!("got the gate's verdict: {}", judged.decision)),
                None => (None, format!("The gate's verdict on a withdrawal: {}", judged.decision)),
            },
            Observation::Tick { node, step: Some(step), .. } => {
                (Some(node), format!("is at its step {step}"))
            }
            Observation::Tick { node, .. } => (Some(node), "is still at work".to_owned()),
            Observation::Checkpointed { node, checkpoint } => {
                let text = format!("saved a checkpoint at its step {}", checkpoint.step);
                self.nodes[node].checkpoints.push(checkpoint);
                (Some(node), text)
            }
            Observation::Faulted { node, why, .. } => (Some(node), format!("gave faulty metrics: {why}")),
            Observation::SpendRefused { node, budget } => {
                (Some(node), format!("was refused by the budget {budget}"))
            }
            Observation::FactsChanged { by, keys } => {
                (None, format!("{by} changed {}", count(keys.len(), "fact")))
            }
            Observation::FindingChanged { by, id } => {
                (None, format!("{by} disputed or ruled on the finding {id}"))
            }
            Observation::Inputs(hashes) => (None, format!("The run hashed {}", count(hashes.len(), "input"))),
            Observation::Requested { by, request } => match request {
                Request::Reopen { node, .. } => (Some(node), format!("was reopened by {by}")),
                Request::Taint { node, .. } => (Some(node), format!("was tainted by {by}")),
                Request::Extend(added) => (None, format!("{by} added {}", count(added.nodes.len(), "node"))),
            },
            Observation::Incoherent { node, .. } => {
                (Some(node), "found that the code departs from its contracts".to_owned())
            }
            Observation::FellBack { .. } => (None, "The branch went back to a coherent commit".to_owned()),
            Observation::Rechecked { promises, breach, .. } => {
                let verb = if breach.is_some() { "fails" } else { "still passes" };
                (promises.first().map(|it| it.node()), format!("{verb} its check on the final tree"))
            }
            Observation::Merging { other, .. } => (None, format!("The run takes in commit {}", other.commit)),
            Observation::Interrupted => (None, "The run was interrupted".to_owned()),
            Observation::Resumed { .. } => (None, "A new supervisor took over".to_owned()),
            Observation::Ended => (None, "The run ended".to_owned()),
        }
    }

    fn note_standings(&mut self) {
        let (standings, step) = (self.journal.machine.standings(), self.step());
        self.nodes.resize_with(standings.len(), NodeHistory::default);
        for (life, now) in self.nodes.iter_mut().zip(standings) {
            let last = life.history.last().map(|&(_, status, attempts)| (status, attempts));
            if last != Some((now.status, now.attempts)) {
                life.history.push((step, now.status, now.attempts));
            }
        }
    }

    fn note_outcome(&mut self, event: &Event) {
        let Some(node) = self.journal.machine.id_of(event.agent.as_str()) else { return };
        let is_lander = self.lander == Some(node);
        let Some(attempt) = self.latest(node) else { return };
        match &event.body {
            Body::Commit(commit) if commit.landing.is_some() => {
                (attempt.verdict, attempt.has_landed) = (Some(event.seq), true);
                attempt.ended.get_or_insert(event.time);
            }
            // While it works, a refused spend may be the reason for which it is stopped.
            Body::Refusal(_) if is_lander || attempt.ended.is_none() => attempt.verdict = Some(event.seq),
            _ => {}
        }
    }
}
