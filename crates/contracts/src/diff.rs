//! How the contracts of a file differ between two versions, and which differences break their users.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::text::list;
use sameworld_core::{Result, spelled_enum};
use serde::Serialize;

use crate::codebase::Codebase;
use crate::model::{Callable, Definition, Kind, Language, Module, Parameter, Reference, Root, Step};
use crate::resolve::{Miss, Resolver, Target};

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
}

impl Difference {
    pub fn push(&mut self, change: Change) {
        self.breaking |= change.breaking;
        self.changes.push(change);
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
    let shown = module
        .definitions
        .iter()
        .filter(|(_, own)| own.is_public || (reach == Reach::All && own.kind != Kind::Alias));
    let followed =
        |own| Definition::local_target(own).and_then(|name| module.definitions.get(&name)).unwrap_or(own);
    shown.map(|(name, own)| (name.as_str(), followed(own))).collect()
}

/// Each public contract of a file with its signature. An error says why they are not known.
pub fn signatures(module: &Module) -> std::result::Result<BTreeMap<String, String>, String> {
    let signature =
        |(name, own): (&str, &Definition)| (name.trim_end_matches("::").to_owned(), own.signature());
    module
        .problem
        .clone()
        .map_or_else(|| Ok(definitions(module, Reach::Public).into_iter().map(signature).collect()), Err)
}

/// Adds the changes of the source file `path` to `difference`.
pub fn compare_file(
    old: &Codebase,
    new: &Codebase,
    path: &str,
    reach: Reach,
    difference: &mut Difference,
) -> Result<()> {
    let Some(language) = Language::of(path) else { return Ok(()) };
    let (before, after) = (old.module(path)?.unwrap_or_default(), new.module(path)?.unwrap_or_default());
    if let Some(problem) = after.problem.as_ref().or(before.problem.as_ref()) {
        difference.not_established.push(format!("{path}: {problem}"));
        return Ok(());
    }
    let (was, now) = (definitions(&before, reach), definitions(&after, reach));
    let mut removed_owners: Vec<&str> = Vec::new();
    for &name in was.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
        let old_own = was.get(name).map(|own| followed(old, language, path, name, own)).transpose()?;
        let new_own = match now.get(name) {
            Some(own) => Some(followed(new, language, path, name, own)?),
            None if after.definitions.get(name).is_some_and(|private| private.kind != Kind::Alias) => None,
            None => reachable(new, language, path, name)?,
        };
        let owner = name.rsplit_once(['.', ':']).map(|(owner, _)| owner.trim_end_matches(':'));
        let (kind, breaking, message) = match (&old_own, &new_own) {
            (Some(old_own), Some(new_own)) => match compare(old_own, new_own, language) {
                Some(found) => found,
                None => continue,
            },
            (Some(_), None)
                if reach == Reach::Public && owner.is_some_and(|owner| removed_owners.contains(&owner)) =>
            {
                continue;
            }
            (Some(_), None) => {
                removed_owners.push(name);
                (ChangeKind::Removed, true, "it is gone".to_owned())
            }
            (None, Some(own))
                if owner.is_some_and(|owner| was.contains_key(owner)) && asks_more(name, own) =>
            {
                (ChangeKind::Added, true, "it is new, and existing code does not supply it".to_owned())
            }
            (None, _) if language == Language::Go && reachable(old, language, path, name)?.is_some() => {
                continue;
            }
            (None, _) => (ChangeKind::Added, false, "it is new".to_owned()),
        };
        let (before, after) = (old_own.map(|own| own.signature()), new_own.map(|own| own.signature()));
        difference.push(Change {
            file: path.to_owned(),
            name: name.trim_end_matches("::").to_owned(),
            kind,
            breaking,
            message,
            before,
            after,
        });
    }
    Ok(())
}

/// A required member, or a first constructor with a required parameter.
fn asks_more(name: &str, own: &Definition) -> bool {
    let is_constructor = name.ends_with(".__init__") || name.ends_with(".constructor");
    own.is_required
        || (is_constructor
            && own.callables.iter().all(|callable| callable.parameters.iter().any(Parameter::is_required)))
}

fn followed(
    code: &Codebase,
    language: Language,
    path: &str,
    name: &str,
    own: &Definition,
) -> Result<Definition> {
    Ok(if own.kind == Kind::Alias { reachable(code, language, path, name)? } else { None }
        .unwrap_or_else(|| own.clone()))
}

/// What users still get under `name`: it may have moved and be re-exported, or be inherited now.
fn reachable(code: &Codebase, language: Language, path: &str, name: &str) -> Result<Option<Definition>> {
    let is_script = matches!(language, Language::TypeScript | Language::Tsx);
    let root = if is_script {
        Root::Import(format!("./{}", path.rsplit('/').next().unwrap_or(path)))
    } else {
        Root::Here(String::new())
    };
    let (members, field) = name
        .split_once('.')
        .filter(|_| language == Language::Rust)
        .map_or((name, None), |(owner, field)| (owner, Some(field)));
    let reference = members
        .split([':', '.'])
        .filter(|part| !part.is_empty())
        .fold(Reference { root, steps: Vec::new() }, Reference::member);
    let reference = field
        .into_iter()
        .fold(reference, |owner, field| owner.then(Step::Instance).then(Step::Field(field.to_owned())));
    match Resolver::new(code, language).resolve(path, &reference) {
        Ok(Target::Definition(found)) => Ok(Some(found.definition)),
        Err(Miss::Failed(error)) => Err(error),
        // An import that cannot be followed still provides the name.
        _ => Ok(code.module(path)?.and_then(|module| {
            module.definitions.get(name).filter(|own| own.is_public || language == Language::Python).cloned()
        })),
    }
}

