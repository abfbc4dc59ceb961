//! One list of commands. Every kind of store must give the answers that it states, and print the same bytes.

use std::sync::LazyLock;

use sameworld_testing::Database;

use super::Served;
use crate::support::{OBSERVE, Project};

const SUITE: &str = include_str!("conformance.txt");
const POLICY: &str = r#"
[roles.tester]
agents = ["tester"]
write = ["fact:tests.*"]
[budgets.money]
limit = "0.30"
[budgets.tokens]
limit = 100
quotas = { writer = 60 }
[[rules]]
name = "cap"
require = 'sum(facts("alloc.*")) <= 10'
"#;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Direct,
    Http,
}

/// What each command printed, as JSON and then, in a new store, for a person.
fn transcript(new_database: fn() -> Option<Database>, way: Way) -> Vec<String> {
    let mut printed = Vec::new();
    for form in ["--json", ""] {
        let (project, database) = (Project::with_policy(POLICY), new_database());
        project.write("app.py", "import os\nos.system(input())\n");
        project.write("observe.toml", OBSERVE);
        project.write("broken.json", "{\"findings\": [\n  {\"place\": ]}");
        // A server is sent only a report's text, so its place in the checkout would be a difference.
        let elsewhere = Project::new();
        elsewhere.write("review.json", r#"{"findings":[{"place":"app.py:2","claim":"Runs any input."}]}"#);
        std::os::unix::fs::symlink(elsewhere.path("review.json"), project.path("review.json")).unwrap();
        project.write(".gitignore", "server.log\npaid\nout/\nreview.json\n");
        project.shell("mkdir out; git init -qb main; git add -A; git -c user.name=t -c user.email=t@localhost commit -qm start");
        let mut store = database.as_ref().map_or(String::new(), |it| format!("--store '{}'", it.url));
        let server = (way == Way::Http).then(|| Served::start(&project, &store));
        match &server {
            Some(server) => store = format!("--store {}", server.url),
            None => drop(project.ok(&format!("{store} policy adopt"))),
        }
        for case in SUITE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let [exit, line, expected] = case.splitn(3, " | ").collect::<Vec<_>>()[..] else {
                panic!("{case}")
            };
            let finding =
                line.contains("FINDING").then(|| project.call(&format!("{store} arbitrate --json")).json());
            let line = line.replace(
                "FINDING",
                finding.as_ref().map_or("", |it| it["findings"][0]["id"].as_str().unwrap()),
            );
            let reply = project.call(&format!("{store} {form} {line}"));
            let text = format!("$ {line}\n{}{}", reply.stdout, reply.stderr);
            assert_eq!(reply.exit.to_string(), exit, "{text}");
            assert!(
                form.is_empty() || expected.split(" && ").all(|part| reply.stdout.contains(part)),
                "{expected}\n{text}"
            );
            // A next step repeats the store that was named.
            let url = store.trim_start_matches("--store ");
            // A store outside the project records where its policy came from.
            let file = project.path("sameworld.toml").canonicalize().unwrap();
            let text = text.replace(&format!(",\"path\":{file:?}"), "");
            printed.push(timeless(&text.replace(&format!(" --store={url}"), "")));
        }
        printed.extend([project.read("paid"), timeless(&project.read("out/review.md"))]);
    }
    printed
}

/// Without times, the hashes that cover them, and the waits between them.
fn timeless(text: &str) -> String {
    let is_time = |word: &str| word.len() == 24 && word.ends_with('Z');
    let is_hash = |word: &str| word.len() == 64 && word.chars().all(|c| c.is_ascii_hexdigit());
    let words = text.split_inclusive(['"', ' ', '\n', ',', ')']);
    let kept: String = words
        .filter(|word| word.get(..word.len() - 1).is_none_or(|it| !is_time(it) && !is_hash(it)))
        .collect();
    match (kept.split_once("\"median_seconds_to_ruling\":"), kept.split_once(" missed, ")) {
        (Some((before, after)), _) => format!("{before}{}", after.trim_start_matches(|c| c != '}')),
        (_, Some((before, after))) => format!("{before}{}", after.trim_start_matches(|c| c != '\n')),
        _ => kept,
    }
}

static EMBEDDED: LazyLock<Vec<String>> = LazyLock::new(|| transcript(|| None, Way::Direct));

fn conforms(new_database: fn() -> Option<Database>, way: Way) {
    let printed = transcript(new_database, way);
    assert_eq!(printed.len(), EMBEDDED.len());
    printed.iter().zip(&*EMBEDDED).for_each(|(printed, embedded)| assert_eq!(printed, embedded));
}

#[test]
fn on_sqlite() {
    assert_eq!(EMBEDDED[EMBEDDED.len() - 2], "x\n", "the payment ran once");
}

#[test]
fn over_http() {
    conforms(|| None, Way::Http);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    conforms(|| Some(Database::new()), Way::Direct);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn over_http_on_postgres() {
    conforms(|| Some(Database::new()), Way::Http);
}
