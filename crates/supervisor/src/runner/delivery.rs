//! What `land` must know of a run whose commits it brings to another branch.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::RunOutcome;
use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::text::{list, shell_operand, shell_word};
use sameworld_core::verdict::Code;
use sameworld_git::Snapshot;
use sameworld_verify::landing::runs::{Arrival, RunChecks, RunWork, Stale, Unfinished};

use super::Runner;
use super::recheck::Trial;
use super::setup::Stage;
use crate::control::RunControl;
use crate::machine::{Machine, NodeStatus, Promise};
use crate::origins::{self, Origin};
use crate::plan::{Node, NodeId};

const NAMED_NODES: usize = 5;

/// `executable` is this program, which checks get on their PATH.
pub fn runs_behind(arrival: &Arrival, executable: &Path) -> Result<Vec<RunWork>> {
    let (origins, unknown) = origins::find(arrival)?;
    let changes =
        origins.iter().map(|it| it.changes_to(arrival, arrival.merged)).collect::<Result<Vec<_>>>()?;
    // A later run may have made an output anew, and found the same.
    let current =
        origins.iter().zip(&changes).flat_map(|(it, changes)| current_nodes(&it.journal.machine, changes));
    let current = current.gather::<BTreeSet<_>>();
    let known = origins.into_iter().zip(changes).map(|(mut origin, changes)| {
        let mut stale = origin.stale_outputs(&changes, arrival)?;
        stale.retain(|it| !current.contains(&it.node));
        let (name, renewal) = (origin.world.name().clone(), origin.renewal(arrival)?);
        let unfinished = origin.unfinished(arrival)?;
        Ok(RunWork {
            name,
            unfinished,
            stale,
            renewal,
            checks: Some(origin.into_checks(arrival, executable)?),
        })
    });
    known.chain(unknown.into_iter().map(|name| Ok(RunWork::unknown(name)))).collect()
}

impl Origin {
    fn changes_to(&self, arrival: &Arrival, other: &Snapshot) -> Result<Vec<FileChange>> {
        arrival.repository.changes(&self.journal.machine.head().tree, &other.tree, &AgentId::unknown())
    }

    /// `changes` lead to the merged tree. An output that the branch has replaced, or that the target has already, is
    /// not the run's to answer for.
    fn stale_outputs(&self, changes: &[FileChange], arrival: &Arrival) -> Result<Vec<Stale>> {
        let machine = &self.journal.machine;
        let paths = |changes: &[FileChange]| changes.iter().map(|it| it.path.clone()).gather::<BTreeSet<_>>();
        let brought = &paths(arrival.changes) - &paths(&self.changes_to(arrival, arrival.incoming)?);
        let stale = machine.outdated_after(changes).into_iter().map(|(node, moved)| Stale {
            node: machine.plan().nodes[node].name.clone(),
            files: paths(machine.output_files(node)).intersection(&brought).cloned().collect(),
            moved: moved.into_iter().cloned().collect(),
        });
        Ok(stale.filter(|it| !it.files.is_empty()).collect())
    }

    /// The end of a command that is about this run, wherever in the repository it is pasted.
    fn store_flag(&self, arrival: &Arrival) -> String {
        match self.site.store == origins::usual_store(arrival.repository)
            && self.site.store == arrival.site.store
        {
            true => String::new(),
            false => format!(" --store {}", shell_word(&self.site.store.to_string_lossy())),
        }
    }

    fn land_command(&self, arrival: &Arrival) -> String {
        format!("sameworld land {} --into {}", self.journal.setup.branch(), shell_word(arrival.target))
    }

    /// How the run gets to see the tree that would land.
    fn renewal(&self, arrival: &Arrival) -> Result<String> {
        let (Arrival { repository, incoming, target, .. }, setup) = (arrival, &self.journal.setup);
        if self.journal.machine.has_fallen_back() {
            let plan = setup.plan_file.to_string_lossy();
            return Ok(format!("with {target} checked out, run `sameworld run {}`", shell_word(&plan)));
        }
        let is_own = repository.contains(&self.journal.machine.head().commit, &incoming.commit)?;
        let more = if is_own { String::new() } else { format!(" --onto {}", incoming.commit) };
        let (resume, store) = (setup.resume_command(), self.store_flag(arrival));
        let (target, land) = (shell_word(target), self.land_command(arrival));
        Ok(format!("run `{resume}{more} --onto {target}{store}`, then `{land}`"))
    }

