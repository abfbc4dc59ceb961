//! An input with nothing in it never reads as passed.

use crate::support::Project;

#[test]
fn an_input_with_no_rows_is_an_error() {
    let project = Project::new();
    project.write("full.csv", "from,to,factor\nx:a,y:b,2\n");
    project.shell("mkdir folder");
    let table = "from,to,factor,a,actions\n";
    let inputs = ["", "\n\n", "# a comment\n", table, &format!("{table}# a comment\n,,,,\n"), "[]", "{}"];
    let commands = [
        "analyze identity",
        "analyze identity full.csv",
        "analyze translations",
        "analyze context --observe a",
        "analyze glue",
        "analyze topology",
        "evidence inspect",
        "log import",
        "replay",
        "propose --file",
    ];
    for command in commands {
        for input in inputs {
            project.write("input.csv", input);
            assert_eq!(project.call(&format!("{command} input.csv")).exit, 2, "{command} on {input:?}");
        }
        assert_eq!(project.call(&format!("{command} folder")).exit, 2, "{command}");
    }
    for (command, input) in [
        ("analyze translations full.csv", table),
        ("analyze identity", "<rdf:RDF xmlns:rdf='r'><Alignment></Alignment></rdf:RDF>"),
        ("analyze glue", "[variables]\nx = [1]\n[views]\na = []"),
    ] {
        project.write("input", input);
        assert_eq!(project.call(&format!("{command} input")).exit, 2, "{command}");
    }
    project.expect(2, "analyze topology");
    project.expect(2, "analyze context --agent a");
    project.ok("analyze identity full.csv");
}

#[test]
fn a_misspelt_expectation_is_an_error() {
    let project = Project::new();
    project.write("handoff.json", project.call("handoff draft --agent a").stdout);
    for (field, exit) in [("required_objects", 1), ("required_object", 2), ("requires", 2), ("comment", 0)] {
        project.write("expected.json", format!(r#"{{"{field}": ["plan"]}}"#));
        assert_eq!(project.call("handoff verify handoff.json --expect expected.json").exit, exit, "{field}");
    }
}
