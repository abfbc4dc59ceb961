//! What a command did and reported, and whether that is a pass.

use std::path::Path;

use sameworld_contracts::snapshot::FILE_NAME as CONTRACTS;
use sameworld_core::Result;
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Reporting;
use sameworld_core::secrets::Secrets;
use sameworld_core::state::receipts::{Binding, Receipt, StoredReport, Strength};
use sameworld_core::text::list;
use sameworld_core::verdict::Status;
use sameworld_git::Repository;
use sameworld_reports::report::{Counts, Report};
use sameworld_sandbox::process::{Ending, Finished, secrets};

use super::{mask_report, read_report, sha256};

const KEPT_OUTPUT_BYTES: usize = 4096;
const KEPT_GAPS: usize = 20;

/// A report that can be read.
pub struct Written {
    bytes: Vec<u8>,
    pub(super) report: Report,
    pub(super) root: Option<String>,
}

pub struct Observed {
    /// `None` for a report from elsewhere.
    pub finished: Option<Finished>,
    /// The error completes a sentence about the command.
    written: Option<std::result::Result<Written, String>>,
    reporting: Reporting,
}

impl Written {
    /// Reads what a command in the checkout `folder` left at `file`.
    pub fn take(file: &Path, folder: &Path, reporting: &Reporting) -> std::result::Result<Self, String> {
        let name = reporting.report.as_deref().unwrap_or("its report");
        if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Err(format!("did not write {name}"));
        }
        let bytes = read_report(file).map_err(|cause| format!("left {name} unreadable: {cause}"))?;
        let written =
            Self::read(name, bytes, reporting).map_err(|error| format!("wrote a bad report: {error}"))?;
        // Tools print either the path that they were given or the one without its links.
        let real = folder.canonicalize().ok().map(|real| real.to_string_lossy().into_owned());
        let is_used = |root: &String| {
            written.report.claims.iter().flat_map(|it| &it.place).any(|it| it.path.contains(root))
        };
        let root = real.filter(is_used).unwrap_or_else(|| folder.to_string_lossy().into_owned());
        Ok(Self { root: Some(root), ..written })
    }

    pub fn read(name: &str, bytes: Vec<u8>, reporting: &Reporting) -> Result<Self> {
        Ok(Self { report: sameworld_reports::read(name, &bytes, reporting.format)?, bytes, root: None })
    }

    fn masked(self, secrets: &Secrets) -> Self {
        let (bytes, report) = mask_report(secrets, self.bytes, self.report);
        Self { bytes, report, root: self.root }
    }
}

impl Observed {
    pub fn new(
        finished: Finished,
        written: Option<std::result::Result<Written, String>>,
        reporting: &Reporting,
    ) -> Self {
        let secrets = &finished.secrets;
        let written = written.map(|read| read.map(|it| it.masked(secrets)).map_err(|why| secrets.mask(&why)));
        Self { finished: Some(finished), written, reporting: reporting.clone() }
    }

    pub(super) fn elsewhere(written: Written, reporting: Reporting) -> Self {
        Self { finished: None, written: Some(Ok(written.masked(secrets()))), reporting }
    }

    fn readable(&self) -> Option<&Written> {
        self.written.as_ref()?.as_ref().ok()
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.readable().map(|written| written.bytes.as_slice())
    }

    pub(crate) fn report(&self) -> Option<&Report> {
        self.readable().map(|written| &written.report)
    }

    pub fn into_report(self) -> Option<Report> {
        Some(self.written?.ok()?.report)
    }

    fn exit(&self) -> Option<i32> {
        match self.finished.as_ref()?.ending {
            Ending::Exited(code) => Some(code),
            _ => None,
        }
    }

