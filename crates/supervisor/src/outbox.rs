//! The folder that `--out` names. It follows the run, so that it can be read at any moment.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sameworld_core::ids::TreeId;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::history::Filter;
use sameworld_engine::storage::{disk, secrets};
use sameworld_git::{Repository, cannot};

use crate::journal::{Journal, encode};
use crate::report;

const TREE: &str = "tree";
const TREE_DRAFT: &str = ".tree.part";
const REPORT: &str = "report.md";
const EVENTS: &str = "events.jsonl";
const INCIDENTS: &str = "incidents.jsonl";
/// The report of a large run is written less often, so that it takes at most this part of the time.
const SHARE_OF_TIME: u32 = 50;
const LONGEST_LAG: Duration = Duration::from_secs(2);

pub struct Outbox {
    folder: PathBuf,
    events: BufWriter<File>,
    written_to: u64,
    reported_step: Option<u64>,
    next_report: Instant,
}

/// Makes the folder. An earlier run's results may be replaced, but nobody else's files.
pub fn prepare(out: &Path) -> Result<()> {
    let has = |name: &&str| out.join(name).symlink_metadata().is_ok();
    let is_bare = fs::metadata(out.join(INCIDENTS)).is_ok_and(|found| found.len() == 0);
    let is_ours = has(&INCIDENTS) && (is_bare || has(&EVENTS) || has(&REPORT));
    if let Some(name) = [TREE, REPORT, EVENTS, INCIDENTS].into_iter().find(has).filter(|_| !is_ours) {
        let error =
            Error::input(format!("{} exists and is not from an earlier run", out.join(name).display()));
        return Err(error.hint("name a new folder with --out"));
    }
    disk::make_plain_folders(out).map_err(cannot("create", out))
}

pub fn write_report(out: &Path, journal: &Journal) -> Result<()> {
    let line = |incident| Ok(format!("{}\n", encode(&incident)?));
    let incidents: String = journal.machine.incidents().into_iter().map(line).collect::<Result<_>>()?;
    let report = report::markdown(journal).map_err(|cause| Error::system("write the report", cause))?;
    replace(&out.join(INCIDENTS), &incidents)?;
    replace(&out.join(REPORT), &report)
}

/// A reader sees the old file or the new one, never a part.
fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let draft = disk::Draft::of(path)?;
        // The log may have been written by a process that did not know them.
        draft.file().write_all(secrets().mask(text).as_bytes())?;
        draft.show()
    };
    write().map_err(cannot("write", path))
}

/// Puts what was written in `out` on the disk.
pub fn sync(out: &Path) -> Result<()> {
    let mut files =
        [EVENTS, INCIDENTS, REPORT].map(|name| out.join(name)).into_iter().filter(|it| it.is_file());
    files
        .try_for_each(|file| disk::sync(&file))
        .and_then(|()| disk::sync_name(&out.join(REPORT)))
        .map_err(cannot("write in", out))
}

impl Outbox {
    pub fn open(folder: PathBuf, journal: &Journal) -> Result<Self> {
        write_report(&folder, journal)?;
        let events = folder.join(EVENTS);
        for tree in [TREE, TREE_DRAFT].map(|name| folder.join(name)) {
            if tree.symlink_metadata().is_ok() {
                fs::remove_dir_all(&tree).map_err(cannot("replace", &tree))?;
            }
        }
        let begin = || {
            let draft = disk::Draft::of(&events)?;
            let file = draft.file().try_clone()?;
            draft.show().map(|()| file)
        };
        let events = BufWriter::new(begin().map_err(cannot("write", &events))?);
        Ok(Self { folder, events, written_to: 0, reported_step: None, next_report: Instant::now() })
    }

    pub fn refresh(&mut self, world: &mut World, journal: &Journal) -> Result<()> {
        let path = self.folder.join(EVENTS);
        let failed = cannot("write", &path);
        world.log(&Filter { after: self.written_to, ..Filter::default() }, |record, _| {
            self.written_to = record.seq;
            writeln!(self.events, "{}", record.to_json()).map(ControlFlow::Continue).map_err(&failed)
        })?;
        self.events.flush().map_err(&failed)?;

        let (began, step) = (Instant::now(), Some(journal.machine.steps()));
        if step != self.reported_step && (began >= self.next_report || journal.machine.has_ended()) {
            write_report(&self.folder, journal)?;
            (self.reported_step, self.next_report) =
                (step, began + (began.elapsed() * SHARE_OF_TIME).min(LONGEST_LAG));
        }
        Ok(())
    }

    /// An incident must not wait: it may take back what the report calls verified.
    pub fn hurry(&mut self) {
        self.next_report = Instant::now();
    }

    /// Adds the run's files, whole or not at all. Then all of the folder is on the disk.
    pub fn export(&self, repository: &Repository, tree: &TreeId) -> Result<()> {
        let (draft, path) = (self.folder.join(TREE_DRAFT), self.folder.join(TREE));
        repository.export(tree, &draft)?;
        disk::sync_tree(&draft).and_then(|()| fs::rename(&draft, &path)).map_err(cannot("write", &path))?;
        sync(&self.folder)
    }
}
