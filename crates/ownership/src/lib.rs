//! The decisions of the hook guard. Internal to sameworld.
//!
//! Texts and stored rows come in, and findings and new rows go out. Nothing here touches a disk or a clock.

pub mod attribution;
pub mod authors;
pub mod diff;
pub mod edit;
pub mod overwrite;
pub mod patch;
pub mod rewrite;
pub mod seen;
pub mod select;
pub mod shown;
pub mod text;
pub mod uncommitted;