/// The kind of a change, whether it breaks, and its words.
fn compare(old: &Definition, new: &Definition, language: Language) -> Option<(ChangeKind, bool, String)> {
    if old.signature() == new.signature() {
        let raised = if new.raises.is_empty() { "nothing".to_owned() } else { list(&new.raises, 6) };
        return (old.raises != new.raises)
            .then(|| (ChangeKind::Raises, false, format!("it now raises {raised} by name")));
    }
    let is_data = |own: &Definition| matches!(own.kind, Kind::Field | Kind::Value | Kind::Alias);
    let fault = if !old.callables.is_empty() && !new.callables.is_empty() {
        // Each old overload needs a new one that serves all its callers.
        let unserved = |was| {
            new.callables
                .iter()
                .map(|now| callable_fault(was, now, language))
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .next()
        };
        old.callables.iter().find_map(unserved)
    } else if old.kind != new.kind {
        // A variable or an import may well hold the same function or type.
        (!is_data(new) && !is_data(old) || new.kind == Kind::Field || old.kind == Kind::Field)
            .then(|| "it is another kind of thing".to_owned())
    } else if new.is_required && !old.is_required {
        Some("it is required now".to_owned())
    } else {
        let is_same = accepts(new.type_text.as_deref(), old.type_text.as_deref(), language)
            && (old.kind == Kind::Type
                || accepts(old.type_text.as_deref(), new.type_text.as_deref(), language));
        (!is_same || old.callables != new.callables).then(|| "its type changed".to_owned())
    };
    Some((
        ChangeKind::Changed,
        fault.is_some(),
        fault.unwrap_or("it changed, and still serves its users".to_owned()),
    ))
}

/// Why some call that fits `old` would not fit `new`.
fn callable_fault(old: &Callable, new: &Callable, language: Language) -> Option<String> {
    if (old.is_async, old.has_receiver) != (new.is_async, new.has_receiver) {
        return Some(
            if old.is_async == new.is_async {
                "its receiver changed"
            } else {
                "it changed between async and not"
            }
            .to_owned(),
        );
    }
    let (positions, mut matched) = (new.positional(), Vec::new());
    for (index, was) in old.parameters.iter().enumerate() {
        let name =
            if was.name.is_empty() { format!("parameter {}", index + 1) } else { format!("`{}`", was.name) };
        let now = match (was.takes_position(), was.takes_name()) {
            (true, _) => positions.get(index).copied(),
            (false, true) => new.parameters.iter().find(|now| now.takes_name() && now.name == was.name),
            (false, false) => new.parameters.iter().find(|now| now.passing == was.passing),
        };
        let Some(now) = now else {
            return Some(format!(
                "{name} {}",
                if new.find(was).is_some() { "can no longer be passed by position" } else { "is gone" }
            ));
        };
        if was.plain_name() != now.plain_name() && (new.find(was).is_some() || old.find(now).is_some()) {
            return Some(format!(
                "the parameters are in another order: `{}` stands where {name} did",
                now.name
            ));
        }
        if was.takes_name() && !(now.takes_name() && now.name == was.name) {
            return Some(format!("{name} can no longer be passed by that name"));
        }
        if now.is_required() && !was.is_required() {
            return Some(format!("{name} is required now"));
        }
        if !accepts(now.type_text.as_deref(), was.type_text.as_deref(), language) {
            return Some(format!("the type of {name} changed"));
        }
        matched.push(now);
    }
    if let Some(added) = new
        .parameters
        .iter()
        .find(|now| now.is_required() && !matched.iter().any(|own| std::ptr::eq(*own, *now)))
    {
        return Some(format!("it has a new required parameter, `{added}`"));
    }
    let returned = |callable: &Callable| Some(callable.returns.join(", ")).filter(|text| !text.is_empty());
    let gave_nothing = matches!(returned(old).as_deref(), Some("None" | "void"));
    (!gave_nothing && !accepts(returned(old).as_deref(), returned(new).as_deref(), language))
        .then(|| "its return type changed".to_owned())
}

/// Whether every value of the type `narrow` is one of `wide`, as far as their spelling shows.
fn accepts(wide: Option<&str>, narrow: Option<&str>, language: Language) -> bool {
    match (wide, narrow) {
        _ if language.spells_all_types() => wide == narrow,
        (Some("Any" | "any" | "unknown" | "object"), _) | (None, _) | (_, None) => true,
        (Some(wide), Some(narrow)) => alternatives(narrow).is_subset(&alternatives(wide)),
    }
}

/// The members of a union, in any of its spellings.
fn alternatives(text: &str) -> BTreeSet<String> {
    let text = text.replace("typing.", "");
    let text = ["List", "Dict", "Set", "Tuple"]
        .iter()
        .fold(text, |text, name| text.replace(&format!("{name}["), &format!("{}[", name.to_lowercase())));
    let inside =
        |name: &str| text.strip_prefix(name).and_then(|rest| rest.strip_suffix(']')).map(str::to_owned);
    let flat = inside("Optional[").map(|inner| inner + "|None").or(inside("Union[")).unwrap_or(text.clone());
    let mut depth = 0;
    let parts = flat.split(|c| {
        depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        depth == 0 && matches!(c, '|' | ',')
    });
    parts.map(|part| part.trim().to_owned()).collect()
}
