//! Commands about files, from another checkout than the server's.

use sameworld_testing::Database;
use serde_json::json;

use super::{Served, bearer};
use crate::support::{PROGRAM, Project, codes, column};

const POLICY: &str = "[checks.tests]\nrun = ['sh', 'runner.sh', '{report}']\nformat = 'junit'\n";
const RUNNER: &str = "grep -q good app.txt || flaw='<failure message=\"bad\"/>'
echo \"<testsuite><testcase name='app'>$flaw</testcase></testsuite>\" >\"$1\"; [ -z \"$flaw\" ]\n";

/// The server's checkout is `source/`, and its clone is `own/`.
fn project() -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("source/sameworld.toml", POLICY);
    project.write("source/runner.sh", RUNNER);
    project.write("source/app.txt", "good\n");
    project.commit_source();
    project.shell("git clone -q source own");
    project
}

fn serve(project: &Project) -> (Served, String) {
    let server = Served::start(project, "-C source");
    let remote = format!("-C own --store {}", server.url);
    (server, remote)
}

#[track_caller]
fn assert_other_files(project: &Project, line: &str) {
    let error = project.expect(2, line).to_string();
    assert!(error.contains("the server has other files than you"), "{error}");
}

#[test]
fn a_server_checks_and_arbitrates_only_the_callers_files() {
    let project = project();
    let (server, remote) = serve(&project);
    assert_eq!(project.ok(&format!("{remote} check --agent a"))["receipts"][0]["agent"], "a");
    assert_eq!(project.ok(&format!("{remote} check --base HEAD")), project.ok("-C source check"));
    assert_eq!(project.ok(&format!("{remote} arbitrate")), project.ok("-C source arbitrate"));

    project.write("own/app.txt", "bad\n");
    assert_other_files(&project, &format!("{remote} check"));
    assert_other_files(&project, &format!("{remote} arbitrate"));
    // With no files of its own, a caller hears of the server's.
    project.ok(&format!("--store {} check", server.url));

    project.shell("cd own; git commit -qam bad; git push -q origin HEAD:refs/heads/work");
    assert_eq!(
        column(&project.expect(1, &format!("{remote} arbitrate"))["reports"], "status"),
        ["set_aside"]
    );
    assert_other_files(&project, &format!("{remote} check"));
    project.shell("cd source; git switch -q work");
    project.refused(&format!("{remote} check"), "repair", &["CHECK_FAILED"]);
}

