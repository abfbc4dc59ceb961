//! The safe reading of a check's pattern that matches no file, or that may start in another folder.

use std::collections::BTreeSet;
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::pattern::{Pattern, Scope, words};
use sameworld_core::policy::{Check, FILE_NAME, Policy};
use sameworld_core::text::list;
use sameworld_engine::policy::load;
use sameworld_git::{Snapshot, WorkTree};

use super::protection::Protection;
use super::{Checker, Concern};

/// A path with one of these words holds tests, or what they expect.
const TEST_WORDS: [&str; 10] =
    ["test", "tests", "testing", "testdata", "spec", "specs", "e2e", "fixtures", "golden", "snapshots"];

/// Says how each pattern that matches no file of the checkout around `folder` is read. Outside git there are none.
pub fn idle_patterns(policy: &Policy, folder: &Path) -> Result<Vec<String>> {
    let has_patterns =
        policy.checks.values().any(|check| check.inputs.is_some() || !check.protect.0.is_empty())
            || !policy.land.sequences.0.is_empty();
    let Some(tree) = WorkTree::around(folder).filter(|_| has_patterns) else { return Ok(Vec::new()) };
    let (files, mut warnings) = (tree.repository().working_files(&tree.top)?, Vec::new());
    for (name, check) in &policy.checks {
        let mut warn = |key: &str, pattern: &Pattern, reading: &str| {
            warnings.push(format!(
                "`{key}` of the check `{name}` has {pattern}, which matches no file from the repository's top, so {reading}"
            ));
        };
        for pattern in check.inputs.iter().flat_map(|scope| scope.idle_parts(&files)) {
            warn("inputs", &pattern, "the whole tree counts");
        }
        for pattern in check.protect.idle_parts(&files) {
            match [pattern.corrections(&files), widened(&pattern, &check.protect, &files)].concat() {
                meant if meant.is_empty() => warn("protect", &pattern, "it protects nothing yet"),
                meant => warn("protect", &pattern, &format!("it is read as {}", list(meant, 3))),
            }
        }
    }
    for pattern in policy.land.sequences.idle_parts(&files) {
        let reading = match pattern.corrections(&files) {
            meant if meant.is_empty() => "it covers nothing yet".to_owned(),
            meant => format!("it is read as {}", list(meant, 3)),
        };
        warnings.push(format!(
            "`sequences` has {pattern}, which matches no file from the repository's top, so {reading}"
        ));
    }
    Ok(warnings)
}

