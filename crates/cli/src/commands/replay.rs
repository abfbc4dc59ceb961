//! `replay`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::collections::Gather;
use sameworld_core::event::RunOutcome;
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::text::{count, list};
use sameworld_core::{Error, Result};
use sameworld_engine::storage::disk;
use sameworld_git::cannot;
use sameworld_supervisor::journal::{Divergence, Journal};
use sameworld_supervisor::machine::Standing;
use sameworld_supervisor::replay::{self, Damage};
use serde::Serialize;

use crate::screen::{Screen, Tone};
use crate::show::event::summary;
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld replay result/events.jsonl --out again
  sameworld replay result/events.jsonl --html run.html
  sameworld replay result/events.jsonl --until 12")]
pub struct Replay {
    /// The events.jsonl of a run
    events: PathBuf,
    /// Write report.md and incidents.jsonl here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the dashboard of the run, as one page that needs no server
    #[arg(long, value_name = "FILE", conflicts_with = "until")]
    html: Option<PathBuf>,
    /// Stop after this step; `sameworld log --kind step` lists them
    #[arg(long, value_name = "STEP")]
    until: Option<u64>,
}

#[derive(Serialize)]
struct Replayed<'a> {
    agrees: bool,
    steps: u64,
    divergence: &'a Option<Divergence>,
    damage: &'a Option<Damage>,
    world: &'a Name,
    /// `None` where the run had not ended.
    outcome: Option<RunOutcome>,
    nodes: BTreeMap<&'a AgentId, Standing>,
    incidents: Vec<&'a Incident>,
}

impl Replay {
    pub fn run(self, screen: &mut Screen) -> Result<Exit> {
        let replay = match &self.html {
            Some(page) => self.export(page)?,
            None => replay::Replay::of(&self.events, self.until)?,
        };
        self.out.iter().filter(|_| replay.divergence.is_none()).try_for_each(|out| replay.write(out))?;
        let Journal { setup, machine, .. } = &replay.journal;
        let standings = machine.standings();
        let replayed = Replayed {
            agrees: replay.divergence.is_none() && replay.damage.is_none(),
            steps: machine.steps(),
            divergence: &replay.divergence,
            damage: &replay.damage,
            world: &setup.world,
            outcome: machine.outcome(&standings),
            nodes: machine.plan().nodes.iter().map(|node| &node.name).zip(standings).gather(),
            incidents: machine.incidents(),
        };
        screen.answer(&replayed, describe);
        Ok(if replayed.agrees { Exit::Clean } else { Exit::Refused })
    }

    fn export(&self, page: &Path) -> Result<replay::Replay> {
        if page.canonicalize().is_ok_and(|page| self.events.canonicalize().is_ok_and(|log| log == page)) {
            return Err(
                Error::input("--html names the log itself").hint("name a file of its own, such as run.html")
            );
        }
        let mut records = Vec::new();
        let replay = replay::Replay::with_records(&self.events, None, &mut |it| records.push(it.clone()))?;
        let html = sameworld_dashboard::export(&replay, &records, summary)?;
        let folder = page.parent().map_or(Ok(()), disk::make_plain_folders);
        folder
            .and_then(|()| disk::write(page, html.as_bytes()))
            .map_err(cannot("write", page))
            .map(|()| replay)
    }
}

fn describe(screen: &mut Screen, replayed: &Replayed) {
    if let Some(Divergence { step, recorded, replayed }) = replayed.divergence {
        let decisions = |all: &[String]| if all.is_empty() { "nothing".to_owned() } else { list(all, 8) };
        screen.labelled(Tone::Bad, "differs", format!(" at step {step}"));
        screen.line(format!("  recorded: {}", decisions(recorded)));
        return screen.line(format!("  replayed: {}", decisions(replayed)));
    }
    show::run::nodes(screen, replayed.nodes.iter().map(|(name, standing)| (*name, standing)));
    screen.line("");
    let text = format!(
        "{} gave the recorded decisions; {} was then {}, with {}",
        count(replayed.steps, "step"),
        replayed.world,
        replayed.outcome.map_or("running", RunOutcome::as_str),
        count(replayed.incidents.len(), "incident")
    );
    match replayed.damage {
        Some(Damage { line, message }) => {
            screen.labelled(Tone::Bad, "damaged", format!(" at line {line}: {message}. Before it, {text}"));
        }
        None => screen.labelled(Tone::Good, "agrees: ", text),
    }
}
