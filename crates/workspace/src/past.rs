//! The commands that have run in a workspace with submodules. They tell who changed a file that no survey took in.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::text::short_digest;
use sameworld_core::time::Timestamp;
use sameworld_core::work::Call;
use sameworld_git::cannot;
use sameworld_store::disk;

/// Past this, the older half is forgotten. A command takes about 200 bytes.
const MOST_BYTES: u64 = 1 << 20;
/// The first line of a file that has forgotten some.
const CUT: &str = "cut\n";

pub struct PastCommands {
    file: PathBuf,
    /// The calls, and whether earlier ones were forgotten.
    loaded: OnceCell<(Vec<Call>, bool)>,
}

impl PastCommands {
    pub fn new(store: &Path, workspace: &str) -> Self {
        let file = store.join("versions").join(format!("commands-{}", short_digest(&[workspace])));
        Self { file, loaded: OnceCell::new() }
    }

    /// Only the world's writer calls this.
    pub fn add(&self, call: &Call) -> Result<()> {
        let add = || -> io::Result<()> {
            disk::make_folders(self.file.parent().unwrap_or(&self.file))?;
            let mut file = File::options().append(true).create(true).open(&self.file)?;
            file.write_all(format!("{}\n", serde_json::to_string(call)?).as_bytes())?;
            if file.metadata()?.len() > MOST_BYTES {
                let all = fs::read(&self.file)?;
                fs::write(&self.file, [CUT.as_bytes(), &all[all.len() / 2..]].concat())?;
            }
            Ok(())
        };
        add().map_err(cannot("write", &self.file))
    }

    /// Those that ran at some moment from `first` to `last`. `None` if that is too long ago to tell.
    pub fn during(&self, first: Timestamp, last: Timestamp) -> Option<Vec<Call>> {
        let (calls, is_cut) = self.loaded.get_or_init(|| {
            let bytes = fs::read(&self.file).unwrap_or_default();
            let calls = bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
            (calls.collect(), bytes.starts_with(CUT.as_bytes()))
        });
        if *is_cut && calls.first().is_none_or(|oldest| first <= oldest.until) {
            return None;
        }
        Some(calls.iter().filter(|call| call.since <= last && first <= call.until).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn past_its_limit_it_does_not_say_that_nothing_ran() {
        let store = tempfile::tempdir().unwrap();
        let time = |seconds| Timestamp::default().after(Duration::from_secs(seconds));
        let count = |at| PastCommands::new(store.path(), ".").during(time(at), time(at)).map(|it| it.len());
        let add = |start| {
            let call = Call {
                agent: "claude/a".parse().unwrap(),
                id: "x".repeat(100_000),
                workspace: ".".into(),
                since: time(start),
                until: time(start + 1),
                claims: Vec::new(),
                command: None,
                lingers: true,
            };
            PastCommands::new(store.path(), ".").add(&call).unwrap();
        };
        (1..=10).for_each(|round| add(round * 10));
        assert_eq!([5, 10, 95, 100].map(count), [Some(0), Some(1), Some(0), Some(1)]);
        add(110);
        assert_eq!([5, 10, 95, 100].map(count), [None, None, Some(0), Some(1)]);
    }
}
