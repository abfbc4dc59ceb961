//! Moves a world between stores as JSON Lines, one event or report a line, with its hash chain.

use std::io::{BufRead, Read, Seek};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sameworld_core::event::{Body, Event, Record};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::text::strip_bom;
use sameworld_core::time::Timestamp;
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_store::{Durability, SqliteStore};
use serde::{Deserialize, Serialize};

use crate::history::PAGE;
use crate::{World, require_person, sha256};

const PAGE_BYTES: usize = 4 << 20;
/// What a line that holds a report starts with.
pub const REPORT_LINE: &str = r#"{"report":"#;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Transfer {
    /// The number of events in the file, and the hash of the last.
    pub events: u64,
    pub head: String,
    /// Of an import: how many of them the world lacked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
}

/// The report behind a receipt. In a file it comes before that receipt.
#[derive(Debug, Serialize, Deserialize)]
pub struct PackedReport {
    /// Its SHA-256.
    pub report: String,
    pub base64: String,
}

impl PackedReport {
    pub fn line(&self) -> String {
        format!("{REPORT_LINE}\"{}\",\"base64\":\"{}\"}}\n", self.report, self.base64)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ExportPage {
    pub reports: Vec<PackedReport>,
    /// Each is a line of the file.
    pub events: Vec<String>,
    /// The hash of the last of them.
    pub head: String,
    /// The receipts whose reports the store has lost.
    pub lost: Vec<u64>,
    /// Present if the page is full: the last event in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

enum Part<'a> {
    Report { sha256: &'a str, content: &'a [u8] },
    Events(&'a [Record]),
}

impl World {
    /// A world in memory whose log is `records`, and whose clock stands at the last of them.
    pub fn of_records(name: Name, records: &[Record]) -> Result<Self> {
        let mut world = Self::new(Box::new(SqliteStore::in_memory()?), name);
        records.chunks(PAGE as usize).try_for_each(|page| world.append(page))?;
        let end = world.world_summary()?.head.time;
        Ok(world.with_clock(move || end))
    }

    /// The events that follow `after`, as far as they fit in a page, with the reports of their receipts.
    pub fn export_page(&mut self, after: u64) -> Result<ExportPage> {
        let records = self.read_log(|log| log.unchecked_after(after, PAGE))?;
        let (mut page, mut bytes) = (ExportPage::default(), 0);
        for record in records {
            // A damaged event is exported as it is, for somebody to look into.
            if record.text.contains(r#""kind":"receipt""#)
                && let Ok(Event { body: Body::Receipt(receipt), .. }) = record.event()
                && let Some(stored) = receipt.report
            {
                match self.kept_bytes(&stored)? {
                    Some(content) => {
                        bytes += content.len();
                        page.reports
                            .push(PackedReport { report: stored.sha256, base64: BASE64.encode(content) });
                    }
                    None => page.lost.push(record.seq),
                }
            }
            bytes += record.text.len();
            page.events.push(record.to_json());
            page.head = record.hash;
            if bytes >= PAGE_BYTES || page.events.len() >= PAGE as usize {
                page.next = Some(record.seq);
                break;
            }
        }
        Ok(page)
    }

    /// Adds the events that the world lacks. Its own must be the file's first, so an import can be resumed.
    pub fn import(&mut self, by: &AgentId, name: &str, mut file: impl BufRead + Seek) -> Result<Transfer> {
        require_person(by, "log import")?;
        let own = self.inspect(|ledger, _| Ok(ledger.head().clone()))?;
        let world = self.name().clone();
        let diverged = || {
            Error::input(format!("the world {world} has events that {name} lacks"))
                .hint("nothing was changed; import into a new world with --world, or into an empty or restored store before any other command")
        };
        // The whole file is checked before any of it is stored.
        let mut done = each_part(name, &mut file, |part| match part {
            Part::Events(page) if page.iter().any(|it| it.seq == own.seq && it.hash != own.hash) => {
                Err(diverged())
            }
            _ => Ok(()),
        })?;
        if done.events == 0 {
            return Err(Error::input(format!("{name} holds no events")));
        }
        done.added = Some(done.events.checked_sub(own.seq).ok_or_else(diverged)?);

        file.rewind().map_err(|cause| Error::system(format!("read {name} again"), cause))?;
        each_part(name, &mut file, |part| match part {
            Part::Report { sha256, content } => self.store().keep_report(sha256, content),
            Part::Events(page) => self.append(&page[page.partition_point(|it| it.seq <= own.seq)..]),
        })?;
        Ok(done)
    }

    fn append(&mut self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let transaction = self.transaction(Durability::Synced)?;
        let mut ledger = Ledger::open(&*transaction, Timestamp::default())?;
        if records.first().is_some_and(|first| first.seq != ledger.next_seq()) {
            return Err(Error::store("somebody used the world during the import")
                .hint("import into a new world with --world, before any agent uses it"));
        }
        records.iter().try_for_each(|record| ledger.replay(record))?;
        let mut batch = ledger.finish();
        batch.records = records.to_vec();
        transaction.commit(&batch)
    }
}

fn each_part(
    name: &str,
    file: &mut impl BufRead,
    mut take: impl FnMut(Part) -> Result<()>,
) -> Result<Transfer> {
    let (mut done, mut page, mut page_bytes) = (Transfer::default(), Vec::new(), 0);
    for number in 1.. {
        let mut line = String::new();
        let at_line = |error: Error| error.about(format!("{name}:{number}"));
        let length = file.take(limits::EVENT_LINE_BYTES + 1).read_line(&mut line);
        match length.map_err(|cause| at_line(Error::input(cause.to_string())))? as u64 {
            0 => break,
            1..=limits::EVENT_LINE_BYTES => {}
            _ => {
                return Err(at_line(Error::input(format!(
                    "a line has at most {} MiB",
                    limits::EVENT_LINE_BYTES >> 20
                ))));
            }
        }
        let line = strip_bom(&line).trim();
        if line.starts_with(REPORT_LINE) {
            let (sha256, content) = unpack(line).map_err(at_line)?;
            take(Part::Report { sha256: &sha256, content: &content })?;
        } else if !line.is_empty() {
            let record = next_record(line, &done).map_err(at_line)?;
            (done.events, done.head) = (record.seq, record.hash.clone());
            page_bytes += line.len();
            page.push(record);
        }
        if page.len() >= PAGE as usize || page_bytes > limits::DOCUMENT_BYTES {
            take(Part::Events(&std::mem::take(&mut page)))?;
            page_bytes = 0;
        }
    }
    take(Part::Events(&page)).map(|()| done)
}

fn damaged(cause: &str) -> Error {
    Error::input(cause).hint("`sameworld log export` writes the file; import it unedited")
}

fn unpack(line: &str) -> Result<(String, Vec<u8>)> {
    let packed = serde_json::from_str::<PackedReport>(line).ok();
    let unpacked = packed.and_then(|it| Some((it.report, BASE64.decode(it.base64).ok()?)));
    unpacked
        .filter(|(hash, content)| sha256(content) == *hash)
        .ok_or_else(|| damaged("this report is cut short or altered"))
}

fn next_record(line: &str, before: &Transfer) -> Result<Record> {
    let previous = Record { seq: before.events, text: String::new(), hash: before.head.clone() };
    let record = Record::from_json(line, Some(&previous)).map_err(|error| damaged(&error.message))?;
    match record.event() {
        Err(error) if error.code != ErrorCode::StoreTooNew => Err(damaged(&error.message)),
        event => event.map(|_| record),
    }
}
