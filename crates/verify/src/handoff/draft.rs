//! `handoff draft`: a sealed handoff with all that the log and the probes know.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Key, OUTSIDE};
use sameworld_core::policy::Policy;
use sameworld_core::state::State;
use sameworld_core::state::facts::Facts;
use sameworld_core::state::handoffs::Acceptance;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::{short_digest, shorten};
use sameworld_core::value::Value;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_engine::probes::as_json;
use sameworld_handoff::Json;
use sameworld_handoff::author::{self, Successor};
use sameworld_sandbox::process::secrets;

use super::HandoffRoot;
use super::look::{CHECK, DELETED, FACT, passed_on};

const LOG: &str = "sameworld/log";
const PROBES: &str = "sameworld/probes";
/// The ids of the open questions that stand for obligations.
const KEEP: &str = "keep:";
/// The format's limit on an id.
const ID_CHARS: usize = 256;

/// What only the agent can say.
#[derive(Default)]
pub struct DraftRequest<'a> {
    pub task: Option<&'a str>,
    pub checkpoint: Option<&'a str>,
    pub consumer: Option<&'a str>,
    pub summary: Option<&'a str>,
    /// Id and choice.
    pub decisions: Vec<(String, String)>,
    /// Files beyond those that it is known to have written.
    pub artifacts: &'a [String],
}

pub struct Drafted {
    pub document: Json<'static>,
    /// What had to be left out.
    pub warnings: Vec<String>,
}

/// The lists of a handoff, each by id.
#[derive(Default)]
struct Parts<'a> {
    objects: BTreeMap<String, Json<'a>>,
    decisions: BTreeMap<String, Json<'a>>,
    unresolved: BTreeMap<String, Json<'a>>,
    artifacts: BTreeMap<String, Json<'a>>,
    warnings: Vec<String>,
}

/// Records nothing, and refreshes no view.
pub fn draft_handoff(
    world: &mut World,
    viewer: &Viewer,
    root: &HandoffRoot,
    request: &DraftRequest,
) -> Result<Drafted> {
    let agent = &viewer.agent;
    let (policy, attempt, (task, predecessor)) = world.inspect(|ledger, _| {
        let state = ledger.state();
        Ok((state.policy()?, state.attempt_of(agent)?, line_of_work(state, agent, request.task)?))
    })?;
    let old = predecessor.as_ref().map(|it| Json::parse("the recorded predecessor", &it.document));
    let old = old.transpose()?.unwrap_or_default();
    let mut parts = Parts::carried_from(&old);
    parts.decide(&request.decisions);

    let tree = root.tree(world, &policy);
    let (authority, base) = match (attempt.map(|it| it.assignment.snapshot), root.head()) {
        (Some(snapshot), _) => (format!("tree@{snapshot}"), Some(snapshot.to_string())),
        (None, Some(head)) => (format!("repo@{head}"), Some(head.to_string())),
        (None, None) => ("folder".to_owned(), None),
    };
    for (key, probe) in &policy.probes {
        let name = key.as_str().strip_prefix(OUTSIDE).unwrap_or_default();
        match world.ask(probe, &root.top, agent).map(|answer| answer.value) {
            Ok(Some(value)) => parts.add_fact(name.to_owned(), &value, PROBES),
            Ok(None) => parts.warnings.push(format!("the probe {name} finds nothing")),
            Err(error) => parts.warnings.push(format!("the probe {name} gave no answer: {error}")),
        }
    }
    let written = world.inspect(|ledger, _| {
        let state = ledger.state();
        parts.add_facts(state, viewer)?;
        tree.iter().try_for_each(|tree| parts.add_checks(state, &policy, root, tree))?;
        written(state, agent, root, base.as_deref(), tree.as_deref())
    })?;
    parts.add_files(root, &written, request.artifacts)?;

    let parent = predecessor.as_ref().map(|it| it.held.checkpoint.as_str());
    let mut constraints = predecessor.as_ref().map(|it| it.held.constraints.clone()).unwrap_or_default();
    constraints.extend(policy.constraints);
    let constraints = constraints.into_iter().map(|(id, it)| {
        let words = [("constraint_id", id), ("statement", it.statement), ("binding", it.binding.to_string())];
        Json::object(words.map(|(name, text)| (name, text.into())))
    });
    let sources: BTreeSet<_> = parts.objects.values().filter_map(|it| it.at("provenance").text()).gather();
    let edge = |source: &str| Json::from_iter([source.to_owned(), authority.clone()]);
    let edges = Json::from_iter(sources.into_iter().map(edge));
    let members = [
        ("task", old.get("task").cloned().unwrap_or(Json::object([("task_id", task.into())]))),
        ("provenance", Json::object([("authority_root", authority.into()), ("edges", edges)])),
        ("retained_constraints", Json::from_iter(constraints)),
        ("objects", Json::from_iter(parts.objects.into_values())),
        ("decisions", Json::from_iter(parts.decisions.into_values())),
        ("unresolved", Json::from_iter(parts.unresolved.into_values())),
        ("artifacts", Json::from_iter(parts.artifacts.into_values())),
    ];
    // The same work gets the same name, so that a node which runs again can give the same output.
    let content = Json::object(members.clone()).canonical();
    let name = format!("cp-{}", short_digest(&[parent.unwrap_or_default(), agent.as_str(), &content]));
    let (checkpoint, producer) = (request.checkpoint.unwrap_or(&name), Some(agent.as_str()));
    let summary = request.summary.map(|summary| secrets().mask(summary));
    let next =
        Successor { checkpoint, id: None, producer, consumer: request.consumer, summary: summary.as_deref() };
    let mut draft = author::begin(&next)?;
    members.into_iter().for_each(|(name, value)| draft.set(name, value));
    if let Some(parent) = parent {
        draft.set("checkpoint", draft.at("checkpoint").with("parent_checkpoint_id", parent));
    }
    Ok(Drafted { document: author::seal(draft, None)?.into_owned(), warnings: parts.warnings })
}

