//! Commands that would discard or stash another party's uncommitted work.

use std::collections::BTreeSet;

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::files::RepoPath;
use sameworld_core::resource::Resource;
use sameworld_core::text::{list, shell_word};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{FileRecord, Party, Presence};
use sameworld_core::{Result, limits};
use sameworld_git::{Entry, WorkTree};
use sameworld_ownership::overwrite::has_own_lines;
use sameworld_ownership::select::Selection;
use sameworld_ownership::text::{self, Text};
use sameworld_ownership::uncommitted::{Relation, UncommittedWork, WorkAction};

use super::predictions::{Reach, Removal};
use super::staging::{Staged, Staging};
use crate::transaction::WorkspaceTxn;

/// More would not fit a message, and the agent can name the rest itself.
pub const NAMED_FILES: usize = 40;

/// Paths from the top, as operands of a command. None reads as an option.
pub fn operands<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let word = |path: &RepoPath| {
        format!("{}{}", if path.as_str().starts_with('-') { "./" } else { "" }, shell_word(path.as_str()))
    };
    let words: Vec<_> = paths.into_iter().map(word).collect();
    let more = if words.len() > NAMED_FILES { " …" } else { "" };
    format!("{}{more}", words[..words.len().min(NAMED_FILES)].join(" "))
}

/// The same for git, which would read `[` or `*` in a name as a pattern.
pub fn pathspecs<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    let literal =
        |path: &RepoPath| match path.as_str().contains(['*', '?', '[']) || path.as_str().starts_with(':') {
            true => format!(":(literal){path}").as_str().into(),
            false => path.clone(),
        };
    operands(&paths.into_iter().map(literal).collect::<Vec<RepoPath>>())
}

impl WorkspaceTxn<'_, '_> {
    pub(super) fn has_foreign_marks(&self, record: &FileRecord) -> bool {
        record.marks.iter().any(|mark| mark.is_open() && !mark.by.is(self.agent))
    }

    pub(super) fn judge_removal(&mut self, take: &Removal, all: &[Entry]) -> Result<Option<Finding>> {
        let (mut blocked, mut own, mut diff) = (Vec::new(), Vec::new(), None);
        let (mut taking, mut taken) = (take.taking, Vec::from_iter(all));
        taken.sort_on(|entry| entry.is_hidden);
        for entry in taken {
            let record = self.state().file(&self.checkout.id, &entry.path)?.unwrap_or_default();
            if !self.has_foreign_marks(&record) {
                own.extend(record.has_open_marks().then_some(&entry.path));
                continue;
            }
            let file = self.checkout.recorded_text(&entry.path, &record);
            let text_of = |version: &Option<_>| self.lookups.text_of(&entry.path, &record, version.as_ref());
            let (old, new) = match take.reach {
                Reach::Unstaged => (text_of(&entry.staged), file.clone()),
                Reach::Staged => (text_of(&entry.committed), text_of(&entry.staged)),
                _ => (text_of(&entry.committed), file.clone()),
            };
            let owners = self.owners(&record, &old, &new, &file)?;
            let is_chosen = take.files.names(&entry.path);
            let work = UncommittedWork {
                path: entry.path.clone(),
                owners,
                is_chosen,
                is_known: true,
                is_setup_file: self.checkout.is_setup_file(&entry.path),
            };
            // git resets a hidden change without stashing it, so that never comes back.
            if entry.is_hidden && !work.objectors(WorkAction::Discard).is_empty() {
                taking = WorkAction::Discard;
            }
            // What a merge left is in its commits, but a resolution by hand is in none.
            if !take.stashes
                && (entry.is_unmerged || self.is_integrating())
                && let Some(merged) =
                    self.lookups.ask(("merged", &entry.path), |tree| tree.as_merged(&entry.path))
            {
                let merged = text_of(&Some(merged));
                let by_hand =
                    UncommittedWork { owners: self.owners(&record, &merged, &file, &file)?, ..work.clone() };
                if !by_hand.objectors(WorkAction::Discard).is_empty() {
                    taking = WorkAction::Discard;
                    diff.get_or_insert_with(|| short_diff(&entry.path, &merged, &file));
                    blocked.push(by_hand);
                    continue;
                }
            }
            // A conflict with a stash entry has lines that are in no commit.
            let has_stash = || self.lookups.ask("has stash", |tree| tree.commit_of("refs/stash").is_some());
            let is_of_merge = entry.is_unmerged && (self.is_integrating() || !has_stash());
            match work.objectors(if is_of_merge { WorkAction::Disturb } else { taking }).is_empty() {
                true => own.extend(work.has_own().then_some(&entry.path)),
                false => {
                    diff.get_or_insert_with(|| short_diff(&entry.path, &old, &new));
                    blocked.push(work);
                }
            }
        }
        let verb = if take.stashes && taking != WorkAction::Discard { "stash" } else { "discard" };
        let Some(finding) = foreign_work(&format!("`{}` would {verb}", take.command), &blocked, taking)
        else {
            return Ok(None);
        };
        let instead = match take.command == "git rebase" && !take.stashes {
            true => self.instead_of_abort(all, &blocked),
            false => self.instead(take, taking, &own, &blocked),
        };
        let fix = format!("{instead} {}", self.way_out(&blocked, taking));
        Ok(Some(Finding { fix, detail: diff, ..finding }))
    }

