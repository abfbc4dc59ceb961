//! What each view is given. `page/types.d.ts` states the same shapes for the page.

mod changes;
mod evidence;
mod incident;
mod overview;
mod run;

use std::ops::Range;

use sameworld_core::{Error, Result, spelled_enum};
use sameworld_engine::world_summary::WorldSummary;
use sameworld_engine::{Site, World};
use sameworld_verify::evidence::CheckedSource;
use serde_json::{Value, json};

pub use overview::worlds;

use crate::limits;
use crate::log_index::LogIndex;
use crate::run_history::RunHistory;

spelled_enum! {
    pub enum Model {
        /// What every view shows. The page asks for it each second.
        Pulse = "pulse",
        Overview = "overview",
        Run = "run",
        Graph = "graph",
        Node = "node",
        Steps = "steps",
        Timeline = "timeline",
        Incidents = "incidents",
        Incident = "incident",
        Evidence = "evidence",
    }
}

/// What lies beside a log. An exported page has none of it.
pub struct Surroundings<'a> {
    pub site: &'a Site,
    pub checked_source: &'a dyn Fn(&mut World) -> Result<CheckedSource>,
}

pub struct Reader<'a> {
    pub world: &'a mut World,
    pub log_index: &'a mut LogIndex,
    pub world_summary: WorldSummary,
    pub surroundings: Option<Surroundings<'a>>,
}

impl Reader<'_> {
    /// `at` is an event, a step or a node, as fits the model. Without it, a paged one gives its newest page.
    pub fn model(&mut self, model: Model, at: Option<u64>) -> Result<Value> {
        let LogIndex { marks, cases, .. } = &*self.log_index;
        match model {
            Model::Pulse => self.pulse(),
            Model::Overview => self.overview(),
            Model::Run => self.run(),
            Model::Graph => self.graph(),
            Model::Node => self.node(at),
            Model::Steps => {
                Ok(page(&self.run_history()?.steps, |step| step.number, limits::STEPS_PER_PAGE, at))
            }
            Model::Timeline => Ok(page(marks, |mark| mark.seq, limits::MARKS_PER_PAGE, at)),
            Model::Incidents => Ok(page(cases, |case| case.seq, limits::CASES_PER_PAGE, at)),
            Model::Incident => self.incident(at),
            Model::Evidence => self.evidence(),
        }
    }

    /// Each `at` from which on the model's answer is another.
    pub fn places(&self, model: Model) -> Vec<u64> {
        let LogIndex { marks, cases, run_history, .. } = &*self.log_index;
        let (steps, nodes) =
            run_history.as_ref().map_or((0, 0), |run| (run.steps.len() as u64, run.nodes.len() as u64));
        let pages =
            |keys: Vec<u64>, size| std::iter::once(0).chain(keys.into_iter().step_by(size).skip(1)).collect();
        match model {
            Model::Node => (0..nodes).collect(),
            Model::Steps => pages((0..steps).collect(), limits::STEPS_PER_PAGE),
            Model::Timeline => pages(marks.iter().map(|mark| mark.seq).collect(), limits::MARKS_PER_PAGE),
            Model::Incidents => pages(cases.iter().map(|case| case.seq).collect(), limits::CASES_PER_PAGE),
            Model::Incident => cases.iter().map(|case| case.seq).collect(),
            Model::Pulse | Model::Overview | Model::Run | Model::Graph | Model::Evidence => vec![0],
        }
    }

    fn run_history(&self) -> Result<&RunHistory> {
        let no_run = || Error::not_found(format!("the world {} is not a run", self.world.name()));
        self.log_index.run_history.as_ref().ok_or_else(no_run)
    }

    fn pulse(&mut self) -> Result<Value> {
        let site = self.surroundings.as_ref().map(|surroundings| surroundings.site);
        let is_abandoned = overview::is_abandoned(self.world, &self.world_summary, site)?;
        let LogIndex { run_history, cases, trouble, skipped, .. } = &*self.log_index;
        Ok(json!({
            "world": overview::heading(self.world.name(), &self.world_summary, is_abandoned),
            "nodes": run_history.as_ref().map(|run| run.nodes.len()),
            "cases": cases.len(),
            "skipped": skipped,
            "trouble": trouble,
        }))
    }
}

/// The page that holds `at`. The last one reaches back, so that it is never nearly empty.
fn span(keys_up_to_at: usize, total: usize, size: usize) -> Range<usize> {
    let end = total.min((keys_up_to_at.saturating_sub(1) / size + 1) * size);
    end.saturating_sub(size)..end
}

fn page<T: serde::Serialize>(items: &[T], key: fn(&T) -> u64, size: usize, at: Option<u64>) -> Value {
    let shown = span(items.partition_point(|item| at.is_none_or(|at| key(item) <= at)), items.len(), size);
    json!({
        "earlier": items[..shown.start].last().map(key),
        "later": items.get(shown.end).map(key),
        "first": shown.start + 1,
        "total": items.len(),
        "items": items[shown],
    })
}

/// The first of a list that may be long, and how many there are.
fn some<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> Value) -> Value {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(limits::LISTED).map(show));
    json!({"total": shown.len() + items.count(), "items": shown})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_earlier_or_later_reaches_every_item() {
        let items = Vec::from_iter((1..=10).map(|number| number * 3));
        for (way, mut at) in [("earlier", None), ("later", Some(0))] {
            let mut seen = std::collections::BTreeSet::new();
            loop {
                let shown = page(&items, |item| *item, 4, at);
                assert_eq!(shown["items"].as_array().unwrap().len(), 4);
                seen.extend(shown["items"].as_array().unwrap().iter().map(|item| item.as_u64().unwrap()));
                let Some(next) = shown[way].as_u64() else { break };
                at = Some(next);
            }
            assert_eq!(Vec::from_iter(seen), items, "{way}");
        }
        assert_eq!(page::<u64>(&[], |item| *item, 4, None)["items"], json!([]));
    }
}
