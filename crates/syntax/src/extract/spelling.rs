//! Syntax as text that is the same whatever its layout, comments and quotes.

use sameworld_base::text::short_digest;

use super::walker::Walker;
use crate::tree::Node;

pub const EXCERPT_BYTES: usize = 160;
/// A longer type is cut, and ends with its digest, so that a change in the rest still shows.
const TYPE_BYTES: usize = 4000;

impl Walker {
    /// A type or a default. Names that no user can tell are left out or numbered.
    pub fn spelling(&self, node: Node) -> String {
        self.language.respell(self, Speller::spell(self, node, true))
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
            let numbered = format!("{letter}{place}");
            Some(if is_lifetime { format!("'{numbered}").to_lowercase() } else { numbered })
        });
        found.last()
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Writes the tokens of a node, with only the spaces and commas that they need.
pub struct Speller<'a> {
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

    pub fn node(&mut self, node: Node) {
        if node.is_extra() || self.text.len() >= self.most_bytes || (self.is_type && self.part_of_type(node))
        {
            return;
        }
        let written = self.written(node);
        let written = &written[..written.floor_char_boundary(self.most_bytes)];
        match node.kind() {
            "string" | "string_literal" | "interpreted_string_literal" if node.is_named() => {
                self.token(&written.replace('\'', "\""))
            }
            _ if node.child_count() == 0 => self.token(written.trim()),
            _ => self.parts(node, |_| true),
        }
    }

    pub fn written(&self, node: Node) -> &'a str {
        self.walker.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn parts(&mut self, node: Node, is_kept: impl Fn(&Node) -> bool) {
        for part in node.children().filter(is_kept) {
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
        if !matches!(node.kind(), "type_identifier" | "lifetime" | "identifier") {
            return self.walker.language.spell_part(self, node);
        }
        let Some(number) = self.walker.numbered(&self.walker.text(node)) else { return false };
        self.token(&number);
        true
    }

    pub fn token(&mut self, token: &str) {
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
