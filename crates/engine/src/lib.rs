//! The one API under every front end: load, decide, commit. Internal to sameworld.

mod analysis;
pub mod budgets;
pub mod effects;
pub mod files;
pub mod history;
mod landings;
pub mod policy;
pub mod probes;
pub mod proposals;
pub mod reads;
mod reports;
mod site;
pub mod status;
mod steps;
pub mod storage;
pub mod tokens;
pub mod tools;
pub mod trace;
pub mod transfer;
pub mod unfinished;
mod unjudged;
pub mod verify;
mod world;
pub mod world_summary;
mod write_lock;

pub use probes::hash_file;
pub use probes::structured::value_at;
pub use proposals::PrecomputedLayers;
pub use reports::sha256;
pub use sameworld_store::{Durability, Url};
pub use site::{FOLDER_IN_GIT, Location, Site, read_document, read_up_to};
pub use world::{World, must_run_alone, require_owner, require_person};
pub use write_lock::WriteLock;
