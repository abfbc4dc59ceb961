//! Globs over names and paths, and the scopes made of them.

mod braces;
mod idle;
mod likeness;
mod paths;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

pub use likeness::{Likeness, is_slip_of_setting, words};

use crate::error::{Error, Result};
use crate::files::RepoPath;
use crate::limits::{PATTERN_BRACES, PATTERN_BYTES};
use crate::resource::{RESERVED_KINDS, Resource};
use crate::spelling::serde_as_string;
use crate::text::{list, suggest};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A glob over keys or agents' names, in which `*` matches any characters.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    stops_at_slash: bool,
    /// Built on first use: most processes match nothing, or only against a plain prefix.
    matcher: OnceLock<Option<Arc<GlobSet>>>,
}

impl Pattern {
    fn new(text: &str, stops_at_slash: bool) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::input("a pattern cannot be empty").hint("`**` matches everything"));
        }
        if text.len() > PATTERN_BYTES || text.matches('{').count() > PATTERN_BRACES {
            let message =
                format!("a pattern has at most {PATTERN_BYTES} bytes and {PATTERN_BRACES} pairs of braces");
            return Err(Error::input(message));
        }
        if text.chars().any(char::is_control) {
            return Err(Error::input(format!("a pattern cannot hold control characters: {text:?}")));
        }
        let pattern = Self { text: text.to_owned(), stops_at_slash, matcher: OnceLock::new() };
        pattern.glob().map_err(|error| {
            Error::input(format!("bad pattern `{text}`: {}", error.kind()))
                .hint("patterns use `*`, `**`, `?`, `[abc]` and `{a,b}`; `[[]` matches a bracket")
        })?;
        Ok(pattern)
    }

    /// From a key or its start. If that is no glob, it matches only itself.
    pub fn of_checked(text: &str) -> Self {
        Self { text: text.to_owned(), stops_at_slash: false, matcher: OnceLock::new() }
    }

    /// Reads a pattern over facts, with or without its `fact:`.
    pub fn for_facts(text: &str) -> Result<Self> {
        text.strip_prefix("fact:").unwrap_or(text).parse()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    /// The folder that every match lies in, with its slash. It is empty at the top.
    pub fn folder(&self) -> &str {
        let prefix = self.prefix();
        &prefix[..prefix.rfind('/').map_or(0, |slash| slash + 1)]
    }

    pub fn is_literal(&self) -> bool {
        self.prefix() == self.text
    }

    /// A folder's plain name stands for all that is in it.
    pub fn covers_file(&self, path: &RepoPath) -> bool {
        self.matches(path.as_str()) || path.is_under(self.as_str())
    }

    pub fn matches(&self, name: &str) -> bool {
        let Some(rest) = name.strip_prefix(self.prefix()) else { return false };
        match &self.text[self.prefix().len()..] {
            "" => rest.is_empty(),
            "*" if !self.stops_at_slash => true,
            // A name such as `app/[id].ts` is also matched by its own spelling.
            _ if name == self.text => true,
            _ => {
                let build = || self.glob().and_then(|glob| GlobSet::new([glob])).ok().map(Arc::new);
                self.matcher.get_or_init(build).as_ref().is_some_and(|matcher| matcher.is_match(name))
            }
        }
    }

    fn glob(&self) -> std::result::Result<globset::Glob, globset::Error> {
        GlobBuilder::new(&self.text).literal_separator(self.stops_at_slash).backslash_escape(true).build()
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text, false)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

serde_as_string!(Pattern);

/// Checks that `text` stays inside a tree, and drops its `./` and any slash at the end.
pub fn relative_path(text: &str) -> Result<String> {
    let has_drive =
        matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if text.starts_with('/') || text.starts_with("~/") || has_drive || parts.contains(&"..") {
        return Err(Error::input(format!("`{text}` is outside the tree"))
            .hint("write a path from the top of the tree, without `..`"));
    }
    if text.contains('\\') {
        return Err(Error::input(format!("`{text}` holds a backslash")).hint("separate folders with `/`"));
    }
    Ok(parts.join("/"))
}

/// `path` without empty parts, `.` and `..`. `None` if it leads above its start.
pub fn normal_path(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A path in a tree that a linked folder may take.
pub fn link_path(text: &str) -> Result<String> {
    let path = relative_path(text)?;
    if path.is_empty() || path.split('/').any(|part| part == ".git") {
        return Err(
            Error::input(format!("`{text}` cannot be linked")).hint("name an ignored folder such as .venv")
        );
    }
    Ok(path)
}

/// A pattern over resources, as `read` and `write` list them.
#[derive(Clone, Debug, PartialEq)]
pub enum ResourcePattern {
    Fact(Pattern),
    /// `*` stays within one folder, and `**` crosses folders.
    File(Pattern),
}

impl ResourcePattern {
    /// For what a person writes. A stored pattern is only parsed, so that it keeps the meaning that it had.
    pub fn as_written(text: &str) -> Result<Self> {
        let pattern = text.parse()?;
        let Self::File(files) = &pattern else { return Ok(pattern) };
        let mended = with_lone_double_stars(files.as_str());
        if mended == files.as_str() {
            return Ok(pattern);
        }
        Err(Error::input(format!("in `{text}`, `**` is part of a name, and so crosses no folder"))
            .hint(format!("write `{mended}`, or a single `*` to stay in one folder")))
    }
}

/// `**.py` becomes `**/*.py`.
fn with_lone_double_stars(text: &str) -> String {
    let (mut mended, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("**") {
        rest = after.trim_start_matches('*');
        mended += before;
        if !mended.is_empty() && !mended.ends_with(['/', '{', ',']) {
            mended += "*/";
        }
        mended += "**";
        if !rest.is_empty() && !rest.starts_with(['/', '}', ',']) {
            mended += "/*";
        }
    }
    mended + rest
}

impl FromStr for ResourcePattern {
    type Err = Error;

    /// A bare pattern means files.
    fn from_str(text: &str) -> Result<Self> {
        let is_word = |kind: &str| kind.len() > 1 && kind.bytes().all(|byte| byte.is_ascii_alphabetic());
        let path = match text.split_once(':') {
            Some((kind, keys)) if kind.eq_ignore_ascii_case("fact") => return keys.parse().map(Self::Fact),
            Some((kind, path)) if kind.eq_ignore_ascii_case("file") => path,
            Some((kind, _)) if is_word(kind) => {
                let hint = match RESERVED_KINDS.contains(&kind) {
                    true => "only `fact:` and `file:` can be scoped".to_owned(),
                    false => suggest(kind, ["fact", "file"]),
                };
                return Err(Error::input(format!("unknown kind of resource `{kind}:`")).hint(hint));
            }
            _ => text,
        };
        match relative_path(path)? {
            top if top.is_empty() && !path.is_empty() => Pattern::new("**", true),
            path => Pattern::new(&path, true),
        }
        .map(Self::File)
    }
}

impl fmt::Display for ResourcePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fact(pattern) => write!(f, "fact:{pattern}"),
            // `./~/a` and `./c:/a` lie in the tree, but would not read back without their dot.
            Self::File(pattern) if relative_path(pattern.as_str()).is_err() => write!(f, "file:./{pattern}"),
            Self::File(pattern) => write!(f, "file:{pattern}"),
        }
    }
}

