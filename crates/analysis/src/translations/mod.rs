//! Translations between units or vocabularies. Every loop of them must come back to where it began.

mod factors;
mod forest;
mod labels;
mod suspects;
mod wide;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::hash::Hash;

use foldhash::HashMap;
use sameworld_core::collections::Gather;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::graph::{Component, Ends, Numbering, components};
use crate::limits::{self, Steps};
use crate::{Origin, lookalikes};
use factors::Units;
use forest::Affine;
use labels::Labels;
use suspects::Suspects;
use wide::Wide;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Label {
    vocabulary: String,
    name: String,
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.vocabulary, self.name)
    }
}

/// Translations of one kind, as the edges of a graph.
struct Rows<N> {
    names: Numbering<N>,
    ends: Vec<Ends>,
    /// The factor and the offset as they were written, and where.
    written: Vec<(Option<String>, Option<String>, Origin)>,
}

impl<N> Default for Rows<N> {
    fn default() -> Self {
        Self { names: Numbering::default(), ends: Vec::new(), written: Vec::new() }
    }
}

impl<N: Display + Clone + Eq + Hash> Rows<N> {
    fn row(&self, index: usize) -> Row {
        let [from, to] = self.ends[index].map(|node| self.names.items[node as usize].to_string());
        let (factor, offset, at) = self.written[index].clone();
        Row { from, to, factor, offset, at }
    }

    fn parts(&self) -> Vec<Component> {
        components(self.names.items.len(), &self.ends)
    }
}

/// Factors between units and maps between labels, as they are read.
#[derive(Default)]
pub struct Translations {
    units: Rows<String>,
    maps: Vec<Affine>,
    labels: Rows<Label>,
    /// For a label and the map that it is in: its counterpart, and the row that says so.
    counterparts: HashMap<(u32, bool, String), (u32, usize)>,
}

/// One translation, in its author's words.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub from: String,
    pub to: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<String>,
    pub at: Origin,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub row: Row,
    /// The loop goes from `to` to `from`.
    pub reversed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    pub message: String,
    pub path: Vec<String>,
    /// What the steps compose to. Labels have none of these three.
    pub factor: Option<f64>,
    pub offset: Option<f64>,
    pub error: Option<f64>,
    pub steps: Vec<Step>,
}

/// The answer of `analyze translations`.
#[derive(Debug, Default, Serialize)]
pub struct TranslationReport {
    pub consistent: bool,
    pub translations: usize,
    pub independent_loops: usize,
    pub tolerance: f64,
    pub worst_error: f64,
    pub loops: Vec<Loop>,
    /// How many rows must be wrong.
    pub fewest_wrong: usize,
    /// The rows that are in some smallest set of wrong ones.
    pub suspects: Vec<Row>,
    pub suspects_omitted: usize,
    /// There is only one such set.
    pub singled_out: bool,
    /// False if the search reached its limit, so that fewer rows, or others, may do.
    pub exact: bool,
    /// Units, vocabularies or labels that may be one, spelled in two ways.
    pub lookalikes: Vec<[String; 2]>,
}

impl Translations {
    pub fn add_factor(
        &mut self,
        from: &str,
        to: &str,
        factor: &str,
        offset: Option<&str>,
        at: Origin,
    ) -> Result<()> {
        let map = Affine { factor: factor.parse()?, offset: offset.map_or(Ok(Wide::ZERO), str::parse)? };
        if map.factor.is_zero() {
            let error = Error::input(format!("the factor from {from} to {to} is zero"));
            return Err(error.hint("a translation must be reversible"));
        }
        self.maps.push(map);
        self.units.ends.push([from, to].map(|name| self.units.names.of_text(name)));
        let offset = offset.filter(|_| !map.offset.is_zero()).map(str::to_owned);
        self.units.written.push((Some(factor.to_owned()), offset, at));
        Ok(())
    }

    /// Each side is a vocabulary and a label. A map is all the rows of one file from one vocabulary to another.
    pub fn add_label(&mut self, from: [&str; 2], to: [&str; 2], at: Origin) -> Result<()> {
        let label = |[vocabulary, name]: [&str; 2]| Label {
            vocabulary: vocabulary.trim().into(),
            name: name.trim().into(),
        };
        let ends = [from, to].map(|side| self.labels.names.of(label(side)));
        for (side, other) in [(0, to[0]), (1, from[0])] {
            let key = (ends[side], side == 0, format!("{}\0{other}", at.name));
            let (known, row) =
                *self.counterparts.entry(key).or_insert((ends[1 - side], self.labels.ends.len()));
            if known != ends[1 - side] {
                let [own, first, second] =
                    [ends[side], known, ends[1 - side]].map(|node| &self.labels.names.items[node as usize]);
                let message =
                    format!("this map is not one to one: {own} goes with both {first} and {second}");
                return Err(Error::input(message)
                    .hint(format!("the other pair is at {}", self.labels.written[row].2)));
            }
        }
        self.labels.ends.push(ends);
        self.labels.written.push((None, None, at));
        Ok(())
    }

