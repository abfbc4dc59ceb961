//! The files that a command's operands stand for.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};
use sameworld_core::files::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    included: Vec<Operand>,
    excluded: Vec<Operand>,
    /// The paths of `included`. A line can have a hundred thousand.
    names: BTreeSet<RepoPath>,
}

#[derive(Clone, Debug)]
pub struct Operand {
    /// From the top of the workspace, and empty for that itself.
    path: RepoPath,
    glob: Option<GlobSet>,
    /// A folder stands for all that it holds.
    is_deep: bool,
}

impl Operand {
    pub fn literal(path: RepoPath, is_deep: bool) -> Self {
        Self { path, glob: None, is_deep }
    }

    /// In the shell `*` stops at a slash; in git's pathspecs it does not.
    pub fn pattern(path: RepoPath, is_deep: bool, stops_at_slash: bool) -> Self {
        let escaped = path.as_str().replace('{', "\\{").replace('}', "\\}");
        let build = || {
            GlobBuilder::new(&escaped).literal_separator(stops_at_slash).backslash_escape(true).build().ok()
        };
        match escaped.contains(['*', '?', '[']).then(build).flatten().map(|glob| GlobSet::new([glob])) {
            // It is too large to compile, so it may match anything in its folder.
            Some(Err(_)) => Self::literal(folder_of_matches(&path), true),
            glob => Self { path, glob: glob.and_then(Result::ok), is_deep },
        }
    }

    /// The file or folder that holds all of its matches.
    pub fn root(&self) -> RepoPath {
        match &self.glob {
            Some(_) => folder_of_matches(&self.path),
            None => self.path.clone(),
        }
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        let is = |name: &str| {
            name == self.path.as_str() || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
        };
        let mut folders = path.as_str().match_indices('/').map(|(end, _)| &path.as_str()[..end]);
        is(path.as_str()) || (self.is_deep && (self.path.as_str().is_empty() || folders.any(is)))
    }
}

fn folder_of_matches(pattern: &RepoPath) -> RepoPath {
    let plain = pattern.as_str().split(['*', '?', '[']).next().unwrap_or_default();
    plain.rsplit_once('/').map_or("", |(folder, _)| folder).into()
}

impl Selection {
    pub fn everything() -> Self {
        Self::of([Operand::literal("".into(), true)])
    }

    pub fn of(operands: impl IntoIterator<Item = Operand>) -> Self {
        let included = Vec::from_iter(operands);
        let names = included.iter().map(|operand| operand.path.clone()).collect();
        Self { included, excluded: Vec::new(), names }
    }

    pub fn without(mut self, operands: impl IntoIterator<Item = Operand>) -> Self {
        self.excluded.extend(operands);
        self
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        self.included.iter().any(|it| it.covers(path)) && !self.excluded.iter().any(|it| it.covers(path))
    }

    /// Whether it may cover a file in `folder`, which lies below its roots.
    pub fn reaches_into(&self, folder: &RepoPath) -> bool {
        let spans_folders = |it: &Operand| {
            let root = it.root();
            let rest = it.path.as_str().strip_prefix(root.as_str()).unwrap_or_default();
            rest.trim_start_matches('/').contains('/') && Operand::literal(root, true).covers(folder)
        };
        self.covers(folder) || self.included.iter().any(spans_folders)
    }

    /// Whether the file is spelled out, rather than swept up with a folder or a pattern.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.names.contains(path)
    }

    pub fn roots(&self) -> impl Iterator<Item = RepoPath> {
        self.included.iter().map(Operand::root)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_too_large_to_compile_stands_for_its_folder() {
        let operand =
            |stars| Operand::pattern(format!("src/{}", "*a".repeat(stars)).as_str().into(), false, true);
        let (large, small) = (operand(100_000), operand(2));
        assert!(large.covers(&"src/b".into()) && !large.covers(&"docs/b".into()));
        assert!(small.covers(&"src/aba".into()) && !small.covers(&"src/b".into()));
    }
}
