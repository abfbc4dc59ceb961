//! What the walkers of all languages share: scopes, and the module being built.

use std::collections::btree_map::Entry;
use std::collections::{BTreeSet, HashMap};

use tree_sitter::Node;

use crate::model::{
    Argument, Category, Definition, Form, Kind, Language, Module, Reference, Root, Step, Use,
};

const USE_TEXT_BYTES: usize = 160;
const TYPE_TEXT_BYTES: usize = 4000;

/// What a local name stands for.
#[derive(Clone, PartialEq)]
pub struct Local {
    pub reference: Reference,
    pub category: Option<Category>,
}

impl Local {
    pub const UNKNOWN: Self = Self { reference: Reference::UNKNOWN, category: None };

    pub fn of(reference: Reference) -> Self {
        Self { reference, category: None }
    }

    /// A variable that is declared with a type.
    pub fn typed(reference: Option<Reference>, type_text: Option<&str>) -> Self {
        Self {
            reference: reference.unwrap_or(Reference::UNKNOWN),
            category: type_text.and_then(Category::of_type),
        }
    }
}

pub struct Walker {
    pub language: Language,
    visit: fn(&mut Self, Node),
    pub source: String,
    /// Where `source` starts in the file, while a macro's arguments are read.
    pub first_line: usize,
    pub module: Module,
    /// The inline module, in Rust.
    pub namespace: String,
    /// The type whose members are being defined.
    pub owner: Option<String>,
    /// Inside code that expects to fail, whose uses need not fit.
    pub is_guarded: bool,
    pub raises: BTreeSet<String>,
    within: String,
    scopes: Vec<HashMap<String, Local>>,
}

impl Walker {
    pub fn new(language: Language, source: &str, visit: fn(&mut Self, Node)) -> Self {
        let (module, namespace, raises, within, scopes) = Default::default();
        let source = source.to_owned();
        Self {
            language,
            visit,
            source,
            first_line: 1,
            module,
            namespace,
            owner: None,
            is_guarded: false,
            raises,
            within,
            scopes,
        }
    }

    pub fn visit_children(&mut self, node: Node) {
        children(node).into_iter().for_each(|child| (self.visit)(self, child));
    }

    pub fn visit_field(&mut self, node: Node, name: &str) {
        field(node, name).into_iter().for_each(|child| (self.visit)(self, child));
    }

    pub fn text(&self, node: Node) -> String {
        self.source.get(node.byte_range()).unwrap_or_default().to_owned()
    }

    pub fn field_text(&self, node: Node, name: &str) -> String {
        field(node, name).map(|child| self.text(child)).unwrap_or_default()
    }

    /// A type or a default, spelled the same whatever its layout, comments and quotes.
    pub fn spelling(&self, node: Node) -> String {
        self.spell(node, TYPE_TEXT_BYTES)
    }

    fn spell(&self, node: Node, most_bytes: usize) -> String {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (mut text, mut pending, mut has_comma) = (String::new(), vec![node], false);
        while let Some(next) = pending.pop().filter(|_| text.len() < most_bytes) {
            if next.is_extra() {
                continue;
            }
            let is_string = matches!(next.kind(), "string" | "string_literal" | "interpreted_string_literal")
                && next.is_named();
            if next.child_count() > 0 && !is_string {
                let children: Vec<Node> = next.children(&mut next.walk()).collect();
                pending.extend(children.into_iter().rev());
                continue;
            }
            let token = self.source.get(next.byte_range()).unwrap_or_default().trim();
            if matches!(token, "," | ";" | "") {
                has_comma = true;
                continue;
            }
            if std::mem::take(&mut has_comma) && !matches!(token, ")" | "]" | "}" | ">") {
                text += ", ";
            } else if text.ends_with(is_word) && token.starts_with(is_word) {
                text.push(' ');
            }
            let token = &token[..token.floor_char_boundary(most_bytes)];
            text += &if is_string { token.replace('\'', "\"") } else { token.to_owned() };
        }
        text
    }

    pub fn is_top_level(&self) -> bool {
        self.scopes.is_empty()
    }

