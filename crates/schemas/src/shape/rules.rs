//! Which differences between the facts of two shapes break others.

use std::collections::BTreeSet;

use sameworld_base::collections::Gather;
use sameworld_base::text::list;

use super::{Bound, Facts, Flow, Types};
use crate::change::{Finding, side_by_side};

/// Looks only at values of the types in `scope`.
pub fn findings(old: &Facts, new: &Facts, flow: Flow, scope: Types) -> Vec<Finding> {
    let mut rules = Rules { old, new, flow, shared: old.types & new.types & scope, found: Vec::new() };
    if old.unseen != new.unseen {
        let spell = |facts: &Facts| {
            if facts.unseen.is_empty() { "a local schema".to_owned() } else { list(&facts.unseen, 3) }
        };
        let message = format!("{} became {}, which cannot be shown to be compatible", spell(old), spell(new));
        return vec![Finding::new(true, message)];
    }
    let (inner, outer) = flow.inner_outer(old.types & scope, new.types & scope);
    if inner != outer {
        rules.add(!outer.includes(inner), format!("the type changed from {} to {}", old.types, new.types));
    }
    if rules.shared != Types::NONE {
        rules.values();
        rules.bounds();
        rules.multiples();
        rules.formats();
        rules.sets();
    }
    rules.found
}

/// What is in one set only, each with whether that is the new one.
fn differences<'a, T: Ord>(
    old: &'a BTreeSet<T>,
    new: &'a BTreeSet<T>,
) -> impl Iterator<Item = (&'a T, bool)> {
    old.symmetric_difference(new).map(|item| (item, new.contains(item)))
}

pub fn verb(added: bool) -> &'static str {
    if added { "added" } else { "removed" }
}

struct Rules<'a> {
    old: &'a Facts,
    new: &'a Facts,
    flow: Flow,
    /// The types that both versions allow. Constraints on others make no difference.
    shared: Types,
    found: Vec<Finding>,
}

impl Rules<'_> {
    fn add(&mut self, breaking: bool, message: String) {
        self.found.push(Finding::new(breaking, message));
    }

    fn values(&mut self) {
        let listed = |facts: &Facts| {
            let Some(values) = &facts.values else {
                // These types have so few values that they are lists already.
                let few = [(Types::NULL, "null"), (Types::BOOLEAN, "true"), (Types::BOOLEAN, "false")];
                let few = few.into_iter().filter(|(types, _)| self.shared.overlaps(*types));
                let is_few = (Types::NULL | Types::BOOLEAN).includes(self.shared);
                return is_few.then(|| few.map(|(_, json)| json.to_owned()).gather());
            };
            let shared = values.iter().filter(|(_, value)| self.shared.overlaps(Types::of(value)));
            Some(shared.map(|(json, _)| json.clone()).gather::<BTreeSet<_>>())
        };
        match (listed(self.old), listed(self.new)) {
            (Some(old), Some(new)) => {
                for (own, other, added) in [(&old, &new, false), (&new, &old, true)] {
                    let values = Vec::from_iter(own.difference(other));
                    if !values.is_empty() {
                        let verb = if added { "gained" } else { "lost" };
                        self.add(self.flow.breaks(!added), format!("the enum {verb} {}", list(values, 5)));
                    }
                }
            }
            (None, Some(new)) => {
                self.add(self.flow.breaks(true), format!("is now limited to {}", list(new, 5)))
            }
            (Some(old), None) => {
                self.add(self.flow.breaks(false), format!("is no longer limited to {}", list(old, 5)))
            }
            (None, None) => {}
        }
    }

    fn bounds(&mut self) {
        let (inner, outer) = self.flow.inner_outer(self.old, self.new);
        for (&measure, old, new) in side_by_side(&self.old.bounds, &self.new.bounds) {
            let is_whole = !(self.shared & measure.types).includes(Types::NUMBER);
            let strictness =
                |bound: &Bound| measure.strictness(if is_whole { measure.rounded(*bound) } else { *bound });
            let (before, after) = (old.map(strictness), new.map(strictness));
            if before == after || !measure.types.overlaps(self.shared) {
                continue;
            }
            let all_fit = (inner.values.as_ref().zip(outer.bounds.get(&measure)))
                .is_some_and(|(values, bound)| values.values().all(|value| measure.allows(*bound, value)));
            let spell = |bound: Option<&Bound>| bound.map_or("none".to_owned(), Bound::to_string);
            let message = format!("{} changed from {} to {}", measure.keyword, spell(old), spell(new));
            self.add(self.flow.breaks(after > before) && !all_fit, message);
        }
    }

    fn multiples(&mut self) {
        if self.old.multiples == self.new.multiples || !self.shared.overlaps(Types::NUMBER) {
            return;
        }
        let (inner, outer) = self.flow.inner_outer(self.old, self.new);
        let number = |text: &String| text.parse().unwrap_or(f64::NAN);
        let whole = (!self.shared.includes(Types::NUMBER)).then_some(1.0);
        let follows = |divisor: f64| {
            let mut ratios = inner.multiples.iter().map(number).chain(whole).map(|step| step / divisor);
            // Decimal steps such as 0.01 are not exact in binary.
            ratios.any(|ratio| (ratio - ratio.round()).abs() <= ratio.abs() * 4.0 * f64::EPSILON)
        };
        let (old, new) = (spell(&self.old.multiples), spell(&self.new.multiples));
        let message = format!("multipleOf changed from {old} to {new}");
        self.add(!outer.multiples.iter().map(number).all(follows), message);
    }

    /// Any swap breaks, even to a wider format: generated code takes its types from formats.
    fn formats(&mut self) {
        let (old, new) = (&self.old.formats, &self.new.formats);
        if old != new && self.shared.overlaps(Types::STRING | Types::NUMBER) {
            let (inner, outer) = self.flow.inner_outer(old, new);
            let message = format!("the format changed from {} to {}", spell(old), spell(new));
            self.add(!outer.is_subset(inner), message);
        }
    }

    fn sets(&mut self) {
        if self.shared.overlaps(Types::OBJECT) {
            for (name, added) in differences(&self.old.required, &self.new.required) {
                let when = if added { "now" } else { "no longer" };
                self.add(self.flow.breaks(added), format!("property `{name}` is {when} required"));
            }
        }
        for ((types, rule), added) in differences(&self.old.rules, &self.new.rules) {
            if types.overlaps(self.shared) {
                self.add(self.flow.breaks(added), format!("{rule} was {}", verb(added)));
            }
        }
        for (remark, added) in differences(&self.old.remarks, &self.new.remarks) {
            self.add(false, format!("{remark} was {}", verb(added)));
        }
    }
}

fn spell(set: &BTreeSet<String>) -> String {
    if set.is_empty() { "none".to_owned() } else { list(set, 3) }
}
