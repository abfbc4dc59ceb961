//! Cargo. It builds as it tests, and has no JUnit report.

use sameworld_core::Result;
use sameworld_core::document::Document;

use super::Ecosystem;
use super::proposed::{Proposed, step};
use super::tree::Folder;

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem { manifests: &["Cargo.toml"], propose };

fn propose(folder: &Folder) -> Result<Proposed> {
    let text = folder.read("Cargo.toml")?;
    let is_workspace = Document::parse("Cargo.toml", &text)?.root().entry("workspace").is_some();
    let mut proposed = Proposed::new("Cargo", "cargo", folder);
    // Also for one crate, since a branch may add more.
    let mut run = step("cargo test --workspace");
    if folder.tracks("Cargo.lock") {
        run.push("--locked".into());
    } else {
        // Once, and not for every check.
        proposed.setup.push(step("cargo generate-lockfile"));
    }
    proposed.run.push(run);
    if !is_workspace {
        proposed.members = Some(Vec::new());
    }
    Ok(proposed.protecting(folder, &["tests"], "*.rs", &["tests.rs"]))
}