    /// Why it is no evidence, if it is none. A tool may exit with a failure over what it found.
    pub fn fault(&self) -> Option<String> {
        let has_found = self.exit().is_some() && self.readable().is_some_and(|it| it.report.has_flaws());
        match (&self.finished, &self.written) {
            (Some(finished), _) if !finished.succeeded() && !has_found => Some(finished.ending.to_string()),
            (_, Some(Err(why))) => Some(why.clone()),
            (_, Some(Ok(Written { report, .. }))) if !report.gaps.is_empty() && !report.has_flaws() => {
                Some(unfinished(report))
            }
            _ => None,
        }
    }

    fn gaps(&self) -> Vec<String> {
        // jest leaves out a test file that fails to load, so a failure must show in the report.
        let is_explained = self.exit().is_some()
            && (self.written.is_none() || self.readable().is_some_and(|it| it.report.has_flaws()));
        let ending = self
            .finished
            .iter()
            .filter(|it| !it.succeeded() && !is_explained)
            .map(|it| it.ending.to_string());
        let unread = self.written.iter().filter_map(|written| written.as_ref().err().cloned());
        let own = self
            .readable()
            .into_iter()
            .flat_map(|written| written.report.gaps.iter().take(KEPT_GAPS).cloned());
        ending.chain(unread).map(|what| format!("it {what}")).chain(own).collect()
    }

    pub(crate) fn result(&self) -> (Status, Option<String>) {
        let failed_tests =
            |report: &Report| matches!(report.counts, Counts::Tests(counts) if counts.failed > 0);
        let (status, problem) = match (&self.finished, &self.written) {
            (Some(finished), _) if !finished.succeeded() => (Status::Failed, finished.ending.to_string()),
            (_, Some(Err(why))) => (Status::NotEstablished, why.clone()),
            (_, Some(Ok(it))) if failed_tests(&it.report) => {
                (Status::Failed, "reported failing tests".to_owned())
            }
            (_, Some(Ok(it))) if !it.report.gaps.is_empty() => {
                (Status::NotEstablished, unfinished(&it.report))
            }
            (None, _) => (Status::NotEstablished, "was not seen to run".to_owned()),
            _ => return (Status::Verified, None),
        };
        (status, Some(problem))
    }

    /// The store gives it its number and time.
    pub fn receipt(
        &self,
        source: String,
        agent: &AgentId,
        repository: &Repository,
        tree: &TreeId,
    ) -> Result<Receipt> {
        let ((status, problem), written) = (self.result(), self.readable());
        let format = written.map(|it| it.report.format).or(self.reporting.format);
        let tail = self.finished.as_ref().filter(|_| problem.is_some()).map_or("", |finished| &finished.tail);
        Ok(Receipt {
            seq: 0,
            source,
            binding: if self.finished.is_some() { Binding::Measured } else { Binding::Declared },
            strength: self
                .reporting
                .strength
                .unwrap_or(format.map_or(Strength::Executed, |it| it.usual_strength())),
            tree: tree.to_owned(),
            contracts: repository.blob_of(tree, CONTRACTS)?,
            inputs: Default::default(),
            definition: None,
            key: None,
            environment: None,
            history: None,
            flaky: Vec::new(),
            command: Vec::new(),
            tools: written.map(|it| it.report.tools.clone()).unwrap_or_default(),
            ruleset: None,
            based_on: Vec::new(),
            agent: agent.clone(),
            time: Default::default(),
            exit: self.exit(),
            status,
            problem,
            gaps: self.gaps(),
            output: last_lines(tail).to_owned(),
            report: written.map(|Written { bytes, report, root }| StoredReport {
                format: report.format,
                sha256: sha256(bytes),
                root: root.clone(),
                path: self.reporting.report.clone(),
                label: report.label.clone(),
            }),
        })
    }
}

/// As many whole lines as are kept, or else the end of the last one.
fn last_lines(output: &str) -> &str {
    let end = &output[output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT_BYTES))..];
    let whole = end.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.trim().is_empty());
    whole.filter(|_| end.len() < output.len()).unwrap_or(end)
}

fn unfinished(report: &Report) -> String {
    format!("wrote a report that is not whole: {}", list(&report.gaps, 3))
}
