//! The code bases of a repository's trees, and the cache that they share.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sameworld_core::files::RepoPath;
use sameworld_core::ids::{BlobId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::text::decode_lossy;
use sameworld_core::{Result, limits};
use sameworld_git::{Blobs, Repository, cannot};
use sameworld_syntax::codebase::{Cache, Codebase};
use sameworld_syntax::files::{Files, Paths, onward};
use sameworld_syntax::model::Module;

use super::is_source;

/// A landing looks at four trees, and at four more for each merge inside its branch.
const KEPT_TREES: usize = 8;
const KEPT_MODULES: usize = 5000;
const READ_BYTES: u64 = limits::DOCUMENT_BYTES as u64 + 1;

/// A repository's recently used trees as code bases, which share their parsed files.
pub struct ContractCache {
    pub(super) repository: Repository,
    pub(super) blobs: Rc<RefCell<Blobs>>,
    cache: Rc<dyn Cache>,
    trees: RefCell<Vec<(TreeId, Rc<Codebase>)>>,
}

impl ContractCache {
    /// Parsed files are also kept in `store`, if that folder exists.
    pub fn new(repository: &Repository, store: &Path) -> Result<Self> {
        let folder = store.is_dir().then(|| store.join("contracts"));
        let cache = ModuleCache { folder, memory: RefCell::default() };
        let blobs = Rc::new(RefCell::new(repository.blobs()?));
        Ok(Self { repository: repository.clone(), blobs, cache: Rc::new(cache), trees: RefCell::default() })
    }

    pub(super) fn tree(&self, hash: &TreeId) -> Result<Rc<Codebase>> {
        let mut trees = self.trees.borrow_mut();
        let code = match trees.iter().position(|(known, _)| known == hash) {
            Some(index) => trees.remove(index).1,
            None => Rc::new(self.codebase(self.repository.files(hash)?)),
        };
        trees.insert(0, (hash.to_owned(), Rc::clone(&code)));
        trees.truncate(KEPT_TREES);
        Ok(code)
    }

    pub(super) fn working_tree(&self, top: &Path) -> Result<Codebase> {
        let is_regular = |path: &RepoPath| {
            on_disk(top, path.as_str()).symlink_metadata().is_ok_and(|found| found.is_file())
        };
        let files = self.repository.working_files(top)?;
        let paths = files.into_iter().filter(is_regular).map(|path| path.to_string()).collect();
        Ok(Codebase::new(Rc::new(DiskFiles { top: top.to_owned(), paths }), Rc::clone(&self.cache)))
    }

    /// The code base of these blobs, by path.
    pub(super) fn codebase(&self, hashes: BTreeMap<String, BlobId>) -> Codebase {
        let files = GitFiles { hashes, blobs: Rc::clone(&self.blobs) };
        Codebase::new(Rc::new(files), Rc::clone(&self.cache))
    }

    /// Empty for a file that is not there.
    pub(super) fn blob(&self, hash: Option<&BlobId>) -> Result<String> {
        hash.map_or(Ok(String::new()), |hash| text_of(&self.blobs, hash))
    }

    /// A file at the top of `tree`, such as its policy.
    pub fn top_file(&self, tree: &TreeId, name: &str) -> Result<Option<Vec<u8>>> {
        let hash = self.repository.blob_of(tree, name)?;
        hash.map(|hash| self.blobs.borrow_mut().read(&hash, READ_BYTES)).transpose()
    }

    /// The files that differ and may have contracts.
    pub(super) fn changed_paths(&self, old: &TreeId, new: &TreeId) -> Result<Vec<String>> {
        let changes = self.repository.changes(old, new, &AgentId::supervisor())?;
        let paths = changes.iter().map(|change| change.path.to_string());
        Ok(paths.filter(|path| is_source(path) || sameworld_schemas::may_be_schema(path)).collect())
    }
}

/// A stray byte in a comment must not hide a file's contracts.
fn text_of(blobs: &RefCell<Blobs>, hash: &BlobId) -> Result<String> {
    Ok(decode_lossy(&blobs.borrow_mut().read(hash, READ_BYTES)?))
}

fn on_disk(top: &Path, path: &str) -> PathBuf {
    top.join(OsString::from_vec(RepoPath::from(path).to_bytes()))
}

pub(crate) struct GitFiles {
    hashes: BTreeMap<String, BlobId>,
    blobs: Rc<RefCell<Blobs>>,
}

impl GitFiles {
    pub fn of_both(repository: &Repository, [old, new]: [&TreeId; 2]) -> Result<[Self; 2]> {
        let blobs = Rc::new(RefCell::new(repository.blobs()?));
        let of =
            |tree: &TreeId| repository.files(tree).map(|hashes| Self { hashes, blobs: Rc::clone(&blobs) });
        Ok([of(old)?, of(new)?])
    }

    /// The start of any blob of the repository.
    pub fn bytes(&self, hash: &BlobId, most_bytes: u64) -> Result<Vec<u8>> {
        self.blobs.borrow_mut().read(hash, most_bytes)
    }
}

impl Files for GitFiles {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        Box::new(self.hashes.range::<str, _>(onward(first)).map(|(path, _)| path))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        self.hashes.get(path).map(|hash| text_of(&self.blobs, hash)).transpose()
    }

    fn id(&self, path: &str) -> Option<&str> {
        self.hashes.get(path).map(BlobId::as_str)
    }
}

struct DiskFiles {
    top: PathBuf,
    paths: BTreeSet<String>,
}

impl Files for DiskFiles {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        Box::new(self.paths.range::<str, _>(onward(first)))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        if !self.paths.contains(path) {
            return Ok(None);
        }
        let (file, mut bytes) = (on_disk(&self.top, path), Vec::new());
        File::open(&file)
            .and_then(|open| open.take(READ_BYTES).read_to_end(&mut bytes))
            .map_err(cannot("read", &file))?;
        Ok(Some(decode_lossy(&bytes)))
    }
}

/// Modules by content hash. A file that cannot be read or written is only a miss.
struct ModuleCache {
    folder: Option<PathBuf>,
    memory: RefCell<BTreeMap<String, Rc<Module>>>,
}

impl ModuleCache {
    fn remember(&self, key: &str, module: &Rc<Module>) {
        if self.memory.borrow().len() >= KEPT_MODULES {
            self.memory.borrow_mut().clear();
        }
        self.memory.put(key, module);
    }

    fn store(&self, key: &str, module: &Module) -> Option<File> {
        let folder = self.folder.as_ref()?;
        sameworld_store::disk::make_folders(folder).ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(folder).ok()?;
        draft.write_all(&serde_json::to_vec(module).ok()?).ok()?;
        draft.persist(folder.join(key)).ok()
    }
}

impl Cache for ModuleCache {
    fn get(&self, key: &str) -> Option<Rc<Module>> {
        self.memory.get(key).or_else(|| {
            let module =
                Rc::new(serde_json::from_slice(&fs::read(self.folder.as_ref()?.join(key)).ok()?).ok()?);
            self.remember(key, &module);
            Some(module)
        })
    }

    fn put(&self, key: &str, module: &Rc<Module>) {
        self.remember(key, module);
        self.store(key, module);
    }
}
