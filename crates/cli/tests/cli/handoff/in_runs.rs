//! Handoffs between the nodes of a run.

use sameworld_engine::Site;
use sameworld_verify::handoff::{self, HandoffRoot};
use serde_json::{Value, json};

use super::{POLICY, values};
use crate::support::{Project, column, nodes};

#[test]
fn a_node_drafts_in_its_checkout_and_two_others_accept_after_it_has_landed() {
    let project = Project::new();
    project.write("source/app.toml", "[server]\nport = 80\n");
    project.commit_source();
    let work = "printf '[server]\\nport = 81\\n' > app.toml; sameworld propose --set mode=1\n\
                sameworld handoff draft --decision D1=Moved > a.json";
    let take_over = "sameworld handoff accept a.json; sameworld handoff draft > $SAMEWORLD_AGENT.json";
    let finish = "sameworld handoff accept b.json; sameworld handoff accept c.json";
    let (after_a, after_both) = ("after = ['a']", "after = ['b', 'c']");
    project.plan(
        POLICY,
        &[("a", work, ""), ("b", take_over, after_a), ("c", take_over, after_a), ("d", finish, after_both)],
    );
    let summary = project.run(0);
    assert_eq!(nodes(&summary)[0], "a verified 1");
    let read = |name| serde_json::from_str::<Value>(&project.read(&format!("out/tree/{name}.json"))).unwrap();
    assert_eq!(values(&read("a")), json!({"fact:mode": 1, "port": 81}));
    assert_eq!(column(&read("a")["artifacts"], "path"), ["app.toml"]);
    assert_eq!(read("c")["checkpoint"]["parent_checkpoint_id"], read("a")["checkpoint"]["checkpoint_id"]);
    assert_eq!(column(&read("c")["decisions"], "choice"), ["Moved"]);
}

#[test]
fn a_supervisor_is_told_in_words_what_is_wrong_with_a_handoff() {
    let project = super::repository(POLICY);
    let bytes = project.draft("h.json", "--agent a").to_string().into_bytes();
    let mut world = Site::find(&project.path(""), None).unwrap().open("default".parse().unwrap()).unwrap();
    let scene = HandoffRoot::of_tree(&project.path(""), &project.shell("git rev-parse HEAD^{tree}").into());
    let mut failures = |bytes: &[u8]| {
        handoff::verify_handoff(&mut world, "h.json", bytes, &scene, &"a".parse().unwrap()).unwrap()
    };
    assert_eq!(failures(&bytes), [""; 0]);
    assert!(failures(b"{")[0].starts_with("h.json:1:2"));
    project.write("app.toml", "[server]\nport = 81\n");
    assert!(failures(&bytes)[0].starts_with("HANDOFF_FALSE: port is 81, not 80"));
}