serde_as_string!(ResourcePattern);

/// A set of resources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scope(pub Vec<ResourcePattern>);

impl Scope {
    pub fn covers(&self, resource: &Resource) -> bool {
        self.0.iter().any(|entry| match (entry, resource) {
            (ResourcePattern::File(files), Resource::File(path)) => files.covers_file(path),
            (ResourcePattern::Fact(keys), Resource::Fact(key)) => keys.matches(key.as_str()),
            _ => false,
        })
    }

    pub fn covers_file(&self, path: &RepoPath) -> bool {
        self.files().any(|pattern| pattern.covers_file(path))
    }

    pub fn files(&self) -> impl Iterator<Item = &Pattern> {
        self.0.iter().filter_map(|entry| match entry {
            ResourcePattern::File(pattern) => Some(pattern),
            ResourcePattern::Fact(_) => None,
        })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("nothing") } else { f.write_str(&list(&self.0, 10)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_cover_what_users_expect() {
        for (pattern, resource, covered) in [
            ("src/**", "file:src/a/b.py", true),
            ("src/**", "file:src2/b.py", false),
            ("./src/", "file:src/a/b.py", true),
            ("src", "file:src2", false),
            ("*.py", "file:a.py", true),
            ("*.py", "file:src/a.py", false),
            ("*", "file:src/a.py", false),
            ("**/*.py", "file:a.py", true),
            ("**", "file:line\nbreak/.hidden", true),
            (".", "file:src/a.py", true),
            ("app/[id].ts", "file:app/[id].ts", true),
            ("**", "fact:a", false),
            ("fact:tests.*", "fact:tests.unit/a.b", true),
            ("fact:*.{x,y}", "fact:a.b.y", true),
            ("fact:a", "fact:ab", false),
            ("fact:*", "file:a", false),
        ] {
            let scope = Scope(vec![pattern.parse().unwrap()]);
            assert_eq!(scope.covers(&resource.parse().unwrap()), covered, "{pattern} on {resource}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        for pattern in ["", "../a", "a/../../b", "/etc/*", "C:\\src", "src\\*", "src/[", "{a", "facts:a.*"] {
            assert!(pattern.parse::<ResourcePattern>().is_err(), "{pattern}");
        }
    }

    #[test]
    fn two_stars_inside_a_name_are_an_error_unless_they_were_stored() {
        for (written, meant) in [
            ("**.py", "**/*.py"),
            ("file:src/**.{js,ts}", "src/**/*.{js,ts}"),
            ("{docs/**,src**}", "{docs/**,src*/**}"),
            ("***/a", "**/a"),
        ] {
            let hint = ResourcePattern::as_written(written).unwrap_err().hint.clone().unwrap();
            assert!(hint.contains(&format!("`{meant}`")), "{hint}");
        }
        for written in ["**", "**/*.py", "a/**/b", "{a/**,**/b}", "./**/", "fact:a.**"] {
            assert_eq!(ResourcePattern::as_written(written).unwrap(), written.parse().unwrap());
        }
        let stored: Scope = serde_json::from_str(r#"["file:**.py"]"#).unwrap();
        assert!(stored.covers_file(&"a.py".into()) && !stored.covers_file(&"src/a.py".into()));
    }

    #[test]
    fn a_stored_pattern_reads_back() {
        for (written, stored) in [("./~/a", "file:./~/a"), ("./c:/a", "file:./c:/a"), ("./~", "file:~")] {
            let pattern: ResourcePattern = written.parse().unwrap();
            assert_eq!(pattern.to_string(), stored);
            assert_eq!(stored.parse::<ResourcePattern>().unwrap(), pattern);
        }
    }
}
