//! What every incident has in common: its chain, its undo, and what becomes of the node.

use sameworld_core::incident::{Class, Evidence, Incident, Link, Rung, Undo};
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::shell_operand;

use super::node::Phase;
use super::signal::Signal;
use super::{Action, Feedback, Machine};
use crate::plan::NodeId;

/// A longer chain keeps its first link and its newest.
const CHAIN_LINKS: usize = 16;

impl Machine {
    pub(super) fn incident(&self, node: NodeId, class: Class, rung: Rung, message: String) -> Incident {
        let (name, state) = (self.name(node), &self.nodes[node]);
        Incident {
            attempt: state.attempts,
            blamed: name.clone(),
            chain: state.chain.clone(),
            class,
            evidence: Vec::new(),
            mast: class.mast().map(str::to_owned),
            message,
            node: name.clone(),
            observed: false,
            rung,
            started: Vec::new(),
            step: state.item_step(),
            tainted: Vec::new(),
            undo: Undo::default(),
        }
    }

    /// An incident that sends the node back, with its message as the only evidence.
    pub(super) fn bounce(
        &self,
        node: NodeId,
        class: Class,
        signal: Signal,
        subject: String,
        message: String,
    ) -> Incident {
        let evidence = vec![Evidence::new(signal, subject, &message)];
        Incident { evidence, ..self.incident(node, class, Rung::Bounce, message) }
    }

    /// How evidence names the node.
    pub(super) fn subject(&self, node: NodeId) -> String {
        format!("node:{}", self.name(node))
    }

    /// Blames `culprit`, and traces the incident back through its last landing.
    pub(super) fn caused_by(&self, culprit: &AgentId, incident: Incident) -> Incident {
        let chain = match self.ids.get(culprit).map(|&node| &self.nodes[node]) {
            Some(state) if state.has_result() || state.chain.is_empty() => state.landed_chain.clone(),
            Some(state) => state.chain.clone(),
            None => vec![Link {
                attempt: 0,
                node: culprit.clone(),
                step: None,
                what: "acted from outside the run".to_owned(),
            }],
        };
        Incident { blamed: culprit.clone(), chain, ..incident }
    }

