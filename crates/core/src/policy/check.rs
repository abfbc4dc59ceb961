//! A check: a command that must pass on a tree before that tree lands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::collections::Gather;
use crate::document::{Fields, Item};
use crate::error::{Error, Result};
use crate::pattern::{ResourcePattern, Scope, is_slip_of_setting, link_path, relative_path};
use crate::state::receipts::{Format, Strength};
use crate::verdict::is_default;

/// In a check's command, it stands for a new file outside the tree.
pub const REPORT_PLACEHOLDER: &str = "{report}";

const MOST_RETRIES: u32 = 10;
const KEYS: [&str; 16] = [
    "run", "required", "timeout", "link", "format", "report", "strength", "inputs", "ruleset", "version",
    "per_file", "protect", "env", "setup", "cache", "retries",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// A program and its arguments.
    pub run: Vec<String>,
    pub required: bool,
    pub timeout_ms: Option<u64>,
    /// Ignored folders, such as `.venv`, of which its checkout gets a private copy.
    pub link: Vec<String>,
    /// A command that builds the dependencies in its checkout.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Vec<String>,
    /// Ignored folders that its checkout keeps from one run to the next.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache: Vec<String>,
    /// How often it runs again after a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    pub env: BTreeMap<String, String>,
    #[serde(flatten)]
    pub reporting: Reporting,
    /// `None` is the whole tree.
    pub inputs: Option<Scope>,
    /// The files that configure it. They are inputs, and protected even from being added.
    pub ruleset: Scope,
    /// A command that prints its tool's version.
    pub version: Vec<String>,
    /// What it says about a file depends on no other input.
    pub per_file: bool,
    pub protect: Scope,
}

/// How a check or a node reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reporting {
    /// Where in the tree it writes the report.
    pub report: Option<String>,
    pub format: Option<Format>,
    pub strength: Option<Strength>,
}

impl Reporting {
    pub fn read(fields: &Fields) -> Result<Self> {
        Ok(Self {
            report: fields.optional("report", read_file_path)?,
            format: fields.optional("format", Item::parse)?,
            strength: fields.optional("strength", Item::parse)?,
        })
    }
}

/// The path of one file in a tree.
pub fn read_file_path(item: &Item) -> Result<String> {
    let path = relative_path(item.text()?).map_err(|error| item.blame(error))?;
    if path.is_empty() || path.contains(['*', '?', '[', '{']) || path.split('/').any(|part| part == ".git") {
        let error = Error::input(format!("`{}` does not name one file", item.text()?));
        return Err(item.blame(error.hint("write a path such as reports/scan.sarif")));
    }
    Ok(path)
}

impl Check {
    pub fn has_report(&self) -> bool {
        self.reporting.report.is_some() || self.has_placeholder()
    }

    fn has_placeholder(&self) -> bool {
        self.run.iter().any(|word| word.contains(REPORT_PLACEHOLDER))
    }

    pub(super) fn read(table: &Item) -> Result<Self> {
        let fields = table.fields(&KEYS)?;
        let run = fields.required("run", "[\"pytest\", \"-q\"]")?;
        let link = |item: &Item| link_path(item.text()?).map_err(|error| item.blame(error));
        let check = Self {
            run: read_words(run)?,
            required: fields.optional("required", Item::flag)?.unwrap_or(true),
            timeout_ms: fields
                .optional("timeout", Item::duration)?
                .and_then(|limit| limit.as_millis().try_into().ok()),
            link: fields.items_of("link").iter().map(link).collect::<Result<_>>()?,
            setup: fields.optional("setup", read_words)?.unwrap_or_default(),
            cache: fields.items_of("cache").iter().map(read_cache).collect::<Result<_>>()?,
            retries: fields.optional("retries", |item| item.whole_number(0..=MOST_RETRIES))?.unwrap_or(0),
            env: fields.entries_of("env")?.iter().map(read_variable).try_gather()?,
            reporting: Reporting::read(&fields)?,
            inputs: fields.optional("inputs", read_files)?,
            ruleset: fields.optional("ruleset", read_files)?.unwrap_or_default(),
            version: fields.optional("version", read_words)?.unwrap_or_default(),
            per_file: fields.optional("per_file", Item::flag)?.unwrap_or(false),
            protect: fields.optional("protect", read_files)?.unwrap_or_default(),
        };
        for item in run.items().iter().filter(|_| !check.has_report()) {
            if let Some(name) = mistyped_placeholder(item.text()?) {
                let error =
                    Error::input(format!("`{{{name}}}` stands for nothing, so no report would be read"));
                return Err(item.blame(error.hint(format!("write {REPORT_PLACEHOLDER}"))));
            }
        }
        if let Some(item) = fields.get("format").filter(|_| !check.has_report()) {
            let hint =
                format!("put {REPORT_PLACEHOLDER} in `run`, or name the file with `report = \"PATH\"`");
            return Err(item.blame(Error::input("this check has a format but writes no report").hint(hint)));
        }
        if let Some(item) = fields.get("report").filter(|_| check.has_placeholder()) {
            let error = Error::input(format!("`run` already writes the report to {REPORT_PLACEHOLDER}"));
            return Err(item.blame(error.hint("keep one of the two")));
        }
        if let Some(item) = fields.get("inputs").filter(|item| item.items().is_empty()) {
            let error = Error::input("with no inputs, one receipt would do for every tree");
            return Err(item.blame(error.hint("leave `inputs` out to mean the whole tree")));
        }
        Ok(check)
    }
}

/// A name in braces that was meant to be [`REPORT_PLACEHOLDER`].
fn mistyped_placeholder(word: &str) -> Option<&str> {
    word.match_indices('{').find_map(|(at, _)| {
        let (before, (name, _)) = (&word[..at], word[at + 1..].split_once('}')?);
        let lower = name.trim().to_ascii_lowercase();
        let is_name =
            !lower.is_empty() && lower.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let option = before.rsplit(' ').next().unwrap_or_default();
        let is_like = lower.contains("report")
            || is_slip_of_setting(&lower, "report")
            || (option.starts_with("--junit") && option.ends_with('='));
        // A script may have such a variable of its own.
        let is_variable = before.ends_with('$')
            || [" =", "=", " in "]
                .iter()
                .any(|sign| before.contains(&format!("{name}{sign}")) && !option.starts_with('-'));
        (is_name && is_like && !is_variable).then_some(name)
    })
}

fn read_cache(item: &Item) -> Result<String> {
    let text = item.text()?;
    link_path(text).ok().filter(|path| !path.contains(['*', '?', '{'])).ok_or_else(|| {
        item.blame(
            Error::input(format!("`{text}` does not name one folder"))
                .hint("name an ignored one such as build"),
        )
    })
}

pub(super) fn read_words(item: &Item) -> Result<Vec<String>> {
    item.command()?;
    item.texts()
}

fn read_variable(entry: &Item) -> Result<(String, String)> {
    let (name, value) = (entry.key(), entry.text()?);
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err(entry.blame_key(Error::input("this cannot be an environment variable")));
    }
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) fn read_files(item: &Item) -> Result<Scope> {
    let file = |(item, pattern): (&Item, ResourcePattern)| match pattern {
        ResourcePattern::Fact(_) => {
            Err(item.blame(Error::input("a check sees only files").hint("write a pattern such as src/**")))
        }
        pattern => Ok(pattern),
    };
    item.items().iter().zip(item.scope()?.0).map(file).collect::<Result<_>>().map(Scope)
}
