//! What JUnit, TestNG, xUnit, NUnit and MSTest make of a file.

use sameworld_base::Result;

use super::declared::{TYPES, declarators};
use super::define::{bases, modifiers};
use super::{Dialect, bare, split, type_names};
use crate::extract::walker::{child, children, field, first};
use crate::model::Kind;
use crate::suite::outline::{
    Block, DIRECTIVE, ENDS_THE_RUN, Item, Names, RUNS_ON_LOAD, Reach, Source, below, is_among, is_field,
    line, words,
};
use crate::suite::{Newcomer, Place};
use crate::tree::Node;

/// The annotations and attributes of what runs around each test of a class.
const HOOKS: &str = "Before After BeforeClass AfterClass BeforeEach AfterEach BeforeAll AfterAll BeforeMethod \
    AfterMethod Rule ClassRule RegisterExtension Parameters DynamicPropertySource SetUp TearDown OneTimeSetUp \
    OneTimeTearDown TestFixtureSetUp TestFixtureTearDown TestInitialize TestCleanup ClassInitialize ClassCleanup";
/// Those that reach the tests of other classes.
const WIDE_HOOKS: &str = "BeforeSuite AfterSuite BeforeTest AfterTest BeforeGroups AfterGroups Listeners SetUpFixture \
    AssemblyInitialize AssemblyCleanup GlobalTestInitialize GlobalTestCleanup ModuleInitializer CollectionDefinition";
/// The methods that a runner calls by their names.
const CALLED: &str = "setUp tearDown suite runTest runBare Dispose DisposeAsync InitializeAsync";
/// Calls that only make a value.
const PURE: &str =
    "of asList valueOf compile ofSeconds ofMillis nameof FromSeconds FromMilliseconds Parse Empty";

pub fn outline(text: &str, root: Node) -> Block {
    block(Source { text, is_trivia: |_, node| node.is_extra() }, root, root.start_byte())
}

/// The items below `parent`, from the byte `start` on.
fn block(source: Source, parent: Node, start: usize) -> Block {
    let (mut block, mut end) = (Block::default(), if parent.parent().is_some() { start } else { 0 });
    let spread = |own| {
        if Node::kind(&own) == "enum_body_declarations" { own.children().collect() } else { vec![own] }
    };
    for node in parent.children().flat_map(spread).filter(|own| own.start_byte() >= start) {
        block.items.extend(left_out(source, end..node.start_byte(), node));
        end = node.end_byte();
        if node.is_named() && !node.is_extra() {
            block.items.push(item(source, node));
        }
    }
    if parent.parent().is_none() {
        block.items.extend(left_out(source, end..source.text.len(), parent));
    }
    block.taken = relied_on(source, parent);
    block
}

/// What the parser was not shown between two items: `#if` and its like, and the code of other builds.
fn left_out(source: Source, bytes: std::ops::Range<usize>, next: Node) -> Option<Item> {
    let is_hint =
        |own: &&str| ["#region", "#endregion", "#pragma", "#nullable"].iter().any(|it| own.starts_with(it));
    let lines = source.text.get(bytes)?.lines().map(str::trim).filter(|own| !own.is_empty() && !is_hint(own));
    let tokens = Vec::from_iter(lines.map(|own| (own.to_owned(), line(next))));
    let mut item = Item { line: line(next), label: tokens.first()?.0.clone(), tokens, ..Item::default() };
    item.affects(next, Reach::Block, "comes after a new `#if` or its like, which can switch off tests");
    Some(item)
}

/// The simple names below `node`, but for members of other values, and for variables.
fn relied_on(source: Source, node: Node) -> Names {
    let (mut names, mut variables) = (Names::new(), Names::new());
    for own in node.descendants().filter(|own| is_among("identifier type_identifier", own.kind())) {
        let Some(parent) = own.parent() else { continue };
        let before = field(parent, "object").or(field(parent, "expression")).or(field(parent, "scope"));
        let is_name = is_field(own, "name") || is_field(own, "field");
        match before {
            Some(before) if is_name && source.of(before) != "this" => {}
            _ if is_name && is_among("variable_declarator formal_parameter parameter", parent.kind()) => {
                variables.insert(source.of(own).to_owned());
            }
            _ if is_name && parent.kind() == "method_declaration" => {}
            _ => drop(names.insert(source.of(own).to_owned())),
        }
    }
    &names - &variables
}

