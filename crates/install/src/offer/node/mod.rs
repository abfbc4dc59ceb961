//! npm, pnpm and Yarn, with their workspaces.

mod package;

use sameworld_core::text::list;
use sameworld_core::{Error, Result};

use super::Ecosystem;
use super::proposed::{Proposed, Step, step};
use super::tree::{Folder, glob};
use package::{MANIFEST, Package};

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem { manifests: &[MANIFEST], propose };

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
    /// Yarn 2 and later.
    Berry,
}

fn propose(folder: &Folder) -> Result<Proposed> {
    let root = Package::read(folder)?;
    let (manager, members) = (Manager::of(&root)?, members_of(&root)?);
    let mut proposed = Proposed::new(manager.program(), manager.program(), folder);
    proposed.setup.push(manager.install(folder));
    // Runners then neither watch for changes nor write missing snapshots.
    proposed.env.push(("CI", "true"));
    let own = root.test();
    let (tests, line) = match &own {
        Ok((script, arguments)) => (manager.run(script, arguments), root.line_of(script)),
        Err(why) => {
            let has_test = members.iter().filter(|it| it.script("test").is_some());
            let (good, bad): (Vec<_>, Vec<_>) = has_test.partition(|it| it.ends_by_itself("test"));
            if good.is_empty() {
                return Err(why.clone());
            }
            let paths =
                |packages: &[&Package]| Vec::from_iter(packages.iter().map(|it| it.path_from(folder)));
            if !bad.is_empty() {
                let bad = list(paths(&bad), 5);
                proposed
                    .notes
                    .push(format!("the check leaves out {bad}: `test` only watches, or is a placeholder"));
            }
            (manager.run_in_members("test", &paths(&good), &paths(&bad)), String::new())
        }
    };
    // In `run`, since what `setup` builds is kept while the sources change.
    if !line.contains("build") && root.needs_build(&members) {
        match ["build", "prepare"]
            .into_iter()
            .find(|it| members.iter().any(|member| member.script(it).is_some()))
        {
            _ if root.script("build").is_some() => proposed.run.push(manager.run("build", &[])),
            Some(script) => proposed.run.push(manager.build_members(script, folder, &members)),
            None => proposed.run.extend(root.script("prepare").map(|_| manager.run("prepare", &[]))),
        }
    }
    proposed.run.push(tests);
    let folders = ["test", "tests", "test-d", "spec", "__tests__", "__snapshots__"];
    Ok(proposed.protecting(
        folder,
        &folders,
        "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,snap}",
        &[
            "*.test.*",
            "*.spec.*",
            "*.test-d.*",
            "*.tst.*",
            "*.cy.*",
            "test.js",
            "test.cjs",
            "test.mjs",
            "test.ts",
            "test.tsx",
        ],
    ))
}

fn members_of<'a>(root: &Package<'a>) -> Result<Vec<Package<'a>>> {
    let yaml = root.folder.read(PNPM_WORKSPACE)?;
    let patterns = if yaml.is_empty() { root.workspaces() } else { listed_packages(&yaml) };
    let globs = |is_negated: bool| {
        let kind = patterns.iter().filter(|pattern| pattern.starts_with('!') == is_negated);
        let folders = kind.map(|it| it.trim_start_matches('!').trim_end_matches('/'));
        Vec::from_iter(folders.map(|it| glob(&format!("{it}/{MANIFEST}"))))
    };
    let (wanted, unwanted) = (globs(false), globs(true));
    let is_member = |path: &&str| wanted.iter().any(|it| it(path)) && !unwanted.iter().any(|it| it(path));
    let folders = root.folder.files().filter(is_member).filter_map(|path| path.strip_suffix(MANIFEST));
    folders.filter(|it| !it.is_empty()).map(|prefix| Package::read(&root.folder.inner(prefix))).collect()
}

