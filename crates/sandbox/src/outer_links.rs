//! What the symbolic links in a linked folder lead to outside the project, as after `npm link`. A checkout gets
//! private copies of that too, beside its tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sameworld_core::{Error, Result};
use sameworld_git::real_path;

use crate::command_runner::CommandRunner;
use crate::listing::list;
use crate::needs::Link;

const OF_THE_KERNEL: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Default)]
pub(crate) struct OuterLinks {
    /// By their sources, none of which holds another. Each has its absolute path under [`folder_beside`].
    pub links: BTreeMap<PathBuf, Link>,
    /// These are not copied, since a program finds its installation by its real path.
    pub programs: Vec<PathBuf>,
}

pub(crate) fn folder_beside(checkout: &Path) -> PathBuf {
    checkout.with_file_name("outer")
}

impl OuterLinks {
    /// Where the copy of the real path `target` lies, if there is one.
    pub fn place_of(&self, target: &Path, checkout: &Path) -> Option<PathBuf> {
        Some(folder_beside(checkout).join(target.strip_prefix("/").ok()?)).filter(|_| self.hold(target))
    }

    fn hold(&self, target: &Path) -> bool {
        target.ancestors().any(|it| self.links.contains_key(it))
    }
}

impl CommandRunner {
    pub(crate) fn outer_links(&self, links: &[Link]) -> Result<OuterLinks> {
        let mut outer = OuterLinks::default();
        let mut pending = Vec::from_iter(links.iter().flat_map(|link| self.ways_out(link)));
        while let Some((file, source)) = pending.pop() {
            if file.parent().is_some_and(|folder| folder.ends_with("bin")) && source.is_file() {
                outer.programs.push(source);
                continue;
            } else if outer.hold(&source) {
                continue;
            }
            if self.homes().iter().chain(&std::env::home_dir()).any(|home| home.starts_with(&source)) {
                let (file, source) = (file.display(), source.display());
                let message =
                    format!("{file} leads to {source}, which holds the project or your home folder");
                return Err(Error::input(message).hint("link a folder without it, or use a `setup`"));
            }
            // Node looks for a package's dependencies in each folder above it.
            if file.iter().any(|name| name == "node_modules") {
                let above = source.ancestors().skip(1).map(|folder| folder.join("node_modules"));
                pending.extend(above.filter(|it| it.is_dir()).map(|it| (file.clone(), it)));
            }
            let link = Link { path: source.display().to_string(), entries: list(&source)?, source };
            pending.extend(self.ways_out(&link));
            outer.links.retain(|inner, _| !inner.starts_with(&link.source));
            outer.links.insert(link.source.clone(), link);
        }
        Ok(outer)
    }

    /// The symbolic links that lead out of `link` and the project, each with the real path of its target.
    fn ways_out(&self, link: &Link) -> Vec<(PathBuf, PathBuf)> {
        let is_outside = |path: &PathBuf| {
            self.in_project(path).is_none()
                && !path.starts_with(&link.source)
                && !OF_THE_KERNEL.iter().any(|it| path.starts_with(it))
        };
        let way_out = |file: PathBuf| {
            let target = link.way_out(&file).ok()?.filter(is_outside)?;
            Some(real_path(&target)).filter(is_outside).map(|real| (file, real))
        };
        let symbolic = link.entries.iter().filter(|entry| entry.found.is_symlink());
        symbolic.filter_map(|entry| way_out(entry.under(&link.source))).collect()
    }
}
