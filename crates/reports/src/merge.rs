//! Groups the claims that are about one flaw: one file, a shared rule or CWE, and a line in common.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::arbitration::SourceReport;
use crate::report::{Claim, Stance};

/// How many groups before a claim's lines are looked at for each of its names. It keeps merging linear.
const NEIGHBOURS: usize = 32;

/// The index of a report, and of a claim in it.
pub type Member = (usize, usize);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Rule(String),
    Cwe(u32),
    /// For a claim that has neither.
    Words(String),
    /// Only a blanket refutation looks for it.
    Any,
}

#[derive(Default)]
struct Group {
    /// Empty once it has gone into another.
    members: Vec<Member>,
    /// The lines that all its members share. So a wide claim cannot chain two narrow ones together.
    lines: (u32, u32),
}

pub fn group(reports: &[SourceReport]) -> Vec<Vec<Member>> {
    let mut by_file = HashMap::<Option<&str>, Vec<Member>>::new();
    for (source, report) in reports.iter().enumerate() {
        for (index, anchored) in report.claims.iter().enumerate() {
            let path = anchored.claim.place.as_ref().map(|place| place.path.as_str());
            by_file.entry(path).or_default().push((source, index));
        }
    }
    by_file.into_values().flat_map(|members| group_file(reports, members)).collect()
}

fn group_file(reports: &[SourceReport], mut members: Vec<Member>) -> Vec<Vec<Member>> {
    let claim = |(source, index): Member| &reports[source].claims[index].claim;
    let lines = |member| claim(member).place.as_ref().and_then(|place| place.lines).unwrap_or((1, u32::MAX));
    members.sort_by_key(|&member| (is_blanket(claim(member)), lines(member).1 - lines(member).0, member));

    let mut groups: Vec<Group> = Vec::new();
    let mut index = BTreeMap::<Name, BTreeSet<(u32, usize)>>::new();
    let names_of = |member: Member| names(claim(member), reports[member.0].is_ruff());
    for member in members {
        let mut merged = Group { members: vec![member], lines: lines(member) };
        let is_sought = |name: &Name| *name != Name::Any || is_blanket(claim(member));
        for name in names_of(member).into_iter().filter(is_sought) {
            let near =
                index.get(&name).into_iter().flat_map(|starts| starts.range(..=(merged.lines.1, usize::MAX)));
            let fits =
                near.rev().take(NEIGHBOURS).map(|(_, id)| *id).filter(|&id| merged.may_take(&groups[id]));
            // The oldest, so that two results on one line pair off in their order.
            if let Some(id) = fits.min() {
                let taken = std::mem::take(&mut groups[id]);
                for name in taken.members.iter().flat_map(|&member| names_of(member)) {
                    index.entry(name).or_default().remove(&(taken.lines.0, id));
                }
                merged.take(taken);
            }
        }
        for name in merged.members.iter().flat_map(|&member| names_of(member)) {
            index.entry(name).or_default().insert((merged.lines.0, groups.len()));
        }
        groups.push(merged);
    }
    groups.into_iter().map(|group| group.members).filter(|members| !members.is_empty()).collect()
}

impl Group {
    /// What one report lists apart stays apart.
    fn may_take(&self, other: &Self) -> bool {
        let shares_report = self.members.iter().any(|own| other.members.iter().any(|their| own.0 == their.0));
        other.lines.0 <= self.lines.1 && self.lines.0 <= other.lines.1 && !shares_report
    }

    fn take(&mut self, other: Self) {
        self.lines = (self.lines.0.max(other.lines.0), self.lines.1.min(other.lines.1));
        self.members.extend(other.members);
    }
}

/// A refutation with no rule and no CWE is about whatever is claimed at its place.
fn is_blanket(claim: &Claim) -> bool {
    claim.stance == Stance::Refute && claim.place.is_some() && claim.rule.is_none() && claim.cwes.is_empty()
}

fn names(claim: &Claim, is_ruff: bool) -> Vec<Name> {
    let rule = claim.rule.as_ref().map(|rule| rule.to_lowercase());
    // ruff's S307 is bandit's B307, and ruff gives no CWE.
    let number =
        rule.as_ref().and_then(|rule| rule.strip_prefix('s')?.parse::<u16>().ok()).filter(|_| is_ruff);
    let rules = rule.into_iter().chain(number.map(|number| format!("b{number}"))).map(Name::Rule);
    let mut names: Vec<Name> = rules.chain(claim.cwes.iter().copied().map(Name::Cwe)).collect();
    names.extend(names.is_empty().then(|| Name::Words(claim.message.to_lowercase())));
    names.extend((claim.stance == Stance::Confirm || is_blanket(claim)).then_some(Name::Any));
    names
}