#[test]
fn an_agents_token_cannot_have_the_server_run_a_commit_that_was_only_pushed() {
    let project = project();
    project.write("own/runner.sh", format!("touch \"$PROJECT/ran\"\n{RUNNER}"));
    project.shell("cd own; git commit -qam more; git push -q origin HEAD:refs/heads/work");
    let [agent, person] = ["a", "ada --role person"].map(|it| bearer(&project, &format!("{it} -C source")));
    let (server, _) = serve(&project);
    server.post("check", &[&agent], r#"{"base":"work"}"#).problem(403, "NOT_PERMITTED");
    let tool =
        json!({"id": 1, "method": "tools/call", "params": {"name": "check", "arguments": {"base": "work"}}});
    assert_eq!(server.ask("POST /mcp", &[&agent], &tool.to_string()).ok()["result"]["isError"], true);
    assert_eq!(codes(&server.post("check", &[&agent], r#"{"base":"main"}"#).ok()), [""; 0]);
    assert!(!project.path("ran").exists());
    server.post("check", &[&person], r#"{"base":"work"}"#).ok();
    assert!(project.path("ran").exists());
}

#[test]
fn handoffs_through_a_server_read_as_they_do_beside_it() {
    let project = project();
    let (_server, remote) = serve(&project);
    let draft = "handoff draft --agent coder --decision 'D1=Be good.' --artifact app.txt --consumer next";
    project.shell(&format!("{PROGRAM} {remote} {draft} >own/h.json"));
    assert_eq!(project.read("own/h.json"), project.call(&format!("-C source {draft}")).stdout);
    assert_eq!(project.ok(&format!("{remote} handoff receipt h.json --in-place"))["checked"], 2);

    project.shell("cp own/h.json .");
    project.write("expect.json", r#"{"babel_expectation":"0.1","required_decisions":["D2"]}"#);
    for (exit, line) in [
        (0, "verify ../h.json"),
        (0, "explain ../h.json --against ."),
        (1, "verify ../h.json --expect ../expect.json --json"),
        (0, "constraints"),
    ] {
        let [there, here] =
            [&remote, "-C source"].map(|place| project.call(&format!("{place} handoff {line}")));
        assert_eq!((there.exit, &there.stdout), (exit, &here.stdout), "{line}: {}", there.stderr);
    }

    let accept = format!("{remote} handoff accept h.json --agent");
    project.refused(&format!("{accept} other"), "reject", &["SCOPE_VIOLATION"]);
    project.write("own/app.txt", "bad\n");
    for line in [
        &format!("{accept} next"),
        &format!("{remote} {draft}"),
        &format!("{remote} handoff verify h.json --against ."),
    ] {
        assert_other_files(&project, line);
    }
    project.write("own/app.txt", "good\n");
    assert_eq!(project.ok(&format!("{accept} next"))["view"], json!(["outside:file:app.txt"]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_server_and_every_copy_of_a_world_has_its_reports() {
    let (project, database) = (project(), Database::new());
    let [first, second] = ["source", "own"]
        .map(|folder| Served::start(&project, &format!("-C {folder} --store '{}'", database.url)));
    project.ok(&format!("--store {} check", first.url));
    project.ok(&format!("--store {} check --fresh", first.url));
    let arbitration = project.ok(&format!("--store {} arbitrate", second.url));
    assert_eq!(column(&arbitration["reports"], "status"), ["current"]);

    let exported = project.ok(&format!("--store {} log export all.jsonl", second.url));
    assert_eq!(project.ok(&format!("--store '{}' log export direct.jsonl", database.url)), exported);
    assert_eq!(project.read("all.jsonl"), project.read("direct.jsonl"));
    assert_eq!(project.shell(r#"grep -c '^{"report"' all.jsonl"#), "1");
    project.shell(r#"grep -v '^{"report"' all.jsonl >bare.jsonl; sed 's/"base64":"PH/"base64":"PI/' all.jsonl >bad.jsonl"#);
    assert!(
        project.expect(2, "-C own log import ../bad.jsonl").to_string().contains("bad.jsonl:1: this report")
    );
    project.ok("-C own log import ../bare.jsonl");
    assert!(project.expect(1, "-C own arbitrate")["reports"][0]["reason"].to_string().contains("missing"));
    assert!(project.call("-C own log export").stderr.contains("lost the report of receipt 2"));
    project.ok("-C own log import ../all.jsonl");
    assert_eq!(project.ok("-C own arbitrate"), arbitration);
}

#[test]
fn a_server_explains_the_incidents_of_the_latest_run() {
    let project = Project::new();
    project.plan("", &[("a", "if first; then touch stray; fi; touch a", "write = ['a']")]);
    project.run(0);
    project.ok("propose --set a=1 --world zoo");
    let server = Served::start(&project, "");
    assert_eq!(column(&project.ok("blame")["incidents"], "class"), ["SCOPE_VIOLATION"]);
    for line in ["blame", "blame a", "blame node:b", "blame --world zoo", "log export --world run-1"] {
        let [there, here] =
            [&server.url, ".sameworld"].map(|store| project.call(&format!("{line} --store {store}")));
        assert_eq!((there.exit, there.stdout, there.stderr), (here.exit, here.stdout, here.stderr), "{line}");
    }
    assert!(
        project.expect(2, &format!("reopen a --store {}", server.url)).to_string().contains("in a folder")
    );
}

#[test]
fn a_policy_that_holds_values_comes_back_from_a_server() {
    let project = project();
    let choices = "[coherence.c]\nkind = 'constraints'\nprefix = 'c.'\nvariables.x = [0.5, 2]\n";
    project.write("source/sameworld.toml", format!("{POLICY}{choices}"));
    project.ok("-C source policy adopt");
    let (_server, remote) = serve(&project);
    let policy = project.ok(&format!("{remote} policy show"));
    assert_eq!(policy["coherence"]["c"]["variables"]["x"], json!({"choices": [0.5, 2]}));
}
