//! What `init` offers for each shape of project.
#![cfg(test)]

use std::fs;
use std::process::Command;

use sameworld_core::policy::{Check, Policy};
use sameworld_install::Offer;

const PYTEST: &str = "python -m pytest -q --junitxml={report}";
const TEST: (&str, &str) = ("tests/test_a.py", "\ndef test_a(): pass");
const CASE: &str = "import unittest\nclass A(unittest.TestCase): pass";

/// Files that git ignores are written, and not added.
fn offer(files: &[(&str, &str)]) -> Offer {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut git = Command::new("sh");
    git.args(["-c", "git init -q && git add -A"]).current_dir(folder.path());
    assert!(git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).status().unwrap().success());
    let mut offer = Offer::find(folder.path(), None).unwrap();
    offer.notes.retain(|note| !note.contains("not on PATH"));
    offer
}

fn checks(files: &[(&str, &str)]) -> Vec<(String, Check)> {
    let policy = Policy::parse("offer", &offer(files).toml).unwrap();
    policy.checks.into_iter().map(|(name, check)| (name.to_string(), check)).collect()
}

#[track_caller]
fn only(files: &[(&str, &str)]) -> Check {
    let [(name, check)] = checks(files).try_into().unwrap();
    assert_eq!(name, "tests");
    check
}

/// Its `setup` and its `run`.
#[track_caller]
fn commands(files: &[(&str, &str)]) -> [String; 2] {
    let check = only(files);
    [check.setup, check.run].map(|words| words.join(" ").replace("sh -c ", "").replace('\'', ""))
}

