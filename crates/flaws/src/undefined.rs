//! A name that one side uses, and whose definition or import the other has removed.
//!
//! The contracts of the tree itself are judged more closely elsewhere. This adds imports of any library, local
//! variables, and members of values whose type is not known.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Language;
use sameworld_syntax::languages;
use sameworld_syntax::model::{Definition, Kind, Module, Reference, Root, own_name, split_member, words};
use sameworld_syntax::resolve::{Miss, Resolver};

use crate::{Cause, Flaw, Merge, Place};

/// Where a reference leads.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Found,
    Absent,
    Outside,
    Unknown,
}

fn reach(tree: &Codebase, language: &dyn Language, path: &str, reference: &Reference) -> Result<Reach> {
    Ok(match Resolver::new(tree, language).resolve(path, reference) {
        Ok(_) | Err(Miss::Hidden { .. }) => Reach::Found,
        Err(Miss::Absent { .. }) => Reach::Absent,
        Err(Miss::External | Miss::Unlocated { .. }) => Reach::Outside,
        Err(Miss::Unknown) => Reach::Unknown,
        Err(Miss::Failed(error)) => return Err(error),
    })
}

pub fn names(merge: &Merge) -> Result<Vec<Flaw>> {
    let mut flaws = Vec::new();
    for side in 0..2 {
        let mut search = Search::new(merge, side)?;
        for path in merge.differing[1 - side].iter().filter(|_| !search.lost.is_empty()).collect::<Vec<_>>() {
            if let Some(language) = languages::of(path) {
                flaws.extend(search.in_file(language, path)?);
            }
        }
    }
    Ok(flaws)
}

/// The search for the uses of one side.
struct Search<'a> {
    merge: &'a Merge<'a>,
    side: usize,
    /// The words of this side's lines that the merged tree lacks, each with its first place in each file.
    lost: HashMap<String, Vec<Place>>,
    /// What [`Self::vanished`] has answered.
    vanished: HashMap<String, Option<(Place, bool)>>,
}

impl<'a> Search<'a> {
    fn new(merge: &'a Merge<'a>, side: usize) -> Result<Self> {
        let (mut lost, own): (HashMap<String, Vec<Place>>, _) = (HashMap::new(), merge.sides[side]);
        let has_written = merge.differing[1 - side].iter().any(|path| languages::of(path).is_some());
        for path in merge.differing[side].iter().filter(|path| has_written && languages::of(path).is_some()) {
            let (before, after) = (own.text(path)?, merge.merged.text(path)?);
            let (kept, mut seen): (HashSet<&str>, HashSet<&str>) = (after.lines().collect(), HashSet::new());
            for (line, number) in
                before.lines().zip(1..).filter(|(line, _)| !kept.contains(line) && is_code(line))
            {
                for word in words(line).filter(|word| seen.insert(word)) {
                    lost.entry(word.to_owned()).or_default().push(Place::new(path, number));
                }
            }
        }
        Ok(Self { merge, side, lost, vanished: HashMap::new() })
    }

    fn in_file(&mut self, language: &dyn Language, path: &String) -> Result<Vec<Flaw>> {
        let merged = self.merge.merged.module_or_empty(path)?;
        let other = self.merge.sides[1 - self.side].module_or_empty(path)?;
        self.add_names_of_lost_globs(path, &merged)?;
        let (mut judged, mut found) = (BTreeSet::new(), BTreeMap::new());
        for used in &merged.uses {
            let reference = &used.reference;
            if !reference.names().any(|name| self.lost.contains_key(name))
                || other.use_like(used).is_some()
                || !judged.insert(reference)
            {
                continue;
            }
            if let Some((name, place)) = self.missing(language, path, reference)? {
                found.entry(name.clone()).or_insert_with(|| Flaw {
                    fault: format!("`{name}` is used, and no longer defined or imported"),
                    places: vec![Place::new(path, used.line)],
                    cause: Cause::Removal { kept_by: self.side, place },
                    fix: format!("bring `{name}` back, or use what replaced it"),
                    name,
                });
            }
        }
        Ok(found.into_values().collect())
    }