fn item(source: Source, node: Node) -> Item {
    let is_group = is_among(TYPES, node.kind()) || node.kind() == "namespace_declaration";
    let body = field(node, "body").filter(|_| is_group && !is_among("enum_declaration", node.kind()));
    let mut item = source.item(&[], node, body);
    match node.kind() {
        "import_declaration" | "using_directive" => return import(source, node),
        "file_scoped_namespace_declaration" => {
            let name = field(node, "name").unwrap_or(node);
            item = Item { inner: Some(block(source, node, name.end_byte())), ..source.item(&[], name, None) };
        }
        "namespace_declaration" => item.inner = body.map(|body| block(source, body, body.start_byte())),
        "package_declaration" => {}
        "global_attribute" => {
            item.affects(node, Reach::OtherFiles, "adds an attribute for all tests of the project")
        }
        "global_statement" => item.affects(node, Reach::OtherFiles, RUNS_ON_LOAD),
        _ if is_group => named_type(source, node, body, &mut item),
        _ => member(source, node, &mut item),
    }
    for mark in marks(source, node) {
        let reach = if is_among(WIDE_HOOKS, mark) { Reach::OtherFiles } else { Reach::Block };
        if reach == Reach::OtherFiles || is_among(HOOKS, mark) {
            item.affects(node, reach, format!("adds `{mark}`, which bears on the existing tests"));
        }
    }
    item
}

/// The names of the annotations or attributes of a declaration.
fn marks<'s>(source: Source<'s>, node: Node) -> Vec<&'s str> {
    let lists = children(node).into_iter().filter(|own| is_among("modifiers attribute_list", own.kind()));
    let names =
        lists.flat_map(children).map(|own| split(source.field(own, "name")).1.trim_end_matches("Attribute"));
    names.filter(|name| !name.is_empty()).collect()
}

fn has(source: Source, node: Node, any: &str) -> bool {
    modifiers(node).into_iter().any(|own| is_among(any, source.of(own)))
}

fn import(source: Source, node: Node) -> Item {
    let spelled = Vec::from_iter(source.of(node).trim_end_matches(';').split_whitespace()).join(" ");
    let is_java = node.kind() == "import_declaration";
    let name = if is_java {
        split(first(node).map_or("", |own| source.of(own))).1
    } else {
        source.field(node, "name")
    };
    let mut item = Item::import(node, spelled.clone(), name, spelled);
    if child(node, "global").is_some() {
        item.affects(node, Reach::OtherFiles, DIRECTIVE.replace("file", "project"));
    } else if child(node, "asterisk").is_some() || (!is_java && child(node, "static").is_some()) {
        item.affects(node, Reach::File, "imports all names, which can change what an existing one means");
    }
    item.binds.retain(|name| !name.is_empty());
    item
}

fn named_type(source: Source, node: Node, body: Option<Node>, item: &mut Item) {
    let name = source.field(node, "name");
    item.bind(name);
    item.inner = body.map(|body| Block {
        name: Some(name.to_owned()),
        bases: bases(node).into_iter().map(|own| split(bare(source.of(own))).1.to_owned()).collect(),
        ..block(source, body, body.start_byte())
    });
    // What one part of a class has, all have.
    let has_hooks = item.inner.iter().flat_map(|inner| &inner.items).any(|own| !own.effects.is_empty());
    if has(source, node, "partial")
        && (has_hooks || !marks(source, node).is_empty() || !bases(node).is_empty())
    {
        item.affects(
            node,
            Reach::OtherFiles,
            format!("adds a part of `{name}` that bears on the tests in its other parts"),
        );
    }
}

