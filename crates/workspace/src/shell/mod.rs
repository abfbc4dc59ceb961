//! Shell commands. One that only reads costs no scan, and any other costs one on each side.

mod commits;
mod copies;
mod discards;
mod folders;
mod git_predictions;
mod ignored;
mod leaks;
mod line;
mod other_worktrees;
mod own_commit;
mod predictions;
mod refs;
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

use sameworld_core::collections::Gather;
use sameworld_core::files::{RepoPath, name_of};
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::{HookCall, Proposal};
use sameworld_core::verdict::{Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::work::{AgentCheckout, Call, Command, Note};
use sameworld_core::{Result, limits};
use sameworld_engine::PrecomputedLayers;
use sameworld_ownership::edit::Edit;
use sameworld_ownership::uncommitted::{WorkAction, is_by_product, is_hand_kept};

pub(super) use discards::operands;
pub use line::Line;

use super::files::Scan;
use super::live_checkout::LiveCheckout;
use super::transaction::{EndedCommand, WorkspaceTxn};
use super::{Answer, Guard, Outcome, ToolCall, by_checkout, durability, versions};
use predictions::{Prediction, Reach, Removal};
pub(crate) use staging::Staged;
use staging::Staging;
use stash::Stashes;
use submodules::named_by;

/// What stands against a line in one workspace.
#[derive(Default)]
struct Objections {
    act: HookCall,
    history: Vec<Finding>,
    /// To record if the line may run.
    notes: Vec<Note>,
    unlisted: Vec<RepoPath>,
    unstashes: Vec<(RepoPath, AgentId)>,
}

impl Guard<'_> {
    pub(super) fn before_command(
        &mut self,
        call: &ToolCall,
        line: &Line,
        timeout: Option<Duration>,
    ) -> Result<Answer> {
        let tips = self.start_listing_tips(line);
        let answer = self.judge_command(call, line, timeout)?;
        if answer.refusal.is_none() {
            self.note_tips(call, tips)?;
        }
        Ok(answer)
    }

    fn judge_command(&mut self, call: &ToolCall, line: &Line, timeout: Option<Duration>) -> Result<Answer> {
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
            let lists_ignored = line.cleans_ignored() || predictions.iter().any(Prediction::may_drop_ignored);
            let scan = (!predictions.is_empty())
                .then(|| self.scan_with(&checkout, lists_ignored, named_by(&predictions)));
            let uses_stash = predictions.iter().any(Prediction::uses_stash);
            plans.push(match uses_stash.then(|| Stashes::of(&checkout, &predictions)).transpose() {
                Ok(stashes) => (checkout, predictions, scan, stashes.unwrap_or_default()),
                Err(error) => (checkout, predictions, Some(Err(error)), Stashes::default()),
            });
        }
        let agent = &self.agent.clone();
        self.world.change_with_lookups(durability(&charges), |ledger, lock| {
            let (mut accepted, mut warnings) = (Vec::new(), Vec::new());
            for (index, (checkout, predictions, scan, stashes)) in plans.iter().enumerate() {
                let charges = if index + 1 == plans.len() { charges.clone() } else { Proposal::default() };
                let mut command = Command {
                    asks: asks.clone(),
                    stash: predictions.iter().any(Prediction::stashes).then(|| stashes.commits()),
                    only_checks: line.only_checks(),
                    only_formats: line.only_formats(),
                    scripts: line.scripts(),
                    mentions: line.mentions.clone(),
                    ..command_of(predictions)
                };
                let (verdict, notes) = WorkspaceTxn::run(ledger, lock, checkout, agent, |txn| {
                    let mut objections = match scan {
                        Some(Ok(scan)) => txn.objections(predictions, scan, stashes)?,
                        Some(Err(error)) => txn.objections_without_survey(predictions, error)?,
                        None => Objections::default(),
                    };
                    if objections.history.is_empty() {
                        objections.act.stale.extend(txn.stash_race(&command)?);
                    }
                    warnings.append(&mut txn.warnings);
                    command.unlisted = std::mem::take(&mut objections.unlisted);
                    command.unstashes = std::mem::take(&mut objections.unstashes);
                    txn.rule(&call.name(), objections, &charges)
                })?;
                if let Some(verdict) = verdict.filter(|verdict| !verdict.is_accepted()) {
                    return Ok(Answer::of(verdict));
                }
                accepted.push((checkout, notes, command));
            }
            for (checkout, notes, command) in accepted {
                WorkspaceTxn::run(ledger, lock, checkout, agent, |txn| {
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
        let tips = self.start_listing_tips(line);
        let goes_on = outcome.is_in_background || line.analysis.background;
        let (mut running, mut told) = (self.running(call, line)?, Answer::default());
        for checkout in if line.adds_worktree() { self.linked_checkouts() } else { Vec::new() } {
            if self.world.inspect(|ledger, _| ledger.state().workspace(&checkout.id))?.is_none() {
                running.push((checkout, Command { is_open_ended: true, ..Command::default() }));
            }
        }
        let rescued = if line.runs_unknown() { self.rescue_removed(call)? } else { Vec::new() };
        told.context.extend(rescued.clone());
        told.warnings.extend(rescued);
        let mut reset_from = None;
        for (checkout, command) in running {
            let all = if checkout.tree.has_submodules() { self.predictions(line) } else { Vec::new() };
            let predictions =
                Vec::from_iter(all.into_iter().filter(|(it, _)| it.id == checkout.id).map(|it| it.1));
            let scan =
                command.changes_files().then(|| self.scan_with(&checkout, false, named_by(&predictions)));
            let new_entries =
                |before: &Vec<CommitId>| Some(Stashes::of(&checkout, &predictions).ok()?.made_since(before));
            let mut stashed = command.stash.as_ref().and_then(new_entries).unwrap_or_default();
            stashed.extend(
                (command.integrates && command.stash.is_some()).then(|| checkout.tree.autostash()).flatten(),
            );
            let (answer, reset) = self.at(&checkout, |txn| {
                let (mut answer, mut reset) = (Answer::default(), None);
                if txn.own_call(&call.id).is_none() {
                    txn.calls.push(Call { command: Some(command.clone()), ..txn.call(&call.id) });
                }
                let since = txn.own_call(&call.id).map(|it| it.since).unwrap_or_default();
                txn.ended = Some(EndedCommand { call: call.id.clone(), duration: outcome.duration });
                let deleted = txn.persons_deleted_files(&command.unlisted)?;
                match &scan {
                    Some(Ok(scan)) => {
                        if line.resets() && !txn.has_switched {
                            reset = txn.reset_over_persons_lines(scan)?;
                        }
                        txn.survey(scan)?;
                    }
                    Some(Err(error)) => {
                        txn.miss_survey(since);
                        answer.warnings.push(format!("sameworld left what this changed unchecked: {error}"));
                    }
                    None => {}
                }
                if line.is_past_limit() {
                    let rewritten: BTreeSet<_> = txn.rewritten.iter().map(|(path, _)| path.clone()).gather();
                    let debts = txn.debts(|path| rewritten.contains(path))?;
                    answer
                        .context
                        .extend(debts.iter().map(|it| format!("{}: {}; {}", it.code, it.message, it.fix)));
                }
                if let Some(loss) = txn.persons_loss()? {
                    answer.context.push(loss.for_agent);
                    answer.warnings.push(loss.for_person);
                } else {
                    answer.warnings.extend(txn.tell_of_deleted(&deleted)?);
                }
                answer.context.extend(txn.shell_broken_uses()?);
                let left_in_stash = txn.own_stash_entries(&stashed, since)?;
                answer.context.extend(left_in_stash.clone());
                answer.warnings.extend(left_in_stash);
                txn.end(&call.id);
                if command.changes_files() && (goes_on || line.runs_unknown()) {
                    let orphans = checkout.tree.orphans(txn.ledger.now().since(since));
                    if goes_on || !orphans.is_empty() {
                        txn.begin_background(orphans);
                    }
                }
                Ok((answer, reset))
            })?;
            reset_from = reset_from.or(reset);
            told.context.extend(answer.context);
            told.warnings.extend(answer.warnings);
        }
        match self.dropped_commits(call, line, tips, reset_from) {
            Ok(dropped) => {
                told.context.extend(dropped.clone());
                told.warnings.extend(dropped);
            }
            Err(error) => {
                told.warnings.push(format!("sameworld cannot tell if this dropped commits: {error}"))
            }
        }
        let output = outcome.output.as_deref().unwrap_or_default();
        let mut answer = self.see(self.shown_files(line, output))?;
        answer.context.extend(told.context);
        answer.warnings.extend(told.warnings);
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
        command.reads_stash |= matches!(prediction, Prediction::Unstash { .. });
        command.shifts_stash |= match prediction {
            Prediction::Removal(take) => take.command == "git stash",
            other => matches!(other, Prediction::Unstash { drops: true, .. }),
        };
        match prediction {
            Prediction::Anything => command.is_open_ended = true,
            Prediction::Switch => (command.is_open_ended, command.switches) = (true, true),
            Prediction::Integrate => command.integrates = true,
            Prediction::Commit(_) => command.commits = true,
            Prediction::Edit(path, edit) => {
                command.targets.push(path.clone());
                command.replaces.extend((edit.is_whole() && is_hand_kept(path)).then(|| path.clone()));
            }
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
    command.replaces.truncate(limits::NAMED_BY_COMMAND);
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

    /// git overwrites or deletes an ignored file without a word.
    fn may_drop_ignored(&self) -> bool {
        matches!(self, Self::Switch | Self::Integrate | Self::RemoveCheckout)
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
        stashes: &Stashes,
    ) -> Result<Objections> {
        self.survey(scan)?;
        let (mut found, mut stagings, mut stacks) =
            (Objections::default(), BTreeMap::new(), self.stacks(stashes)?);
        let mut has_changed_files = false;
        for prediction in predictions {
            let submodule = self.submodule.as_ref();
            let repository = submodule.map(|it| it.path.clone());
            let staging = stagings.entry(repository.clone()).or_insert_with(|| Staging::new(scan, submodule));
            let stash = stacks.entry(repository).or_default();
            match prediction {
                Prediction::Enter(submodule) => self.submodule.clone_from(submodule),
                Prediction::Removal(take) => {
                    let taken = staging.taken_by(take, self.lookups)?;
                    found.history.extend(self.judge_removal(take, &taken)?);
                    let drops_index = match take.taking {
                        WorkAction::Discard => take.reach == Reach::Tracked,
                        // A later `pop` brings back only what was on disk.
                        taking => taking == WorkAction::Stash && take.reach != Reach::Staged,
                    };
                    if found.history.is_empty() && drops_index {
                        found.history.extend(self.judge_restaging(&take.files, staging)?);
                    }
                    if take.stashes && (has_changed_files || !taken.is_empty()) {
                        stash.push_own();
                    }
                    staging.forget(&taken, take.reach);
                }
                Prediction::CleanIgnored { take, is_only } => {
                    self.judge_clean(take, *is_only, scan, &mut found)?
                }
                Prediction::Unfollowed => found.history.extend(self.judge_unfollowed(scan, staging)?),
                Prediction::MayReplace(names) => {
                    let is_named = |it: &&RepoPath| names.contains(name_of(it.as_str()));
                    for path in scan.entries.keys().filter(is_named) {
                        found.act.stale.extend(self.judge_shell_edit(path, &Edit::Delete)?);
                    }
                }
                Prediction::Copy(copy) => {
                    for (path, source) in scan.entries.keys().filter_map(|it| Some((it, copy.source_of(it)?)))
                    {
                        if versions::read(&source).version != self.look(path)?.text.version {
                            found.act.stale.extend(self.judge_shell_edit(path, &Edit::Delete)?);
                        }
                    }
                }
                Prediction::Reset => {
                    let seat = AgentCheckout { has_reset: true, ..self.seat_moving(scan.commit.as_ref())? };
                    found.notes.push(Note::Seat { agent: self.agent.clone(), seat });
                }
                Prediction::Rewrite(_) => {}
                Prediction::RemoveCheckout => found.history.extend(self.judge_removal_of_settings(scan)?),
                Prediction::Integrate => {
                    staging.has_integrated = true;
                    let seat = self.seat_moving(scan.commit.as_ref())?;
                    let base = seat.base.or_else(|| scan.commit.clone());
                    let seat = AgentCheckout { base, has_integrated: true, ..seat };
                    found.notes.push(Note::Seat { agent: self.agent.clone(), seat });
                }
                Prediction::PopWithoutIndex(files) => {
                    let fix =
                        "end the line with `git stash pop --index`, which puts the index back too".to_owned();
                    found
                        .history
                        .extend(self.judge_restaging(files, staging)?.map(|it| Finding { fix, ..it }));
                }
                Prediction::Edit(path, edit) => found.act.stale.extend(self.judge_shell_edit(path, edit)?),
                Prediction::Unstash { entry, applies, drops } => {
                    self.judge_unstash(stash, entry.as_ref(), *applies, *drops, &mut found)
                }
                Prediction::Commit(commit) => {
                    let restaged =
                        self.judge_restaging(&commit.files, staging)?.or(self.judge_swept_settings(staging)?);
                    self.judge_planned_commit(staging, commit, &mut found)?;
                    found.history.extend(restaged.filter(|_| found.history.is_empty()));
                }
                Prediction::StageIgnored(files) => found.history.extend(self.judge_forced_staging(files)),
                Prediction::StashIgnored(files) => found.history.extend(self.judge_stash_of_ignored(files)),
                Prediction::Unstage(files) | Prediction::Stage { files, index: None, .. } => {
                    found.history.extend(self.judge_restaging(files, staging)?);
                    staging.follow(prediction, self.lookups)?;
                }
                other => staging.follow(other, self.lookups)?,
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
            found.history.extend(self.judge_swept_settings(staging)?.filter(|_| found.history.is_empty()));
        }
        Ok(found)
    }

    /// What replaces a whole file is not known, so it is judged like a deletion.
    fn judge_shell_edit(&mut self, path: &RepoPath, edit: &Edit) -> Result<Option<Finding>> {
        let is_unknown =
            self.own_sight(path)?.is_none() && self.state().file(&self.checkout.id, path)?.is_none();
        if is_unknown && !is_hand_kept(path) {
            return Ok(None);
        }
        let observed = self.look(path)?;
        let finding = self.overwrite(&observed, edit, edit.apply(&observed.text).as_ref(), false)?;
        // Everybody's commands write to the same logs.
        Ok(finding.filter(|_| is_hand_kept(path) || !(is_by_product(path) || self.lookups.ignores(path))))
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
