//! The statements of each network by what they mention, so that a check loads one component and no more.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Fact, Facts, Write};
use super::{State, Table};
use crate::collections::Gather;
use crate::error::Result;
use crate::limits;
use crate::names::{Key, Label};
use crate::policy::{Network, Policy};
use crate::statement::Statement;

/// By the network's prefix, the joint and the fact's key.
const JOINTS: Table<()> = Table::new("joint");

/// Statements that are connected through their joints.
pub type Component = BTreeMap<Key, (Fact, Statement)>;

impl Network {
    /// `None` for a fact that is absent or malformed.
    pub fn statement(&self, fact: &Fact) -> Option<Statement> {
        Statement::read(self.kind, fact.content()?).ok()
    }
}

impl State<'_> {
    pub(super) fn index_writes(&mut self, writes: &[Write]) -> Result<()> {
        if !writes.iter().any(Write::is_change) {
            return Ok(());
        }
        for network in self.networks()?.values() {
            for Write { key, before, after } in
                writes.iter().filter(|write| write.is_change() && network.covers(&write.key))
            {
                for joint in network.statement(before).iter().flat_map(Statement::joints) {
                    self.remove(&JOINTS, &[&network.prefix, joint.as_str(), key.as_str()]);
                }
                self.index(network, key, after)?;
            }
        }
        Ok(())
    }

    /// Follows a change of policy, before that is stored.
    pub(super) fn index_networks(&mut self, new: &Policy) -> Result<()> {
        let old = self.networks()?;
        let id = |network: &Network| (network.kind, network.prefix.clone());
        let [before, after] =
            [&old, &new.coherence].map(|networks| networks.values().map(id).gather::<BTreeSet<_>>());
        for network in old.values().filter(|network| !after.contains(&id(network))) {
            self.clear(&JOINTS, &[&network.prefix, ""])?;
        }
        for network in new.coherence.values().filter(|network| !before.contains(&id(network))) {
            for (key, fact) in Facts::shared(self).under(&network.prefix)? {
                self.index(network, &key, &fact)?;
            }
        }
        Ok(())
    }

    fn index(&mut self, network: &Network, key: &Key, fact: &Fact) -> Result<()> {
        for joint in network.statement(fact).iter().flat_map(Statement::joints) {
            self.put(&JOINTS, &[&network.prefix, joint.as_str(), key.as_str()], &())?;
        }
        Ok(())
    }
}

impl Facts<'_> {
    /// The components of the statements `seeds`, as they are after `writes`. `None` past the limit.
    pub fn component(
        &self,
        network: &Network,
        seeds: Vec<Key>,
        writes: &[Write],
    ) -> Result<Option<Component>> {
        // What is only staged or proposed is not in the index.
        let mut pending = self.staged_under(&network.prefix)?;
        for write in writes.iter().filter(|write| network.covers(&write.key)) {
            pending.insert(write.key.clone(), write.after.clone());
        }
        let mut pending_at = BTreeMap::<Label, Vec<Key>>::new();
        for (key, fact) in &pending {
            for joint in network.statement(fact).iter().flat_map(Statement::joints) {
                pending_at.entry(joint.clone()).or_default().push(key.clone());
            }
        }
        let (mut component, mut visited, mut reached) = (Component::new(), BTreeSet::new(), seeds);
        while let Some(key) = reached.pop() {
            if component.contains_key(&key) {
                continue;
            }
            let fact = pending.get(&key).cloned().map_or_else(|| self.get(&key), Ok)?;
            let Some(statement) = network.statement(&fact) else { continue };
            for joint in statement.joints().into_iter().filter(|&joint| visited.insert(joint.clone())) {
                let stored = self.state.scan(&JOINTS, &[&network.prefix, joint.as_str(), ""])?;
                let stored = stored.iter().map(|(key, ())| Key::stored(key));
                reached.extend(stored.filter(|key| !pending.contains_key(key)));
                reached.extend(pending_at.remove(joint).unwrap_or_default());
            }
            component.insert(key, (fact, statement));
            if component.len() > limits::COMPONENT_FACTS {
                return Ok(None);
            }
        }
        Ok(Some(component))
    }
}
