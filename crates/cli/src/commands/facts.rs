//! `get`, `list`, `propose`, `brief` and `forget`.

use std::path::PathBuf;

use clap::Args;
use sameworld_core::names::Key;
use sameworld_core::pattern::Pattern;
use sameworld_core::proposal::Proposal;
use sameworld_core::text::{count, shell_word, shorten};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use sameworld_engine::read_document;
use sameworld_engine::reads::Brief;
use sameworld_service::operations::facts::{self, Facts};
use sameworld_service::{Caller, OneOrMore, Operation};

use super::{add_spends, each_pair, parse_all};
use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld get beam.length --agent cost
  sameworld get stock price --agent shop --view order-17 --json")]
pub struct Get {
    /// A fact's key, or outside:PROBE
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

impl Get {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let request =
            facts::Get { keys: OneOrMore(parse_all(&self.keys)?), or_near: false, view: context.view()? };
        screen.answer(&context.ask(request)?, |screen, Facts { facts }| {
            facts.iter().for_each(|fact| show::facts::fact(screen, fact));
        });
        Ok(Exit::Clean)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  sameworld list 'alloc.*' --agent planner")]
pub struct List {
    /// `*` matches any characters
    #[arg(default_value = "*")]
    pattern: String,
}

impl List {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let pattern = Pattern::for_facts(&self.pattern)?;
        let request = facts::List { pattern: Some(self.pattern), pending: Vec::new(), view: context.view()? };
        screen.answer(&context.ask(request)?, |screen, facts::Listing { facts, .. }| {
            if facts.is_empty() {
                screen.line(format!("No fact matches {pattern}."));
            }
            facts.iter().for_each(|fact| show::facts::fact(screen, fact));
        });
        Ok(Exit::Clean)
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld propose --agent cost --set order.total=600 --spend commands=1
  sameworld propose --agent ops --set 'mode=\"safe\"' --keep mode --id ticket-41
  echo '{\"set\":{\"total\":9},\"derived\":true}' | sameworld propose --agent sum --file -")]
pub struct Propose {
    /// Write a fact
    #[arg(long, value_name = "KEY=JSON")]
    set: Vec<String>,
    /// Delete a fact
    #[arg(long, value_name = "KEY")]
    delete: Vec<String>,
    /// Spend from a budget
    #[arg(long, value_name = "BUDGET=AMOUNT")]
    spend: Vec<String>,
    /// Get one notice when somebody else changes this fact
    #[arg(long, value_name = "KEY")]
    keep: Vec<String>,
    /// The writes follow from the view, and go stale when it does
    #[arg(long)]
    derived: bool,
    /// Make a retry safe: an id that was accepted applies nothing again
    #[arg(long)]
    id: Option<String>,
    /// Read the proposal as JSON; `-` is standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Propose {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let verdict = context.ask(facts::Propose::new(self.proposal()?, context.view()?))?;
        screen.answer(&verdict, show::verdict::describe);
        Ok(verdict.verdict.into())
    }

    fn proposal(&self) -> Result<Proposal> {
        let mut proposal = match &self.file {
            Some(file) => facts::read_proposal(&file.to_string_lossy(), &read_document(file)?)?,
            None => Proposal::default(),
        };
        each_pair("--set", "KEY=JSON", &self.set, |key, json| {
            proposal.write(key.parse()?, Some(parse_value(key, json)?))
        })?;
        self.delete.iter().try_for_each(|key| proposal.write(key.parse()?, None))?;
        add_spends(&mut proposal, &self.spend)?;
        proposal.keep.extend(parse_all::<Key, Vec<_>>(&self.keep)?);
        proposal.derived |= self.derived;
        proposal.id = parse_flag(self.id.as_deref(), "--id")?.or(proposal.id);
        if proposal.is_empty() {
            return Err(Error::input("the proposal is empty").hint("add --set, --delete, --spend or --keep"));
        }
        Ok(proposal)
    }
}

fn parse_value(key: &str, json: &str) -> Result<Value> {
    json.parse().map_err(|error: Error| match error.hint {
        None if !json.trim_start().starts_with(['{', '[', '"']) => {
            let quoted = format!("{key}={}", Value::String(shorten(json, 40).into()));
            error.hint(format!("text needs JSON's quotes: --set {}", shell_word(&quoted)))
        }
        _ => error,
    })
}

pub fn brief(context: &Context, screen: &mut Screen) -> Result<Exit> {
    let request = facts::Catchup { skip_files: false, view: context.view()? };
    let brief = if context.server()?.is_some() {
        context.ask(request)?
    } else {
        // Only this process can look at the files of its checkout.
        let (mut world, viewer) = context.open()?;
        let is_hooked = viewer.view.is_none() && sameworld_workspace::is_hooked(&mut world, &viewer.agent)?;
        let guard = context.guard(&mut world, &viewer.agent).filter(|_| is_hooked);
        let work = guard.map(|mut guard| guard.brief()).transpose()?.unwrap_or_default();
        let caller = Caller::trusted(Some(viewer.agent));
        Brief { work, ..request.run(&mut context.session(&mut world, &caller))? }
    };
    screen.answer(&brief, show::facts::brief);
    Ok(Exit::Clean)
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld forget --agent cost
  sameworld forget old.estimate --agent cost")]
pub struct Forget {
    /// The facts to drop [default: all]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
}

impl Forget {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let request = facts::Forget { keys: parse_all(&self.keys)?, view: context.view()? };
        screen.answer(&context.ask(request)?, |screen, answer| {
            screen.line(format!("Forgot {}.", count(answer.forgotten, "read")));
        });
        Ok(Exit::Clean)
    }
}
