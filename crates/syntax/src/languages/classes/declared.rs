//! The names that must differ within a file, a type, a list or a block.

use super::define::{Written, bases, modifiers, parameter_name, parameters, type_parameters};
use super::{Dialect, join, split, with_arity};
use crate::declared::{Declared, text};
use crate::extract::walker::{child, children, children_of, field, first};
use crate::suite::outline::is_among;
use crate::tree::Node;

pub const TYPES: &str = "class_declaration interface_declaration enum_declaration record_declaration \
    annotation_type_declaration struct_declaration delegate_declaration union_declaration";
/// The nodes that have variables of their own.
const BLOCKS: &str = "block constructor_body switch_block switch_body for_statement enhanced_for_statement \
    foreach_statement";

pub fn declared_in(dialect: &dyn Dialect, source: &str, scope: Node) -> Vec<Declared> {
    let file = File { source, is_erased: !dialect.library().has_nested_namespaces };
    let named = |nodes: Vec<Node>, space| {
        Vec::from_iter(nodes.into_iter().map(|own| Declared::at(source, own, space)))
    };
    let keys = |name| children(scope).into_iter().filter_map(|own| field(own, name)).collect();
    let mut declared = match scope.kind() {
        "program" | "compilation_unit" => file.top(scope, ""),
        kind if is_among(TYPES, kind) && !file.has(scope, "partial") => file.members(scope, ""),
        "object_creation_expression" | "enum_constant" => file.members(scope, ""),
        "formal_parameters" | "parameter_list" | "bracketed_parameter_list" => {
            named(parameters(scope).into_iter().map(|own| own.name).collect(), "parameter")
        }
        "inferred_parameters" => named(children(scope), "parameter"),
        "type_parameters" | "type_parameter_list" => {
            named(children(scope).into_iter().filter_map(parameter_name).collect(), "type parameter")
        }
        "argument_list" | "attribute_argument_list" => {
            let passed = children(scope).into_iter().filter(|own| own.kind().ends_with("argument"));
            named(passed.filter_map(|own| field(own, "name")).collect(), "argument")
        }
        "annotation_argument_list" => named(keys("key"), "argument"),
        "initializer_expression"
            if scope.parent().is_some_and(|own| own.kind().contains("object_creation")) =>
        {
            let set = children(scope).into_iter().filter(|own| own.kind() == "assignment_expression");
            named(
                set.filter_map(|own| field(own, "left")).filter(|own| own.kind() == "identifier").collect(),
                "field",
            )
        }
        kind if is_among(BLOCKS, kind) => file.variables(scope),
        _ => Vec::new(),
    };
    declared.extend(file.labels(scope));
    if is_among(TYPES, scope.kind()) {
        declared.extend(bases(scope).into_iter().map(|own| Declared::named(&file.spelled(own), own, "base")));
    }
    declared.retain(|own| own.name != "_");
    declared
}

#[derive(Clone, Copy)]
struct File<'s> {
    source: &'s str,
    /// Java's rules hold: type arguments tell nothing apart, and each kind of member has names of its own.
    is_erased: bool,
}

