//! The calls in the body of a class that define its members.

use crate::tree::Node;

use super::super::index::CONST_MISSING;
use super::super::lookup::Side;
use super::super::vocabulary::{OF_MODULES, OF_OBJECTS};
use super::definitions::Access;
use super::{Reader, Receiver, variable};
use crate::extract::walker::field;
use crate::model::{Callable, Definition, Kind, Parameter, Reference, Root, Step};
use crate::suite::outline::is_among;

impl Reader<'_> {
    /// Whether a call without a receiver goes to the class being defined.
    pub(super) fn is_macro_place(&self) -> bool {
        self.context.method.is_none() && matches!(self.context.definee, Receiver::Of(..))
    }

    pub(super) fn macro_call(&mut self, node: Node, name: &str, arguments: &[Node]) {
        let named = |index: usize| arguments.get(index).and_then(|it| self.name(*it));
        match (name, Access::named(name)) {
            (_, Some(access)) if arguments.is_empty() && !name.contains("_c") => self.context.access = access,
            (_, Some(access)) => self.set_access(name.contains("_c"), access, arguments),
            ("attr" | "attr_reader" | "attr_writer" | "attr_accessor", _) => self.attributes(
                arguments,
                name != "attr_writer",
                matches!(name, "attr_writer" | "attr_accessor"),
            ),
            ("include" | "prepend" | "extend", _) => self.mix_in(name, arguments),
            ("alias_method", _) => {
                let (new, old) = (named(0), named(1));
                old.iter().for_each(|old| self.mention_method(node, old));
                self.alias(new, old)
            }
            ("define_method", _) => {
                let list = field(node, "block").map(|block| field(block, "parameters"));
                let callable =
                    list.map(|list| Callable { parameters: self.parameters(list), ..Callable::default() });
                // A block without a list may number its parameters.
                self.define_as(
                    named(0),
                    callable.filter(|it| !it.parameters.is_empty()).map(Definition::function),
                )
            }
            ("const_set", _) => self.const_set(arguments),
            _ if is_among("send __send__ public_send define_singleton_method singleton_class eval", name)
                || name.starts_with("instance_e") =>
            {
                self.open_owner()
            }
            _ if is_among(OF_OBJECTS, name) || is_among(OF_MODULES, name) => {}
            // A DSL may define anything.
            _ => self.open_owner(),
        }
    }

    fn owner(&mut self) -> Option<&mut Definition> {
        let Receiver::Of(owner, _) = &self.context.definee else { return None };
        self.walker.module.definitions.get_mut(owner)
    }

    pub(super) fn open_owner(&mut self) {
        match self.owner() {
            Some(owner) => owner.is_open = true,
            None => self.open_nesting(),
        }
    }

    pub(super) fn open_nesting(&mut self) {
        let innermost =
            self.context.nesting.last().and_then(|name| self.walker.module.definitions.get_mut(name));
        innermost.into_iter().for_each(|own| own.is_open = true);
    }

    /// Without a name it may be any method, and without a definition it may take anything.
    fn define_as(&mut self, name: Option<String>, function: Option<Definition>) {
        let Some(name) = name else { return self.open_owner() };
        let function =
            function.unwrap_or(Definition { kind: Kind::Function, is_opaque: true, ..Definition::default() });
        self.define_method(&self.context.definee.clone(), &name, function, self.context.access);
    }

    pub(super) fn alias(&mut self, new: Option<String>, old: Option<String>) {
        let (Receiver::Of(owner, side), Some(new)) = (&self.context.definee, &new) else {
            return self.define_as(new, None);
        };
        let original =
            old.and_then(|old| self.walker.module.definitions.get(&side.key(owner, &old)).cloned());
        let unknown =
            Definition { kind: Kind::Function, is_opaque: true, is_public: true, ..Definition::default() };
        self.walker.define(side.key(owner, new), original.unwrap_or(unknown));
    }

    pub(super) fn attributes(&mut self, arguments: &[Node], reads: bool, writes: bool) {
        let Receiver::Of(owner, side) = self.context.definee.clone() else { return };
        for argument in arguments.iter().filter(|it| it.kind() != "pair") {
            let Some(name) = self.name(*argument) else { return self.open_owner() };
            if reads {
                let of = Reference::TOP.member(&owner);
                let of = if side == Side::Instance { of.then(Step::Instance) } else { of };
                let target = Some(of.then(Step::Field(format!("@{name}"))));
                self.define_as(
                    Some(name.clone()),
                    Some(Definition { target, ..Definition::function(Callable::default()) }),
                );
            }
            if writes {
                let parameters = vec![Parameter { name: "value".to_owned(), ..Parameter::default() }];
                let setter = Definition::function(Callable { parameters, ..Callable::default() });
                self.define_as(Some(format!("{name}=")), Some(setter));
                self.walker.define(side.key(&owner, &format!("@{name}")), variable(Reference::UNKNOWN));
            }
        }
    }

    /// With `is_of_class`, the names are constants or singleton methods.
    fn set_access(&mut self, is_of_class: bool, access: Access, arguments: &[Node]) {
        let Receiver::Of(owner, side) = self.context.definee.clone() else { return };
        let side = if is_of_class { Side::Singleton } else { side };
        for name in Vec::from_iter(arguments.iter().map(|it| self.name(*it))) {
            let key = name.as_ref().map(|name| side.key(&owner, name));
            let Some(own) = key.and_then(|key| self.walker.module.definitions.get_mut(&key)) else {
                // An inherited method may be made public, or a function of the module.
                if matches!(access, Access::Public | Access::ModuleFunction) {
                    let unknown =
                        Definition { kind: Kind::Function, is_opaque: true, ..Definition::default() };
                    match name {
                        Some(name) => {
                            self.define_method(&Receiver::Of(owner.clone(), side), &name, unknown, access)
                        }
                        None => self.open_owner(),
                    }
                }
                continue;
            };
            let function = Definition { is_public: true, visibility: Default::default(), ..own.clone() };
            access.apply(own);
            if let Some(name) = name.filter(|_| access == Access::ModuleFunction) {
                self.walker.define(Side::Singleton.key(&owner, &name), function);
            }
        }
    }

    /// A class is an instance of the modules that extend it.
    fn mix_in(&mut self, how: &str, arguments: &[Node]) {
        let extends = how == "extend" || matches!(self.context.definee, Receiver::Of(_, Side::Singleton));
        for argument in arguments.iter().rev() {
            let mut module = match argument.kind() {
                "constant" | "scope_resolution" => self.constant(*argument),
                "self" => self.own_value(),
                _ => Reference::UNKNOWN,
            };
            // Its ancestors cannot be asked for the name of one of them.
            if let Root::Here(nesting) = &mut module.root {
                nesting.push(' ');
            }
            let promise = match extends {
                true => Some(format!("extend {}", self.walker.excerpt(*argument))),
                false => {
                    module.last_member().filter(|_| how == "prepend").map(|name| format!("prepend {name}"))
                }
            };
            if let Some(owner) = self.owner() {
                owner.promises.extend(promise);
                owner.bases.push(if extends { module.then(Step::Instance) } else { module });
            }
        }
    }

    pub(super) fn const_set(&mut self, arguments: &[Node]) {
        let Receiver::Of(owner, _) = &self.context.definee else { return };
        let name = arguments.first().and_then(|name| self.name(*name));
        let constant = Definition { is_public: name.is_some(), ..Definition::default() };
        self.walker.define(Side::Singleton.key(owner, name.as_deref().unwrap_or(CONST_MISSING)), constant);
    }
}
