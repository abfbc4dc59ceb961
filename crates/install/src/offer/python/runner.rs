//! What runs a project's tests.

use std::collections::BTreeSet;

use sameworld_core::collections::Gather;
use sameworld_core::files::name_of;
use sameworld_core::{Error, Result};

use crate::offer::proposed::{Step, step};
use crate::offer::tree::Folder;

pub(super) enum Runner {
    /// With the folders that it leaves out.
    Pytest(Vec<String>),
    Django,
    /// With the folder where it starts to look.
    Unittest(String),
}

impl Runner {
    /// Unless it is a workspace, the tests of a project inside it need that project's own environment.
    pub fn of(folder: &Folder, is_pytest_declared: bool, is_workspace: bool) -> Result<Self> {
        let is_test = |name: &str| {
            name.ends_with("_test.py") || name == "tests.py" || name == "test.py" || name.starts_with("test_")
        };
        let mut tests =
            Vec::from_iter(folder.files().filter(|it| it.ends_with(".py") && is_test(name_of(it))));
        let project_of = |path| inner_project(folder, path).filter(|_| !is_workspace);
        let others = tests.iter().filter_map(|path| project_of(path)).gather::<BTreeSet<_>>();
        let pytest = Self::Pytest(others.into_iter().map(str::to_owned).collect());
        tests.retain(|path| project_of(path).is_none());
        let is_configured = folder.has("pytest.ini")
            || folder.mentions("pyproject.toml", "[tool.pytest")
            || folder.mentions("setup.cfg", "[tool:pytest]")
            || folder.mentions("tox.ini", "[pytest]");
        // Its settings may give tests other names.
        let has_others =
            || is_configured && ["tests", "test", "testing"].iter().any(|it| folder.has_folder(it));
        if tests.is_empty() && !has_others() {
            return Err(Error::not_found("it has no file like test_*.py of its own"));
        }
        if is_pytest_declared || is_configured || folder.files().any(|it| name_of(it) == "conftest.py") {
            return Ok(pytest);
        }
        if folder.mentions("manage.py", "django") {
            return Ok(Self::Django);
        }
        // unittest passes over what it cannot find without a word, so pytest runs those.
        let is_for_unittest = |path: &&str| {
            let text = folder.read(path).unwrap_or_default();
            name_of(path).starts_with("test")
                && !text.contains("\ndef test")
                && !text.contains("import pytest")
        };
        let is_unittest =
            tests.iter().all(is_for_unittest) && tests.iter().any(|path| folder.mentions(path, "TestCase"));
        let starts = tests.iter().map(|path| start_for(folder, path)).gather::<BTreeSet<_>>();
        Ok(match starts.first() {
            Some(start) if is_unittest && starts.len() == 1 => Self::Unittest((*start).to_owned()),
            _ => pytest,
        })
    }

    /// What follows `python`.
    pub fn arguments(&self) -> Step {
        match self {
            Self::Pytest(others) => {
                let ignored = others.iter().map(|folder| format!("--ignore={folder}"));
                step("-m pytest -q --junitxml={report}").into_iter().chain(ignored).collect()
            }
            Self::Django => step("manage.py test --noinput"),
            Self::Unittest(start) => [step("-m unittest discover -s"), vec![start.clone()]].concat(),
        }
    }
}

/// The nearest folder above the file that is no package. From there, unittest finds it.
fn start_for<'a>(folder: &Folder, path: &'a str) -> &'a str {
    let mut above = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
    above.find(|it| !folder.has(&format!("{it}/__init__.py"))).unwrap_or(".")
}

/// The folder of another project that holds the file. What lies in a folder of tests is theirs.
fn inner_project<'a>(folder: &Folder, path: &'a str) -> Option<&'a str> {
    let above = path.match_indices('/').map(|(at, _)| &path[..at]);
    above.take_while(|it| !name_of(it).starts_with("test")).find(|it| {
        ["pyproject.toml", "setup.py", "requirements.txt"]
            .iter()
            .any(|name| folder.has(&format!("{it}/{name}")))
            && !folder.has(&format!("{it}/__init__.py"))
    })
}
