//! How a handoff differs from the one before it.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::{Gather, Sort};
use serde::Serialize;

use crate::Handoff;
use crate::json::{Digest, Json};
use crate::rules::{Drift, Meaning, Rule};

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub rule: Rule,
    #[serde(flatten)]
    pub meaning: Meaning,
    pub subject: String,
    pub detail: String,
    pub before: Json<'static>,
    pub after: Json<'static>,
}

/// The answer of `handoff diff`.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub schema: &'static str,
    pub verdict: Drift,
    pub old_source: String,
    pub new_source: String,
    pub old_world_digest: Option<Digest>,
    pub new_world_digest: Option<Digest>,
    pub identical_world: bool,
    pub changes: Vec<Change>,
}

impl Diff {
    pub fn new((old_source, old): (&str, &Handoff), (new_source, new): (&str, &Handoff)) -> Self {
        let (before, after, changes) =
            (old.world().world_digest, new.world().world_digest, changes(old, new));
        Self {
            schema: "babel-diff/0.1",
            verdict: changes.iter().map(|change| change.meaning.verdict).max().unwrap_or(Drift::Safe),
            old_source: old_source.to_owned(),
            new_source: new_source.to_owned(),
            old_world_digest: before,
            new_world_digest: after,
            identical_world: before.is_some() && before == after,
            changes,
        }
    }
}

pub fn changes(old: &Handoff, new: &Handoff) -> Vec<Change> {
    let mut comparison = Comparison { old, new, replaced: new.superseded().gather(), changes: Vec::new() };
    comparison.heading();
    comparison.constraints();
    comparison.decisions();
    comparison.objects();
    comparison.questions();
    comparison.aliases();
    comparison.edges();
    comparison.conflicts();
    comparison.receipt();
    comparison.changes
}

struct Comparison<'c> {
    old: &'c Handoff<'c>,
    new: &'c Handoff<'c>,
    /// What the decisions of the new one replace.
    replaced: BTreeSet<&'c str>,
    changes: Vec<Change>,
}

/// Old and new items side by side: the old ones by id, and then those that came.
/// Of several with one id, the last counts.
fn paired<'t, T, K: Ord + Copy>(
    old: &'t [T],
    new: &'t [T],
    id: impl Fn(&'t T) -> K,
) -> Vec<(K, Option<&'t T>, Option<&'t T>)> {
    let mut sides: BTreeMap<K, (Option<&T>, Option<&T>)> = BTreeMap::new();
    old.iter().for_each(|item| sides.entry(id(item)).or_default().0 = Some(item));
    new.iter().for_each(|item| sides.entry(id(item)).or_default().1 = Some(item));
    let mut pairs: Vec<_> = sides.into_iter().map(|(id, (old, new))| (id, old, new)).collect();
    pairs.sort_on(|(_, old, _)| old.is_none());
    pairs
}

