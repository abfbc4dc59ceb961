//! Ruby's classes, modules and methods.

use crate::tree::Node;

use super::super::lookup::Side;
use super::super::{CLASS, CONSTRUCTOR, MODULE};
use super::{Context, Reader, Receiver, parts};
use crate::extract::walker::{children, children_of, field, first};
use crate::model::{
    Argument, Call, Callable, Definition, Form, Kind, Parameter, Passing, Reference, Visibility,
};
use crate::suite::outline::is_among;

/// With one of these, a type gives itself or others methods that no `def` shows.
const HOOKS: &str = "method_missing included extended prepended inherited append_features";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Access {
    #[default]
    Public,
    Protected,
    Private,
    /// Private for instances, and public for the module.
    ModuleFunction,
}

impl Access {
    pub fn named(name: &str) -> Option<Self> {
        match name.trim_end_matches("_class_method").trim_end_matches("_constant") {
            "public" => Some(Self::Public),
            "protected" => Some(Self::Protected),
            "private" => Some(Self::Private),
            "module_function" => Some(Self::ModuleFunction),
            _ => None,
        }
    }

    pub fn apply(self, definition: &mut Definition) {
        definition.is_public = matches!(self, Self::Public | Self::Protected);
        definition.visibility =
            if definition.is_public { Visibility::Everywhere } else { Visibility::Module(String::new()) };
        definition.demands = (self == Self::Protected).then(|| "protected".to_owned()).into_iter().collect();
    }
}

