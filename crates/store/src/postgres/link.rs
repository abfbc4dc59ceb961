//! One connection, used from a thread that may block.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, SimpleQueryMessage, Statement};

use super::settings::Settings;

/// Longer than any wait for a lock, so that only a server that has gone silent reaches it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(45);

/// The error is the cause, in words.
pub type Outcome<T> = Result<T, String>;

pub type Values<'a> = &'a [&'a (dyn ToSql + Sync)];
pub type Reader<T> = fn(&Row) -> Result<T, tokio_postgres::Error>;

pub struct Link {
    client: Client,
    statements: RefCell<HashMap<&'static str, Statement>>,
    is_spoilt: Cell<bool>,
    driver: Driver,
}

/// The connection makes progress only while a call waits on this.
struct Driver(Option<Runtime>);

impl Driver {
    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Outcome<T> {
        let runtime = self.0.as_ref().ok_or("the connection is closed")?;
        let answer = runtime.block_on(async { tokio::time::timeout(ANSWER_TIMEOUT, work).await });
        let silent = |_| format!("no answer in {} seconds", ANSWER_TIMEOUT.as_secs());
        answer.map_err(silent)?.map_err(|cause| describe(&cause))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop panics inside another runtime.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Link {
    pub fn connect(settings: &Settings) -> Outcome<Self> {
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(|cause| cause.to_string())?;
        let driver = Driver(Some(runtime));
        let client = driver.wait(async {
            let (client, connection) = settings.config.connect(settings.tls.clone()).await?;
            tokio::spawn(connection);
            Ok(client)
        })?;
        Ok(Self { client, statements: RefCell::default(), is_spoilt: Cell::new(false), driver })
    }

    /// After any failure, nothing is known of the connection or of its transaction.
    pub fn is_spoilt(&self) -> bool {
        self.is_spoilt.get()
    }

    /// Runs several statements in one round trip, and returns the first value of the last row.
    pub fn script(&self, sql: &str) -> Outcome<Option<String>> {
        let messages = self.wait(self.client.simple_query(sql))?;
        let last = messages.iter().rfind(|message| matches!(message, SimpleQueryMessage::Row(_)));
        let Some(SimpleQueryMessage::Row(row)) = last else { return Ok(None) };
        Ok(row.try_get(0).ok().flatten().map(str::to_owned))
    }

    pub fn query(&self, sql: &'static str, values: Values) -> Outcome<Vec<Row>> {
        let known = self.statements.borrow().get(sql).cloned();
        let statement = known.map_or_else(|| self.wait(self.client.prepare(sql)), Ok)?;
        self.statements.borrow_mut().insert(sql, statement.clone());
        self.wait(self.client.query(&statement, values))
    }

    /// Runs a query, and reads each of its rows.
    pub fn select<T>(&self, sql: &'static str, values: Values, read: Reader<T>) -> Outcome<Vec<T>> {
        let rows: Result<_, _> = self.query(sql, values)?.iter().map(read).collect();
        rows.map_err(|cause| describe(&cause)).inspect_err(|_| self.is_spoilt.set(true))
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Outcome<T> {
        if self.is_spoilt() {
            return Err("the connection failed earlier in this transaction".to_owned());
        }
        self.driver.wait(work).inspect_err(|_| self.is_spoilt.set(true))
    }
}

pub fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => crate::fault::postgres_cause(refusal.message(), refusal.code().code()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
