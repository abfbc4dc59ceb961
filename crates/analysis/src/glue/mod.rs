//! Whether constraints that each hold somewhere can all hold at once. A SAT solver decides.

mod circuit;
mod encode;
mod terms;

use std::collections::{BTreeMap, BTreeSet};

use batsat::Lit;
use sameworld_core::collections::Gather;
use sameworld_core::domain::{Domain, Variables};
use sameworld_core::rules::syntax::Expr;
use sameworld_core::rules::{Fault, parse_constraint};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use serde::Serialize;

use encode::Encoder;

#[derive(Debug)]
pub struct Constraint {
    source: String,
    expr: Expr,
}

impl Constraint {
    pub fn new(source: &str, variables: &Variables) -> std::result::Result<Self, Fault> {
        let expr = parse_constraint(source)?;
        // With no steps to spend, this checks names and kinds and builds nothing.
        Encoder::new(variables, 0).truth(&expr)?;
        Ok(Self { source: source.trim().to_owned(), expr })
    }
}

#[derive(Debug)]
pub struct View {
    pub name: String,
    pub constraints: Vec<Constraint>,
}

pub type State = BTreeMap<String, Value>;
/// A state, as each variable's number or its place among its choices.
type Numbers<'a> = BTreeMap<&'a str, i128>;

/// The answer of `analyze glue`. A part is `None` where the work limit came first.
#[derive(Debug, Default, Serialize)]
pub struct GlueReport {
    pub glues: Option<bool>,
    /// Every two views fit.
    pub pairwise: Option<bool>,
    pub state: Option<State>,
    pub unique: Option<bool>,
    pub other_state: Option<State>,
    pub conflict: Vec<String>,
    /// Without any one of those views, the others fit.
    pub minimal: Option<bool>,
    /// The constraints of those views that the conflict needs.
    pub witness: Vec<Stated>,
    pub steps: u64,
    pub step_limit: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stated {
    pub view: String,
    pub constraint: String,
    pub variables: BTreeSet<String>,
}

/// The views as one circuit, in which each constraint has a switch.
pub struct Problem<'a> {
    variables: &'a Variables,
    views: &'a [View],
    encoder: Encoder<'a>,
    switches: Vec<Vec<Lit>>,
}

pub struct Conflict {
    pub views: Vec<usize>,
    pub is_minimal: bool,
    pub witness: Vec<Stated>,
}

