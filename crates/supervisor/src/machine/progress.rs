//! The detectors for a node whose command still runs: a plateau, a hang, and spending without progress.

use sameworld_core::files::{Drift, FileChange};
use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::resource::Resource;
use sameworld_core::text::count;

use super::cascade::Reason;
use super::node::Phase;
use super::orders::Task;
use super::signal::Signal;
use super::{Action, Checkpoint, Machine};
use crate::plan::NodeId;

/// So that 0.705 after 0.7 is the gain of 0.005 that it reads as.
const ROUNDING: f64 = 1e-9;

/// The signs of life of one attempt.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    step: Option<u64>,
    frozen_ticks: u32,
    /// The ticks in which it spent since its files last changed.
    burning_ticks: u32,
    refused_spends: u32,
    pub empty_budget: Option<String>,
    /// What observe mode has noted already.
    pub noted: Vec<Class>,
}

/// The checkpoints that a node can go on from.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    pub best: Option<Checkpoint>,
    pub latest: Option<Checkpoint>,
    /// Those that went to a node that an incident called for.
    pub lent: Vec<Checkpoint>,
    /// What others have landed since the snapshot that they began from.
    pub drift: Drift,
    /// The latest ones that gained too little, each with its gain.
    flat: Vec<(Checkpoint, f64)>,
    /// Somebody reopened it after a plateau, and so wants it to go on.
    pub is_excused: bool,
}

impl Curve {
    pub fn go_back_to_best(&mut self) {
        self.latest.clone_from(&self.best);
        self.flat.clear();
    }
}

impl Machine {
    pub(super) fn checkpointed(&mut self, node: NodeId, checkpoint: Checkpoint) {
        let state = &self.nodes[node];
        if !state.is_at_work() && !state.stops_at_checkpoint {
            return self.actions.push(Action::Discard { node, checkpoint });
        }
        let earlier = [state.curve.best.clone(), state.curve.latest.clone()];
        self.extend_curve(node, &checkpoint);
        if self.followers(node).next().is_some() {
            self.publish(node, checkpoint.step, Some(checkpoint.clone()), Vec::new());
        } else {
            let Curve { best, lent, .. } = &self.nodes[node].curve;
            let mut needless = Vec::from_iter(earlier.into_iter().flatten());
            needless.dedup();
            needless.retain(|old| best.as_ref() != Some(old) && !lent.contains(old));
            self.actions.extend(needless.into_iter().map(|checkpoint| Action::Discard { node, checkpoint }));
        }
        match self.nodes[node].then {
            Some(next) => self.set_aside(node, next),
            None => self.look_for_plateau(node, checkpoint.step),
        }
    }

    fn extend_curve(&mut self, node: NodeId, checkpoint: &Checkpoint) {
        let (watch, curve) = (&self.plan.nodes[node].watch, &mut self.nodes[node].curve);
        let best = curve.best.as_ref().and_then(|best| best.value);
        let gain = best.zip(checkpoint.value).map(|(best, value)| watch.metric.gain(best, value));
        match gain {
            Some(gain) if gain < watch.thresholds.plateau_gain * (1.0 - ROUNDING) => {
                curve.flat.push((checkpoint.clone(), gain));
                let older = curve.flat.len().saturating_sub(watch.thresholds.plateau_checkpoints as usize);
                curve.flat.drain(..older);
            }
            Some(_) => curve.flat.clear(),
            None => {}
        }
        if best.is_none() || gain > Some(0.0) {
            curve.best = Some(checkpoint.clone());
        }
        curve.latest = Some(checkpoint.clone());
    }

