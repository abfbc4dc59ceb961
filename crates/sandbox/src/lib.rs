//! Runs commands on a snapshot, each in a private checkout and a process group of its own. Internal to sameworld.

mod activity;
mod caches;
mod checkout;
mod command_runner;
#[cfg(target_os = "linux")]
mod confine;
mod copy;
mod dotenv;
mod editable;
mod installations;
mod listing;
mod manifests;
mod mounts;
mod named_paths;
mod needs;
mod orphans;
mod outer_links;
mod own_git;
mod own_packages;
mod pool;
pub mod process;
mod spares;
mod tools;
#[cfg(not(target_os = "linux"))]
mod unwatched;
mod variables;
mod warm;
#[cfg(target_os = "linux")]
mod watch;

pub use activity::Activity;
pub use checkout::{Checkout, Taken};
pub use command_runner::{CommandRunner, Job, SETUP_FAILED};
pub use dotenv::{files_of_secrets, mask_dotenv, variables as variables_of};
pub use installations::{Origin, installs_for_itself};
pub use needs::Needs;
pub use orphans::end_orphans;
pub use own_git::left_out_of;
pub use pool::clear_warm_checkouts;

#[cfg(target_os = "linux")]
pub use confine::confined;
#[cfg(not(target_os = "linux"))]
pub use unwatched::confined;
#[cfg(not(target_os = "linux"))]
use unwatched::observe;
#[cfg(target_os = "linux")]
use watch::observe;
