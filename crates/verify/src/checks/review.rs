//! What only a person can let through: changes to protected files, and lost tests.

use std::collections::BTreeSet;

use sameworld_core::event::Body;
use sameworld_core::files::FileChange;
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::state::approvals::{Review, ReviewItem};
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::{count, digest, list};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::{Error, Result};
use sameworld_engine::{PrecomputedLayers, World, require_person};
use sameworld_reports::losses::Losses;
use sameworld_store::Durability;

const NAMED_TESTS: usize = 5;

#[derive(Clone, Debug)]
pub struct Concern {
    code: Code,
    item: ReviewItem,
}

/// The work that concerns are about.
pub struct Work<'a> {
    pub agent: &'a AgentId,
    /// Its branch, node or folder.
    pub name: &'a str,
    pub base: &'a TreeId,
    pub tree: &'a TreeId,
    pub is_dry_run: bool,
}

impl Concern {
    pub(crate) fn new(code: Code, item: ReviewItem) -> Self {
        Self { code, item }
    }

    /// One approval of a change covers every reason to protect it.
    pub fn of_file(change: &FileChange, why: &str) -> Self {
        let content = change.after.as_ref().map(|version| format!("{} {}", version.mode, version.hash));
        let item = ReviewItem {
            id: digest(&[change.path.as_str(), "\0", &content.unwrap_or_default()]),
            subject: format!("file:{}", change.path),
            message: format!("{} is {}, and {why}", change.path, change.verb()),
            from: Some(change.before.as_ref().map(|version| version.hash.to_string()).unwrap_or_default()),
        };
        Self { code: Code::ProtectedPath, item }
    }

    pub(crate) fn is_about(&self, change: &FileChange) -> bool {
        self.item.subject == format!("file:{}", change.path)
    }

    pub(super) fn of_losses(name: &Name, losses: &Losses) -> impl Iterator<Item = Self> {
        let Losses { counts: (before, after), gone, skipped } = losses;
        let fell = format!("ran {} on the base and {after} now; gone", count(*before, "test"));
        [
            (Code::TestsLost, gone, fell),
            (Code::TestsSkipped, skipped, "now skips what ran on the base".to_owned()),
        ]
        .into_iter()
        .filter(|(_, tests, _)| !tests.is_empty())
        .map(move |(code, tests, what)| {
            let item = ReviewItem {
                id: digest(&[&format!("{code} {name} {}", list(tests, usize::MAX))]),
                subject: Receipt::source_of_check(name),
                message: format!("the check `{name}` {what}: {}", list(tests, NAMED_TESTS)),
                from: None,
            };
            Self { code, item }
        })
    }
}

/// A landed policy judges all later work, so what it does to the checks needs a person. `None` cannot be read.
pub(crate) fn loosened_policy(
    old: Option<&Policy>,
    new: Option<&Policy>,
    changes: &[FileChange],
) -> Option<Concern> {
    let change = changes.iter().find(|change| change.path.as_str() == FILE_NAME)?;
    let why = match (old, new) {
        (None, _) => "the one that it replaces cannot be read".to_owned(),
        (Some(old), _) if old.checks.is_empty() => return None,
        (Some(_), None) => "it can no longer be read".to_owned(),
        (Some(old), Some(new)) => {
            match old.checks.iter().find(|(name, check)| new.checks.get(*name) != Some(check)) {
                Some((name, _)) => format!("that changes or removes the check `{name}`"),
                None if old.gate.mode != new.gate.mode => "that changes the gate's mode".to_owned(),
                None => return None,
            }
        }
    };
    Some(Concern::of_file(change, &why))
}

/// Adds to `precomputed` the concerns that nobody has approved, and asks a person to look at them.
pub fn review(
    world: &mut World,
    work: &Work,
    concerns: Vec<Concern>,
    precomputed: &mut PrecomputedLayers,
) -> Result<()> {
    let (mut open, mut ids) = (Vec::new(), BTreeSet::new());
    world.inspect(|ledger, _| {
        for concern in concerns {
            let is_new = ids.insert(concern.item.id.clone());
            open.extend((is_new && !ledger.state().is_approved(&concern.item)?).then_some(concern));
        }
        Ok(())
    })?;
    if open.is_empty() {
        return Ok(());
    }
    let id = Review::id_of(open.iter().map(|concern| &concern.item));
    let fix = match work.is_dry_run {
        true => "put it back if that change is yours, or land it for real and ask a person to run `sameworld approve`".to_owned(),
        false => format!("put it back if that change is yours, or ask a person to run `sameworld approve {id}`"),
    };
    let finding =
        |Concern { code, item }: &Concern| Finding::new(*code, &item.subject, item.message.clone(), &fix);
    let (files, tests) = open.iter().map(finding).partition(|finding| finding.code == Code::ProtectedPath);
    (precomputed.protected, precomputed.evidence) = (files, precomputed.evidence.clone().with_review(tests));
    if work.is_dry_run {
        return Ok(());
    }
    world.change(Durability::Synced, |ledger| {
        if ledger.state().reviews()?.iter().any(|waiting| {
            waiting.id == id
                && open.iter().all(|it| waiting.items.iter().any(|item| item.key() == it.item.key()))
        }) {
            return Ok(());
        }
        let (agent, items) = (work.agent.clone(), open.into_iter().map(|concern| concern.item).collect());
        let (base, tree) = (work.base.to_owned(), work.tree.to_owned());
        let review =
            Review { id, seq: ledger.next_seq(), agent, work: work.name.to_owned(), base, tree, items };
        ledger.record(work.agent, Body::Review(review))
    })
}

pub(crate) fn is_approved(world: &mut World, concern: &Concern) -> Result<bool> {
    world.inspect(|ledger, _| ledger.state().is_approved(&concern.item))
}

pub fn reviews(world: &mut World) -> Result<Vec<Review>> {
    world.inspect(|ledger, _| ledger.state().reviews())
}

/// The waiting request with this id, or for this branch or node; with no name, the only one.
pub fn review_to_approve(world: &mut World, agent: &AgentId, name: Option<&str>) -> Result<Review> {
    require_person(agent, "approve")?;
    let mut waiting = reviews(world)?;
    waiting.retain(|review| name.is_none_or(|name| review.id == name || review.work == name));
    let about = name.map(|name| format!(" as `{name}`")).unwrap_or_default();
    let error = match <[Review; 1]>::try_from(waiting) {
        Ok([review]) => return Ok(review),
        Err(none) if none.is_empty() => Error::not_found(format!("nothing waits for approval{about}")),
        Err(many) => Error::input(format!("{} requests wait{about}, so name one by its id", many.len())),
    };
    Err(error.hint("`sameworld approve --list` shows what waits"))
}

pub fn approve(world: &mut World, agent: &AgentId, review: &Review) -> Result<()> {
    require_person(agent, "approve")?;
    world.record(agent, Body::Approval(review.clone()))
}
