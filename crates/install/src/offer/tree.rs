//! The files that a check would see: those that git tracks or does not ignore.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::pattern::ResourcePattern;
use sameworld_engine::read_document;
use sameworld_git::entries;

use crate::layout::git_in;

/// How far below the top a project is looked for.
const DEEPEST: usize = 3;
/// These hold other people's code.
const FOREIGN: [&str; 5] = ["node_modules", "site-packages", "vendor", "third_party", "third-party"];
/// A manifest in one of these is no project of its own.
const ASIDES: [&str; 16] = [
    "bench",
    "benches",
    "benchmarks",
    "demo",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "samples",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
];

pub(super) struct Tree {
    top: PathBuf,
    files: BTreeSet<String>,
    tracked: BTreeSet<String>,
}

/// Its paths are from the folder.
#[derive(Clone)]
pub(super) struct Folder<'a> {
    tree: &'a Tree,
    /// Empty at the top, and else with a last slash.
    pub prefix: String,
}

impl Tree {
    pub fn of(top: &Path) -> Result<Self> {
        let list = |flags: &[&str]| -> Result<BTreeSet<String>> {
            let output = git_in(top).args(["ls-files", "-z"]).args(flags).bytes()?;
            let paths = entries(&output).filter_map(|path| str::from_utf8(path).ok());
            let is_own = |path: &&str| !path.split('/').any(|part| FOREIGN.contains(&part));
            Ok(paths
                .filter(is_own)
                .filter(|path| !path.contains(char::is_control))
                .map(str::to_owned)
                .collect())
        };
        let tracked = list(&["--cached"])?;
        let files = &tracked | &list(&["--others", "--exclude-standard"])?;
        Ok(Self { top: top.to_owned(), files, tracked })
    }

    pub fn folder(&self, prefix: &str) -> Folder<'_> {
        Folder { tree: self, prefix: prefix.to_owned() }
    }

    /// Each comes before those inside it.
    pub fn folders_with(&self, manifests: &[&str]) -> Vec<Folder<'_>> {
        let mut found = self.folder("").projects(manifests);
        found.retain(|folder| folder.prefix.matches('/').count() <= DEEPEST);
        found
    }
}

impl<'a> Folder<'a> {
    pub fn files(&self) -> impl Iterator<Item = &'a str> {
        let from_here = self.tree.files.range(self.prefix.clone()..);
        from_here.map_while(|path| path.strip_prefix(&self.prefix))
    }

    /// `prefix` ends with a slash.
    pub fn inner(&self, prefix: &str) -> Self {
        self.tree.folder(&format!("{}{prefix}", self.prefix))
    }

    pub fn above(&self) -> impl Iterator<Item = Self> {
        let ends = [0].into_iter().chain(self.prefix.match_indices('/').map(|(at, _)| at + 1));
        ends.filter(|end| *end < self.prefix.len()).map(|end| self.tree.folder(&self.prefix[..end]))
    }

    /// This folder and those in it, where they have one of `manifests` and are no asides.
    pub fn projects(&self, manifests: &[&str]) -> Vec<Self> {
        let is_aside = |part: &str| part.starts_with(['.', '_']) || ASIDES.contains(&part);
        let prefixes = self.files().filter_map(|path| {
            let prefix = manifests.iter().find_map(|name| path.strip_suffix(name))?;
            Some(prefix).filter(|it| (it.is_empty() || it.ends_with('/')) && !it.split('/').any(is_aside))
        });
        prefixes.gather::<BTreeSet<_>>().into_iter().map(|prefix| self.inner(prefix)).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.tree.files.contains(&format!("{}{path}", self.prefix)) && self.path(path).is_file()
    }

    pub fn has_folder(&self, path: &str) -> bool {
        self.inner(&format!("{path}/")).files().next().is_some()
    }

    /// A lock file counts only then, since no other worktree has it otherwise.
    pub fn tracks(&self, path: &str) -> bool {
        self.tree.tracked.contains(&format!("{}{path}", self.prefix))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.tree.top.join(&self.prefix).join(path)
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> Result<String> {
        if self.has(path) { read_document(&self.path(path)) } else { Ok(String::new()) }
    }

    pub fn mentions(&self, path: &str, word: &str) -> bool {
        self.read(path).is_ok_and(|text| text.contains(word))
    }
}

/// As a policy reads a pattern over files. A bad one matches nothing.
pub(super) fn glob(pattern: &str) -> impl Fn(&str) -> bool + use<> {
    let pattern = format!("file:{pattern}").parse();
    move |path| matches!(&pattern, Ok(ResourcePattern::File(it)) if it.matches(path))
}
