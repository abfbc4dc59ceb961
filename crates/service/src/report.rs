//! A report as a member of a request.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sameworld_core::secrets::Secrets;
use sameworld_core::{Error, Result};
use sameworld_engine::storage::secrets;
use sameworld_reports::{mark_as_utf8, to_utf8};
use sameworld_verify::evidence::{read_report, without_secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::field::{Field, Input};

/// A SARIF, JUnit, rdjson or findings file. JSON can only carry its text, so no caller can name a server's file.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(with = "SentReport")]
pub enum Report {
    #[serde(skip)]
    File(PathBuf),
    Sent(SentReport),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SentReport {
    file: String,
    text: String,
    /// The caller's environment variables. Those that look secret are masked in the text.
    #[serde(default, skip_serializing)]
    variables: BTreeMap<String, String>,
}

impl Report {
    pub(crate) fn parts(&self) -> (&Path, Option<&[u8]>) {
        match self {
            Self::File(file) => (file, None),
            Self::Sent(sent) => (Path::new(&sent.file), Some(sent.text.as_bytes())),
        }
    }

    /// Puts a file's text in place of its path, without this process's secrets.
    pub(crate) fn load(&mut self) -> Result<()> {
        let Self::File(path) = self else { return Ok(()) };
        let file = path.to_string_lossy().into_owned();
        let bytes =
            read_report(path).map_err(|cause| Error::input(format!("cannot read {file}: {cause}")))?;
        let text = to_utf8(&file, &without_secrets(secrets(), bytes))?;
        *self = Self::Sent(SentReport { file, text, variables: BTreeMap::new() });
        Ok(())
    }
}

impl Field for Report {
    fn read(input: &Input) -> Result<Self> {
        let SentReport { file, text, variables } =
            input.deserialize("a report, which has a `file`, its name, and a `text`")?;
        let secrets = Secrets::default().with(variables.iter().map(|(name, value)| (name.as_str(), value)));
        let masked = without_secrets(&secrets, mark_as_utf8(text).into());
        let text = String::from_utf8_lossy(&masked).into_owned();
        Ok(Self::Sent(SentReport { file, text, variables: BTreeMap::new() }))
    }
}
