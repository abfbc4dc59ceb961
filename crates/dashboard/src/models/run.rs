//! A run's graph, and one of its nodes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use sameworld_core::text::{count, shell_word};
use sameworld_core::{Error, Result};
use sameworld_supervisor::control;
use sameworld_supervisor::plan::{Command, Node};
use serde_json::{Value, json};

use super::incident::verdict_in;
use super::{Reader, some};
use crate::log_index::{Case, line};
use crate::{layout, limits};

impl Reader<'_> {
    pub(super) fn run(&self) -> Result<Value> {
        let (run, cases) = (self.run_history()?, &self.log_index.cases);
        let machine = &run.journal.machine;
        let nodes = machine.plan().nodes.iter().zip(&run.nodes).zip(machine.standings());
        let nodes = nodes.map(|((node, life), standing)| {
            json!({"name": node.name, "added_by": standing.added_by, "history": life.history})
        });
        let incidents = cases.iter().filter(|case| case.rung.is_some());
        let stop = |it: &Case| json!({"step": it.step, "seq": it.seq, "agent": it.agent, "code": it.code});
        let mut stops = Vec::from_iter(incidents.rev().take(limits::REPLAY_STOPS).map(stop));
        stops.reverse();
        let began = run.steps.first().map(|step| step.time);
        Ok(json!({"began": began, "steps": run.step(), "nodes": Vec::from_iter(nodes), "stops": stops}))
    }

    pub(super) fn graph(&self) -> Result<Value> {
        let nodes = &self.run_history()?.journal.machine.plan().nodes;
        let lengths = nodes.iter().map(|node| node.name.as_str().chars().count()).collect();
        Ok(json!({"layout": layout::lay_out(lengths, layout::edges(nodes))}))
    }

    pub(super) fn node(&mut self, id: Option<u64>) -> Result<Value> {
        let unknown = || Error::not_found("the run has no such node");
        let run = self.log_index.run_history.as_ref().ok_or_else(unknown)?;
        let (machine, id) = (&run.journal.machine, id.ok_or_else(unknown)? as usize);
        let (spec, life) = machine.plan().nodes.get(id).zip(run.nodes.get(id)).ok_or_else(unknown)?;
        let standing = machine.standings().swap_remove(id);
        // A log that was made by hand could name any path.
        let is_plain = !spec.name.as_str().contains('/') && spec.name.as_str() != "..";
        let site = self.surroundings.as_ref().filter(|_| is_plain).map(|surroundings| surroundings.site);
        let folder = site.map(|site| control::folder_of(site, self.world.name()).join(spec.name.as_str()));
        let cases = Vec::from_iter(self.log_index.cases.iter().filter(|case| case.agent == spec.name));

        let mut attempts = Vec::new();
        for attempt in life.attempts.iter().rev().take(limits::ATTEMPTS) {
            let log = |role| tail(&folder.as_ref()?.join(format!("{}-{role}.log", attempt.number)));
            let (failure, recorded) = attempt.failure.clone().unzip();
            let own = cases.iter().filter(|case| case.attempt == Some(attempt.number));
            attempts.push(json!({
                "number": attempt.number,
                "began": attempt.began,
                "ended": attempt.ended,
                "landed": attempt.has_landed,
                "feedback": attempt.feedback,
                "failure": failure,
                "output": log("run").or(recorded),
                "check_output": log("accept"),
                "files": some(&attempt.files, |file| json!({"name": file.path, "verb": file.verb()})),
                "verdict": attempt.verdict.map(|seq| self.world.event(seq).map(verdict_in)).transpose()?,
                "cases": some(own, |case| json!(case)),
            }));
        }

        let is_best = |it| standing.best.as_ref() == Some(it);
        let saved = life.checkpoints.iter().filter_map(|it| {
            Some(json!({"step": it.step, "value": it.value?, "attempt": it.attempt, "name": it.name, "best": is_best(it)}))
        });
        let read = standing
            .readings
            .iter()
            .map(|it| json!({"step": it.step, "value": it.value, "baseline": it.baseline}));
        let edges = layout::edges(&machine.plan().nodes);
        let name = |id: usize| &machine.plan().nodes[id].name;
        Ok(json!({
            "name": spec.name,
            "declared": declared(spec, &machine.plan().folder.to_string_lossy()),
            "above": some(edges.iter().filter(|edge| edge.to == id), |it| json!({"name": name(it.from), "kind": it.kind})),
            "below": some(edges.iter().filter(|edge| edge.from == id), |it| json!({"name": name(it.to), "kind": it.kind})),
            "metric": spec.watch.metric,
            "checkpoints": thinned(saved.collect()),
            "readings": thinned(read.collect()),
            "attempts": {"total": life.attempts.len(), "items": attempts},
        }))
    }
}

/// The plan's keys, with their values in words.
fn declared(node: &Node, plan_dir: &str) -> Vec<(&'static str, String)> {
    let command = |Command { program, arguments, .. }: &Command| {
        let words = std::iter::once(program).chain(arguments);
        let as_planned =
            |word: &String| match word.strip_prefix(plan_dir).filter(|rest| rest.starts_with('/')) {
                Some(rest) => format!("{{plan_dir}}{}", shell_word(rest)),
                None => shell_word(word).into_owned(),
            };
        Vec::from_iter(words.map(as_planned)).join(" ")
    };
    let patterns = |scope: &sameworld_core::pattern::Scope| {
        let patterns = Vec::from_iter(scope.0.iter().map(|it| it.to_string().replacen("file:", "", 1)));
        if patterns.is_empty() { "nothing".to_owned() } else { patterns.join(", ") }
    };
    let classes = |on: &sameworld_supervisor::plan::Trigger| {
        Vec::from_iter(on.classes.iter().map(|it| it.as_str())).join(", ")
    };
    let all = [
        ("run", (!node.is_arbiter).then(|| command(&node.run))),
        ("accept", node.accept.as_ref().map(command)),
        ("read", node.reads.scope.as_ref().map(patterns)),
        ("write", node.write.as_ref().map(patterns)),
        ("on", node.edges.on.as_ref().map(classes)),
        ("proposes", (node.proposes > 0).then(|| count(node.proposes, "node"))),
    ];
    all.into_iter().filter_map(|(key, text)| Some((key, line(&text?)))).collect()
}

/// Evenly, but never without the best and the last.
fn thinned(points: Vec<Value>) -> Vec<Value> {
    let (stride, last) = (points.len().div_ceil(limits::CURVE_POINTS), points.len().saturating_sub(1));
    let is_kept =
        |(index, point): &(usize, Value)| index % stride == 0 || *index == last || point["best"] == true;
    points.into_iter().enumerate().filter(is_kept).map(|(_, point)| point).collect()
}

/// A node can write in the store, so a link or a pipe in its log's place is passed over.
fn tail(file: &Path) -> Option<String> {
    let length = file.symlink_metadata().ok().filter(|found| found.is_file())?.len();
    let (start, mut file, mut bytes) =
        (length.saturating_sub(limits::TEXT_CHARS as u64), File::open(file).ok()?, Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(limits::TEXT_CHARS as u64).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    (!text.trim().is_empty()).then(|| if start > 0 { format!("…{text}") } else { text.into_owned() })
}
