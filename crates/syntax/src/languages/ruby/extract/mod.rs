//! Ruby: expressions, variables and their uses.

mod calls;
mod definitions;
mod macros;

use crate::tree::Node;

use super::VARIABLES;
use super::lookup::Side;
use super::vocabulary::OF_OBJECTS;
use crate::extract::walker::{Local, Walker, children, field, first};
use crate::model::{Call, Definition, Form, Kind, Reference, Root, Step, Visibility, words};
use crate::suite::outline::is_among;
use definitions::Access;

/// Code that expects one of these is probing for an interface, or testing that it is gone.
const PROBES: &str = "LoadError NameError NoMethodError ArgumentError";

pub fn program(walker: &mut Walker, node: Node) {
    walker.scoped(|walker| Reader { walker, context: Context::default() }.read_children(node));
}

/// What `self` is.
#[derive(Clone, Default, PartialEq)]
enum Receiver {
    #[default]
    Main,
    Of(String, Side),
    /// In a block that its taker may run on any object.
    Unknown,
}

#[derive(Clone, Default)]
struct Context {
    receiver: Receiver,
    /// Whose methods a `def` defines.
    definee: Receiver,
    /// What such a method gets.
    access: Access,
    /// The enclosing method's name, and what a bare `super` passes.
    method: Option<(String, Call)>,
    /// The full names of the enclosing classes and modules, outermost first.
    nesting: Vec<String>,
}

struct Reader<'w> {
    walker: &'w mut Walker,
    context: Context,
}

