//! The members of a type: its own, inherited ones, and those that Rust's traits supply.

use std::collections::BTreeSet;

use super::locate::folder_of;
use super::{Found, Lookup, Miss, Resolver, Target, unknown};
use crate::model::{Callable, Definition, Kind, Language, Reference, Root, Step, own_name, words};

/// Well-known traits with all their methods. Any other trait from outside may have any method.
const TRAITS: [(&str, &str); 19] = [
    ("AsRef", "as_ref"),
    ("Clone", "clone clone_from to_owned"),
    ("Copy", ""),
    ("Debug", "fmt"),
    ("Default", "default"),
    ("Deserialize", "deserialize"),
    ("Display", "fmt to_string"),
    ("Drop", ""),
    ("Eq", ""),
    ("Error", "source description cause fmt to_string"),
    ("From", "from"),
    ("FromStr", "from_str"),
    ("Hash", "hash"),
    ("Ord", "cmp max min clamp"),
    ("PartialEq", "eq ne"),
    ("PartialOrd", "partial_cmp lt le gt ge"),
    ("Send", ""),
    ("Serialize", "serialize"),
    ("Sync", ""),
];
const METHODS_OF_EVERY_TYPE: &str = "from into try_from try_into borrow borrow_mut type_id";

impl Resolver<'_> {
    pub(super) fn in_type(&self, owner: &Found, step: &Step) -> Lookup<Found> {
        let (name, key) = match step {
            _ if owner.definition.is_opaque => return Err(Miss::Unknown),
            Step::Member(name) | Step::Inherited(name) => (name, self.language.join(&owner.name, name)),
            Step::Field(name) => (name, format!("{}.{name}", owner.name)),
            _ => return Err(Miss::Unknown),
        };
        // Neither a trait nor a macro can add a field or a variant.
        let may_be_added = self.language == Language::Rust
            && matches!(step, Step::Member(_))
            && !(name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase));
        let own = match (self.language, step, self.defined(&owner.path, &key)?) {
            (_, Step::Inherited(_), _) => None,
            (Language::Go, ..) => self.defined_in_package(&owner.path, &key)?,
            (.., None) if may_be_added => self.in_impls(owner, name)?,
            (.., own) => own,
        };
        if let Some(member) = own {
            return self.require_sight(&member).map(|()| member);
        }
        if let Some(member) = self.in_bases(owner, name)? {
            return Ok(member);
        }
        let is_open = owner.definition.is_open
            || !matches!(owner.definition.kind, Kind::Type | Kind::Object)
            || (may_be_added && owner.module.is_open);
        Err(if is_open { Miss::Unknown } else { Miss::Absent { path: owner.path.clone(), name: key } })
    }

    fn in_bases(&self, owner: &Found, name: &str) -> Lookup<Option<Found>> {
        let mut inherited: Option<Found> = None;
        for base in &owner.definition.bases {
            let Target::Definition(base) = self.resolve(&owner.path, base).map_err(unknown)? else {
                return Err(Miss::Unknown);
            };
            match self.counted(|| self.in_type(&base, &Step::Member(name.to_owned()))) {
                Err(Miss::Absent { .. }) => {}
                // A later base may override what an earlier one only inherits.
                Ok(found) if inherited.as_ref().is_some_and(|first| !first.is(&found)) => {
                    return Err(Miss::Unknown);
                }
                Ok(found) if found.name == self.language.join(&base.name, name) => return Ok(Some(found)),
                found => inherited = Some(found?),
            }
        }
        Ok(inherited)
    }

    /// An `impl` may stand in any file of the type's crate, and that of a trait also in its user's.
    fn in_impls(&self, owner: &Found, method: &str) -> Lookup<Option<Found>> {
        let viewer = self.viewer.borrow().path.clone();
        let roots = [self.crate_root(&owner.path)?, self.crate_root(&viewer)?];
        let files: BTreeSet<&String> =
            roots.iter().flat_map(|root| self.code.under(folder_of(root))).collect();
        let type_name = own_name(&owner.name);
        let own_type = Reference { root: Root::Here(String::new()), steps: Vec::new() }.member(type_name);
        let is_about_owner = |file: &str| {
            file == owner.path
                || matches!(self.resolve(file, &own_type), Ok(Target::Definition(of)) if of.is(owner))
        };
        let mut traits = Vec::new();
        for file in files.into_iter().filter(|file| file.ends_with(".rs")) {
            let names_it = *file == owner.path
                || self.code.may_contain(file, &format!("fn {method}"))?
                || self.code.may_contain(file, &format!("const {method}"))?
                || self.code.may_contain(file, &format!("for {type_name}"))?
                || self.code.may_contain(file, &format!("::{type_name} {{"))?;
            if !names_it {
                continue;
            }
            if let Some(member) = self.defined(file, &format!("{type_name}::{method}"))?
                && is_about_owner(file)
            {
                return Ok(Some(member));
            }
            for (implementer, implemented) in &self.parsed(file)?.implementations {
                if implementer.is_empty() || (implementer == type_name && is_about_owner(file)) {
                    traits.push((file.clone(), implemented.clone(), implementer.is_empty()));
                }
            }
        }
        self.in_traits(owner, method, &traits)
    }

    /// Each trait comes with the file that implements it, and whether it does so for many types at once.
    fn in_traits(
        &self,
        owner: &Found,
        method: &str,
        traits: &[(String, Reference, bool)],
    ) -> Lookup<Option<Found>> {
        let standard = standard_method(owner, method);
        let mut is_certain = !words(METHODS_OF_EVERY_TYPE).any(|own| own == method);
        for (file, implemented, is_blanket) in traits {
            if let Ok(Target::Definition(own)) = self.resolve(file, implemented)
                && own.definition.kind == Kind::Type
            {
                match self.defined(&own.path, &format!("{}::{method}", own.name))? {
                    Some(default) if !is_blanket => return Ok(Some(default)),
                    found => is_certain &= found.is_none(),
                }
                continue;
            }
            match TRAITS.iter().find(|(name, _)| implemented.last_member() == Some(name)) {
                _ if *is_blanket => {}
                Some((_, methods)) if !words(methods).any(|own| own == method) => {}
                Some(_) if standard.is_some() => return Ok(standard),
                _ => is_certain = false,
            }
        }
        if is_certain { Ok(None) } else { Err(Miss::Unknown) }
    }
}

/// The methods of standard traits that most often take the place of a type's own.
fn standard_method(owner: &Found, method: &str) -> Option<Found> {
    let (receiver, returns) = match method {
        "to_string" => (Some("&self"), "String"),
        "clone" | "to_owned" => (Some("&self"), "Self"),
        "default" => (None, "Self"),
        _ => return None,
    };
    let callable = Callable {
        receiver: receiver.map(str::to_owned),
        returns: vec![returns.to_owned()],
        ..Callable::default()
    };
    let definition = Definition {
        kind: Kind::Function,
        is_public: true,
        callables: vec![callable],
        returns_receiver: returns == "Self",
        ..Definition::default()
    };
    Some(Found { name: format!("{}::{method}", owner.name), definition, ..owner.clone() })
}
