//! `log compact`, `store backup` and `store clean`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use sameworld_core::Result;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::state::views::Viewer;
use sameworld_core::text::{count, list};
use sameworld_core::time::parse_duration;
use sameworld_engine::require_person;
use sameworld_engine::storage::{BackedUp, KEPT_EVENTS};
use sameworld_git::Repository;
use sameworld_sandbox::clear_warm_checkouts;
use sameworld_supervisor::runner::StaleCheckouts;
use serde::Serialize;

use crate::Exit;
use crate::context::Context;
use crate::screen::{Screen, Tone};

const LISTED: usize = 5;

/// Move old events to an archive, and free their room (a person's decision)
#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld log compact
  sameworld log compact --keep 0 --to /mnt/archive")]
pub struct Compact {
    /// How many of the newest events stay in the store
    #[arg(long, value_name = "N", default_value_t = KEPT_EVENTS)]
    keep: u64,
    /// Where the archive goes; PostgreSQL needs it [default: archive/ in the store]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

impl Compact {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let (agent, to) = (context.viewer()?.agent, self.to.map(|to| context.folder.join(to)));
        let done = context.history()?.compact(&agent, self.keep, to.as_deref())?;
        screen.answer(&done, |screen, done| {
            let folder = done.folder.display();
            screen.line(match done.added {
                0 => format!("Nothing to archive, with the newest {} kept.", count(self.keep, "event")),
                added => {
                    format!("Archived {} up to event {} in {folder}", count(added, "event"), done.archived)
                }
            });
            let [before, after] = [done.bytes_before, done.bytes_after].map(HumanBytes);
            screen.line(format!("The database took {before}, and takes {after}."));
        });
        Ok(Exit::Clean)
    }
}

/// Back up or clean the store, with all its worlds (a person's decision)
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld store backup /mnt/backups/monday
  sameworld store clean --older-than 7d --dry-run"
)]
pub enum Store {
    /// Copy it to a new folder while agents go on, and verify the copy
    #[command(after_help = "Example:\n  sameworld store backup /mnt/backups/monday")]
    Backup {
        /// It must not exist yet
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Remove abandoned views, the checkouts of killed runs, and old cached files
    #[command(after_help = "Example:\n  sameworld store clean --older-than 7d --dry-run")]
    Clean {
        /// Only what has not been used for this long, up to 30d
        #[arg(long, value_name = "DURATION", default_value = "30d")]
        older_than: String,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Default, Serialize)]
struct Cleaned {
    applied: bool,
    views: Vec<Expired>,
    checkouts: Vec<StaleCheckouts>,
    warm_checkouts: Vec<PathBuf>,
    cached_files: usize,
}

#[derive(Serialize)]
struct Expired {
    world: Name,
    #[serde(flatten)]
    viewer: Viewer,
}

impl Store {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let agent = context.viewer()?.agent;
        match self {
            Self::Backup { folder } => {
                let backup = context.site.back_up(&agent, &context.folder.join(folder))?;
                screen.answer(&backup, |screen, backup| {
                    let worlds = count(backup.worlds.len(), "world");
                    screen.line(format!("Copied {worlds} to {}", backup.folder.display()));
                    for BackedUp { world, verification } in &backup.worlds {
                        if let Some(problem) = &verification.problem {
                            screen.labelled(Tone::Bad, "damaged: ", format!("{world}: {problem}"));
                        }
                    }
                });
                Ok(if backup.ok { Exit::Clean } else { Exit::Refused })
            }
            Self::Clean { older_than, dry_run } => {
                screen.answer(&clean(context, &agent, &older_than, dry_run)?, describe);
                Ok(Exit::Clean)
            }
        }
    }
}

fn clean(context: &Context, agent: &AgentId, older_than: &str, dry_run: bool) -> Result<Cleaned> {
    require_person(agent, "store clean")?;
    let age = parse_duration(older_than).map_err(|error| error.about("--older-than"))?;
    let (mut world, mut cleaned) = (context.history()?, Cleaned { applied: !dry_run, ..Cleaned::default() });
    for name in world.worlds()? {
        world.switch_to(&name);
        let views = world.expire_views(agent, age, dry_run)?.into_iter();
        cleaned.views.extend(views.map(|viewer| Expired { world: name.clone(), viewer }));
        cleaned.checkouts.extend(StaleCheckouts::clear(&context.site, &mut world, age, dry_run)?);
    }
    let of_checks = context.site.clear_checkouts(age, dry_run)?.into_iter();
    cleaned.checkouts.extend(of_checks.map(|(world, folder)| StaleCheckouts {
        world,
        folder,
        saved: Vec::new(),
    }));
    let own = Repository::find(&context.folder)?.map(|(repository, _)| repository.common_dir());
    let git_dirs = Vec::from_iter(own.into_iter().chain([context.site.store.join("sources.git")]));
    cleaned.warm_checkouts = clear_warm_checkouts(&git_dirs, age, dry_run)?;
    cleaned.cached_files = context.site.clear_cache(age, dry_run)?;
    Ok(cleaned)
}

fn describe(
    screen: &mut Screen,
    Cleaned { applied, views, checkouts, warm_checkouts, cached_files }: &Cleaned,
) {
    let verb = if *applied { "Removed" } else { "Would remove" };
    if !views.is_empty() {
        let names = views.iter().map(|Expired { viewer: Viewer { agent, view }, .. }| match view {
            Some(view) => format!("{view} of {agent}"),
            None => agent.to_string(),
        });
        screen.line(format!("{verb} {}: {}", count(views.len(), "view"), list(names, LISTED)));
    }
    for StaleCheckouts { world, folder, saved } in checkouts {
        screen.line(format!("{verb} the checkouts of {world} in {}", folder.display()));
        saved.iter().for_each(|reference| screen.line(format!("  kept at {reference}")));
    }
    if !warm_checkouts.is_empty() {
        screen.line(format!("{verb} {}", count(warm_checkouts.len(), "warm checkout")));
    }
    if *cached_files > 0 {
        screen.line(format!("{verb} {}", count(*cached_files, "cached file")));
    }
    if views.is_empty() && checkouts.is_empty() && warm_checkouts.is_empty() && *cached_files == 0 {
        screen.line("Nothing is that old.");
    }
}
