//! Which files of a tree may declare a name. C# ties no name to a path, so each file's text is skimmed once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::languages::classes::{join, outwards, type_names};
use crate::model::words;

/// So many skimmed files are remembered for other trees.
const KEPT_FILES: usize = 100_000;

/// What one file may declare. It may name too much, but not too little.
#[derive(Default)]
struct Skim {
    types: BTreeSet<String>,
    namespaces: BTreeSet<String>,
    extensions: BTreeSet<String>,
    /// It holds settings for its whole project.
    is_global: bool,
}

thread_local! {
    /// By the id of the text.
    static SKIMMED: RefCell<HashMap<String, Rc<Skim>>> = RefCell::default();
}

/// Paths, by the names that those files may declare.
#[derive(Default)]
pub struct Index {
    pub types: HashMap<String, Vec<String>>,
    /// The first file in or below each.
    pub namespaces: HashMap<String, String>,
    pub extensions: HashMap<String, Vec<String>>,
    /// The files with `global using` or `InternalsVisibleTo`.
    pub global: Vec<String>,
}

pub fn of(code: &Codebase) -> Result<Rc<Index>> {
    code.memo(|| build(code))
}

fn build(code: &Codebase) -> Result<Index> {
    let mut index = Index::default();
    for path in code.files.paths().filter(|path| path.ends_with(".cs")) {
        let skim = skimmed(code, path)?;
        for (names, list) in [(&skim.types, &mut index.types), (&skim.extensions, &mut index.extensions)] {
            names.iter().for_each(|name| list.entry(name.clone()).or_default().push(path.clone()));
        }
        for name in &skim.namespaces {
            index.namespaces.entry(name.clone()).or_insert_with(|| path.clone());
        }
        index.global.extend(skim.is_global.then(|| path.clone()));
    }
    Ok(index)
}

fn skimmed(code: &Codebase, path: &str) -> Result<Rc<Skim>> {
    let id = code.files.id(path);
    if let Some(known) = id.and_then(|id| SKIMMED.with_borrow(|all| all.get(id).cloned())) {
        return Ok(known);
    }
    let own = Rc::new(skim(&code.text(path)?));
    SKIMMED.with_borrow_mut(|all| {
        if all.len() >= KEPT_FILES {
            all.clear();
        }
        all.extend(id.map(|id| (id.to_owned(), Rc::clone(&own))));
    });
    Ok(own)
}

fn skim(text: &str) -> Skim {
    let text = text.trim_start_matches('\u{feff}');
    let owned = |word: &str| word.to_owned();
    let is_global = text.contains("global using") || text.contains("InternalsVisibleTo");
    let mut skim = Skim { types: type_names(text).map(owned).collect(), is_global, ..Skim::default() };
    for (start, _) in text.match_indices("delegate ") {
        skim.types.extend(words(statement(&text[start..])).map(owned));
    }
    // An extension method has `this` after the first bracket of its head, or after an attribute or `ref` there.
    for (start, _) in text.match_indices("static ") {
        let head = statement(&text[start..]);
        let before =
            head.match_indices("this").filter(|(at, _)| head[at + 4..].starts_with(char::is_whitespace));
        skim.extensions.extend(before.take(1).flat_map(|(at, _)| words(&head[..at])).map(owned));
    }
    if let Some(start) =
        ["extension(", "extension<", "extension ("].iter().filter_map(|it| text.find(it)).min()
    {
        skim.extensions.extend(words(&text[start..]).map(owned));
    }
    let mut open: Vec<(usize, String)> = Vec::new();
    for (start, word) in text.match_indices("namespace ") {
        let before = text[..start].trim_end_matches([' ', '\t']);
        let name = statement(&text[start + word.len()..])
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .replace('@', "");
        if before.is_empty() || before.ends_with(['\n', ';', '{', '}']) {
            // One that is indented further may lie in the one before.
            let depth = start - before.rfind('\n').map_or(0, |end| end + 1);
            open.retain(|(outer, _)| *outer < depth);
            let full = join(open.last().map_or("", |(_, outer)| outer), &name);
            skim.namespaces.extend(outwards(&full).map(owned));
            open.push((depth, full));
        }
    }
    skim
}

/// The start of `text`, up to the end of a declaration's head.
fn statement(text: &str) -> &str {
    const MOST_BYTES: usize = 1000;
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    text.split([';', '{']).next().unwrap_or_default()
}
