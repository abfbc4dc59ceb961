//! The outline of a Python file of tests: what each statement binds and uses, and what it does when the file is loaded.

use crate::extract::walker::{children, children_of, field, fields, first};
use crate::suite::outline::{
    Block, DIRECTIVE, ENDS_THE_RUN, Effect, Item, Names, RUNS_ON_LOAD, Reach, Source, all_below, below,
    is_among, is_field, line, words,
};
use crate::tree::Node;

/// Names that a runner looks for.
const HOOKS: &str = "pytestmark collect_ignore collect_ignore_glob load_tests setup teardown setup_module teardown_module \
    setup_function teardown_function setup_class teardown_class setup_method teardown_method setUp tearDown setUpClass \
    tearDownClass setUpModule tearDownModule asyncSetUp asyncTearDown setUpTestData";
/// What `TestCase` has, besides its assertions.
const INHERITED: &str = "run debug id fail skipTest subTest addCleanup doCleanups enterContext failureException \
    countTestCases defaultTestResult shortDescription _callTestMethod _callSetUp _callTearDown client client_class \
    databases fixtures";
/// Fixtures of pytest and its usual plugins, which other fixtures ask for out of sight.
const FIXTURES: &str = "request pytestconfig monkeypatch tmp_path tmp_path_factory tmpdir tmpdir_factory capsys capfd caplog \
    recwarn event_loop event_loop_policy anyio_backend django_db_setup";
/// Calls that only make a value. So do those of a class, and pytest's marks.
const PURE: &str = "compile dict list set frozenset tuple range str bytes int float bool object len sorted min max zip \
    enumerate join format split splitlines strip lower upper encode decode dedent dirname abspath realpath resolve \
    joinpath with_name namedtuple partial getLogger getenv get param date datetime timedelta startswith endswith \
    find_spec which hasattr getattr system field version";
/// Calls that reach beyond their statement when the file is loaded.
const IMPURE: &str = "importorskip skip xfail exit setattr delattr exec globals chdir putenv seed start simplefilter \
    filterwarnings reload pop clear append extend insert remove update";

pub(super) fn outline(text: &str, root: Node) -> Block {
    let source = Source { text, is_trivia };
    let mut objects = Names::new();
    for node in children(root).into_iter().filter(|it| !it.kind().contains("import")) {
        objects.extend(bound(source, node));
    }
    let classes = Vec::from_iter(below(root, is_function).into_iter().filter(is_class));
    let reader = Reader { source, objects, classes, requests: requests(source, root) };
    let taken = &reader.uses(root) | &reader.requests;
    Block { items: reader.items(root, false), taken, ..Block::default() }
}

pub(super) fn is_trivia(source: Source, node: Node) -> bool {
    let text = source.of(node);
    let is_directive = || {
        (line(node) <= 2 && (text.starts_with("#!") || text.contains("coding:") || text.contains("coding=")))
            || text.contains("# mypy:")
    };
    node.is_extra() && !is_directive()
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "function_definition" | "lambda")
}

fn is_class(node: &Node) -> bool {
    node.kind() == "class_definition"
}

/// What runs of `node` as the file is loaded, without the class body `left_out`.
fn on_load<'t>(node: Node<'t>, left_out: Option<Node>) -> Vec<Node<'t>> {
    let is_later =
        |it: Node| Some(it) == left_out || (is_field(it, "body") && it.parent().is_some_and(is_function));
    below(node, is_later).into_iter().filter(|it| !is_later(*it)).collect()
}

/// The function or class under its decorators.
fn definition(node: Node) -> Node {
    field(node, "definition").unwrap_or(node)
}

fn decorators(node: Node) -> Vec<Node> {
    children(node).into_iter().filter(|it| it.kind() == "decorator").filter_map(first).collect()
}

