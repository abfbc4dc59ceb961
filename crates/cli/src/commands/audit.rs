//! `audit`.

use std::path::PathBuf;

use clap::Args;
use indicatif::ProgressBar;
use sameworld_core::{Error, Result};
use sameworld_git::write_file;
use sameworld_reverts::Kind;
use sameworld_reverts::audit::{Finding, audit};
use serde::Serialize;

use crate::screen::{Screen, warn};
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld audit
  sameworld audit v1.0..main --json
  sameworld -C ../app.git audit --sarif audit.sarif

Exits 1 only for a stale base: an old tree that was committed on a newer parent.
Exits 2 if it found none, and could not look at all that might hide one.")]
pub struct Audit {
    /// A revision, or OLD..NEW; only first parents are followed [default: HEAD]
    range: Option<String>,
    /// Also write the findings to this file, as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

#[derive(Serialize)]
struct Answer<'a> {
    commits: usize,
    findings: Vec<Brief<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_established: Vec<String>,
}

#[derive(Serialize)]
struct Brief<'a> {
    commit: &'a str,
    kind: Kind,
    undoes: Vec<&'a str>,
}

impl<'a> From<&'a Finding> for Brief<'a> {
    fn from(finding: &'a Finding) -> Self {
        let undoes = finding.undone.iter().map(|work| work.commit.id.as_str()).collect();
        Self { commit: &finding.commit.id, kind: finding.kind, undoes }
    }
}

impl Audit {
    pub fn run(self, screen: &mut Screen) -> Result<Exit> {
        let folder =
            std::env::current_dir().map_err(|cause| Error::system("find the current folder", cause))?;
        let bar = show::spinner(
            ProgressBar::no_length(),
            "{spinner} auditing history {wide_bar} {percent}% {elapsed}",
        );
        let report = audit(&folder, self.range.as_deref(), &|jobs| {
            bar.set_length(jobs as u64);
            bar.inc(1);
        });
        bar.finish_and_clear();
        let report = report?;
        if report.commits == 0 {
            return Err(Error::input("there is no commit to audit").hint("check the range: it is OLD..NEW"));
        }
        report.not_established.iter().chain(&report.warnings).for_each(warn);
        if let Some(file) = &self.sarif {
            write_file(file, format!("{:#}\n", show::audit::sarif(&report)).as_bytes())?;
        }
        let answer = Answer {
            commits: report.commits,
            findings: report.findings.iter().map(Brief::from).collect(),
            not_established: report.not_established.clone(),
        };
        screen.answer(&answer, |screen, _| show::audit::describe(screen, &report));
        let has_stale_base = report.findings.iter().any(|finding| finding.kind == Kind::StaleBase);
        Ok(match has_stale_base {
            true => Exit::Refused,
            false if report.not_established.is_empty() => Exit::Clean,
            false => Exit::Undecided,
        })
    }
}
