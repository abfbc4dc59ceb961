//! The command that commits an agent's changes alone, and from a shared file only its lines.

use std::collections::BTreeMap;

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::text::{list, shell_word, short_digest};
use sameworld_core::work::{FileRecord, Mark, Party};
use sameworld_git::Entry;
use sameworld_ownership::authors::Authorship;
use sameworld_ownership::overwrite::without;
use sameworld_ownership::text::Text;
use sameworld_ownership::uncommitted::{Relation, UncommittedWork, WorkAction};

use super::commits::Candidate;
use super::discards::NAMED_FILES;
use crate::files::parses;
use crate::transaction::WorkspaceTxn;

/// An agent's share of a commit that is refused.
#[derive(Default)]
pub(super) struct OwnShare<'a> {
    /// Its files, each with whether it exists.
    pub whole: Vec<(&'a RepoPath, bool)>,
    parts: Vec<Part<'a>>,
    /// Files in which its lines cannot be told from another's. A commit without them may not work.
    pub entangled: Vec<&'a RepoPath>,
    /// Others' files that an agent has staged without naming them.
    pub swept: Vec<&'a RepoPath>,
    /// Files in which some of a person's lines come along.
    pub with_persons: Vec<&'a RepoPath>,
}

/// A file as it would be with only the agent's lines.
struct Part<'a> {
    path: &'a RepoPath,
    committed: Text,
    text: Text,
    blob: FileVersion,
}