/// The task, and the handoff that the next one of it follows.
fn line_of_work(state: &State, agent: &AgentId, task: Option<&str>) -> Result<(String, Option<Acceptance>)> {
    let (held, is_run) = (state.held(agent)?, state.run()?.is_some());
    // A node that runs again must draft the same, whoever has accepted its output since.
    let last = if is_run { held.first().map(|held| held.task.clone()) } else { state.last_task(agent)? };
    let task = task.or(last.as_deref()).unwrap_or(agent.family());
    if task.is_empty() {
        return Err(Error::input("a task needs a name"));
    }
    let predecessor = match (is_run, held.iter().find(|held| held.task == task)) {
        (false, _) => state.newest_acceptance(task)?,
        (true, Some(held)) => state.acceptance(task, &held.checkpoint)?,
        (true, None) => None,
    };
    Ok((task.to_owned(), predecessor))
}

/// What the log credits to the agent, and each change since `base` that it credits to no other.
fn written(
    state: &State,
    agent: &AgentId,
    root: &HandoffRoot,
    base: Option<&str>,
    tree: Option<&str>,
) -> Result<BTreeSet<RepoPath>> {
    let is_own = |other: &AgentId| {
        other == agent
            || other.family() == agent.as_str()
            || (other.session().is_some() && other.session() == agent.session())
    };
    let mut paths: BTreeSet<_> =
        state.last_writers()?.into_iter().filter(|(_, by)| is_own(by)).map(|it| it.0).gather();
    let (Some(checkout), Some(tree)) = (&root.checkout, tree) else { return Ok(paths) };
    let (repository, workspace) = (checkout.repository(), checkout.name());
    for (member, _) in state.members()?.iter().filter(|(member, _)| is_own(member)) {
        paths.extend(state.touched(member, &workspace)?.into_iter().map(|(path, _)| path));
    }
    let base: &str = match base {
        Some(base) => base,
        None => &repository.empty_tree()?,
    };
    for change in repository.changes(base, tree, agent)? {
        let marks = state.file(&workspace, &change.path)?.unwrap_or_default().marks;
        let authors: Vec<_> = marks.iter().filter_map(|mark| mark.by.agent()).collect();
        paths.extend((authors.is_empty() || authors.into_iter().any(is_own)).then_some(change.path));
    }
    Ok(paths)
}

