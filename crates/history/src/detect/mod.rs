//! The detection itself. Nothing here knows git: commits come in as a [`timeline::Timeline`], and
//! the text of files through [`delta::Texts`].

pub mod declared;
pub mod delta;
pub mod judge;
pub mod older;
pub mod stale;
pub mod timeline;
pub mod today;

use crate::findings::Kind;
use judge::Suspect;
use timeline::{HunkId, Timeline};

/// The undone hunks of one commit.
#[derive(Clone, Debug)]
pub struct Loss {
    pub step: usize,
    pub hunks: Vec<HunkId>,
}

/// What `suspect` undoes of the first `steps` commits, newest first. They all have one kind: next to
/// a stale base, an older revert is no news.
pub fn losses(timeline: &Timeline, steps: usize, suspect: &Suspect) -> (Kind, Vec<Loss>) {
    match stale::rollback(timeline, steps, suspect) {
        Some(rollback) if rollback.has_own_work => (Kind::StaleBase, rollback.losses),
        Some(rollback) => (Kind::Undeclared, rollback.losses),
        None => (Kind::Undeclared, older::losses(timeline, steps, suspect)),
    }
}
