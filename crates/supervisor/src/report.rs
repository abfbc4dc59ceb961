//! The folder that `run --out` writes.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write as _};
use std::ops::ControlFlow;
use std::path::Path;

use sameworld_core::text::markdown as escape;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::history::Filter;
use sameworld_repo::{Repository, cannot, write_file};

use crate::runner::Summary;

const TREE: &str = "tree";
const REPORT: &str = "report.md";
const EVENTS: &str = "events.jsonl";
const INCIDENTS: &str = "incidents.jsonl";

/// Makes the folder. An earlier run's results may be replaced, but nobody else's files.
pub fn prepare_folder(out: &Path) -> Result<()> {
    let has = |name: &&str| out.join(name).symlink_metadata().is_ok();
    if let Some(name) = [TREE, REPORT, EVENTS, INCIDENTS].into_iter().find(has)
        && ![EVENTS, INCIDENTS].iter().all(has)
    {
        let error =
            Error::input(format!("{} exists and is not from an earlier run", out.join(name).display()));
        return Err(error.hint("name a new folder with --out"));
    }
    fs::create_dir_all(out).map_err(cannot("create", out))
}

pub fn write(out: &Path, summary: &Summary, repository: &Repository, world: &mut World) -> Result<()> {
    let path = out.join(EVENTS);
    let failed = cannot("write", &path);
    let mut events = BufWriter::new(File::create(&path).map_err(&failed)?);
    world.log(&Filter::default(), |record, _| {
        writeln!(events, "{}", record.to_json()).map(ControlFlow::Continue).map_err(&failed)
    })?;
    events.flush().map_err(&failed)?;

    let lines =
        summary.incidents.iter().map(|incident| serde_json::to_string(incident).map(|line| line + "\n"));
    let incidents: String = lines
        .collect::<serde_json::Result<_>>()
        .map_err(|cause| Error::system("encode an incident", cause))?;
    write_file(&out.join(INCIDENTS), incidents.as_bytes())?;
    write_file(
        &out.join(REPORT),
        markdown(summary).map_err(|cause| Error::system("write the report", cause))?.as_bytes(),
    )?;

    let tree = out.join(TREE);
    if tree.symlink_metadata().is_ok() {
        fs::remove_dir_all(&tree).map_err(cannot("replace", &tree))?;
    }
    repository.export(&summary.tree, &tree)
}

fn markdown(summary: &Summary) -> std::result::Result<String, std::fmt::Error> {
    let mut page = String::new();
    writeln!(page, "# {}: {}\n", escape(summary.world.as_str()), summary.outcome)?;
    writeln!(
        page,
        "`{TREE}/` holds the final files: tree `{}`, on the branch `{}`.\n",
        summary.tree, summary.branch
    )?;
    writeln!(page, "## Nodes\n\n| Node | Status | Attempts |\n|---|---|---|")?;
    for (name, node) in &summary.nodes {
        writeln!(page, "| {} | {} | {} |", escape(name.as_str()), node.status, node.attempts)?;
    }
    writeln!(page, "\n## Incidents\n")?;
    if summary.incidents.is_empty() {
        writeln!(page, "None.")?;
        return Ok(page);
    }
    writeln!(
        page,
        "| Node | Attempt | Class | Response | Blamed | What happened |\n|---|---|---|---|---|---|"
    )?;
    for incident in &summary.incidents {
        let response = if incident.observed { "observed only" } else { incident.rung.as_str() };
        let (node, blamed) = (escape(incident.node.as_str()), escape(incident.blamed.as_str()));
        writeln!(
            page,
            "| {node} | {} | {} | {response} | {blamed} | {} |",
            incident.attempt,
            incident.class,
            escape(&incident.message)
        )?;
    }
    Ok(page)
}
