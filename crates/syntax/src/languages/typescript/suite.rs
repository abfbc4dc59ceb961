//! What Jest, Vitest, Mocha, Playwright and node:test make of a file.

use sameworld_base::Result;

use super::{Dialect, ENDINGS, names};
use crate::extract::walker::{child, children, children_of, field, first};
use crate::suite::outline::{
    Block, DIRECTIVE, ENDS_THE_RUN, Item, Names, RUNS_ON_LOAD, Reach, Source, all_below, below, is_among,
    line, words,
};
use crate::suite::{Newcomer, Place, TestRules};
use crate::tree::Node;

const FAMILY: &str = "typescript";
/// How the names of the runners' settings start.
const SETTINGS: &str = "jest.config. jest.setup. vitest.config. vitest.workspace. vitest.setup. vite.config. .mocharc. \
    mocha.opts playwright.config. ava.config. babel.config. .babelrc package.json bunfig.toml setupTests.";
const TESTS: &str = "it test specify xit xtest bench Deno";
const GROUPS: &str = "describe context suite xdescribe";
const MODIFIERS: &str = "test describe skip todo each for concurrent sequential serial parallel shuffle failing fails fixme \
    skipIf runIf if only";
const HOOKS: &str =
    "before after beforeEach afterEach beforeAll afterAll setup teardown suiteSetup suiteTeardown";
/// They are hoisted to the top of the file, from wherever they stand.
const HOISTED: &str = "jest.mock jest.unmock jest.enableAutomock jest.disableAutomock vi.mock vi.unmock vi.hoisted \
    vitest.mock mock.module";
/// These offer what the runner also has as globals.
const RUNNERS: &str = "vitest @jest/globals";
const DIRECTIVES: [&str; 7] =
    ["@jest-environment", "@vitest-environment", "@ts-nocheck", "@jsx", "<reference", "@flow", "@group"];
/// Calls that only make a value. So does `new`, and a function named `create…`, `make…` or `build…`.
const PURE: &str = "require fn join resolve dirname fileURLToPath freeze from of keys values entries fromEntries map filter \
    concat slice repeat split trim replace stringify parse encode toString Symbol String Number BigInt Array promisify";

impl TestRules for Dialect {
    fn outline(&self, text: &str, root: Node) -> Block {
        let source = Source { text, is_trivia };
        let mut variables = Names::new();
        for node in all_below(root).into_iter().filter(|it| required(source, *it).is_none()) {
            if node.kind() == "variable_declarator" || is_function(node) || node.kind() == "class_declaration"
            {
                variables.extend(field(node, "name").into_iter().flat_map(|it| pattern(source, it)));
            }
            variables.extend(parameters(source, node));
        }
        Reader { source, variables }.block(root)
    }

    fn is_settings(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        SETTINGS.split(' ').any(|start| name.starts_with(start))
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        if self.is_settings(place.path) {
            return Ok(place.as_settings(place.folder(), FAMILY));
        }
        let Some(stem) = ENDINGS.iter().find_map(|ending| place.path.strip_suffix(ending)) else {
            return Ok(Newcomer::Apart);
        };
        let Some(test) = place.protected_in("", FAMILY).next() else { return Ok(Newcomer::Apart) };
        if place.folder().split('/').any(|folder| folder == "__mocks__") {
            return Ok(Newcomer::Above(format!(
                "a mock can take the place of a module for tests such as {test}"
            )));
        }
        // Nothing imports a test.
        let is_test = words(place.name()).any(|word| is_among("test spec", word));
        let mut rivals = ["", "/index"]
            .iter()
            .flat_map(|it| ENDINGS[..8].iter().map(move |end| format!("{stem}{it}{end}")));
        Ok(match rivals.find(|path| !is_test && place.before.has(path) && place.after.has(path)) {
            Some(path) => Newcomer::Above(format!("imports of {path} can lead to it instead")),
            // A file that cannot be parsed, and has none of these words, has no effect of that reach.
            None => {
                match place.after.read(place.path)?.is_some_and(|text| {
                    words(&text).any(|word| is_among("only fit fdescribe mochaHooks", word))
                }) {
                    true => Newcomer::Beside(Reach::OtherFiles),
                    false => Newcomer::Apart,
                }
            }
        })
    }
}

fn is_directive(comment: &str) -> bool {
    DIRECTIVES.iter().any(|it| comment.contains(it))
}

