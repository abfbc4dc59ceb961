//! Installing, removing and testing hooks. Internal to sameworld.

pub mod block;
mod change;
mod command;
pub mod doctor;
mod git_hook;
mod init;
mod json;
mod layout;
mod record;
mod settings;
mod uninstall;

pub use change::{Action, Change, Plan};
pub use git_hook::PROBE_VARIABLE;
pub use init::{Init, is_installed, refresh};
pub use settings::Settings;
pub use uninstall::Uninstall;
