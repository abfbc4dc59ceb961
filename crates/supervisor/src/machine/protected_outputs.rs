//! Files that no `write` opens to a node: another's verified manifest, and the result that it reacts to.

use sameworld_core::files::FileChange;
use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::verdict::Code;

use super::Machine;
use crate::plan::{NodeId, at_step};

impl Machine {
    /// Sends its queued work back if that changes such a file.
    pub(super) fn check_protected_outputs(&mut self, node: NodeId) {
        let mut files = self.nodes[node].work.files.iter();
        let Some((path, whose)) = files.find_map(|change| Some((&change.path, self.claim_on(node, change)?)))
        else {
            return;
        };
        let message = format!("it changed {path}, which is {whose}");
        let feedback =
            format!("Your work was refused, and none of it landed. Leave {path} alone: it is {whose}.\n");
        let evidence = vec![Evidence::new(Code::ScopeViolation, format!("file:{path}"), &message)];
        let incident = self.incident(node, Class::ScopeViolation, Rung::BlameRouting, message);
        self.withhold(node, Incident { evidence, ..incident }, feedback);
    }

    fn claim_on(&self, node: NodeId, change: &FileChange) -> Option<String> {
        // It was given that file as it was then, so its change could undo a later result.
        if let Some(item) = &self.nodes[node].given.item
            && item.files.iter().any(|given| given.path == change.path)
        {
            return Some(format!("the result of {} that it reacts to", self.name(item.source)));
        }
        let owner = self
            .id_of(self.layers.get(&change.path)?.last()?.1.by.as_str())
            .filter(|owner| *owner != node)?;
        let manifest = &self.plan.nodes[owner].experiment.as_ref()?.manifest;
        let mut steps = self.nodes[owner].output.as_ref()?.readings.keys();
        let is_manifest = steps.any(|step| at_step(manifest, *step) == change.path.as_str());
        is_manifest.then(|| format!("the verified manifest of {}", self.name(owner)))
    }
}
