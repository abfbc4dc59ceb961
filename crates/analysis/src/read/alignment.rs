//! The Alignment format of the OAEI. Real files disagree on its namespace, so only local names count.

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use sameworld_core::error::Place;
use sameworld_core::{Error, Result};

use super::links::Relations;
use super::{Lines, numbers};
use crate::identity::Links;

#[derive(Default)]
struct Cell {
    offset: usize,
    entities: [Option<String>; 2],
    relation: String,
    measure: String,
}

#[derive(Default)]
struct Walk {
    /// The local names of the open elements, in lower case.
    open: Vec<String>,
    has_alignment: bool,
    cell: Option<Cell>,
    /// Alignments often abbreviate namespaces with `<!ENTITY name "text">`.
    abbreviations: Vec<(String, String)>,
}

pub fn read(file: &str, text: &str, into: &mut Links) -> Result<()> {
    let (mut reader, mut walk, mut lines) = (Reader::from_str(text), Walk::default(), Lines::new(text));
    let mut relations = Relations::default();
    reader.config_mut().expand_empty_elements = true;
    let blame = |offset: usize| move |error: Error| error.at(Place::new(file, text, offset..offset + 1));
    loop {
        let offset = reader.buffer_position() as usize;
        match reader.read_event().map_err(not_xml).map_err(blame(offset))? {
            Event::Start(element) => walk.enter(&element, offset).map_err(blame(offset))?,
            Event::End(_) => {
                if walk.open.pop().is_some_and(|name| name == "cell")
                    && let Some(cell) = walk.cell.take()
                {
                    // The format's default relation is equivalence.
                    let relation = Some(cell.relation.trim()).filter(|text| !text.is_empty()).unwrap_or("=");
                    if relations.is_same(relation, blame(cell.offset)) {
                        cell.add(lines.at(cell.offset), into).map_err(blame(cell.offset))?;
                    } else {
                        into.skip();
                    }
                }
            }
            Event::Text(text) => walk.add_text(&text.xml10_content()),
            Event::CData(text) => walk.add_text(&text.xml10_content()),
            Event::GeneralRef(name) => {
                walk.add_text(&name.resolve_char_ref().ok().flatten().unwrap_or('&').to_string())
            }
            Event::DocType(declarations) => walk.declare(&declarations.xml10_content()),
            Event::Eof if !walk.open.is_empty() => return Err(blame(offset)(not_xml("the file ends early"))),
            Event::Eof if !walk.has_alignment => {
                return Err(blame(0)(Error::input("this XML holds no <Alignment>")));
            }
            Event::Eof => return relations.finish(),
            _ => {}
        }
    }
}

fn not_xml(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("not valid XML: {cause}"))
}

impl Walk {
    fn enter(&mut self, element: &BytesStart, offset: usize) -> Result<()> {
        let name = element.local_name().into_inner().to_ascii_lowercase();
        self.has_alignment |= name == "alignment";
        if name == "cell" {
            self.cell = Some(Cell { offset, ..Cell::default() });
        }
        // An entity is named on its own element, or on the one directly inside.
        let side = |name: &str| ["entity1", "entity2"].iter().position(|side| *side == name);
        if let Some(side) = side(&name).or_else(|| side(self.open.last()?))
            && let Some(cell) = &mut self.cell
        {
            let expand = |name: &str| {
                let declared = self.abbreviations.iter().find(|(known, _)| known == name);
                declared.map(|(_, text)| text.as_str()).or_else(|| resolve_predefined_entity(name))
            };
            for attribute in element.attributes() {
                let attribute = attribute.map_err(not_xml)?;
                if matches!(attribute.key.local_name().into_inner(), "resource" | "about") {
                    let value = attribute.normalized_value_with(XmlVersion::Implicit1_0, 2, expand);
                    cell.entities[side] = Some(value.map_err(not_xml)?.trim().to_owned());
                }
            }
        }
        self.open.push(name);
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        match (&mut self.cell, self.open.last().map(String::as_str)) {
            (Some(cell), Some("relation")) => cell.relation.push_str(text),
            (Some(cell), Some("measure")) => cell.measure.push_str(text),
            _ => {}
        }
    }

    /// Only short texts that abbreviate nothing themselves, so that expanding them cannot blow up.
    fn declare(&mut self, declarations: &str) {
        const LONGEST: usize = 256;
        let abbreviation = |declaration: &str| {
            let (name, rest) = declaration.trim_start().split_once(char::is_whitespace)?;
            let quote = rest.trim_start().chars().next().filter(|c| matches!(c, '"' | '\''))?;
            let text =
                rest.split(quote).nth(1).filter(|text| text.len() <= LONGEST && !text.contains('&'))?;
            Some((name.to_owned(), text.to_owned()))
        };
        self.abbreviations
            .extend(declarations.split("<!ENTITY").skip(1).take(LONGEST).filter_map(abbreviation));
    }
}

impl Cell {
    fn add(&self, line: u32, into: &mut Links) -> Result<()> {
        let [Some(from), Some(to)] = &self.entities else {
            return Err(Error::input("this cell does not name two entities")
                .hint("give <entity1> and <entity2> each an rdf:resource"));
        };
        let measure = Some(self.measure.trim()).filter(|measure| !measure.is_empty());
        into.add([from, to], measure.map_or(Ok(1.0), numbers::confidence)?, None, line)
    }
}
