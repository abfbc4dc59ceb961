//! Source files and schema files, behind one pair of questions: what do they promise, and what changed?

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use sameworld_contracts::diff::{self, Change, ChangeKind, Difference, Reach, Signatures};
use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_schemas::{self as schemas, Format, Schema};
use sameworld_syntax::codebase::Codebase;

/// `None` for a file that is no schema. The inner error says why one cannot be read.
pub fn schema(code: &Codebase, path: &str) -> Result<Option<Result<Schema>>> {
    let text = if schemas::may_be_schema(path) { code.files.read(path)? } else { None };
    let load = |other: &str| code.files.read(other).ok().flatten();
    Ok(text.and_then(|text| Some(schemas::read(schemas::detect(path, &text)?, path, &text, &load))))
}

pub fn signatures(code: &Codebase, path: &str) -> Result<Signatures> {
    Ok(match (code.module(path)?, schema(code, path)?) {
        (Some(_), _) => diff::signatures(code, path)?,
        (None, Some(read)) => read.map(|schema| schema.signatures()).map_err(|error| error.to_string()),
        (None, None) => Ok(BTreeMap::new()),
    })
}

/// `paths`, and the schemas that may refer to one of them.
pub fn with_referring_schemas(code: &Codebase, paths: &[String]) -> Result<Vec<String>> {
    let is_data = |path: &&String| schemas::may_be_schema(path) && !path.ends_with(".proto");
    let mut affected = paths.to_vec();
    if paths.iter().any(|path| is_data(&path)) {
        let has_outside_ref = |text: &str| {
            let mut references = text.split("$ref").skip(1);
            references.any(|rest| !rest.trim_start_matches(['"', '\'', ':', ' ']).starts_with('#'))
        };
        let given = paths.iter().gather::<BTreeSet<_>>();
        for other in code.files.paths().filter(is_data).filter(|other| !given.contains(other)) {
            affected
                .extend(code.files.read(other)?.filter(|text| has_outside_ref(text)).map(|_| other.clone()));
        }
    }
    Ok(affected)
}

/// The files that an API among `paths` refers to. Only that API knows if one is a request or a response.
fn parts_of_apis(code: &Codebase, paths: &[String]) -> Result<BTreeSet<String>> {
    let parts = RefCell::new(BTreeSet::new());
    for path in paths.iter().filter(|path| schemas::may_be_schema(path)) {
        let text = code.files.read(path)?.unwrap_or_default();
        let load = |other: &str| {
            parts.borrow_mut().extend((other != path).then(|| other.to_owned()));
            code.files.read(other).ok().flatten()
        };
        if matches!(schemas::detect(path, &text), Some(Format::OpenApi)) {
            // An API that cannot be read is reported when it is compared.
            let _ = schemas::read(Format::OpenApi, path, &text, &load);
        }
    }
    Ok(parts.into_inner())
}

pub fn compare(old: &Codebase, new: &Codebase, paths: &[String], reach: Reach) -> Result<Difference> {
    let mut difference = Difference::default();
    let paths = with_referring_schemas(new, paths)?;
    let parts = parts_of_apis(new, &paths)?;
    for path in paths.iter().filter(|path| !parts.contains(*path)) {
        diff::compare_file(old, new, path, reach, &mut difference)?;
        let (before, after) = (schema(old, path)?.transpose(), schema(new, path)?.transpose());
        if let Err(error) = before.and_then(|before| compare_schemas(path, before, after?, &mut difference)) {
            difference.push_unread_file(error.to_string());
        }
    }
    Ok(difference)
}

pub fn compare_schemas(
    path: &str,
    old: Option<Schema>,
    new: Option<Schema>,
    difference: &mut Difference,
) -> Result<()> {
    let [before, after] =
        [&old, &new].map(|schema| schema.as_ref().map(Schema::signatures).unwrap_or_default());
    let mut push = |name: &str, kind, breaking, message: &str| {
        let (before, after) = (before.get(name).cloned(), after.get(name).cloned());
        let (file, name, message) = (path.to_owned(), name.to_owned(), message.to_owned());
        difference.push(Change { file, name, kind, breaking, message, before, after });
    };
    match (&old, &new) {
        (Some(old), Some(new)) => {
            for change in schemas::compare(old, new)? {
                let kind = match change.kind {
                    schemas::ChangeKind::Added => ChangeKind::Added,
                    schemas::ChangeKind::Removed => ChangeKind::Removed,
                    schemas::ChangeKind::Changed => ChangeKind::Changed,
                };
                push(&change.name, kind, change.breaking, &change.message);
            }
        }
        (Some(_), None) => before.keys().for_each(|name| push(name, ChangeKind::Removed, true, "it is gone")),
        (None, _) => after.keys().for_each(|name| push(name, ChangeKind::Added, false, "it is new")),
    }
    difference.not_established.extend(new.iter().flat_map(Schema::not_established));
    Ok(())
}
