//! Whether what an agent sees is enough to be sure of a valid action.

mod fields;
mod game;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::text::{join, suggest};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::graph::Numbering;
use crate::limits::{self, Steps};
use crate::lookalikes;
use crate::read::is_same_name;
use game::{Actions, Play};

/// Columns that name a world. They would tell all worlds apart, and no agent sees them.
const NAME_FIELDS: [&str; 2] = ["world", "id"];

/// A table of possible worlds, each with its fields and the actions that are valid in it.
#[derive(Default)]
pub struct Worlds {
    fields: Numbering<String>,
    /// Each different value once, with the number of its canonical text. A cell holds that number plus 1, or 0 for null.
    texts: Numbering<String>,
    values: Vec<Value>,
    actions: Numbering<String>,
    rows: Vec<Row>,
}

struct Row {
    line: u32,
    cells: Vec<u32>,
    valid: Vec<u32>,
}

#[derive(Default)]
pub struct Question {
    pub observe: Vec<String>,
    /// Fields that are never to be proposed.
    pub ignore: Vec<String>,
    /// A field that is not listed costs 1.
    pub costs: Vec<(String, f64)>,
    pub hint_bits: u32,
    pub witness_limit: usize,
}

/// The answer of `analyze context` for a table of worlds.
#[derive(Debug, Serialize)]
pub struct ContextReport {
    pub sufficient: bool,
    pub guaranteed_success: f64,
    /// False if a limit was reached, so that a better policy may exist.
    pub success_exact: bool,
    pub observed: Vec<String>,
    pub hint_bits: u32,
    pub worlds: usize,
    pub aliased_classes: usize,
    pub aliased_worlds: usize,
    /// The worst come first.
    pub aliased: Vec<Class>,
    /// `None` if not even all fields are enough. The hint plays no part in these.
    pub minimal_fields: Option<Vec<String>>,
    pub minimal_cost: Option<f64>,
    /// The cheapest to add to those observed.
    pub missing_fields: Option<Vec<String>>,
    /// False if either set is a greedy one.
    pub fields_exact: bool,
    /// Actions, or values of one field, that may be one, spelled in two ways.
    pub lookalikes: Vec<[String; 2]>,
}

/// Worlds that look alike and share no action.
#[derive(Debug, Serialize)]
pub struct Class {
    pub looks_like: BTreeMap<String, Value>,
    pub size: usize,
    pub success: f64,
    pub policy: BTreeMap<String, f64>,
    /// Some that share no action, though without any one of them the others do.
    pub worlds: Vec<World>,
}

#[derive(Debug, Serialize)]
pub struct World {
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Value>,
    pub actions: Vec<String>,
}

