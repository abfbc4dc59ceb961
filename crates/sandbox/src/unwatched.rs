//! What stands in for inotify and Landlock on systems other than Linux.

use std::path::PathBuf;

use sameworld_core::files::Opened;
use sameworld_core::{Error, Result};

use crate::activity::Observer;

pub(crate) fn observe<T>(
    Observer { top, activity, .. }: Observer,
    command: impl FnOnce() -> T,
) -> (T, std::result::Result<Opened, String>) {
    activity.into_iter().for_each(|activity| activity.look_in(top.to_owned()));
    (command(), Err("reads are observed only on Linux".to_owned()))
}

pub fn confined<T: Send>(_: &[PathBuf], _: impl FnOnce() -> T + Send) -> Result<T> {
    Err(Error::system("confine a command", "that needs Linux").hint("leave `confine` out"))
}
