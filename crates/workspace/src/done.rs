//! "Done": a stop is refused while the agent's own work is not in order.

use std::collections::BTreeSet;
use std::rc::Rc;

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::names::Name;
use sameworld_core::policy::{Mode, Policy};
use sameworld_core::proposal::{HookCall, Proposal};
use sameworld_core::state::obligations::NoticeCode;
use sameworld_core::state::unfinished::Stage;
use sameworld_core::text::{list, printable};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::work::{AgentCheckout, Mark, MarkState, Note, Party, Presence};
use sameworld_core::{Error, Result, limits};
use sameworld_engine::unfinished::{self, is_excusable};
use sameworld_engine::{PrecomputedLayers, Site};
use sameworld_git::{Repository, Snapshot, WorkTree};
use sameworld_ownership::authors::Authorship;
use sameworld_ownership::text::Text;
use sameworld_ownership::uncommitted::{Relation, presence};
use sameworld_sandbox::process::CancelToken;
use sameworld_verify::checks::{self, CheckRequest, Reuse, interrupted, is_failure_of_base, judgement_of};
use sameworld_verify::evidence::CheckedSource;

use super::attribution::has_missed_survey;
use super::live_checkout::LiveCheckout;
use super::transaction::WorkspaceTxn;
use super::{Answer, Guard};

const FAILS_ANYWAY: &str = "it fails without your changes too. Mend it if that is your task, and else say that it fails. It runs in a \
    private checkout, so its dependencies need `setup` or `link` in the policy";

const FAILS_TOGETHER: &str = "your changes pass alone, and so do the others' in this folder, but not both together. `git diff` shows \
    theirs. Make yours fit, or say that it fails";

/// The working tree's changes, sorted by whose they are.
#[derive(Default)]
struct Shares {
    own: Vec<FileChange>,
    /// What takes those out of the working tree.
    without_own: Vec<FileChange>,
    /// What its merges brought. That must pass the checks, but asking for its approval is left to `land`.
    merged: Vec<FileChange>,
    /// Another party is at work here too, so a failure need not be this agent's.
    is_shared: bool,
    /// A person has new files here. They are more often the task than a rival.
    has_new_files: bool,
    /// The files in which its lines cannot be told from another's, so that both are checked.
    entangled: Vec<RepoPath>,
    /// Those in which it is not known who made the change.
    doubtful: Vec<RepoPath>,
}

/// What the checks hold against an agent.
#[derive(Default)]
struct Faults {
    findings: Vec<Finding>,
    /// Some check fails because of its changes.
    is_own_doing: bool,
}

impl Faults {
    fn precomputed(self) -> PrecomputedLayers {
        let (reviews, failures): (Vec<_>, _) = self.findings.into_iter().partition(Finding::needs_review);
        let (protected, lost_tests) = reviews.into_iter().partition(|it| it.code == Code::ProtectedPath);
        PrecomputedLayers {
            protected,
            evidence: judgement_of(failures, true).with_review(lost_tests),
            ..PrecomputedLayers::default()
        }
    }

    fn unfinished() -> Self {
        let error =
            Error::input(format!("a stop has {} minutes for them", limits::STOP_CHECKS.as_secs() / 60));
        Self::unchecked(
            &error.hint("run `sameworld check`, whose results count here, and stop once it passes"),
        )
    }

    fn unchecked(cause: &Error) -> Self {
        let message = format!("the required checks did not run to their end: {}", cause.message);
        let fix = cause.hint.as_deref().unwrap_or("mend that, or say that your work is unchecked");
        Self {
            findings: vec![Finding::new(Code::CheckFailed, "layer:evidence", message, fix)],
            is_own_doing: false,
        }
    }
}

