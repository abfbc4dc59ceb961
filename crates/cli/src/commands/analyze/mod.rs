//! `analyze`: what no pairwise check can see.

mod context;
mod files;
mod topology;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use sameworld_analysis::figure::Figure;
use sameworld_analysis::identity::{self, Format, Links, Repair};
use sameworld_analysis::{glue, limits, read, translations};
use sameworld_core::text::{list, shorten};
use sameworld_core::{Error, Result};
use sameworld_engine::read_document;
use serde::Serialize;

use crate::context::Context;
use crate::screen::{Screen, warn};
use crate::{Exit, show};

/// Find what no pairwise check can see: loops, identities, gluing and missing context
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld analyze translations units.csv --svg loop.svg
  sameworld analyze identity alignments/ --repair kept.csv
  sameworld analyze topology plan.toml"
)]
pub enum Analyze {
    /// Check that every loop of unit factors or label maps comes back to where it began
    Translations(Translations),
    /// Find different entities of one source that same-as links merge
    Identity(Identity),
    /// Decide whether one state fits every agent's constraints
    Glue(Glue),
    /// Show who shares what, and where pairwise checks are not enough
    Topology(topology::Topology),
    /// Check whether what an agent sees is enough to be sure of a valid action
    Context(context::Sufficiency),
}

impl Analyze {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        match self {
            Self::Translations(command) => command.run(screen),
            Self::Identity(command) => command.run(screen),
            Self::Glue(command) => command.run(screen),
            Self::Topology(command) => command.run(context, screen),
            Self::Context(command) => command.run(context, screen),
        }
    }
}

#[derive(Args)]
struct Drawing {
    /// Draw the witness as SVG; `-` prints it instead of the report
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Draw the witness as a Mermaid flowchart; `-` prints it instead of the report
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
}

impl Drawing {
    /// Writes the figures that were asked for, and prints the answer unless one of them takes its place.
    fn answer<T: Serialize>(
        &self,
        screen: &mut Screen,
        inputs: &[PathBuf],
        figure: Figure,
        answer: &T,
        describe: impl FnOnce(&mut Screen, &T),
    ) -> Result<()> {
        let drawings = [(&self.svg, Figure::svg as fn(&Figure) -> String), (&self.mermaid, Figure::mermaid)];
        let (printed, saved): (Vec<_>, Vec<_>) = drawings
            .into_iter()
            .filter_map(|(path, draw)| Some((path.as_ref()?, draw(&figure))))
            .partition(|(path, _)| files::is_standard_stream(path));
        if printed.len() + usize::from(screen.is_json) > 1 {
            return Err(
                Error::input("only one of --json, --svg - and --mermaid - can print").hint("name a file")
            );
        }
        saved.iter().try_for_each(|(path, drawing)| files::write(path, drawing.as_bytes(), inputs))?;
        match printed.first() {
            Some((_, drawing)) => screen.raw(drawing),
            None => screen.answer(answer, describe),
        }
        Ok(())
    }
}

#[derive(Args)]
struct Witnesses {
    /// How many witnesses to give at most
    #[arg(long, value_name = "N", default_value_t = limits::WITNESSES as u32, value_parser = clap::value_parser!(u32).range(..=100_000))]
    witnesses: u32,
}

impl Witnesses {
    fn most(&self) -> usize {
        self.witnesses as usize
    }
}

fn warn_of(lookalikes: &[[String; 2]]) {
    if !lookalikes.is_empty() {
        let pairs = lookalikes.iter().map(|[a, b]| format!("`{}` and `{}`", shorten(a, 60), shorten(b, 60)));
        warn(format!("these look alike and count as different: {}", list(pairs, 3)));
    }
}

/// An export that came out empty must not read as one with no fault.
fn require_rows(file: &str, what: &str, rows: usize) -> Result<()> {
    if rows == 0 {
        let error = Error::input(format!("{file} holds no {what}"));
        return Err(error.hint("add rows below the header, or leave this file out"));
    }
    Ok(())
}

fn exit(has_finding: bool) -> Exit {
    if has_finding { Exit::Refused } else { Exit::Clean }
}

fn amount(text: &str) -> Result<f64> {
    let number = text.trim().parse::<f64>().ok().filter(|number| (0.0..1e15).contains(number));
    number.ok_or_else(|| Error::input(format!("`{text}` is not a number from 0 up to 1e15")))
}

#[derive(Args)]
#[command(after_help = "\
A table has the columns from,to,factor and perhaps offset, or from,to,from_label,to_label.

