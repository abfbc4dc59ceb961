//! Receipts: what ran on which tree, and what came of it.

use serde::{Deserialize, Serialize};

use super::{State, Table, sortable};
use crate::error::Result;
use crate::files::ReadSet;
use crate::ids::{BlobId, TreeId};
use crate::limits;
use crate::names::{AgentId, Name};
use crate::spelled_enum;
use crate::time::Timestamp;
use crate::verdict::{Status, is_default};

/// The newest of each source, by source and then event.
const RECEIPTS: Table<Receipt> = Table::new("receipt");
const SOURCES: Table<u64> = Table::new("source");

spelled_enum! {
    pub enum Format {
        Sarif = "sarif",
        Junit = "junit",
        Rdjson = "rdjson",
        Findings = "findings",
    }
}

spelled_enum! {
    /// Weakest first.
    pub enum Strength {
        Opinion = "opinion",
        Static = "static",
        Executed = "executed",
    }
}

spelled_enum! {
    pub enum Binding {
        /// sameworld ran it on the tree.
        Measured = "measured",
        /// Somebody said which tree it is about.
        Declared = "declared",
    }
}

impl Format {
    pub fn usual_strength(self) -> Strength {
        match self {
            Self::Junit => Strength::Executed,
            Self::Sarif | Self::Rdjson => Strength::Static,
            Self::Findings => Strength::Opinion,
        }
    }
}

/// The record of one check or report: what ran on which tree, and how it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Receipt")]
pub struct Receipt {
    pub seq: u64,
    /// `check:NAME`, `node:NAME` or `declared:AGENT/NAME`.
    pub source: String,
    pub binding: Binding,
    pub strength: Strength,
    pub tree: TreeId,
    /// The hash of the tree's contract snapshot.
    pub contracts: Option<BlobId>,
    pub inputs: ReadSet,
    /// Of a check: the digests of its definition, and of that with its tool's version and its inputs.
    pub definition: Option<String>,
    pub key: Option<String>,
    /// Of a check: the digest of its tools, variables and dependencies, and, if it asked git, that of the history.
    #[serde(default, skip_serializing_if = "is_default")]
    pub environment: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Option<String>,
    /// What failed before it passed: tests, or else whole tries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flaky: Vec<String>,
    pub command: Vec<String>,
    pub tools: Vec<Tool>,
    /// The digest of the files that hold its rules.
    pub ruleset: Option<String>,
    /// The sources whose reports it was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub based_on: Vec<String>,
    pub agent: AgentId,
    pub time: Timestamp,
    /// `None` if it did not exit by itself, or ran elsewhere.
    pub exit: Option<i32>,
    pub status: Status,
    /// Completes a sentence about the command, unless it passed.
    pub problem: Option<String>,
    /// Why there may be more to find than it found.
    pub gaps: Vec<String>,
    /// The end of its output, unless it passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: String,
    pub report: Option<StoredReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredReport {
    pub format: Format,
    pub sha256: String,
    /// The folder that its absolute paths start from.
    pub root: Option<String>,
    /// Where it lands in the tree.
    pub path: Option<String>,
    /// The version that the report names itself. It decides nothing.
    pub label: Option<String>,
}

impl std::fmt::Display for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

impl Receipt {
    pub fn source_of_check(name: &Name) -> String {
        format!("check:{name}")
    }

    pub fn source_of_node(name: &AgentId) -> String {
        format!("node:{name}")
    }
}

impl State<'_> {
    /// Newest first.
    pub fn receipts(&self, source: &str) -> Result<Vec<Receipt>> {
        Ok(self.values(&RECEIPTS, &[source, ""])?.into_iter().rev().collect())
    }

    pub fn sources(&self) -> Result<Vec<String>> {
        Ok(self.scan(&SOURCES, &[""])?.into_iter().map(|(source, _)| source).collect())
    }

    pub(super) fn put_receipt(&mut self, receipt: &Receipt) -> Result<()> {
        let source = receipt.source.as_str();
        for old in self.receipts(source)?.iter().skip(limits::RECEIPTS_PER_SOURCE - 1) {
            self.remove(&RECEIPTS, &[source, &sortable(old.seq)]);
        }
        self.put(&SOURCES, &[source], &receipt.seq)?;
        self.put(&RECEIPTS, &[source, &sortable(receipt.seq)], receipt)
    }

    pub(super) fn withdraw_source(&mut self, source: &str) -> Result<()> {
        self.remove(&SOURCES, &[source]);
        self.clear(&RECEIPTS, &[source, ""])
    }
}
