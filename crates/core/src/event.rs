//! The events of a log, and their stored form.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::value::SeqDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Error, ErrorCode, Result};
use crate::files::{FileChange, Opened, RepoPath};
use crate::ids::CommitId;
use crate::incident::Incident;
use crate::names::{AgentId, Key, Label, Name};
use crate::pattern::Pattern;
use crate::policy::Policy;
use crate::proposal::Landing;
use crate::resource::Resource;
use crate::spelled_enum;
use crate::state::approvals::Review;
use crate::state::attempts::Assignment;
use crate::state::budgets::{Charge, Hold, Transfer};
use crate::state::effects::Effect;
use crate::state::facts::{Cause, Write};
use crate::state::handoffs::Step;
use crate::state::lineage::Derivation;
use crate::state::obligations::Notice;
use crate::state::priority::Streak;
use crate::state::receipts::Receipt;
use crate::state::rulings::{Dispute, Ruling};
use crate::state::unfinished::Pause;
use crate::state::views::Viewer;
use crate::text::digest;
use crate::time::Timestamp;
use crate::verdict::Verdict;
use crate::work::{Change, Note, Observation};

/// The version of the events' format and of their fold.
pub const FORMAT: u32 = 1;

/// One entry of a log: who did what, and when.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub format: u32,
    pub seq: u64,
    pub time: Timestamp,
    pub agent: AgentId,
    #[serde(flatten)]
    pub body: Body,
}

/// What an event says.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Body {
    Policy(Adoption),
    Read(Reading),
    /// No keys means the whole view.
    Forget {
        view: Option<Label>,
        keys: BTreeSet<Key>,
    },
    /// The agent gives up these obligations. With none, it has gone for good, and so has all that was kept for it.
    Waiver {
        keys: BTreeSet<Key>,
    },
    Commit(Box<Commit>),
    Refusal(Box<Refusal>),
    /// A hold was settled, released or found expired.
    Hold(Hold),
    BudgetReset {
        budget: Name,
    },
    /// The outcome of an effect was reported.
    Effect(Effect),
    Run(RunState),
    /// What a run was started with. The supervisor owns the form of this and the next two.
    Plan(Box<RawValue>),
    /// One observation of the supervisor, and what it decided.
    Step(Box<RawValue>),
    /// Somebody asks a run to reopen, taint or add nodes.
    Request(Box<RawValue>),
    Attempt(Assignment),
    /// What the open attempt was seen to read. Its landing is judged by that.
    Opened(Opened),
    /// An attempt ended without landing. `saved` is the git ref that keeps its files.
    Abandon {
        saved: Option<String>,
    },
    Outdate {
        keys: BTreeSet<Key>,
        cause: Cause,
    },
    Incident(Incident),
    /// Probes gave new answers for `outside:` resources.
    Probe(Vec<Write>),
    Handoff(Box<Step>),
    Receipt(Box<Receipt>),
    /// The reports of a source no longer count.
    Withdrawal {
        source: String,
    },
    /// Work waits for a person.
    Review(Review),
    Approval(Review),
    Dispute(Dispute),
    /// A dispute was taken back.
    Retraction(Dispute),
    Ruling(Ruling),
    /// Files of a live checkout were found changed.
    Change(Change),
    Observation(Observation),
    /// Hooks were told to refuse nothing, or to follow the policy again.
    Observing(bool),
    Compaction(Compaction),
    /// A person dropped these views for their age.
    Expiry(Vec<Viewer>),
    /// An agent stops with a failing check, and says why.
    Unfinished(Pause),
}

