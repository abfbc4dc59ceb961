//! The checkouts that a killed supervisor has left in the temporary folder.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use sameworld_core::collections::Sort;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, World};
use sameworld_git::{Repository, cannot};
use sameworld_sandbox::{end_orphans, left_out_of};
use serde::Serialize;

use super::jobs::SCRATCH;
use super::setup::{TEMPORARY, temporary_behind};
use crate::control::{RunControl, folder_of};

#[derive(Debug, Serialize)]
pub struct StaleCheckouts {
    pub world: Name,
    pub folder: PathBuf,
    /// The git refs that keep the files of its checkouts.
    pub saved: Vec<String>,
}

impl StaleCheckouts {
    /// Removes those of `world`, if it is a run with no supervisor and no event within `age`.
    pub fn clear(site: &Site, world: &mut World, age: Duration, is_dry_run: bool) -> Result<Option<Self>> {
        let (name, world_summary) = (world.name().clone(), world.world_summary()?);
        let own = folder_of(site, &name);
        let link = own.join(TEMPORARY);
        let is_old = Timestamp::from(SystemTime::now()).since(world_summary.head.time) >= age;
        let Some(run) = world_summary.run.filter(|_| is_old && link.is_dir()) else { return Ok(None) };
        let Some(_control) = RunControl::take(site, &name)? else { return Ok(None) };
        let Some(folder) = temporary_behind(&link) else { return Ok(None) };

        let (repository, mut saved) = (Repository::at(run.repository.into()), Vec::new());
        if !is_dry_run {
            end_orphans(SCRATCH, &own, None);
            for home in fs::read_dir(&folder).map_err(cannot("read", &folder))? {
                let home = home.map_err(cannot("read", &folder))?.path();
                let files = home.join("tree");
                let keep = || {
                    let tree = repository.import(&files, &left_out_of(&home))?;
                    let commit = repository.commit(
                        &tree,
                        &[],
                        &AgentId::supervisor(),
                        "Keep a checkout that was cut off",
                    )?;
                    let reference = format!("refs/sameworld/{name}/left/{}", tree.get(..12).unwrap_or(&tree));
                    repository.set_ref(&reference, &commit).map(|()| reference)
                };
                let unsaved = |error: Error| {
                    error.hint(format!(
                        "its files cannot be kept in git; remove {} yourself",
                        folder.display()
                    ))
                };
                saved.extend(files.is_dir().then(keep).transpose().map_err(unsaved)?);
            }
            saved.sort_with(Ord::cmp);
            saved.dedup();
            fs::remove_dir_all(&folder)
                .and_then(|()| fs::remove_file(&link))
                .map_err(cannot("remove", &folder))?;
        }
        Ok(Some(Self { world: name, folder, saved }))
    }
}
