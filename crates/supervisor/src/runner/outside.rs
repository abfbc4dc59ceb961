//! Observes what happens without the runner's doing: events of others in the log, and changed inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Event};
use sameworld_core::state::rulings::{Dispute, Ruling};
use sameworld_core::text::digest;
use sameworld_core::verdict::{Code, Decision};
use sameworld_engine::history::Filter;

use super::{Runner, artifact_store};
use crate::journal::decode;
use crate::machine::Observation;
use crate::plan::NodeId;

impl Runner<'_, '_> {
    /// Returns whether the machine has anything to be told.
    pub(super) fn read_log(&mut self) -> Result<bool> {
        let mut events = Vec::new();
        self.world.log(&Filter { after: self.log_read_to, ..Filter::default() }, |_, event| {
            self.log_read_to = event.seq;
            events.extend((!matches!(event.body, Body::Step(_))).then_some(event));
            Ok(ControlFlow::Continue(()))
        })?;
        for event in events {
            let seq = event.seq;
            let observation = self.meaning_of(event)?;
            self.observations.extend(observation.map(|observation| (observation, seq)));
        }
        Ok(!self.observations.is_empty())
    }

    fn meaning_of(&mut self, Event { agent: by, body, .. }: Event) -> Result<Option<Observation>> {
        let node = self.journal.machine.id_of(by.family());
        let at_work = node.filter(|node| self.working.contains_key(node));
        let attempt = at_work.and_then(|node| self.attempts.get_mut(&node));
        Ok(match (body, attempt) {
            (
                Body::Dispute(Dispute { finding, .. })
                | Body::Retraction(Dispute { finding, .. })
                | Body::Ruling(Ruling { finding, .. }),
                _,
            ) => Some(Observation::FindingChanged { by, id: finding.id }),
            (Body::Request(raw), _) if node.is_none() => {
                Some(Observation::Requested { by, request: decode(&raw)? })
            }
            (Body::Request(raw), Some(attempt)) => {
                attempt.requests.push(decode(&raw)?);
                None
            }
            (Body::Commit(commit), attempt) if commit.landing.is_none() => {
                let changes =
                    commit.writes.into_iter().filter(|write| write.is_change()).map(|write| write.key);
                let keys: BTreeSet<_> = changes.collect();
                if let Some(attempt) = attempt {
                    attempt.has_spent |= !commit.spends.is_empty() || commit.hold.is_some();
                    attempt.has_written |= !keys.is_empty();
                }
                (!commit.verdict.staged && !keys.is_empty()).then_some(Observation::FactsChanged { by, keys })
            }
            // Where only holds are in the way, waiting helps, and the verdict is `repair`.
            (Body::Refusal(refusal), Some(_)) if refusal.verdict.verdict == Decision::Reject => {
                let mut findings = refusal.verdict.findings();
                let shortfall =
                    findings.find(|it| matches!(it.code, Code::BudgetExceeded | Code::QuotaExceeded));
                let budget =
                    shortfall.map(|finding| finding.subject.trim_start_matches("budget:").to_owned());
                at_work.zip(budget).map(|(node, budget)| Observation::SpendRefused { node, budget })
            }
            _ => None,
        })
    }

    /// Hashes the inputs of these nodes, unless their files' times show no change. Returns whether any is new.
    pub(super) fn look_at_inputs(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> bool {
        const UNREADABLE: &str = "unreadable";
        let (plan, mut hashes) = (self.plan(), BTreeMap::new());
        for input in nodes.into_iter().flat_map(|node| &plan.nodes[node].inputs) {
            let path = plan.source.join(&input.path);
            let stamp = stamp(&path);
            if self.stamps.insert(input.path.clone(), stamp.clone()) != Some(stamp.clone()) {
                // One that is too deep, or holds a broken link, is told from its later versions by its times.
                let by_times = |_| stamp.map_or(UNREADABLE.to_owned(), |it| format!("{UNREADABLE} {it}"));
                hashes.insert(input.path.clone(), artifact_store::hash(&path).unwrap_or_else(by_times));
            }
        }
        let has_news = !hashes.is_empty();
        if has_news {
            self.observe(Observation::Inputs(hashes));
        }
        has_news
    }
}

/// It changes whenever a file under `top` may have, and costs no reading. `None` if `top` is not there.
fn stamp(top: &Path) -> Option<String> {
    top.metadata().ok()?;
    let (mut lines, mut folders, mut pending) = (String::new(), BTreeSet::new(), vec![top.to_owned()]);
    while let Some(path) = pending.pop() {
        let Ok(it) = path.metadata() else { continue };
        if it.is_file() {
            lines += &format!("{path:?} {} {} {} {}\n", it.ino(), it.len(), it.ctime(), it.ctime_nsec());
        } else if it.is_dir() && !folders.insert((it.dev(), it.ino())) {
            // Links can lead to one folder twice, and in a circle.
            lines += &format!("{path:?} {}\n", it.ino());
        } else if let Ok(entries) = path.read_dir() {
            pending.extend(entries.flatten().map(|entry| entry.path()).gather::<BTreeSet<_>>());
        }
    }
    Some(digest(&[&lines]))
}
