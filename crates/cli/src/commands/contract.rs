//! `contract`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use sameworld_core::text::count;
use sameworld_core::{Error, Result};
use sameworld_git::Repository;
use sameworld_verify::contracts::{
    self, ContractCache, Difference, Listing, SNAPSHOT_FILE, diff_files, is_source,
};
use serde::Serialize;

use crate::Exit;
use crate::context::Context;
use crate::screen::{Screen, Tone};

/// Compare, list or pin the signatures of code and schemas
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld contract diff main HEAD
  sameworld contract diff v1.2.0 HEAD --breaking
  sameworld contract diff api-v1.yaml api-v2.yaml
  sameworld contract snapshot"
)]
pub enum Contract {
    /// Compare two files or two revisions; exit 1 if a change is breaking
    Diff {
        /// A file or a revision
        old: String,
        /// The same, after the change
        new: String,
        /// Show only the changes that are breaking
        #[arg(long)]
        breaking: bool,
    },
    /// List the working tree's contracts; an agent is told when one of them changes
    Show {
        /// Files or folders [default: all]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Write sameworld-contracts.toml; once it is committed, code must keep to it
    Snapshot,
}

#[derive(Serialize)]
struct Written {
    file: &'static str,
    contracts: usize,
    not_established: Vec<String>,
}

impl Contract {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let open = || {
            let (repository, top) = Repository::around(&context.folder)?;
            Ok::<_, Error>((ContractCache::new(&repository, &context.site.store)?, top))
        };
        match self {
            Self::Diff { old, new, breaking } => {
                let is_file = |name: &str| Path::new(name).is_file();
                let are_files = is_file(&old) || is_file(&new);
                let mut difference = match are_files {
                    true => diff_files(Path::new(&old), Path::new(&new))?,
                    false => open()
                        .map_err(|error| error.about(format!("{old} is no file")))?
                        .0
                        .diff_revisions(&old, &new)?,
                };
                difference.put_breaking_first();
                let changed = difference.changes.len();
                difference.changes.retain(|change| change.breaking || !breaking);
                screen.answer(&difference, |screen, difference| describe(screen, difference, changed));
                // A file that could not be compared must not read as compatible.
                let is_unread = difference.has_unread_file
                    || (are_files && is_source(&new) && !difference.not_established.is_empty());
                return Ok(match difference.breaking {
                    true => Exit::Refused,
                    false if is_unread => Exit::Undecided,
                    false => Exit::Clean,
                });
            }
            Self::Show { paths } => {
                let (cache, top) = open()?;
                let paths = paths.iter().map(|path| from_top(&top, path)).collect::<Result<Vec<_>>>()?;
                let listing = cache.list(&top, &paths)?;
                if context.viewer()?.agent.is_agent() {
                    let (mut world, viewer) = context.open()?;
                    contracts::see_contracts(&mut world, &viewer.agent, listing.ids())?;
                }
                screen.answer(&listing, list);
            }
            Self::Snapshot => {
                let (cache, top) = open()?;
                let listing = cache.write_snapshot(&top)?;
                let written = Written {
                    file: SNAPSHOT_FILE,
                    contracts: listing.ids().len(),
                    not_established: listing.not_established,
                };
                screen.answer(&written, |screen, written| {
                    let contracts = count(written.contracts, "contract");
                    screen.line(format!("Wrote {contracts} to {SNAPSHOT_FILE}. Commit it with the code."));
                    unknown(screen, &written.not_established);
                });
            }
        }
        Ok(Exit::Clean)
    }
}

fn from_top(top: &Path, path: &Path) -> Result<String> {
    let inside = path
        .canonicalize()
        .ok()
        .and_then(|path| Some(path.strip_prefix(top).ok()?.to_string_lossy().into_owned()));
    inside.ok_or_else(|| Error::not_found(format!("{} is not in this repository", path.display())))
}

/// `changed` also counts the changes that are left out.
fn describe(screen: &mut Screen, difference: &Difference, changed: usize) {
    for change in &difference.changes {
        let (tone, word) =
            if change.breaking { (Tone::Bad, "breaking  ") } else { (Tone::Good, "compatible") };
        screen.spans(&[
            (tone, &word),
            (Tone::Strong, &format!(" {}#{}", change.file, change.name)),
            (Tone::Plain, &format!(": {}", change.message)),
        ]);
        if let Some((before, after)) =
            change.before.as_ref().zip(change.after.as_ref()).filter(|(before, after)| before != after)
        {
            screen.block("             ", &format!("was {before}\nnow {after}"));
        }
    }
    if difference.changes.is_empty() && difference.not_established.is_empty() {
        screen.line(if changed == 0 { "No contract changed." } else { "No change is breaking." });
    }
    unknown(screen, &difference.not_established);
}

fn list(screen: &mut Screen, listing: &Listing) {
    for (path, signatures) in &listing.files {
        screen.spans(&[(Tone::Strong, path)]);
        signatures.iter().for_each(|(name, signature)| screen.line(format!("  {name}: {signature}")));
    }
    if listing.files.is_empty() {
        screen.line("There is no public contract here.");
    }
    unknown(screen, &listing.not_established);
}

fn unknown(screen: &mut Screen, reasons: &[String]) {
    reasons.iter().for_each(|reason| screen.labelled(Tone::Warning, "not established: ", reason));
}
