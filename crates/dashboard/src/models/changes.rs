//! What an event or an attempt changed, with diffs where the texts can be had.

use std::path::PathBuf;

use sameworld_core::event::Body;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::state::facts::{Fact, Write};
use sameworld_core::work::Version;
use sameworld_workspace::patches::Patches;
use serde_json::{Value, json};

use super::{Reader, some};
use crate::limits;

pub(super) struct Change {
    /// As a finding would name it.
    pub subject: String,
    verb: &'static str,
    difference: Difference,
}

enum Difference {
    Texts(RepoPath, Version, Version),
    /// Of a file in a live checkout, which may be an ignored one.
    Observed {
        workspace: String,
        path: RepoPath,
        before: Version,
        after: Version,
    },
    Known(String),
}

impl From<&FileChange> for Change {
    fn from(file: &FileChange) -> Self {
        let hash = |version: &Option<FileVersion>| version.as_ref().map(|version| version.hash.to_string());
        let difference = Difference::Texts(file.path.clone(), hash(&file.before), hash(&file.after));
        Self { subject: format!("file:{}", file.path), verb: file.verb(), difference }
    }
}

impl From<&Write> for Change {
    fn from(Write { key, before, after }: &Write) -> Self {
        let side = |sign, fact: &Fact| fact.content().map(|value| format!("{sign}{}", value.preview()));
        let lines = Vec::from_iter(side('-', before).into_iter().chain(side('+', after)));
        let verb = match (before.exists, after.exists) {
            (_, false) => "deleted",
            (true, true) => "changed",
            (false, true) => "added",
        };
        Self { subject: format!("fact:{key}"), verb, difference: Difference::Known(lines.join("\n")) }
    }
}

pub(super) fn changes_in(body: &Body) -> Vec<Change> {
    match body {
        Body::Commit(commit) => {
            let files = commit.files().iter().map(Change::from);
            files.chain(commit.writes.iter().filter(|write| write.is_change()).map(Change::from)).collect()
        }
        Body::Probe(writes) => writes.iter().map(Change::from).collect(),
        Body::Change(change) => Vec::from_iter(change.files.iter().map(|file| Change {
            subject: format!("file:{}", file.path),
            verb: file.verb(),
            difference: Difference::Observed {
                workspace: change.workspace.clone(),
                path: file.path.clone(),
                before: file.before.clone(),
                after: file.after.clone(),
            },
        })),
        _ => Vec::new(),
    }
}

impl Reader<'_> {
    pub(super) fn patches(&self, git_dir: Option<PathBuf>) -> Option<Patches> {
        self.surroundings.as_ref().map(|surroundings| Patches::new(&surroundings.site.store, git_dir))
    }
}

pub(super) fn show(changes: Vec<Change>, mut patches: Option<&mut Patches>) -> Value {
    some(changes.into_iter().enumerate(), |(index, Change { subject, verb, difference })| {
        let patches = patches.as_mut().filter(|_| index < limits::PATCHED_FILES);
        let patch = match difference {
            Difference::Known(lines) => Some(lines),
            Difference::Texts(path, before, after) => {
                patches.and_then(|it| it.between(&path, &before, &after, limits::PATCH_LINES))
            }
            Difference::Observed { workspace, path, before, after } => patches
                .filter(|it| it.may_show(&workspace, &path))
                .and_then(|it| it.between(&path, &before, &after, limits::PATCH_LINES)),
        };
        json!({"subject": subject, "verb": verb, "patch": patch})
    })
}
