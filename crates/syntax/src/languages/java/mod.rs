//! Java.

mod extract;
mod library;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::tree::Node;
use sameworld_base::Result;

use super::classes::{self, Basic, Dialect, Library, Want, members, scope, suite};
use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::Speller;
use crate::extract::walker::{Walker, children, field};
use crate::language::{Language, Spec};
use crate::model::Plain::{Fraction, Integer, Text, Truth};
use crate::model::{Definition, Kind, Plain, Reference, Step, Visibility};
use crate::packages::folder_of;
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target};
use crate::suite::outline::{Block, Item, is_among};
use crate::suite::{Newcomer, Place, TestRules};

const SPEC: Spec = Spec {
    endings: &["java"],
    features: classes::FEATURES,
    literals: &[
        ("decimal_integer_literal", Integer),
        ("hex_integer_literal", Integer),
        ("decimal_floating_point_literal", Fraction),
        ("string_literal", Text),
        ("true", Truth),
        ("false", Truth),
    ],
    builtins: library::LANG,
    import_separator: '.',
    constructor: Some(classes::CONSTRUCTOR),
    ..Spec::new("java", || tree_sitter_java::LANGUAGE.into())
};
/// The types other than their own for which a text, a number or a boolean can be passed.
const ABOVE_BASICS: &str = "Object CharSequence Number Comparable Serializable Constable ConstantDesc";

#[derive(Debug)]
pub struct Java;

impl Language for Java {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        classes::declared::declared_in(self, source, scope)
    }

    fn namespace(&self, _code: &Codebase, path: &str) -> Option<String> {
        Some(folder_of(path).to_owned())
    }

    fn literal(&self, walker: &Walker, node: Node) -> Option<Plain> {
        match node.kind() {
            "object_creation_expression" => Some(Plain::Typed(walker.spelling(field(node, "type")?))),
            kind => SPEC.literals.iter().find(|(own, _)| *own == kind).map(|(_, plain)| plain.clone()),
        }
    }

    /// Annotations and packages are no part of a type.
    fn spell_part(&self, speller: &mut Speller, node: Node) -> bool {
        match node.kind() {
            "annotation" | "marker_annotation" => {}
            "scoped_type_identifier" => children(node).pop().into_iter().for_each(|name| speller.node(name)),
            _ => return false,
        }
        true
    }

    /// The grammar refuses an annotation before the dots of a last parameter.
    fn for_parser(&self, source: &str) -> String {
        let mut text = source.to_owned();
        for (dots, _) in source.match_indices(" ...") {
            let start = source[..dots].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
            if source[..start].ends_with('@') {
                text.replace_range(start - 1..dots, &" ".repeat(dots + 1 - start));
            }
        }
        text
    }

    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        scope::locate(self, code, from, specifier)
    }

    fn is_manifest(&self, _folder: &str, _file: &str) -> bool {
        false
    }

    fn is_test_file(&self, path: &str) -> bool {
        let is_named = ["Test.java", "Tests.java", "IT.java"].iter().any(|end| path.ends_with(end));
        let is_source_set =
            |pair: &[&str]| pair[0] == "src" && (pair[1].ends_with("Test") || pair[1].starts_with("test"));
        (is_named && !path.contains("src/main/"))
            || Vec::from_iter(path.split('/')).windows(2).any(is_source_set)
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        match scope::in_module(self, resolver, query) {
            // Kotlin, Groovy or Scala may define it.
            Err(Miss::Absent { .. } | Miss::Unlocated { .. })
                if layout(resolver.code, |layout| layout.foreign.contains(Want::of(query.name).0)) =>
            {
                Err(Miss::Unknown)
            }
            other => other,
        }
    }

    fn in_value(&self, resolver: &Resolver, value: &Target, step: &Step) -> Option<Lookup> {
        members::in_value(value, step, |owner, name, want| members::find(self, resolver, owner, name, want))
    }

    fn in_type(&self, resolver: &Resolver, owner: &Found, _step: &Step, key: &str) -> Lookup<Option<Found>> {
        members::own(self, resolver, owner, key)
    }

    fn sees(&self, resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
        scope::sees(resolver, path, visibility)
    }

    fn reference_to(&self, _path: &str, name: &str) -> Reference {
        classes::imported(Reference::TOP, name, Want::Any)
    }

    fn is_shared(&self, _code: &Codebase, _path: &str, _name: &str, definition: &Definition) -> bool {
        definition.kind != Kind::Alias && !matches!(definition.visibility, Visibility::Module(_))
    }

    /// Java converts no class into another.
    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        let is_other = |text: &str| {
            let is_parameter = matches!(text.as_bytes(), [b'T'..=b'Z', b'0'..=b'9', ..]);
            Basic::of(text).is_none() && !is_parameter && !is_among(ABOVE_BASICS, classes::bare(text))
        };
        let is_mismatch = match given {
            Plain::Typed(own) if Basic::of(own).is_none() => is_other(own) && Basic::of(wanted).is_some(),
            _ => is_other(wanted),
        };
        if is_mismatch { Some(false) } else { classes::suits(given, wanted) }
    }
}

impl Dialect for Java {
    fn library(&self) -> &Library {
        &library::LIBRARY
    }