/// The names that a target of an assignment binds, or whose objects it alters.
fn targets(node: Node) -> Vec<Node> {
    let is_leaf = |it: Node| matches!(it.kind(), "identifier" | "attribute" | "subscript");
    below(node, is_leaf).into_iter().filter(|it| is_leaf(*it)).collect()
}

fn assigned(node: Node) -> Vec<Node> {
    match node.kind() {
        "assignment" | "augmented_assignment" | "for_statement" => field(node, "left"),
        "named_expression" => field(node, "name"),
        "as_pattern_target" | "delete_statement" => Some(node),
        _ => None,
    }
    .map(targets)
    .unwrap_or_default()
}

/// The names that the statement or block `node` binds in its scope.
pub(super) fn bound(source: Source, node: Node) -> Vec<String> {
    let mut names = Vec::new();
    for part in below(node, |it| is_function(it) || is_class(&it)) {
        match part.kind() {
            "function_definition" | "class_definition" => names.push(source.field(part, "name").to_owned()),
            "import_statement" | "import_from_statement" => {
                names.extend(imports(source, part).into_iter().flat_map(|it| it.binds));
            }
            _ => {
                let plain = assigned(part).into_iter().filter(|it| it.kind() == "identifier");
                names.extend(plain.map(|it| source.of(it).to_owned()));
            }
        }
    }
    names
}

fn parameters(source: Source, function: Node) -> Vec<String> {
    let name = |it: Node| words(source.of(it)).next().map(str::to_owned);
    children_of(function, "parameters").into_iter().filter_map(name).collect()
}

/// The names that a function or a comprehension keeps to itself.
fn locals(source: Source, node: Node) -> Vec<String> {
    if node.kind().ends_with("comprehension") || node.kind() == "generator_expression" {
        let variables = children(node).into_iter().filter(|it| it.kind() == "for_in_clause");
        let names = variables.filter_map(|it| field(it, "left")).flat_map(targets);
        return names.map(|it| source.of(it).to_owned()).collect();
    }
    let Some(body) = field(node, "body").filter(|_| is_function(node)) else { return Vec::new() };
    let mut names = [parameters(source, node), bound(source, body)].concat();
    for global in all_below(body).into_iter().filter(|it| it.kind() == "global_statement") {
        names.retain(|name| !words(source.of(global)).any(|word| word == name));
    }
    names
}

fn imports(source: Source, node: Node) -> Vec<Item> {
    let module = source.field(node, "module_name");
    let import = |name: Node| {
        let (whole, alias) =
            (field(name, "name").unwrap_or(name), field(name, "alias").map(|it| source.of(it)));
        let (whole, ending) = (source.of(whole), alias.map(|it| format!(" as {it}")).unwrap_or_default());
        let top = whole.split('.').next().unwrap_or_default();
        let (spelling, origin) = match module {
            "" => (format!("import {whole}{ending}"), if alias.is_some() { whole } else { top }.to_owned()),
            _ => (format!("from {module} import {whole}{ending}"), format!("{module}:{whole}")),
        };
        Item::import(name, spelling, alias.unwrap_or(top), origin)
    };
    let mut items = Vec::from_iter(fields(node, "name").into_iter().map(import));
    if items.is_empty() {
        let mut star = Item::import(node, format!("from {module} import *"), "*", module.to_owned());
        star.affects(node, Reach::Block, "imports with `*`, which can replace any name");
        items.push(star);
    }
    items
}

pub(super) struct Fixture {
    /// Its `name=`.
    alias: Option<String>,
    pub is_autouse: bool,
}

pub(super) fn fixture(source: Source, node: Node) -> Option<Fixture> {
    let mut found: Option<Fixture> = None;
    for decorator in decorators(node) {
        let arguments = children_of(decorator, "arguments");
        let value = |key: &str| {
            arguments.iter().find(|it| source.field(**it, "name") == key).map(|it| source.field(*it, "value"))
        };
        let callee = source.of(field(decorator, "function").unwrap_or(decorator));
        if callee.ends_with("fixture") || value("autouse").is_some() {
            let alias = value("name").map(|it| it.trim_matches(['"', '\'']).to_owned());
            let is_hidden = arguments.iter().any(|it| it.kind() == "dictionary_splat");
            found = Some(Fixture {
                alias,
                is_autouse: is_hidden || value("autouse").is_some_and(|it| it != "False"),
            });
        }
    }
    found
}

