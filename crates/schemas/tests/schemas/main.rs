#![cfg(test)]

mod bad_input;
mod corpus;
mod json_schema;
mod openapi;
mod protobuf;

use sameworld_base::Result;
use sameworld_schemas::{Change, Format, Schema, compare, read};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Unchanged,
    Compatible,
    Breaking,
}

fn try_read(format: Format, text: &str) -> Result<Schema> {
    read(format, if format == Format::Protobuf { "api.proto" } else { "api.yaml" }, text, &|_| None)
}

fn changes(format: Format, old: &str, new: &str) -> Vec<Change> {
    compare(&try_read(format, old).unwrap(), &try_read(format, new).unwrap()).unwrap()
}

/// Also checks that the signatures agree with the changes.
fn judge(old: &Schema, new: &Schema) -> Verdict {
    let (changes, before, after) = (compare(old, new).unwrap(), old.signatures(), new.signatures());
    assert_eq!(changes.is_empty(), before == after, "{changes:?}");
    assert!(
        changes.iter().all(|change| before.contains_key(&change.name) || after.contains_key(&change.name))
    );
    match changes.iter().map(|change| change.breaking).max() {
        None => Verdict::Unchanged,
        Some(false) => Verdict::Compatible,
        Some(true) => Verdict::Breaking,
    }
}

#[track_caller]
fn expect(format: Format, old: &str, new: &str, verdict: Verdict) {
    let found = judge(&try_read(format, old).unwrap(), &try_read(format, new).unwrap());
    assert_eq!(found, verdict, "\n{old}\n{new}\n{:#?}", changes(format, old, new));
}

/// Each row is an old version, a breaking one and its harmless twin.
fn expect_twins(format: Format, wrap: impl Fn(&str) -> String, rows: &[[&str; 3]]) {
    for [old, breaking, harmless] in rows {
        expect(format, &wrap(old), &wrap(breaking), Verdict::Breaking);
        expect(format, &wrap(old), &wrap(harmless), Verdict::Compatible);
    }
}
