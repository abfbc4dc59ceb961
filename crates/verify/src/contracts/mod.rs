//! Contracts in a repository: comparing versions, the snapshot file, and the gate's `contracts` layer.

mod cache;
mod culprit;
mod layer;
mod markers;
mod merges;
mod surface;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

pub use sameworld_contracts::diff::{Change, ChangeKind, Difference, Reach};
use sameworld_contracts::diff::{compare_file, manifest_language};
pub use sameworld_contracts::snapshot::FILE_NAME as SNAPSHOT_FILE;
use sameworld_contracts::snapshot::{Snapshot, promises_nothing};
pub use sameworld_contracts::users::Site as UseSite;
use sameworld_contracts::users::contract_id;
use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Reading};
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::{ContractChange, ContractUse};
use sameworld_core::text::list;
use sameworld_core::{Error, Result};
use sameworld_engine::{World, read_document};
use sameworld_git::write_file;
use sameworld_store::Durability;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::files::Texts;
use sameworld_syntax::language::Feature;
use sameworld_syntax::languages;
use serde::Serialize;

pub use cache::ContractCache;
pub(crate) use cache::GitFiles;
pub use layer::{Examination, Side};
pub use markers::{conflict_markers, is_vouched_for, may_have_markers};
pub(crate) use merges::Sides;

/// Signatures by file and name.
#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub files: BTreeMap<String, BTreeMap<String, String>>,
    pub not_established: Vec<String>,
    /// The files whose contracts are not known.
    #[serde(skip)]
    unread: Vec<String>,
}

impl Listing {
    pub fn ids(&self) -> BTreeSet<String> {
        self.files.iter().flat_map(|(path, names)| names.keys().map(|name| contract_id(path, name))).gather()
    }
}

/// Whether the file is code, as opposed to a schema or neither.
pub fn is_source(path: &str) -> bool {
    languages::of(path).is_some()
}

/// Compares two files that stand for two versions of one.
pub fn diff_files(old: &Path, new: &Path) -> Result<Difference> {
    let (old_text, new_text) = (read_document(old)?, read_document(new)?);
    let [old_name, new_name] = [old, new].map(Path::to_string_lossy);
    let mut difference = Difference::default();
    let has_features = manifest_language(&new_name).is_some_and(|language| language.has(Feature::Traits));
    if is_source(&new_name) || languages::is_unread_source(&new_name) || has_features {
        if languages::of(&old_name)
            .zip(languages::of(&new_name))
            .is_some_and(|(old, new)| !old.mixes_with(new))
        {
            return Err(Error::input(format!("{old_name} and {new_name} are in different languages")));
        }
        let path = new.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let alone = |text| {
            let files = Texts::from_iter([(path.clone(), text)]);
            Codebase::new(Rc::new(files), Rc::new(RefCell::new(BTreeMap::new())))
        };
        compare_file(&alone(old_text), &alone(new_text), &path, Reach::Public, &mut difference)?;
        return Ok(difference);
    }
    let read = |path: &str, text: &str| {
        let format = sameworld_schemas::detect(path, text).ok_or_else(|| {
            Error::input(format!("{path} is in no format that has contracts"))
                .hint("they are read from Python, TypeScript, JavaScript, Rust, Go, Java, C#, Ruby, OpenAPI, JSON Schema and Protobuf")
        })?;
        sameworld_schemas::read(format, path, text, &|other| read_document(Path::new(other)).ok())
    };
    let (before, after) = (read(&old_name, &old_text)?, read(&new_name, &new_text)?);
    surface::compare_schemas(&new_name, Some(before), Some(after), &mut difference)?;
    Ok(difference)
}

impl ContractCache {
    /// The public contracts that differ between two revisions. Tests promise nothing, and are left out.
    pub fn diff_revisions(&self, old: &str, new: &str) -> Result<Difference> {
        let (old, new) = (self.repository.snapshot(old)?.tree, self.repository.snapshot(new)?.tree);
        let changes = self.repository.changes(&old, &new, &AgentId::supervisor())?;
        let paths = changes.iter().map(|change| change.path.to_string());
        let paths: Vec<String> = paths.filter(|path| !promises_nothing(path)).collect();
        surface::compare(&*self.tree(&old)?, &*self.tree(&new)?, &paths, Reach::Public)
    }

