//! A handoff's parts, borrowed from its document.
//!
//! Reading asks only for what digests and comparisons need, so a draft can be sealed or compared
//! before it would pass the structure layer.

use foldhash::{HashMap, HashMapExt};
use sameworld_base::{Error, Result};

use crate::json::{Digest, Json};

const CHECKPOINT_TAG: &str = "BABEL_HANDOFF_CHECKPOINT/0.1";
const SUMMARY_TAG: &str = "BABEL_HANDOFF_SUMMARY/0.1";

pub type Pair<'a> = (&'a str, &'a str);

/// What one agent passes to the next, as parts of its JSON document.
pub struct Handoff<'a> {
    pub document: &'a Json<'a>,
    pub task: &'a str,
    pub checkpoint: &'a str,
    pub root: &'a str,
    /// By id. Those with one id are in the order of the document.
    pub objects: Vec<Object<'a>>,
    pub constraints: Vec<Constraint<'a>>,
    pub decisions: Vec<Decision<'a>>,
    pub unresolved: Vec<Issue<'a>>,
    /// Path and digest.
    pub artifacts: Vec<Pair<'a>>,
    /// Child and parent.
    pub edges: Vec<Pair<'a>>,
    /// Name and target.
    pub aliases: Vec<Pair<'a>>,
    /// The last target of each alias.
    targets: HashMap<&'a str, &'a str>,
}

#[derive(Clone)]
pub struct Object<'a> {
    pub id: &'a str,
    pub kind: &'a str,
    pub value: &'a Json<'a>,
    pub commitment: Digest,
    pub is_required: bool,
    pub provenance: &'a str,
    /// It declares that it replaces something.
    pub supersedes: bool,
}

pub struct Constraint<'a> {
    pub id: &'a str,
    pub statement: &'a str,
    pub binding: &'a str,
}

pub struct Decision<'a> {
    pub id: &'a str,
    pub choice: &'a str,
    pub supersedes: &'a Json<'a>,
}

pub struct Issue<'a> {
    pub id: &'a str,
    pub statement: &'a str,
}

impl<'a> Handoff<'a> {
    pub fn read(document: &'a Json<'a>) -> Result<Self> {
        let inner = |outer: &str, name| text(document.at(outer), name).map_err(|error| error.about(outer));
        if document.at("provenance").get("edges").is_none() {
            return Err(Error::input("provenance: `edges` is missing"));
        }
        let aliases = list(document, "aliases", pair)?;
        let mut targets = HashMap::with_capacity(aliases.len());
        targets.extend(aliases.iter().copied());
        Ok(Self {
            document,
            task: inner("task", "task_id")?,
            checkpoint: inner("checkpoint", "checkpoint_id")?,
            root: inner("provenance", "authority_root")?,
            objects: by_id(&list(document, "objects", Object::read)?),
            constraints: list(document, "retained_constraints", |it| {
                let (id, statement) = (text(it, "constraint_id")?, text(it, "statement")?);
                Ok(Constraint { id, statement, binding: text(it, "binding")? })
            })?,
            decisions: list(document, "decisions", |it| {
                let (id, choice) = (text(it, "decision_id")?, text(it, "choice")?);
                Ok(Decision { id, choice, supersedes: it.at("supersedes") })
            })?,
            unresolved: list(document, "unresolved", |it| {
                Ok(Issue { id: text(it, "issue_id")?, statement: text(it, "statement")? })
            })?,
            artifacts: list(document, "artifacts", |it| Ok((text(it, "path")?, text(it, "digest")?)))?,
            edges: list(document.at("provenance"), "edges", pair)?,
            aliases,
            targets,
        })
    }

