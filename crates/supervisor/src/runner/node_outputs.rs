//! What a node's command leaves besides its changes: the outputs that it owes, its artifacts and its manifest.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use sameworld_core::collections::Gather;
use sameworld_core::files::name_of;
use sameworld_core::ids::TreeId;
use sameworld_core::pattern::link_path;
use sameworld_core::text::decode_up_to;
use sameworld_core::{Error, Result};
use sameworld_git::{Repository, cannot};
use sameworld_sandbox::process::secrets;
use serde_json::Value;

use super::artifact_store;
use super::figures::{self, MOST_FIELDS};
use crate::machine::Manifest;
use crate::plan::{Experiment, Node, at_step};

const MANIFEST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct NodeOutputs {
    pub artifacts: BTreeMap<String, String>,
    pub manifest: Option<Manifest>,
}

/// A checkout as a node's command left it.
pub struct FinishedCheckout<'a> {
    pub node: &'a Node,
    pub step: Option<u64>,
    pub checkout: &'a Path,
    pub repository: &'a Repository,
    pub tree: &'a TreeId,
    /// The run's folder.
    pub folder: &'a Path,
}

/// Where the run keeps an artifact, from its folder.
pub fn artifact_path(node: &Node, path: &str, hash: &str) -> String {
    format!("{}/kept/{hash}/{}", node.name, name_of(path))
}

impl FinishedCheckout<'_> {
    /// An error of bad input is the node's fault, and completes a sentence about its command.
    pub fn gather(&self) -> Result<NodeOutputs> {
        for path in self.node.outputs.iter().map(|path| at_step(path, self.step)) {
            if self.repository.mode_of(self.tree, &path)?.is_none() {
                let is_ignored = self.checkout.join(&path).is_file();
                let remark = if is_ignored {
                    " in a way that can land: git ignores it, and `write` does not name it"
                } else {
                    ""
                };
                return Err(Error::input(format!("did not leave {path}{remark}")));
            }
        }
        let manifest = self.node.experiment.as_ref().map(|it| self.manifest(it)).transpose()?;
        let artifacts = self.node.artifacts.iter().map(|path| self.artifact(at_step(path, self.step)));
        Ok(NodeOutputs { manifest, artifacts: artifacts.try_gather()? })
    }

    fn artifact(&self, path: String) -> Result<(String, String)> {
        let hash = self.hash(&path)?;
        let (from, to) =
            (self.checkout.join(&path), self.folder.join(artifact_path(self.node, &path, &hash)));
        if !to.exists() {
            artifact_store::keep(&from, &to).map_err(cannot("keep the artifact", path.as_ref()))?;
        }
        Ok((path, hash))
    }

    fn manifest(&self, experiment: &Experiment) -> Result<Manifest> {
        let name = at_step(&experiment.manifest, self.step);
        let path = self.checkout.join(&name);
        if !fs::metadata(&path).is_ok_and(|found| found.is_file()) {
            return Err(Error::input(format!("did not leave its manifest {name}")));
        }
        let unusable =
            |why: String| Error::input(format!("left a manifest {name} that cannot be read: {why}"));
        let bytes = sameworld_git::read_bounded(&path, MANIFEST_BYTES)
            .map_err(|cause| unusable(cause.to_string()))?;
        let text = decode_up_to(&name, &bytes, MANIFEST_BYTES)
            .map_err(|error| unusable(error.into_details().message))?;
        let fields = figures::parse(&text).map_err(unusable)?;
        if fields.len() > MOST_FIELDS {
            return Err(unusable(format!("it has over {MOST_FIELDS} values")));
        }
        // What it says that it used counts, where that is not what the plan names.
        let hash = |key: &str, planned: &Option<String>| {
            let stated = fields.get(key).and_then(|path| path.as_str());
            let inside = |path: &str| link_path(path).is_ok() || path.starts_with('/');
            let used = stated.filter(|path| inside(path) && self.checkout.join(path).exists());
            planned.as_deref().map(|planned| self.hash(used.unwrap_or(planned))).transpose()
        };
        let (data_hash, split_hash) = (hash("data", &experiment.data)?, hash("split", &experiment.split)?);
        let masked = |(name, value): (String, Value)| match value {
            Value::String(text) => (name, secrets().mask_compared(&text).into()),
            other => (name, other),
        };
        Ok(Manifest { data_hash, split_hash, fields: fields.into_iter().map(masked).gather() })
    }

    fn hash(&self, path: &str) -> Result<String> {
        artifact_store::hash(&self.checkout.join(path)).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => Error::input(format!("did not leave {path}")),
            _ if artifact_store::is_nodes_fault(&cause) => {
                Error::input(format!("left {path} unusable: {cause}"))
            }
            _ => cannot("hash", path.as_ref())(cause),
        })
    }
}
