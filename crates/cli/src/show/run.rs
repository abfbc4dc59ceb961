//! A run as it happens, and its summary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indicatif::ProgressBar;
use sameworld_core::event::RunOutcome;
use sameworld_core::files::FileChange;
use sameworld_core::incident::{Incident, Rung};
use sameworld_core::names::AgentId;
use sameworld_core::policy::Mode;
use sameworld_core::text::{count, list, shell_word, shorten};
use sameworld_supervisor::machine::{NodeStatus, Standing};
use sameworld_supervisor::runner::is_from_outside;
use sameworld_supervisor::runner::{Caveat, Landing, Progress, Summary};

use super::short;
use crate::screen::{Screen, Tone, warn};

const LISTED_FILES: usize = 3;
const FAILURE_LINES: usize = 8;
const LINE_CHARS: usize = 200;

/// Prints one line for each step and, in a terminal, keeps a live line below them.
pub struct Narrator<'a> {
    screen: &'a mut Screen,
    /// Of the longest name.
    width: usize,
    live: ProgressBar,
    /// What each busy node is doing.
    busy: BTreeMap<AgentId, &'static str>,
}

impl<'a> Narrator<'a> {
    pub fn new(screen: &'a mut Screen, width: usize) -> Self {
        let live = super::spinner(ProgressBar::new_spinner(), "{spinner} {elapsed} {wide_msg}");
        Self { screen, width, live, busy: BTreeMap::new() }
    }

    pub fn tell(&mut self, progress: Progress) {
        self.live.clone().suspend(|| {
            self.narrate(progress);
            self.screen.flush();
        });
        self.live.set_message(list(self.busy.iter().map(|(node, doing)| format!("{node} {doing}")), 8));
    }

    fn narrate(&mut self, progress: Progress) {
        match progress {
            Progress::Began { world, tree, orphans: Some(orphans), .. } => {
                let ended =
                    format!("; {orphans} of its processes had outlived their supervisor, and were ended");
                let text = format!(
                    ": taken up at snapshot {}{}",
                    short(&tree),
                    if orphans > 0 { &ended } else { "" }
                );
                self.screen.labelled(Tone::Strong, world, text);
            }
            Progress::Began { world, nodes, mode, tree, caveat, .. } => {
                let note =
                    if mode == Mode::Observe { "; the gate only observes, so everything lands" } else { "" };
                let text = format!(": {}, from snapshot {}{note}", count(nodes, "node"), short(&tree));
                self.screen.labelled(Tone::Strong, world, text);
                if let Some(caveat) = caveat {
                    self.screen.line(caveat_text(caveat));
                }
            }
            Progress::Checkpointed { node, step, value } => {
                let value = value.map(|value| format!(": {value}")).unwrap_or_default();
                self.step(&node, Tone::Faint, "has a checkpoint", &format!(" at step {step}{value}"));
            }
            Progress::Unreadable { node, why } => {
                self.step(&node, Tone::Warning, "has metrics that are passed over", &format!(": {why}"));
            }
            Progress::Added { by, nodes } => {
                self.step(&by, Tone::Good, "adds", &format!(" {}", list(nodes, 8)))
            }
            Progress::Started { node, attempt, tree, from, item } => {
                let again = match item {
                    Some((source, step)) => format!(" for step {step} of {source},"),
                    None if attempt > 1 => format!(" again (attempt {attempt})"),
                    None => String::new(),
                };
                let from =
                    from.map(|step| format!(", from its checkpoint at step {step}")).unwrap_or_default();
                let text = format!("{again} on snapshot {}{from}", short(&tree));
                self.step(&node, Tone::Plain, "starts", &text);
                self.busy.insert(node, "works");
            }
            Progress::Ended { node, succeeded: true, output } => {
                let last = last_lines(&output, 1).first().map(|line| format!(": {line}")).unwrap_or_default();
                self.step(&node, Tone::Plain, "is done", &last);
                self.busy.insert(node, "waits to land");
            }
            Progress::Ended { node, output, .. } => self.failure(&node, "fails", &output),
            Progress::Ignored { node, files } => {
                let text = format!(
                    " {}, which git ignores; name it in `write` to land it",
                    list(files, LISTED_FILES)
                );
                self.step(&node, Tone::Warning, "leaves out", &text);
            }
            Progress::Detached { branch, worktree } => {
                warn(format!("{branch} moves on, so {} now has a detached HEAD", worktree.display()));
            }
            Progress::Unobserved { node, why } => {
                self.step(&node, Tone::Faint, "counts as having read everything", &format!(": {why}"));
            }
            Progress::Stopped { node } => {
                self.step(&node, Tone::Warning, "is stopped", "");
                self.busy.remove(&node);
            }
            Progress::Checking { node } => self.busy.extend([(node, "is being checked")]),
            Progress::Checked { node, passed: true, .. } => {
                self.step(&node, Tone::Plain, "passes its check", "")
            }
            Progress::Checked { node, output, .. } => self.failure(&node, "fails its check", &output),
            Progress::Rechecking { tree } => {
                let text = format!(" on snapshot {}, what passed on earlier ones", short(&tree));
                self.step(&AgentId::supervisor(), Tone::Plain, "checks again", &text);
            }
            Progress::Broken { nodes, output } => nodes
                .iter()
                .take(1)
                .for_each(|node| self.failure(node, "no longer passes its check", &output)),
            Progress::Landed(landing) => self.landed(&landing),
            Progress::Incident(incident) => self.incident(&incident),
        }
    }

