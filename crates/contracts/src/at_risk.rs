//! The existing uses that a change may break, found without parsing the whole tree.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use sameworld_base::limits::DOCUMENT_BYTES;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::languages::{self, is_constructor};
use sameworld_syntax::model::{
    Definition, Form, Kind, Module, Reference, Use, own_name, split_member, words,
};

use crate::diff::surroundings::glob_names;
use crate::users::Site;

#[derive(Default)]
pub struct AtRisk {
    pub sites: Vec<Site>,
    /// Files that hold one of the names, and whose uses are not known, each with the reason.
    pub unread: BTreeMap<String, String>,
}

#[derive(Default)]
struct Names {
    /// A use that has none of these on its way is not affected.
    all: BTreeSet<String>,
    /// Those that other files may use, and that were not yet looked for.
    unsought: BTreeSet<String>,
}

impl Names {
    fn add(&mut self, path: &str, name: &str, is_shared: bool) {
        let name = match own_name(name) {
            _ if is_constructor(path, name) => {
                return self.add(path, split_member(name).unwrap_or_default().0, is_shared);
            }
            "default" if languages::of(path).is_some_and(|language| language.has(Feature::Exports)) => {
                module_name(path)
            }
            own => own,
        };
        // An import's spelling may have several words, as `date-utils` does.
        let Some(word) = words(name).max_by_key(|word| word.len()) else { return };
        self.all.insert(word.to_owned());
        self.unsought.extend(is_shared.then(|| word.to_owned()));
    }

    fn are_on(&self, reference: &Reference) -> bool {
        reference.names().any(|name| self.all.contains(name))
    }
}

/// What an import calls the file.
pub(crate) fn module_name(path: &str) -> &str {
    let mut parts = path.rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
    let is_folder_stem = |part: &str| languages::ALL.iter().any(|it| it.spec().folder_stem == Some(part));
    parts.find(|part| !is_folder_stem(part)).unwrap_or("index")
}

/// The uses in `old` that may be of something that differs in `new`. Only `paths` differ between the two.
pub fn uses(old: &Codebase, new: &Codebase, paths: &[String]) -> Result<AtRisk> {
    let (mut names, mut families) = (Names::default(), BTreeSet::new());
    let mut files = BTreeSet::new();
    for path in paths.iter().filter(|path| old.has(path)) {
        let Some(language) = languages::of(path) else { continue };
        changed_names(old, new, path, language, &mut names)?;
        families.insert(language.spec().family);
        files.insert(path.clone());
    }
    let is_akin =
        |path: &&String| languages::of(path).is_some_and(|own| families.contains(own.spec().family));
    let (mut at_risk, mut sought) = (AtRisk::default(), BTreeSet::new());
    // Each round follows the names one step further, such as into an alias or a subclass.
    loop {
        let known = names.all.len();
        for path in &files {
            derived_names(path, &*old.module_or_empty(path)?, &mut names);
        }
        let wanted: BTreeSet<String> =
            std::mem::take(&mut names.unsought).difference(&sought).cloned().gather();
        if wanted.is_empty() && names.all.len() == known {
            break;
        }
        for path in old.files.paths().filter(|_| !wanted.is_empty()).filter(is_akin) {
            if !files.contains(path) && may_name(&old.text(path)?, &wanted) {
                files.insert(path.clone());
            }
        }
        sought.extend(wanted);
    }
    // A literal or a `match` need not name its type.
    let is_wanted = |used: &Use| names.are_on(&used.reference) || matches!(used.form, Form::Match { .. });
    for path in files.iter().filter(|path| new.has(path) && !names.all.is_empty()) {
        at_risk.sites.extend(Site::all_in(old, path, is_wanted)?);
        let problem =
            old.module(path)?.and_then(|module| module.problem.clone()).filter(|_| !paths.contains(path));
        at_risk.unread.extend(problem.map(|problem| (path.clone(), problem)));
    }
    Ok(at_risk)
}

/// Of a very large file, only the start is read.
pub(crate) fn may_name(text: &str, names: &BTreeSet<String>) -> bool {
    text.len() > DOCUMENT_BYTES || words(text).any(|word| names.contains(word))
}

fn changed_names(
    old: &Codebase,
    new: &Codebase,
    path: &str,
    language: &dyn Language,
    names: &mut Names,
) -> Result<()> {
    let (before, after) = (old.module_or_empty(path)?, new.module_or_empty(path)?);
    if before.problem.is_some() || after.problem.is_some() {
        return Ok(());
    }
    if !new.has(path) {
        names.add(path, module_name(path), true);
    }
    let is_changed = |name, was| after.definitions.get(name).is_none_or(|now| differs(was, now));
    for (name, was) in before.definitions.iter().filter(|&(name, was)| is_changed(name, was)) {
        let is_shared = was.is_public || language.is_shared(old, path, name, was);
        names.add(path, name, is_shared);
        if let Some((owner, _)) =
            split_member(name).filter(|_| was.kind == Kind::Field && !language.has(Feature::DeclaredTypes))
        {
            names.add(path, owner, is_shared);
        }
    }
    for (name, added) in after.definitions.iter().filter(|(name, _)| !before.definitions.contains_key(*name))
    {
        match split_member(name).and_then(|(owner, _)| before.definitions.get_key_value(owner)) {
            Some((owner, _)) if added.is_required || is_constructor(path, name) => {
                names.add(path, owner, true)
            }
            // It may override an inherited one.
            Some((_, owner)) if !owner.bases.is_empty() && added.kind == Kind::Function => {
                names.add(path, name, true)
            }
            _ => {}
        }
    }
    for glob in &before.globs {
        if !after.globs.iter().any(|kept| kept.module == glob.module && kept.visibility >= glob.visibility) {
            let is_shared = glob.is_public || language.has(Feature::PublicImports);
            glob_names(old, path, glob)?.iter().flatten().for_each(|it| names.add(path, it, is_shared));
        }
    }
    Ok(())
}

fn differs(was: &Definition, now: &Definition) -> bool {
    was.signature() != now.signature()
        || (was.is_public, &was.visibility, &was.listed, was.is_opaque)
            != (now.is_public, &now.visibility, &now.listed, now.is_opaque)
        || ((was.is_sealed() || !was.overloads.is_empty()) && was.callables != now.callables)
        || (was.kind == Kind::Alias && was.target != now.target)
}

/// Adds the names in `module` that stand for one of `names`, inherit from it, or take it as a literal.
fn derived_names(path: &str, module: &Module, names: &mut Names) {
    let Some(language) = languages::of(path) else { return };
    let infers_literals = language.has(Feature::InferredLiterals);
    for (name, own) in &module.definitions {
        let parameters =
            own.callables.iter().flat_map(|callable| &callable.parameters).filter(|_| infers_literals);
        let taken = parameters.filter_map(|parameter| parameter.type_reference.as_ref());
        let held = own
            .target
            .iter()
            .filter(|_| own.kind == Kind::Alias || (own.is_data() && !language.has(Feature::DeclaredTypes)));
        if held.chain(&own.bases).chain(taken).any(|reference| names.are_on(reference)) {
            let is_shared = own.is_public || (own.kind == Kind::Alias && language.is_package_init(path));
            names.add(path, name, is_shared);
        }
    }
}
