//! Rust's tree of modules, and who may see a definition.

use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::model::{Definition, Visibility};
use crate::packages::folder_of;
use crate::resolve::{Lookup, Miss, Query, Resolver, Target, Viewer, outside};

/// The file of `mod name;` in `file`. `path` is `name` under the inline modules around it.
fn child_file(code: &Codebase, file: &str, path: &str) -> Option<String> {
    let path = path.replace("::", "/");
    let folders = [format!("{}/", file.trim_end_matches(".rs")), folder_of(file).to_owned()];
    let files = folders.map(|folder| [format!("{folder}{path}.rs"), format!("{folder}{path}/mod.rs")]);
    files.into_iter().flatten().find(|child| child != file && code.has(child))
}

/// The folder in which `file` is a module, and the key of its declaration.
fn declaration(file: &str) -> (&str, String) {
    let stem = file.trim_end_matches(".rs").trim_end_matches("/mod");
    let (folder, name) = stem.split_at(folder_of(stem).len());
    (folder, format!("{name}::"))
}

/// The file that declares `file` as its module.
fn parent_file(code: &Codebase, file: &str) -> Result<Option<String>> {
    let (folder, key) = declaration(file);
    let beside = ["mod.rs", "lib.rs", "main.rs"].map(|name| format!("{folder}{name}"));
    let above = format!("{}.rs", folder.trim_end_matches('/'));
    for parent in beside.into_iter().chain([above]).filter(|parent| parent != file) {
        if code.module(&parent)?.is_some_and(|it| it.definitions.contains_key(&key) || it.problem.is_some()) {
            return Ok(Some(parent));
        }
    }
    Ok(None)
}

/// The `mod` item that declares the file, the one that declares its parent, and so on.
pub fn declarations(code: &Codebase, path: &str) -> Result<Vec<Definition>> {
    let Some(parent) = parent_file(code, path)? else { return Ok(Vec::new()) };
    let mut found =
        Vec::from_iter(code.module_or_empty(&parent)?.definitions.get(&declaration(path).1).cloned());
    if folder_of(&parent).len() < folder_of(path).len() {
        found.extend(declarations(code, &parent)?);
    }
    Ok(found)
}

/// The module that the name stands for, if any.
pub fn module(resolver: &Resolver, query: Query, is_path: bool) -> Lookup<Option<Target>> {
    let Query { path, inner, name, .. } = query;
    let inline =
        |inner: &str| Target::Module { path: path.to_owned(), inner: inner.to_owned(), is_inside: false };
    Ok(Some(match name {
        "self" => inline(inner),
        "super" if !inner.is_empty() => inline(inner.rsplit_once("::").map_or("", |(outer, _)| outer)),
        "super" => outside(parent_file(resolver.code, path)?.ok_or(Miss::Unknown)?),
        "crate" => outside(crate_root(resolver, path)?),
        _ => {
            let key = resolver.language.join(inner, name);
            let declared = resolver.defined(path, &format!("{key}::"))?;
            declared
                .iter()
                .filter(|_| is_path)
                .try_for_each(|declared| resolver.require_visible(declared))?;
            match declared.map(|declared| declared.definition) {
                Some(declared) if declared.is_opaque => return Err(Miss::Unknown),
                Some(declared) if declared.is_open => {
                    outside(child_file(resolver.code, path, &key).ok_or(Miss::Unknown)?)
                }
                Some(_) => inline(&key),
                None => return Ok(None),
            }
        }
    }))
}

pub fn crate_root(resolver: &Resolver, path: &str) -> Lookup<String> {
    match parent_file(resolver.code, path)? {
        Some(parent) => resolver.counted(|| crate_root(resolver, &parent)),
        None => Ok(path.to_owned()),
    }
}

pub fn sees(resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
    let viewer = resolver.viewer.borrow().clone();
    match visibility {
        Visibility::Everywhere => Ok(true),
        Visibility::Module(inner) => is_within(resolver, &viewer, path, inner),
        Visibility::ParentOf(inner) if inner.is_empty() => parent_file(resolver.code, path)?
            .map_or(Ok(true), |parent| is_within(resolver, &viewer, &parent, "")),
        Visibility::ParentOf(inner) => {
            is_within(resolver, &viewer, path, inner.rsplit_once("::").map_or("", |(outer, _)| outer))
        }
        Visibility::Crate => {
            let (own, other) = (crate_root(resolver, path)?, crate_root(resolver, &viewer.path)?);
            let is_apart =
                !other.starts_with(folder_of(&own)) || other.ends_with("main.rs") || other.contains("/bin/");
            Ok(own == other || !own.ends_with("lib.rs") || !is_apart)
        }
    }
}

fn is_within(resolver: &Resolver, viewer: &Viewer, path: &str, inner: &str) -> Lookup<bool> {
    if viewer.path == path {
        return Ok(inner.is_empty() || format!("{}::", viewer.inner).starts_with(&format!("{inner}::")));
    }
    let Some(parent) = parent_file(resolver.code, &viewer.path)? else { return Ok(false) };
    resolver.counted(|| is_within(resolver, &Viewer { path: parent, inner: String::new() }, path, inner))
}
