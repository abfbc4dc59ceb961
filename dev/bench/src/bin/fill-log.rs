//! Makes a project folder whose world has a given number of events.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use sameworld_core::names::{AgentId, Key};
use sameworld_core::proposal::Proposal;
use sameworld_core::state::views::Viewer;
use sameworld_engine::{Site, World};

const POLICY: &str = r#"
[roles.worker]
agents = ["*"]
write = ["fact:*"]

[budgets.commands]
limit = 100_000_000

[[rules]]
name = "counts-up"
require = '!had("counter") || fact("counter") > old("counter")'
"#;
const AGENTS: u64 = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let usage = "usage: fill-log FOLDER EVENTS";
    let folder = std::path::absolute(PathBuf::from(std::env::args_os().nth(1).ok_or(usage)?))?;
    let events: u64 = std::env::args().nth(2).ok_or(usage)?.parse()?;
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("sameworld.toml"), POLICY)?;
    let site = Site::find(&folder, Some("store".as_ref()))?;
    let mut world = site.open(World::DEFAULT.parse()?)?;
    world.sync_policy_file(site.policy_file.as_deref(), &AgentId::person())?;

    // The state grows with the log too: one new fact for every nine events.
    let mut seq = 1;
    for round in 0u64.. {
        if seq >= events {
            break;
        }
        let viewer = Viewer::standing(format!("agent-{}", round % AGENTS).parse()?);
        let key: Key = format!("item.{}", round / 3).parse()?;
        world.get(&viewer, std::slice::from_ref(&key))?;
        let mut proposal = Proposal::default();
        proposal.write(key, Some(round.to_string().parse()?))?;
        proposal.spend("commands".parse()?, "1".parse()?)?;
        let verdict = world.propose(&viewer, &proposal)?;
        if !verdict.is_accepted() {
            return Err(format!("event {} was refused", verdict.seq).into());
        }
        world.forget(&viewer, Default::default())?;
        seq = verdict.seq + 1;
    }
    println!("{}: {seq} events", folder.file_name().unwrap_or_default().display());
    Ok(())
}
