//! Merges that are written as one listing. A line `== PATH` starts a file. `a+ ` and `b+ ` mark what a side adds, and
//! `a- ` and `b- ` what it removes.
#![cfg(test)]

mod class_imports;
mod classes;
mod data;
mod go;
mod interfaces;
mod markers;
mod python;
mod ruby;
mod rust;
mod sequences;
mod typescript;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use sameworld_base::pattern::Scope;
use sameworld_flaws::{Cause, Flaws, Merge};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::files::Texts;

/// The files with the changes of these sides. One with no line is absent.
fn tree(listing: &str, sides: &str) -> BTreeMap<String, String> {
    let (mut files, mut path) = (BTreeMap::<String, String>::new(), "");
    for line in listing.lines().skip(1) {
        let text = match line.split_at_checked(3) {
            Some(("== ", name)) => {
                path = name;
                continue;
            }
            Some((mark @ ("a+ " | "b+ " | "a- " | "b- "), text)) => {
                if sides.contains(&mark[..1]) != mark.contains('+') {
                    continue;
                }
                text
            }
            _ => line,
        };
        *files.entry(path.to_owned()).or_default() += &format!("{text}\n");
    }
    files
}

pub fn examine(listing: &str, numbered: &Scope) -> Flaws {
    let trees = ["", "a", "b", "ab"].map(|sides| tree(listing, sides));
    let differing = [1, 2].map(|side| {
        let paths = trees[side].keys().chain(trees[3].keys());
        BTreeSet::from_iter(paths.filter(|path| trees[side].get(*path) != trees[3].get(*path)).cloned())
    });
    let [base, a, b, merged] = trees
        .map(|files| Codebase::new(Rc::new(Texts::from_iter(files)), Rc::new(RefCell::new(BTreeMap::new()))));
    Merge { base: &base, sides: [&a, &b], merged: &merged, differing }.flaws(numbered).unwrap()
}

pub fn described(flaws: Flaws) -> Vec<String> {
    let describe = |flaw: &sameworld_flaws::Flaw| {
        let places = Vec::from_iter(flaw.places.iter().map(ToString::to_string)).join(" ");
        match &flaw.cause {
            Cause::Removal { place, .. } => format!("{}: {places}, was at {place}", flaw.fault),
            _ => format!("{}: {places}", flaw.fault),
        }
    };
    flaws.found.iter().map(describe).collect()
}

fn swapped(listing: &str) -> String {
    let swap = |line: &str| match line.get(..3) {
        Some("a+ " | "a- ") => format!("b{}\n", &line[1..]),
        Some("b+ " | "b- ") => format!("a{}\n", &line[1..]),
        _ => format!("{line}\n"),
    };
    listing.lines().map(swap).collect()
}

#[track_caller]
pub fn sound(listing: &str) {
    for listing in [listing.to_owned(), swapped(listing)] {
        assert_eq!(described(examine(&listing, &Scope::default())), [""; 0], "{listing}");
    }
}

/// It has one flaw, whichever side is the target. It has none with `from` replaced by `to`, nor when one side makes
/// all of the changes.
#[track_caller]
pub fn broken(listing: &str, expected: &str, (from, to): (&str, &str)) {
    let found = described(examine(listing, &Scope::default()));
    assert!(matches!(&found[..], [only] if only.contains(expected)), "{found:?} in {listing}");
    assert_eq!(examine(&swapped(listing), &Scope::default()).found.len(), 1, "{listing}");
    assert!(listing.contains(from), "{from}");
    sound(&listing.replace(from, to));
    sound(&(listing.replace("\nb+ ", "\na+ ").replace("\nb- ", "\na- ") + "\n== other.txt\nb+ text"));
}
