//! The scripts through which a check's command reaches its tests. With no report, nothing else would show that one
//! has stopped running them.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::files::name_of;
use serde_json::Value;

const NODE_RUNNERS: &str = "bun concurrently lerna npm npm-run-all nx pnpm run-p run-s turbo yarn";
/// With one of these, a runner goes into other packages.
const RECURSIVE: &str = "--cwd --dir --filter --prefix --recursive --workspace --workspaces -C -F -r -w -ws cd lerna nx \
    turbo workspace workspaces";
/// They read their settings from `package.json`.
const CONFIGURED: [&str; 3] = ["ava", "jest", "mocha"];
const MAKERS: &str = "make gmake MAKE just";
const RULE_FILES: [&str; 5] = ["GNUmakefile", "Justfile", "Makefile", "justfile", "makefile"];

/// By name, the texts of some scripts.
type Scripts = BTreeMap<String, String>;

/// Whether a command could take a script from this file.
pub(super) fn may_hold_scripts(path: &str) -> bool {
    let name = name_of(path);
    name == "package.json" || RULE_FILES.contains(&name) || name.ends_with(".mk")
}

/// A script that `command` runs and that differs between two `texts` of the file `path`. `manifest` is the text of
/// the `package.json` at the top.
pub(super) fn changed_script(
    command: &[String],
    manifest: &str,
    path: &str,
    texts: [&str; 2],
) -> Option<String> {
    let line = command.join(" ");
    // What the top's scripts go on to run.
    let all = Vec::from_iter([line.clone()].into_iter().chain(node_scripts(manifest, &line).into_values()))
        .join("\n");
    let [old, new] = texts.map(|text| match name_of(path) {
        _ if path == "package.json" => node_scripts(text, &line),
        "package.json" if has_any(&all, RECURSIVE) => node_scripts(text, &all),
        "package.json" => Scripts::new(),
        _ if path.contains('/') && !path.ends_with(".mk") && !has_any(&all, "-C -f cd") => Scripts::new(),
        _ => recipes(text, &all),
    });
    // One that is no longer reached is not where the change is.
    let mut names = new.keys().filter(|name| old.contains_key(*name)).chain(new.keys()).chain(old.keys());
    names.find(|name| old.get(*name) != new.get(*name)).cloned()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'&|;()=@${}".contains(c)).filter(|word| !word.is_empty())
}

fn has_any(text: &str, wanted: &str) -> bool {
    words(text).any(|word| wanted.split_whitespace().any(|it| it == name_of(word)))
}

/// Those of `all` that `line` leads to. `leads` says whether a text starts the script of a name.
fn reached(all: &Scripts, line: &str, leads: impl Fn(&str, &str) -> bool) -> Scripts {
    let (mut found, mut open) = (Scripts::new(), vec![line]);
    while let Some(text) = open.pop() {
        for (name, script) in all.iter().filter(|(name, _)| leads(text, name)) {
            if found.insert(name.clone(), script.clone()).is_none() {
                open.push(script);
            }
        }
    }
    found
}

fn node_scripts(manifest: &str, line: &str) -> Scripts {
    let manifest: Value = serde_json::from_str(manifest.trim_start_matches('\u{FEFF}')).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let all: Scripts =
        scripts.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.to_owned()))).gather();
    let mut found = reached(&all, line, |text, name| {
        let main = name.strip_prefix("pre").or(name.strip_prefix("post"));
        let is_it = |word: &str| {
            let word = if word == "t" { "test" } else { word.trim_start_matches("npm:") };
            let start = word.strip_suffix('*').map(|it| it.trim_end_matches('*')).filter(|it| !it.is_empty());
            word == name || Some(word) == main || start.is_some_and(|start| name.starts_with(start))
        };
        has_any(text, NODE_RUNNERS) && words(text).any(is_it)
    });
    for tool in CONFIGURED.into_iter().filter(|tool| !manifest[*tool].is_null()) {
        if has_any(line, tool) || found.values().any(|script| has_any(script, tool)) {
            found.insert(tool.to_owned(), manifest[tool].to_string());
        }
    }
    found
}

