//! Where the name of a macro leads.

use super::modules::crate_root;
use crate::model::{Kind, Step};
use crate::packages::folders_above;
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target};

/// `query` asks for `name!`: an import of `name`, or a `macro_rules!` anywhere in the package.
pub fn find(resolver: &Resolver, query: Query) -> Lookup {
    let bare = query.name.trim_end_matches('!');
    let import =
        resolver.own(Query { name: bare, ..query })?.filter(|own| own.definition.kind == Kind::Alias);
    if let Some(mut target) = import.and_then(|import| import.definition.target) {
        if let Some(Step::Member(last)) = target.steps.last_mut() {
            last.push('!');
        }
        match resolver.resolve(query.path, &target) {
            // It imports a namesake.
            Err(Miss::Absent { .. }) => {}
            // It may import a namesake from outside.
            Err(Miss::External) if let Some(own) = in_package(resolver, query.path, bare)? => {
                return Ok(Target::Definition(own));
            }
            imported => return imported,
        }
    }
    if let Some(own) = in_package(resolver, query.path, bare)? {
        return Ok(Target::Definition(own));
    }
    let root = crate_root(resolver, query.path)?;
    let text = resolver.code.text(&root)?;
    let imports_all = text.contains("macro_use") && text.contains("extern crate");
    // A procedural macro is a function of any name.
    if imports_all || text.contains("#[proc_macro") {
        return Err(Miss::Unknown);
    }
    resolver.finish(query, None)
}

/// The macro `name` of the file `path`, or else of the package around it.
pub fn in_package(resolver: &Resolver, path: &str, name: &str) -> Lookup<Option<Found>> {
    let (code, key, written) = (resolver.code, format!("{name}!"), format!("macro_rules! {name}"));
    if let Some(own) = resolver.defined(path, &key)? {
        return Ok(Some(own));
    }
    let package = folders_above(path).find(|folder| code.has(&format!("{folder}Cargo.toml")));
    for file in code.under(package.unwrap_or_default()).filter(|file| file.ends_with(".rs")) {
        if code.may_contain(file, &written)? {
            match resolver.defined(file, &key)? {
                Some(own) => return Ok(Some(own)),
                // Another macro may define it.
                None if resolver.parsed(file)?.is_open => return Err(Miss::Unknown),
                None => {}
            }
        }
    }
    Ok(None)
}
