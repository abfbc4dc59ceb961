//! The commits that no ref leads to any more, and whether their work went with them.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;

use crate::upstream::IDENTITY;
use crate::{Git, WorkTree, entries, read_bounded};

const MOST_COMMITS: &str = "--max-count=1000";
const UNTRACKED_BYTES: usize = 8 << 20;
const KEEPERS: [&str; 5] = ["--ignore-missing", "--branches", "--tags", "--remotes", "HEAD"];
const PATCH: &str = "-p -U0 --no-renames --full-index --no-color --no-ext-diff --no-textconv --no-prefix";

/// A commit in a log.
#[derive(Clone)]
pub struct Listed {
    pub commit: CommitId,
    /// Its short hash and its subject.
    pub title: String,
    identity: String,
}

/// A line that a patch adds (1) or removes (-1), after the heading of its file.
type Change = ((String, String), i32);

impl WorkTree {
    /// By full name, the commits of `HEAD`, the branches and the tags.
    pub fn tips(&self) -> Result<BTreeMap<String, CommitId>> {
        let listing = Git::with_users_settings(&self.git_dir).args([
            "show-ref",
            "--head",
            "--heads",
            "--tags",
            "--dereference",
        ]);
        let (_, listing) = listing.answer(&[0, 1])?;
        let listing = String::from_utf8_lossy(&listing);
        let tips = listing.lines().filter_map(|line| line.split_once(' '));
        // A tag's commit follows the tag itself.
        Ok(tips.fold(BTreeMap::new(), |mut all, (commit, name)| {
            all.insert(name.trim_end_matches("^{}").to_owned(), commit.into());
            all
        }))
    }

    /// Those under `new` that neither `old` nor a remote has, each with the commits under `old` that it is a copy of.
    pub fn arrivals(&self, new: &[&CommitId], old: &[&CommitId]) -> Result<Vec<(CommitId, Vec<CommitId>)>> {
        let range = new.iter().map(|it| format!("{it}\n")).chain(old.iter().map(|it| format!("^{it}\n")));
        let arrived = listed(self.log(range).args(["--not", "--remotes"]))?;
        if arrived.is_empty() {
            return Ok(Vec::new());
        }
        let walk = self.log(old.iter().map(|it| format!("{it}\n"))).args([since(&arrived)]);
        let earlier = if old.is_empty() { Vec::new() } else { listed(walk)? };
        let originals = |copy: &Listed| {
            Vec::from_iter(
                earlier.iter().filter(|it| it.identity == copy.identity).map(|it| it.commit.clone()),
            )
        };
        Ok(arrived.iter().map(|it| (it.commit.clone(), originals(it))).collect())
    }

    /// The commits under `tip` that are `chosen`, if no ref has them or their work. A copy counts, as after a rebase,
    /// and so do the same changes in other commits or in the working tree, as after a squash.
    pub fn dropped(&self, tip: &CommitId, is_chosen: impl Fn(&CommitId) -> bool) -> Result<Vec<Listed>> {
        let gone = || self.log([format!("{tip}\n")]).args(["--no-merges", "--not"]).args(KEEPERS);
        let mut dropped = listed(gone())?;
        dropped.retain(|it| is_chosen(&it.commit));
        if dropped.is_empty() {
            return Ok(dropped);
        }
        let since = since(&dropped);
        let copies = listed(self.log([]).args([&since]).args(KEEPERS))?;
        dropped.retain(|it| copies.iter().all(|copy| copy.identity != it.identity));
        if dropped.is_empty() {
            return Ok(dropped);
        }
        let mut net: BTreeMap<_, i32> = BTreeMap::new();
        for (line, sign) in changes(gone())? {
            *net.entry(line).or_default() += sign;
        }
        let chosen = || self.log(dropped.iter().map(|it| format!("{}\n", it.commit))).args(["--no-walk"]);
        let mut work = changes(chosen())?;
        work.retain(|(line, sign)| net.get(line).is_some_and(|sum| sum.signum() == *sign));
        let names = chosen().args(["--format=", "--name-only", "--no-renames", "-z"]).bytes()?;
        let paths = Vec::from_iter(entries(&names).map(RepoPath::from_bytes).gather::<BTreeSet<_>>());
        let kept = self.changes_since(&since, &paths)?;
        let is_kept = !work.is_empty() && work.iter().all(|change| kept.contains(change));
        Ok(if is_kept { Vec::new() } else { dropped })
    }

