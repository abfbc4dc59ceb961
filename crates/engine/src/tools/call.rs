//! A call of a tool, and the resource that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sameworld_core::Result;
use sameworld_core::names::{Key, Label, Name, TOOL_ANSWERS};
use sameworld_core::policy::ToolRead;
use sameworld_core::text::{digest, short_digest, shorten};
use sameworld_core::value::Value;
use sameworld_sandbox::process::secrets;

/// Reading a resource counts as a call of the tool with this name.
pub const READ_RESOURCE: &str = "resources/read";
/// Longer arguments are named by their digest, which leaves a key room for a field.
const READ_KEY_BYTES: usize = 384;
/// What no key may hold, and what parts this one.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'*').add(b'=').add(b'#');
const ESCAPED_IN_NAMES: &AsciiSet = &ESCAPED.add(b'{').add(b'/').add(b' ');

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub arguments: BTreeMap<String, Value>,
}

/// What the keys of a server's answers start with.
pub fn prefix(server: &Name) -> String {
    format!("{TOOL_ANSWERS}{server}/")
}

/// Where the call behind a read's `key` is stored. No field has this key, since their paths start with `/`.
pub(super) fn key_of_call(key: &Key) -> Result<Key> {
    format!("{key}#call").parse()
}

pub(super) fn escape_name(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED_IN_NAMES).to_string()
}

/// A model writes an id now as `1` and now as `"1"`, and many servers take either.
pub(super) fn as_id(value: &Value) -> Value {
    match value {
        Value::String(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            text.parse().unwrap_or_else(|_| value.clone())
        }
        _ => value.clone(),
    }
}

impl Call {
    pub fn is_of_resource(&self) -> bool {
        self.tool == READ_RESOURCE
    }

    /// The names that a policy can give it, the full one first.
    pub fn names(&self, server: &Name) -> [String; 3] {
        [format!("{server}/{}", self.tool), self.tool.clone(), format!("mcp__{server}__{}", self.tool)]
    }

    /// It spells out the call where that fits and shows no secret, so that another process can repeat it.
    pub fn key(&self, server: &Name) -> Result<Key> {
        let arguments = Value::Object(self.arguments.clone()).to_string();
        let start = prefix(server) + &escape_name(&self.tool);
        let whole = format!("{start}{}", utf8_percent_encode(&arguments, ESCAPED));
        match whole.len() <= READ_KEY_BYTES && secrets().found_in(&arguments).is_none() {
            true => whole.parse(),
            false => format!("{}{{{}}}", shorten(&start, 200), short_digest(&[&whole])).parse(),
        }
    }

    pub fn from_key(server: &Name, key: &Key) -> Option<Self> {
        let rest = key.as_str().strip_prefix(&prefix(server))?;
        let (tool, arguments) = rest.split_at(rest.find('{')?);
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let Ok(Value::Object(arguments)) = decode(arguments).parse() else { return None };
        Some(Self { tool: decode(tool).into_owned(), arguments })
    }

    /// `None` if it is past the limits of a value, or holds a secret.
    pub(super) fn to_value(&self) -> Option<Value> {
        let parts = vec![Value::String(self.tool.clone()), Value::Object(self.arguments.clone())];
        let json = Value::Array(parts).to_string();
        json.parse().ok().filter(|_| secrets().found_in(&json).is_none())
    }

    pub(super) fn from_value(value: Value) -> Option<Self> {
        let Value::Array(parts) = value else { return None };
        let Ok([Value::String(tool), Value::Object(arguments)]) = <[Value; 2]>::try_from(parts) else {
            return None;
        };
        Some(Self { tool, arguments })
    }

    /// `None` if the call lacks one of `names`: calls without it have nothing in common.
    pub(super) fn effect_key(&self, server: &Name, names: &[String]) -> Option<Result<Label>> {
        let mut arguments = self.arguments.clone();
        arguments.retain(|name, value| *value != Value::Null && (names.is_empty() || names.contains(name)));
        let is_whole = names.iter().all(|name| arguments.contains_key(name));
        arguments.values_mut().for_each(|value| *value = as_id(value));
        let identity = digest(&[&Value::Object(arguments).canonical()]);
        is_whole.then(|| format!("{server}/{}/{identity:.32}", escape_name(&self.tool)).parse())
    }

    /// The read that a `keep` stands for. Without `arguments`, it gets those of this call that its tool takes.
    pub fn kept_read(&self, keep: &ToolRead, taken: impl FnOnce() -> BTreeSet<String>) -> Self {
        let arguments = keep.arguments.as_ref().map(|template| self.fill(template)).unwrap_or_else(|| {
            let taken = taken();
            self.arguments.clone().into_iter().filter(|(name, _)| taken.contains(name)).collect()
        });
        Self { tool: keep.tool.as_str().to_owned(), arguments }
    }

    /// `template` with this call's arguments for its `{name}`s. One that the call lacks is left out.
    pub(super) fn fill(&self, template: &BTreeMap<String, Value>) -> BTreeMap<String, Value> {
        let fill = |value: &Value| {
            let Value::String(text) = value else { return Some(value.clone()) };
            if let Some(name) =
                text.strip_prefix('{').and_then(|it| it.strip_suffix('}')).filter(|it| !it.contains('{'))
            {
                return self.arguments.get(name).cloned();
            }
            let mut parts = text.split('{');
            let mut filled = parts.next()?.to_owned();
            for part in parts {
                match part.split_once('}').and_then(|(name, rest)| Some((self.arguments.get(name)?, rest))) {
                    Some((Value::String(own), rest)) => filled += &format!("{own}{rest}"),
                    Some((own, rest)) => filled += &format!("{own}{rest}"),
                    None => filled += &format!("{{{part}"),
                }
            }
            Some(Value::String(filled))
        };
        template.iter().filter_map(|(name, value)| Some((name.clone(), fill(value)?))).collect()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tool, shorten(&Value::Object(self.arguments.clone()).to_string(), 300))
    }
}
