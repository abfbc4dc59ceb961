//! Checks a report's places and quotations against the tree that it is bound to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use sameworld_core::Result;
use sameworld_core::pattern::normal_path;
use sameworld_core::text::{short_digest, shorten};
use serde::{Deserialize, Serialize};

use crate::limits::SOURCE_BYTES;
use crate::report::{Claim, Place};

/// The files that a report is about.
pub trait Tree {
    fn hash(&self) -> &str;
    fn has_file(&self, path: &str) -> bool;
    fn has_folder(&self, path: &str) -> bool;
    fn content(&mut self, path: &str) -> Result<Content>;
}

pub enum Content {
    Text(String),
    TooLarge,
    /// A folder, a link or a submodule.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quotes {
    /// A tool that was seen to run on the tree. Some tools mask or reformat their snippets.
    Trusted,
    /// The version is certain but the writer is a model, which miscounts lines.
    MayBeMisplaced,
    /// They are all that speaks for the version.
    Exact,
}

#[derive(Clone, Debug)]
pub struct Anchored {
    pub claim: Claim,
    /// The same while the code at its place and the lines beside it are, wherever they move in the file.
    pub fingerprint: String,
}

/// A claim that the tree does not bear out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unfounded {
    pub place: Option<Place>,
    pub message: String,
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Anchoring {
    pub claims: Vec<Anchored>,
    pub unfounded: Vec<Unfounded>,
}

pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

/// With `/` between its parts, no `file:` in front, and a drive letter in lower case.
fn plain(written: &str) -> String {
    let path = written.replace('\\', "/");
    let path =
        ["file://localhost", "file://", "file:"].iter().find_map(|s| path.strip_prefix(s)).unwrap_or(&path);
    let path = path.strip_prefix('/').filter(|rest| rest.get(1..3) == Some(":/")).unwrap_or(path);
    match path.split_at_checked(1).filter(|(_, rest)| rest.starts_with(":/")) {
        Some((drive, rest)) => drive.to_lowercase() + rest,
        None => path.to_owned(),
    }
}

/// The path from the top of the tree, or `None` for one outside it.
fn in_tree(written: &str, root: Option<&str>) -> Option<String> {
    let path = plain(written);
    let relative = match is_absolute(&path) {
        true => path.strip_prefix(root?).filter(|rest| rest.is_empty() || rest.starts_with('/'))?,
        false => &path,
    };
    normal_path(relative)
}

/// For a report made elsewhere: the one folder under which the most of its absolute paths are in the tree.
pub fn likely_root(claims: &[Claim], tree: &dyn Tree) -> Option<String> {
    let paths = claims.iter().filter_map(|claim| Some(plain(&claim.place.as_ref()?.path)));
    let mut votes = BTreeMap::<String, usize>::new();
    for path in paths.filter(|path| is_absolute(path)) {
        for (at, _) in path.match_indices('/').filter(|(at, _)| tree.has_file(&path[at + 1..])) {
            *votes.entry(path[..at].to_owned()).or_default() += 1;
        }
    }
    let best = votes.into_iter().max_by_key(|(root, votes)| (*votes, Reverse(root.len())));
    best.map(|(root, _)| root)
}

pub fn anchor(
    claims: Vec<Claim>,
    root: Option<&str>,
    quotes: Quotes,
    tree: &mut dyn Tree,
) -> Result<Anchoring> {
    let root = root.map(|root| plain(root).trim_end_matches('/').to_owned());
    let mut anchoring = Anchoring::default();
    let mut by_file = BTreeMap::<Option<String>, Vec<Claim>>::new();
    for claim in claims {
        match claim.place.as_ref().map(|place| in_tree(&place.path, root.as_deref())) {
            Some(None) => anchoring.reject(claim, "its place is outside the tree".to_owned()),
            path => by_file.entry(path.flatten().filter(|path| !path.is_empty())).or_default().push(claim),
        }
    }
    for (path, mut claims) in by_file {
        let content = match &path {
            Some(path) if tree.has_file(path) => Some(tree.content(path)?),
            Some(path) if !tree.has_folder(path) => {
                for claim in claims {
                    anchoring.reject(claim, format!("the tree has no {path}"));
                }
                continue;
            }
            _ => None,
        };
        let source = if let Some(Content::Text(text)) = &content { Some(Source::new(text)) } else { None };
        let no_lines = match content {
            None => Some("its place is a folder, which has no lines".to_owned()),
            Some(Content::TooLarge) => Some(format!(
                "its file is over {} MiB, so no line or quote can be checked; name only the file",
                SOURCE_BYTES >> 20
            )),
            Some(Content::Text(_) | Content::Other) => None,
        };
        claims.sort_by_key(|claim| claim.place.as_ref().map(|place| place.lines));
        let mut namesakes = HashMap::<String, usize>::new();
        for mut claim in claims {
            let has_detail =
                claim.quote.is_some() || claim.place.as_ref().is_some_and(|place| place.lines.is_some());
            if let Some(reason) = no_lines.as_ref().filter(|_| has_detail && quotes != Quotes::Trusted) {
                anchoring.reject(claim, reason.clone());
                continue;
            }
            claim.place = claim.place.zip(path.clone()).map(|(place, path)| Place { path, ..place });
            if let Some(Err(reason)) = source.as_ref().map(|source| source.locate(&mut claim, quotes)) {
                anchoring.reject(claim, reason);
                continue;
            }
            let identity = identity(&claim, source.as_ref(), tree.hash());
            let earlier = *namesakes.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
            let fingerprint = short_digest(&[&identity, &earlier.to_string()]);
            anchoring.claims.push(Anchored { claim: Claim { quote: None, ..claim }, fingerprint });
        }
    }
    Ok(anchoring)
}

