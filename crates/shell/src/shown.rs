//! Content that reaches the agent.

use std::ops::RangeInclusive;

use crate::Word;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shown {
    /// Lines of a file, or of each file that a glob matches. The path is never an unknown word.
    File { path: Word, lines: Lines },
    /// A search that prints matching lines. One that prints only names or counts shows nothing.
    Search(Search),
    /// `git diff` against the working tree: some lines of the changed files under these pathspecs, or of
    /// all if there are none. Without `--`, a revision may be among them.
    Diff { paths: Vec<Word> },
}

/// Which lines of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lines {
    Whole,
    /// Counted from 1, in order and apart. They may reach past the end; `u64::MAX` means "to the end".
    Ranges(Vec<RangeInclusive<u64>>),
    /// The last so many.
    Last(u64),
    /// Only the output can tell which, and it may be none.
    Some,
}

/// A call of `rg`, `grep`, `git grep` or `ag`. [`crate::parse_search_output`] reads what it printed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Search {
    /// Files and folders; empty for the step's folder.
    pub paths: Vec<Word>,
    /// Whether lines come with their file's name. `None` if that depends on the one path being a folder,
    /// or on how many files a glob matches.
    pub file_names: Option<bool>,
    pub line_numbers: bool,
    /// The name stands on a line of its own above a file's matches.
    pub headings: bool,
    /// Lines around the matches are printed too.
    pub context: bool,
}

/// One line of a search's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SearchHit<'a> {
    /// As printed, so relative to the step's folder.
    pub path: &'a str,
    pub line: Option<u64>,
    pub text: &'a str,
}
