//! What a shell command line shows and changes. Internal to sameworld.

mod analysis;
mod git;
mod search_output;
mod shown;
mod word;

pub use analysis::{Action, Analysis, Change, FindTests, How, Runs, Step, Transfer};
pub use git::{Clean, Commit, Git, GitCommand, GitOverrides, Integration, Phase, ResetMode, Stash};
pub use search_output::parse_search_output;
pub use shown::{Lines, Search, SearchHit, Shown};
pub use word::{Folder, Word, WordKind};

/// Says what `line` will show and what it may change. What is not understood may change anything.
pub fn analyze(line: &str) -> Analysis {
    let folder = Folder::default().enter(&Word::literal("."));
    let step =
        Step { folder, runs: Runs::Always, words: Vec::new(), action: Action::Unknown, shows: Vec::new() };
    Analysis { steps: if line.trim().is_empty() { Vec::new() } else { vec![step] }, background: false }
}
