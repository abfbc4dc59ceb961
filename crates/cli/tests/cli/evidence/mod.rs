//! Checks, receipts, reports and their arbitration.

mod additions;
mod arbitration;
mod checks;
mod in_runs;
mod protection;
mod reading;

use serde_json::{Value, json};

use crate::support::{Project, items};

/// A test runner: each line of `tests/*` is a name and a shell condition, or `skip`.
const RUNNER: &str = r#"
echo ran >> "$PROJECT/runs"
status=0
{
  echo '<testsuite>'
  for line in $(cat tests/* | tr ' ' '~'); do
    name=${line%%~*} condition=$(echo "${line#*~}" | tr '~' ' ')
    if [ "$condition" = skip ]; then result='<skipped/>'
    elif eval "$condition"; then result=
    else result='<failure message="untrue"/>' status=1; fi
    echo "<testcase name='$name'>$result</testcase>"
  done
  echo '</testsuite>'
} > "$1"
exit $status
"#;
const TESTS: &str = "[checks.tests]\nrun = ['sh', 'runner.sh', '{report}']\nformat = 'junit'\n";
const APP: &str = "import os\nvalue = eval(text)\nprint(value)\n\n\nother = eval(more)\n";

/// A repository in `source/`, with two passing tests.
fn repository(policy: &str) -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("source/sameworld.toml", policy);
    project.write("source/runner.sh", RUNNER);
    project.write("source/app.py", APP);
    project.write("source/lib.py", "token = eval(secret)\n");
    project.write("source/tests/old", "prints grep -q print app.py\nimports grep -q import app.py\n");
    project.commit_source();
    project
}

fn runs(project: &Project) -> usize {
    project.read("runs").lines().count()
}

fn branch(project: &Project, name: &str, script: &str) {
    project.shell(&format!("cd source; git switch -qc {name} main; {script}; git add -A; git commit -qm {name}; git switch -q main"));
}

fn layer<'a>(verdict: &'a Value, name: &str) -> &'a Value {
    items(&verdict["layers"]).find(|layer| layer["layer"] == name).unwrap()
}

/// Each result is a rule, a path, and the first and last line.
fn sarif(tool: &str, results: &[(&str, &str, u32, u32)]) -> String {
    let result = |&(rule, path, first, last): &(&str, &str, u32, u32)| {
        let place =
            json!({"artifactLocation": {"uri": path}, "region": {"startLine": first, "endLine": last}});
        json!({"ruleId": rule, "message": {"text": "eval"}, "locations": [{"physicalLocation": place}]})
    };
    let rules = json!([{"id": format!("{tool}-eval"), "properties": {"tags": ["external/cwe/cwe-095"]}}]);
    let results = Vec::from_iter(results.iter().map(result));
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": tool, "rules": rules}}, "results": results}]}).to_string()
}

fn opinion(stance: &str, place: &str, words: &str) -> String {
    json!({"findings": [{"place": place, "claim": words, "stance": stance, "cwe": 95, "quote": "eval("}]})
        .to_string()
}

/// `path:line status confidence sources` for each finding.
fn outline(arbitration: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let (place, sources) = (&it["place"], items(&it["sources"]).count());
        format!("{}:{} {} {} {sources}", place["path"], place["line"], it["status"], it["confidence"])
            .replace('"', "")
    };
    items(&arbitration["findings"]).map(line).collect()
}
