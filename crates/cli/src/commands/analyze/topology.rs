//! `analyze topology`.

use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_analysis::figure::Figure;
use sameworld_analysis::topology::{self, Party, TopologyReport, regions};
use sameworld_core::document::Document;
use sameworld_core::policy::Policy;
use sameworld_core::{Error, Result};
use sameworld_engine::read_document;
use sameworld_supervisor::plan::{Node, Plan};

use super::{Drawing, exit};
use crate::context::Context;
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld analyze topology plan.toml
  sameworld analyze topology sameworld.toml --mermaid -
  sameworld analyze topology --views")]
pub struct Topology {
    /// A plan or a policy [default: the roles of the policy in force, else the recorded views]
    file: Option<PathBuf>,
    /// Use what agents have read and written in this world
    #[arg(long, conflicts_with = "file")]
    views: bool,
    #[command(flatten)]
    drawing: Drawing,
}

impl Topology {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let report = match &self.file {
            Some(file) => of_file(file)?,
            None => {
                let mut world = context.look()?;
                let policy = world.policy_in_force()?;
                let parties = if self.views || policy.roles.is_empty() {
                    world.parties()?
                } else {
                    topology::roles(&policy)
                };
                topology::check(parties, &policy, false)?
            }
        };
        if report.parties.is_empty() {
            let error = Error::input("there is no role, node or agent to compare");
            return Err(error.hint("name a plan, or a policy with roles"));
        }
        let (inputs, figure) = (self.file.as_slice(), Figure::from(&report));
        self.drawing.answer(screen, inputs, figure, &report, show::analysis::topology)?;
        Ok(exit(report.has_findings()))
    }
}

fn of_file(file: &Path) -> Result<TopologyReport> {
    let (name, text) = (file.to_string_lossy(), read_document(file)?);
    let document = Document::parse(&name, &text)?;
    if document.root().entries()?.iter().any(|table| table.key().eq_ignore_ascii_case("nodes")) {
        let plan = Plan::load(file)?;
        return topology::check(plan.nodes.iter().map(party).collect(), &plan.policy.policy, true);
    }
    let policy = Policy::parse(&name, &text)?;
    topology::check(topology::roles(&policy), &policy, false)
}

fn party(node: &Node) -> Party {
    Party {
        name: node.name.to_string(),
        reads: node.reads.scope.as_ref().map(regions),
        writes: node.write.as_ref().map(regions),
        after: node.edges.above().collect(),
        derived: node.derived,
    }
}
