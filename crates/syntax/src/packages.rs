//! The packages of a tree and their dependencies, through which each language locates its imports.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::Result;
use sameworld_base::pattern::normal_path;

use crate::codebase::Codebase;
use crate::language::Language;
use crate::languages;
use crate::model::words;

/// Lines of a manifest that speak of the package itself.
const OWN_KEYS: [&str; 7] = ["name", "module", "description", "keywords", "packages", "py", "py_modules"];

#[derive(Default)]
pub struct Packages {
    /// The folders of the packages in a tree, by family and name. `None` where two share a name.
    folders: BTreeMap<(&'static str, String), Option<String>>,
    /// Every word of its manifests, among which are the names of its dependencies.
    mentioned: BTreeSet<String>,
}

impl Packages {
    /// Whether that file, or its absence, can change them.
    pub(crate) fn may_rest_on(path: &str) -> bool {
        let (folder, file) = path.split_at(folder_of(path).len());
        languages::families()
            .any(|language| language.is_manifest(folder, file) || language.is_package_init(path))
    }
}

fn mentioned_names(manifest: &str) -> impl Iterator<Item = String> {
    let lines = manifest.lines().filter(|line| words(line).next().is_none_or(|key| !OWN_KEYS.contains(&key)));
    let is_gap = |c: char| !c.is_alphanumeric() && !"-_./@".contains(c);
    lines.flat_map(move |line| line.split(is_gap)).map(|word| comparable(word.trim_end_matches(".workspace")))
}

fn comparable(package: &str) -> String {
    package.to_lowercase().replace('-', "_")
}

/// The folder of `path`: empty, or ending with a slash.
pub fn folder_of(path: &str) -> &str {
    path.trim_end_matches('/').rfind('/').map_or("", |slash| &path[..=slash])
}

pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

pub fn joined(folder: &str, relative: &str) -> Option<String> {
    normal_path(&format!("{folder}/{relative}"))
}

impl Codebase {
    /// Whether an import that leads to no file here names somebody else's package.
    pub(crate) fn is_dependency(&self, language: &dyn Language, from: &str, specifier: &str) -> Result<bool> {
        let spec = language.spec();
        let ends = specifier.match_indices(spec.import_separator).map(|(end, _)| end);
        let packages: Vec<&str> = ends.map(|end| &specifier[..end]).chain([specifier]).collect();
        for name in &packages {
            if name.starts_with('.') || name.is_empty() || language.locate(self, from, name)?.is_some() {
                return Ok(false);
            }
        }
        let mentioned = &self.packages()?.mentioned;
        let is_standard = |name: &str| spec.standard_modules.split(' ').any(|own| own == name);
        Ok(packages.into_iter().any(|name| is_standard(name) || mentioned.contains(&comparable(name))))
    }

    /// The package with the longest name that `specifier` starts with, and the rest of it.
    pub(crate) fn package_path<'s>(
        &self,
        language: &dyn Language,
        specifier: &'s str,
    ) -> Result<Option<(String, &'s str)>> {
        let slashes = specifier.rmatch_indices('/').map(|(slash, _)| slash);
        for end in std::iter::once(specifier.len()).chain(slashes) {
            if let Some(root) = self.package(language, &specifier[..end])? {
                return Ok(Some((root, specifier[end..].trim_start_matches('/'))));
            }
        }
        Ok(None)
    }

    pub(crate) fn package(&self, language: &dyn Language, name: &str) -> Result<Option<String>> {
        Ok(self.packages()?.folders.get(&(language.spec().family, name.to_owned())).cloned().flatten())
    }

    fn packages(&self) -> Result<&Packages> {
        match self.packages.get() {
            Some(packages) => Ok(packages),
            None => self.find_packages().map(|found| self.packages.get_or_init(|| found)),
        }
    }

    fn find_packages(&self) -> Result<Packages> {
        let mut packages = Packages::default();
        let languages = Vec::from_iter(languages::families());
        for path in self.files.paths().filter(|path| !path.contains("node_modules/")) {
            let (folder, file) = path.split_at(folder_of(path).len());
            for language in &languages {
                let package = if language.is_manifest(folder, file) {
                    let text = self.text(path)?;
                    packages.mentioned.extend(mentioned_names(&text));
                    language.package_name(&text).map(|name| (name, folder))
                } else {
                    language.marked_package(self, folder, file)
                };
                if let Some((name, root)) = package {
                    let entry = packages.folders.entry((language.spec().family, name));
                    entry.and_modify(|shared| *shared = None).or_insert(Some(root.to_owned()));
                }
            }
        }
        Ok(packages)
    }
}
