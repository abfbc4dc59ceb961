//! Runs commands on a snapshot, each in a private checkout and a process group of its own. Internal to sameworld.

mod activity;
mod checkout;
mod command_runner;
#[cfg(target_os = "linux")]
mod confine;
mod dotenv;
mod editable;
mod orphans;
pub mod process;
#[cfg(not(target_os = "linux"))]
mod unwatched;
#[cfg(target_os = "linux")]
mod watch;

pub use activity::Activity;
pub use checkout::{Checkout, Taken};
pub use command_runner::{CommandRunner, Job};
pub use dotenv::{mask_dotenv, mask_dotenv_in};
pub use orphans::end_orphans;

#[cfg(target_os = "linux")]
pub use confine::confined;
#[cfg(not(target_os = "linux"))]
pub use unwatched::confined;
#[cfg(not(target_os = "linux"))]
use unwatched::observe;
#[cfg(target_os = "linux")]
use watch::observe;
