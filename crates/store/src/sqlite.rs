//! The embedded store: one SQLite file in WAL mode, shared by processes with no daemon.

mod upkeep;

use std::fs::{self, File};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, params};
use sameworld_core::event::Record;
use sameworld_core::ledger::Batch;
use sameworld_core::names::Name;
use sameworld_core::state::Rows;
use sameworld_core::{Error, Result};

use crate::fault::{closed, too_new};
use crate::{Durability, Snapshot, Store, Transaction, disk, failed};

pub(crate) const DATABASE: &str = "store.db";
const LOCK: &str = "lock";
const SCHEMA_VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE events (world TEXT NOT NULL, seq INTEGER NOT NULL, text TEXT NOT NULL, hash TEXT NOT NULL,
                         UNIQUE (world, seq));
    CREATE TABLE state (world TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
                        PRIMARY KEY (world, key)) WITHOUT ROWID;
    CREATE TABLE bases (world TEXT NOT NULL UNIQUE, content BLOB NOT NULL);";

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// A checkpoint costs more syncs, and a long WAL costs each new process a longer scan.
const CHECKPOINT_WAL_BYTES: u64 = 256 << 10;
/// 20 MB of pages, and 64 MB of WAL, which lets a checkpoint write a page once for many commits.
const UNDER_LOAD: &str = "PRAGMA cache_size = -20000; PRAGMA wal_autocheckpoint = 16000";

pub struct SqliteStore {
    connection: Connection,
    folder: PathBuf,
    /// Writers queue on this file. SQLite's own polling for its lock starves some of them.
    queue: Option<Arc<File>>,
    /// What the connection is set to.
    durability: Option<Durability>,
}

impl SqliteStore {
    /// One that this user may not look into must not pass for an empty one.
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).exists() || is_closed(folder) || upkeep::was_made(folder)
    }

    /// Opens the store in `folder`, and makes it if there is none.
    pub fn open(folder: &Path) -> Result<Self> {
        upkeep::require_not_lost(folder)?;
        let queue = open_queue(folder).map_err(|cause| match is_closed(folder) {
            true => closed(folder),
            false => failed(folder, cause),
        })?;
        let connection = Connection::open(folder.join(DATABASE)).map_err(|cause| failed(folder, cause))?;
        Self { connection, folder: folder.to_owned(), queue: Some(queue.into()), durability: None }.prepared()
    }

    /// An empty store that leaves nothing behind.
    pub fn in_memory() -> Result<Self> {
        let folder = PathBuf::from("memory");
        let connection = Connection::open_in_memory().map_err(|cause| failed(&folder, cause))?;
        Self { connection, folder, queue: None, durability: None }.prepared()
    }

    fn prepared(self) -> Result<Self> {
        self.sql(|db| {
            db.busy_timeout(BUSY_TIMEOUT)?;
            // Or a statement with a LIMIT is planned again for each use.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        })?;
        if self.schema_version()? == 0 {
            let _turn = self.wait_for_turn()?;
            if self.schema_version()? == 0 {
                let create = format!("BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;");
                self.sql(|db| {
                    db.pragma_update(None, "journal_mode", "WAL").and_then(|()| db.execute_batch(&create))
                })?;
                self.queue.iter().try_for_each(|_| upkeep::mark_made(&self.folder))?;
            }
        }
        // On macOS a plain fsync stops at the drive's cache.
        #[cfg(target_os = "macos")]
        self.sql(|db| db.pragma_update(None, "fullfsync", true))?;
        Ok(self)
    }

    fn schema_version(&self) -> Result<i64> {
        match self.sql(|db| db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0)))? {
            known @ 0..=SCHEMA_VERSION => Ok(known),
            newer => Err(too_new(format!("in {}", self.folder.display()), newer, SCHEMA_VERSION)),
        }
    }

    fn wait_for_turn(&self) -> Result<Turn> {
        self.on_queue(File::lock).map(|()| Turn(self.queue.clone()))
    }

    fn on_queue(&self, action: fn(&File) -> std::io::Result<()>) -> Result<()> {
        self.queue.as_deref().map_or(Ok(()), action).map_err(|cause| failed(&self.folder, cause))
    }

    fn sql<T>(&self, run: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        run(&self.connection).map_err(|cause| failed(&self.folder, cause))
    }

    fn begin(&mut self, world: &Name, sql: &str, turn: Option<Turn>) -> Result<Box<Session<'_>>> {
        let session = Session { store: self, world: world.clone(), _turn: turn };
        session.store.sql(|db| db.prepare_cached(sql)?.execute([]))?;
        // A newer version may have migrated the store since it was opened.
        session.store.schema_version()?;
        Ok(Box::new(session))
    }
}