    /// All that the refs' commits and the working tree change in these files.
    fn changes_since(&self, since: &str, paths: &[RepoPath]) -> Result<BTreeSet<Change>> {
        let names = paths.iter().filter(|path| !path.as_str().contains('\n')).map(|path| format!("{path}\n"));
        let walk = self.log(["--\n".to_owned()].into_iter().chain(names)).args(["--full-history", since]);
        let mut all: BTreeSet<Change> = changes(walk.args(KEEPERS))?.into_iter().gather();
        let uncommitted = self.plain().work_tree(&self.top).args(["diff-index", "HEAD"]);
        all.extend(changes(uncommitted).unwrap_or_default());
        let tracked: BTreeSet<RepoPath> = self.all_tracked()?.into_iter().gather();
        for path in paths.iter().filter(|path| !tracked.contains(path)) {
            if let Ok(bytes) = read_bounded(&self.path_of(path), UNTRACKED_BYTES) {
                let added = |line: &str| ((format!("{path} {path}"), line.to_owned()), 1);
                all.extend(String::from_utf8_lossy(&bytes).lines().chain(["\n"]).map(added));
            }
        }
        Ok(all)
    }

    fn plain(&self) -> Git {
        Git::with_users_settings(&self.git_dir).settings(["core.quotePath=false", "log.follow=false"])
    }

    fn log(&self, input: impl IntoIterator<Item = String>) -> Git {
        let format = format!("--format=%H%x01%h (%s)%x01{IDENTITY}");
        let git =
            self.plain().args(["log", "--no-show-signature", "--root", MOST_COMMITS, &format, "--stdin"]);
        git.input(String::from_iter(input).into_bytes())
    }
}

fn listed(log: Git) -> Result<Vec<Listed>> {
    let commit = |line: &str| {
        let (commit, rest) = line.split_once('\u{1}')?;
        let (title, identity) = rest.split_once('\u{1}')?;
        Some(Listed { commit: commit.into(), title: title.to_owned(), identity: identity.to_owned() })
    };
    Ok(String::from_utf8_lossy(&log.bytes()?).lines().filter_map(commit).collect())
}

/// No copy of a commit is older than its writing.
fn since(commits: &[Listed]) -> String {
    let written = commits.iter().filter_map(|it| it.identity.split(' ').next()?.parse::<u64>().ok());
    format!("--max-age={}", written.min().unwrap_or_default())
}

/// A file's existence is a line of its own, and so is all of a binary file.
fn changes(git: Git) -> Result<Vec<Change>> {
    let patch = git.args(PATCH.split(' ')).bytes()?;
    let (mut all, mut file, mut blob, mut is_body) = (Vec::new(), String::new(), String::new(), false);
    for line in String::from_utf8_lossy(&patch).lines() {
        let (text, sign) = match line.split_at_checked(1) {
            Some(("+", text)) if is_body => (text, 1),
            Some(("-", text)) if is_body => (text, -1),
            _ if line.starts_with("new file") => ("\n", 1),
            _ if line.starts_with("deleted file") => ("\n", -1),
            _ if line.starts_with("Binary files") => (blob.as_str(), 1),
            _ => {
                if let Some(names) = line.strip_prefix("diff --git ") {
                    (file, is_body) = (names.to_owned(), false);
                } else if let Some((_, new)) = line.strip_prefix("index ").and_then(|it| it.split_once(".."))
                {
                    new.clone_into(&mut blob);
                }
                is_body |= line.starts_with("@@");
                continue;
            }
        };
        all.push(((file.clone(), text.to_owned()), sign));
    }
    Ok(all)
}
