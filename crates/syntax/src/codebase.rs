//! The files of one tree, parsed on demand.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use sameworld_base::Result;
use sameworld_base::text::digest;

use crate::files::{Files, Grafted};
use crate::model::Module;
use crate::packages::Packages;
use crate::{extract, languages};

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

/// The files of one tree, and the modules and packages found in them so far.
pub struct Codebase {
    pub files: Rc<dyn Files>,
    cache: Rc<dyn Cache>,
    modules: RefCell<BTreeMap<String, Rc<Module>>>,
    texts: RefCell<BTreeMap<String, String>>,
    pub(crate) packages: Rc<OnceCell<Packages>>,
    memos: RefCell<Vec<Rc<dyn Any>>>,
}

impl Codebase {
    pub fn new(files: Rc<dyn Files>, cache: Rc<dyn Cache>) -> Self {
        let (modules, texts, packages, memos) = Default::default();
        Self { files, cache, modules, texts, packages, memos }
    }

    /// These files, but with `path` as `other` has it, and none parsed yet. Nothing is copied.
    pub fn with_file_of(&self, other: &Self, path: &str) -> Self {
        let files =
            Grafted { base: Rc::clone(&self.files), path: path.to_owned(), from: Rc::clone(&other.files) };
        let packages = if Packages::may_rest_on(path) { Rc::default() } else { Rc::clone(&self.packages) };
        Self { packages, ..Self::new(Rc::new(files), Rc::clone(&self.cache)) }
    }

    /// The files on whose parsing any answer so far depended.
    pub fn parsed(&self) -> Vec<String> {
        self.modules.borrow().keys().cloned().collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.has(path)
    }

    /// `None` for a file that is absent, or is in no language known here.
    pub fn module(&self, path: &str) -> Result<Option<Rc<Module>>> {
        if let Some(module) = self.modules.get(path) {
            return Ok(Some(module));
        }
        let Some(language) = languages::of(path) else { return Ok(None) };
        let Some(text) = self.files.read(path)? else { return Ok(None) };
        let key = digest(&[&format!("{} {}\n", extract::VERSION, language.spec().name), &text]);
        let module = self.cache.get(&key).unwrap_or_else(|| {
            let module = Rc::new(extract::module(language, &text));
            self.cache.put(&key, &module);
            module
        });
        self.modules.put(path, &module);
        Ok(Some(module))
    }

    /// Empty where [`Self::module`] gives none.
    pub fn module_or_empty(&self, path: &str) -> Result<Rc<Module>> {
        Ok(self.module(path)?.unwrap_or_default())
    }

    /// Empty for a file that is absent.
    pub fn text(&self, path: &str) -> Result<String> {
        Ok(self.files.read(path)?.unwrap_or_default())
    }

    /// False only if the file's text lacks `word`, which is much cheaper to learn than its module.
    pub fn may_contain(&self, path: &str, word: &str) -> Result<bool> {
        if !self.texts.borrow().contains_key(path) {
            self.texts.borrow_mut().insert(path.to_owned(), self.text(path)?);
        }
        Ok(self.texts.borrow().get(path).is_some_and(|text| text.contains(word)))
    }

    /// What a language learns about the whole tree. There is one of each type, which is made when first asked for.
    pub(crate) fn memo<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        if let Some(known) = self.memos.borrow().iter().find_map(|memo| Rc::clone(memo).downcast().ok()) {
            return Ok(known);
        }
        let made = Rc::new(make()?);
        self.memos.borrow_mut().push(made.clone());
        Ok(made)
    }

    /// The paths under `folder`, which is empty or ends with a slash.
    pub(crate) fn under<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a String> {
        self.files.paths_from(folder).take_while(move |path| path.starts_with(folder))
    }
}
