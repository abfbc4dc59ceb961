//! How the contracts of a file differ between two versions, and which differences break their users.

mod aliases;
mod claims;
pub(crate) mod definition;
mod features;
mod overloads;
pub(crate) mod surroundings;
mod terms;
pub(crate) mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use definition::Harm;
pub use features::manifest_language;
use sameworld_base::collections::{Gather, Sort};
use sameworld_base::text::list;
use sameworld_base::{Result, spelled_enum};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::languages::{self, is_constructor};
use sameworld_syntax::model::{Definition, Glob, Kind, Module, Parameter, Visibility, split_member};
use sameworld_syntax::resolve::{Found, Lookup, Miss, Resolver, Target};
use serde::Serialize;
use surroundings::glob_name;
use types::Types;
use types::meaning::Meanings;

const RE_EXPORT: &str = "re-export";

spelled_enum! {
    pub enum ChangeKind {
        Added = "added",
        Removed = "removed",
        Changed = "changed",
        /// The signature is the same, but it raises other exceptions.
        Raises = "raises",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub file: String,
    pub name: String,
    pub kind: ChangeKind,
    pub breaking: bool,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    pub breaking: bool,
    pub changes: Vec<Change>,
    /// What could not be compared, and why.
    pub not_established: Vec<String>,
    /// A whole file could not be compared.
    #[serde(skip)]
    pub has_unread_file: bool,
}

impl Difference {
    pub fn push_unread_file(&mut self, why: String) {
        self.has_unread_file = true;
        self.not_established.push(why);
    }

    pub fn push(&mut self, change: Change) {
        self.breaking |= change.breaking;
        self.changes.push(change);
    }

    /// Otherwise they stay in the order of their files and names.
    pub fn put_breaking_first(&mut self) {
        self.changes.sort_on(|change| !change.breaking);
    }

    /// Adds a change that is described as harmless, unless there is `harm` in it.
    fn judge(&mut self, change: Change, harm: Option<Harm>) {
        match harm {
            None => self.push(change),
            Some(Harm::Breaks(message)) => self.push(Change { breaking: true, message, ..change }),
            Some(Harm::Unknown(why)) => {
                self.not_established.push(format!("{}#{}: {why}", change.file, change.name))
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    /// Also what only its own file or package can use.
    All,
}

/// The definitions of a module by name. One that is exported under another name goes by that.
fn definitions(module: &Module, reach: Reach) -> BTreeMap<&str, &Definition> {
    let is_shown = |own: &Definition| own.is_public || (reach == Reach::All && own.kind != Kind::Alias);
    let shown = module.definitions.iter().filter(|(_, own)| is_shown(own));
    let followed =
        |own| Definition::local_target(own).and_then(|name| module.definitions.get(&name)).unwrap_or(own);
    shown.map(|(name, own)| (name.as_str(), followed(own))).gather()
}

/// The file's module, which is empty if it is absent or promises nothing at this reach.
fn module_of(code: &Codebase, path: &str, reach: Reach) -> Result<Rc<Module>> {
    if let (Reach::Public, Some(language)) = (reach, languages::of(path))
        && language.is_for_tests(code, path)?
    {
        return Ok(Rc::default());
    }
    code.module_or_empty(path)
}

/// Each public contract of a file with its signature, or why they are not known.
pub type Signatures = std::result::Result<BTreeMap<String, String>, String>;

pub fn signatures(code: &Codebase, path: &str) -> Result<Signatures> {
    let module = module_of(code, path, Reach::Public)?;
    let signature =
        |(name, own): (&str, &Definition)| (name.trim_end_matches("::").to_owned(), own.signature());
    let globs =
        module.globs.iter().filter(|glob| glob.is_public).map(|glob| (glob_name(glob), RE_EXPORT.to_owned()));
    let all = definitions(&module, Reach::Public).into_iter().map(signature).chain(globs);
    Ok(module.problem.clone().map_or_else(|| Ok(all.gather()), Err))
}

/// The signature of what users get under `name` from `path`, wherever it is defined now.
pub fn reachable_signature(code: &Codebase, path: &str, name: &str) -> Result<Option<String>> {
    let found = reachable(code, path, name)?.map(|found| found.definition);
    Ok(found.filter(|own| own.is_public).map(|own| own.signature()))
}

/// Adds the changes of the source file or manifest `path` to `difference`.
pub fn compare_file(
    old: &Codebase,
    new: &Codebase,
    path: &str,
    reach: Reach,
    difference: &mut Difference,
) -> Result<()> {
    let Some(language) = languages::of(path) else {
        if reach == Reach::All {
            return Ok(());
        }
        if languages::is_unread_source(path) {
            difference.push_unread_file(format!("{path}: contracts are not read from its language"));
        }
        return features::compare(old, new, path, difference);
    };
    let (before, after) = (module_of(old, path, reach)?, module_of(new, path, reach)?);
    if let Some(problem) = after.problem.as_ref().or(before.problem.as_ref()) {
        difference.push_unread_file(format!("{path}: {problem}"));
        return Ok(());
    }
    let versions = Versions { old, new, path, language, reach, before, after };
    versions.compare_definitions(difference)?;
    if reach == Reach::Public && language.has(Feature::Traits) {
        versions.compare_claims(difference)?;
    }
    versions.compare_globs(difference)
}

/// One file in two code bases.
struct Versions<'a> {
    old: &'a Codebase,
    new: &'a Codebase,
    path: &'a str,
    language: &'a dyn Language,
    reach: Reach,
    before: Rc<Module>,
    after: Rc<Module>,
}

impl Versions<'_> {
    fn compare_definitions(&self, difference: &mut Difference) -> Result<()> {
        let Self { old, new, path, reach, .. } = *self;
        let (was, now) = (definitions(&self.before, reach), definitions(&self.after, reach));
        let (mut removed_owners, shares_folder) =
            (BTreeSet::new(), self.language.has(Feature::FolderNamespace));
        for &name in was.keys().chain(now.keys()).gather::<BTreeSet<_>>() {
            let old_own = was.get(name).map(|own| self.followed(old, &self.before, name, own)).transpose()?;
            let new_own = match now.get(name) {
                Some(own) => Some(self.followed(new, &self.after, name, own)?),
                None => self.elsewhere(name)?,
            };
            let new_own = match (&old_own, new_own) {
                (Some(was), Some(now)) => Some(self.successor(&was.definition, now)?),
                (Some(_), None) => self.behind_alias(name)?,
                (None, now) => now,
            };
            let owner = split_member(name).map(|(owner, _)| owner);
            let is_told_with_owner =
                reach == Reach::Public && owner.is_some_and(|it| removed_owners.contains(it));
            let (kind, harm) = match (&old_own, &new_own) {
                (Some(old_own), Some(new_own)) => match self.compare(name, old_own, new_own)? {
                    Some(found) => found,
                    None => continue,
                },
                (Some(_), None) if is_told_with_owner => continue,
                (Some(gone), None) if self.is_still_inherited(&gone.definition) => continue,
                (Some(gone), None) => {
                    removed_owners.insert(name);
                    (ChangeKind::Removed, self.removal_harm(name, &gone.definition))
                }
                (None, _) if shares_folder && reachable(old, path, name)?.is_some() => continue,
                (None, added) => {
                    let member = owner.and_then(|owner| was.get(owner)).zip(added.as_ref());
                    let harm = match member {
                        Some((owner, _))
                            if reach == Reach::Public && self.is_sealed_trait(path, owner)? =>
                        {
                            None
                        }
                        member => member.and_then(|(owner, own)| self.addition_harm(name, owner, own)),
                    };
                    (ChangeKind::Added, harm)
                }
            };
            let harm = match (harm, &old_own) {
                (Some(harm), Some(was)) if reach == Reach::Public && self.was_hidden(name, was)? => {
                    Some(harm.doubted("it was hidden from the documentation"))
                }
                (harm, _) => harm,
            };
            let raised = new_own.as_ref().map(|own| &own.definition.raises).filter(|it| !it.is_empty());
            let harmless = match (kind, raised) {
                (ChangeKind::Added, _) => "it is new".to_owned(),
                (ChangeKind::Removed, _) => "it is gone, and its class is built as before".to_owned(),
                (ChangeKind::Raises, Some(raised)) => format!("it now raises {} by name", list(raised, 6)),
                (ChangeKind::Raises, None) => "it now raises nothing by name".to_owned(),
                _ => "it changed, and still serves its users".to_owned(),
            };
            let [before, after] = [old_own, new_own].map(|own| own.map(|own| own.definition.signature()));
            difference.judge(Change { before, after, ..self.change(name, kind, harmless) }, harm);
        }
        Ok(())
    }

    fn compare_globs(&self, difference: &mut Difference) -> Result<()> {
        let only_in = |own: &Module, other: &Module| -> Vec<Glob> {
            let is_kept =
                |glob: &Glob| other.globs.iter().any(|kept| kept.is_public && kept.module == glob.module);
            own.globs.iter().filter(|glob| glob.is_public && !is_kept(glob)).cloned().collect()
        };
        for glob in only_in(&self.before, &self.after) {
            let change =
                self.change(&glob_name(&glob), ChangeKind::Removed, "its names are still there".to_owned());
            difference.judge(Change { before: Some(RE_EXPORT.to_owned()), ..change }, self.glob_harm(&glob)?);
        }
        for glob in only_in(&self.after, &self.before) {
            let change = self.change(&glob_name(&glob), ChangeKind::Added, "it is new".to_owned());
            difference.push(Change { after: Some(RE_EXPORT.to_owned()), ..change });
        }
        Ok(())
    }

    fn change(&self, name: &str, kind: ChangeKind, message: String) -> Change {
        let (file, name) = (self.path.to_owned(), name.trim_end_matches("::").to_owned());
        Change { file, name, kind, breaking: false, message, before: None, after: None }
    }

    fn followed(&self, code: &Codebase, module: &Rc<Module>, name: &str, own: &Definition) -> Result<Found> {
        let target = if own.kind == Kind::Alias { reachable(code, self.path, name)? } else { None };
        Ok(target.unwrap_or_else(|| Found::new(self.path, name, module, own)))
    }

    /// What stands for a name that the new version does not list.
    fn elsewhere(&self, name: &str) -> Result<Option<Found>> {
        let is_strict = self.language.has(Feature::StrictPrivacy);
        let is_supplied_by_trait = |own: &Definition| {
            self.language.has(Feature::Traits) && own.is_opaque && own.kind == Kind::Function
        };
        let is_hidden = |own: &Definition| !own.is_public && !is_supplied_by_trait(own);
        let hides_aliases = is_strict && self.reach == Reach::Public;
        if let Some(own) = self.after.definitions.get(name) {
            // An attribute is still there when another method than the constructor sets it.
            if own.kind == Kind::Field && own.visibility == Visibility::Everywhere && !is_strict {
                return Ok(Some(Found::new(self.path, name, &self.after, own)));
            }
            if is_hidden(own) && (own.kind != Kind::Alias || hides_aliases) {
                return Ok(None);
            }
        }
        Ok(reachable(self.new, self.path, name)?.filter(|it| !hides_aliases || !is_hidden(&it.definition)))
    }

    fn compare(&self, name: &str, was: &Found, now: &Found) -> Result<Option<(ChangeKind, Option<Harm>)>> {
        let meanings = Meanings::new(self.new, self.language);
        let found =
            self.compare_with(name, was, now, Types::new(&meanings, [(self.old, was), (self.new, now)]));
        meanings.check().and(found)
    }

    fn compare_with(
        &self,
        name: &str,
        was: &Found,
        now: &Found,
        types: Types,
    ) -> Result<Option<(ChangeKind, Option<Harm>)>> {
        let (old, new) = (&was.definition, &now.definition);
        if self.reach == Reach::All && was.is(now) && new.visibility < old.visibility {
            return Ok(Some((ChangeKind::Changed, Some(Harm::Breaks("it is more private now".to_owned())))));
        }
        let unlisted = match self.reach {
            Reach::Public => {
                self.terms_harm(was, now, types)?.or_else(|| aliases::replacement_harm(was, now))
            }
            Reach::All => None,
        };
        if unlisted.is_none()
            && old.signature() == new.signature()
            && (!old.is_sealed() || self.reach == Reach::Public || old.callables == new.callables)
        {
            return Ok((old.raises != new.raises).then_some((ChangeKind::Raises, None)));
        }
        if self.language.has(Feature::Overloads) && old.kind == Kind::Function && new.kind == Kind::Function {
            return Ok(Some((ChangeKind::Changed, self.overloads_harm(name, old, new, types)?)));
        }
        let harm = match definition::harm(old, new, types, self.reach == Reach::Public) {
            None if old.kind == Kind::Type && new.kind == Kind::Type => self.base_harm(was, now)?,
            None if self.language.has(Feature::OptionalFields) && old.is_required && !new.is_required => {
                self.readers_harm(name, "optional")
            }
            Some(_) if self.is_wider_field(was, new, types) => self.readers_harm(name, "wider"),
            harm => harm,
        };
        Ok(Some((
            ChangeKind::Changed,
            if matches!(harm, Some(Harm::Breaks(_))) { harm } else { unlisted.or(harm) },
        )))
    }

    /// Whether the only change to a field of a TypeScript interface is that it holds more.
    fn is_wider_field(&self, was: &Found, new: &Definition, types: Types) -> bool {
        let old = &was.definition;
        let owner = split_member(&was.name).and_then(|(owner, _)| was.module.definitions.get(owner));
        let as_before = Definition { type_text: old.type_text.clone(), ..new.clone() };
        self.language.has(Feature::OptionalFields)
            && owner.is_some_and(|owner| owner.is_interface)
            && (old.kind, new.kind) == (Kind::Field, Kind::Field)
            && definition::harm(old, &as_before, types, false).is_none()
            && types.takes(old.type_text.as_deref(), new.type_text.as_deref())
    }

    fn removal_harm(&self, name: &str, gone: &Definition) -> Option<Harm> {
        if self.language.has(Feature::Overloads) {
            return Some(self.member_loss_harm(name));
        }
        let owners = split_member(name)
            .and_then(|(owner, _)| self.before.definitions.get(owner).zip(self.after.definitions.get(owner)));
        let may_be_supplied = owners.is_some_and(|(was, now)| {
            if self.language.has(Feature::Traits) {
                return gone.kind == Kind::Function && now.is_public;
            }
            !now.base_names().is_subset(&was.base_names())
        });
        let found = || look_up(self.new, self.language, self.path, name);
        // A class without a constructor has one that takes nothing, or else its base's.
        let takes_nothing =
            is_constructor(self.path, name) && gone.callables.iter().all(|own| own.parameters.is_empty());
        if takes_nothing
            && owners.is_some_and(|(_, now)| now.bases.is_empty())
            && !self.after.definitions.contains_key(name)
        {
            return None;
        }
        let may_be_inherited = takes_nothing && owners.is_some_and(|(_, now)| !now.bases.is_empty());
        if (may_be_supplied || may_be_inherited) && matches!(found(), Err(Miss::Unknown | Miss::External)) {
            return Some(Harm::Unknown(
                "it is gone, but a trait, a macro or a base may supply it".to_owned(),
            ));
        }
        Some(Harm::Breaks("it is gone".to_owned()))
    }

    /// A required member, a variant, or a first constructor with a required parameter.
    fn addition_harm(&self, name: &str, owner: &Definition, added: &Found) -> Option<Harm> {
        let own = &added.definition;
        let is_variant = self.language.has(Feature::ExhaustiveMatches)
            && own.kind == Kind::Type
            && !owner.listed.is_empty();
        let needs_arguments = !self.language.has(Feature::Overloads)
            && own.callables.iter().all(|callable| callable.parameters.iter().any(Parameter::is_required));
        let why = match own.is_required || (is_constructor(self.path, name) && needs_arguments) {
            _ if self.reach == Reach::Public && owner.is_sealed() => return None,
            _ if is_variant => "it is new, and an existing `match` has no arm for it",
            true => "it is new, and existing code does not supply it",
            false => return None,
        };
        Some(Harm::Breaks(why.to_owned()))
    }
}

fn look_up(code: &Codebase, language: &dyn Language, path: &str, name: &str) -> Lookup {
    Resolver::new(code, language).resolve(path, &language.reference_to(path, name))
}

/// What users still get under `name`: it may have moved and be re-exported, or be inherited now.
fn reachable(code: &Codebase, path: &str, name: &str) -> Result<Option<Found>> {
    let Some(language) = languages::of(path) else { return Ok(None) };
    match look_up(code, language, path, name) {
        Ok(Target::Definition(found)) => Ok(Some(found)),
        Err(Miss::Failed(error)) => Err(error),
        // An import that cannot be followed still provides the name.
        _ => {
            let module = code.module_or_empty(path)?;
            let own = module
                .definitions
                .get(name)
                .filter(|it| it.is_public || language.has(Feature::PublicImports));
            Ok(own.map(|own| Found::new(path, name, &module, own)))
        }
    }
}
