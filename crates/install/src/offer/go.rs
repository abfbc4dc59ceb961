//! Go. It fetches modules as it tests, refuses a `go.mod` that is out of date, and has no JUnit report.

use sameworld_core::pattern::normal_path;
use sameworld_core::{Error, Result};

use super::Ecosystem;
use super::proposed::{Proposed, step};
use super::tree::Folder;

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem { manifests: &["go.work", "go.mod"], propose };

fn propose(folder: &Folder) -> Result<Proposed> {
    if !folder.files().any(|path| path.ends_with("_test.go")) {
        return Err(Error::not_found("it has no `_test.go` file"));
    }
    // `./...` stops at another module, and is an error at the top of a workspace that is none.
    let mut modules = used_modules(&folder.read("go.work")?);
    modules.retain(|module| folder.has(&format!("{module}go.mod")));
    if modules.is_empty() && !folder.has("go.mod") {
        return Err(Error::not_found("it uses no module of this repository"));
    } else if modules.is_empty() {
        modules.push(String::new());
    }
    let mut proposed = Proposed::new("Go", "go", folder);
    // Go's cache of passes does not see what a test's child processes read.
    let mut run = step("go test -count=1");
    run.extend(modules.iter().map(|module| format!("./{module}...")));
    proposed.run.push(run);
    proposed.members = Some(modules.iter().map(|module| folder.inner(module).prefix).collect());
    if folder.above().any(|outer| outer.has("go.work")) && !folder.has("go.work") {
        proposed.env.push(("GOWORK", "off"));
    }
    Ok(proposed.protecting(folder, &["testdata"], "*", &["*_test.go"]))
}

/// The folders in the `use` lines and blocks of a `go.work`, as prefixes.
fn used_modules(work: &str) -> Vec<String> {
    let (mut modules, mut is_in_block) = (Vec::new(), false);
    for line in work.lines().map(|line| line.split("//").next().unwrap_or(line).trim()) {
        let path = match line.strip_prefix("use").map(str::trim_start) {
            _ if is_in_block && line != ")" => line,
            Some(path) if path != "(" => path,
            opening => {
                is_in_block = opening.is_some();
                continue;
            }
        };
        let path = normal_path(path.trim_matches(['"', '`'])).filter(|_| !path.is_empty());
        modules.extend(path.map(|path| if path.is_empty() { path } else { path + "/" }));
    }
    modules
}
