//! What the walkers of all languages share: scopes, and the module being built.

use std::collections::{BTreeSet, HashMap};

use super::spelling::EXCERPT_BYTES;
use crate::language::Language;
use crate::model::{
    Argument, Definition, Form, Glob, Kind, Module, Parameter, Plain, Reference, Root, Step, Use, Visibility,
};
use crate::tree::Node;

/// The ways out of a function's body.
#[derive(Default)]
pub struct Exits {
    pub raises: BTreeSet<String>,
    pub returned: BTreeSet<String>,
}

/// What a local name stands for.
#[derive(Clone, PartialEq)]
pub struct Local {
    pub reference: Reference,
    pub plain: Option<Plain>,
}

impl Local {
    pub const UNKNOWN: Self = Self { reference: Reference::UNKNOWN, plain: None };

    pub fn of(reference: Reference) -> Self {
        Self { reference, plain: None }
    }

    /// A variable that is declared with a type.
    pub fn typed(reference: Option<Reference>, type_text: Option<&str>) -> Self {
        let plain = type_text.map(|text| Plain::Typed(text.to_owned()));
        Self { reference: reference.unwrap_or(Reference::UNKNOWN), plain }
    }

    pub fn of_parameter(parameter: &Parameter) -> Self {
        Self::typed(parameter.type_reference.clone(), parameter.type_text.as_deref())
    }
}

/// A walk over one file's syntax tree: the scopes around the current node, and the module so far.
pub struct Walker {
    pub language: &'static dyn Language,
    pub source: String,
    /// Where `source` starts in the file, while a macro's arguments are read.
    pub first_line: usize,
    /// How many macros' arguments are being read.
    pub macro_depth: usize,
    /// Of the node being visited.
    pub line: usize,
    pub module: Module,
    /// The inline module, in Rust.
    pub namespace: String,
    /// The type whose members are being defined.
    pub owner: Option<String>,
    /// Inside code that expects to fail, whose uses need not fit.
    pub is_guarded: bool,
    pub exits: Exits,
    /// The type parameters in scope, outermost first.
    pub generics: Vec<Vec<String>>,
    /// How the type that Rust's `Self` stands for is spelled.
    pub self_type: String,
    /// Variables that hold a call's result and were not used since, with that call's place among the uses.
    pub results: HashMap<String, usize>,
    is_private: bool,
    /// The outermost function being walked.
    pub within: String,
    scopes: Vec<HashMap<String, Local>>,
}

impl Walker {
    pub fn new(language: &'static dyn Language, source: &str) -> Self {
        let (module, namespace, exits, generics, self_type, results, within, scopes) = Default::default();
        Self {
            language,
            source: source.to_owned(),
            first_line: 1,
            macro_depth: 0,
            line: 1,
            module,
            namespace,
            owner: None,
            is_guarded: false,
            exits,
            generics,
            self_type,
            results,
            is_private: false,
            within,
            scopes,
        }
    }

    pub fn visit(&mut self, node: Node) {
        let outer = self.line;
        self.line = self.line_of(node);
        self.language.visit(self, node);
        self.line = outer;
    }

    pub fn line_of(&self, node: Node) -> usize {
        self.first_line + node.start_position().row
    }

