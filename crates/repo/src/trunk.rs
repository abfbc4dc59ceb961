//! Finds where a checkout's work left the main line.

use std::collections::BTreeSet;

use sameworld_core::{Error, Result};

use crate::{Repository, Snapshot};

const USUAL_NAMES: [&str; 3] = ["main", "master", "trunk"];
const OTHER_NAMES: [&str; 3] = ["develop", "development", "dev"];
const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/";

/// A local or a remote branch.
struct Branch {
    reference: String,
    /// Without its remote.
    name: String,
}

impl Repository {
    /// The fork of `HEAD` from the main line. `None` before the first commit. It is an error if git's state does not
    /// tell, since `HEAD` in its place would hide all that the branch has committed.
    pub fn fork_from_trunk(&self) -> Result<Option<Snapshot>> {
        if self.is_unborn()? {
            return Ok(None);
        }
        let (branches, is_shallow) = (self.branches()?, self.is_shallow()?);
        for trunk in self.trunks(&branches, is_shallow)? {
            match self.merge_base("HEAD", &trunk) {
                Ok(fork) => return self.snapshot(&self.newest_fork(fork, &trunk, &branches)?).map(Some),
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

    /// A local `trunk` may be behind its remote, and an unfinished merge may bring in more of either.
    fn newest_fork(&self, mut fork: String, trunk: &str, branches: &[Branch]) -> Result<String> {
        let name = branches.iter().find(|branch| branch.reference == trunk).map(|branch| &branch.name);
        let merged = self.tip("MERGE_HEAD")?;
        for line in branches.iter().filter(|branch| Some(&branch.name) == name) {
            for tip in ["HEAD"].into_iter().chain(merged.as_deref()) {
                if (line.reference != trunk || tip != "HEAD")
                    && let Ok(other) = self.merge_base(tip, &line.reference)
                    && other != fork
                    && self.contains(&other, &fork)?
                {
                    fork = other;
                }
            }
        }
        Ok(fork)
    }

    /// The refs that may be the main line, the likeliest first.
    fn trunks(&self, branches: &[Branch], is_shallow: bool) -> Result<Vec<String>> {
        let named = |place: &str, names: &[&str]| {
            let of_name = |name: &&str| {
                Vec::from_iter(
                    branches.iter().filter(|it| it.name == *name && it.reference.starts_with(place)),
                )
            };
            Vec::from_iter(names.iter().flat_map(of_name).map(|branch| branch.reference.clone()))
        };
        let (current, is_partial) = (self.current_branch(), self.is_partial(is_shallow)?);
        let names = BTreeSet::from_iter(branches.iter().map(|it| &it.name).filter(|name| *name != "HEAD"));
        let has_one_line = names.len() <= 1;
        let mut trunks = named(LOCAL, &USUAL_NAMES);
        // In a clone of one branch, git takes that branch for the remote's main line.
        if !is_partial || !has_one_line {
            let mut heads = named(REMOTE, &["HEAD"]);
            heads.sort_by_key(|head| head != "refs/remotes/origin/HEAD");
            trunks.extend(heads);
        }
        let configured = self.git().configured(r"^init\.defaultbranch$")?.pop();
        let configured = Vec::from_iter(configured.iter().map(|(_, name)| name.as_str()));
        trunks.extend([LOCAL, REMOTE].into_iter().flat_map(|place| named(place, &configured)));
        trunks.extend(named(REMOTE, &USUAL_NAMES));
        trunks.extend([LOCAL, REMOTE].into_iter().flat_map(|place| named(place, &OTHER_NAMES)));
        if trunks.is_empty() {
            trunks.extend(self.first_branch(branches)?);
        }
        trunks.extend(
            self.main_branch().filter(|name| Some(name) != current.as_ref()).map(|it| format!("{LOCAL}{it}")),
        );
        if !is_partial && has_one_line {
            trunks.extend(branches.iter().map(|branch| branch.reference.clone()));
        }
        Ok(trunks)
    }

    /// Local ones first, and without those of runs.
    fn branches(&self) -> Result<Vec<Branch>> {
        let listing = self.git().args(["for-each-ref", "--format=%(refname)", LOCAL, REMOTE]).text()?;
        let branch = |reference: &str| {
            let of_remote = || Some(reference.strip_prefix(REMOTE)?.split_once('/')?.1);
            let name = reference.strip_prefix(LOCAL).or_else(of_remote)?;
            (!name.starts_with("sameworld/"))
                .then(|| Branch { reference: reference.into(), name: name.into() })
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
