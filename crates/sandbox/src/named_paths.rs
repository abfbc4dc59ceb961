//! Inherited variables that name a path in one of the user's checkouts. Through one, a command would test the
//! user's files in place of the judged ones, or change them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use sameworld_git::{WorkTree, real_path};

use crate::command_runner::CommandRunner;

/// In a longer value, such as a list of options, these end a path.
const DELIMITERS: &[u8] = b" \t\n,;\"'?)";

/// A path in one of the user's checkouts.
pub(crate) struct NamedPath<'a> {
    home: &'a Path,
    /// From the top of that.
    pub inner: PathBuf,
    /// Its place in the value.
    place: Range<usize>,
}

impl CommandRunner {
    pub(crate) fn paths_in(&self, value: &OsStr) -> Vec<NamedPath<'_>> {
        let (bytes, mut found, mut at) = (value.as_bytes(), Vec::new(), 0);
        while at < bytes.len() {
            let named = starts_path(&bytes[..at], &bytes[at..]).then(|| self.path_at(bytes, at)).flatten();
            at = named.as_ref().map_or(at + 1, |it| it.place.end);
            found.extend(named);
        }
        found
    }

    /// A name may hold spaces, so the longest reading that exists counts. If none does, the shortest in the project.
    fn path_at(&self, value: &[u8], start: usize) -> Option<NamedPath<'_>> {
        let entry = value[start..].split(|&byte| byte == b':').next()?;
        let ends = (1..=entry.len()).filter(|&end| entry.get(end).is_none_or(|it| DELIMITERS.contains(it)));
        let mut readings = ends.map(|end| (end, Path::new(OsStr::from_bytes(&entry[..end])))).take(16);
        let named = |(end, path): (usize, &Path)| {
            let is_plain = |it: &&Path| !it.components().any(|part| part == Component::ParentDir);
            // It may be spelled through a symbolic link.
            let real = real_path(path);
            let (home, inner) = Some(path).filter(is_plain).into_iter().chain([&*real]).find_map(|path| {
                let holders =
                    self.homes().iter().filter_map(|home| Some((home, path.strip_prefix(home).ok()?)));
                holders.min_by_key(|(_, inner)| inner.as_os_str().len())
            })?;
            Some(NamedPath { home, inner: inner.to_owned(), place: start..start + end })
        };
        match readings.clone().filter(|(_, path)| path.exists()).last() {
            Some(reading) => named(reading),
            None => readings.find_map(named),
        }
    }

    /// `value`, in which each such path begins at the top that `top_for` gives it, if any.
    pub(crate) fn with_moved_paths<'t>(
        &self,
        value: &OsStr,
        top_for: impl Fn(&NamedPath) -> Option<&'t Path>,
    ) -> OsString {
        let mut bytes = value.as_bytes().to_vec();
        for named in self.paths_in(value).iter().rev() {
            if let Some(top) = top_for(named) {
                let mut moved =
                    PathBuf::from_iter(top.iter().chain(&named.inner)).into_os_string().into_vec();
                moved.extend(bytes[named.place.clone()].ends_with(b"/").then_some(b'/'));
                bytes.splice(named.place.clone(), moved);
            }
        }
        OsString::from_vec(bytes)
    }
}

/// As in `/a`, `--root=/a`, `-I/a` and `file:///a`.
fn starts_path(before: &[u8], rest: &[u8]) -> bool {
    let is_after_option = matches!(before, [.., b'-', letter] if letter.is_ascii_alphabetic());
    let is_after_sign = before.last().is_none_or(|it| b":=@(".contains(it) || DELIMITERS.contains(it));
    rest.starts_with(b"/")
        && !rest.starts_with(b"//")
        && (is_after_option || is_after_sign || before.ends_with(b"//"))
}

impl NamedPath<'_> {
    pub fn users(&self) -> PathBuf {
        self.home.join(&self.inner)
    }

    /// Whether the user has it and no tree does.
    pub fn is_ignored(&self) -> bool {
        let ignores = |tree: WorkTree| tree.ignores(&tree.name_of(&self.users())?);
        !self.inner.as_os_str().is_empty()
            && self.users().exists()
            && WorkTree::around(&real_path(self.home)).and_then(ignores) == Some(true)
    }

    /// The Python environment or the `node_modules` that it is a part of.
    pub fn installation(&self) -> Option<&Path> {
        let is_one =
            |it: &&Path| it.ends_with("node_modules") || self.home.join(it).join("pyvenv.cfg").exists();
        self.inner.ancestors().filter(|it| !it.as_os_str().is_empty()).filter(is_one).last()
    }

    /// What only happens to lie in the project, and would not work as a copy: a home or a temporary folder with what
    /// they hold, git's own folder, a server's socket, and a program.
    pub fn is_the_machines(&self) -> bool {
        let path = self.users();
        let holds_it = |folder: PathBuf| folder.starts_with(self.home) && path.starts_with(folder);
        let is_socket = |file: &Path| file.metadata().is_ok_and(|it| it.file_type().is_socket());
        let is_program = path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        self.inner.starts_with(".git")
            || env::home_dir().into_iter().chain([env::temp_dir()]).any(holds_it)
            || is_socket(&path)
            || path.read_dir().into_iter().flatten().flatten().take(100).any(|it| is_socket(&it.path()))
            || (is_program && self.installation().is_none() && self.is_ignored())
    }
}

#[cfg(test)]
mod tests {
    use sameworld_git::Repository;

    use super::*;

    #[test]
    fn a_path_is_found_in_any_spelling_and_a_neighbour_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let outer = real_path(folder.path());
        std::fs::create_dir_all(outer.join("my app/a b")).unwrap();
        std::os::unix::fs::symlink("my app", outer.join("short")).unwrap();
        let runner = CommandRunner::new(Repository::at(outer.join("git")), outer.join("my app"), Vec::new());
        for (value, moved) in [
            ("~/my app", "/new"),
            ("~/my app/a b/", "/new/a b/"),
            ("~/short/src:/usr/lib:~/my app", "/new/src:/usr/lib:/new"),
            ("-I~/my app/inc --root=~/short -v", "-I/new/inc --root=/new -v"),
            ("sqlite:///~/short/db?mode=rw", "sqlite:////new/db?mode=rw"),
            ("~/my app2:~/my app/../other:/mirror~/my app", "~/my app2:~/my app/../other:/mirror~/my app"),
        ] {
            let [value, moved] = [value, moved].map(|it| it.replace('~', outer.to_str().unwrap()));
            assert_eq!(runner.with_moved_paths(value.as_ref(), |_| Some(Path::new("/new"))), *moved);
        }
    }
}
