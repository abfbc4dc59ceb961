//! What the detection reports.

use sameworld_base::Error;
use sameworld_base::ids::CommitId;

use crate::limits::TEXT_BYTES;

sameworld_base::spelled_enum! {
    pub enum Kind {
        /// Work of its own, and the newest commits under it undone: an old tree on a new parent.
        StaleBase = "stale_base",
        /// Any other revert that no message declares. It is usually deliberate.
        Undeclared = "undeclared",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revert {
    /// The undoing commit.
    pub commit: CommitId,
    pub kind: Kind,
    pub cause: Cause,
    /// Newest first.
    pub undone: Vec<Undone>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    OldTree,
    /// The undoing may be the very point of the commit.
    MaybeMeant,
    /// Lines that had merged cleanly were dropped in a merge, or as `original` was rebased or picked. The commit `repair`
    /// adds just those.
    Resolution {
        original: Option<CommitId>,
        repair: CommitId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undone {
    pub commit: CommitId,
    pub author: String,
    pub subject: String,
    /// `path:line` or `path` of each undone hunk, as the undone commit left the file.
    pub places: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review {
    pub reverts: Vec<Revert>,
    /// Why the absence of reverts proves nothing.
    pub not_established: Option<String>,
    /// A gap that may hide lost work, and that the user can close. Nothing should land over it.
    pub obstacle: Option<Gap>,
}

/// Something that could not be looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    ShallowClone,
    AbsentFile,
    HugeFile,
}

impl From<Gap> for Error {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::ShallowClone => Self::input("this shallow clone lacks the older commits that may be undone")
                .hint("run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`"),
            Gap::AbsentFile => Self::input(
                "some files are absent from this clone or damaged, so their lines cannot be compared",
            )
            .hint("in a partial clone, run `git fetch --refetch --no-filter`; `git fsck` finds damage"),
            Gap::HugeFile => {
                Self::input(format!("the lines of a file over {} MiB cannot be compared", TEXT_BYTES >> 20))
            }
        }
    }
}

sameworld_base::spelled_enum! {
    /// How much of some undone work the newest commit has.
    pub enum Today {
        Missing = "missing",
        PartlyPresent = "partly_present",
        Present = "present",
    }
}

/// Where a hunk is. A change to a file as a whole has no line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// As git has it, which need not be UTF-8.
    pub path: Box<[u8]>,
    pub line: Option<u32>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.path))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
