//! Finds where a checkout's work left the main line.

use std::collections::BTreeSet;

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::ids::CommitId;
use sameworld_core::{Error, Result};

use crate::{Repository, Snapshot};

const USUAL_NAMES: [&str; 3] = ["main", "master", "trunk"];
const OTHER_NAMES: [&str; 3] = ["develop", "development", "dev"];
/// In git-flow, work is cut from this branch, which is ahead of the main line.
const INTEGRATION: &str = "develop";
const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/";

/// A local or a remote branch.
struct Branch {
    reference: String,
    /// Without its remote.
    name: String,
    /// For a remote's `HEAD`: the name of the branch that it stands for.
    target: Option<String>,
}

impl Branch {
    fn line(&self) -> &str {
        self.target.as_deref().unwrap_or(&self.name)
    }
}

impl Repository {
    /// The fork of `HEAD` from the main line, or the merge of several. `None` before the first commit. It is an error if git's state does not
    /// tell, since `HEAD` in its place would hide all that the branch has committed.
    pub fn fork_from_trunk(&self) -> Result<Option<Snapshot>> {
        if self.is_unborn()? {
            return Ok(None);
        }
        let (branches, is_shallow) = (self.branches()?, self.is_shallow()?);
        let configured = self.configured_trunk()?;
        for trunk in self.trunks(&branches, configured.as_deref(), is_shallow)? {
            match self.merge_base("HEAD", &trunk) {
                Ok(fork) => {
                    let lines = self.shared_lines(&trunk, &branches, configured.as_deref())?;
                    return self.with_lines(self.snapshot(&fork)?, &trunk, &lines).map(Some);
                }
                Err(error) if is_shallow => return Err(error.about(format!("cannot compare with {trunk}"))),
                // A branch with a history of its own, or one that is gone.
                Err(_) => {}
            }
        }
        let hint = if self.is_partial(is_shallow)? {
            "this clone lacks some of the history: fetch the main line in full, or name a base with --base"
        } else {
            "name it with --base, or for good with `git config init.defaultBranch NAME`"
        };
        Err(Error::not_found("cannot tell which branch is the main line").hint(hint))
    }

    /// The main line's name, where a remote's `HEAD`, git's settings or a usual name tells it. It may be only a
    /// remote's branch.
    pub fn trunk_name(&self) -> Result<Option<String>> {
        let (branches, configured) = (self.branches()?, self.configured_trunk()?);
        let trunks = named_trunks(&branches, configured.as_deref(), self.is_partial(self.is_shallow()?)?);
        Ok(trunks.first().map(|branch| branch.line().to_owned()))
    }

    /// The local branch on which the first commit was made, while its reflog tells.
    pub fn first_branch_name(&self) -> Result<Option<String>> {
        Ok(self.first_branch(&self.branches()?)?.map(|branch| branch.replacen(LOCAL, "", 1)))
    }

    /// The full name of the ref that `revision`, such as `HEAD`, stands for.
    pub fn full_name_of(&self, revision: &str) -> Result<Option<String>> {
        let git = self.git().args([
            "rev-parse",
            "--verify",
            "--quiet",
            "--symbolic-full-name",
            "--end-of-options",
            revision,
        ]);
        Ok(git.text_if_found()?.filter(|name| name.starts_with("refs/")))
    }

