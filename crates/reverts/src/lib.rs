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

pub use correction::corrected_tree;
pub use findings::{Gap, Kind, Place, Revert, Review, Today, Undone};
pub use landing::review_landing;

/// For the fuzz targets.
pub mod parsers {
    pub use crate::detect::declared::{Declaration, covered};
    pub use crate::detect::timeline::Commit;
    pub use crate::git::parse_raw;
}