impl File<'_> {
    fn spelled(self, node: Node) -> String {
        let is_token = |own: &Node| own.child_count() == 0 && !own.is_extra();
        node.descendants().filter(is_token).map(|own| text(self.source, own)).collect()
    }

    fn field(self, node: Node, name: &str) -> String {
        field(node, name).map(|own| self.spelled(own)).unwrap_or_default()
    }

    fn has(self, node: Node, modifier: &str) -> bool {
        modifiers(node).into_iter().any(|own| text(self.source, own) == modifier)
    }

    fn type_name(self, node: Node) -> String {
        with_arity(&self.field(node, "name"), if self.is_erased { 0 } else { type_parameters(node).len() })
    }

    /// The imports and the types in a file or a namespace, with the members of those that have several parts.
    fn top(self, scope: Node, namespace: &str) -> Vec<Declared> {
        let (mut declared, mut namespace) = (Vec::new(), namespace.to_owned());
        for node in children(scope) {
            let import = |name: &str, target: Option<String>| Declared {
                value: target,
                ..Declared::named(name, node, "import")
            };
            match node.kind() {
                "package_declaration" => {
                    namespace = children(node).pop().map(|own| self.spelled(own)).unwrap_or_default()
                }
                "import_declaration" if child(node, "static").or(child(node, "asterisk")).is_none() => {
                    let full = first(node).map(|own| self.spelled(own)).unwrap_or_default();
                    declared.push(import(split(&full).1, Some(full.clone())));
                }
                "using_directive" if field(node, "name").is_some() => {
                    let is_shared = child(node, "global").is_some();
                    // Each block of a namespace has aliases of its own.
                    let value = scope
                        .parent()
                        .is_some_and(|own| own.kind() == "namespace_declaration")
                        .then(String::new);
                    declared.push(Declared {
                        is_shared,
                        ..import(&join(&namespace, &self.field(node, "name")), value)
                    });
                }
                "namespace_declaration" | "file_scoped_namespace_declaration" => {
                    let inner = join(&namespace, &self.field(node, "name"));
                    declared.extend(self.top(field(node, "body").unwrap_or(node), &inner));
                }
                kind if is_among(TYPES, kind) => {
                    let (name, is_shared) = (self.type_name(node), !self.has(node, "file"));
                    declared.extend(self.is_erased.then(|| import(&name, Some(join(&namespace, &name)))));
                    let own = self.named_type(node, &namespace, "type");
                    declared.extend(own.into_iter().map(|own| Declared { is_shared, ..own }));
                }
                _ => {}
            }
        }
        declared
    }

    /// A type, with its members if other parts of it may have more.
    fn named_type(self, node: Node, outer: &str, space: &'static str) -> Vec<Declared> {
        let (name, is_partial) = (join(outer, &self.type_name(node)), self.has(node, "partial"));
        let place = field(node, "name").unwrap_or(node);
        let own = Declared {
            value: is_partial.then(|| "partial".to_owned()),
            ..Declared::named(&name, place, space)
        };
        [vec![own], if is_partial { self.members(node, &name) } else { Vec::new() }].concat()
    }

    fn members(self, of: Node, owner: &str) -> Vec<Declared> {
        let body = field(of, "body").or(child(of, "class_body")).map(children).unwrap_or_default();
        let all = body
            .into_iter()
            .flat_map(|own| if own.kind() == "enum_body_declarations" { children(own) } else { vec![own] });
        let space = |own| if self.is_erased { own } else { "member" };
        let mut declared = Vec::new();
        for node in all {
            let explicit =
                child(node, "explicit_interface_specifier").map(|own| self.spelled(own)).unwrap_or_default();
            let named = |name: Node, space| {
                Declared::named(&join(owner, &(explicit.clone() + &self.spelled(name))), name, space)
            };
            match node.kind() {
                kind if is_among(TYPES, kind) => declared.extend(self.named_type(node, owner, space("type"))),
                // It is declared once, and implemented once.
                _ if self.has(node, "partial") => {}
                "field_declaration" | "constant_declaration" | "event_field_declaration" => {
                    declared.extend(declarators(node).into_iter().map(|name| named(name, space("field"))))
                }
                "enum_constant"
                | "enum_member_declaration"
                | "property_declaration"
                | "event_declaration" => {
                    declared.extend(field(node, "name").map(|name| named(name, space("field"))));
                    let value = field(node, "value").filter(|_| node.kind() == "enum_member_declaration");
                    declared.extend(
                        value.filter(|it| it.kind() == "integer_literal").map(|it| named(it, "enum value")),
                    )
                }
                "annotation_type_element_declaration" => {
                    declared.extend(field(node, "name").map(|name| named(name, "method")))
                }
                "method_declaration"
                | "constructor_declaration"
                | "indexer_declaration"
                | "operator_declaration" => {
                    let name = join(owner, &(explicit.clone() + &self.signature(node)));
                    declared.push(Declared::named(&name, field(node, "name").unwrap_or(node), "method"));
                    let name = field(node, "name")
                        .filter(|_| !self.is_erased && node.kind() == "method_declaration");
                    declared.extend(
                        name.map(|name| Declared {
                            value: Some("method".to_owned()),
                            ..named(name, "member")
                        }),
                    );
                }
                _ => {}
            }
        }
        declared
    }

    /// What tells a method from its overloads: `add(int, List)`.
    fn signature(self, method: Node) -> String {
        let taken = field(method, "parameters").map(parameters).unwrap_or_default();
        let types = Vec::from_iter(taken.iter().map(|own| self.parameter_type(method, own)));
        let name = match method.kind() {
            "indexer_declaration" => "this".to_owned(),
            "operator_declaration" if child(method, "checked").is_some() => {
                format!("checked {}", self.field(method, "operator"))
            }
            "operator_declaration" => self.field(method, "operator"),
            "constructor_declaration" if self.has(method, "static") => "static".to_owned(),
            // A Java method may be named like its class.
            "constructor_declaration" => format!("new {}", self.field(method, "name")),
            _ => self.type_name(method),
        };
        format!("{name}({})", types.join(", "))
    }

    fn parameter_type(self, method: Node, own: &Written) -> String {
        let mut spelled = own.of.map(|of| self.spelled(of)).unwrap_or_default();
        if !self.is_erased {
            let is_by_reference =
                own.node.is_some_and(|node| ["ref", "out", "in"].iter().any(|it| self.has(node, it)));
            return format!(
                "{}{}",
                if is_by_reference { "ref " } else { "" },
                spelled.replace("string?", "string")
            );
        }
        if let Some((start, end)) = spelled.find('<').zip(spelled.rfind('>')) {
            spelled.replace_range(start..=end, "");
        }
        let full = spelled.trim_end_matches(['[', ']']);
        let (package, _) = split(full);
        if package == "java.lang"
            || [full, &format!("{package}.*")].iter().any(|it| self.source.contains(&format!("import {it};")))
        {
            spelled = split(&spelled).1.to_owned();
        }
        // A type parameter counts as its bound.
        let (element, brackets) = spelled.split_at(spelled.find('[').unwrap_or(spelled.len()));
        let is_it =
            |declared: &Node| parameter_name(*declared).is_some_and(|name| self.spelled(name) == element);
        let bound = type_parameters(method).into_iter().find(is_it).map(|declared| {
            child(declared, "type_bound")
                .and_then(first)
                .map_or("Object".to_owned(), |bound| self.spelled(bound))
        });
        let dimensions = own.node.map(|node| self.field(node, "dimensions")).unwrap_or_default();
        [bound.as_deref().unwrap_or(element), brackets, &dimensions, if own.is_rest { "[]" } else { "" }]
            .concat()
    }

    /// The variables of a block, after those around it that have one of their names.
    fn variables(self, block: Node) -> Vec<Declared> {
        let own = variables(block);
        let names = std::collections::BTreeSet::from_iter(own.iter().map(|name| text(self.source, *name)));
        let mut outer = Vec::new();
        for around in std::iter::successors(block.parent(), Node::parent).take_while(|_| !own.is_empty()) {
            // In Java a variable is in scope from its declaration on.
            outer.extend(
                variables(around)
                    .into_iter()
                    .filter(|name| !self.is_erased || name.start_byte() < block.start_byte()),
            );
            if let Some(list) = field(around, "parameters") {
                outer.extend(parameters(list).into_iter().map(|own| own.name));
            }
            if field(around, "parameters").is_some()
                || is_among("class_body anonymous_method_expression", around.kind())
            {
                break;
            }
        }
        // Those around it are compared with one another in their own scope.
        let outer = outer.into_iter().filter(|name| names.contains(text(self.source, *name)));
        let outer = outer.map(|name| Declared {
            value: Some(String::new()),
            ..Declared::at(self.source, name, "variable")
        });
        outer.chain(own.iter().map(|name| Declared::at(self.source, *name, "variable"))).collect()
    }

    /// The constants after `case`, and `default`.
    fn labels(self, scope: Node) -> Vec<Declared> {
        let cases = match scope.kind() {
            "switch_expression" if self.is_erased => children_of(scope, "body")
                .into_iter()
                .flat_map(children)
                .filter(|own| own.kind() == "switch_label")
                .collect(),
            "switch_expression" => {
                children(scope).into_iter().filter(|own| own.kind() == "switch_expression_arm").collect()
            }
            "switch_body" => children(scope),
            _ => Vec::new(),
        };
        let mut declared = Vec::new();
        for case in
            cases.into_iter().filter(|own| child(*own, "when_clause").or(child(*own, "guard")).is_none())
        {
            let values = children(case).into_iter().take(if self.is_erased { usize::MAX } else { 1 });
            let values = child(case, "default").map_or(Vec::from_iter(values), |word| vec![word]);
            let written = |own: Node| String::from_iter(text(self.source, own).split('\n').map(str::trim));
            declared.extend(values.into_iter().map(|own| Declared::named(&written(own), own, "case")));
        }
        declared
    }
}

/// The names of the fields or variables that a declaration lists.
pub fn declarators(node: Node) -> Vec<Node> {
    let list = children(child(node, "variable_declaration").unwrap_or(node)).into_iter();
    list.filter(|own| own.kind() == "variable_declarator").filter_map(|own| field(own, "name")).collect()
}

/// The names that are declared directly in `block`.
fn variables(block: Node) -> Vec<Node> {
    let statements = match block.kind() {
        "enhanced_for_statement" => return Vec::from_iter(field(block, "name")),
        "foreach_statement" => return Vec::from_iter(field(block, "type").and(field(block, "left"))),
        "switch_block" | "switch_body" => children(block).into_iter().flat_map(children).collect(),
        kind if is_among(BLOCKS, kind) => children(block),
        _ => Vec::new(),
    };
    let names = |own| match Node::kind(&own) {
        "local_variable_declaration" | "local_declaration_statement" | "variable_declaration" => {
            declarators(own)
        }
        "local_function_statement" => Vec::from_iter(field(own, "name")),
        _ => Vec::new(),
    };
    statements.into_iter().flat_map(names).collect()
}
