//! Edit tools: judged before they run, and recorded after.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sameworld_core::files::{Freshness, RepoPath};
use sameworld_core::proposal::{HookCall, Proposal};
use sameworld_core::resource::Resource;
use sameworld_core::text::{digest, list, shell_operand};
use sameworld_core::time::Timestamp;
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_core::work::{Call, Claim, FileView, Party};
use sameworld_core::{Result, limits};
use sameworld_engine::PrecomputedLayers;
use sameworld_ownership::edit::Edit;
use sameworld_ownership::text::Text;
use sameworld_ownership::uncommitted::{Relation, is_by_product, is_hand_kept};

use super::ObservedFile;
use super::contracts::Audience;
use crate::live_checkout::LiveCheckout;
use crate::transaction::WorkspaceTxn;
use crate::{Answer, FileEdit, Guard, Outcome, ToolCall, by_checkout, durability, versions};

const CLAIM_POLL: Duration = Duration::from_millis(10);

type Edits = Vec<(RepoPath, Edit)>;

impl Guard<'_> {
    pub(crate) fn before_edit(&mut self, call: &ToolCall, edits: &[FileEdit]) -> Result<Answer> {
        let groups = self.sort_edits(edits);
        if groups.is_empty() {
            return self.charge(call);
        }
        for (checkout, edits) in &groups {
            self.wait_for_claims(checkout, edits)?;
            // Only before the edit can git tell whether a large file holds somebody's work.
            if edits.iter().any(|(path, _)| checkout.size_of(path) > limits::KEPT_FILE_BYTES)
                && let Ok(scan) =
                    self.scan_with(checkout, false, edits.iter().map(|(path, _)| path.clone()).collect())
            {
                self.at(checkout, |txn| txn.survey(&scan))?;
            }
        }
        let (charges, agent) = (self.charges(call)?, &self.agent.clone());
        self.world.change_with_lookups(durability(&charges), |ledger, lock| {
            let (mut begun, mut warnings) = (Vec::new(), Vec::new());
            for (index, (checkout, edits)) in groups.iter().enumerate() {
                let charges = if index + 1 == groups.len() { charges.clone() } else { Proposal::default() };
                let judge = |txn: &mut WorkspaceTxn| {
                    txn.judge_edits(call, edits, &charges).inspect(|_| warnings.append(&mut txn.warnings))
                };
                match WorkspaceTxn::run(ledger, lock, checkout, agent, judge)? {
                    (verdict, _) if !verdict.is_accepted() => return Ok(Answer::of(verdict)),
                    (_, claims) => begun.push((checkout, claims)),
                }
            }
            for (checkout, claims) in begun {
                WorkspaceTxn::run(ledger, lock, checkout, agent, |txn| {
                    txn.begin(Call { claims, ..txn.call(&call.id) });
                    Ok(())
                })?;
            }
            Ok(Answer { warnings, ..Answer::default() })
        })
    }

    pub(crate) fn after_edit(
        &mut self,
        call: &ToolCall,
        edits: &[FileEdit],
        outcome: &Outcome,
    ) -> Result<Answer> {
        let mut context = Vec::new();
        for (checkout, edits) in self.sort_edits(edits) {
            context.extend(self.at(&checkout, |txn| {
                let mut losses = Vec::new();
                for (path, edit) in &edits {
                    if !outcome.has_failed {
                        losses.extend(txn.catch_up(&call.id, path, edit, outcome.original.as_deref())?);
                        txn.presume_written(&call.id, path, edit);
                    }
                    txn.look(path)?;
                }
                std::iter::once(&call.id).chain(&outcome.parent).for_each(|id| txn.end(id));
                txn.news().map(|news| [losses, news].concat())
            })?);
        }
        Ok(Answer::telling(context))
    }

    /// The host's other hooks have run by now, and what they made of a file that the agent just wrote is its own.
    pub fn end_batch(&mut self, edited: &[PathBuf]) -> Result<Answer> {
        for (checkout, path) in edited.iter().filter_map(|path| self.locate(path)).collect::<Vec<_>>() {
            self.at(&checkout, |txn| {
                let record = txn.state().file(&checkout.id, &path)?.unwrap_or_default();
                let is_rivalled =
                    txn.calls.iter().any(|call| call.command.as_ref().is_some_and(|it| it.names(&path)));
                if record.by.is_some_and(|by| by.is(txn.agent))
                    && !is_rivalled
                    && !checkout.has_stamp(&path, &record.stamp)
                    && txn.was_just_written(&path)?
                {
                    txn.presume_written("batch", &path, &Edit::Unknown);
                    txn.look(&path)?;
                }
                Ok(())
            })?;
        }
        self.end_calls()
    }

    /// A move carries its text along, so at its source only its edit is judged.
    fn sort_edits(&self, edits: &[FileEdit]) -> Vec<(Rc<LiveCheckout>, Edits)> {
        let parts = edits.iter().flat_map(|FileEdit { path, edit, move_to }| {
            let arrival = move_to.iter().filter(move |to| *to != path).map(move |to| {
                let text = edit.apply(&versions::read(&self.folder.join(path)));
                (
                    to,
                    text.as_ref()
                        .and_then(Text::as_str)
                        .map_or(Edit::Unknown, |text| Edit::Write(text.to_owned())),
                )
            });
            std::iter::once((path, edit.clone())).chain(arrival)
        });
        by_checkout(
            parts.filter_map(|(path, edit)| {
                self.locate(path).map(|(checkout, path)| (checkout, (path, edit)))
            }),
        )
    }

    /// Another agent's write takes milliseconds, and after it this one may well pass.
    fn wait_for_claims(&mut self, checkout: &LiveCheckout, edits: &Edits) -> Result<()> {
        let (start, agent) = (Instant::now(), &self.agent);
        loop {
            let is_claimed = self.world.inspect(|ledger, _| {
                let is_rival = |call: &Call| {
                    call.workspace == checkout.id && call.agent != *agent && call.excludes(ledger.now())
                };
                let is_unwritten = |claim: &Claim| {
                    !claim.expected.contains(&versions::read(&checkout.tree.path_of(&claim.path)).version)
                };
                let calls = ledger.state().calls(ledger.now())?;
                let mut claims = calls.iter().filter(|call| is_rival(call)).flat_map(|call| &call.claims);
                Ok(claims
                    .any(|claim| edits.iter().any(|(path, _)| *path == claim.path) && is_unwritten(claim)))
            })?;
            if !is_claimed || start.elapsed() >= limits::CLAIM_WAIT {
                return Ok(());
            }
            std::thread::sleep(CLAIM_POLL);
        }
    }
}

