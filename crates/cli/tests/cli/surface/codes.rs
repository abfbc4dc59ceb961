//! Every code, from the comment on its variant: its meaning, and then `Next:` and the way forward.

use super::{assert_current, files, page};

/// The file and the name of each enum, with its heading and its introduction.
const ENUMS: [[&str; 4]; 7] = [
    [
        "core/src/verdict.rs",
        "Code",
        "Findings",
        "In a verdict. [The layers](../layers.md) say which verdict each gives. A finding's own `fix` is more exact.",
    ],
    [
        "core/src/state/obligations.rs",
        "NoticeCode",
        "Notices",
        "Each comes once, with a verdict, a `brief` or a hook's answer, and blocks nothing.",
    ],
    [
        "base/src/error.rs",
        "ErrorCode",
        "Errors",
        "Nothing was decided, and the exit code is 2. The last four come only from [a server](../server.md#errors), or the way to one.",
    ],
    [
        "core/src/incident.rs",
        "Class",
        "Incidents",
        "The `class` of an incident in a run. [Supervision](../supervision.md#incidents) has the thresholds and the responses.",
    ],
    [
        "supervisor/src/machine/signal.rs",
        "Signal",
        "Signals",
        "In an incident's `evidence`, beside the findings of the gate.",
    ],
    ["install/src/doctor/mod.rs", "Code", "Set-up", "From [`doctor`](../setup.md#doctor)."],
    [
        "handoff/src/verify/report.rs",
        "Code",
        "Handoff verification",
        "From [`handoff verify`](../handoffs.md#layers).",
    ],
];

/// What `Variant = "WORD",` spells.
fn spelling(line: &str) -> Option<&str> {
    let (variant, word) = line.trim().strip_suffix("\",")?.split_once(" = \"")?;
    variant.chars().all(char::is_alphanumeric).then_some(word)
}

/// As serde spells a plain `Variant,`.
fn in_capitals(line: &str) -> String {
    let name: String = line
        .trim_end_matches(',')
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]))
        .collect();
    name.trim_start_matches('_').to_uppercase()
}

fn rows(file: &str, name: &str) -> String {
    let (_, source) = files(&format!("crates/{file}"), ".rs").remove(0);
    let (_, body) = source.split_once(&format!("pub enum {name} {{\n")).unwrap();
    let (mut rows, mut comment) = (String::new(), String::new());
    for line in body.lines().map(str::trim).take_while(|line| *line != "}") {
        if let Some(words) = line.strip_prefix("///") {
            comment += words;
        } else if !line.starts_with("//") {
            let code = spelling(line).map_or_else(|| in_capitals(line), str::to_owned);
            let Some((meaning, next)) = comment.trim().split_once(". Next: ") else {
                panic!(
                    "in crates/{file}, {code} needs a comment: `/// What it means.` and `/// Next: what to do.`"
                )
            };
            let (first, rest) = next.trim_end_matches('.').split_at(1);
            rows += &format!("| `{code}` | {meaning} | {}{rest} |\n", first.to_uppercase());
            comment.clear();
        }
    }
    rows
}

#[test]
fn the_reference_has_every_code_with_its_way_forward() {
    let section = |[file, name, heading, start]: [&str; 4]| {
        format!(
            "## {heading}\n\n{start}\n\n| Code | Meaning | Way forward |\n|---|---|---|\n{}\n",
            rows(file, name)
        )
    };
    let text = page("Codes", &ENUMS.map(section).concat());
    for (file, source) in files("crates", ".rs").iter().filter(|(file, _)| file.contains("/src/")) {
        let is_code = |word: &&str| word.contains('_') && *word == word.to_uppercase();
        for code in source.lines().filter_map(spelling).filter(is_code) {
            assert!(
                text.contains(&format!("| `{code}` |")),
                "{file} has the code {code}; add its enum to ENUMS"
            );
        }
    }
    assert_current("codes.md", &text);
}

#[test]
fn every_finding_has_its_place_among_the_layers() {
    let (_, layers) = files("docs/layers.md", ".md").remove(0);
    for code in sameworld_core::verdict::Code::ALL {
        assert!(layers.contains(&format!("`{code}`")), "docs/layers.md lacks {code}");
    }
}
