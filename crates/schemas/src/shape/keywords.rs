//! Merges the keywords of schemas that apply together into one set of facts and links.

use std::collections::BTreeMap;

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use serde_json::Value;

use super::{Bound, Facts, Link, Measure, Types};
use crate::files::{Files, Node};

/// Keywords that only describe, name or store schemas.
const ANNOTATIONS: &[&str] = &[
    "$anchor",
    "$comment",
    "$defs",
    "$dynamicAnchor",
    "$id",
    "$recursiveAnchor",
    "$schema",
    "$vocabulary",
    "definitions",
    "description",
    "enumDescriptions",
    "example",
    "examples",
    "externalDocs",
    "id",
    "markdownDescription",
    "markdownEnumDescriptions",
    "summary",
    "title",
];

/// Keywords that are read with another one, or by the builder.
const READ_ELSEWHERE: &[&str] = &[
    "$ref",
    "additionalItems",
    "allOf",
    "anyOf",
    "contains",
    "discriminator",
    "else",
    "if",
    "maxContains",
    "minContains",
    "not",
    "nullable",
    "oneOf",
    "readOnly",
    "then",
    "writeOnly",
];

fn is_annotation(keyword: &str) -> bool {
    keyword.starts_with("x-") || ANNOTATIONS.contains(&keyword)
}

/// Whether a schema has more to say than that others apply.
pub fn says_something(node: Node<'_>) -> bool {
    node.value == &Value::Bool(false)
        || node.entries().any(|(keyword, _)| !is_annotation(keyword) && !matches!(keyword, "$ref" | "allOf"))
}

#[derive(Default)]
pub struct Merged<'a> {
    pub facts: Facts,
    pub links: BTreeMap<Link, Vec<Node<'a>>>,
    nullable: bool,
}

