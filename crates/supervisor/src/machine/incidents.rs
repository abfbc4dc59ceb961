//! The response to each thing that goes wrong, and the words for it.

use sameworld_core::files::RepoPath;
use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Decision, Finding};

use super::cascade::Reason;
use super::node::Phase;
use super::{Action, Feedback, LAPS, MOST_LOST_RACES, MOST_ROUNDS, Machine, RACES_BEFORE_PRIORITY};
use crate::plan::NodeId;

/// A command that ran out of time gets one more try: a third would most likely only cost the time again.
const LAPS_AFTER_TIMEOUT: u32 = 2;
const NAMED_RESOURCES: usize = 3;

impl Machine<'_> {
    pub(super) fn command_failed(&mut self, node: NodeId, timed_out: bool, how: &str, output: &str) {
        let class = if timed_out { Class::BudgetTrip } else { Class::FalseCompletion };
        let incident = self.incident(node, class, Rung::Bounce, format!("its command {how}"));
        let feedback = Feedback { text: format!("Your command {how}.\n\n{output}"), moved: Vec::new() };
        self.nodes[node].laps += 1;
        let is_last = self.nodes[node].laps >= if timed_out { LAPS_AFTER_TIMEOUT } else { LAPS };
        self.abandon(node);
        self.respond(node, incident, feedback, is_last);
    }

    pub(super) fn refused(&mut self, node: NodeId, decision: Decision, findings: &[Finding]) {
        let incident = self.classify(node, decision, findings);
        let moved = findings.iter().filter(|finding| finding.code == Code::StaleRead);
        let feedback = Feedback {
            text: findings.iter().fold("Your work was refused, and none of it landed.\n".to_owned(), explain),
            moved: moved.filter_map(|finding| file_of(&finding.subject.parse().ok()?)).collect(),
        };
        if incident.class == Class::StaleCascade {
            return self.lost_race(node, incident, feedback);
        }
        self.nodes[node].laps += 1;
        self.abandon(node);
        self.respond(node, incident, feedback, self.nodes[node].laps >= LAPS);
    }

    /// A node that it needs landed a different output while it worked.
    pub(super) fn outrun(&mut self, node: NodeId, by: NodeId) {
        let reason = Reason { by: self.name(by).clone(), moved: Vec::new() };
        let incident = Incident { tainted: self.attempted(node), ..self.stale_incident(node, &reason) };
        self.lost_race(node, incident, stale_feedback(&reason));
    }

    pub(super) fn invalidate(&mut self, node: NodeId, reason: Reason) {
        let mut incident = self.stale_incident(node, &reason);
        let state = &self.nodes[node];
        let output = state.output.as_ref().filter(|_| self.plan.nodes[node].derived);
        let keys = output.map(|output| output.facts.written.clone()).unwrap_or_default();
        let files = state.output_files().iter().map(|change| Resource::File(change.path.clone()));
        incident.tainted =
            keys.iter().cloned().map(Resource::Fact).chain(files).map(|item| item.to_string()).collect();
        if self.is_observing() {
            return self.note_only(node, incident);
        }

        let is_endless = state.rounds.values().any(|&rounds| rounds >= MOST_ROUNDS);
        if !keys.is_empty() {
            self.actions.push(Action::Outdate {
                node,
                keys,
                by: reason.by.clone(),
                reason: incident.message.clone(),
            });
        }
        if is_endless {
            incident.message += &format!("; that has come round {MOST_ROUNDS} times without settling");
        }
        let mut feedback = stale_feedback(&reason);
        if !self.plan.nodes[node].derived {
            feedback.text +=
                "Your earlier changes are still in the tree: correct or remove those that no longer hold.\n";
        }
        self.nodes[node].phase = Phase::Due;
        self.respond(node, incident, feedback, is_endless);
    }

    pub(super) fn note_excused(&mut self, node: NodeId, excused: &[Finding]) {
        if !excused.is_empty() {
            self.note_only(node, self.classify(node, Decision::Repair, excused));
        }
    }

    fn note_only(&mut self, node: NodeId, incident: Incident) {
        self.nodes[node].is_unverified = true;
        self.actions.push(Action::Report(Incident { observed: true, ..incident }));
    }

    /// It is nobody's fault, so it uses up no lap.
    fn lost_race(&mut self, node: NodeId, incident: Incident, feedback: Feedback) {
        let state = &mut self.nodes[node];
        state.lost_races += 1;
        if state.lost_races >= RACES_BEFORE_PRIORITY {
            state.starved_at.get_or_insert(self.step);
        }
        self.abandon(node);
        self.respond(node, incident, feedback, self.nodes[node].lost_races >= MOST_LOST_RACES);
    }

    fn respond(&mut self, node: NodeId, incident: Incident, feedback: Feedback, is_last: bool) {
        self.nodes[node].feedback = feedback;
        self.actions.push(Action::Report(Incident {
            rung: if is_last { Rung::Fuse } else { incident.rung },
            ..incident
        }));
        if is_last {
            self.fuse(node);
        }
    }

    fn classify(&self, node: NodeId, decision: Decision, findings: &[Finding]) -> Incident {
        let with_codes =
            |codes: &[Code]| findings.iter().filter(|found| codes.contains(&found.code)).collect::<Vec<_>>();
        let (outside, stale) =
            (with_codes(&[Code::ScopeViolation]), with_codes(&[Code::StaleRead, Code::BlindWrite]));
        let incident = if !outside.is_empty() {
            let message = format!("it wrote outside its scope: {}", subjects(&outside));
            self.incident(node, Class::ScopeViolation, Rung::BlameRouting, message)
        } else if let Some(first) = stale.first().filter(|_| decision == Decision::Repair) {
            let blamed = first.by.clone().unwrap_or_else(AgentId::supervisor);
            let theirs: Vec<_> = stale.iter().copied().filter(|finding| finding.by == first.by).collect();
            let message =
                format!("it worked from an old snapshot: {blamed} has since changed {}", subjects(&theirs));
            Incident {
                blamed,
                ..self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, message)
            }
        } else if let Some(maker) =
            self.renewers_for(node).next().filter(|_| !with_codes(&[Code::StaleDerivation]).is_empty())
        {
            let blamed = self.name(maker).clone();
            let message = format!("it read a stale fact that {blamed} is about to renew");
            Incident {
                blamed,
                ..self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, message)
            }
        } else {
            let message = list(findings.iter().map(|finding| &finding.message), 1);
            self.incident(node, Class::FalseCompletion, Rung::Bounce, message)
        };
        Incident {
            evidence: findings.iter().map(Evidence::from).collect(),
            tainted: self.attempted(node),
            ..incident
        }
    }

    fn stale_incident(&self, node: NodeId, reason: &Reason) -> Incident {
        let evidence = |resource: &Resource| Evidence {
            code: Code::StaleRead,
            message: format!("{} changed after it was read", resource.name()),
            subject: resource.to_string(),
        };
        Incident {
            blamed: reason.by.clone(),
            evidence: reason.moved.iter().map(evidence).collect(),
            ..self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, describe(reason, "it"))
        }
    }

    pub(super) fn incident(&self, node: NodeId, class: Class, rung: Rung, message: String) -> Incident {
        let (name, attempt) = (self.name(node).clone(), self.nodes[node].attempts);
        let (evidence, tainted) = Default::default();
        Incident {
            attempt,
            blamed: name.clone(),
            class,
            evidence,
            message,
            node: name,
            observed: false,
            rung,
            tainted,
        }
    }

    /// What the node's last attempt would have changed.
    fn attempted(&self, node: NodeId) -> Vec<String> {
        let work = &self.nodes[node].work;
        let facts = work.facts.changed.iter().cloned().map(Resource::Fact);
        let files = work.files.iter().map(|change| Resource::File(change.path.clone()));
        facts.chain(files).map(|resource| resource.to_string()).collect()
    }
}

