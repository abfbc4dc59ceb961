//! Runs a command in a process group of its own, and leaves none of that group behind.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use sameworld_core::Result;
use sameworld_core::secrets::Secrets;
use sameworld_git::cannot;

/// Between SIGTERM and SIGKILL.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// How long to wait for output that a process outside the group still holds open.
const DRAIN: Duration = Duration::from_millis(500);
const LOG_BYTES: usize = 16 << 20;
const TAIL_BYTES: usize = 16 << 10;

static SECRETS: LazyLock<Mutex<&Secrets>> =
    LazyLock::new(|| Mutex::new(Box::leak(Box::new(secrets_of_environment()))));

/// Those of a known shape, and those in the environment of this process.
pub fn secrets_of_environment() -> Secrets {
    Secrets::by_shape().with(std::env::vars_os().map(|(name, value)| (text(&name), text(&value))))
}

/// Those of a known shape, in the environment of this process, and in the `.env` files of the commands that it ran.
pub fn secrets() -> &'static Secrets {
    *SECRETS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn add_secrets(variables: Vec<(String, String)>) {
    let mut known = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let more = known.with(variables);
    if more != **known {
        *known = Box::leak(Box::new(more));
    }
}

fn text(word: &OsStr) -> String {
    word.to_string_lossy().into_owned()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Killed(i32),
    TimedOut,
    Stopped,
    NotStarted(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Killed(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Stopped => f.write_str("was stopped"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub ending: Ending,
    /// The end of its output.
    pub tail: String,
    /// Those that it was given. They are masked in its output.
    pub secrets: Arc<Secrets>,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

enum Wakeup {
    Exited,
    Stop,
}

/// Goes with a command, and tells it when its [`Handle`] is dropped.
pub struct CancelToken {
    sender: Sender<Wakeup>,
    receiver: Receiver<Wakeup>,
}

/// Stops its command when dropped, from any thread.
pub struct Handle(Sender<Wakeup>);

impl Drop for Handle {
    fn drop(&mut self) {
        // Nobody listens once the command has ended.
        let _ = self.0.send(Wakeup::Stop);
    }
}

pub fn cancel_token() -> (Handle, CancelToken) {
    let (sender, receiver) = mpsc::channel();
    (Handle(sender.clone()), CancelToken { sender, receiver })
}

/// Runs `command` to its end, and masks the secrets in its output.
pub fn supervise(
    command: Command,
    log: &Path,
    timeout: Option<Duration>,
    cancel: &CancelToken,
) -> Result<Finished> {
    run(secrets_of(&command), command, None, log, timeout, cancel)
}

/// For output that is an answer to be read, in a `log` that is not kept.
pub fn supervise_unmasked(
    command: Command,
    log: &Path,
    timeout: Option<Duration>,
    cancel: &CancelToken,
) -> Result<Finished> {
    run(Arc::default(), command, None, log, timeout, cancel)
}

/// Those of this process, and those that `command` is given besides.
pub(crate) fn secrets_of(command: &Command) -> Arc<Secrets> {
    let own = command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?))));
    Arc::new(secrets().with(own))
}

/// With `writable`, the command can write nowhere else.
pub(crate) fn run(
    secrets: Arc<Secrets>,
    mut command: Command,
    writable: Option<&[PathBuf]>,
    log: &Path,
    timeout: Option<Duration>,
    cancel: &CancelToken,
) -> Result<Finished> {
    let without_output = |ending| Ok(Finished { ending, tail: String::new(), secrets: Arc::clone(&secrets) });
    if cancel.receiver.try_recv().is_ok() {
        return without_output(Ending::Stopped);
    }
    let failed = cannot("capture output in", log);
    let (reader, writer) = io::pipe().map_err(&failed)?;
    let file = File::create(log).map_err(&failed)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(&failed)?).stderr(writer).process_group(0);
    let spawned = match writable {
        Some(folders) => crate::confined(folders, || command.spawn())?,
        None => command.spawn(),
    };
    // It holds the pipe's writing end, which would keep the reader waiting.
    drop(command);
    let mut child = match spawned {
        Ok(child) => child,
        Err(cause) => return without_output(Ending::NotStarted(cause.to_string())),
    };

    let capture = Capture::start(reader, file, Arc::clone(&secrets));
    let cut_short = end_group(Pid::from_child(&child), timeout, cancel);
    let status = child.wait().map_err(&failed)?;
    let own =
        status.code().map_or_else(|| Ending::Killed(status.signal().unwrap_or_default()), Ending::Exited);
    Ok(Finished { ending: cut_short.unwrap_or(own), tail: capture.tail(), secrets })
}

