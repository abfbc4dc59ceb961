//! One report out of many.

use std::collections::{BTreeSet, HashSet};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::state::receipts::{Binding, Receipt, Strength, Tool};
use sameworld_core::state::rulings::{Cited, Dispute, Ruling};
use sameworld_core::text::{count, join, list, short_digest, shorten};
use sameworld_core::{Error, Result, spelled_enum};
use serde::{Deserialize, Serialize};

use crate::anchor::{Anchored, Unfounded};
use crate::merge::{self, Member};
use crate::report::{Claim, Level, Outcome as TestOutcome, Place, Report, Stance, Test};
use crate::rulings::apply_rulings;
use crate::settle::settle;

const LISTED: usize = 3;

spelled_enum! {
    pub enum Outcome {
        /// Every report is current and whole, and none of their findings stands.
        Clean = "clean",
        Findings = "findings",
        /// A report is missing, out of date or faulty, so there may be more than is listed.
        Incomplete = "incomplete",
        /// The contract snapshot and the code disagree.
        Stopped = "stopped",
    }
}

spelled_enum! {
    #[derive(Default)]
    pub enum Standing {
        #[default]
        Confirmed = "confirmed",
        Disputed = "disputed",
        /// A tie.
        Open = "open",
        Refuted = "refuted",
    }
}

spelled_enum! {
    #[derive(Default)]
    pub enum Confidence {
        #[default]
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

spelled_enum! {
    /// Whether a report is about the tree in question.
    pub enum ReportStatus {
        Current = "current",
        /// About another version, but its findings on unchanged files count.
        CarriedOver = "carried_over",
        SetAside = "set_aside",
    }
}

/// The findings of all reports about one tree, merged and weighed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Arbitration {
    /// It lets a saved report be told from the code beside it.
    format: String,
    pub outcome: Outcome,
    pub tree: TreeId,
    pub consistency: Consistency,
    /// How the code departs from its contract snapshot.
    pub departures: Vec<String>,
    pub reports: Vec<SourceStatus>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Consistency {
    pub current: usize,
    pub reports: usize,
    pub share: Option<f64>,
}

/// One source, and what became of its report.
#[derive(Debug, Serialize, Deserialize)]
pub struct SourceStatus {
    pub source: String,
    pub status: ReportStatus,
    /// Why it is not current.
    pub reason: Option<String>,
    pub renew: String,
    pub gaps: Vec<String>,
    pub unfounded: Vec<Unfounded>,
    pub receipt: Option<Receipt>,
}

/// One flaw, with all that is said for and against it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub status: Standing,
    pub confidence: Confidence,
    pub reason: String,
    pub level: Level,
    pub place: Option<Place>,
    pub rule: Option<String>,
    pub cwes: BTreeSet<u32>,
    pub message: String,
    pub sources: Vec<SourceClaim>,
    pub disputes: Vec<Objection>,
    #[serde(skip)]
    pub is_ruled: bool,
}

/// One source's claim about a finding.
#[derive(Debug, Serialize, Deserialize)]
pub struct SourceClaim {
    pub source: String,
    pub receipt: u64,
    pub agent: AgentId,
    pub strength: Strength,
    pub stance: Stance,
    pub rule: Option<String>,
    pub message: String,
    #[serde(skip)]
    fingerprint: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Objection {
    pub by: AgentId,
    pub grounds: String,
}

/// What a report says about the current tree.
pub struct SourceReport {
    source: String,
    receipt: u64,
    agent: AgentId,
    tools: Vec<Tool>,
    pub(crate) strength: Strength,
    /// Sources that have one of these in common count once.
    pub(crate) inputs: BTreeSet<String>,
    pub(crate) claims: Vec<Anchored>,
    tests: Vec<Test>,
}

impl SourceReport {
    pub fn new(receipt: &Receipt, report: Option<Report>, claims: Vec<Anchored>) -> Self {
        let (based_on, tests) = report.map(|report| (report.based_on, report.tests)).unwrap_or_default();
        let bare_name = |source: &String| {
            format!("input {}", source.split_once(':').map_or(source.as_str(), |(_, name)| name))
        };
        let sources = [&receipt.source].into_iter().chain(&receipt.based_on).chain(&based_on);
        let mut inputs: BTreeSet<String> = sources.map(bare_name).gather();
        inputs.extend(receipt.report.iter().map(|report| format!("report {}", report.sha256)));
        inputs.extend(receipt.tools.first().map(|tool| format!("tool {}", tool.name.to_lowercase())));
        if receipt.binding == Binding::Declared && receipt.agent.is_agent() {
            inputs.insert(format!("input {}", receipt.agent.family()));
        }
        let Receipt { source, seq, agent, tools, strength, .. } = receipt.clone();
        Self { source, receipt: seq, agent, tools, strength, inputs, claims, tests }
    }

    pub(crate) fn is_ruff(&self) -> bool {
        self.tools.iter().any(|tool| tool.name.eq_ignore_ascii_case("ruff"))
    }

    /// A test that passes refutes those who say that it fails.
    fn answer(&mut self, blamed: &HashSet<String>) {
        let with =
            |outcome| self.tests.iter().filter(move |test| test.outcome == outcome).map(|test| &test.id);
        let failed: HashSet<&String> = with(TestOutcome::Failed).collect();
        for id in with(TestOutcome::Passed).filter(|id| blamed.contains(*id) && !failed.contains(id)) {
            let said = Claim::saying(&format!("the test {id} passes"));
            let claim = Claim { rule: Some(id.clone()), stance: Stance::Refute, ..said };
            self.claims.push(Anchored { claim, fingerprint: short_digest(&[id]) });
        }
    }
}

impl SourceStatus {
    pub fn is_whole(&self) -> bool {
        self.status == ReportStatus::Current && self.gaps.is_empty() && self.unfounded.is_empty()
    }

    /// What is wrong with it, in words.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let unfounded = (!self.unfounded.is_empty()).then(|| {
            let reasons = list(self.unfounded.iter().map(|claim| &claim.reason), LISTED);
            format!("{} left out: {reasons}", count(self.unfounded.len(), "unfounded finding"))
        });
        let gaps = (!self.gaps.is_empty()).then(|| list(&self.gaps, LISTED));
        self.reason.clone().into_iter().chain(gaps).chain(unfounded)
    }
}

