//! Which changes under `protect` and `ruleset` need a person.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use sameworld_core::Result;
use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::ids::TreeId;
use sameworld_core::policy::Policy;
use sameworld_git::Repository;
use sameworld_syntax::extract::SOURCE_BYTES;
use sameworld_syntax::files::{Files, Paths};
use sameworld_syntax::suite::{Place, is_settings};

use super::{Concern, scripts};
use crate::contracts::GitFiles;

/// `changes` lead from the first of `trees` to the second, or are some of those that do.
pub fn protected_changes(
    repository: &Repository,
    policy: &Policy,
    trees: [&TreeId; 2],
    changes: &[FileChange],
) -> Result<Vec<Concern>> {
    let (protection, mut concerns) = (Protection::new(repository, trees), Vec::new());
    let is_protected =
        |path: &str| policy.checks.values().any(|check| check.protect.covers_file(&path.into()));
    for change in changes {
        let checks = || policy.checks.iter();
        if let Some((name, _)) = checks().find(|(_, check)| check.ruleset.covers_file(&change.path)) {
            concerns.push(Concern::of_file(change, &format!("it configures the check `{name}`")));
        } else if let Some((name, _)) = checks().find(|(_, check)| check.protect.covers_file(&change.path)) {
            let why = format!("the check `{name}` protects it");
            concerns.extend(protection.concern(change, &why, &is_protected)?);
        } else if checks().any(|(_, check)| !check.protect.0.is_empty())
            && protection.steers(change, &is_protected)?
        {
            concerns.extend(protection.concern(change, "it reaches protected tests", &is_protected)?);
        }
        for (name, check) in checks().filter(|(_, it)| !it.protect.0.is_empty() && !it.has_report()) {
            if let Some(script) = protection.changed_script(change, &check.run)? {
                concerns.push(Concern::of_file(
                    change,
                    &format!("the check `{name}` runs its tests through `{script}`"),
                ));
            }
        }
    }
    Ok(concerns)
}

/// Judges changes to protected files by what they do to the existing tests.
pub(super) struct Protection<'a> {
    repository: &'a Repository,
    trees: [&'a TreeId; 2],
    /// Most work touches no protected file, and lists no tree.
    files: OnceCell<Result<[Remembered; 2]>>,
}

impl<'a> Protection<'a> {
    pub fn new(repository: &'a Repository, trees: [&'a TreeId; 2]) -> Self {
        Self { repository, trees, files: OnceCell::new() }
    }

    /// Whether `change` adds a runner's settings, or edits a `conftest.py`. Other settings that exist stay free, since
    /// they also hold dependencies and the build.
    fn steers(&self, change: &FileChange, is_protected: &dyn Fn(&str) -> bool) -> Result<bool> {
        let path = change.path.as_str();
        if change.after.is_none() || !is_settings(path) {
            return Ok(false);
        }
        let [before, after] = self.files()?;
        let place = Place { path, before, after, is_protected };
        Ok(change.before.is_none() || (path.ends_with("conftest.py") && place.is_above_tests()))
    }

    fn changed_script(&self, change: &FileChange, command: &[String]) -> Result<Option<String>> {
        let path = change.path.as_str();
        if change.before.is_none() || change.after.is_none() || !scripts::may_hold_scripts(path) {
            return Ok(None);
        }
        let [before, after] = self.files()?;
        let [manifest, old, new] = [before.read("package.json")?, before.read(path)?, after.read(path)?]
            .map(Option::unwrap_or_default);
        Ok(scripts::changed_script(command, &manifest, path, [&old, &new]))
    }

    fn files(&self) -> Result<&[Remembered; 2]> {
        let files = self.files.get_or_init(|| {
            Ok(GitFiles::of_both(self.repository, self.trees)?
                .map(|files| Remembered { files, texts: RefCell::default() }))
        });
        files.as_ref().map_err(Clone::clone)
    }

    /// `None` if `change` leaves the existing tests as they are. `why` says what protects its file.
    pub fn concern(
        &self,
        change: &FileChange,
        why: &str,
        is_protected: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Concern>> {
        let is_file = |version: &FileVersion| version.mode.starts_with("100");
        let objection = match (&change.before, &change.after) {
            (_, None) => return Ok(Some(Concern::of_file(change, why))),
            (Some(old), Some(new)) if old.mode != new.mode => Some("its mode changes".to_owned()),
            (Some(old), _) if !is_file(old) => Some("it is no regular file".to_owned()),
            (old, Some(new)) => {
                let [before, after] = self.files()?;
                let place = Place { path: change.path.as_str(), before, after, is_protected };
                // A lenient reading could make two texts the same.
                let text = |version: &FileVersion| {
                    before
                        .files
                        .bytes(&version.hash, SOURCE_BYTES as u64 + 4)
                        .map(|bytes| String::from_utf8(bytes).ok())
                };
                match old.as_ref().map(text).transpose()? {
                    None => place.objection_to_file()?,
                    Some(old) => match old.zip(text(new)?) {
                        Some((old, new)) => place.objection_to_edit(&old, &new)?,
                        None => Some("it cannot be read as text".to_owned()),
                    },
                }
            }
        };
        Ok(objection.map(|objection| Concern::of_file(change, &format!("{why}: {objection}"))))
    }
}

/// Each new name is looked for in the same files.
struct Remembered {
    files: GitFiles,
    texts: RefCell<BTreeMap<String, Option<String>>>,
}

impl Files for Remembered {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        self.files.paths_from(first)
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        let text = self.files.read(path)?;
        self.texts.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    }
}
