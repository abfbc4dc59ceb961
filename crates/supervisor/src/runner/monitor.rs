//! Watches one running node, on a thread of its own: its metrics, its checkpoints and its ticks.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use sameworld_core::Result;
use sameworld_core::text::{shorten, suggest};
use sameworld_git::cannot;
use sameworld_sandbox::Activity;
use serde_json::Value;

use super::artifact_store;
use super::metrics::{Follower, LINE_BYTES, Line, Unusable};
use crate::machine::Checkpoint;
use crate::plan::Node;

const LOOK_EVERY: Duration = Duration::from_millis(25);
/// For a node that writes the line just before the file.
const CHECKPOINT_WAIT: Duration = Duration::from_secs(2);

pub enum Sign {
    Tick {
        step: Option<u64>,
    },
    Checkpoint(Checkpoint),
    Fault {
        step: u64,
        why: String,
    },
    /// Only the first of an attempt is told.
    Unreadable(String),
}

pub struct Monitor<'a> {
    pub node: &'a Node,
    pub attempt: u32,
    pub scratch: PathBuf,
    /// The run's folder.
    pub folder: &'a Path,
    pub activity: &'a Activity,
    /// Disconnects when the command has ended.
    pub ended: Receiver<()>,
    pub tell: &'a dyn Fn(Result<Sign>),
}

#[derive(Default)]
struct Seen {
    step: Option<u64>,
    checkpoint_step: Option<u64>,
    /// The metric at `step`, which may have come on a line of its own.
    value: Option<f64>,
    has_had_value: bool,
    /// A checkpoint had a value, or a value reached the target.
    is_judged: bool,
    /// The checkpoints that came before any value.
    blind_checkpoints: u32,
    has_complained: bool,
    has_faulted: bool,
}

