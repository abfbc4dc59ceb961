//! A linked environment may hold a copy of the project's own code, as after `pip install .` or with a `file:`
//! dependency. In the checkout, that copy is made anew from the tree under judgement.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::{folder_of, name_of};
use sameworld_git::{Git, cannot, entries, write_file};
use serde_json::Value;

use crate::command_runner::CommandRunner;
use crate::listing::{BYTECODE, remove};
use crate::needs::{Link, Needs};

/// One package or module. Its paths start at the top of the checkout.
pub(crate) struct OwnPackage {
    installed: PathBuf,
    /// `None` if the tree has lost it.
    source: Option<PathBuf>,
    /// Those that were installed.
    files: Vec<PathBuf>,
}

fn json(file: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

impl CommandRunner {
    /// Those in `link`. `checkout` has the files of the tree.
    pub(crate) fn own_packages(&self, link: &Link, needs: &Needs, checkout: &Path) -> Vec<OwnPackage> {
        let records = link.entries.iter().filter(|entry| entry.path.ends_with("direct_url.json"));
        let python =
            records.filter_map(|entry| self.python_packages(link, entry.path.parent()?, needs)).flatten();
        python.chain(node_packages(link, needs, checkout)).collect()
    }

    /// `record` is a `.dist-info` folder in the link.
    fn python_packages(&self, link: &Link, record: &Path, needs: &Needs) -> Option<Vec<OwnPackage>> {
        let origin = json(&link.source.join(record).join("direct_url.json"))?;
        origin.get("dir_info").filter(|it| it["editable"] != true)?;
        let folder =
            percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?).decode_utf8().ok()?;
        let project = self.in_project(Path::new(&*folder))?;
        // It may have been installed from an ignored folder or a submodule.
        needs.files.iter().find(|(path, _)| Path::new(path.as_str()).starts_with(project))?;
        let (site, mut tops) = (Path::new(&link.path).join(record.parent()?), BTreeMap::<_, Vec<_>>::new());
        let listing = fs::read_to_string(link.source.join(record).join("RECORD")).ok()?;
        for file in listing.lines().filter_map(|line| line.rsplitn(3, ',').nth(2)) {
            tops.entry(file.split('/').next()?).or_default().push(site.join(file));
        }
        let is_code = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "py");
        tops.retain(|top, files| *top != ".." && files.iter().any(is_code));
        let package = |(top, files): (&str, Vec<PathBuf>)| {
            let own = needs.files.iter().map(|(path, _)| Path::new(path.as_str()));
            let places =
                own.filter(|path| path.starts_with(project) && path.extension().is_some_and(|it| it == "py"));
            let places = places.flat_map(Path::ancestors).filter(|it| it.ends_with(top) && *it != project);
            // `src/NAME` or `NAME`, and not `tests/NAME`.
            let rank = |place: &&Path| (!place.starts_with(project.join("src")), place.components().count());
            let source =
                places.filter(|place| place.starts_with(project)).min_by_key(rank).map(Path::to_owned);
            OwnPackage { installed: site.join(top), source, files }
        };
        Some(tops.into_iter().map(package).collect())
    }
}

fn node_packages(link: &Link, needs: &Needs, checkout: &Path) -> Vec<OwnPackage> {
    let (mut by_name, mut by_dependency) = (BTreeMap::new(), BTreeMap::new());
    let manifests = needs.files.iter().map(|(path, _)| path.as_str());
    for path in
        manifests.filter(|path| name_of(&link.path) == "node_modules" && name_of(path) == "package.json")
    {
        let Some(manifest) = json(&checkout.join(path)) else { continue };
        by_name
            .extend(manifest["name"].as_str().map(|name| (name.to_owned(), PathBuf::from(folder_of(path)))));
        let lists = ["dependencies", "devDependencies", "optionalDependencies"]
            .map(|list| manifest[list].as_object());
        for (name, version) in lists.into_iter().flatten().flatten() {
            let place = version.as_str().and_then(|it| it.strip_prefix("file:"));
            let real = place.and_then(|place| checkout.join(folder_of(path)).join(place).canonicalize().ok());
            let own =
                real.filter(|it| it.is_dir()).and_then(|it| Some(it.strip_prefix(checkout).ok()?.to_owned()));
            by_dependency.extend(own.map(|own| (name.clone(), own)));
        }
    }
    let package = |folder: &Path| {
        let text = folder.to_str()?;
        // pnpm's store says so in the name of the folder. The others copy it to where the dependency is.
        let source = match text.split_once("/node_modules/") {
            Some((store, name)) if store.contains("@file+") => by_name.get(name),
            _ => by_dependency.get(text),
        }?;
        let (installed, inner) = (Path::new(&link.path).join(folder), folder.join("node_modules"));
        let is_own = |path: &Path| path.starts_with(folder) && !path.starts_with(&inner);
        let files = link.entries.iter().filter(|entry| entry.found.is_file() && is_own(&entry.path));
        let files = files.map(|entry| Path::new(&link.path).join(&entry.path)).collect();
        Some(OwnPackage { installed, source: Some(source.clone()), files })
    };
    let manifests =
        link.entries.iter().filter(|entry| !by_name.is_empty() && entry.path.ends_with("package.json"));
    manifests.filter_map(|entry| package(entry.path.parent()?)).collect()
}

impl OwnPackage {
    /// What git ignores was built, and stays as the user has it. `git` works in `checkout`.
    pub fn renew(&self, needs: &Needs, checkout: &Path, git: impl Fn() -> Git) -> Result<()> {
        let under = |root: &Path, rest: &Path| {
            if rest.as_os_str().is_empty() { root.into() } else { root.join(rest) }
        };
        let source = self.source.as_ref().unwrap_or(&self.installed);
        let counterpart =
            |file: &PathBuf| Some((under(source, file.strip_prefix(&self.installed).ok()?), file.clone()));
        let mut lost = self.files.iter().filter_map(counterpart).gather::<BTreeMap<_, _>>();
        for (path, _) in needs.files.iter().filter(|(_, at)| at.mode.starts_with("100")) {
            let Ok(rest) = Path::new(path.as_str()).strip_prefix(source) else { continue };
            let (from, to) = (checkout.join(path.as_str()), checkout.join(under(&self.installed, rest)));
            let content = fs::read(&from).map_err(cannot("read", &from))?;
            if !fs::read(&to).is_ok_and(|old| old == content) {
                remove(&to.with_file_name(BYTECODE))?;
                write_file(&to, &content)?;
            }
            lost.remove(Path::new(path.as_str()));
        }
        if self.source.is_some() && !lost.is_empty() {
            let patterns =
                git().env("GIT_LITERAL_PATHSPECS", "0").args(["check-ignore", "--no-index", "-z", "--stdin"]);
            // It fails if none is ignored.
            let built = patterns.paths(lost.keys().map(|it| it.as_os_str().as_encoded_bytes())).bytes();
            for path in entries(&built.unwrap_or_default()) {
                lost.remove(Path::new(&*String::from_utf8_lossy(path)));
            }
        }
        lost.values().try_for_each(|file| remove(&checkout.join(file)))?;
        // Python would import what is left of the folder.
        if self.source.is_none() { remove(&checkout.join(&self.installed)) } else { Ok(()) }
    }
}