impl<'a> Problem<'a> {
    pub fn new(variables: &'a Variables, views: &'a [View], step_limit: u64) -> Result<Self> {
        let (mut encoder, mut switches) = (Encoder::new(variables, step_limit), Vec::new());
        for view in views {
            let switch = |constraint: &'a Constraint| {
                let holds =
                    encoder.truth(&constraint.expr).map_err(|it| Error::from(it).about(&view.name))?;
                let switch = encoder.circuit.fresh();
                encoder.circuit.require(&[!switch, holds]);
                Ok(switch)
            };
            switches.push(view.constraints.iter().map(switch).collect::<Result<_>>()?);
        }
        Ok(Self { variables, views, encoder, switches })
    }

    pub fn fit(&mut self, views: &[usize]) -> Option<bool> {
        let switches: Vec<Lit> = views.iter().flat_map(|&view| self.switches[view].clone()).collect();
        self.encoder.circuit.solve(&switches)
    }

    /// Narrows down `views`, which [`Self::fit`] has just found not to fit.
    pub fn conflict(&mut self, views: &[usize]) -> Conflict {
        let groups = views.iter().map(|&view| (view, self.switches[view].clone())).collect();
        let (views, is_minimal) = self.narrow(groups);
        let singles = |&view: &usize| {
            self.switches[view].iter().enumerate().map(move |(index, &switch)| ((view, index), vec![switch]))
        };
        let singles: Vec<_> = views.iter().flat_map(singles).collect();
        let needed = match self.fit(&views) {
            Some(_) => self.narrow(singles).0,
            None => singles.into_iter().map(|(place, _)| place).collect(),
        };
        let stated = |(view, index): (usize, usize)| {
            let View { name, constraints } = &self.views[view];
            let Constraint { source, expr } = &constraints[index];
            Stated { view: name.clone(), constraint: source.clone(), variables: expr.variables() }
        };
        Conflict { views, is_minimal, witness: needed.into_iter().map(stated).collect() }
    }

    /// Drops each group that the last failure can do without. Returns the rest, and whether it got to the end.
    fn narrow<T>(&mut self, mut groups: Vec<(T, Vec<Lit>)>) -> (Vec<T>, bool) {
        let circuit = &mut self.encoder.circuit;
        groups.retain(|(_, switches)| switches.iter().any(|&switch| circuit.blames(switch)));
        let mut needed = 0;
        while needed < groups.len() {
            let others = groups.iter().enumerate().filter(|(index, _)| *index != needed);
            match circuit.solve(&others.flat_map(|(_, (_, switches))| switches.clone()).collect::<Vec<_>>()) {
                Some(true) => needed += 1,
                Some(false) => {
                    groups.retain(|(_, switches)| switches.iter().any(|&switch| circuit.blames(switch)))
                }
                None => break,
            }
        }
        let is_complete = needed >= groups.len();
        (groups.into_iter().map(|(item, _)| item).collect(), is_complete)
    }

    /// Views that share no variable fit together if each fits alone.
    fn fit_pairwise(&mut self) -> Option<bool> {
        let uses =
            |view: &View| view.constraints.iter().flat_map(|constraint| constraint.expr.variables()).gather();
        let used: Vec<BTreeSet<String>> = self.views.iter().map(uses).collect();
        for a in 0..used.len() {
            self.encoder.circuit.charge(a / 8);
            for b in (0..=a).filter(|&b| a == b || !used[a].is_disjoint(&used[b])) {
                if !self.fit(&[a, b])? {
                    return Some(false);
                }
            }
        }
        Some(true)
    }

    /// The state just found. A variable that no constraint uses takes its lowest.
    fn numbers(&self) -> Numbers<'a> {
        let number = |(name, domain): (&'a String, &Domain)| match (self.encoder.used.get(name), domain) {
            (Some((number, _)), _) => (name.as_str(), self.encoder.circuit.value(number)),
            (None, Domain::Range { min, .. }) => (name.as_str(), i128::from(*min)),
            (None, Domain::Choices(_)) => (name.as_str(), 0),
        };
        self.variables.iter().map(number).gather()
    }

    fn state(&self, numbers: &Numbers<'a>) -> Result<State> {
        let value = |(name, domain): (&String, &Domain)| match (numbers[name.as_str()], domain) {
            (number, Domain::Range { .. }) => Ok((name.clone(), number.to_string().parse()?)),
            (index, Domain::Choices(choices)) => Ok((name.clone(), choices[index as usize].clone())),
        };
        self.variables.iter().map(value).try_gather()
    }

    /// The inner `None` says that `first` is the only state.
    fn other_than(&mut self, first: &Numbers<'a>, all: &[usize]) -> Option<Option<Numbers<'a>>> {
        let has_room = |domain: &Domain| match domain {
            Domain::Range { min, max } => min < max,
            Domain::Choices(choices) => choices.len() > 1,
        };
        let Encoder { circuit, used, .. } = &mut self.encoder;
        if let Some((free, _)) =
            self.variables.iter().find(|(name, domain)| !used.contains_key(*name) && has_room(domain))
        {
            let mut other = first.clone();
            other.insert(free, first[free.as_str()] + 1);
            return Some(Some(other));
        }
        let differs = |(name, (number, _)): (&String, &(_, _))| {
            !circuit.equal(number, &circuit.constant(first[name.as_str()]))
        };
        let differences: Vec<Lit> = used.iter().map(differs).collect();
        circuit.require(&differences);
        Some(self.fit(all)?.then(|| self.numbers()))
    }
}

pub fn check(variables: &Variables, views: &[View], step_limit: u64) -> Result<GlueReport> {
    let mut problem = Problem::new(variables, views, step_limit)?;
    let all: Vec<usize> = (0..views.len()).collect();
    let mut report = GlueReport { glues: problem.fit(&all), step_limit, ..GlueReport::default() };
    match report.glues {
        Some(true) => {
            let first = problem.numbers();
            let other = problem.other_than(&first, &all);
            report.pairwise = Some(true);
            report.state = Some(problem.state(&first)?);
            report.unique = other.as_ref().map(Option::is_none);
            report.other_state = other.flatten().map(|other| problem.state(&other)).transpose()?;
        }
        Some(false) => {
            let conflict = problem.conflict(&all);
            report.pairwise = if conflict.views.len() <= 2 { Some(false) } else { problem.fit_pairwise() };
            report.conflict = conflict.views.iter().map(|&view| views[view].name.clone()).collect();
            report.minimal = conflict.is_minimal.then_some(true);
            report.witness = conflict.witness;
        }
        None => {}
    }
    report.steps = problem.encoder.circuit.steps().min(step_limit);
    Ok(report)
}