impl Drop for SqliteStore {
    fn drop(&mut self) {
        let wal_bytes = fs::metadata(self.folder.join(format!("{DATABASE}-wal"))).map_or(0, |wal| wal.len());
        if wal_bytes == 0 || (wal_bytes > CHECKPOINT_WAL_BYTES && self.schema_version().is_ok()) {
            // If this fails, a later process makes the checkpoint.
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

impl Store for SqliteStore {
    fn read(&mut self, world: &Name) -> Result<Box<dyn Snapshot + '_>> {
        Ok(self.begin(world, "BEGIN", None)?)
    }

    fn write(&mut self, world: &Name, durability: Durability) -> Result<Box<dyn Transaction + '_>> {
        if self.durability != Some(durability) {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.sql(|db| db.pragma_update(None, "synchronous", level))?;
            self.durability = Some(durability);
        }
        let turn = self.wait_for_turn()?;
        Ok(self.begin(world, "BEGIN IMMEDIATE", Some(turn))?)
    }

    fn expect_load(&mut self) -> Result<()> {
        self.sql(|db| db.execute_batch(UNDER_LOAD))
    }

    fn worlds(&mut self) -> Result<Vec<Name>> {
        // One look-up in the index for each world, where DISTINCT could visit every event.
        let next = |after: &str| {
            self.sql(|db| {
                db.query_row("SELECT min(world) FROM events WHERE world > ?", [after], |row| row.get(0))
            })
        };
        let mut worlds: Vec<Name> = Vec::new();
        while let Some::<String>(world) = next(worlds.last().map_or("", Name::as_str))? {
            worlds.push(world.parse()?);
        }
        Ok(worlds)
    }

    fn keep_report(&mut self, sha256: &str, content: &[u8]) -> Result<()> {
        if self.queue.is_none() {
            return Err(Error::store("a store in memory keeps no report"));
        }
        crate::reports::keep(&self.folder, sha256, content).map_err(|cause| failed(&self.folder, cause))
    }

    fn report(&mut self, sha256: &str) -> Result<Option<Vec<u8>>> {
        crate::reports::read(&self.folder, sha256).map_err(|cause| failed(&self.folder, cause))
    }

    fn size(&mut self) -> Result<u64> {
        Ok(self.file_bytes())
    }

    fn reclaim(&mut self) -> Result<()> {
        self.vacuum()
    }
}

fn is_closed(folder: &Path) -> bool {
    let is_denied = |cause: std::io::Error| cause.kind() == std::io::ErrorKind::PermissionDenied;
    folder.is_dir() && File::open(folder.join(LOCK)).is_err_and(is_denied)
}

fn open_queue(folder: &Path) -> std::io::Result<File> {
    disk::make_store(folder)?;
    let path = folder.join(LOCK);
    let queue = File::open(&path).or_else(|_| {
        // The folder may lie in somebody's tree. One that already holds their files is left visible.
        if fs::read_dir(folder)?.next().is_none() {
            fs::write(folder.join(".gitignore"), "*\n")?;
        }
        disk::open_lock(&path)
    })?;
    // SQLite would make it for all to read, and gives its other files the same mode.
    let database = folder.join(DATABASE);
    if !database.exists() {
        // Closing the file ends this process's SQLite locks on it, so no connection may be making the tables.
        queue.lock()?;
        let created = disk::create_file(&database).map(drop);
        queue.unlock()?;
        created.or_else(|cause| if database.exists() { Ok(()) } else { Err(cause) })?;
    }
    Ok(queue)
}

/// The right to write. The kernel also takes it back when its process dies.
struct Turn(Option<Arc<File>>);

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.as_deref().map(File::unlock);
    }
}

