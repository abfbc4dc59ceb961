//! What `init` remembers. It lies beside the store, so that deleting a broken store does not lose it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::{Error, ErrorCode, Result};
use sameworld_hosts::Host;
use serde::{Deserialize, Serialize};

use crate::change::{exists, read_if_present};

/// In git's common folder.
pub const FOLDER: &str = "sameworld-install";
pub const PROGRAM_LINK: &str = "program";
const FILE: &str = "record.json";
const FORMAT: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub program: String,
    pub hosts: BTreeSet<Host>,
    /// Paths are relative to `base` where they can be, so that the repository may move.
    files: BTreeMap<PathBuf, Before>,
    new_folders: BTreeSet<PathBuf>,
    #[serde(skip)]
    base: PathBuf,
}

/// A file before `init` touched it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    Absent,
    /// Taking our entries out gives it back.
    Present,
    /// Taking our entries out would leave it spelled differently.
    Text(String),
}

impl Record {
    pub fn path(common: &Path) -> PathBuf {
        common.join(FOLDER).join(FILE)
    }

    pub fn program_link(common: &Path) -> PathBuf {
        common.join(FOLDER).join(PROGRAM_LINK)
    }

    pub fn empty(common: &Path) -> Self {
        Self {
            format: FORMAT,
            program: String::new(),
            hosts: BTreeSet::new(),
            files: BTreeMap::new(),
            new_folders: BTreeSet::new(),
            base: common.parent().unwrap_or(common).to_owned(),
        }
    }

    pub fn load(common: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = Self::path(common);
        let Some(bytes) = read_if_present(&path)? else { return Ok(None) };
        let damaged = |cause| {
            Error::store(format!("{} is damaged: {cause}", path.display()))
                .hint("delete it, and run this again")
        };
        let Versioned { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if format > FORMAT {
            let message =
                format!("{} has format {format}, and this sameworld knows {FORMAT}", path.display());
            return Err(Error::new(ErrorCode::StoreTooNew, message).hint("upgrade sameworld"));
        }
        Ok(Some(Self { base: Self::empty(common).base, ..serde_json::from_slice(&bytes).map_err(damaged)? }))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        serde_json::to_vec_pretty(self).map_err(|cause| Error::system("write the record", cause))
    }

    pub fn before(&self, path: &Path) -> Option<&Before> {
        self.files.get(self.key(path))
    }

    pub fn remember(&mut self, path: &Path, before: Before) {
        self.files.insert(self.key(path).to_owned(), before);
        self.remember_folders_of(path);
    }

    pub fn remember_folders_of(&mut self, path: &Path) {
        for folder in path.ancestors().skip(1).take_while(|folder| !exists(folder)) {
            self.new_folders.insert(self.key(folder).to_owned());
        }
    }

    /// Worktrees come and go.
    pub fn forget_what_is_gone(&mut self) {
        let is_there = |path: &Path| exists(&self.base.join(path));
        self.files.retain(|file, _| file.parent().is_some_and(is_there));
        self.new_folders.retain(|folder| is_there(folder));
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.files.keys().map(|file| self.base.join(file))
    }

    pub fn new_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.new_folders.iter().map(|folder| self.base.join(folder))
    }

    fn key<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.base).unwrap_or(path)
    }
}
