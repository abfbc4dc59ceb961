//! Ruby's calls, with their arguments and blocks.

use crate::tree::Node;

use super::super::lookup::Side;
use super::super::vocabulary::{EVALUATORS, PATCHERS};
use super::super::{CLASS, is_constant};
use super::{Context, Reader, Receiver, heredocs};
use crate::extract::walker::{Local, child, children_of, field};
use crate::model::{Argument, Call, Form, Reference, Step, words};
use crate::suite::outline::is_among;

impl Reader<'_> {
    pub(super) fn call(&mut self, node: Node) -> Reference {
        let (receiver, list) = (field(node, "receiver"), field(node, "arguments"));
        let name = match node.kind() {
            "super" => "super".to_owned(),
            _ => field(node, "method").map_or("call".to_owned(), |name| self.walker.text(name)),
        };
        let arguments = children_of(node, "arguments");
        let mut call = self.arguments(&arguments);
        let callee = match (receiver, &self.context.method) {
            (None, Some((method, passed))) if name == "super" => {
                call = if list.is_some() { call } else { passed.clone() };
                self.own_value().then(Step::Inherited(method.clone()))
            }
            (None, None) if name == "super" => Reference::UNKNOWN,
            // The grammar takes `flags&mask` for a call with a block.
            (None, _)
                if self.walker.local(&name).is_some() && list.is_some_and(|it| child(it, "(").is_none()) =>
            {
                Reference::UNKNOWN
            }
            _ => self.callee(receiver, &name),
        };
        self.walker.record(node, callee.clone(), Form::Call(call));
        self.read_all(list);
        if receiver.is_none_or(|it| it.kind() == "self") {
            self.note_kernel_call(node, &name, &arguments);
        }
        self.note_definitions(node, &name, &arguments);
        if let Some(block) = field(node, "block") {
            let described = arguments.first().filter(|it| {
                is_among("describe context", &name) && matches!(it.kind(), "constant" | "scope_resolution")
            });
            let described = described.map(|class| self.constant(*class));
            self.inside(self.block_context(node, &name), true, |reader| {
                described
                    .into_iter()
                    .for_each(|class| reader.walker.bind("described_class".to_owned(), Local::of(class)));
                reader.block(block, reader.context.clone());
            });
        }
        self.read_all(heredocs(node));
        let is_class =
            |name| self.walker.module.definitions.get(name).is_some_and(|it| it.promises.contains(CLASS));
        match &self.context.receiver {
            Receiver::Of(owner, Side::Instance) if callee == self.own_member("class") && is_class(owner) => {
                Reference::TOP.member(owner)
            }
            _ => callee.then(Step::Call),
        }
    }

    fn callee(&mut self, receiver: Option<Node>, name: &str) -> Reference {
        match receiver.filter(|it| it.kind() != "self") {
            // `Integer(text)` is no use of the class.
            None if is_constant(name) => Reference::UNKNOWN,
            None => self.own_member(name),
            Some(receiver) => {
                let value = self.read(receiver);
                // Unlike `a.b`, `self.class.b` may be meant for an heir.
                let is_own_class = self.walker.excerpt(receiver) == "self.class";
                match name {
                    _ if is_constant(name) => Reference::UNKNOWN,
                    _ if is_own_class => value.then(Step::Field(name.to_owned())),
                    _ => value.member(name),
                }
            }
        }
    }

    /// `target` is the `a.b` of `a.b = c`.
    pub(super) fn setter_call(&mut self, target: Node) {
        let name = format!("{}=", self.walker.field_text(target, "method"));
        let callee = self.callee(field(target, "receiver"), &name);
        let call = Call { arguments: vec![Argument::default()], ..Call::default() };
        self.walker.record(target, callee, Form::Call(call));
    }

    fn arguments(&self, items: &[Node]) -> Call {
        let mut call = Call::default();
        for item in items {
            match (item.kind(), field(*item, "key")) {
                ("block_argument", _) => {}
                ("pair", Some(key)) => {
                    let written = (key.kind() == "hash_key_symbol").then(|| self.walker.text(key));
                    let keyword = written.or_else(|| self.name(key));
                    call.is_spread |= keyword.is_none();
                    let value = field(*item, "value").unwrap_or(key);
                    call.arguments.extend(keyword.map(|keyword| self.walker.keyed(keyword, value)));
                }
                ("splat_argument" | "hash_splat_argument" | "forward_argument", _) => call.is_spread = true,
                _ => call.arguments.push(self.walker.argument(*item)),
            }
        }
        call
    }

    fn note_kernel_call(&mut self, node: Node, name: &str, arguments: &[Node]) {
        let path = arguments.last().and_then(|path| self.name(*path));
        let specifier = match (name, path, arguments.first()) {
            ("require_relative", Some(path), _) => format!("./{path}"),
            // A path with dots starts at the working directory.
            ("require" | "autoload", Some(path), _) if path.starts_with(char::is_lowercase) => path,
            ("raise" | "fail", _, Some(raised)) => {
                let class = self.walker.excerpt(field(*raised, "receiver").unwrap_or(*raised));
                let name = words(&class).last().filter(|name| is_constant(&class) && is_constant(name));
                return self.walker.exits.raises.extend(name.map(str::to_owned));
            }
            _ => return,
        };
        self.walker.record(node, Reference::import(&specifier), Form::Mention);
    }

    /// Takes note of a call that gives some object more methods.
    fn note_definitions(&mut self, node: Node, name: &str, arguments: &[Node]) {
        let receiver = field(node, "receiver").filter(|it| it.kind() != "self");
        let is_dispatch = name.contains("send")
            && arguments.first().and_then(|it| self.name(*it)).is_none_or(|sent| !is_among(PATCHERS, &sent));
        let patches = (is_among(PATCHERS, name) && !is_dispatch) || is_among(EVALUATORS, name);
        match receiver {
            None if self.is_macro_place() => self.macro_call(node, name, arguments),
            None if name == "const_set" => self.const_set(arguments),
            None if patches && !name.starts_with("instance_") => self.open_owner(),
            Some(object) if patches => self.forget(object),
            _ => {}
        }
    }

    /// `object` has got methods that are not recorded.
    pub(super) fn forget(&mut self, object: Node) {
        let text = self.walker.excerpt(object);
        match self.walker.local(&text) {
            Some(_) => self.walker.assign(&text, Local::UNKNOWN),
            None if is_among("self self.class singleton_class", &text) => self.open_owner(),
            None if text.starts_with('@') => self.assign(object, Reference::UNKNOWN),
            None => {}
        }
    }

    /// A block keeps its `self`, unless it looks like the body of a DSL.
    fn block_context(&self, call: Node, name: &str) -> Context {
        let takes_values = field(call, "block").and_then(|block| field(block, "parameters")).is_some();
        let keeps_self = match field(call, "receiver") {
            _ if is_among(EVALUATORS, name) || is_among("define_method define_singleton_method", name) => {
                false
            }
            Some(receiver) if matches!(receiver.kind(), "constant" | "scope_resolution") => takes_values,
            Some(_) => true,
            None => {
                is_among("loop catch", name)
                    || (self.context.method.is_some() && !is_among("lambda proc", name))
            }
        };
        let statements = field(call, "block").map(|block| children_of(block, "body")).unwrap_or_default();
        match keeps_self && statements.iter().all(|it| it.kind() != "method") {
            true => self.context.clone(),
            false => {
                Context { receiver: Receiver::Unknown, definee: Receiver::Unknown, ..self.context.clone() }
            }
        }
    }
}