    /// An import of a whole module or namespace may have supplied any name that the file uses.
    fn add_names_of_lost_globs(&mut self, path: &str, merged: &Module) -> Result<()> {
        let own = self.merge.sides[self.side].module_or_empty(path)?;
        let gone = own.globs.iter().filter(|glob| merged.globs.iter().all(|kept| kept.module != glob.module));
        let mut places = gone.filter_map(|glob| self.lost.get(glob.module.names().last()?)).flatten();
        let Some(place) = places.find(|place| place.path == path).cloned() else { return Ok(()) };
        for name in merged.uses.iter().filter_map(|used| used.reference.names().next()) {
            self.lost.entry(name.to_owned()).or_insert_with(|| vec![place.clone()]);
        }
        Ok(())
    }

    /// The name that is missing on the way, and where this side has it.
    fn missing(
        &mut self,
        language: &dyn Language,
        path: &String,
        reference: &Reference,
    ) -> Result<Option<(String, Place)>> {
        let (merged, own) = (self.merge.merged, self.merge.sides[self.side]);
        for length in 1..=reference.steps.len() {
            let part = Reference { root: reference.root.clone(), steps: reference.steps[..length].to_vec() };
            let Some((name, places)) = part.last_member().and_then(|name| self.lost.get_key_value(name))
            else {
                continue;
            };
            let here = places.iter().find(|place| place.path == *path).cloned();
            let (name, anywhere) = (name.clone(), here.clone().or(places.first().cloned()));
            let is_plain = length == 1 && matches!(part.root, Root::Here(_));
            let place = match reach(merged, language, path, &part)? {
                Reach::Outside if is_plain && self.is_no_global(language, path, &name)? => here,
                // A library may hand out the tree's own values. A plain word is likelier one of its own members.
                Reach::Outside if length > 1 && is_compound(&name) => {
                    self.vanished(language, &name)?.filter(|(_, is_member)| *is_member).map(|it| it.0)
                }
                Reach::Found | Reach::Outside => None,
                Reach::Absent if self.is_absent_on_a_side(language, path, &part)? => None,
                Reach::Absent if is_plain || reach(own, language, path, &part)? == Reach::Outside => anywhere,
                Reach::Absent => None,
                Reach::Unknown
                    if is_plain && here.is_some() && self.has_left_file(language, path, &part)? =>
                {
                    here
                }
                Reach::Unknown => self.vanished(language, &name)?.map(|it| it.0),
            };
            if let Some(place) = place {
                return Ok(Some((name, place)));
            }
        }
        Ok(None)
    }

    /// This side imports the name from a test runner, and the merged file still imports others from there.
    fn is_no_global(&self, language: &dyn Language, path: &str, name: &str) -> Result<bool> {
        let (before, after) =
            (self.merge.sides[self.side].module_or_empty(path)?, self.merge.merged.module_or_empty(path)?);
        let source = |own: &Definition| own.target.as_ref().map(|target| target.root.clone());
        let Some(Root::Import(runner)) = before.definitions.get(name).and_then(source) else {
            return Ok(false);
        };
        Ok(language.offers_globals(&runner)
            && !after.definitions.contains_key(name)
            && after.definitions.values().any(|own| source(own) == Some(Root::Import(runner.clone()))))
    }

