//! Installing, removing and testing hooks, and offering checks. Internal to sameworld.

pub mod block;
mod change;
mod command;
pub mod doctor;
mod git_hook;
mod init;
mod json;
mod layout;
mod offer;
mod record;
mod settings;
mod uninstall;
pub mod watch;

pub use change::{Action, Change, Plan};
pub use git_hook::PROBE_VARIABLE;
pub use init::{Init, is_installed, refresh};
pub use offer::Offer;
pub use settings::Settings;
pub use uninstall::Uninstall;