    pub fn visit_all<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) {
        nodes.into_iter().for_each(|node| self.visit(node));
    }

    pub fn visit_children(&mut self, node: Node) {
        self.visit_all(children(node));
    }

    pub fn visit_field(&mut self, node: Node, name: &str) {
        self.visit_all(field(node, name));
    }

    pub fn visit_fields(&mut self, node: Node, names: &[&str]) {
        names.iter().for_each(|name| self.visit_field(node, name));
    }

    /// Visits what is called, but for the name that its call has recorded. `member` is the kind of node for
    /// `a.b`, and the field that holds `a`.
    pub fn visit_callee(&mut self, callee: Node, member: [&str; 2]) {
        match callee.kind() {
            "identifier" | "scoped_identifier" => {}
            kind if kind == member[0] => self.visit_field(callee, member[1]),
            _ => self.visit(callee),
        }
    }

    pub fn text(&self, node: Node) -> String {
        self.source.get(node.byte_range()).unwrap_or_default().to_owned()
    }

    pub fn field_text(&self, node: Node, name: &str) -> String {
        field(node, name).map(|child| self.text(child)).unwrap_or_default()
    }

    /// The name of the member `name` of the type whose members are being defined.
    pub fn member_name(&self, name: &str) -> String {
        format!("{}.{name}", self.owner.as_deref().unwrap_or_default())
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

    /// Walks in a scope that does not see those around it.
    pub fn isolated<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.scopes);
        let result = self.scoped(walk);
        self.scopes = outer;
        result
    }

    pub fn in_function(&mut self, name: &str, walk: impl FnOnce(&mut Self)) -> Exits {
        let is_outermost = self.within.is_empty();
        if is_outermost {
            self.within = name.to_owned();
        }
        let (exits, results) = (std::mem::take(&mut self.exits), std::mem::take(&mut self.results));
        self.scoped(walk);
        if is_outermost {
            self.within.clear();
        }
        self.results = results;
        std::mem::replace(&mut self.exits, exits)
    }

    pub fn note_return(&mut self, value: Option<Node>) {
        let text = value.map(|value| self.excerpt(value)).unwrap_or_default();
        self.exits.returned.insert(text);
    }

    /// With `is_private`, what `walk` defines is no part of the file's public contracts.
    pub fn privately<T>(&mut self, is_private: bool, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_private;
        self.is_private |= is_private;
        let result = walk(self);
        self.is_private = outer;
        result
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

    /// The name at `node` hides whatever else has that name.
    pub fn hide(&mut self, node: Node) {
        self.bind(self.text(node), Local::UNKNOWN);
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
            "identifier" | "shorthand_field_identifier" => {
                self.declare(self.text(pattern), Local::UNKNOWN, Definition::default());
            }
            _ => children(pattern).into_iter().for_each(|child| self.bind_pattern(child)),
        }
    }

    /// Binds the pattern in the first of the fields `names` that `node` has.
    pub fn bind_field(&mut self, node: Node, names: &[&str]) {
        if let Some(pattern) = names.iter().find_map(|name| field(node, name)) {
            self.bind_pattern(pattern);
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
        self.alias(name, target, Definition { is_public, ..Definition::default() });
    }

    /// `shown` says who may use the alias.
    pub fn alias(&mut self, name: String, target: Reference, shown: Definition) {
        let alias = Definition { kind: Kind::Alias, target: Some(target.clone()), ..shown };
        self.declare(name, Local::of(target), alias);
    }

    pub fn import_all(&mut self, node: Node, module: Reference, is_public: bool, visibility: Visibility) {
        self.record(node, module.clone(), Form::Mention);
        let is_public = is_public && !self.is_private;
        self.module.globs.push(Glob { scope: self.namespace.clone(), module, is_public, visibility });
    }

    pub fn define(&mut self, name: String, mut definition: Definition) {
        definition.is_public &= !self.is_private;
        if definition.line == 0 {
            definition.line = self.line;
        }
        let Some(earlier) = self.module.definitions.get_mut(&name) else {
            self.module.definitions.insert(name, definition);
            return;
        };
        earlier.is_public |= definition.is_public;
        earlier.visibility = definition.visibility.max(earlier.visibility.clone());
        earlier.is_opaque |=
            definition.is_opaque || earlier.kind != definition.kind || definition.kind == Kind::Type;
        if earlier.target != definition.target && earlier.type_text.is_none() {
            earlier.target = None;
        }
        earlier.terms.demands.retain(|demand| definition.terms.demands.contains(demand));
        if earlier.is_required != definition.is_required {
            let next = earlier.callables.len();
            earlier.terms.unlike_overloads.extend(next..next + definition.callables.len());
        }
        earlier.callables.extend(definition.callables);
        earlier.raises.extend(definition.raises);
        earlier.returned.extend(definition.returned);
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
        let Some(owner) = &self.owner else { return Reference::UNKNOWN };
        self.here().path(owner.strip_prefix(&self.namespace).unwrap_or(owner))
    }

    pub fn own_instance(&self) -> Reference {
        self.own_type().then(Step::Instance)
    }

    /// What is known of a value from its syntax: a literal's type, or a variable's.
    pub fn plain(&self, value: Node) -> Option<Plain> {
        match value.kind() {
            "identifier" => self.local(&self.text(value))?.plain.clone(),
            _ => self.language.literal(self, value),
        }
    }

    /// A named argument, or a field of a literal.
    pub fn keyed(&self, key: String, value: Node) -> Argument {
        Argument { keyword: Some(key), ..self.argument(value) }
    }

    pub fn argument(&self, value: Node) -> Argument {
        let is_plain = |text: &String| text.chars().all(|c| c.is_alphanumeric() || "_.&".contains(c));
        let written = (value.byte_range().len() <= EXCERPT_BYTES).then(|| self.text(value)).filter(is_plain);
        let name = written.and_then(|text| text.rsplit(['.', '&']).next().map(str::to_owned));
        Argument { keyword: None, name, plain: self.plain(value) }
    }

    pub fn record(&mut self, node: Node, reference: Reference, form: Form) {
        let is_traceable = match (&reference.root, &form, reference.steps.last()) {
            // Of a member of an unknown value only the name is kept, to say that it could not be checked.
            (Root::Unknown, _, Some(Step::Member(_) | Step::Field(_))) => true,
            (Root::Unknown, ..) => false,
            (_, Form::Mention, Some(Step::Call | Step::Instance | Step::Wrap | Step::Unwrap)) => false,
            _ => true,
        };
        if is_traceable && !self.is_guarded {
            let (line, text) = (self.line_of(node), self.excerpt(node));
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
    node.children_by_field_name(name).filter(Node::is_named).collect()
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children().filter(|child| !child.is_extra()).collect()
}

pub fn children_of<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    field(node, name).map(children).unwrap_or_default()
}

pub fn first(node: Node) -> Option<Node> {
    children(node).first().copied()
}

/// The child of this kind, which may be a keyword or a sign.
pub fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children().find(|child| child.kind() == kind)
}

/// Whether a call is awaited, or plainly is not. An argument may be awaited by whoever gets it.
pub fn awaiting(call: Node) -> Option<bool> {
    let parent = call.parent()?;
    match parent.kind() {
        "binary_expression" if ["&&", "||", "??"].iter().any(|sign| child(parent, sign).is_some()) => None,
        "await" | "await_expression" => Some(true),
        "expression_statement"
        | "binary_operator"
        | "binary_expression"
        | "comparison_operator"
        | "try_expression" => Some(false),
        _ => None,
    }
}