impl WorkspaceTxn<'_, '_> {
    fn judge_edits(
        &mut self,
        call: &ToolCall,
        edits: &Edits,
        charges: &Proposal,
    ) -> Result<(Verdict, Vec<Claim>)> {
        let is_strict = self.state().policy()?.gate.freshness == Some(Freshness::Strict);
        let drifted = self.drifted()?;
        let (mut stale, mut claims, mut race) =
            (Vec::from_iter(self.branch_change()?), Vec::new(), String::new());
        let is_on_its_branch = stale.is_empty();
        for (path, edit) in edits {
            let observed = self.look(path)?;
            let after = edit.apply(&observed.text);
            if is_on_its_branch {
                let finding = match self.claim_against(&observed) {
                    Some(claimed) => Some(claimed),
                    None => self.overwrite(&observed, edit, after.as_ref(), is_strict)?,
                };
                match (finding, &after) {
                    (None, Some(after)) => stale.extend(self.broken_uses(
                        &observed,
                        &observed.text,
                        after,
                        &drifted,
                        Audience::Log,
                    )?),
                    (finding, _) => stale.extend(finding),
                }
            }
            race += &format!("{path} {}\n", observed.record.seq);
            let expected = after.iter().map(|after| after.version.clone()).collect();
            claims.push(Claim { path: path.clone(), expected, is_whole: edit.is_whole() });
        }
        if is_strict && stale.is_empty() {
            stale = self.all_stale(&drifted)?;
        }
        let files = edits.iter().map(|(path, _)| path.clone()).collect();
        let act =
            HookCall { name: call.name(), files, stale, race: Some(digest(&[&race])), ..HookCall::default() };
        let verdict = self.submit(act, charges, &PrecomputedLayers::default())?;
        if verdict.is_accepted() {
            let is_replaced =
                |path: &RepoPath| claims.iter().any(|claim| claim.path == *path && claim.is_whole);
            self.tell_of(drifted.into_iter().filter(|(path, _)| !is_replaced(path)).collect())?;
        }
        Ok((verdict, claims))
    }

    pub(crate) fn claim_against(&self, observed: &ObservedFile) -> Option<Finding> {
        let is_pending = |call: &&Call| {
            call.agent != *self.agent
                && call.excludes(self.ledger.now())
                && call
                    .claim_on(&observed.path)
                    .is_some_and(|claim| !claim.expected.contains(&observed.text.version))
        };
        let (rival, path) = (&self.calls.iter().find(is_pending)?.agent, &observed.path);
        let message = format!("{rival} is about to write {path}");
        let fix = format!(
            "read {path} again in a moment; the claim ends with that write, or after {} seconds",
            limits::CLAIM.as_secs()
        );
        Some(Finding {
            by: Some(rival.clone()),
            ..Finding::new(Code::PathClaimed, Resource::File(path.clone()), message, fix)
        })
    }

