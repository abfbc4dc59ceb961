//! Reviews a branch before it lands.
//!
//! What counts is the net change to the target, so work that the branch puts back is not lost, and
//! its own commits are never at stake. The kind comes from the places where the branch joins the
//! target's history: a base is stale there, however far the target has moved on.

mod authors;
mod joins;

use std::path::Path;

use foldhash::HashSet;
use sameworld_base::collections::Sort;
use sameworld_base::{Error, Result};

use crate::detect::intent::Sight;
use crate::detect::judge::{Ruling, judge, weigh};
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, FileChange, Timeline};
use crate::detect::{self, Loss};
use crate::findings::{Cause, Gap, Kind, Revert, Review, Undone};
use crate::git::{Log, Reader};
use crate::resolutions::{Replay, resolutions};
use crate::{limits, losses};

/// What landing `branch` on `target` (full commit hashes) as `merged_tree` would undo of the
/// target's history without saying so. Stale bases come first. It writes only objects.
pub fn review_landing(git_dir: &Path, target: &str, branch: &str, merged_tree: &str) -> Result<Review> {
    let log = Log::open(git_dir)?;
    let (fetching, offline) = (log.objects.fetching_reader(git_dir), log.objects.reader());
    let mut landing = Landing::new(&log, &fetching, target, branch, merged_tree)?;
    if landing.net.is_empty() {
        return Ok(Review::default());
    }
    landing.review_resolutions(git_dir, branch)?;
    let gap = landing.review_joins()?.then_some(Gap::ShallowClone).or(log.objects.gap());
    // Older reverts are only notes, and their search reads far more files.
    landing.reader = &offline;
    landing.review_tip()?;
    let obstacle = gap.filter(|gap| *gap != Gap::HugeFile && landing.removes_something());
    let not_established = gap.or(log.objects.gap()).map(|gap| Error::from(gap).to_string());
    landing.reverts.sort_on(|revert| revert.kind);
    Ok(Review { reverts: landing.reverts, not_established, obstacle })
}

/// The stale bases of one `commit` on `parent`, for a caller who knows that its author did not make these changes by editing.
pub fn review_commit(git_dir: &Path, parent: &str, commit: &str) -> Result<Vec<Revert>> {
    let log = Log::open(git_dir)?;
    let reader = log.objects.fetching_reader(git_dir);
    let mut landing =
        Landing { sight: Some(Sight::Unseen), ..Landing::new(&log, &reader, parent, commit, commit)? };
    landing.review_joins()?;
    Ok(landing.reverts)
}

/// The review of one branch, and what it has found so far.
struct Landing<'a> {
    log: &'a Log<'a>,
    reader: &'a Reader<'a>,
    target: &'a str,
    /// The branch's own, oldest first.
    commits: Vec<Commit>,
    /// From the target to the merged tree.
    net: Vec<FileChange>,
    reverts: Vec<Revert>,
    /// The undone commits that are already reported or excused.
    seen: HashSet<String>,
    /// What the caller knows better than the reflog.
    sight: Option<Sight>,
}

impl<'a> Landing<'a> {
    fn new(
        log: &'a Log<'a>,
        reader: &'a Reader<'a>,
        target: &'a str,
        branch: &str,
        merged_tree: &str,
    ) -> Result<Self> {
        let commits = log.commits(&["--topo-order", "--reverse", branch, "--not", target])?;
        let (net, (reverts, seen, sight)) = (log.changes(target, merged_tree)?, Default::default());
        Ok(Self { log, reader, target, commits, net, reverts, seen, sight })
    }

    /// Looks for work that was dropped while a conflict was resolved.
    fn review_resolutions(&mut self, git_dir: &Path, branch: &str) -> Result<()> {
        let net = self.net.clone();
        let replay = Replay { git_dir, log: self.log, reader: self.reader, target: self.target, net: &net };
        for resolution in resolutions(git_dir, self.log, self.target, branch)? {
            let Some(dropped) = replay.dropped_by(&resolution)? else { continue };
            let lost = self.news(&dropped.timeline, Kind::StaleBase, dropped.losses())?;
            if !lost.is_empty() {
                let message = format!("Restore what {} dropped", resolution.result);
                let (original, repair) =
                    (resolution.original.map(Into::into), replay.repair(&dropped, &lost, &message)?);
                let cause = Cause::Resolution { original, repair };
                self.report(&dropped.timeline, Kind::StaleBase, cause, &lost, Some(&resolution.result))?;
            }
        }
        Ok(())
    }

    /// A landing that only adds lines and files can lose none.
    fn removes_something(&self) -> bool {
        self.net.iter().flat_map(|change| change.hunks(self.reader)).any(|hunk| !hunk.removed.is_empty())
    }

    /// Looks for any other revert.
    fn review_tip(&mut self) -> Result<()> {
        let timeline = self.log.timeline(self.target, limits::OLDER_COMMITS)?;
        let net = timeline.identify(self.net.clone());
        let net = Suspect::new(&net, self.reader);
        for (kind, lost) in detect::losses(&timeline, timeline.steps.len(), &net, |_| Ok(false))? {
            let lost = self.news(&timeline, kind, lost)?;
            self.report(&timeline, kind, Cause::MaybeMeant, &lost, None)?;
        }
        Ok(())
    }

    /// Those of `lost` that are neither declared nor reported already.
    fn news(&mut self, timeline: &Timeline, kind: Kind, lost: Vec<Loss>) -> Result<Vec<Loss>> {
        let id = |loss: &Loss| timeline.steps[loss.step].commit.id.clone();
        let all: Vec<String> = lost.iter().map(id).collect();
        let mut lost = losses::undeclared(self.log, timeline, &self.commits, kind, lost)?;
        lost.retain(|loss| !self.seen.contains(&id(loss)));
        self.seen.extend(all);
        Ok(lost)
    }

    fn report(
        &mut self,
        timeline: &Timeline,
        kind: Kind,
        cause: Cause,
        lost: &[Loss],
        culprit: Option<&String>,
    ) -> Result<()> {
        let Some(newest) = lost.first() else { return Ok(()) };
        let commit = match culprit {
            Some(commit) => commit.clone(),
            None => self.culprit(timeline, newest)?,
        };
        let undone = |loss: &Loss| {
            let commit = &timeline.steps[loss.step].commit;
            Undone {
                commit: commit.id.as_str().into(),
                author: commit.author.clone(),
                subject: commit.subject().to_owned(),
                places: losses::places(timeline, loss, self.reader).iter().map(ToString::to_string).collect(),
            }
        };
        self.reverts.push(Revert {
            commit: commit.into(),
            kind,
            cause,
            undone: lost.iter().map(undone).collect(),
        });
        Ok(())
    }

    /// The newest commit of the branch that undoes the most of `loss`.
    fn culprit(&self, timeline: &Timeline, loss: &Loss) -> Result<String> {
        let mut most = (0, self.commits.last().map_or(self.target, |tip| &tip.id));
        if self.commits.len() > 1 {
            for commit in self.commits.iter().rev().take(limits::BRANCH_COMMITS) {
                let Some(parent) = commit.parents.first() else { continue };
                let changes = timeline.identify(self.log.changes(parent, &commit.id)?);
                let rulings = judge(&Suspect::new(&changes, self.reader), &timeline.steps[loss.step].changes);
                let undone = weigh(&rulings, Ruling::is_lost);
                if undone > most.0 {
                    most = (undone, &commit.id);
                }
            }
        }
        Ok(most.1.to_owned())
    }
}