/// Waits for the leader, the time limit or a stop, and then kills whatever is left of the group.
fn end_group(leader: Pid, timeout: Option<Duration>, cancel: &CancelToken) -> Option<Ending> {
    let (sender, receiver) = (cancel.sender.clone(), &cancel.receiver);
    thread::spawn(move || {
        // The leader is not reaped here, so its id cannot be reused before the group is signalled.
        let wait = || waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        let _ = rustix::io::retry_on_intr(wait);
        let _ = sender.send(Wakeup::Exited);
    });
    let mut cut_short = match receiver.recv_timeout(timeout.unwrap_or(Duration::MAX)) {
        Ok(Wakeup::Exited) => None,
        Err(RecvTimeoutError::Timeout) => Some(Ending::TimedOut),
        Ok(Wakeup::Stop) | Err(RecvTimeoutError::Disconnected) => Some(Ending::Stopped),
    };
    let mut wait = GRACE;
    // A signal fails only when the group is already gone.
    let _ = kill_process_group(leader, if cut_short.is_some() { Signal::TERM } else { Signal::KILL });
    // The leader's exit is always taken from the token, which the next command may use.
    while cut_short.is_some() {
        let wakeup = receiver.recv_timeout(wait);
        let _ = kill_process_group(leader, Signal::KILL);
        match wakeup {
            Ok(Wakeup::Exited) => break,
            Ok(Wakeup::Stop) => cut_short = Some(Ending::Stopped),
            Err(_) => wait = Duration::MAX,
        }
    }
    cut_short
}

/// Masks output, copies it to a log of limited size, and keeps its end.
struct Capture {
    tail: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when the copy has ended.
    done: Receiver<()>,
}

impl Capture {
    fn start(mut reader: io::PipeReader, mut log: File, secrets: Arc<Secrets>) -> Self {
        let tail = Arc::new(Mutex::new(VecDeque::new()));
        let (running, done) = mpsc::channel();
        let shared = Arc::clone(&tail);
        thread::spawn(move || {
            let _running: Sender<()> = running;
            let (mut buffer, mut total, mut stream) = ([0; 8192], 0usize, secrets.stream());
            let mut keep = |chunk: &[u8]| {
                // A log that cannot be written must not block the command.
                let _ = log.write_all(&chunk[..chunk.len().min(LOG_BYTES.saturating_sub(total))]);
                total = total.saturating_add(chunk.len());
                let mut tail = shared.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend(chunk);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            };
            loop {
                match reader.read(&mut buffer) {
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(length) => keep(&stream.push(&buffer[..length])),
                }
            }
            keep(&stream.finish());
            if total > LOG_BYTES {
                let _ = write!(log, "\n[cut: {total} bytes in all; the end follows]\n{}", text_of(&shared));
            }
        });
        Self { tail, done }
    }

    fn tail(self) -> String {
        let _ = self.done.recv_timeout(DRAIN);
        text_of(&self.tail)
    }
}

fn text_of(tail: &Mutex<VecDeque<u8>>) -> String {
    String::from_utf8_lossy(tail.lock().unwrap_or_else(PoisonError::into_inner).make_contiguous())
        .into_owned()
}
