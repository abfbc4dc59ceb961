//! Real servers for tests, and what the simulations share. Internal to sameworld.
#![expect(clippy::unwrap_used, reason = "only tests call this, and a panic is how they fail")]

pub mod disk;
pub mod simulation;

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn script(task: &str) -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/postgres"));
    command.arg(task);
    command
}

/// The folder of PostgreSQL's programs.
pub fn tools() -> String {
    output(&mut script("bin"))
}

fn psql(url: &str, sql: &str) -> String {
    let program = Path::new(&tools()).join("psql");
    output(Command::new(program).args(["-XqAt", "--command", sql, url]))
}

/// A PostgreSQL of the test's own.
pub struct Server {
    pub url: String,
    folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::start_in(tempfile::tempdir().unwrap())
    }

    /// With `server.crt` and `server.key` in the folder, it offers TLS.
    pub fn start_in(folder: TempDir) -> Self {
        Self { url: output(script("start").arg(folder.path())), folder }
    }

    /// Stops it with no checkpoint, so that the next start is a recovery.
    pub fn crash(&self) {
        output(script("stop").arg(self.folder.path()));
    }

    /// Starts it again on the same port.
    pub fn resume(&self) {
        output(script("start").arg(self.folder.path()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = script("stop").arg(self.folder.path()).status();
    }
}

/// An empty store: a schema in the server that `TEST_POSTGRES` names, or else in one of its own.
pub struct Database {
    pub url: String,
    _server: Option<Server>,
}

impl Database {
    #[expect(clippy::new_without_default, reason = "it may start a server")]
    pub fn new() -> Self {
        let (base, server) = std::env::var("TEST_POSTGRES").map(|url| (url, None)).unwrap_or_else(|_| {
            let server = Server::start();
            (server.url.clone(), Some(server))
        });
        let schema = format!("test_{}", fastrand::u64(..));
        psql(&base, &format!("CREATE SCHEMA {schema}"));
        let joint = if base.contains('?') { '&' } else { '?' };
        Self { url: format!("{base}{joint}options=-csearch_path%3D{schema}"), _server: server }
    }

    /// What `psql` prints for it.
    pub fn sql(&self, sql: &str) -> String {
        psql(&self.url, sql)
    }
}