    /// Another line that work is cut from, of which `commit` has commits that the branch `target` lacks.
    /// `own` is the ref of `commit`, which may be such a line itself.
    pub fn line_under(&self, commit: &CommitId, own: Option<&str>, target: &str) -> Result<Option<String>> {
        let branches = self.branches()?;
        let own = branches.iter().find(|branch| Some(branch.reference.as_str()) == own).map(Branch::line);
        let mut lines =
            Vec::from_iter(branches.iter().filter_map(|it| it.target.as_deref()).chain([INTEGRATION]));
        if own.is_some_and(|own| lines.contains(&own)) {
            return Ok(None);
        }
        lines.retain(|line| *line != target);
        let targets = Vec::from_iter(branches.iter().filter(|branch| branch.name == target));
        'lines: for branch in branches.iter().filter(|branch| lines.contains(&branch.name.as_str())) {
            let Ok(fork) = self.merge_base(commit, &branch.reference) else { continue };
            // git's pre-push hook names the line by its hash.
            if own.is_none() && self.tip(&branch.reference)?.as_ref() == Some(commit) {
                return Ok(None);
            }
            for target in &targets {
                if self.contains(&target.reference, &fork)? {
                    continue 'lines;
                }
            }
            return Ok(Some(branch.name.clone()));
        }
        Ok(None)
    }

    fn configured_trunk(&self) -> Result<Option<String>> {
        Ok(self.git().configured(r"^init\.defaultbranch$")?.pop().map(|(_, name)| name))
    }

    /// Such as `origin/NAME`, if a remote has that branch.
    pub fn remote_branch(&self, name: &str) -> Result<Option<String>> {
        let branches = self.branches()?;
        let named = branches.iter().filter(|branch| branch.name == name && branch.target.is_none());
        let remote = named.filter_map(|branch| branch.reference.strip_prefix(REMOTE));
        Ok(remote.min_by_key(|it| !it.starts_with("origin/")).map(str::to_owned))
    }

    /// The refs of the branch `name` on each remote.
    pub(crate) fn remote_copies(&self, name: &str) -> Result<Vec<String>> {
        let copies =
            self.branches()?.into_iter().filter(|it| it.name == name && it.reference.starts_with(REMOTE));
        Ok(copies.map(|branch| branch.reference).collect())
    }

    /// `trunk` here and on the remotes, and the other lines that work is cut from. The current branch is never
    /// among those, since as a base it would hide its own commits.
    fn shared_lines<'b>(
        &self,
        trunk: &str,
        branches: &'b [Branch],
        configured: Option<&str>,
    ) -> Result<Vec<&'b Branch>> {
        let own = branches.iter().find(|branch| branch.reference == trunk).map(Branch::line);
        let (current, heads) = (self.current_branch(), branches.iter().filter_map(|it| it.target.as_deref()));
        let mut others = Vec::from_iter(heads.chain(configured).chain([INTEGRATION]));
        // What is being merged into the main line is the work to judge, wherever it comes from.
        others.retain(|name| current.as_deref().is_none_or(|it| it != *name && Some(it) != own));
        let tracked = trunk.strip_prefix(LOCAL).map(|name| self.upstream_of(name)).transpose()?.flatten();
        // A remote may call the main line otherwise.
        let is_namesake = |it: &Branch| {
            it.reference.starts_with(REMOTE)
                && USUAL_NAMES.contains(&it.line())
                && !branches.iter().any(|local| local.name == it.line() && local.reference.starts_with(LOCAL))
        };
        let is_shared = |it: &&Branch| {
            Some(it.line()) == own
                || others.contains(&it.line())
                || Some(&it.reference) == tracked.as_ref()
                || is_namesake(it)
        };
        Ok(branches.iter().filter(is_shared).collect())
    }

    /// `trunk` may be behind any of the `lines`, or the branch that the current one was cut from and tracks. An
    /// unfinished merge may bring in more of each.
    fn with_lines(&self, mut base: Snapshot, trunk: &str, lines: &[&Branch]) -> Result<Snapshot> {
        let (merged, current) = (self.tip("MERGE_HEAD")?, self.current_branch());
        let tracked = current.as_deref().map(|name| self.upstream_of(name)).transpose()?.flatten();
        // Its own copy on a remote is the work itself.
        let is_other = |line: &String| {
            line.strip_prefix(REMOTE)
                .and_then(|it| it.split_once('/'))
                .is_some_and(|it| Some(it.1) != current.as_deref())
        };
        for tip in ["HEAD"].into_iter().chain(merged.as_deref()) {
            for line in lines.iter().filter(|line| line.reference != trunk || tip != "HEAD") {
                if let Ok(fork) = self.merge_base(tip, &line.reference)
                    && fork != base.commit
                {
                    base = self.joined(&base, &fork)?;
                }
            }
            if let Some((line, name)) = tracked.as_ref().filter(|it| is_other(it)).zip(current.as_deref())
                && let Ok(fork) = self.merge_base(tip, line)
                && fork != base.commit
                && !self.has_own(name, &base.commit, &fork)?
            {
                base = self.joined(&base, &fork)?;
            }
        }
        Ok(base)
    }

    /// The refs that may be the main line, the likeliest first.
    fn trunks(&self, branches: &[Branch], configured: Option<&str>, is_shallow: bool) -> Result<Vec<String>> {
        let (current, is_partial) = (self.current_branch(), self.is_partial(is_shallow)?);
        let named = named_trunks(branches, configured, is_partial);
        let mut trunks = Vec::from_iter(named.iter().map(|branch| branch.reference.clone()));
        if trunks.is_empty() {
            trunks.extend(self.first_branch(branches)?);
        }
        trunks.extend(
            self.main_branch().filter(|name| Some(name) != current.as_ref()).map(|it| format!("{LOCAL}{it}")),
        );
        if !is_partial && has_one_line(branches) {
            trunks.extend(branches.iter().map(|branch| branch.reference.clone()));
        }
        Ok(trunks)
    }

    /// Local ones first, and without those of runs.
    fn branches(&self) -> Result<Vec<Branch>> {
        let listing =
            self.git().args(["for-each-ref", "--format=%(refname):%(symref)", LOCAL, REMOTE]).text()?;
        let on_remote = |reference: &str| Some(reference.strip_prefix(REMOTE)?.split_once('/')?.1.to_owned());
        let branch = |line: &str| {
            let (reference, target) = line.split_once(':')?;
            let name = reference.strip_prefix(LOCAL).map(str::to_owned).or_else(|| on_remote(reference))?;
            (!name.starts_with("sameworld/")).then(|| Branch {
                reference: reference.into(),
                name,
                target: on_remote(target),
            })
        };
        Ok(listing.lines().filter_map(branch).collect())
    }

    /// The branch on which the repository's first commit was made, while its reflog tells.
    fn first_branch(&self, branches: &[Branch]) -> Result<Option<String>> {
        let search =
            ["log", "--walk-reflogs", "--branches", "--grep-reflog=^commit (initial)", "--basic-regexp"];
        let found = self.git().args(search).args(["--no-show-signature", "--format=%gD"]).text()?;
        // An orphan branch has such a commit too, and is the newer one.
        let name = found.lines().last().and_then(|entry| entry.rsplit_once("@{")).map(|(name, _)| name);
        let is_it = |branch: &&Branch| name.is_some_and(|name| branch.reference == format!("{LOCAL}{name}"));
        Ok(branches.iter().find(is_it).map(|branch| branch.reference.clone()))
    }

    /// Whether the clone was made without some of the history or some of the branches.
    fn is_partial(&self, is_shallow: bool) -> Result<bool> {
        let fetched = self.git().configured(r"^remote\..*\.fetch$")?;
        Ok(is_shallow || (!fetched.is_empty() && fetched.iter().all(|(_, refs)| !refs.contains('*'))))
    }
}

