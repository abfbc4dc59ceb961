//! The commands that can hold a handoff against a world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::{Error, Result};
use sameworld_git::real_path;
use sameworld_handoff::verify::{self, Outcome, Outside, VerificationReport};
use sameworld_handoff::{Expectation, Json};
use sameworld_service::operations::handoffs::{self, Binding};
use sameworld_verify::handoff::{self, HandoffRoot, constraint_line};

use super::source::{Source, Target};
use crate::commands::each_pair;
use crate::context::{Context, parse_flag};
use crate::screen::{Screen, warn};
use crate::{Exit, show};

#[derive(Args)]
pub struct Subject {
    /// Its file; `-` is standard input
    handoff: PathBuf,
    /// What the handoff must hold
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Look at this checkout now, and ignore the receipt in the file
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
}

impl Subject {
    pub fn answer(
        &self,
        context: &Context,
        screen: &mut Screen,
        show: impl FnOnce(&mut Screen, &VerificationReport),
    ) -> Result<Exit> {
        let report = self.verify(context)?;
        screen.answer(&report, show);
        Ok(if report.verdict == Outcome::Pass { Exit::Clean } else { Exit::Refused })
    }

    fn verify(&self, context: &Context) -> Result<VerificationReport> {
        let (source, wanted) =
            (Source::read(&self.handoff)?, self.expect.as_deref().map(Source::read).transpose()?);
        let (document, wishes) = (source.parse()?, wanted.as_ref().map(Source::parse).transpose()?);
        let expected = match wanted.as_ref().zip(wishes.as_ref()) {
            Some((file, wishes)) => {
                let expected = file.blame(Expectation::read(wishes))?;
                expected.ignored.iter().for_each(|warning| warn(format!("{}: {warning}", file.name)));
                expected
            }
            None => Expectation::default(),
        };
        let handoff = match verify::well_formed(&source.name, &document) {
            Ok(handoff) => handoff,
            Err(report) => return Ok(*report),
        };
        if context.server()?.is_some() && (self.against.is_some() || handoff.receipt().is_some()) {
            let tree = |folder: &Path| {
                HandoffRoot::around(folder)?;
                context.tree_for_server(&real_path(&context.folder.join(folder)))
            };
            return context.ask(handoffs::Verify {
                handoff: source.document()?,
                file: Some(source.name.clone()),
                expect: wanted.as_ref().map(Source::document).transpose()?,
                look: self.against.is_some(),
                tree: self.against.as_deref().map(tree).transpose()?.flatten(),
            });
        }
        let look = |folder: &Path| {
            let (root, agent) = (HandoffRoot::around(folder)?, context.viewer()?.agent);
            let mut world = handoff::or_probes_of(context.look()?, context.site_of(folder)?, &agent)?;
            handoff::look_at(&mut world, &handoff, &root, &agent)
        };
        let look = self.against.as_deref().map(look).transpose()?;
        let outside = match (&look, handoff.receipt()) {
            (Some(look), _) => Outside::Look(look),
            (None, Some(receipt)) => handoff::standing_of(&mut context.history()?, receipt)?,
            (None, None) => Outside::Receipt { event: None },
        };
        Ok(verify::verify(&source.name, &handoff, &expected, outside))
    }
}

pub fn receipt(target: &Target, context: &Context, screen: &mut Screen) -> Result<Exit> {
    let source = target.read()?;
    let document = source.parse()?;
    // Here the error can name the file.
    verify::well_formed(&source.name, &document).map_err(|report| report.as_error())?;
    let tree = context.tree_for_server(&context.folder)?;
    let issued = context.ask(handoffs::Attest { handoff: source.document()?, tree })?;
    target.write(&document.with("external_receipt", issued.receipt.clone()), screen)?;
    match target.in_place {
        true => screen.answer(&issued, show::handoff::issued),
        false => show::handoff::issued(&mut Screen::stderr(), &issued),
    }
    Ok(if issued.look.failures.is_empty() { Exit::Clean } else { Exit::Refused })
}

#[derive(Args)]
#[command(after_help = "\
Example:
  sameworld handoff draft --agent coder --decision 'D1=Use Okta.' --summary 'Login works.' > handoff.json")]
pub struct Draft {
    /// Its task [default: that of the handoff which the agent accepted last, else the agent's name]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Its checkpoint [default: made from the contents]
    #[arg(long, value_name = "ID")]
    checkpoint: Option<String>,
    /// The only agent that may accept it
    #[arg(long, value_name = "AGENT")]
    consumer: Option<String>,
    /// What was decided; an id that is in use replaces that decision or open question
    #[arg(long, value_name = "ID=TEXT")]
    decision: Vec<String>,
    /// What the next agent should read first
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// One more file, by its path from the top of the checkout
    #[arg(long, value_name = "PATH")]
    artifact: Vec<String>,
}

impl Draft {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let mut decisions = BTreeMap::new();
        each_pair("--decision", "ID=TEXT", &self.decision, |id, choice| {
            if id.is_empty() || choice.trim().is_empty() {
                return Err(Error::input("a decision needs an id and a text"));
            }
            if decisions.insert(id.parse()?, choice.to_owned()).is_some() {
                let error = Error::input(format!("the decision {id} is given twice"));
                return Err(error.hint("give each decision its own id"));
            }
            Ok(())
        })?;
        let Self { task, checkpoint, consumer, summary, artifact: artifacts, .. } = self;
        let (tree, view) = (context.tree_for_server(&context.folder)?, context.view()?);
        let draft = handoffs::Draft { task, checkpoint, consumer, decisions, summary, artifacts, tree, view };
        let drafted = context.ask_in(draft, || context.look())?;
        drafted.warnings.iter().for_each(warn);
        screen.raw(Json::parse("the draft", drafted.handoff.0.get())?.pretty());
        Ok(Exit::Clean)
    }
}

pub fn accept(file: &Path, holder: Option<&str>, context: &Context, screen: &mut Screen) -> Result<Exit> {
    let source = Source::read(file)?;
    let admission = context.ask(handoffs::Accept {
        approve_for: parse_flag(holder, "--approve-for")?,
        handoff: source.document()?,
        file: Some(source.name),
        tree: context.tree_for_server(&context.folder)?,
        view: context.view()?,
    })?;
    screen.answer(&admission, show::handoff::admission);
    Ok(admission.verdict.verdict.into())
}

pub fn constraints(context: &Context, screen: &mut Screen) -> Result<Exit> {
    screen.answer(&context.ask(handoffs::Recite {})?, |screen, Binding { constraints }| {
        if constraints.is_empty() {
            screen.line("No constraint is in force.");
        }
        constraints.iter().for_each(|(id, constraint)| screen.block("", &constraint_line(id, constraint)));
    });
    Ok(Exit::Clean)
}
