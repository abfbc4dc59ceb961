//! `evidence`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use sameworld_core::{Error, Result};
use sameworld_service::Report;
use sameworld_service::operations::evidence::{self, Export, List, Withdraw};
use sameworld_service::operations::policy;
use sameworld_verify::evidence::{CheckedSource, read_report};
use serde_json::json;

use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::{Exit, show};

/// Read, add, list and export reports that are bound to a version
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld evidence inspect scan.sarif
  sameworld evidence add review.json --snapshot HEAD
  sameworld evidence export > receipts.intoto.jsonl"
)]
pub enum Evidence {
    /// Show how a SARIF, JUnit, rdjson or findings file is read
    Inspect(File),
    /// Take a report made elsewhere, as declared and not measured
    Add(Add),
    /// Take back a report that was added
    Withdraw {
        /// As `evidence list` names it
        source: String,
    },
    /// Show the newest receipt of each source
    List,
    /// Print the tree of the files as they are now, for `add --snapshot`
    Snapshot,
    /// Print measured receipts as in-toto statements, one a line
    Export {
        /// Their numbers [default: the newest of each source]
        #[arg(value_name = "RECEIPT")]
        receipts: Vec<u64>,
    },
}

#[derive(Args)]
pub struct File {
    /// The report; `-` is standard input
    file: PathBuf,
    /// Refuse any other format: sarif, junit, rdjson or findings
    #[arg(long)]
    format: Option<String>,
}

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    report: File,
    /// The commit or tree that it was made from
    #[arg(long, value_name = "TREE")]
    snapshot: Option<String>,
    /// It replaces your earlier report of this name [default: the file's name]
    #[arg(long)]
    name: Option<String>,
    /// The files that it depends on [default: all]
    #[arg(long, value_name = "PATTERN")]
    inputs: Vec<String>,
    /// The folder that its absolute paths start from [default: worked out from the tree]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
}

impl Evidence {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        match self {
            Self::Inspect(File { file, format }) => {
                let bytes = read_report(&file)
                    .map_err(|cause| Error::input(format!("cannot read {}: {cause}", file.display())))?;
                let format = parse_flag(format.as_deref(), "--format")?;
                let report = sameworld_reports::read(&file.to_string_lossy(), &bytes, format)?;
                screen.answer(&report, show::evidence::report);
                return Ok(if report.gaps.is_empty() { Exit::Clean } else { Exit::Refused });
            }
            Self::Add(add) => return add.run(context, screen),
            Self::Withdraw { source } => {
                screen.answer(&context.ask(Withdraw { source })?, |screen, answer| {
                    screen.line(format!("{} no longer counts.", answer.withdrawn));
                })
            }
            Self::List => screen.answer(&context.ask(List {})?, |screen, all| {
                show::evidence::receipts(screen, &all.receipts)
            }),
            Self::Snapshot => {
                let policy = context.ask(policy::Show {})?.policy;
                let checked_source = CheckedSource::around(&context.folder, &context.site, &policy)?;
                let tree = checked_source.snapshot(&policy)?.tree;
                checked_source.repository.keep(&tree)?;
                screen.answer(&json!({"tree": tree}), |screen, _| screen.line(&tree));
            }
            Self::Export { receipts } => {
                screen.answer(&context.ask(Export { receipts })?, |screen, all| {
                    all.statements.iter().for_each(|statement| screen.raw(format!("{statement}\n")));
                });
            }
        }
        Ok(Exit::Clean)
    }
}

impl Add {
    fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let added = context.ask(evidence::Add {
            report: Report::File(self.report.file),
            snapshot: context.revision(self.snapshot)?,
            name: parse_flag(self.name.as_deref(), "--name")?,
            format: parse_flag(self.report.format.as_deref(), "--format")?,
            inputs: self.inputs,
            root: self.root,
        })?;
        screen.answer(&added, show::evidence::added);
        Ok(if added.unfounded.is_empty() && added.receipt.gaps.is_empty() {
            Exit::Clean
        } else {
            Exit::Refused
        })
    }
}
