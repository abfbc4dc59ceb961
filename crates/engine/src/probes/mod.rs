//! Probes: how each kind asks the real world for its value. They run outside any transaction.

mod outside;
pub(crate) mod structured;

use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sameworld_core::names::AgentId;
use sameworld_core::policy::{Part, Probe, probe_pattern};
use sameworld_core::secrets::{SHORTEST, is_same};
use sameworld_core::state::facts::Facts;
use sameworld_core::text::{decode, shorten};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result, limits};
use sameworld_git::{cannot, each_chunk, temporary_folder};
use sameworld_handoff::Json;
use sameworld_sandbox::mask_dotenv;
use sameworld_sandbox::process::{cancel_token, secrets, supervise_unmasked};
use sha2::{Digest as _, Sha256};

pub(crate) use outside::is_known_by_text;
pub use outside::{Due, record_answers, record_answers_from};

use crate::{World, read_document};

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// `None` if there is no such file, member, match or fact.
    pub value: Option<Value>,
    /// Plain text has no types, so `12` can be a number or a word. This is the less likely reading.
    other_reading: Option<Value>,
}

impl From<Option<Value>> for Answer {
    fn from(value: Option<Value>) -> Self {
        Self { value, other_reading: None }
    }
}

impl Answer {
    fn of_text(text: &str) -> Result<Self> {
        let words = Value::String(text.to_owned()).to_string().parse()?;
        let (value, other_reading) = match text.parse() {
            // As a float, the version 1.10 would become 1.1.
            Ok(number @ Value::Number(_))
                if as_json(&number).ok().is_none_or(|it| it.canonical() != text) =>
            {
                (words, Some(number))
            }
            Ok(value) => (value, Some(words)),
            Err(_) => (words, None),
        };
        Ok(Self { value: Some(value), other_reading })
    }

    /// `12` agrees with `12.0`, and a long decimal with the nearest float, which is all that a handoff can hold.
    pub fn agrees_with(&self, claimed: &Json) -> bool {
        let exact = claimed.canonical().parse::<Value>().ok();
        let agrees = |value| {
            exact.as_ref().is_some_and(|exact| is_same(exact, value))
                || as_json(value).is_ok_and(|it| it == *claimed)
        };
        self.value.iter().chain(&self.other_reading).any(agrees)
    }
}

pub fn as_json(value: &Value) -> Result<Json<'static>> {
    Json::parse("the value", &value.to_string()).map(Json::into_owned)
}

impl World {
    /// Files and commands start from `top`, and facts are those that `agent` would read. No view changes.
    pub fn ask(&mut self, probe: &Probe, top: &Path, agent: &AgentId) -> Result<Answer> {
        let answer = match probe {
            Probe::File { file, part } => read(&top.join(file), part),
            Probe::Run { command, timeout_ms } => run(command, top, Duration::from_millis(*timeout_ms)),
            Probe::Fact(key) => {
                return self.inspect(|ledger, _| {
                    Ok(Facts::seen_by(ledger.state(), agent)?.get(key)?.content().cloned().into())
                });
            }
        };
        // Finding the files is slow, and most answers are hashes, counts or short words.
        let is_long =
            |answer: &Answer| answer.value.as_ref().is_some_and(|it| it.to_string().len() >= SHORTEST);
        if !matches!(probe, Probe::File { part: Part::Hash | Part::Lines, .. })
            && answer.as_ref().map_or(true, is_long)
        {
            mask_dotenv(top);
        }
        self.masked(answer.map_err(|mut error| {
            error.message = secrets().mask(&error.message);
            error
        })?)
    }

    /// What a rule spells out is in the log already, and the rule must find it in the answer.
    fn masked(&mut self, answer: Answer) -> Result<Answer> {
        if answer.value.iter().all(|value| secrets().found_in(&value.to_string()).is_none()) {
            return Ok(answer);
        }
        let rules = self.policy_in_force()?.rules;
        let hidden = secrets().only(|one| rules.iter().all(|rule| one.found_in(&rule.require).is_none()));
        let mask = |value| hidden.mask_value(value);
        Ok(Answer { value: answer.value.map(mask), other_reading: answer.other_reading.map(mask) })
    }
}

pub fn read(file: &Path, part: &Part) -> Result<Answer> {
    // A pipe or a device would never end.
    match fs::metadata(file) {
        Ok(found) if found.is_file() => {}
        Ok(_) => return Err(Error::input(format!("{} is not a regular file", file.display()))),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Answer::default());
        }
        Err(cause) => return Err(cannot("read", file)(cause)),
    }
    match part {
        Part::Hash => {
            let hash = hash_file(file).map_err(cannot("read", file))?;
            Ok(Some(Value::String(format!("sha256:{hash}"))).into())
        }
        Part::Lines => {
            let (mut ends, mut is_open) = (0, false);
            each_chunk(file, |chunk| {
                ends += chunk.iter().filter(|byte| **byte == b'\n').count();
                is_open = !chunk.ends_with(b"\n");
            })
            .map_err(cannot("read", file))?;
            Answer::of_text(&(ends + usize::from(is_open)).to_string())
        }
        Part::Match(pattern) => match probe_pattern(pattern)?.captures(&read_document(file)?) {
            Some(found) => {
                Answer::of_text(found.iter().skip(1).flatten().next().map_or(&found[0], |it| it.as_str()))
            }
            None => Ok(Answer::default()),
        },
        Part::Value { syntax, path } => {
            structured::value_at(&file.to_string_lossy(), &read_document(file)?, *syntax, path)
                .map(Answer::from)
        }
    }
}

/// A file's SHA-256, in hexadecimal.
pub fn hash_file(file: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    each_chunk(file, |chunk| hasher.update(chunk))?;
    Ok(faster_hex::hex_string(&hasher.finalize()))
}

fn run(words: &[String], top: &Path, timeout: Duration) -> Result<Answer> {
    let folder = temporary_folder()?;
    let (output, errors) = (folder.path().join("output"), folder.path().join("errors"));
    // The runner merges both streams, and a warning is no part of the answer. The shell reads none of the words.
    let mut command = Command::new("sh");
    command.args(["-c", r#"errors=$1; shift; exec "$@" 2>"$errors""#, "probe"]).arg(&errors).args(words);
    command.current_dir(top);
    let (_handle, cancel_token) = cancel_token();
    let finished = supervise_unmasked(command, &output, Some(timeout), &cancel_token)?;
    let program = words.first().map_or("", String::as_str);
    if !finished.succeeded() {
        mask_dotenv(top);
        let errors = secrets().mask(&read_document(&errors).unwrap_or_default());
        let last = errors.lines().rfind(|line| !line.trim().is_empty());
        let cause =
            last.map(|line| format!(": {}", shorten(line, limits::SHOWN_LINE_CHARS))).unwrap_or_default();
        return Err(Error::input(format!("`{program}` {}{cause}", finished.ending)));
    }
    let bytes = fs::read(&output).map_err(cannot("read", &output))?;
    Answer::of_text(decode(&format!("the output of `{program}`"), &bytes)?.trim())
}
