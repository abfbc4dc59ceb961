//! `report.md`: what a run has verified so far. It follows from the machine alone, so replay gives the same bytes.

use std::fmt::{Result, Write};

use sameworld_core::files::RepoPath;
use sameworld_core::incident::Incident;
use sameworld_core::text::{list, markdown as escape};

use crate::journal::Journal;
use crate::machine::{NodeStatus, Standing};
use crate::plan::Node;

const LISTED_FILES: usize = 6;

type Row<'a> = (&'a Node, &'a Standing);

pub fn markdown(Journal { setup, machine, .. }: &Journal) -> std::result::Result<String, std::fmt::Error> {
    let standings = machine.standings();
    let rows: Vec<Row> = machine.plan().nodes.iter().zip(&standings).collect();
    let outcome = machine.outcome(&standings).map_or("running", |outcome| outcome.as_str());
    let mut page = format!("# {}: {outcome}\n\n", escape(setup.world.as_str()));
    writeln!(page, "The branch `{}` is at the tree `{}`.", setup.branch(), machine.head().tree)?;

    let columns = ["Node", "Step", "Metric", "Value", "Baseline", "Difference", "Checkpoint"];
    table(&mut page, "Verified results", &columns, readings(&rows))?;
    let files = machine.files_by_writer();
    let outputs =
        rows.iter().filter_map(|row| output(row, files.get(&row.0.name).map_or(&[], Vec::as_slice)));
    table(&mut page, "Verified outputs", &["Node", "Output"], outputs)?;
    let columns = ["Node", "Metric", "Best", "At step", "Target", "Checkpoint"];
    table(&mut page, "Negative results", &columns, rows.iter().filter_map(negative))?;
    let status =
        |(node, it): &Row| vec![node.name.to_string(), it.status.to_string(), it.attempts.to_string()];
    table(&mut page, "Nodes", &["Node", "Status", "Attempts"], rows.iter().map(status))?;

    let incidents = machine.incidents();
    let columns = ["Node", "Attempt", "Class", "Response", "Blamed", "What happened"];
    table(&mut page, "Incidents", &columns, incidents.iter().copied().map(incident))?;
    if incidents.is_empty() {
        writeln!(page, "\n## Incidents\n\nNone.")?;
    }
    Ok(page)
}

fn readings<'a>(rows: &'a [Row]) -> impl Iterator<Item = Vec<String>> + 'a {
    rows.iter().flat_map(|(node, standing)| {
        standing.readings.iter().map(|reading| {
            vec![
                node.name.to_string(),
                or_blank(reading.step),
                node.watch.metric.name.clone(),
                reading.value.to_string(),
                or_blank(reading.baseline),
                or_blank(reading.baseline.map(|baseline| format!("{:+.4}", reading.value - baseline))),
                or_blank(reading.checkpoint.as_ref()),
            ]
        })
    })
}

fn output((node, standing): &Row, files: &[&RepoPath]) -> Option<Vec<String>> {
    let large = standing.artifacts.iter().map(|(path, hash)| format!("{path} (sha256 {hash})"));
    let best = standing.best.iter().filter(|best| best.value.is_some());
    let best = best.map(|best| format!("its best checkpoint, at step {}", best.step));
    let named = list(large.chain(best).chain(files.iter().map(ToString::to_string)), LISTED_FILES);
    (standing.status == NodeStatus::Verified && !named.is_empty()).then(|| vec![node.name.to_string(), named])
}

fn negative((node, standing): &Row) -> Option<Vec<String>> {
    let best = standing.best.as_ref().filter(|_| standing.status == NodeStatus::Negative)?;
    Some(vec![
        node.name.to_string(),
        format!("{}, as the node measured it", node.watch.metric.name),
        or_blank(best.value),
        best.step.to_string(),
        or_blank(node.watch.metric.target),
        best.path(&node.name),
    ])
}

fn incident(incident: &Incident) -> Vec<String> {
    let response = if incident.observed { "observed only" } else { incident.rung.as_str() };
    let Incident { node, attempt, class, blamed, message, .. } = incident;
    let cells: [&dyn ToString; 6] = [node, attempt, class, &response, blamed, message];
    cells.map(ToString::to_string).into()
}

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A section with no rows is left out.
fn table(
    page: &mut String,
    title: &str,
    columns: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> Result {
    for (index, row) in rows.enumerate() {
        if index == 0 {
            writeln!(page, "\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()))?;
        }
        writeln!(page, "| {} |", Vec::from_iter(row.iter().map(|cell| escape(cell))).join(" | "))?;
    }
    Ok(())
}
