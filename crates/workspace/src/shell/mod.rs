//! Shell commands. One that only reads costs no scan, and any other costs one on each side.

mod commits;
mod discards;
mod git_predictions;
mod ignored;
mod line;
mod own_commit;
mod predictions;
mod reverts;
mod shows;
mod staging;
mod stash;
mod submodules;
mod targets;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use sameworld_core::files::RepoPath;
use sameworld_core::proposal::{HookCall, Proposal};
use sameworld_core::verdict::{Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::work::{Call, Command, Note};
use sameworld_core::{Result, limits};
use sameworld_git::StashEntry;
use sameworld_ownership::edit::Edit;
use sameworld_ownership::uncommitted::{is_by_product, is_hand_kept};

pub(super) use discards::operands;
pub use line::Line;

use super::files::Scan;
use super::live_checkout::LiveCheckout;
use super::transaction::{EndedCommand, WorkspaceTxn};
use super::{Answer, Guard, Outcome, ToolCall, by_checkout, durability};
use predictions::{Prediction, Removal};
use sameworld_engine::PrecomputedLayers;
use staging::Staging;
use submodules::named_by;

/// What stands against a line in one workspace.
#[derive(Default)]
struct Objections {
    act: HookCall,
    history: Vec<Finding>,
    /// To record if the line may run.
    notes: Vec<Note>,
    unlisted: Vec<RepoPath>,
}

impl Guard<'_> {
    pub(super) fn before_command(
        &mut self,
        call: &ToolCall,
        line: &Line,
        timeout: Option<Duration>,
    ) -> Result<Answer> {
        let charges = if line.is_free() { Proposal::default() } else { self.charges(call)? };
        let (mut groups, asks) = (by_checkout(self.predictions(line)), line.asks());
        if groups.is_empty() && asks.is_empty() {
            return self.charge(call);
        }
        if groups.is_empty() {
            groups.push((Rc::clone(&self.home), Vec::new()));
        }
        let mut plans = Vec::new();
        for (checkout, predictions) in groups {
            let scan = (!predictions.is_empty())
                .then(|| self.scan_with(&checkout, line.cleans_ignored(), named_by(&predictions)));
            let stash = if predictions.iter().any(Prediction::uses_stash) {
                checkout.tree.stash()
            } else {
                Ok(Vec::new())
            };
            plans.push(match stash {
                Ok(stash) => (checkout, predictions, scan, stash),
                Err(error) => (checkout, predictions, Some(Err(error)), Vec::new()),
            });
        }
        let agent = &self.agent.clone();
        self.world.change(durability(&charges), |ledger| {
            let (mut accepted, mut warnings) = (Vec::new(), Vec::new());
            for (index, (checkout, predictions, scan, stash)) in plans.iter().enumerate() {
                let charges = if index + 1 == plans.len() { charges.clone() } else { Proposal::default() };
                let ((verdict, notes), unlisted) = WorkspaceTxn::run(ledger, checkout, agent, |txn| {
                    let mut objections = match scan {
                        Some(Ok(scan)) => txn.objections(predictions, scan, stash)?,
                        Some(Err(error)) => txn.objections_without_survey(predictions, error)?,
                        None => Objections::default(),
                    };
                    warnings.append(&mut txn.warnings);
                    let unlisted = std::mem::take(&mut objections.unlisted);
                    Ok((txn.rule(&call.name(), objections, &charges)?, unlisted))
                })?;
                if let Some(verdict) = verdict.filter(|verdict| !verdict.is_accepted()) {
                    return Ok(Answer::of(verdict));
                }
                let stash = predictions
                    .iter()
                    .any(Prediction::stashes)
                    .then(|| stash.iter().map(|entry| entry.commit.clone()).collect());
                accepted.push((
                    checkout,
                    notes,
                    Command {
                        asks: asks.clone(),
                        stash,
                        only_checks: line.only_checks(),
                        only_formats: line.only_formats(),
                        scripts: line.scripts(),
                        mentions: line.mentions.clone(),
                        unlisted,
                        ..command_of(predictions)
                    },
                ));
            }
            for (checkout, notes, command) in accepted {
                WorkspaceTxn::run(ledger, checkout, agent, |txn| {
                    notes.into_iter().for_each(|note| txn.note(note));
                    let begun = txn.call(&call.id);
                    let until = begun.until.after(timeout.unwrap_or_default().min(limits::SILENCE));
                    txn.begin(Call { until, command: Some(command), ..begun });
                    Ok(())
                })?;
            }
            Ok(Answer { warnings, ..Answer::default() })
        })
    }

    pub(super) fn after_command(
        &mut self,
        call: &ToolCall,
        line: &Line,
        outcome: &Outcome,
    ) -> Result<Answer> {
        let goes_on = outcome.is_in_background || line.analysis.background;
        let (mut running, mut broken_uses, mut warnings) =
            (self.running(call, line)?, Vec::new(), Vec::new());
        for checkout in if line.adds_worktree() { self.linked_checkouts() } else { Vec::new() } {
            if self.world.inspect(|ledger, _| ledger.state().workspace(&checkout.id))?.is_none() {
                running.push((checkout, Command { is_open_ended: true, ..Command::default() }));
            }
        }
        for (checkout, command) in running {
            let predictions =
                if checkout.tree.has_submodules() { self.predictions(line) } else { Vec::new() };
            let named = named_by(
                predictions.iter().filter(|(it, _)| it.id == checkout.id).map(|(_, prediction)| prediction),
            );
            let scan = command.changes_files().then(|| self.scan_with(&checkout, false, named));
            let stash = command.stash.as_ref().and_then(|_| checkout.tree.stash().ok());
            self.at(&checkout, |txn| {
                if txn.own_call(&call.id).is_none() {
                    txn.calls.push(Call { command: Some(command.clone()), ..txn.call(&call.id) });
                }
                txn.ended = Some(EndedCommand { call: call.id.clone(), duration: outcome.duration });
                match &scan {
                    Some(Ok(scan)) => txn.survey(scan)?,
                    Some(Err(error)) => {
                        txn.miss_survey(txn.own_call(&call.id).map(|it| it.since).unwrap_or_default());
                        warnings.push(format!("sameworld left what this changed unchecked: {error}"));
                    }
                    None => {}
                }
                if line.is_past_limit() {
                    let rewritten = BTreeSet::from_iter(txn.rewritten.iter().map(|(path, _)| path.clone()));
                    let debts = txn.debts(|path| rewritten.contains(path))?;
                    broken_uses
                        .extend(debts.iter().map(|it| format!("{}: {}; {}", it.code, it.message, it.fix)));
                }
                if let Some(loss) = txn.persons_loss()? {
                    broken_uses.push(loss.for_agent);
                    warnings.push(loss.for_person);
                }
                broken_uses.extend(txn.shell_broken_uses()?);
                txn.own_new_entries(&stash.unwrap_or_default(), &command.stash.clone().unwrap_or_default())?;
                let age = txn.own_call(&call.id).map(|it| txn.ledger.now().since(it.since));
                let has_left_one =
                    || line.runs_unknown() && age.is_some_and(|age| checkout.tree.has_orphan(age));
                txn.end(&call.id);
                if command.changes_files() && (goes_on || has_left_one()) {
                    txn.begin_background();
                }
                Ok(())
            })?;
        }
        let output = outcome.output.as_deref().unwrap_or_default();
        let mut answer = self.see(self.shown_files(line, output))?;
        answer.context.extend(broken_uses);
        answer.warnings.extend(warnings);
        // In a sandbox the command itself cannot write to the store, so whatever it left is said here.
        if line.calls("brief") {
            answer.context.extend(self.brief()?.sentences());
        }
        answer.context.extend(self.diagnose_lock(output));
        Ok(answer)
    }

    /// Where the call runs, and as what. It is worked out again if its record has expired.
    fn running(&mut self, call: &ToolCall, line: &Line) -> Result<Vec<(Rc<LiveCheckout>, Command)>> {
        if !line.may_write() && !line.may_run_hooks() && line.asks().is_empty() {
            return Ok(Vec::new());
        }
        let mut calls = self.world.inspect(|ledger, _| ledger.state().calls(ledger.now()))?;
        calls.retain(|it| it.agent == self.agent && it.id == call.id);
        if calls.is_empty() {
            return Ok(by_checkout(self.predictions(line))
                .into_iter()
                .map(|(checkout, predictions)| (checkout, command_of(&predictions)))
                .collect());
        }
        let places = if calls.iter().all(|it| it.workspace == self.home.id) {
            vec![Rc::clone(&self.home)]
        } else {
            self.used_checkouts()?
        };
        let checkout_of = |call: &Call| places.iter().find(|checkout| checkout.id == call.workspace).cloned();
        Ok(calls.into_iter().filter_map(|call| Some((checkout_of(&call)?, call.command?))).collect())
    }

    /// git's own lock is never removed here: only a person can be sure that its holder is dead.
    fn diagnose_lock(&mut self, output: &str) -> Option<String> {
        let lock = self.home.tree.git_dir.join("index.lock");
        if !output.contains("index.lock': File exists") {
            return None;
        }
        // Where it has gone already, git's own error says enough.
        let made = lock.metadata().and_then(|found| found.modified()).ok()?;
        let calls = self.world.inspect(|ledger, _| ledger.state().calls(ledger.now())).ok()?;
        let is_rival = |call: &&Call| {
            call.workspace == self.home.id && call.agent != self.agent && call.command.is_some()
        };
        let holder = match calls.iter().find(is_rival) {
            Some(call) => format!("{} is running a command and may hold it, so wait and try again", call.agent),
            None => "no other agent is running a command here. If it stays and no git process runs, its holder died; ask a person to remove it".to_owned(),
        };
        let age = made.elapsed().unwrap_or_default().as_secs();
        Some(format!(
            "{} is {age} s old; {holder}. Removing it under a live git process can corrupt the index.",
            lock.display()
        ))
    }
}

