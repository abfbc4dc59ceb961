//! The shared store: five tables in PostgreSQL, and one advisory lock for each world.

mod link;
pub(crate) mod settings;

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use sameworld_core::event::Record;
use sameworld_core::ledger::Batch;
use sameworld_core::names::Name;
use sameworld_core::state::Rows;
use sameworld_core::{Error, Result};

use crate::fault::{postgres_hint, too_new};
use crate::{Durability, Snapshot, Store, Transaction, Url};
use link::{Link, Outcome, Reader, Values};
use settings::Settings;

const SCHEMA_VERSION: i64 = 1;
/// `batch` is a random number for each commit, by which its writer can find it again.
const SCHEMA: &str = r#"
    CREATE TABLE sameworld_events (world text COLLATE "C", seq bigint, text text NOT NULL, hash text NOT NULL,
                                   batch bigint NOT NULL, PRIMARY KEY (world, seq));
    CREATE TABLE sameworld_state (world text COLLATE "C", key text COLLATE "C", value text NOT NULL,
                                  PRIMARY KEY (world, key)) WITH (fillfactor = 80);
    CREATE TABLE sameworld_reports (sha256 text COLLATE "C" PRIMARY KEY, content bytea NOT NULL);
    CREATE TABLE sameworld_bases (world text COLLATE "C" PRIMARY KEY, content bytea NOT NULL);
    CREATE TABLE sameworld_format (version bigint NOT NULL);"#;
const READ_VERSION: &str = "SELECT max(version) FROM sameworld_format";

/// Whatever the database's defaults are: commits are synced, a writer that has gone silent loses its lock
/// before others give up, and statistics from when the tables were small never lead to a scan of them.
const SESSION: &str = "
    SET lock_timeout = '30s'; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";
/// Each statement must see what the last holder of the lock committed.
const BEGIN_WRITING: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";

const WRITE_BATCH: &str = "
    WITH logged AS (INSERT INTO sameworld_events
                    SELECT $1::text, *, $2::bigint FROM unnest($3::bigint[], $4::text[], $5::text[])),
         removed AS (DELETE FROM sameworld_state WHERE world = $1 AND key = ANY ($6::text[]))
    INSERT INTO sameworld_state SELECT $1, * FROM unnest($7::text[], $8::text[])
    ON CONFLICT (world, key) DO UPDATE SET value = excluded.value";

const SIZE: &str = "
    SELECT pg_total_relation_size('sameworld_events') + pg_total_relation_size('sameworld_state')
         + pg_total_relation_size('sameworld_bases')";
/// A rewrite keeps every world's writers waiting, and they give up after 30 seconds.
const HASTE: &str = "SET lock_timeout = '2s'; SET statement_timeout = '10s'";

/// How long the outcome of a commit is sought after its connection is lost.
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(30);
const RESOLVE_PAUSE: Duration = Duration::from_millis(100);

/// A store in a PostgreSQL database, over one connection that is made again when it fails.
pub struct PostgresStore {
    url: Url,
    settings: Settings,
    link: Option<Link>,
}

impl PostgresStore {
    /// Connects, and makes the tables if there are none.
    pub fn open(url: &Url) -> Result<Self> {
        let mut store = Self { url: url.clone(), settings: Settings::of(url)?, link: None };
        let version = store.link().and_then(migrate);
        store.require_known(version)?;
        Ok(store)
    }

    fn link(&mut self) -> Outcome<&Link> {
        let link = match self.link.take().filter(|link| !link.is_spoilt()) {
            Some(link) => link,
            None => Link::connect(&self.settings).and_then(|link| link.script(SESSION).map(|_| link))?,
        };
        Ok(self.link.insert(link))
    }

    /// For a step that may run twice. A connection can have died while it lay idle.
    fn with_retry<T>(&mut self, step: impl Fn(&Link) -> Outcome<T>) -> Outcome<T> {
        let start = Instant::now();
        match self.link().map(&step)? {
            Err(_) if start.elapsed() < Duration::from_secs(1) => self.link().and_then(step),
            outcome => outcome,
        }
    }

