//! Ends the processes that outlive a node or its supervisor. They are known by a variable that they inherited,
//! which needs Linux's `/proc`: elsewhere none is found.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process, kill_process_group};

use crate::process::GRACE;

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Ends each process whose `variable` names a path under `folder`, with its group, and returns how many there were.
/// With `working_in`, only those whose current folder lies there.
pub fn end_orphans(variable: &str, folder: &Path, working_in: Option<&Path>) -> usize {
    let mark = [variable.as_bytes(), b"=", folder.join("").as_os_str().as_bytes()].concat();
    let working_in = working_in.map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.to_owned()));
    let mut orphans = find(&mark, working_in.as_deref());
    let found = orphans.len();
    for signal in [Signal::TERM, Signal::KILL] {
        let began = Instant::now();
        orphans.iter().for_each(|&orphan| send(orphan, signal));
        while !orphans.is_empty() && began.elapsed() < GRACE {
            std::thread::sleep(LOOK_EVERY);
            orphans = find(&mark, working_in.as_deref());
        }
    }
    found
}

fn send(orphan: Pid, signal: Signal) {
    // A signal fails only when its process is already gone.
    let _ = match getpgid(Some(orphan)) {
        Ok(group) if group != getpgrp() => kill_process_group(group, signal),
        _ => kill_process(orphan, signal),
    };
}

fn find(mark: &[u8], working_in: Option<&Path>) -> Vec<Pid> {
    let orphan = |entry: fs::DirEntry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok().filter(|id| *id != std::process::id())?;
        if let Some(folder) = working_in {
            fs::read_link(entry.path().join("cwd")).ok().filter(|cwd| cwd.starts_with(folder))?;
        }
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|setting| setting.starts_with(mark))?;
        Pid::from_raw(id.cast_signed())
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(orphan).collect()
}
