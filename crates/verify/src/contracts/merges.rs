//! The flaws of a merge as findings, with the commits of both sides.

use std::collections::BTreeSet;
use std::rc::Rc;

use sameworld_contracts::users::contract_id;
use sameworld_core::collections::Gather;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::pattern::{ResourcePattern, Scope};
use sameworld_core::resource::Resource;
use sameworld_core::text::{join, shorten};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::{Result, limits};
use sameworld_flaws::{Cause, Flaw, Flaws, Merge, Place};
use sameworld_git::{Described, Join, Repository};

use super::ContractCache;

/// How many merges and rebases inside a branch are looked at.
pub const SEARCHED_JOINS: usize = 50;

/// The trees of a merge, and the commits that brought each side there from the base, as git spells a range.
pub struct Sides {
    pub base: TreeId,
    pub trees: [TreeId; 2],
    pub ranges: [String; 2],
}

impl Sides {
    /// `None` for sides that have nothing in common.
    pub fn of(repository: &Repository, [one, other]: &[CommitId; 2]) -> Result<Option<Self>> {
        let Ok(base) = repository.merge_base(one, other) else { return Ok(None) };
        Ok(Some(Self {
            base: repository.tree(&base)?,
            trees: [repository.tree(one)?, repository.tree(other)?],
            ranges: [one, other].map(|tip| format!("{base}..{tip}")),
        }))
    }
}

impl ContractCache {
    pub(super) fn flaws(&self, sides: &Sides, merged: &TreeId, numbered: &Scope) -> Result<Flaws> {
        let differing = |side: &TreeId| -> Result<BTreeSet<String>> {
            let changes = self.repository.changes(side, merged, &AgentId::supervisor())?;
            Ok(changes.iter().map(|change| change.path.to_string()).gather())
        };
        if sides.trees.contains(merged) {
            return Ok(Flaws::default());
        }
        let [one, other] = &sides.trees;
        let (base, merged, trees) =
            (self.tree(&sides.base)?, self.tree(merged)?, [self.tree(one)?, self.tree(other)?]);
        let mut numbered = numbered.clone();
        if !numbered.0.is_empty() {
            let files = Vec::from_iter(merged.files.paths().map(|path| path.as_str().into()));
            let meant = numbered.idle_parts(&files).into_iter().flat_map(|idle| idle.corrections(&files));
            numbered.0.extend(meant.map(ResourcePattern::File));
        }
        let (sides, differing) = (trees.each_ref().map(Rc::as_ref), [differing(one)?, differing(other)?]);
        Merge { base: &base, sides, merged: &merged, differing }.flaws(&numbered)
    }

    /// The flaws that came about at `join`, and that the tree `merged` still has.
    pub(super) fn surviving_flaws(
        &self,
        sides: &Sides,
        join: &Join,
        merged: &TreeId,
        numbered: &Scope,
    ) -> Result<Vec<Flaw>> {
        let result = self.repository.tree(&join.result)?;
        let born = self.flaws(sides, &result, numbered)?.found;
        if born.is_empty() || result == *merged {
            return Ok(born);
        }
        let mut now = self.flaws(sides, merged, numbered)?.found;
        now.retain(|flaw| born.iter().any(|it| it.fault == flaw.fault));
        Ok(now)
    }
}

/// Names the commits behind flaws.
pub struct Blame<'a> {
    pub repository: &'a Repository,
    pub merged: &'a CommitId,
    /// What the advice starts with.
    pub first_step: &'a str,
    /// How many flaws it has described. Past those that are shown, git is not asked.
    pub described: usize,
}

fn by(commit: Option<&Described>) -> String {
    commit.map_or("this work".to_owned(), |it| format!("commit {} ({})", it.commit, shorten(&it.subject, 60)))
}

impl Blame<'_> {
    /// `merge` is the commit of the branch that put the two sides together, if one did.
    pub fn finding(&mut self, flaw: &Flaw, sides: &Sides, merge: Option<&CommitId>) -> Result<Finding> {
        self.described += 1;
        let is_shown = self.described <= limits::FINDINGS_PER_LAYER;
        let last_change = |range: &str, path: &str, word| match is_shown {
            true => self.repository.last_change(range, &path.into(), word),
            false => Ok(None),
        };
        let author = |place: &Place| match place.line.filter(|_| is_shown) {
            Some(line) => self.repository.author_of_line(self.merged, &place.path.as_str().into(), line),
            None => last_change(self.merged, &place.path, None),
        };
        let path = flaw.places.first().map_or("", |place| &place.path);
        let (mut parts, mut commits) = (Vec::new(), Vec::new());
        match &flaw.cause {
            Cause::Edits => {
                commits = vec![
                    last_change(&sides.ranges[0], path, None)?,
                    last_change(&sides.ranges[1], path, None)?,
                ];
                let both =
                    format!("{} and {} changed that file", by(commits[0].as_ref()), by(commits[1].as_ref()));
                parts = vec![join(&flaw.places, " and "), both];
            }
            Cause::Additions | Cause::Removal { .. } => {
                for place in &flaw.places {
                    commits.push(author(place)?);
                    parts.push(format!("{place}, from {}", by(commits.last().and_then(Option::as_ref))));
                }
            }
        }
        if let Cause::Removal { kept_by, place } = &flaw.cause {
            let word = Some(flaw.name.as_str()).filter(|name| !name.is_empty());
            let range = &sides.ranges[1 - kept_by];
            // The import of a whole module does not spell the name.
            let remover = match last_change(range, &place.path, word)? {
                None if merge.is_none() => last_change(range, &place.path, None)?,
                found => found,
            };
            let who = match (&remover, merge) {
                (None, Some(merge)) => format!("the merge {merge}"),
                _ => by(remover.as_ref()),
            };
            parts.push(format!("{who} removed it from {place}"));
            commits.push(remover);
        }
        let subject = match flaw.name.as_str() {
            "" => Resource::File(flaw.places.last().map_or("", |place| &place.path).into()),
            name => Resource::Contract(contract_id(path, name)),
        };
        let message = format!("{}: {}", flaw.fault, parts.join("; "));
        let finding =
            Finding::new(Code::MergeBroken, subject, message, format!("{}{}", self.first_step, flaw.fix));
        let is_of_target = |it: &&Described| {
            let tip = sides.ranges[0].rsplit("..").next().unwrap_or_default();
            self.repository.contains(tip, &it.commit).unwrap_or(false)
        };
        Ok(Finding {
            by: commits.iter().flatten().find(is_of_target).and_then(|it| it.author.parse().ok()),
            ..finding
        })
    }
}