    fn landed(&mut self, landing: &Landing) {
        let Landing { node, tree, files, facts, .. } = landing;
        let (own, withdrawn): (Vec<&FileChange>, Vec<_>) =
            files.iter().partition(|change| change.by == *node);
        let own = own.iter().map(|change| format!("{} {}", change.verb(), change.path));
        let changes =
            list(own.chain(facts.iter().map(|key| format!("changed the fact {key}"))), LISTED_FILES);
        let remark = match landing {
            Landing { is_restored: true, .. } => "; its inputs came back unchanged, so it did not run again",
            Landing { is_new_output: false, .. } => "; the same output as before",
            _ => "",
        };
        let changes = if changes.is_empty() { "no change of its own" } else { &changes };
        let tree = short(tree);
        if node.is_agent() {
            self.step(node, Tone::Good, "lands", &format!(" as snapshot {tree}: {changes}{remark}"));
        } else if landing.is_merge {
            self.step(node, Tone::Good, "merges", &format!(" the commits of others: snapshot {tree}"));
        } else if !files.is_empty() {
            self.step(node, Tone::Warning, "withdraws", &format!(" what no longer holds: snapshot {tree}"));
        }
        let makers = withdrawn.iter().map(|change| &change.by).filter(|by| !is_from_outside(by));
        for maker in makers.collect::<BTreeSet<_>>() {
            let paths = withdrawn.iter().filter(|change| change.by == *maker).map(|change| &change.path);
            let paths = list(paths, LISTED_FILES);
            self.aside(&format!("with it, the output of {maker} leaves the tree: {paths}"));
        }
        self.busy.remove(node);
    }

    fn incident(&mut self, incident: &Incident) {
        let tone = if incident.rung == Rung::Fuse && !incident.observed { Tone::Bad } else { Tone::Warning };
        self.step(&incident.node, tone, incident.class.as_str(), &format!(": {}", incident.message));
        self.aside(&super::incident::response(incident));
        self.busy.remove(&incident.node);
    }

    fn failure(&mut self, node: &AgentId, verb: &str, output: &str) {
        self.step(node, Tone::Bad, verb, "");
        last_lines(output, FAILURE_LINES).iter().for_each(|line| self.aside(&format!("| {line}")));
    }

    fn step(&mut self, node: &AgentId, tone: Tone, verb: &str, rest: &str) {
        self.screen.spans(&[
            (Tone::Strong, &format!("{node:0$}  ", self.width)),
            (tone, &verb),
            (Tone::Plain, &rest),
        ]);
    }

    fn aside(&mut self, text: &str) {
        self.screen.line(format!("{:1$}    {text}", "", self.width));
    }
}