    fn value(&self, walker: &Walker, node: Node) -> Reference {
        extract::value(walker, node)
    }

    fn named_type(&self, walker: &Walker, node: Node) -> Reference {
        extract::type_of(walker, node)
    }

    fn visit_type(&self, walker: &mut Walker, node: Node) {
        walker.visit(node)
    }

    fn lesser_access(&self, walker: &Walker, modifiers: &[String]) -> Option<Visibility> {
        let package = scope::namespace_of(&walker.module, &walker.namespace).to_owned();
        (!modifiers.iter().any(|own| own == "private")).then_some(Visibility::ParentOf(package))
    }

    /// A public type has a file of its name. Any other can only be used in its package.
    fn files_with(&self, code: &Codebase, from: &str, namespace: &str, name: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for path in layout(code, |layout| layout.by_stem.get(name).cloned().unwrap_or_default()) {
            if code.may_contain(&path, namespace)? {
                files.push(path);
            }
        }
        let own = code.module_or_empty(from)?;
        let full = classes::join(namespace, name);
        if own.definitions.get(&full).is_some_and(|own| own.kind == Kind::Type) {
            return Ok(vec![from.to_owned()]);
        }
        let folder = namespace.replace('.', "/");
        let is_own_package = own.definitions.keys().any(|own| classes::split(own).0 == namespace);
        if files.is_empty() && is_own_package && name.starts_with(char::is_uppercase) {
            let mut folders =
                layout(code, |layout| layout.packages.get(&folder).cloned().unwrap_or_default());
            folders.retain(|own| own != folder_of(from));
            for folder in folders.iter().map(String::as_str).chain([folder_of(from)]) {
                for path in layout(code, |layout| layout.by_folder.get(folder).cloned().unwrap_or_default()) {
                    if declares(code, &path, name)? {
                        files.push(path);
                    }
                }
            }
        }
        Ok(files)
    }

    fn namespace_file(&self, code: &Codebase, namespace: &str) -> Result<Option<String>> {
        let folder = namespace.replace('.', "/");
        Ok(layout(code, |layout| {
            layout.by_folder.get(layout.packages.get(&folder)?.first()?)?.first().cloned()
        }))
    }
}

/// The names that follow `class` and its like in each file that was asked about.
#[derive(Default)]
struct Declarers(RefCell<HashMap<String, Vec<String>>>);

fn declares(code: &Codebase, path: &str, name: &str) -> Result<bool> {
    let known = code.memo(|| Ok(Declarers::default()))?;
    if !known.0.borrow().contains_key(path) {
        let names = classes::type_names(&code.text(path)?).map(str::to_owned).collect();
        known.0.borrow_mut().insert(path.to_owned(), names);
    }
    Ok(known.0.borrow().get(path).is_some_and(|names| names.iter().any(|own| own == name)))
}

/// What the paths of a tree say of its types. No file is read for it.
#[derive(Default)]
struct Layout {
    by_stem: HashMap<String, Vec<String>>,
    by_folder: HashMap<String, Vec<String>>,
    /// The folders with source files, by each way in which their paths end.
    packages: HashMap<String, Vec<String>>,
    /// The stems of the files in other languages that make classes.
    foreign: HashSet<String>,
}

fn layout<T>(code: &Codebase, read: impl FnOnce(&Layout) -> T) -> T {
    let list = || {
        let mut layout = Layout::default();
        for path in code.files.paths() {
            let (folder, file) = path.split_at(folder_of(path).len());
            match file.rsplit_once('.') {
                Some((stem, "java")) => {
                    layout.by_stem.entry(stem.to_owned()).or_default().push(path.clone());
                    layout.by_folder.entry(folder.to_owned()).or_default().push(path.clone());
                }
                Some((stem, "kt" | "groovy" | "scala")) => drop(layout.foreign.insert(stem.to_owned())),
                _ => {}
            }
        }
        for folder in layout.by_folder.keys() {
            let path = folder.trim_end_matches('/');
            for start in path.match_indices('/').map(|(slash, _)| slash + 1).chain([0]) {
                layout.packages.entry(path[start..].to_owned()).or_default().push(folder.clone());
            }
        }
        layout.packages.values_mut().for_each(|folders| folders.sort());
        Ok(layout)
    };
    read(&code.memo(list).unwrap_or_default())
}

impl TestRules for Java {
    fn outline(&self, text: &str, root: Node) -> Block {
        suite::outline(text, root)
    }

    fn sharer(&self, place: &Place, old: &Block, _item: &Item, name: &str) -> Result<Option<String>> {
        suite::sharer(place, old, name)
    }

    fn is_settings(&self, path: &str) -> bool {
        const FILES: &str = "pom.xml build.gradle build.gradle.kts junit-platform.properties testng.xml";
        is_among(FILES, &path[folder_of(path).len()..]) || path.contains("META-INF/services/org.junit.")
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        if !self.is_settings(place.path) {
            return suite::newcomer(&Java, place);
        }
        // Resources lie beside the folder of the tests' sources.
        let folder = place.folder();
        Ok(place
            .as_settings(folder.rfind("resources/").map_or(folder, |start| &folder[..start]), SPEC.family))
    }
}
