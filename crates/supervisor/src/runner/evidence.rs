//! Reports, checks and approvals in a run, and the way back from an incoherent tree.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::files::ReadSet;
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use sameworld_core::policy::Mode;
use sameworld_core::state::receipts::Receipt;
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_git::Snapshot;
use sameworld_verify::checks::{self, Concern, Work};
use sameworld_verify::contracts::SNAPSHOT_FILE;
use sameworld_verify::evidence::departures;

use super::Runner;
use crate::machine::Observation;
use crate::plan::NodeId;

impl Runner<'_, '_> {
    /// Binds the report of a node that has landed to the snapshot that it was given, whatever the report says.
    pub(super) fn keep_report(&mut self, node: NodeId) -> Result<()> {
        let (plan, repository) = (self.plan(), &self.stage.source.repository);
        let spec = &plan.nodes[node];
        let Some(attempt) = self.attempts.get_mut(&node) else { return Ok(()) };
        let Some(observed) = attempt.report.take() else { return Ok(()) };
        let given = spec
            .edges
            .after
            .iter()
            .map(|&needed| &plan.nodes[needed])
            .filter(|it| it.reporting.report.is_some());
        // A `read` that matches nothing is a slip, and must not make the report current for every version.
        let files = spec
            .reads
            .scope
            .as_ref()
            .map(|_| repository.files(&attempt.snapshot.tree))
            .transpose()?
            .unwrap_or_default();
        let matches = |scope: &Scope| {
            files.keys().any(|path| path != SNAPSHOT_FILE && scope.covers_file(&path.as_str().into()))
        };
        let receipt = Receipt {
            inputs: ReadSet {
                scope: spec.reads.scope.clone().filter(matches),
                opened: attempt.opened.take(),
                ..spec.reads.clone()
            },
            command: std::iter::once(&spec.run.program).chain(&spec.run.arguments).cloned().collect(),
            based_on: given.map(|needed| Receipt::source_of_node(&needed.name)).collect(),
            ..observed.receipt(
                Receipt::source_of_node(&spec.name),
                &spec.name,
                repository,
                &attempt.snapshot.tree,
            )?
        };
        self.world.keep_receipt(receipt, observed.bytes()).map(drop)
    }

    /// Approvals are kept in the default world, so that they outlast the run and hold for `land` too.
    pub(super) fn review(
        &self,
        agent: &AgentId,
        tree: &TreeId,
        concerns: Vec<Concern>,
        precomputed: &mut PrecomputedLayers,
    ) -> Result<()> {
        if concerns.is_empty() {
            return Ok(());
        }
        let is_dry_run = self.journal.machine.plan().policy.policy.gate.mode == Mode::Observe;
        let work = Work { agent, name: agent.as_str(), base: &self.head.tree, tree, is_dry_run };
        checks::review(&mut self.stage.site.open(World::DEFAULT.parse()?)?, &work, concerns, precomputed)
    }

    pub(super) fn departures(&self, tree: &TreeId) -> Result<Vec<String>> {
        departures(&self.stage.source.repository, &self.contract_cache, tree)
    }

    /// Moves the branch back to its newest commit whose code and contracts agree, if there is one.
    pub(super) fn fall_back(&mut self) -> Result<()> {
        let (repository, start) = (&self.stage.source.repository, &self.stage.source.start);
        let line = repository.line_of_descent(&self.head.commit, &start.commit)?;
        let mut nodes = BTreeSet::new();
        for (dropped, commit) in line.iter().enumerate() {
            let coherent: Snapshot = repository.snapshot(commit)?;
            if !self.departures(&coherent.tree)?.is_empty() {
                continue;
            }
            if dropped > 0 {
                let saved = format!("refs/sameworld/{}/incoherent", self.stage.world);
                repository.set_ref(&saved, &self.head.commit)?;
                self.on_branch(|branch, _| branch.move_to(commit))?;
                nodes =
                    line[..dropped].iter().filter_map(|commit| self.landers.get(commit).copied()).collect();
                self.head = coherent;
            }
            break;
        }
        self.observe(Observation::FellBack { nodes, head: super::head(&self.head) });
        Ok(())
    }
}