    /// Staging or unstaging replaces what the index holds, which may be the only copy of a person's lines.
    pub(super) fn judge_restaging(&self, files: &Selection, staging: &Staging) -> Result<Option<Finding>> {
        let mut blocked = Vec::new();
        for (path, Staged { entry, is_named }) in &staging.files {
            let is_in_index_alone =
                is_named.is_none() && entry.is_modified && entry.staged != entry.committed;
            if !is_in_index_alone || entry.is_unmerged || !files.covers(path) || files.names(path) {
                continue;
            }
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            // Where the file is as it was committed, nothing tells who staged those lines.
            let is_persons = !record.has_open_marks() || record.has_persons_work();
            let text_of = |version: &Option<_>| self.lookups.text_of(path, &record, version.as_ref());
            if is_persons
                && record.is_swept.is_none()
                && has_own_lines(
                    &text_of(&entry.staged),
                    &text_of(&entry.committed),
                    &self.checkout.recorded_text(path, &record),
                )
            {
                blocked.push(path);
            }
        }
        let Some(first) = blocked.first() else { return Ok(None) };
        let message =
            format!("this would drop lines that a person has only in git's index, in {}", list(&blocked, 8));
        let fix = format!(
            "name your own files in the command. If you do mean {}, name each of them",
            operands(blocked.iter().copied())
        );
        let finding = Finding::new(Code::ForeignWork, Resource::File((*first).clone()), message, fix);
        Ok(Some(Finding { by: Some(Party::person().name()), ..finding }))
    }

    /// `git reset --merge` keeps what is not staged, and the branch stays where it was until a rebase ends.
    fn instead_of_abort(&self, entries: &[Entry], blocked: &[UncommittedWork]) -> String {
        let is_blocked = |entry: &&Entry| blocked.iter().any(|work| work.path == entry.path);
        let is_staged = |entry: &Entry| entry.is_unmerged || entry.staged != entry.committed;
        let tree = self.judged_tree();
        let has_autostash = self.lookups.ask(("autostash", &tree.top), |_| tree.autostash().is_some());
        if has_autostash || entries.iter().filter(is_blocked).any(is_staged) {
            return "leave the rebase open, and say that it waits for that work.".to_owned();
        }
        let (git, branch) = (self.git(), self.lookups.of_refs(tree, "rebased", WorkTree::branch));
        format!(
            "to end the rebase and keep that work: `{git} reset --merge && {git} checkout {} && {git} rebase --quit`. \
             git stops there if the branch has another version of that file.",
            shell_word(&branch)
        )
    }

