//! What Claude Code, Codex, Gemini CLI and Cursor send to a hook, in the guard's terms. Internal to sameworld.

mod event;
mod salvage;
mod tools;

pub use event::{Event, Moment};
