//! Extension methods, which a call may reach though the type before the dot lacks them.

use super::{CSharp, index, library::LIBRARY};
use crate::languages::classes::{Basic, Dialect, Want, bare, is_within, members, scope, split};
use crate::model::{Kind, Reference, Step, words};
use crate::resolve::{Found, Lookup, Miss, Resolver, Target};
use crate::suite::outline::is_among;

/// The member `name` of `owner`, or an extension of it.
pub fn member(resolver: &Resolver, owner: &Found, name: &str, want: Want) -> Lookup<Found> {
    let own = members::find(&CSharp, resolver, owner, name, want);
    let is_static = owner.definition.demands.contains("static");
    if is_static || name.starts_with('<') || !matches!(want, Want::Call | Want::Any) {
        return own;
    }
    let (lineage, index) = (members::lineage(&CSharp, resolver, owner)?, index::of(resolver.code)?);
    let may_take = |receiver: &str| {
        lineage.names.iter().any(|own| own == receiver)
            || (Basic::of(receiver).is_none() && !index.has_type(receiver))
    };
    let extensions = in_sight(resolver, bare(name), &may_take)?;
    let is_common = want == Want::Call && is_among(LIBRARY.methods, name);
    match own {
        Ok(own) if own.definition.kind != Kind::Function => Ok(own),
        Ok(own) if extensions.is_empty() && !is_common => Ok(own),
        Ok(own) => {
            let is_open =
                own.definition.is_open || (is_common && lineage.names.iter().any(|it| is_collection(it)));
            let each = own.definition.each_overload().iter();
            let each = each.map(|overload| Found { definition: overload.clone(), ..own.clone() });
            let mut all = members::overloaded(each.chain(extensions).collect()).ok_or(Miss::Unknown)?;
            all.definition.is_open = is_open;
            Ok(all)
        }
        Err(miss) => match (members::overloaded(extensions), miss) {
            (_, failed @ Miss::Failed(_)) => Err(failed),
            (Some(mut found), miss) => {
                found.definition.is_open |= is_common || matches!(miss, Miss::Unknown | Miss::External);
                Ok(found)
            }
            (None, Miss::Absent { .. } | Miss::Hidden { .. })
                if is_common
                    && (name.starts_with("Should") || lineage.names.iter().any(|it| is_collection(it))) =>
            {
                Err(Miss::External)
            }
            (None, Miss::Absent { .. }) if want == Want::Call => Err(missing(resolver, name)?),
            (None, miss) => Err(miss),
        },
    }
}

fn is_collection(base: &str) -> bool {
    ["Enumerable", "Collection", "List", "Dictionary", "Set", "Queryable"]
        .iter()
        .any(|end| base.ends_with(end))
}

/// A call on a value of a library's type. `reference` leads there.
pub fn of_foreign_value(resolver: &Resolver, reference: &Reference) -> Lookup {
    let [rest @ .., Step::Member(last)] = &reference.steps[..] else { return Err(Miss::External) };
    let (name, Want::Call) = Want::of(last) else { return Err(Miss::External) };
    let is_ours = index::of(resolver.code)?.extensions.contains_key(name);
    let mut names = rest.iter().rev().filter_map(|step| match step {
        Step::Member(name) if !name.starts_with('<') => Some(Want::of(name)),
        _ => None,
    });
    match names.next().filter(|_| rest.last() == Some(&Step::Instance)) {
        Some((written, Want::Type)) => {
            // A class of a library has many members, of which an extension is often a stand-in or an overload.
            let may_be_own = is_among(LIBRARY.methods, name)
                || is_collection(bare(written))
                || !(Basic::of(written).is_some() || members::is_named_as_interface(written));
            match members::overloaded(in_sight(resolver, name, &|receiver| receiver == bare(written))?) {
                Some(mut found) => {
                    found.definition.is_open |= may_be_own;
                    found.receiver = Some(found.clone().into());
                    Ok(Target::Definition(found))
                }
                None if is_ours && !in_sight(resolver, name, &|_| true)?.is_empty() => Err(Miss::Unknown),
                None if may_be_own => Err(Miss::External),
                None => Err(missing(resolver, name)?),
            }
        }
        _ => Err(if is_ours { Miss::Unknown } else { Miss::External }),
    }
}

/// Any namespace that the file imports from a library may have an extension of that name.
fn missing(resolver: &Resolver, name: &str) -> Lookup<Miss> {
    let (from, mut sources) = (resolver.viewer.borrow().path.clone(), Vec::new());
    for source in scope::imports(&CSharp, resolver.code, &from)? {
        if CSharp.namespace_file(resolver.code, &source)?.is_none() {
            sources.push(source);
        }
    }
    Ok(scope::unlocated(&from, &sources, name))
}

/// The extensions `name` of the tree that the viewer imports, for a receiver whose type `may_take` allows.
fn in_sight(resolver: &Resolver, name: &str, may_take: &dyn Fn(&str) -> bool) -> Lookup<Vec<Found>> {
    let (index, mut found) = (index::of(resolver.code)?, Vec::new());
    let Some(paths) = index.extensions.get(name) else { return Ok(found) };
    let viewer = resolver.viewer.borrow().clone();
    let imports = scope::imports(&CSharp, resolver.code, &viewer.path)?;
    for path in paths {
        if !CSharp.reaches(resolver.code, &viewer.path, path)? {
            continue;
        }
        let module = resolver.parsed(path)?;
        for (key, own) in module.definitions.iter().filter(|(key, _)| split(key).1 == name) {
            let (class, namespace) = (split(key).0, split(split(key).0).0);
            let is_import =
                |import: &String| [class, namespace].iter().any(|it| it.ends_with(import.as_str()));
            if !namespace.is_empty() && !is_within(&viewer.inner, namespace) && !imports.iter().any(is_import)
            {
                continue;
            }
            if own.is_opaque {
                return Err(Miss::Unknown);
            }
            for overload in own.each_overload() {
                let receiver = overload.callables.first().and_then(|it| it.receiver.as_deref());
                let taken = receiver.and_then(|text| words(text).find(|word| !is_among("this ref", word)));
                let own = Found::new(path, key, &module, overload);
                if taken.is_some_and(may_take) && resolver.require_visible(&own).is_ok() {
                    found.push(own);
                }
            }
        }
    }
    Ok(found)
}
