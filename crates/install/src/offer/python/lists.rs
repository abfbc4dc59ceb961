//! A project's lists of dependencies, and which of them its tests need.

use sameworld_core::document::Item;

use super::{at, texts_at};
use crate::offer::tree::{Folder, glob};

const REQUIREMENTS: &str =
    "{*requirements*.txt,requirements/*.txt,test/*requirements*.txt,tests/*requirements*.txt}";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// The project's own, which come with it.
    Own,
    Group,
    Extra,
    File,
}

pub(super) struct List {
    pub kind: Kind,
    pub name: String,
    pub has_pytest: bool,
}

#[derive(PartialEq)]
enum Purpose {
    Running,
    Testing,
    Developing,
    Other,
}

impl List {
    fn new<T: AsRef<str>>(kind: Kind, name: &str, requirements: impl IntoIterator<Item = T>) -> Self {
        // Its plugins bring it along.
        let is_pytest = |it: T| it.as_ref().trim_start().to_lowercase().starts_with("pytest");
        Self { kind, name: name.to_owned(), has_pytest: requirements.into_iter().any(is_pytest) }
    }

    fn purpose(&self) -> Purpose {
        let words = self.name.split(['-', '_', '.', '/']);
        let words = words.filter(|word| self.kind != Kind::File || !["requirements", "txt"].contains(word));
        match (self.kind, &Vec::from_iter(words)[..]) {
            (Kind::Own, _) | (Kind::File, [] | ["base" | "common"]) => Purpose::Running,
            (_, ["test" | "tests" | "testing"]) => Purpose::Testing,
            (_, ["dev" | "develop" | "development" | "local"]) => Purpose::Developing,
            _ => Purpose::Other,
        }
    }
}

/// Those for running and for testing. If they lack pytest, the list that has it; with none for tests, the developers'.
pub(super) fn for_tests(lists: Vec<List>) -> Vec<List> {
    let (mut chosen, mut rest): (Vec<_>, Vec<_>) =
        lists.into_iter().partition(|list| matches!(list.purpose(), Purpose::Running | Purpose::Testing));
    if !chosen.iter().any(|list| list.has_pytest) {
        let is_for_developers = |list: &List| list.purpose() == Purpose::Developing;
        let has_test_list = chosen.iter().any(|list| list.purpose() == Purpose::Testing);
        let found = (rest.iter().position(|list| list.has_pytest && is_for_developers(list)))
            .or_else(|| rest.iter().position(|list| list.has_pytest))
            .or_else(|| rest.iter().position(|list| !has_test_list && is_for_developers(list)));
        chosen.extend(found.map(|at| rest.remove(at)));
    }
    // The members of a workspace each have their `test`.
    let mut merged = Vec::<List>::new();
    for list in chosen {
        match merged.iter_mut().find(|it| it.kind == list.kind && it.name == list.name) {
            Some(same) => same.has_pytest |= list.has_pytest,
            None => merged.push(list),
        }
    }
    merged
}

pub(super) fn of_pyproject(root: &Item) -> Vec<List> {
    let entries = |table: &Item<'_>, path| {
        let entries = at(table, path).and_then(|it| it.entries().ok()).unwrap_or_default();
        Vec::from_iter(entries.iter().map(|entry| entry.key().to_owned()))
    };
    let own = [texts_at(root, "project.dependencies"), entries(root, "tool.poetry.dependencies")];
    let mut lists = Vec::from_iter(
        at(root, "project").or(at(root, "tool.poetry")).map(|_| List::new(Kind::Own, "", own.concat())),
    );
    let tables = [
        (Kind::Group, "dependency-groups"),
        (Kind::Group, "tool.poetry.group"),
        (Kind::Extra, "project.optional-dependencies"),
        (Kind::Extra, "tool.poetry.extras"),
    ];
    for (kind, path) in tables {
        for list in at(root, path).and_then(|it| it.entries().ok()).unwrap_or_default() {
            let texts = list.items().into_iter().filter_map(|item| item.text().ok().map(str::to_owned));
            lists.push(List::new(kind, list.key(), texts.chain(entries(&list, "dependencies"))));
        }
    }
    // The older spellings of the group `dev`, which both tools install unasked.
    let older =
        [texts_at(root, "tool.uv.dev-dependencies"), entries(root, "tool.poetry.dev-dependencies")].concat();
    lists.extend((!older.is_empty()).then(|| List::new(Kind::Group, "dev", older)));
    lists
}

/// The extras with a usual name. `setup.py` is a program, so its text only tells that they are there.
pub(super) fn of_setuptools(folder: &Folder) -> Vec<List> {
    let text = ["setup.py", "setup.cfg"].map(|file| folder.read(file).unwrap_or_default()).concat();
    let extras = text.split_once("extras_require").map_or("", |(_, rest)| rest);
    let is_there = |name: &&str| {
        [format!("\"{name}\":"), format!("'{name}':"), format!("\n{name} =")]
            .iter()
            .any(|key| extras.contains(key))
    };
    let names = ["test", "tests", "testing", "dev"].into_iter().filter(is_there);
    names.map(|name| List { kind: Kind::Extra, name: name.into(), has_pytest: false }).collect()
}

pub(super) fn of_files(folder: &Folder) -> Vec<List> {
    let is_list = glob(REQUIREMENTS);
    let list = |path| List::new(Kind::File, path, folder.read(path).unwrap_or_default().lines());
    folder.files().filter(|path| is_list(path) && folder.has(path)).map(list).collect()
}
