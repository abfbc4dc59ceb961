//! The faults that a merged tree has and that neither of its sides had alone. Internal to sameworld.
//!
//! Whatever a side has by itself is taken as meant. So a rule that is too strict for some project stays silent there.

mod data;
mod files;
mod interfaces;
pub mod markers;
mod migrations;
mod namespaces;
mod sequences;
mod undefined;

use std::collections::BTreeSet;
use std::fmt;

use sameworld_base::Result;
use sameworld_base::pattern::Scope;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::declared::Declared;

/// Two sides, where they forked, and what they have become together.
pub struct Merge<'a> {
    pub base: &'a Codebase,
    pub sides: [&'a Codebase; 2],
    pub merged: &'a Codebase,
    /// For each side, the files that the merged tree has otherwise, or that only one of the two has.
    pub differing: [BTreeSet<String>; 2],
}

/// A line of a file, or the whole of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: String,
    pub line: Option<usize>,
}

/// One fault of a merged tree.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// The name that it is about. Empty if it is about a whole file.
    pub name: String,
    /// It has no line numbers, so that it is the same in a later tree.
    pub fault: String,
    /// Where the merged tree has it. There is at least one.
    pub places: Vec<Place>,
    pub cause: Cause,
    pub fix: String,
}

/// What the two sides did to bring a flaw about.
#[derive(Clone, Debug)]
pub enum Cause {
    /// Each wrote one of its places.
    Additions,
    /// Each changed its file.
    Edits,
    /// One wrote its place. The other removed what the side `kept_by` has at `place`.
    Removal { kept_by: usize, place: Place },
}

/// What was found in a merge.
#[derive(Default)]
pub struct Flaws {
    pub found: Vec<Flaw>,
    /// Data files that both sides changed and that could not be read, each with the reason.
    pub unread: Vec<(String, String)>,
}

impl Merge<'_> {
    /// `numbered` are files whose numbers must differ, beside migrations.
    pub fn flaws(&self, numbered: &Scope) -> Result<Flaws> {
        let mut flaws = Flaws::default();
        for path in self.changed_by_both() {
            files::check(self, path, &mut flaws)?;
        }
        flaws.found.extend(namespaces::clashes_between_files(self)?);
        flaws.found.extend(undefined::names(self)?);
        flaws.found.extend(interfaces::new_gaps(self)?);
        flaws.found.extend(migrations::forks(self)?);
        flaws.found.extend(sequences::repeated_numbers(self, numbered));
        Ok(flaws)
    }

    fn changed_by_both(&self) -> impl Iterator<Item = &String> {
        self.differing[0].intersection(&self.differing[1]).filter(|path| self.merged.has(path))
    }

    /// The files of the merged tree that the side has and the other lacks. One that neither has was renamed, on the second.
    fn added_by(&self, side: usize) -> impl Iterator<Item = &String> {
        let is_its_own = move |path: &&String| {
            (side == 1 || self.sides[side].has(path)) && !self.sides[1 - side].has(path)
        };
        self.differing[1 - side].iter().filter(|path| self.merged.has(path)).filter(is_its_own)
    }

    /// The names under which `tree` may have a file of the merged tree: its own, or any that may have been renamed.
    fn names_in<'a>(&'a self, tree: &Codebase, path: &'a String) -> Vec<&'a String> {
        if tree.has(path) {
            return vec![path];
        }
        let ending = |path: &'a str| path.rsplit('.').next();
        let is_former =
            |other: &&'a String| !self.merged.has(other) && tree.has(other) && ending(other) == ending(path);
        self.differing[0].union(&self.differing[1]).filter(is_former).collect()
    }
}

/// Whether the merged tree has a fault more often than the sides account for.
fn is_new([base, one, other, merged]: [usize; 4]) -> bool {
    merged > one.max(other).max((one + other).saturating_sub(base))
}

impl Flaw {
    fn repeat(declared: &Declared, places: Vec<Place>) -> Self {
        let Declared { name, space, .. } = declared;
        let (fault, fix) =
            (format!("the {space} `{name}` is there twice"), "keep one, or rename one".to_owned());
        Self { name: name.clone(), fault, places, cause: Cause::Additions, fix }
    }
}

impl Place {
    pub fn new(path: &str, line: usize) -> Self {
        Self { path: path.to_owned(), line: Some(line) }
    }

    fn file(path: &str) -> Self {
        Self { path: path.to_owned(), line: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}
