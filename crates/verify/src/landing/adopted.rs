//! A policy that is in force but was never committed. It judges a landing beside the target's.

use std::collections::BTreeMap;
use std::path::Path;

use sameworld_core::names::Name;
use sameworld_core::policy::{Check, FILE_NAME, Policy};
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::policy::load;
use sameworld_git::{Snapshot, WorkTree};

use super::examine::Examiner;

impl Examiner<'_> {
    /// The policy in force, if it is not `targets` and its file is not committed at the top of its checkout.
    /// Any other is older than the target's, or another branch's.
    pub(super) fn uncommitted_policy(&self, world: &mut World, targets: &Policy) -> Result<Option<Policy>> {
        let Some(in_force) = world.policy()?.filter(|it| it.file == FILE_NAME && it.policy != *targets)
        else {
            return Ok(None);
        };
        let linked = self.homes.first().and_then(|top| WorkTree::around(top)).map(|tree| tree.linked_tops());
        let tops = self.homes.iter().cloned().chain(linked.into_iter().flatten());
        let mut trees = tops.filter_map(|top| WorkTree::around(&top));
        let is_uncommitted = match &in_force.origin {
            Some(origin) => trees
                .find(|tree| tree.name() == origin.checkout)
                .is_some_and(|tree| self.is_uncommitted(&tree, Path::new(&origin.path), &in_force.policy)),
            None => trees
                .take(self.homes.len())
                .any(|tree| self.is_uncommitted(&tree, Path::new(FILE_NAME), &in_force.policy)),
        };
        Ok(is_uncommitted.then_some(in_force.policy))
    }

    fn is_uncommitted(&self, tree: &WorkTree, path: &Path, in_force: &Policy) -> bool {
        let committed = tree.repository().snapshot("HEAD").and_then(|head| self.policy_of(&head, "HEAD"));
        let written = load(&tree.top.join(path)).map(|it| it.policy).unwrap_or_default();
        committed.is_ok_and(|committed| committed != written && committed != *in_force)
    }

    /// The checks of `adopted` that `targets` lacks. One name cannot stand for two checks, so one that was changed
    /// is an error, unless `incoming` commits that change.
    pub(super) fn further_checks(
        &self,
        adopted: &Policy,
        targets: &Policy,
        incoming: &Snapshot,
    ) -> Result<BTreeMap<Name, Check>> {
        let mut further = BTreeMap::new();
        for (name, check) in &adopted.checks {
            let is_brought = || {
                self.policy_of(incoming, self.request.branch)
                    .is_ok_and(|it| it.checks.get(name) == Some(check))
            };
            match targets.checks.get(name) {
                None => drop(further.insert(name.clone(), check.clone())),
                Some(committed) if committed == check || is_brought() => {}
                Some(_) => {
                    let target = self.target;
                    let error = Error::input(format!(
                        "the check `{name}` that is in force differs from the one on {target}"
                    ));
                    return Err(error.hint(format!(
                        "a person can commit {FILE_NAME} on {target}, or take the edit back, and run `sameworld policy adopt`"
                    )));
                }
            }
        }
        Ok(further)
    }
}