    fn look_for_plateau(&mut self, node: NodeId, step: u64) {
        let (watch, curve) = (&self.plan.nodes[node].watch, &self.nodes[node].curve);
        let (metric, limits) = (&watch.metric, &watch.thresholds);
        let best = curve.best.as_ref().and_then(|best| Some((best.step, best.value?)));
        let (Some(target), Some((best_step, best))) = (watch.target(), best) else {
            return;
        };
        if curve.is_excused
            || curve.flat.len() < limits.plateau_checkpoints as usize
            || metric.gain(target, best) >= 0.0
        {
            return;
        }
        let message = format!(
            "{} in a row gained less than {}; its best {} is {best}, at step {best_step}, short of the target {target}",
            count(limits.plateau_checkpoints, "checkpoint"),
            limits.plateau_gain,
            metric.name,
        );
        let evidence = curve.flat.iter().map(|(flat, gain)| {
            let value = flat.value.unwrap_or_default();
            let message = format!("{} {value}, a gain of {gain:.4} on the best before it", metric.name);
            Evidence::new(Signal::NoGain, format!("step:{}", flat.step), &message)
        });
        let incident = Incident {
            evidence: evidence.collect(),
            step: Some(step),
            ..self.incident(node, Class::PlateauTrip, Rung::Fuse, message)
        };
        if self.intervene(node, incident, Some(Phase::Negative)) {
            self.set_aside(node, Phase::Negative);
        }
    }

    pub(super) fn tick(&mut self, node: NodeId, step: Option<u64>, has_spent: bool, has_changed: bool) {
        let (watch, state) = (&self.plan.nodes[node].watch, &mut self.nodes[node]);
        if !state.is_at_work() && !state.stops_at_checkpoint {
            return;
        }
        let (liveness, limits) = (&mut state.liveness, &watch.thresholds);
        let has_stepped = std::mem::replace(&mut liveness.step, step) != step;
        liveness.frozen_ticks = if has_stepped { 0 } else { liveness.frozen_ticks.saturating_add(1) };
        liveness.burning_ticks =
            if has_changed || has_stepped { 0 } else { liveness.burning_ticks + u32::from(has_spent) };

        let patience = if step.is_some() { limits.hung_ticks } else { limits.startup_ticks };
        let is_hung = watch.metrics.is_some() && liveness.frozen_ticks >= patience;
        let (is_burning, burn_ticks) = (liveness.burning_ticks >= limits.burn_ticks, limits.burn_ticks);
        match state.then {
            // The checkpoint that it was to stop at will not come.
            Some(next) if is_hung => self.set_aside(node, next),
            None if is_hung => self.hung(node, step, patience),
            None if is_burning => {
                let message =
                    format!("it spent in {} while none of its files changed", count(burn_ticks, "tick"));
                self.over_budget(node, Signal::FilesFrozen, message, "");
            }
            _ => {}
        }
    }

    fn hung(&mut self, node: NodeId, step: Option<u64>, ticks: u32) {
        let (watch, ticks) = (&self.plan.nodes[node].watch, count(ticks, "tick"));
        let signal = match step {
            Some(step) => format!("its step has stood at {step} for {ticks}"),
            None => format!("it has written no step in {ticks}"),
        };
        let is_last = self.nodes[node].strikes.restarts >= watch.thresholds.hung_restarts;
        let outlook = match &self.nodes[node].curve.best {
            _ if is_last => String::new(),
            Some(best) => format!("; it restarts from its best checkpoint, at step {}", best.step),
            None => "; it has no checkpoint, so it starts anew".to_owned(),
        };
        let evidence = vec![Evidence::new(Signal::StepFrozen, self.metrics_file(node), &signal)];
        let incident = self.incident(node, Class::HungRestart, Rung::Bounce, format!("{signal}{outlook}"));
        let incident = Incident { evidence, step, ..incident };
        self.nodes[node].strikes.restarts += 1;
        self.restart(node, incident, format!("Your last attempt hung: {signal}.\n").into(), is_last);
    }

