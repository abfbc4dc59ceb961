//! Shell commands. One that only reads costs no scan, and any other costs one on each side.

mod commits;
mod deeds;
mod git_deeds;
mod ignored;
mod line;
mod own_commit;
mod reverts;
mod shows;
mod staging;
mod stash;
mod submodules;
mod takings;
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
use sameworld_guard::edit::Edit;
use sameworld_guard::stake::is_by_product;
use sameworld_repo::StashEntry;

pub use line::Line;
pub(super) use takings::operands;

use super::files::Scan;
use super::place::Place;
use super::visit::{Report, Visit};
use super::{Answer, Guard, Outcome, ToolCall, by_place, durability};
use deeds::{Deed, Take};
use sameworld_engine::Examined;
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
        let bill = if line.is_free() { Proposal::default() } else { self.bill(call)? };
        let (mut groups, asks) = (by_place(self.deeds(line)), line.asks());
        if groups.is_empty() && asks.is_empty() {
            return self.charge(call);
        }
        if groups.is_empty() {
            groups.push((Rc::clone(&self.home), Vec::new()));
        }
        let mut plans = Vec::new();
        for (place, deeds) in groups {
            let scan =
                (!deeds.is_empty()).then(|| self.scan_with(&place, line.cleans_ignored(), named_by(&deeds)));
            let stash = if deeds.iter().any(Deed::uses_stash) { place.tree.stash() } else { Ok(Vec::new()) };
            plans.push(match stash {
                Ok(stash) => (place, deeds, scan, stash),
                Err(error) => (place, deeds, Some(Err(error)), Vec::new()),
            });
        }
        let agent = &self.agent.clone();
        self.world.change(durability(&bill), |ledger| {
            let (mut accepted, mut warnings) = (Vec::new(), Vec::new());
            for (index, (place, deeds, scan, stash)) in plans.iter().enumerate() {
                let bill = if index + 1 == plans.len() { bill.clone() } else { Proposal::default() };
                let ((verdict, notes), unlisted) = Visit::run(ledger, place, agent, |visit| {
                    let mut objections = match scan {
                        Some(Ok(scan)) => visit.objections(deeds, scan, stash)?,
                        Some(Err(error)) => visit.objections_without_survey(deeds, error)?,
                        None => Objections::default(),
                    };
                    warnings.append(&mut visit.warnings);
                    let unlisted = std::mem::take(&mut objections.unlisted);
                    Ok((visit.rule(&call.name(), objections, &bill)?, unlisted))
                })?;
                if let Some(verdict) = verdict.filter(|verdict| !verdict.is_accepted()) {
                    return Ok(Answer::of(verdict));
                }
                let stash = deeds
                    .iter()
                    .any(Deed::stashes)
                    .then(|| stash.iter().map(|entry| entry.commit.clone()).collect());
                accepted.push((
                    place,
                    notes,
                    Command {
                        asks: asks.clone(),
                        stash,
                        only_checks: line.only_checks(),
                        only_formats: line.only_formats(),
                        scripts: line.scripts(),
                        mentions: line.mentions.clone(),
                        unlisted,
                        ..command_of(deeds)
                    },
                ));
            }
            for (place, notes, command) in accepted {
                Visit::run(ledger, place, agent, |visit| {
                    notes.into_iter().for_each(|note| visit.note(note));
                    let begun = visit.call(&call.id);
                    let until = begun.until.after(timeout.unwrap_or_default().min(limits::SILENCE));
                    visit.begin(Call { until, command: Some(command), ..begun });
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
        let (mut running, mut misfits, mut warnings) = (self.running(call, line)?, Vec::new(), Vec::new());
        for place in if line.adds_worktree() { self.linked_places() } else { Vec::new() } {
            if self.world.inspect(|ledger, _| ledger.state().workspace(&place.id))?.is_none() {
                running.push((place, Command { is_open_ended: true, ..Command::default() }));
            }
        }
        for (place, command) in running {
            let deeds = if place.tree.has_submodules() { self.deeds(line) } else { Vec::new() };
            let named = named_by(deeds.iter().filter(|(it, _)| it.id == place.id).map(|(_, deed)| deed));
            let scan = command.changes_files().then(|| self.scan_with(&place, false, named));
            let stash = command.stash.as_ref().and_then(|_| place.tree.stash().ok());
            self.at(&place, |visit| {
                if visit.own_call(&call.id).is_none() {
                    visit.calls.push(Call { command: Some(command.clone()), ..visit.call(&call.id) });
                }
                visit.report = Some(Report { call: call.id.clone(), duration: outcome.duration });
                match &scan {
                    Some(Ok(scan)) => visit.survey(scan)?,
                    Some(Err(error)) => {
                        visit.miss_survey(visit.own_call(&call.id).map(|it| it.since).unwrap_or_default());
                        warnings.push(format!("sameworld left what this changed unchecked: {error}"));
                    }
                    None => {}
                }
                if line.is_past_limit() {
                    let rewritten = BTreeSet::from_iter(visit.rewritten.iter().map(|(path, _)| path.clone()));
                    let debts = visit.debts(|path| rewritten.contains(path))?;
                    misfits.extend(debts.iter().map(|it| format!("{}: {}; {}", it.code, it.message, it.fix)));
                }
                if let Some(loss) = visit.persons_loss()? {
                    misfits.push(loss.for_agent);
                    warnings.push(loss.for_person);
                }
                misfits.extend(visit.shell_misfits()?);
                visit.own_new_entries(
                    &stash.unwrap_or_default(),
                    &command.stash.clone().unwrap_or_default(),
                )?;
                let age = visit.own_call(&call.id).map(|it| visit.ledger.now().since(it.since));
                let has_left_one =
                    || line.runs_unknown() && age.is_some_and(|age| place.tree.has_orphan(age));
                visit.end(&call.id);
                if command.changes_files() && (goes_on || has_left_one()) {
                    visit.begin_background();
                }
                Ok(())
            })?;
        }
        let output = outcome.output.as_deref().unwrap_or_default();
        let mut answer = self.see(self.glimpses(line, output))?;
        answer.context.extend(misfits);
        answer.warnings.extend(warnings);
        // In a sandbox the command itself cannot write to the store, so whatever it left is said here.
        if line.calls("brief") {
            answer.context.extend(self.brief()?.sentences());
        }
        answer.context.extend(self.diagnose_lock(output));
        Ok(answer)
    }

    /// Where the call runs, and as what. It is worked out again if its record has expired.
    fn running(&mut self, call: &ToolCall, line: &Line) -> Result<Vec<(Rc<Place>, Command)>> {
        if !line.may_write() && !line.may_run_hooks() && line.asks().is_empty() {
            return Ok(Vec::new());
        }
        let mut calls = self.world.inspect(|ledger, _| ledger.state().calls(ledger.now()))?;
        calls.retain(|it| it.agent == self.agent && it.id == call.id);
        if calls.is_empty() {
            return Ok(by_place(self.deeds(line))
                .into_iter()
                .map(|(place, deeds)| (place, command_of(&deeds)))
                .collect());
        }
        let places = if calls.iter().all(|it| it.workspace == self.home.id) {
            vec![Rc::clone(&self.home)]
        } else {
            self.places()?
        };
        let place_of = |call: &Call| places.iter().find(|place| place.id == call.workspace).cloned();
        Ok(calls.into_iter().filter_map(|call| Some((place_of(&call)?, call.command?))).collect())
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

fn command_of(deeds: &[Deed]) -> Command {
    let mut command = Command::default();
    for deed in deeds {
        match deed {
            Deed::Anything => command.is_open_ended = true,
            Deed::Switch => (command.is_open_ended, command.switches) = (true, true),
            Deed::Integrate => command.integrates = true,
            Deed::Commit(_) => command.commits = true,
            Deed::Edit(path, _) => command.targets.push(path.clone()),
            // A pattern's folder holds more than it matches, so it is no evidence.
            Deed::Alter(files)
            | Deed::Take(Take { files, .. })
            | Deed::CleanIgnored { take: Take { files, .. }, .. } => {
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

impl Deed {
    fn stashes(&self) -> bool {
        matches!(self, Self::Take(take) if take.stashes)
    }

    fn changes(&self, path: &RepoPath) -> bool {
        match self {
            Self::Edit(edited, _) => edited == path,
            Self::Alter(files) | Self::Take(Take { files, .. }) => files.covers(path),
            _ => false,
        }
    }

    fn uses_stash(&self) -> bool {
        self.stashes() || matches!(self, Self::Unstash { .. })
    }
}

impl Visit<'_, '_> {
    /// Follows the line step by step, up to the first that may not run.
    fn objections(&mut self, deeds: &[Deed], scan: &Scan, stash: &[StashEntry]) -> Result<Objections> {
        self.survey(scan)?;
        let (mut found, mut stagings, mut stash) =
            (Objections::default(), BTreeMap::new(), self.stack(stash)?);
        let mut has_changed_files = false;
        for deed in deeds {
            let submodule = self.submodule.as_ref();
            let staging = stagings
                .entry(submodule.map(|it| it.path.clone()))
                .or_insert_with(|| Staging::new(scan, submodule));
            match deed {
                Deed::Enter(submodule) => self.submodule.clone_from(submodule),
                Deed::Take(take) => {
                    let taken = staging.taken_by(take, self.place)?;
                    found.history.extend(self.judge_take(take, &taken)?);
                    if take.stashes && self.submodule.is_none() && (has_changed_files || !taken.is_empty()) {
                        stash.push_own();
                    }
                    staging.forget(&taken, take.reach);
                }
                Deed::CleanIgnored { take, is_only } => self.judge_clean(take, *is_only, scan, &mut found)?,
                Deed::Unfollowed => found.history.extend(self.judge_unfollowed(scan, staging)?),
                Deed::MayReplace(names) => {
                    let is_named =
                        |it: &&RepoPath| it.as_str().rsplit('/').next().is_some_and(|it| names.contains(it));
                    for path in scan.entries.keys().filter(is_named) {
                        found.act.stale.extend(self.judge_shell_edit(path, &Edit::Delete)?);
                    }
                }
                Deed::Rewrite(_) => {}
                Deed::Edit(path, edit) => found.act.stale.extend(self.judge_shell_edit(path, edit)?),
                Deed::Unstash { entry, applies, drops } => {
                    found.history.extend(stash.take(entry.as_ref(), *applies, *drops))
                }
                Deed::Commit(commit) => self.judge_planned_commit(staging, commit, &mut found)?,
                Deed::StashIgnored(files) => found.history.extend(self.judge_stash_of_ignored(files)),
                Deed::Unstage(files) | Deed::Stage { files, index: None, .. } => {
                    found.history.extend(self.judge_restaging(files, staging)?);
                    staging.follow(deed, self.place)?;
                }
                other => staging.follow(other, self.place)?,
            }
            has_changed_files |= matches!(deed, Deed::Anything | Deed::Alter(_) | Deed::Edit(..));
            if !found.history.is_empty() || !found.act.stale.is_empty() {
                break;
            }
        }
        found.unlisted.extend(self.record_targets(deeds, scan)?);
        for staging in stagings.values() {
            found.notes.extend(self.staged_sweeps(staging)?);
        }
        Ok(found)
    }

    /// What replaces a whole file is not known, so it is judged like a deletion.
    fn judge_shell_edit(&mut self, path: &RepoPath, edit: &Edit) -> Result<Option<Finding>> {
        if self.own_sight(path)?.is_none() && self.state().file(&self.place.id, path)?.is_none() {
            return Ok(None);
        }
        let looked = self.look(path)?;
        let finding = self.overwrite(&looked, edit, edit.apply(&looked.text).as_ref(), false)?;
        // Everybody's commands write to the same logs.
        Ok(finding.filter(|_| !is_by_product(path) && self.place.tree.ignores(path) != Some(true)))
    }

    /// Takes what was found through the gate. A line with nothing to judge leaves no verdict in the log.
    fn rule(
        &mut self,
        name: &str,
        found: Objections,
        bill: &Proposal,
    ) -> Result<(Option<Verdict>, Vec<Note>)> {
        let Objections { act, history, notes, .. } = found;
        if history.is_empty() && act.stale.is_empty() && act.files.is_empty() && bill.spends.is_empty() {
            return Ok((None, notes));
        }
        let mut examined = Examined::default();
        if !history.is_empty() {
            examined.history = Judgement::checked(Layer::History, history, Decision::Repair);
        }
        let verdict = self.submit(HookCall { name: name.to_owned(), ..act }, bill, &examined)?;
        Ok((Some(verdict), notes))
    }
}
