//! What a shell command line shows and changes. Internal to sameworld.
//!
//! [`analyze`] parses a line as bash does (`syntax`), follows it with its folders and variables (`walk`), and
//! asks of each command what it changes and prints (`programs`, `git`). It does no I/O, so it takes a standard
//! program's name at its word: aliases, `PATH` and configuration files are not considered.

mod analysis;
mod git;
pub mod limits;
mod options;
mod programs;
mod search_output;
mod shown;
mod stream;
mod syntax;
mod walk;
mod word;

pub use analysis::{Action, Analysis, Change, FindTests, How, Runs, Step, Transfer};
pub use git::{Clean, Commit, Git, GitCommand, GitOverrides, Integration, Phase, ResetMode, Stash};
pub use search_output::parse_search_output;
pub use shown::{Lines, Search, SearchHit, Shown};
pub use walk::{analyze, analyze_with_failures};
pub use word::{Folder, Word, WordKind};
