//! The files of one tree, parsed on demand.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use sameworld_core::Result;
use sameworld_core::text::digest;

use crate::extract;
use crate::model::{Language, Module};
use crate::resolve::Packages;

pub use crate::extract::SOURCE_BYTES;

/// The regular files of a tree.
pub trait Files {
    fn paths(&self) -> &BTreeSet<String>;
    /// A long file may be cut anywhere past the largest size that its reader accepts.
    fn read(&self, path: &str) -> Result<Option<String>>;
}

/// Keeps parsed modules by the hash of their text. Losing one only costs time.
pub trait Cache {
    fn get(&self, key: &str) -> Option<Rc<Module>>;
    fn put(&self, key: &str, module: &Rc<Module>);
}

impl Cache for RefCell<BTreeMap<String, Rc<Module>>> {
    fn get(&self, key: &str) -> Option<Rc<Module>> {
        self.borrow().get(key).cloned()
    }

    fn put(&self, key: &str, module: &Rc<Module>) {
        self.borrow_mut().insert(key.to_owned(), Rc::clone(module));
    }
}

pub struct Codebase {
    pub files: Rc<dyn Files>,
    cache: Rc<dyn Cache>,
    modules: RefCell<BTreeMap<String, Rc<Module>>>,
    texts: RefCell<BTreeMap<String, String>>,
    pub(crate) packages: OnceCell<Packages>,
}

impl Codebase {
    pub fn new(files: Rc<dyn Files>, cache: Rc<dyn Cache>) -> Self {
        Self {
            files,
            cache,
            modules: RefCell::default(),
            texts: RefCell::default(),
            packages: OnceCell::new(),
        }
    }

    /// Whether any answer so far depended on parsing `path`.
    pub fn has_parsed(&self, path: &str) -> bool {
        self.modules.borrow().contains_key(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.paths().contains(path)
    }

    /// `None` for a file that is absent, or is in no language known here.
    pub fn module(&self, path: &str) -> Result<Option<Rc<Module>>> {
        if let Some(module) = self.modules.get(path) {
            return Ok(Some(module));
        }
        let Some(language) = Language::of(path) else { return Ok(None) };
        let Some(text) = self.files.read(path)? else { return Ok(None) };
        let key = digest(&[&format!("{} {language}\n", extract::VERSION), &text]);
        let module = self.cache.get(&key).unwrap_or_else(|| {
            let module = Rc::new(extract::module(language, &text));
            self.cache.put(&key, &module);
            module
        });
        self.modules.put(path, &module);
        Ok(Some(module))
    }

    /// False only if the file's text lacks `word`, which is much cheaper to learn than its module.
    pub(crate) fn may_contain(&self, path: &str, word: &str) -> Result<bool> {
        if !self.texts.borrow().contains_key(path) {
            self.texts.borrow_mut().insert(path.to_owned(), self.files.read(path)?.unwrap_or_default());
        }
        Ok(self.texts.borrow().get(path).is_some_and(|text| text.contains(word)))
    }

    /// The paths under `folder`, which is empty or ends with a slash.
    pub(crate) fn under<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a String> {
        self.files.paths().range(folder.to_owned()..).take_while(move |path| path.starts_with(folder))
    }
}

/// Files that are all in memory.
pub struct Texts(BTreeSet<String>, BTreeMap<String, String>);

impl FromIterator<(String, String)> for Texts {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(files: I) -> Self {
        let texts: BTreeMap<_, _> = files.into_iter().collect();
        Self(texts.keys().cloned().collect(), texts)
    }
}

impl Files for Texts {
    fn paths(&self) -> &BTreeSet<String> {
        &self.0
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(self.1.get(path).cloned())
    }
}
