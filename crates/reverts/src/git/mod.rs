//! Reads a repository. Commits and trees come from the `git` program, and the text of files, which
//! is nearly all of the work, from the object store directly.

mod log;
mod objects;
mod reflog;
mod writer;

pub use log::{Log, parse_raw};
pub use objects::{Objects, Reader};
pub use reflog::{Arrival, Draft};
pub use writer::Writer;
