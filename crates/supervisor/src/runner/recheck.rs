//! Checks the run's promises on its final tree, and finds the landing that broke one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::Arc;

use sameworld_core::Result;
use sameworld_core::collections::{Gather, Sort};
use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Policy;
use sameworld_core::text::list;
use sameworld_core::verdict::Finding;
use sameworld_git::Snapshot;
use sameworld_sandbox::Job;
use sameworld_sandbox::process::{CancelToken, cancel_token};
use sameworld_verify::checks::{Checker, Reuse};

use super::setup::Stage;
use super::{Message, Progress, Runner, snapshot};
use crate::machine::{Breach, Observation, Promise, RunCommit};
use crate::plan::{NodeId, Plan};

/// They tell one node's `accept` from the same command of another.
const OWN_VARIABLES: [&str; 4] =
    ["SAMEWORLD_AGENT", "SAMEWORLD_ATTEMPT", "SAMEWORLD_SCRATCH", "SAMEWORLD_FEEDBACK"];
const NAMED_NODES: usize = 3;

/// One command, and the promises for which it stands, the newest first.
pub struct Trial {
    pub promises: Vec<Promise>,
    /// For the checks, only its variables and its log count.
    pub job: Job,
}

impl Runner<'_, '_> {
    /// Nodes with the same `accept` share one run of it, unless it may tell them apart.
    pub(super) fn trials(&self, mut promises: Vec<Promise>, tree: &Snapshot) -> Result<Vec<Trial>> {
        let (plan, machine) = (self.plan(), &self.journal.machine);
        promises.sort_on(|it| std::cmp::Reverse(machine.landed_after(it.node())));
        let (mut trials, mut firsts, mut is_in_tree) = (Vec::<Trial>::new(), BTreeMap::new(), None);
        for promise in promises {
            let spec = &plan.nodes[promise.node()];
            let job = self.job(promise.node(), spec.accept.as_ref().unwrap_or(&spec.run), "recheck", tree);
            let likeness = likeness(&job, &plan).filter(|_| matches!(promise, Promise::Accept(_)));
            let first = likeness.map_or(trials.len(), |it| *firsts.entry(it).or_insert(trials.len()));
            if first < trials.len() && is_in_tree.is_none() {
                // Feedback is for a node's command, whose script is often in the tree.
                is_in_tree = Some(self.stage.source.repository.mentions(&tree.tree, &OWN_VARIABLES[..3])?);
            }
            match trials.get_mut(first).filter(|_| is_in_tree == Some(false)) {
                Some(trial) => trial.promises.push(promise),
                None => trials.push(Trial { promises: vec![promise], job }),
            }
        }
        Ok(trials)
    }

    /// Returns whether there is anything to check.
    pub(super) fn start_recheck(&mut self) -> Result<bool> {
        let machine = &self.journal.machine;
        let due = machine.wants_rechecked().into_iter().gather::<BTreeSet<_>>();
        if due.is_empty() {
            return Ok(false);
        }
        let mut promises = machine.promises();
        promises.retain(|&it| due.contains(&it) || machine.has_held(it));
        let (known, open): (Vec<_>, Vec<_>) = self
            .trials(promises, &self.head)?
            .into_iter()
            .filter(|trial| trial.promises.iter().any(|it| due.contains(it)))
            .partition(|trial| trial.promises.iter().any(|&it| machine.has_held(it)));
        let open =
            Vec::from_iter(open.into_iter().map(|it| (machine.landed_after(it.promises[0].node()), it)));
        let tree = self.head.tree.clone();
        for Trial { promises, .. } in known {
            self.observe(Observation::Rechecked { promises, tree: tree.clone(), breach: None });
        }
        if open.is_empty() {
            return Ok(true);
        }
        (self.tell)(Progress::Rechecking { tree: tree.clone() });
        let sender = self.sender.clone();
        self.examine_aside(true, move |examiner| {
            for (held_after, trial) in open {
                let breach = examiner.examine(&trial, held_after)?;
                // The others wait for the tree that mends this one.
                let is_broken = breach.is_some();
                let found = Observation::Rechecked { promises: trial.promises, tree: tree.clone(), breach };
                if sender.send(Message::Rechecked(found)).is_err() || is_broken {
                    break;
                }
            }
            Ok(())
        });
        Ok(true)
    }