fn member(source: Source, node: Node, item: &mut Item) {
    let (name, fields) = (source.field(node, "name"), declarators(node));
    fields
        .iter()
        .map(|own| source.of(*own))
        .chain([name])
        .filter(|own| !own.is_empty())
        .for_each(|own| item.bind(own));
    let is_call = |own: &Node| is_among("method_invocation invocation_expression", own.kind());
    match node.kind() {
        "constructor_declaration"
        | "compact_constructor_declaration"
        | "destructor_declaration"
        | "static_initializer"
        | "block" => item.affects(node, Reach::Block, RUNS_ON_LOAD),
        _ if is_among(CALLED, name) || has(source, node, "override @Override") => item.affects(
            node,
            Reach::Block,
            format!("defines `{name}`, which the runner or a base class calls"),
        ),
        // A framework fills such a field for each test.
        _ if !fields.is_empty()
            && marks(source, node).iter().any(|own| !is_among("SuppressWarnings Nullable", own)) =>
        {
            item.affects(node, Reach::Block, RUNS_ON_LOAD)
        }
        "field_declaration" | "constant_declaration" | "property_declaration" => {
            let is_later = |own: Node| {
                is_among("lambda_expression accessor_list arrow_expression_clause class_body", own.kind())
            };
            let is_pure =
                |call: &Node| is_among(PURE, callee(source, *call).last().copied().unwrap_or_default());
            for call in below(node, is_later).into_iter().filter(is_call).filter(|own| !is_pure(own)) {
                item.affects(call, Reach::Block, RUNS_ON_LOAD);
            }
        }
        _ => {}
    }
    for call in node.descendants().filter(is_call) {
        if let [.., "System", "exit"]
        | [.., "getRuntime", "exit" | "halt"]
        | [.., "Environment", "Exit" | "FailFast"] = callee(source, call)[..]
        {
            item.affects(call, Reach::OtherFiles, ENDS_THE_RUN);
        }
    }
}

/// The last two words before the arguments of a call.
fn callee<'s>(source: Source<'s>, call: Node) -> Vec<&'s str> {
    let end = field(call, "arguments").map_or(call.end_byte(), |own| own.start_byte());
    let start = source.text.ceil_char_boundary(end.saturating_sub(64).max(call.start_byte()));
    let mut all = Vec::from_iter(words(source.text.get(start..end).unwrap_or_default()));
    all.split_off(all.len().saturating_sub(2))
}

/// A base class, an heir or another part of the class `old` that has the name.
pub fn sharer(place: &Place, old: &Block, name: &str) -> Result<Option<String>> {
    let Some(class) = &old.name else { return Ok(None) };
    let is_kin = |_: &str, text: &str| {
        let mut heads = text.lines().filter(|own| {
            type_names(own).next().is_some() || own.trim_start().starts_with(':') || own.contains("extends ")
        });
        type_names(text).any(|own| old.bases.iter().any(|base| base == own))
            || heads.any(|head| words(head).any(|word| word == class))
    };
    place.mention(name, &|_| true, &is_kin)
}

/// A new source file is built with the tests, so its types and extension methods can take the place of others.
pub fn newcomer(dialect: &'static dyn Dialect, place: &Place) -> Result<Newcomer> {
    let family = dialect.spec().family;
    let is_own = crate::languages::of(place.path).is_some_and(|own| own.spec().family == family);
    if !is_own || !(place.is_protected)(place.path) || place.protected_in("", family).next().is_none() {
        return Ok(Newcomer::Apart);
    }
    let module = crate::extract::module(dialect, &place.after.read(place.path)?.unwrap_or_default());
    let is_near = |path: &str| match dialect.library().has_nested_namespaces {
        true => (place.is_protected)(path) && path.starts_with(place.folder()),
        false => (place.is_protected)(path) && place.is_beside(path),
    };
    for (full, own) in module.definitions.iter().filter(|(_, own)| !own.is_partial) {
        let is_top = own.kind == Kind::Type && !module.definitions.contains_key(split(full).0);
        let name = bare(split(full).1);
        if (is_top || own.callables.iter().any(|it| it.receiver.is_some()))
            && let Some(path) =
                place.mention(name, &is_near, &|_, text| type_names(text).all(|own| own != name))?
        {
            return Ok(Newcomer::Above(format!(
                "its `{name}` can take the place of the one that {path} uses"
            )));
        }
    }
    Ok(Newcomer::Beside(Reach::OtherFiles))
}
