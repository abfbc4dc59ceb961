//! `evidence inspect`.

use serde_json::{Value, json};

use super::sarif;
use crate::support::{Project, column, items, workspace};

fn each_corpus_file(folder: &str, mut check: impl FnMut(&str, &Value, i32, Value)) {
    let corpus = workspace().join("../shared/corpus").join(folder);
    let Ok(expected) = std::fs::read_to_string(corpus.join("expected.json")) else {
        assert!(std::env::var_os("CI").is_none(), "the corpus is missing");
        return eprintln!("skipped: there is no {folder} corpus");
    };
    let project = Project::new();
    for (name, expected) in serde_json::from_str::<Value>(&expected).unwrap().as_object().unwrap() {
        let reply = project.call(&format!("--json evidence inspect '{}'", corpus.join(name).display()));
        check(name, expected, reply.exit, reply.json());
    }
}

#[test]
#[ignore = "needs the corpus; scripts/test runs this"]
fn every_sarif_file_of_the_corpus_gives_its_counts() {
    each_corpus_file("sarif", |name, expected, exit, read| {
        assert_eq!(
            (exit, &read["results"]),
            (i32::from(read["gaps"] != json!([])), &expected["results"]),
            "{name}"
        );
        assert_eq!(read["label"], expected["revision_ids"][0], "{name}");
        assert!(
            items(&read["claims"]).all(|claim| claim["message"] != "" || name.contains("_template")),
            "{name}"
        );
        let did_not_run =
            ["Catastrophic", "runs.sarif", "no results", "spotbugs"].iter().any(|word| name.contains(word));
        assert!(!did_not_run || read["gaps"] != json!([]), "{name}");
    });
}

#[test]
#[ignore = "needs the corpus; scripts/test runs this"]
fn every_junit_file_of_the_corpus_gives_its_counts_or_an_error() {
    each_corpus_file("junit", |name, expected, exit, read| {
        if !expected["root"].as_str().is_some_and(|root| root.starts_with("testsuite")) {
            return assert!(exit == 2 && read["error"]["line"].is_u64(), "{name}: {read}");
        }
        let counts = ["tests", "failures", "errors", "skipped"].map(|field| &read[field]);
        let elements =
            ["testcase_elements", "with_failure", "with_error", "with_skipped"].map(|field| &expected[field]);
        assert_eq!(counts, elements, "{name}");
        assert_eq!(read["gaps"] == json!([]), read["tests"] != 0, "{name}");
    });
}

fn inspect(content: impl AsRef<[u8]>, exit: i32) -> Value {
    let project = Project::new();
    project.write("report", content);
    project.expect(exit, "evidence inspect report")
}

#[test]
fn a_bad_report_gets_an_error_that_names_the_cause() {
    let laughs =
        "<!DOCTYPE t [<!ENTITY a 'ha'><!ENTITY b '&a;&a;'>]><testsuite><testcase name='&b;'/></testsuite>";
    let (deep_xml, deep_json) =
        ("<testsuite>".repeat(100_000), format!("{{\"runs\":{}", "[".repeat(100_000)));
    for (content, cause) in [
        ("<testsuite><testcase name='a'/>", "cut off"),
        ("<testsuite><testcase name='a'></testsuite>", "not valid XML"),
        (laughs, "entities"),
        ("<html></html>", "not JUnit"),
        (&deep_xml, "nest"),
        (&deep_json, "cut off"),
        ("", "is empty"),
        ("All 7 tests pass!", "no known format"),
        (r#"{"severity": "Error.", "diagnostics": []}"#, "ERROR, WARNING or INFO"),
        (r#"{"results": []}"#, "no known format"),
        (r#"{"version": "1.0.0", "runs": []}"#, "2.1.0"),
        (r#"{"version": "2.1.0", "runs": [{"results": []}]}"#, "missing field `tool`"),
        (r#"{"findings": [{"claim": "x", "stanse": "refute"}]}"#, "did you mean `stance`"),
        (r#"{"findings": [{"claim": "x", "stance": "no"}]}"#, "confirm, refute"),
        (r#"{"findings": [{"claim": "x", "place": "a.py:9-3"}]}"#, "not a place"),
        (r#"{"findings": [{"place": "a.py:3"}]}"#, "no `claim`"),
    ] {
        let error = inspect(content, 2).to_string();
        assert!(error.contains(cause) && error.contains("report"), "{cause}: {error}");
    }
}

#[test]
fn files_as_people_and_models_save_them_read_like_clean_ones() {
    let clean = "{\"findings\": [\n{\"place\": \"a.py:3-4\", \"claim\": \"é\", \"stance\": \"refute\", \"cwe\": 95}]}\n";
    let expected = inspect(clean, 0);
    assert_eq!(expected["claims"][0]["place"], json!({"path": "a.py", "line": 3, "end_line": 4}));
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("```json\n{clean}```\n").into_bytes(),
        clean
            .replace("stance", "Stance")
            .replace("refute", "REFUTE")
            .replace("95", "\"CWE-95\"")
            .into_bytes(),
        utf16,
    ] {
        assert_eq!(inspect(saved, 0), expected);
    }
    let latin1 = b"<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='\xe9'><failure>a &lt; b</failure></testcase></testsuite>";
    assert_eq!(inspect(latin1, 0)["claims"][0]["message"], "the test é fails: a < b");
}

#[test]
fn a_report_that_is_not_whole_exits_with_1() {
    for report in ["<testsuite/>", r#"{"version": "2.1.0", "runs": []}"#] {
        assert_ne!(inspect(report, 1)["gaps"], json!([]));
    }
    assert_eq!(inspect("<testsuite><testcase name='a'><failure/></testcase></testsuite>", 0)["failed"], 1);
}

#[test]
fn rdjson_reads_as_one_document_or_by_lines() {
    let range = json!({"start": {"line": 3}, "end": {"line": 5, "column": 1}});
    let diagnostic =
        json!({"message": "m", "code": {"value": "G1"}, "location": {"path": "a.rs", "range": range}});
    let whole = inspect(
        json!({"source": {"name": "t"}, "severity": "ERROR", "diagnostics": [diagnostic]}).to_string(),
        0,
    );
    assert_eq!(
        (&whole["claims"][0]["level"], &whole["claims"][0]["place"]["end_line"]),
        (&json!("error"), &json!(4))
    );
    assert_eq!(
        column(&inspect(format!("{diagnostic}\n\n{diagnostic}\n"), 0)["claims"], "rule"),
        ["G1", "G1"]
    );
}

#[test]
fn a_suppressed_sarif_result_is_counted_but_claims_nothing() {
    let mut log: Value = serde_json::from_str(&sarif("t", &[("t-eval", "a%20b.py", 1, 1); 3])).unwrap();
    log["runs"][0]["results"][0]["suppressions"] = json!([{"kind": "inSource"}]);
    log["runs"][0]["results"][1]["suppressions"] = json!([{"kind": "external", "status": "rejected"}]);
    let read = inspect(log.to_string(), 0);
    assert_eq!([&read["results"], &read["inactive"], &read["claims"][0]["cwes"][0]], [3, 1, 95]);
    assert_eq!(read["claims"][1]["place"]["path"], "a b.py");
}
