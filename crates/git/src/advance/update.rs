//! One working tree's part in a move: its drafts, its index and its files.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::{Error, Result};

use super::DRAFTS;
use super::files::{Change, Drafts, Kind, Stamp, Swaps};
use super::journal::path_of;
use super::locks::IndexLock;
use crate::git::{Git, entries};
use crate::sync::sync_each;
use crate::trees::SUBMODULE;
use crate::working::{FOR_A_COPIED_INDEX, copy_with_time};
use crate::{Repository, cannot, remove_folder};

/// What `git read-tree` says when it would lose work. The words of git's plumbing do not change.
const REFUSALS: [&str; 3] = ["not uptodate", "would be overwritten", "resolve your current index"];

const NEARLY_FULL_BYTES: u64 = 1 << 20;

pub(super) struct Update {
    pub repository: Repository,
    pub top: PathBuf,
    pub swaps: Swaps,
    drafts: Drafts,
    /// The two places where the drafts may be.
    draft_folders: [PathBuf; 2],
    /// In the git folder: the index as it was, and as it is to be.
    indexes: PathBuf,
    changes: Vec<Change>,
    /// The changed files and the index, from before git looked at them.
    seen: Seen,
}

#[derive(Default, PartialEq)]
struct Seen {
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// With its inode, since git replaces it.
    index: Option<(Stamp, u64)>,
}

impl Update {
    /// `name` is that of its folders for drafts.
    pub fn new(repository: Repository, top: PathBuf, name: &str) -> Self {
        let indexes = repository.git_dir.join(name);
        let draft_folders = [top.join(name), indexes.join("files")];
        Self {
            repository,
            top,
            swaps: Swaps::default(),
            drafts: Drafts::find(&draft_folders[0], &draft_folders[1]),
            draft_folders,
            indexes,
            changes: Vec::new(),
            seen: Seen::default(),
        }
    }

    fn index(&self) -> PathBuf {
        self.repository.git_dir.join("index")
    }

    fn old_index(&self) -> PathBuf {
        self.indexes.join("old")
    }

    fn new_index(&self) -> PathBuf {
        self.indexes.join("new")
    }

    /// git on the user's files and the new index.
    fn git(&self) -> Git {
        let git = Git::with_users_settings(&self.repository.git_dir).settings(FOR_A_COPIED_INDEX);
        git.settings(["submodule.recurse=false"]).work_tree(&self.top).index(&self.new_index())
    }

    fn look(&self, files: impl Iterator<Item = PathBuf>) -> Seen {
        let index = Stamp::of(&self.index()).zip(fs::metadata(self.index()).ok().map(|found| found.ino()));
        Seen { files: files.map(|file| (file.clone(), Stamp::of(&file))).collect(), index }
    }

    /// Writes the drafts. Returns why the working tree cannot follow without loss, if so.
    pub fn prepare(
        &mut self,
        old: &CommitId,
        new: &CommitId,
        changes: &[FileChange],
    ) -> Result<Option<String>> {
        let unfinished =
            ["--no-walk", "--ignore-missing", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "--"];
        if !self.repository.git().args(["rev-list"]).args(unfinished).bytes()?.is_empty() {
            return Ok(Some("a merge, a cherry-pick or a revert is not finished there".to_owned()));
        }
        self.seen = self.look(changes.iter().map(|change| self.top.join(path_of(&change.path))));
        fs::create_dir(&self.indexes).map_err(cannot("create", &self.indexes))?;
        self.drafts = Drafts::make(&self.draft_folders[0], &self.draft_folders[1])?;
        match self.seen.index {
            Some(_) => {
                copy_with_time(&self.index(), &self.new_index()).map_err(cannot("copy", &self.index()))?
            }
            None => self.git().args(["read-tree", "--empty"]).run()?,
        }
        copy_with_time(&self.new_index(), &self.old_index()).map_err(cannot("copy", &self.index()))?;

        let staged = self
            .git()
            .args(["diff-index", "--cached", "--name-status", "-z", "--no-renames", old, "--"])
            .bytes()?;
        let merge = || self.git().env("LC_ALL", "C").args(["read-tree", "-m", old, new]).run();
        // A file that was only touched reads as changed until the index is refreshed.
        if let Err(error) = merge().or_else(|_| self.refresh().and_then(|()| merge())) {
            return refusal(error).map(Some);
        }
        let staged = Vec::from_iter(entries(&staged));
        let (staged, _) = staged.as_chunks::<2>();
        let added =
            staged.iter().filter(|[letter, _]| letter == b"A").map(|[_, path]| RepoPath::from_bytes(path));
        if let Some(file) = displaced(&added.collect(), changes) {
            return Ok(Some(format!("the staged file {file} would be overwritten")));
        }
        // git accepts a staged file only if it is the new one already. What is in the working tree then stays.
        let staged: BTreeSet<_> = staged.iter().map(|[_, path]| *path).gather();
        let changes = changes.iter().filter(|change| !staged.contains(change.path.to_bytes().as_slice()));
        let outside = self.outside_of_sparse_checkout()?;
        self.changes = changes.map(|change| self.change(change, &outside)).collect();

        let in_the_way = |file: PathBuf| {
            let name = file.strip_prefix(&self.top).unwrap_or(&file).display();
            format!("the untracked or ignored file {name} would be overwritten")
        };
        // Before the drafts as well, since they may take long.
        if let Err(file) = Swaps::plan(&self.top, &self.changes, &self.drafts) {
            return Ok(Some(in_the_way(file)));
        }
        self.write_drafts()?;
        match Swaps::plan(&self.top, &self.changes, &self.drafts) {
            Ok(swaps) => self.swaps = swaps,
            Err(file) => return Ok(Some(in_the_way(file))),
        }
        Ok(None)
    }