/// A test of types rests on `@ts-expect-error`.
fn is_trivia(source: Source, node: Node) -> bool {
    let text = source.of(node);
    (node.is_extra() && !is_directive(text) && !text.contains("@ts-")) || text == ";"
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "method_definition")
        || node.kind().starts_with("function_") && node.kind() != "function_type"
}

/// The names that a pattern binds.
fn pattern(source: Source, node: Node) -> Vec<String> {
    names::bound(node).into_iter().map(|it| source.of(it).to_owned()).collect()
}

/// What a function, a `catch` or a loop binds for its body.
fn parameters(source: Source, node: Node) -> Vec<String> {
    let variable = field(node, "left").filter(|_| node.kind() == "for_in_statement");
    let lists = field(node, "parameters").or(field(node, "parameter")).or(variable);
    lists.map(|it| pattern(source, it)).unwrap_or_default()
}

/// The names that a statement declares.
fn declared(source: Source, node: Node) -> Vec<String> {
    names::declared(node).into_iter().map(|it| source.of(it).to_owned()).collect()
}

/// The module of `const NAME = require(…)`.
fn required<'s>(source: Source<'s>, declarator: Node) -> Option<&'s str> {
    let call = field(declarator, "value").filter(|it| source.field(*it, "function") == "require")?;
    Some(unquoted(source, first(field(call, "arguments")?)?))
}

fn unquoted<'s>(source: Source<'s>, node: Node) -> &'s str {
    source.of(node).trim_matches(['"', '\'', '`'])
}

/// The names in a callee such as `it.each(…)`. The first is empty if it starts with no name.
fn chain<'s>(source: Source<'s>, node: Node) -> Vec<&'s str> {
    match node.kind() {
        "identifier" => vec![source.of(node)],
        "member_expression" | "subscript_expression" => {
            let mut names = field(node, "object").map(|it| chain(source, it)).unwrap_or_default();
            names.extend(field(node, "property").or(field(node, "index")).map(|it| unquoted(source, it)));
            names
        }
        "call_expression" => field(node, "function").map(|it| chain(source, it)).unwrap_or_default(),
        "parenthesized_expression" | "as_expression" | "non_null_expression" | "await_expression" => {
            first(node).map(|it| chain(source, it)).unwrap_or_default()
        }
        _ => vec![""],
    }
}

/// What a statement is to a runner.
enum Role<'t> {
    Test(Node<'t>),
    /// With its title. A loop or a function has none.
    Group(Option<Node<'t>>, Node<'t>),
    Other,
}

struct Reader<'s> {
    source: Source<'s>,
    /// All that the file declares anywhere, without imports.
    variables: Names,
}

