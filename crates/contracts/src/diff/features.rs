//! The features that a package's manifest offers.

use sameworld_base::Result;
use sameworld_base::text::list;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Language;
use sameworld_syntax::languages;

use super::{Change, ChangeKind, Difference};

/// The language whose manifest the file is.
pub fn manifest_language(path: &str) -> Option<&'static dyn Language> {
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    languages::families().find(|language| language.is_manifest(folder, file))
}

/// A package that came or went as a whole is told by its source files.
pub fn compare(old: &Codebase, new: &Codebase, path: &str, difference: &mut Difference) -> Result<()> {
    let Some(language) = manifest_language(path).filter(|_| old.has(path) && new.has(path)) else {
        return Ok(());
    };
    let (before, after) =
        match (language.switches(path, &old.text(path)?), language.switches(path, &new.text(path)?)) {
            (Ok(before), Ok(after)) => (before, after),
            (_, Err(error)) | (Err(error), _) => {
                difference.push_unread_file(error.to_string());
                return Ok(());
            }
        };
    for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
        let versions = [&before, &after].map(|features| features.get(name));
        let (kind, breaking, message) = match versions {
            [was, now] if was == now => continue,
            [Some(was), Some(now)] => match was.difference(now).find(|lost| after.contains_key(*lost)) {
                Some(lost) => (ChangeKind::Changed, true, format!("it no longer turns on `{lost}`")),
                None => (ChangeKind::Changed, false, "it changed, and still serves its users".to_owned()),
            },
            [_, None] => (ChangeKind::Removed, true, "it is gone".to_owned()),
            [None, _] => (ChangeKind::Added, false, "it is new".to_owned()),
        };
        let [before, after] =
            versions.map(|own| own.map(|enabled| format!("feature [{}]", list(enabled, usize::MAX))));
        let (file, name) = (path.to_owned(), format!("features.{name}"));
        difference.push(Change { file, name, kind, breaking, message, before, after });
    }
    Ok(())
}
