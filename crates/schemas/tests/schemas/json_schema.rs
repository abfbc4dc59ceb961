use sameworld_schemas::Format::JsonSchema;

use crate::Verdict::{Breaking, Compatible, Unchanged};
use crate::{changes, expect, expect_twins, try_read};

/// Each row is a schema and one that allows more.
pub const NARROW_AND_WIDE: &[[&str; 2]] = &[
    ["{type: integer}", "{type: number}"],
    ["{type: string}", "{type: [string, 'null']}"],
    ["{type: string}", "{type: string, nullable: true}"],
    ["{type: string}", "{anyOf: [{type: string}, {type: 'null'}]}"],
    ["{type: [string, integer]}", "{oneOf: [{type: string}, {type: number}]}"],
    ["{enum: [a]}", "{enum: [a, b]}"],
    ["{enum: [a, b]}", "{oneOf: [{const: a}, {const: b}, {const: c}]}"],
    ["{enum: [a, b]}", "{type: string, maxLength: 3}"],
    ["{minimum: 2}", "{minimum: 1}"],
    ["{exclusiveMaximum: 2}", "{maximum: 2}"],
    ["{maxLength: 2}", "{}"],
    ["{minItems: 2}", "{minItems: 1}"],
    ["{maxProperties: 2}", "{maxProperties: 3}"],
    ["{multipleOf: 0.3}", "{multipleOf: 0.1}"],
    ["{pattern: a}", "{}"],
    ["{format: uuid}", "{}"],
    ["{uniqueItems: true}", "{uniqueItems: false}"],
    ["{required: [a]}", "{required: []}"],
    ["{items: {type: string}}", "{items: true}"],
    ["{prefixItems: [{type: integer}]}", "{prefixItems: [{type: number}]}"],
    ["{additionalProperties: {type: integer}}", "{additionalProperties: {type: number}}"],
    ["{patternProperties: {a: {maxLength: 1}}}", "{patternProperties: {a: {maxLength: 2}}}"],
    ["{propertyNames: {maxLength: 1}}", "{}"],
    ["{dependentRequired: {a: [b]}}", "{}"],
    ["{not: {enum: [a, b]}}", "{not: {enum: [a]}}"],
    ["{contains: {type: integer}}", "{contains: {type: number}}"],
    ["{if: {required: [a]}, then: {required: [b]}}", "{if: {required: [a]}, then: {}}"],
    ["{allOf: [{minimum: 1}, {minimum: 5}]}", "{minimum: 2}"],
    [
        "{anyOf: [{required: [a]}, {required: [b]}]}",
        "{anyOf: [{required: [a]}, {required: [b]}, {required: [c]}]}",
    ],
    ["{oneOf: [{minimum: 1}, {maximum: 5}]}", "{anyOf: [{minimum: 1}, {maximum: 5}]}"],
];

#[test]
fn a_schema_breaks_when_it_rejects_what_it_accepted() {
    for [narrow, wide] in NARROW_AND_WIDE {
        expect(JsonSchema, wide, narrow, Breaking);
        expect(JsonSchema, narrow, wide, Compatible);
    }
}

#[test]
fn properties_and_definitions() {
    expect_twins(
        JsonSchema,
        str::to_owned,
        &[
            ["properties: {a: {}}", "properties: {}", "properties: {a: {}, b: {type: string}}"],
            [
                "properties: {a: {}}",
                "{properties: {a: {}}, additionalProperties: false}",
                "properties: {a: {default: 1}}",
            ],
            ["$defs: {A: {type: string}}", "$defs: {}", "$defs: {B: {type: string}}"],
            [
                "{items: {$ref: '#/$defs/A'}, $defs: {A: {type: string}}}",
                "items: {type: integer}",
                "items: {type: string}",
            ],
            [
                "properties: {n: {maximum: 2}, next: {$ref: '#'}}",
                "properties: {n: {maximum: 2}, next: {properties: {n: {maximum: 1}, next: {$ref: '#'}}}}",
                "properties: {n: {maximum: 3}, next: {$ref: '#'}}",
            ],
        ],
    );
}

#[test]
fn spelling_is_no_change() {
    for [old, new] in [
        ["{type: string, title: A, examples: [a], x-note: 1} # why", r#"{"type": ["string"]}"#],
        ["{enum: [1, b], required: [a, b]}", r#"{"required": ["b", "a"], "enum": ["b", 1.0]}"#],
        ["{type: integer, minimum: 0, exclusiveMinimum: true}", "{type: integer, minimum: 1}"],
        ["allOf: [{required: [a]}, {required: [b]}]", "{required: [a, b], additionalProperties: {}}"],
        ["oneOf: [{type: string}, {type: array}]", "oneOf: [{type: array}, {type: string}]"],
        ["items: {$ref: '#'}", "items: {items: {items: {$ref: '#'}}}"],
        ["{$anchor: top, items: {$ref: '#top'}}", "{$id: 'urn:a', items: {$ref: 'urn:a#'}}"],
        [
            "{x-a: &a {type: string}, items: {<<: *a}}",
            "{x-a/b c: {type: string}, items: {$ref: '#/x-a~1b%20c'}}",
        ],
    ] {
        expect(JsonSchema, old, new, Unchanged);
    }
}

#[test]
fn a_recursive_signature_ignores_the_rest_of_the_file() {
    let alone = "$defs:\n  A: {items: {items: {$ref: '#/$defs/A'}, minItems: 1}}\n";
    let beside =
        format!("{alone}  B: {{items: {{items: {{items: {{items: {{$ref: '#/$defs/B'}}}}}}}}, maxItems: 1}}");
    let signature = |text| try_read(JsonSchema, text).unwrap().signatures()["A"].clone();
    assert_eq!(signature(alone), signature(&beside));
}

#[test]
fn a_property_may_be_named_like_an_annotation() {
    let found = changes(
        JsonSchema,
        "properties: {title: {items: {}}}",
        "properties: {title: {items: {maxLength: 3}}}",
    );
    assert_eq!(found[0].message, "(root): title[]: maxLength changed from none to 3");
}
