//! Reviews a branch before it lands.
//!
//! What counts is the net change to the target, so work that the branch puts back is not lost, and
//! its own commits are never at stake. The kind comes from the places where the branch joins the
//! target's history: a base is stale there, however far the target has moved on.

use std::path::Path;

use foldhash::HashSet;
use sameworld_base::collections::Sort;
use sameworld_base::{Error, Result};

use crate::detect::judge::{Ruling, judge, lost_hunks, weigh};
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, FileChange, Timeline};
use crate::detect::{self, Loss, older, stale};
use crate::findings::{Gap, Kind, Revert, Review, Undone};
use crate::git::{Log, Reader};
use crate::{limits, losses};

/// What landing `branch` on `target` (full commit hashes) as `merged_tree` would undo of the
/// target's history without saying so. Stale bases come first.
pub fn review_landing(git_dir: &Path, target: &str, branch: &str, merged_tree: &str) -> Result<Review> {
    let log = Log::open(git_dir)?;
    let (fetching, offline) = (log.objects.fetching_reader(git_dir), log.objects.reader());
    let mut landing = Landing {
        log: &log,
        reader: &fetching,
        target,
        commits: log.commits(&["--topo-order", "--reverse", branch, "--not", target])?,
        net: log.changes(target, merged_tree)?,
        reverts: Vec::new(),
        seen: HashSet::default(),
    };
    if landing.net.is_empty() {
        return Ok(Review::default());
    }
    let mut is_cut_off = false;
    for (commit, base) in landing.joins() {
        is_cut_off |= landing.review_join(&commit, &base)?;
    }
    let gap = is_cut_off.then_some(Gap::ShallowClone).or(log.objects.gap());
    // Older reverts are only notes, and their search reads far more files.
    landing.reader = &offline;
    landing.review_tip()?;
    let obstacle = gap.filter(|gap| *gap != Gap::HugeFile && landing.removes_something());
    let not_established = gap.or(log.objects.gap()).map(|gap| Error::from(gap).to_string());
    landing.reverts.sort_on(|revert| revert.kind);
    Ok(Review { reverts: landing.reverts, not_established, obstacle })
}

fn lost_to_stale_base(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Vec<Loss> {
    let rollback = stale::rollback(timeline, steps, suspect).filter(|rollback| rollback.has_own_work);
    rollback.unwrap_or_default().losses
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
}

impl Landing<'_> {
    /// Each commit of the branch that has a parent in the target, with that parent. Newest first.
    fn joins(&self) -> Vec<(Commit, String)> {
        let own: HashSet<&String> = self.commits.iter().map(|commit| &commit.id).collect();
        let mut joins = Vec::new();
        for commit in self.commits.iter().rev() {
            let parents = commit.parents.iter().filter(|parent| !own.contains(parent));
            joins.extend(parents.map(|parent| (commit.clone(), parent.clone())));
        }
        joins
    }

    /// A landing that only adds lines and files can lose none.
    fn removes_something(&self) -> bool {
        self.net.iter().flat_map(|change| change.hunks(self.reader)).any(|hunk| !hunk.removed.is_empty())
    }

    /// Looks for a stale base under `commit`. Returns whether it may lie past the start of a shallow clone.
    fn review_join(&mut self, commit: &Commit, base: &str) -> Result<bool> {
        let brought = self.brought_by(commit, base)?;
        let (timeline, (lost, is_culprit)) =
            self.log.search(base, limits::STALE_COMMITS.max(brought), |timeline| {
                let dropped = self.dropped_by(commit, base, brought, timeline)?;
                Ok((self.still_lost(base, &dropped, timeline)?, !dropped.is_empty()))
            })?;
        self.report(&timeline, Kind::StaleBase, lost, is_culprit.then_some(commit.id.as_str()))?;
        Ok(timeline.is_too_short() && self.log.starts_at_cut(&timeline)?)
    }

    /// How many of the newest commits of its parent `base` the merge `commit` brings into the branch.
    fn brought_by(&self, commit: &Commit, base: &str) -> Result<usize> {
        if commit.parents.len() < 2 {
            return Ok(0);
        }
        let mut arguments = vec![base, "--not"];
        arguments.extend(commit.parents.iter().map(String::as_str).filter(|parent| *parent != base));
        let brought: HashSet<String> = self.log.list(&arguments)?.into_iter().collect();
        let line = self.log.list(&["--first-parent", &format!("--max-count={}", brought.len()), base])?;
        Ok(line.iter().take_while(|id| brought.contains(*id)).count())
    }

    /// What the net change loses of the history of `base`: as an old tree, or of what was `dropped`.
    fn still_lost(&self, base: &str, dropped: &[Loss], timeline: &mut Timeline) -> Result<Vec<Loss>> {
        let steps = timeline.steps.len();
        // The net change names files as the target does now.
        timeline.push(Commit::default(), self.log.changes(base, self.target)?);
        let net = timeline.identify(self.net.clone());
        let suspect = Suspect::new(&net, self.reader);
        let mut lost = lost_to_stale_base(timeline, steps, &suspect);
        for loss in dropped {
            if lost.iter().all(|known| known.step != loss.step) {
                let mut hunks = lost_hunks(&judge(&suspect, &timeline.steps[loss.step].changes));
                hunks.retain(|hunk| loss.hunks.contains(hunk));
                lost.extend((!hunks.is_empty()).then_some(Loss { step: loss.step, hunks }));
            }
        }
        lost.sort_on(|loss| std::cmp::Reverse(loss.step));
        Ok(lost)
    }

    /// What `commit` alone lost by mistake of the history of its parent `base`.
    fn dropped_by(
        &self,
        commit: &Commit,
        base: &str,
        brought: usize,
        timeline: &Timeline,
    ) -> Result<Vec<Loss>> {
        let changes = timeline.identify(self.log.changes(base, &commit.id)?);
        let suspect = Suspect::new(&changes, self.reader);
        let steps = timeline.steps.len();
        let mut dropped = lost_to_stale_base(timeline, steps, &suspect);
        // A merge may drop only some of what it brings in, which the branch had never seen.
        let mut others = older::losses_among(timeline, steps.saturating_sub(brought)..steps, &suspect);
        others.retain(|loss| dropped.iter().all(|known| known.step != loss.step));
        dropped.extend(others);
        Ok(dropped)
    }

    /// Looks for any other revert.
    fn review_tip(&mut self) -> Result<()> {
        let timeline = self.log.timeline(self.target, limits::OLDER_COMMITS)?;
        let net = timeline.identify(self.net.clone());
        for (kind, lost) in detect::losses(&timeline, timeline.steps.len(), &Suspect::new(&net, self.reader))
        {
            self.report(&timeline, kind, lost, None)?;
        }
        Ok(())
    }

    fn report(
        &mut self,
        timeline: &Timeline,
        kind: Kind,
        lost: Vec<Loss>,
        culprit: Option<&str>,
    ) -> Result<()> {
        let id = |loss: &Loss| timeline.steps[loss.step].commit.id.clone();
        let all: Vec<String> = lost.iter().map(id).collect();
        let mut lost = losses::undeclared(self.log, timeline, &self.commits, kind, lost)?;
        lost.retain(|loss| !self.seen.contains(&id(loss)));
        self.seen.extend(all);
        let Some(newest) = lost.first() else { return Ok(()) };
        let commit = match culprit {
            Some(commit) => commit.to_owned(),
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
        self.reverts.push(Revert { commit: commit.into(), kind, undone: lost.iter().map(undone).collect() });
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
