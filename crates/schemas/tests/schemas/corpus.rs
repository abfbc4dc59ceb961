//! The test pairs of OpenAPITools/openapi-diff, read in place.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use sameworld_schemas::{Format, detect, read};
use serde_json::Value;

use crate::{Verdict, judge};

/// Marked compatible there, breaking here. `docs/schemas.md` says why.
const DIFFERENCES: &[&str] = &["bc_response_minlength_changed_but_compatible.yaml"];

#[test]
#[ignore = "needs ../shared/corpus"]
fn agrees_with_openapi_diff() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/openapi");
    if !folder.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", folder.display());
        return println!("skipped: {} is missing", folder.display());
    }
    let load = |path: &str| fs::read_to_string(folder.join(path)).ok();
    let schema = |path: &str| {
        let text = load(path).unwrap();
        assert_eq!(detect(path, &text), Some(Format::OpenApi), "{path}");
        read(Format::OpenApi, path, &text, &load).unwrap()
    };
    let pairs: Vec<Value> = serde_json::from_str(&load("expected.json").unwrap()).unwrap();
    let (mut counts, mut differences) = (BTreeMap::new(), Vec::new());
    for pair in &pairs {
        let [old, new, marked] = ["old", "new", "verdict"].map(|key| pair[key].as_str().unwrap());
        let verdict = judge(&schema(old), &schema(new));
        *counts.entry(format!("{marked}, here {verdict:?}")).or_insert(0) += 1;
        match (marked, verdict) {
            ("breaking" | "breaking_when_rule_enabled", Verdict::Breaking) => {}
            ("compatible", Verdict::Compatible | Verdict::Unchanged) | ("unchanged", Verdict::Unchanged) => {}
            ("breaking_when_rule_enabled", _) => println!("{new} is {verdict:?} here"),
            _ => differences.push(new),
        }
    }
    println!("{counts:#?}");
    assert_eq!(differences, DIFFERENCES);
}
