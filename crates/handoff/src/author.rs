//! Writing handoffs: `seal` fills in the digests, and `carry` starts a successor.

use sameworld_base::collections::Sort;
use sameworld_base::{Error, Result};

use crate::json::{Digest, Json};
use crate::model::{list, summary_commitment, text};
use crate::world::WALK_ENCODING;
use crate::{Handoff, VERSION};

/// What a successor inherits. The rest vouches for the old world, or is about its parties.
const CARRIED: [&str; 9] = [
    "babel_handoff",
    "task",
    "objects",
    "retained_constraints",
    "decisions",
    "unresolved",
    "artifacts",
    "provenance",
    "aliases",
];

/// Works out the checkpoint's and the summary's digests. With `authority`, it declares the world under that id.
pub fn seal<'a>(mut draft: Json<'a>, authority: Option<&'a str>) -> Result<Json<'a>> {
    if !draft.is_object() {
        return Err(Error::input("a handoff is a JSON object"));
    }
    if draft.get("babel_handoff").is_none() {
        draft.set("babel_handoff", VERSION);
    }
    let mut checkpoint = draft.get("checkpoint").cloned().unwrap_or(Json::object([]));
    if checkpoint.get("checkpoint_id").is_none() {
        checkpoint.set("checkpoint_id", "checkpoint-0");
    }
    draft.set("checkpoint", checkpoint.clone());
    let (state, world) = Handoff::read(&draft).map(|it| (it.state_digest(), it.world().world_digest))?;
    draft.set("checkpoint", checkpoint.with("state_digest", state));

    let world = || world.ok_or_else(ambiguous);
    if let Some(summary) = draft.get("summary") {
        let text = text(summary, "text").map_err(|error| error.about("summary"))?;
        let sealed = summary.with("commitment", summary_commitment(text, world()?));
        draft.set("summary", sealed);
    }
    if let Some(id) = authority.filter(|id| !id.is_empty()) {
        if draft.at("authorities").is_given() {
            list(&draft, "authorities", |other| text(other, "authority_id").and(text(other, "encoding")))?;
        }
        let mut all = draft.at("authorities").items().to_vec();
        all.retain(|other| other.at("authority_id").text() != Some(id));
        all.push(Json::object([
            ("authority_id", id.into()),
            ("encoding", WALK_ENCODING.into()),
            ("world_digest", world()?.into()),
        ]));
        all.sort_on(|it| ["authority_id", "encoding"].map(|name| it.at(name).text().map(str::to_owned)));
        draft.set("authorities", Json::Array(all));
    }
    Ok(draft)
}

pub fn ambiguous() -> Error {
    Error::input("it can be read as two worlds, so no digest stands for it")
        .hint("look for an alias or an id that is given twice")
}

#[derive(Default)]
pub struct Successor<'a> {
    pub checkpoint: &'a str,
    pub id: Option<&'a str>,
    pub producer: Option<&'a str>,
    pub consumer: Option<&'a str>,
    pub summary: Option<&'a str>,
}

/// The successor's draft, with its digests left blank.
pub fn carry<'a>(old: &Handoff<'a>, next: &Successor<'a>) -> Result<Json<'a>> {
    let mut draft = begin(next)?;
    draft.set("checkpoint", draft.at("checkpoint").with("parent_checkpoint_id", old.checkpoint));
    if draft.get("producer").is_none() {
        let nobody =
            || Error::input("it names no consumer to produce the next one").hint("add --producer AGENT");
        let consumer = old.consumer().and(old.document.get("consumer")).ok_or_else(nobody)?;
        // Its run is another one.
        let members = consumer.members().iter().filter(|(name, _)| name != "run_id");
        draft.set("producer", Json::Object(members.cloned().collect()));
    }
    draft.set("objects", Json::Array(Vec::new()));
    for name in CARRIED {
        old.document.get(name).into_iter().for_each(|part| draft.set(name, part.clone()));
    }
    Ok(draft)
}

/// A draft that holds nothing yet but what `next` says.
pub fn begin<'a>(next: &Successor<'a>) -> Result<Json<'a>> {
    if next.checkpoint.is_empty() {
        return Err(Error::input("a checkpoint needs a name").hint("add --checkpoint ID"));
    }
    let given = |text: Option<&'a str>| text.filter(|text| !text.is_empty());
    let party = |agent: &'a str| Json::object([("agent", agent.into())]);
    let checkpoint = [("checkpoint_id", next.checkpoint.into()), ("state_digest", Digest::blank().into())];
    let summary =
        |text: &'a str| Json::object([("text", text.into()), ("commitment", Digest::blank().into())]);
    let members = [
        ("babel_handoff", Some(VERSION.into())),
        ("handoff_id", Some(given(next.id).unwrap_or(next.checkpoint).into())),
        ("checkpoint", Some(Json::object(checkpoint))),
        ("producer", given(next.producer).map(party)),
        ("consumer", given(next.consumer).map(party)),
        ("summary", next.summary.map(summary)),
    ];
    Ok(Json::object(members.into_iter().filter_map(|(name, value)| Some((name, value?)))))
}