    pub(super) fn faulted(&mut self, node: NodeId, step: u64, why: String) {
        if !self.nodes[node].is_at_work() {
            return;
        }
        let feedback = format!("Your last attempt was stopped: {why}.\n");
        let mut incident =
            self.bounce(node, Class::FalseCompletion, Signal::BadMetrics, self.metrics_file(node), why);
        incident.step = Some(step);
        let is_last = self.use_lap(node, self.plan.nodes[node].watch.thresholds.laps);
        self.restart(node, incident, feedback.into(), is_last);
    }

    /// A node that takes the refusal in its stride trips nothing.
    pub(super) fn spend_refused(&mut self, node: NodeId, budget: String) {
        let (limit, state) = (self.plan.nodes[node].watch.thresholds.refused_spends, &mut self.nodes[node]);
        if !state.is_at_work() {
            return;
        }
        state.liveness.refused_spends += 1;
        let message = format!("the budget {budget} is used up, and it was refused {}", count(limit, "time"));
        state.liveness.empty_budget = Some(budget);
        if state.liveness.refused_spends >= limit {
            self.over_budget(node, Signal::BudgetExceeded, message, "");
        }
    }

    pub(super) fn over_budget(&mut self, node: NodeId, code: Signal, message: String, output: &str) {
        let subject = match &self.nodes[node].liveness.empty_budget {
            Some(budget) if code == Signal::BudgetExceeded => format!("budget:{budget}"),
            _ => self.subject(node),
        };

        let feedback = format!("Your last attempt was ended: {message}.\n\n{output}");
        let incident = self.bounce(node, Class::BudgetTrip, code, subject, message);
        let is_last = self.use_lap(node, self.plan.nodes[node].watch.thresholds.budget_laps);
        self.restart(node, incident, feedback.into(), is_last);
    }

    /// Whether what its checkpoints were made from has changed. Observed reads are not known before it finishes.
    pub(super) fn has_stale_checkpoints(&self, node: NodeId) -> bool {
        let state = &self.nodes[node];
        state.outrun_by.is_some()
            || (state.reads.scope.is_some() && self.change_since_checkpoints(node).is_some())
    }

    /// A change to what it reads that its checkpoints are older than.
    pub(super) fn change_since_checkpoints(&self, node: NodeId) -> Option<&FileChange> {
        let state = &self.nodes[node];
        state.curve.drift.all().find(|change| state.reads.includes(change) && !state.is_spared)
    }

    /// The gate judges only the snapshot of this attempt, and not that of the checkpoint that it went on from.
    pub(super) fn check_checkpoints(&mut self, node: NodeId) {
        let state = &self.nodes[node];
        let is_known = state.given.checkpoint.is_some()
            && (state.reads.opened.is_some() || state.work.has_unknown_reads);
        if let Some(change) = self.change_since_checkpoints(node).filter(|_| is_known && !self.is_observing())
        {
            let moved = vec![Resource::File(change.path.clone())];
            self.invalidate(node, Reason::new(&change.by, moved));
        }
    }

    /// It starts anew, so what was made of its checkpoints no longer holds.
    pub(super) fn drop_progress(&mut self, node: NodeId) {
        if self.plan.nodes[node].watch.metrics.is_none() {
            return;
        }
        let state = &mut self.nodes[node];
        let Curve { best, latest, lent, .. } = std::mem::take(&mut state.curve);
        let items = std::mem::take(&mut state.items);
        // A follower that is still at work may be reading its copy.
        let needless = best.into_iter().chain(latest).filter(|old| items.is_empty() && !lent.contains(old));
        self.actions.extend(needless.map(|checkpoint| Action::Discard { node, checkpoint }));
        if !items.is_empty() {
            let why = format!(
                "{} starts anew, so the checkpoints that it had streamed no longer count",
                self.name(node)
            );
            for follower in self.followers(node).collect::<Vec<_>>() {
                self.order(Task::Rewind, follower, self.name(node).clone(), why.clone());
            }
        }
    }

    fn metrics_file(&self, node: NodeId) -> String {
        format!("metrics:{}", self.plan.nodes[node].watch.metrics.as_deref().unwrap_or_default())
    }
}
