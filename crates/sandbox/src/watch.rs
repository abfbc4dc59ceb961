//! Observes which files a command opens in its private checkout, and which folders it lists.
//!
//! inotify names no process, which does not matter in a checkout that only one command uses. It misses
//! `stat` and failed opens, so a dependence on a file's absence is seen only through a listing.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::{fs, io, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use sameworld_core::files::{Opened, RepoPath};

use crate::activity::{Activity, Observer, Reads};

/// Past this many files and folders, the whole tree is the shorter description.
const MOST_PATHS: usize = 10_000;
/// git opens this to reach any object, and what it reads there cannot be seen.
const BORROWED_OBJECTS: &str = ".git/objects/info";

struct Watch<'a> {
    top: &'a Path,
    activity: Option<&'a Activity>,
    inotify: OwnedFd,
    folders: HashMap<i32, Folder>,
    objects: Option<i32>,
}

struct Folder {
    path: PathBuf,
    subfolders: BTreeSet<String>,
}

/// Runs `command`, and says what was opened in its checkout meanwhile, or why that is not known.
pub(crate) fn observe<T>(observer: Observer, command: impl FnOnce() -> T) -> (T, Result<Opened, String>) {
    let Observer { top, activity, .. } = observer;
    let give_up = |why: String| {
        activity.into_iter().for_each(|activity| activity.look_in(top.to_owned()));
        why
    };
    let started = Watch::start(observer).and_then(|watch| Ok((watch, io::pipe()?)));
    let (watch, (asked, ask)) = match started {
        Ok(started) => started,
        Err(cause) => {
            let why = give_up(format!("its checkout could not be watched: {cause}"));
            return (command(), Err(why));
        }
    };
    let ((tell, answers), unasked) = (mpsc::channel(), Activity::default());
    let asker = activity.unwrap_or(&unasked);
    *asker.reads() = Reads::Watched(ask, answers);
    thread::scope(|threads| {
        let listener = threads.spawn(move || watch.listen(asked, &tell).map_err(give_up));
        let result = command();
        let mut reads = asker.reads();
        *reads = Reads::Unknown;
        let opened = listener.join().unwrap_or_else(|_| Err("the watch broke off".to_owned()));
        *reads = opened.clone().map_or(Reads::Unknown, Reads::Ended);
        (result, opened)
    })
}

fn repo_path(path: &Path) -> RepoPath {
    RepoPath::from_bytes(path.as_os_str().as_bytes())
}

impl<'a> Watch<'a> {
    fn start(Observer { top, skipped, allows_git, activity }: Observer<'a>) -> io::Result<Self> {
        // All folders are listed before any is watched, so that this listing is not taken for the command's.
        let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(path) = pending.pop() {
            let mut subfolders = BTreeSet::new();
            for entry in fs::read_dir(top.join(&path))? {
                let entry = entry?;
                let is_skipped = || skipped.iter().any(|it| Path::new(it) == path.join(entry.file_name()));
                if entry.file_type()?.is_dir() && entry.file_name() != ".git" && !is_skipped() {
                    subfolders.insert(repo_path(entry.file_name().as_ref()).to_string());
                    pending.push(path.join(entry.file_name()));
                }
            }
            found.push(Folder { path, subfolders });
        }
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let changes = WatchFlags::MODIFY | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVED_TO;
        let wanted =
            WatchFlags::OPEN | WatchFlags::ACCESS | activity.map_or(WatchFlags::empty(), |_| changes);
        let watch = |path: &Path| inotify::add_watch(&inotify, top.join(path), wanted);
        let folders =
            found.into_iter().map(|folder| Ok((watch(&folder.path)?, folder))).collect::<io::Result<_>>()?;
        let objects = (!allows_git).then(|| watch(Path::new(BORROWED_OBJECTS))).transpose()?;
        Ok(Self { objects, folders, inotify, top, activity })
    }

    /// Until `asked` is closed, and then for what is still queued.
    fn listen(&self, asked: io::PipeReader, tell: &Sender<Opened>) -> Result<Opened, String> {
        let broken = |cause: Errno| format!("the watch broke off: {cause}");
        let (mut opened, mut buffer) = (Opened::default(), vec![MaybeUninit::uninit(); 1 << 16]);
        let (mut events, mut is_over) = (inotify::Reader::new(&self.inotify, &mut buffer), false);
        let mut is_asked = false;
        loop {
            match events.next() {
                Ok(event) => self.note(&event, &mut opened)?,
                Err(Errno::AGAIN) if is_over => return Ok(opened),
                Err(Errno::AGAIN) if std::mem::take(&mut is_asked) => drop(tell.send(opened.clone())),
                Err(Errno::AGAIN | Errno::INTR) => {
                    let mut both =
                        [PollFd::new(&asked, PollFlags::IN), PollFd::new(&self.inotify, PollFlags::IN)];
                    rustix::io::retry_on_intr(|| poll(&mut both, None)).map_err(broken)?;
                    if !both[0].revents().is_empty() {
                        is_asked = rustix::io::read(&asked, &mut [0]).map_err(broken)? == 1;
                        is_over = !is_asked;
                    }
                }
                Err(cause) => return Err(broken(cause)),
            }
        }
    }

    fn note(&self, event: &inotify::Event, opened: &mut Opened) -> Result<(), String> {
        let kind = event.events();
        if kind.contains(ReadFlags::QUEUE_OVERFLOW) || opened.files.len() + opened.folders.len() > MOST_PATHS
        {
            return Err("it opened too many files to follow".to_owned());
        }
        if Some(event.wd()) == self.objects
            && kind.contains(ReadFlags::OPEN)
            && !kind.contains(ReadFlags::ISDIR)
        {
            return Err("it read through git".to_owned());
        }
        let Some(folder) = self.folders.get(&event.wd()) else { return Ok(()) };
        let path = event.file_name().map(|name| folder.path.join(OsStr::from_bytes(name.to_bytes())));
        let is_folder = kind.contains(ReadFlags::ISDIR);
        if let Some(activity) = self.activity
            && !kind.intersects(ReadFlags::OPEN | ReadFlags::ACCESS)
        {
            activity.touch();
            if let Some(new) = path.as_ref().filter(|_| is_folder && !kind.contains(ReadFlags::DELETE)) {
                activity.look_in(self.top.join(new));
            }
        }
        match path {
            Some(file) if kind.contains(ReadFlags::OPEN) && !is_folder => {
                _ = opened.files.insert(repo_path(&file))
            }
            // A folder that is only opened, as a place to start from, is not listed.
            None if kind.contains(ReadFlags::ACCESS) => {
                opened.folders.entry(repo_path(&folder.path)).or_insert_with(|| folder.subfolders.clone());
            }
            _ => {}
        }
        Ok(())
    }
}
