//! A run as one file. It follows from the log alone, but for the secrets that are masked in it.

use sameworld_core::Result;
use sameworld_core::event::Record;
use sameworld_engine::World;
use sameworld_engine::storage::secrets;
use sameworld_supervisor::replay::{Damage, Replay};
use serde_json::{Value, json};

use crate::Describe;
use crate::log_index::LogIndex;
use crate::models::{Model, Reader, worlds};
use crate::page::Page;

/// `records` are those that `replay` has taken.
pub fn export(replay: &Replay, records: &[Record], describe: Describe) -> Result<String> {
    let name = replay.journal.setup.world.clone();
    let (mut world, mut log_index) = (World::of_records(name.clone(), records)?, LogIndex::default());
    let summary = log_index.catch_up(&mut world, describe)?;
    if let Some(Damage { line, message }) = &replay.damage {
        log_index.trouble = Some(format!("the log is damaged at line {line}: {message}"));
    } else if log_index.trouble.is_none() && summary.run.as_ref().is_none_or(|run| run.outcome.is_none()) {
        log_index.trouble = Some(format!("the log ends at event {}, before the run did", summary.head.seq));
    }

    let mut models = json!({"worlds": [[0, worlds(&mut world, vec![name], None)?]]});
    let mut reader =
        Reader { world: &mut world, log_index: &mut log_index, world_summary: summary, surroundings: None };
    for &model in Model::ALL {
        let places = reader.places(model);
        let answer = |at: u64| Ok(Value::Array(vec![at.into(), reader.model(model, Some(at))?]));
        models[model.as_str()] = places.into_iter().map(answer).collect::<Result<_>>()?;
    }
    let checks = replay.journal.machine.plan().policy.policy.checks.values();
    let secrets = secrets().with(checks.flat_map(|check| &check.env));
    Ok(Page::new(Some(&secrets.mask(&models.to_string()))).html)
}