    fn instead(
        &self,
        take: &Removal,
        taking: WorkAction,
        own: &[&RepoPath],
        blocked: &[UncommittedWork],
    ) -> String {
        let (git, own) = (self.git(), (!own.is_empty()).then(|| self.pathspecs(own.iter().copied())));
        match own {
            _ if taking == WorkAction::Stash && blocked.iter().all(|work| work.objectors(WorkAction::Disturb).is_empty()) => {
                "use a scratch checkout (`git worktree add --detach \"$(mktemp -d)\" HEAD`), `--autostash`, or one line that \
                 ends with `; git stash pop`."
                    .to_owned()
            }
            _ if taking == WorkAction::Disturb && take.command != "git stash" => "wait until that work is committed.".to_owned(),
            _ if take.taking == WorkAction::Disturb && !take.stashes => {
                "leave it open, and say that it waits for that work.".to_owned()
            }
            own if take.stashes => format!(
                "for a clean baseline, use a scratch checkout: `git worktree add --detach \"$(mktemp -d)\" HEAD`.{}",
                own.map(|own| format!(" To stash only your own files: `{git} reset -q -- {own} && {git} stash push -u -- {own}`."))
                    .unwrap_or_default()
            ),
            Some(own) if matches!(take.reach, Reach::Untracked { .. }) => {
                format!("remove only your own files: `{git} clean -f -- {own}`.")
            }
            Some(own) if take.reach == Reach::All => format!("name only your own files: {own}."),
            Some(own) => {
                format!("discard only your own files: `{git} restore --staged --worktree -- {own}`.")
            }
            None if blocked.iter().any(UncommittedWork::has_own) => {
                "take back your own lines with an edit, and leave the rest.".to_owned()
            }
            None => "leave those files as they are.".to_owned(),
        }
    }

    /// For an agent that does mean those files.
    pub(super) fn way_out(&self, blocked: &[UncommittedWork], taking: WorkAction) -> String {
        let files = operands(blocked.iter().map(|work| &work.path));
        let release = format!(
            "`sameworld -C {} release {files}`",
            shell_word(&self.checkout.tree.top.to_string_lossy())
        );
        let has_left = |(_, relation): &(Party, Relation)| {
            matches!(relation, Relation::Own | Relation::Other(Presence::Left))
        };
        if blocked.iter().all(|work| work.yields_if_chosen(taking)) {
            format!("If you do mean {files}, name each of them in the command.")
        } else if blocked.iter().all(|work| work.owners.iter().all(has_left)) {
            format!("That session has ended; if you were asked to drop its work, run {release} first.")
        } else {
            format!("If that work is meant too, ask a person to run {release}.")
        }
    }

    /// git, in a form that takes paths from the top wherever the agent's shell is.
    pub(super) fn git(&self) -> String {
        format!("git -C {}", shell_word(&self.judged_tree().top.to_string_lossy()))
    }

    /// The checkout or the submodule that the judged step works in.
    pub(super) fn judged_tree(&self) -> &WorkTree {
        self.submodule.as_ref().map_or(&self.checkout.tree, |submodule| &submodule.tree)
    }

    pub(super) fn name_for_git(&self, path: &RepoPath) -> RepoPath {
        self.submodule.as_ref().map_or_else(|| path.clone(), |submodule| submodule.inner(path))
    }

    /// As operands of [`Self::git`].
    pub(super) fn pathspecs<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
        pathspecs(&Vec::from_iter(paths.into_iter().map(|path| self.name_for_git(path))))
    }
}

pub(super) fn short_diff(path: &RepoPath, old: &Text, new: &Text) -> String {
    let (diff, _) = text::show(path, old, new, &text::hunks(old, new), limits::SHOWN_DIFF_LINES / 2);
    format!("{path}\n{diff}").trim_end().to_owned()
}

/// One finding for all the files in the way, still without its next step.
pub(super) fn foreign_work(
    prediction: &str,
    blocked: &[UncommittedWork],
    taking: WorkAction,
) -> Option<Finding> {
    let owners: BTreeSet<&Party> = blocked.iter().flat_map(|work| work.objectors(taking)).gather();
    let share = |owner: &&Party| {
        let files = blocked.iter().filter(|work| work.objectors(taking).contains(owner));
        format!("{owner} in {}", list(files.map(|work| &work.path), 8))
    };
    let shares: Vec<String> = owners.iter().take(limits::FILE_ORIGINS).map(share).collect();
    let (first, message) =
        (blocked.first()?, format!("{prediction} uncommitted work of {}", shares.join(", and of ")));
    let by = first.objectors(taking).first().map(|owner| owner.name());
    Some(Finding { by, ..Finding::new(Code::ForeignWork, Resource::File(first.path.clone()), message, "") })
}
