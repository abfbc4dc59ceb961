//! "Done": a stop is refused while the agent's own work is not in order.

use std::collections::BTreeSet;
use std::rc::Rc;

use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::names::Name;
use sameworld_core::policy::{Mode, Policy};
use sameworld_core::proposal::Proposal;
use sameworld_core::state::obligations::NoticeCode;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::work::{Act, Mark, MarkState, Note, Party, Presence};
use sameworld_core::{Result, limits};
use sameworld_guard::authors::Authorship;
use sameworld_guard::stake::{Relation, is_setup_file};
use sameworld_repo::Snapshot;
use sameworld_repo::process::Leash;

use super::visit::{Place, Visit};
use super::{Answer, Guard};
use crate::checks::{CheckRequest, Reuse};
use crate::evidence::Desk;
use crate::{Examined, Site};

/// The working tree's changes, sorted by whose they are.
#[derive(Default)]
struct Shares {
    own: Vec<FileChange>,
    /// Another party is at work here too, so a failure need not be this agent's.
    is_shared: bool,
}

impl Guard<'_> {
    /// With `is_final` unset, it only judges: the agent reports now and stops later.
    pub fn stop(&mut self, is_final: bool, leash: &Leash) -> Result<Answer> {
        let agent = &self.agent.clone();
        let Some(member) = self.world.inspect(|ledger, _| ledger.state().member(agent))? else {
            return Ok(Answer::default());
        };
        if is_final {
            self.end_calls()?;
        }
        let mut answer = Answer::default();
        for place in self.places()? {
            answer.refusal =
                answer.refusal.or(self.judge_work(&place, leash)?.filter(|verdict| !verdict.is_accepted()));
        }
        if let Some(verdict) = answer.refusal.take_if(|_| member.holds >= limits::HELD_STOPS) {
            let why = list(verdict.findings().map(|finding| &finding.message), 3);
            answer.warnings.push(format!(
                "sameworld let {agent} stop after {} refusals, but its work is not done: {why}",
                member.holds
            ));
        }
        self.at(&Rc::clone(&self.home), |visit| {
            let is_enforced =
                visit.state().policy()?.gate.mode == Mode::Enforce && !visit.state().is_observing()?;
            // It is about to report work that is no longer there.
            let is_misled =
                visit.state().notices(agent)?.iter().any(|notice| notice.code == NoticeCode::Undone);
            if is_final
                && is_enforced
                && is_misled
                && answer.refusal.is_none()
                && member.holds < limits::HELD_STOPS
            {
                answer.context = visit.deliver()?;
            }
            if answer.refusal.is_some() || !answer.context.is_empty() {
                visit.note(Note::Held);
            } else if is_final {
                visit.note(Note::Done);
                visit.note(Note::Presence(if agent.subagent().is_some() {
                    Presence::Left
                } else {
                    Presence::Idle
                }));
            }
            Ok(())
        })?;
        Ok(answer)
    }

    /// `None` if the agent has changed nothing there.
    fn judge_work(&mut self, place: &Place, leash: &Leash) -> Result<Option<Verdict>> {
        let agent = &self.agent;
        if self.world.inspect(|ledger, _| ledger.state().touched(agent, &place.id))?.is_empty() {
            return Ok(None);
        }
        let scan = self.scan(place)?;
        let (act, base, policy) = self.at(place, |visit| {
            visit.survey(&scan)?;
            let act = Act {
                name: "stop".to_owned(),
                files: visit.own_files()?,
                stale: visit.debts(|_| true)?,
                ..Act::default()
            };
            Ok((act, visit.seat(visit.agent)?.base, visit.state().policy()?))
        })?;
        let findings = match base.or(scan.commit) {
            Some(base)
                if policy.checks.values().any(|check| check.required || !check.protect.0.is_empty()) =>
            {
                self.run_checks(place, &base, &policy, leash)?
            }
            _ => None,
        };
        let mut examined = Examined::default();
        if let Some(findings) = findings {
            let (reviews, failures): (Vec<_>, _) = findings.into_iter().partition(needs_review);
            let (protected, lost_tests) =
                reviews.into_iter().partition(|finding| finding.code == Code::ProtectedPath);
            let evidence =
                Judgement::checked(Layer::Evidence, failures, Decision::Repair).with_review(lost_tests);
            examined = Examined { protected, evidence, ..examined };
        }
        self.at(place, |visit| visit.submit(act, &Proposal::default(), &examined)).map(Some)
    }

    /// `None` if nothing of the agent's is left in the tree.
    fn run_checks(
        &mut self,
        place: &Place,
        base: &str,
        policy: &Policy,
        leash: &Leash,
    ) -> Result<Option<Vec<Finding>>> {
        let desk =
            Desk::around(&place.tree.top, &Site { store: self.store.clone(), policy_file: None }, policy)?;
        let (repository, agent) = (&desk.repository, self.agent.clone());
        let (base, current) =
            (repository.snapshot(base).or_else(|_| repository.snapshot("HEAD"))?, desk.snapshot(policy)?);
        let changes = repository.changes(&base.tree, &current.tree, &agent)?;
        let Shares { own, is_shared } = self.at(place, |visit| visit.shares(changes))?;
        if own.is_empty() {
            return Ok(None);
        }
        let names: Vec<Name> =
            policy.checks.iter().filter(|(_, check)| check.required).map(|(name, _)| name.clone()).collect();
        let mut examine = |snapshot: &Snapshot, base: Option<&Snapshot>| -> Result<Vec<Finding>> {
            let request = CheckRequest { agent: &agent, names: &names, snapshot, base, reuse: Reuse::Any };
            let mut examination = self.world.check(&desk, &request, leash)?;
            // A stored failure is worded differently, and a refusal must be the same on a retry.
            if examination.verdict.findings().next().is_some()
                && examination.receipts.iter().any(|used| !used.reused)
            {
                examination = self.world.check(&desk, &request, leash)?;
            }
            Ok(examination.verdict.findings().cloned().collect())
        };
        if !is_shared {
            let own: BTreeSet<String> = own.iter().map(|change| format!("file:{}", change.path)).collect();
            let mut findings = examine(&current, Some(&base))?;
            findings.retain(|finding| finding.code != Code::ProtectedPath || own.contains(&finding.subject));
            return Ok(Some(findings));
        }
        let failing = |findings: Vec<Finding>| -> BTreeSet<String> {
            let is_failing = |name: &&Name| {
                findings
                    .iter()
                    .any(|it| [format!("check:{name}"), Receipt::source_of_check(name)].contains(&it.subject))
            };
            names
                .iter()
                .filter(is_failing)
                .flat_map(|name| [format!("check:{name}"), Receipt::source_of_check(name)])
                .collect()
        };
        let mut findings =
            examine(&repository.commit_changes(&base, &own, &agent, "One agent's changes")?, Some(&base))?;
        if !findings.iter().all(needs_review) {
            let (now, before) = (failing(examine(&current, None)?), failing(examine(&base, None)?));
            findings.retain(|it| {
                needs_review(it) || (now.contains(&it.subject) && !before.contains(&it.subject))
            });
        }
        Ok(Some(findings))
    }
}

