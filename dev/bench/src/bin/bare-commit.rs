//! The peer of `sameworld propose`: opens SQLite, commits one row durably, and exits.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: bare-commit DATABASE [create]")?;
    let database = rusqlite::Connection::open(path)?;
    if std::env::args_os().nth(2).is_some() {
        database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE log (entry TEXT)")?;
    }
    Ok(database.execute_batch("PRAGMA synchronous = FULL; INSERT INTO log VALUES ('one commit')")?)
}