impl Reader<'_> {
    /// The full name that a declaration of this constant gives it.
    pub(super) fn full_name(&mut self, node: Node) -> Option<String> {
        let written = self.walker.excerpt(node);
        let path = written.trim_start_matches("::");
        let parts = Vec::from_iter(path.split("::"));
        if !parts.iter().all(|part| part.starts_with(char::is_uppercase) && !part.contains(['.', '(', '['])) {
            self.read_all(field(node, "scope"));
            return None;
        }
        let around = self.context.nesting.last().filter(|_| path == written);
        let mut outer = Vec::from_iter(around.into_iter().flat_map(|name| name.split("::")));
        // `class A::B` within `A` means that same `A`.
        if let Some(at) = outer.iter().rposition(|name| parts.len() > 1 && parts.first() == Some(name)) {
            outer.truncate(at);
        }
        let all = [outer.as_slice(), &parts].concat();
        for end in outer.len() + 1..all.len() {
            let implied = Definition { kind: Kind::Type, ..Definition::default() };
            self.walker.module.definitions.entry(all[..end].join("::")).or_insert(implied);
        }
        Some(all.join("::"))
    }

    pub(super) fn class(&mut self, node: Node) {
        let superclass = field(node, "superclass").and_then(first).map(|base| self.base(base));
        let name = field(node, "name").and_then(|name| self.full_name(name));
        let mut context = self.body_context(name.as_ref());
        if let Some(name) = name {
            // Whether `A` in a nested `class A::B` is nested too is not known.
            let is_guessed =
                !context.nesting.is_empty() && self.walker.field_text(node, "name").contains("::");
            let own = self.open_type(&name, if node.kind() == "class" { CLASS } else { MODULE });
            own.bases.extend(superclass.flatten());
            own.is_open |= is_guessed;
            context.nesting.push(name);
        }
        let head = [field(node, "name"), field(node, "superclass")];
        self.inside(context, false, |it| {
            it.read_all(parts(node).filter(|part| !head.contains(&Some(*part))))
        });
    }

    /// `None` for the base that every class has.
    fn base(&mut self, node: Node) -> Option<Reference> {
        let (value, is_named) = (self.read(node), matches!(node.kind(), "constant" | "scope_resolution"));
        (self.walker.text(node) != "Object").then_some(if is_named { value } else { Reference::UNKNOWN })
    }

    fn body_context(&self, owner: Option<&String>) -> Context {
        let [receiver, definee] = [Side::Singleton, Side::Instance]
            .map(|side| owner.map_or(Receiver::Unknown, |owner| Receiver::Of(owner.clone(), side)));
        Context { receiver, definee, nesting: self.context.nesting.clone(), ..Context::default() }
    }

    fn open_type(&mut self, name: &str, promise: &str) -> &mut Definition {
        let fresh = Definition { kind: Kind::Type, line: self.walker.line, ..Definition::default() };
        let own = self.walker.module.definitions.entry(name.to_owned()).or_insert(fresh);
        own.is_opaque |= own.kind != Kind::Type;
        own.is_public = own.visibility == Visibility::Everywhere;
        own.promises.insert(promise.to_owned());
        own
    }

    /// Reads `Name = Class.new(Base)` and its like, and returns false for any other assignment.
    pub(super) fn made_class(&mut self, left: Node, right: Node) -> bool {
        let maker = ["receiver", "method"].map(|part| self.walker.field_text(right, part)).join(".");
        let is_maker =
            is_among("Class.new Module.new Struct.new Data.define", maker.trim_start_matches("::"));
        let is_named = matches!(left.kind(), "constant" | "scope_resolution");
        let Some(name) = (is_maker && is_named).then(|| self.full_name(left)).flatten() else { return false };
        let (arguments, is_record) =
            (children_of(right, "arguments"), !maker.contains("Class") && !maker.contains("Module"));
        let superclass = arguments.first().filter(|_| !is_record).and_then(|base| self.base(*base));
        let own = self.open_type(&name, if maker.contains("Module") { MODULE } else { CLASS });
        own.bases.extend(superclass);
        own.is_open |= is_record;
        self.inside(self.body_context(Some(&name)), true, |reader| {
            if is_record {
                reader.attributes(&arguments, true, maker.contains("Struct"));
            }
            field(right, "block").into_iter().for_each(|block| reader.block(block, reader.context.clone()));
        });
        true
    }

    /// The singleton of `object`, if that is the class being defined.
    fn singleton_of(&mut self, object: Node) -> Receiver {
        let written = self.walker.text(object);
        if let Receiver::Of(owner, Side::Singleton) = &self.context.receiver
            && (written == "self" || *owner == written || owner.ends_with(&format!("::{written}")))
        {
            return self.context.receiver.clone();
        }
        self.read(object);
        self.forget(object);
        Receiver::Unknown
    }

    pub(super) fn singleton_class(&mut self, node: Node) {
        let object = field(node, "value");
        let definee = object.map_or(Receiver::Unknown, |object| self.singleton_of(object));
        let context = Context { definee, ..self.body_context(None) };
        self.inside(context, false, |reader| {
            reader.read_all(parts(node).filter(|part| Some(*part) != object))
        });
    }

    pub(super) fn method(&mut self, node: Node) {
        let name = self.name_in(node, "name").unwrap_or_default();
        let (definee, access) = match field(node, "object") {
            Some(object) => (self.singleton_of(object), Access::Public),
            None => (self.context.definee.clone(), self.context.access),
        };
        let (receiver, key) = match &definee {
            Receiver::Of(owner, _) if access == Access::ModuleFunction => {
                (Receiver::Of(owner.clone(), Side::Singleton), Side::Singleton.key(owner, &name))
            }
            Receiver::Of(owner, side) => (definee.clone(), side.key(owner, &name)),
            _ => (definee.clone(), name.clone()),
        };
        let (list, nesting) = (field(node, "parameters"), self.context.nesting.clone());
        let parameters = self.parameters(list);
        let method = Some((name.clone(), passed_on(&parameters)));
        let context = Context { receiver, definee: definee.clone(), access: Access::Public, method, nesting };
        let mut last_value = Reference::UNKNOWN;
        let exits = self.walker.in_function(&key, |walker| {
            Reader { walker, context: context.clone() }.inside(context, false, |reader| {
                list.into_iter().for_each(|list| reader.bind_parameters(list));
                last_value = match field(node, "body") {
                    Some(body) if body.kind() == "body_statement" && !reader.is_probe(body) => {
                        reader.read_children(body)
                    }
                    body => reader.read_all(body),
                };
                reader.read_all(super::heredocs(node));
            })
        });
        let target = last_value.known().filter(|_| exits.returned.is_empty());
        let callable = Callable { parameters, ..Callable::default() };
        let function = Definition { raises: exits.raises, target, ..Definition::function(callable) };
        self.define_method(&definee, &name, function, access);
    }

    pub(super) fn define_method(
        &mut self,
        definee: &Receiver,
        name: &str,
        mut function: Definition,
        access: Access,
    ) {
        let (owner, side) = match definee {
            Receiver::Of(owner, side) => (owner, *side),
            Receiver::Main => {
                return self.walker.define(name.to_owned(), Definition { is_public: true, ..function });
            }
            // It may be run as a part of the class around it.
            Receiver::Unknown => return self.open_nesting(),
        };
        if is_among(HOOKS, name) {
            self.walker.module.definitions.entry(owner.clone()).and_modify(|own| own.is_open = true);
        }
        if access == Access::ModuleFunction {
            self.walker
                .define(Side::Singleton.key(owner, name), Definition { is_public: true, ..function.clone() });
        }
        // The constructor is called through `new`.
        (if name == CONSTRUCTOR { Access::Public } else { access }).apply(&mut function);
        self.walker.define(side.key(owner, name), function);
    }

    pub(super) fn parameters(&self, list: Option<Node>) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for node in list.map(children).unwrap_or_default() {
            let passings: &[Passing] = match node.kind() {
                "block_parameter" | "hash_splat_nil" => &[],
                "splat_parameter" => &[Passing::Rest],
                "hash_splat_parameter" => &[Passing::NamedRest],
                "forward_parameter" => &[Passing::Rest, Passing::NamedRest],
                "keyword_parameter" => &[Passing::Name],
                _ => &[Passing::Position],
            };
            let name = field(node, "name").or((node.kind() == "identifier").then_some(node));
            let name = name.map(|name| self.walker.text(name)).unwrap_or_default();
            let default = field(node, "value").map(|value| self.walker.spelling(value));
            let common = Parameter { name, is_optional: default.is_some(), default, ..Parameter::default() };
            parameters.extend(passings.iter().map(|&passing| Parameter { passing, ..common.clone() }));
        }
        parameters
    }

    /// A use of the method that an alias, or a change of access, names.
    pub(super) fn mention_method(&mut self, node: Node, name: &str) {
        let own = Reader {
            context: Context { receiver: self.context.definee.clone(), ..Context::default() },
            walker: self.walker,
        };
        let reference = own.own_member(name);
        self.walker.record(node, reference, Form::Mention);
    }
}

/// What a bare `super` passes.
fn passed_on(parameters: &[Parameter]) -> Call {
    let single = parameters.iter().filter(|own| own.takes_position() || own.takes_name());
    let argument = |own: &Parameter| Argument {
        keyword: own.takes_name().then(|| own.name.clone()),
        name: Some(own.name.clone()),
        plain: None,
    };
    let arguments = Vec::from_iter(single.map(argument));
    Call { is_spread: arguments.len() < parameters.len(), arguments, ..Call::default() }
}
