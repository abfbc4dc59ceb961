//! The published rule: the strongest evidence decides, and at equal strength the independent sources count.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use sameworld_core::collections::Sort;
use sameworld_core::state::receipts::Strength;
use sameworld_core::text::count;

use crate::arbitration::{Confidence, Finding, SourceReport, Standing};

/// The sources on one side of a finding.
struct Side {
    strength: Strength,
    /// The independent ones of that strength, and of any.
    strongest: usize,
    all: usize,
}

impl Side {
    fn of(mut sources: Vec<&SourceReport>) -> Option<Self> {
        sources.sort_on(|source| (std::cmp::Reverse(source.strength), source.inputs.len()));
        let mut side = Self { strength: sources.first()?.strength, strongest: 0, all: 0 };
        let mut inputs = BTreeSet::new();
        for source in sources {
            let is_independent = !source.inputs.iter().any(|input| inputs.contains(input));
            side.all += usize::from(is_independent);
            side.strongest += usize::from(is_independent && source.strength == side.strength);
            inputs.extend(&source.inputs);
        }
        Some(side)
    }

    fn confidence(&self) -> Confidence {
        match (self.strength, self.all) {
            (Strength::Executed, _) | (Strength::Static, 2..) => Confidence::High,
            (Strength::Static, _) | (Strength::Opinion, 2..) => Confidence::Medium,
            (Strength::Opinion, _) => Confidence::Low,
        }
    }

    fn describe(&self) -> String {
        let noun = match self.strength {
            Strength::Executed => "execution",
            Strength::Static => "static check",
            Strength::Opinion => "opinion",
        };
        match self.all - self.strongest {
            0 => count(self.strongest, noun),
            weaker => format!("{} and {}", count(self.strongest, noun), count(weaker, "weaker source")),
        }
    }
}

/// A finding that has only its status, its confidence and its reason. `None` if nobody says that there is a flaw.
pub fn settle(confirming: Vec<&SourceReport>, refuting: Vec<&SourceReport>) -> Option<Finding> {
    let sources = confirming.len() + refuting.len();
    let (yes, no) = (Side::of(confirming)?, Side::of(refuting));
    let echoes = sources - yes.all - no.as_ref().map_or(0, |no| no.all);
    let aside = match echoes {
        0 => String::new(),
        _ => format!("; {} with a shared input not counted", count(echoes, "source")),
    };
    let Some(no) = no else {
        let reason = format!("{}, unopposed{aside}", yes.describe());
        return Some(Finding {
            status: Standing::Confirmed,
            confidence: yes.confidence(),
            reason,
            ..Finding::default()
        });
    };
    let (status, winner) = match (yes.strength, yes.strongest).cmp(&(no.strength, no.strongest)) {
        Ordering::Greater => (Standing::Confirmed, &yes),
        Ordering::Less => (Standing::Refuted, &no),
        Ordering::Equal => (Standing::Open, &yes),
    };
    let confidence = match winner.confidence() {
        grade if yes.strength != no.strength => grade,
        Confidence::High if status != Standing::Open => Confidence::Medium,
        _ => Confidence::Low,
    };
    let reason = format!("{} for it, {} against{aside}", yes.describe(), no.describe());
    Some(Finding { status, confidence, reason, ..Finding::default() })
}
