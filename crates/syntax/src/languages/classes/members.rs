//! The members that a type has, with those of its other parts and of its bases.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::scope::{declarations, outermost};
use super::{BASE, CONSTRUCTOR, Dialect, FIELD, NULLABLE, Want, bare, join, split};
use crate::model::{Callable, Definition, Kind, Step};
use crate::resolve::{Found, Lookup, Miss, Resolver, Target};
use crate::suite::outline::is_among;

/// Bases can go in circles, and fan out.
const MOST_ANCESTORS: usize = 200;

/// A type and its ancestors, nearest first.
#[derive(Default)]
pub struct Lineage {
    /// Those that give it members, each in all its parts.
    types: Vec<Found>,
    /// The simple names of all of them.
    pub names: Vec<String>,
    /// The members that known bases outside the tree give.
    foreign: Vec<&'static str>,
    /// A base outside the tree, or a generator, may give it any member.
    is_open: bool,
}

#[derive(Default)]
struct Lineages(RefCell<HashMap<(String, String), Rc<Lineage>>>);

pub fn lineage(dialect: &dyn Dialect, resolver: &Resolver, of: &Found) -> Lookup<Rc<Lineage>> {
    let (known, key) = (resolver.code.memo(|| Ok(Lineages::default()))?, (of.path.clone(), of.name.clone()));
    if let Some(lineage) = known.0.borrow().get(&key) {
        return Ok(Rc::clone(lineage));
    }
    let (library, mut lineage) = (dialect.library(), Lineage::default());
    let takes_interfaces = library.inherits_from_interfaces || of.definition.is_interface;
    lineage.foreign.extend(library.members_of("object"));
    lineage.foreign.extend(of.definition.promises.iter().filter_map(|kind| library.members_of(kind)));
    let (mut types, mut next, mut is_settled) = (vec![of.clone()], 0, true);
    while let Some(own) = types.get(next).cloned() {
        next += 1;
        lineage.names.push(bare(split(&own.name).1).to_owned());
        let parts = parts(dialect, resolver, &own)?;
        let gives = takes_interfaces || !own.definition.is_interface;
        lineage.is_open |= gives && is_generated(&parts);
        for (part, base) in
            parts.iter().flat_map(|part| part.definition.bases.iter().map(move |it| (part, it)))
        {
            match resolver.resolve(&part.path, base) {
                Ok(Target::Definition(base)) if types.iter().any(|own| own.is(&base)) => {}
                Ok(Target::Definition(base)) if types.len() < MOST_ANCESTORS => types.push(base),
                Err(Miss::Failed(error)) => return Err(error.into()),
                other => {
                    is_settled &= !matches!(other, Err(Miss::Unknown));
                    let name = base.last_member().unwrap_or_default();
                    lineage.names.push(name.to_owned());
                    if takes_interfaces || !is_named_as_interface(name) {
                        let members = library.members_of(name);
                        lineage.foreign.extend(members);
                        lineage.is_open |= members.is_none();
                    }
                }
            }
        }
        lineage.types.extend(parts.into_iter().filter(|_| gives));
    }
    let lineage = Rc::new(lineage);
    // A base is also unknown while the search for it is still under way.
    if is_settled {
        known.0.borrow_mut().insert(key, Rc::clone(&lineage));
    }
    Ok(lineage)
}

fn is_named_as_interface(name: &str) -> bool {
    matches!(name.as_bytes(), [b'I', b'A'..=b'Z', ..])
}

/// A partial type with one part has its other from a generator.
fn is_generated(parts: &[Found]) -> bool {
    matches!(parts, [only] if only.definition.is_partial)
        || parts.iter().any(|part| part.definition.is_open || part.definition.is_opaque)
}

fn parts(dialect: &dyn Dialect, resolver: &Resolver, of: &Found) -> Lookup<Vec<Found>> {
    let mut parts = vec![of.clone()];
    if of.definition.is_partial {
        for part in
            declarations(dialect, resolver, &of.path, split(outermost(&of.module, &of.name)), &of.name)?
        {
            if part.path != of.path && dialect.reaches(resolver.code, &of.path, &part.path)? {
                parts.push(part);
            }
        }
    }
    Ok(parts)
}

/// Where a step to a member leads from a type or from a value of it. `find` gives the member.
pub fn in_value(
    value: &Target,
    step: &Step,
    find: impl FnOnce(&Found, &str, Want) -> Lookup<Found>,
) -> Option<Lookup> {
    let (owner, receiver) = match value {
        Target::Definition(of) => (of, None),
        Target::Instance { of, is_wrapped: false } => (of, Some(Rc::new(of.clone()))),
        _ => return None,
    };
    let Step::Member(marked) = step else { return None };
    let (name, want) = Want::of(marked);
    Some(find(owner, name, want).map(|found| Target::Definition(Found { receiver, ..found })))
}

/// The member `key` in any part of `owner`, whoever may see it. It is unknown if more than that part's bases may
/// supply it.
pub fn own(dialect: &dyn Dialect, resolver: &Resolver, owner: &Found, key: &str) -> Lookup<Option<Found>> {
    let (parts, mut found) = (parts(dialect, resolver, owner)?, Vec::new());
    for part in &parts {
        found.extend(resolver.defined(&part.path, key)?);
    }
    let is_built_in =
        |kind: &String| dialect.library().members_of(kind).is_some_and(|all| is_among(all, split(key).1));
    let adds_more = |part: &Found| !part.definition.bases.is_empty() || part.definition.terms.is_abstract;
    match found.len() {
        0 if parts[1..].iter().any(adds_more) || owner.definition.promises.iter().any(is_built_in) => {
            Err(Miss::Unknown)
        }
        0 | 1 if !is_generated(&parts) => Ok(found.pop()),
        _ => Err(Miss::Unknown),
    }
}