fn command_of(predictions: &[Prediction]) -> Command {
    let mut command = Command::default();
    for prediction in predictions {
        match prediction {
            Prediction::Anything => command.is_open_ended = true,
            Prediction::Switch => (command.is_open_ended, command.switches) = (true, true),
            Prediction::Integrate => command.integrates = true,
            Prediction::Commit(_) => command.commits = true,
            Prediction::Edit(path, _) => command.targets.push(path.clone()),
            // A pattern's folder holds more than it matches, so it is no evidence.
            Prediction::Alter(files)
            | Prediction::Removal(Removal { files, .. })
            | Prediction::CleanIgnored { take: Removal { files, .. }, .. } => {
                let (plain, wide): (Vec<_>, Vec<_>) = files.roots().partition(|root| files.names(root));
                command.is_open_ended |= !wide.is_empty() || plain.is_empty();
                command.targets.extend(plain);
            }
            _ => {}
        }
    }
    command.is_open_ended |= command.targets.len() > limits::NAMED_BY_COMMAND;
    command.targets.truncate(limits::NAMED_BY_COMMAND);
    command
}

impl Prediction {
    fn stashes(&self) -> bool {
        matches!(self, Self::Removal(take) if take.stashes)
    }

    /// Whether it spells out the file as one that it changes.
    fn names(&self, path: &RepoPath) -> bool {
        match self {
            Self::Edit(edited, _) => edited == path,
            Self::Alter(files) | Self::Removal(Removal { files, .. }) => files.names(path),
            _ => false,
        }
    }