    /// What `edit` would overwrite without the agent having seen it.
    pub fn overwrite(
        &mut self,
        observed: &ObservedFile,
        edit: &Edit,
        after: Option<&Text>,
        is_strict: bool,
    ) -> Result<Option<Finding>> {
        let seen_text = self.own_seen_text(observed)?;
        let comparison = observed.beside(self.agent, seen_text.as_ref());
        let changes = comparison.in_the_way(edit, after);
        if !changes.is_empty() {
            let consequence = if after.is_some() { ", and this would overwrite that" } else { "" };
            return Ok(Some(comparison.stale_read(&changes, consequence)));
        }
        let unseen = after
            .filter(|_| edit.is_whole() && observed.text.exists())
            .map(|after| comparison.unseen_under(after));
        let Some(unseen) = unseen.filter(|places| !places.is_empty()) else { return Ok(None) };

        if is_hand_kept(&observed.path)
            && self.lookups.ignores(&observed.path)
            && !observed.record.is_made_by_agent()
        {
            return Ok(Some(comparison.blind_write(&[Party::person()].into(), &unseen)));
        }

        // Only this rare case asks git, and only for one file.
        let (path, blob) = (&observed.path, self.lookups.committed(&observed.path));
        let committed = self.lookups.text_of(path, &observed.record, blob.as_ref());
        let is_work = match observed.text.is_opaque() {
            true => observed.record.is_listed,
            false => {
                committed.version != observed.text.version
                    && (committed.exists() || !(is_by_product(path) || self.lookups.ignores(path)))
            }
        };
        let (mut owners, mut record) = (BTreeSet::<Party>::new(), observed.record.clone());
        if is_work {
            record = self.list(observed, blob.as_ref(), &committed)?;
            for (party, relation) in self.owners(&record, &committed, &observed.text, &observed.text)? {
                owners.extend(
                    (!matches!(relation, Relation::Own | Relation::Doubtful { .. })).then_some(party),
                );
            }
        }
        let comparison = sameworld_ownership::overwrite::Comparison { record: &record, ..comparison };
        let in_the_way = comparison.owners_in(&unseen);
        owners.retain(|owner| in_the_way.contains(owner));
        if !observed.text.is_opaque() {
            return Ok((is_strict || !owners.is_empty()).then(|| comparison.blind_write(&owners, &unseen)));
        }

        // No host shows all of so large a file, so any read will do if there is a way back.
        let finding = comparison.blind_write(&owners, &unseen);
        if seen_text.is_none() && (is_strict || !owners.is_empty()) {
            return Ok(Some(Finding { fix: format!("read {path} first"), ..finding }));
        }
        let is_kept = (is_work || blob.is_some())
            && self.checkout.versions.keep_large(&self.checkout.tree.path_of(path));
        if owners.is_empty() {
            return Ok(None);
        } else if is_kept {
            self.warnings.push(format!(
                "{} replaces {path}, which holds uncommitted work of {} and is too large to compare. `sameworld undo` brings it back",
                self.agent,
                list(&owners, 3)
            ));
            return Ok(None);
        }
        let fix = format!(
            "it is too large to show or to keep, so change only a part of it, or ask a person to run `sameworld release {}`",
            shell_operand(path.as_str())
        );
        Ok(Some(Finding { fix, ..finding }))
    }

    fn all_stale(&mut self, drifted: &[(RepoPath, FileView)]) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (path, sight) in
            drifted.iter().filter(|(_, sight)| sight.drift.as_ref().is_some_and(|drift| drift.is_news))
        {
            let observed = self.look(path)?;
            let seen_text = self.seen_text(sight, &observed.text);
            let comparison = observed.beside(self.agent, Some(&seen_text));
            findings.push(Finding {
                fix: format!("read {path} again"),
                ..comparison.stale_read(&comparison.changes(), "")
            });
        }
        Ok(findings)
    }

    /// An edit that the host turned down is in the batch too, but the agent's last write is then older.
    fn was_just_written(&self, path: &RepoPath) -> Result<bool> {
        let written =
            self.state().file(&self.checkout.id, path)?.map(|record| record.time).unwrap_or_default();
        Ok(self.ledger.now().since(written) < limits::CLAIM)
    }

    /// The tool reports that it wrote the file, so what is there is its agent's unless another's claim foretold it.
    pub(super) fn presume_written(&mut self, id: &str, path: &RepoPath, edit: &Edit) {
        let is_rival = |call: &Call| {
            call.agent != *self.agent && call.excludes(self.ledger.now()) && call.claim_on(path).is_some()
        };
        let version = versions::read(&self.checkout.tree.path_of(path)).version;
        let is_foretold = self
            .own_call(id)
            .and_then(|call| call.claim_on(path))
            .is_some_and(|claim| claim.expected.contains(&version));
        if !is_foretold && !self.calls.iter().any(is_rival) {
            let claims =
                vec![Claim { path: path.clone(), expected: vec![version], is_whole: edit.is_whole() }];
            self.calls.push(Call { claims, since: Timestamp::default(), ..self.call(id) });
        }
    }
}
