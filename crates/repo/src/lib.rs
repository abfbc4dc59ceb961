//! git snapshots, private checkouts, and commands that run on them. Internal to sameworld.
//!
//! Only objects and refs are ever written to a user's repository: never its index or working tree.

mod checkout;
mod discover;
mod git;
pub mod process;
mod repository;
mod workshop;

pub use checkout::{Checkout, Taken, temporary_folder};
pub use discover::common_dir;
pub use git::{Git, cannot, entries};
pub use repository::{Caveat, Repository, Snapshot, Source, write_file};
pub use workshop::{Job, Workshop};
