//! Secrets of the environment in what is stored.

use serde_json::Value;

use super::shell;
use crate::hooks::has;
use crate::server::Served;
use crate::support::{Project, Reply, column, nodes};

const KEY: &str = "sk-test-0123456789abcdef";
const ROTATED: &str = "sk-test-fedcba9876543210";

#[track_caller]
fn with_key(project: &Project, key: &str, exit: i32, line: &str) -> Value {
    let mut command = project.command(&format!("--json {line}"));
    let reply = Reply::from(command.env("API_KEY", key).output().unwrap());
    assert_eq!(reply.exit, exit, "{line}\n{}{}", reply.stdout, reply.stderr);
    reply.json()
}

/// The files under `places` that hold `text`.
fn holding(project: &Project, text: &str, places: &str) -> String {
    project.shell(&format!("grep -rlF -e '{text}' {places} || [ $? = 1 ]"))
}

#[test]
fn what_a_node_prints_and_measures_is_masked_everywhere_and_the_run_replays() {
    let project = Project::new();
    let script = r#"
        printf 'Bearer %.9s' $API_KEY; sleep 0.05; echo ${API_KEY#?????????}
        echo "{\"step\": 1, \"score\": 1, \"key\": \"$API_KEY\"}" >>"$SAMEWORLD_METRICS"
        echo "{\"score\": 1, \"key\": \"$API_KEY\"}" >manifest.json
        if first; then printf '%s%016370d' $API_KEY 0; exit 1; fi"#;
    project.plan("", &[("a", script, "metrics = 'metrics.jsonl'\nmanifest = 'manifest.json'")]);
    assert_eq!(nodes(&with_key(&project, KEY, 0, "run plan.toml --out out")), ["a verified 2"]);
    assert_eq!(project.ok("replay out/events.jsonl --html run.html --out again")["agrees"], true);
    has(&project.node_file("a/1-run.log"), &["Bearer ***API_KEY***\n"]);
    // The end of the key is all that a tail would have kept of it. The manifest is the node's work.
    assert_eq!(holding(&project, &KEY[14..], ".sameworld out again run.html"), "out/tree/manifest.json");
}

#[test]
fn the_page_and_report_of_a_log_that_holds_a_secret_are_masked_and_its_export_warns() {
    let project = Project::new();
    project.plan("", &[("a", &format!("echo 401 for {KEY}; exit 1"), "thresholds = { laps = 1 }")]);
    project.run(1);
    project.ok("replay out/events.jsonl --html plain.html");
    with_key(&project, KEY, 0, "replay out/events.jsonl --html run.html --out again");
    assert_eq!(holding(&project, KEY, "plain.html run.html again"), "plain.html");
    has(&project.read("run.html"), &["401 for ***API_KEY***"]);
    let said = shell(&project, &format!("API_KEY={KEY} sameworld log export all.jsonl --world run-1 2>&1"));
    has(&said, &["holds the value of API_KEY"]);
    project.ok("log import all.jsonl --world copy");
}

const RUNNER: &str = r#"
escaped=$(echo "$DB_PASSWORD" | sed 's/&/\&amp;/g; s/</\&lt;/g')
echo "using $API_KEY and $DB_PASSWORD"
echo "<testsuite><testcase name='login[$API_KEY]'/><testcase name='database'>
  $(grep -q good app || echo "<failure message='denied: $escaped'/>")</testcase></testsuite>" >"$1"
grep -q good app
"#;

fn repository(policy: &str) -> Project {
    let project = Project::with_policy(policy);
    project.write("runner.sh", RUNNER);
    project.write("app", "good\n");
    project.write(".gitignore", "bin\n");
    shell(&project, "git init -q .; git add -A; git commit -qm start");
    project
}

#[test]
fn a_checks_output_and_report_are_masked_and_its_tests_keep_their_names() {
    let project = repository(
        "[checks.t]\nrun = ['sh', 'runner.sh', '{report}']\nenv = { DB_PASSWORD = 'a&b<c-Tr0ub4dor' }\n",
    );
    with_key(&project, KEY, 0, "check");
    project.write("more", "");
    // Its base has a receipt from before the key was rotated.
    with_key(&project, ROTATED, 0, "check --agent a");
    project.write("app", "bad\n");
    let verdict = with_key(&project, KEY, 1, "check --agent a").to_string();
    has(&verdict, &["denied: ***DB_PASSWORD***"]);
    assert!(!verdict.contains("Tr0ub4dor"), "{verdict}");
    has(&project.ok("log --kind receipt").to_string(), &["using ***API_KEY*** and ***DB_PASSWORD***"]);
    assert_eq!(holding(&project, "sk-test-", ".git/sameworld"), "");
    assert_eq!(holding(&project, "Tr0ub4dor", ".git/sameworld/reports"), "");
    assert_ne!(holding(&project, "login[***API_KEY***]", ".git/sameworld/reports"), "");
}

#[test]
fn a_report_that_is_added_is_masked_also_for_a_server_and_its_places_stay() {
    let project = repository("");
    let finding = format!(r#"{{"findings": [{{"place": "runner.sh:2", "claim": "it leaks {KEY}"}}]}}"#);
    project.write("bin/scan.json", finding);
    let server = Served::start(&project, "");
    for store in [String::new(), format!("--store {}", server.url)] {
        let add = format!("sameworld --json evidence add bin/scan.json --snapshot HEAD {store}");
        let added = shell(&project, &format!("API_KEY={KEY} CACHE_KEY=runner.sh {add}"));
        assert_eq!(serde_json::from_str::<Value>(&added).unwrap()["claims"], 1);
    }
    assert_eq!(holding(&project, KEY, ".git/sameworld"), "");
    assert_ne!(holding(&project, "it leaks ***API_KEY***", ".git/sameworld/reports"), "");
}

#[test]
fn an_effect_shows_its_real_output_once_and_stores_it_masked() {
    let project = Project::new();
    let run = |key: &str| format!("effect run {key} -- sh -c 'echo got $API_KEY'");
    let twice = shell(&project, &format!("export API_KEY={KEY}; sameworld {0}; sameworld {0}", run("one")));
    assert_eq!(twice, format!("got {KEY}\ngot ***API_KEY***"));
    assert_eq!(with_key(&project, KEY, 0, &run("two"))["result"]["stdout"], format!("got {KEY}\n"));
    with_key(&project, KEY, 0, "effect run cut -- sh -c 'printf %0131058d%s 0 $API_KEY'");

    project.ok("effect claim three");
    let complete = |key| format!("effect complete three --result '{{\"key\": \"{key}\"}}'");
    with_key(&project, KEY, 0, &complete(KEY));
    project.ok(&complete(KEY));
    with_key(&project, ROTATED, 2, &complete(ROTATED));
    assert_eq!(holding(&project, &KEY[..12], ".sameworld"), "");
}

#[test]
fn a_probes_answer_is_masked_and_only_a_real_change_makes_its_reader_stale() {
    let project = Project::with_policy("[probes]\nkey = { run = ['cat', 'settings'] }\n");
    project.write("settings", format!("key={KEY};"));
    with_key(&project, KEY, 0, "get outside:key --agent a");
    // This process does not know the key.
    project.ok("propose --agent a --set x=1");
    project.write("settings", format!("key={ROTATED};"));
    let refusal = with_key(&project, ROTATED, 1, "propose --agent a --set y=1");
    assert_eq!(crate::support::codes(&refusal), ["STALE_READ"]);
    assert_eq!(holding(&project, "sk-test-", ".sameworld"), "");
    project.ok("log verify");
}

#[test]
fn a_rule_finds_a_masked_answer_equal_to_the_same_secret_and_to_no_other() {
    let rule = "[[rules]]\nname = 'current'\nrequire = 'fact(\"key\") == fact(\"outside:key\")'\n";
    let project =
        Project::with_policy(&format!("[probes]\nkey = {{ run = ['printenv', 'API_KEY'] }}\n{rule}"));
    with_key(&project, KEY, 1, &format!("propose --set 'key=\"{ROTATED}\"'"));
    with_key(&project, KEY, 0, &format!("propose --set 'key=\"{KEY}\"'"));
}

#[test]
fn a_rule_still_finds_the_value_that_it_spells_out_and_a_fact_stays_as_it_was_set() {
    let rule = "[[rules]]\nname = 'ours'\nrequire = 'fact(\"outside:project\") == \"shop-backend\"'\n";
    let project =
        Project::with_policy(&format!("[probes]\nproject = {{ run = ['echo', 'shop-backend'] }}\n{rule}"));
    with_key(&project, "shop-backend", 0, "propose --set x=1");
    with_key(&project, KEY, 0, &format!("propose --set 'key=\"{KEY}\"'"));
    assert_eq!(column(&with_key(&project, KEY, 0, "get key")["facts"], "value"), [KEY]);
}

#[test]
fn a_handoff_is_drafted_and_stored_without_a_secret_in_its_summary() {
    for drafter_knows in [KEY, ROTATED] {
        let project = crate::land::repository(&[]);
        let draft =
            with_key(&project, drafter_knows, 0, &format!("handoff draft --agent a --summary 'used {KEY}'"));
        assert_eq!(draft.to_string().contains(KEY), drafter_knows != KEY);
        project.write("handoff.json", draft.to_string());
        with_key(&project, KEY, 0, "handoff accept handoff.json --agent b");
        has(&project.call("log export").stdout, &["used ***API_KEY***"]);
        assert_eq!(holding(&project, KEY, ".git/sameworld"), "");
    }
}

#[test]
fn a_known_shape_and_the_secrets_of_an_ignored_env_file_are_masked_for_checks_and_nodes() {
    let token = format!("ghp_{}", "Qq7abcdef012".repeat(3));
    for (file, is_masked) in
        [(".env", true), ("web/api/.env.local", true), ("bin/.env", true), ("bin/settings", false)]
    {
        let project = repository("[checks.t]\nrun = ['sh', 'show.sh']\n");
        let settings =
            "export DB_PASSWORD=\"Tr0ub4dor # 3\" # ours\r\nAPI_KEY=plain-0123 # old\nREGION=north-east-1\n";
        project.write(file, settings);
        project.write("bin/token", &token);
        project.write(".env.example", "API_KEY=your-key-here\n");
        project.write(".gitignore", "bin\n.env\n.env.local\n");
        let top = shell(&project, "pwd");
        project.write("show.sh", format!("cat {top}/{file} {top}/bin/token .env.example; exit 1"));
        project.write("plan.toml", "[nodes.a]\nrun = ['sh', 'show.sh']\nthresholds = { laps = 1 }");
        shell(&project, "git add -A; git commit -qm show; git worktree add -q bin/other");
        for command in ["-C bin/other check", "run plan.toml"] {
            project.expect(1, command);
        }
        for world in ["default", "run-1"] {
            let log = project.ok(&format!("log --world {world}")).to_string();
            has(&log, &["***TOKEN***", "north-east-1", "your-key-here"]);
        }
        for secret in ["Tr0ub4dor", "plain-0123"] {
            assert_eq!(holding(&project, secret, ".git/sameworld").is_empty(), is_masked, "{file}");
        }
        assert_eq!(holding(&project, &token, ".git/sameworld"), "");
    }
}

#[test]
fn a_handoff_does_not_depart_from_its_predecessor_by_a_mask() {
    let project = crate::land::repository(&[]);
    let draft = project.ok("handoff draft --agent a --decision 'D1=Use postgres://app:Tr0ub4dor@db.'");
    project.write("first.json", draft.to_string());
    project.ok("handoff accept first.json --agent b");
    let next = project.call("handoff carry first.json --checkpoint next --producer b").stdout;
    for (text, exit) in [(next.replace("@db.", "@other."), 1), (next, 0)] {
        project.write("next.json", text);
        project.ok("handoff seal next.json --in-place");
        project.expect(exit, "handoff accept next.json --agent c");
    }
    assert_eq!(holding(&project, "Tr0ub4dor", ".git/sameworld"), "");
}

#[test]
fn effects_and_probes_mask_the_secrets_of_an_ignored_env_file() {
    let project = repository(
        "[probes]\nall = { run = ['cat', '.env'] }\none = { file = '.env', match = 'PASSWORD=(.*)' }\n\
         broken = { run = ['sh', '-c', 'cat .env >&2; exit 1'] }\n",
    );
    project.write(".gitignore", ".env\n");
    project.write(".env", "REGION=north-east-1\nDB_PASSWORD=Tr0ub4dor-1\n");
    has(&project.ok("effect run show -- cat .env").to_string(), &["Tr0ub4dor-1"]);
    has(&project.ok("effect show show").to_string(), &["north-east-1", "***DB_PASSWORD"]);
    project.ok("effect claim other");
    project.ok(r#"effect complete other --result '"Tr0ub4dor-1"'"#);
    for probe in ["all", "one"] {
        project.ok(&format!("get outside:{probe} --agent a"));
    }
    has(&project.call("get outside:broken").stderr, &["***DB_PASSWORD"]);
    project.ok("propose --agent a --set x=1");
    project.write(".env", "REGION=north-east-1\nDB_PASSWORD=Tr0ub4dor-2\n");
    project.expect(1, "propose --agent a --set y=1");
    assert_eq!(holding(&project, "Tr0ub4dor", ".git/sameworld"), "");
}