impl Finding {
    /// Its place and rule.
    pub fn title(&self) -> String {
        let kind = self.rule.clone().or_else(|| self.cwes.first().map(|cwe| format!("CWE-{cwe}")));
        join(self.place.iter().map(Place::to_string).chain(kind), " ")
    }

    pub(crate) fn fingerprints(&self) -> impl Iterator<Item = &str> {
        self.confirming().map(|claim| claim.fingerprint.as_str())
    }

    fn confirming(&self) -> impl Iterator<Item = &SourceClaim> {
        self.sources.iter().filter(|claim| claim.stance == Stance::Confirm)
    }

    pub fn cite(&self) -> Cited {
        Cited {
            id: self.id.clone(),
            fingerprints: self.fingerprints().chain([self.id.as_str()]).map(str::to_owned).collect(),
            summary: format!("{} {}", self.title(), shorten(&self.message, 120)).trim().to_owned(),
            authors: self.confirming().map(|claim| claim.agent.clone()).collect(),
        }
    }
}

impl Arbitration {
    pub fn stopped(tree: TreeId, departures: Vec<String>) -> Self {
        Self { outcome: Outcome::Stopped, departures, ..Self::new(tree, Vec::new(), Vec::new(), &[], &[]) }
    }

    pub fn new(
        tree: TreeId,
        reports: Vec<SourceStatus>,
        mut current: Vec<SourceReport>,
        disputes: &[Dispute],
        rulings: &[Ruling],
    ) -> Self {
        let placeless = current.iter().flat_map(|it| &it.claims).filter(|it| it.claim.place.is_none());
        let blamed: HashSet<String> = placeless.filter_map(|anchored| anchored.claim.rule.clone()).collect();
        current.iter_mut().for_each(|report| report.answer(&blamed));

        let groups = merge::group(&current).into_iter();
        let mut findings: Vec<Finding> = groups.filter_map(|members| finding(&current, members)).collect();
        apply_rulings(&mut findings, disputes, rulings, &tree);
        findings.sort_with(|a, b| {
            (a.status, &a.place, &a.rule, &a.id).cmp(&(b.status, &b.place, &b.rule, &b.id))
        });

        let counted = reports.iter().filter(|report| report.status == ReportStatus::Current).count();
        let share = (!reports.is_empty()).then(|| counted as f64 / reports.len() as f64);
        let outcome = if reports.is_empty() || !reports.iter().all(SourceStatus::is_whole) {
            Outcome::Incomplete
        } else if findings.iter().any(|finding| finding.status != Standing::Refuted) {
            Outcome::Findings
        } else {
            Outcome::Clean
        };
        let consistency = Consistency { current: counted, reports: reports.len(), share };
        let format = "arbitration".to_owned();
        Self { format, outcome, tree, consistency, departures: Vec::new(), reports, findings }
    }

