//! Keeps git and the log in step when a lander is killed, or the disk fills.
//!
//! A landing has happened once its target has moved. Its event is put on disk before that, and waits there until the
//! log has it. So the next command can finish either way: it records the event, or takes the files back.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sameworld_core::event::{Body, Commit, Kind};
use sameworld_core::ids::CommitId;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::text::digest;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result};
use sameworld_engine::history::Filter;
use sameworld_engine::{Location, Site, World};
use sameworld_git::{Journal, Repository, cannot, common_dir, real_path, replace_file};
use sameworld_store::Durability;
use serde::{Deserialize, Serialize};

use super::QUEUES;

/// The event of a landing that the log may lack.
#[derive(Serialize, Deserialize)]
pub(super) struct Pending {
    pub world: Name,
    pub agent: AgentId,
    pub target: String,
    pub commit: CommitId,
    pub event: Commit,
}

/// What became of a landing that was interrupted.
#[derive(Debug)]
pub enum Recovered {
    TakenBack { reference: String },
    Recorded { target: String, commit: CommitId },
}

impl Pending {
    pub fn write(&self, file: &Path) -> Result<()> {
        let text = serde_json::to_vec(self).map_err(|cause| Error::system("describe the landing", cause))?;
        replace_file(file, &text)
    }

    fn read(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file).map_err(cannot("read", file))?;
        serde_json::from_str(&text).map_err(|cause| {
            Error::system(format!("read {}", file.display()), cause)
                .hint("remove this file; the log then lacks that landing")
        })
    }

    /// Returns the verdict with the number that its event got.
    pub fn record(&self, world: &mut World) -> Result<Verdict> {
        world.change(Durability::Synced, |ledger| {
            let mut event = Box::new(self.event.clone());
            event.verdict.seq = ledger.next_seq();
            let verdict = event.verdict.clone();
            ledger.record(&self.agent, Body::Commit(event)).map(|()| verdict)
        })
    }

    fn is_recorded(&self, world: &mut World) -> Result<bool> {
        let after = self.event.verdict.seq.saturating_sub(1);
        let mut is_found = false;
        world.log(&Filter { kinds: vec![Kind::Commit], after, ..Filter::default() }, |_, event| {
            if let Body::Commit(commit) = event.body
                && let Some(landing) = commit.landing
            {
                is_found |= landing.commit == self.commit && landing.target.as_ref() == Some(&self.target);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(is_found)
    }
}

/// Where a landing's event waits. It is named after this store, since a repository may be used with several.
pub fn pending_file(site: &Site, common_dir: &Path) -> PathBuf {
    let store = match &site.location {
        Location::Folder => {
            let store = real_path(&site.store);
            store.strip_prefix(real_path(common_dir)).unwrap_or(&store).display().to_string()
        }
        Location::Postgres(url) | Location::Server(url) => url.to_string(),
    };
    common_dir.join(QUEUES).join(format!("{}.event", digest(&[&store])))
}

/// Finishes with an interrupted landing in the repository around `folder`. With none, it starts no process.
pub fn recover_landing(site: &Site, folder: &Path) -> Result<Vec<Recovered>> {
    let Some(common) = common_dir(folder).filter(|common| common.join(QUEUES).exists()) else {
        return Ok(Vec::new());
    };
    let queues = common.join(QUEUES);
    if !Journal::has_entry(&queues) && !pending_file(site, &common).exists() {
        return Ok(Vec::new());
    }
    let (repository, top) = Repository::around(folder)?;
    match Journal::lock_if_abandoned(&queues)? {
        Some(journal) => recover_with(site, &journal, &repository, &top),
        None => Ok(Vec::new()),
    }
}

pub fn recover_with(
    site: &Site,
    journal: &Journal,
    repository: &Repository,
    top: &Path,
) -> Result<Vec<Recovered>> {
    let taken_back = journal.settle(repository, top)?;
    let mut recovered = Vec::from_iter(taken_back.map(|reference| Recovered::TakenBack { reference }));
    let file = pending_file(site, &repository.common_dir());
    if !file.exists() {
        return Ok(recovered);
    }
    let mut pending = Pending::read(&file)?;
    if repository.contains(&format!("refs/heads/{}", pending.target), &pending.commit)? {
        let mut world = site.open(pending.world.clone())?;
        if !pending.is_recorded(&mut world)? {
            // Nobody is there to be told.
            pending.event.verdict.notices.clear();
            repository.sync_all()?;
            pending.record(&mut world)?;
            recovered.push(Recovered::Recorded { target: pending.target, commit: pending.commit });
        }
    }
    fs::remove_file(&file).map_err(cannot("remove", &file))?;
    Ok(recovered)
}