/// The list `packages` of pnpm's file, as a block or in brackets.
fn listed_packages(yaml: &str) -> Vec<String> {
    let mut lines = yaml.lines().map(|line| line.split('#').next().unwrap_or(line));
    let first = lines.find_map(|line| line.strip_prefix("packages:"));
    let rest = lines.take_while(|line| !line.starts_with(|c: char| c.is_alphabetic()));
    let items = first.into_iter().chain(rest).flat_map(|line| match line.trim().strip_prefix("- ") {
        Some(item) => vec![item],
        None => line.split(',').collect(),
    });
    let items = items.map(|item| item.trim_matches([' ', '\t', '[', ']', '"', '\'']));
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

impl Manager {
    fn of(root: &Package) -> Result<Self> {
        let (folder, named) = (&root.folder, root.manager());
        let by_files = [
            ("pnpm-lock.yaml", "pnpm"),
            (PNPM_WORKSPACE, "pnpm"),
            ("yarn.lock", "yarn"),
            ("package-lock.json", "npm"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ];
        let by_files = by_files.iter().find(|(file, _)| folder.has(file)).map_or("npm", |(_, name)| name);
        let (name, version) = named.and_then(|it| it.split_once('@')).unwrap_or((by_files, "1."));
        match name {
            "npm" => Ok(Self::Npm),
            "pnpm" => Ok(Self::Pnpm),
            "yarn" if version.starts_with("1.") && !folder.has(".yarnrc.yml") => Ok(Self::Yarn),
            "yarn" => Ok(Self::Berry),
            other => Err(Error::not_found(format!("it uses {other}, which `init` does not know"))),
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn | Self::Berry => "yarn",
        }
    }

    /// With what tests need, also where the caller has `NODE_ENV=production`.
    fn install(self, folder: &Folder) -> Step {
        let is_locked = |names: &[&str]| names.iter().any(|name| folder.tracks(name));
        step(match self {
            Self::Npm if is_locked(&["package-lock.json", "npm-shrinkwrap.json"]) => "npm ci --include=dev",
            Self::Npm => "npm install --include=dev --no-package-lock",
            Self::Pnpm if is_locked(&["pnpm-lock.yaml"]) => "pnpm install --frozen-lockfile",
            Self::Pnpm => "pnpm install --no-frozen-lockfile",
            Self::Yarn if is_locked(&["yarn.lock"]) => "yarn install --production=false --frozen-lockfile",
            Self::Yarn => "yarn install --production=false --no-lockfile",
            Self::Berry if is_locked(&["yarn.lock"]) => "yarn install --immutable",
            Self::Berry => "yarn install --no-immutable",
        })
    }

    fn run(self, script: &str, arguments: &[String]) -> Step {
        let dashes = if self == Self::Npm && !arguments.is_empty() { "--" } else { "" };
        [step(&format!("{} run {script} {dashes}", self.program())), arguments.to_vec()].concat()
    }

    /// npm goes by the order that it is given, and the others by the members' dependencies.
    fn build_members(self, script: &str, root: &Folder, members: &[Package]) -> Step {
        if matches!(self, Self::Pnpm | Self::Berry) {
            return self.run_in_members(script, &[], &[]);
        }
        let (mut words, mut rest) = (step("npm --if-present"), Vec::from_iter(members));
        while !rest.is_empty() {
            let is_ready = |member: &&Package| !rest.iter().any(|other| member.uses(other));
            let next = rest.remove(rest.iter().position(is_ready).unwrap_or(0));
            words.push(format!("--workspace={}", next.path_from(root)));
        }
        [words, step(&format!("run {script}"))].concat()
    }

    /// In each member that has the script, also those that come later, but not in the `bad` ones.
    fn run_in_members(self, script: &str, good: &[String], bad: &[String]) -> Step {
        let each =
            |flag: &str, paths: &[String]| Vec::from_iter(paths.iter().map(|it| format!("{flag}{it}")));
        let (start, choice) = match self {
            Self::Pnpm => ("pnpm -r", each("--filter=!./", bad)),
            Self::Berry => ("yarn workspaces foreach -At", each("--exclude=", bad)),
            // Yarn 1 fails on a member without the script. npm runs in what Yarn installed, but can exclude nothing.
            _ if bad.is_empty() => ("npm --workspaces --if-present", Vec::new()),
            _ => ("npm", each("--workspace=", good)),
        };
        [step(start), choice, step(&format!("run {script}"))].concat()
    }
}