    /// The public contracts of the working tree at `top`; with `under`, only of those files and folders.
    pub fn list(&self, top: &Path, under: &[String]) -> Result<Listing> {
        let code = self.working_tree(top)?;
        let is_wanted = |path: &&String| match under {
            [] => !promises_nothing(path),
            _ => under.iter().any(|place| place.is_empty() || Path::new(path).starts_with(place)),
        };
        let mut listing = Listing::default();
        for path in code.files.paths().filter(is_wanted) {
            match surface::signatures(&code, path)? {
                Ok(signatures) if signatures.is_empty() => {}
                Ok(signatures) => listing.files.extend([(path.clone(), signatures)]),
                Err(problem) => {
                    listing.not_established.push(format!("{path}: {problem}"));
                    listing.unread.push(path.clone());
                }
            }
        }
        Ok(listing)
    }

    /// A file that cannot be parsed keeps the entries that it had.
    pub fn write_snapshot(&self, top: &Path) -> Result<Listing> {
        let mut listing = self.list(top, &[])?;
        if !listing.unread.is_empty() && top.join(SNAPSHOT_FILE).exists() {
            let earlier = read_document(&top.join(SNAPSHOT_FILE)).and_then(|text| Snapshot::parse(&text));
            let fix = format!("mend it or {}, whose entries would be lost", list(&listing.unread, 3));
            let earlier = earlier.map_err(|error| error.hint(fix))?.0;
            listing.files.extend(earlier.into_iter().filter(|(path, _)| listing.unread.contains(path)));
        }
        write_file(&top.join(SNAPSHOT_FILE), Snapshot(listing.files.clone()).to_text().as_bytes())?;
        Ok(listing)
    }

    /// The uses that the tree `new` has and `old` has not.
    pub fn added_uses(&self, old: &TreeId, new: &TreeId) -> Result<Vec<UseSite>> {
        let paths = self.changed_paths(old, new)?;
        if !paths.iter().any(|path| is_source(path)) {
            return Ok(Vec::new());
        }
        UseSite::added(&*self.tree(old)?, &*self.tree(new)?, &paths)
    }

    /// Those of `sites` that are still in `tree`.
    pub fn surviving(&self, sites: &[UseSite], tree: &TreeId) -> Result<Vec<UseSite>> {
        let find = |site: &UseSite| site.find_in(&*self.tree(tree)?, &[]);
        sites.iter().filter_map(|site| find(site).transpose()).collect()
    }

    /// What the change from `old` to `new` does to contracts, and which ones its `sites` use.
    pub fn contract_use(&self, old: &TreeId, new: &TreeId, sites: &[UseSite]) -> Result<ContractUse> {
        let mut used = BTreeSet::new();
        for site in sites {
            used.extend(site.contracts(&*self.tree(new)?)?);
        }
        Ok(ContractUse { used, changed: self.changed_contracts(old, new)? })
    }

    pub fn changed_contracts(&self, old: &TreeId, new: &TreeId) -> Result<BTreeMap<String, ContractChange>> {
        let (paths, mut changed) = (self.changed_paths(old, new)?, BTreeMap::new());
        if paths.is_empty() {
            return Ok(changed);
        }
        let difference = surface::compare(&*self.tree(old)?, &*self.tree(new)?, &paths, Reach::All)?;
        for Change { file, name, breaking, mut message, after, kind, .. } in difference.changes {
            if let (ChangeKind::Changed, Some(signature)) = (kind, after) {
                message += &format!("; now {signature}");
            }
            if breaking || kind != ChangeKind::Added {
                changed.insert(contract_id(&file, &name), ContractChange { breaking, message });
            }
        }
        Ok(changed)
    }
}

/// Records that `agent` was shown these contracts, so that it is told when one changes.
pub fn see_contracts(world: &mut World, agent: &AgentId, contracts: BTreeSet<String>) -> Result<()> {
    world.change(Durability::Deferred, |ledger| {
        ledger.record(agent, Body::Read(Reading { contracts, ..Reading::default() }))
    })
}