spelled_enum! {
    pub enum Kind {
        Policy = "policy",
        Read = "read",
        Forget = "forget",
        Waiver = "waiver",
        Commit = "commit",
        Refusal = "refusal",
        Hold = "hold",
        BudgetReset = "budget_reset",
        Effect = "effect",
        Run = "run",
        Plan = "plan",
        Step = "step",
        Request = "request",
        Attempt = "attempt",
        Opened = "opened",
        Abandon = "abandon",
        Outdate = "outdate",
        Incident = "incident",
        Probe = "probe",
        Handoff = "handoff",
        Receipt = "receipt",
        Withdrawal = "withdrawal",
        Review = "review",
        Approval = "approval",
        Dispute = "dispute",
        Retraction = "retraction",
        Ruling = "ruling",
        Change = "change",
        Observation = "observation",
        Observing = "observing",
        Compaction = "compaction",
        Expiry = "expiry",
        Unfinished = "unfinished",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adoption {
    /// The name of the file that it came from.
    pub file: String,
    /// Of that file's text, so that an unchanged file need not be parsed.
    pub digest: String,
    pub policy: Policy,
    /// The file that a program's start follows. `None` outside git, and where only the text was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The policy file of whoever adopted it, in a store that was named and so may serve several projects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// Where in a repository a policy file lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// `.` for the main checkout, and git's name for any other.
    pub checkout: String,
    /// From the top of that checkout.
    pub path: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<Label>,
    /// The versions that were served.
    pub facts: BTreeMap<Key, u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
    /// A call's view, which ends: what the call saw is seen through `view` from now on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_view: Option<Label>,
    /// The ids of the contracts that were shown.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub contracts: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
}

/// An accepted proposal, with all that it does already worked out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Commit")]
pub struct Commit {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<Label>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Write>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derivation: Option<Derivation>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub keep: BTreeSet<Key>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spends: Vec<Charge>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    /// The tool call, commit or stop that a hook let through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub act: Option<String>,
    pub verdict: Verdict,
}

impl Commit {
    /// The files that its landing changes, if it is one.
    pub fn files(&self) -> &[FileChange] {
        self.landing.as_ref().map_or(&[], |landing| &landing.changes)
    }
}

/// The events up to `through` went to an archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub through: u64,
    /// The digest of the base, which holds the rows as of that event.
    pub state: String,
}

/// A proposal's id, with the digest of its content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub id: Label,
    pub digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<Label>,
    /// What it would have written.
    pub writes: Vec<Resource>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub streak: Option<Streak>,
    pub verdict: Verdict,
}

spelled_enum! {
    pub enum RunOutcome {
        Complete = "complete",
        Incomplete = "incomplete",
    }
}

/// Recorded when a run starts, and again with its outcome when it ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunState {
    pub plan: String,
    /// The git directory that holds its branch.
    pub repository: String,
    pub branch: String,
    pub commit: CommitId,
    pub nodes: Vec<AgentId>,
    /// The nodes that owe a report.
    pub reporters: Vec<AgentId>,
    pub outcome: Option<RunOutcome>,
}

impl Body {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Policy(_) => Kind::Policy,
            Self::Read(_) => Kind::Read,
            Self::Forget { .. } => Kind::Forget,
            Self::Waiver { .. } => Kind::Waiver,
            Self::Commit(_) => Kind::Commit,
            Self::Refusal(_) => Kind::Refusal,
            Self::Hold(_) => Kind::Hold,
            Self::BudgetReset { .. } => Kind::BudgetReset,
            Self::Effect(_) => Kind::Effect,
            Self::Run(_) => Kind::Run,
            Self::Plan(_) => Kind::Plan,
            Self::Step(_) => Kind::Step,
            Self::Request(_) => Kind::Request,
            Self::Attempt(_) => Kind::Attempt,
            Self::Opened(_) => Kind::Opened,
            Self::Abandon { .. } => Kind::Abandon,
            Self::Outdate { .. } => Kind::Outdate,
            Self::Incident(_) => Kind::Incident,
            Self::Probe(_) => Kind::Probe,
            Self::Handoff(_) => Kind::Handoff,
            Self::Receipt(_) => Kind::Receipt,
            Self::Withdrawal { .. } => Kind::Withdrawal,
            Self::Review(_) => Kind::Review,
            Self::Approval(_) => Kind::Approval,
            Self::Dispute(_) => Kind::Dispute,
            Self::Retraction(_) => Kind::Retraction,
            Self::Ruling(_) => Kind::Ruling,
            Self::Change(_) => Kind::Change,
            Self::Observation(_) => Kind::Observation,
            Self::Observing(_) => Kind::Observing,
            Self::Compaction(_) => Kind::Compaction,
            Self::Expiry(_) => Kind::Expiry,
            Self::Unfinished(_) => Kind::Unfinished,
        }
    }

    /// That of a commit or a refusal.
    pub fn verdict(&self) -> Option<&Verdict> {
        match self {
            Self::Commit(commit) => Some(&commit.verdict),
            Self::Refusal(refusal) => Some(&refusal.verdict),
            _ => None,
        }
    }

    /// Whether it reads, writes, or is refused over `resource`.
    pub fn concerns(&self, resource: &Resource) -> bool {
        let is_key = |key: &Key| matches!(resource, Resource::Fact(own) if own == key);
        let is_file = |path: &RepoPath| matches!(resource, Resource::File(own) if own == path);
        let subject = resource.to_string();
        match self {
            Self::Read(reading) => reading.facts.keys().any(is_key),
            Self::Forget { keys, .. } | Self::Waiver { keys } | Self::Outdate { keys, .. } => {
                keys.iter().any(is_key)
            }
            Self::Commit(commit) => {
                commit.writes.iter().map(|write| &write.key).chain(&commit.keep).any(is_key)
                    || commit.files().iter().any(|change| is_file(&change.path))
            }
            Self::Refusal(refusal) => {
                refusal.writes.contains(resource)
                    || refusal.verdict.findings().any(|found| found.subject == subject)
            }
            Self::Probe(writes) => writes.iter().any(|write| is_key(&write.key)),
            Self::Change(change) => change.files.iter().any(|step| is_file(&step.path)),
            Self::Observation(seen) => {
                seen.notes.iter().any(|note| matches!(note, Note::Saw { path, .. } if is_file(path)))
            }
            Self::Incident(incident) => {
                incident.tainted.contains(&subject)
                    || incident.evidence.iter().any(|item| item.subject == subject)
            }
            Self::Review(review) | Self::Approval(review) => {
                review.items.iter().any(|item| item.subject == subject)
            }
            Self::Dispute(Dispute { finding, .. })
            | Self::Retraction(Dispute { finding, .. })
            | Self::Ruling(Ruling { finding, .. }) => {
                matches!(resource, Resource::Finding(id) if *id == finding.id)
            }
            _ => false,
        }
    }
}

