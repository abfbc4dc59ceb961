//! What a command needs besides its tree: linked folders, a setup, tools and variables.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::files::{FileVersion, RepoPath, name_of};
use sameworld_core::text::digest;
use sameworld_git::{Snapshot, WorkTree, read_bounded, real_path};

use crate::command_runner::{CommandRunner, Job};
use crate::installations::Origin;
use crate::listing::{Entry, hash, inside, list};
use crate::manifests::is_manifest;
use crate::outer_links::OuterLinks;
use crate::tools::named_stamp;
use crate::variables::folders_in;

pub(crate) const MANIFEST_BYTES: usize = 64 << 20;
/// Tools fill these in `node_modules` whenever they run.
const TOOL_CACHES: [&str; 4] = [".cache", ".tmp", ".vite", ".vite-temp"];

/// What a job would get on one snapshot, as it is now.
pub struct Needs {
    pub(crate) files: Vec<(RepoPath, FileVersion)>,
    pub(crate) links: Vec<Link>,
    pub(crate) outer: OuterLinks,
    pub(crate) setup: Vec<String>,
    /// The digest of the setup command with its variables and the manifests.
    pub(crate) setup_key: String,
    /// The digests of the tools with the variables, and of the linked files.
    pub(crate) environment: String,
    pub(crate) linked: String,
    /// Of the files outside the project that it names, imports or has links to.
    outside: u64,
    /// Of the links, the one that fits the snapshot least first. There are none beside a setup.
    pub origins: Vec<Origin>,
}

/// An ignored file or folder of the user's, of which a checkout gets a private copy.
pub(crate) struct Link {
    /// In the checkout, or absolute for one of the [`OuterLinks`].
    pub path: String,
    /// The user's own, without symbolic links.
    pub source: PathBuf,
    pub entries: Vec<Entry>,
}

impl Needs {
    /// Changes with anything outside the tree that could change the job's result.
    pub fn digest(&self) -> String {
        digest(&[&self.environment, &self.linked, &self.setup_key, &self.outside.to_string()])
    }

    /// Python's builds ask git for the version, which follows the tags.
    pub(crate) fn is_python(&self) -> bool {
        self.files.iter().any(|(path, _)| ["pyproject.toml", "setup.py"].contains(&name_of(path.as_str())))
    }
}

impl Link {
    /// Where the symbolic link `file` leads, unless its way stays in this folder.
    pub fn way_out(&self, file: &Path) -> io::Result<Option<PathBuf>> {
        let (mut target, mut leaves) = (file.parent().unwrap_or(file).to_owned(), false);
        for part in fs::read_link(file)?.components() {
            match part {
                Component::ParentDir => drop(target.pop()),
                part => target.push(part),
            }
            leaves |= !target.starts_with(&self.source);
        }
        Ok(leaves.then_some(target))
    }

    /// False for what tools write whenever they run.
    pub fn is_lasting(&self, entry: &Entry) -> bool {
        let is_cache = || TOOL_CACHES.iter().any(|it| entry.path.starts_with(it));
        !(entry.is_bytecode || (name_of(&self.path) == "node_modules" && is_cache()))
    }

    fn stamp(&self) -> u64 {
        let lasting = self.entries.iter().filter(|entry| self.is_lasting(entry));
        lasting.map(|it| hash(&(&self.path, it.path.as_os_str(), it.stamp()))).fold(0, u64::wrapping_add)
    }
}

impl CommandRunner {
    pub fn needs(&self, snapshot: &Snapshot, job: &Job) -> Result<Needs> {
        let (setup, wanted) = (self.setup_of(job).to_vec(), self.wanted_links(job));
        let has_dependencies = !setup.is_empty() || !wanted.is_empty();
        let files = if has_dependencies { self.repository.files_of(&snapshot.tree)? } else { Vec::new() };
        let manifests =
            Vec::from_iter(files.iter().map(|(path, _)| path.as_str()).filter(|it| is_manifest(it)));
        let (links, origins) =
            self.find_links(&wanted, &files, setup.is_empty().then_some(&manifests[..]))?;
        let (outer, variables) = (self.outer_links(&links)?, self.variables_digest(job));
        let stamps = [named_stamp(job), self.code_stamp(job, &links, &outer.programs)];
        let mut setup_key = String::new();
        if !setup.is_empty() {
            let is_input = |path: &str| is_manifest(path) || setup.iter().any(|word| word == path);
            let inputs = files.iter().filter(|(path, _)| is_input(path.as_str()));
            let versions = String::from_iter(inputs.map(|(path, at)| format!("{} {path}\0", at.hash)));
            setup_key = digest(&[&format!("{setup:?}"), &variables, &versions]);
        }
        Ok(Needs {
            environment: digest(&[&variables, &self.tools_stamp(&wanted).to_string()]),
            outside: outer.links.values().map(Link::stamp).chain(stamps).fold(0, u64::wrapping_add),
            linked: links.iter().map(Link::stamp).fold(0, u64::wrapping_add).to_string(),
            origins,
            files,
            links,
            outer,
            setup,
            setup_key,
        })
    }