/// The fixtures that the code below `node` defines or asks for.
pub(super) fn requests(source: Source, node: Node) -> Names {
    let mut names = Names::new();
    for part in all_below(node) {
        let whole = part.parent().filter(|it| it.kind() == "decorated_definition").unwrap_or(part);
        if part.kind() == "function_definition" {
            let (name, fixture) = (source.field(part, "name"), fixture(source, whole));
            if fixture.is_some() || name.starts_with("test") {
                let is_direct = |it: &Node| {
                    source.field(*it, "function").ends_with("parametrize")
                        && !source.of(*it).contains("indirect")
                };
                let tables = decorators(whole).into_iter().filter(is_direct);
                let columns = tables.filter_map(|it| first(field(it, "arguments")?));
                let given = Vec::from_iter(columns.flat_map(|it| words(source.of(it))));
                names.extend(parameters(source, part).into_iter().filter(|it| !given.contains(&it.as_str())));
            }
            names.extend(fixture.map(|it| it.alias.unwrap_or_else(|| name.to_owned())));
        } else if part.kind() == "call" {
            let callee = words(source.field(part, "function")).last().unwrap_or_default();
            if is_among("usefixtures getfixturevalue lazy_fixture lf", callee) {
                names.extend(words(source.field(part, "arguments")).map(str::to_owned));
            }
        }
    }
    names
}

struct Reader<'s, 't> {
    source: Source<'s>,
    /// What the file defines at its top, without imports.
    objects: Names,
    classes: Vec<Node<'t>>,
    requests: Names,
}

impl Reader<'_, '_> {
    fn uses(&self, node: Node) -> Names {
        let is_use = |it: Node| {
            it.kind() == "identifier"
                && !["attribute", "name", "alias"].iter().any(|name| is_field(it, name))
                && it.parent().is_none_or(|parent| parent.kind() != "dotted_name")
        };
        self.source.free_names(node, &is_use, &|it| locals(self.source, it))
    }

    fn items(&self, block: Node, is_in_class: bool) -> Vec<Item> {
        let (source, mut items) = (self.source, Vec::new());
        for (_, node) in source.units(block, |_| false) {
            let is_prose = || {
                let is_text =
                    |it: Node| matches!(it.kind(), "string" | "ellipsis") && it.next_sibling().is_none();
                first(node).is_some_and(is_text)
                    && !source.of(node).contains(">>>")
                    && !all_below(node).iter().any(|it| it.kind() == "interpolation")
            };
            let only_typed = field(node, "consequence").filter(|_| {
                source.field(node, "condition").rsplit('.').next() == Some("TYPE_CHECKING")
                    && field(node, "alternative").is_none()
            });
            match (node.kind(), only_typed) {
                ("pass_statement", _) => {}
                ("expression_statement", _) if is_prose() => {}
                ("import_statement" | "import_from_statement", _) => items.extend(imports(source, node)),
                (_, Some(body)) => items.extend(self.items(body, is_in_class).into_iter().map(|mut item| {
                    item.tokens.push(("TYPE_CHECKING".to_owned(), item.line));
                    item
                })),
                _ => items.push(self.item(node, is_in_class)),
            }
        }
        for item in &mut items {
            let is_hook = |name: &&String| {
                is_among(HOOKS, name)
                    || name.starts_with("pytest_") && item.origin.as_ref() != Some(name)
                    || (name.starts_with("__") && name.ends_with("__") && *name != "__version__")
                    || (is_in_class && (is_among(INHERITED, name) || is_assertion(name)))
            };
            if let Some(name) = item.binds.iter().find(is_hook) {
                let why = format!("defines `{name}`, which applies to the existing tests");
                item.effects.push(Effect { line: item.line, reach: Reach::Block, why });
            }
        }
        items
    }