impl<'a> Merged<'a> {
    pub fn of(files: &Files<'a>, schemas: &[Node<'a>]) -> Result<Self> {
        let mut merged = Self::default();
        for &schema in schemas {
            if schema.value == &Value::Bool(false) {
                merged.facts.types = Types::NONE;
            }
            // OpenAPI 3.0 has no other way to make a referenced schema nullable than to wrap it.
            let wraps = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some());
            merged.nullable |= wraps && schema.is_set("nullable");
            for (keyword, node) in schema.entries().filter(|(keyword, _)| !is_annotation(keyword)) {
                files.work.spend_on(keyword)?;
                if merged.add_link(files, schema, keyword, node)? {
                    continue;
                }
                let written = node.value.to_string();
                files.work.spend_on(&written)?;
                if merged.add_fact(schema, keyword, node).is_none() {
                    let what = match keyword {
                        "type" => format!("the type {written} is not understood"),
                        _ => format!("the keyword `{keyword}` is not understood"),
                    };
                    files.cannot_establish(schema.path(), &what);
                    let is_reference = keyword.ends_with("Ref");
                    let set = if is_reference { &mut merged.facts.unseen } else { &mut merged.facts.remarks };
                    set.insert(format!("{keyword} {written}"));
                }
            }
        }
        merged.simplify();
        Ok(merged)
    }

    fn add_link(
        &mut self,
        files: &Files<'a>,
        schema: Node<'a>,
        keyword: &str,
        node: Node<'a>,
    ) -> Result<bool> {
        let named =
            |link: fn(String) -> Link| node.entries().map(|(name, node)| (link(name.into()), node)).collect();
        let links: Vec<(Link, Node<'a>)> = match keyword {
            "properties" => named(Link::Property),
            "patternProperties" => named(Link::PropertiesMatching),
            "additionalProperties" | "unevaluatedProperties" => vec![(Link::OtherProperties, node)],
            "propertyNames" => vec![(Link::PropertyNames, node)],
            "items" | "prefixItems" if node.value.is_array() => {
                let rest = schema.get("additionalItems").map(|rest| (Link::Items, rest));
                node.items().enumerate().map(|(at, item)| (Link::Position(at), item)).chain(rest).collect()
            }
            "items" => vec![(Link::Items, node)],
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                for (name, others) in node.entries() {
                    for other in others.items() {
                        let rule = format!("the rule that {name:?} needs {}", other.value);
                        files.work.spend_on(&rule)?;
                        self.facts.rules.insert((Types::OBJECT, rule));
                    }
                }
                named(Link::WhenPresent)
            }
            _ => return Ok(READ_ELSEWHERE.contains(&keyword)),
        };
        for (link, node) in links {
            self.links.entry(link).or_default().push(node);
        }
        Ok(true)
    }

    /// `None` for a keyword, or a value of one, that is not understood.
    fn add_fact(&mut self, schema: Node<'a>, keyword: &str, node: Node<'a>) -> Option<()> {
        let (facts, value) = (&mut self.facts, node.value);
        let nullable = schema.is_set("nullable");
        match keyword {
            "type" => {
                let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let null = if nullable { Types::NULL } else { Types::NONE };
                facts.types =
                    facts.types & names.iter().try_fold(null, |all, name| Some(all | Types::named(name)?))?;
            }
            "enum" | "const" => {
                let listed = if keyword == "enum" { value.as_array()? } else { std::slice::from_ref(value) };
                let allowed = listed.iter().cloned().chain(nullable.then_some(Value::Null));
                let is_allowed = |json: &String| facts.values.as_ref().is_none_or(|it| it.contains_key(json));
                let allowed = allowed.map(|value| (value.to_string(), value));
                facts.values = Some(allowed.filter(|(json, _)| is_allowed(json)).gather());
            }
            "required" => {
                let text = |name: &Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
                facts.required.extend(value.as_array()?.iter().map(text));
            }
            "format" => drop(facts.formats.insert(value.as_str()?.to_owned())),
            "multipleOf" => drop(facts.multiples.insert(value.as_f64()?.to_string())),
            "pattern" | "contentEncoding" | "contentMediaType" => {
                facts.rules.insert((Types::STRING, format!("{keyword} {value}")));
            }
            "uniqueItems" => facts.rules.extend(value.as_bool()?.then(|| (Types::ARRAY, keyword.to_owned()))),
            "deprecated" => facts.remarks.extend(value.as_bool()?.then(|| "the deprecation".to_owned())),
            "default" => drop(facts.remarks.insert(format!("the default {value}"))),
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => {}
            _ => {
                let measure = Measure::named(keyword)?;
                let exclusive = match keyword {
                    "minimum" => schema.is_set("exclusiveMinimum"),
                    "maximum" => schema.is_set("exclusiveMaximum"),
                    _ => keyword != measure.keyword,
                };
                let bound = Bound { limit: value.as_f64()?, exclusive };
                let kept = facts.bounds.entry(measure).or_insert(bound);
                if measure.strictness(bound) > measure.strictness(*kept) {
                    *kept = bound;
                }
            }
        }
        Some(())
    }

    /// Leaves one spelling for each meaning.
    fn simplify(&mut self) {
        let facts = &mut self.facts;
        if self.nullable {
            facts.types = facts.types | Types::NULL;
            facts.values.iter_mut().for_each(|values| drop(values.insert("null".into(), Value::Null)));
        }
        if let Some(values) = &mut facts.values {
            values.retain(|_, value| facts.types.includes(Types::of(value)));
            facts.types = values.values().fold(Types::NONE, |all, value| all | Types::of(value));
        }
        let types = facts.types;
        facts.rules.retain(|(about, _)| about.overlaps(types));
        facts.required.retain(|_| types.overlaps(Types::OBJECT));
        facts.bounds.retain(|measure, bound| {
            if !(measure.types & types).includes(Types::NUMBER) {
                *bound = measure.rounded(*bound);
            }
            let is_idle = measure.types != Types::NUMBER && measure.is_lower() && bound.limit <= 0.0;
            measure.types.overlaps(types) && !is_idle
        });
        self.links.retain(|link, _| link.types().overlaps(types));
    }
}

impl Link {
    /// The types of value that the link says something about.
    pub(super) fn types(&self) -> Types {
        match self {
            Self::Position(_) | Self::Items | Self::Contains => Types::ARRAY,
            Self::Not | Self::If | Self::Then | Self::Else => Types::ALL,
            _ => Types::OBJECT,
        }
    }
}

/// One step of a path such as `.pets[].name`.
impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Property(name) => write!(f, ".{name}"),
            Self::PropertiesMatching(pattern) => write!(f, "(properties matching {pattern})"),
            Self::OtherProperties => f.write_str("(other properties)"),
            Self::PropertyNames => f.write_str("(property names)"),
            Self::WhenPresent(name) => write!(f, "(with {name})"),
            Self::Position(at) => write!(f, "[{at}]"),
            Self::Items => f.write_str("[]"),
            Self::Variant(tag) => write!(f, "(variant {tag})"),
            Self::Not => f.write_str("(not)"),
            Self::Contains => f.write_str("(contains)"),
            Self::If => f.write_str("(if)"),
            Self::Then => f.write_str("(then)"),
            Self::Else => f.write_str("(else)"),
        }
    }
}