impl Guard<'_> {
    /// With `is_final` unset, it only judges: the agent reports now and stops later.
    pub fn stop(&mut self, is_final: bool, cancel_token: &CancelToken) -> Result<Answer> {
        let agent = &self.agent.clone();
        let Some(member) = self.world.inspect(|ledger, _| ledger.state().member(agent))? else {
            return Ok(Answer::default());
        };
        if is_final {
            self.end_calls()?;
        }
        let said = self.world.inspect(|ledger, _| ledger.state().unfinished_of(agent))?;
        let reason = said.filter(|it| it.stage == Stage::Announced).map(|it| it.reason);
        let (mut answer, mut patience, mut excused) = (Answer::default(), 0, None);
        let checkouts = self.used_checkouts()?;
        self.take_over_branches(&checkouts)?;
        for checkout in checkouts {
            match self.judge_work(&checkout, cancel_token)? {
                Some((verdict, _)) if reason.is_some() && is_excusable(&verdict) => excused = Some(verdict),
                Some((verdict, holds)) if !verdict.is_accepted() && holds >= patience => {
                    (answer.refusal, patience) = (Some(verdict), holds);
                }
                _ => {}
            }
        }
        let let_go = answer.refusal.take_if(|_| member.holds >= patience);
        if let Some(verdict) = &let_go {
            let why = list(verdict.findings().map(|it| format!("{} ({})", it.message, it.fix)), 3);
            answer.warnings.push(format!("sameworld let {agent} stop, but its work is not done: {why}"));
        }
        let is_unfinished = let_go.is_some() || excused.is_some();
        let reason = reason.filter(|_| is_unfinished);
        answer.context = self.at(&Rc::clone(&self.home), |txn| {
            let mut context = Vec::new();
            let is_enforced =
                txn.state().policy()?.gate.mode == Mode::Enforce && !txn.state().is_observing()?;
            // It is about to report work that is no longer there.
            let is_misled =
                txn.state().notices(agent)?.iter().any(|notice| notice.code == NoticeCode::Undone);
            if is_final
                && is_enforced
                && is_misled
                && answer.refusal.is_none()
                && member.holds < limits::HELD_STOPS
            {
                context = txn.deliver()?;
            }
            if answer.refusal.is_some() || !context.is_empty() {
                txn.note(Note::Held);
            } else if is_final {
                if let Some(to) = txn.parent_of(agent)?.filter(|_| is_unfinished) {
                    txn.note(Note::HandedOver { to });
                }
                // Without `Done`, its next stop is judged for this work too.
                match &reason {
                    Some(reason) => unfinished::record(txn.ledger, agent, Stage::Stopped, reason.clone())?,
                    None => txn.note(Note::Done),
                }
                if !is_unfinished {
                    unfinished::close(txn.ledger, agent)?;
                }
                txn.note(Note::Presence(if agent.subagent().is_some() {
                    Presence::Left
                } else {
                    Presence::Idle
                }));
            }
            Ok(context)
        })?;
        if let Some(reason) =
            reason.filter(|_| is_final && answer.refusal.is_none() && answer.context.is_empty())
        {
            let failures = excused.iter().chain(&let_go).flat_map(Verdict::findings).map(|it| &it.message);
            answer.warnings.push(format!(
                "sameworld: {agent} stopped, and its work is not done: {}. Its reason: {}",
                list(failures, 3),
                printable(&reason)
            ));
        }
        Ok(answer)
    }

    /// `None` if the agent has changed nothing there. With the verdict comes how often it may hold the agent.
    fn judge_work(
        &mut self,
        checkout: &LiveCheckout,
        cancel_token: &CancelToken,
    ) -> Result<Option<(Verdict, u32)>> {
        let agent = &self.agent;
        let has_worked = self.world.inspect(|ledger, _| {
            Ok(!ledger.state().touched(agent, &checkout.id)?.is_empty()
                || ledger.state().seat(agent, &checkout.id)?.is_some_and(|seat| {
                    seat.has_integrated || seat.may_have_changed || !seat.moved.is_empty()
                })
                || has_missed_survey(ledger, agent, &checkout.id)?)
        })?;
        if !has_worked {
            return Ok(None);
        }
        let scan = self.scan(checkout);
        if let Ok(scan) = &scan {
            self.at(checkout, |txn| txn.survey(scan))?;
            if self.world.policy_in_force()?.checks.values().any(|check| check.required) {
                self.find_committed_work(checkout)?;
            }
        }
        let (act, seat, policy) = self.at(checkout, |txn| {
            let act = HookCall {
                name: "stop".to_owned(),
                files: txn.own_files()?,
                stale: txn.debts(|_| true)?,
                ..HookCall::default()
            };
            Ok((act, txn.seat(txn.agent)?, txn.state().policy()?))
        })?;
        let start = scan.map(|scan| scan.commit.map(|head| seat.base.clone().unwrap_or(head)));
        let markers = match &start {
            Ok(Some(start)) => self.markers_left(checkout, &seat, start)?,
            _ => Vec::new(),
        };
        let faults = match start {
            _ if !policy.checks.values().any(|check| check.required) => None,
            Ok(None) => None,
            Ok(Some(start)) => match self.faults(checkout, &start, &seat, &policy, cancel_token) {
                Err(error) if error.message == interrupted().message => Some(Faults::unfinished()),
                faults => faults?,
            },
            Err(error) => Some(Faults::unchecked(&error)),
        };
        // An agent may stop in the middle of a merge to ask which side is right.
        let is_own_doing = faults.as_ref().is_some_and(|faults| faults.is_own_doing)
            || (!markers.is_empty() && !checkout.tree.is_integrating());
        let mut precomputed = faults.map_or_else(PrecomputedLayers::default, Faults::precomputed);
        if !markers.is_empty() {
            precomputed.history = Judgement::checked(Layer::History, markers, Decision::Repair);
        }
        self.at(checkout, |txn| {
            let verdict = txn.submit(act.clone(), &Proposal::default(), &precomputed)?;
            let is_mendable = is_own_doing || verdict.findings().any(|it| it.code == Code::StaleRead);
            let patience = match is_mendable {
                _ if txn.is_out_of_calls(&policy)? => 0,
                true => limits::HELD_STOPS,
                false => limits::HELD_STOPS_BRIEFLY,
            };
            Ok(Some((verdict, patience)))
        })
    }

    /// `None` if nothing of the agent's was there to check.
    fn faults(
        &mut self,
        checkout: &LiveCheckout,
        start: &CommitId,
        seat: &AgentCheckout,
        policy: &Policy,
        cancel_token: &CancelToken,
    ) -> Result<Option<Faults>> {
        let top = &checkout.tree.top;
        let source = CheckedSource::around(top, &Site::find(top, Some(&self.store))?, policy)?;
        let mut faults = self.run_checks(checkout, &source, start, policy, cancel_token)?;
        let elsewhere = self.failures_on_branches(checkout, &source, seat, faults.is_some(), cancel_token)?;
        if !elsewhere.is_empty() {
            faults.get_or_insert_default().findings.extend(elsewhere);
        }
        Ok(faults)
    }

    /// `None` if nothing of the agent's is left in the tree.
    fn run_checks(
        &mut self,
        checkout: &LiveCheckout,
        checked_source: &CheckedSource,
        start: &CommitId,
        policy: &Policy,
        cancel_token: &CancelToken,
    ) -> Result<Option<Faults>> {
        let (repository, agent) = (&checked_source.repository, self.agent.clone());
        let (base, current) = (repository.base_of_turn(start)?, checked_source.snapshot(policy)?);
        let changes = repository.changes(&base.tree, &current.tree, &agent)?;
        let Shares { own, without_own, merged, is_shared, has_new_files, entangled, doubtful } =
            self.at(checkout, |txn| txn.shares(repository, changes.clone()))?;
        if own.is_empty() && merged.is_empty() {
            return Ok(None);
        }
        let names: Vec<Name> =
            policy.checks.iter().filter(|(_, check)| check.required).map(|(name, _)| name.clone()).collect();
        let mut examine = |snapshot: &Snapshot, base: Option<&Snapshot>| -> Result<Vec<Finding>> {
            let request = CheckRequest { agent: &agent, names: &names, snapshot, base, reuse: Reuse::Any };
            let mut examination = checks::check(self.world, checked_source, &request, cancel_token)?;
            // A stored failure is worded differently, and a refusal must be the same on a retry.
            if examination.verdict.findings().next().is_some()
                && examination.receipts.iter().any(|used| !used.reused)
            {
                examination = checks::check(self.world, checked_source, &request, cancel_token)?;
            }
            Ok(examination.verdict.findings().cloned().collect())
        };
        let is_alone = !is_shared && !has_new_files;
        let tree = if is_alone {
            current.clone()
        } else {
            repository.commit_changes(&base, &[&own[..], &merged].concat(), &agent, "One agent's changes")?
        };
        let own: BTreeSet<String> = own.iter().map(|change| format!("file:{}", change.path)).gather();
        let (mut findings, failures): (Vec<_>, Vec<_>) =
            examine(&tree, Some(&base))?.into_iter().partition(Finding::needs_review);
        findings.retain(|finding| match finding.code {
            Code::ProtectedPath => own.contains(&finding.subject),
            _ => !own.is_empty(),
        });
        let mut is_own_doing = false;
        if !failures.is_empty() {
            let subjects =
                |findings: Vec<Finding>| findings.into_iter().map(|it| it.subject).gather::<BTreeSet<_>>();
            let (now, before) = (subjects(examine(&current, None)?), subjects(examine(&base, None)?));
            for mut failure in failures.into_iter().filter(|it| now.contains(&it.subject)) {
                let is_old = before.contains(&failure.subject);
                let is_only_old = is_old && is_failure_of_base(&failure);
                if is_only_old {
                    failure.fix = FAILS_ANYWAY.to_owned();
                } else if !entangled.is_empty() {
                    failure.fix = format!(
                        "your lines in {} adjoin another party's, so the check ran with both; `sameworld blame` says whose. \
                         Mend it if the fault is in yours, and else say that it fails",
                        list(&entangled, 8)
                    );
                }
                if !is_old && !doubtful.is_empty() {
                    failure.fix += &format!(
                        ". {} changed while your command ran; if that was not your doing, say that it fails",
                        list(&doubtful, 8)
                    );
                }
                is_own_doing |= !is_old && entangled.is_empty() && doubtful.is_empty();
                findings.extend((!is_only_old || !is_shared).then_some(failure));
            }
        } else if tree.tree != current.tree && !without_own.is_empty() {
            let mut joint = examine(&current, None)?;
            if !joint.is_empty() {
                let others =
                    repository.commit_changes(&current, &without_own, &agent, "The others' changes")?;
                let theirs = examine(&others, None)?;
                joint.retain(|it| theirs.iter().all(|other| other.subject != it.subject));
            }
            findings.extend(joint.into_iter().map(|it| Finding { fix: FAILS_TOGETHER.to_owned(), ..it }));
        }
        Ok(Some(Faults { findings, is_own_doing }))
    }
}

