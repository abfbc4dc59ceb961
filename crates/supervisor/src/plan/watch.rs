//! How a node's progress is watched, and the thresholds at which the supervisor steps in.

use std::time::Duration;

use sameworld_core::document::{Fields, Item};
use sameworld_core::policy::read_file_path;
use sameworld_core::verdict::is_default;
use sameworld_core::{Error, Result, spelled_enum};
use serde::{Deserialize, Serialize};

pub const LAPS: u32 = 3;

pub const MOST_REPEATS: u32 = 1000;
const SHORTEST_TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watch {
    /// With none, no hang and no idle spending is looked for.
    pub tick: Option<Duration>,
    /// A file in its scratch folder.
    pub metrics: Option<String>,
    pub metric: Metric,
    pub thresholds: Thresholds,
    /// It has a target and no tick. In a run of format 1 that stopped nothing, and such a run must replay so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_untimed_target: bool,
}

spelled_enum! {
    pub enum Direction {
        Max = "max",
        Min = "min",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub direction: Direction,
    /// The difference that counts as 1, such as 100 for a percentage.
    pub scale: f64,
    pub target: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thresholds {
    /// Attempts in a row that may fail.
    pub laps: u32,
    pub budget_laps: u32,
    pub plateau_checkpoints: u32,
    pub plateau_gain: f64,
    pub hung_ticks: u32,
    pub startup_ticks: u32,
    pub hung_restarts: u32,
    pub burn_ticks: u32,
    pub refused_spends: u32,
    /// How often one node may appear in a chain of landings, each of which made the next one stale.
    pub rounds: u32,
}

impl Default for Metric {
    fn default() -> Self {
        Self { name: "score".to_owned(), direction: Direction::Max, scale: 1.0, target: None }
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            laps: LAPS,
            // A third try would most likely only cost the same again.
            budget_laps: 2,
            plateau_checkpoints: 2,
            plateau_gain: 0.005,
            hung_ticks: 3,
            // Loading data or waiting in a queue takes longer than a step.
            startup_ticks: 10,
            hung_restarts: 1,
            burn_ticks: 3,
            refused_spends: 3,
            rounds: 8,
        }
    }
}

impl Watch {
    /// These settings, with those of `[run]` or of a node laid over them.
    pub(super) fn overlaid_with(&self, fields: &Fields) -> Result<Self> {
        let metrics = fields.optional("metrics", |item| {
            read_file_path(item).map_err(|error| {
                error.hint("name a file in the node's scratch folder, such as metrics.jsonl")
            })
        })?;
        // A tick under [run] must not make an agent that only thinks look stuck.
        let inherited = self.tick.filter(|_| metrics.is_some());
        let mut watch =
            Self { tick: fields.optional("tick", read_tick)?.or(inherited), metrics, ..self.clone() };
        fields.optional("metric", |item| watch.metric.read(item))?;
        fields.optional("thresholds", |item| watch.thresholds.read(item))?;
        watch.has_untimed_target =
            watch.metrics.is_some() && watch.metric.target.is_some() && watch.tick.is_none();
        Ok(watch)
    }

    /// What a plateau is held against, if one is looked for.
    pub fn target(&self) -> Option<f64> {
        self.metric.target.filter(|_| self.tick.is_some() || self.has_untimed_target)
    }
}

/// Refuses the `target` of a node's table or of `[run]`, if none of the nodes that it is for `has_metrics`.
pub(super) fn require_metrics(table: &Fields, has_metrics: bool) -> Result<()> {
    match table.entries_of("metric")?.iter().find(|it| it.key().eq_ignore_ascii_case("target")) {
        Some(target) if !has_metrics => {
            let error = Error::input("with no `metrics`, this `target` would have no effect");
            Err(target.blame_key(
                error.hint("give the node a line like `metrics = \"metrics.jsonl\"`, or remove it"),
            ))
        }
        _ => Ok(()),
    }
}

fn read_tick(item: &Item) -> Result<Duration> {
    let too_short = || item.blame(Error::input(format!("a tick is at least {SHORTEST_TICK:?}")));
    Some(item.duration()?).filter(|tick| *tick >= SHORTEST_TICK).ok_or_else(too_short)
}

fn read_positive(item: &Item) -> Result<f64> {
    let not_positive = || item.blame(Error::input(format!("`{}` must be above 0", item.key())));
    Some(item.measure()?).filter(|number| *number > 0.0).ok_or_else(not_positive)
}

impl Metric {
    /// How much better `value` is than `earlier`.
    pub fn gain(&self, earlier: f64, value: f64) -> f64 {
        (if self.direction == Direction::Max { value - earlier } else { earlier - value }) / self.scale
    }

    fn read(&mut self, item: &Item) -> Result<()> {
        let fields = item.fields(&["name", "direction", "scale", "target"])?;
        self.name = fields.optional("name", Item::text)?.unwrap_or(&self.name).to_owned();
        self.direction = fields.optional("direction", Item::parse)?.unwrap_or(self.direction);
        self.scale = fields.optional("scale", read_positive)?.unwrap_or(self.scale);
        self.target = fields.optional("target", Item::measure)?.or(self.target);
        Ok(())
    }
}

impl Thresholds {
    fn read(&mut self, item: &Item) -> Result<()> {
        const GAIN: &str = "plateau_gain";
        let counts = [
            ("laps", 1, &mut self.laps),
            ("budget_laps", 1, &mut self.budget_laps),
            ("plateau_checkpoints", 1, &mut self.plateau_checkpoints),
            ("hung_ticks", 1, &mut self.hung_ticks),
            ("startup_ticks", 1, &mut self.startup_ticks),
            ("hung_restarts", 0, &mut self.hung_restarts),
            ("burn_ticks", 1, &mut self.burn_ticks),
            ("refused_spends", 1, &mut self.refused_spends),
            ("rounds", 2, &mut self.rounds),
        ];
        let fields = item.fields(&Vec::from_iter(counts.iter().map(|(key, ..)| *key).chain([GAIN])))?;
        for (key, least, count) in counts {
            *count = fields.optional(key, |item| item.whole_number(least..=MOST_REPEATS))?.unwrap_or(*count);
        }
        self.plateau_gain = fields.optional(GAIN, read_positive)?.unwrap_or(self.plateau_gain);
        Ok(())
    }
}