/// An event as it is stored. The hash covers the text itself, so no encoder has to reproduce it.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub seq: u64,
    pub text: String,
    pub hash: String,
}

impl Record {
    /// The hash of an event's text that follows the hash `previous`, which is empty for the first.
    pub fn chain(previous: &str, text: &str) -> String {
        digest(&[previous, text])
    }

    pub fn event(&self) -> Result<Event> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        #[derive(Deserialize)]
        struct Stored<'a> {
            format: u32,
            seq: u64,
            time: Timestamp,
            agent: AgentId,
            #[serde(borrow)]
            kind: &'a RawValue,
            #[serde(borrow)]
            data: &'a RawValue,
        }

        let damaged = |error| Error::store(format!("event {} is damaged: {error}", self.seq));
        let stored = serde_json::from_str(&self.text);
        if stored.is_err() {
            // A later format may have other members.
            require_known_format(serde_json::from_str::<Version>(&self.text).map_err(damaged)?.format)?;
        }
        let Stored { format, seq, time, agent, kind, data } = stored.map_err(damaged)?;
        require_known_format(format)?;
        // As a pair, the kind comes first. For an object, serde would compile every event's reader a second time.
        let body = Body::deserialize(SeqDeserializer::new([kind, data].into_iter())).map_err(damaged)?;
        Ok(Event { format, seq, time, agent, body })
    }

    /// The reverse of [`Self::to_json`], for the event that follows `previous`.
    pub fn from_json(line: &str, previous: Option<&Self>) -> Result<Self> {
        let seq = previous.map_or(1, |record| record.seq + 1);
        let parts = line.strip_suffix("\"}").and_then(|rest| rest.rsplit_once(",\"hash\":\""));
        let (text, hash) = parts.ok_or_else(|| Error::input("this is not a whole event"))?;
        let record = Self { seq, text: format!("{text}}}"), hash: hash.to_owned() };
        if hash != Self::chain(previous.map_or("", |record| &record.hash), &record.text) {
            return Err(Error::input(format!("event {seq} is missing, or was changed")));
        }
        Ok(record)
    }

    /// The stored text with `"hash"` as one more member.
    pub fn to_json(&self) -> String {
        format!("{},\"hash\":\"{}\"}}", self.text.strip_suffix('}').unwrap_or(&self.text), self.hash)
    }
}

pub(crate) fn require_known_format(format: u32) -> Result<()> {
    if format > FORMAT {
        let message =
            format!("this world has events of format {format}, and this sameworld knows up to {FORMAT}");
        return Err(
            Error::new(ErrorCode::StoreTooNew, message).hint("upgrade sameworld; nothing was changed")
        );
    }
    Ok(())
}
