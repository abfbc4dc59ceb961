//! Bases that hold what colleagues have published, so that none of it is taken for the work under judgement.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::time::Timestamp;

use crate::{Repository, Snapshot};

/// What stays of a commit when it is rebased or amended.
pub(crate) const IDENTITY: &str = "%at %ae %s";

impl Repository {
    /// The base for the work of one turn, which began at `start`: that commit, with all that has come in since from
    /// a remote or from the main line. After a switch or a reset, it is `HEAD` instead.
    pub fn base_of_turn(&self, start: &CommitId) -> Result<Snapshot> {
        let (head, merged) = (self.snapshot("HEAD")?, self.tip("MERGE_HEAD")?);
        if head.commit == *start && merged.is_none() {
            return Ok(head);
        }
        let current = self.current_branch();
        let own = &self.made_on(current.as_deref(), Some(start))? | &self.made_on(None, Some(start))?;
        let start = match self.contains("HEAD", start)? {
            true => start.clone(),
            false => self.rebased(start)?.unwrap_or(head.commit.clone()),
        };
        let trunk = self.trunk_name()?.filter(|name| Some(name) != current.as_ref());
        let trunk = trunk.map(|name| self.tip(&format!("refs/heads/{name}"))).transpose()?.flatten();
        let mut base = self.snapshot(&start)?;
        for tip in [head.commit].into_iter().chain(merged).filter(|tip| *tip != start) {
            let walk =
                self.git().args(["rev-list", "--boundary", &tip, "--not", "--remotes", start.as_str()]);
            let private = walk.args(trunk.as_deref()).args(["--"]).text()?;
            let edges = private.lines().filter_map(|line| line.strip_prefix('-'));
            for published in edges.chain(private.is_empty().then_some(tip.as_str())) {
                let joined = self.joined(&base, &published.into())?;
                base = self.without_own(&base, joined, &own)?;
            }
        }
        Ok(base)
    }

    /// The base for landing `incoming`, the tip of `branch`, on `target`, which stands at `head`: that, with what the
    /// branch has of the target as remotes have it.
    pub fn base_of_landing(
        &self,
        [head, incoming]: [&Snapshot; 2],
        target: &str,
        branch: &str,
    ) -> Result<Snapshot> {
        let (mut base, tracked) = (head.clone(), self.upstream_of(target)?);
        for line in self.remote_copies(target)?.into_iter().chain(tracked.clone()).gather::<BTreeSet<_>>() {
            let Ok(fork) = self.merge_base(&incoming.commit, &line) else { continue };
            // Any other remote may be the author's own, to which it pushes what it likes.
            if Some(&line) == tracked.as_ref() || !self.has_own(branch, &base.commit, &fork)? {
                base = self.joined(&base, &fork)?;
            }
        }
        Ok(base)
    }

    /// `base` with `other` merged in. Where they conflict, a file is as `other` has it.
    pub(crate) fn joined(&self, base: &Snapshot, other: &CommitId) -> Result<Snapshot> {
        match self.merge_base(&base.commit, other) {
            Ok(fork) if fork == base.commit => return self.snapshot(other),
            Ok(fork) if fork != *other => {}
            _ => return Ok(base.clone()),
        }
        let (merge, author) = (self.merge(&base.commit, other)?, AgentId::supervisor());
        let commit = self.commit(&merge.tree, &[&base.commit, other], &author, "Base")?;
        let mut settled = self.changes(&merge.tree, other, &author)?;
        settled.retain(|change| merge.conflicts.contains(&change.path));
        self.commit_changes(&Snapshot { commit, tree: merge.tree }, &settled, &author, "Base")
    }

    /// The full name of what the local branch `name` tracks.
    pub(crate) fn upstream_of(&self, name: &str) -> Result<Option<String>> {
        let reference = format!("refs/heads/{name}");
        let listing =
            self.git().args(["for-each-ref", "--format=%(refname) %(upstream)", &reference]).text()?;
        let upstream = listing.lines().find_map(|line| line.strip_prefix(&reference)?.strip_prefix(' '));
        Ok(upstream.filter(|it| !it.is_empty()).map(str::to_owned))
    }

    /// Whether a commit that was made on `branch` is among those that `other` has beyond `base`.
    pub(crate) fn has_own(&self, branch: &str, base: &CommitId, other: &CommitId) -> Result<bool> {
        Ok(!self.among(&self.made_on(Some(branch), None)?, base, other)?.is_empty())
    }

