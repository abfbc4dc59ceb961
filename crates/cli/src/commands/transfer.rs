//! `log export` and `log import`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::text::count;
use sameworld_core::{Error, Result};
use sameworld_engine::storage::{disk, secrets};
use sameworld_engine::transfer::{ExportPage, Transfer};
use sameworld_git::cannot;
use sameworld_service::operations::history;
use sameworld_service::{Caller, Operation};

use crate::Exit;
use crate::context::Context;
use crate::screen::{Screen, warn};

/// Write the whole log, with its reports, for `log import`
#[derive(Args)]
#[command(after_help = "Example:\n  sameworld log export world.jsonl")]
pub struct Export {
    /// [default: standard output]
    file: Option<PathBuf>,
}

impl Export {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let Some(path) = self.file.filter(|path| path != Path::new("-")) else {
            if screen.is_json {
                return Err(Error::input("with --json, `log export` needs a file to write to"));
            }
            let print = |line: &str| {
                screen.raw(line);
                Ok(())
            };
            return export(context, print).map(|_| Exit::Clean);
        };
        // A file that ends early would still be a valid log, so it gets its name only when it is whole.
        let draft = disk::Draft::of(&path).map_err(cannot("write", &path))?;
        let mut lines = BufWriter::new(draft.file());
        let done = export(context, |line| lines.write_all(line.as_bytes()).map_err(cannot("write", &path)))?;
        let written = lines.into_inner().map_err(io::Error::from).map(drop);
        written.and_then(|()| draft.finish()).map_err(cannot("write", &path))?;
        screen.answer(&done, |screen, done| {
            screen.line(format!("Exported {}; head {}", count(done.events, "event"), done.head));
        });
        Ok(Exit::Clean)
    }
}

/// Hands each line to `write`. A log only grows, so agents may go on meanwhile.
fn export(context: &Context, mut write: impl FnMut(&str) -> Result<()>) -> Result<Transfer> {
    context.site.require_store()?;
    let (name, caller) = (context.world_name()?, Caller::trusted(None));
    let mut ask: Box<dyn FnMut(history::Export) -> Result<ExportPage>> = match context.server()? {
        Some(server) => Box::new(move |request| server.ask(&name, None, &request)),
        None => {
            let mut world = context.history()?;
            Box::new(move |request| request.run(&mut context.session(&mut world, &caller)))
        }
    };
    let (mut done, mut written) = (Transfer::default(), HashSet::new());
    let (variables, mut exposed) = (secrets().without_shapes(), HashSet::new());
    loop {
        let page = ask(history::Export { after: Some(done.events) })?;
        page.lost.iter().for_each(|seq| warn(format!("the store has lost the report of receipt {seq}")));
        for packed in page.reports.iter().filter(|packed| written.insert(packed.report.clone())) {
            write(&packed.line())?;
        }
        for event in &page.events {
            write(&format!("{event}\n"))?;
            done.events += 1;
            if let Some(name) = variables.found_in(event).filter(|name| exposed.insert(*name)) {
                warn(format!(
                    "event {} holds the value of {name}, which its hash keeps from being masked",
                    done.events
                ));
            }
        }
        if !page.events.is_empty() {
            done.head = page.head;
        }
        if page.next.is_none() {
            return Ok(done);
        }
    }
}

/// Check an exported log, and add it to a new world or to an earlier copy
#[derive(Args)]
#[command(after_help = "Example:\n  sameworld log import world.jsonl --store postgres://db.example/agents")]
pub struct Import {
    /// `-` is standard input
    file: PathBuf,
}

impl Import {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let name = self.file.to_string_lossy();
        let file = match &*name {
            "-" => spool(io::stdin()),
            _ if self.file.is_file() => File::open(&self.file),
            _ => File::open(&self.file).and_then(spool),
        };
        let file = file.map_err(|cause| Error::input(format!("cannot read {name}: {cause}")))?;
        // Not `Context::open`, which would begin the log with this folder's policy.
        let mut world = context.site.open(context.world_name()?)?;
        let done = world.import(&context.viewer()?.agent, &name, BufReader::new(file))?;
        screen.answer(&done, |screen, done| {
            let (added, all) = (done.added.unwrap_or_default(), count(done.events, "event"));
            screen.line(format!("Imported {added} of {all}; head {}", done.head));
        });
        Ok(Exit::Clean)
    }
}

/// An import reads its file twice, which a pipe does not allow.
fn spool(mut pipe: impl io::Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    file.rewind().map(|()| file)
}
