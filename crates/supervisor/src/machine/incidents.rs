//! What a failed command, a refusal and a stale result each mean, and the words for them.

use sameworld_core::files::RepoPath;
use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::{count, list};
use sameworld_core::verdict::{Code, Decision, Finding};

use super::cascade::Reason;
use super::node::Phase;
use super::orders::{Order, Task};
use super::signal::Signal;
use super::{Action, Failure, Feedback, Machine};
use crate::plan::{Back, NodeId};

const RACES_BEFORE_PRIORITY: u32 = 2;
/// Only a party outside the run, which priority cannot hold back, makes a node lose this often.
const MOST_LOST_RACES: u32 = 20;
pub(super) const NAMED_RESOURCES: usize = 3;

impl Machine {
    pub(super) fn command_failed(&mut self, node: NodeId, failure: Failure, how: &str, output: &str) {
        let message = format!("its command {how}");
        if failure == Failure::Timeout {
            return self.over_budget(node, Signal::TimedOut, message, output);
        }
        if let Some(budget) = &self.nodes[node].liveness.empty_budget {
            let message = format!("the budget {budget} is used up, and {message}");
            return self.over_budget(node, Signal::BudgetExceeded, message, output);
        }
        let code = if failure == Failure::Output { Signal::OutputMissing } else { Signal::CommandFailed };
        let incident = self.bounce(node, Class::FalseCompletion, code, self.subject(node), message);
        let back = match failure {
            Failure::Exit => self.plan.nodes[node].edges.back.clone(),
            Failure::Handoff(to) => Some(Back { to, laps: self.plan.nodes[node].watch.thresholds.laps }),
            _ => None,
        };
        if let Some(back) = back.filter(|_| !self.is_observing()) {
            return self.go_back(node, back, incident, output);
        }
        let is_last = self.use_lap(node, self.plan.nodes[node].watch.thresholds.laps);
        self.restart(node, incident, format!("Your command {how}.\n\n{output}").into(), is_last);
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
        if let Some(back) = self.plan.nodes[node].edges.back.clone()
            && findings.iter().all(|it| it.code == Code::CheckFailed)
        {
            return self.go_back(node, back, incident, &findings.iter().fold(String::new(), explain));
        }
        self.remember_output(node, false);
        let is_last = self.use_lap(node, self.plan.nodes[node].watch.thresholds.laps);
        self.respond(node, incident, feedback, is_last);
    }

    /// The node has said no, so the work goes back along its back edge, with what it said.
    fn go_back(&mut self, node: NodeId, back: Back, incident: Incident, words: &str) {
        let (judge, author) = (self.name(node).clone(), self.name(back.to).clone());
        self.nodes[node].strikes.sent_back += 1;
        let is_last = self.nodes[node].strikes.sent_back >= back.laps;
        let message = format!("it did not accept the work of {author}: {}", incident.message);
        let incident = self.caused_by(&author, Incident { message, rung: Rung::BlameRouting, ..incident });
        self.respond(node, incident, Feedback::default(), is_last);
        if !is_last {
            let why = format!("{judge} sent its work back");
            let (detail, rounds) = (words.to_owned(), Default::default());
            self.orders.push_back(Order {
                task: Task::Revise,
                node: back.to,
                by: judge,
                why,
                detail,
                rounds,
            });
        }
    }

    /// A node that it needs landed a different output while it worked.
    pub(super) fn outrun(&mut self, node: NodeId, by: NodeId) {
        let reason = Reason::new(self.name(by), Vec::new());
        self.lost_race(node, self.stale_incident(node, &reason), stale_feedback(&reason));
    }