impl Worlds {
    pub fn add<'a>(
        &mut self,
        line: u32,
        fields: &mut dyn Iterator<Item = (&'a str, Value)>,
        actions: &mut dyn Iterator<Item = &'a str>,
    ) -> Result<()> {
        let named = actions.map(str::trim).filter(|action| !action.is_empty());
        let mut valid: Vec<u32> = named.map(|action| self.actions.of(action.to_owned())).collect();
        valid.sort_unstable();
        valid.dedup();
        if valid.is_empty() {
            let error = Error::input("this world has no valid action");
            return Err(error.hint("list its actions as a|b, or remove it"));
        }
        let mut cells = Vec::new();
        for (name, value) in fields {
            let field = self.fields.of(name.to_owned()) as usize;
            if field >= limits::FIELDS {
                return Err(Error::input(format!("the worlds have more than {} fields", limits::FIELDS)));
            }
            cells.resize(cells.len().max(field + 1), 0);
            if value != Value::Null {
                cells[field] = self.texts.of(value.canonical()) + 1;
                self.values.extend((self.values.len() < self.texts.items.len()).then_some(value));
            }
        }
        self.rows.push(Row { line, cells, valid });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn cell(&self, world: usize, field: usize) -> u32 {
        self.rows[world].cells.get(field).copied().unwrap_or(0)
    }

    fn value(&self, world: usize, field: usize) -> Value {
        let index = self.cell(world, field).checked_sub(1);
        index.map_or(Value::Null, |index| self.values[index as usize].clone())
    }

    fn field(&self, name: &str) -> Result<usize> {
        let fields = &self.fields.items;
        let exact = fields.iter().position(|field| field == name);
        exact.or_else(|| fields.iter().position(|field| is_same_name(field, name))).ok_or_else(|| {
            Error::input(format!("the worlds have no field `{name}`")).hint(suggest(name, fields))
        })
    }

    fn valid(&self, class: &[usize]) -> Vec<&Actions> {
        class.iter().map(|&world| &self.rows[world].valid[..]).collect()
    }

    fn is_aliased(&self, class: &[usize]) -> bool {
        let [first, others @ ..] = class else { return false };
        let is_shared =
            |action: &u32| others.iter().all(|&world| self.rows[world].valid.binary_search(action).is_ok());
        !self.rows[*first].valid.iter().any(is_shared)
    }

    /// The classes that share no action, for an agent that sees `fields`.
    fn aliased(&self, fields: &[usize]) -> Vec<Vec<usize>> {
        let all = Some((0..self.rows.len()).collect::<Vec<_>>()).filter(|all| self.is_aliased(all));
        self.refined_by(all.into_iter().collect(), fields)
    }

    fn refined_by(&self, classes: Vec<Vec<usize>>, fields: &[usize]) -> Vec<Vec<usize>> {
        fields.iter().fold(classes, |classes, &field| self.refined(&classes, field))
    }

    /// What stays aliased of `classes` once `field` is seen too.
    fn refined(&self, classes: &[Vec<usize>], field: usize) -> Vec<Vec<usize>> {
        let (mut refined, mut sorted, mut part) = (Vec::new(), Vec::new(), Vec::new());
        for class in classes {
            sorted.clear();
            sorted.extend(class.iter().map(|&world| (self.cell(world, field), world)));
            sorted.sort_unstable();
            for alike in sorted.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
                part.clear();
                part.extend(alike.iter().map(|&(_, world)| world));
                refined.extend(self.is_aliased(&part).then(|| part.clone()));
            }
        }
        refined
    }

    fn lookalikes(&self) -> Vec<[String; 2]> {
        let of_field = |field: usize| {
            let cells: BTreeSet<u32> =
                (0..self.rows.len()).filter_map(|world| self.cell(world, field).checked_sub(1)).collect();
            lookalikes::among(cells.into_iter().map(|index| plain(&self.values[index as usize])))
        };
        let of_fields = (0..self.fields.items.len()).flat_map(of_field);
        lookalikes::among(&self.actions.items).into_iter().chain(of_fields).take(limits::WITNESSES).collect()
    }

    /// A minimal part of an aliased class that is still aliased.
    fn clash(&self, class: &[usize]) -> Vec<usize> {
        let (mut clash, mut shared) = (vec![class[0]], self.rows[class[0]].valid.clone());
        for &world in class {
            let before = shared.len();
            shared.retain(|action| self.rows[world].valid.binary_search(action).is_ok());
            clash.extend((shared.len() < before).then_some(world));
        }
        for world in clash.clone() {
            let others: Vec<usize> = clash.iter().copied().filter(|&other| other != world).collect();
            if self.is_aliased(&others) {
                clash = others;
            }
        }
        clash
    }

