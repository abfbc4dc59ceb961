//! The files whose content a shell line printed.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use sameworld_core::collections::Sort;
use sameworld_core::files::RepoPath;
use sameworld_ownership::select::Operand;
use sameworld_ownership::shown::Output;
use sameworld_shell::{Folder, Lines, Shown, Step};

use super::Line;
use crate::Guard;
use crate::files::{ShownFile, hits};

impl Guard<'_> {
    pub(super) fn shown_files<'a>(&self, line: &'a Line, output: &'a str) -> Vec<ShownFile<'a>> {
        let (home, mut printed) = (std::env::home_dir(), None);
        let mut shown_file = |path, lines: &Lines| {
            let output = Some(Rc::clone(printed.get_or_insert_with(|| Rc::new(Output::of_command(output)))));
            ShownFile { path, lines: lines.clone(), output }
        };
        let mut shown_files = Vec::new();
        for step in line.steps().iter().filter(|step| !step.shows.is_empty()) {
            let Some(folder) = self.folder_of(step, line, home.as_deref()) else { continue };
            for shown in &step.shows {
                match shown {
                    Shown::File { path: word, lines } => {
                        let Some(path) = Folder::default().locate(word, &folder, home.as_deref()) else {
                            continue;
                        };
                        let paths = if word.is_glob() && !path.exists() { expand(&path) } else { vec![path] };
                        shown_files.extend(paths.into_iter().map(|path| shown_file(path, lines)));
                    }
                    Shown::Search(search) => shown_files.extend(hits(search, output, &folder)),
                    Shown::Diff { .. } => {
                        let top = self
                            .checkout_of(&folder)
                            .map(|checkout| checkout.tree.top.clone())
                            .unwrap_or_default();
                        let named = output.lines().filter_map(|line| line.strip_prefix("+++ b/"));
                        shown_files
                            .extend(named.map(|name| shown_file(top.join(name.trim_end()), &Lines::Some)));
                    }
                }
            }
        }
        shown_files
    }

    /// Some hosts report the folder in which a line ended, and others the one in which it began.
    fn folder_of(&self, step: &Step, line: &Line, home: Option<&Path>) -> Option<PathBuf> {
        let from_here = step.folder.resolve(&self.folder, home);
        let Folder::At(last) = &line.steps().last()?.folder else { return from_here };
        if !line.has_cd() || last.has_root() {
            return from_here;
        }
        let start =
            self.folder.ancestors().nth(last.components().count()).filter(|_| self.folder.ends_with(last));
        match start {
            Some(start) if !self.folder.join(last).is_dir() => step.folder.resolve(start, home),
            _ if last.starts_with("..") && step.folder == Folder::At(last.clone()) => from_here
                .filter(|folder| folder.is_dir() && self.checkout_of(folder).is_some())
                .or(Some(self.folder.clone())),
            _ => from_here,
        }
    }
}

/// The files that a shell pattern matches.
fn expand(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.components().map(|part| part.as_os_str()) {
        let text = part.to_string_lossy();
        if !text.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let glob = Operand::pattern(RepoPath::from(&*text), false, true);
        let entries = found.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let matches =
            entries.filter(|entry| glob.covers(&RepoPath::from(&*entry.file_name().to_string_lossy())));
        found = matches.map(|entry| entry.path()).collect();
    }
    found.retain(|path| path.is_file());
    found.sort_with(Ord::cmp);
    found
}