    fn uses_stash(&self) -> bool {
        self.stashes() || matches!(self, Self::Unstash { .. })
    }
}

impl WorkspaceTxn<'_, '_> {
    /// Follows the line step by step, up to the first that may not run.
    fn objections(
        &mut self,
        predictions: &[Prediction],
        scan: &Scan,
        stash: &[StashEntry],
    ) -> Result<Objections> {
        self.survey(scan)?;
        let (mut found, mut stagings, mut stash) =
            (Objections::default(), BTreeMap::new(), self.stack(stash)?);
        let mut has_changed_files = false;
        for prediction in predictions {
            let submodule = self.submodule.as_ref();
            let staging = stagings
                .entry(submodule.map(|it| it.path.clone()))
                .or_insert_with(|| Staging::new(scan, submodule));
            match prediction {
                Prediction::Enter(submodule) => self.submodule.clone_from(submodule),
                Prediction::Removal(take) => {
                    let taken = staging.taken_by(take, self.checkout)?;
                    found.history.extend(self.judge_removal(take, &taken)?);
                    if take.stashes && self.submodule.is_none() && (has_changed_files || !taken.is_empty()) {
                        stash.push_own();
                    }
                    staging.forget(&taken, take.reach);
                }
                Prediction::CleanIgnored { take, is_only } => {
                    self.judge_clean(take, *is_only, scan, &mut found)?
                }
                Prediction::Unfollowed => found.history.extend(self.judge_unfollowed(scan, staging)?),
                Prediction::MayReplace(names) => {
                    let is_named =
                        |it: &&RepoPath| it.as_str().rsplit('/').next().is_some_and(|it| names.contains(it));
                    for path in scan.entries.keys().filter(is_named) {
                        found.act.stale.extend(self.judge_shell_edit(path, &Edit::Delete)?);
                    }
                }
                Prediction::Rewrite(_) => {}
                Prediction::Edit(path, edit) => found.act.stale.extend(self.judge_shell_edit(path, edit)?),
                Prediction::Unstash { entry, applies, drops } => {
                    found.history.extend(stash.take(entry.as_ref(), *applies, *drops))
                }
                Prediction::Commit(commit) => self.judge_planned_commit(staging, commit, &mut found)?,
                Prediction::StashIgnored(files) => found.history.extend(self.judge_stash_of_ignored(files)),
                Prediction::Unstage(files) | Prediction::Stage { files, index: None, .. } => {
                    found.history.extend(self.judge_restaging(files, staging)?);
                    staging.follow(prediction, self.checkout)?;
                }
                other => staging.follow(other, self.checkout)?,
            }
            has_changed_files |=
                matches!(prediction, Prediction::Anything | Prediction::Alter(_) | Prediction::Edit(..));
            if !found.history.is_empty() || !found.act.stale.is_empty() {
                break;
            }
        }
        found.unlisted.extend(self.record_targets(predictions, scan)?);
        // No commit or stop will show a change to an ignored `.env`, so the role is asked now.
        let is_changed = |path: &&RepoPath| is_hand_kept(path) && predictions.iter().any(|it| it.names(path));
        found.act.files.extend(found.unlisted.iter().filter(is_changed).cloned());
        for staging in stagings.values() {
            found.notes.extend(self.staged_sweeps(staging)?);
        }
        Ok(found)
    }

