//! SARIF 2.1.0. Only a confirmed finding has the kind `fail`, so no viewer shows another as settled.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::arbitration::{Arbitration, Finding, Outcome, SourceStatus, Standing};
use crate::report::Place;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path as SARIF spells it.
pub fn uri(path: &[u8]) -> String {
    percent_encode(path, ESCAPED).to_string()
}

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    #[serde(flatten)]
    head: Value,
    #[serde(serialize_with = "results")]
    results: &'a [Finding],
}

pub fn sarif(arbitration: &Arbitration) -> impl Serialize {
    let notification = |report: &SourceStatus| {
        let text = format!("{}: {}", report.source, Vec::from_iter(report.remarks()).join("; "));
        json!({"level": "error", "message": {"text": text}})
    };
    let faulty = arbitration.reports.iter().filter(|report| !report.is_whole());
    let head = json!({
        "invocations": [{
            "executionSuccessful": matches!(arbitration.outcome, Outcome::Clean | Outcome::Findings),
            "toolExecutionNotifications": Vec::from_iter(faulty.map(notification)),
        }],
        "properties": {"tree": arbitration.tree, "consistency": arbitration.consistency},
    });
    let tool = json!({"driver": {"name": "sameworld", "version": env!("CARGO_PKG_VERSION")}});
    let runs = [Run { tool, head, results: &arbitration.findings }];
    Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs }
}

/// One at a time, since there may be very many.
fn results<S: Serializer>(findings: &&[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(result))
}

fn result(finding: &Finding) -> Value {
    let (kind, level) = match finding.status {
        Standing::Confirmed => ("fail", finding.level.as_str()),
        Standing::Disputed | Standing::Open => ("review", "none"),
        Standing::Refuted => ("pass", "none"),
    };
    let cwe = finding.cwes.first().map(|cwe| format!("CWE-{cwe}"));
    json!({
        "ruleId": finding.rule.clone().or(cwe).unwrap_or_else(|| "finding".to_owned()),
        "kind": kind,
        "level": level,
        "message": {"text": finding.message},
        "locations": Vec::from_iter(finding.place.iter().map(location)),
        "partialFingerprints": {"sameworld/v1": finding.id},
        "properties": {
            "tags": Vec::from_iter(finding.cwes.iter().map(|cwe| format!("external/cwe/cwe-{cwe}"))),
            "status": finding.status,
            "confidence": finding.confidence,
            "reason": finding.reason,
            "sources": finding.sources,
            "disputes": finding.disputes,
        },
    })
}

fn location(place: &Place) -> Value {
    let mut physical = json!({"artifactLocation": {"uri": uri(place.path.as_bytes())}});
    if let Some((first, last)) = place.lines {
        physical["region"] = json!({"startLine": first, "endLine": last});
    }
    json!({"physicalLocation": physical})
}
