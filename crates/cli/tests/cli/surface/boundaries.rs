//! The architecture's two promises: the pure crates do no I/O, and no front end makes a verdict.

use super::files;

const PURE_CRATES: [&str; 12] = [
    "base",
    "rules",
    "core",
    "analysis",
    "syntax",
    "contracts",
    "flaws",
    "schemas",
    "reports",
    "handoff",
    "shell",
    "ownership",
];
/// As the pure crates use them, these compute on their arguments alone. Random hash seeds only order tables.
const PURE_LIBRARIES: &str = "\
    batsat blake3 csv encoding_rs foldhash gix-hash gix-object globset humantime imara-diff jsonc-parser memchr num-rational num-traits \
    percent-encoding prost-types protox-parse quick-xml regex saphyr-parser schemars serde serde_json sha2 shlex \
    stacker strsim toml tree-sitter unicode-normalization";
/// The ways out of the standard library, and the methods of those libraries that take a path.
const IMPURE: &str = "\
    std::{ std::* std::fs std::io std::env std::net std::os std::process std::thread std::random \
    print! println! dbg! ::now( .elapsed( from_path( \
    .is_file( .is_dir( .is_symlink( .try_exists( .canonicalize( .metadata( .symlink_metadata( .read_dir( .read_link(";
const FRONT_ENDS: [&str; 8] = ["cli", "hook", "hosts", "service", "server", "mcp", "dashboard", "supervisor"];
/// All that makes a finding or a verdict, or writes to a log.
const DECIDING: &str = "Finding::new Judgement core::gate Ledger";

/// Each use of one of `words` in or below `top`, outside comments and unit tests.
fn uses(top: &str, words: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (file, source) in files(top, ".rs").iter().filter(|(file, _)| !file.ends_with("/tests.rs")) {
        let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        for (index, line) in code.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with("//"))
        {
            // What a pure crate knows of other programs is in quotes.
            let unquoted: String = line.split('"').step_by(2).collect();
            let used = words.split_whitespace().filter(|word| unquoted.contains(word));
            found.extend(used.map(|word| format!("{file}:{}: {word}", index + 1)));
        }
    }
    found
}

fn foreign_dependencies(name: &str) -> Vec<String> {
    let (_, manifest) = files(&format!("crates/{name}/Cargo.toml"), ".toml").remove(0);
    let is_for_program = |table: &&str| {
        table.lines().next().is_some_and(|it| it.ends_with("dependencies]") && !it.contains("dev-"))
    };
    let lines = manifest.split("\n[").filter(is_for_program).flat_map(|table| table.lines().skip(1));
    let is_pure = |used: &str| match used.strip_prefix("sameworld-") {
        Some(own) => PURE_CRATES.contains(&own),
        // A parser only reads the text that it is given.
        None => {
            (name == "syntax" && (used.starts_with("tree-sitter-") || used.starts_with("oxc_")))
                || PURE_LIBRARIES.split_whitespace().any(|pure| pure == used)
        }
    };
    let names =
        lines.filter_map(|line| line.split(['.', ' ']).next()).filter(|used| !matches!(*used, "" | "#"));
    names.filter(|used| !is_pure(used)).map(str::to_owned).collect()
}

#[test]
fn the_pure_crates_do_no_io_and_read_no_clock() {
    for name in PURE_CRATES {
        let found = [uses(&format!("crates/{name}/src"), IMPURE), foreign_dependencies(name)].concat();
        assert!(found.is_empty(), "{name}: {found:#?}");
    }
    let neighbours = "sameworld_engine sameworld_git sameworld_sandbox sameworld_store crate::runner crate::control crate::journal";
    let found = uses("crates/supervisor/src/machine", &format!("{IMPURE} {neighbours}"));
    assert!(found.is_empty(), "{found:#?}");

    assert!(
        !uses("crates/git/src", IMPURE).is_empty()
            && foreign_dependencies("store").contains(&"rusqlite".into())
    );
}

#[test]
fn no_front_end_makes_a_verdict() {
    for name in FRONT_ENDS {
        let found = uses(&format!("crates/{name}/src"), DECIDING);
        assert!(found.is_empty(), "{found:#?}");
    }
    assert!(!uses("crates/engine/src", DECIDING).is_empty());
}
