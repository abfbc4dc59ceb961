//! git snapshots, private checkouts, and commands that run on them. Internal to sameworld.
//!
//! Only objects and refs are written to a user's repository, except when a checked-out branch is advanced.

mod activity;
mod advance;
mod blobs;
mod checked_out;
mod checkout;
mod command_runner;
#[cfg(target_os = "linux")]
mod confine;
mod conversation;
mod discover;
mod editable;
mod git;
mod merging;
pub mod objects;
mod orphans;
pub mod process;
mod reading;
mod refs;
mod replace;
mod repository;
mod snapshots;
pub mod sync;
mod trees;
mod trunk;
#[cfg(not(target_os = "linux"))]
mod unwatched;
#[cfg(target_os = "linux")]
mod watch;
mod working;
mod worktree;

pub use activity::Activity;
pub use advance::{Advance, Behind, Journal, Moved, Obstacle};
pub use blobs::{Blobs, Revision};
pub use checkout::{Checkout, Taken, remove_folder, temporary_folder, temporary_folder_in};
pub use command_runner::{CommandRunner, Job};
pub use discover::{common_dir, is_of_this_user, require_trusted};
pub use git::{Git, cannot, entries};
pub use merging::Merge;
pub use orphans::end_orphans;
pub use reading::{each_chunk, read_bounded, read_input};
pub use replace::replace_file;
pub use repository::{Caveat, Repository, Snapshot, Source, is_litter, write_file};
pub use worktree::{Entry, StashEntry, Status, WorkTree, changed_at, real_path, status_entry};

#[cfg(target_os = "linux")]
pub use confine::confined;
#[cfg(not(target_os = "linux"))]
pub use unwatched::confined;
#[cfg(not(target_os = "linux"))]
use unwatched::observe;
#[cfg(target_os = "linux")]
use watch::observe;
