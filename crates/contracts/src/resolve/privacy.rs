//! Rust's tree of modules, and who may see a definition.

use super::locate::folder_of;
use super::{Found, Lookup, Miss, Resolver, Target, outside};
use crate::model::Visibility;

/// The code whose reference is being followed.
#[derive(Clone, Default)]
pub struct Viewer {
    pub path: String,
    /// Its inline module.
    pub inner: String,
}

impl Resolver<'_> {
    pub(super) fn rust_module(
        &self,
        path: &str,
        inner: &str,
        name: &str,
        is_path: bool,
    ) -> Lookup<Option<Target>> {
        let inline =
            |inner: &str| Target::Module { path: path.to_owned(), inner: inner.to_owned(), is_inside: false };
        Ok(Some(match name {
            "self" => inline(inner),
            "super" if !inner.is_empty() => inline(inner.rsplit_once("::").map_or("", |(outer, _)| outer)),
            "super" => outside(self.code.rust_parent(path)?.ok_or(Miss::Unknown)?),
            "crate" => outside(self.crate_root(path)?),
            _ => {
                let key = self.language.join(inner, name);
                let declared = self.defined(path, &format!("{key}::"))?;
                declared.iter().filter(|_| is_path).try_for_each(|declared| self.require_sight(declared))?;
                match declared.map(|declared| declared.definition) {
                    Some(declared) if declared.is_opaque => return Err(Miss::Unknown),
                    Some(declared) if declared.is_open => {
                        outside(self.code.rust_child(path, &key).ok_or(Miss::Unknown)?)
                    }
                    Some(_) => inline(&key),
                    None => return Ok(None),
                }
            }
        }))
    }

    pub(super) fn crate_root(&self, path: &str) -> Lookup<String> {
        match self.code.rust_parent(path)? {
            Some(parent) => self.counted(|| self.crate_root(&parent)),
            None => Ok(path.to_owned()),
        }
    }

    pub(super) fn require_sight(&self, found: &Found) -> Lookup<()> {
        match self.sees(&found.path, &found.definition.visibility)? {
            true => Ok(()),
            false => Err(Miss::Hidden { path: found.path.clone(), name: found.name.clone() }),
        }
    }

    /// Whether code at the top of `from` may set a field that `path` defines.
    pub fn sees_from(&self, from: &str, path: &str, visibility: &Visibility) -> Lookup<bool> {
        // Within one file, the inline module of the literal is not known here.
        self.viewer.replace(Viewer { path: from.to_owned(), inner: String::new() });
        Ok(from == path || self.sees(path, visibility)?)
    }

    /// False only if the viewer is certainly outside what `visibility` in the file `path` allows.
    pub(super) fn sees(&self, path: &str, visibility: &Visibility) -> Lookup<bool> {
        let viewer = self.viewer.borrow().clone();
        match visibility {
            Visibility::Everywhere => Ok(true),
            _ if self.language.is_script() => Ok(viewer.path == path),
            Visibility::Module(inner) => self.is_within(&viewer, path, inner),
            Visibility::ParentOf(inner) if inner.is_empty() => {
                self.code.rust_parent(path)?.map_or(Ok(true), |parent| self.is_within(&viewer, &parent, ""))
            }
            Visibility::ParentOf(inner) => {
                self.is_within(&viewer, path, inner.rsplit_once("::").map_or("", |(outer, _)| outer))
            }
            Visibility::Crate => {
                let (own, other) = (self.crate_root(path)?, self.crate_root(&viewer.path)?);
                let is_apart = !other.starts_with(folder_of(&own))
                    || other.ends_with("main.rs")
                    || other.contains("/bin/");
                Ok(own == other || !own.ends_with("lib.rs") || !is_apart)
            }
        }
    }

    fn is_within(&self, viewer: &Viewer, path: &str, inner: &str) -> Lookup<bool> {
        if viewer.path == path {
            return Ok(inner.is_empty() || format!("{}::", viewer.inner).starts_with(&format!("{inner}::")));
        }
        let Some(parent) = self.code.rust_parent(&viewer.path)? else { return Ok(false) };
        self.counted(|| self.is_within(&Viewer { path: parent, inner: String::new() }, path, inner))
    }
}
