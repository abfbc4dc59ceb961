//! Keeps secrets out of git: the files that hold them, and their values wherever those were copied.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sameworld_core::collections::Sort;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::resource::Resource;
use sameworld_core::secrets::{Secrets, is_hard_to_guess};
use sameworld_core::text::{list, shell_word};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::{Result, limits};
use sameworld_git::{WorkTree, read_bounded};
use sameworld_ownership::select::Selection;
use sameworld_ownership::uncommitted::is_hand_kept;
use sameworld_sandbox::{files_of_secrets, process, variables_of};

use super::commits::Candidate;
use super::staging::{Staged, Staging};
use crate::transaction::WorkspaceTxn;

const NAMED_FILES: usize = 8;

impl WorkspaceTxn<'_, '_> {
    /// Staging alone would put a `.env` or its like into git's objects, and into the next commit of anybody.
    pub(super) fn judge_swept_settings(&self, staging: &Staging) -> Result<Option<Finding>> {
        let mut swept = Vec::new();
        for (path, file) in &staging.files {
            // One that a command has made may be a copy.
            if file.entry.is_untracked
                && file.is_named == Some(false)
                && is_hand_kept(path)
                && !self.state().file(&self.checkout.id, path)?.unwrap_or_default().is_typed
            {
                swept.push(path.clone());
            }
        }
        Ok(self.staged_unnamed(&swept))
    }

    /// The same for `git add --force`, which takes ignored files too.
    pub(super) fn judge_forced_staging(&self, files: &Selection) -> Option<Finding> {
        let (tree, judged) = (&self.checkout.tree, self.judged_tree());
        let mut swept = Vec::from_iter(self.files_of_secrets().iter().filter_map(|file| tree.name_of(file)));
        swept.extend(files.roots().flat_map(|root| self.hand_kept_in(&root)));
        swept.sort_with(Ord::cmp);
        swept.dedup();
        swept.retain(|path| {
            files.covers(path)
                && !files.names(path)
                && tree.path_of(path).is_file()
                && !self.lookups.tracked_in(judged).contains(&self.name_for_git(path))
                && self.lookups.ignores(path)
        });
        self.staged_unnamed(&swept)
    }

    fn staged_unnamed(&self, swept: &[RepoPath]) -> Option<Finding> {
        let subject = Resource::File(swept.first()?.clone());
        let message = format!("this would stage {}, which may hold secrets", list(swept, NAMED_FILES));
        let spared =
            |path| shell_word(&format!(":(top,exclude,literal){}", self.name_for_git(path))).to_string();
        let others = Vec::from_iter(swept.iter().map(spared)).join(" ");
        let fix = format!("name your own files, or end that `git add` with `{others}`");
        Some(Finding::new(Code::ForeignWork, subject, message, fix))
    }

    fn files_of_secrets(&self) -> Vec<PathBuf> {
        let top = &self.judged_tree().top;
        self.lookups.ask(("files of secrets", top), |_| files_of_secrets(top))
    }

    /// Refuses a commit that holds a secret which its parent does not.
    pub(super) fn judge_secrets(&self, commit: &Candidate) -> Result<Option<Finding>> {
        // What a merge brings is in commits already.
        let is_integrating = self.is_integrating();
        let files = Vec::from_iter(commit.files.iter().filter(|it| !is_integrating || it.is_named.is_some()));
        let values = if files.is_empty() { BTreeMap::new() } else { self.secret_values(&files)? };
        if values.is_empty() {
            return Ok(None);
        }
        if let Some((_, name)) =
            values.iter().find(|(value, _)| commit.message.is_some_and(|it| it.contains(*value)))
        {
            let message = format!("this commit's message holds the value of a secret: {name}");
            return Ok(Some(Finding::new(
                Code::ForeignWork,
                "layer:history",
                message,
                "take the value out of the message",
            )));
        }
        let judged = self.judged_tree();
        let question = ("leaks", &judged.top, commit.parent, &files);
        let leaks =
            self.lookups.ask(question, |tree| leaks([tree, judged], commit.parent, &files, &values))?;
        let Some((first, _)) = leaks.first() else { return Ok(None) };
        let places = list(leaks.iter().map(|(path, name)| format!("{name} in {path}")), NAMED_FILES);
        let fix = format!(
            "take the value out and stage that, or leave the file out: `{} reset -q -- {}`, and commit without it. \
             If it is no secret, ask a person to commit it.",
            self.git(),
            self.pathspecs(leaks.iter().map(|(path, _)| path))
        );
        let message = format!("this would commit the value of a secret: {places}");
        Ok(Some(Finding::new(Code::ForeignWork, Resource::File(first.clone()), message, fix)))
    }

    /// Those that a commit of `files` must not hold, each with its name.
    fn secret_values(&self, files: &[&Staged]) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        let mut take = |secrets: &Secrets, takes_all: bool| {
            let telling = secrets.variables().filter(|(_, value)| takes_all || is_hard_to_guess(value));
            // Each line of a longer one is there too.
            let lines = telling.filter(|(_, value)| !value.contains('\n') && !value.starts_with("-----"));
            values.extend(lines.map(|(name, value)| (value.to_owned(), name.to_owned())));
        };
        take(&process::secrets_of_environment(), false);
        for source in self.files_of_secrets() {
            let name = self.checkout.tree.name_of(&source);
            let mut is_forced = false;
            if let Some(Staged { entry, .. }) = files.iter().find(|it| Some(&it.entry.path) == name.as_ref())
            {
                let record = self.state().file(&self.checkout.id, &entry.path)?.unwrap_or_default();
                is_forced = entry.committed.is_none() && self.lookups.ignores(&entry.path);
                // Such as the `.env.test` that the agent was asked for.
                if !is_forced
                    && !self.has_foreign_marks(&record)
                    && (record.is_typed || entry.committed.is_some())
                {
                    continue;
                }
            }
            take(&Secrets::default().with(variables_of(&[source])), is_forced);
        }
        Ok(values)
    }
}

/// Each of `files` that holds one of `values`, with the name of that. `judged` is `tree` or a submodule.
fn leaks(
    [tree, judged]: [&WorkTree; 2],
    parent: Option<&CommitId>,
    files: &[&Staged],
    values: &BTreeMap<String, String>,
) -> Result<Vec<(RepoPath, String)>> {
    let repository = judged.repository();
    let (mut blobs, mut public, mut leaks) = (repository.blobs()?, BTreeMap::new(), Vec::new());
    // Other users can read a command's arguments.
    let is_committed = |value: &str| {
        let search = repository.git().args(["grep", "-qF", "-f", "-"]).input(value.into());
        parent.is_some_and(|parent| search.args([parent.as_str(), "--"]).run().is_ok())
    };
    for Staged { entry, is_named } in files {
        let file = tree.path_of(&entry.path);
        let bytes = match (is_named, &entry.staged) {
            (Some(_), _) if file.is_symlink() => None,
            (Some(_), _) => read_bounded(&file, limits::KEPT_FILE_BYTES as usize).ok(),
            (None, Some(staged)) => blobs.find(&staged.hash, limits::KEPT_FILE_BYTES)?,
            (None, None) => None,
        };
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let mut held = values.iter().filter(|(value, _)| text.contains(value.as_str()));
        let new = held.find(|&(value, _)| !*public.entry(value).or_insert_with(|| is_committed(value)));
        leaks.extend(new.map(|(_, name)| (entry.path.clone(), name.clone())));
    }
    Ok(leaks)
}
