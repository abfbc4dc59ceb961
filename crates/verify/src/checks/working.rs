//! `check`: the policy's checks on a working tree, with its uncommitted changes.

use sameworld_core::files::FileChange;
use sameworld_core::gate::{Kind, verdict_without_proposal};
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::{Check, FILE_NAME, Policy};
use sameworld_core::state::receipts::Format;
use sameworld_core::text::suggest;
use sameworld_core::verdict::{Code, Finding, Judgement, Layer, Verdict};
use sameworld_core::{Error, Result};
use sameworld_engine::storage::Scratch;
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_git::Snapshot;
use sameworld_sandbox::process::CancelToken;
use serde::Serialize;

use super::{Checker, Concern, Reuse, Used, Work, interrupted, protected_changes, reviews};
use crate::evidence::CheckedSource;

pub struct CheckRequest<'a> {
    pub agent: &'a AgentId,
    /// None means all.
    pub names: &'a [Name],
    pub snapshot: &'a Snapshot,
    /// What protected files and test counts are compared with.
    pub base: Option<&'a Snapshot>,
    pub reuse: Reuse,
}

#[derive(Debug, Serialize)]
pub struct Examination {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub tree: TreeId,
    pub base: Option<TreeId>,
    pub receipts: Vec<Used>,
}

sameworld_core::read_flattened!(Examination { verdict, tree: TreeId, base: Option<TreeId>, receipts: Vec<Used> });

impl CheckedSource {
    /// What `snapshot` is compared with: its fork from the main line. In a plain folder, that is the files as the
    /// first check found them.
    pub fn usual_base(&self, policy: &Policy, snapshot: &Snapshot) -> Result<Option<Snapshot>> {
        if self.is_plain_folder() {
            return is_guarding(policy).then(|| self.repository.first_snapshot(snapshot)).transpose();
        }
        let may_count_tests =
            |check: &Check| check.has_report() && check.reporting.format.is_none_or(|it| it == Format::Junit);
        match self.repository.fork_from_trunk() {
            // No verdict depends on it.
            Err(_) if !is_guarding(policy) && !policy.checks.values().any(may_count_tests) => {
                Ok(self.repository.snapshot("HEAD").ok())
            }
            fork => fork,
        }
    }

    /// The tree that a person is asked to look at. It lacks large uncommitted files that need no approval, so that
    /// requests leave no pile of them in the repository.
    fn tree_for_review(
        &self,
        snapshot: &Snapshot,
        changes: &[FileChange],
        concerns: &[Concern],
    ) -> Result<TreeId> {
        let is_left_out = |change: &&FileChange| {
            self.repository.is_large_and_uncommitted(change)
                && !concerns.iter().any(|concern| concern.is_about(change))
        };
        let reversed = Vec::from_iter(changes.iter().filter(is_left_out).map(FileChange::reversed));
        Ok(self.repository.commit_changes(snapshot, &reversed, &AgentId::supervisor(), "For review")?.tree)
    }
}

fn is_guarding(policy: &Policy) -> bool {
    policy.checks.values().any(|check| !check.protect.0.is_empty() || !check.ruleset.0.is_empty())
}

/// The policy in force, if it has these checks and at least one.
pub fn policy_with_checks(world: &mut World, names: &[Name]) -> Result<Policy> {
    let policy = world.policy_in_force()?;
    if let Some(name) = names.iter().find(|name| !policy.checks.contains_key(*name)) {
        let error = Error::not_found(format!("the policy in force has no check `{name}`"));
        return Err(error.hint(suggest(name.as_str(), policy.checks.keys())));
    }
    if policy.checks.is_empty() {
        let hint =
            format!("add `[checks.NAME]` with a `run` to {FILE_NAME}, then run `sameworld policy adopt`");
        return Err(Error::not_found("the policy in force has no check").hint(hint));
    }
    Ok(policy)
}

/// Only receipts and requests for approval are recorded, so the verdict's `seq` is its newest receipt's.
pub fn check(
    world: &mut World,
    checked_source: &CheckedSource,
    request: &CheckRequest,
    cancel_token: &CancelToken,
) -> Result<Examination> {
    let CheckRequest { agent, names, snapshot, base, reuse } = *request;
    let policy = policy_with_checks(world, names)?;
    let scratch = Scratch::new(&checked_source.store, world.name())?;
    let mut checker = Checker {
        world,
        command_runner: &scratch.command_runner(&checked_source.repository, checked_source.top.clone()),
        agent,
        policy: &policy,
        environment: Vec::new(),
        log: scratch.log(),
        reuse,
        is_dry_run: false,
        cancel_token,
    };
    let checked = checker.judge(names, snapshot, base, None)?.ok_or_else(interrupted)?;
    let mut precomputed = PrecomputedLayers { evidence: checked.evidence, ..PrecomputedLayers::default() };
    if let Some(base) = base {
        let changes = checked_source.repository.changes(&base.tree, &snapshot.tree, agent)?;
        let trees = [&base.tree, &snapshot.tree];
        let mut concerns = protected_changes(&checked_source.repository, &policy, trees, &changes)?;
        concerns.extend(checked.concerns);
        if !concerns.is_empty() {
            let branch =
                checked_source.repository.current_branch().filter(|_| !checked_source.is_plain_folder());
            let name = &branch.unwrap_or_else(|| checked_source.top.to_string_lossy().into_owned());
            let tree = &checked_source.tree_for_review(snapshot, &changes, &concerns)?;
            let work = Work { agent, name, base: &base.tree, tree, is_dry_run: false };
            crate::checks::review(world, &work, concerns, &mut precomputed)?;
            if reviews(world)?.iter().any(|review| review.tree == *tree) {
                // The base may be a merge that no commit of the user's has.
                [tree, &base.tree].into_iter().try_for_each(|tree| checked_source.repository.keep(tree))?;
            }
        }
    }
    let unguarded = (is_guarding(&policy) && base.is_none()).then(|| {
        let message =
            "there is no commit to compare with, so a changed protected file or a lost test is not seen";
        Finding::new(Code::NotEstablished, "layer:scope", message.to_owned(), "commit the files with git")
    });
    let scope = Judgement::not_established(Layer::Scope).with_review(precomputed.protected);
    let layers = vec![scope.with_notes(Vec::from_iter(unguarded)), precomputed.evidence];
    let seq = checked.receipts.iter().map(|used| used.receipt.seq).max().unwrap_or_default();
    Ok(Examination {
        verdict: verdict_without_proposal(Kind::Check, layers, policy.gate.mode, seq),
        tree: snapshot.tree.clone(),
        base: base.map(|base| base.tree.clone()),
        receipts: checked.receipts,
    })
}
