//! Go's names that may be declared only once, and those that must be used.

use std::collections::{HashMap, HashSet};

use super::extract::import_name;
use crate::codebase::Codebase;
use crate::declared::{Declared, text};
use crate::extract::walker::{children, children_of, field, fields, first};
use crate::model::words;
use crate::packages::folder_of;
use crate::tree::Node;

/// A file whose name ends with one of these is built only for that system or processor.
const PLATFORMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris \
    wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm";

/// The folder, the package's name, and the platforms in the file's name. Go ignores some files.
pub fn namespace(code: &Codebase, path: &str) -> Option<String> {
    let (folder, source) = (folder_of(path), code.text(path).ok()?);
    let name = &path[folder.len()..];
    let is_ignored = name.starts_with(['_', '.'])
        || folder.split('/').any(|part| part == "testdata")
        || words(constraint(&source)).any(|word| word == "ignore");
    let package = source.lines().find_map(|line| words(line.strip_prefix("package ")?).next())?;
    let is_platform = |part: &&str| PLATFORMS.split(' ').any(|platform| platform == *part);
    let platforms = Vec::from_iter(name.split(['_', '.']).skip(1).filter(is_platform));
    (!is_ignored).then(|| format!("{folder} {package} {}", platforms.join(" ")))
}

fn constraint(source: &str) -> &str {
    let mut head = source.lines().take_while(|line| !line.starts_with("package "));
    head.find_map(|line| line.strip_prefix("//go:build").or(line.strip_prefix("// +build")))
        .unwrap_or("")
        .trim()
}

pub fn declared_in(source: &str, scope: Node) -> Vec<Declared> {
    let names = |space| {
        let names = children(scope).into_iter().flat_map(|member| fields(member, "name"));
        Vec::from_iter(names.map(|name| Declared::at(source, name, space)))
    };
    let mut declared = match scope.kind() {
        "source_file" => package_level(source, scope),
        "statement_list" => locals(source, scope),
        "field_declaration_list" => names("field"),
        "interface_type" => names("method"),
        "parameter_list" => names("parameter"),
        "literal_value" => {
            let keyed = children(scope).into_iter().filter(|element| element.kind() == "keyed_element");
            let keys = keyed.filter_map(|element| first(first(element)?)).filter(is_constant);
            keys.map(|key| Declared::at(source, key, "key")).collect()
        }
        "expression_switch_statement" | "type_switch_statement" => {
            let cases = children(scope).into_iter().filter(|part| part.kind().ends_with("_case"));
            let labels = cases.flat_map(|case| {
                [
                    Vec::from_iter(children_of(case, "value").into_iter().filter(is_constant)),
                    fields(case, "type"),
                ]
            });
            labels.flatten().map(|label| Declared::at(source, label, "case")).collect()
        }
        _ => Vec::new(),
    };
    declared.retain(|own| own.name != "_");
    declared
}

fn is_constant(node: &Node) -> bool {
    matches!(node.kind(), "identifier" | "selector_expression")
        || ["string_literal", "int_literal", "rune_literal"].iter().any(|kind| node.kind().ends_with(kind))
}

/// The parts of a `var`, `const`, `type` or `import`, with or without brackets.
fn specs(declaration: Node) -> Vec<Node> {
    let flat = |part| if Node::kind(&part).ends_with("_list") { children(part) } else { vec![part] };
    children(declaration).into_iter().flat_map(flat).collect()
}

fn declared_names(statement: Node) -> Vec<Node> {
    match statement.kind() {
        "var_declaration" | "const_declaration" | "type_declaration" => {
            specs(statement).into_iter().flat_map(|spec| fields(spec, "name")).collect()
        }
        "short_var_declaration" => children_of(statement, "left"),
        _ => Vec::new(),
    }
}

fn imports(source: &str, file: Node) -> Vec<Declared> {
    let declarations = children(file).into_iter().filter(|part| part.kind() == "import_declaration");
    let import = |spec| Declared::named(import_name(source, spec), spec, "name");
    declarations.flat_map(specs).map(import).filter(|own| own.name != "." && own.name != "_").collect()
}

fn package_level(source: &str, file: Node) -> Vec<Declared> {
    let mut shared = Vec::new();
    for part in children(file) {
        shared.extend(declared_names(part).into_iter().map(|name| Declared::at(source, name, "name")));
        if part.kind() == "type_declaration" {
            shared.extend(specs(part).into_iter().flat_map(|spec| fields_as_methods(source, spec)));
        }
        let Some(name) = field(part, "name") else { continue };
        let receiver = children_of(part, "receiver").first().and_then(|receiver| field(*receiver, "type"));
        shared.extend(
            match (receiver.and_then(|written| words(text(source, written)).next()), text(source, name)) {
                (Some(owner), own) => Some(Declared::named(&format!("{owner}.{own}"), name, "method")),
                (None, "init") => None,
                (None, own) => Some(Declared::named(own, name, "name")),
            },
        );
    }
    let condition = constraint(source);
    let share = |own| Declared { is_shared: true, condition: condition.to_owned(), ..own };
    imports(source, file).into_iter().chain(shared.into_iter().map(share)).collect()
}

/// A method cannot have the name of a field. The fields are compared with one another in their own list.
fn fields_as_methods(source: &str, spec: Node) -> Vec<Declared> {
    let Some((owner, list)) =
        field(spec, "name").zip(field(spec, "type").filter(|it| it.kind() == "struct_type").and_then(first))
    else {
        return Vec::new();
    };
    let as_method = |name| Declared {
        value: Some(String::new()),
        ..Declared::named(&format!("{}.{}", text(source, owner), text(source, name)), name, "method")
    };
    children(list).into_iter().flat_map(|member| fields(member, "name")).map(as_method).collect()
}

/// `:=` may repeat names as long as one of them is new.
fn locals(source: &str, list: Node) -> Vec<Declared> {
    let (mut declared, mut known) = (Vec::new(), HashSet::from(["_"]));
    for statement in children(list) {
        let mut names = declared_names(statement);
        let is_new = |name: &Node| !known.contains(text(source, *name));
        if statement.kind() == "short_var_declaration" && names.iter().any(is_new) {
            names.retain(is_new);
        }
        known.extend(names.iter().map(|name| text(source, *name)));
        declared.extend(names.into_iter().map(|name| Declared::at(source, name, "variable")));
    }
    declared
}

/// The imports and local variables that nothing else in their file or function names.
pub fn unused(source: &str, file: Node) -> Vec<Declared> {
    let (mut unused, mut in_file) = (Vec::new(), HashSet::new());
    for part in children(file).into_iter().filter(|part| part.kind() != "import_declaration") {
        let (mut counts, mut variables, mut open) = (HashMap::new(), Vec::new(), vec![part]);
        while let Some(node) = open.pop() {
            match node.kind() {
                "identifier" | "package_identifier" => *counts.entry(text(source, node)).or_insert(0) += 1,
                "short_var_declaration" | "var_declaration" if node != part => {
                    variables.extend(declared_names(node))
                }
                _ => {}
            }
            open.extend(children(node));
        }
        let variables = variables.into_iter().map(|name| Declared::at(source, name, "variable"));
        unused.extend(variables.filter(|own| own.name != "_" && counts.get(own.name.as_str()) == Some(&1)));
        in_file.extend(counts.into_keys().filter(|_| part.kind() != "package_clause"));
    }
    let idle = imports(source, file).into_iter().filter(|own| !in_file.contains(own.name.as_str()));
    unused.extend(idle.map(|own| Declared { space: "import", ..own }));
    unused
}
