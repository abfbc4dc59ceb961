//! The detection itself. Nothing here knows git: commits come in as a [`timeline::Timeline`], and
//! the text of files through [`delta::Texts`].

pub mod declared;
pub mod delta;
pub mod judge;
pub mod older;
mod passages;
pub mod stale;
pub mod suspect;
pub mod timeline;
pub mod today;

use suspect::Suspect;
use timeline::{HunkId, Timeline};

use crate::findings::Kind;

/// The undone hunks of one commit.
#[derive(Clone, Debug)]
pub struct Loss {
    pub step: usize,
    pub hunks: Vec<HunkId>,
}

/// What `suspect` undoes of the first `steps` commits: a stale base if there is one, then the rest.
/// Each list is newest first, and none is empty.
pub fn losses(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Vec<(Kind, Vec<Loss>)> {
    let rollback = stale::rollback(timeline, steps, suspect).unwrap_or_default();
    let mut rest = older::losses(timeline, steps, suspect);
    rest.retain(|loss| rollback.losses.last().is_none_or(|oldest| loss.step < oldest.step));
    let mut found = match rollback.has_own_work {
        true => vec![(Kind::StaleBase, rollback.losses), (Kind::Undeclared, rest)],
        false => vec![(Kind::Undeclared, [rollback.losses, rest].concat())],
    };
    found.retain(|(_, losses)| !losses.is_empty());
    found
}