    pub(super) fn rechecked(&mut self, found: Observation) {
        if let Observation::Rechecked { promises, breach: Some(breach), .. } = &found {
            let plan = self.plan();
            let nodes = promises.iter().map(|it| plan.nodes[it.node()].name.clone()).collect();
            (self.tell)(Progress::Broken { nodes, output: breach.output.clone() });
        }
        self.observe(found);
    }

    /// An arbiter runs no check, and a merge has left it only receipts of other trees.
    pub(super) fn renew_receipts(&mut self) {
        let plan = self.plan();
        if let Some(node) = plan.nodes.iter().position(|node| node.is_arbiter) {
            let job = self.job(node, &plan.nodes[node].run, "recheck", &self.head);
            let trial = Trial { promises: vec![Promise::Checks(node)], job };
            self.examine_aside(false, move |examiner| examiner.failure(&trial, &examiner.head).map(drop));
        }
    }

    fn examine_aside(
        &mut self,
        only_required: bool,
        work: impl FnOnce(&Examiner) -> Halting<()> + Send + 'static,
    ) {
        let ((handle, cancel_token), machine, sender) = (cancel_token(), &self.journal.machine, self.sender);
        let (commits, head) = (machine.commits().to_vec(), self.head.clone());
        let mut policy = machine.plan().policy.policy.clone();
        policy.checks.retain(|_, check| check.required || !only_required);
        let examiner = Examiner { stage: self.stage, plan: self.plan(), policy, commits, head, cancel_token };
        self.rechecking = Some(Some(handle));
        self.threads.spawn(move || {
            let error = work(&examiner).err().flatten();
            sender.send(Message::RecheckEnded(error.map_or(Ok(()), Err))).is_ok()
        });
    }
}

/// All of `job` but whose it is. `None` if its words ask that, or name a script that may.
fn likeness(job: &Job, plan: &Plan) -> Option<String> {
    let folder = plan.folder.to_string_lossy();
    let may_ask = |word: &String| word.to_lowercase().contains("sameworld") || word.contains(&*folder);
    let Job { program, arguments, links, placed, timeout, writable, .. } = job;
    let shared = Vec::from_iter(job.environment.iter().filter(|(name, _)| !OWN_VARIABLES.contains(name)));
    (!arguments.iter().chain([program]).any(may_ask))
        .then(|| format!("{:?}", (program, arguments, shared, links, placed, timeout, writable)))
}

/// The error is `None` if it was stopped.
type Halting<T> = std::result::Result<T, Option<sameworld_core::Error>>;

struct Examiner<'a> {
    stage: &'a Stage,
    plan: Arc<Plan>,
    policy: Policy,
    commits: Vec<RunCommit>,
    head: Snapshot,
    cancel_token: CancelToken,
}

