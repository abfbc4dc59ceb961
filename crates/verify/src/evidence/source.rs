//! The code that evidence is about: a checkout, a plain folder, or a run's branch.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use sameworld_core::files::FileChange;
use sameworld_core::ids::{BlobId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use sameworld_core::policy::Policy;
use sameworld_core::state::receipts::{Binding, Receipt, Strength};
use sameworld_core::{Error, Result};
use sameworld_engine::{Site, World};
use sameworld_git::{Blobs, Repository, Snapshot};
use sameworld_reports::anchor::{Anchoring, Content, Quotes, Tree, anchor};
use sameworld_reports::limits::SOURCE_BYTES;
use sameworld_reports::report::Claim;

use crate::handoff::is_handoff;

pub struct CheckedSource {
    pub repository: Repository,
    pub top: PathBuf,
    pub store: PathBuf,
    kind: Kind,
}

enum Kind {
    Checkout,
    PlainFolder(Snapshot),
    Run { branch: String, site: Site },
}

impl CheckedSource {
    /// The files around `folder`.
    pub fn around(folder: &Path, site: &Site, policy: &Policy) -> Result<Self> {
        let store = site.store.clone();
        if let Some((repository, top)) = Repository::find(folder)? {
            return Ok(Self { repository: repository.for_snapshots()?, top, store, kind: Kind::Checkout });
        }
        let top = site.policy_file.as_deref().and_then(Path::parent).unwrap_or(folder).to_owned();
        sameworld_store::disk::make_store(&store).map_err(|cause| sameworld_store::failed(&store, cause))?;
        let repository = Repository::private(&store.join("sources.git"))?.for_snapshots()?;
        let snapshot = repository.snapshot_of_folder(&top, &leave_out(&top, &store, policy))?;
        Ok(Self { repository, top, store, kind: Kind::PlainFolder(snapshot) })
    }

    pub fn is_plain_folder(&self) -> bool {
        matches!(self.kind, Kind::PlainFolder(_))
    }

    /// The files as they are now.
    pub fn snapshot(&self, policy: &Policy) -> Result<Snapshot> {
        match &self.kind {
            Kind::Checkout => {
                self.repository.working_snapshot(&self.top, &leave_out(&self.top, &self.store, policy))
            }
            Kind::PlainFolder(snapshot) => Ok(snapshot.clone()),
            Kind::Run { branch, .. } => self.repository.snapshot(&format!("refs/heads/{branch}")),
        }
    }

    /// The tree of `snapshot` without its uncommitted handoffs, by which two checkouts of the same work may differ.
    pub fn tree_of_work(&self, snapshot: &Snapshot) -> Result<TreeId> {
        let (repository, author) = (&self.repository, AgentId::supervisor());
        let head = repository.tree("HEAD").or_else(|_| repository.empty_tree())?;
        let changes = repository.changes(&head, &snapshot.tree, &author)?;
        let handoffs = changes.iter().filter(|change| is_handoff(&self.top, &change.path));
        let removals = Vec::from_iter(handoffs.map(FileChange::reversed));
        Ok(repository.commit_changes(snapshot, &removals, &author, "Without handoffs")?.tree)
    }

    /// [`Self::snapshot`], for a caller elsewhere who would take the answer to be about its own files, `tree`.
    pub fn snapshot_like(&self, policy: &Policy, tree: Option<&TreeId>) -> Result<Snapshot> {
        let own = self.snapshot(policy)?;
        match tree.filter(|_| !matches!(self.kind, Kind::Run { .. })) {
            Some(tree) if *tree != own.tree && *tree != self.tree_of_work(&own)? => Err(Error::input(format!(
                "the server has other files than you: its tree is {:.12}, and yours is {tree:.12}",
                own.tree
            ))
            .hint("have your work checked out there; to ask about the server's files, ask from outside a checkout")),
            _ => Ok(own),
        }
    }

    /// For a run: the default world, where a person's rulings outlast it.
    pub(super) fn lasting_world(&self) -> Result<Option<World>> {
        match &self.kind {
            Kind::Run { site, .. } => site.open(World::DEFAULT.parse()?).map(Some),
            _ => Ok(None),
        }
    }

    /// The path of `file` in the tree, if it is in it.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        inside(&self.top, file)
    }

    pub(super) fn files(&self, tree: &TreeId) -> Result<Files> {
        let repository = &self.repository;
        let versions = repository.files_of(tree)?.into_iter();
        let hashes = versions
            .map(|(path, at)| (path.to_string(), at.mode.starts_with("100").then_some(at.hash)))
            .collect();
        Ok(Files { tree: tree.to_owned(), hashes, blobs: repository.blobs()? })
    }
}