impl Reader<'_> {
    /// Walks in another context, and in a new scope. Only a block sees the variables around it.
    fn inside<T>(&mut self, context: Context, is_block: bool, walk: impl FnOnce(&mut Reader) -> T) -> T {
        let walk = |walker: &mut Walker| walk(&mut Reader { walker, context });
        if is_block { self.walker.scoped(walk) } else { self.walker.isolated(walk) }
    }

    /// Records what `node` defines and uses, and gives the way to its value.
    fn read(&mut self, node: Node) -> Reference {
        let outer = (self.walker.is_guarded, self.walker.line);
        self.walker.line = self.walker.line_of(node);
        self.walker.is_guarded |= self.is_probe(node);
        let value = self.read_unguarded(node);
        (self.walker.is_guarded, self.walker.line) = outer;
        value
    }

    fn read_unguarded(&mut self, node: Node) -> Reference {
        match node.kind() {
            "identifier" | "hash_key_symbol" => return self.word(node),
            "constant" | "scope_resolution" => {
                let reference = self.constant(node);
                self.walker.record(node, reference.clone(), Form::Mention);
                return reference;
            }
            "self" => return self.own_value(),
            "instance_variable" => return self.own_member(&self.walker.text(node)),
            "call" | "super" => return self.call(node),
            "assignment" | "operator_assignment" => return self.assignment(node),
            "parenthesized_statements" => return self.read_children(node),
            "class" | "module" => self.class(node),
            "singleton_class" => self.singleton_class(node),
            "method" | "singleton_method" => self.method(node),
            "alias" => self.alias(self.name_in(node, "name"), self.name_in(node, "alias")),
            "undef" => {}
            "block" | "do_block" | "lambda" => self.block(node, self.context.clone()),
            // `x:` is short for `x: x`.
            "pair" => {
                let (key, value) = (field(node, "key"), field(node, "value"));
                self.read_all(key.filter(|key| key.kind() != "hash_key_symbol" || value.is_none()));
                self.read_all(value);
            }
            "exception_variable" => {
                children(node).into_iter().for_each(|it| self.assign(it, Reference::UNKNOWN))
            }
            "for" | "in_clause" | "match_pattern" | "test_pattern" => {
                let pattern = field(node, "pattern");
                pattern.into_iter().for_each(|pattern| self.pattern(pattern));
                self.read_all(parts(node).filter(|part| Some(*part) != pattern));
            }
            "regex" => {
                let text = self.walker.text(node);
                let groups = text.split("(?<").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
                if node.next_sibling().is_some_and(|sign| sign.kind() == "=~") {
                    groups.for_each(|name| self.walker.assign(name, Local::UNKNOWN));
                }
                self.read_children(node);
            }
            "return" => {
                self.walker.note_return(first(node));
                self.read_children(node);
            }
            _ => drop(self.read_children(node)),
        }
        Reference::UNKNOWN
    }

    /// Gives the value of the last one.
    fn read_all<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) -> Reference {
        nodes.into_iter().fold(Reference::UNKNOWN, |_, node| self.read(node))
    }

    fn read_children(&mut self, node: Node) -> Reference {
        self.read_all(parts(node))
    }

    /// Whether the code in `node` is meant to find out what exists, or to fail.
    fn is_probe(&self, node: Node) -> bool {
        let names = |node: Option<Node>, wanted: &str| {
            node.is_some_and(|node| words(&self.walker.excerpt(node)).any(|word| is_among(wanted, word)))
        };
        match node.kind() {
            "unary" => self.walker.field_text(node, "operator") == "defined?",
            "if" | "unless" | "elsif" | "if_modifier" | "unless_modifier" | "conditional" => {
                names(field(node, "condition"), "defined respond_to const_defined method_defined")
            }
            "binary" if is_among("&& and", &self.walker.field_text(node, "operator")) => {
                names(field(node, "left"), "defined respond_to")
            }
            "rescue_modifier" => true,
            // An `ArgumentError` is mostly rescued for a bad value.
            "begin" | "body_statement" => {
                parts(node).any(|part| names(field(part, "exceptions"), "LoadError NameError NoMethodError"))
            }
            "call" => {
                is_among("assert_raises assert_raise must_raise to", &self.walker.field_text(node, "method"))
                    && names(field(node, "arguments"), PROBES)
            }
            _ => false,
        }
    }

    /// A variable, or else a call.
    fn word(&mut self, node: Node) -> Reference {
        let name = self.walker.text(node);
        if let Some(local) = self.walker.local(&name) {
            return local.reference.clone();
        }
        if self.is_macro_place() {
            self.macro_call(node, &name, &[]);
        }
        let callee = self.own_member(&name);
        self.walker.record(node, callee.clone(), Form::Call(Call::default()));
        if !is_among(OF_OBJECTS, &name) {
            let scope = Reference { root: Root::Here(VARIABLES.to_owned()), steps: Vec::new() };
            self.walker.record(node, scope.member(&name), Form::Mention);
        }
        callee.then(Step::Call)
    }

    fn constant(&mut self, node: Node) -> Reference {
        let scope = match (node.kind(), field(node, "scope")) {
            ("constant", _) => {
                let root = Root::Here(self.context.nesting.join(" "));
                return Reference { root, steps: Vec::new() }.member(&self.walker.text(node));
            }
            ("scope_resolution", None) => Reference::TOP,
            ("scope_resolution", Some(scope)) => self.constant(scope),
            _ => return self.read(node),
        };
        scope.member(&self.walker.field_text(node, "name"))
    }

    fn own_value(&self) -> Reference {
        match &self.context.receiver {
            Receiver::Of(owner, Side::Instance) => Reference::TOP.member(owner).then(Step::Instance),
            Receiver::Of(owner, Side::Singleton) => Reference::TOP.member(owner),
            Receiver::Main | Receiver::Unknown => Reference::UNKNOWN,
        }
    }

    fn own_member(&self, name: &str) -> Reference {
        match self.context.receiver {
            Receiver::Main if !name.starts_with('@') => Reference::TOP.member(name),
            _ => self.own_value().then(Step::Field(name.to_owned())),
        }
    }

    fn block(&mut self, node: Node, context: Context) {
        self.inside(context, true, |reader| {
            let list = field(node, "parameters");
            if list.is_none() {
                "it _1 _2 _3 _4"
                    .split(' ')
                    .for_each(|name| reader.walker.bind(name.to_owned(), Local::UNKNOWN));
            }
            list.into_iter().for_each(|list| reader.bind_parameters(list));
            reader.read_all(parts(node).filter(|part| Some(*part) != list));
        });
    }

    fn bind_parameters(&mut self, node: Node) {
        match field(node, "name").unwrap_or(node) {
            name if name.kind() == "identifier" => self.walker.hide(name),
            _ => children(node).into_iter().for_each(|part| self.bind_parameters(part)),
        }
        self.read_all(field(node, "value"));
    }

    fn pattern(&mut self, node: Node) {
        match node.kind() {
            "identifier" => self.assign(node, Reference::UNKNOWN),
            "keyword_pattern" => match field(node, "value") {
                Some(value) => self.pattern(value),
                None => self.walker.assign(&self.walker.field_text(node, "key"), Local::UNKNOWN),
            },
            "variable_reference_pattern" | "expression_reference_pattern" => drop(self.read_children(node)),
            "left_assignment_list" => self.assign(node, Reference::UNKNOWN),
            kind if kind.ends_with("_pattern") || kind.ends_with("splat_parameter") => {
                children(node).into_iter().for_each(|part| self.pattern(part))
            }
            _ => drop(self.read(node)),
        }
    }

    fn assignment(&mut self, node: Node) -> Reference {
        let Some((left, right)) = field(node, "left").zip(field(node, "right")) else {
            return Reference::UNKNOWN;
        };
        if self.made_class(left, right) {
            return Reference::UNKNOWN;
        }
        // A new variable is in sight in its own value, as in a lambda that calls itself.
        let name = Some(self.walker.text(left)).filter(|_| left.kind() == "identifier");
        let fresh = name.filter(|name| self.walker.local(name).is_none());
        fresh.iter().for_each(|name| self.walker.bind(name.clone(), Local::UNKNOWN));
        let value = self.read(right);
        let is_whole = matches!(self.walker.field_text(node, "operator").as_str(), "" | "||=");
        let value = value.known().filter(|_| is_whole).unwrap_or(Reference::UNKNOWN);
        match fresh {
            Some(name) => self.walker.bind(name, Local::of(value.clone())),
            None => self.assign(left, value.clone()),
        }
        self.read_all(heredocs(node));
        value
    }

    fn assign(&mut self, target: Node, value: Reference) {
        match target.kind() {
            "identifier" => self.walker.assign(&self.walker.text(target), Local::of(value)),
            "constant" | "scope_resolution" => {
                if let Some(name) = self.full_name(target) {
                    let constant =
                        Definition { target: value.known(), is_public: true, ..Definition::default() };
                    self.walker.define(name, constant);
                }
            }
            "instance_variable" => {
                if let Receiver::Of(owner, side) = &self.context.receiver {
                    self.walker.define(side.key(owner, &self.walker.text(target)), variable(value));
                }
            }
            "call" => self.setter_call(target),
            "left_assignment_list" | "destructured_left_assignment" | "rest_assignment" => {
                children(target).into_iter().for_each(|part| self.assign(part, Reference::UNKNOWN))
            }
            _ => drop(self.read(target)),
        }
    }

    /// The name that a symbol, a plain text or a method's name spells.
    fn name(&self, node: Node) -> Option<String> {
        let text = self.walker.text(node);
        match (node.kind(), children(node).as_slice()) {
            ("simple_symbol", _) => Some(text.trim_start_matches(':').to_owned()),
            ("string" | "delimited_symbol", [only]) if only.kind() == "string_content" => {
                Some(self.walker.text(*only))
            }
            ("method" | "singleton_method", _) => self.name_in(node, "name"),
            _ => None,
        }
    }

    fn name_in(&self, node: Node, name: &str) -> Option<String> {
        let name = field(node, name)?;
        self.name(name).or_else(|| (name.kind() != "delimited_symbol").then(|| self.walker.text(name)))
    }
}

/// An instance variable. It is defined only so that what it holds can be followed.
fn variable(value: Reference) -> Definition {
    let visibility = Visibility::Module(String::new());
    Definition { kind: Kind::Value, target: value.known(), visibility, ..Definition::default() }
}

/// The named children, with the heredocs that lie between them.
fn parts(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    Vec::from_iter(node.named_children().filter(|part| part.kind() != "comment")).into_iter()
}

fn heredocs(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    parts(node).filter(|part| part.kind() == "heredoc_body")
}