    fn is_absent_on_a_side(&self, language: &dyn Language, path: &String, part: &Reference) -> Result<bool> {
        for tree in self.merge.sides {
            for path in self.merge.names_in(tree, path) {
                let module = tree.module_or_empty(path)?;
                if module.problem.is_some()
                    || (goes_through(&module, part) && reach(tree, language, path, part)? == Reach::Absent)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A glob or a macro might supply the name. But this side needed its own, and the other has no trace of it.
    fn has_left_file(&self, language: &dyn Language, path: &str, part: &Reference) -> Result<bool> {
        let (own, other) = (self.merge.sides[self.side], self.merge.sides[1 - self.side]);
        let (before, after) = (own.module_or_empty(path)?, self.merge.merged.module_or_empty(path)?);
        let name = part.last_member().unwrap_or_default();
        let defines = |module: &Module| module.definitions.keys().any(|key| own_name(key) == name);
        let is_known = reach(own, language, path, part)? != Reach::Unknown;
        Ok(((defines(&before) && is_known) || !goes_through(&before, part))
            && before.problem.is_none()
            && !defines(&after)
            && after.is_open == before.is_open
            && after.globs.iter().all(|glob| before.globs.iter().any(|it| it.module == glob.module))
            && !has_in_code(&other.text(path)?.replace(&format!("::{name}::"), ""), name))
    }

    /// Where this side defines `name`, and whether as a member, if the other has no trace of it left and this one adds only uses of it.
    fn vanished(&mut self, language: &dyn Language, name: &str) -> Result<Option<(Place, bool)>> {
        if let Some(known) = self.vanished.get(name) {
            return Ok(known.clone());
        }
        let (Merge { merged, differing, .. }, mut found) = (self.merge, None);
        let (own, other) = (self.merge.sides[self.side], self.merge.sides[1 - self.side]);
        let is_akin = |path: &&String| languages::of(path).is_some_and(|it| it.mixes_with(language));
        for place in self.lost.get(name).into_iter().flatten().filter(|place| is_akin(&&place.path)) {
            let (before, after) = (own.module_or_empty(&place.path)?, merged.module_or_empty(&place.path)?);
            // A generator, a base or a trait from a library may supply it now.
            let may_be_supplied = |key: &str| {
                let owner = split_member(key).map_or("", |(owner, _)| owner);
                let owners = before.definitions.get(owner).zip(after.definitions.get(owner));
                owners.is_some_and(|(was, now)| (now.is_open && !was.is_open) || now.bases != was.bases)
            };
            let is_gone = |(key, it): (&String, &Definition)| {
                own_name(key) == name && it.kind != Kind::Alias && !it.is_opaque && !may_be_supplied(key)
            };
            if let Some((key, _)) =
                before.definitions.iter().find(|own| is_gone(*own) && !name.ends_with("__"))
            {
                found.get_or_insert((place.clone(), split_member(key).is_some()));
            }
        }
        for path in differing[1 - self.side].iter().filter(is_akin) {
            if found.is_some()
                && (may_define(&merged.text(path)?, name)
                    || merged.module_or_empty(path)?.definitions.keys().any(|key| own_name(key) == name))
            {
                found = None;
            }
        }
        for path in other.files.paths().filter(is_akin) {
            if found.is_none() || has_in_code(&other.text(path)?, name) {
                found = None;
                break;
            }
        }
        self.vanished.insert(name.to_owned(), found.clone());
        Ok(found)
    }
}

fn goes_through(module: &Module, part: &Reference) -> bool {
    module
        .uses
        .iter()
        .any(|used| used.reference.root == part.root && used.reference.steps.starts_with(&part.steps))
}

fn is_compound(name: &str) -> bool {
    name.trim_matches('_').chars().skip(1).any(|c| c == '_' || c.is_uppercase())
}

fn is_code(line: &str) -> bool {
    let line = line.trim_start();
    !["//", "# ", "/*", "* "].iter().any(|sign| line.starts_with(sign))
}

fn has_in_code(text: &str, name: &str) -> bool {
    text.contains(name) && text.lines().filter(|line| is_code(line)).flat_map(words).any(|word| word == name)
}

/// Whether the text assigns to the name, or declares it where no definition is recorded, as inside a function.
fn may_define(text: &str, name: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let (is_whole, after) =
            (!before.ends_with(is_part) && !after.starts_with(is_part), after.trim_start());
        let is_set = after.starts_with('=') && !after.starts_with("==") && !after.starts_with("=>");
        let is_key = after.starts_with(':') && !after.starts_with("::") && !before.ends_with('.');
        is_whole
            && (is_set || is_key || ["def ", "fn ", "function "].iter().any(|word| before.ends_with(word)))
    })
}