fn inside(top: &Path, path: &Path) -> Option<String> {
    Some(path.canonicalize().ok()?.strip_prefix(top.canonicalize().ok()?).ok()?.to_str()?.to_owned())
}

fn leave_out(top: &Path, store: &Path, policy: &Policy) -> Vec<String> {
    let links = policy.checks.values().flat_map(|check| check.link.iter().cloned());
    links.chain(inside(top, store).filter(|path| !path.is_empty())).collect()
}

/// A run's evidence is about its branch, wherever the question is asked.
pub fn checked_source(world: &mut World, folder: &Path, site: &Site) -> Result<CheckedSource> {
    checked_source_if(world, Ok(folder), site)
}

/// For a caller that may have no folder, which only a run can do without.
pub fn checked_source_if(world: &mut World, folder: Result<&Path>, site: &Site) -> Result<CheckedSource> {
    let (run, policy) = world.inspect(|ledger, _| Ok((ledger.state().run()?, ledger.state().policy()?)))?;
    let Some(run) = run else { return CheckedSource::around(folder?, site, &policy) };
    let top = PathBuf::from(run.repository);
    Ok(CheckedSource {
        repository: Repository::of_run(&top)?,
        top,
        store: site.store.clone(),
        kind: Kind::Run { branch: run.branch, site: site.clone() },
    })
}

/// The tree of `revision`, else of the files as they are now.
pub fn tree_at(world: &mut World, checked_source: &CheckedSource, revision: Option<&str>) -> Result<TreeId> {
    match revision {
        Some(revision) => checked_source.repository.tree(revision),
        None => Ok(checked_source.snapshot(&world.policy_in_force()?)?.tree),
    }
}

pub(super) struct Files {
    tree: TreeId,
    /// Links and submodules have no text.
    hashes: BTreeMap<String, Option<BlobId>>,
    blobs: Blobs,
}

impl Files {
    pub fn has_any(&self, scope: &Scope) -> bool {
        self.hashes.keys().any(|path| scope.covers_file(&path.as_str().into()))
    }

    pub fn anchor(&mut self, receipt: &Receipt, claims: Vec<Claim>) -> Result<Anchoring> {
        let quotes = match (receipt.binding, receipt.strength) {
            (Binding::Declared, _) => Quotes::Exact,
            (Binding::Measured, Strength::Opinion) => Quotes::MayBeMisplaced,
            (Binding::Measured, _) => Quotes::Trusted,
        };
        anchor(claims, receipt.report.as_ref().and_then(|stored| stored.root.as_deref()), quotes, self)
    }
}

impl Tree for Files {
    fn hash(&self) -> &str {
        &self.tree
    }

    fn has_file(&self, path: &str) -> bool {
        self.hashes.contains_key(path)
    }

    fn has_folder(&self, path: &str) -> bool {
        let start = format!("{path}/");
        let mut later = self.hashes.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
        later.next().is_some_and(|(file, _)| file.starts_with(&start))
    }

    fn content(&mut self, path: &str) -> Result<Content> {
        let Some(Some(hash)) = self.hashes.get(path) else { return Ok(Content::Other) };
        // An earlier snapshot keeps no large file.
        match self.blobs.find(hash, SOURCE_BYTES + 1)? {
            Some(bytes) if bytes.len() as u64 <= SOURCE_BYTES => {
                Ok(Content::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            _ => Ok(Content::TooLarge),
        }
    }
}
