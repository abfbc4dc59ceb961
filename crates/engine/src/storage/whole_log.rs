//! A world as readers of its history see it: archived events as well as stored ones, and none that was edited.

use std::cell::RefCell;
use std::ops::Range;

use sameworld_core::event::Record;
use sameworld_core::names::Name;
use sameworld_core::state::Rows;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_store::Snapshot;

use super::archive;
use crate::Site;

/// The part of an archive that was read last. Most readers go on where they stopped.
#[derive(Default)]
pub(crate) struct OpenPart(RefCell<Vec<Record>>);

pub(crate) struct WholeLog<'a> {
    pub stored: &'a dyn Snapshot,
    pub site: Option<&'a Site>,
    pub world: &'a Name,
    pub open: &'a OpenPart,
}

impl WholeLog<'_> {
    /// At most `limit` records after `seq`, as they are.
    pub fn unchecked_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>> {
        let (mut page, limit) = (Vec::new(), limit as usize);
        let through = archive::through(self.stored)?;
        let mut at = seq;
        while at < through && page.len() < limit {
            page.extend(self.archived_after(at, limit - page.len(), through)?);
            at = seq + page.len() as u64;
        }
        page.extend(self.stored.records_after(at, (limit - page.len()) as u32)?);
        Ok(page)
    }

    /// At least one record, and at most the rest of its part.
    fn archived_after(&self, seq: u64, limit: usize, through: u64) -> Result<Vec<Record>> {
        let part = archive::part_with(self.stored, seq + 1)?.ok_or_else(|| edited(seq + 1, "is missing"))?;
        let mut open = self.open.0.borrow_mut();
        let ends = open.first().zip(open.last());
        if ends.is_none_or(|(first, last)| first.seq != part.first || last.hash != part.head) {
            let home = self.site.map(|site| archive::home(site, self.world));
            *open = part.read(home.as_deref()).map_err(|error| match (error.code, error.hint.clone()) {
                (ErrorCode::Archived, Some(hint)) => error
                    .hint(format!("{hint}; `sameworld log --after {through}` lists the events in the store")),
                _ => error,
            })?;
        }
        Ok(open.iter().skip_while(|record| record.seq <= seq).take(limit).cloned().collect())
    }

    /// `None` if that event is gone, which must not keep anybody from those after it.
    fn hash_of(&self, seq: u64) -> Result<Option<String>> {
        let Some(before) = seq.checked_sub(1) else { return Ok(Some(String::new())) };
        match self.stored.records_after(before, 1)?.pop().filter(|record| record.seq == seq) {
            Some(record) => Ok(Some(record.hash)),
            None => Ok(archive::part_with(self.stored, seq)?.filter(|it| it.last == seq).map(|it| it.head)),
        }
    }
}

fn edited(seq: u64, how: &str) -> Error {
    Error::store(format!("the log was edited or damaged: event {seq} {how}")).hint(format!(
        "`sameworld log verify` says whether the state is affected, and `sameworld log --after {seq}` lists the rest"
    ))
}

impl Rows for WholeLog<'_> {
    fn row(&self, key: &str) -> Result<Option<String>> {
        self.stored.row(key)
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        self.stored.rows(keys)
    }
}

impl Snapshot for WholeLog<'_> {
    fn records_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>> {
        let page = self.unchecked_after(seq, limit)?;
        let start = if page.is_empty() { None } else { self.hash_of(seq)? };
        let (mut previous, mut expected) = (start.as_deref(), seq);
        for record in &page {
            expected += 1;
            if record.seq != expected {
                return Err(edited(expected, "is missing"));
            }
            if previous.is_some_and(|previous| record.hash != Record::chain(previous, &record.text)) {
                return Err(edited(expected, "does not match its hash"));
            }
            previous = Some(&record.hash);
        }
        Ok(page)
    }
}