    /// The incident of a node whose work `culprit` has made stale.
    pub(super) fn outdated_by(&self, culprit: &AgentId, node: NodeId, message: String) -> Incident {
        self.caused_by(
            culprit,
            self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, message),
        )
    }

    /// What the node's last attempt would have changed.
    pub(super) fn attempted(&self, node: NodeId) -> Vec<String> {
        let work = &self.nodes[node].work;
        let facts = work.facts.changed.iter().cloned().map(Resource::Fact);
        let files = work.files.iter().map(|change| Resource::File(change.path.clone()));
        facts.chain(files).map(|resource| resource.to_string()).collect()
    }

    /// Whether that was its last.
    pub(super) fn use_lap(&mut self, node: NodeId, laps: u32) -> bool {
        self.nodes[node].strikes.laps += 1;
        self.nodes[node].strikes.laps >= laps
    }

    /// Reports an incident that the supervisor found by itself. Observe mode only notes it, and gets false.
    pub(super) fn intervene(&mut self, node: NodeId, incident: Incident, next: Option<Phase>) -> bool {
        match self.is_observing() {
            true if self.nodes[node].liveness.noted.contains(&incident.class) => {}
            true => {
                self.nodes[node].liveness.noted.push(incident.class);
                self.note_only(node, incident);
            }
            false => self.report(node, incident, next),
        }
        !self.is_observing()
    }

    pub(super) fn note_only(&mut self, node: NodeId, incident: Incident) {
        self.nodes[node].is_unverified = true;
        let undo = Undo { command: None, effect: "nothing was done".to_owned() };
        self.report(node, Incident { observed: true, undo, ..incident }, None);
    }

    /// Refuses its work. It runs again from the start, unless that was its last chance.
    pub(super) fn respond(&mut self, node: NodeId, incident: Incident, feedback: Feedback, is_last: bool) {
        let keeps_progress = self.nodes[node].is_spared && incident.class == Class::StaleCascade;
        self.send_back(node, incident, feedback, is_last);
        if !keeps_progress {
            self.drop_progress(node);
        }
    }

    /// Uses a lap for work that the machine refuses before the gate is asked.
    pub(super) fn withhold(&mut self, node: NodeId, incident: Incident, feedback: String) {
        let is_last = self.use_lap(node, self.plan.nodes[node].watch.thresholds.laps);
        self.send_back_unjudged(node, incident, feedback, is_last);
    }

    /// Like [`Self::respond`], for what the machine finds before the gate is asked. Observe mode lets that land.
    pub(super) fn send_back_unjudged(
        &mut self,
        node: NodeId,
        incident: Incident,
        feedback: String,
        is_last: bool,
    ) {
        let incident = Incident { tainted: self.attempted(node), ..incident };
        match self.is_observing() {
            true => self.note_only(node, incident),
            false => self.respond(node, incident, feedback.into(), is_last),
        }
    }

    /// Ends an attempt that went wrong on its way. It goes on from its best checkpoint.
    pub(super) fn restart(&mut self, node: NodeId, incident: Incident, feedback: Feedback, is_last: bool) {
        if self.is_observing() && self.nodes[node].is_at_work() {
            self.intervene(node, incident, None);
            return;
        }
        self.send_back(node, incident, feedback, is_last);
        self.nodes[node].curve.go_back_to_best();
        if !is_last && self.has_stale_checkpoints(node) {
            self.drop_progress(node);
        }
    }

    fn send_back(&mut self, node: NodeId, incident: Incident, feedback: Feedback, is_last: bool) {
        let (rung, next) = if is_last { (Rung::Fuse, Phase::Failed) } else { (incident.rung, Phase::Due) };
        self.nodes[node].feedback = feedback;
        self.report(node, Incident { rung, ..incident }, Some(next));
        self.set_aside(node, next);
    }

    /// `next` is what becomes of the node.
    pub(super) fn report(&mut self, node: NodeId, mut incident: Incident, next: Option<Phase>) {
        let Incident { attempt, step, class, .. } = incident;
        let what = format!("{class}: {}", incident.message);
        extend_chain(&mut incident.chain, Link { attempt, node: incident.node.clone(), step, what });
        self.nodes[node].chain.clone_from(&incident.chain);
        if incident.undo.effect.is_empty() {
            incident.undo = self.undo_of(node, &incident, next);
        }
        if !incident.observed {
            let called = self.summon(node, &incident);
            incident.started = called.into_iter().map(|other| self.name(other).clone()).collect();
        }
        if !incident.started.is_empty() && next != Some(Phase::Failed) {
            incident.rung = Rung::GraphSurgery;
        }
        self.incidents.push((node, incident.clone()));
        self.actions.push(Action::Report(Box::new(incident)));
    }

    fn undo_of(&self, node: NodeId, incident: &Incident, next: Option<Phase>) -> Undo {
        let (name, state) = (self.name(node), &self.nodes[node]);
        let has_kept_files =
            state.is_in_attempt() && incident.tainted.iter().any(|it| it.starts_with("file:"));
        match next {
            Some(Phase::Negative | Phase::Superseded { .. }) => {
                undo("reopen", name, format!("{name} goes on from its last checkpoint, if it has one"))
            }
            Some(Phase::Failed) => {
                undo("reopen", name, format!("{name} gets new laps, and what needs it can run"))
            }
            _ if has_kept_files => Undo {
                command: Some(format!(
                    "git cherry-pick refs/sameworld/$SAMEWORLD_WORLD/{name}-{}",
                    incident.attempt
                )),
                effect: "nothing of the attempt landed; this applies its files to your own branch".to_owned(),
            },
            _ if incident.class == Class::StaleCascade
                && incident.blamed != *name
                && self.ids.contains_key(&incident.blamed) =>
            {
                let culprit = &incident.blamed;
                undo("taint", culprit, format!("if the work of {culprit} was wrong, this takes it out again"))
            }
            _ => {
                Undo { command: None, effect: "nothing needs undoing: no verified work was lost".to_owned() }
            }
        }
    }
}

pub(super) fn undo(verb: &str, node: &AgentId, effect: String) -> Undo {
    let command = format!("sameworld {verb} {} --world $SAMEWORLD_WORLD", shell_operand(node.as_str()));
    Undo { command: Some(command), effect }
}

pub(super) fn extend_chain(chain: &mut Vec<Link>, link: Link) {
    chain.push(link);
    if chain.len() > CHAIN_LINKS {
        chain.remove(1);
    }
}