    pub(super) fn invalidate(&mut self, node: NodeId, reason: Reason) {
        let mut incident = self.stale_incident(node, &reason);
        let (spec, state) = (&self.plan.nodes[node], &self.nodes[node]);
        let output = state.output.as_ref().filter(|_| spec.derived && state.has_result());
        let keys = output.map(|output| output.facts.written.clone()).unwrap_or_default();
        let files = output.iter().flat_map(|it| &it.files).map(|change| Resource::File(change.path.clone()));
        let resources = keys.iter().cloned().map(Resource::Fact).chain(files).map(|item| item.to_string());
        incident.tainted = resources.chain([format!("node:{}", spec.name)]).collect();
        if self.is_observing() {
            return self.note_only(node, incident);
        }

        let mut feedback = stale_feedback(&reason);
        if !spec.derived && state.output.is_some() {
            feedback.text +=
                "Your earlier changes are still in the tree: correct or remove those that no longer hold.\n";
        }
        let (rounds, limit) =
            (state.rounds.values().copied().max().unwrap_or(0), spec.watch.thresholds.rounds);
        if rounds + 1 >= limit {
            let circle =
                list(state.rounds.iter().filter(|(_, count)| **count > 1).map(|(&it, _)| self.name(it)), 8);
            incident.message += &format!("; that has come round {rounds} times without settling");
            feedback.text += &format!(
                "These nodes keep undoing each other: {circle}. Leave what already holds as it is.\n"
            );
            let class = Class::OscillationTrip;
            (incident.class, incident.mast, incident.rung) =
                (class, class.mast().map(str::to_owned), Rung::Bounce);
        }
        let is_restless = state.strikes.renewals >= spec.watch.thresholds.laps;
        if is_restless {
            incident.message += " in each of its attempts; a node must not write into its inputs";
        }
        if state.phase == Phase::Negative {
            let is_summoned =
                |other: &NodeId| self.nodes[*other].summons.as_ref().is_some_and(|it| it.source == node);
            for other in (0..self.nodes.len()).filter(is_summoned).collect::<Vec<_>>() {
                let why = format!(
                    "{} starts anew, so the plateau that called for it no longer counts",
                    self.name(node)
                );
                self.order(Task::Dismiss, other, reason.by.clone(), why);
            }
        }
        let is_revision = reason.order.as_ref().is_some_and(|order| order.task == Task::Revise);
        if !keys.is_empty() {
            let (by, reason) = (reason.by.clone(), incident.message.clone());
            self.actions.push(Action::Outdate { node, keys, by, reason });
        }
        if is_revision {
            // The incident of the node that said no covers this.
            let chain = self.caused_by(&reason.by, incident).chain;
            (self.nodes[node].feedback, self.nodes[node].chain) = (feedback, chain);
            self.set_aside(node, Phase::Due);
            return self.drop_progress(node);
        }
        self.respond(node, incident, feedback, rounds >= limit || is_restless);
    }

    pub(super) fn note_excused(&mut self, node: NodeId, excused: &[Finding]) {
        if !excused.is_empty() {
            self.note_only(node, self.classify(node, Decision::Repair, excused));
        }
    }

    /// It is nobody's fault, so it uses up no lap.
    fn lost_race(&mut self, node: NodeId, incident: Incident, feedback: Feedback) {
        let state = &mut self.nodes[node];
        state.strikes.lost_races += 1;
        if state.strikes.lost_races >= RACES_BEFORE_PRIORITY {
            state.starved_at.get_or_insert(self.step);
        }
        // What it is told next must not hide what it was asked to mend.
        let earlier = Some(&state.given.feedback.text).filter(|_| state.strikes.lost_races == 1);
        let text = earlier
            .filter(|text| !text.is_empty())
            .map(|text| format!("\nBefore that you were told:\n{text}"));
        let feedback = Feedback { text: feedback.text + &text.unwrap_or_default(), ..feedback };
        self.respond(node, incident, feedback, self.nodes[node].strikes.lost_races >= MOST_LOST_RACES);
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
            self.outdated_by(&blamed, node, message)
        } else if let Some(maker) =
            self.renewers_for(node).next().filter(|_| !with_codes(&[Code::StaleDerivation]).is_empty())
        {
            let blamed = self.name(maker).clone();
            let message = format!("it read a stale fact that {blamed} is about to renew");
            self.outdated_by(&blamed, node, message)
        } else {
            let message = match findings {
                [first, more @ ..] if !more.is_empty() => {
                    format!("{} (and {})", first.message, count(more.len(), "more finding"))
                }
                _ => list(findings.iter().map(|finding| &finding.message), 1),
            };
            self.incident(node, Class::FalseCompletion, Rung::Bounce, message)
        };
        Incident {
            evidence: findings.iter().map(Evidence::from).collect(),
            tainted: self.attempted(node),
            ..incident
        }
    }

    fn stale_incident(&self, node: NodeId, reason: &Reason) -> Incident {
        let evidence = |it: &Resource| {
            Evidence::new(Code::StaleRead, it, &format!("{} changed after it was read", it.name()))
        };
        let incident = self.outdated_by(&reason.by, node, describe(reason, "it"));
        Incident { evidence: reason.moved.iter().map(evidence).collect(), ..incident }
    }
}

fn subjects(findings: &[&Finding]) -> String {
    let names = findings.iter().map(|found| found.subject.strip_prefix("file:").unwrap_or(&found.subject));
    list(names, NAMED_RESOURCES)
}

pub(super) fn describe(reason: &Reason, reader: &str) -> String {
    if let Some(order) = &reason.order {
        return order.why.clone();
    }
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
    let text = match &reason.order {
        Some(order) if order.task == Task::Revise => {
            format!("{} did not accept your work:\n\n{}\n", order.by, order.detail)
        }
        _ => format!(
            "Your last result is stale: {}. Do the work again on this snapshot.\n",
            describe(reason, "you")
        ),
    };
    Feedback { text, moved: reason.moved.iter().filter_map(file_of).collect() }
}

fn explain(text: String, finding: &Finding) -> String {
    let by = finding.by.as_ref().map(|by| format!(" (by {by})")).unwrap_or_default();
    let detail = finding.detail.as_ref().map(|detail| format!("{}\n", detail.trim_end())).unwrap_or_default();
    format!("{text}\n{}: {}{by}\n{detail}Next: {}\n", finding.code, finding.message, finding.fix)
}