    pub fn check(&self, question: &Question) -> Result<ContextReport> {
        let observed = question.observe.iter().map(|name| self.field(name)).collect::<Result<Vec<_>>>()?;
        let name_field = NAME_FIELDS.iter().find_map(|name| self.field(name).ok());
        let mut costs = vec![Some(1.0); self.fields.items.len()];
        if let Some(field) = name_field.filter(|field| !observed.contains(field)) {
            costs[field] = None;
        }
        for (name, cost) in &question.costs {
            costs[self.field(name)?] = Some(*cost);
        }
        for name in &question.ignore {
            costs[self.field(name)?] = None;
        }

        let (messages, steps) =
            (1usize << question.hint_bits.min(usize::BITS - 1), &mut Steps(limits::GAME_STEPS));
        let play = |class: Vec<usize>| {
            let mut valid = self.valid(&class);
            valid.sort_unstable();
            valid.dedup();
            let play = game::play_with_hint(&valid, messages, steps);
            (Play { success: tidy(play.success), ..play }, class)
        };
        let mut plays: Vec<_> = self.aliased(&observed).into_iter().map(play).collect();
        plays.sort_with(|a, b| a.0.success.total_cmp(&b.0.success).then(a.1[0].cmp(&b.1[0])));
        let guaranteed_success = plays.first().map_or(1.0, |(play, _)| play.success);

        let names = |fields: &[usize]| fields.iter().map(|&field| self.fields.items[field].clone()).collect();
        let cheapest = |given: &[usize]| fields::cheapest(self, given, costs.clone());
        let minimal = cheapest(&[]);
        let missing = if observed.is_empty() { minimal.clone() } else { cheapest(&observed) };
        let class = |(play, class): &(Play, Vec<usize>)| self.describe(play, class, &observed, name_field);
        Ok(ContextReport {
            sufficient: guaranteed_success == 1.0,
            guaranteed_success,
            success_exact: plays.iter().all(|(play, _)| play.is_best),
            observed: names(&observed),
            hint_bits: question.hint_bits,
            worlds: self.rows.len(),
            aliased_classes: plays.len(),
            aliased_worlds: plays.iter().map(|(_, class)| class.len()).sum(),
            aliased: plays.iter().take(question.witness_limit).map(class).collect(),
            minimal_fields: minimal.as_ref().map(|(fields, _)| names(fields)),
            minimal_cost: minimal.as_ref().map(|(fields, _)| {
                fields.iter().filter_map(|&field| costs[field]).fold(0.0, |sum, cost| sum + cost)
            }),
            missing_fields: missing.as_ref().map(|(fields, _)| names(fields)),
            lookalikes: self.lookalikes(),
            fields_exact: minimal.iter().chain(&missing).all(|(_, is_exact)| *is_exact),
        })
    }

    fn describe(&self, play: &Play, class: &[usize], observed: &[usize], name_field: Option<usize>) -> Class {
        let action = |action: &u32| self.actions.items[*action as usize].clone();
        let world = |world: usize| World {
            line: self.rows[world].line,
            name: name_field.map(|field| self.value(world, field)),
            actions: self.rows[world].valid.iter().map(action).collect(),
        };
        let seen = |&field: &usize| (self.fields.items[field].clone(), self.value(class[0], field));
        Class {
            looks_like: observed.iter().map(seen).gather(),
            size: class.len(),
            success: play.success,
            policy: play.policy.iter().map(|(own, &chance)| (action(own), tidy(chance))).gather(),
            worlds: self.clash(class).into_iter().map(world).collect(),
        }
    }
}

/// The fraction with a small denominator that `chance` is, but for rounding.
pub fn as_fraction(chance: f64) -> Option<(u32, u32)> {
    (1..=1000u32).find_map(|below| {
        let above = (chance * f64::from(below)).round();
        ((above / f64::from(below) - chance).abs() < 1e-12).then_some((above as u32, below))
    })
}

fn tidy(chance: f64) -> f64 {
    as_fraction(chance).map_or(chance, |(above, below)| f64::from(above) / f64::from(below))
}

/// A field's value as a person wrote it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        other => other.to_string(),
    }
}

impl Class {
    pub fn appearance(&self) -> String {
        let fields = self.looks_like.iter().map(|(name, value)| format!("{name} = {}", plain(value)));
        if self.looks_like.is_empty() { "nothing observed".to_owned() } else { join(fields, ", ") }
    }
}

impl World {
    pub fn title(&self) -> String {
        let line = format!("line {}", self.line);
        self.name.as_ref().map_or(line.clone(), |name| format!("{} ({line})", plain(name)))
    }
}
