//! What the proxy does at each of its limits.

use serde_json::{Value, json};

use super::proxy::{key, project, proxy, set};
use super::{request, text};
use crate::support::{items, wait_until};

#[test]
fn a_stale_write_is_refused_however_many_reads_came_after() {
    let project = project("");
    let state = |changed: usize| Value::from_iter((0..200).map(|n| (n.to_string(), json!(n == changed))));
    project.write("state", state(usize::MAX).to_string());
    let mut client = proxy(&project, "");
    (0..200).for_each(|n| drop(client.ok("get", key(&n.to_string()))));
    client.ok("set", set("0", false));
    project.write("state", state(0).to_string());
    client.refused("set", set("0", 1), r#"get {"key":"0"} changed"#);
    client.ok("get", key("0"));
    client.ok("set", set("0", 1));
    client.ok("set", set("0", 2));
}

#[test]
fn no_obligation_gives_way_and_each_notice_reaches_the_model() {
    let reads = (0..65).map(|n| format!("{{ tool = 'get', arguments = {{ key = '{{key}}{n}' }} }},"));
    let project = project(&format!("[tools.set]\nkeep = [{}]", String::from_iter(reads)));
    let state = |value: u8| Value::from_iter((0..65).map(|n| (format!("k{n}"), value))).to_string();
    project.write("state", state(0));
    let mut client = proxy(&project, "");
    // The write changes all 65 answers while the server holds it.
    client.send(request("slow", "set", json!({"key": "k", "until": "go"})));
    wait_until(|| project.read("calls").contains("set"));
    project.write("state", state(1));
    project.write("go", "");
    client.receive();

    project.write("state", state(0));
    let notices = [(); 3].map(|()| client.ok("get", key("k0")).matches("OBLIGATION_UNDONE").count());
    assert_eq!(notices, [64, 1, 0]);
}

#[test]
fn a_read_with_long_arguments_is_repeated_by_a_later_process() {
    let (project, long) = (project(""), "k".repeat(400));
    project.write("state", json!({&long: 1}).to_string());
    proxy(&project, "--agent x").ok("get", key(&long));
    proxy(&project, "--agent x").ok("set", set(&long, 2));
    proxy(&project, "--agent x").ok("other", json!({}));
    project.write("state", json!({&long: 3}).to_string());
    proxy(&project, "--agent x").refused("other", json!({}), "changed from 2 to 3");
    project.ok("log verify");
}

#[test]
fn a_read_that_was_too_large_to_store_stops_the_writes_of_a_later_process() {
    let (project, huge) = (project(""), json!({"key": "a", "query": "q".repeat(1 << 20)}));
    let mut first = proxy(&project, "--agent x");
    first.ok("get", huge.clone());
    first.ok("other", json!({}));

    let mut second = proxy(&project, "--agent x");
    second.refused("other", json!({}), "were not stored");
    second.ok("get", huge);
    second.ok("other", json!({}));

    let mut third = proxy(&project, "--agent x");
    let advice = third.refused("other", json!({}), "were not stored");
    project.ok(advice.split_once("run: sameworld ").unwrap().1);
    third.ok("other", json!({}));
}

#[test]
fn a_read_on_any_page_of_the_tools_is_watched_or_does_not_run() {
    let project = project("");
    project.write("pages", "1000");
    let mut client = proxy(&project, "");
    client.ok("get", key("a"));
    project.write("state", r#"{"a": 2}"#);
    client.refused("set", set("a", 3), "STALE_READ");

    project.write("pages", "1001");
    proxy(&project, "").refused("get", key("a"), "more than 1000 pages");
    project.write("sameworld.toml", "[tools.get]\nkind = 'read'");
    project.ok("policy adopt");
    proxy(&project, "").ok("get", key("a"));
}

#[test]
fn no_write_runs_while_a_read_or_the_list_of_tools_gives_no_answer() {
    let project = project("[tools.set]\nkind = 'write'");
    proxy(&project, "--agent x").ok("get", key("a"));
    for (busy, cause) in [("tools/list", "list of tools: busy"), (r#""get""#, "could not be repeated")] {
        project.write("busy", busy);
        proxy(&project, "--agent x").refused("set", set("a", 2), cause);
    }
    project.shell("rm busy");
    proxy(&project, "--agent x").ok("set", set("a", 2));
}

#[test]
fn a_read_that_the_store_missed_still_counts() {
    let project = project("");
    let mut client = proxy(&project, "");
    client.ok("get", key("b"));
    let store = rusqlite::Connection::open(project.path(".sameworld/store.db")).unwrap();
    let fail = "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'full'); END";
    store.execute(fail, []).unwrap();
    client.ok("get", key("a"));
    client.refused("set", set("a", 3), "cannot judge this call");

    store.execute("DROP TRIGGER full", []).unwrap();
    project.write("state", r#"{"a": 2, "b": 1}"#);
    client.refused("set", set("a", 3), "from 1 to 2");
}

#[test]
fn a_long_answer_is_compared_by_its_hash() {
    for bytes in [256 << 10, 1 << 20] {
        let project = project("[tools.get]\nignore = ['at']");
        let state = |letter: &str, at: u8| json!({"a": {"text": letter.repeat(bytes), "at": at}}).to_string();
        project.write("state", state("x", 1));
        let mut client = proxy(&project, "");
        client.ok("get", key("a"));
        project.write("state", state("x", 2));
        client.ok("other", json!({}));
        project.write("state", state("y", 2));
        client.refused("other", json!({}), "blake3:");
    }
}

#[test]
fn a_write_that_changes_too_many_fields_keeps_the_whole_answer() {
    for (fields, obligations) in [(64, 64), (65, 1)] {
        let project = project("[tools.set]\nkeep = 'get'");
        project.write("state", r#"{"a": {}}"#);
        let value = Value::from_iter((0..fields).map(|n| (n.to_string(), n)));
        proxy(&project, "--agent x").ok("set", set("a", value));
        assert_eq!(items(&project.ok("status")["agents"][0]["keeps"]).count(), obligations);
    }
}

#[test]
fn the_repeat_of_an_effect_with_a_long_result_learns_only_that_it_ran() {
    let project = project("[tools.get]\neffect = true");
    project.write("state", json!({"a": "x".repeat(1 << 20)}).to_string());
    let mut client = proxy(&project, "--agent x");
    assert!(client.ok("get", key("a")).len() > 1 << 20);
    assert!(client.ok("get", key("a")).starts_with("sameworld: x has made this call before"));
}

#[test]
fn a_call_past_those_that_may_be_open_gets_an_error() {
    let project = project("[tools.wait]\nkind = 'pass'");
    let mut client = proxy(&project, "");
    (0..256).for_each(|n| client.send(request(&n.to_string(), "wait", json!({"until": "go"}))));
    let refusal = client.ask(request("last", "wait", json!({})));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("at most 256 calls"), "{refusal}");
    project.write("go", "");
    (0..256).for_each(|_| assert_eq!(text(&client.receive()["result"]), "\"done\""));
}

#[test]
fn a_request_that_is_too_long_gets_an_error_and_the_next_is_read() {
    let project = project("");
    let mut client = proxy(&project, "");
    let long = "x".repeat((64 << 20) + 100_000);
    let refusal = client.ask(format!(r#"{{"method":"tools/call","params":"{long}","id":7}}"#));
    assert_eq!(refusal["id"], 7);
    assert_eq!(refusal["error"]["message"], "a message has at most 64 MiB");
    assert_eq!(client.ok("get", key("a")), "1");
}

#[test]
fn a_response_that_is_dropped_ends_its_write() {
    let project = project("");
    let mut client = proxy(&project, "");
    let failure = client.ask(request("1", "garble", json!({})));
    assert!(failure["error"]["message"].as_str().unwrap().ends_with("a message is UTF-8"), "{failure}");
    client.ok("set", set("a", 2));
}
