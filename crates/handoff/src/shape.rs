//! The fields of a handoff, as one table behind both the structure layer and the JSON Schema.

use sameworld_base::text::suggest;

use crate::VERSION;
use crate::json::{Digest, Json};
use crate::verify::{Code, Finding};

enum Shape {
    Version,
    /// Not empty. Lengths are for the schema alone: existing handoffs exceed them and verify.
    Name(usize),
    Text(usize),
    Digest,
    Flag,
    Binding,
    Pair,
    Anything,
    List(&'static Shape),
    Record(&'static [Field]),
    /// The schema states it, but existing handoffs may hold anything there and verify.
    Advised(&'static Shape),
}

struct Field {
    name: &'static str,
    is_required: bool,
    shape: Shape,
}

const fn must(name: &'static str, shape: Shape) -> Field {
    Field { name, is_required: true, shape }
}

const fn may(name: &'static str, shape: Shape) -> Field {
    Field { name, is_required: false, shape }
}

const ID: Shape = Shape::Name(256);
const STATEMENT: Shape = Shape::Name(4096);
const LABEL: Shape = Shape::Advised(&Shape::Text(128));
const REFERENCE: Shape = Shape::Advised(&Shape::Text(256));
const PARTY: Shape = Shape::Record(&[must("agent", ID), may("role", LABEL), may("run_id", REFERENCE)]);

const TASK: Shape = Shape::Record(&[
    must("task_id", ID),
    may("title", Shape::Advised(&Shape::Text(1024))),
    may("family", LABEL),
]);
const CHECKPOINT: Shape = Shape::Record(&[
    must("checkpoint_id", ID),
    must("state_digest", Shape::Digest),
    may("parent_checkpoint_id", REFERENCE),
]);
const OBJECT: Shape = Shape::Record(&[
    must("object_id", ID),
    must("kind", Shape::Name(128)),
    must("value", Shape::Anything),
    may("required", Shape::Flag),
    must("provenance", ID),
    may("supersedes", REFERENCE),
]);
const CONSTRAINT: Shape = Shape::Record(&[
    must("constraint_id", ID),
    must("statement", STATEMENT),
    must("binding", Shape::Binding),
    may("provenance", REFERENCE),
]);
const DECISION: Shape = Shape::Record(&[
    must("decision_id", ID),
    must("choice", STATEMENT),
    may("rationale", Shape::Advised(&Shape::Text(8192))),
    may("supersedes", REFERENCE),
    may("provenance", REFERENCE),
]);
const ISSUE: Shape = Shape::Record(&[
    must("issue_id", ID),
    must("statement", STATEMENT),
    may("blocking", Shape::Advised(&Shape::Flag)),
]);
const ARTIFACT: Shape =
    Shape::Record(&[must("path", Shape::Name(4096)), must("digest", Shape::Digest), may("role", LABEL)]);
const AUTHORITY: Shape =
    Shape::Record(&[must("authority_id", ID), must("encoding", ID), must("world_digest", Shape::Digest)]);
const RECEIPT: Shape = Shape::Record(&[
    must("receipt_id", ID),
    must("trust_root", Shape::Name(crate::limits::TRUST_ROOT_CHARS)),
    must("accepted", Shape::Flag),
    must("world_digest", Shape::Digest),
    may("findings", Shape::Advised(&Shape::List(&Shape::Text(crate::limits::RECEIPT_FINDING_CHARS)))),
]);
const PROVENANCE: Shape =
    Shape::Record(&[must("authority_root", ID), must("edges", Shape::List(&Shape::Pair))]);
const HANDOFF: Shape = Shape::Record(&[
    must("babel_handoff", Shape::Version),
    must("handoff_id", ID),
    must("task", TASK),
    must("producer", PARTY),
    may("consumer", PARTY),
    must("checkpoint", CHECKPOINT),
    must("objects", Shape::List(&OBJECT)),
    may("retained_constraints", Shape::List(&CONSTRAINT)),
    may("decisions", Shape::List(&DECISION)),
    may("unresolved", Shape::List(&ISSUE)),
    may("artifacts", Shape::List(&ARTIFACT)),
    must("provenance", PROVENANCE),
    may("aliases", Shape::List(&Shape::Pair)),
    may("summary", Shape::Record(&[must("text", Shape::Text(65536)), must("commitment", Shape::Digest)])),
    may("authorities", Shape::List(&AUTHORITY)),
    may("external_receipt", RECEIPT),
]);

/// The findings of the structure layer.
pub(crate) fn check(document: &Json) -> Vec<Finding> {
    let mut findings = Vec::new();
    match document.at("babel_handoff") {
        version if document.is_object() && version.text() != Some(VERSION) => {
            let problem = format!("expected the version \"{VERSION}\", found {}", version.preview());
            findings.push(Finding::at(Code::ContractVersionMismatch, "$.babel_handoff".into(), &problem));
        }
        _ => HANDOFF.check(document, &|| "$".to_owned(), &mut findings),
    }
    findings
}

pub fn schema() -> Json<'static> {
    let description = "What one agent passes to the next. To fit this schema is the first of eight checks.";
    HANDOFF
        .schema()
        .with("$schema", "https://json-schema.org/draft/2020-12/schema")
        .with("$id", "urn:babel-context-integrity:schema:babel-handoff:0.1")
        .with("title", "Babel Handoff Contract 0.1")
        .with("description", description)
}

impl Shape {
    /// `place` is spelled out only for a finding.
    fn check(&self, value: &Json, place: &dyn Fn() -> String, findings: &mut Vec<Finding>) {
        let is_name = |value: &Json| value.text().is_some_and(|text| !text.is_empty());
        let expected = match (self, value) {
            (Self::List(shape), Json::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    shape.check(item, &|| format!("{}[{index}]", place()), findings);
                }
                return;
            }
            (Self::Record(fields), Json::Object(_)) => return check_record(fields, value, place, findings),
            (Self::List(_), _) => "a list",
            (Self::Record(_), _) => "an object",
            (Self::Name(_), _) if !is_name(value) => "text that is not empty",
            (Self::Text(_), _) if value.text().is_none() => "text",
            (Self::Digest, _) if !value.text().is_some_and(Digest::is_well_formed) => {
                "`sha256:` and 64 lower-case hex digits"
            }
            (Self::Flag, _) if !matches!(value, Json::Bool(_)) => "true or false",
            (Self::Binding, _) if !matches!(value.text(), Some("MUST" | "SHOULD")) => {
                "\"MUST\" or \"SHOULD\""
            }
            (Self::Pair, _) if value.items().len() != 2 || !value.items().iter().all(is_name) => {
                "a list of two names"
            }
            _ => return,
        };
        let code = if matches!(self, Self::Digest) { Code::MalformedDigest } else { Code::SchemaViolation };
        findings.push(Finding::at(code, place(), &format!("expected {expected}, found {}", value.preview())));
    }

    fn schema(&self) -> Json<'static> {
        let of = |kind: &'static str| Json::object([("type", kind.into())]);
        let name = || of("string").with("minLength", 1);
        match self {
            Self::Version => Json::object([("const", VERSION.into())]),
            Self::Name(most) => name().with("maxLength", *most),
            Self::Text(most) => of("string").with("maxLength", *most),
            Self::Digest => of("string").with("pattern", "^sha256:[0-9a-f]{64}$"),
            Self::Flag => of("boolean"),
            Self::Binding => Json::object([("enum", Json::from_iter(["MUST", "SHOULD"]))]),
            Self::Pair => of("array")
                .with("prefixItems", Json::from_iter([name(), name()]))
                .with("minItems", 2)
                .with("maxItems", 2),
            Self::Anything => Json::object([]),
            Self::List(shape) => of("array").with("items", shape.schema()),
            Self::Advised(shape) => shape.schema(),
            Self::Record(fields) => {
                let required = fields.iter().filter(|field| field.is_required).map(|field| field.name);
                of("object")
                    .with("required", Json::from_iter(required))
                    .with("additionalProperties", false)
                    .with("properties", Json::object(fields.iter().map(|it| (it.name, it.shape.schema()))))
            }
        }
    }
}

fn check_record(fields: &[Field], record: &Json, place: &dyn Fn() -> String, findings: &mut Vec<Finding>) {
    let mut known = 0;
    for Field { name, is_required, shape } in fields {
        let value = record.get(name);
        known += usize::from(value.is_some());
        match value {
            Some(Json::Null) if *name == "authorities" => {}
            Some(value) => shape.check(value, &|| format!("{}.{name}", place()), findings),
            None if *is_required => {
                findings.push(Finding::at(Code::SchemaViolation, place(), &format!("`{name}` is missing")));
            }
            None => {}
        }
    }
    if known == record.members().len() {
        return;
    }
    for (name, _) in record.members().iter().filter(|(name, _)| fields.iter().all(|it| it.name != name)) {
        let hint = suggest(name, fields.iter().map(|field| field.name));
        let problem = format!("unknown field {}; {hint}", Json::from(&**name).preview());
        findings.push(Finding::at(Code::SchemaViolation, place(), &problem));
    }
}