impl Examiner<'_> {
    /// `trial` held when the branch had `held_after` commits.
    fn examine(&self, trial: &Trial, held_after: usize) -> Halting<Option<Breach>> {
        let Some(failure) = self.failure(trial, &self.head)? else { return Ok(None) };
        let (own, name) = (trial.promises[0].node(), |node: NodeId| &self.plan.nodes[node].name);
        let what = match trial.promises[0] {
            Promise::Checks(_) => failure.message,
            Promise::Accept(_) => {
                let names = list(trial.promises.iter().map(|it| name(it.node())), NAMED_NODES);
                failure.message.replacen("the check `accept`", &format!("the `accept` of {names}"), 1)
            }
        };
        let culprit = self.culprit(trial, held_after)?.filter(|&node| node != own);
        let message = match culprit {
            Some(node) => format!("since {} landed, {what}", name(node)),
            None if self.commits.iter().skip(held_after).any(|it| it.is_merge) => {
                format!("since the run took in new commits, {what}")
            }
            None => format!("on the final tree, {what}"),
        };
        Ok(Some(Breach { by: culprit.unwrap_or(own), message, output: failure.detail.unwrap_or_default() }))
    }

    /// The node with whose landing `trial` began to fail. The search starts at the head, with steps that double, since
    /// an older failure may have been mended.
    fn culprit(&self, trial: &Trial, held_after: usize) -> Halting<Option<NodeId>> {
        let passes = |count| self.passes(trial, self.after(count)?);
        let (mut bad, mut step) = (self.commits.len(), 1);
        let mut good = loop {
            if bad <= held_after {
                return Ok(None);
            }
            let earlier = bad.saturating_sub(step).max(held_after);
            if passes(earlier)? {
                break earlier;
            }
            (bad, step) = (earlier, step * 2);
        };
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if passes(middle)? { &mut good } else { &mut bad }) = middle;
        }

        // The fault may be in what came back in place of the outputs that this landing withdrew.
        let RunCommit { head, node, withdrawn, .. } = &self.commits[good];
        let outputs = Vec::from_iter(withdrawn.iter().map(FileChange::reversed));
        let with_old = self.with(&snapshot(head), &outputs)?;
        let renewed =
            self.up_to_head(&with_old)?.into_iter().map(|change| change.path).gather::<BTreeSet<_>>();
        match withdrawn.iter().find(|change| renewed.contains(&change.path)) {
            Some(change) if self.passes(trial, with_old)? => Ok(self.plan.find(change.by.as_str()).ok()),
            _ => Ok(*node),
        }
    }

    /// The tree after `count` commits, with the outputs that were withdrawn just then as they have come back.
    fn after(&self, count: usize) -> Result<Snapshot> {
        let commits = &self.commits[..count];
        let then = commits.last().map_or_else(|| self.stage.source.start.clone(), |it| snapshot(&it.head));
        let withdrawn = commits.iter().flat_map(|commit| &commit.withdrawn);
        let left = withdrawn.map(|change| (&change.path, &change.after)).gather::<BTreeMap<_, _>>();
        let mut returned = self.up_to_head(&then)?;
        returned.retain(|change| left.get(&change.path) == Some(&&change.before));
        self.with(&then, &returned)
    }

    fn up_to_head(&self, earlier: &Snapshot) -> Result<Vec<FileChange>> {
        self.stage.source.repository.changes(&earlier.tree, &self.head.tree, &AgentId::supervisor())
    }

    fn with(&self, base: &Snapshot, changes: &[FileChange]) -> Result<Snapshot> {
        self.stage.source.repository.commit_changes(base, changes, &AgentId::supervisor(), "Check")
    }

    fn passes(&self, Trial { promises, job }: &Trial, tree: Snapshot) -> Halting<bool> {
        let mut job = Job { log: job.log.with_extension("search.log"), ..job.clone() };
        let version = job.environment.iter_mut().filter(|(name, _)| *name == "SAMEWORLD_SNAPSHOT");
        version.for_each(|(_, value)| *value = OsString::from(tree.tree.as_str()));
        Ok(self.failure(&Trial { promises: promises.clone(), job }, &tree)?.is_none())
    }

    fn failure(&self, Trial { promises, job }: &Trial, tree: &Snapshot) -> Halting<Option<Finding>> {
        let (stage, none) = (self.stage, Policy::default());
        let (policy, accept) = match promises[0] {
            Promise::Accept(_) => (&none, Some(job)),
            Promise::Checks(_) => (&self.policy, None),
        };
        let mut checker = Checker {
            world: &mut stage.site.open(stage.world.clone())?,
            command_runner: &stage.command_runner,
            agent: &self.plan.nodes[promises[0].node()].name,
            policy,
            environment: job.environment.clone(),
            log: job.log.clone(),
            reuse: Reuse::Passes,
            // The receipt of an older tree must not be the newest.
            is_dry_run: *tree != self.head,
            cancel_token: &self.cancel_token,
        };
        let checked = checker.judge(&[], tree, None, accept)?.ok_or(None)?;
        Ok(checked.evidence.result.findings.into_iter().next())
    }
}
