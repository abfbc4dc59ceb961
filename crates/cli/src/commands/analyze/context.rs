//! `analyze context`, on a table of possible worlds or on the live one.

use std::path::PathBuf;

use clap::Args;
use sameworld_analysis::context::Question;
use sameworld_analysis::figure::Figure;
use sameworld_analysis::read;
use sameworld_core::{Error, Result};

use super::{Drawing, Witnesses, amount, exit, files, warn_of};
use crate::commands::each_pair;
use crate::context::Context;
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld analyze context worlds.csv --observe ticket,branch --actions valid
  sameworld analyze context worlds.jsonl --observe ticket --hint-bits 1 --cost owner=5
  sameworld analyze context --agent cost")]
pub struct Sufficiency {
    /// A possible world in each row, as CSV or JSON Lines [default: the live world, for --agent]
    file: Option<PathBuf>,
    /// The fields that the agent sees, separated by commas
    #[arg(long, value_name = "FIELD", value_delimiter = ',', requires = "file")]
    observe: Vec<String>,
    /// The column of valid actions, which `|` separates
    #[arg(long, value_name = "COLUMN", default_value = "actions", requires = "file")]
    actions: String,
    /// Somebody who sees the whole world may send this many bits
    #[arg(long, value_name = "N", default_value_t = 0, requires = "file")]
    hint_bits: u32,
    /// What it costs to show a field [default: 1]
    #[arg(long, value_name = "FIELD=COST", value_delimiter = ',', requires = "file")]
    cost: Vec<String>,
    /// Fields that cannot be shown
    #[arg(long, value_name = "FIELD", value_delimiter = ',', requires = "file")]
    ignore: Vec<String>,
    #[command(flatten)]
    witnesses: Witnesses,
    #[command(flatten)]
    drawing: Drawing,
}

impl Sufficiency {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        if self.file.is_none() {
            return self.on_live_world(context, screen);
        }
        let (files, question) = (self.file.as_slice(), self.question()?);
        let reports =
            files::read_each(files, |name, text| read::worlds(name, text, &self.actions)?.check(&question))?;
        for report in &reports {
            warn_of(&report.lookalikes);
            self.drawing.answer(screen, files, Figure::from(report), report, show::analysis::context)?;
        }
        Ok(exit(reports.iter().any(|report| !report.sufficient)))
    }

    fn question(&self) -> Result<Question> {
        let names = |names: &[String]| {
            names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
        };
        let mut costs = Vec::new();
        each_pair("--cost", "FIELD=COST", &self.cost, |field, cost| {
            amount(cost).map(|cost| costs.push((field.to_owned(), cost)))
        })?;
        let (hint_bits, witness_limit) = (self.hint_bits, self.witnesses.most());
        Ok(Question {
            observe: names(&self.observe),
            ignore: names(&self.ignore),
            costs,
            hint_bits,
            witness_limit,
        })
    }

    fn on_live_world(&self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let viewer = context.viewer()?;
        if viewer.agent.is_person() {
            return Err(Error::input("there is nothing to analyze")
                .hint("name a file of worlds, or an agent with --agent"));
        }
        let mut world = context.look()?;
        let policy = world.policy_in_force()?;
        if policy.rules.is_empty() && policy.coherence.is_empty() && policy.quantities.is_empty() {
            return Err(Error::input(
                "the policy in force has no rule, network or quantity to decide what is legal",
            )
            .hint("check the folder, or name a file of worlds"));
        }
        let report = world.blind_spots(&viewer)?;
        self.drawing.answer(screen, &[], Figure::from(&report), &report, show::analysis::blind_spots)?;
        Ok(exit(!report.sufficient))
    }
}
