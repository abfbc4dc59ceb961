//! Changes that wait for a person, and those that a person has approved.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::collections::{Gather, Sort};
use crate::error::Result;
use crate::ids::TreeId;
use crate::limits;
use crate::names::AgentId;
use crate::text::short_digest;

const WAITING: Table<Review> = Table::new("review");
/// By an item's id, and its start if it names one: the event that approved it.
const APPROVED: Table<u64> = Table::new("approved");

/// A request for a person's approval of some work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Review")]
pub struct Review {
    pub id: String,
    pub seq: u64,
    pub agent: AgentId,
    /// The branch, the node or the folder that holds the work.
    pub work: String,
    /// The trees before and after it.
    pub base: TreeId,
    pub tree: TreeId,
    pub items: Vec<ReviewItem>,
}

/// One exact change. Its approval holds wherever the same change comes up again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewItem {
    pub id: String,
    pub subject: String,
    pub message: String,
    /// What the file held before. Going back to approved content from a later version is another change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

impl ReviewItem {
    pub fn key(&self) -> String {
        self.from.as_ref().map_or_else(|| self.id.clone(), |from| format!("{} {from}", self.id))
    }
}

impl Review {
    pub fn id_of<'a>(items: impl IntoIterator<Item = &'a ReviewItem>) -> String {
        let ids: BTreeSet<&str> = items.into_iter().map(|item| item.id.as_str()).gather();
        short_digest(&Vec::from_iter(ids))
    }
}

impl State<'_> {
    /// Oldest first.
    pub fn reviews(&self) -> Result<Vec<Review>> {
        let mut reviews = self.values(&WAITING, &[""])?;
        reviews.sort_on(|review| review.seq);
        Ok(reviews)
    }

    pub fn is_approved(&self, item: &ReviewItem) -> Result<bool> {
        Ok(self.get(&APPROVED, &[&item.key()])?.or(self.get(&APPROVED, &[&item.id])?).is_some())
    }

    /// It replaces an earlier request about the same work.
    pub(super) fn request_review(&mut self, review: &Review) -> Result<()> {
        for (newer, old) in self.reviews()?.iter().rev().enumerate() {
            if (&old.work, &old.agent) == (&review.work, &review.agent) || newer + 1 >= limits::OPEN_REVIEWS {
                self.remove(&WAITING, &[&old.id]);
            }
        }
        self.put(&WAITING, &[&review.id], review)
    }

    pub(super) fn approve(&mut self, review: &Review, seq: u64) -> Result<()> {
        self.remove(&WAITING, &[&review.id]);
        review.items.iter().try_for_each(|item| self.put(&APPROVED, &[&item.key()], &seq))
    }
}
