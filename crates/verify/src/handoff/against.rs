//! Whose probes speak for a folder that a handoff is verified against.

use sameworld_core::Result;
use sameworld_core::names::AgentId;
use sameworld_engine::{Site, World};

/// The verifier's own world if it has probes, else the one of the same name at the folder's `site`.
pub fn or_probes_of(mut world: World, site: Site, agent: &AgentId) -> Result<World> {
    if !world.policy_in_force()?.probes.is_empty() {
        return Ok(world);
    }
    let mut other = site.open_without_creating(world.name().clone())?;
    other.sync_policy_file(site.policy_file.as_deref(), agent)?;
    Ok(other)
}