    pub fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(HashMap::new());
        let result = walk(self);
        self.scopes.pop();
        result
    }

    /// Walks a function's body, and returns what it raises.
    pub fn in_function(&mut self, name: &str, walk: impl FnOnce(&mut Self)) -> BTreeSet<String> {
        let is_outermost = self.within.is_empty();
        if is_outermost {
            self.within = name.to_owned();
        }
        let outer = std::mem::take(&mut self.raises);
        self.scoped(walk);
        if is_outermost {
            self.within.clear();
        }
        std::mem::replace(&mut self.raises, outer)
    }

    pub fn with_owner(&mut self, owner: Option<String>, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.owner, owner);
        walk(self);
        self.owner = outer;
    }

    pub fn bind(&mut self, name: String, local: Local) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, local);
        }
    }

    /// After a second, different assignment nothing is known: either may reach a later use.
    pub fn assign(&mut self, name: &str, local: Local) {
        match self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name)) {
            Some(earlier) if *earlier != local => *earlier = Local::UNKNOWN,
            Some(_) => {}
            None => self.bind(name.to_owned(), local),
        }
    }

    /// Every name in a pattern hides whatever else has that name.
    pub fn bind_pattern(&mut self, pattern: Node) {
        match pattern.kind() {
            "identifier" | "shorthand_field_identifier" | "shorthand_property_identifier_pattern" => {
                self.declare(self.text(pattern), Local::UNKNOWN, Definition::default());
            }
            _ => children(pattern).into_iter().for_each(|child| self.bind_pattern(child)),
        }
    }

    /// A local inside a function, and a definition outside.
    pub fn declare(&mut self, name: String, local: Local, definition: Definition) {
        match self.is_top_level() {
            true => self.define(self.language.join(&self.namespace, &name), definition),
            false => self.bind(name, local),
        }
    }

    pub fn import(&mut self, name: String, target: Reference, is_public: bool) {
        let alias = Definition {
            kind: Kind::Alias,
            is_public,
            target: Some(target.clone()),
            ..Definition::default()
        };
        self.declare(name, Local::of(target), alias);
    }

    pub fn import_all(&mut self, module: Reference) {
        self.module.globs.push((self.namespace.clone(), module));
    }

    pub fn define(&mut self, name: String, definition: Definition) {
        let earlier = match self.module.definitions.entry(name) {
            Entry::Vacant(place) => {
                place.insert(definition);
                return;
            }
            Entry::Occupied(place) => place.into_mut(),
        };
        earlier.is_public |= definition.is_public;
        earlier.is_opaque |=
            definition.is_opaque || earlier.kind != definition.kind || definition.kind == Kind::Type;
        if earlier.target != definition.target && earlier.type_text.is_none() {
            earlier.target = None;
        }
        earlier.callables.extend(definition.callables);
        earlier.raises.extend(definition.raises);
    }

    pub fn local(&self, name: &str) -> Option<&Local> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    pub fn name(&self, name: &str) -> Reference {
        self.local(name).map_or_else(|| self.here().member(name), |local| local.reference.clone())
    }

    pub fn here(&self) -> Reference {
        Reference { root: Root::Here(self.namespace.clone()), steps: Vec::new() }
    }

    /// The type whose members are being defined.
    pub fn own_type(&self) -> Reference {
        let top = Reference { root: Root::Here(String::new()), steps: Vec::new() };
        let parts = |owner: &String| {
            owner.split([':', '.']).filter(|part| !part.is_empty()).fold(top, Reference::member)
        };
        self.owner.as_ref().map_or(Reference::UNKNOWN, parts)
    }

    pub fn own_instance(&self) -> Reference {
        self.own_type().then(Step::Instance)
    }

    /// What is known of a value from its syntax: a literal's category, or a variable's.
    pub fn category(&self, value: Node) -> Option<Category> {
        match value.kind() {
            "integer" | "float" | "number" | "integer_literal" | "float_literal" | "int_literal" => {
                Some(Category::Number)
            }
            "string"
            | "template_string"
            | "string_literal"
            | "raw_string_literal"
            | "interpreted_string_literal" => Some(Category::Text),
            "true" | "false" | "boolean_literal" => Some(Category::Truth),
            "identifier" => self.local(&self.text(value))?.category,
            _ => None,
        }
    }

    pub fn argument(&self, value: Node) -> Argument {
        let is_plain = |text: &String| text.chars().all(|c| c.is_alphanumeric() || "_.&".contains(c));
        let written = Some(value)
            .filter(|value| value.byte_range().len() <= USE_TEXT_BYTES)
            .map(|value| self.text(value));
        let name =
            written.filter(is_plain).and_then(|text| text.rsplit(['.', '&']).next().map(str::to_owned));
        Argument { keyword: None, name, category: self.category(value) }
    }

    pub fn record(&mut self, node: Node, reference: Reference, form: Form) {
        let is_traceable = match (&reference.root, &form, reference.steps.last()) {
            // Of a method on an unknown value only the name is kept, to say that it could not be checked.
            (Root::Unknown, Form::Call(_), Some(Step::Member(_))) => true,
            (Root::Unknown, ..) => false,
            (_, Form::Mention, Some(Step::Call | Step::Instance | Step::Wrap | Step::Unwrap)) => false,
            _ => true,
        };
        if is_traceable && !self.is_guarded {
            let (line, text) =
                (self.first_line + node.start_position().row, self.spell(node, USE_TEXT_BYTES));
            self.module.uses.push(Use { reference, form, line, text, within: self.within.clone() });
        }
    }

    /// A use of a plain name, unless it is a local variable.
    pub fn mention_name(&mut self, node: Node) {
        let name = self.text(node);
        if self.local(&name).is_none() {
            self.record(node, self.name(&name), Form::Mention);
        }
    }
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub fn children_of<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    field(node, name).map(children).unwrap_or_default()
}

pub fn first(node: Node) -> Option<Node> {
    children(node).first().copied()
}

/// The child of this kind, which may be a keyword or a sign.
pub fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// Whether a call is awaited, or plainly is not. An argument may be awaited by whoever gets it.
pub fn awaiting(call: Node) -> Option<bool> {
    match call.parent()?.kind() {
        "await" | "await_expression" => Some(true),
        "expression_statement"
        | "binary_operator"
        | "binary_expression"
        | "comparison_operator"
        | "try_expression" => Some(false),
        _ => None,
    }
}