fn protected(files: &[(&str, &str)]) -> Vec<String> {
    only(files).protect.files().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_none(files: &[(&str, &str)], why: &str) {
    let offer = offer(files);
    assert!(
        offer.checks.is_empty() && offer.notes.concat().contains(why),
        "{:?} {}",
        offer.notes,
        offer.toml
    );
}

#[test]
fn uv_installs_the_list_that_has_pytest() {
    for (rest, flags, with) in [
        ("[dependency-groups]\ndev = ['pytest']\ndocs = ['sphinx']", "", ""),
        ("[dependency-groups]\ndev = ['ruff']\ntests = ['pytest>=8']", " --group tests", ""),
        (
            "[dependency-groups]\ntest = [{include-group = 'qa'}]\nqa = ['pytest']",
            " --group test --group qa",
            "",
        ),
        ("[dependency-groups]\ndev = ['pytest']\n[tool.uv]\ndefault-groups = []", " --group dev", ""),
        ("[project.optional-dependencies]\ngpu = ['x']\ndev = ['pytest-cov']", " --extra dev", ""),
        ("[tool.uv]\ndev-dependencies = ['pytest']", "", ""),
        ("", "", " --with pytest"),
    ] {
        let pyproject = format!("[project]\nname = 'a'\n{rest}");
        let expected = [format!("uv sync --locked{flags}"), format!("uv run --locked{flags}{with} {PYTEST}")];
        assert_eq!(commands(&[("pyproject.toml", &pyproject), ("uv.lock", ""), TEST]), expected);
    }
}

#[test]
fn a_uv_workspace_is_one_project() {
    let member = ("libs/b/pyproject.toml", "[project]\nname = 'b'\n[dependency-groups]\ntest = ['pytest']");
    let files =
        [("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']"), member, ("libs/b/test_b.py", "")];
    assert_eq!(commands(&files)[0], "uv sync --all-packages --group test");
}

#[test]
fn what_is_compiled_is_built_again_for_each_check() {
    let pyproject = ("pyproject.toml", "[project]\nname = 'a'\n[build-system]\nrequires = ['maturin>=1']");
    assert!(commands(&[pyproject, ("uv.lock", ""), TEST])[1].contains("--reinstall-package a "));
    assert!(commands(&[pyproject, TEST])[1].contains("--no-deps -e . && "));
}

#[test]
fn poetry_builds_in_the_checkout() {
    let pyproject = "[tool.poetry]\nname = 'my-lib'\n[tool.poetry.group.test.dependencies]\npytest = '*'";
    let files = [("pyproject.toml", pyproject), TEST, ("my_lib/__init__.py", "")];
    assert_eq!(commands(&files), ["poetry install --with test".to_owned(), format!("poetry run {PYTEST}")]);
    assert_eq!(commands(&files[..2])[0], "poetry install --no-root --with test");
    assert_eq!(only(&files).env["POETRY_VIRTUALENVS_IN_PROJECT"], "true");
}

#[test]
fn pip_installs_what_the_tests_need() {
    let installs = |files: &[(&str, &str)]| {
        let [setup, _] = commands(&[files, &[TEST]].concat());
        Vec::from_iter(setup.split(" && .venv/bin/python -m pip install -q ").skip(1)).join("; ")
    };
    let (base, docs) = (("requirements.txt", "six"), ("requirements-docs.txt", "sphinx"));
    assert_eq!(installs(&[base, docs]), "-r requirements.txt; pytest");
    let dev = ("dev-requirements.txt", "pytest==8");
    assert_eq!(installs(&[base, docs, dev]), "-r requirements.txt -r dev-requirements.txt");
    let project = "[build-system]\n[project]\nname = 'a'\n";
    let extra = format!("{project}optional-dependencies.test = ['pytest']");
    assert_eq!(installs(&[("pyproject.toml", &extra)]), "-e .[test]");
    let group = format!("{project}[dependency-groups]\ntest = ['pytest']");
    assert_eq!(installs(&[("pyproject.toml", &group)]), "pip>=25.1; --group test -e .");
    assert_eq!(installs(&[("setup.py", "setup(extras_require={'tests': T})")]), "-e .[tests] pytest");
    assert_eq!(installs(&[("pyproject.toml", "[tool.ruff]"), base]), "-r requirements.txt; pytest");
}

#[test]
fn unittest_runs_only_where_it_finds_every_test() {
    let run = |files: &[(&str, &str)]| {
        commands(&[files, &[("requirements.txt", "")]].concat())[1].replace(".venv/bin/", "")
    };
    let (first, deeper) = (("tests/test_a.py", CASE), ("tests/more/test_b.py", CASE));
    assert_eq!(run(&[first]), "python -m unittest discover -s tests");
    assert_eq!(run(&[first, ("tests/__init__.py", "")]), "python -m unittest discover -s .");
    assert_eq!(run(&[first, deeper, ("tests/more/__init__.py", "")]), "python -m unittest discover -s tests");
    assert_eq!(run(&[first, deeper]), PYTEST);
    assert_eq!(run(&[first, ("tests/test_b.py", TEST.1)]), PYTEST);
    assert_eq!(
        run(&[("manage.py", "import django"), ("shop/tests.py", CASE)]),
        "python manage.py test --noinput"
    );
    let example = [TEST, ("examples/a/setup.py", ""), ("examples/a/test_a.py", "")];
    assert_eq!(run(&example), format!("{PYTEST} --ignore=examples/a"));
}

#[test]
fn a_node_project_is_installed_by_its_own_manager() {
    let package = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    let setup = |more: &[(&str, &str)]| commands(&[&[package], more].concat())[0].clone();
    assert_eq!(setup(&[("package-lock.json", "")]), "npm ci --include=dev");
    assert!(setup(&[("package-lock.json", ""), (".gitignore", "*-lock.json")]).starts_with("npm install"));
    assert_eq!(setup(&[("pnpm-lock.yaml", "")]), "pnpm install --frozen-lockfile");
    assert_eq!(setup(&[("yarn.lock", "")]), "yarn install --production=false --frozen-lockfile");
    assert_eq!(setup(&[("yarn.lock", ""), (".yarnrc.yml", "")]), "yarn install --immutable");
    assert_none(&[package, ("bun.lock", "")], "it uses bun");
}

#[test]
fn the_test_script_must_be_real_and_must_end() {
    let package = |scripts: &str| format!("{{\"scripts\": {{{}}}}}", scripts.replace('\'', "\""));
    let run = |scripts| commands(&[("package.json", &package(scripts))])[1].clone();
    assert_eq!(run("'test': 'jest --watchAll=false'"), "npm run test");
    assert_eq!(run("'test': 'npm run w', 'w': 'ava --watch', 'test:ci': 'ava'"), "npm run test:ci");
    assert_eq!(run("'test': 'jest --watch'"), "npm run test -- --watch=false --watchAll=false");
    for script in
        ["'test': 'tsc && TZ=UTC vitest run'", "'test': 'mocha -R dot spec'", "'test': 'node --test'"]
    {
        assert!(run(script).contains("{report}"), "{script}");
    }
    for script in
        ["'test': 'vitest && eslint'", "'test': 'vitest run --reporter=dot'", "'test': 'node --test spec'"]
    {
        assert_eq!(run(script), "npm run test");
    }
    for (scripts, why) in [
        ("'test': 'echo Error: no test specified && exit 1'", "placeholder"),
        ("'test': 'exit 0'", "placeholder"),
        ("'test': 'mocha -w'", "never ends"),
        ("'build': 'tsc'", "no `test` script"),
    ] {
        assert_none(&[("package.json", &package(scripts))], why);
    }
}

#[test]
fn a_workspace_runs_its_members_and_builds_what_they_import() {
    let root = ("package.json", r#"{"workspaces": ["packages/*"]}"#);
    let pnpm = ("pnpm-workspace.yaml", "packages:\n  # all\n  - 'packages/*'\ncatalog:\n  - other");
    let app = ("packages/app/package.json", r#"{"scripts": {"test": "jest"}, "dependencies": {"lib": "*"}}"#);
    let lib =
        ("packages/lib/package.json", r#"{"name": "lib", "main": "dist/a.js", "scripts": {"build": "tsc"}}"#);
    let idle = ("packages/idle/package.json", r#"{"scripts": {"test": "exit 1"}}"#);
    let run = |files: &[(&str, &str)]| commands(files)[1].clone();
    assert_eq!(run(&[root, app]), "npm --workspaces --if-present run test");
    assert_eq!(run(&[root, app, idle]), "npm --workspace=packages/app run test");
    assert_eq!(run(&[root, pnpm, app, idle]), "pnpm -r --filter=!./packages/idle run test");
    assert!(offer(&[root, pnpm, app, idle]).notes[0].contains("leaves out packages/idle"));
    assert!(run(&[root, app, lib]).contains("=packages/lib --workspace=packages/app run build && "));
    assert_eq!(run(&[root, pnpm, app, lib]), "pnpm -r run build && pnpm -r run test");
    assert_eq!(run(&[root, pnpm, app, lib, ("packages/lib/dist/a.js", "")]), "pnpm -r run test");
}

#[test]
fn cargo_is_locked_where_git_has_the_lock_file() {
    let (manifest, lock) = (("Cargo.toml", "[workspace]"), ("Cargo.lock", ""));
    assert_eq!(commands(&[manifest, lock, ("a/Cargo.toml", "")]), ["", "cargo test --workspace --locked"]);
    let ignored = [("Cargo.toml", "[package]"), lock, (".gitignore", "Cargo.lock"), ("fuzz/Cargo.toml", "")];
    assert_eq!(commands(&ignored), ["cargo generate-lockfile", "cargo test --workspace"]);
}

#[test]
fn every_go_module_is_tested() {
    let modules = [("a/go.mod", ""), ("a/a_test.go", ""), ("a/b/go.mod", ""), ("a/b/b_test.go", "")];
    let with = |work| [&modules[..], &[("go.work", work)]].concat();
    for work in ["go 1.22\nuse (\n\t./a // first\n\n\t\"./a/b\"\n\t../out\n)\n", "use ./a\nuse a/b"] {
        assert_eq!(commands(&with(work))[1], "go test -count=1 ./a/... ./a/b/...");
    }
    assert_eq!(Vec::from_iter(checks(&modules).into_iter().map(|it| it.0)), ["go-a", "go-a-b"]);
    assert_eq!(checks(&with("use ./a"))[1].1.env["GOWORK"], "off");
    assert_none(&modules[..1], "no `_test.go` file");
}

#[test]
fn maven_takes_its_wrapper() {
    let files = [("pom.xml", ""), ("a/pom.xml", ""), ("a/src/test/java/ATest.java", ""), ("mvnw", "")];
    assert!(commands(&files[..3])[1].starts_with("mvn -B -q test;"));
    assert!(commands(&files)[1].starts_with("sh mvnw -B -q test;"));
    assert_eq!(protected(&files), ["**/src/test/**"]);
}

#[test]
fn each_project_gets_a_check_in_its_own_folder() {
    let found = checks(&[
        ("package.json", r#"{"scripts": {"prepare": "husky"}}"#),
        ("requirements.txt", "pre-commit"),
        ("my \"web\" [1]/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("my \"web\" [1]/a.test.js", ""),
        ("api/requirements.txt", "pytest"),
        ("api/tests/test_a.py", ""),
        ("examples/demo/Cargo.toml", ""),
        ("node_modules/a/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ]);
    let [(web_name, web), (api_name, api)] = &found[..] else { panic!("{found:?}") };
    assert_eq!([web_name, api_name], ["npm-my-web-1", "pip-api"]);
    assert_eq!(web.run[2], "cd 'my \"web\" [1]' && npm run test");
    assert!(web.protect.covers_file(&"my \"web\" [1]/a.test.js".into()));
    assert!(api.setup[2].starts_with("cd api && ") && api.protect.covers_file(&"api/tests/test_a.py".into()));
}

#[test]
fn tests_are_protected_and_lists_of_dependencies_are_not() {
    let base = ("requirements.txt", "");
    assert_eq!(protected(&[base, TEST, ("tests/conftest.py", "")]), ["tests/**"]);
    assert_eq!(protected(&[base, TEST, ("tests/requirements.txt", "")]), ["tests/**/*.py"]);
    assert_eq!(
        protected(&[base, ("a/test_a.py", ""), ("conftest.py", "")]),
        ["**/test_*.py", "**/conftest.py"]
    );
}

#[test]
fn what_gets_no_check_is_named() {
    assert_none(&[("pyproject.toml", "[project"), TEST], "pyproject.toml:1:");
    assert_none(&[("web/package.json", "{")], "web/package.json:1:");
    assert_none(&[("setup.py", "")], "no file like test_*.py");
    let names = Vec::from_iter((0..9).map(|number| format!("c{number}/Cargo.toml")));
    let many = offer(&Vec::from_iter(names.iter().map(|name| (name.as_str(), ""))));
    assert!(many.checks.len() == 8 && many.notes[0].ends_with("none for c8"), "{:?}", many.notes);
}

#[test]
fn tests_of_types_are_protected_too() {
    let package = ("package.json", r#"{"scripts": {"test": "ava && tsd"}}"#);
    let check = only(&[package, ("test.js", ""), ("index.test-d.ts", ""), ("index.d.ts", "")]);
    let covered =
        ["test.js", "index.test-d.ts", "index.d.ts"].map(|it| check.protect.covers_file(&it.into()));
    assert_eq!(covered, [true, true, false]);
}
