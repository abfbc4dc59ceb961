//! SARIF, JUnit XML, rdjson and findings.

use sameworld_reports::limits::MESSAGE_CHARS;
use sameworld_reports::read;
use sameworld_reports::report::Counts;

use crate::check::{outcome, prints, storage};

pub fn run(input: &[u8]) -> bool {
    let Some(report) = outcome(&String::from_utf8_lossy(input), read("input", input, None)) else {
        return false;
    };
    prints(&report);
    match report.counts {
        Counts::Results { results, inactive } => assert_eq!(results - inactive, report.claims.len()),
        Counts::Tests(counts) => {
            assert_eq!(counts.tests, report.tests.len());
            assert!(counts.passed + counts.failed <= counts.tests);
            assert_eq!(counts.failed > 0, report.has_flaws());
        }
    }
    for claim in &report.claims {
        assert!(claim.message.chars().count() <= MESSAGE_CHARS + 1);
        assert_eq!(storage(&claim.place), claim.place);
    }
    true
}