impl WorkspaceTxn<'_, '_> {
    /// Adds what the agent has in a file that holds others' work too. The texts are committed, staged and on disk.
    /// Returns false if its lines cannot be taken alone.
    pub(super) fn add_part<'a>(
        &self,
        share: &mut OwnShare<'a>,
        entry: &'a Entry,
        (record, work): (&FileRecord, &UncommittedWork),
        [old, new, on_disk]: [&Text; 3],
    ) -> bool {
        let is_own = |party: &Party| work.owners.contains(&(party.clone(), Relation::Own));
        let marks: Vec<&Mark> = record.marks.iter().filter(|mark| mark.is_open()).collect();
        let (path, authorship) = (&entry.path, Authorship::trace(old, new, on_disk, &marks));
        let text = authorship.only(is_own);
        // Where the whole file could be committed, a person's lines may come along with those that they touch.
        let (is_entangled, is_free) =
            (authorship.is_entangled(is_own), work.objectors(WorkAction::Commit).is_empty());
        let parses = |text: &Text| self.lookups.ask(("parses", path, &text.version), |_| parses(path, text));
        let is_sound =
            text.version != old.version && (is_free || !is_entangled) && (parses(&text) || !parses(new));
        let Some(hash) = is_sound.then(|| self.lookups.store_blob(path, &text)).flatten() else {
            return false;
        };
        let mode = entry.committed.as_ref().map_or("100644", |version| &version.mode).to_owned();
        if is_entangled {
            share.with_persons.push(path);
        }
        share.parts.push(Part { path, committed: old.clone(), text, blob: FileVersion { mode, hash } });
        true
    }

    pub(super) fn own_commit(
        &self,
        commit: &Candidate,
        share: &OwnShare,
        blocked: &[UncommittedWork],
    ) -> String {
        let OwnShare { whole, parts, entangled, swept, with_persons } = share;
        let caveat = match with_persons.is_empty() {
            true => String::new(),
            false => format!(
                " In {}, that also takes lines of a person that cannot be left out.",
                list(with_persons, 8)
            ),
        };
        // The agent's own message is a part of its line, which stays out of the log.
        let own = whole.iter().map(|(path, _)| *path).chain(parts.iter().map(|part| part.path));
        let title = format!("-m {}", shell_word(&format!("Change {}", list(own, 2))));
        let (git, how) = (self.git(), if commit.amends { "--amend --no-edit" } else { &title });
        // git makes no partial commit during a merge.
        if whole.len() > NAMED_FILES || self.is_integrating() {
            let others = self.pathspecs(blocked.iter().map(|work| &work.path));
            return format!(
                "stage your files, then unstage theirs with `{git} reset -q -- {others}`, and go on without `-a`. \
                 If this is a rebase, it goes on only once their changes to tracked files are committed or set aside."
            );
        } else if !entangled.is_empty() {
            return format!(
                "your lines in {} cannot be committed without theirs, so leave the commit until their work is done.",
                list(entangled, 8)
            );
        }
        let present = whole.iter().filter(|(_, exists)| *exists || !parts.is_empty()).map(|(path, _)| *path);
        let add = Some(self.pathspecs(present))
            .filter(|files| !files.is_empty())
            .map_or_else(String::new, |files| format!("{git} add -- {files} && "));
        let unstage = match swept.len() {
            1..=NAMED_FILES => format!(" && {git} reset -q -- {}", self.pathspecs(swept.iter().copied())),
            _ => String::new(),
        };
        if parts.is_empty() {
            let files = self.pathspecs(whole.iter().map(|(path, _)| *path));
            return match whole.is_empty() {
                true => "none of it is yours so far, so leave it. If this line first edits files, run that part alone.".to_owned(),
                false => {
                    format!(
                        "commit your own changes alone: `{add}{git} commit {how} -- {files}{unstage}`.{caveat}"
                    )
                }
            };
        }
        let stage = String::from_iter(parts.iter().map(|part| self.stage(part.path, &part.blob) + " && "));
        let steps = format!("{git} reset -q && {add}{stage}{git} commit {how}");
        // The parts are made from the files as they are committed now, and would undo a later commit.
        let files = self.pathspecs(parts.iter().map(|part| part.path));
        let guard =
            commit.parent.map(|parent| format!("{git} diff --exit-code --stat {parent} HEAD -- {files} && "));
        format!(
            "commit your own lines alone: `{}{}{unstage}`.{caveat} If it only lists a file, that has a newer commit; try your commit again.",
            guard.unwrap_or_default(),
            self.around_staged_work(steps, commit, share)
        )
    }

    fn stage(&self, path: &RepoPath, FileVersion { mode, hash }: &FileVersion) -> String {
        let entry = shell_word(&format!("{mode},{hash},{}", self.name_for_git(path))).to_string();
        format!("{} update-index --add --cacheinfo {entry}", self.git())
    }

    /// `steps` run on an index of their own, since anybody may stage something meanwhile. The real one then takes in the commit.
    fn around_staged_work(&self, steps: String, commit: &Candidate, share: &OwnShare) -> String {
        let tree = self.judged_tree();
        let staged = |_: &_| tree.staged(commit.parent, None).unwrap_or_default();
        let staged = self.lookups.ask(("index", &tree.top, commit.parent), staged);
        let staged: BTreeMap<&RepoPath, &Entry> = staged.iter().map(|entry| (&entry.path, entry)).gather();
        let (mut plain, mut restaged) =
            (Vec::from_iter(share.whole.iter().map(|(path, _)| *path)), Vec::new());
        for part in &share.parts {
            match staged.get(&self.name_for_git(part.path)).and_then(|entry| entry.staged.as_ref()) {
                Some(version) => {
                    restaged.extend(self.with_part(part, version).map(|it| self.stage(part.path, &it)))
                }
                None => plain.push(part.path),
            }
        }
        let reset =
            (!plain.is_empty()).then(|| format!("{} reset -q -- {}", self.git(), self.pathspecs(plain)));
        let index = tree.git_dir.join(format!("sameworld-index-{}", short_digest(&[self.agent.as_str()])));
        let index = shell_word(&index.to_string_lossy()).to_string();
        let rest = String::from_iter(reset.into_iter().chain(restaged).map(|step| format!(" && {step}")));
        format!("(export GIT_INDEX_FILE={index}; {steps}) && rm {index}{rest}")
    }

    /// A staged version with the agent's lines in it too. `None` if those are in the way, and it stays as it is.
    fn with_part(&self, part: &Part, staged: &FileVersion) -> Option<FileVersion> {
        let text = without(&part.text, &part.committed, &self.lookups.checked_out(part.path, Some(staged)))?;
        let hash = self.lookups.store_blob(part.path, &text)?;
        Some(FileVersion { hash, mode: staged.mode.clone() })
    }
}
