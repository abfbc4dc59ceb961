//! All access to git: repositories, their objects and refs, and live checkouts. Internal to sameworld.
//!
//! Only objects and refs are written to a user's repository, except when a checked-out branch is advanced.

mod advance;
mod blobs;
mod checked_out;
mod conversation;
mod discover;
mod dropped;
mod git;
mod joins;
mod merging;
pub mod objects;
mod reading;
mod refs;
mod replace;
mod repository;
mod runs;
mod snapshots;
pub mod sync;
mod temporary;
mod trees;
mod trunk;
mod upstream;
mod working;
mod worktree;

pub use advance::{Advance, Behind, Journal, Moved, Obstacle};
pub use blobs::{Blobs, Revision};
pub use discover::{common_dir, is_of_this_user, require_trusted};
pub use dropped::Listed;
pub use git::{Git, REPOSITORY_VARIABLES, cannot, entries};
pub use joins::{Described, Join};
pub use merging::Merge;
pub use reading::{each_chunk, read_bounded, read_input};
pub use replace::replace_file;
pub use repository::{
    Caveat, Repository, Snapshot, Source, ignore_patterns, is_litter, stage_changes, stage_everything,
    stage_files, write_file,
};
pub use temporary::{remove_folder, temporary_folder, temporary_folder_in};
pub use trees::SUBMODULE;
pub use worktree::{
    Entry, StashEntry, Status, WorkTree, changed_at, is_running, real_path, stamp, stamp_of, status_entry,
};