Examples:
  sameworld analyze translations units.csv
  sameworld analyze translations rates/*.json --tolerance 1e-4 --svg loop.svg")]
pub struct Translations {
    /// Files or folders, which together make one network
    #[arg(required = true, value_name = "PATH")]
    files: Vec<PathBuf>,
    /// The relative error that a loop may have
    #[arg(long, default_value = "1e-6", allow_hyphen_values = true)]
    tolerance: String,
    #[command(flatten)]
    witnesses: Witnesses,
    #[command(flatten)]
    drawing: Drawing,
}

impl Translations {
    fn run(self, screen: &mut Screen) -> Result<Exit> {
        let tolerance = amount(&self.tolerance).map_err(|error| error.about("--tolerance"))?;
        let (files, mut all) =
            (files::find(&self.files, &["csv", "tsv"])?, translations::Translations::default());
        files::read_each(&files, |name, text| {
            let before = all.rows();
            read::translations(name, text, &mut all)?;
            require_rows(name, "translation", all.rows() - before)
        })?;
        let report = all.check(tolerance, self.witnesses.most());
        warn_of(&report.lookalikes);
        self.drawing.answer(screen, &files, Figure::from(&report), &report, show::analysis::translations)?;
        Ok(exit(!report.consistent))
    }
}

#[derive(Args)]
#[command(after_help = "\
Reads Alignment RDF/XML, SSSOM, and tables with the columns from,to and perhaps confidence and by.

Examples:
  sameworld analyze identity alignments/
  sameworld analyze identity crm.csv billing.sssom.tsv --repair kept.csv")]
pub struct Identity {
    /// Files or folders, which together make one network
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the network without its cheapest colliding links, as .csv, .tsv or .rdf
    #[arg(long, value_name = "FILE")]
    repair: Option<PathBuf>,
    #[command(flatten)]
    witnesses: Witnesses,
    #[command(flatten)]
    drawing: Drawing,
}

impl Identity {
    fn run(self, screen: &mut Screen) -> Result<Exit> {
        #[derive(Serialize)]
        struct Answer {
            #[serde(flatten)]
            report: identity::IdentityReport,
            #[serde(skip_serializing_if = "Option::is_none")]
            repair: Option<Repair>,
        }
        if self.repair.as_deref().is_some_and(files::is_standard_stream) {
            return Err(Error::input("--repair cannot write to standard output").hint("name a file"));
        }
        let (files, mut links) = (files::find(&self.paths, &["rdf", "xml", "tsv", "csv"])?, Links::default());
        files::read_each(&files, |name, text| {
            let before = links.rows();
            read::links(name, text, &mut links)?;
            // A matcher writes an empty alignment for two sources that share nothing.
            if text.trim_start().starts_with('<') {
                Ok(())
            } else {
                require_rows(name, "link", links.rows() - before)
            }
        })?;
        let network = links.into_network();
        let answer = Answer {
            report: network.check(self.witnesses.most()),
            repair: self.repair.as_ref().map(|_| network.repair()),
        };
        if answer.report.links == 0 {
            return Err(Error::input("the input holds no link").hint("check the export that made it"));
        }
        warn_of(&answer.report.lookalikes);
        let repaired = self.repair.as_deref().zip(answer.repair.as_ref());
        if let Some((path, repair)) = repaired {
            let format = match files::ending(path).as_str() {
                "rdf" | "xml" => Format::Alignment,
                "tsv" => Format::Tsv,
                _ => Format::Csv,
            };
            files::write(path, &network.without(repair, format)?, &files)?;
        }
        self.drawing.answer(screen, &files, Figure::from(&answer.report), &answer, |screen, answer| {
            show::analysis::identity(screen, &answer.report);
            repaired.into_iter().for_each(|(path, repair)| show::analysis::repair(screen, repair, path));
        })?;
        Ok(exit(answer.report.collision_pairs > 0))
    }
}

#[derive(Args)]
#[command(after_help = "\
The file:
  [variables]
  x = { min = 0, max = 100 }
  colour = [\"red\", \"green\"]
  [views]
  design = [\"x > 50\"]
  cost = [\"x <= 40 || colour == 'red'\"]

Example:
  sameworld analyze glue views.toml")]
pub struct Glue {
    /// The variables and the views, as TOML
    file: PathBuf,
    /// The solver's work limit; if it leaves the question open, the exit code is 2
    #[arg(long, value_name = "N", default_value_t = limits::GLUE_STEPS)]
    steps: u64,
    #[command(flatten)]
    drawing: Drawing,
}

impl Glue {
    fn run(self, screen: &mut Screen) -> Result<Exit> {
        let (variables, views) = read::views(&self.file.to_string_lossy(), &read_document(&self.file)?)?;
        let report = glue::check(&variables, &views, self.steps)?;
        self.drawing.answer(screen, &[self.file], Figure::from(&report), &report, show::analysis::glue)?;
        Ok(report.glues.map_or(Exit::Undecided, |glues| exit(!glues)))
    }
}
