//! Takes a run's decisions again from its `events.jsonl`. No node runs, and no store is needed.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use sameworld_core::event::{Body, Record};
use sameworld_core::text::strip_bom;
use sameworld_core::{Error, Result};
use serde::Serialize;

use crate::journal::{Divergence, Journal, decode};
use crate::outbox;

const LINE_BYTES: u64 = 256 << 20;

pub struct Replay {
    pub journal: Journal,
    pub divergence: Option<Divergence>,
    pub damage: Option<Damage>,
}

/// The first line that cannot be trusted. All before it was replayed.
#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    pub line: usize,
    pub message: String,
}

impl Replay {
    /// Up to the step `until`, the first decision that differs, or the first damage.
    pub fn of(file: &Path, until: Option<u64>) -> Result<Self> {
        Self::with_records(file, until, &mut |_| {})
    }

    /// `keep` gets each record that was replayed.
    pub fn with_records(file: &Path, until: Option<u64>, keep: &mut dyn FnMut(&Record)) -> Result<Self> {
        let unreadable = |cause| Error::input(format!("cannot read {}: {cause}", file.display()));
        let mut reader = BufReader::new(File::open(file).map_err(unreadable)?);
        let (mut journal, mut previous, mut bytes) = (None::<Journal>, None, Vec::new());
        let (mut divergence, mut damage) = (None, None);
        for line in 1.. {
            let is_there = journal.as_ref().zip(until).is_some_and(|(it, until)| it.machine.steps() >= until);
            bytes.clear();
            if is_there
                || reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes).map_err(unreadable)? == 0
            {
                break;
            }
            let text = String::from_utf8_lossy(&bytes);
            let text = strip_bom(&text).trim();
            if text.is_empty() || text.starts_with(sameworld_engine::transfer::REPORT_LINE) {
                continue;
            }
            match take(text, &mut previous, &mut journal) {
                Ok(found) => {
                    divergence = found;
                    previous.iter().for_each(&mut *keep);
                }
                Err(error) if journal.is_none() => {
                    let error = error.about(format!("{}:{line}", file.display()));
                    return Err(if error.hint.is_some() { error } else { error.hint(WHERE_FROM) });
                }
                Err(error) => damage = Some(Damage { line, message: error.into_details().message }),
            }
            if divergence.is_some() || damage.is_some() {
                break;
            }
        }
        let no_run = || Error::input(format!("{} holds no run", file.display())).hint(WHERE_FROM);
        Ok(Self { journal: journal.ok_or_else(no_run)?, divergence, damage })
    }

    /// `report.md` and `incidents.jsonl`, as the run had them at that step.
    pub fn write(&self, out: &Path) -> Result<()> {
        outbox::prepare(out)?;
        outbox::write_report(out, &self.journal)?;
        outbox::sync(out)
    }
}

const WHERE_FROM: &str = "give the events.jsonl that `sameworld run --out` wrote";

fn take(
    line: &str,
    previous: &mut Option<Record>,
    journal: &mut Option<Journal>,
) -> Result<Option<Divergence>> {
    let record = Record::from_json(line, previous.as_ref())?;
    match (previous.insert(record).event()?.body, journal.as_mut()) {
        (Body::Plan(raw), None) => *journal = Some(Journal::open(&raw)?),
        (Body::Step(raw), Some(journal)) => return Ok(journal.retrace(decode(&raw)?)?.err()),
        _ => {}
    }
    Ok(None)
}
