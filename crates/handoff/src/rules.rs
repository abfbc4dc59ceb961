//! The rules of `diff`. Each kind of change has one, and the gravest decides.

use sameworld_base::spelled_enum;
use serde::Serialize;

spelled_enum! {
    /// Gravest last.
    pub enum Drift {
        Safe = "SAFE",
        Review = "REVIEW",
        Refuse = "REFUSE",
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Meaning {
    pub verdict: Drift,
    pub headline: &'static str,
    pub because: &'static str,
}

macro_rules! rules {
    ($($verdict:ident { $($rule:ident = $id:literal, $headline:literal, $because:literal;)+ })+) => {
        spelled_enum! {
            pub enum Rule { $($($rule = $id,)+)+ }
        }

        impl Rule {
            pub fn meaning(self) -> Meaning {
                match self {
                    $($(Self::$rule => Meaning { verdict: Drift::$verdict, headline: $headline, because: $because },)+)+
                }
            }
        }
    };
}

rules! {
    Refuse {
        TaskChanged = "task-identity-changed", "It is about another task.",
            "two tasks have no history in common to compare";
        RootChanged = "authority-root-changed", "It has another authority root.",
            "what was established under the old root need not hold under the new one";
        MustRemoved = "must-constraint-removed", "A MUST constraint is gone.",
            "the next agent cannot obey what it is not told";
        MustModified = "must-constraint-modified", "A MUST constraint was reworded.",
            "under the old id, new words look like the rule that was agreed";
        DecisionRemoved = "decision-removed", "A decision is gone, and none replaces it.",
            "the next agent may decide the matter again, and otherwise";
        DecisionReversed = "decision-reversed", "A decision was changed in silence.",
            "without `supersedes`, no reader can tell that it once was different";
        RequiredObjectRemoved = "required-object-removed", "A required object is gone.",
            "the earlier handoff said that the task needs it";
        ConflictIntroduced = "conflict-introduced", "An object has gained a second value.",
            "the reader would have to guess which one holds";
        AliasBijectionLost = "alias-bijection-lost", "Aliases and their targets no longer pair off.",
            "a reference can be read in more than one way";
        AcceptanceLost = "external-acceptance-lost", "It no longer has a receipt that accepts it.",
            "the earlier handoff had one, and nothing else speaks for the real world";
    }
    Review {
        CheckpointReparented = "checkpoint-reparented", "Its parent is not the earlier checkpoint.",
            "it may come from another line of work";
        ShouldRemoved = "should-constraint-removed", "A SHOULD constraint is gone.",
            "advice may be dropped on purpose, or forgotten";
        ShouldModified = "should-constraint-modified", "A SHOULD constraint was reworded.",
            "the new words may ask for something else";
        DecisionSuperseded = "decision-superseded", "A decision was openly replaced.",
            "work that followed the old one may need another look";
        ObjectRemoved = "object-removed", "An optional object is gone.",
            "tidying up and forgetting look the same from here";
        ValueChanged = "object-value-changed", "An object has a new value.",
            "either the world has moved or one of the two is wrong";
        IssueDropped = "unresolved-issue-dropped", "An open question is gone, with no answer.",
            "no decision names it in `supersedes`";
        EdgeRemoved = "provenance-edge-removed", "A provenance edge is gone.",
            "some object may have lost its route to the root, which `verify` shows";
        Unclassified = "unclassified-change", "Something else differs.",
            "the format keeps this id for a change that no other rule covers";
    }
    Safe {
        CheckpointAdvanced = "checkpoint-advanced", "It follows the earlier checkpoint.",
            "it names that checkpoint as its parent";
        ConstraintAdded = "constraint-added", "A constraint is new.",
            "one more rule permits nothing that was forbidden";
        DecisionAdded = "decision-added", "A decision is new.",
            "work leads to decisions";
        ObjectAdded = "object-added", "An object is new.",
            "work leads to findings";
        IssueAdded = "unresolved-issue-added", "An open question is new.",
            "the next agent is better off knowing of it";
        IssueResolved = "unresolved-issue-resolved", "An open question was answered.",
            "a decision names it in `supersedes`";
        EdgeAdded = "provenance-edge-added", "A provenance edge is new.",
            "it takes no source away";
        ConflictResolved = "conflict-resolved", "An object is back to one value.",
            "the earlier handoff gave it several";
    }
}
