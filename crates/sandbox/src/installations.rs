//! Linked folders that a package manager fills from manifests, and whether they fit a tree.

use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::{folder_of, name_of};
use sameworld_git::Snapshot;
use serde_json::Value;

use crate::command_runner::CommandRunner;
use crate::needs::{Link, MANIFEST_BYTES};

const OF_NODE: [&str; 6] =
    ["package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];
const OF_PYTHON: [&str; 8] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pylock.toml",
];
const OF_VENDORS: [&str; 3] = ["composer.lock", "Gemfile.lock", "go.mod"];
/// How the sections begin that say what a Python project needs, and how it is installed itself.
const PACKAGING: [&str; 12] = [
    "build-system",
    "dependency-groups",
    "options",
    "tool.flit",
    "project.entry-points",
    "project.gui-scripts",
    "project.optional",
    "project.scripts",
    "tool.hatch.build",
    "tool.poetry.",
    "tool.setuptools",
    "tool.uv",
];
/// In a lock file, the version follows the name within so many lines.
const ENTRY_LINES: usize = 4;
/// A command with one of these words installs for itself.
const INSTALLING: [&str; 6] = ["install", "ci", "sync", "uv", "tox", "nox"];

/// Where a link was taken from.
#[derive(Clone)]
pub struct Origin {
    pub link: String,
    pub home: PathBuf,
    /// A package manager fills it.
    pub is_installation: bool,
    /// Those of its manifests that are not as the snapshot has them there.
    pub other_manifests: Vec<String>,
    /// A lock file that was written there after it was filled.
    pub newer_manifest: Option<String>,
    /// A package that it holds in another version than that file has.
    pub outdated_package: Option<String>,
}

impl Link {
    /// It was taken from `home`, which has `others` among the snapshot's `manifests` in another version.
    pub(crate) fn origin(&self, home: &Path, manifests: &[&str], others: &[String]) -> Origin {
        let own = Vec::from_iter(manifests.iter().copied().filter(|it| self.is_filled_from(it)));
        let is_own = |it: &&String| match own.is_empty() {
            true => folder_of(it) == folder_of(&self.path),
            false => own.contains(&it.as_str()),
        };
        let newer = own.iter().copied().find(|it| it.contains("lock") && self.is_older_than(&home.join(it)));
        let lock = newer
            .filter(|it| !others.iter().any(|other| other == it))
            .and_then(|it| std::fs::read_to_string(home.join(it)).ok());
        Origin {
            link: self.path.clone(),
            home: home.to_owned(),
            is_installation: !own.is_empty(),
            other_manifests: others.iter().filter(is_own).cloned().collect(),
            newer_manifest: newer.map(str::to_owned),
            outdated_package: lock.and_then(|lock| self.outdated_package(&lock)),
        }
    }

    /// Whether a package manager fills it from `manifest`.
    pub fn is_filled_from(&self, manifest: &str) -> bool {
        let name = name_of(manifest);
        let is_its_kind = match self.path.split('/').find(|it| ["node_modules", "vendor"].contains(it)) {
            Some("node_modules") => OF_NODE.contains(&name),
            Some(_) => OF_VENDORS.contains(&name),
            None => {
                self.source.join("pyvenv.cfg").exists()
                    && (OF_PYTHON.contains(&name) || name.ends_with(".txt"))
            }
        };
        let is_beside = folder_of(manifest) == folder_of(self.path.trim_end_matches("/bundle"));
        is_its_kind && (is_beside || Path::new(folder_of(manifest)).ends_with("requirements"))
    }

    /// Whether the file was written after all that the link holds.
    pub fn is_older_than(&self, file: &Path) -> bool {
        let lasting = self.entries.iter().filter(|entry| entry.found.is_dir() && self.is_lasting(entry));
        let filled = lasting.filter_map(|entry| entry.found.modified().ok()).max();
        file.metadata().and_then(|it| it.modified()).is_ok_and(|written| Some(written) > filled)
    }

    /// A package that it holds in a version which `lock`, the text of a lock file, does not name beside it.
    pub fn outdated_package(&self, lock: &str) -> Option<String> {
        let installed = |path: &Path| -> Option<(String, String)> {
            let text = path.to_str()?;
            if let Some(record) = name_of(text).strip_suffix(".dist-info") {
                let (name, version) = record.split_once('-')?;
                let is_own = self.source.join(path).join("direct_url.json").exists();
                return (!is_own).then(|| (name.to_lowercase().replace('_', "-"), version.to_owned()));
            }
            let depth = if text.starts_with('@') { 2 } else { 1 };
            (name_of(&self.path) == "node_modules" && path.iter().count() == depth).then_some(())?;
            let folder = self.source.join(path);
            // A package of the workspace has no version in the lock file.
            folder.canonicalize().ok()?.iter().any(|it| it == "node_modules").then_some(())?;
            let manifest: Value =
                serde_json::from_slice(&std::fs::read(folder.join("package.json")).ok()?).ok()?;
            Some((text.to_owned(), manifest["version"].as_str()?.to_owned()))
        };
        let is_outdated = |(name, version): &(String, String)| {
            let of_python = [format!("\nname = \"{name}\"\n")];
            let of_node = [
                format!("\"node_modules/{name}\""),
                format!(" {name}@"),
                format!("'{name}@"),
                format!("\"{name}@"),
                format!("\n{name}@"),
                format!("\n{name}\n"),
            ];
            let starts = if name_of(&self.path) == "node_modules" { &of_node[..] } else { &of_python };
            let mut entries = starts.iter().flat_map(|start| lock.match_indices(start.as_str())).peekable();
            let names_version =
                |(at, _): (usize, &str)| lock[at..].lines().take(ENTRY_LINES).any(|it| it.contains(version));
            entries.peek().is_some() && !entries.any(names_version)
        };
        let mut packages =
            self.entries.iter().filter(|it| !it.found.is_file()).filter_map(|it| installed(&it.path));
        packages.find(is_outdated).map(|(name, version)| format!("{name} {version}"))
    }
}