/// The recipes of the targets that `line` names, with the variables in them. What they only need built is left out.
fn recipes(text: &str, line: &str) -> Scripts {
    let (mut all, mut variables, mut current, mut first) =
        (Scripts::new(), BTreeSet::new(), Vec::new(), None);
    for row in text.replace("\\\n", " ").lines().filter(|row| !row.trim_start().starts_with('#')) {
        let mut script = row.trim().to_owned();
        if let Some((names, rest)) = row.split_once([':', '=']).filter(|_| !row.starts_with([' ', '\t'])) {
            current = Vec::from_iter(words(names.trim_end_matches(['?', '+'])).map(str::to_owned));
            if rest.starts_with('=') || row[names.len()..].starts_with('=') {
                variables.extend(current.clone());
            } else {
                first = first.or(current.iter().find(|it| !it.starts_with('.')).cloned());
                let needed = words(rest.split('#').next().unwrap_or_default());
                let tests =
                    needed.filter(|it| ["test", "check", "spec"].iter().any(|word| it.contains(word)));
                script = format!("make {}", Vec::from_iter(tests.filter(|it| !it.contains('.'))).join(" "));
            }
        }
        for name in current.iter().filter(|_| !script.is_empty()) {
            *all.entry(name.clone()).or_default() += &format!("{script}\n");
        }
    }
    let is_bare = |part: &str| {
        words(part).filter(|it| !it.starts_with('-')).last().is_some_and(|it| has_any(it, MAKERS))
    };
    let first = first.filter(|_| line.split(['\n', '&', ';']).any(is_bare));
    let line = format!("{line}\nmake {}", first.unwrap_or_default());
    reached(&all, &line, |text, name| match variables.contains(name) {
        true => text.contains(&format!("$({name})")) || text.contains(&format!("${{{name}}}")),
        false => text.lines().any(|row| has_any(row, MAKERS) && words(row).any(|word| word == name)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGE: &str = r#"{"version": "1", "jest": {"roots": ["a"]}, "scripts":
        {"test": "npm run unit && make", "unit": "jest build", "build": "tsc", "docs": "typedoc"}}"#;
    const RULES: &str = "FLAGS ?= -race\nOUT := bin\ntest: build unit-test ## all\n\tgo vet\n\n\
        unit-test:\n\tgo test $(FLAGS) ./...\nbuild:\n\tgo build -o $(OUT)\n";

    #[test]
    fn only_what_the_command_reaches_counts() {
        for (command, path, old, new, script) in [
            ("npm test", "package.json", "npm run unit", "true", Some("test")),
            ("sh -c pnpm t", "package.json", "jest build", "jest one", Some("unit")),
            ("yarn test", "package.json", "\"docs\"", "\"pretest\"", Some("pretest")),
            ("npx jest", "package.json", "[\"a\"]", "[]", Some("jest")),
            ("pnpm -r test", "web/package.json", "jest build", "true", Some("unit")),
            ("npm test", "web/package.json", "jest build", "true", None),
            ("npm test", "package.json", "tsc", "tsc -b", None),
            ("npm test", "package.json", "\"1\"", "\"2\"", None),
            ("cargo test", "package.json", "npm run unit", "true", None),
            ("make test", "Makefile", "\tgo test", "\t-go test", Some("unit-test")),
            ("make test", "Makefile", " unit-test #", " #", Some("test")),
            ("npm test", "Makefile", "-race", "-run None", Some("FLAGS")),
            ("make -s", "Makefile", "-race", "-run None", Some("FLAGS")),
            ("make test", "Makefile", "bin", "out", None),
            ("make test", "Makefile", "## all", "## every test", None),
            ("make test", "Makefile", "build:", "lint:\n\tlint\nbuild:", None),
            ("go test", "Makefile", "\tgo test", "\ttrue", None),
        ] {
            let command = Vec::from_iter(command.split(' ').map(str::to_owned));
            let text = if path.ends_with("json") { PACKAGE } else { RULES };
            let found = changed_script(&command, PACKAGE, path, [text, &text.replace(old, new)]);
            assert_eq!(found.as_deref(), script, "{command:?}: {new}");
        }
    }
}
