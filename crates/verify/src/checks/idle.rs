//! Patterns of checks that match no file, and so may be slips.

use std::path::Path;

use sameworld_core::Result;
use sameworld_core::pattern::{Pattern, Scope};
use sameworld_core::policy::Policy;
use sameworld_core::text::list;
use sameworld_git::WorkTree;

use super::slips::whole_folder;

/// Says how each such pattern is read, held against the checkout around `folder`. Outside git there are none.
pub fn idle_patterns(policy: &Policy, folder: &Path) -> Result<Vec<String>> {
    let has_patterns =
        policy.checks.values().any(|check| check.inputs.is_some() || !check.protect.0.is_empty());
    let Some(tree) = WorkTree::around(folder).filter(|_| has_patterns) else { return Ok(Vec::new()) };
    let files = tree.repository().working_files(&tree.top)?;
    let idle_parts = |scope: &Scope| scope.idle_parts(&files);
    let mut warnings = Vec::new();
    for (name, check) in &policy.checks {
        let mut warn = |key: &str, pattern: &Pattern, reading: &str| {
            warnings.push(format!(
                "`{key}` of the check `{name}` has {pattern}, which matches no file from the repository's top, so {reading}"
            ));
        };
        for pattern in check.inputs.iter().flat_map(idle_parts) {
            warn("inputs", &pattern, "the whole tree counts");
        }
        let idle = idle_parts(&check.protect);
        let is_void = !files.iter().any(|path| check.protect.covers_file(path))
            && idle.iter().all(|pattern| pattern.corrections(&files).is_empty());
        for pattern in &idle {
            let mut meant = pattern.corrections(&files);
            meant.extend(whole_folder(pattern, &check.protect, &files));
            if is_void {
                warn("protect", pattern, "a change to any file waits for a person");
            } else if meant.is_empty() {
                warn("protect", pattern, "it protects nothing yet");
            } else {
                warn("protect", pattern, &format!("it is read as {}", list(meant, 3)));
            }
        }
    }
    Ok(warnings)
}
