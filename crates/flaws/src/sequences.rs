//! Two files of one sequence with the same number: migrations of Rails, Flyway, Prisma, or plain numbered ones.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::pattern::Scope;
use sameworld_contracts::snapshot::promises_nothing;
use sameworld_syntax::codebase::Codebase;

use crate::{Cause, Flaw, Merge, Place};

/// A file or a folder with a number.
struct Entry<'a> {
    folder: &'a str,
    /// Without its endings, which tell only the parts of one migration apart.
    name: &'a str,
    /// Without leading zeros.
    number: String,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Flyway,
    Rails,
    /// In a folder of migrations.
    Migration,
    /// Numbered SQL elsewhere.
    Script,
    /// The policy names it.
    Declared,
}

fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn without_zeros(digits: &str) -> &str {
    Some(digits.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0")
}

/// `V1_2__name.sql` has the version 1.2, and so has `V01.2.0__name.sql`.
fn flyway(path: &str) -> Option<Entry<'_>> {
    let (folder, file) = split(path);
    let (version, _) = file.strip_prefix('V')?.split_once("__")?;
    let parts = Vec::from_iter(version.split(['.', '_']));
    if !parts.iter().all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let mut number = Vec::from_iter(parts.into_iter().map(without_zeros)).join(".");
    while let Some(shorter) = number.strip_suffix(".0") {
        number = shorter.to_owned();
    }
    let name = file.trim_end_matches(".conf").rsplit_once('.').map_or(file, |(name, _)| name);
    Some(Entry { folder, name, number, layout: Layout::Flyway })
}

/// The number at the start of a name. A date is one only with its time.
fn leading_number(name: &str) -> Option<String> {
    let name = name.strip_prefix(['v', 'V', 'm']).unwrap_or(name);
    let is_digits = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    match Vec::from_iter(name.split(['_', '-', '.', ' ']).take_while(is_digits))[..] {
        [year, month, day, time, ..]
            if year.len() == 4 && month.len() == 2 && !without_zeros(time).eq("0") =>
        {
            Some([year, month, day, time].concat())
        }
        [year, month, day, ..] if year.len() == 4 && month.len() == 2 && day.len() == 2 => None,
        [] => None,
        ref parts => Some(Vec::from_iter(parts.iter().map(|part| without_zeros(part))).join(".")),
    }
}

fn entry<'a>(path: &'a str, declared: &Scope) -> Option<Entry<'a>> {
    let (folder, file) = split(path);
    let stem = |file: &'a str| {
        let ending =
            file.match_indices('.').find(|(at, _)| !file[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
        ending.map_or(file, |(at, _)| &file[..at])
    };
    if declared.covers_file(&path.into()) {
        let digits = file.split(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty())?;
        let number = without_zeros(digits).to_owned();
        return Some(Entry { folder, name: stem(file), number, layout: Layout::Declared });
    }
    let is_of_migrations = |folder: &str| folder.to_ascii_lowercase().contains("migrat");
    if folder.split('/').any(|part| ["testdata", "fixtures", "node_modules", "vendor"].contains(&part)) {
        return None;
    }
    if let Some(entry) = flyway(path) {
        return Some(entry);
    }
    // Prisma and Diesel have a folder for each migration.
    let (above, own_folder) = split(folder.trim_end_matches('/'));
    if let Some(number) =
        leading_number(own_folder).filter(|_| is_of_migrations(split(above.trim_end_matches('/')).1))
    {
        return Some(Entry { folder: above, name: own_folder, number, layout: Layout::Migration });
    }
    let layout = match is_of_migrations(folder) {
        true if file.ends_with(".rb") => Layout::Rails,
        true if !file.ends_with(".md") => Layout::Migration,
        false if file.ends_with(".sql") && !promises_nothing(path) => Layout::Script,
        _ => return None,
    };
    let name = stem(file).trim_end_matches("_up").trim_end_matches("_down");
    Some(Entry { folder, name, number: leading_number(name)?, layout })
}