    pub fn id(&self) -> &'a str {
        self.document.at("handoff_id").text().unwrap_or_default()
    }

    pub fn producer(&self) -> &'a str {
        self.document.at("producer").at("agent").text().unwrap_or_default()
    }

    pub fn consumer(&self) -> Option<&'a str> {
        self.document.at("consumer").at("agent").text()
    }

    pub fn parent(&self) -> &'a Json<'a> {
        self.document.at("checkpoint").at("parent_checkpoint_id")
    }

    pub fn receipt(&self) -> Option<&'a Json<'a>> {
        self.document.get("external_receipt")
    }

    /// What `name` stands for, by one step.
    pub fn resolve(&self, name: &'a str) -> &'a str {
        self.targets.get(name).copied().unwrap_or(name)
    }

    /// The ids that decisions say they replace.
    pub(crate) fn superseded(&self) -> impl Iterator<Item = &'a str> {
        self.decisions.iter().filter_map(|decision| decision.supersedes.text())
    }

    /// The objects that are given more than one value, by id, each with all that is said of it.
    pub(crate) fn contradictions(&self) -> impl Iterator<Item = &[Object<'a>]> {
        let differs = |group: &&[Object]| group.windows(2).any(|it| it[0].commitment != it[1].commitment);
        self.objects.chunk_by(|left, right| left.id == right.id).filter(differs)
    }

    /// What `checkpoint.state_digest` should be.
    pub fn state_digest(&self) -> Digest {
        fn sorted<'t, const N: usize>(rows: impl Iterator<Item = [&'t str; N]>) -> Json<'t> {
            let mut rows: Vec<_> = rows.collect();
            rows.sort_unstable();
            rows.into_iter().map(Json::from_iter).collect()
        }
        let digest = |text: &str| Json::from(text).digest();
        let constraints: Vec<_> = self.constraints.iter().map(|it| (it, digest(it.statement))).collect();
        let decisions: Vec<_> = self.decisions.iter().map(|it| (it.id, digest(it.choice))).collect();
        let mut unresolved: Vec<_> = self.unresolved.iter().map(|issue| issue.id).collect();
        unresolved.sort_unstable();
        let state = Json::object([
            ("task_id", self.task.into()),
            ("checkpoint_id", self.checkpoint.into()),
            ("objects", sorted(self.objects.iter().map(|it| [it.id, it.kind, it.commitment.as_str()]))),
            (
                "constraints",
                sorted(constraints.iter().map(|(it, words)| [it.id, it.binding, words.as_str()])),
            ),
            ("decisions", sorted(decisions.iter().map(|(id, digest)| [*id, digest.as_str()]))),
            ("unresolved", Json::from_iter(unresolved)),
            ("artifacts", sorted(self.artifacts.iter().map(|(path, digest)| [*path, *digest]))),
        ]);
        state.tagged_digest(CHECKPOINT_TAG)
    }
}

fn by_id<'o, 'a>(objects: &'o [Object<'a>]) -> Vec<Object<'a>> {
    // The ids are copied side by side, because a sort that reaches all over a large file waits for memory.
    let ids: String = objects.iter().map(|object| object.id).collect();
    let mut rest = ids.as_str();
    let with_id = |object: &'o Object<'a>| {
        let id;
        (id, rest) = rest.split_at(object.id.len());
        (id, object)
    };
    let mut order: Vec<_> = objects.iter().map(with_id).collect();
    order.sort_by_key(|(id, _)| *id);
    order.into_iter().map(|(_, object)| object.clone()).collect()
}

/// What `summary.commitment` should be.
pub fn summary_commitment(text: &str, world: Digest) -> Digest {
    Json::object([("text", text.into()), ("world_digest", world.into())]).tagged_digest(SUMMARY_TAG)
}

impl<'a> Object<'a> {
    fn read(item: &'a Json<'a>) -> Result<Self> {
        let value = item.get("value").ok_or_else(|| Error::input("`value` is missing"))?;
        Ok(Self {
            id: text(item, "object_id")?,
            kind: text(item, "kind")?,
            value,
            commitment: value.digest(),
            is_required: item.at("required").is_given(),
            provenance: text(item, "provenance")?,
            supersedes: item.at("supersedes").is_given(),
        })
    }
}

pub fn text<'a>(record: &'a Json<'a>, name: &str) -> Result<&'a str> {
    record.at(name).text().ok_or_else(|| Error::input(format!("`{name}` is missing, or is not text")))
}

fn pair<'a>(item: &'a Json<'a>) -> Result<Pair<'a>> {
    match item.items() {
        [Json::String(left), Json::String(right)] => Ok((left, right)),
        _ => Err(Error::input("expected a list of two names")),
    }
}

/// An absent list is an empty one.
pub fn list<'a, T>(
    record: &'a Json<'a>,
    name: &str,
    read: impl Fn(&'a Json<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let items = match record.get(name) {
        Some(Json::Array(items)) => items,
        None => return Ok(Vec::new()),
        _ => return Err(Error::input(format!("`{name}` is not a list"))),
    };
    let mut all = Vec::with_capacity(items.len());
    for (index, item) in items.iter().enumerate() {
        all.push(read(item).map_err(|error| error.about(format!("{name}[{index}]")))?);
    }
    Ok(all)
}
