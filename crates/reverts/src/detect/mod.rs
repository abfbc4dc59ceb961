//! The detection itself. Nothing here knows git: commits come in as a [`timeline::Timeline`], and
//! the text of files through [`delta::Texts`].

mod contact;
pub mod declared;
pub mod delta;
pub mod intent;
pub mod judge;
pub mod older;
mod passages;
pub mod stale;
pub mod suspect;
pub mod timeline;
pub mod today;

use sameworld_base::Result;
use stale::Rollback;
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
pub fn losses(
    timeline: &Timeline,
    steps: usize,
    suspect: &Suspect,
    is_mistake: impl Fn(&Rollback) -> Result<bool>,
) -> Result<Vec<(Kind, Vec<Loss>)>> {
    let rollback = stale::rollback(timeline, steps, suspect).unwrap_or_default();
    let mut rest = older::losses(timeline, steps, suspect);
    rest.retain(|loss| rollback.losses.last().is_none_or(|oldest| loss.step < oldest.step));
    let mut found = match rollback.has_own_work && is_mistake(&rollback)? {
        true => vec![(Kind::StaleBase, rollback.losses), (Kind::Undeclared, rest)],
        false => vec![(Kind::Undeclared, [rollback.losses, rest].concat())],
    };
    found.retain(|(_, losses)| !losses.is_empty());
    Ok(found)
}
