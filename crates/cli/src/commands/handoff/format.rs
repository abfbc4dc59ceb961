//! The commands that need only the format, and no world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::collections::Gather;
use sameworld_core::{Error, Result};
use sameworld_git::replace_file;
use sameworld_handoff::author::{self, Successor};
use sameworld_handoff::diff::Diff;
use sameworld_handoff::rules::{Drift, Rule};
use sameworld_handoff::shape;
use serde_json::json;

use super::source::{Source, Target};
use crate::context::variable;
use crate::screen::Screen;
use crate::{Exit, show};

pub fn diff(old: &Path, new: &Path, is_verbose: bool, is_strict: bool, screen: &mut Screen) -> Result<Exit> {
    let (old, new) = (Source::read(old)?, Source::read(new)?);
    let (before, after) = (old.parse()?, new.parse()?);
    let diff = Diff::new((&old.name, &old.handoff(&before)?), (&new.name, &new.handoff(&after)?));
    screen.answer(&diff, |screen, diff| show::handoff::diff(screen, diff, is_verbose));
    Ok(match diff.verdict {
        Drift::Refuse => Exit::Refused,
        Drift::Review if is_strict => Exit::NeedsReview,
        _ => Exit::Clean,
    })
}

pub fn seal(target: &Target, authority: Option<&str>, screen: &mut Screen) -> Result<Exit> {
    let source = target.read()?;
    target.write(&source.blame(author::seal(source.parse()?, authority))?, screen)?;
    if target.in_place {
        let answer = json!({"sealed": source.name});
        screen.answer(&answer, |screen, _| screen.line(format!("sealed {}", source.name)));
    }
    Ok(Exit::Clean)
}

#[derive(Args)]
#[command(after_help = "Example:\n  sameworld handoff carry first.json --checkpoint cp-2 > second.json")]
pub struct Carry {
    /// Its file; `-` is standard input
    handoff: PathBuf,
    /// The successor's checkpoint
    #[arg(long, value_name = "ID")]
    checkpoint: String,
    /// The successor's id [default: the checkpoint]
    #[arg(long, value_name = "ID")]
    handoff_id: Option<String>,
    /// Whom the successor is from [default: the old one's consumer]
    #[arg(long, value_name = "AGENT")]
    producer: Option<String>,
    /// Whom the successor is for
    #[arg(long, value_name = "AGENT")]
    consumer: Option<String>,
    /// The successor's summary; the old one is never kept
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
}

impl Carry {
    pub fn run(self, screen: &mut Screen) -> Result<Exit> {
        let source = Source::read(&self.handoff)?;
        let document = source.parse()?;
        let next = Successor {
            checkpoint: &self.checkpoint,
            id: self.handoff_id.as_deref(),
            producer: self.producer.as_deref(),
            consumer: self.consumer.as_deref(),
            summary: self.summary.as_deref(),
        };
        screen.raw(source.blame(author::carry(&source.handoff(&document)?, &next))?.pretty());
        Ok(Exit::Clean)
    }
}

pub fn schema(as_file: bool, screen: &mut Screen) -> Result<Exit> {
    let text = shape::schema().pretty();
    if !as_file {
        screen.raw(text);
        return Ok(Exit::Clean);
    }
    let in_home = || variable("HOME").map(|home| Path::new(&home).join(".cache"));
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home);
    let cache = cache
        .ok_or_else(|| Error::not_found("there is no cache folder").hint("set HOME or XDG_CACHE_HOME"))?;
    let file = cache.join("sameworld/babel-handoff-0.1.schema.json");
    replace_file(&file, text.as_bytes())?;
    screen.answer(&json!({"path": file.to_string_lossy()}), |screen, _| screen.line(file.display()));
    Ok(Exit::Clean)
}

pub fn rules(screen: &mut Screen) -> Exit {
    let rules: BTreeMap<_, _> = Rule::ALL.iter().map(|rule| (rule.as_str(), rule.meaning())).gather();
    screen.answer(&rules, |screen, _| show::handoff::rules(screen));
    Exit::Clean
}