impl<'a> Parts<'a> {
    /// All but what the log is asked for again.
    fn carried_from(old: &Json<'a>) -> Self {
        let by_id = |list: &str, id: &str| -> BTreeMap<String, Json<'a>> {
            let entry = |item: &Json<'a>| (item.at(id).text().unwrap_or_default().to_owned(), item.clone());
            old.at(list).items().iter().map(entry).gather()
        };
        let mut parts = Self {
            objects: by_id("objects", "object_id"),
            decisions: by_id("decisions", "decision_id"),
            unresolved: by_id("unresolved", "issue_id"),
            artifacts: by_id("artifacts", "path"),
            warnings: Vec::new(),
        };
        parts.unresolved.retain(|id, _| !id.starts_with(KEEP));
        parts.objects.retain(|_, it| {
            it.at("required").is_given() || !matches!(it.at("provenance").text(), Some(LOG | PROBES))
        });
        let source =
            format!("handoff/{}", old.at("checkpoint").at("checkpoint_id").text().unwrap_or_default());
        parts.objects.values_mut().for_each(|object| object.set("provenance", source.clone()));
        parts
    }

    /// Under the id of an earlier decision or of an open question, a decision replaces that.
    fn decide(&mut self, decisions: &[(String, String)]) {
        for (id, choice) in decisions {
            let mut decision =
                Json::object([("decision_id", id.clone().into()), ("choice", choice.clone().into())]);
            if self.unresolved.remove(id).is_some() || self.decisions.contains_key(id) {
                decision.set("supersedes", id.clone());
            }
            self.decisions.insert(id.clone(), decision);
        }
    }

    fn add_fact(&mut self, id: String, value: &Value, source: &'a str) {
        match as_json(value) {
            Ok(value) if id.chars().count() <= ID_CHARS => self.add_object(id, "fact", value, source),
            _ => self.warnings.push(format!("{id} does not fit the format")),
        }
    }

    fn add_object(&mut self, id: String, kind: &'a str, value: Json<'a>, source: &'a str) {
        let fresh = Json::object([("object_id", id.clone().into()), ("kind", kind.into())]);
        let object = self.objects.entry(id).or_insert(fresh);
        object.set("value", value);
        object.set("provenance", source);
    }

    /// Facts are given as the agent saw them, so that a handoff from a stale view is refused.
    fn add_facts(&mut self, state: &State, viewer: &Viewer) -> Result<()> {
        let id = |key: &Key| format!("{FACT}{key}");
        for (key, seen) in &state.view(viewer)?.seen {
            if seen.exists && !key.is_outside() {
                self.add_fact(id(key), &seen.value, LOG);
            }
        }
        let (facts, agent) = (Facts::seen_by(state, &viewer.agent)?, &viewer.agent);
        let mut kept = state.obligations()?;
        kept.retain(|it| it.owner == *agent || it.owner.family() == agent.as_str());
        let staged = state.attempt_of(agent)?.into_iter().flat_map(|attempt| attempt.keep);
        for key in kept.into_iter().map(|obligation| obligation.key).chain(staged) {
            let fact = facts.get(&key)?;
            if fact.exists && !key.is_outside() {
                self.add_fact(id(&key), &fact.value, LOG);
            }
            let value = fact.content().map_or("absent".to_owned(), Value::preview);
            let issue = shorten(&format!("{KEEP}{key}"), ID_CHARS - 1).into_owned();
            let statement = format!("{agent} keeps {key}, which must stay {value}.");
            let entry = Json::object([("issue_id", issue.clone().into()), ("statement", statement.into())]);
            self.unresolved.insert(issue, entry);
        }
        Ok(())
    }

    fn add_checks(
        &mut self,
        state: &State,
        policy: &Policy,
        root: &HandoffRoot,
        tree: &TreeId,
    ) -> Result<()> {
        for name in policy.checks.keys() {
            if let Some(receipt) = passed_on(root, tree, state.receipts(&Receipt::source_of_check(name))?)? {
                let value =
                    Json::object([("status", "passed".into()), ("tree", receipt.tree.to_string().into())]);
                self.add_object(format!("{CHECK}{name}"), "check", value, LOG);
            }
        }
        Ok(())
    }

    /// The predecessor's files are hashed again, and a file that has gone is stated as deleted.
    fn add_files(
        &mut self,
        root: &HandoffRoot,
        written: &BTreeSet<RepoPath>,
        named: &[String],
    ) -> Result<()> {
        let mut paths = std::mem::take(&mut self.artifacts);
        for path in written.iter().filter(|path| !root.is_handoff(path)) {
            paths.entry(path.as_str().to_owned()).or_insert(Json::object([]));
        }
        for path in named {
            let (path, digest) = root.artifact(path).map_err(|error| error.about(path))?;
            let missing =
                || Error::not_found(format!("there is no file {path}")).hint("write its path from the top");
            digest.ok_or_else(missing)?;
            paths.entry(path).or_insert(Json::object([]));
        }
        for (path, entry) in paths {
            match root.artifact(&path) {
                Ok((path, Some(digest))) => {
                    self.artifacts.insert(path.clone(), entry.with("path", path).with("digest", digest));
                }
                Ok((path, None)) => self.add_fact(format!("{DELETED}{path}"), &Value::Bool(true), LOG),
                Err(error) => self.warnings.push(format!("{path} is left out: {}", error.message)),
            }
        }
        Ok(())
    }
}