    /// By its id, or by the id that it had when other sources reported it.
    pub fn find(&self, id: &str) -> Result<&Finding> {
        let id = &id.trim().to_lowercase();
        let is_named =
            |finding: &&Finding| finding.id == *id || finding.fingerprints().any(|print| print == id);
        self.findings.iter().find(is_named).ok_or_else(|| {
            Error::not_found(format!("no current report has the finding `{}`", shorten(id, 40)))
                .hint("`sameworld arbitrate` lists the findings; those of a run need its --world")
        })
    }

    pub fn with_status(&self, status: Standing) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.status == status)
    }

    /// The share of current reports, and the findings by status.
    pub fn headline(&self) -> String {
        let Consistency { current, reports, share } = self.consistency;
        let share = match share {
            Some(share) => (share * 100.0).floor(),
            None if self.outcome == Outcome::Stopped => {
                return "The code and its contract snapshot disagree.".to_owned();
            }
            None => return "There is no report.".to_owned(),
        };
        let tally = |status: &Standing| {
            Some(self.with_status(*status).count()).filter(|n| *n > 0).map(|n| format!("{n} {status}"))
        };
        let tallies = join(Standing::ALL.iter().filter_map(tally), ", ");
        let tallies = if tallies.is_empty() { "none" } else { &tallies };
        format!(
            "{current} of {} about this version ({share}%). Findings: {tallies}.",
            count(reports, "report")
        )
    }
}

fn finding(current: &[SourceReport], mut members: Vec<Member>) -> Option<Finding> {
    let claim = |&(source, index): &Member| &current[source].claims[index].claim;
    members.sort_on(|member| (claim(member).stance, std::cmp::Reverse(current[member.0].strength), *member));
    let side = |stance| members.iter().filter(move |member| claim(member).stance == stance);
    let sources = |stance| side(stance).map(|&(source, _)| &current[source]).collect();
    let settled = settle(sources(Stance::Confirm), sources(Stance::Refute))?;

    let source_claim = |member: &Member| {
        let (SourceReport { source, receipt, agent, strength, claims, .. }, said) =
            (&current[member.0], claim(member));
        SourceClaim {
            source: source.clone(),
            receipt: *receipt,
            agent: agent.clone(),
            strength: *strength,
            stance: said.stance,
            rule: said.rule.clone(),
            message: said.message.clone(),
            fingerprint: claims[member.1].fingerprint.clone(),
        }
    };
    let (lead, sources): (_, Vec<SourceClaim>) =
        (claim(members.first()?), members.iter().map(source_claim).collect());
    Some(Finding {
        id: sources.first()?.fingerprint.clone(),
        level: side(Stance::Confirm).map(|member| claim(member).level).max()?,
        place: lead.place.clone(),
        rule: side(Stance::Confirm).find_map(|member| claim(member).rule.clone()),
        cwes: side(Stance::Confirm).flat_map(|member| claim(member).cwes.iter().copied()).gather(),
        message: lead.message.clone(),
        sources,
        ..settled
    })
}
