//! Syntax as text that is the same whatever its layout, comments and quotes.

use sameworld_core::text::short_digest;
use tree_sitter::Node;

use super::walker::{Walker, children, field, fields};
use crate::model::Language;

pub const EXCERPT_BYTES: usize = 160;
/// A longer type is cut, and ends with its digest, so that a change in the rest still shows.
const TYPE_BYTES: usize = 4000;

impl Walker {
    /// A type or a default. Names that no user can tell are left out or numbered.
    pub fn spelling(&self, node: Node) -> String {
        let text = Speller::spell(self, node, true);
        match self.language {
            Language::Go => text.replace("interface{}", "any"),
            Language::Rust if !self.self_type.is_empty() => with_self(&text, &self.self_type),
            _ => text,
        }
    }

    /// The start of an expression.
    pub fn excerpt(&self, node: Node) -> String {
        Speller::spell(self, node, false)
    }

    /// Walks with the type parameters `names` in scope.
    pub fn with_generics<T>(&mut self, names: Vec<String>, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.generics.push(names);
        let result = walk(self);
        self.generics.pop();
        result
    }

    /// A type parameter goes by its place: `T1`, `T2`, and `U1` in a member of a generic type.
    fn numbered(&self, name: &str) -> Option<String> {
        let is_lifetime = name.starts_with('\'');
        let levels = self.generics.iter().filter(|names| !names.is_empty()).zip('T'..='Z');
        let found = levels.filter_map(|(names, letter)| {
            let alike = names.iter().filter(|own| own.starts_with('\'') == is_lifetime);
            let (_, place) = alike.zip(1..).find(|(own, _)| *own == name)?;
            Some(if is_lifetime {
                format!("'{letter}{place}").to_lowercase()
            } else {
                format!("{letter}{place}")
            })
        });
        found.last()
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn with_self(text: &str, own_type: &str) -> String {
    let (mut spelled, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(own_type) {
        let end = start + own_type.len();
        let is_part = text[..start].ends_with(is_word)
            || text[..start].ends_with("::")
            || text[end..].starts_with(|c| is_word(c) || c == '<');
        if !is_part {
            spelled += &text[done..start];
            spelled += "Self";
            done = end;
        }
    }
    spelled + &text[done..]
}

struct Speller<'a> {
    walker: &'a Walker,
    is_type: bool,
    most_bytes: usize,
    text: String,
    has_comma: bool,
}

impl<'a> Speller<'a> {
    fn spell(walker: &'a Walker, node: Node, is_type: bool) -> String {
        let most_bytes = if is_type { usize::MAX } else { EXCERPT_BYTES };
        let mut speller = Self { walker, is_type, most_bytes, text: String::new(), has_comma: false };
        speller.node(node);
        let text = speller.text;
        if text.len() <= TYPE_BYTES {
            return text;
        }
        format!("{}…{}", &text[..text.floor_char_boundary(TYPE_BYTES)], short_digest(&[&text]))
    }

    fn node(&mut self, node: Node) {
        if node.is_extra() || self.text.len() >= self.most_bytes || (self.is_type && self.part_of_type(node))
        {
            return;
        }
        let written = self.walker.source.get(node.byte_range()).unwrap_or_default();
        let written = &written[..written.floor_char_boundary(self.most_bytes)];
        match node.kind() {
            "string" | "string_literal" | "interpreted_string_literal" if node.is_named() => {
                self.token(&written.replace('\'', "\""))
            }
            _ if node.child_count() == 0 => self.token(written.trim()),
            _ => self.parts(node, |_| true),
        }
    }

    fn parts(&mut self, node: Node, is_kept: impl Fn(&Node) -> bool) {
        for part in node.children(&mut node.walk()).filter(is_kept) {
            if self.text.len() >= self.most_bytes {
                break;
            }
            self.node(part);
            // A line break may be all that separates two members.
            self.has_comma |= part.is_named()
                && !part.is_extra()
                && matches!(node.kind(), "object_type" | "interface_type" | "field_declaration_list");
        }
    }

    /// Spells what has several spellings in a type, and returns false for anything else.
    fn part_of_type(&mut self, node: Node) -> bool {
        match (node.kind(), field(node, "type")) {
            ("type_identifier" | "lifetime" | "identifier", _) => {
                let Some(number) = self.walker.numbered(&self.walker.text(node)) else { return false };
                self.token(&number);
            }
            ("union_type" | "intersection_type", _) => {
                self.parts(node, |part| part.is_named() || part.start_byte() != node.start_byte())
            }
            ("parameter_declaration" | "parameter", Some(written)) => {
                for index in 0..fields(node, "name").len().max(1) {
                    self.has_comma |= index > 0;
                    self.node(written);
                }
            }
            ("variadic_parameter_declaration", _) => {
                self.parts(node, |part| Some(*part) != field(node, "name"))
            }
            ("parameter_list", _) if is_single_result(node) => self.parts(node, |part| part.is_named()),
            ("required_parameter" | "optional_parameter", Some(_)) => {
                let Some(name) = field(node, "pattern").filter(|name| name.kind() == "identifier") else {
                    return false;
                };
                self.token("_");
                self.parts(node, |part| *part != name);
            }
            _ => return false,
        }
        true
    }

    fn token(&mut self, token: &str) {
        if matches!(token, "," | ";" | "") {
            self.has_comma = true;
            return;
        }
        if std::mem::take(&mut self.has_comma) && !matches!(token, ")" | "]" | "}" | ">") {
            self.text += ", ";
        } else if self.text.ends_with(is_word) && token.starts_with(is_word) {
            self.text.push(' ');
        }
        self.text += token;
    }
}

/// Go's `(n int)` after the parameters, which is `int`.
fn is_single_result(list: Node) -> bool {
    list.parent().and_then(|function| field(function, "result")) == Some(list)
        && matches!(children(list)[..], [only] if fields(only, "name").len() <= 1)
}