    fn refresh(&self) -> Result<()> {
        self.git().args(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]).run()
    }

    /// Marks, in the new index, the files that a sparse checkout leaves out, and returns them.
    fn outside_of_sparse_checkout(&self) -> Result<BTreeSet<Vec<u8>>> {
        if self.git().args(["config", "--type=bool", "--default=false", "core.sparseCheckout"]).text()?
            != "true"
        {
            return Ok(BTreeSet::new());
        }
        // In an empty working tree, it has no file to remove.
        let elsewhere = self.indexes.join("tree");
        fs::create_dir(&elsewhere).map_err(cannot("create", &elsewhere))?;
        self.git().work_tree(&elsewhere).args(["sparse-checkout", "reapply"]).run()?;
        let listing = self.git().work_tree(&elsewhere).args(["ls-files", "-z", "-t"]).bytes()?;
        Ok(entries(&listing).filter_map(|entry| entry.strip_prefix(b"S ")).map(<[u8]>::to_vec).collect())
    }

    fn change(&self, change: &FileChange, outside: &BTreeSet<Vec<u8>>) -> Change {
        let kind = |version: &Option<FileVersion>| match version {
            None => Kind::Absent,
            Some(version) if version.mode == SUBMODULE => Kind::Submodule,
            Some(_) => Kind::File,
        };
        let is_left_out = outside.contains(&change.path.to_bytes())
            && Stamp::of(&self.top.join(path_of(&change.path))).is_none();
        let becomes = if is_left_out { Kind::Absent } else { kind(&change.after) };
        Change { path: change.path.clone(), was: kind(&change.before), becomes }
    }

    /// With the drafts as its working tree, git takes the attributes from the new index.
    fn write_drafts(&self) -> Result<()> {
        let written = self.changes.iter().filter(|change| change.becomes != Kind::Absent);
        // A filter may be a script of the project, named from its top.
        let filters = self.git().configured(r"^filter\..*\.(smudge|process)$")?;
        let at_top = filters.iter().filter(|(_, command)| !command.is_empty());
        let at_top = at_top.map(|(key, command)| format!(r#"{key}=cd "$SAMEWORLD_TOP" && {command}"#));
        let git =
            self.git().env("SAMEWORLD_TOP", &self.top).settings(at_top).settings(["core.fsmonitor=false"]);
        let git = git.work_tree(&self.drafts.new_files());
        let git = git.args(["checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"]);
        git.paths(written.map(|change| change.path.to_bytes())).run().map_err(|error| {
            // git does not say why it could not write a file.
            match rustix::fs::statvfs(&self.top) {
                Ok(disk) if disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES => Error::system(
                    format!("write the new files in {}", self.top.display()),
                    "its disk is full",
                )
                .hint("free some space, and land again"),
                _ => error,
            }
        })
    }

    pub fn lock(&self) -> Result<()> {
        IndexLock::of(&self.repository).take(&self.indexes)
    }

    /// Whether all that [`Self::prepare`] found still holds.
    pub fn is_as_prepared(&self, reference: &str) -> Result<bool> {
        Ok(self.repository.target_of("HEAD")?.is_some_and(|branch| branch == reference)
            && Swaps::plan(&self.top, &self.changes, &self.drafts).is_ok_and(|swaps| swaps == self.swaps)
            && self.look(self.seen.files.iter().map(|(file, _)| file.clone())) == self.seen)
    }

    /// False if somebody has saved one of the files meanwhile.
    pub fn apply(&self) -> Result<bool> {
        if !self.swaps.apply(&self.top, &self.drafts)? {
            return Ok(false);
        }
        // Without the times of the new files the index is right too, and git takes longer over it.
        let _ = self.refresh();
        sync_each(&[self.new_index()])?;
        self.put_in_place(&self.new_index())?;
        Ok(self.swaps.removed_only_the_planned(&self.drafts))
    }

    fn put_in_place(&self, index: &Path) -> Result<()> {
        fs::rename(index, self.index()).map_err(cannot("replace", &self.index()))?;
        sync_each(std::slice::from_ref(&self.repository.git_dir))
    }

    /// Takes back as much as was applied, unless the user has gone on from there.
    pub fn take_back(&self, old: &CommitId, new: &CommitId) -> Result<()> {
        let has_new_index = self.old_index().exists() && !self.new_index().exists();
        if IndexLock::of(&self.repository).is_held() {
            if has_new_index {
                self.put_in_place(&self.old_index())?;
            }
            // Somebody has cleaned the old files away. They were as the index has them.
            if !self.drafts.exists() {
                let (missing, git) =
                    (self.swaps.remove_new_files(&self.top)?, || self.git().index(&self.index()));
                let tracked = git().args(["ls-files", "-z"]).bytes()?;
                let paths = entries(&tracked).filter(|path| missing.contains(*path));
                return git().args(["checkout-index", "-z", "--stdin"]).paths(paths).run();
            }
        } else if self.repository.tip("HEAD")?.as_ref() != Some(old) {
            return Ok(());
        } else if has_new_index {
            // Somebody removed the lock, and may have staged other files since.
            let git = self.git().index(&self.index()).settings(["core.fsync=index"]).env("LC_ALL", "C");
            if let Err(error) = git.args(["read-tree", "-m", "-i", new, old]).run() {
                return refusal(error).map(drop);
            }
        }
        self.swaps.take_back(&self.top, &self.drafts)
    }

    /// Releases the lock, and removes all drafts, also those that the git of a killed lander wrote late.
    pub fn clean_up(&self) -> Result<()> {
        IndexLock::of(&self.repository).release()?;
        for folder in [&self.top, &self.repository.git_dir] {
            for entry in fs::read_dir(folder).map_err(cannot("read", folder))?.flatten() {
                if entry.file_name().as_encoded_bytes().starts_with(DRAFTS.as_bytes()) {
                    remove_folder(&entry.path())?;
                }
            }
            sync_each(std::slice::from_ref(folder))?;
        }
        Ok(())
    }
}

/// A file of `added` whose place `changes` need for a folder, or whose folder's place for a file. git would drop it.
fn displaced(added: &BTreeSet<RepoPath>, changes: &[FileChange]) -> Option<RepoPath> {
    let folders = |path: &RepoPath| {
        Vec::from_iter(path.as_str().match_indices('/').map(|(end, _)| RepoPath::from(&path.as_str()[..end])))
    };
    let written: BTreeSet<_> = changes.iter().filter(|it| it.after.is_some()).map(|it| &it.path).gather();
    let below_a_file = added.iter().find(|file| folders(file).iter().any(|folder| written.contains(folder)));
    below_a_file
        .cloned()
        .or_else(|| written.into_iter().flat_map(folders).find(|folder| added.contains(folder)))
}

/// The reason in plain words, if `error` is its refusal to lose work.
fn refusal(error: Error) -> Result<String> {
    match error.message.split_once(": ") {
        Some((_, why)) if REFUSALS.iter().any(|words| why.contains(words)) => {
            Ok(match why.split_once('\'').and_then(|(_, rest)| rest.rsplit_once('\'')) {
                Some((file, _)) => format!("{file} has uncommitted changes there"),
                None => "a conflict is not settled there".to_owned(),
            })
        }
        _ => Err(error),
    }
}
