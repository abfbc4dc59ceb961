//! What kind of trouble a store is in, which decides what its user is told to do.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

use sameworld_core::text::shell_word;
use sameworld_core::{Error, ErrorCode};

/// The hint for a store that cannot be trusted.
pub const RESTORE: &str = "stop its agents, keep a copy of the store as it is, and restore a backup; \
                           `sameworld log export` saves the events that can still be read";

pub enum Fault {
    Full,
    /// The system refused a read or a write, and SQLite does not say why.
    Device,
    ReadOnly,
    Damaged,
    Busy,
    Other,
}

pub trait Cause: Display {
    fn fault(&self) -> Fault;
}

impl Cause for io::Error {
    fn fault(&self) -> Fault {
        match self.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Fault::Full,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Fault::ReadOnly,
            _ => Fault::Other,
        }
    }
}

impl Cause for rusqlite::Error {
    fn fault(&self) -> Fault {
        use rusqlite::ErrorCode as Code;
        match (self.sqlite_error_code(), self) {
            (Some(Code::DiskFull), _) => Fault::Full,
            (Some(Code::SystemIoFailure), _) => Fault::Device,
            (Some(Code::ReadOnly | Code::PermissionDenied | Code::CannotOpen), _) => Fault::ReadOnly,
            // The one constraint is that an event's number is new, so the state is behind the log.
            (Some(Code::DatabaseCorrupt | Code::NotADatabase | Code::ConstraintViolation), _) => {
                Fault::Damaged
            }
            (Some(Code::DatabaseBusy | Code::DatabaseLocked), _) => Fault::Busy,
            (_, Self::InvalidColumnType(..) | Self::FromSqlConversionFailure(..) | Self::Utf8Error(..)) => {
                Fault::Damaged
            }
            _ if self.to_string().starts_with("no such ") => Fault::Damaged,
            _ => Fault::Other,
        }
    }
}

/// A failure of the embedded store in `folder`, or of a file in it.
pub fn failed(folder: &Path, cause: impl Cause) -> Error {
    explained(folder, cause.fault(), cause)
}

pub(crate) fn explained(folder: &Path, fault: Fault, cause: impl Display) -> Error {
    let (state, hint) = match fault {
        Fault::Full => (
            "has no room",
            "free some space on its disk and try again; nothing that was acknowledged is lost, \
             and `sameworld log compact` then makes the store smaller",
        ),
        Fault::Device => (
            "cannot use its disk",
            "check that the disk has room and is sound, and any quota or `ulimit -f`, then try again",
        ),
        Fault::ReadOnly => (
            "cannot be written",
            "make the folder and its files writable for this user, also in any sandbox, or name another with --store",
        ),
        Fault::Damaged => ("is damaged", RESTORE),
        Fault::Busy => ("is locked", "close the other program that has store.db open, and try again"),
        Fault::Other => (
            "failed",
            "check that the folder is writable and its disk has room, or name another with --store",
        ),
    };
    Error::store(format!("the store in {} {state}: {cause}", folder.display())).hint(hint)
}

pub(crate) fn closed(folder: &Path) -> Error {
    let (name, word) = (folder.display(), shell_word(&folder.to_string_lossy()).into_owned());
    Error::store(format!("the store in {name} is closed to this user")).hint(format!(
        "name another with --store, or have its owner share it: \
         chgrp GROUP {word} && chmod g+rwxs {word} && sameworld status --store {word}"
    ))
}

pub(crate) fn too_new(store: impl Display, format: i64, known: i64) -> Error {
    let message = format!("the store {store} has format {format}, and this sameworld knows up to {known}");
    Error::new(ErrorCode::StoreTooNew, message).hint("upgrade sameworld; nothing was changed")
}

/// The states of PostgreSQL that a user can mend, each with its hint.
const POSTGRES_HINTS: [(&str, &str); 6] = [
    ("53100", "free some space on PostgreSQL's disk and try again; nothing that was acknowledged is lost"),
    (
        "25006",
        "this is a standby, or the database is set read-only: name the primary in --store or SAMEWORLD_STORE",
    ),
    ("42501", "grant this role the use of the sameworld_ tables, and at first the right to create them"),
    ("42P01", RESTORE),
    ("XX001", RESTORE),
    ("XX002", RESTORE),
];

/// PostgreSQL's message, with its state if [`postgres_hint`] knows that.
pub(crate) fn postgres_cause(message: &str, state: &str) -> String {
    match POSTGRES_HINTS.iter().any(|(known, _)| *known == state) {
        true => format!("{message} (SQLSTATE {state})"),
        false => message.to_owned(),
    }
}

pub(crate) fn postgres_hint(cause: &str) -> &'static str {
    let known = POSTGRES_HINTS.iter().find(|(state, _)| cause.ends_with(&format!("(SQLSTATE {state})")));
    known.map_or("check that PostgreSQL is running, and the URL in --store or SAMEWORLD_STORE", |it| it.1)
}
