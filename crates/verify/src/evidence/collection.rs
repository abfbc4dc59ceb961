//! Consistency first: finds each source's report about a tree, and sets the others aside.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use sameworld_contracts::snapshot::FILE_NAME as CONTRACTS;
use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::Body;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Check;
use sameworld_core::state::State;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::{list, shell_word};
use sameworld_core::verdict::Status;
use sameworld_engine::World;
use sameworld_git::Repository;
use sameworld_reports::arbitration::{Arbitration, ReportStatus as Standing, SourceReport, SourceStatus};
use sameworld_reports::report::{Claim, Level};

use super::input_changes::InputChanges;
use super::source::Files;
use super::{CheckedSource, definition_of, report_of};
use crate::checks::command_for;
use crate::contracts::{ContractCache, Examination};

/// How many of a source's newest receipts are compared with the tree, besides one on that very tree.
const COMPARED: usize = 8;
const NAMED_FILES: usize = 3;

/// A source that owes or has given a report.
struct ReportSource {
    source: String,
    /// Newest first.
    receipts: Vec<Receipt>,
    check: Option<Check>,
    renew: String,
}

/// How the code in `tree` departs from the contract snapshot in it.
pub fn departures(
    repository: &Repository,
    contract_cache: &ContractCache,
    tree: &TreeId,
) -> Result<Vec<String>> {
    if contract_cache.top_file(tree, CONTRACTS)?.is_none() {
        return Ok(Vec::new());
    }
    let mut examination = Examination::new(contract_cache, tree);
    examination.check_files(&repository.empty_tree()?, tree)?;
    Ok(examination.judgement("").result.findings.into_iter().map(|finding| finding.message).collect())
}

/// It records nothing: the same evidence always gives the same answer.
pub fn arbitrate(world: &mut World, checked_source: &CheckedSource, tree: &TreeId) -> Result<Arbitration> {
    let departures = departures(
        &checked_source.repository,
        &ContractCache::new(&checked_source.repository, &checked_source.store)?,
        tree,
    )?;
    if !departures.is_empty() {
        return Ok(Arbitration::stopped(tree.to_owned(), departures));
    }
    let (report_sources, writers, disputes, mut rulings) = world.inspect(|ledger, _| {
        let state = ledger.state();
        Ok((report_sources(state)?, writers(state)?, state.disputes()?, state.rulings()?))
    })?;
    if let Some(mut lasting) = checked_source.lasting_world()? {
        rulings.extend(lasting.inspect(|ledger, _| ledger.state().rulings())?);
    }
    let receipts = report_sources.iter().flat_map(|report_source| &report_source.receipts);
    let paths = receipts.filter_map(|receipt| receipt.report.as_ref()?.path.clone()).gather();
    let mut input_changes = InputChanges::new(&checked_source.repository, tree, writers, paths);

    let (mut reports, mut testimonies, mut listed) = (Vec::new(), Vec::new(), BTreeMap::new());
    for report_source in report_sources {
        let (mut heard, moved) = report_source.sort_out(&mut input_changes, tree)?;
        if heard.status != Standing::SetAside {
            testimonies.extend(hear(world, checked_source, &mut listed, &mut heard, &moved)?);
        }
        reports.push(heard);
    }
    Ok(Arbitration::new(tree.to_owned(), reports, testimonies, &disputes, &rulings))
}

/// How many of the receipts in these events are about `tree`.
pub fn current_among(
    world: &mut World,
    checked_source: &CheckedSource,
    tree: &TreeId,
    events: &[u64],
) -> Result<usize> {
    let mut receipts = Vec::new();
    for &seq in events {
        if let Body::Receipt(receipt) = world.event(seq)?.body {
            receipts.push(receipt);
        }
    }
    let writers = world.inspect(|ledger, _| writers(ledger.state()))?;
    let paths = receipts.iter().filter_map(|receipt| receipt.report.as_ref()?.path.clone()).gather();
    let mut input_changes = InputChanges::new(&checked_source.repository, tree, writers, paths);
    let mut is_current = |receipt| Ok(input_changes.moved(receipt)?.is_some_and(|moved| moved.is_empty()));
    receipts.iter().map(|receipt| is_current(receipt).map(usize::from)).sum()
}

fn writers(state: &State) -> Result<BTreeMap<RepoPath, AgentId>> {
    if state.run()?.is_some() { state.last_writers() } else { Ok(BTreeMap::new()) }
}

