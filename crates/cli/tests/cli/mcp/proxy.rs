//! The proxy, in front of a server whose state the tests change behind its back.

use sameworld_testing::{Database, Server};
use serde_json::{Value, json};

use super::{Client, request, script, text};
use crate::support::{OBSERVE, PROGRAM, Project, items, wait_until};

pub fn project(policy: &str) -> Project {
    let project = Project::with_policy(policy);
    project.write("state", r#"{"a": 1, "b": 1}"#);
    project.write("calls", "");
    project
}

pub fn proxy(project: &Project, flags: &str) -> Client {
    Client::start(project, &format!("proxy --name kv {flags} -- python3 {}", script("plain.py")))
}

pub fn key(key: &str) -> Value {
    json!({"key": key})
}

pub fn set(key: &str, value: impl Into<Value>) -> Value {
    json!({"key": key, "value": value.into()})
}

fn calls(project: &Project, tool: &str) -> usize {
    project.read("calls").lines().filter(|line| *line == tool).count()
}

#[test]
fn a_write_on_a_changed_answer_is_refused_until_it_is_read_again() {
    let project = project("");
    let mut client = proxy(&project, "--agent x");
    client.ok("get", key("a"));
    client.ok("set", set("a", 2));
    client.ok("set", set("a", 3));
    project.write("state", r#"{"a": 3, "b": 7}"#);
    client.ok("set", set("c", 1));

    project.write("state", r#"{"a": 4}"#);
    let first = client.refused("set", set("c", 2), r#"get {"key":"a"} changed from 3 to 4"#);
    assert_eq!(proxy(&project, "--agent x").refused("set", set("c", 2), "STALE_READ"), first);
    assert_eq!(calls(&project, "set"), 3);
    client.ok("get", key("a"));
    project.ok("propose --agent x --set note=1");
    client.ok("set", set("c", 2));

    project.write("state", "{}");
    client.refused("set", set("c", 3), "not found");
    client.refused("get", key("a"), "not found");
    client.ok("set", set("c", 3));
    project.ok("log verify");
}

#[test]
fn observe_mode_lets_the_stale_write_through_and_logs_it() {
    let project = project(OBSERVE);
    let mut client = proxy(&project, "");
    client.ok("get", key("a"));
    project.write("state", r#"{"a": 4}"#);
    client.ok("set", set("a", 2));
    assert!(project.ok("log --refused").to_string().contains("STALE_READ"));
}

#[test]
fn the_policy_classifies_narrows_and_ignores() {
    let project = project(
        r#"
        [tools.peek]
        kind = "read"
        ignore = ["age", "meta.*"]
        [tools.cached]
        kind = "pass"
        [tools."kv/set"]
        depends_on = [{ tool = "peek", arguments = { key = "{key}" } }]"#,
    );
    let state = |n: u8, noise: u8| json!({"a": {"n": n, "meta": {"at": noise}, "rows": [{"age": noise}]}, "b": noise});
    project.write("state", state(1, 1).to_string());
    let mut client = proxy(&project, "");
    client.ok("peek", key("a"));
    client.ok("cached", key("b"));
    project.write("state", state(1, 2).to_string());
    client.ok("other", json!({}));

    project.write("state", state(2, 2).to_string());
    client.ok("set", set("b", 5));
    client.refused("set", set("a", 5), "at .n from 1 to 2");
    client.refused("other", json!({}), "at .n from 1 to 2");
}

#[test]
fn mistakes_in_the_tools_tables_are_pointed_at() {
    for (table, cause) in [
        ("kind = 'reed'", "read"),
        ("kind = 'read'\nkeep = 'get'", "for a tool that writes"),
        ("effect = true\nignore = ['at']", "for a tool that reads"),
        ("keep = 'get*'", "not a pattern"),
        ("depends_on = [{ arguments = {} }]", "tool"),
    ] {
        let error =
            Project::with_policy(&format!("[tools.set]\n{table}")).expect(2, "policy adopt").to_string();
        assert!(error.contains(cause) && error.contains("\"line\""), "{error}");
    }
    let project = project("[tools.set]\nkeep = 'wipe'");
    proxy(&project, "").refused("set", set("a", 2), "wipe, which is no read");
    assert_eq!(project.read("calls"), "");
}

#[test]
fn an_undo_gives_one_notice_and_other_changes_give_none() {
    let project = project("[tools.set]\nkeep = 'get'");
    let (mut owner, mut other) = (proxy(&project, "--agent owner"), proxy(&project, "--agent other"));
    project.write("state", r#"{"a": {"on": false, "n": 1}, "b": 1}"#);
    owner.ok("set", set("a", json!({"on": true, "n": 1})));
    other.ok("set", set("a", json!({"on": true, "n": 2})));
    assert_eq!(owner.ok("get", key("b")), "1");
    other.ok("set", set("a", json!({"on": false, "n": 2})));
    let result = owner.ok("get", key("b"));
    assert!(
        result.contains("OBLIGATION_UNDONE: other undid")
            && result.contains("/on changed from true to false"),
        "{result}"
    );
    assert_eq!(owner.ok("get", key("b")), "1");

    owner.ok("set", set("b", 2));
    owner.ok("set", set("b", 1));
    owner.ok("set", set("new", 1));
    assert_eq!(owner.ok("get", key("b")), "1");
    project.write("state", r#"{"b": 1}"#);
    assert!(owner.ok("other", json!({})).contains("somebody undid your change"));
    project.ok("log verify");
}

#[test]
fn calls_share_a_budget_and_repeated_reads_are_free() {
    let project = project("[budgets.calls]\nlimit = 3\ncounts = ['kv/*']");
    let (mut first, mut second) = (proxy(&project, ""), proxy(&project, ""));
    first.ok("get", key("a"));
    first.ok("set", set("b", 2));
    second.ok("get", key("a"));
    second.refused("get", key("a"), "BUDGET_EXCEEDED");
    first.refused("set", set("b", 3), "BUDGET_EXCEEDED");
    assert_eq!((calls(&project, "get"), calls(&project, "set")), (5, 1));
}

#[test]
fn an_effect_runs_once_a_key_also_when_its_end_is_unknown() {
    let project = project("[tools.pay]\neffect = ['order']\n[tools.die]\neffect = true");
    let (mut first, mut second) = (proxy(&project, ""), proxy(&project, ""));
    first.ok("pay", json!({"order": 1}));
    assert!(second.ok("pay", json!({"order": 1, "note": "again"})).starts_with("\"done\"\nsameworld"));
    second.refused("pay", json!({}), "once for each order");
    first.refused("pay", json!({"order": 2, "fail": true}), "done");
    let advice = second.refused("pay", json!({"order": 2}), "may or may not");
    assert_eq!(calls(&project, "pay"), 2);
    project.ok(advice.split('`').nth(1).unwrap().trim_start_matches("sameworld "));
    second.ok("pay", json!({"order": 2}));

    assert_eq!(first.ask(request("1", "die", json!({})))["error"]["code"], -32603);
    assert_eq!(first.child.wait().unwrap().code(), Some(2));
    second.refused("die", json!({}), "may or may not");
}

fn of_two_racing_writes_the_second_is_refused(store: &str) {
    let project = project("");
    let [mut first, mut second] =
        ["x", "y"].map(|agent| proxy(&project, &format!("--agent {agent} --store '{store}'")));
    first.ok("get", key("a"));
    second.ok("get", key("a"));
    first.send(request("slow", "set", json!({"key": "a", "value": 2, "until": "go"})));
    wait_until(|| calls(&project, "set") == 1);
    second.send(request("racing", "set", set("a", 3)));
    assert_eq!(second.ok("get", key("b")), "1");
    project.write("go", "");
    assert_eq!(text(&first.receive()["result"]), "\"done\"");
    assert!(text(&second.receive()["result"]).contains("from 1 to 2 after you read it (by x)"));
}

#[test]
fn proxies_take_turns_between_check_and_write() {
    of_two_racing_writes_the_second_is_refused("store");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn proxies_take_turns_on_postgres() {
    of_two_racing_writes_the_second_is_refused(&Database::new().url);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_the_store_is_away_reads_pass_and_writes_follow_on_error() {
    let (database, project) = (Server::start(), project(""));
    let mut strict = proxy(&project, &format!("--agent x --store {}", database.url));
    strict.ok("get", key("a"));
    project.write("sameworld.toml", "[gate]\non_error = 'allow'");
    let mut lenient = proxy(&project, &format!("--agent x --world lenient --store {}", database.url));
    lenient.ok("get", key("a"));

    database.crash();
    strict.ok("get", key("a"));
    strict.refused("set", set("a", 2), "cannot judge this call");
    lenient.ok("set", set("a", 3));
    database.resume();
    strict.refused("set", set("a", 2), "from 1 to 3");
}

#[test]
fn conversations_on_one_connection_have_their_own_views() {
    let project = project("");
    let mut client = proxy(&project, "--agent team");
    let mut call = |agent: &str, tool, arguments| {
        let mut request = request("1", tool, arguments);
        request["params"]["_meta"] = json!({"sameworld/agent": agent});
        text(&client.ask(request)["result"])
    };
    call("team/1", "get", key("a"));
    assert_eq!(call("team/2", "set", set("a", 2)), "\"done\"");
    assert!(call("team/1", "set", set("a", 3)).contains("STALE_READ"));
    assert!(call("boss", "set", set("a", 3)).contains("acts for team"));
}

#[test]
fn a_cancelled_write_frees_the_turn_and_a_task_ends_with_its_result() {
    let project = project("[tools.pay]\neffect = true");
    let mut client = proxy(&project, "");
    client.send(request("slow", "set", json!({"until": "never"})));
    wait_until(|| calls(&project, "set") == 1);
    client.send(request("queued", "pay", json!({})));
    for id in ["queued", "slow"] {
        client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    client.ok("get", key("a"));
    assert_eq!(client.ask(request("1", "start", set("a", 2)))["result"]["task"]["taskId"], "t1");
    client.ask(json!({"id": 2, "method": "tasks/result", "params": {"taskId": "t1"}}));
    client.ok("set", set("b", 2));
    assert_eq!(client.ok("pay", json!({})), "\"done\"");
}

#[test]
fn all_else_passes_as_it_is() {
    let project = project("");
    let mut client = proxy(&project, "");
    let odd = r#"{"id": "é",  "method": "vendor/odd", "params": {"n": 1.10000000000000000001}, "extra": 1}"#;
    assert_eq!(client.ask(odd), json!({"jsonrpc": "2.0", "id": "é", "result": {"echo": odd}}));
    assert_eq!(client.ask(request("1", "set", set("a", 2)))["result"]["unknown"], json!([1]));
    assert_eq!(client.ask("{\"method\": \"tools/call\", NaN")["error"]["code"], -32700);
    assert_eq!(client.ask("[".repeat(100_000) + &"]".repeat(100_000))["error"]["code"], -32700);

    let long = "*=#%é".repeat(200);
    client.ok("set", set(&long, 1));
    client.ok("get", key(&long));
    project.write("state", json!({&long: 2}).to_string());
    client.refused("set", set("a", 1), "from 1 to 2");
    assert!(project.call("proxy -- ./absent").stderr.contains("cannot start ./absent"));
}

#[test]
fn obligations_end_with_an_unnamed_proxy_and_outlast_a_named_one() {
    let project = project("[tools.set]\nkeep = 'get'");
    let mut unnamed = proxy(&project, "");
    unnamed.ok("get", key("a"));
    unnamed.ok("set", set("a", 2));
    proxy(&project, "--agent named").ok("set", set("b", 2));
    let keeps = |agent: &Value| agent["keeps"].as_array().unwrap().len();
    assert_eq!(Vec::from_iter(items(&project.ok("status")["agents"]).map(keeps)), [1, 1]);
    drop(unnamed);
    drop(proxy(&project, ""));
    assert_eq!(items(&project.ok("log --kind waiver")["events"]).count(), 1);
    let database = rusqlite::Connection::open(project.path(".sameworld/store.db")).unwrap();
    let left = database.query_row("SELECT count(*) FROM state WHERE key LIKE '%mcp/%'", [], |row| row.get(0));
    assert_eq!(left, Ok(0));
    project.write("state", r#"{"a": 1, "b": 1}"#);
    assert!(proxy(&project, "--agent named").ok("get", key("a")).contains("OBLIGATION_UNDONE"));
    project.ok("log verify");
}

#[test]
fn no_other_agent_pays_for_a_proxys_answers_and_obligations() {
    let project = project("[tools.set]\nkeep = 'get'");
    proxy(&project, "--agent owner").ok("set", set("a", 2));
    // Whoever so much as loads these rows fails.
    let spoil = "UPDATE state SET value = '?' WHERE key LIKE '%outside:mcp:%'";
    rusqlite::Connection::open(project.path(".sameworld/store.db")).unwrap().execute(spoil, []).unwrap();
    project.change("other", "length", "1");
    proxy(&project, "--agent other").ok("other", json!({}));
    proxy(&project, "--agent owner").refused("other", json!({}), "damaged");
}

/// What a proxy prints on standard error for one write.
fn warnings(project: &Project, flags: &str) -> String {
    project.write("request", format!("{}\n", request("call", "set", set("a", 2))));
    project
        .shell(&format!("{PROGRAM} proxy {flags} -- python3 {} <request 2>&1 >/dev/null", script("plain.py")))
}

#[test]
fn a_slip_in_depends_on_does_not_turn_the_check_off() {
    for (read, slip) in [
        ("'gte'", "names gte, which is no tool of kv"),
        ("{ tool = 'get', arguments = { id = '{key}' } }", "the argument id, which get does not take"),
        ("{ tool = 'get', arguments = { key = 'key' } }", r#"where "{key}" would stand"#),
        ("{ tool = 'get', arguments = { key = '{key}' } }", ""),
    ] {
        let project = project(&format!("[tools.set]\ndepends_on = [{read}]"));
        let warned = warnings(&project, "--name kv");
        assert!(warned.contains(slip) && warned.is_empty() == slip.is_empty(), "{warned}");
        let mut client = proxy(&project, "");
        client.ok("get", key("a"));
        project.write("state", r#"{"a": 4}"#);
        client.refused("set", set("a", 3), "STALE_READ");
        client.expect(!slip.is_empty(), "set", set("b", 3));
    }
}

#[test]
fn a_kept_field_that_the_read_lacks_gets_a_warning_and_all_is_kept() {
    for (field, is_lacking) in [("pirce", true), ("price", false), ("net", false), ("price.n*", false)] {
        let project = project(&format!("[tools.set]\nkeep = {{ tool = 'get', fields = ['{field}'] }}"));
        project.write("state", r#"{"a": {"price": {"net": 1}}}"#);
        let expected = format!(
            "sameworld: `keep` of set names the field {field}, which get did not give, so all that it changed is kept"
        );
        assert_eq!(warnings(&project, "").trim(), if is_lacking { &expected } else { "" });

        project.write("state", r#"{"a": {"price": {"net": 1}, "stock": 1}}"#);
        proxy(&project, "--agent x").ok("set", set("a", json!({"price": {"net": 2}, "stock": 2})));
        let status = project.ok("status");
        let owner = items(&status["agents"]).find(|it| it.to_string().contains("outside:mcp:kv/")).unwrap();
        assert_eq!(items(&owner["keeps"]).count(), if is_lacking { 2 } else { 1 }, "{field}");
    }
}

#[test]
fn a_table_that_does_not_apply_gets_a_warning() {
    for (policy, flags, why) in [
        ("[tools.sett]", "--name kv", "kv lists no such tool"),
        ("[tools.set]\n[tools.'kv/set']", "--name kv", "kv/set names the same tool"),
        ("[tools.'other/set']\n[tools.'kv/set']\n[tools.'x*']\n[tools.'resources/read']", "--name kv", ""),
    ] {
        let warned = warnings(&project(policy), flags);
        assert!(warned.contains(why) && warned.is_empty() == why.is_empty(), "{warned}");
    }
    let project = project("");
    project.shell("rm sameworld.toml");
    assert!(warnings(&project, "").contains("no policy is in force"));
}

#[test]
fn an_id_is_the_same_as_a_number_and_as_text() {
    let project = project("[tools.pay]\neffect = ['order']");
    let mut client = proxy(&project, "");
    for order in [json!(1200), json!("1200"), json!("1201")] {
        client.ok("pay", json!({"order": order}));
    }
    assert_eq!(calls(&project, "pay"), 2);
}

#[test]
fn secrets_in_answers_and_arguments_are_compared_and_never_stored() {
    let (project, [old, new]) = (project(""), ["sk-test-0123456789abcdef", "sk-test-fedcba9876543210"]);
    let mut command = project.command(&format!("proxy --name kv -- python3 {}", script("plain.py")));
    command.env("API_KEY", old).env("NEW_KEY", new);
    let mut client = Client::spawn(command);
    project.write("state", json!({"a": old}).to_string());
    assert!(client.ok("get", json!({"key": "a", "token": new})).contains(old));
    client.ok("set", set("c", 1));
    project.write("state", json!({"a": new}).to_string());
    client.refused("set", set("c", 2), "STALE_READ");
    assert_eq!(project.shell("grep -rl sk-test- .sameworld || true"), "");
}

#[test]
fn a_misspelt_key_in_meta_does_not_join_two_views() {
    let (project, mut call) = (project(""), request("1", "get", key("a")));
    call["params"]["_meta"] = json!({"sameworld/agnet": "x"});
    assert!(text(&proxy(&project, "").ask(call)["result"]).contains("did you mean `sameworld/agent`"));
    assert_eq!(project.read("calls"), "");
}
