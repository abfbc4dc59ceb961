//! What a node's commands are given: their environment, their files, and why they run again.

use std::ffi::OsString;
use std::path::PathBuf;

use sameworld_core::Result;
use sameworld_core::text::shorten;
use sameworld_git::Snapshot;
use sameworld_sandbox::Job;
use sameworld_sandbox::process::secrets;

use super::Runner;
use super::node_outputs::artifact_path;
use crate::machine::{Checkpoint, Feedback, Given};
use crate::plan::{Command, NodeId};

/// Every process of a node inherits it, so it also tells which ones are the run's.
pub const SCRATCH: &str = "SAMEWORLD_SCRATCH";
const FEEDBACK_DIFF_FILES: usize = 20;
const FEEDBACK_DIFF_CHARS: usize = 8000;

impl Runner<'_, '_> {
    /// `role` names the log: `run` or `accept`.
    pub(super) fn job(&self, node: NodeId, command: &Command, role: &str, snapshot: &Snapshot) -> Job {
        let (plan, attempt, nothing) = (self.plan(), self.attempts.get(&node), Given::default());
        let (spec, number, given) =
            (&plan.nodes[node], self.attempt_number(node), attempt.map_or(&nothing, |it| &it.given));
        let kept = |owner: NodeId, it: &Checkpoint| self.stage.folder.join(it.path(&plan.nodes[owner].name));
        let item = given.item.as_ref();
        let optional: [(_, Option<OsString>); 5] = [
            ("SAMEWORLD_METRICS", self.metrics_file(node).map(Into::into)),
            // Without its copy, it starts anew.
            (
                "SAMEWORLD_CHECKPOINT",
                given.checkpoint.iter().map(|own| kept(node, own)).find(|it| it.exists()).map(Into::into),
            ),
            ("SAMEWORLD_SOURCE", item.map(|item| plan.nodes[item.source].name.as_str().into())),
            ("SAMEWORLD_STEP", item.map(|item| item.step.to_string().into())),
            (
                "SAMEWORLD_INPUT",
                item.and_then(|item| Some(kept(item.source, item.checkpoint.as_ref()?).into())),
            ),
        ];
        let mut environment = vec![
            ("PATH", self.stage.path.clone()),
            ("SAMEWORLD_AGENT", spec.name.as_str().into()),
            ("SAMEWORLD_STORE", self.stage.site.store.clone().into()),
            ("SAMEWORLD_WORLD", self.stage.world.as_str().into()),
            ("SAMEWORLD_ATTEMPT", number.to_string().into()),
            ("SAMEWORLD_SNAPSHOT", snapshot.tree.as_str().into()),
            ("SAMEWORLD_FEEDBACK", self.feedback_file(node, number).into()),
            (SCRATCH, self.node_file(node, "scratch").into()),
        ];
        // A run inside a node must not pass on that node's own.
        let unset =
            optional.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| (name.to_string(), None));
        let overrides = unset.collect();
        environment.extend(optional.into_iter().filter_map(|(name, value)| Some((name, value?))));

        let theirs = given.artifacts.iter().map(|(owner, path, hash)| (*owner, path, hash));
        let own = attempt.into_iter().flat_map(|it| &it.artifacts).map(|(path, hash)| (node, path, hash));
        let is_to_be_made = |path: &String| role == "run" && spec.artifacts.contains(path);
        let artifacts =
            own.chain(theirs).filter(|(_, path, _)| !is_to_be_made(path)).map(|(owner, path, hash)| {
                (path.clone(), self.stage.folder.join(artifact_path(&plan.nodes[owner], path, hash)))
            });
        // An `accept` most often runs some of the tests that a check runs, and needs what that does.
        let checks = plan.policy.policy.checks.values().filter(|_| role != "run");
        let installing =
            checks.clone().filter(|it| !it.setup.is_empty() && self.stage.command_runner.setup.is_empty());
        let nearest = installing.min_by_key(|it| (it.run.first() != Some(&command.program), !it.required));
        let inputs = spec.inputs.iter().map(|input| input.path.clone());
        Job {
            program: command.program.clone(),
            arguments: command.arguments.clone(),
            environment,
            overrides,
            placed: artifacts.collect(),
            links: inputs.chain(checks.flat_map(|check| check.link.clone())).collect(),
            setup: nearest.map(|check| check.setup.clone()).unwrap_or_default(),
            timeout: spec.timeout,
            log: self.node_file(node, &format!("{number}-{role}.log")),
            writable: spec
                .confine
                .as_ref()
                .map(|more| [&more[..], std::slice::from_ref(&self.stage.site.store)].concat()),
            ..Job::default()
        }
    }

    pub(super) fn feedback_text(&self, node: NodeId, feedback: &Feedback) -> Result<String> {
        let Some(last) = self.attempts.get(&node).filter(|_| !feedback.moved.is_empty()) else {
            return Ok(feedback.text.clone());
        };
        let paths = &feedback.moved[..feedback.moved.len().min(FEEDBACK_DIFF_FILES)];
        let diff = self.stage.source.repository.diff(&last.snapshot.tree, &self.head.tree, paths)?;
        Ok(format!(
            "{}\nWhat changed:\n{}\n",
            feedback.text,
            shorten(&secrets().mask(&diff), FEEDBACK_DIFF_CHARS)
        ))
    }

    pub(super) fn feedback_file(&self, node: NodeId, number: u32) -> PathBuf {
        self.node_file(node, &format!("{number}-feedback.txt"))
    }

    pub(super) fn metrics_file(&self, node: NodeId) -> Option<PathBuf> {
        self.plan().nodes[node].watch.metrics.as_ref().map(|name| self.node_file(node, "scratch").join(name))
    }

    pub(super) fn node_file(&self, node: NodeId, name: &str) -> PathBuf {
        self.stage.folder.join(self.plan().nodes[node].name.as_str()).join(name)
    }
}
