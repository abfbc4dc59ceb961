//! Where the files of a code base come from.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::rc::Rc;

use sameworld_base::Result;
use sameworld_base::collections::Gather;

pub type Paths<'a> = Box<dyn Iterator<Item = &'a String> + 'a>;

/// The regular files of a tree.
pub trait Files {
    /// In order, without those that sort before `first`.
    fn paths_from(&self, first: &str) -> Paths<'_>;
    /// A long file may be cut anywhere past the largest size that its reader accepts.
    fn read(&self, path: &str) -> Result<Option<String>>;

    /// What only files with the same text share, if that is known without reading it.
    fn id(&self, _path: &str) -> Option<&str> {
        None
    }

    fn paths(&self) -> Paths<'_> {
        self.paths_from("")
    }

    fn has(&self, path: &str) -> bool {
        self.paths_from(path).next().is_some_and(|found| found == path)
    }
}

/// `first..`, in the form that a set or map of strings takes.
pub fn onward(first: &str) -> (Bound<&str>, Bound<&str>) {
    (Bound::Included(first), Bound::Unbounded)
}

/// Files that are all in memory.
pub struct Texts(BTreeMap<String, String>);

impl FromIterator<(String, String)> for Texts {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(files: I) -> Self {
        Self(files.into_iter().gather())
    }
}

impl Files for Texts {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        Box::new(self.0.range::<str, _>(onward(first)).map(|(path, _)| path))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(self.0.get(path).cloned())
    }
}

/// `base`, but with `path` as `from` has it or lacks it.
pub(crate) struct Grafted {
    pub base: Rc<dyn Files>,
    pub path: String,
    pub from: Rc<dyn Files>,
}

impl Files for Grafted {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        let own = &self.path;
        if first > own.as_str() {
            return self.base.paths_from(first);
        }
        let before = self.base.paths_from(first).take_while(move |path| *path < own);
        let after = self.base.paths_from(own).skip_while(move |path| *path == own);
        Box::new(before.chain(self.from.has(own).then_some(own)).chain(after))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        if path == self.path { self.from.read(path) } else { self.base.read(path) }
    }

    fn id(&self, path: &str) -> Option<&str> {
        if path == self.path { self.from.id(path) } else { self.base.id(path) }
    }
}