    fn unfinished(&mut self, arrival: &Arrival) -> Result<Option<Unfinished>> {
        let outcome = self.world.world_summary()?.run.and_then(|run| run.outcome);
        let (machine, name) = (&self.journal.machine, self.world.name());
        if self.kept.is_some_and(|(node, attempt)| was_for_approval(machine, node, attempt)) {
            return Ok(None);
        }
        let (standings, store) = (machine.standings(), self.store_flag(arrival));
        let nodes = |is_meant: fn(NodeStatus) -> bool| {
            let all = machine.plan().nodes.iter().zip(standings.iter().map(|it| it.status));
            Vec::from_iter(
                all.filter(|(_, status)| is_meant(*status)).map(|(node, status)| (&node.name, status)),
            )
        };
        let named = |is_meant| {
            list(nodes(is_meant).into_iter().map(|(node, status)| format!("{node} ({status})")), NAMED_NODES)
        };
        let resume = format!("`{}{store}`", self.journal.setup.resume_command());
        let anew = format!(
            "run `sameworld run {}` anew",
            shell_word(&self.journal.setup.plan_file.to_string_lossy())
        );
        let (open, unverified) = (named(|it| !it.is_done()), named(|it| it == NodeStatus::Unverified));
        let (why, next) = match outcome {
            None if RunControl::is_held(&self.site, name) => {
                ("is still running".to_owned(), "wait for its end".to_owned())
            }
            None => ("was cut off before its end".to_owned(), format!("finish it with {resume}")),
            Some(RunOutcome::Incomplete) if open.is_empty() => {
                ("is incomplete: a `read` matched no file".to_owned(), format!("correct the plan and {anew}"))
            }
            Some(RunOutcome::Incomplete) if machine.has_fallen_back() => (
                format!("is incomplete: {open}"),
                format!("mend the code or its contract snapshot and {anew}"),
            ),
            Some(RunOutcome::Incomplete) => {
                let reopen = |(node, _): (&AgentId, _)| {
                    format!(
                        "`sameworld reopen {} --world {name}{store}`, then ",
                        shell_operand(node.as_str())
                    )
                };
                let failed = nodes(|it| it == NodeStatus::Failed).into_iter().take(NAMED_NODES);
                (
                    format!("is incomplete: {open}"),
                    format!("finish it with {}{resume}", String::from_iter(failed.map(reopen))),
                )
            }
            _ if !unverified.is_empty() => {
                (format!("only observed: {unverified}"), format!("{anew} with the gate"))
            }
            _ if self.count < machine.commits().len() || self.kept.is_some() => (
                format!("ended otherwise than {} has it", arrival.branch),
                format!("take its result with `{}`", self.land_command(arrival)),
            ),
            _ => return Ok(None),
        };
        let newest = self.count.checked_sub(1).map_or("", |index| &machine.commits()[index].mark);
        let work = format!("{} {newest} {:?}", self.journal.setup.start.commit, self.kept);
        Ok(Some(Unfinished { work, why, next }))
    }

    fn into_checks(self, arrival: &Arrival, executable: &Path) -> Result<RunChecks> {
        let Self { mut world, mut journal, past, site, count, kept } = self;
        let (machine, plan) = (&journal.machine, journal.machine.plan().clone());
        // What the run itself has found broken is part of why it is incomplete, which a person may approve.
        let mut promises = machine.promises();
        promises.retain(|&it| !machine.is_broken(it) && machine.landed_after(it.node()) <= count);
        let is_bound = kept.is_some()
            || machine
                .promises()
                .iter()
                .any(|&it| matches!(it, Promise::Checks(_)) && !machine.is_broken(it));
        promises.retain(|it| matches!(it, Promise::Accept(_)));
        let own = kept.filter(|(node, _)| plan.nodes[*node].accept.is_some()).map(|it| Promise::Accept(it.0));
        promises.extend(own.filter(|it| !promises.contains(it)));
        let last = (0..plan.nodes.len()).max_by_key(|&node| machine.landed_after(node));
        promises.extend(last.map(Promise::Checks));

        let stage = Stage::for_landing(&journal, arrival, &site, executable)?;
        let (sender, _) = mpsc::channel();
        let tell = &mut |_| {};
        let (trials, base) = thread::scope(|threads| {
            let mut runner = Runner::new(&mut journal, &stage, &mut world, threads, &sender, tell)?;
            runner.attempts = past.attempts;
            runner.trials(promises, arrival.merged).map(|trials| (trials, runner.base()))
        })?;
        let (mut accepts, mut environment) = (Vec::new(), Vec::new());
        for Trial { promises, job } in trials {
            match promises[0] {
                Promise::Checks(_) => environment = job.environment,
                Promise::Accept(_) => accepts
                    .push((promises.iter().map(|it| plan.nodes[it.node()].name.clone()).collect(), job)),
            }
        }
        Ok(RunChecks {
            world,
            policy: plan.policy.policy.clone(),
            is_bound,
            start: stage.source.start.clone(),
            base,
            accepts,
            environment,
            log: stage.command_runner.temporary.join("check"),
            stage: Box::new(stage),
        })
    }
}

/// The derived nodes whose results still hold after `changes`.
fn current_nodes(machine: &Machine, changes: &[FileChange]) -> Vec<AgentId> {
    let (outdated, standings) = (machine.outdated_after(changes), machine.standings());
    let is_current = |(id, node): &(NodeId, &Node)| {
        node.derived && standings[*id].status == NodeStatus::Verified && !outdated.contains_key(id)
    };
    machine.plan().nodes.iter().enumerate().filter(is_current).map(|(_, node)| node.name.clone()).collect()
}

/// Such an attempt is landed by itself where its node does not make the approved change again.
fn was_for_approval(machine: &Machine, node: NodeId, attempt: u32) -> bool {
    let codes = [Code::ProtectedPath, Code::TestsLost, Code::TestsSkipped].map(|code| code.to_string());
    machine.incidents().into_iter().any(|it| {
        (&it.node, it.attempt) == (&machine.plan().nodes[node].name, attempt)
            && it.evidence.iter().any(|evidence| codes.contains(&evidence.code))
    })
}
