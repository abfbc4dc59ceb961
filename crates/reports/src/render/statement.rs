//! A receipt as an in-toto Statement v1 with the test-result predicate.

use sameworld_core::state::receipts::Receipt;
use sameworld_core::verdict::Status;
use serde_json::{Value, json};

use crate::report::{Outcome, Test};

pub fn statement(receipt: &Receipt, tests: &[Test]) -> Value {
    let named =
        |outcome| Vec::from_iter(tests.iter().filter(|test| test.outcome == outcome).map(|test| &test.id));
    let Receipt { source, tree, command, tools, ruleset, contracts, agent, time, exit, seq, .. } = receipt;
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "tree", "digest": {"gitTree": tree}}],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": if receipt.status == Status::Verified { "PASSED" } else { "FAILED" },
            "configuration": [{
                "name": source,
                "uri": format!("sameworld:{source}"),
                "annotations": {
                    "receipt": seq,
                    "command": command,
                    "tools": tools,
                    "ruleset": ruleset,
                    "contracts": contracts,
                    "agent": agent,
                    "time": time,
                    "exit": exit,
                    "reportSha256": receipt.report.as_ref().map(|report| &report.sha256),
                },
            }],
            "passedTests": named(Outcome::Passed),
            "warnedTests": named(Outcome::Skipped),
            "failedTests": named(Outcome::Failed),
        },
    })
}
