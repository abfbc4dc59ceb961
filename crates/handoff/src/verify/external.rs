//! The last layer: what a receipt, or a look at the real world, says of the handoff.

use sameworld_base::ids::{CommitId, TreeId};
use sameworld_base::text::{count, shorten};
use serde::{Deserialize, Serialize};

use super::{Code, Finding, Layer, LayerResult, wrong_digest};
use crate::json::{Digest, Json};
use crate::{Handoff, limits};

/// Where the last layer gets its answer.
#[derive(Clone, Copy)]
pub enum Outside<'a> {
    /// The receipt in the file, with the event that issued it if the log has one.
    Receipt { event: Option<u64> },
    /// The receipt in the file is ignored.
    Look(&'a Look),
}

/// A handoff held against the real world.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Look {
    pub by: String,
    pub commit: Option<CommitId>,
    /// Of the files as they were, uncommitted changes included.
    pub tree: Option<TreeId>,
    pub probes: Vec<String>,
    /// Claims that were held against something: the root, artifacts and objects.
    pub checked: usize,
    pub failures: Vec<String>,
    pub not_established: Vec<String>,
    /// The root says that it is a commit, and there is none to hold it against.
    #[serde(skip)]
    pub lacks_repository: bool,
}

impl Look {
    /// It found no fault, but too little to call the handoff true.
    pub fn is_inconclusive(&self) -> bool {
        self.checked == 0 || (self.lacks_repository && self.failures.is_empty())
    }

    pub fn coverage(&self) -> String {
        format!("{} of {} checked", self.checked, count(self.checked + self.not_established.len(), "claim"))
    }

    /// Who looked, at what, and with which probes.
    pub fn provenance(&self) -> String {
        let mut text = format!("sameworld for {}; {}", self.by, self.coverage());
        let probes = (!self.probes.is_empty()).then(|| self.probes.join(", "));
        let (commit, tree) = (self.commit.as_deref(), self.tree.as_deref());
        for (label, value) in [("commit", commit), ("tree", tree), ("probes", probes.as_deref())] {
            text.extend(value.map(|value| format!("; {label} {value}")));
        }
        text
    }

    /// The `external_receipt` for `world`. The format has no field for provenance or coverage, so they are text.
    pub fn receipt(&self, id: String, world: Digest) -> Json<'static> {
        let fit = |text: &str, most: usize| shorten(text, most - 1).into_owned();
        let lines = |lead: &str, all: &[String]| {
            let more = all.len().checked_sub(limits::RECEIPT_FINDINGS).filter(|more| *more > 0);
            let shown = all.iter().take(limits::RECEIPT_FINDINGS).cloned();
            let line = |text: String| fit(&format!("{lead}{text}"), limits::RECEIPT_FINDING_CHARS);
            shown.chain(more.map(|more| format!("and {more} more"))).map(line).collect::<Vec<_>>()
        };
        let findings = [lines("", &self.failures), lines("not established: ", &self.not_established)];
        Json::object([
            ("receipt_id", id.into()),
            ("trust_root", fit(&self.provenance(), limits::TRUST_ROOT_CHARS).into()),
            ("accepted", self.failures.is_empty().into()),
            ("world_digest", world.into()),
            ("findings", Json::from_iter(findings.concat())),
        ])
    }

    fn judge(&self) -> LayerResult {
        let listing = |code, detail: String, lines: &[String]| {
            let listed = Json::from_iter(lines.iter().map(String::as_str));
            (!lines.is_empty()).then(|| Finding::new(code, detail).received(listed))
        };
        let unchecked = format!("nothing could check {}", count(self.not_established.len(), "claim"));
        let note = listing(Code::NotEstablished, unchecked, &self.not_established);
        if self.is_inconclusive() {
            return LayerResult::not_established(Layer::External, note);
        }
        let failure = listing(Code::ReceiptRejected, "the real world differs".to_owned(), &self.failures);
        let detail = format!("looked just now: {}", self.coverage());
        LayerResult::checked(Layer::External, Some(detail), failure.into_iter().chain(note).collect())
    }
}

pub(super) fn judge(handoff: &Handoff, world: Option<Digest>, outside: Outside) -> LayerResult {
    let (receipt, event) = match (outside, handoff.receipt()) {
        (Outside::Look(look), _) => return look.judge(),
        (Outside::Receipt { event }, Some(receipt)) => (receipt, event),
        (_, None) => {
            let detail = "it has no receipt, so nothing here shows that it is true; --against DIR looks";
            let note = Finding::new(Code::ReceiptAbsent, detail);
            return LayerResult::not_established(Layer::External, Some(note));
        }
    };
    let (declared, issuer) =
        (receipt.at("world_digest"), receipt.at("trust_root").text().unwrap_or_default());
    let detail = "the receipt is about another world: the handoff changed after it was issued";
    let misplaced = world.and_then(|world| wrong_digest(Code::ReceiptWorldMismatch, detail, world, declared));
    let rejection = || {
        let listed = receipt.get("findings").cloned().unwrap_or(Json::Array(Vec::new()));
        let finding = Finding::new(Code::ReceiptRejected, "its receipt rejects it");
        (!receipt.at("accepted").is_given()).then(|| finding.received(listed))
    };
    let standing = match event {
        Some(seq) => format!("issued as event {seq}: {issuer}"),
        None => format!("the producer's own claim, not in the log: {issuer}"),
    };
    LayerResult::checked(Layer::External, Some(standing), Vec::from_iter(misplaced.or_else(rejection)))
}