    fn begin(&mut self, world: &Name, begin: &str) -> Result<Box<Session<'_>>> {
        // A newer version may have migrated the store since it was opened.
        let version = self.with_retry(|link| link.script(&format!("{begin}; {READ_VERSION}")));
        let session = Session { store: self, world: world.clone(), is_open: true };
        session.store.require_known(version)?;
        Ok(Box::new(session))
    }

    fn require_known(&self, version: Outcome<Option<String>>) -> Result<()> {
        match version.map_err(|cause| self.failed(&cause))?.and_then(|text| text.parse::<i64>().ok()) {
            Some(..=SCHEMA_VERSION) => Ok(()),
            Some(newer) => Err(too_new(&self.url, newer, SCHEMA_VERSION)),
            None => Err(self.failed("the table sameworld_format is empty")),
        }
    }

    /// Finds out what became of a commit that got no answer. Its transaction has ended once the lock is free.
    fn resolve(&mut self, world: &Name, batch: &Batch, mark: i64, cause: &str) -> Result<()> {
        let start = Instant::now();
        while let Some(last) = batch.records.last()
            && start.elapsed() < RESOLVE_TIMEOUT
        {
            let found = self.link().and_then(|link| {
                link.script(&format!("{}; COMMIT", begin_writing(world)))?;
                let sql = "SELECT seq = $2, batch FROM sameworld_events WHERE world = $1 AND seq >= $2 ORDER BY seq LIMIT 1";
                let read: Reader<(bool, i64)> = |row| Ok((row.try_get(0)?, row.try_get(1)?));
                link.select(sql, &[&world.as_str(), &last.seq.cast_signed()], read)
            });
            match found {
                Ok(marks) if marks == [(true, mark)] => return Ok(()),
                // The event of that number has been archived since.
                Ok(marks) if matches!(marks[..], [(false, _)]) => break,
                Ok(_) => return Err(self.failed(cause).hint("nothing was stored; try again")),
                Err(_) => std::thread::sleep(RESOLVE_PAUSE),
            }
        }
        Err(self
            .failed(&format!("{cause}, during a commit that may or may not be stored"))
            .hint("send it again with the same id, which applies it at most once"))
    }

    fn failed(&self, cause: &str) -> Error {
        Error::store(format!("the store {} failed: {cause}", self.url)).hint(postgres_hint(cause))
    }
}

/// Returns the version of the tables.
fn migrate(link: &Link) -> Outcome<Option<String>> {
    // Not `to_regclass`, whose cache can miss tables that were made while this waited for the lock.
    let find = "SELECT 1 FROM pg_class WHERE relname = 'sameworld_format' AND pg_table_is_visible(oid)";
    if link.script(find)?.is_none() {
        let encoding = link.script("SHOW server_encoding")?.unwrap_or_default();
        if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
            return Err(format!("the database's encoding is {encoding}, and sameworld needs UTF8"));
        }
        let lock = "SELECT pg_advisory_xact_lock(hashtextextended('sameworld ' || current_schema(), 0))";
        link.script(&format!("{BEGIN_WRITING}; {lock}"))?;
        if link.script(find)?.is_none() {
            link.script(&format!("{SCHEMA} INSERT INTO sameworld_format VALUES ({SCHEMA_VERSION})"))?;
        }
        link.script("COMMIT")?;
    }
    link.script(READ_VERSION)
}

/// The table's number keeps apart the locks of two stores in one database.
fn begin_writing(world: &Name) -> String {
    // A script takes no parameters, and in hexadecimal no name can be taken for SQL.
    let name = faster_hex::hex_string(world.as_str().as_bytes());
    format!(
        "{BEGIN_WRITING}; \
         SELECT pg_advisory_xact_lock(hashtextextended('{name}', 'sameworld_events'::regclass::oid::bigint))"
    )
}

impl Store for PostgresStore {
    fn read(&mut self, world: &Name) -> Result<Box<dyn Snapshot + '_>> {
        Ok(self.begin(world, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?)
    }

    /// Every commit is synced. Agents outlive a crash of the database, and a lost read would hide a stale one.
    fn write(&mut self, world: &Name, _: Durability) -> Result<Box<dyn Transaction + '_>> {
        Ok(self.begin(world, &begin_writing(world))?)
    }

    fn worlds(&mut self) -> Result<Vec<Name>> {
        // One look-up in the index for each world, where DISTINCT would visit every event.
        let sql = "
            WITH RECURSIVE found (world) AS (
                SELECT min(world) FROM sameworld_events
                UNION ALL SELECT (SELECT min(world) FROM sameworld_events WHERE world > found.world)
                FROM found WHERE world IS NOT NULL)
            SELECT world FROM found WHERE world IS NOT NULL ORDER BY world";
        let names = self.with_retry(|link| link.select(sql, &[], |row| row.try_get::<_, String>(0)));
        names.map_err(|cause| self.failed(&cause))?.iter().map(|name| name.parse()).collect()
    }

    fn keep_report(&mut self, sha256: &str, content: &[u8]) -> Result<()> {
        let sql = "
            INSERT INTO sameworld_reports AS kept VALUES ($1, $2)
            ON CONFLICT (sha256) DO UPDATE SET content = excluded.content WHERE kept.content <> excluded.content";
        let kept = self.with_retry(|link| link.query(sql, &[&sha256, &content]));
        kept.map(drop).map_err(|cause| self.failed(&cause))
    }

    fn report(&mut self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM sameworld_reports WHERE sha256 = $1";
        let found = self.with_retry(|link| link.select(sql, &[&sha256], |row| row.try_get(0)));
        Ok(found.map_err(|cause| self.failed(&cause))?.pop())
    }

    fn size(&mut self) -> Result<u64> {
        let size = self.with_retry(|link| link.script(SIZE)).map_err(|cause| self.failed(&cause))?;
        Ok(size.and_then(|text| text.parse().ok()).unwrap_or_default())
    }

    fn reclaim(&mut self) -> Result<()> {
        // Only a rewrite makes the files smaller. Where it would take too long, the room is kept for new
        // events, which PostgreSQL's own vacuuming sees to.
        let rewrite = "VACUUM FULL sameworld_events, sameworld_bases";
        let _ = self.link().and_then(|link| link.script(HASTE).and_then(|_| link.script(rewrite)));
        self.link = None;
        Ok(())
    }
}