fn subjects(findings: &[&Finding]) -> String {
    list(
        findings.iter().map(|found| found.subject.strip_prefix("file:").unwrap_or(&found.subject)),
        NAMED_RESOURCES,
    )
}

fn describe(reason: &Reason, reader: &str) -> String {
    match reason.moved.as_slice() {
        [] => format!("{} landed a different output, which {reader} built on", reason.by),
        [Resource::Finding(id)] => format!("{} changed the standing of the finding {id}", reason.by),
        moved => format!(
            "{} changed {}, which {reader} had read",
            reason.by,
            list(moved.iter().map(Resource::name), NAMED_RESOURCES)
        ),
    }
}

fn file_of(resource: &Resource) -> Option<RepoPath> {
    match resource {
        Resource::File(path) => Some(path.clone()),
        Resource::Contract(id) => id.split('#').next().map(RepoPath::from),
        Resource::Fact(_) | Resource::Finding(_) => None,
    }
}

fn stale_feedback(reason: &Reason) -> Feedback {
    let text = format!(
        "Your last result is stale: {}. Do the work again on this snapshot.\n",
        describe(reason, "you")
    );
    Feedback { text, moved: reason.moved.iter().filter_map(file_of).collect() }
}

fn explain(text: String, finding: &Finding) -> String {
    let by = finding.by.as_ref().map(|by| format!(" (by {by})")).unwrap_or_default();
    let detail = finding.detail.as_ref().map(|detail| format!("{}\n", detail.trim_end())).unwrap_or_default();
    format!("{text}\n{}: {}{by}\n{detail}Next: {}\n", finding.code, finding.message, finding.fix)
}
