//! `log`, `blame` and `undo`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use sameworld_core::event::Body;
use sameworld_core::event::Event;
use sameworld_core::files::RepoPath;
use sameworld_core::names::Name;
use sameworld_core::resource::Resource;
use sameworld_core::text::count;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_git::{WorkTree, real_path};
use sameworld_service::operations::history::{self, BLAMED_CHANGES, Events, Trace, Undone, Verify};
use serde_json::json;

use super::{parse_all, storage, transfer};

use sameworld_hosts::setup::SETTINGS_FILES;
use sameworld_workspace::Guard;
use sameworld_workspace::file_tools::project;

use crate::context::{Context, parse_flag};
use crate::screen::{Screen, Tone};
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld log -n 20
  sameworld log --agent 'tester*' --refused
  sameworld log --world run-1 --resource file:src/app.py --json
  sameworld log verify")]
pub struct Log {
    #[command(subcommand)]
    task: Option<Task>,
    /// Only events of this kind, such as commit, refusal, read or incident
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only events about KEY, fact:KEY or file:PATH
    #[arg(long)]
    resource: Option<String>,
    /// Only refusals, and what observe mode would have refused
    #[arg(long)]
    refused: bool,
    /// Only events after this one
    #[arg(long, value_name = "EVENT", default_value_t = 0, hide_default_value = true)]
    after: u64,
    /// Only the newest N that match
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Subcommand)]
enum Task {
    /// Recompute the hash chain and the state from the log
    Verify {
        /// Also read the archive of a compacted world, from the first event
        #[arg(long)]
        archive: bool,
    },
    Compact(storage::Compact),
    Export(transfer::Export),
    Import(transfer::Import),
}

impl Log {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let has_filter = !self.kind.is_empty() || self.resource.is_some() || self.refused;
        if self.task.is_some() && (has_filter || self.after > 0 || self.limit.is_some()) {
            return Err(Error::input("only a plain `log` takes filters").hint("leave them out"));
        }
        match self.task {
            Some(Task::Export(export)) => return export.run(context, screen),
            Some(Task::Import(import)) => return import.run(context, screen),
            Some(Task::Compact(compact)) => return compact.run(context, screen),
            Some(Task::Verify { archive }) => return verify(context, archive, screen),
            None => {}
        }