    fn item(&self, node: Node, is_in_class: bool) -> Item {
        let (source, inner) = (self.source, definition(node));
        let body = field(inner, "body").filter(|_| is_class(&inner));
        let mut item = source.item(&[], node, body);
        bound(source, node).iter().for_each(|name| item.bind(name));
        let on_load = on_load(node, body);
        let calls = Vec::from_iter(on_load.iter().copied().filter(|it| it.kind() == "call"));
        let walruses = on_load.iter().filter(|it| it.kind() == "named_expression");
        item.binds.extend(walruses.map(|it| source.field(*it, "name").to_owned()));
        let is_constant =
            first(node).is_some_and(|it| it.kind() == "assignment") && node.kind() == "expression_statement";
        match inner.kind() {
            "function_definition" | "class_definition" | "type_alias_statement" => {}
            "comment" | "future_import_statement" => item.affects(node, Reach::Block, DIRECTIVE),
            _ if is_constant && calls.iter().all(|it| self.is_pure(*it)) => {}
            _ if is_constant || !is_in_class => item.affects(node, Reach::Block, RUNS_ON_LOAD),
            _ => item.affects(node, Reach::File, RUNS_ON_LOAD),
        }
        self.decorate(node, &mut item);
        for call in calls {
            let callee = source.field(call, "function");
            let is_mark =
                callee.contains("mark.") || call.parent().is_some_and(|it| it.kind() == "decorator");
            if !is_mark && is_among(IMPURE, words(callee).last().unwrap_or_default()) {
                item.affects(call, Reach::File, format!("calls `{callee}` as the file is loaded"));
            }
        }
        self.find_leaks(node, body, &[], &mut item);
        // pytest loads every file before it runs the first test.
        for target in on_load.into_iter().flat_map(assigned).filter(|it| it.kind() != "identifier") {
            if let Some(name) = words(source.of(target)).next().filter(|name| !self.objects.contains(*name)) {
                item.affects(target, Reach::OtherFiles, format!("alters `{name}` before any test runs"));
            }
        }
        if item.binds.iter().any(|name| name == "pytest_plugins") {
            item.affects(node, Reach::OtherFiles, "loads plugins for the whole run");
        }
        item.inner = body.map(|body| self.class(inner, body));
        item
    }

    fn decorate(&self, node: Node, item: &mut Item) {
        if let Some(Fixture { alias, is_autouse }) = fixture(self.source, node) {
            item.binds.extend(alias);
            if is_autouse {
                let is_wide = decorators(node).iter().any(|it| {
                    words(self.source.of(*it)).any(|word| is_among("module package session", word))
                });
                let reach = if is_wide { Reach::File } else { Reach::Block };
                item.affects(node, reach, "adds a fixture that the existing tests get too");
            } else if item.binds.iter().any(|name| is_among(FIXTURES, name)) {
                item.affects(node, Reach::Block, "replaces one of pytest's own fixtures");
            }
        }
        for decorator in decorators(node) {
            let callee = self.source.of(field(decorator, "function").unwrap_or(decorator));
            match callee.split_once('.') {
                _ if callee.ends_with("hookimpl") || callee == "atexit.register" => {
                    item.affects(decorator, Reach::File, "adds a hook for the whole run");
                }
                // As `@app.route` does.
                Some((owner, _)) if self.objects.contains(owner) => {
                    item.alters.push((owner.to_owned(), line(decorator)))
                }
                _ => {}
            }
        }
    }

    fn is_pure(&self, call: Node) -> bool {
        let callee = self.source.field(call, "function");
        let name = words(callee).last().unwrap_or_default();
        callee != "os.system"
            && (is_among(PURE, name)
                || name.trim_start_matches('_').starts_with(char::is_uppercase)
                || callee.contains("mark.")
                || callee.starts_with("unittest.skip"))
    }

