//! Checked names. None holds a control character, so row keys can use one as a separator.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits;
use crate::resource::RESERVED_KINDS;
use crate::text::shorten;

macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                $check(text).map(|text| Self(text.to_owned()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }
    };
}

checked_string! {
    /// Who acts: an agent (`NAME` or `NAME/PART…`), a person, or sameworld itself.
    AgentId, check_agent
}
checked_string! {
    /// The key of a fact.
    Key, check_key
}
checked_string! {
    /// The name of a world, a budget, a role, a node or a slot. Safe as a file name and in a git ref.
    Name, check_name
}
checked_string! {
    /// A caller's own identifier for a proposal, a private view or an effect.
    Label, check_label
}

/// The keys of `outside:` resources start with it.
pub const OUTSIDE: &str = "outside:";
/// Those that hold answers of MCP tools, which only a proxy can fetch.
pub const TOOL_ANSWERS: &str = "outside:mcp:";

const PERSON: &str = "person";
const SUPERVISOR: &str = "sameworld";

impl AgentId {
    /// Whoever runs a command without naming an agent.
    pub fn person() -> Self {
        Self(PERSON.to_owned())
    }

    pub fn supervisor() -> Self {
        Self(SUPERVISOR.to_owned())
    }

    /// Whoever made a change that cannot be attributed.
    pub fn unknown() -> Self {
        Self("unknown".to_owned())
    }

    /// Of an agent behind a hook, which is named `NAME/SESSION[/SUBAGENT]`.
    pub fn session(&self) -> Option<&str> {
        self.0.split('/').nth(1)
    }

    pub fn subagent(&self) -> Option<&str> {
        self.0.split('/').nth(2)
    }

    pub fn is_person(&self) -> bool {
        self.0 == PERSON
    }

    pub fn is_agent(&self) -> bool {
        self.0 != PERSON && self.0 != SUPERVISOR
    }

    /// The part before the first `/`, which an agent shares with its sessions and sub-agents.
    pub fn family(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }
}

impl Name {
    /// Where a store keeps its tokens. No world can have this name.
    pub fn of_tokens() -> Self {
        Self(".tokens".to_owned())
    }
}

impl Key {
    /// The resource that the probe `name` serves.
    pub fn outside(name: &str) -> Result<Self> {
        format!("{OUTSIDE}{name}").parse()
    }

    pub fn is_outside(&self) -> bool {
        self.0.starts_with(OUTSIDE)
    }

    /// `outside:file:PATH` is a file's hash, and needs no probe.
    pub fn outside_file(&self) -> Option<&str> {
        self.0.strip_prefix(OUTSIDE)?.strip_prefix("file:")
    }

    pub fn require_fact(&self) -> Result<()> {
        if self.is_outside() {
            return Err(Error::input(format!("{self} is a probe's answer, not a fact"))
                .hint("change the thing that the probe looks at"));
        }
        Ok(())
    }

    /// For keys read back from the store, which were checked on their way in.
    pub fn stored(text: &str) -> Self {
        Self(text.to_owned())
    }
}

fn check_text<'a>(text: &'a str, what: &str, most_bytes: usize) -> Result<&'a str> {
    if text.trim().is_empty() {
        return Err(Error::input(format!("{what} cannot be empty")));
    }
    if text.len() > most_bytes {
        return Err(Error::input(format!("{what} has at most {most_bytes} bytes: `{}`", shorten(text, 40))));
    }
    if text.chars().any(|c| c.is_control() || c == char::MAX) {
        return Err(Error::input(format!("{what} cannot hold control characters: {text:?}")));
    }
    if text.trim() != text {
        return Err(Error::input(format!("{what} cannot start or end with a space: {text:?}")));
    }
    Ok(text)
}

fn check_agent(text: &str) -> Result<&str> {
    match check_text(text, "an agent's name", limits::AGENT_BYTES)?.split('/').next() {
        Some(family @ (PERSON | SUPERVISOR)) => Err(Error::input(format!("the name `{family}` is reserved"))
            .hint("choose another name; to act as a person, name no agent")),
        _ => Ok(text),
    }
}

fn check_key(text: &str) -> Result<&str> {
    // Verdicts name a fact as `fact:KEY`, so that form can be pasted back.
    let key = check_text(text.strip_prefix("fact:").unwrap_or(text), "a key", limits::KEY_BYTES)?;
    if key.contains('*') {
        return Err(Error::input(format!("a key cannot hold `*`: `{key}`"))
            .hint("`sameworld list PATTERN` reads many facts at once"));
    }
    if key.contains('=') {
        return Err(Error::input(format!("a key cannot hold `=`: `{key}`")));
    }
    match key.split_once(':') {
        Some((kind, _)) if RESERVED_KINDS.contains(&kind) => {
            Err(Error::input(format!("a key cannot start with `{kind}:`, which names a kind of resource")))
        }
        _ => Ok(key),
    }
}

fn check_name(text: &str) -> Result<&str> {
    let plain = check_text(text, "a name", limits::NAME_BYTES)?
        .chars()
        .all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if !plain || text.starts_with(['-', '.']) || text.ends_with('.') || text.contains("..") {
        return Err(Error::input(format!("`{text}` is not a valid name"))
            .hint("use letters, digits and `_`, with `-` or `.` between them"));
    }
    Ok(text)
}

fn check_label(text: &str) -> Result<&str> {
    check_text(text, "an id", limits::KEY_BYTES)
}