impl WorkspaceTxn<'_, '_> {
    /// The files that the agent has changed since it was last done, and not committed.
    fn own_files(&self) -> Result<Vec<RepoPath>> {
        let mut files = Vec::new();
        for (path, _) in self
            .state()
            .touched(self.agent, &self.checkout.id)?
            .into_iter()
            .filter(|_| !self.lookups.is_integrating())
        {
            let marks = self.state().file(&self.checkout.id, &path)?.unwrap_or_default().marks;
            files.extend(
                marks
                    .iter()
                    .any(|mark| mark.by.is(self.agent) && mark.state == MarkState::Uncommitted)
                    .then_some(path),
            );
        }
        Ok(files)
    }

    /// Whether a budget is empty that counts the calls by which it would mend anything.
    fn is_out_of_calls(&self, policy: &Policy) -> Result<bool> {
        let one = "1".parse()?;
        for (name, budget) in &policy.budgets {
            if budget
                .counts
                .iter()
                .any(|pattern| ["Bash", "Edit", "Write"].iter().any(|tool| pattern.matches(tool)))
            {
                let statement = self.state().statement(policy, name, self.ledger.now())?;
                let quota = policy.quota_of(self.agent, budget);
                if statement.quotas.get(quota).unwrap_or(&statement.total).remaining < one {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn shares(&self, snapshots: &Repository, changes: Vec<FileChange>) -> Result<Shares> {
        let mut shares = Shares::default();
        // Another's breakage may be committed already.
        for (other, member) in
            self.state().members()?.into_iter().filter(|(other, _)| other.session() != self.agent.session())
        {
            shares.is_shared |= presence(&member, self.ledger.now()) != Presence::Left
                && self.state().seat(&other, &self.checkout.id)?.is_some();
        }
        let AgentCheckout { has_integrated, is_swept, .. } = self.seat(self.agent)?;
        shares.is_shared |= is_swept;
        for change in changes {
            let record = self.state().file(&self.checkout.id, &change.path)?.unwrap_or_default();
            let (mut own, mut has_others) = (BTreeSet::<&Party>::new(), false);
            for mark in &record.marks {
                match self.relation(&mark.by)? {
                    Relation::Own | Relation::Doubtful { .. } => drop(own.insert(&mark.by)),
                    Relation::Person if !mark.is_open() || self.checkout.is_setup_file(&change.path) => {}
                    Relation::Person if change.before.is_none() => shares.has_new_files = true,
                    _ => has_others = true,
                }
            }
            if own.is_empty() {
                shares.is_shared |= has_others;
                shares
                    .merged
                    .extend((has_integrated && !has_others && !record.has_open_marks()).then_some(change));
                continue;
            }
            shares.doubtful.extend(own.iter().all(|by| by.agent().is_none()).then(|| change.path.clone()));
            let old = self.lookups.text_of(&change.path, &record, change.before.as_ref());
            let new = self.checkout.recorded_text(&change.path, &record);
            let marks: Vec<&Mark> = record.marks.iter().collect();
            let authorship = Authorship::trace(&old, &new, &new, &marks);
            let part = authorship.only(|party| own.contains(party));
            if has_others && authorship.is_entangled(|party| own.contains(party)) {
                shares.entangled.push(change.path.clone());
            }
            shares.is_shared |= has_others && (part.version != new.version || new.is_opaque());
            let stored = |text: &Text| -> Result<Option<FileVersion>> {
                let Some(bytes) = text.bytes() else { return Ok(None) };
                let mode = change.after.as_ref().map_or("100644", |version| &version.mode).to_owned();
                let store = |tree: &WorkTree| tree.store_blob_in(snapshots, &change.path, bytes);
                let hash = self.lookups.ask(("snapshot", &change.path, &text.version), store)?;
                Ok(Some(FileVersion { mode, hash }))
            };
            if part.version == new.version {
                shares.without_own.push(change.reversed());
                shares.own.push(change);
            } else if part.bytes().is_some() && part.version != old.version {
                let rest = stored(&authorship.only(|party| !own.contains(party)))?;
                shares.without_own.push(FileChange { after: rest, ..change.reversed() });
                shares.own.push(FileChange { after: stored(&part)?, ..change });
            }
        }
        Ok(shares)
    }
}
