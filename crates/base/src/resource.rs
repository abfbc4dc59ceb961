//! The things that have versions.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::files::RepoPath;
use crate::names::Key;
use crate::spelling::serde_as_string;

/// No key starts with one of these and a colon, so `KIND:NAME` is never ambiguous.
pub const RESERVED_KINDS: &[&str] = &["fact", "file", "contract", "finding"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// An `outside:` resource too, whose key holds its kind.
    Fact(Key),
    File(RepoPath),
    /// A signature, as `PATH#NAME`.
    Contract(String),
    /// An arbitrated finding, by its id.
    Finding(String),
}

impl Resource {
    /// The key or the path, without its kind.
    pub fn name(&self) -> &str {
        match self {
            Self::Fact(key) => key.as_str(),
            Self::File(path) => path.as_str(),
            Self::Contract(id) | Self::Finding(id) => id,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fact(key) if key.is_outside() => key.fmt(f),
            Self::Fact(key) => write!(f, "fact:{key}"),
            Self::File(path) => write!(f, "file:{path}"),
            Self::Contract(id) => write!(f, "contract:{id}"),
            Self::Finding(id) => write!(f, "finding:{id}"),
        }
    }
}

impl FromStr for Resource {
    type Err = Error;

    /// A bare name means a fact.
    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("file", path)) => Ok(Self::File(RepoPath::from(path))),
            Some(("contract", id)) => Ok(Self::Contract(id.to_owned())),
            Some(("finding", id)) => Ok(Self::Finding(id.to_owned())),
            _ => text.parse().map(Self::Fact),
        }
    }
}

serde_as_string!(Resource);