impl Monitor<'_> {
    /// Returns the fault that it is for the command to succeed, if its `target` could never be judged.
    pub fn watch(&self) -> Option<Sign> {
        let mut follower =
            self.node.watch.metrics.as_ref().map(|name| Follower::new(self.scratch.join(name)));
        let (mut seen, mut last_tick) = (Seen::default(), Instant::now());
        loop {
            let is_over = self.has_ended_within(LOOK_EVERY);
            // Taken before the lines are, so that a pause of the supervisor is never the node's.
            let now = Instant::now();
            if let Some(Err(error)) =
                follower.as_mut().map(|follower| self.catch_up(follower, &mut seen, is_over))
            {
                (self.tell)(Err(error));
                return None;
            }
            if is_over {
                return self.what_never_came(&seen);
            }
            if !self.activity.has_started() {
                last_tick = now;
            } else if self.node.watch.tick.is_some_and(|tick| now - last_tick >= tick) {
                (self.tell)(Ok(Sign::Tick { step: seen.step }));
                last_tick = Instant::now();
            }
        }
    }

    /// A node that writes to the wrong place, or misspells a key, would otherwise go unsupervised in silence.
    fn what_never_came(&self, seen: &Seen) -> Option<Sign> {
        const NO_STEP: &str = "it wrote no step to the file $SAMEWORLD_METRICS";
        let watch = &self.node.watch;
        if watch.metrics.is_none() || seen.has_faulted || seen.is_judged {
            return None;
        }
        if watch.metric.target.is_none() {
            if seen.step.is_none() && !seen.has_complained {
                (self.tell)(Ok(Sign::Unreadable(NO_STEP.to_owned())));
            }
            return None;
        }
        let lack = match (seen.step, seen.has_had_value) {
            (None, _) => NO_STEP.to_owned(),
            (_, false) => format!("no line of its metrics had `{}`", watch.metric.name),
            (_, true) => format!("no line named a `checkpoint` for a step with `{}`", watch.metric.name),
        };
        let why = format!("{lack}, so `target` could not be watched");
        Some(Sign::Fault { step: seen.step.unwrap_or_default(), why })
    }

    fn has_ended_within(&self, wait: Duration) -> bool {
        self.ended.recv_timeout(wait) != Err(RecvTimeoutError::Timeout)
    }

    fn catch_up(&self, follower: &mut Follower, seen: &mut Seen, is_over: bool) -> Result<()> {
        loop {
            let lines = follower.read(is_over);
            let may_have_more = lines.as_ref().is_ok_and(|lines| !lines.is_empty());
            let lines = lines.unwrap_or_else(|cause| vec![Err(Unusable::Malformed(cause.to_string()))]);
            let names_checkpoint = |line: &Line| line.figures.get("checkpoint").is_some_and(Value::is_string);
            let newest = lines.iter().rposition(|line| line.as_ref().is_ok_and(names_checkpoint));
            for (index, line) in lines.iter().enumerate() {
                match line {
                    _ if seen.has_faulted => {}
                    Ok(line) => self.take(line, newest == Some(index), seen)?,
                    Err(Unusable::TooLong(number)) => {
                        seen.has_faulted = true;
                        let why = format!("line {number} of its metrics is over {} MiB", LINE_BYTES >> 20);
                        (self.tell)(Ok(Sign::Fault { step: seen.step.unwrap_or_default(), why }));
                    }
                    Err(_) if std::mem::replace(&mut seen.has_complained, true) => {}
                    Err(Unusable::Malformed(why)) => (self.tell)(Ok(Sign::Unreadable(why.clone()))),
                }
            }
            if !is_over || !may_have_more {
                return Ok(());
            }
        }
    }

    fn take(&self, line: &Line, is_newest: bool, seen: &mut Seen) -> Result<()> {
        let (step, metric) = (line.step, &self.node.watch.metric.name);
        let earlier = seen.value.filter(|_| seen.step == Some(step));
        let stated = line.figures.get(&metric.to_lowercase()).filter(|value| !value.is_null());
        (seen.step, seen.value) = (Some(step), stated.and_then(Value::as_f64).or(earlier));
        seen.has_had_value |= seen.value.is_some();
        let aim = &self.node.watch.metric;
        seen.is_judged |=
            aim.target.zip(seen.value).is_some_and(|(target, value)| aim.gain(target, value) >= 0.0);
        let lacks_metric = !seen.has_had_value && self.node.watch.metric.target.is_some();
        let named = line
            .figures
            .get("checkpoint")
            .and_then(Value::as_str)
            .filter(|_| Some(step) > seen.checkpoint_step);
        let why = match (stated, named) {
            (Some(value), _) if !value.is_number() => {
                format!(
                    "gives its {metric} as {}, which is no finite number",
                    shorten(&value.to_string(), 40)
                )
            }
            (_, None) => return Ok(()),
            _ if lacks_metric && seen.blind_checkpoints >= self.node.watch.thresholds.plateau_checkpoints => {
                let hint = suggest(metric, line.figures.keys());
                format!(
                    "has no `{metric}`, nor had any line before it, so `target` cannot be watched; {hint}"
                )
            }
            (_, Some(path)) => match self.keep(step, seen.value, path, is_newest)? {
                Some(checkpoint) => {
                    seen.checkpoint_step = Some(step);
                    seen.is_judged |= seen.value.is_some();
                    seen.blind_checkpoints += u32::from(lacks_metric);
                    let is_blind = seen.value.is_none() && self.node.watch.metric.target.is_some();
                    if is_blind && !std::mem::replace(&mut seen.has_complained, true) {
                        let why = format!(
                            "step {step} has no `{metric}`, so no plateau can be seen; check `metric.name`"
                        );
                        (self.tell)(Ok(Sign::Unreadable(why)));
                    }
                    (self.tell)(Ok(Sign::Checkpoint(checkpoint)));
                    return Ok(());
                }
                // The node has replaced it with a later one.
                None if !is_newest => return Ok(()),
                None => format!(
                    "names the checkpoint {}, which is not there or cannot be read",
                    shorten(&name_of(path), 80)
                ),
            },
        };
        seen.has_faulted = true;
        (self.tell)(Ok(Sign::Fault { step, why: format!("line {} of its metrics {why}", line.number) }));
        Ok(())
    }

    /// A copy, because the node may overwrite or remove its own. `None` if it is not there.
    fn keep(&self, step: u64, value: Option<f64>, path: &str, is_newest: bool) -> Result<Option<Checkpoint>> {
        let (from, began) = (self.scratch.join(path), Instant::now());
        while is_newest
            && !from.exists()
            && began.elapsed() < CHECKPOINT_WAIT
            && !self.has_ended_within(LOOK_EVERY)
        {}
        let checkpoint =
            Checkpoint { attempt: self.attempt, step, value, name: name_of(path), hash: String::new() };
        let to = self.folder.join(checkpoint.path(&self.node.name));
        // A copy of a folder that holds the copy would never end.
        if from
            .canonicalize()
            .is_ok_and(|from| self.folder.canonicalize().is_ok_and(|it| it.starts_with(from)))
        {
            return Ok(None);
        }
        match artifact_store::keep(&from, &to).and_then(|()| artifact_store::hash(&to)) {
            Ok(hash) => Ok(Some(Checkpoint { hash, ..checkpoint })),
            Err(cause) if artifact_store::is_nodes_fault(&cause) => Ok(None),
            Err(cause) => Err(cannot("keep the checkpoint", &from)(cause)),
        }
    }
}

fn name_of(path: &str) -> String {
    Path::new(path).file_name().map_or("checkpoint".into(), |name| name.to_string_lossy().into_owned())
}
