//! These run on test threads, whose stacks have 2 MB.

use sameworld_schemas::Format::{JsonSchema, OpenApi, Protobuf};
use sameworld_schemas::{compare, detect, limits, may_be_schema, read};

use crate::Verdict::{Breaking, Compatible};
use crate::{expect, try_read};

#[test]
fn schemas_are_told_from_other_files() {
    for (path, text, format) in [
        ("package.json", r#"{"type": "module", "dependencies": {"openapi": "3.0.0"}}"#, None),
        ("a.json", r#"{"$schema": "https://example.invalid/tool.json", "properties": {}}"#, None),
        ("a.yaml", "openapi: 3.0.0\noutput: client", None),
        ("a.yaml", "swagger: '2.0'\npaths: {}", None),
        ("a.yml", "\u{feff}# API\r\n---\r\nopenapi: '3.0.0'\r\npaths: [", Some(OpenApi)),
        ("a.json", r#"{"info": {"title": "}"}, "openapi": "3.1.0", "paths": {"#, Some(OpenApi)),
        ("a.json", r#"{"$schema": "http://json-schema.org/draft-07/schema#", "#, Some(JsonSchema)),
        ("a.schema.json", r#"{"type": "string"}"#, Some(JsonSchema)),
        ("a.yaml", "type: object\nproperties: {}", Some(JsonSchema)),
        ("A.PROTO", "message {", Some(Protobuf)),
    ] {
        assert!(may_be_schema(path));
        assert_eq!(detect(path, text), format, "{text}");
    }
    assert!(!may_be_schema("json.rs"));
}

#[test]
fn errors_name_the_file_the_place_and_the_cause() {
    for (format, path, text, start, cause) in [
        (JsonSchema, "a.json", "{\n\"é\": }", "a.json:2:", "expected value"),
        (JsonSchema, "a.json", "", "a.json:1:1", "JSON"),
        (JsonSchema, "a.yaml", "a: 1\nb: c: d", "a.yaml:2:", "YAML"),
        (JsonSchema, "a.yaml", "a: 1\na: 2", "a.yaml:2:1", "twice"),
        (JsonSchema, "a.yaml", "a: &a [*a]", "a.yaml:1:", "alias"),
        (JsonSchema, "a.yaml", "a: {[b]: c}", "a.yaml:1:", "a key is a list"),
        (JsonSchema, "a.yaml", "items:\n  $ref: '#/nope'", "a.yaml:2:10", "leads nowhere"),
        (JsonSchema, "d/a.yaml", "$ref: b.yaml", "d/a.yaml:1:7", "no file d/b.yaml"),
        (JsonSchema, "a.yaml", "$ref: '#'", "a.yaml:1:8", "circle"),
        (OpenApi, "a.yaml", "openapi: 2.0", "a.yaml:1:1", "not OpenAPI 3"),
        (OpenApi, "a.yaml", "openapi: 3.0.0\npaths: []", "a.yaml:2:1", "must be a map"),
        (Protobuf, "a.proto", "message M {\n  int32 = 1; }", "a.proto:2:", "expected"),
        (Protobuf, "a.proto", "message M {\n  optional N n = 1; }", "a.proto:2:12", "not declared"),
    ] {
        let error = read(format, path, text, &|_| None).unwrap_err().to_string();
        assert!(error.starts_with(start) && error.contains(cause), "{text}: {error}");
    }
    assert!(compare(&try_read(JsonSchema, "{}").unwrap(), &try_read(Protobuf, "").unwrap()).is_err());
    let unknown = try_read(JsonSchema, "maxLenght: 3").unwrap().not_established();
    assert_eq!(unknown, ["api.yaml: the keyword `maxLenght` is not understood"]);
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

/// Definitions that each lead to the next through `step`, in which `NEXT` stands for the reference.
fn ladder(step: &str, last: &str, length: usize) -> String {
    let rung = |at: usize| {
        format!("  d{at}: {}\n", step.replace("NEXT", &format!("{{$ref: '#/x-all/d{}'}}", at + 1)))
    };
    format!("$ref: '#/x-all/d0'\nx-all:\n{}  d{length}: {last}", (0..length).map(rung).collect::<String>())
}

#[test]
fn limits_give_errors() {
    let bomb: String = (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect();
    for (format, text, cause) in [
        (JsonSchema, format!("a0: &a0 x\n{bomb}"), "aliases expand"),
        (JsonSchema, nested("{\"items\":", "{}", "}", 50_000), "cannot read"),
        (JsonSchema, nested("- ", "a", "", 50_000), "nested more than"),
        (JsonSchema, " ".repeat(limits::FILE_BYTES + 1), "larger than"),
        (JsonSchema, ladder("NEXT", "{}", 100), "more than 64"),
        (
            JsonSchema,
            ladder("{oneOf: [{minimum: 1, allOf: [NEXT]}, {maximum: 1, allOf: [NEXT]}]}", "{}", 40),
            "too intricate",
        ),
        (Protobuf, nested("message M {", "", "}", 50_000), "cannot read"),
        (
            Protobuf,
            format!("message M {{ {} }}", nested("oneof o { group G = 1 {", "", "}}", 10_000)),
            "cannot read",
        ),
    ] {
        let error = try_read(format, &text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let endless = read(JsonSchema, "a", "items: {$ref: a0}", &|path| {
        Some(format!("items: {{$ref: a{}}}", path[1..].parse::<usize>().unwrap() + 1))
    });
    assert!(endless.unwrap_err().message.contains("more than 4096 files"));
}

#[test]
fn deep_and_wide_schemas_get_right_results() {
    let builds: [fn(&str) -> String; 4] = [
        |last| nested("{items: ", last, "}", limits::NESTING - 1),
        |last| ladder("{items: NEXT}", last, 5_000),
        |last| ladder("{properties: {a: NEXT, b: NEXT, top: {$ref: '#'}}}", last, 100),
        |last| ladder("{allOf: [NEXT, NEXT]}", last, 100),
    ];
    for build in builds {
        let (narrow, wide) = (build("{type: integer}"), build("{type: number}"));
        expect(JsonSchema, &narrow, &wide, Compatible);
        expect(JsonSchema, &wide, &narrow, Breaking);
    }
    try_read(Protobuf, &nested("message M {", "", "}", 31)).unwrap();
    try_read(Protobuf, &format!("option (a) = {};", nested("{a: ", "1", "}", 50_000))).ok();
}
