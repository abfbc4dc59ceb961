//! Handoffs and expectations: read, verified, sealed, carried and compared.

use sameworld_handoff::author::{Successor, carry, seal};
use sameworld_handoff::diff::changes;
use sameworld_handoff::verify::{Code, Outside, verify, well_formed};
use sameworld_handoff::{Expectation, Json};

use crate::check::{halves, outcome, prints};

const OUTSIDE: Outside = Outside::Receipt { event: None };

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (text, expectation) = halves(text);
    let Some(document) = json(text) else { return false };
    let expectation = json(expectation).unwrap_or_default();
    let expectation = Expectation::read(&expectation).unwrap_or_default();
    let sealed = outcome(text, seal(document.clone(), Some("fuzz")));
    let Ok(handoff) = well_formed("input", &document).inspect_err(prints) else { return true };
    prints(&verify("input", &handoff, &expectation, OUTSIDE));
    assert!(changes(&handoff, &handoff).is_empty());
    outcome(text, carry(&handoff, &Successor { checkpoint: "next", ..Successor::default() }));
    if let Some(sealed) = &sealed {
        let sealed =
            well_formed("sealed", sealed).map_err(|report| report.as_error()).expect("the same shape");
        let report = verify("sealed", &sealed, &expectation, OUTSIDE);
        assert!(
            !report.failures().any(|it| matches!(it.code, Code::CheckpointMismatch | Code::SummaryMismatch))
        );
    }
    true
}

fn json(text: &str) -> Option<Json<'_>> {
    let theirs = serde_json::from_str::<serde_json::Value>(text);
    let parsed = Json::parse("input", text);
    if let (Err(error), Ok(_)) = (&parsed, &theirs) {
        assert!(error.message.contains("appears twice"), "serde_json reads it: {error}");
    }
    let json = outcome(text, parsed)?;
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
    for written in [json.canonical(), json.pretty()] {
        assert_eq!(Json::parse("written", &written).expect("its own text"), json);
    }
    // Only `-0` changes: it is the integer 0 here, and a float there.
    if let (Ok(theirs), false) = (theirs, text.contains("-0")) {
        assert_eq!(serde_json::from_str(&json.canonical()).ok(), Some(theirs));
    }
    Some(json)
}