fn needs_review(finding: &Finding) -> bool {
    matches!(finding.code, Code::ProtectedPath | Code::TestCountFell | Code::TestsSkipped)
}

impl Visit<'_, '_> {
    /// The files that the agent has changed since it was last done, and not committed.
    fn own_files(&self) -> Result<Vec<RepoPath>> {
        let mut files = Vec::new();
        for (path, _) in self
            .state()
            .touched(self.agent, &self.place.id)?
            .into_iter()
            .filter(|_| !self.place.tree.is_integrating())
        {
            let marks = self.state().file(&self.place.id, &path)?.unwrap_or_default().marks;
            files.extend(
                marks
                    .iter()
                    .any(|mark| mark.by.is(self.agent) && mark.state == MarkState::Uncommitted)
                    .then_some(path),
            );
        }
        Ok(files)
    }

    fn shares(&self, changes: Vec<FileChange>) -> Result<Shares> {
        let mut shares = Shares::default();
        for change in changes {
            let record = self.state().file(&self.place.id, &change.path)?.unwrap_or_default();
            let (mut own, mut has_others) = (BTreeSet::<&Party>::new(), false);
            for mark in &record.marks {
                match self.relation(&mark.by)? {
                    Relation::Own | Relation::Doubtful { .. } => drop(own.insert(&mark.by)),
                    // A person's new file is more often the task than a rival.
                    Relation::Person => {
                        has_others |=
                            mark.is_open() && change.before.is_some() && !is_setup_file(&change.path)
                    }
                    _ => has_others = true,
                }
            }
            if own.is_empty() {
                shares.is_shared |= has_others;
                continue;
            }
            let (old, new) =
                (self.place.text_of(change.before.as_ref())?, self.place.versions.load(&record.version));
            let marks: Vec<&Mark> = record.marks.iter().collect();
            let part = Authorship::trace(&old, &new, &new, &marks).only(|party| own.contains(party), true);
            shares.is_shared |= has_others && part.version != new.version;
            match part.bytes() {
                _ if part.version == new.version => shares.own.push(change),
                Some(bytes) if part.version != old.version => {
                    let mode = change.after.as_ref().map_or("100644", |version| &version.mode).to_owned();
                    let after =
                        Some(FileVersion { mode, hash: self.place.tree.store_blob(&change.path, bytes)? });
                    shares.own.push(FileChange { after, ..change });
                }
                _ => {}
            }
        }
        Ok(shares)
    }
}