    /// What outlasts a test: assignments to what is not its own, and an end to the process.
    fn find_leaks(&self, node: Node, left_out: Option<Node>, own: &[String], item: &mut Item) {
        let source = self.source;
        let more = is_function(node).then(|| {
            let imported = all_below(node).into_iter().filter(|it| it.kind().starts_with("import_"));
            let imported = Vec::from_iter(imported.flat_map(|it| bound(source, it)));
            let fresh = locals(source, node).into_iter().filter(|name| !imported.contains(name));
            Vec::from_iter(own.iter().cloned().chain(fresh))
        });
        let own = more.as_deref().unwrap_or(own);
        let callee = source.field(node, "function");
        if is_among("pytest.exit os._exit", callee) {
            item.affects(node, Reach::OtherFiles, ENDS_THE_RUN);
        }
        let altered = match node.kind() {
            "global_statement" => children(node),
            "call" if callee == "setattr" => Vec::from_iter(field(node, "arguments").and_then(first)),
            _ => assigned(node).into_iter().filter(|it| it.kind() != "identifier").collect(),
        };
        for name in altered.into_iter().filter_map(|it| words(source.of(it)).next()) {
            if !own.iter().any(|it| it == name) && !is_among("type super", name) {
                item.alters.push((name.to_owned(), line(node)));
            }
        }
        for child in children(node).into_iter().filter(|it| Some(*it) != left_out) {
            self.find_leaks(child, left_out, own, item);
        }
    }

    fn class(&self, class: Node, body: Node) -> Block {
        let source = self.source;
        let bases = |class: Node| {
            let named =
                children_of(class, "superclasses").into_iter().map(|it| field(it, "value").unwrap_or(it));
            Vec::from_iter(named.filter_map(|it| words(source.of(it)).last()))
        };
        let name = |class: Node| source.field(class, "name");
        let closure = |mut family: Vec<_>, is_next: &dyn Fn(Node, Node) -> bool| {
            while let Some(next) = self
                .classes
                .iter()
                .find(|it| !family.contains(*it) && family.iter().any(|known| is_next(*known, **it)))
            {
                family.push(*next);
            }
            family
        };
        // A new member reaches its heirs, and hides what any of their bases has.
        let start = Vec::from_iter(self.classes.iter().copied().filter(|it| it.id() == class.id()));
        let heirs = closure(start, &|known, other| bases(other).contains(&name(known)));
        let family = closure(heirs, &|known, other| bases(known).contains(&name(other)));
        let mut block =
            Block { items: self.items(body, true), taken: self.requests.clone(), ..Block::default() };
        for member in &family {
            let Some(inside) = field(*member, "body") else { continue };
            block.taken.extend(bound(source, inside));
            let own =
                all_below(inside).into_iter().filter(|it| is_among("self cls", source.field(*it, "object")));
            block.taken.extend(own.map(|it| source.field(it, "attribute").to_owned()));
            let foreign = bases(*member)
                .into_iter()
                .filter(|it| !is_among("object TestCase IsolatedAsyncioTestCase", it));
            block.bases.extend(foreign.filter(|base| !self.objects.contains(*base)).map(str::to_owned));
        }
        // Decorators and defaults see the class's names.
        let seen =
            on_load(body, None).into_iter().filter(|it| matches!(it.kind(), "decorator" | "assignment"));
        block.taken.extend(seen.flat_map(|it| self.uses(it)));
        block.name = Some(name(class).to_owned());
        block
    }
}

/// Whether it is named like an assertion of `TestCase`.
fn is_assertion(name: &str) -> bool {
    let kinds = "Equal Equals True False Is IsNot None In IsInstance Raises RaisesRegex Warns WarnsRegex Logs Regex Greater \
        Less";
    name.strip_prefix("assert").is_some_and(|rest| kinds.split(' ').any(|kind| rest.ends_with(kind)))
}