    /// What replaces a whole file is not known, so it is judged like a deletion.
    fn judge_shell_edit(&mut self, path: &RepoPath, edit: &Edit) -> Result<Option<Finding>> {
        if self.own_sight(path)?.is_none() && self.state().file(&self.checkout.id, path)?.is_none() {
            return Ok(None);
        }
        let observed = self.look(path)?;
        let finding = self.overwrite(&observed, edit, edit.apply(&observed.text).as_ref(), false)?;
        // Everybody's commands write to the same logs.
        Ok(finding.filter(|_| !is_by_product(path) && self.checkout.tree.ignores(path) != Some(true)))
    }

    /// Takes what was found through the gate. A line with nothing to judge leaves no verdict in the log.
    fn rule(
        &mut self,
        name: &str,
        found: Objections,
        charges: &Proposal,
    ) -> Result<(Option<Verdict>, Vec<Note>)> {
        let Objections { act, history, notes, .. } = found;
        if history.is_empty() && act.stale.is_empty() && act.files.is_empty() && charges.spends.is_empty() {
            return Ok((None, notes));
        }
        let mut precomputed = PrecomputedLayers::default();
        if !history.is_empty() {
            precomputed.history = Judgement::checked(Layer::History, history, Decision::Repair);
        }
        let verdict = self.submit(HookCall { name: name.to_owned(), ..act }, charges, &precomputed)?;
        Ok((Some(verdict), notes))
    }
}
