//! One write at a time to a server, among all proxies on a store. The turn ends with its process.

use std::fs::{File, TryLockError};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use sameworld_core::names::Name;
use sameworld_core::text::short_digest;
use sameworld_core::{Error, Result};
use sameworld_engine::{Location, Site};
use sameworld_store::{Durability, disk};

use crate::limits;

const POLL: Duration = Duration::from_millis(5);
/// PostgreSQL ends the turn of a writer that is silent.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Turn {
    _file: Option<File>,
    _holder: Option<Sender<()>>,
}

impl Turn {
    pub fn take(site: &Site, world: &Name, server: &Name) -> Result<Self> {
        let lock = format!("proxy-{}", short_digest(&[world.as_str(), "/", server.as_str()]));
        match site.location {
            Location::Folder => Self::in_folder(site, &lock),
            _ => Self::in_database(site.clone(), lock.parse()?),
        }
    }

    fn in_folder(site: &Site, lock: &str) -> Result<Self> {
        let failed = |cause| Error::store(format!("cannot take a lock in {}: {cause}", site.store.display()));
        let file = disk::open_lock(&site.store.join("locks").join(lock)).map_err(failed)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: Some(file), _holder: None }),
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
                Err(TryLockError::WouldBlock) if start.elapsed() < limits::TURN_WAIT => {
                    std::thread::sleep(POLL)
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::system("start", "another write to this server is still running")
                        .hint("try again"));
                }
            }
        }
    }

    /// Holds the right to write a world that nobody uses, and writes nothing.
    fn in_database(site: Site, lock: Name) -> Result<Self> {
        let ((holder, released), (taken, outcome)) = (mpsc::channel::<()>(), mpsc::channel());
        std::thread::spawn(move || {
            let hold = || {
                let mut store = site.open_store()?;
                let transaction = store.write(&lock, Durability::Deferred)?;
                let _ = taken.send(Ok(()));
                while released.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    transaction.row("")?;
                }
                Ok(())
            };
            let _ = taken.send(hold());
        });
        outcome.recv().unwrap_or_else(|cause| Err(Error::system("take a lock", cause)))?;
        Ok(Self { _file: None, _holder: Some(holder) })
    }
}