struct Session<'a> {
    store: &'a mut PostgresStore,
    world: Name,
    is_open: bool,
}

impl Session<'_> {
    /// Never on a new connection, which would be outside the transaction.
    fn sql<T>(&self, run: impl FnOnce(&Link) -> Outcome<T>) -> Result<T> {
        let link = self.store.link.as_ref().ok_or_else(|| "there is no connection".to_owned());
        link.and_then(run).map_err(|cause| self.store.failed(&cause))
    }

    /// The first parameter of `sql` is the world, and `others` follow it.
    fn select<T>(&self, sql: &'static str, others: Values, read: Reader<T>) -> Result<Vec<T>> {
        self.sql(|link| link.select(sql, &[&[&self.world.as_str() as _], others].concat(), read))
    }

    fn execute(&self, sql: &'static str, others: Values) -> Result<()> {
        self.select(sql, others, |_| Ok(())).map(drop)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if self.is_open && self.sql(|link| link.script("ROLLBACK")).is_err() {
            // Closing the connection ends the transaction, and frees the lock.
            self.store.link = None;
        }
    }
}

impl Rows for Session<'_> {
    fn row(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM sameworld_state WHERE world = $1 AND key = $2";
        Ok(self.select(sql, &[&key], |row| row.try_get(0))?.pop())
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        let sql =
            "SELECT key, value FROM sameworld_state WHERE world = $1 AND key >= $2 AND key < $3 ORDER BY key";
        self.select(sql, &[&keys.start, &keys.end], |row| Ok((row.try_get(0)?, row.try_get(1)?)))
    }
}

impl Snapshot for Session<'_> {
    fn base(&self) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM sameworld_bases WHERE world = $1";
        Ok(self.select(sql, &[], |row| row.try_get(0))?.pop())
    }

    fn records_after(&self, seq: u64, limit: u32) -> Result<Vec<Record>> {
        let sql = "SELECT seq, text, hash FROM sameworld_events WHERE world = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        let after = i64::try_from(seq).unwrap_or(i64::MAX);
        self.select(sql, &[&after, &i64::from(limit)], |row| {
            let seq = row.try_get::<_, i64>(0)?.cast_unsigned();
            Ok(Record { seq, text: row.try_get(1)?, hash: row.try_get(2)? })
        })
    }

    fn empty_until(&self, key: &str) -> Result<String> {
        let sql = "SELECT key FROM sameworld_state WHERE world = $1 AND key >= $2 ORDER BY key LIMIT 1";
        Ok(self.select(sql, &[&key], |row| row.try_get(0))?.pop().unwrap_or_else(|| char::MAX.into()))
    }
}

impl Transaction for Session<'_> {
    fn replace_base(&mut self, content: &[u8]) -> Result<()> {
        let sql = "
            INSERT INTO sameworld_bases VALUES ($1, $2) ON CONFLICT (world) DO UPDATE SET content = excluded.content";
        self.execute(sql, &[&content])
    }

    fn remove_records(mut self: Box<Self>, numbers: RangeInclusive<u64>) -> Result<()> {
        let sql = "DELETE FROM sameworld_events WHERE world = $1 AND seq BETWEEN $2 AND $3";
        self.execute(sql, &[&numbers.start().cast_signed(), &numbers.end().cast_signed()])?;
        self.sql(|link| link.script("COMMIT"))?;
        self.is_open = false;
        Ok(())
    }

    fn commit(mut self: Box<Self>, batch: &Batch) -> Result<()> {
        let mark = fastrand::i64(..);
        let seqs: Vec<i64> = batch.records.iter().map(|record| record.seq.cast_signed()).collect();
        let (texts, hashes): (Vec<_>, Vec<_>) = batch.records.iter().map(|it| (&it.text, &it.hash)).unzip();
        let removed: Vec<_> =
            batch.changes.iter().filter(|(_, value)| value.is_none()).map(|it| it.0).collect();
        let (keys, values): (Vec<_>, Vec<_>) =
            batch.changes.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).unzip();
        self.execute(WRITE_BATCH, &[&mark, &seqs, &texts, &hashes, &removed, &keys, &values])?;

        let answer = self.sql(|link| Ok(link.script("COMMIT")))?;
        self.is_open = false;
        answer.map(drop).or_else(|cause| self.store.resolve(&self.world, batch, mark, &cause))
    }
}