impl Checker<'_> {
    /// The changes from `base` that a check would protect, but for a slip in its patterns.
    pub(super) fn meant_protections(&mut self, base: &Snapshot, snapshot: &Snapshot) -> Result<Vec<Concern>> {
        let mut guarding = Vec::from_iter(&self.policy.checks);
        guarding.retain(|(_, check)| !check.protect.0.is_empty() || !check.ruleset.0.is_empty());
        if guarding.is_empty() {
            return Ok(Vec::new());
        }
        let repository = &self.command_runner.repository;
        let changes = repository.changes(&base.tree, &snapshot.tree, self.agent)?;
        let protection = Protection::new(repository, [&base.tree, &snapshot.tree]);
        let (mut files, mut concerns) = (Vec::new(), Vec::new());
        for (name, check) in guarding {
            for (key, scope, is_ruleset) in
                [("ruleset", &check.ruleset, true), ("protect", &check.protect, false)]
            {
                let mut open = Vec::from_iter(&changes);
                open.retain(|change| !scope.covers_file(&change.path));
                let paths = || open.iter().map(|change| &change.path);
                let mut protect = |meant: &Pattern, written: &str| -> Result<()> {
                    let why = format!("`{key}` of the check `{name}` has {written} is read as {meant}");
                    let mut covered = Vec::from_iter(open.iter().filter(|it| meant.covers_file(&it.path)));
                    // The pattern must be free to be mended.
                    covered.retain(|it| meant.as_str() != "**" || it.path.as_str() != FILE_NAME);
                    for change in covered {
                        concerns.extend(match is_ruleset {
                            true => Some(Concern::of_file(change, &why)),
                            false => {
                                protection.concern(change, &why, &|path| meant.covers_file(&path.into()))?
                            }
                        });
                    }
                    Ok(())
                };
                for meant in self.in_own_folder(check, scope)? {
                    protect(&meant, "a pattern that may start in its policy's folder, and so")?;
                }
                for pattern in scope.files().filter(|_| !open.is_empty()) {
                    // Most patterns need no list of files.
                    let place = pattern.prefix().trim_end_matches('/');
                    let is_plain = pattern.is_literal() || pattern.as_str() == format!("{place}/**");
                    let is_far = is_ruleset && pattern.corrections(paths()).is_empty();
                    if is_far || (is_plain && repository.mode_of(&base.tree, place)?.is_some()) {
                        continue;
                    }
                    if files.is_empty() {
                        files.extend(repository.files_of(&base.tree)?.into_iter().map(|(path, _)| path));
                        // The work itself may make the first files that a pattern means.
                        files.extend(
                            changes.iter().filter(|it| it.before.is_none()).map(|it| it.path.clone()),
                        );
                    }
                    let added = changes.iter().filter(|change| change.before.is_none()).count();
                    for part in pattern.idle_parts(&files[..files.len() - added]) {
                        let wider = if is_ruleset { Vec::new() } else { widened(&part, scope, &files) };
                        for meant in [part.corrections(paths()), wider].concat() {
                            protect(&meant, &format!("{part}, which matches no file and"))?;
                        }
                    }
                }
            }
        }
        Ok(concerns)
    }

    /// The patterns of `scope` as they read from the subfolder that holds the policy file of `check`, if one does.
    pub(super) fn in_own_folder(&mut self, check: &Check, scope: &Scope) -> Result<Vec<Pattern>> {
        let in_force = self.world.policy()?;
        let in_sight = self.world.site().and_then(|site| site.policy_file.as_deref());
        let mut adoptions = in_force.into_iter().chain(in_sight.into_iter().flat_map(load));
        let own = adoptions.find(|it| it.origin.is_some() && it.policy.checks.values().any(|it| it == check));
        let path = own.and_then(|it| it.origin).map(|origin| origin.path).unwrap_or_default();
        let Some((folder, _)) = path.rsplit_once('/') else { return Ok(Vec::new()) };
        let moved = scope.files().filter_map(|pattern| format!("file:{folder}/{pattern}").parse().ok());
        Ok(Scope(moved.gather()).files().cloned().collect())
    }
}

/// What an `idle` pattern of `protect` stands for if it is like none of `files`.
fn widened(idle: &Pattern, protect: &Scope, files: &[RepoPath]) -> Vec<Pattern> {
    let is_of_tests = |name: &str| words(name).iter().any(|word| TEST_WORDS.contains(&word.as_str()));
    let is_protected = |file: &RepoPath| protect.covers_file(file);
    let inside = || files.iter().filter(|file| file.as_str().starts_with(idle.folder()));
    // One file, such as `pytest.ini`, or a place in a folder that exists, may well be yet to come.
    let (top, name) =
        (idle.as_str().split('/').next().unwrap_or_default(), idle.as_str().trim_start_matches("**/"));
    let is_one_file = !name.contains(['/', '*']) && name.contains(|c| c == '.' || char::is_uppercase(c));
    let meant = if files.iter().any(|file| idle.covers_file(file)) {
        BTreeSet::new()
    } else if !files.iter().any(is_protected) && protect.files().all(|it| it.corrections(files).is_empty()) {
        BTreeSet::from(["**".to_owned()])
    } else if !idle.is_literal() && is_of_tests(idle.folder()) && inside().next().is_some() {
        (!inside().any(is_protected)).then(|| format!("{}**", idle.folder())).into_iter().gather()
    } else if is_one_file || files.iter().any(|file| file.is_under(top)) {
        BTreeSet::new()
    } else {
        // Its folder of tests, or itself if it is named like `a_test.go`.
        let tests_at = |file: &RepoPath| {
            let path = file.as_str();
            let folder = path.match_indices('/').map(|(end, _)| &path[..end]).find(|it| is_of_tests(it));
            let is_test =
                || is_of_tests(path) && path.rsplit('/').next().is_some_and(|it| words(it).len() > 2);
            folder.or_else(|| is_test().then_some(path)).map(str::to_owned)
        };
        // Where some tests are protected, the others were left out on purpose.
        let (met, open): (Vec<_>, Vec<_>) = files.iter().partition(|file| is_protected(file));
        &open.into_iter().filter_map(tests_at).gather::<BTreeSet<_>>()
            - &met.into_iter().filter_map(tests_at).gather()
    };
    if meant.is_empty() || !idle.corrections(files).is_empty() {
        return Vec::new();
    }
    meant.iter().map(|text| Pattern::of_checked(text)).collect()
}
