//! What is returned when no decision could be made. A refusal is a verdict, never an error.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};

use serde::{Deserialize, Serialize};

use crate::text::line_start;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    /// An argument, a request or a file is wrong, or a named file cannot be read.
    /// Next: correct what the message and the place point at.
    BadInput,
    /// A named budget, check, event, world or the like does not exist.
    /// Next: check the name, `--world` and `--store`.
    NotFound,
    /// It is a person's decision, or belongs to another agent or world.
    /// Next: ask a person or the owner.
    NotPermitted,
    /// This id was accepted with other content, or from another agent.
    /// Next: give a new proposal a new id.
    IdReused,
    /// The store cannot be read or written. The outcome of a commit may be unknown.
    /// Next: mend the cause, then send the same id again.
    StoreFailed,
    /// A newer sameworld wrote the store, which is left untouched.
    /// Next: upgrade sameworld.
    StoreTooNew,
    /// The file system, git or another program failed.
    /// Next: mend the cause that the message names.
    SystemFailed,
    /// The events that were asked for are in an archive that is out of reach.
    /// Next: put its files where the hint says, or ask only for later events.
    Archived,
    /// The server's token is missing, unknown, expired or revoked.
    /// Next: set `SAMEWORLD_TOKEN` to one from `sameworld token create`.
    BadToken,
    /// The request is past the server's limit.
    /// Next: keep large data in a file, and its hash in a fact.
    TooLarge,
    /// The server or the token is at a limit. Nothing was done.
    /// Next: try again shortly.
    Overloaded,
    /// The server gave no answer. The outcome of a commit may be unknown.
    /// Next: check the URL, then send the same id again.
    Unreachable,
}

/// Why no decision could be made. Its fields are those of [`Details`].
// It is one pointer, so that each `?` moves a word instead of all of them.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Details {
    pub code: ErrorCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
}

impl Details {
    pub fn into_error(self) -> Error {
        Error(Box::new(self))
    }
}

/// A stretch of one line of a file.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    #[serde(skip)]
    pub line_text: String,
    /// Byte offsets into `line_text`.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Place {
    /// The place of `span` in `text`, cut off at the end of its first line.
    pub fn new(file: &str, text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.lines().next().unwrap_or_default();
        Self {
            file: file.to_owned(),
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
            line_text: format!("{head}{tail}"),
            span: head.len()..head.len() + tail.ceil_char_boundary(span.len()),
        }
    }

    /// Where `serde_json` stopped in `text`.
    pub fn of_json_error(file: &str, text: &str, error: &serde_json::Error) -> Self {
        let at = line_start(text, error.line()) + error.column().saturating_sub(1);
        Self::new(file, text, at..at + 1)
    }

    /// The line, with carets under the place on a second line.
    pub fn underlined(&self) -> String {
        let width = self.line_text.get(self.span.clone()).map_or(1, |text| text.chars().count().max(1));
        format!("{}\n{}{}", self.line_text.replace('\t', " "), " ".repeat(self.column - 1), "^".repeat(width))
    }
}

impl Error {
    #[inline(never)]
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Details { code, message: message.into(), hint: None, place: None }.into_error()
    }

    pub fn into_details(self) -> Details {
        *self.0
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub fn not_permitted(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotPermitted, message)
    }

    pub fn store(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::StoreFailed, message)
    }

    /// A failure of the file system, of git or of another program.
    #[inline(never)]
    pub fn system(doing: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::SystemFailed, format!("cannot {doing}: {cause}"))
    }

    #[inline(never)]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Points at `place`, unless the error already has a more exact one.
    #[inline(never)]
    pub fn at(mut self, place: Place) -> Self {
        self.place.get_or_insert_with(|| Box::new(place));
        self
    }

    /// Says which argument or field the message is about.
    #[inline(never)]
    pub fn about(mut self, what: impl fmt::Display) -> Self {
        self.message = format!("{what}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{}:{}:{}: ", place.file, place.line, place.column)?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}
