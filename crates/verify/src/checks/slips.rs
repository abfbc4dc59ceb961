//! The safe reading of a `protect` or a `ruleset` that matches no file.

use sameworld_core::Result;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::names::Name;
use sameworld_core::pattern::{Pattern, Scope, words};
use sameworld_core::policy::{Check, FILE_NAME};
use sameworld_core::text::list;
use sameworld_git::{Repository, Snapshot};

use super::{Checker, Concern};

/// A folder with one of these words in its path holds tests.
const TEST_WORDS: [&str; 7] = ["test", "tests", "testing", "testdata", "spec", "specs", "e2e"];

/// A tree whose files are listed only if a pattern needs them.
struct Files<'a> {
    repository: &'a Repository,
    tree: &'a str,
    listed: Option<Vec<RepoPath>>,
}

impl Files<'_> {
    fn all(&mut self) -> Result<&[RepoPath]> {
        if self.listed.is_none() {
            self.listed =
                Some(self.repository.files_of(self.tree)?.into_iter().map(|(path, _)| path).collect());
        }
        Ok(self.listed.as_deref().unwrap_or_default())
    }

    fn has_match(&mut self, pattern: &Pattern) -> Result<bool> {
        let place = pattern.prefix().trim_end_matches('/');
        if self.listed.is_none() && (pattern.is_literal() || pattern.as_str() == format!("{place}/**")) {
            return Ok(self.repository.mode_of(self.tree, place)?.is_some());
        }
        Ok(self.all()?.iter().any(|path| pattern.covers_file(path)))
    }

    fn idle_parts(&mut self, pattern: &Pattern) -> Result<Vec<Pattern>> {
        if !pattern.as_str().contains('{') && self.has_match(pattern)? {
            return Ok(Vec::new());
        }
        Ok(pattern.idle_parts(self.all()?))
    }
}

impl Checker<'_> {
    /// The changes from `base` that a check would protect, but for a slip in its patterns.
    pub(super) fn meant_protections(&self, base: &Snapshot, snapshot: &Snapshot) -> Result<Vec<Concern>> {
        let mut guarding = Vec::from_iter(&self.policy.checks);
        guarding.retain(|(_, check)| !check.protect.0.is_empty() || !check.ruleset.0.is_empty());
        if guarding.is_empty() {
            return Ok(Vec::new());
        }
        let repository = &self.command_runner.repository;
        let changes = repository.changes(&base.tree, &snapshot.tree, self.agent)?;
        let (mut files, mut concerns) = (Files { repository, tree: &base.tree, listed: None }, Vec::new());
        for (name, check) in guarding {
            concerns.extend(nearly_protected(name, check, &changes, &mut files)?);
            concerns.extend(unprotected(name, check, &changes, &mut files)?);
        }
        Ok(concerns)
    }
}

fn nearly_protected(
    name: &Name,
    check: &Check,
    changes: &[FileChange],
    base: &mut Files,
) -> Result<Vec<Concern>> {
    let mut concerns = Vec::new();
    for (key, scope, covers_new) in [("ruleset", &check.ruleset, true), ("protect", &check.protect, false)] {
        let mut open = Vec::from_iter(changes);
        open.retain(|change| (covers_new || change.before.is_some()) && !scope.covers_file(&change.path));
        for pattern in scope.files().filter(|_| !open.is_empty()) {
            let paths = || open.iter().map(|change| &change.path);
            let is_beside = !covers_new && paths().any(|path| lies_beside(pattern, path));
            // Most changes are nowhere near it, and need no list of files.
            if !is_beside && !pattern.as_str().contains('{') && pattern.corrections(paths()).is_empty() {
                continue;
            }
            for part in base.idle_parts(pattern)? {
                let mut meant = part.corrections(paths());
                // The work itself may make the first files that it means.
                if !covers_new && !changes.iter().any(|change| part.covers_file(&change.path)) {
                    meant.extend(whole_folder(&part, scope, base.all()?));
                }
                concerns.extend(open.iter().filter_map(|change| {
                    let meant = meant.iter().find(|meant| meant.covers_file(&change.path))?;
                    let why = format!(
                        "`{key}` of the check `{name}` has {part}, which matches no file and is read as {meant}"
                    );
                    Some(Concern::of_file(change, &why))
                }));
            }
        }
    }
    Ok(concerns)
}

/// Whether `path` is in a folder of tests whose files the wildcards of `pattern` choose from.
fn lies_beside(pattern: &Pattern, path: &RepoPath) -> bool {
    !pattern.is_literal()
        && path.as_str().starts_with(pattern.folder())
        && words(pattern.folder()).iter().any(|word| TEST_WORDS.contains(&word.as_str()))
}

/// The reading of an `idle` pattern such as `tests/*.spec`, whose folder of tests has files and none that `protect` covers or
/// that it nearly matches.
pub(super) fn whole_folder(idle: &Pattern, protect: &Scope, files: &[RepoPath]) -> Option<Pattern> {
    let inside = Vec::from_iter(files.iter().filter(|file| lies_beside(idle, file)));
    if inside.is_empty()
        || inside.iter().any(|file| protect.covers_file(file))
        || !idle.corrections(files).is_empty()
    {
        return None;
    }
    format!("{}**", idle.folder()).parse().ok()
}

/// If nothing shows what a `protect` means, it may mean any file.
fn unprotected(name: &Name, check: &Check, changes: &[FileChange], base: &mut Files) -> Result<Vec<Concern>> {
    let mut open = Vec::from_iter(changes);
    open.retain(|change| change.before.is_some() && change.path.as_str() != FILE_NAME);
    // The work itself may make the first files that it means.
    let is_met = changes.iter().any(|change| check.protect.covers_file(&change.path));
    if open.is_empty() || check.protect.0.is_empty() || is_met {
        return Ok(Vec::new());
    }
    for pattern in check.protect.files() {
        if base.has_match(pattern)? {
            return Ok(Vec::new());
        }
    }
    let files = base.all()?;
    if check.protect.files().any(|pattern| !pattern.corrections(files).is_empty()) {
        return Ok(Vec::new());
    }
    let why = format!(
        "`protect` of the check `{name}` in {FILE_NAME} has {}, which matches no file and so may mean any",
        list(check.protect.files(), 3)
    );
    Ok(open.iter().map(|change| Concern::of_file(change, &why)).collect())
}
