//! Maven. It fetches dependencies as it tests, and has no lock file.

use sameworld_core::{Error, Result};

use super::Ecosystem;
use super::proposed::Proposed;
use super::tree::Folder;
use crate::change::is_executable;

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem { manifests: &["pom.xml"], propose };

/// Surefire writes a report for each class, and a check has one.
const JOIN_REPORTS: &str = "{ echo '<testsuites>'; \
    find . -path '*/target/surefire-reports/TEST-*.xml' -exec sed 's/^<?xml [^>]*>//' {} +; \
    echo '</testsuites>'; } >'{report}'";

fn propose(folder: &Folder) -> Result<Proposed> {
    if !folder.files().any(|path| path.starts_with("src/test/") || path.contains("/src/test/")) {
        return Err(Error::not_found("it has no src/test"));
    }
    let mut proposed = Proposed::new("Maven", "mvn", folder);
    let mut maven = "mvn";
    if folder.has("mvnw") {
        maven = if is_executable(&folder.path("mvnw")) { "./mvnw" } else { "sh mvnw" };
        proposed.program = None;
    }
    let script = format!("{maven} -B -q test; status=$?; {JOIN_REPORTS}; exit $status");
    proposed.run.push(vec!["sh".into(), "-c".into(), script]);
    Ok(proposed.protecting(folder, &["src/test"], "*", &[]))
}
