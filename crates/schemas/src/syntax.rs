//! Turns JSON and YAML into the same values.

use std::collections::HashMap;

use sameworld_base::error::Place;
use sameworld_base::text::line_start;
use sameworld_base::{Error, Result};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use serde_json::{Map, Value};

use crate::limits;

pub fn parse(file: &str, text: &str) -> Result<Value> {
    let path = file.to_ascii_lowercase();
    let as_json = || serde_json::from_str::<Value>(text);
    let mut value = match path.ends_with(".json") {
        true => as_json().map_err(|error| json_error(file, text, &error))?,
        false => as_json().or_else(|_| parse_yaml(file, text))?,
    };
    unify_numbers(&mut value);
    Ok(value)
}

fn too_deep() -> String {
    format!("it is nested more than {} deep", limits::NESTING)
}

fn json_error(file: &str, text: &str, error: &serde_json::Error) -> Error {
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    let cause = cause.replace("recursion limit exceeded", &too_deep());
    Error::input(format!("cannot read this JSON: {cause}")).at(Place::of_json_error(file, text, error))
}

/// `1.0` and `1` are one number.
fn unify_numbers(value: &mut Value) {
    const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(unify_numbers),
        Value::Object(entries) => entries.values_mut().for_each(unify_numbers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < LARGEST_EXACT) {
                *value = Value::from(whole as i64);
            }
        }
    }
}

pub fn parse_yaml(file: &str, text: &str) -> Result<Value> {
    let blame = |cause: &str, marker: &Marker| {
        let start = line_start(text, marker.line());
        let at = start + text[start..].chars().take(marker.col()).map(char::len_utf8).sum::<usize>();
        Error::input(format!("cannot read this YAML: {cause}")).at(Place::new(file, text, at..at + 1))
    };
    let mut builder = Builder::default();
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| blame(error.info(), error.marker()))?;
        builder.take(event).map_err(|cause| blame(&cause, &span.start))?;
    }
    Ok(builder.root.unwrap_or_default())
}

/// A value, with what a copy of it would cost.
#[derive(Clone)]
struct Measured {
    value: Value,
    bytes: usize,
    depth: usize,
}

/// A list or a map whose end has not come yet.
struct Open {
    built: Measured,
    anchor: usize,
    key: Option<String>,
}

/// Builds from events with a stack of its own, so that depth is refused before it does harm.
#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    copied_bytes: usize,
    root: Option<Value>,
}

type Built = std::result::Result<(), String>;

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Built {
        match event {
            Event::SequenceStart(anchor, _) => self.start(Value::Array(Vec::new()), anchor),
            Event::MappingStart(anchor, _) => self.start(Value::Object(Map::new()), anchor),
            Event::SequenceEnd | Event::MappingEnd => self.end(),
            Event::Scalar(text, style, anchor, tag) => {
                // Keys stay as written, so an unquoted status code is text like a quoted one.
                let is_key = self.open.last().is_some_and(|o| o.built.value.is_object() && o.key.is_none());
                let is_text = is_key || style != ScalarStyle::Plain || tag.is_some_and(|t| t.suffix == "str");
                let value = if is_text { Value::from(&*text) } else { plain_scalar(&text) };
                self.add(Measured { value, bytes: size_of::<Value>() + text.len(), depth: 0 }, anchor)
            }
            Event::Alias(anchor) => {
                let copy = self.anchors.get(&anchor).ok_or("an alias is inside its own anchor")?.clone();
                self.count_copy(&copy)?;
                self.add(copy, 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, value: Value, anchor: usize) -> Built {
        let built = Measured { value, bytes: size_of::<Value>(), depth: 1 };
        self.open.push(Open { built, anchor, key: None });
        if self.open.len() > limits::NESTING { Err(too_deep()) } else { Ok(()) }
    }

    fn end(&mut self) -> Built {
        let Some(Open { mut built, anchor, .. }) = self.open.pop() else { return Ok(()) };
        if let Value::Object(entries) = &mut built.value
            && let Some(merged) = entries.remove("<<")
        {
            let sources = if let Value::Array(sources) = merged { sources } else { vec![merged] };
            for source in sources {
                let Value::Object(source) = source else { return Err("`<<` takes only maps".into()) };
                for (key, value) in source {
                    entries.entry(key).or_insert(value);
                }
            }
        }
        self.add(built, anchor)
    }

    fn count_copy(&mut self, copy: &Measured) -> Built {
        self.copied_bytes += copy.bytes;
        if self.copied_bytes > limits::ALIAS_BYTES {
            return Err(format!("its aliases expand to more than {} MiB", limits::ALIAS_BYTES >> 20));
        }
        Ok(())
    }

    fn add(&mut self, item: Measured, anchor: usize) -> Built {
        if self.open.len() + item.depth > limits::NESTING {
            return Err(too_deep());
        }
        if anchor != 0 {
            self.count_copy(&item)?;
            self.anchors.insert(anchor, item.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            let is_extra = !item.value.is_null() && self.root.replace(item.value).is_some();
            return if is_extra { Err("it holds more than one document".into()) } else { Ok(()) };
        };
        parent.built.bytes += item.bytes;
        parent.built.depth = parent.built.depth.max(item.depth + 1);
        match (&mut parent.built.value, parent.key.take()) {
            (Value::Array(items), _) => items.push(item.value),
            (Value::Object(entries), Some(key)) => drop(entries.insert(key, item.value)),
            _ if item.depth > 0 => return Err("a key is a list or a map".into()),
            (map, _) => {
                let key = item.value.as_str().map_or_else(|| item.value.to_string(), str::to_owned);
                if map.get(&key).is_some() {
                    return Err(format!("the key `{key}` appears twice"));
                }
                parent.key = Some(key);
            }
        }
        Ok(())
    }
}

/// By YAML 1.2, in which `yes` and `no` are text.
fn plain_scalar(text: &str) -> Value {
    let whole = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => (whole("", 10).or_else(|| whole("0x", 16)).or_else(|| whole("0o", 8)).map(Value::from))
            // The JSON parser first, so that a number is rounded alike in both syntaxes.
            .or_else(|| text.parse().ok().map(Value::Number))
            .or_else(|| text.parse().ok().filter(|n: &f64| n.is_finite()).map(Value::from))
            .unwrap_or_else(|| Value::from(text)),
    }
}
