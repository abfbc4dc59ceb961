//! Handoffs held against the real world: receipts, drafts, and the gate that accepts them.

mod accept;
mod against;
mod constraints;
mod continuity;
mod draft;
mod look;
mod root;

use std::path::Path;

use sameworld_core::event::Body;
use sameworld_core::names::AgentId;
use sameworld_core::state::handoffs::{Issue, Step};
use sameworld_core::text::{decode_up_to, short_digest};
use sameworld_core::{Error, Result};
use sameworld_engine::{World, read_up_to};
use sameworld_handoff::verify::{Look, Outside};
use sameworld_handoff::{Handoff, Json, author, limits};
use sameworld_store::Durability;
use serde::Serialize;

pub use accept::{Admission, accept_handoff, admit, verify_handoff};
pub use against::or_probes_of;
pub use constraints::{
    constraint_line, constraints, is_owed_constraints, recite_constraints, tell_constraints,
};
pub use draft::{DraftRequest, Drafted, draft_handoff};
use look::examine;
pub use root::HandoffRoot;
pub(crate) use root::is_handoff;

/// The text of a handoff or of an expectation. `-` is standard input.
pub fn read_handoff(path: &Path) -> Result<String> {
    read_up_to(path, limits::FILE_BYTES)
}

fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    decode_up_to(file, bytes, limits::FILE_BYTES)
}

#[derive(Debug, Serialize)]
pub struct Issued {
    /// The event that records it.
    pub seq: u64,
    pub receipt: Json<'static>,
    #[serde(flatten)]
    pub look: Look,
}

sameworld_core::read_flattened!(Issued { look, seq: u64, receipt: Json<'static> });

/// What a fresh look at `root` finds. Nothing is recorded.
pub fn look_at(world: &mut World, handoff: &Handoff, root: &HandoffRoot, agent: &AgentId) -> Result<Look> {
    Ok(examine(world, handoff, root, agent)?.look)
}

/// Looks, and records a receipt that accepts or rejects the handoff.
pub fn issue_receipt(
    world: &mut World,
    handoff: &Handoff,
    root: &HandoffRoot,
    agent: &AgentId,
) -> Result<Issued> {
    let digest = handoff.world().world_digest.ok_or_else(author::ambiguous)?;
    let look = look_at(world, handoff, root, agent)?;
    if look.checked == 0 {
        let error = Error::not_found("nothing in this handoff can be checked here, so it gets no receipt");
        return Err(error.hint("run this in its git checkout, or declare `[probes]` for its objects"));
    }
    if look.is_inconclusive() {
        let error =
            Error::not_found("its root is a commit and none is checked out here, so it gets no receipt");
        return Err(error.hint("run this in its git checkout"));
    }
    world.change(Durability::Synced, |ledger| {
        let seq = ledger.next_seq();
        let receipt_id = format!("sameworld-{}", short_digest(&[&ledger.head().hash, digest.as_str()]));
        let receipt = look.receipt(receipt_id.clone(), digest);
        let issue = Issue {
            receipt_id,
            digest: receipt.digest().to_string(),
            handoff_id: handoff.id().to_owned(),
            world_digest: digest.to_string(),
            commit: look.commit.clone(),
            tree: look.tree.clone(),
            probes: look.probes.clone(),
            checked: look.checked,
            failed: look.failures.len(),
            not_established: look.not_established.len(),
        };
        ledger.record(agent, Body::Handoff(Box::new(Step::Issued(issue))))?;
        Ok(Issued { seq, receipt, look })
    })
}

/// Whether exactly this receipt was issued here.
pub fn standing_of(world: &mut World, receipt: &Json) -> Result<Outside<'static>> {
    let event = world.inspect(|ledger, _| ledger.state().issue_of(receipt.digest().as_str()))?;
    Ok(Outside::Receipt { event })
}