    /// The parent of the oldest commit under `HEAD` that has changed one of `paths` since `time`.
    pub fn before_changes(&self, paths: &[RepoPath], time: Timestamp) -> Result<Option<CommitId>> {
        let since = format!("--max-age={}", time.since(Timestamp::default()).as_secs());
        let walk = self.git().args(["rev-list", "--first-parent", "--min-parents=1", &since, "--stdin"]);
        let names = paths.iter().map(RepoPath::to_bytes).filter(|name| !name.contains(&b'\n'));
        let input = Vec::from_iter([b"HEAD\n--".to_vec()].into_iter().chain(names)).join(&b'\n');
        let commits = walk.input(input).text()?;
        commits.lines().last().map_or(Ok(None), |oldest| self.tip(&format!("{oldest}^")))
    }

    /// Whether all that `branch` has gained or lost since `start` came from a remote.
    pub fn follows_a_remote(&self, branch: &str, start: &CommitId, tip: &CommitId) -> Result<bool> {
        let private = self.git().args(["rev-list", "-1", tip, "--not", "--remotes", "--"]).text()?;
        Ok(private.is_empty()
            && self.among(&self.made_on(Some(branch), Some(start))?, start, tip)?.is_empty())
    }

    /// The identities of the commits that were made on `branch`, or else in this checkout, since it was at `start`.
    fn made_on(&self, branch: Option<&str>, start: Option<&CommitId>) -> Result<BTreeSet<String>> {
        let reference = branch.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        if self.tip(&reference)?.is_none() {
            return Ok(BTreeSet::new());
        }
        let format = format!("--format=%H%x01%gs%x01{IDENTITY}");
        let log = self
            .git()
            .args(["log", "--walk-reflogs", "--no-show-signature", &format, &reference, "--"])
            .text()?;
        let entries =
            log.lines().take_while(|entry| start.is_none_or(|start| !entry.starts_with(start.as_str())));
        let made = |entry: &str| match entry.splitn(3, '\u{1}').collect::<Vec<_>>()[..] {
            [_, action, identity] if ["commit", "revert"].iter().any(|it| action.starts_with(it)) => {
                Some(identity.to_owned())
            }
            _ => None,
        };
        Ok(entries.filter_map(made).gather())
    }

    /// The commits of `base..other` with one of these identities, newest first.
    fn among(&self, identities: &BTreeSet<String>, base: &str, other: &str) -> Result<Vec<CommitId>> {
        if identities.is_empty() {
            return Ok(Vec::new());
        }
        let (format, range) = (format!("--format=%H {IDENTITY}"), format!("{base}..{other}"));
        let log = self.git().args(["log", "--no-show-signature", &format, &range, "--"]).text()?;
        let commits = log.lines().filter_map(|line| line.split_once(' '));
        Ok(commits
            .filter(|(_, identity)| identities.contains(*identity))
            .map(|(hash, _)| hash.into())
            .collect())
    }

    /// What a rebase has made of `commit` below `HEAD`.
    fn rebased(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        if self.tip(&format!("{commit}^{{commit}}"))?.is_none() {
            return Ok(None);
        }
        let format = format!("--format={IDENTITY}");
        let identity = self.git().args(["log", "-1", "--no-show-signature", &format, commit, "--"]).text()?;
        Ok(self.among(&BTreeSet::from([identity]), commit, "HEAD")?.pop())
    }

    /// `joined`, but with the files of one's `own` commits as `base` has them. A push does not make work a colleague's.
    fn without_own(&self, base: &Snapshot, joined: Snapshot, own: &BTreeSet<String>) -> Result<Snapshot> {
        let (author, mut paths) = (AgentId::supervisor(), BTreeSet::new());
        for commit in self.among(own, &base.commit, &joined.commit)? {
            // A merge's difference from its first parent is what it brought in.
            if self.tip(&format!("{commit}^2"))?.is_none()
                && let Some(parent) = self.tip(&format!("{commit}^"))?
            {
                paths.extend(self.changes(&parent, &commit, &author)?.into_iter().map(|change| change.path));
            }
        }
        if paths.is_empty() {
            return Ok(joined);
        }
        let mut back = self.changes(&joined.tree, &base.tree, &author)?;
        back.retain(|change| paths.contains(&change.path));
        self.commit_changes(&joined, &back, &author, "Base")
    }
}
