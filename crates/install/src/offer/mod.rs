//! The checks that `init` offers for the projects of a repository.

mod cargo;
mod go;
mod maven;
mod node;
mod proposed;
mod python;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::policy::FILE_NAME;
use sameworld_core::text::{list, shell_word};
use sameworld_core::{Error, Result};
use sameworld_engine::{policy, read_document};
use sameworld_git::real_path;
use serde::Serialize;

use crate::change::{Effect, PLAIN, Plan, exists};
use crate::layout::Layout;
use proposed::Proposed;
use tree::{Folder, Tree};

/// More would make every landing slow, and want a person's choice.
const MOST_CHECKS: usize = 8;

struct Ecosystem {
    /// One of these files makes a folder a project.
    manifests: &'static [&'static str],
    /// An error says why the project gets no check.
    propose: fn(&Folder) -> Result<Proposed>,
}

const ECOSYSTEMS: [Ecosystem; 5] =
    [python::ECOSYSTEM, node::ECOSYSTEM, cargo::ECOSYSTEM, go::ECOSYSTEM, maven::ECOSYSTEM];

#[derive(Serialize)]
pub struct Offer {
    pub checks: Vec<Offered>,
    /// Their tables, as they go into the policy file.
    pub toml: String,
    /// What has no check and why, and what a check still needs.
    pub notes: Vec<String>,
    #[serde(skip)]
    top: PathBuf,
    /// Why the policy file at the top must not be written.
    #[serde(skip)]
    obstacle: Option<Error>,
}

#[derive(Serialize)]
pub struct Offered {
    pub name: String,
    pub tool: &'static str,
    pub folder: String,
}

impl Offer {
    /// For the worktree around `folder`, from which `policy_file` is in sight.
    pub fn find(folder: &Path, policy_file: Option<&Path>) -> Result<Self> {
        let layout = Layout::around(folder)?;
        let top = layout.current.clone().ok_or_else(|| {
            Error::not_found("this repository has no files here").hint("change to one of its worktrees")
        })?;
        let tree = Tree::of(&top)?;
        let mut notes = Vec::new();
        let mut found = Vec::from_iter(ECOSYSTEMS.iter().flat_map(|it| it.projects(&tree, &mut notes)));
        found.sort_on(|it| it.folder.split_terminator('/').count());
        if found.len() > MOST_CHECKS {
            let rest = found.split_off(MOST_CHECKS);
            let rest = list(rest.iter().map(Proposed::place), 5);
            notes.push(format!("at most {MOST_CHECKS} checks are offered, so none for {rest}"));
        }
        let missing = found.iter().filter_map(|it| it.program).filter(|it| which::which(it).is_err());
        let missing = missing.gather::<BTreeSet<_>>().into_iter();
        notes.extend(missing.map(|program| format!("`{program}` is not on PATH, and the check needs it")));
        let all = tree.folder("");
        // Only a submodule is both a file to git and a folder on the disk.
        let is_hollow = |path: &str| all.path(path).read_dir().is_ok_and(|mut it| it.next().is_none());
        if !found.is_empty() && all.has(".gitmodules") && all.files().any(is_hollow) {
            notes.push(
                "a submodule is empty, also for a check: `git submodule update --init` fills it".into(),
            );
        }
        let names = names_for(&found);
        let tables = Vec::from_iter(found.iter().zip(&names).map(|(it, name)| it.table(name)));
        let offered = |(it, name): (&Proposed, _)| Offered { name, tool: it.tool, folder: it.place().into() };
        let checks = found.iter().zip(names).map(offered).collect();
        let obstacle = obstacle(&layout, &top, &tree, policy_file);
        Ok(Self { checks, toml: tables.join("\n"), notes, top, obstacle })
    }

    pub fn can_be_taken(&self) -> bool {
        !self.checks.is_empty() && self.obstacle.is_none()
    }

    pub fn policy_file(&self) -> PathBuf {
        self.top.join(FILE_NAME)
    }

