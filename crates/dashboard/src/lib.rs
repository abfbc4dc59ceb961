//! The dashboard. Internal to sameworld.
//!
//! A [`log_index`] follows a world's log, [`models`] turns that and the engine's answers into JSON, and the page
//! draws what it is given. [`routes()`] serves both, and [`export`] puts both into one file.

mod export;
mod layout;
mod limits;
mod log_index;
mod models;
mod page;
mod routes;
mod run_history;

pub use export::export;
pub use routes::routes;

/// Words an event as `sameworld log` does.
pub type Describe = fn(&sameworld_core::event::Body) -> String;
