//! `analyze`, on files and on a live world.

use serde_json::json;

use crate::support::{PROGRAM, Project, column, workspace};

fn beam() -> Project {
    let project = Project::new();
    project.shell(&format!("mkdir beam; cp '{}'/* beam", workspace().join("examples/beam").display()));
    project
}

#[test]
fn the_beam_refuses_the_wrong_factor_and_the_stale_quote() {
    let project = beam();
    let [gated, observed] =
        ["", "--observe"].map(|flag| project.shell(&format!("SAMEWORLD='{PROGRAM}' beam/demo.sh {flag}")));
    assert_eq!([&gated, &observed].map(|text| text.matches("nothing was committed").count()), [3, 0]);
    for words in [
        "LOOP_OPEN: with unit.mm-in, 1 mm comes back as 1.016 mm",
        "STALE_READ: cost.length_in changed",
        "NO_GLOBAL_STATE",
    ] {
        assert!(gated.contains(words), "{gated}");
    }
}

#[test]
fn each_command_exits_1_on_a_finding_and_draws_its_witness() {
    let project = beam();
    project.write(
        "links/a.csv",
        "from,to,confidence,by\ncrm:1,erp:7,0.9,ann\nerp:7,web:x,0.8,bo\nweb:x,crm:2,0.3,cy\n",
    );
    project.write("ring.toml", "[roles]\na.write = ['x', 'y']\nb.write = ['y', 'z']\nc.write = ['z', 'x']\n");
    for (line, expected, drawn) in [
        ("translations beam/units.csv", json!({"consistent": false, "singled_out": false}), "× 1/25"),
        (
            "identity links",
            json!({"collision_pairs": 1, "pairwise_pairs": 0, "hidden_pairs": 1}),
            "different",
        ),
        (
            "glue beam/section.toml",
            json!({"glues": false, "pairwise": true, "conflict": ["design", "fabrication", "cost"]}),
            "width",
        ),
        ("topology ring.toml", json!({"acyclic": false, "width": 2}), "width 2"),
        (
            "context beam/worlds.csv --observe Drawing --actions actions",
            json!({"sufficient": false, "guaranteed_success": 2.0 / 3.0, "minimal_fields": ["deadline"]}),
            "rush (line 3)",
        ),
    ] {
        let answer = project.expect(1, &format!("analyze {line} --svg out.svg"));
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&answer[field], value, "{line}: {answer}");
        }
        let printed = project.call(&format!("analyze {line} --mermaid -")).stdout;
        assert!(
            project.read("out.svg").contains(drawn)
                && printed.starts_with("flowchart")
                && printed.contains(drawn),
            "{line}"
        );
        project.shell("python3 -c 'import xml.dom.minidom as m; m.parse(\"out.svg\")'");
    }
    project.ok("analyze translations beam/units.csv --tolerance 0.02");
    project.ok("analyze context beam/worlds.csv --observe drawing --hint-bits 1");
    assert_eq!(project.expect(2, "analyze glue beam/section.toml --steps 100")["glues"], json!(null));
    assert!(!project.path(".sameworld").exists());

    let repair = &project.expect(1, "analyze identity links --repair kept.csv")["repair"];
    assert_eq!((column(&repair["removed"], "by"), &repair["exact"]), (vec!["cy"], &json!(true)));
    assert_eq!(project.ok("analyze identity kept.csv")["links"], 2);
    project.expect(2, "analyze identity links --repair links/a.csv");
    assert!(project.read("links/a.csv").contains("cy"));
}

#[test]
fn a_plan_shows_which_nodes_race() {
    let project = Project::new();
    project.plan(
        "",
        &[
            ("code", "", "read = ['src/**']\nwrite = ['src/**']"),
            ("docs", "", "read = ['docs']\nwrite = ['docs/*.md']"),
            ("format", "", "read = []\nwrite = ['**/*.py']\nafter = ['docs']"),
            ("scan", "", "read = ['src/*.c']\nwrite = ['scan.json']\nderived = true"),
        ],
    );
    let answer = project.expect(1, "analyze topology plan.toml");
    assert_eq!(
        answer["order_dependent"],
        json!([{"parties": ["code", "format"], "resources": ["file:**/*.py ∩ file:src/**"]}])
    );
    assert_eq!(answer["rerun"], json!([{"parties": ["code", "scan"], "resources": ["file:src/*.c"]}]));
    assert_eq!(answer["parallel"], json!([["code", "docs"], ["docs", "scan"], ["format", "scan"]]));
    assert_eq!(answer["unguarded"][0]["writers"], json!(["code", "format"]));
}

const CAPPED: &str = r#"
[roles.a]
write = ["fact:alloc.a"]
[roles.b]
write = ["fact:alloc.b", "fact:note"]
[roles.c]
write = ["fact:note"]
[budgets.calls]
limit = 9
quotas = { c = 1 }
[[rules]]
name = "cap"
require = 'sum(facts("alloc.*")) <= fact("cap")'
"#;

#[test]
fn a_policy_and_the_recorded_views_show_what_spans_roles() {
    let project = Project::with_policy(CAPPED);
    let answer = project.expect(1, "analyze topology");
    assert_eq!(answer["spanning_rules"], json!([{"name": "rule:cap", "parties": ["a", "b"]}]));
    assert_eq!(answer["spanning_budgets"], json!([{"name": "budget:calls", "parties": ["a", "b"]}]));
    assert_eq!(column(&answer["unguarded"], "resource"), ["fact:note"]);

    for (agent, read, written) in [("p", "x", "y"), ("q", "y", "z"), ("r", "z", "x")] {
        project.expect(if agent == "p" { 2 } else { 0 }, "analyze topology --views");
        project.ok(&format!("get {read} --agent {agent}"));
        project.ok(&format!("propose --set {written}=1 --agent {agent}"));
    }
    assert_eq!(project.expect(1, "analyze topology --views")["cycles"][0]["parties"], json!(["p", "q", "r"]));
}

#[test]
fn an_agent_is_told_of_the_facts_that_decide_its_writes() {
    let project = Project::with_policy(CAPPED);
    project.ok("propose --set cap=10 --set alloc.b=7 --set other=1");
    project.refused("propose --agent a --set alloc.a=5", "reject", &["RULE_VIOLATED"]);
    assert_eq!(column(&project.expect(1, "analyze context --agent a")["unseen"], "key"), ["alloc.b", "cap"]);
    project.ok("analyze context --agent c");
    assert_eq!(project.ok("brief --agent stranger")["deciding"], json!([]));

    let deciding = &project.ok("brief --agent a")["deciding"];
    assert_eq!((column(deciding, "key"), &deciding[1]["value"]), (vec!["alloc.b", "cap"], &json!(10)));
    project.ok("analyze context --agent a");
    assert_eq!(project.ok("brief --agent a")["deciding"], json!([]));
    project.change("b", "alloc.b", "8");
    assert_eq!(
        project.expect(1, "analyze context --agent a")["unseen"],
        json!([{"key": "alloc.b", "decides": ["rule:cap"], "stale": true}])
    );
}