        let request = history::Log {
            agent: parse_flag(context.flags.agent.as_deref(), "--agent")?,
            kind: parse_all(&self.kind).map_err(|error| error.about("--kind"))?,
            resource: parse_flag(self.resource.as_deref(), "--resource")?,
            refused: self.refused,
            after: Some(self.after),
            limit: self.limit,
        };
        // Written event by event, because a log may not fit in memory.
        let mut is_first = true;
        let listed = each_event(context, &context.world_name()?, request, |json, event| {
            match screen.is_json {
                true => screen.raw(format!("{}{}", if is_first { "{\"events\":[" } else { "," }, json())),
                false => show::event::describe(screen, &event),
            }
            is_first = false;
            Ok(if screen.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        if let Err(error) = &listed
            && screen.is_json
            && !is_first
        {
            // The document is begun, so the error must go into it and not after it.
            screen.raw(format!("],\"error\":{}}}\n", json!(error)));
            screen.is_json = false;
        }
        listed?;
        match (screen.is_json, is_first) {
            (true, true) => screen.raw("{\"events\":[]}\n"),
            (true, false) => screen.raw("]}\n"),
            (false, true) => screen.line("No event matches."),
            (false, false) => {}
        }
        Ok(Exit::Clean)
    }
}

fn verify(context: &Context, archive: bool, screen: &mut Screen) -> Result<Exit> {
    context.site.require_store()?;
    let verification = context.ask(Verify { archive })?;
    screen.answer(&verification, |screen, found| {
        let text =
            format!("{}, and the state follows from them; head {}", count(found.events, "event"), found.head);
        match &found.problem {
            Some(problem) => screen.labelled(Tone::Bad, "damaged: ", problem),
            None => screen.labelled(Tone::Good, "intact: ", text),
        }
        found.fix.iter().for_each(|fix| screen.next_step("", fix));
        if let Some(last) = found.unchecked {
            screen.line(format!(
                "Events 1 to {last} are archived, and were not read; --archive checks them too."
            ));
        }
    });
    Ok(if verification.ok { Exit::Clean } else { Exit::Refused })
}

/// Hands each event to `visit`, with the way to its JSON. A server gives them a page at a time.
pub(super) fn each_event(
    context: &Context,
    name: &Name,
    mut request: history::Log,
    mut visit: impl FnMut(&dyn Fn() -> String, Event) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let Some(server) = context.server()? else {
        let mut world = context.site.open_without_creating(name.clone())?;
        world.require_used()?;
        return world.log(&request.filter(), |record, event| visit(&|| record.to_json(), event));
    };
    let mut left = request.limit.unwrap_or(usize::MAX);
    loop {
        let page = server.ask(name, None, &request)?;
        for event in page.events.iter().take(left) {
            if visit(&|| event.to_string(), Events::parse(event)?)?.is_break() {
                return Ok(());
            }
        }
        left = left.saturating_sub(page.events.len());
        if page.next.is_none() || left == 0 {
            return Ok(());
        }
        (request.after, request.limit) = (page.next, None);
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld blame order.total
  sameworld blame file:src/app.py --world run-1
  sameworld blame                 # every incident of the latest run
  sameworld blame node:train")]
pub struct Blame {
    /// KEY, fact:KEY, file:PATH or node:NAME
    resource: Option<String>,
    /// How many changes to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = BLAMED_CHANGES)]
    limit: usize,
}

impl Blame {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let explain = |node, screen: &mut Screen| super::steer::explain(context, node, screen);
        let Some(name) = self.resource.as_deref() else { return explain(None, screen) };
        if let Some(node) = name.strip_prefix("node:") {
            return explain(Some(node), screen);
        }
        let trace = |resource| context.ask(Trace { resource, limit: Some(self.limit) });
        let nearby = file_below_top(&context.folder, name).and_then(|path| trace(Resource::File(path)).ok());
        let found = nearby.map_or_else(|| trace(name.parse()?), Ok);
        // A plain name is a fact's before it is a file's.
        let as_file = |error| {
            let is_file = context.folder.join(name).is_file();
            trace(Resource::File(name.into())).map_err(|own| if is_file { own } else { error })
        };
        match found.or_else(as_file) {
            Ok(blame) => screen.answer(&blame, show::facts::blame),
            Err(error) if error.code == ErrorCode::NotFound => {
                return explain(Some(name), screen).map_err(|_| error);
            }
            Err(error) => return Err(error),
        }
        Ok(Exit::Clean)
    }
}

/// What `name` means as a path from `folder`, if that is not what it means from the top of the checkout.
fn file_below_top(folder: &Path, name: &str) -> Option<RepoPath> {
    let path = WorkTree::around(folder)?.name_of(&real_path(&folder.join(name)))?;
    (path.as_str() != name).then_some(path)
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld blame order.total     # names the event
  sameworld undo 42
  sameworld undo 57 src/app.py")]
pub struct Undo {
    /// Its number, as `blame` and `log` give it
    event: u64,
    /// Only these of the files that it changed
    #[arg(value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Make a retry safe: an id that was accepted applies nothing again
    #[arg(long)]
    id: Option<String>,
}

impl Undo {
    /// Files are put back by this process, so they need a local store.
    fn undo(self, context: &Context, restored: &mut Vec<RepoPath>) -> Result<Undone> {
        let request = history::Undo {
            event: self.event,
            id: parse_flag(self.id.as_deref(), "--id")?,
            view: context.view()?,
        };
        if self.files.is_empty() && context.server()?.is_some() {
            return context.ask(request);
        }
        let (mut world, viewer) = context.open()?;
        let (event, change) = match world.change_of_files(self.event)? {
            Some(found) => found,
            _ if self.files.is_empty() => return context.ask_in(request, || Ok(world)),
            _ => return Err(Error::input(format!("event {} changed no file of a checkout", self.event))),
        };
        let before = world.inspect(|ledger, _| Ok(ledger.head().seq))?;
        let (site, folder) = (&context.site, &context.folder);
        let mut guard =
            Guard::new(&mut world, &site.store, project(site, folder), viewer.agent, folder, &SETTINGS_FILES);
        let verdict = guard.undo(event, &change, &self.files, request.id)?;
        for seq in before + 1..=world.inspect(|ledger, _| Ok(ledger.head().seq))? {
            if let Body::Change(change) = world.event(seq)?.body
                && change.undoes == Some(event)
            {
                restored.extend(change.files.into_iter().map(|step| step.path));
            }
        }
        Ok(Undone { tainted: world.tainted_by(verdict.seq)?, verdict })
    }

    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let mut restored = Vec::new();
        let undone = self.undo(context, &mut restored)?;
        screen.answer(&undone, |screen, undone| {
            show::verdict::describe(screen, &undone.verdict);
            restored.iter().for_each(|path| screen.line(format!("restored {path}")));
            undone.tainted.iter().for_each(|stale| show::facts::stale_derivation(screen, stale));
        });
        Ok(undone.verdict.verdict.into())
    }
}
