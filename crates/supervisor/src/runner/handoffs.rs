//! The handoffs that a plan's edges require. Both ends run on the node's own thread.

use std::path::Path;

use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::list;
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_git::{Snapshot, read_bounded};
use sameworld_sandbox::Job;
use sameworld_verify::handoff::{self, HandoffRoot};

use super::setup::Stage;
use crate::machine::{Failure, Observation};
use crate::plan::{Node, NodeId};

/// A handoff that does not hold.
pub struct Unsound {
    pub path: String,
    pub failures: Vec<String>,
}

impl Unsound {
    pub fn failure_of(self, node: NodeId, failure: Failure, lead: &str) -> Observation {
        let codes = list(self.failures.iter().filter_map(|words| words.split(';').next()), 1);
        let how = format!("{lead} {} does not hold: {codes}", self.path);
        Observation::Failed { node, failure, how, output: self.failures.join("\n") }
    }
}

fn read(folder: &Path, path: &str) -> Result<Vec<u8>> {
    let file = folder.join(path);
    let bytes = file.is_file().then(|| read_bounded(&file, limits::DOCUMENT_BYTES).ok()).flatten();
    bytes.ok_or_else(|| Error::input(format!("there is no {path}")))
}

fn in_words(failures: Result<Vec<String>>) -> Result<Vec<String>> {
    failures.or_else(
        |error| if error.code == ErrorCode::BadInput { Ok(vec![error.to_string()]) } else { Err(error) },
    )
}

/// Holds what `producer` owes against its checkout as it left it.
pub fn verify(
    stage: &Stage,
    producer: &AgentId,
    owed: &[String],
    folder: &Path,
    tree: &TreeId,
) -> Result<Option<Unsound>> {
    for path in owed {
        let (mut world, handoff_root) =
            (stage.site.open(stage.world.clone())?, HandoffRoot::of_tree(folder, tree));
        let failures =
            in_words(read(folder, path).and_then(|bytes| {
                handoff::verify_handoff(&mut world, path, &bytes, &handoff_root, producer)
            }))?;
        if !failures.is_empty() {
            return Ok(Some(Unsound { path: path.clone(), failures }));
        }
    }
    Ok(None)
}

/// Gives the node the view of each handoff that it is owed, before its command starts.
pub fn accept(
    stage: &Stage,
    node: &Node,
    snapshot: &Snapshot,
    job: &Job,
) -> Result<Option<(NodeId, Unsound)>> {
    if node.edges.handoffs.is_empty() {
        return Ok(None);
    }
    let (checkout, mut world) =
        (stage.command_runner.check_out(snapshot, job)?, stage.site.open(stage.world.clone())?);
    let (handoff_root, viewer) =
        (HandoffRoot::of_tree(&checkout.path(), &snapshot.tree), Viewer::standing(node.name.clone()));
    for (from, path) in &node.edges.handoffs {
        let admission = read(&checkout.path(), path)
            .and_then(|bytes| handoff::accept_handoff(&mut world, path, &bytes, &handoff_root, &viewer));
        let failures = in_words(admission.map(|admission| admission.failures()))?;
        if !failures.is_empty() {
            return Ok(Some((*from, Unsound { path: path.clone(), failures })));
        }
    }
    Ok(None)
}