impl<'c> Comparison<'c> {
    fn add<T: Into<Json<'c>>>(&mut self, rule: Rule, subject: &str, sides: [Option<T>; 2]) {
        let [before, after] = sides.map(|side| side.map(|side| side.into().into_owned()));
        let detail = match (&before, &after) {
            (Some(before), Some(after)) => format!("was {}, now {}", before.preview(), after.preview()),
            (Some(before), None) => format!("was {}", before.preview()),
            (None, after) => after.as_ref().map(Json::preview).unwrap_or_default(),
        };
        let (subject, before, after) =
            (subject.to_owned(), before.unwrap_or_default(), after.unwrap_or_default());
        self.changes.push(Change { rule, meaning: rule.meaning(), subject, detail, before, after });
    }

    fn heading(&mut self) {
        let (old, new) = (self.old, self.new);
        let follows = new.parent().text() == Some(old.checkpoint);
        let step = if follows { Rule::CheckpointAdvanced } else { Rule::CheckpointReparented };
        for (rule, subject, before, after) in [
            (Rule::TaskChanged, "task", old.task, new.task),
            (Rule::RootChanged, "provenance.authority_root", old.root, new.root),
            (step, "checkpoint", old.checkpoint, new.checkpoint),
        ] {
            if before != after {
                self.add(rule, subject, [Some(before), Some(after)]);
            }
        }
    }

    fn constraints(&mut self) {
        for (id, old, new) in paired(&self.old.constraints, &self.new.constraints, |it| it.id) {
            let (before, after) = (old.map(|it| it.statement), new.map(|it| it.statement));
            let rule = match (old.map(|it| it.binding), new) {
                _ if before == after => continue,
                (None, _) => Rule::ConstraintAdded,
                (Some("MUST"), None) => Rule::MustRemoved,
                (Some("MUST"), Some(_)) => Rule::MustModified,
                (Some(_), None) => Rule::ShouldRemoved,
                (Some(_), Some(_)) => Rule::ShouldModified,
            };
            self.add(rule, &format!("retained_constraints[{id}]"), [before, after]);
        }
    }

    fn decisions(&mut self) {
        for (id, old, new) in paired(&self.old.decisions, &self.new.decisions, |it| it.id) {
            let (before, after) = (old.map(|it| it.choice), new.map(|it| it.choice));
            let rule = match (old, new) {
                _ if before == after => continue,
                (None, _) => Rule::DecisionAdded,
                (_, None) if self.replaced.contains(id) => Rule::DecisionSuperseded,
                (_, None) => Rule::DecisionRemoved,
                (_, Some(new)) if new.supersedes.is_given() => Rule::DecisionSuperseded,
                (_, Some(_)) => Rule::DecisionReversed,
            };
            self.add(rule, &format!("decisions[{id}]"), [before, after]);
        }
    }

    fn objects(&mut self) {
        for (id, old, new) in paired(&self.old.objects, &self.new.objects, |it| it.id) {
            let rule = match (old, new) {
                (None, _) => Rule::ObjectAdded,
                (Some(old), None) if old.is_required => Rule::RequiredObjectRemoved,
                (Some(_), None) => Rule::ObjectRemoved,
                (Some(old), Some(new)) if old.commitment != new.commitment => Rule::ValueChanged,
                _ => continue,
            };
            self.add(rule, &format!("objects[{id}]"), [old, new].map(|side| side.map(|it| it.value.clone())));
        }
    }

    fn questions(&mut self) {
        for (id, old, new) in paired(&self.old.unresolved, &self.new.unresolved, |it| it.id) {
            let rule = match (old, new) {
                (None, _) => Rule::IssueAdded,
                (_, None) if self.replaced.contains(id) => Rule::IssueResolved,
                (_, None) => Rule::IssueDropped,
                _ => continue,
            };
            self.add(rule, &format!("unresolved[{id}]"), [old, new].map(|side| side.map(|it| it.statement)));
        }
    }

    fn aliases(&mut self) {
        let pairs_off = |handoff: &Handoff| {
            let (names, targets): (BTreeSet<_>, BTreeSet<_>) = handoff.aliases.iter().copied().unzip();
            names.len().min(targets.len()) == handoff.aliases.len()
        };
        if pairs_off(self.old) && !pairs_off(self.new) {
            let table =
                |handoff: &Handoff<'c>| Some(Json::Array(handoff.document.at("aliases").items().to_vec()));
            self.add(Rule::AliasBijectionLost, "aliases", [self.old, self.new].map(table));
        }
    }

    fn edges(&mut self) {
        for ((child, parent), old, new) in paired(&self.old.edges, &self.new.edges, |edge| *edge) {
            let edge = Some(Json::from_iter([child, parent]));
            match (old, new) {
                (None, _) => self.add(Rule::EdgeAdded, "provenance.edges", [None, edge]),
                (_, None) => self.add(Rule::EdgeRemoved, "provenance.edges", [edge, None]),
                _ => {}
            }
        }
    }

    fn conflicts(&mut self) {
        let [old, new] = [self.old, self.new]
            .map(|handoff| handoff.contradictions().map(|group| group[0].id).gather::<BTreeSet<_>>());
        for id in new.difference(&old) {
            self.add(Rule::ConflictIntroduced, &format!("objects[{id}]"), [None, Some(*id)]);
        }
        for id in old.difference(&new) {
            self.add(Rule::ConflictResolved, &format!("objects[{id}]"), [Some(*id), None]);
        }
    }

    fn receipt(&mut self) {
        let is_accepted =
            |handoff: &Handoff| handoff.receipt().is_some_and(|it| it.at("accepted").is_given());
        if is_accepted(self.old) && !is_accepted(self.new) {
            self.add(Rule::AcceptanceLost, "external_receipt", [Some(true), Some(false)]);
        }
    }
}