/// The member `name` of `owner`. A method comes with all the overloads that the resolver's viewer sees.
pub fn find(
    dialect: &dyn Dialect,
    resolver: &Resolver,
    owner: &Found,
    name: &str,
    want: Want,
) -> Lookup<Found> {
    let is = |kind: &str| owner.definition.promises.contains(kind);
    match name {
        _ if owner.definition.kind != Kind::Type || (want == Want::Label && !is("enum")) => {
            return Err(Miss::Unknown);
        }
        NULLABLE if is("enum") || is("struct") => return Err(Miss::Unknown),
        NULLABLE => return Ok(owner.clone()),
        BASE => return base(dialect, resolver, owner),
        CONSTRUCTOR => return constructor(dialect, resolver, owner),
        _ => {}
    }
    let lineage = lineage(dialect, resolver, owner)?;
    let is_foreign = !want.is_type() && lineage.foreign.iter().any(|members| is_among(members, name));
    match among(resolver, &lineage.types, name, want) {
        Ok(Some(mut found)) => {
            found.definition.is_open |=
                found.definition.kind == Kind::Function && (lineage.is_open || is_foreign);
            Ok(found)
        }
        Ok(None) | Err(Miss::Hidden { .. }) if is_foreign && want != Want::Value => Err(Miss::External),
        Ok(None) | Err(Miss::Hidden { .. }) if lineage.is_open => Err(Miss::Unknown),
        Ok(None) => Err(Miss::Absent { path: owner.path.clone(), name: join(&owner.name, name) }),
        Err(miss) => Err(miss),
    }
}

fn among(resolver: &Resolver, types: &[Found], name: &str, want: Want) -> Lookup<Option<Found>> {
    let (mut methods, mut hidden) = (Vec::new(), None);
    for (owner, (key, own)) in types.iter().filter_map(|owner| Some((owner, declared(owner, name, want)?))) {
        for overload in own.each_overload() {
            let found = Found::new(&owner.path, &key, &owner.module, overload);
            match resolver.require_visible(&found) {
                Err(miss) => hidden = hidden.or(Some(miss)),
                Ok(()) if own.kind == Kind::Function => methods.push(found),
                Ok(()) if methods.is_empty() => return Ok(Some(found)),
                Ok(()) => {}
            }
        }
    }
    overloaded(methods).map_or(hidden.map_or(Ok(None), Err), |found| Ok(Some(found)))
}

/// What `owner` itself declares as `name`, with its full name.
fn declared<'o>(owner: &'o Found, name: &str, want: Want) -> Option<(String, &'o Definition)> {
    let get = |name: &str, fits: fn(Kind) -> bool| {
        let key = join(&owner.name, name);
        owner.module.definitions.get(&key).filter(|own| fits(own.kind)).map(|own| (key, own))
    };
    let field = || get(&[name, FIELD].concat(), |_| true);
    let nested = |name| get(name, |kind| kind == Kind::Type);
    match want {
        Want::Call => get(name, |kind| kind != Kind::Type),
        Want::Value | Want::Label => field().or_else(|| get(name, |kind| kind != Kind::Function)),
        Want::Any => {
            get(name, |_| true).or_else(field).or_else(|| get(bare(name), |kind| kind == Kind::Function))
        }
        Want::Attribute => nested(name).or_else(|| nested(name.strip_suffix("Attribute")?)),
        Want::Type | Want::Import => nested(name),
    }
}

/// The first of `methods`, with the others as its overloads, but for those that it overrides.
pub fn overloaded(methods: Vec<Found>) -> Option<Found> {
    let first = methods.first()?.clone();
    let mut overloads: Vec<Definition> = Vec::new();
    for Found { definition, .. } in methods {
        let is_alike =
            |own: &Definition| own.callables.iter().map(shape).eq(definition.callables.iter().map(shape));
        if !overloads.iter().any(is_alike) {
            overloads.push(definition);
        }
    }
    Some(Found { definition: Definition::overloaded(overloads), ..first })
}

/// What a call can tell of a method.
fn shape(callable: &Callable) -> impl PartialEq {
    let each = callable
        .parameters
        .iter()
        .map(|own| (own.takes_name().then_some(&own.name), &own.type_text, own.is_optional, own.passing));
    (&callable.receiver, Vec::from_iter(each))
}

fn base(dialect: &dyn Dialect, resolver: &Resolver, of: &Found) -> Lookup<Found> {
    for part in parts(dialect, resolver, of)? {
        match part.definition.bases.first().map(|base| resolver.resolve(&part.path, base)) {
            Some(Ok(Target::Definition(base))) if !base.definition.is_interface => return Ok(base),
            Some(Err(Miss::Failed(error))) => return Err(error.into()),
            Some(Err(Miss::Unknown)) => return Err(Miss::Unknown),
            _ => {}
        }
    }
    Err(Miss::External)
}

/// Constructors are not inherited.
fn constructor(dialect: &dyn Dialect, resolver: &Resolver, of: &Found) -> Lookup<Found> {
    let parts = parts(dialect, resolver, of)?;
    match among(resolver, &parts, CONSTRUCTOR, Want::Call) {
        Ok(Some(mut found)) => {
            found.definition.is_open |= is_generated(&parts);
            Ok(found)
        }
        Ok(None) | Err(Miss::Hidden { .. }) if is_generated(&parts) => Err(Miss::Unknown),
        Ok(None) if of.definition.is_partial => {
            let implicit = Definition::function(Callable::default());
            Ok(Found::new(&of.path, &join(&of.name, CONSTRUCTOR), &of.module, &implicit))
        }
        found => found?.ok_or(Miss::External),
    }
}