impl Reader<'_> {
    fn block(&self, body: Node) -> Block {
        let (source, mut items) = (self.source, Vec::new());
        for (prefix, node) in source.units(body, |it| it.is_extra() && !is_directive(source.of(it))) {
            match self.imports(node) {
                Some(imports) => items.extend(imports),
                None => items.push(self.item(&prefix, node)),
            }
        }
        let is_use = |it: Node| {
            matches!(it.kind(), "identifier" | "type_identifier" | "shorthand_property_identifier")
                && it.parent().is_none_or(|parent| parent.kind() != "import_specifier")
        };
        let own = |it: Node| match it.kind() {
            "statement_block" | "for_statement" => {
                children(it).into_iter().flat_map(|it| declared(source, it)).collect()
            }
            _ => parameters(source, it),
        };
        Block { items, taken: source.free_names(body, &is_use, &own), ..Block::default() }
    }

    /// One item for each name, if `node` is an import or a `require`.
    fn imports(&self, node: Node) -> Option<Vec<Item>> {
        let source = self.source;
        let (module, names) = match (node.kind(), &children(node)[..]) {
            ("import_statement", _) => {
                (unquoted(source, field(node, "source")?), child(node, "import_clause")?)
            }
            ("lexical_declaration" | "variable_declaration", [only]) => {
                (required(source, *only)?, field(*only, "name")?)
            }
            _ => return None,
        };
        let is_leaf = |it: Node| !matches!(it.kind(), "import_clause" | "named_imports" | "object_pattern");
        let import = |it: Node| {
            let spelled = Vec::from_iter(source.of(it).split_whitespace()).join(" ");
            let is_listed =
                it.parent().is_some_and(|it| matches!(it.kind(), "named_imports" | "object_pattern"));
            let spelled = spelled.strip_prefix("type ").unwrap_or(&spelled);
            let origin = if is_listed {
                format!("{{ {spelled} }} from '{module}'")
            } else {
                format!("{spelled} from '{module}'")
            };
            let mut item = Item::import(it, format!("import {origin}"), "", origin);
            item.binds = pattern(source, it);
            item.binds.retain(|name| !(is_among(RUNNERS, module) && name == spelled));
            item
        };
        let items = Vec::from_iter(
            below(names, is_leaf).into_iter().filter(|it| is_leaf(*it) && !it.is_extra()).map(import),
        );
        Some(items).filter(|items| !items.is_empty())
    }

    fn role<'t>(&self, node: Node<'t>) -> Role<'t> {
        let block = |it: Node<'t>| field(it, "body").filter(|body| body.kind() == "statement_block");
        if matches!(node.kind(), "for_in_statement" | "for_statement") {
            return block(node).map_or(Role::Other, |body| Role::Group(None, body));
        }
        // A function that declares tests, for several files to share.
        let declaration = names::declaration(node);
        let value = match children(declaration)[..] {
            [only] if only.kind() == "variable_declarator" => field(only, "value"),
            _ => Some(declaration),
        };
        if let Some(body) = value.filter(|it| is_function(*it)).and_then(block) {
            let is_test = |it: Node<'t>| {
                it.kind() == "expression_statement"
                    && matches!(self.role(it), Role::Test(_) | Role::Group(Some(_), _))
            };
            return if children(body).into_iter().any(is_test) {
                Role::Group(None, body)
            } else {
                Role::Other
            };
        }
        let call = first(node).filter(|_| node.kind() == "expression_statement");
        let Some(call) =
            call.map(|it| if it.kind() == "await_expression" { first(it).unwrap_or(it) } else { it })
        else {
            return Role::Other;
        };
        let (names, arguments) = (chain(self.source, call), children_of(call, "arguments"));
        let (Some((root, rest)), Some(&title)) = (names.split_first(), arguments.first()) else {
            return Role::Other;
        };
        let callback = arguments[1..].iter().copied().find(|it| is_function(*it));
        // Without a title, Playwright's `test.skip(…)` is about the tests around it.
        let is_titled = title.kind().ends_with("string") || callback.is_some();
        let is_plain =
            is_titled && call.kind() == "call_expression" && rest.iter().all(|it| is_among(MODIFIERS, it));
        let is_variant = callback.is_some()
            && (root.ends_with("Test")
                || ["it", "test"]
                    .iter()
                    .any(|it| root.strip_prefix(it).is_some_and(|it| it.starts_with(char::is_uppercase))));
        match (callback.and_then(block), block(title)) {
            (Some(body), _) if is_plain && (is_among(GROUPS, root) || rest.contains(&"describe")) => {
                Role::Group(Some(title), body)
            }
            _ if is_plain && (is_among(TESTS, root) || is_variant) => Role::Test(title),
            (_, Some(body)) if rest.last() == Some(&"forEach") => Role::Group(None, body),
            _ => Role::Other,
        }
    }

    fn item(&self, prefix: &[Node], node: Node) -> Item {
        let (source, role) = (self.source, self.role(node));
        let (title, body) = match role {
            Role::Test(title) => (Some(title), None),
            Role::Group(title, body) => (title, Some(body)),
            Role::Other => (None, None),
        };
        let mut item = source.item(prefix, node, body);
        declared(source, node).iter().for_each(|name| item.bind(name));
        item.title = title.map(|it| unquoted(source, it).to_owned());
        item.label = item.title.clone().unwrap_or(item.label);
        item.inner = body.map(|body| self.block(body));
        // The title of a table's tests is a template.
        if first(node)
            .and_then(|it| field(it, "function"))
            .is_some_and(|it| chain(source, it).iter().any(|it| is_among("each for", it)))
        {
            item.title = None;
        }
        self.find_leaks(node, body, &mut item);
        let is_later = |it: Node| Some(it) == body || is_function(it);
        let on_load = Vec::from_iter(below(node, is_later).into_iter().filter(|it| !is_later(*it)));
        on_load.iter().for_each(|part| self.find_load_effects(*part, &mut item));
        match (&role, &item.inner) {
            // A loop is no scope for the runner, so its hooks are those of the block around it.
            (Role::Group(None, _), Some(inner)) if item.binds.is_empty() => {
                item.effects.extend(inner.items.iter().flat_map(|it| it.effects.clone()));
            }
            (Role::Other, _) => self.judge_statement(node, &on_load, &mut item),
            _ => {}
        }
        item
    }

    fn judge_statement(&self, node: Node, on_load: &[Node], item: &mut Item) {
        let callee = first(node).map(|it| chain(self.source, it)).unwrap_or_default();
        let is_pure = |call: &Node| {
            let name = chain(self.source, *call).pop().unwrap_or_default();
            is_among(PURE, name) || ["create", "make", "build"].iter().any(|start| name.starts_with(start))
        };
        if item.binds.iter().any(|name| is_among("mochaHooks mochaGlobalSetup", name)) {
            item.affects(node, Reach::OtherFiles, "adds hooks for the whole run");
        } else if node.is_extra() {
            if is_directive(self.source.of(node)) {
                item.affects(node, Reach::File, DIRECTIVE);
            }
        } else if let Some(hook) = callee.iter().find(|name| is_among(HOOKS, name)) {
            item.affects(
                node,
                Reach::Block,
                format!("adds `{hook}`, which runs around the existing tests too"),
            );
        } else if item.binds.is_empty()
            || !on_load.iter().filter(|it| it.kind() == "call_expression").all(is_pure)
        {
            item.affects(node, Reach::Block, RUNS_ON_LOAD);
            // As `app.use(…)` does.
            if let [owner, _, ..] = callee[..]
                && node.kind() == "expression_statement"
                && !is_among("test console this", owner)
                && !owner.is_empty()
            {
                item.alters.push((owner.to_owned(), line(node)));
            }
        }
    }

    /// What `part` does to the whole file when it runs as the tests are collected.
    fn find_load_effects(&self, part: Node, item: &mut Item) {
        let target = field(part, "left").filter(|_| part.kind().ends_with("assignment_expression"));
        if let Some(name) =
            target.and_then(|it| chain(self.source, it).first().copied()).filter(|it| !it.is_empty())
        {
            item.alters.push((name.to_owned(), line(part)));
        }
        if let [owner @ ("jest" | "vi" | "sinon"), name, ..] = chain(self.source, part)[..]
            && part.kind() == "call_expression"
            && !is_among("fn mocked", name)
            && (owner != "sinon" || !children_of(part, "arguments").is_empty())
        {
            item.affects(part, Reach::File, format!("calls `{owner}.{name}` before the existing tests run"));
        }
    }

    /// What reaches other tests from anywhere below `node`, but for `left_out`.
    fn find_leaks(&self, node: Node, left_out: Option<Node>, item: &mut Item) {
        let source = self.source;
        for part in below(node, |it| Some(it) == left_out) {
            let target = field(part, "left").filter(|_| part.kind().ends_with("assignment_expression"));
            if let Some([owner, _, ..]) = target.map(|it| chain(source, it)).as_deref()
                && !owner.is_empty()
                && !self.variables.contains(*owner)
            {
                item.alters.push(((*owner).to_owned(), line(part)));
            }
            if part.kind() != "call_expression" {
                continue;
            }
            let (names, arguments) = (chain(source, part), children_of(part, "arguments"));
            let (root, callee) = (names.first().copied().unwrap_or_default(), names.join("."));
            let is_runners = is_among(TESTS, root)
                || is_among(GROUPS, root)
                || arguments.iter().skip(1).any(|it| is_function(*it));
            let options = arguments.iter().filter(|it| it.kind() == "object").flat_map(|it| children(*it));
            let has_option = || {
                options
                    .clone()
                    .any(|it| source.field(it, "key") == "only" && source.field(it, "value") != "false")
            };
            if is_runners
                && (names.contains(&"only") || is_among("fit fdescribe ftest", root) || has_option())
            {
                item.affects(part, Reach::OtherFiles, "runs only this, which switches off the other tests");
            } else if is_among(HOISTED, &callee) {
                item.affects(part, Reach::File, format!("calls `{callee}`, which holds for the whole file"));
            } else if is_among("process.exit Deno.exit", &callee) {
                item.affects(part, Reach::File, ENDS_THE_RUN);
            }
        }
    }
}
