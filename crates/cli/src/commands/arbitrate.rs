//! `arbitrate`, `dispute` and `resolve`.

use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::state::rulings::Judged;
use sameworld_core::{Error, Result};
use sameworld_git::write_file;
use sameworld_reports::arbitration::{Outcome, Standing};
use sameworld_reports::render::Output;
use sameworld_service::Report;
use sameworld_service::operations::evidence::{self, Arbitrated, Object, Retract};

use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Args)]
pub struct Version {
    /// The commit or tree in question [default: the files as they are now, or a run's branch]
    #[arg(long, value_name = "TREE")]
    snapshot: Option<String>,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld arbitrate
  sameworld arbitrate --out review.md --out review.sarif
  sameworld arbitrate --world run-1

Exit codes: 0 clean, 1 a confirmed finding or a report that is not current and whole, 3 only ties and disputes")]
pub struct Arbitrate {
    #[command(flatten)]
    version: Version,
    /// Also write it to a file that ends in .md, .json or .sarif
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// Print it as markdown, json or sarif
    #[arg(long, conflicts_with = "json")]
    format: Option<String>,
}

impl Arbitrate {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let format = parse_flag(self.format.as_deref(), "--format")?;
        let outputs = self.out.iter().map(|path| output_of(path)).collect::<Result<Vec<_>>>()?;
        let render = outputs.iter().copied().chain(format).collect();
        let snapshot = context.revision(self.version.snapshot)?;
        let tree = if snapshot.is_none() { context.tree_for_server(&context.folder)? } else { None };
        let Arbitrated { arbitration, rendered } =
            context.ask(evidence::Arbitrate { snapshot, render, tree })?;
        let text = |output| {
            let text = rendered.as_ref().and_then(|all| all.get(&output));
            text.ok_or_else(|| Error::system("write the report", "it was not sent"))
        };
        for (path, output) in self.out.iter().zip(outputs) {
            write_file(path, text(output)?.as_bytes())?;
        }
        match format {
            Some(format) => screen.raw(text(format)?),
            None => screen.answer(&arbitration, show::arbitration::describe),
        }
        Ok(match arbitration.outcome {
            Outcome::Clean => Exit::Clean,
            Outcome::Findings if arbitration.with_status(Standing::Confirmed).next().is_none() => {
                Exit::NeedsReview
            }
            _ => Exit::Refused,
        })
    }
}

fn output_of(path: &Path) -> Result<Output> {
    Output::of_path(&path.to_string_lossy()).ok_or_else(|| {
        Error::input(format!("--out {}: its ending names no format", path.display()))
            .hint(format!("use {}", Output::ENDINGS))
    })
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld dispute 5d41402abc4b --agent coder --reason 'the input is a constant'
  sameworld dispute 5d41402abc4b --agent coder --evidence counter.json")]
pub struct Dispute {
    /// Its id, as `arbitrate` prints it
    finding: String,
    /// Why it is wrong
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// A report about this version, which is added as by `evidence add`
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Take your dispute back
    #[arg(long, conflicts_with_all = ["reason", "evidence"])]
    withdraw: bool,
    #[command(flatten)]
    version: Version,
}

impl Dispute {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let Self { finding, reason, evidence, withdraw, version } = self;
        if withdraw {
            screen.answer(&context.ask(Retract { finding })?, |screen, dispute| {
                screen.line(format!("You no longer dispute {}.", dispute.finding.id));
            });
            return Ok(Exit::Clean);
        }
        let (evidence, snapshot) = (evidence.map(Report::File), context.revision(version.snapshot)?);
        let (dispute, world) =
            (context.ask(Object { finding, reason, evidence, snapshot })?, context.world_name()?);
        screen.answer(&dispute, |screen, dispute| show::arbitration::dispute(screen, dispute, &world));
        Ok(Exit::Clean)
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld resolve 5d41402abc4b --real
  sameworld resolve 5d41402abc4b --false-positive --reason 'test code'
  sameworld resolve src/auth.py:40 --missed --reason 'the token is never checked'")]
pub struct Resolve {
    /// A finding's id; with --missed, a place
    finding: String,
    #[command(flatten)]
    ruling: Ruling,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    version: Version,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Ruling {
    /// The flaw is there
    #[arg(long)]
    real: bool,
    /// The flaw is not there
    #[arg(long)]
    false_positive: bool,
    /// There is a flaw at this place that no report had
    #[arg(long)]
    missed: bool,
}

impl Resolve {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let ruling = match self.ruling {
            Ruling { real: true, .. } => Judged::Real,
            Ruling { missed: true, .. } => Judged::Missed,
            _ => Judged::FalsePositive,
        };
        let (finding, reason, snapshot) =
            (self.finding, self.reason, context.revision(self.version.snapshot)?);
        let ruling = context.ask(evidence::Resolve { finding, ruling, reason, snapshot })?;
        screen.answer(&ruling, |screen, ruling| screen.line(show::arbitration::ruling_text(ruling)));
        Ok(Exit::Clean)
    }
}