/// A claim that points at no code, such as a failed test, is the same only on the same tree.
fn identity(claim: &Claim, source: Option<&Source>, tree: &str) -> String {
    let (path, lines) = claim.place.as_ref().map_or(("", None), |place| (&place.path, place.lines));
    let code = match (lines, source) {
        (Some((first, last)), Some(source)) => source.between(first - 1, last.saturating_add(1)),
        (None, Some(source)) => &source.digest,
        _ => &format!("{tree} {lines:?}"),
    };
    let kind = claim.rule.clone().or_else(|| claim.cwes.first().map(u32::to_string));
    short_digest(&[path, kind.as_ref().unwrap_or(&claim.message), code])
}

impl Anchoring {
    fn reject(&mut self, Claim { place, message, .. }: Claim, reason: String) {
        self.unfounded.push(Unfounded { place, message, reason });
    }
}

/// A file without its white space, which quotations rarely keep.
struct Source {
    code: String,
    digest: String,
    /// Where each line starts in `code`.
    starts: Vec<usize>,
}

fn without_spaces(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && *c != '\u{feff}').collect()
}

impl Source {
    fn new(text: &str) -> Self {
        let (mut code, mut starts) = (String::new(), Vec::new());
        for line in text.lines() {
            starts.push(code.len());
            code += &without_spaces(line);
        }
        Self { digest: short_digest(&[&code]), code, starts }
    }

    fn between(&self, first: u32, last: u32) -> &str {
        let start = |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.code.len());
        &self.code[start(first.saturating_sub(1))..start(last)]
    }

    fn line_at(&self, offset: usize) -> u32 {
        u32::try_from(self.starts.partition_point(|&start| start <= offset)).unwrap_or(u32::MAX)
    }

    /// Gives the claim the lines that it is really about, or says why there are none.
    fn locate(&self, claim: &mut Claim, quotes: Quotes) -> std::result::Result<(), String> {
        let Some(place) = &mut claim.place else { return Ok(()) };
        let Some(written) =
            claim.quote.as_ref().filter(|quote| quotes != Quotes::Trusted && !quote.trim().is_empty())
        else {
            // Tools point just past the last line for a missing line end.
            return match place.lines {
                Some((first, _)) if quotes != Quotes::Trusted && first as usize > self.starts.len() + 1 => {
                    Err(format!("{} has only {} lines", place.path, self.starts.len()))
                }
                _ => Ok(()),
            };
        };
        let quote = without_spaces(written);
        let more_lines = u32::try_from(written.trim().lines().count() - 1).unwrap_or(u32::MAX);
        let is_there = |(first, last): (u32, u32)| {
            self.between(first, last.max(first.saturating_add(more_lines))).contains(&quote)
        };
        if place.lines.is_some_and(is_there) {
            return Ok(());
        }
        let mut found = self.code.match_indices(&quote).map(|(at, _)| at);
        let shown = shorten(written.trim(), 60);
        match (found.next(), found.next()) {
            (None, _) => Err(format!("`{shown}` is nowhere in {}", place.path)),
            (Some(at), None) if quotes == Quotes::MayBeMisplaced || place.lines.is_none() => {
                place.lines = Some((self.line_at(at), self.line_at(at + quote.len().saturating_sub(1))));
                Ok(())
            }
            _ if place.lines.is_none() => Ok(()),
            (Some(at), _) => Err(format!("`{shown}` is on line {}, not at {place}", self.line_at(at))),
        }
    }
}