impl Drop for Narrator<'_> {
    fn drop(&mut self) {
        self.live.finish_and_clear();
    }
}

fn caveat_text(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::UncommittedChanges => "The run starts from HEAD, without the source's uncommitted changes.",
        Caveat::InsideRepository => {
            "The source is taken as a plain folder, since it is not the top of its repository."
        }
        Caveat::NoCommit => "The source is taken as a plain folder, since its repository has no commit.",
    }
}

fn last_lines(output: &str, most: usize) -> Vec<String> {
    let lines: Vec<&str> = output.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(most)..]
        .iter()
        .map(|line| shorten(line.trim_end(), LINE_CHARS).into())
        .collect()
}

pub fn nodes<'a>(screen: &mut Screen, nodes: impl Iterator<Item = (&'a AgentId, &'a Standing)>) {
    let rows = nodes.map(|(name, it)| [name.to_string(), it.status.to_string(), it.attempts.to_string()]);
    screen.table(["node", "status", "attempts"], rows);
}

pub fn summary(screen: &mut Screen, summary: &Summary, out: Option<&Path>) {
    screen.line("");
    nodes(screen, summary.nodes.iter().map(|(name, node)| (name, &node.standing)));
    screen.line("");
    let tone = if summary.outcome == RunOutcome::Complete { Tone::Good } else { Tone::Bad };
    let incidents = count(summary.incidents.len(), "incident");
    let incidents = format!(", with {incidents}. History: sameworld log --world {}", summary.world);
    screen.labelled(tone, summary.outcome, incidents);
    if !summary.incidents.is_empty() {
        screen.line(format!("Why, and how to undo it: sameworld blame --world {}", summary.world));
    }
    if !summary.is_private_repository {
        let repository = summary.repository.trim_end_matches("/.git");
        screen.line(format!("The result is on the branch {} of {repository}.", summary.branch));
        if summary.outcome == RunOutcome::Complete {
            // By default it would go to `main`, with all that the source's branch has.
            let into = summary.source_branch.as_deref().map(|name| format!(" --into {}", shell_word(name)));
            let (branch, into) = (shell_word(&summary.branch), into.unwrap_or_default());
            screen.line(format!("To merge it, run there: sameworld land {branch}{into}"));
        }
    }
    match out {
        Some(out) => screen.line(format!("The final files and a report are in {}.", out.display())),
        None if summary.is_private_repository => {
            let repository = shell_word(&summary.repository);
            screen.line(format!("To get the files: git clone -b {} {repository} result", summary.branch));
        }
        None => {}
    }
    for (name, node) in &summary.nodes {
        if !node.remarks.idle_reads.is_empty() {
            let text = format!(
                ": its `read` names {}, which matched no file, so no later change could make it stale. Correct that, or remove it.",
                list(&node.remarks.idle_reads, 8)
            );
            screen.labelled(Tone::Warning, name, text);
        }
        if node.remarks.has_broken_accept {
            let text = ": its `accept` fails on the final tree. If that need hold only when it lands, give it `recheck = false`.";
            screen.labelled(Tone::Warning, name, text);
        }
        if let Some(words) = &node.remarks.arbitration {
            screen.line(format!("{name}: {words} See `sameworld arbitrate --world {}`.", summary.world));
        }
        if let Some(best) =
            node.standing.best.as_ref().filter(|_| node.standing.status != NodeStatus::Verified)
        {
            screen.line(format!("The best checkpoint of {name} is {}/{}.", summary.logs, best.path(name)));
        }
        if let Some(kept) = &node.remarks.unapproved {
            screen.line(format!(
                "{name} needs a person: `sameworld approve {name}`, `sameworld reopen {name} --world {}`, then `{}`.",
                summary.world, summary.resume_command
            ));
            screen.line(format!(
                "The approval holds if it makes the same change again. Its attempt is kept at {kept}."
            ));
        }
    }
    if summary.outcome == RunOutcome::Incomplete {
        screen.line(format!("Each node's output is in {}.", summary.logs));
    }
}
