//! The places where a branch took in other work, and the commits behind a line or a file.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;

use crate::Repository;

/// A merge commit, or a branch just after it was rebased.
pub struct Join {
    pub result: CommitId,
    /// The work that was taken in, and the branch as it was.
    pub sides: [CommitId; 2],
}

/// A commit as messages name it.
#[derive(Clone, Debug, PartialEq)]
pub struct Described {
    pub commit: CommitId,
    pub author: String,
    pub subject: String,
}

impl Repository {
    /// The merges among the commits of `incoming` that `head` lacks, newest first.
    pub fn merges_beyond(&self, head: &CommitId, incoming: &CommitId) -> Result<Vec<Join>> {
        let walk = ["rev-list", "--merges", "--parents", &format!("{head}..{incoming}"), "--"];
        let mut joins = Vec::new();
        for line in self.git().args(walk).text()?.lines() {
            if let [result, own, others @ ..] = &Vec::from_iter(line.split(' ').map(CommitId::from))[..] {
                let join =
                    |other: &CommitId| Join { result: result.clone(), sides: [other.clone(), own.clone()] };
                joins.extend(others.iter().map(join));
            }
        }
        Ok(joins)
    }

    /// The times that `branch` took in newer commits of `head`, by the newest `most` entries of its
    /// reflog. Newest first.
    pub fn updates_of(&self, branch: &str, head: &CommitId, most: usize) -> Result<Vec<Join>> {
        let name = match self.full_name_of(branch)? {
            Some(name) if name.starts_with("refs/heads/") => name,
            _ => return Ok(Vec::new()),
        };
        let walk = ["log", "--walk-reflogs", "--format=%H %gs", &format!("--max-count={most}"), &name, "--"];
        let (log, mut joins) = (self.git().args(walk).text()?, Vec::new());
        let entries = Vec::from_iter(log.lines().filter_map(|line| line.split_once(' ')));
        let only_adds = |action: &str| {
            ["commit:", "commit (amend)", "cherry-pick", "revert"].iter().any(|it| action.starts_with(it))
        };
        for (at, pair) in entries.windows(2).enumerate().filter(|(_, pair)| !only_adds(pair[0].1)) {
            let old = CommitId::from(pair[1].0);
            let (Ok(left), Ok(onto)) = (self.merge_base(head, &old), self.merge_base(head, pair[0].0)) else {
                continue;
            };
            // After a reset, the work comes back with the next commit.
            let result =
                entries[..=at].iter().rev().map(|entry| CommitId::from(entry.0)).find(|tip| *tip != onto);
            joins.extend(
                result
                    .filter(|_| left != onto && left != old)
                    .map(|result| Join { result, sides: [onto, old] }),
            );
        }
        Ok(joins)
    }

    /// The commit that wrote a line of a file of `commit`. `None` if git counts fewer lines there.
    pub fn author_of_line(
        &self,
        commit: &CommitId,
        path: &RepoPath,
        line: usize,
    ) -> Result<Option<Described>> {
        let options = [
            "blame",
            "--porcelain",
            "--ignore-revs-file=",
            "--no-textconv",
            "-L",
            &format!("{line},{line}"),
            commit,
        ];
        let Ok(blame) =
            self.git().args(options).args(["--"]).args([OsString::from_vec(path.to_bytes())]).text()
        else {
            return Ok(None);
        };
        let field = |name: &str| {
            blame.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().to_owned()
        };
        let described = |commit: &str| Described {
            commit: commit.into(),
            author: field("author "),
            subject: field("summary "),
        };
        Ok(blame.split(' ').next().map(described))
    }

    /// The newest commit of `range` that changed a file. With `word`, one that changed how often it is there.
    pub fn last_change(&self, range: &str, path: &RepoPath, word: Option<&str>) -> Result<Option<Described>> {
        let log = ["log", "-1", "--no-textconv", "--no-show-signature", "--format=%H%x01%an%x01%s"];
        let git = self.git().args(log).args(word.map(|word| format!("-S{word}"))).args([range, "--"]);
        Ok(
            match Vec::from_iter(git.args([OsString::from_vec(path.to_bytes())]).text()?.splitn(3, '\u{1}'))[..]
            {
                [commit, author, subject] => Some(Described {
                    commit: commit.into(),
                    author: author.to_owned(),
                    subject: subject.to_owned(),
                }),
                _ => None,
            },
        )
    }
}