    pub(crate) fn setup_of<'a>(&'a self, job: &'a Job) -> &'a [String] {
        if job.setup.is_empty() { &self.setup } else { &job.setup }
    }

    /// With the Python environment that is active in the user's folder and what variables name, since the command
    /// would use those.
    pub(crate) fn wanted_links(&self, job: &Job) -> Vec<String> {
        let active =
            folders_in("PATH").into_iter().filter(|_| self.setup_of(job).is_empty()).filter_map(|bin| {
                let prefix = bin.parent()?;
                let path = self.in_project(prefix)?.to_str().filter(|path| !path.is_empty())?;
                prefix.join("pyvenv.cfg").is_file().then(|| path.to_owned())
            });
        self.links.iter().chain(&job.links).cloned().chain(active).chain(self.named_links(job)).collect()
    }

    /// The user's checkouts of this repository, the nearest first.
    pub(crate) fn homes(&self) -> &[PathBuf] {
        self.homes.get_or_init(|| {
            let real = real_path(&self.source);
            let mut homes = vec![self.source.clone()];
            if let Some(tree) = WorkTree::around(&real).filter(|tree| tree.top == real) {
                let is_linked = tree.git_dir != tree.common_dir;
                homes.extend(is_linked.then(|| tree.repository().main_top().ok().flatten()).flatten());
                homes.extend(tree.linked_tops().into_iter().filter(|top| *top != real));
            }
            homes.extend((real != self.source).then_some(real));
            homes
        })
    }

    /// `path` from the top of the user's checkout that holds it. One checkout may lie inside another.
    pub(crate) fn in_project<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.homes()
            .iter()
            .filter_map(|top| path.strip_prefix(top).ok())
            .min_by_key(|it| it.as_os_str().len())
    }

    /// Each link comes from the nearest checkout that has it and whose manifests are most like those of `files`.
    /// Origins are worked out only with `manifests`.
    fn find_links(
        &self,
        wanted: &[String],
        files: &[(RepoPath, FileVersion)],
        manifests: Option<&[&str]>,
    ) -> Result<(Vec<Link>, Vec<Origin>)> {
        let is_in = |home: &Path| wanted.iter().any(|link| home.join(link).exists());
        let homes = Vec::from_iter(self.homes().iter().filter(|home| is_in(home)));
        let mut homes = Vec::from_iter(homes.iter().zip(self.other_manifests(&homes, files)?));
        homes.sort_with(|(_, one), (_, other)| one.len().cmp(&other.len()));

        let mut paths = wanted.to_vec();
        // In a workspace, each package has a folder of its own.
        for top in wanted.iter().filter_map(|link| link.strip_suffix("node_modules")) {
            let packages = files.iter().map(|(path, _)| path.as_str());
            let packages = packages.filter(|path| name_of(path) == "package.json" && path.starts_with(top));
            paths.extend(
                packages.map(|path| format!("{}node_modules", path.trim_end_matches("package.json"))),
            );
        }
        paths.sort_with(Ord::cmp);

        let (mut links, mut origins) = (Vec::<Link>::new(), Vec::new());
        for path in paths {
            let is_tracked = files.iter().any(|(file, _)| file.as_str() == path || file.is_under(&path));
            if is_tracked || links.iter().any(|outer| Path::new(&path).starts_with(&outer.path)) {
                continue;
            }
            // A package's folder fits only the one of its workspace, so both come from one checkout.
            let tried = if wanted.contains(&path) { homes.len() } else { 1 };
            let having = homes.iter().take(tried).filter(|(home, _)| home.join(&path).exists());
            let is_empty = |folder: PathBuf| folder.is_dir() && inside(folder).next().is_none();
            let found = having.min_by_key(|(home, _)| is_empty(home.join(&path)));
            let Some((home, others)) = found else { continue };
            let source = real_path(&home.join(&path));
            let link = Link { entries: list(&source)?, path, source };
            origins.extend(manifests.map(|manifests| link.origin(home, manifests, others)));
            links.push(link);
        }
        origins
            .sort_on(|it| (!it.is_installation, it.other_manifests.is_empty(), it.newer_manifest.is_none()));
        Ok((links, origins))
    }

    /// For each of `homes`, the manifests among `files` that it lacks or has in another version.
    fn other_manifests(
        &self,
        homes: &[&PathBuf],
        files: &[(RepoPath, FileVersion)],
    ) -> Result<Vec<Vec<String>>> {
        let mut others = vec![Vec::new(); homes.len()];
        let is_compared =
            |(path, at): &&(RepoPath, FileVersion)| is_manifest(path.as_str()) && at.mode.starts_with("100");
        let manifests = Vec::from_iter(files.iter().filter(is_compared));
        if homes.is_empty() || manifests.is_empty() {
            return Ok(others);
        }
        let mut blobs = self.repository.blobs()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        for (path, at) in manifests {
            let judged = text(&blobs.read(&at.hash, MANIFEST_BYTES as u64)?);
            for (home, others) in homes.iter().zip(&mut others) {
                let own = read_bounded(&home.join(path.as_str()), MANIFEST_BYTES);
                others.extend((!own.is_ok_and(|own| text(&own) == judged)).then(|| path.to_string()));
            }
        }
        Ok(others)
    }
}
