//! The files that say which dependencies a project has.

use sameworld_core::files::name_of;

const NAMES: [&str; 31] = [
    ".node-version",
    ".npmrc",
    ".nvmrc",
    ".python-version",
    ".yarnrc.yml",
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "bun.lockb",
    "composer.json",
    "constraints.txt",
    "environment.yml",
    "go.mod",
    "go.sum",
    "go.work",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "poetry.toml",
    "pom.xml",
    "pylock.toml",
    "pyproject.toml",
    "rust-toolchain.toml",
    "setup.cfg",
    "setup.py",
    "uv.toml",
];

/// Whether `path` is a manifest or a lock file.
pub(crate) fn is_manifest(path: &str) -> bool {
    let name = name_of(path);
    NAMES.contains(&name)
        || name.ends_with(".lock")
        || (name.ends_with(".txt") && path.contains("requirements"))
}
