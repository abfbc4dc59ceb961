//! One life of a supervisor. It takes the real runner's steps in its order, with maps for git and dice for commands.

use std::collections::VecDeque;

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::incident::Rung;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::proposal::{Intent, Landing, Proposal};
use sameworld_core::state::attempts::Assignment;
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_supervisor::journal::{self, Journal};
use sameworld_supervisor::machine::{
    Action, Breach, Checkpoint, Failure, Given, Judged, Lander, NodeStatus, Observation, Request, Work,
};
use sameworld_supervisor::runner::Past;

use super::model::{Decided, Happened};
use super::{Scene, Step, head};

struct Command {
    node: usize,
    attempt: u32,
    /// Its file in its snapshot, and what it will make of it.
    before: Option<u8>,
    output: u8,
    step: Option<u64>,
    has_new_step: bool,
    is_hung: bool,
    is_stopped: bool,
}

struct Candidate {
    node: Option<usize>,
    agent: AgentId,
    proposal: Proposal,
    commit: usize,
    is_stopped: bool,
}

pub struct Runner<'s, 'a> {
    scene: &'s mut Scene<'a>,
    pub world: World,
    pub journal: Journal,
    commands: Vec<Command>,
    /// The landing whose check is running.
    candidate: Option<Candidate>,
    observations: VecDeque<(Observation, Happened)>,
    is_interrupted: bool,
}

fn version(value: u8) -> FileVersion {
    FileVersion { mode: "100644".into(), hash: value.to_string().into() }
}

pub fn fact_of(node: usize) -> Key {
    format!("out.n{node}").parse().unwrap()
}

impl<'s, 'a> Runner<'s, 'a> {
    pub fn new(scene: &'s mut Scene<'a>, world: World, journal: Journal) -> Self {
        let (commands, candidate, observations) = Default::default();
        Self { scene, world, journal, commands, candidate, observations, is_interrupted: false }
    }

    pub fn recover(&mut self, past: Past) -> Result<()> {
        let logged = &past.judged.as_ref().map_or(self.journal.machine.head(), |judged| &judged.head).commit;
        let branch = head(self.scene.branch).commit;
        assert!(*logged == branch || past.earlier_commit == Some(branch), "the branch does not fit the log");
        self.scene.branch = logged.parse().unwrap();
        assert_eq!(self.scene.trees[self.scene.branch], self.scene.model.tree, "a landing is forgotten");
        past.judged.iter().for_each(|_| self.scene.trace.met("landing found in the log"));
        self.journal.machine.queued().for_each(|_| self.scene.trace.met("finished work resumed"));
        for (action, _) in past.unfinished.into_iter().filter(|(_, replaced)| replaced.is_none()) {
            self.act(action)?;
        }
        self.observations.push_back((Observation::Resumed { judged: past.judged }, Happened::Resumed));
        Ok(())
    }

    pub fn reopen(&mut self, node: usize) {
        let request = Request::Reopen { node, reason: None };
        let requested = Observation::Requested { by: AgentId::person(), request };
        self.observations.push_back((requested, Happened::Reopened(node)));
    }

    /// Returns whether the run came to its end by itself. An error is a crash.
    pub fn drive(&mut self) -> Result<bool> {
        self.observations.push_back((Observation::Began, Happened::Other));
        loop {
            while let Some((observation, happened)) = self.observations.pop_front() {
                self.step(observation, happened)?;
            }
            let working = self.commands.len() + usize::from(self.candidate.is_some());
            if working == 0 && self.recheck() {
                continue;
            }
            if working == 0 {
                return self.step(Observation::Ended, Happened::Other).map(|()| !self.is_interrupted);
            }
            if self.scene.disturb() {
                self.is_interrupted = true;
                self.observations.push_back((Observation::Interrupted, Happened::Interrupted));
                continue;
            }
            match self.scene.rng.usize(..working) {
                index if index < self.commands.len() => self.advance_command(index)?,
                _ => self.end_check()?,
            }
        }
    }