/// The branches that their names or a remote's `HEAD` mark as the main line, the likeliest first.
fn named_trunks<'b>(branches: &'b [Branch], configured: Option<&str>, is_partial: bool) -> Vec<&'b Branch> {
    let named = |place: &str, names: &[&str]| {
        let of_name = |name: &&str| {
            Vec::from_iter(branches.iter().filter(|it| it.name == *name && it.reference.starts_with(place)))
        };
        Vec::from_iter(names.iter().flat_map(of_name))
    };
    let mut trunks = named(LOCAL, &USUAL_NAMES);
    // In a clone of one branch, git takes that branch for the remote's main line.
    if !is_partial || !has_one_line(branches) {
        let mut heads = named(REMOTE, &["HEAD"]);
        heads.sort_on(|head| head.reference != "refs/remotes/origin/HEAD");
        trunks.extend(heads);
    }
    trunks.extend([LOCAL, REMOTE].into_iter().flat_map(|place| named(place, configured.as_slice())));
    trunks.extend(named(REMOTE, &USUAL_NAMES));
    trunks.extend([LOCAL, REMOTE].into_iter().flat_map(|place| named(place, &OTHER_NAMES)));
    trunks
}

fn has_one_line(branches: &[Branch]) -> bool {
    branches.iter().map(|it| &it.name).filter(|name| *name != "HEAD").gather::<BTreeSet<_>>().len() <= 1
}
