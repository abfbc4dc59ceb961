//! uv, Poetry and pip. Each builds a `.venv` in the checkout.

mod lists;
mod runner;

use sameworld_core::document::{Document, Item};
use sameworld_core::{Error, Result};

use super::Ecosystem;
use super::proposed::{Proposed, Step, step};
use super::tree::Folder;
use lists::{Kind, List};
use runner::Runner;

const PYPROJECT: &str = "pyproject.toml";

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem {
    manifests: &[
        PYPROJECT,
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "requirements/base.txt",
        "requirements/dev.txt",
    ],
    propose,
};

/// What they install is compiled, so an editable install does not follow the sources.
const COMPILERS: [&str; 7] =
    ["maturin", "scikit-build", "meson-python", "setuptools-rust", "cython", "pybind11", "nanobind"];

struct Project<'a> {
    folder: &'a Folder<'a>,
    pyproject: Item<'a>,
    /// The lists of dependencies that the tests need.
    lists: Vec<List>,
    runner: Runner,
    /// The tests need pytest, and no list has it.
    lacks_pytest: bool,
}

/// The entry at a dotted path.
fn at<'a>(table: &Item<'a>, path: &str) -> Option<Item<'a>> {
    path.split('.').try_fold(table.clone(), |table, key| table.entry(key))
}

fn texts_at(table: &Item, path: &str) -> Vec<String> {
    let items = at(table, path).map(|list| list.items()).unwrap_or_default();
    items.iter().filter_map(|item| item.text().ok()).map(str::to_owned).collect()
}

fn propose(folder: &Folder) -> Result<Proposed> {
    let text = folder.read(PYPROJECT)?;
    let document = Document::parse(PYPROJECT, &text)?;
    let pyproject = document.root();
    let has = |path| at(&pyproject, path).is_some();
    // A lock file says more than settings, which a former tool may have left.
    let is_uv = has("project") || has("tool.uv.workspace");
    let is_uv = is_uv && (folder.has("uv.lock") || (has("tool.uv") && !folder.has("poetry.lock")));
    let is_poetry = !is_uv && (has("tool.poetry") || (has("project") && folder.has("poetry.lock")));
    let mut lists = lists::of_pyproject(&pyproject);
    let is_workspace = is_uv && has("tool.uv.workspace");
    if is_workspace {
        for member in folder.projects(&[PYPROJECT]).iter().filter(|it| it.prefix != folder.prefix) {
            let text = member.read(PYPROJECT)?;
            lists.extend(
                Document::parse(PYPROJECT, &text).iter().flat_map(|it| lists::of_pyproject(&it.root())),
            );
        }
    } else if !is_uv && !is_poetry {
        lists.extend(lists::of_setuptools(folder).into_iter().chain(lists::of_files(folder)));
        // pip can reach a project's own lists only by installing it.
        if !is_installable(folder, &pyproject) {
            lists.retain(|list| matches!(list.kind, Kind::File | Kind::Group));
        }
    }
    let lists = lists::for_tests(lists);
    let has_pytest = lists.iter().any(|list| list.has_pytest);
    let runner = Runner::of(folder, has_pytest || has("tool.pytest"), is_workspace)?;
    let lacks_pytest = matches!(runner, Runner::Pytest(_)) && !has_pytest;
    let project = Project { folder, pyproject: pyproject.clone(), lists, runner, lacks_pytest };
    let mut proposed = match (is_uv, is_poetry) {
        (true, _) => project.with_uv(),
        (_, true) => project.with_poetry(),
        _ => project.with_pip()?,
    };
    proposed.members = (!is_workspace).then(Vec::new);
    let names = ["test_*.py", "*_test.py", "tests.py", "conftest.py", "pytest.ini"];
    Ok(proposed.protecting(folder, &["tests", "test"], "*.py", &names))
}

