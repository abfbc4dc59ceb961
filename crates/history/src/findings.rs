//! What the detection reports.

sameworld_core::spelled_enum! {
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
    pub commit: String,
    pub kind: Kind,
    /// Newest first.
    pub undone: Vec<Undone>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undone {
    pub commit: String,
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
}

sameworld_core::spelled_enum! {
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
