//! Between git's blobs and a checkout's files, which differ by filters, line ends and encodings.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, ChildStdout};

use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::ids::{BlobId, CommitId};
use sameworld_core::{Error, Result, slow_work};

use super::{WorkTree, real_path, version};
use crate::git::{Git, cannot, despite_writers};
use crate::sync::{sync, sync_name};
use crate::{Repository, replace};

/// Even the longest names then fit on a command line.
const PATHS_PER_CALL: usize = 200;
/// An LFS file that was never downloaded is its pointer on disk too, and a hook must not wait for a server.
const WITHOUT_DOWNLOADS: [&str; 2] = ["lfs.url=file:///dev/null", "lfs.skipDownloadErrors=true"];

impl WorkTree {
    /// Gives the regular file that git would check out at a path from a blob, up to a number of bytes. All calls
    /// share one git process. The attributes are those of `commit`, or else those on disk.
    pub fn file_reader(
        &self,
        commit: Option<CommitId>,
    ) -> impl FnMut(&RepoPath, &BlobId, u64) -> Result<Vec<u8>> + use<> {
        let (tree, mut running) = (self.clone(), None);
        move |path, blob, most_bytes| {
            let mut reader = running.take().map_or_else(|| Reader::start(&tree, commit.as_ref()), Ok)?;
            let content = reader.read(path, blob, most_bytes);
            // A filter that fails ends git.
            running = content.is_ok().then_some(reader);
            content.map_err(|cause| Error::system(format!("check out {path} from the blob {blob}"), cause))
        }
    }

    /// The blob that `git add` would make of these bytes at `path`.
    pub fn blob_of(&self, path: &RepoPath, bytes: &[u8]) -> Result<BlobId> {
        self.hasher(path, bytes)?.id()
    }

    /// The same, and that blob is written.
    pub fn store_blob(&self, path: &RepoPath, bytes: &[u8]) -> Result<BlobId> {
        self.hasher(path, bytes)?.args(["-w"]).id()
    }

    /// The same, into a repository [`Repository::for_snapshots`].
    pub fn store_blob_in(&self, snapshots: &Repository, path: &RepoPath, bytes: &[u8]) -> Result<BlobId> {
        self.hasher(path, bytes)?.env("GIT_OBJECT_DIRECTORY", snapshots.objects()).args(["-w"]).id()
    }

    /// The same for regular files as they are on disk, with few git processes.
    pub fn store_files(&self, paths: &[&RepoPath]) -> Result<Vec<BlobId>> {
        let mut blobs = Vec::new();
        for paths in paths.chunks(PATHS_PER_CALL) {
            let names = || paths.iter().map(|path| OsString::from_vec(path.to_bytes()));
            let listing =
                despite_writers(|| self.git()?.args(["hash-object", "-w", "--"]).args(names()).text())?;
            blobs.extend(listing.lines().map(BlobId::from));
        }
        Ok(blobs)
    }

    fn hasher(&self, path: &RepoPath, bytes: &[u8]) -> Result<Git> {
        let (tree, path) = self.holder(path);
        let git = tree.git()?.args(["hash-object", "--stdin", "--path"]);
        Ok(git.args([OsString::from_vec(path.to_bytes())]).input(bytes.to_vec()))
    }

    /// The file in `HEAD`. `None` also if git cannot tell.
    pub fn committed(&self, path: &RepoPath) -> Option<FileVersion> {
        self.version_in("HEAD", path)
    }

    /// The file as the merge that is under way left it, with its conflict markers.
    pub fn as_merged(&self, path: &RepoPath) -> Option<FileVersion> {
        self.version_in("AUTO_MERGE", path)
    }

    fn version_in(&self, revision: &str, path: &RepoPath) -> Option<FileVersion> {
        let (tree, path) = self.holder(path);
        let git = tree.git().ok()?.args(["ls-tree", "-z", revision, "--"]);
        let entry = git.args([OsString::from_vec(path.to_bytes())]).bytes().ok()?;
        match entry.splitn(4, |byte| b" \t".contains(byte)).collect::<Vec<_>>()[..] {
            [mode, b"blob", hash, _] => version(mode, hash),
            _ => None,
        }
    }

