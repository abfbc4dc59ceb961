//! The names that must differ in a scope.
//!
//! Declarations that merge have the same [`Declared::value`], which says how.

use super::names::{bound, declaration, declared, is_field, statements};
use crate::declared::{Declared, text};
use crate::extract::walker::{child, children, children_of, field, first};
use crate::tree::Node;

pub fn in_scope(source: &str, scope: Node, is_typed: bool) -> Vec<Declared> {
    let mut list = List { source, is_typed, found: Vec::new() };
    match scope.kind() {
        "formal_parameters" => bound(scope).into_iter().for_each(|name| list.add(name, "parameter", None)),
        "type_parameters" => list.add_all(scope, "type parameter"),
        "jsx_opening_element" => list.add_all(scope, "attribute"),
        "class_body" | "interface_body" | "object_type" | "object" => {
            children(scope).into_iter().for_each(|member| list.member(member, scope))
        }
        _ if let Some(statements) = statements(scope) => {
            list.parameters(scope);
            for statement in statements {
                list.statement(declaration(statement));
                list.exports(statement);
            }
        }
        _ => {}
    }
    list.found
}

struct List<'s> {
    source: &'s str,
    is_typed: bool,
    found: Vec<Declared>,
}

impl<'s> List<'s> {
    fn text(&self, node: Node) -> &'s str {
        text(self.source, node)
    }

    /// A name or a key without its quotes. `None` for one that may differ each time that it is computed.
    fn key(&self, key: Node) -> Option<&'s str> {
        let is_fixed = |part: Node| {
            !part.is_named()
                || part.kind().ends_with("identifier")
                || matches!(part.kind(), "member_expression" | "string")
        };
        match key.kind() {
            "string" => self.text(key).get(1..key.byte_range().len() - 1),
            "computed_property_name" => first(key)?.descendants().all(is_fixed).then(|| self.text(key)),
            _ => Some(self.text(key)),
        }
    }

    fn add_named(&mut self, name: &str, node: Node, space: &'static str, merging: Option<&str>) {
        self.found.push(Declared { value: merging.map(str::to_owned), ..Declared::named(name, node, space) });
    }

    fn add(&mut self, name: Node, space: &'static str, merging: Option<&str>) {
        self.key(name).into_iter().for_each(|key| self.add_named(key, name, space, merging));
    }

    fn add_all(&mut self, list: Node, space: &'static str) {
        let names = children(list).into_iter().filter_map(|item| field(item, "name"));
        names.for_each(|name| self.add(name, space, None));
    }

    /// Only `var` may declare a parameter again in the body.
    fn parameters(&mut self, body: Node) {
        let owner = body.parent().filter(|_| body.field_name() == Some("body"));
        let list = owner.and_then(|owner| field(owner, "parameters").or(field(owner, "parameter")));
        list.into_iter().flat_map(bound).for_each(|name| self.add(name, "name", Some("var")));
    }

    fn statement(&mut self, node: Node) {
        for name in declared(node) {
            let is_marked = |part: Node| child(part, "type").is_some();
            let listed = name.parent().filter(|item| item.kind() == "import_specifier");
            let spaces: &[_] = match node.kind() {
                "lexical_declaration" | "function_declaration" => &[("name", None)],
                "variable_declaration" => &[("name", Some("var"))],
                "class_declaration" => &[("name", None), ("type", Some("interface"))],
                "interface_declaration" => &[("type", Some("interface"))],
                "type_alias_declaration" => &[("type", None)],
                "enum_declaration" => &[("name", Some("enum")), ("type", Some("enum"))],
                "import_statement" if listed.is_some_and(|item| is_marked(node) || is_marked(item)) => {
                    &[("import", None), ("type", Some("import"))]
                }
                // A default may be a value, of which only the type is wanted.
                "import_statement" if is_marked(node) => &[("import", None)],
                // It may be only a value, beside which a type can have its name.
                "import_statement" | "import_alias" => &[("import", None), ("name", Some("import"))],
                // Overloads and namespaces merge.
                _ => &[],
            };
            spaces.iter().for_each(|(space, merging)| self.add(name, space, *merging));
        }
        if node.kind() == "enum_declaration" {
            self.enum_members(node);
        }
    }

    /// Enums of one name merge, if their members differ and only one of them counts from zero.
    fn enum_members(&mut self, node: Node) {
        let (Some(name), members) = (field(node, "name"), children_of(node, "body")) else { return };
        if members.first().is_some_and(|member| field(*member, "value").is_none()) {
            self.add(name, "enum", None);
        }
        for member in members {
            let Some(key) = field(member, "name").and_then(|key| self.key(key)) else { continue };
            self.add_named(&format!("{}.{key}", self.text(name)), member, "member", None);
            if let Some(value) = field(member, "value").filter(|it| matches!(it.kind(), "number" | "string"))
            {
                let shown = format!("{} = {}", self.text(name), self.text(value).replace('\'', "\""));
                self.add_named(&shown, value, "enum value", None);
            }
        }
    }

    fn exports(&mut self, statement: Node) {
        if statement.kind() == "expression_statement" {
            return first(statement).into_iter().for_each(|value| self.assigned_function(value));
        }
        if statement.kind() != "export_statement" {
            return;
        }
        let node = declaration(statement);
        let is_type = |node: Node| {
            node.kind() == "interface_declaration"
                || node.kind() == "type_alias_declaration"
                || child(node, "type").is_some()
        };
        let space = |is_type: bool| if is_type { "exported type" } else { "export" };
        if child(statement, "default").or(child(statement, "=")).is_some() {
            let value = field(node, "value").unwrap_or(node);
            if value.kind() != "function_signature" && !is_type(node) {
                self.add_named("default", statement, "export", None);
            }
        } else if node.kind() != "namespace_declaration" {
            // Two declarations clash, or merge, whether or not they are exported.
            declared(node)
                .into_iter()
                .for_each(|name| self.add(name, space(is_type(node)), Some("declared")));
        }
        let listed = child(statement, "export_clause").map(children).unwrap_or_default();
        for item in listed.into_iter().chain([statement]) {
            let name = field(item, "alias").or(field(item, "name"));
            name.into_iter()
                .for_each(|name| self.add(name, space(is_type(statement) || is_type(item)), None));
        }
    }

    /// CommonJS and prototypes define a function by assigning it.
    fn assigned_function(&mut self, node: Node) {
        let Some((left, right)) = field(node, "left").zip(field(node, "right")) else { return };
        let target = self.text(left).trim_start_matches("module.");
        let is_at_top = node.parent().and_then(|it| it.parent()).is_some_and(|it| it.kind() == "program");
        if is_at_top
            && (node.kind(), left.kind()) == ("assignment_expression", "member_expression")
            && matches!(right.kind(), "function_expression" | "arrow_function" | "class")
            && (target.starts_with("exports.") || target.contains(".prototype."))
        {
            self.add_named(target, left, "name", None);
        }
    }

    fn member(&mut self, node: Node, scope: Node) {
        let name = field(node, "name").or(field(node, "key"));
        let name = name.or((node.kind() == "shorthand_property_identifier").then_some(node));
        let Some((name, key)) = name.and_then(|name| Some((name, self.key(name)?))) else { return };
        let key = if child(node, "static").is_some() { format!("static {key}") } else { key.to_owned() };
        let space = if scope.kind() == "object" { "key" } else { "member" };
        match node.kind() {
            "index_signature" => {}
            _ if let Some(word) = child(node, "get").or(child(node, "set")) => {
                self.add_named(&key, name, space, Some("accessor"));
                self.add_named(&key, name, if word.kind() == "get" { "getter" } else { "setter" }, None);
            }
            "method_signature" if scope.kind() == "class_body" => {}
            "method_signature" => self.add_named(&key, name, space, Some("overload")),
            // JavaScript allows `f = this.f.bind(this)` beside the method.
            "field_definition" if !self.is_typed => self.add_named(&key, name, "field", None),
            _ => self.add_named(&key, name, space, None),
        }
        for parameter in children_of(node, "parameters").into_iter().filter(|it| is_field(*it)) {
            bound(parameter).into_iter().for_each(|name| self.add(name, space, None));
        }
    }
}
