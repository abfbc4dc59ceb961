//! Takes secrets out of a report, and leaves what it finds as it was.

use sameworld_core::secrets::Secrets;
use sameworld_reports::report::Report;

/// For a report that is sent to a server, which does not know its sender's secrets. A bad one stays as it is.
pub fn without_secrets(secrets: &Secrets, bytes: Vec<u8>) -> Vec<u8> {
    match sameworld_reports::read("", &bytes, None) {
        Ok(report) => mask_report(secrets, bytes, report).0,
        Err(_) => bytes,
    }
}

/// `report` is what `bytes` say. Returns both, masked.
pub(super) fn mask_report(secrets: &Secrets, bytes: Vec<u8>, report: Report) -> (Vec<u8>, Report) {
    let text = sameworld_reports::to_utf8("", &bytes);
    let plain = text.as_ref().map_or(&bytes[..], String::as_bytes);
    let without = |secrets: &Secrets| {
        let masked = secrets.mask_bytes(plain);
        if masked == plain {
            return Masked::Unchanged;
        }
        match sameworld_reports::read("", &masked, Some(report.format)) {
            Ok(again) if finds_the_same(&report, &again) => Masked::Changed(masked, Box::new(again)),
            _ => Masked::Spoiled,
        }
    };
    let masked = match without(secrets) {
        // A value that is a word of the format, or a part of a file's name, is no secret in this report.
        Masked::Spoiled => without(&secrets.only(|one| !matches!(without(one), Masked::Spoiled))),
        masked => masked,
    };
    match masked {
        Masked::Changed(bytes, report) => (bytes, *report),
        Masked::Unchanged | Masked::Spoiled => (bytes, report),
    }
}

enum Masked {
    Unchanged,
    Changed(Vec<u8>, Box<Report>),
    Spoiled,
}

fn finds_the_same(before: &Report, after: &Report) -> bool {
    let gist = |report: &Report| {
        let claims = report.claims.iter().map(|it| (it.place.clone(), it.level, it.stance, it.cwes.clone()));
        let outcomes = report.tests.iter().map(|test| test.outcome);
        (Vec::from_iter(claims), Vec::from_iter(outcomes), report.gaps.len(), report.label.clone())
    };
    gist(before) == gist(after)
}