    /// Sets these entries of the index. `None` removes one.
    pub fn restage(&self, entries: &[(&RepoPath, Option<&FileVersion>)]) -> Result<()> {
        // git wants a hash of the right length also for a removal.
        let Some(any_blob) = entries.iter().find_map(|(_, version)| Some(&(*version)?.hash)) else {
            return Ok(());
        };
        let line = |(path, version): &(&RepoPath, Option<&FileVersion>)| {
            let (mode, hash) = version.map_or(("0", any_blob), |it| (&it.mode, &it.hash));
            [format!("{mode} {hash}\t").into_bytes(), path.to_bytes()].concat()
        };
        self.git()?.args(["update-index", "-z", "--index-info"]).paths(entries.iter().map(line)).run()
    }

    /// Makes `path` a file or a link, in one step that lasts. It follows no link, and takes an empty folder's place.
    pub fn put(&self, path: &RepoPath, content: &[u8], mode: Option<u32>) -> Result<()> {
        let file = self.path_of(path);
        let put = || {
            require_no_link_above(&file)?;
            if file.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                remove_empty_folders(&file)?;
            }
            replace::put(&file, content, mode)
        };
        put().map_err(cannot("write", &file))
    }

    pub fn set_mode(&self, path: &RepoPath, mode: u32) -> Result<()> {
        let file = self.path_of(path);
        let set = || {
            require_no_link_above(&file)?;
            fs::set_permissions(&file, Permissions::from_mode(mode & 0o7777))?;
            File::open(&file)?.sync_all()
        };
        set().map_err(cannot("change the mode of", &file))
    }

    /// Removes a file or a link, so that it lasts.
    pub fn remove(&self, path: &RepoPath) -> Result<()> {
        let file = self.path_of(path);
        let remove = || {
            require_no_link_above(&file)?;
            fs::remove_file(&file)?;
            sync_name(&file)
        };
        remove().map_err(cannot("remove", &file))
    }

    /// Finishes what a killed [`Self::put`] or [`Self::remove`] left undone in a folder.
    pub fn tidy(&self, folder: &RepoPath) -> Result<()> {
        let folder = self.path_of(folder);
        if !folder.is_dir() {
            return Ok(());
        }
        let tidied = replace::remove_drafts(&folder).and_then(|()| sync(&folder));
        tidied.map_err(cannot("clean up", &folder))
    }
}

fn require_no_link_above(file: &Path) -> io::Result<()> {
    match file.parent().filter(|folder| real_path(folder) != *folder) {
        Some(folder) => Err(io::Error::other(format!("{} leads through a symbolic link", folder.display()))),
        None => Ok(()),
    }
}

/// Fails if there is a file anywhere in `folder`.
fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

struct Reader {
    git: Child,
    answers: BufReader<ChildStdout>,
    /// git gives the blob's size and not the file's. So it is next asked for this name, which nothing has, and
    /// its answer to that marks the end.
    end: String,
}

impl Reader {
    fn start(tree: &WorkTree, commit: Option<&CommitId>) -> Result<Self> {
        let mut git = commit
            .into_iter()
            .fold(tree.git()?, |git, commit| git.env("GIT_ATTR_SOURCE", commit.as_str()))
            .settings(WITHOUT_DOWNLOADS)
            .args(["cat-file", "--batch", "--filters", "-z"])
            .spawn()?;
        let answers =
            git.stdout.take().ok_or_else(|| Error::system("run git cat-file", "it has no output"))?;
        let end = format!("end-{:x}", RandomState::new().hash_one(git.id()));
        Ok(Self { git, answers: BufReader::new(answers), end })
    }

    fn read(&mut self, path: &RepoPath, blob: &BlobId, most_bytes: u64) -> io::Result<Vec<u8>> {
        slow_work::starts("git");
        let request = [blob.as_bytes(), b" ", &path.to_bytes(), b"\0", self.end.as_bytes(), b"\0"].concat();
        self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&request)?;
        let (mut line, end) = (Vec::new(), format!("{} missing\n", self.end));
        self.answers.read_until(b'\n', &mut line)?;
        if !String::from_utf8_lossy(&line).contains(" blob ") {
            return Err(io::Error::other("git does not have it"));
        }
        let mut content = Vec::new();
        loop {
            line.clear();
            if self.answers.by_ref().take(1 << 16).read_until(b'\n', &mut line)? == 0 {
                return Err(io::Error::other("git or its filter failed"));
            } else if line == end.as_bytes() {
                break;
            } else if content.len() as u64 <= most_bytes {
                content.extend(&line);
            }
        }
        // git adds a line feed.
        content.pop();
        content.truncate(usize::try_from(most_bytes).unwrap_or(usize::MAX));
        Ok(content)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Waiting closes its input, at which git ends.
        let _ = self.git.wait();
    }
}