/// The names in and below `folder` by number.
fn by_number<'a>(tree: &'a Codebase, folder: &'a str, declared: &Scope) -> BTreeMap<String, Vec<Entry<'a>>> {
    let mut all: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    let paths = tree.files.paths_from(folder).take_while(|path| path.starts_with(folder));
    paths
        .filter_map(|path| entry(path, declared))
        .for_each(|it| all.entry(it.number.clone()).or_default().push(it));
    all
}

/// Whether the two must have different numbers, by the layout and by the habits of the target.
fn are_one_sequence(target: &Codebase, one: &Entry, other: &Entry, declared: &Scope) -> bool {
    if one.folder != other.folder {
        // Flyway reads the folders below its own too, unless they are one for each kind of database.
        let top = |entry: &Entry| {
            entry.folder.rfind("migration").map(|at| entry.folder[..at].to_owned() + "migration")
        };
        let Some(top) =
            top(one).filter(|own| one.layout == Layout::Flyway && top(other).as_ref() == Some(own))
        else {
            return false;
        };
        let known = by_number(target, &top, declared);
        return known.len() > 1
            && known.values().all(|same| same.iter().all(|it| it.folder == same[0].folder));
    }
    let mut known = by_number(target, one.folder, declared);
    known.retain(|_, same| same.iter().any(|it| it.folder == one.folder));
    let is_shared = |same: &&Vec<Entry>| {
        same.iter().filter(|it| it.folder == one.folder).map(|it| it.name).collect::<BTreeSet<_>>().len() > 1
    };
    let shared = known.values().filter(is_shared).count();
    match one.layout {
        Layout::Flyway | Layout::Rails | Layout::Declared => true,
        // Where many numbers are shared, they only give an order.
        Layout::Migration => shared < 3 || shared * 4 < known.len(),
        Layout::Script => shared == 0 && known.len() > 1,
    }
}

pub fn repeated_numbers(merge: &Merge, declared: &Scope) -> Vec<Flaw> {
    let added = |side| {
        let has_parents = |path: &&String| crate::migrations::is_in_a_graph(merge.merged, path);
        let entries = merge.added_by(side).filter_map(|path| Some((path, entry(path, declared)?)));
        Vec::from_iter(entries.filter(|(path, _)| !has_parents(path)))
    };
    let (mut earlier, mut flaws): (BTreeMap<String, Vec<_>>, BTreeMap<_, Flaw>) = Default::default();
    // Rails also makes a class of the words after the number.
    let keys = |entry: &Entry| {
        let class = entry.name.split_once('_').filter(|_| entry.layout == Layout::Rails);
        [Some(format!("number {}", entry.number)), class.map(|(_, name)| format!("name `{name}`"))]
            .into_iter()
            .flatten()
    };
    let (ours, theirs) = (added(0), added(1));
    for own in &ours {
        keys(&own.1).for_each(|key| earlier.entry(key).or_default().push(own));
    }
    for (path, entry) in &theirs {
        for key in keys(entry) {
            let mut rivals = earlier.get(&key).into_iter().flatten().filter(|(_, it)| it.name != entry.name);
            let Some((rival, _)) =
                rivals.find(|(_, it)| are_one_sequence(merge.sides[0], it, entry, declared))
            else {
                continue;
            };
            let what = if entry.layout == Layout::Declared { "files of one sequence" } else { "migrations" };
            let fix = match key.starts_with("number") {
                true => format!("give {path} the next free number"),
                false => format!("give {path} and its class another name"),
            };
            flaws.entry((entry.folder, entry.name)).or_insert(Flaw {
                name: String::new(),
                fault: format!("two {what} have the {key}"),
                places: vec![Place::file(rival), Place::file(path)],
                cause: Cause::Additions,
                fix,
            });
        }
    }
    flaws.into_values().collect()
}
