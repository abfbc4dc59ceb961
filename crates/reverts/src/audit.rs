//! Scans first-parent history.

use std::ops::Range;
use std::path::Path;

use foldhash::HashSet;
use sameworld_base::text::count;
use sameworld_base::{Error, Result};
use sameworld_git::Repository;

use crate::detect::intent::{Intent, Sight, intent};
use crate::detect::stale::Rollback;
use crate::detect::suspect::Suspect;
use crate::detect::timeline::{Commit, Step, Timeline};
use crate::detect::{self, today};
use crate::findings::{Gap, Kind, Place, Today};
use crate::git::{Log, Reader};
use crate::{limits, losses, parallel};

/// A commit, one that it undoes, and the tree before both.
const FEWEST_COMMITS: usize = 3;
const DEEPEN: &str = "run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`";

#[derive(Debug, Default)]
pub struct Audit {
    pub commits: usize,
    /// Newest first.
    pub findings: Vec<Finding>,
    /// What the scan could not see, and may hide a stale base.
    pub not_established: Vec<String>,
    /// What may only hide a note.
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Finding {
    pub commit: Summary,
    pub kind: Kind,
    /// Newest first.
    pub undone: Vec<LostWork>,
}

#[derive(Debug)]
pub struct LostWork {
    pub commit: Summary,
    pub places: Vec<Place>,
    pub today: Today,
    /// The commit that put the work back. Later ones may have changed it again.
    pub restored_by: Option<String>,
}

#[derive(Debug)]
pub struct Summary {
    pub id: String,
    pub author: String,
    pub subject: String,
    pub is_merge: bool,
}

/// Called after each job, with the number of all jobs.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

/// Audits `range`, or all of `HEAD`, in the repository around `folder`. It writes nothing.
pub fn audit(folder: &Path, range: Option<&str>, progress: Progress) -> Result<Audit> {
    let (repository, _) = Repository::around(folder)?;
    let log = Log::open(repository.git_dir())?;
    let chosen = choose(&log, range)?;
    let Some(tip) = chosen.first() else { return Ok(Audit::default()) };

    // Today is HEAD, if the range is part of its history.
    let since = range
        .and_then(|_| log.list(&["--first-parent", "--parents", "HEAD", "--not", tip]).ok())
        .unwrap_or_default();
    let leads_to_head = since.last().is_some_and(|line| line.split(' ').nth(1) == Some(tip));
    let (today, later) = if leads_to_head { ("HEAD", since.len()) } else { (tip.as_str(), 0) };
    let (timeline, mut findings) =
        log.search(today, later + chosen.len() + limits::OLDER_COMMITS, |timeline| {
            let end = timeline.steps.len().saturating_sub(later);
            let steps = end.saturating_sub(chosen.len())..end;
            if !timeline.steps[steps.clone()].iter().rev().map(|step| &step.commit.id).eq(&chosen) {
                return Err(Error::input("the range is not one line of commits").hint("write it as OLD..NEW"));
            }
            scan(&log, timeline, steps, progress)
        })?;
    drop_repairs(&mut findings);

    let (mut gaps, mut warnings) = (Vec::from_iter(log.objects.gap()), Vec::new());
    if log.starts_at_cut(&timeline)? {
        let commits = timeline.steps.len().saturating_sub(later);
        let text = format!("this shallow clone has only {}", count(commits, "commit"));
        if commits < FEWEST_COMMITS {
            return Err(Error::input(format!("{text}, too few to find a revert")).hint(DEEPEN));
        }
        if timeline.is_too_short() {
            gaps.push(Gap::ShallowClone);
        } else {
            warnings.push(format!("{text}, so deliberate reverts of older ones go unseen; {DEEPEN}"));
        }
    }
    let not_established = gaps.into_iter().map(|gap| Error::from(gap).to_string()).collect();
    Ok(Audit { commits: chosen.len(), findings, not_established, warnings })
}

/// The commits to audit, newest first.
fn choose(log: &Log, range: Option<&str>) -> Result<Vec<String>> {
    let Some(range) = range else { return log.list(&["--first-parent", "--ignore-missing", "HEAD"]) };
    let is_commit = |end: &&str| log.list(&["-1", "--end-of-options", &format!("{end}^{{commit}}")]).is_ok();
    let unknown = || {
        let hint =
            if log.is_shallow { DEEPEN } else { "give a branch, a commit or a range such as v1.0..main" };
        let mut ends = range.split("..").map(|end| end.trim_start_matches('.')).filter(|end| !end.is_empty());
        let wrong = ends.find(|end| !is_commit(end)).unwrap_or(range);
        Error::not_found(format!("unknown revision `{wrong}`")).hint(hint)
    };
    match log.list(&["--first-parent", "--end-of-options", range]) {
        // git lists nothing for a tree or a file.
        Ok(commits) if !commits.is_empty() || range.contains("..") => Ok(commits),
        _ => Err(unknown()),
    }
}

fn scan(log: &Log, timeline: &Timeline, steps: Range<usize>, progress: Progress) -> Result<Vec<Finding>> {
    let tick = || progress(timeline.file_count() + steps.len());
    // File by file and newest first, each text is unpacked once, from the one before it.
    let compare = |reader: &Reader, file| {
        // A file's only change undoes nothing, so its text is seldom needed.
        if timeline.changes_to(file, 0..timeline.steps.len()).nth(1).is_some() {
            timeline.changes_to(file, steps.clone()).rev().for_each(|(_, change)| _ = change.hunks(reader));
        }
        tick();
    };
    parallel::map(timeline.file_count(), || log.objects.reader(), compare);
    let examine = |reader: &Reader, age: usize| {
        let finding = examine(log, timeline, steps.end - 1 - age, reader);
        tick();
        finding
    };
    parallel::map(steps.len(), || log.objects.reader(), examine)
        .into_iter()
        .filter_map(Result::transpose)
        .collect()
}

/// To put lost work back undoes the commit that lost it, which needs no note.
fn drop_repairs(findings: &mut Vec<Finding>) {
    let mut repairs = HashSet::default();
    for finding in findings.iter() {
        let restoring = finding.undone.iter().filter_map(|work| work.restored_by.clone());
        repairs.extend(restoring.map(|repair| (repair, finding.commit.id.clone())));
    }
    for finding in findings.iter_mut().filter(|finding| finding.kind == Kind::Undeclared) {
        finding.undone.retain(|work| !repairs.contains(&(finding.commit.id.clone(), work.commit.id.clone())));
    }
    findings.retain(|finding| !finding.undone.is_empty());
}

fn examine(log: &Log, timeline: &Timeline, step: usize, reader: &Reader) -> Result<Option<Finding>> {
    let Step { commit, changes } = &timeline.steps[step];
    let is_mistake = |rollback: &Rollback| {
        let undone = losses::commits(log, timeline, &rollback.losses)?;
        Ok(intent(rollback, &log.with_merged(commit)?, &undone, Sight::Unknown) != Intent::Deliberate)
    };
    let found = detect::losses(timeline, step, &Suspect::new(changes, reader), is_mistake)?;
    if found.is_empty() {
        return Ok(None);
    }
    let authors = log.with_merged(commit)?;
    // A run withdraws outputs and makes them again all the time.
    let mut written = authors.iter().filter(|it| it.parents.len() < 2).peekable();
    if written.peek().is_some() && written.all(Commit::is_of_run) {
        return Ok(None);
    }
    let summary = |step: usize| {
        let commit = &timeline.steps[step].commit;
        let (id, author, subject) = (commit.id.clone(), commit.author.clone(), commit.subject().to_owned());
        Summary { id, author, subject, is_merge: commit.parents.len() > 1 }
    };
    let lost_work = |loss: &detect::Loss| {
        let aftermath = today::aftermath(timeline, step, loss, reader);
        LostWork {
            commit: summary(loss.step),
            places: losses::places(timeline, loss, reader),
            today: aftermath.today,
            restored_by: aftermath.restored_by.map(|step| timeline.steps[step].commit.id.clone()),
        }
    };
    // One finding for a commit: next to a stale base, an older revert is no news.
    for (kind, lost) in found {
        let undone: Vec<_> =
            losses::undeclared(log, timeline, &authors, kind, lost)?.iter().map(lost_work).collect();
        if !undone.is_empty() {
            return Ok(Some(Finding { commit: summary(step), kind, undone }));
        }
    }
    Ok(None)
}