    /// Adds the checks to the end of the policy file.
    pub fn plan(&self) -> Result<Plan> {
        self.obstacle.clone().map_or(Ok(()), Err)?;
        if self.checks.is_empty() {
            let why = match self.notes.is_empty() {
                true => "it knows uv, pip, Poetry, npm, pnpm, Yarn, Cargo, Go and Maven".to_owned(),
                false => self.notes.join("; "),
            };
            return Err(Error::not_found(format!("`init` has no check to offer: {why}")).hint(format!(
                "write `[checks.tests]` and `run = [\"make\", \"test\"]`, with your command, into {FILE_NAME}"
            )));
        }
        let file = self.policy_file();
        let old = if exists(&file) { read_document(&file)? } else { String::new() };
        let gap = match old.as_str() {
            "" => "",
            old if old.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        let added = format!("{gap}{}", self.toml);
        let new = format!("{old}{}", if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added });
        policy::parse(&file, &new)?;
        let mut plan = Plan::default();
        let what = format!("checks: {}", list(self.checks.iter().map(|it| &it.name), usize::MAX));
        plan.push(&real_path(&file), Effect::Write(new.into_bytes(), PLAIN), what);
        Ok(plan)
    }

    pub fn apply(&self) -> Result<Plan> {
        self.plan()?.carry_out()
    }
}

impl Ecosystem {
    /// The outermost projects that have tests. A manifest at the top may be there only for tools.
    fn projects(&self, tree: &Tree, notes: &mut Vec<String>) -> Vec<Proposed> {
        let mut found = Vec::<Proposed>::new();
        for folder in tree.folders_with(self.manifests) {
            if found.iter().any(|outer| outer.covers(&folder)) {
                continue;
            }
            match (self.propose)(&folder) {
                Ok(mut proposed) => {
                    notes.append(&mut proposed.notes);
                    found.push(proposed);
                }
                Err(why) => {
                    let manifest = self.manifests.iter().find(|name| folder.has(name)).unwrap_or(&"");
                    notes.push(format!("no check for {}{manifest}: {why}", folder.prefix));
                }
            }
        }
        found
    }
}

/// `tests` for the only one, and else such as `cargo` and `pnpm-web`.
fn names_for(found: &[Proposed]) -> Vec<String> {
    let mut names = Vec::<String>::new();
    for it in found {
        let words = format!("{} {}", it.tool, it.folder).to_lowercase();
        let words = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = if found.len() == 1 { "tests".to_owned() } else { Vec::from_iter(words).join("-") };
        name.truncate(60);
        if names.contains(&name) {
            name += &format!("_{}", names.len() + 1);
        }
        names.push(name);
    }
    names
}

/// A new file at the top must not take the place of a policy that is kept elsewhere, or that was deleted.
fn obstacle(layout: &Layout, top: &Path, tree: &Tree, in_sight: Option<&Path>) -> Option<Error> {
    let word = |path: &Path| shell_word(&path.to_string_lossy()).into_owned();
    let of_main = layout.main.as_ref().filter(|main| exists(&main.join(FILE_NAME)));
    match (in_sight, of_main) {
        (Some(file), _) if file.parent().is_some_and(|folder| real_path(folder) == top) => None,
        (Some(file), _) => Some(
            Error::input(format!("the policy is {}, but `land` reads the one at the top", file.display()))
                .hint(format!("move it there: mv -n {} {}", word(file), word(top))),
        ),
        (None, _) if tree.folder("").tracks(FILE_NAME) => Some(
            Error::input(format!("git tracks {FILE_NAME}, but it is deleted here"))
                .hint(format!("git -C {} restore {FILE_NAME}", word(top))),
        ),
        (None, Some(main)) => Some(
            Error::input(format!("the policy is in {}, and not in this worktree", main.display()))
                .hint(format!("sameworld -C {} init --checks", word(main))),
        ),
        (None, None) => None,
    }
}
