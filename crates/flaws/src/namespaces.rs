//! A name that two files of one package declare.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::declared::{Declared, clashes};
use sameworld_syntax::{extract, languages};

use crate::files::newly;
use crate::{Flaw, Merge, Place};

type Clash = [(Place, Declared); 2];

pub fn clashes_between_files(merge: &Merge) -> Result<Vec<Flaw>> {
    let mut by_namespace: BTreeMap<String, BTreeSet<&String>> = BTreeMap::new();
    for path in merge.differing[0].union(&merge.differing[1]) {
        let holder = [merge.merged, merge.sides[0], merge.sides[1]].into_iter().find(|tree| tree.has(path));
        if let Some(namespace) = holder.and_then(|tree| languages::of(path)?.namespace(tree, path)) {
            by_namespace.entry(namespace).or_default().insert(path);
        }
    }
    let mut flaws = Vec::new();
    for paths in by_namespace.values().filter(|paths| paths.len() > 1) {
        if !merge.differing.iter().all(|differing| paths.iter().any(|path| differing.contains(*path))) {
            continue;
        }
        let merged = clashes_in(merge.merged, paths)?;
        if merged.is_empty() {
            continue;
        }
        let [base, one, other] = [merge.base, merge.sides[0], merge.sides[1]].map(|it| clashes_in(it, paths));
        let (base, one, other) = (base?, one?, other?);
        let is_new =
            newly([&base, &one, &other, &merged].map(|all| all.iter().map(|[_, it]| &it.1).collect()));
        for [(first, _), (second, declared)] in merged.iter().filter(|[_, it]| is_new(&it.1)) {
            flaws.push(Flaw::repeat(declared, vec![first.clone(), second.clone()]));
        }
    }
    Ok(flaws)
}

fn clashes_in(tree: &Codebase, paths: &BTreeSet<&String>) -> Result<Vec<Clash>> {
    let mut shared = Vec::new();
    for (path, language) in paths.iter().filter_map(|path| Some((path, languages::of(path)?))) {
        let text = tree.text(path)?;
        let Ok(parsed) = extract::parse(language, &text) else { continue };
        let declared = parsed
            .with_stack(|| language.declared_in(&text, parsed.root_node()))
            .into_iter()
            .filter(|own| own.is_shared);
        shared.extend(declared.map(|own| (Place::new(path, own.line), own)));
    }
    let pairs = clashes(&shared, |(_, own)| own).into_iter();
    Ok(pairs.filter(|[one, other]| one.0.path != other.0.path).map(|pair| pair.map(Clone::clone)).collect())
}
