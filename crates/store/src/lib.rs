//! Durable storage for worlds. Internal to sameworld.
//!
//! A store keeps, for each world, a log of records and an ordered map of rows. It knows nothing of
//! what they mean, so another database needs only these three traits.

pub mod disk;
mod fault;
mod group;
mod postgres;
mod privacy;
mod reports;
mod sqlite;
mod url;

pub use fault::{Cause, RESTORE, failed};
pub use group::Group;
pub use postgres::PostgresStore;
pub use postgres::settings::Settings as PostgresSettings;
pub use sqlite::SqliteStore;
pub use url::Url;

use std::ops::RangeInclusive;

use sameworld_core::event::Record;
use sameworld_core::ledger::Batch;
use sameworld_core::names::Name;
use sameworld_core::state::Rows;
use sameworld_core::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On disk before `commit` returns.
    Synced,
    /// Survives the process, and reaches the disk with the next synced commit.
    Deferred,
}

pub trait Store: Send {
    /// One consistent moment of a world. It blocks no writer.
    fn read(&mut self, world: &Name) -> Result<Box<dyn Snapshot + '_>>;

    /// Waits to be the world's only writer. Dropping the transaction changes nothing.
    fn write(&mut self, world: &Name, durability: Durability) -> Result<Box<dyn Transaction + '_>>;

    /// Spends memory on speed, for a connection that will make many commits.
    fn expect_load(&mut self) -> Result<()> {
        Ok(())
    }

    /// The worlds that have events, in the order of their names.
    fn worlds(&mut self) -> Result<Vec<Name>>;

    /// Keeps a file for all worlds, under its hash in hexadecimal. It is on disk before this returns.
    fn keep_report(&mut self, sha256: &str, content: &[u8]) -> Result<()>;

    fn report(&mut self, sha256: &str) -> Result<Option<Vec<u8>>>;

    /// The bytes that the logs and rows of all worlds take.
    fn size(&mut self) -> Result<u64> {
        not_for_a_wrapper()
    }

    /// Gives the room of removed records back to the file system, as far as its other users allow.
    fn reclaim(&mut self) -> Result<()> {
        not_for_a_wrapper()
    }
}

pub trait Snapshot: Rows {
    /// No row lies from `key` up to the answer, which should be as far as the store can cheaply tell.
    fn empty_until(&self, key: &str) -> Result<String> {
        Ok(key.to_owned())
    }

    /// At most `limit` records after `seq`, oldest first.
    fn records_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>>;

    /// What stands for the removed records.
    fn base(&self) -> Result<Option<Vec<u8>>> {
        not_for_a_wrapper()
    }
}

pub trait Transaction: Snapshot + Send {
    /// Stores all of `batch` or none of it.
    fn commit(self: Box<Self>, batch: &Batch) -> Result<()>;

    /// Lets other writers in until [`Self::resume`], if the store can.
    fn pause(&self) -> Result<()> {
        Ok(())
    }

    /// Waits to be the only writer again. Rows are now as the others have left them.
    fn resume(&self) -> Result<()> {
        Ok(())
    }

    /// It takes effect with the commit.
    fn replace_base(&mut self, _content: &[u8]) -> Result<()> {
        not_for_a_wrapper()
    }

    /// Removes them, and commits.
    fn remove_records(self: Box<Self>, _numbers: RangeInclusive<u64>) -> Result<()> {
        not_for_a_wrapper()
    }
}

/// Compaction is slow work, which a store that stands in for another, such as a group, does not do.
fn not_for_a_wrapper<T>() -> Result<T> {
    Err(Error::store("compaction needs a connection of its own"))
}