    /// How many rows it has taken.
    pub fn rows(&self) -> usize {
        self.units.ends.len() + self.labels.ends.len()
    }

    fn lookalikes(&self) -> Vec<[String; 2]> {
        let labels = &self.labels.names.items;
        let vocabularies = labels.iter().map(|label| &label.vocabulary).gather::<BTreeSet<_>>();
        let names = self.units.names.items.iter().cloned().chain(labels.iter().map(Label::to_string));
        let pairs = lookalikes::among(vocabularies).into_iter().chain(lookalikes::among(names));
        pairs.take(limits::WITNESSES).collect()
    }

    pub fn check(&self, tolerance: f64, most_loops: usize) -> TranslationReport {
        let mut report = TranslationReport {
            consistent: true,
            translations: self.rows(),
            tolerance,
            exact: true,
            lookalikes: self.lookalikes(),
            ..TranslationReport::default()
        };
        let steps = &mut Steps(limits::SUSPECT_STEPS);
        let loops_in = |part: &Component| part.edges.len() + 1 - part.nodes.len();
        for part in self.units.parts().iter().filter(|part| loops_in(part) > 0) {
            let units = Units::new(&self.units, &self.maps, part, tolerance);
            let error = units.worst_error();
            report.independent_loops += loops_in(part);
            report.worst_error = report.worst_error.max(error);
            if error > tolerance {
                let suspects = units.suspects(steps);
                report.loops.extend(units.loops(&suspects.chosen, most_loops - report.loops.len()));
                report.suspect(&suspects, |edge| self.units.row(part.edges[edge]));
            }
        }
        for part in &self.labels.parts() {
            let labels = Labels::new(&self.labels, part);
            report.independent_loops += loops_in(part);
            if let Some(found) = labels.failing_loop() {
                report.loops.extend((report.loops.len() < most_loops).then_some(found));
                report.suspect(&labels.suspects(steps), |edge| self.labels.row(part.edges[edge]));
            }
        }
        let suspects = report.suspects.len() + report.suspects_omitted;
        report.singled_out = !report.consistent && report.exact && suspects == report.fewest_wrong;
        report
    }

    /// The failing loops that the rows `is_new` add, each with its new row. Old rows that disagree are left out.
    pub fn opened_by(
        &self,
        is_new: impl Fn(&Origin) -> bool,
        tolerance: f64,
        most: usize,
    ) -> Vec<(Origin, Loop)> {
        let mut opened = Vec::new();
        for part in &self.units.parts() {
            let origin = |edge: usize| &self.units.written[part.edges[edge]].2;
            let units = Units::new(&self.units, &self.maps, part, tolerance);
            let mut is_sound: Vec<bool> = (0..part.edges.len()).map(|edge| !is_new(origin(edge))).collect();
            units.enough(|edge| is_sound[edge]).into_iter().for_each(|edge| is_sound[edge] = false);
            let found = units.opened(&is_sound, |edge| is_new(origin(edge)), most);
            opened.extend(found.into_iter().map(|(edge, found)| (origin(edge).clone(), found)));
        }
        for part in &self.labels.parts() {
            let origin = |edge: usize| &self.labels.written[part.edges[edge]].2;
            let found = Labels::new(&self.labels, part).opened(&|edge| is_new(origin(edge)), most);
            opened.extend(found.into_iter().map(|(edge, found)| (origin(edge).clone(), found)));
        }
        opened
    }
}

impl TranslationReport {
    fn suspect(&mut self, suspects: &Suspects, row: impl Fn(usize) -> Row) {
        let room = limits::LISTED - self.suspects.len();
        self.consistent = false;
        self.exact &= suspects.is_exact;
        self.fewest_wrong += suspects.chosen.len();
        self.suspects.extend(suspects.possible.iter().take(room).map(|&edge| row(edge)));
        self.suspects_omitted += suspects.possible.len().saturating_sub(room);
    }
}

impl Step {
    /// `× 1000`, `× 9/5 + 32`, or the same undone; nothing for labels.
    pub fn operation(&self) -> String {
        let Some(factor) = &self.row.factor else { return String::new() };
        let offset = self.row.offset.as_deref().map(|offset| {
            let sign = if offset.starts_with('-') == self.reversed { '+' } else { '−' };
            format!("{sign} {}", offset.strip_prefix('-').unwrap_or(offset))
        });
        let divisor = if factor.contains('/') { format!("({factor})") } else { factor.clone() };
        match (offset, self.reversed) {
            (None, false) => format!("× {factor}"),
            (None, true) => format!("÷ {divisor}"),
            (Some(offset), false) => format!("× {factor} {offset}"),
            (Some(offset), true) => format!("{offset}, then ÷ {divisor}"),
        }
    }
}

impl Loop {
    /// Each step in words, with where it was stated.
    pub fn lines(&self) -> impl Iterator<Item = (String, &Origin)> {
        self.steps.iter().zip(self.path.windows(2)).map(|(step, ends)| {
            (format!("{} → {} {}", ends[0], ends[1], step.operation()).trim_end().to_owned(), &step.row.at)
        })
    }
}
