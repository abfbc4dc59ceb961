//! The repeated keys of JSON, YAML and TOML.

use jsonc_parser::ast::Value;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use sameworld_base::limits::DOCUMENT_BYTES;
use sameworld_syntax::declared::{Declared, clashes};
use saphyr_parser::{Event, Parser};
use toml::de::DeTable;

use crate::files::Unread;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    /// With comments, trailing commas and all that JSON5 allows.
    LooseJson,
    Yaml,
    Toml,
}

type Repeats = Result<Vec<[Declared; 2]>, Unread>;

impl Format {
    /// The formats that the file may be in, the strictest first.
    pub fn all_for(path: &str) -> &'static [Self] {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        match name.rsplit('.').next().unwrap_or_default() {
            "json" | "ipynb" | "arb" | "webmanifest" | "xcstrings" | "babelrc" | "eslintrc" => {
                &[Self::Json, Self::LooseJson]
            }
            "jsonc" | "json5" => &[Self::LooseJson],
            "yaml" | "yml" => &[Self::Yaml],
            "toml" | "pipfile" => &[Self::Toml],
            _ if ["composer.lock", "pipfile.lock", "flake.lock"].contains(&name.as_str()) => &[Self::Json],
            _ if ["cargo.lock", "uv.lock", "poetry.lock"].contains(&name.as_str()) => &[Self::Toml],
            _ => &[],
        }
    }

    pub fn repeated_keys(self, text: &str) -> Repeats {
        if text.len() > DOCUMENT_BYTES {
            return Err(Unread::Limit(format!("it is larger than {} MiB", DOCUMENT_BYTES >> 20)));
        }
        match self {
            Self::Json => json(text, false),
            Self::LooseJson => json(text, true),
            Self::Yaml => yaml(text),
            Self::Toml => toml(text),
        }
    }
}

fn key(name: &str, line: usize) -> Declared {
    Declared { name: name.to_owned(), space: "key", line, ..Declared::default() }
}

fn repeats(keys: &[Declared]) -> impl Iterator<Item = [Declared; 2]> {
    clashes(keys, |own| own).into_iter().map(|pair| pair.map(Declared::clone))
}

/// Gives the line of each byte of `text`.
fn lines(text: &str) -> impl Fn(usize) -> usize + use<> {
    let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    move |byte| breaks.partition_point(|at| *at < byte) + 1
}

fn json(text: &str, is_loose: bool) -> Repeats {
    let options = ParseOptions {
        allow_comments: is_loose,
        allow_trailing_commas: is_loose,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let parsed =
        parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| match error.kind() {
            ParseErrorKind::NestingDepthExceeded => {
                Unread::Limit("it is nested more than 512 deep".to_owned())
            }
            kind => Unread::Invalid { line: error.line_display(), why: format!("it is not JSON ({kind})") },
        })?;
    let (line_of, mut found, mut open) = (lines(text), Vec::new(), Vec::from_iter(&parsed.value));
    while let Some(value) = open.pop() {
        match value {
            Value::Array(array) => open.extend(&array.elements),
            Value::Object(object) => {
                let keys = object.properties.iter().map(|it| key(it.name.as_str(), line_of(it.range.start)));
                // Such keys are the usual way to write comments.
                let is_comment =
                    |own: &Declared| ["//", "#", "_comment", "$comment"].contains(&own.name.as_str());
                found.extend(repeats(&Vec::from_iter(keys.filter(|own| !is_comment(own)))));
                open.extend(object.properties.iter().map(|property| &property.value));
            }
            _ => {}
        }
    }
    Ok(found)
}

fn yaml(text: &str) -> Repeats {
    /// A list, or a map with its keys so far and whether a key comes next.
    type Open = Option<(Vec<Declared>, bool)>;
    let (mut found, mut open): (Vec<_>, Vec<Open>) = Default::default();
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| Unread::Invalid {
            line: error.marker().line(),
            why: format!("it is not YAML ({})", error.info()),
        })?;
        let is_node = matches!(
            event,
            Event::Scalar(..) | Event::Alias(_) | Event::SequenceStart(..) | Event::MappingStart(..)
        );
        if let Some(Some((keys, is_key))) = open.last_mut().filter(|_| is_node) {
            // Several maps may be merged into one.
            if let (Event::Scalar(name, ..), true) = (&event, *is_key)
                && name != "<<"
            {
                keys.push(key(name, span.start.line()));
            }
            *is_key = !*is_key;
        }
        match event {
            Event::SequenceStart(..) => open.push(None),
            Event::MappingStart(..) => open.push(Some((Vec::new(), true))),
            Event::SequenceEnd | Event::MappingEnd => {
                found.extend(repeats(&open.pop().flatten().unwrap_or_default().0))
            }
            _ => {}
        }
    }
    Ok(found)
}

/// The parser itself refuses a repeated key, and gives only its second place.
fn toml(text: &str) -> Repeats {
    let (line_of, mut found) = (lines(text), Vec::new());
    for error in DeTable::parse_recoverable(text).1 {
        let span = error.span().unwrap_or_default();
        let (line, name) =
            (line_of(span.start), text.get(span).unwrap_or_default().trim_matches(['"', '\'']));
        if !error.message().contains("duplicate key") {
            return Err(Unread::Invalid {
                line,
                why: format!("it is not TOML ({})", error.message().trim()),
            });
        }
        let sets_it = |earlier: &&str| {
            let mut parts = earlier.split('=').next().unwrap_or_default().split(['.', '[', ']']);
            parts.any(|part| part.trim().trim_matches(['"', '\'']) == name)
        };
        let first = Vec::from_iter(text.lines().take(line - 1)).iter().rposition(sets_it);
        found.push([key(name, first.map_or(line, |index| index + 1)), key(name, line)]);
    }
    Ok(found)
}
