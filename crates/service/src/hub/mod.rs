//! Runs the operations of many callers at once. Those of one world that arrive together share one commit.

mod queue;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};

use queue::Queue;
use sameworld_core::names::Name;
use sameworld_core::verdict::{Decision, Verdict};
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::{Site, World};
use worker::Worker;

use crate::{Call, Caller, Kind};

/// Each has a connection of its own, which it opens when it is first needed.
const WRITERS: usize = 4;
const READERS: usize = 3;
const FILE_WORKERS: usize = 4;
/// As much as a main thread has, which the limits on depth were chosen for.
const STACK_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Reply {
    pub json: String,
    /// What the gate answered, if it was asked.
    pub decision: Option<Decision>,
    /// The whole verdict, if it does not accept.
    pub refusal: Option<Box<Verdict>>,
}

#[derive(Debug, Default)]
pub struct Load {
    /// Operations that were taken and are not answered yet.
    pub waiting: AtomicUsize,
    /// Transactions of the store, and the operations that shared them.
    pub groups: AtomicU64,
    pub grouped: AtomicU64,
}

struct Job {
    caller: Caller,
    call: Box<dyn Call>,
    done: Box<dyn FnOnce(Result<Reply>) + Send>,
}

type Task = Box<dyn FnOnce(&mut Worker) + Send>;

struct Shared {
    site: Site,
    folder: Option<PathBuf>,
    writes: Queue<Name, Job>,
    /// Here every task has a lane of its own.
    reads: Queue<u64, Task>,
    file_work: Queue<u64, Task>,
    looks: Queue<u64, Task>,
    /// The writers' connections that are not in use, the latest last.
    idle: Mutex<Vec<World>>,
    tasks: AtomicU64,
    load: Load,
}

impl Shared {
    fn run_alone(&self, queue: &Queue<u64, Task>, world: Name, job: Job) {
        queue.push(self.tasks.fetch_add(1, Relaxed), Box::new(move |worker| worker.run_alone(&world, job)));
    }
}

/// The threads that run operations, with their queues. They end when it is dropped, once they have answered all that they took.
pub struct Hub {
    shared: Arc<Shared>,
    pub most_waiting: usize,
}

impl Hub {
    pub const MOST_WAITING: usize = 512;

    /// Evidence is about `folder`, if that is in a git checkout or under a policy file.
    pub fn start(site: Site, folder: &Path) -> Result<Self> {
        let is_project = site.policy_file.is_some() || sameworld_git::common_dir(folder).is_some();
        let shared = Arc::new(Shared {
            site,
            folder: is_project.then(|| folder.to_owned()),
            writes: Queue::new(),
            reads: Queue::new(),
            file_work: Queue::new(),
            looks: Queue::new(),
            idle: Mutex::default(),
            tasks: AtomicU64::new(0),
            load: Load::default(),
        });
        let hub = Self { shared, most_waiting: Self::MOST_WAITING };
        hub.spawn(WRITERS, |shared, worker| shared.writes.serve(|world, jobs| worker.write(world, jobs)))?;
        hub.spawn(READERS, |shared, worker| worker.run_tasks(&shared.reads))?;
        hub.spawn(FILE_WORKERS, |shared, worker| worker.run_tasks(&shared.file_work))?;
        hub.spawn(1, |shared, worker| worker.run_tasks(&shared.looks))?;
        Ok(hub)
    }

    fn spawn(&self, count: usize, work: fn(&Shared, &mut Worker)) -> Result<()> {
        (0..count).try_for_each(|_| {
            let shared = Arc::clone(&self.shared);
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let started = thread.spawn(move || work(&shared, &mut Worker::new(&shared)));
            started.map(drop).map_err(|cause| Error::system("start a thread", cause))
        })
    }

    pub fn load(&self) -> &Load {
        &self.shared.load
    }

    /// Calls `done` once, from any thread, and never before what it tells of is stored. It must not block.
    pub fn submit(
        &self,
        world: Name,
        caller: Caller,
        call: Box<dyn Call>,
        done: impl FnOnce(Result<Reply>) + Send + 'static,
    ) {
        let description = call.description();
        let place = match caller.admit(&world, description).and_then(|()| self.take_place()) {
            Ok(place) => place,
            Err(error) => return done(Err(error)),
        };
        let done = Box::new(move |reply| {
            drop(place);
            done(reply);
        });
        let job = Job { caller, call, done };
        let queue = match description.kind {
            Kind::Read | Kind::Decide | Kind::Amend => return self.shared.writes.push(world, job),
            Kind::History | Kind::Look => &self.shared.reads,
            Kind::Examine | Kind::Work => &self.shared.file_work,
        };
        self.shared.run_alone(queue, world, job);
    }

    /// [`Self::submit`], and waits for the answer.
    pub fn call(&self, world: Name, caller: Caller, call: Box<dyn Call>) -> Result<Reply> {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.submit(world, caller, call, move |reply| drop(sender.send(reply)));
        receiver.recv().unwrap_or_else(|_| Err(Self::lost()))
    }

    /// A quick look at the store as a whole, such as at its tokens. It never waits behind a caller's long read.
    pub fn look<T: 'static>(
        &self,
        look: impl FnOnce(&mut World) -> Result<T> + Send + 'static,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) {
        self.shared.looks.push(0, Box::new(move |worker| done(worker.with_store(look))));
    }

    /// For a job that was dropped with no answer.
    pub fn lost() -> Error {
        Error::system("finish the operation", "its worker failed").hint("the server's log says why")
    }

    fn take_place(&self) -> Result<Place> {
        let (earlier, place) = (self.load().waiting.fetch_add(1, Relaxed), Place(Arc::clone(&self.shared)));
        if earlier >= self.most_waiting {
            let message = format!("{} operations are waiting already", self.most_waiting);
            return Err(
                Error::new(ErrorCode::Overloaded, message).hint("nothing was done; try again shortly")
            );
        }
        Ok(place)
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.shared.writes.close();
        self.shared.reads.close();
        self.shared.file_work.close();
        self.shared.looks.close();
    }
}

/// A place among those that wait.
struct Place(Arc<Shared>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.load.waiting.fetch_sub(1, Relaxed);
    }
}
