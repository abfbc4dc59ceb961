//! Words as a program receives them, and the folders that they are relative to.

use std::path::{Component, Path, PathBuf};

use crate::limits::MAX_PATH_BYTES;
use crate::options::listed;

/// One argument, with its quotes removed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    pub kind: WordKind,
    /// `text` starts with a `~` that stands for the home folder.
    pub home: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    Literal,
    /// The shell matches it against file names. Quoted `*`, `?`, `[` and `\` have a backslash before them.
    /// If nothing matches, the program receives the pattern itself, as in `app/[id]/page.tsx`.
    Glob,
    /// It holds an expansion, which `text` only hints at, and may become any number of arguments.
    Unknown,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: WordKind::Literal, home: false }
    }

    pub fn unknown(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: WordKind::Unknown, home: false }
    }

    /// The text, if the program receives exactly that.
    pub fn as_literal(&self) -> Option<&str> {
        (self.kind == WordKind::Literal && !self.home).then_some(&self.text)
    }

    pub fn is_glob(&self) -> bool {
        self.kind == WordKind::Glob
    }

    pub fn is_unknown(&self) -> bool {
        self.kind == WordKind::Unknown
    }

    pub(crate) fn home() -> Self {
        Self { home: true, ..Self::literal("~") }
    }

    /// A part of this word, such as an option's value.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), kind: self.kind, home: false }
    }

    /// It names a stream, not a file.
    pub(crate) fn is_device(&self) -> bool {
        let device = self.as_literal().and_then(|path| path.strip_prefix("/dev/"));
        device
            .is_some_and(|name| listed("null stdin stdout stderr tty zero", name) || name.starts_with("fd/"))
    }

    pub(crate) fn program_name(&self) -> Option<&str> {
        self.text.rsplit('/').next().filter(|_| self.kind == WordKind::Literal)
    }
}

/// The folder that a step runs in, assuming that each `cd` before it succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Folder {
    /// Absolute, or relative to where the line starts; empty for that folder itself.
    At(PathBuf),
    /// Relative to the home folder.
    Home(PathBuf),
    Unknown,
}

impl Default for Folder {
    fn default() -> Self {
        Self::At(PathBuf::new())
    }
}

impl Folder {
    /// This folder for a line that starts in `start`. `..` is folded by name, as `cd` does.
    pub fn resolve(&self, start: &Path, home: Option<&Path>) -> Option<PathBuf> {
        match self {
            Self::At(path) => Some(fold(&start.join(path))),
            Self::Home(path) => Some(fold(&home?.join(path))),
            Self::Unknown => None,
        }
    }

    /// The path that `word` names from this folder. A glob stays a pattern.
    pub fn locate(&self, word: &Word, start: &Path, home: Option<&Path>) -> Option<PathBuf> {
        if word.is_unknown() { None } else { self.join(word).resolve(start, home) }
    }

    /// The folder after `cd word`.
    pub(crate) fn enter(&self, word: &Word) -> Self {
        match self.join(word) {
            Self::At(path) | Self::Home(path) if path.as_os_str().len() > MAX_PATH_BYTES => Self::Unknown,
            folder if word.kind == WordKind::Literal => folder,
            _ => Self::Unknown,
        }
    }

    fn join(&self, word: &Word) -> Self {
        let path = Path::new(&word.text);
        match self {
            _ if word.home => Self::Home(fold(path.strip_prefix("~").unwrap_or(path))),
            _ if path.has_root() => Self::At(fold(path)),
            Self::At(base) => Self::At(fold(&base.join(path))),
            Self::Home(base) => Self::Home(fold(&base.join(path))),
            Self::Unknown => Self::Unknown,
        }
    }
}

fn fold(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for component in path.components() {
        match (component, folded.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(folded.pop()),
            _ => folded.push(component),
        }
    }
    folded
}
