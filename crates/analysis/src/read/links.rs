//! Same-as links in SSSOM or in a plain table.

use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};

use super::table::{Column, Table};
use super::{alignment, numbers};
use crate::identity::Links;

const FROM: Column = &["from", "subject_id", "entity1", "subject", "left", "source", "a"];
const TO: Column = &["to", "object_id", "entity2", "object", "right", "target", "b"];
const RELATION: Column = &["predicate_id", "relation", "predicate"];
const CONFIDENCE: Column = &["confidence", "measure", "score"];
const AUTHOR: Column = &["by", "agent", "author", "author_id", "creator_id", "owner", "mapping_tool"];

/// Tells a file with no link from one whose word for sameness is unknown.
#[derive(Default)]
pub(super) struct Relations {
    has_same: bool,
    first_other: Option<Error>,
}

impl Relations {
    pub(super) fn is_same(&mut self, relation: &str, blame: impl FnOnce(Error) -> Error) -> bool {
        let is_same = means_same(relation);
        self.has_same |= is_same;
        if !self.has_same && self.first_other.is_none() {
            let shown = shorten(relation, 60);
            let error = Error::input(format!("this file holds no link: `{shown}` does not mean sameness"));
            self.first_other =
                Some(blame(error.hint("write `=` or `skos:exactMatch`, or leave this file out")));
        }
        is_same
    }

    pub(super) fn finish(self) -> Result<()> {
        self.first_other.filter(|_| !self.has_same).map_or(Ok(()), Err)
    }
}

/// Reads Alignment RDF/XML, SSSOM or CSV, whichever `text` is.
pub fn links(file: &str, text: &str, into: &mut Links) -> Result<()> {
    into.start_file(file);
    if text.trim_start().starts_with('<') {
        return alignment::read(file, text, into);
    }
    let table = Table::open(file, text, &[FROM, TO])?;
    let (from, to) = (table.required(FROM)?, table.required(TO)?);
    let (relation, modifier) = (table.column(RELATION)?, table.column(&["predicate_modifier"])?);
    let (confidence, author) = (table.column(CONFIDENCE)?, table.column(AUTHOR)?);
    let mut relations = Relations::default();
    table.each_row(&mut |row| {
        let relation = relation.map_or(Ok("="), |column| row.filled(column))?;
        let is_same = relations.is_same(without_brackets(relation), |error| row.blame(error));
        let is_denied = match row.optional(modifier) {
            Some(word) if !word.eq_ignore_ascii_case("not") => {
                return Err(Error::input(format!("unknown modifier `{}`", shorten(word, 40)))
                    .hint("SSSOM has only `Not`"));
            }
            word => word.is_some(),
        };
        // SSSOM says with this term that an entity has no counterpart.
        if !is_same || is_denied || [from, to].iter().any(|&end| row.cell(end) == "sssom:NoTermFound") {
            into.skip();
            return Ok(());
        }
        let confidence = row.optional(confidence).map_or(Ok(1.0), numbers::confidence)?;
        let entities = [row.filled(from)?, row.filled(to)?].map(without_brackets);
        into.add(entities, confidence, row.optional(author), row.line)
    })?;
    relations.finish()
}

/// Turtle and SPARQL write an IRI as `<…>`.
fn without_brackets(name: &str) -> &str {
    let inside = name.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inside.filter(|iri| iri.contains([':', '#'])).unwrap_or(name)
}

fn means_same(relation: &str) -> bool {
    const SAME: [&str; 14] = [
        "=",
        "exactMatch",
        "equivalentClass",
        "sameAs",
        "same_as",
        "same-as",
        "same as",
        "same",
        "equivalence",
        "equivalent",
        "exact match",
        "exact_match",
        "exact-match",
        "==",
    ];
    let name = relation.rsplit([':', '#']).next().unwrap_or(relation);
    SAME.iter().any(|same| name.eq_ignore_ascii_case(same))
}
