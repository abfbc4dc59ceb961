//! Locks, lost connections, crashes and TLS, on a real PostgreSQL.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use sameworld_core::{ErrorCode, Result};
use sameworld_store::{Durability, PostgresStore, Store, Url};
use sameworld_testing::{Database, Server};

use crate::{batch, commit, keys, name};

fn open(url: &str) -> Result<PostgresStore> {
    PostgresStore::open(&Url::new(url))
}

fn failure(url: &str) -> String {
    open(url).err().unwrap().to_string()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_holds_up_its_own_world_and_no_other() {
    let database = Database::new();
    let (mut first, mut second) = (open(&database.url).unwrap(), open(&database.url).unwrap());
    let turn = first.write(&name("a"), Durability::Synced).unwrap();
    commit(&mut second, "b", &batch(1, "y")).unwrap();

    let url = format!("{}&application_name=waiter", database.url);
    let waiter = std::thread::spawn(move || {
        open(&url).unwrap().write(&name("a"), Durability::Synced).unwrap().row("x").unwrap()
    });
    let waiting =
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'waiter' AND wait_event = 'advisory'";
    while database.sql(waiting).is_empty() {
        assert!(!waiter.is_finished());
    }
    turn.commit(&batch(1, "x")).unwrap();
    assert!(waiter.join().unwrap().is_some());
}

#[derive(Clone, Copy, PartialEq)]
enum Loss {
    Request,
    Answer,
}

/// A relay to the database that cuts the connection at the next COMMIT, once a loss is set.
fn relay(url: &str, loss: Arc<Mutex<Option<Loss>>>) -> String {
    let target = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = url.replace(&target, &listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, loss) = (TcpStream::connect(&target).unwrap(), Arc::clone(&loss));
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(length @ 1..) = client.read(&mut buffer) {
                    let message = &buffer[..length];
                    let lost = loss.lock().unwrap().take_if(|_| message.ends_with(b"COMMIT\0"));
                    if lost.is_some() {
                        client.shutdown(Shutdown::Both).unwrap();
                    }
                    if lost != Some(Loss::Request) {
                        server.write_all(message).unwrap();
                    }
                }
                server.shutdown(Shutdown::Write)
            });
        }
    });
    url + "&sslmode=disable"
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_connection_is_lost_is_reported_as_it_ended() {
    let (database, loss) = (Database::new(), Arc::new(Mutex::new(None)));
    let mut store = open(&relay(&database.url, Arc::clone(&loss))).unwrap();

    *loss.lock().unwrap() = Some(Loss::Answer);
    commit(&mut store, "w", &batch(1, "stored")).unwrap();
    assert!(loss.lock().unwrap().replace(Loss::Request).is_none());
    let error = commit(&mut store, "w", &batch(2, "lost")).unwrap_err();
    assert_eq!(error.hint.as_deref().unwrap(), "nothing was stored; try again");

    commit(&mut store, "w", &batch(2, "later")).unwrap();
    assert_eq!(keys(&mut store, "w"), ["later", "stored"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_crash_loses_no_commit_and_the_store_connects_again() {
    let server = Server::start();
    let careless = format!("{}?options=-csynchronous_commit%3Doff", server.url);
    let (mut store, mut idle) = (open(&careless).unwrap(), open(&careless).unwrap());
    store.write(&name("w"), Durability::Deferred).unwrap().commit(&batch(1, "x")).unwrap();
    let turn = store.write(&name("w"), Durability::Synced).unwrap();
    server.crash();
    assert!(turn.commit(&batch(2, "y")).is_err());
    assert_eq!(store.worlds().unwrap_err().code, ErrorCode::StoreFailed);

    server.resume();
    assert_eq!(keys(&mut idle, "w"), ["x"]);
    commit(&mut store, "w", &batch(2, "z")).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_format_is_refused_also_by_a_store_that_is_open() {
    let database = Database::new();
    let mut store = open(&database.url).unwrap();
    database.sql("UPDATE sameworld_format SET version = 2");
    assert_eq!(commit(&mut store, "w", &batch(1, "x")).unwrap_err().code, ErrorCode::StoreTooNew);
    assert_eq!(open(&database.url).err().unwrap().code, ErrorCode::StoreTooNew);
    assert_eq!(database.sql("SELECT count(*) FROM sameworld_events"), "0");
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn each_sslmode_checks_what_it_says() {
    let (folder, roots) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let script = r#"
        new() { name=$1; shift; openssl req -x509 -newkey rsa:2048 -nodes -subj "/CN=${name##*/}" -keyout $name.key -out $name.crt "$@"; }
        new ours; new theirs
        new "$0/server" -CA ours.crt -CAkey ours.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"#;
    let made =
        Command::new("sh").args(["-ec", script]).arg(folder.path()).current_dir(&roots).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let server = Server::start_in(folder);
    let url = |host: &str, mode: &str, root: &str| {
        let root = roots.path().join(root);
        format!("{}?sslmode={mode}&sslrootcert={}", server.url.replace("127.0.0.1", host), root.display())
    };

    commit(&mut open(&url("localhost", "verify-full", "ours.crt")).unwrap(), "w", &batch(1, "x")).unwrap();
    assert!(failure(&url("127.0.0.1", "verify-full", "ours.crt")).contains("not valid for name"));
    assert!(open(&url("127.0.0.1", "verify-ca", "ours.crt")).is_ok());
    assert!(failure(&url("localhost", "verify-ca", "theirs.crt")).contains("UnknownIssuer"));
    assert!(failure(&url("localhost", "require", "theirs.crt")).contains("UnknownIssuer"));
    assert!(failure(&url("localhost", "require", "absent.crt")).contains("cannot read sslrootcert"));
    assert!(open(&format!("{}?sslmode=require", server.url)).is_ok());
    assert!(open(&format!("{}?sslmode=verify-full", server.url.replace("127.0.0.1", "localhost"))).is_err());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bad_url_is_explained_without_its_password() {
    let database = Database::new();
    let with_password = |password: &str| {
        format!("postgres://sameworld:{password}@{}", database.url.split_once('@').unwrap().1)
    };
    for (url, cause) in [
        (with_password("secret"), "password authentication failed"),
        (with_password("a@secret"), "write @ as %40"),
        (with_password("a?secret"), "? as %3F"),
        (with_password("secret") + "&sslmode=require", "server does not support TLS"),
        (with_password("secret") + "&sslmode=on", "sslmode is disable"),
        (with_password("secret") + "&colour=red", "unknown option `colour`"),
    ] {
        let message = failure(&url);
        assert!(message.contains(cause) && !message.contains("secret"), "{message}");
    }
}
