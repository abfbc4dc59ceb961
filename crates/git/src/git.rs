//! Runs the `git` program.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use sameworld_core::{Error, Result, limits, slow_work};

/// Variables through which a caller, such as a git hook, would point git at its own repository.
pub const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_ATTR_SOURCE",
];

/// A user's settings that suit their own working tree, but would lose changes or run hooks in ours.
const SETTINGS: [&str; 11] = [
    "core.fileMode=true",
    "core.symlinks=true",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];

pub struct Git {
    command: Command,
    verb: String,
    input: Vec<u8>,
}

impl Git {
    pub fn new(git_dir: &Path) -> Self {
        Self::with_users_settings(git_dir).settings(SETTINGS)
    }

    /// For looking at the user's own working tree. With `GIT_DIR` git skips its test of who owns the repository, so
    /// `git_dir` must have passed [`crate::require_trusted`].
    pub fn with_users_settings(git_dir: &Path) -> Self {
        // git would take attributes and a prefix for paths from the caller's folder.
        let git_dir = std::path::absolute(git_dir).unwrap_or_else(|_| git_dir.to_owned());
        Self::in_folder(Path::new("/")).env("GIT_DIR", git_dir)
    }

    /// git finds the repository by itself, as it does for the user.
    pub(crate) fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1");
        // Ctrl-C goes to sameworld alone, which then ends the run in good order.
        command.process_group(0);
        Self { command, verb: String::new(), input: Vec::new() }
    }

    /// Each is `KEY=VALUE`. They come before the arguments.
    pub(crate) fn settings<T: AsRef<OsStr>>(mut self, settings: impl IntoIterator<Item = T>) -> Self {
        for setting in settings {
            self.command.arg("-c").arg(setting);
        }
        self
    }

    /// The settings whose keys match the regular expression `keys`, with their values.
    pub(crate) fn configured(self, keys: &str) -> Result<Vec<(String, String)>> {
        let (_, output) = self.args(["config", "-z", "--get-regexp", keys]).answer(&[0, 1])?;
        let setting = |entry| {
            let entry = String::from_utf8_lossy(entry);
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(entries(&output).map(setting).collect())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index(self, index: &Path) -> Self {
        self.env("GIT_INDEX_FILE", index)
    }

    pub fn work_tree(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self.env("GIT_WORK_TREE", ".")
    }

    pub fn args<T: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        for arg in args {
            if self.verb.is_empty() {
                self.verb = arg.as_ref().to_string_lossy().into_owned();
            }
            self.command.arg(arg);
        }
        self
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    /// Starts git for a conversation over its standard input and output.
    pub(crate) fn spawn(mut self) -> Result<Child> {
        self.start(Stdio::null())
    }

    pub(crate) fn start(&mut self, errors: Stdio) -> Result<Child> {
        slow_work::starts("git");
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().map_err(cannot_run)
    }

    /// The input is `paths`, each ended by NUL.
    pub fn paths<T: AsRef<[u8]>>(self, paths: impl IntoIterator<Item = T>) -> Self {
        self.input(paths.into_iter().flat_map(|path| [path.as_ref(), b"\0"].concat()).collect())
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.answer(&[0]).map(|(_, output)| output)
    }

    /// The exit code, which must be one of `expected`, and the output.
    pub(crate) fn answer(mut self, expected: &[i32]) -> Result<(i32, Vec<u8>)> {
        let mut child = self.start(Stdio::piped())?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|threads| {
            if let Some(mut stdin) = stdin.filter(|_| !self.input.is_empty()) {
                let input = &self.input;
                // If git stops reading, its exit status says why.
                threads.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        });
        let output = output.map_err(cannot_run)?;
        match output.status.code().filter(|code| expected.contains(code)) {
            Some(code) => Ok((code, output.stdout)),
            None => Err(failure(&self.verb, &output)),
        }
    }

    /// For a command that answers with exit 0 or 1: its text, if that was 0.
    pub(crate) fn text_if_found(self) -> Result<Option<String>> {
        let (code, output) = self.answer(&[0, 1])?;
        Ok((code == 0).then(|| String::from_utf8_lossy(&output).trim().to_owned()))
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim().to_owned())
    }

    /// For a command that prints the hash of one object.
    pub fn id<T: From<String>>(self) -> Result<T> {
        self.text().map(T::from)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }
}

/// git maps a file to hash it. If somebody saves that file just then, git dies of SIGBUS or of a short read.
pub(crate) fn despite_writers<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    (1..limits::GIT_TRIES).fold(read(), |outcome, _| outcome.or_else(|_| read()))
}

pub(crate) fn failure(verb: &str, output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = match (said.trim(), output.status.code()) {
        ("", _) | (_, None) => format!("it ended with {}\n{said}", output.status),
        (said, _) => said.to_owned(),
    };
    Error::system(format!("run git {verb}"), cause.trim())
}

pub(crate) fn cannot_run(cause: std::io::Error) -> Error {
    Error::system("run git", cause).hint("install git and put it on PATH")
}

/// The entries of `-z` output.
pub fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

/// Names the file in an I/O error.
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
    move |cause| Error::system(format!("{verb} {}", path.display()), cause)
}
