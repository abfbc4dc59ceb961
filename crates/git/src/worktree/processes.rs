//! Processes that a command left running in a checkout. It needs Linux's `/proc`: elsewhere none is found.

use std::fs;
use std::time::Duration;

use super::WorkTree;

/// The unit of times in `/proc`.
const TICK_MILLIS: u128 = 10;

struct Process {
    id: u32,
    name: String,
    parent: u32,
    session: u32,
    /// In ticks since the machine started.
    start: u128,
}

impl Process {
    fn with_id(id: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        fields.first().filter(|state| **state != "Z")?;
        let (parent, session) = (fields.get(1)?.parse().ok()?, fields.get(3)?.parse().ok()?);
        Some(Self { id, name: name.to_owned(), parent, session, start: fields.get(19)?.parse().ok()? })
    }

    /// Unlike its id, this is never another's.
    fn key(&self) -> String {
        format!("{}.{}", self.id, self.start)
    }

    /// Whether the process that started it has ended, so that another has adopted it.
    fn is_orphan(&self) -> bool {
        let has_adopted = |parent: Self| {
            parent.name == "systemd" || (parent.session != self.session && self.session != self.id)
        };
        self.parent == 1 || Self::with_id(self.parent).is_some_and(has_adopted)
    }
}

/// For one of [`WorkTree::orphans`].
pub fn is_running(orphan: &str) -> bool {
    let process = orphan.split_once('.').and_then(|(id, _)| Process::with_id(id.parse().ok()?));
    process.is_some_and(|it| it.key() == orphan)
}

impl WorkTree {
    /// The processes that work here, started within `age` and have outlived their parent. git's own daemons change
    /// no file.
    pub fn orphans(&self, age: Duration) -> Vec<String> {
        let Some(own) = Process::with_id(std::process::id()) else { return Vec::new() };
        let earliest = own.start.saturating_sub(age.as_millis() / TICK_MILLIS + 1);
        let working_here = |entry: fs::DirEntry| {
            let id =
                entry.file_name().to_str()?.parse().ok().filter(|id| ![own.id, own.parent].contains(id))?;
            fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder.starts_with(&self.top))?;
            Process::with_id(id)
        };
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(working_here);
        processes
            .filter(|it| it.start >= earliest && it.name != "git" && it.is_orphan())
            .map(|it| it.key())
            .collect()
    }
}