struct Session<'a> {
    store: &'a mut SqliteStore,
    world: Name,
    _turn: Option<Turn>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if !self.store.connection.is_autocommit() {
            // A rollback that fails is finished by SQLite's recovery.
            let _ = self.store.connection.execute_batch("ROLLBACK");
        }
    }
}

impl Rows for Session<'_> {
    fn row(&self, key: &str) -> Result<Option<String>> {
        self.store.sql(|db| {
            let mut select = db.prepare_cached("SELECT value FROM state WHERE world = ? AND key = ?")?;
            select.query_row([self.world.as_str(), key], |row| row.get(0)).optional()
        })
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        self.store.sql(|db| {
            db.prepare_cached(
                "SELECT key, value FROM state WHERE world = ? AND key >= ? AND key < ? ORDER BY key",
            )?
            .query_map([self.world.as_str(), keys.start, keys.end], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect()
        })
    }
}

impl Snapshot for Session<'_> {
    fn base(&self) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM bases WHERE world = ?";
        self.store.sql(|db| db.query_row(sql, [self.world.as_str()], |row| row.get(0)).optional())
    }

    fn records_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>> {
        let after = i64::try_from(seq).unwrap_or(i64::MAX);
        self.store.sql(|db| {
            db.prepare_cached(
                "SELECT seq, text, hash FROM events WHERE world = ? AND seq > ? ORDER BY seq LIMIT ?",
            )?
            .query_map(params![self.world.as_str(), after, limit], |row| {
                Ok(Record {
                    seq: row.get::<_, i64>(0)?.cast_unsigned(),
                    text: row.get(1)?,
                    hash: row.get(2)?,
                })
            })?
            .collect()
        })
    }

    fn empty_until(&self, key: &str) -> Result<String> {
        let next = self.store.sql(|db| {
            db.prepare_cached("SELECT min(key) FROM state WHERE world = ? AND key >= ?")?
                .query_row([self.world.as_str(), key], |row| row.get::<_, Option<_>>(0))
        })?;
        Ok(next.unwrap_or_else(|| char::MAX.into()))
    }
}

impl Transaction for Session<'_> {
    fn pause(&self) -> Result<()> {
        self.store.sql(|db| db.prepare_cached("ROLLBACK")?.execute([]))?;
        self.store.on_queue(File::unlock)
    }

    fn resume(&self) -> Result<()> {
        self.store.on_queue(File::lock)?;
        self.store.sql(|db| db.prepare_cached("BEGIN IMMEDIATE")?.execute([]).map(drop))
    }

    fn replace_base(&mut self, content: &[u8]) -> Result<()> {
        let sql = "REPLACE INTO bases VALUES (?, ?)";
        self.store.sql(|db| db.execute(sql, params![self.world.as_str(), content]).map(drop))
    }

    fn remove_records(self: Box<Self>, numbers: RangeInclusive<u64>) -> Result<()> {
        let sql = "DELETE FROM events WHERE world = ? AND seq BETWEEN ? AND ?";
        let (first, last) = (numbers.start().cast_signed(), numbers.end().cast_signed());
        self.store.sql(|db| db.execute(sql, params![self.world.as_str(), first, last]))?;
        self.commit(&Batch::default())
    }

    fn commit(self: Box<Self>, batch: &Batch) -> Result<()> {
        let world = self.world.as_str();
        self.store.sql(|db| {
            let mut append = db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?;
            for Record { seq, text, hash } in &batch.records {
                append.execute(params![world, seq.cast_signed(), text, hash])?;
            }
            let mut put = db.prepare_cached("REPLACE INTO state VALUES (?, ?, ?)")?;
            for (key, value) in &batch.changes {
                match value {
                    Some(value) => put.execute([world, key, value]),
                    None => db
                        .prepare_cached("DELETE FROM state WHERE world = ? AND key = ?")?
                        .execute([world, key]),
                }?;
            }
            db.prepare_cached("COMMIT")?.execute([]).map(drop)
        })
    }
}