/// An application's `[project]` may only hold a name, beside modules that setuptools would refuse to package.
fn is_installable(folder: &Folder, pyproject: &Item) -> bool {
    let is_described = ["project.dependencies", "project.optional-dependencies"].map(|it| at(pyproject, it));
    let needs_install = folder.has_folder("src")
        || (is_described.iter().any(Option::is_some) && !folder.has("requirements.txt"));
    folder.has("setup.py")
        || at(pyproject, "build-system").is_some()
        || (at(pyproject, "project").is_some() && needs_install)
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        at(&self.pyproject, path).is_some()
    }

    fn name(&self) -> Option<String> {
        ["project.name", "tool.poetry.name"].iter().find_map(|path| texts_at(&self.pyproject, path).pop())
    }

    fn names(&self, kind: Kind) -> impl Iterator<Item = &String> {
        self.lists.iter().filter(move |list| list.kind == kind).map(|list| &list.name)
    }

    fn flags(&self, kind: Kind, flag: &str) -> Step {
        self.names(kind).flat_map(|name| [flag.to_owned(), name.clone()]).collect()
    }

    fn is_compiled(&self) -> bool {
        let tools = texts_at(&self.pyproject, "build-system.requires").join(" ").to_lowercase();
        COMPILERS.iter().any(|compiler| tools.replace('_', "-").contains(compiler))
            || self.has("tool.setuptools.ext-modules")
            || self.has("tool.poetry.build")
            || self.folder.mentions("setup.py", "ext_modules")
    }

    fn with_uv(&self) -> Proposed {
        let mut flags = step(if self.folder.tracks("uv.lock") { "--locked" } else { "" });
        if self.has("tool.uv.workspace") {
            flags.push("--all-packages".into());
        }
        let mut defaults = texts_at(&self.pyproject, "tool.uv.default-groups");
        defaults.extend((!self.has("tool.uv.default-groups")).then(|| "dev".to_owned()));
        let groups = self.names(Kind::Group).filter(|group| !defaults.contains(group));
        flags.extend(groups.flat_map(|group| ["--group".to_owned(), group.clone()]));
        flags.extend(self.flags(Kind::Extra, "--extra"));
        let mut run = [step("uv run"), flags.clone()].concat();
        if let Some(name) = self.name().filter(|_| self.is_compiled()) {
            run.extend(["--reinstall-package".to_owned(), name]);
        }
        run.extend(step(if self.lacks_pytest { "--with pytest python" } else { "python" }));
        Proposed {
            setup: vec![[step("uv sync"), flags].concat()],
            run: vec![[run, self.runner.arguments()].concat()],
            // The caller's may name the user's own environment.
            env: vec![("UV_PROJECT_ENVIRONMENT", ".venv")],
            ..Proposed::new("uv", "uv", self.folder)
        }
    }

    fn with_poetry(&self) -> Proposed {
        let module = self.name().unwrap_or_default().to_lowercase().replace(['-', '.'], "_");
        let is_at = |path: String| self.folder.has_folder(&path) || self.folder.has(&format!("{path}.py"));
        let has_package = self.has("tool.poetry.packages") || is_at(format!("src/{module}")) || is_at(module);
        let is_poetrys =
            !texts_at(&self.pyproject, "build-system.build-backend").iter().any(|it| !it.contains("poetry"));
        let install =
            step(if has_package || !is_poetrys { "poetry install" } else { "poetry install --no-root" });
        let install =
            [install, self.flags(Kind::Group, "--with"), self.flags(Kind::Extra, "--extras")].concat();
        let mut proposed = Proposed::new("Poetry", "poetry", self.folder);
        proposed.setup.push(install.clone());
        proposed.setup.extend(self.lacks_pytest.then(|| step("poetry run python -m pip install -q pytest")));
        proposed.run.extend(self.is_compiled().then_some(install));
        proposed.run.push([step("poetry run python"), self.runner.arguments()].concat());
        proposed.env = vec![
            ("POETRY_VIRTUALENVS_CREATE", "true"),
            ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
            // Poetry installs into any active environment, unless that is conda's base.
            ("CONDA_DEFAULT_ENV", "base"),
        ];
        proposed
    }

    fn with_pip(&self) -> Result<Proposed> {
        if self.lists.is_empty() && self.folder.has("Pipfile") {
            return Err(Error::not_found("its dependencies are Pipenv's, which `init` does not know"));
        }
        let install = |words: Step| [step(".venv/bin/python -m pip install -q"), words].concat();
        let mut proposed = Proposed::new("pip", "python3", self.folder);
        proposed.setup.push(step("python3 -m venv --clear .venv"));
        // Apart from the rest, since a file with hashes allows nothing without one.
        let files = self.flags(Kind::File, "-r");
        proposed.setup.extend((!files.is_empty()).then(|| install(files)));
        let mut rest = self.flags(Kind::Group, "--group");
        proposed.setup.extend((!rest.is_empty()).then(|| install(step("pip>=25.1"))));
        if is_installable(self.folder, &self.pyproject) {
            let extras = Vec::from_iter(self.names(Kind::Extra).map(String::as_str)).join(",");
            rest.extend([
                "-e".to_owned(),
                if extras.is_empty() { ".".into() } else { format!(".[{extras}]") },
            ]);
            proposed.run.extend(self.is_compiled().then(|| install(step("--no-deps -e ."))));
        }
        rest.extend(self.lacks_pytest.then(|| "pytest".to_owned()));
        proposed.setup.extend((!rest.is_empty()).then(|| install(rest)));
        proposed.run.push([step(".venv/bin/python"), self.runner.arguments()].concat());
        Ok(proposed)
    }
}