fn report_sources(state: &State) -> Result<Vec<ReportSource>> {
    let report_source = |source: String, check, renew| {
        Ok(ReportSource { receipts: state.receipts(&source)?, source, check, renew })
    };
    let checks = state.policy()?.checks.into_iter();
    let mut all: Vec<Result<ReportSource>> = checks
        .map(|(name, check)| report_source(Receipt::source_of_check(&name), Some(check), command_for(&name)))
        .collect();
    if let Some(run) = state.run()? {
        let again = format!("sameworld run {}", shell_word(&run.plan));
        all.extend(
            run.reporters
                .iter()
                .map(|node| report_source(Receipt::source_of_node(node), None, again.clone())),
        );
    }
    for source in state.sources()?.into_iter().filter(|source| source.starts_with("declared:")) {
        let renew = format!(
            "make it anew and `sameworld evidence add FILE --snapshot TREE`, or `sameworld evidence withdraw {}`",
            shell_word(&source)
        );
        all.push(report_source(source, None, renew));
    }
    all.into_iter().collect()
}

impl ReportSource {
    /// Chooses its receipt. Also returns the inputs that have changed since.
    fn sort_out(
        mut self,
        input_changes: &mut InputChanges,
        tree: &TreeId,
    ) -> Result<(SourceStatus, BTreeSet<RepoPath>)> {
        let has_reported = !self.receipts.is_empty();
        if let Some(definition) = self.check.as_ref().map(definition_of) {
            self.receipts.retain(|receipt| receipt.definition.as_ref() == Some(&definition));
        }
        let mut chosen = None;
        for (age, receipt) in self.receipts.iter().enumerate() {
            if age < COMPARED || receipt.tree == *tree {
                let moved = input_changes.moved(receipt)?;
                let is_current = moved.as_ref().is_some_and(Vec::is_empty);
                chosen = chosen.filter(|_| !is_current).or(Some((receipt.clone(), moved)));
                if is_current {
                    break;
                }
            }
        }
        let (receipt, moved) = chosen.unzip();
        let (status, reason) = match &moved {
            None if has_reported => {
                (Standing::SetAside, Some("its definition has changed since it ran".to_owned()))
            }
            None => (Standing::SetAside, Some("it has not reported".to_owned())),
            Some(None) => (Standing::SetAside, Some("it is about a tree that git no longer has".to_owned())),
            Some(Some(moved)) => self.standing(moved),
        };
        let (source, renew) = (self.source, self.renew);
        let heard =
            SourceStatus { source, status, reason, renew, gaps: Vec::new(), unfounded: Vec::new(), receipt };
        Ok((heard, moved.into_iter().flatten().flatten().collect()))
    }

    fn standing(&self, moved: &[RepoPath]) -> (Standing, Option<String>) {
        if moved.is_empty() {
            return (Standing::Current, None);
        }
        if moved.iter().any(|path| path.as_str() == CONTRACTS) {
            return (Standing::SetAside, Some("it was made under another contract snapshot".to_owned()));
        }
        let may_carry =
            |check: &Check| check.per_file && !moved.iter().any(|path| check.ruleset.covers_file(path));
        let status = if self.check.as_ref().is_some_and(may_carry) {
            Standing::CarriedOver
        } else {
            Standing::SetAside
        };
        (status, Some(format!("it is about another version: {} changed since", list(moved, NAMED_FILES))))
    }
}

/// Whatever is wrong with one report goes into `heard`, and hides no other.
fn hear(
    world: &mut World,
    checked_source: &CheckedSource,
    listed: &mut BTreeMap<TreeId, Files>,
    heard: &mut SourceStatus,
    moved: &BTreeSet<RepoPath>,
) -> Result<Option<SourceReport>> {
    let Some(receipt) = &heard.receipt else { return Ok(None) };
    let mut report = match report_of(world, receipt)? {
        Ok(report) => report,
        Err(error) => {
            (heard.status, heard.reason) = (Standing::SetAside, Some(error.into_details().message));
            return Ok(None);
        }
    };
    let mut claims = report.as_mut().map(|report| std::mem::take(&mut report.claims)).unwrap_or_default();
    heard.gaps.clone_from(&receipt.gaps);
    if report.is_none() && receipt.status == Status::Failed && receipt.gaps.is_empty() {
        let message = format!("{} {}", receipt.source, receipt.problem.as_deref().unwrap_or_default());
        claims.push(Claim {
            rule: Some(receipt.source.clone()),
            level: Level::Error,
            message,
            ..Claim::default()
        });
    }
    let files = match listed.entry(receipt.tree.clone()) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(checked_source.files(&receipt.tree)?),
    };
    let mut anchoring = files.anchor(receipt, claims)?;
    if heard.status == Standing::CarriedOver {
        let is_unchanged = |path: &str| !moved.contains(&RepoPath::from(path));
        anchoring.claims.retain(|it| it.claim.place.as_ref().is_some_and(|place| is_unchanged(&place.path)));
        report.iter_mut().for_each(|report| report.tests.clear());
    }
    heard.unfounded = anchoring.unfounded;
    Ok(Some(SourceReport::new(receipt, report, anchoring.claims)))
}