    /// Returns whether a promise was left to check.
    fn recheck(&mut self) -> bool {
        let (machine, scene) = (&self.journal.machine, &mut *self.scene);
        let Some(&promise) = machine.wants_rechecked().first() else { return false };
        let culprit = scene.rng.usize(..scene.plan.specs.len());
        let by = (scene.has_trouble() && scene.model.could_mend(culprit)).then_some(culprit);
        by.iter().for_each(|_| scene.trace.met("broken promise"));
        let breach = by.map(|by| Breach { by, message: String::new(), output: String::new() });
        let found =
            Observation::Rechecked { promises: vec![promise], tree: machine.head().tree.clone(), breach };
        let happened = by.map_or(Happened::Other, |node| Happened::Broke { node, owner: promise.node() });
        self.observations.push_back((found, happened));
        true
    }

    fn step(&mut self, observation: Observation, happened: Happened) -> Result<()> {
        self.scene.trace.step(Step::Observed(Box::new(observation.clone())));
        assert!(self.scene.trace.steps < 10_000, "the run never ends");
        let (actions, record) = self.journal.advance(observation)?;
        let (machine, commits) = (&self.journal.machine, self.scene.disk.commits());
        actions
            .iter()
            .for_each(|action| self.scene.trace.note(Step::Decided(action.decision(machine.plan()))));
        let stored = journal::store(&mut self.world, record, &actions);
        if self.scene.disk.commits() > commits {
            let decisions = Vec::from_iter(actions.iter().filter_map(|action| self.plain(action)));
            self.scene.update(|model| model.step(happened, &decisions));
            let standings = machine.standings().into_iter().enumerate();
            let verified = standings.filter(|(_, standing)| standing.status == NodeStatus::Verified);
            verified.for_each(|(node, _)| self.scene.model.check_verified(node));
        }
        stored?;
        actions.into_iter().try_for_each(|action| self.act(action))
    }

    fn plain(&self, action: &Action) -> Option<Decided> {
        Some(match *action {
            Action::Start { node, attempt, .. } => Decided::Start { node, attempt },
            Action::Land { lander, .. } => {
                Decided::Land { node: lander.node()?, is_restored: matches!(lander, Lander::Restored(_)) }
            }
            Action::Stop { node } => Decided::Stop(node),
            Action::Abandon { node } => Decided::Abandon(node),
            Action::Report(ref incident) => Decided::Incident {
                node: self.journal.machine.id_of(incident.node.as_str()).unwrap(),
                class: incident.class.to_string(),
                is_fuse: incident.rung == Rung::Fuse,
            },
            _ => return None,
        })
    }

    fn name(&self, node: usize) -> AgentId {
        self.journal.machine.plan().nodes[node].name.clone()
    }

    fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Start { node, attempt, given } => return self.start(node, attempt, *given),
            Action::Land { lander, changes, .. } => return self.land(lander, changes),
            Action::Abandon { node } => return self.world.abandon_attempt(&self.name(node), None),
            Action::Outdate { node, keys, by, reason } => {
                return self.world.outdate(&self.name(node), &keys, by, reason);
            }
            // It ends at some later moment, and may get a word in before.
            Action::Stop { node } => {
                self.commands.iter_mut().for_each(|it| it.is_stopped |= it.node == node);
                self.candidate.iter_mut().for_each(|it| it.is_stopped |= it.node == Some(node));
            }
            Action::Discard { node, checkpoint } => {
                self.scene.checkpoints.remove(&(node, checkpoint.attempt, checkpoint.step));
            }
            Action::Report(incident) => {
                let ending = if incident.rung == Rung::Fuse { ", given up" } else { "" };
                self.scene.trace.met(format!("{}{ending}", incident.class));
            }
            Action::Add { .. } => panic!("nobody proposed a node"),
        }
        Ok(())
    }

    fn open_attempt(&mut self, node: usize, attempt: u32, given: Given) -> Result<()> {
        let (spec, snapshot) =
            (&self.journal.machine.plan().nodes[node], self.scene.branch.to_string().into());
        let (reads, retracts) = (spec.reads.clone(), given.retracts);
        self.world.open_attempt(&spec.name, Assignment { attempt, snapshot, reads, write: None, retracts })
    }

    fn start(&mut self, node: usize, attempt: u32, given: Given) -> Result<()> {
        let snapshot = &self.scene.trees[self.scene.branch];
        let (before, mut output) = (snapshot.get(&node).copied(), self.scene.plan.output(node, snapshot));
        // A job that goes on from a checkpoint finishes the work that it began then.
        if let Some(checkpoint) = &given.checkpoint {
            let is_kept = self.scene.checkpoints.contains(&(node, checkpoint.attempt, checkpoint.step));
            assert!(is_kept, "n{node} is to go on from a checkpoint that was deleted");
            output = checkpoint.hash.parse().unwrap();
            self.scene.trace.met("start from a checkpoint");
        }
        self.open_attempt(node, attempt, given)?;
        let (step, has_new_step, is_hung, is_stopped) = Default::default();
        self.commands.push(Command {
            node,
            attempt,
            before,
            output,
            step,
            has_new_step,
            is_hung,
            is_stopped,
        });
        Ok(())
    }

    fn advance_command(&mut self, index: usize) -> Result<()> {
        let (scene, command) = (&mut *self.scene, &mut self.commands[index]);
        let (node, spec) = (command.node, &scene.plan.specs[command.node]);
        if spec.is_long && (scene.rng.u8(..4) > 0 || (command.is_hung && !command.is_stopped)) {
            let sign = command.sign(scene);
            self.observations.push_back(sign);
            return Ok(());
        }
        let command = self.commands.swap_remove(index);
        let failure = match command.is_stopped {
            true => self.scene.rng.bool().then_some(Failure::Crash),
            false => {
                self.scene.has_trouble().then(|| [Failure::Exit, Failure::Timeout][self.scene.rng.usize(..2)])
            }
        };
        if spec.states_fact && (failure.is_none() || self.scene.rng.bool()) {
            self.state_fact(node, command.output)?;
        }
        match failure {
            Some(failure) => self.fail(node, failure),
            None => {
                let (by, before, after) =
                    (self.name(node), command.before.map(version), Some(version(command.output)));
                let facts =
                    if spec.states_fact { self.world.attempt_facts(&by)? } else { Default::default() };
                let change =
                    (before != after).then(|| FileChange { path: by.as_str().into(), before, after, by });
                let work = Box::new(Work { files: change.into_iter().collect(), facts, ..Work::default() });
                let happened = Happened::Finished { node, output: command.output };
                self.observations.push_back((Observation::Finished { node, work }, happened));
            }
        }
        Ok(())
    }

    fn fail(&mut self, node: usize, failure: Failure) {
        let happened =
            if failure == Failure::Timeout { Happened::TimedOut(node) } else { Happened::Failed(node) };
        let (how, output) = Default::default();
        self.observations.push_back((Observation::Failed { node, failure, how, output }, happened));
    }

    fn state_fact(&mut self, node: usize, output: u8) -> Result<()> {
        let (mut proposal, commits) = (Proposal::default(), self.scene.disk.commits());
        proposal.write(fact_of(node), Some(output.to_string().parse()?))?;
        proposal.spend("fuel".parse()?, "1".parse()?)?;
        let verdict = self.world.propose(&Viewer::standing(self.name(node)), &proposal);
        if self.scene.disk.commits() > commits {
            self.scene.update(|model| model.spent += 1);
            self.scene.trace.met("staged fact");
        }
        verdict.map(|verdict| assert!(verdict.staged, "{verdict:?}"))
    }

    fn land(&mut self, lander: Lander, changes: Vec<FileChange>) -> Result<()> {
        assert!(self.candidate.is_none(), "two landings at once");
        if let Lander::Restored(node) = lander {
            self.scene.trace.met("restored output");
            self.open_attempt(node, 0, Given::default())?;
        }
        let mut tree = self.scene.trees[self.scene.branch].clone();
        for change in &changes {
            let file = change.path.as_str()[1..].parse().unwrap();
            assert_eq!(tree.remove(&file).map(version), change.before, "a change does not fit the head");
            tree.extend(change.after.as_ref().map(|after| (file, after.hash.parse::<u8>().unwrap())));
        }
        let commit = if changes.is_empty() { self.scene.branch } else { self.scene.trees.len() };
        self.scene.trees.push(tree);

        let (node, at) = (lander.node(), head(commit));
        let spec = node.map(|node| &self.scene.plan.specs[node]);
        let landing = Landing { commit: at.commit, tree: at.tree, changes, ..Landing::default() };
        let derived = spec.is_some_and(|spec| spec.is_derived);
        let proposal = Proposal { derived, ..Proposal::with_intent(Intent::Land(landing)) };
        let agent = node.map_or_else(AgentId::supervisor, |node| self.name(node));
        let candidate = Candidate { node, agent, proposal, commit, is_stopped: false };
        if !spec.is_some_and(|spec| spec.has_check) {
            return self.conclude(candidate, &PrecomputedLayers::default());
        }
        match self.world.screen_landing(
            &candidate.agent,
            &candidate.proposal,
            &PrecomputedLayers::default(),
        )? {
            Some(refusal) => self.observe_verdict(&refusal, node),
            None => self.candidate = Some(candidate),
        }
        Ok(())
    }

    fn end_check(&mut self) -> Result<()> {
        let candidate = self.candidate.take().unwrap();
        if candidate.is_stopped && self.scene.rng.bool() {
            self.fail(candidate.node.unwrap(), Failure::Crash);
            return Ok(());
        }
        let failed = || Finding::new(Code::CheckFailed, "check:accept", "it failed".to_owned(), "mend it");
        let findings = Vec::from_iter(self.scene.has_trouble().then(failed));
        let evidence = Judgement::checked(Layer::Evidence, findings, Decision::Repair);
        self.conclude(candidate, &PrecomputedLayers { evidence, ..PrecomputedLayers::default() })
    }

    fn conclude(&mut self, candidate: Candidate, precomputed: &PrecomputedLayers) -> Result<()> {
        let (disk, commits) = (self.scene.disk.clone(), self.scene.disk.commits());
        // Chance alone seldom strikes between a verdict and its step, least of all for the rarer landings.
        let is_empty = candidate.commit == self.scene.branch;
        self.scene.aim_crash(if is_empty || candidate.node.is_none() { 50 } else { 2 });
        let verdict = self.world.record_landing(&candidate.agent, &candidate.proposal, precomputed);
        let is_committed = match &verdict {
            Ok(verdict) => verdict.is_accepted(),
            Err(_) => {
                disk.commits() > commits
                    && matches!(disk.last_record().unwrap().event()?.body, Body::Commit(_))
            }
        };
        if is_committed {
            let tree = self.scene.trees[candidate.commit].clone();
            self.scene.update(|model| model.commit(candidate.node, &tree));
            self.scene.trace.met(match candidate.node {
                _ if is_empty && verdict.is_err() => "crash at a landing of no file",
                Some(_) => "landing",
                None => "withdrawal",
            });
        }
        let verdict = verdict?;
        if is_committed {
            self.scene.branch = candidate.commit;
        }
        self.observe_verdict(&verdict, candidate.node);
        Ok(())
    }

    fn observe_verdict(&mut self, verdict: &Verdict, node: Option<usize>) {
        let findings = Vec::from_iter(verdict.findings().cloned());
        findings.iter().for_each(|finding| self.scene.trace.met(finding.code));
        let failed = node.filter(|_| findings.iter().any(|finding| finding.code == Code::CheckFailed));
        let judged = Judged { decision: verdict.verdict, findings, head: head(self.scene.branch) };
        self.observations
            .push_front((Observation::Judged(judged), failed.map_or(Happened::Other, Happened::Failed)));
    }
}

impl Command {
    /// What the monitor of a long job tells next.
    fn sign(&mut self, scene: &mut Scene) -> (Observation, Happened) {
        let node = self.node;
        if let Some(step) = self.step.filter(|_| std::mem::take(&mut self.has_new_step) && scene.rng.bool()) {
            scene.checkpoints.insert((node, self.attempt, step));
            let (value, name, hash) =
                (Some(f64::from(scene.rng.u8(..))), "saved".into(), self.output.to_string());
            let checkpoint = Checkpoint { attempt: self.attempt, step, value, name, hash };
            return (Observation::Checkpointed { node, checkpoint }, Happened::Other);
        }
        // A slow step that ends just in time is no hang.
        let is_slow = scene.has_trouble();
        self.is_hung |= is_slow && scene.rng.u8(..3) == 0;
        if !is_slow && !self.is_hung {
            (self.step, self.has_new_step) = (Some(self.step.unwrap_or(0) + 1), true);
        }
        let step = self.step;
        (
            Observation::Tick { node, step, has_spent: false, has_changed: false },
            Happened::Tick { node, step },
        )
    }
}
