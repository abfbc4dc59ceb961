//! Finds changes that undo earlier commits without saying so. Internal to sameworld.
//!
//! `detect` decides and `git` reads. `docs/audit.md` describes the method.

pub mod audit;
mod correction;
mod detect;
mod findings;
mod git;
mod landing;
mod limits;
mod losses;
mod parallel;
mod resolutions;

pub use correction::corrected_tree;
pub use findings::{Cause, Gap, Kind, Place, Revert, Review, Today, Undone};
pub use landing::{review_commit, review_landing};

/// It marks the commits of a run. A node works on the very tree that its commit follows, so none has a stale base.
pub const RUN_TRAILER: &str = "Sameworld-Run: ";

/// For the fuzz targets.
pub mod parsers {
    pub use crate::detect::declared::{Declaration, covered};
    pub use crate::detect::timeline::Commit;
    pub use crate::git::parse_raw;
}
