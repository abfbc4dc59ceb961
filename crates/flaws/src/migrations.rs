//! Migrations that name their parents, as those of Django and Alembic do: two last ones, or a parent that is gone.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;

use crate::{Cause, Flaw, Merge, Place};

struct Migration {
    path: String,
    id: String,
    parents: Vec<String>,
    /// The line that names its parents.
    line: usize,
    is_django: bool,
    /// Alembic allows a branch that has a label.
    is_labelled: bool,
}

impl Migration {
    fn read(path: &str, text: &str) -> Option<Self> {
        let file = path.strip_suffix(".py")?.rsplit('/').next()?;
        let quoted = |name| assignment(text, name).map(|(line, value)| (line, strings(value)));
        let is_django = text.contains("django") && text.contains("class Migration(");
        let (id, (line, mut parents)) = match is_django {
            true => (file.to_owned(), quoted("dependencies").unwrap_or((1, Vec::new()))),
            false => (quoted("revision")?.1.pop()?, quoted("down_revision")?),
        };
        // A squashed migration stands for those that it replaces.
        parents
            .extend(quoted("replaces").filter(|_| is_django).into_iter().flat_map(|(_, replaced)| replaced));
        let is_labelled = quoted("branch_labels").is_some_and(|(_, labels)| !labels.is_empty());
        Some(Self { path: path.to_owned(), id, parents, line, is_django, is_labelled })
    }

    fn place(&self) -> Place {
        Place::new(&self.path, self.line)
    }
}

/// The line of the first assignment to `name`, and its value with the lines that its brackets span.
fn assignment<'a>(text: &'a str, name: &str) -> Option<(usize, &'a str)> {
    let mut start = 0;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let is_assigned =
            line.trim_start().strip_prefix(name).is_some_and(|it| it.trim_start().starts_with(['=', ':']));
        if let Some(sign) = line.find('=').filter(|_| is_assigned) {
            let (value, mut depth) = (&text[start + sign..], 0);
            let end = value.find(|c| {
                depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
                c == '\n' && depth <= 0
            });
            return Some((number, &value[..end.unwrap_or(value.len())]));
        }
        start += line.len();
    }
    None
}

fn strings(value: &str) -> Vec<String> {
    let code = value.lines().map(|line| line.split('#').next().unwrap_or(line));
    code.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2)).map(str::to_owned).collect()
}

pub fn is_in_a_graph(tree: &Codebase, path: &str) -> bool {
    path.ends_with(".py") && tree.text(path).is_ok_and(|text| Migration::read(path, &text).is_some())
}

fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

fn graph(tree: &Codebase, folder: &str) -> Result<Vec<Migration>> {
    let paths = tree.files.paths_from(folder).take_while(|path| path.starts_with(folder));
    let own = paths.filter(|path| path.ends_with(".py") && folder_of(path) == folder);
    own.filter_map(|path| tree.text(path).map(|text| Migration::read(path, &text)).transpose()).collect()
}

/// How many have no child.
fn heads(graph: &[Migration]) -> usize {
    let parents: BTreeSet<&String> =
        graph.iter().flat_map(|own| own.parents.iter().filter(|parent| **parent != own.id)).collect();
    graph.iter().filter(|own| !parents.contains(&own.id)).count()
}

pub fn forks(merge: &Merge) -> Result<Vec<Flaw>> {
    let [ours, theirs] = merge.differing.each_ref().map(|paths| {
        BTreeSet::from_iter(paths.iter().filter(|path| path.ends_with(".py")).map(|path| folder_of(path)))
    });
    let mut flaws = Vec::new();
    for folder in ours.intersection(&theirs) {
        let mut changed = merge.differing.iter().flatten().filter(|path| folder_of(path) == *folder);
        if !changed.any(|path| is_in_a_graph(merge.merged, path)) {
            continue;
        }
        let sides = [graph(merge.sides[0], folder)?, graph(merge.sides[1], folder)?];
        let merged = graph(merge.merged, folder)?;
        let orphans = orphans(&sides, &merged);
        flaws.extend(if orphans.is_empty() { Vec::from_iter(fork(merge, &sides, &merged)) } else { orphans });
    }
    Ok(flaws)
}

fn by_id(graph: &[Migration]) -> BTreeMap<&str, &Migration> {
    graph.iter().map(|own| (own.id.as_str(), own)).collect()
}

fn orphans(sides: &[Vec<Migration>; 2], merged: &[Migration]) -> Vec<Flaw> {
    let (known, mut flaws) = (by_id(merged), Vec::new());
    for kept_by in 0..2 {
        let (own, other) = (by_id(&sides[kept_by]), &sides[1 - kept_by]);
        // A squashed migration still answers to the names that it replaces.
        let named: BTreeSet<&String> = other.iter().flat_map(|it| &it.parents).collect();
        for (child, parent) in merged.iter().flat_map(|it| it.parents.iter().map(move |parent| (it, parent)))
        {
            let is_gone = !known.contains_key(parent.as_str()) && !named.contains(parent);
            flaws.extend(own.get(parent.as_str()).filter(|_| is_gone).map(|gone| Flaw {
                name: String::new(),
                fault: format!("a migration follows `{parent}`, which is gone"),
                places: vec![child.place()],
                cause: Cause::Removal { kept_by, place: Place::file(&gone.path) },
                fix: format!("make {} follow the last migration", child.path),
            }));
        }
    }
    flaws
}

fn fork(merge: &Merge, sides: &[Vec<Migration>; 2], merged: &[Migration]) -> Option<Flaw> {
    let only_of = |side: usize| {
        let added = BTreeSet::from_iter(merge.added_by(side));
        Vec::from_iter(merged.iter().filter(|it| added.contains(&it.path)))
    };
    let (ours, theirs, known) = (only_of(0), only_of(1), by_id(merged));
    let pairs = || ours.iter().flat_map(|one| theirs.iter().map(move |other| (*one, *other)));
    let flaw = |one: &Migration, other: &Migration, fault, fix| Flaw {
        name: String::new(),
        fault,
        places: vec![one.place(), other.place()],
        cause: Cause::Additions,
        fix,
    };
    if let Some((one, other)) = pairs().find(|(one, other)| one.id == other.id) {
        let fix = format!("give {} another revision, and make it follow the first", other.path);
        return Some(flaw(one, other, format!("two migrations have the revision `{}`", one.id), fix));
    }
    if heads(merged) <= heads(&sides[0]).max(heads(&sides[1])) {
        return None;
    }
    let parents = |own: &Migration| {
        BTreeSet::from_iter(own.parents.iter().filter(|it| known.contains_key(it.as_str())).cloned())
    };
    let are_siblings = |(one, other): &(&Migration, &Migration)| {
        let (first, second) = (parents(one), parents(other));
        (first == second || !first.is_disjoint(&second)) && !one.is_labelled && !other.is_labelled
    };
    // Django allows only one last migration, wherever they fork.
    let (one, other) = pairs().find(are_siblings).or(pairs().next().filter(|(one, _)| one.is_django))?;
    let last =
        ours.iter().find(|it| ours.iter().all(|child| !child.parents.contains(&it.id))).unwrap_or(&one);
    let fault = match parents(one).intersection(&parents(other)).next() {
        Some(parent) => format!("two migrations follow `{parent}`, so neither is the last"),
        None => "there are two last migrations".to_owned(),
    };
    Some(flaw(one, other, fault, format!("make {} follow `{}`", other.place(), last.id)))
}
