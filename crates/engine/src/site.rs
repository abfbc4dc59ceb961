//! Finds the store and the policy file from a folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sameworld_core::names::Name;
use sameworld_core::pattern::Likeness;
use sameworld_core::{Error, Result, limits, policy, text};
use sameworld_git::{WorkTree, is_of_this_user};
use sameworld_store::{PostgresStore, SqliteStore, Store, Url, disk};

use crate::World;

pub const FOLDER_IN_GIT: &str = "sameworld";
const FOLDER_OUTSIDE_GIT: &str = ".sameworld";

/// Where the logs and their state are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Folder,
    Postgres(Url),
    Server(Url),
}

impl Location {
    fn of(store: &str) -> Result<Self> {
        let authority = store.split('/').next().unwrap_or_default();
        let lacks_scheme = authority
            .split_once(':')
            .is_some_and(|(_, rest)| rest.contains('@') || rest.parse::<u16>().is_ok());
        let has_scheme = ["http", "https", "postgres", "postgresql"].into_iter().any(|scheme| {
            let rest = store
                .get(..scheme.len())
                .filter(|it| it.eq_ignore_ascii_case(scheme))
                .and(store.get(scheme.len()..));
            rest.is_some_and(|rest| rest.starts_with(':') || rest.starts_with("//"))
        });
        match store.split_once("://") {
            None if lacks_scheme => Err(Error::input("the store looks like an address without its scheme")
                .hint("start it with http://, https:// or postgres://, or a folder's name with ./")),
            // A mistyped URL must not become a folder that is named after its password.
            None if !has_scheme && !store.contains("password=") => Ok(Self::Folder),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Url::new(store))),
            Some(("http" | "https", _)) => Ok(Self::Server(Url::new(store))),
            _ => Err(Error::input("a store is a folder, a postgres:// URL or a server's URL")
                .hint("check --store and SAMEWORLD_STORE")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Site {
    pub location: Location,
    /// The folder of the embedded store. With a URL, it holds only this machine's reports and caches.
    pub store: PathBuf,
    pub policy_file: Option<PathBuf>,
    /// Where the search began, if that found the store.
    searched_from: Option<PathBuf>,
}

impl Site {
    /// `folder` is absolute. `store` overrides the search.
    pub fn find(folder: &Path, store: Option<&Path>) -> Result<Self> {
        let policy_file = Self::policy_file_above(folder);
        let location = Location::of(&store.map(Path::to_string_lossy).unwrap_or_default())?;
        let store = store.filter(|_| location == Location::Folder);
        let searched_from = store.is_none().then(|| folder.to_owned());
        let store = match store {
            Some(store) => folder.join(store),
            None => match sameworld_git::common_dir(folder) {
                Some(git) => git.join(FOLDER_IN_GIT),
                None => {
                    let is_home = |above: &&Path| {
                        let store = above.join(FOLDER_OUTSIDE_GIT);
                        (store.is_dir() && !is_a_strangers(&store)) || Self::policy_file_in(above).is_some()
                    };
                    folder.ancestors().find(is_home).unwrap_or(folder).join(FOLDER_OUTSIDE_GIT)
                }
            },
        };
        Ok(Self { location, store, policy_file, searched_from })
    }

    pub fn policy_file_above(folder: &Path) -> Option<PathBuf> {
        folder.ancestors().find_map(Self::policy_file_in)
    }

    fn policy_file_in(folder: &Path) -> Option<PathBuf> {
        Some(folder.join(policy::FILE_NAME)).filter(|file| file.is_file() && !is_a_strangers(file))
    }

    /// The policy file, if the store was named and not found from it.
    pub(crate) fn policy_file_of_guest(&self) -> Option<String> {
        let is_named = self.location != Location::Folder || self.searched_from.is_none();
        Some(self.policy_file.as_ref().filter(|_| is_named)?.to_string_lossy().into_owned())
    }

    /// The same store, under the policy file of another place.
    pub fn with_policy_file(self, policy_file: Option<PathBuf>) -> Self {
        Self { policy_file, ..self }
    }

    /// A store that the search found must not be one that a stranger has laid in its way.
    fn require_trusted(&self) -> Result<()> {
        let is_own = fs::symlink_metadata(&self.store).is_ok_and(|found| is_of_this_user(&found));
        let Some(folder) = self.searched_from.as_deref().filter(|_| !is_own) else { return Ok(()) };
        if is_a_strangers(&self.store) {
            let error = Error::not_permitted(format!("{} belongs to another user", self.store.display()));
            return Err(error.hint("work in a folder of your own, or name a store with --store"));
        }
        sameworld_git::require_trusted(folder)
    }

    /// Holds a file for each host that has called a hook.
    pub fn hooks_folder(&self) -> PathBuf {
        self.store.join("hooks")
    }

    /// The folder that the store belongs to, which is the same from every worktree and every node of a run.
    pub fn home(&self) -> Option<PathBuf> {
        let above = self.store.parent()?;
        let home = if self.store.ends_with(FOLDER_OUTSIDE_GIT) {
            above
        } else if self.store.ends_with(".git/sameworld") {
            above.parent()?
        } else {
            self.policy_file.as_deref()?.parent()?
        };
        Some(home.to_owned())
    }

    pub fn open(&self, world: Name) -> Result<World> {
        Ok(World::new(self.open_store()?, world).at(self))
    }

    /// A connection of its own.
    pub fn open_store(&self) -> Result<Box<dyn Store>> {
        match &self.location {
            Location::Folder => {
                self.require_trusted()?;
                self.require_no_near_store()?;
                self.require_no_store_from_before_git()?;
                Ok(Box::new(SqliteStore::open(&self.store)?))
            }
            Location::Postgres(url) => {
                disk::protect_store(&self.store);
                Ok(Box::new(PostgresStore::open(url)?))
            }
            Location::Server(url) => {
                Err(Error::input(format!("this command cannot work through the server {url}"))
                    .hint("run it where the server runs, with the same --store as `serve` has"))
            }
        }
    }

    /// A mistyped folder must not become a new store, with fresh budgets and effects.
    fn require_no_near_store(&self) -> Result<()> {
        let Some((above, name)) = self.store.parent().zip(self.store.file_name()) else { return Ok(()) };
        if self.searched_from.is_some() || self.store.exists() {
            return Ok(());
        }
        let is_near = |other: &fs::DirEntry| {
            other.file_name() != name
                && Likeness::Ending.holds(&other.file_name().to_string_lossy(), &name.to_string_lossy())
                && SqliteStore::exists(&other.path())
        };
        let beside = || fs::read_dir(above).ok()?.flatten().find(is_near).map(|near| near.path());
        let in_git = || {
            let usual = sameworld_git::common_dir(above)?.join(FOLDER_IN_GIT);
            Some(usual).filter(|it| {
                Likeness::Ending.holds(&name.to_string_lossy(), FOLDER_IN_GIT) && SqliteStore::exists(it)
            })
        };
        let Some(near) = beside().or_else(in_git) else { return Ok(()) };
        let hint = format!("did you mean {}? For a new store, make its folder first", near.display());
        Err(Error::not_found(format!("there is no store in {}", self.store.display())).hint(hint))
    }

    /// After `git init`, the search must not pass over the folder's store, with its budgets and effects.
    fn require_no_store_from_before_git(&self) -> Result<()> {
        let Some(folder) = &self.searched_from else { return Ok(()) };
        let is_begun = SqliteStore::exists(&self.store);
        // A command at the top may have begun git's store without a sight of a subfolder's.
        let beside_policy =
            self.policy_file.as_deref().and_then(Path::parent).filter(|it| !it.join(".git").exists());
        let Some(start) = (if is_begun { beside_policy } else { Some(folder.as_path()) }) else {
            return Ok(());
        };
        let Some(tree) = WorkTree::around(folder) else { return Ok(()) };
        let mut homes = Vec::from_iter(start.ancestors().take_while(|above| above.starts_with(&tree.top)));
        if is_begun {
            homes.truncate(1);
        } else if tree.common_dir.ends_with(".git") {
            homes.extend(tree.common_dir.parent());
        }
        let mut stores = homes.into_iter().map(|home| home.join(FOLDER_OUTSIDE_GIT));
        let Some(old) = stores.find(|old| SqliteStore::exists(old) && !is_a_strangers(old)) else {
            return Ok(());
        };
        let message =
            format!("{} holds a store, but in git the store is {}", old.display(), self.store.display());
        let (old, new) = (old.to_string_lossy(), self.store.to_string_lossy());
        let (old, new) = (text::shell_word(&old), text::shell_word(&new));
        let step = if is_begun {
            format!("give it up with `mv {old} {old}.old`")
        } else if self.store.exists() {
            format!("while nothing uses it, move it with `cp -Rp {old}/. {new} && rm -r {old}`")
        } else {
            format!("while nothing uses it, move it with `mv {old} {new}`")
        };
        Err(Error::input(message).hint(format!("{step}, or go on with SAMEWORLD_STORE={old}")))
    }

    /// For work whose events name checkouts and kept files, which mean nothing on another machine.
    pub fn require_folder(&self, what: &str) -> Result<()> {
        match &self.location {
            Location::Folder => Ok(()),
            Location::Postgres(url) | Location::Server(url) => {
                Err(Error::input(format!("{what} needs a store in a folder, and the store is {url}"))
                    .hint("leave out --store, and unset SAMEWORLD_STORE"))
            }
        }
    }

    fn lacks_store(&self) -> bool {
        self.location == Location::Folder && !SqliteStore::exists(&self.store)
    }

    /// A mistyped folder must not be backed up, exported or verified as an empty store.
    pub fn require_store(&self) -> Result<()> {
        if self.lacks_store() {
            self.require_no_store_from_before_git()?;
            let error = Error::not_found(format!("there is no store in {}", self.store.display()));
            return Err(error.hint("check the folder and --store"));
        }
        Ok(())
    }

    /// For a look that should leave nothing behind: a missing store reads as an empty one.
    pub fn open_without_creating(&self, world: Name) -> Result<World> {
        if !self.lacks_store() {
            return self.open(world);
        }
        self.require_no_store_from_before_git()?;
        Ok(World::new(Box::new(SqliteStore::in_memory()?), world).at(self))
    }
}

/// Whether another user has put `path` into a folder that anybody can write in, such as `/tmp`.
fn is_a_strangers(path: &Path) -> bool {
    const OPEN_TO_ALL: u32 = 0o1002;
    let Some(found) = fs::symlink_metadata(path).ok().filter(|found| !is_of_this_user(found)) else {
        return false;
    };
    let folder = path.parent().and_then(|folder| fs::metadata(folder).ok());
    folder.is_some_and(|folder| folder.mode() & OPEN_TO_ALL == OPEN_TO_ALL && folder.uid() != found.uid())
}

/// The text of a file that a person wrote. `-` is standard input.
pub fn read_document(path: &Path) -> Result<String> {
    read_up_to(path, limits::DOCUMENT_BYTES)
}

pub fn read_up_to(path: &Path, most_bytes: usize) -> Result<String> {
    let bytes = sameworld_git::read_input(path, most_bytes)
        .map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))?;
    text::decode_up_to(&path.to_string_lossy(), &bytes, most_bytes)
}
