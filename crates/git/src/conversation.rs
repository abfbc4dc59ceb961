//! A git process that answers one request after another.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use sameworld_core::{Error, Result, slow_work};

use crate::Git;

pub(crate) struct Conversation {
    git: Child,
    pub answers: BufReader<ChildStdout>,
}

impl Conversation {
    pub fn with(git: Git) -> Result<Self> {
        let mut git = git.spawn()?;
        let answers = git.stdout.take().ok_or_else(|| Error::system("run git", "it has no output"))?;
        Ok(Self { git, answers: BufReader::new(answers) })
    }

    /// Sends one line, and returns the first line of the answer.
    pub fn ask(&mut self, line: &str) -> io::Result<String> {
        slow_work::starts("git");
        let input = self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(answer.strip_suffix('\n').ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        // Waiting closes its input, at which git ends.
        let _ = self.git.wait();
    }
}
