//! An expectation file: what the receiver knows that the handoff must hold.

use sameworld_base::pattern::Likeness;
use sameworld_base::text::suggest;
use sameworld_base::{Error, Result};

use crate::json::Json;
use crate::model::{list, text};

const FIELDS: [&str; 10] = [
    "babel_expectation",
    "task_id",
    "producer",
    "consumer",
    "parent_checkpoint_id",
    "authority_root",
    "required_constraints",
    "required_objects",
    "required_decisions",
    "required_unresolved",
];

#[derive(Default)]
pub struct Expectation<'a> {
    pub(crate) task: Option<&'a str>,
    pub(crate) producer: Option<&'a str>,
    pub(crate) consumer: Option<&'a str>,
    pub(crate) parent: Option<&'a str>,
    pub(crate) root: Option<&'a str>,
    /// Each id, with the commitment of its statement if that is pinned too.
    pub(crate) constraints: Vec<(&'a str, Option<&'a str>)>,
    pub(crate) objects: Vec<&'a str>,
    pub(crate) decisions: Vec<&'a str>,
    pub(crate) unresolved: Vec<&'a str>,
    /// Without an expectation, nobody knows which ids came before.
    pub(crate) is_given: bool,
    /// A warning for each field that has no meaning, and so checks nothing.
    pub ignored: Vec<String>,
}

impl<'a> Expectation<'a> {
    pub fn read(document: &'a Json<'a>) -> Result<Self> {
        if !document.is_object() {
            return Err(Error::input("an expectation is a JSON object"));
        }
        let optional = |record: &'a Json<'a>, name| match record.at(name) {
            Json::Null => Ok(None),
            _ => text(record, name).map(Some),
        };
        let ids = |name| list(document, name, |id| id.text().ok_or_else(|| Error::input("expected an id")));
        let unknown = document.members().iter().filter(|(name, _)| !FIELDS.contains(&&**name));
        let is_slip = |name: &str| FIELDS.iter().any(|field| Likeness::Faint.holds(name, field));
        if let Some((name, _)) =
            unknown.clone().find(|(name, _)| name.starts_with("require") || is_slip(name))
        {
            return Err(Error::input(format!("`{name}` would check nothing")).hint(suggest(name, FIELDS)));
        }
        let warning = |name: &str| format!("`{name}` checks nothing; {}", suggest(name, FIELDS));
        Ok(Self {
            task: optional(document, "task_id")?,
            producer: optional(document, "producer")?,
            consumer: optional(document, "consumer")?,
            parent: optional(document, "parent_checkpoint_id")?,
            root: optional(document, "authority_root")?,
            constraints: list(document, "required_constraints", |it| {
                let commitment = optional(it, "statement_commitment")?.filter(|digest| !digest.is_empty());
                Ok((text(it, "constraint_id")?, commitment))
            })?,
            objects: ids("required_objects")?,
            decisions: ids("required_decisions")?,
            unresolved: ids("required_unresolved")?,
            is_given: document.is_given(),
            ignored: unknown.map(|(name, _)| warning(name)).collect(),
        })
    }
}