impl CommandRunner {
    /// A manifest in which the work changes what is installed, while the link that `command` uses was installed without that.
    pub fn uninstalled_change<'o>(
        &self,
        origin: &'o Origin,
        command: &[String],
        [base, work]: [&Snapshot; 2],
    ) -> Result<Option<&'o str>> {
        let installs = installs_for_itself(command);
        for manifest in origin.other_manifests.iter().filter(|_| origin.is_installation && !installs) {
            let wanted = dependencies(manifest, |path| self.text_in(work, path))?;
            let at_home =
                |path: &str| Ok(std::fs::read_to_string(origin.home.join(path)).unwrap_or_default());
            if wanted != dependencies(manifest, |path| self.text_in(base, path))?
                && wanted != dependencies(manifest, at_home)?
            {
                return Ok(Some(manifest));
            }
        }
        Ok(None)
    }

    fn text_in(&self, snapshot: &Snapshot, path: &str) -> Result<String> {
        let Some(blob) = self.repository.blob_of(&snapshot.tree, path)? else { return Ok(String::new()) };
        Ok(String::from_utf8_lossy(&self.repository.blobs()?.read(&blob, MANIFEST_BYTES as u64)?)
            .into_owned())
    }
}

pub fn installs_for_itself(command: &[String]) -> bool {
    let mut words = command.iter().flat_map(|it| it.split(' ')).map(name_of);
    words.clone().any(|it| INSTALLING.contains(&it)) && !words.any(|it| it == "--no-sync")
}

/// The parts of a manifest that decide what is installed.
fn dependencies(manifest: &str, read: impl Fn(&str) -> Result<String>) -> Result<Vec<String>> {
    let text = read(manifest)?;
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(match name_of(manifest) {
        "package.json" => {
            let Ok(Value::Object(fields)) = serde_json::from_str(&text) else { return Ok(vec![text]) };
            let decides = |key: &str| {
                key.ends_with("ependencies") || ["overrides", "resolutions", "workspaces"].contains(&key)
            };
            fields.iter().filter(|(key, _)| decides(key)).map(|(key, it)| format!("{key} {it}")).collect()
        }
        "pyproject.toml" | "setup.cfg" => {
            let (mut section, mut key) = (String::new(), String::new());
            let decides = |line: &&str| {
                if let Some(name) = line.strip_prefix('[').filter(|_| line.ends_with(']')) {
                    name.clone_into(&mut section);
                } else if let Some((name, _)) =
                    line.split_once('=').filter(|_| line.starts_with(char::is_alphabetic))
                {
                    name.trim().clone_into(&mut key);
                }
                match section.as_str() {
                    "project]" => ["dependencies", "requires", "scripts"].iter().any(|it| key.contains(it)),
                    _ => PACKAGING.iter().any(|start| section.starts_with(start)),
                }
            };
            lines.filter(decides).map(str::to_owned).collect()
        }
        "setup.py" => lines.filter(|line| !line.contains("version")).map(str::to_owned).collect(),
        // A release changes the project's own version in its lock file.
        name => {
            let project = if OF_NODE.contains(&name) { "package.json" } else { "pyproject.toml" };
            let project = read(&format!("{}{project}", manifest.trim_end_matches(name)))?;
            let is_version = |line: &&str| line.trim_start_matches('"').starts_with("version");
            let own =
                project.lines().map(str::trim).find(is_version).unwrap_or_default().trim_end_matches(',');
            let mut kept: Vec<String> = Vec::new();
            for line in lines {
                // It follows the project's name, as a dependency's of the same number does not.
                let is_own = line.trim_end_matches(',') == own
                    && kept.last().is_some_and(|name| project.contains(name.trim_end_matches(',')));
                kept.extend((!is_own).then(|| line.to_owned()));
            }
            kept
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packaging_counts_and_other_settings_do_not() {
        let text = "[project]\nversion = \"1\"\ndependencies = [\n\"a>=1\",\n\"bare\",\n]\n[project.scripts]\nm = \"m:main\"\n\
                    [tool.setuptools.packages.find]\nwhere = [\"src\"]\n[tool.ruff]\nline-length = 80\n";
        let read = |text: &str| dependencies("pyproject.toml", |_| Ok(text.to_owned())).unwrap();
        for (old, new, counts) in [
            ("a>=1", "a>=2", true),
            ("bare", "", true),
            ("main", "nope", true),
            ("src", "lib", true),
            ("\"1\"", "\"2\"", false),
            ("80", "90", false),
        ] {
            assert_eq!(read(text) != read(&text.replace(old, new)), counts, "{new}");
        }
    }
}
