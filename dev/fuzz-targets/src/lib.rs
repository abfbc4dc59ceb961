//! The fuzz targets. Internal to sameworld; `scripts/fuzz` runs them under libFuzzer.
//!
//! A target gives one input to a group of parsers, and panics if any of them breaks a promise.

#![expect(clippy::expect_used, reason = "a panic is how a target reports a find")]

mod check;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};

pub struct Target {
    pub name: &'static str,
    /// Returns whether some parser accepted the input.
    pub run: fn(&[u8]) -> bool,
    /// The files and folders under `crates/` whose string literals make its dictionary.
    sources: &'static [&'static str],
}

macro_rules! targets {
    ($($name:ident: $sources:expr,)+) => {
        pub const TARGETS: &[Target] =
            &[$(Target { name: stringify!($name), run: targets::$name::run, sources: &$sources }),+];
    };
}

targets! {
    values: ["base/src/value", "base/src/names.rs", "base/src/pattern.rs", "core/src/proposal.rs", "core/src/statement.rs"],
    rules: ["rules/src", "core/src/domain.rs"],
    plans: ["core/src/policy", "supervisor/src/plan"],
    handoffs: ["handoff/src"],
    shell: ["shell/src", "ownership/src/patch.rs"],
    reports: ["reports/src/read", "reports/src/report.rs"],
    tables: ["analysis/src/read"],
    schemas: ["schemas/src"],
    sources: ["syntax/src"],
    logs: ["core/src/event.rs", "supervisor/src/machine/protocol.rs"],
    messages: ["hosts/src", "mcp/src/headers.rs", "service/src/operations", "store/src/postgres/settings.rs"],
    repository: ["hosts/src/host", "install/src/settings.rs", "reverts/src/detect/declared.rs"],
}

fn from_here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).map_err(|cause| format!("{}: {cause}", path.display())).expect("a text file")
}

impl Target {
    /// From `seeds/NAME.txt`, where a line `%%` ends a seed, `␀` is NUL, and `%file PATH` is an example's file.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let seed = |text: &str| match text.strip_prefix("%file ") {
            Some(path) => read(&from_here("../../examples").join(path)).into_bytes(),
            None => text.replace('␀', "\0").into_bytes(),
        };
        read(&from_here(&format!("seeds/{}.txt", self.name))).split_terminator("\n%%\n").map(seed).collect()
    }

    /// The short literals in the parsers' own source, so that a new keyword needs no entry here.
    pub fn words(&self) -> Vec<String> {
        const LONGEST: usize = 32;
        let mut pending =
            Vec::from_iter(self.sources.iter().map(|source| from_here("../../crates").join(source)));
        let mut words = Vec::new();
        while let Some(path) = pending.pop() {
            if let Ok(entries) = path.read_dir() {
                pending.extend(entries.flatten().map(|entry| entry.path()));
                continue;
            }
            let text = read(&path);
            let literals = text.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
            let is_word = |word: &&str| (2..=LONGEST).contains(&word.len()) && word.matches(' ').count() < 4;
            words.extend(literals.filter(is_word).map(str::to_owned));
        }
        words.sort();
        words.dedup();
        words
    }
}
