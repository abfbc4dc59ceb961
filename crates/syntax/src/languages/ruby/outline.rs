//! A Ruby file of tests as a list of items, with the ways in which each bears on the others.

use crate::tree::Node;

use super::vocabulary::{CONSTANTS, EVALUATORS, OF_OBJECTS, PATCHERS};
use crate::extract::walker::{children_of, field};
use crate::suite::outline::{
    Block, DIRECTIVE, ENDS_THE_RUN, Item, RUNS_ON_LOAD, Reach, Source, all_below, below, is_among, is_field,
    line,
};

const TESTS: &str = "it its specify example scenario test xit xspecify xexample xscenario it_behaves_like \
    it_should_behave_like fit fspecify fexample fscenario";
const GROUPS: &str =
    "describe context feature example_group xdescribe xcontext xfeature fdescribe fcontext ffeature";
const SHARED: &str = "shared_examples shared_examples_for shared_context";
const FOCUSED: &str = "focus fit fspecify fexample fscenario fdescribe fcontext ffeature";
/// What Minitest and test-unit call on a class of tests, and on each test.
const HOOKS: &str = "setup teardown before_setup after_setup before_teardown after_teardown around_all before_all \
    after_all startup shutdown cleanup run name runnable_methods methods_matching test_order run_one_method assert \
    refute skip pass flunk passed? skipped? failures failure capture_exceptions const_missing inherited included";
/// Calls that only make a value.
const PURE: &str = "new define freeze dup join expand_path dirname __dir__ lambda proc map flat_map merge keys values \
    to_a to_h to_s to_sym to_set to_json split strip chomp b encode force_encoding parse utc union Pathname";

pub fn outline(text: &str, root: Node) -> Block {
    block(Source { text, is_trivia }, Some(root))
}

fn is_directive(comment: &str) -> bool {
    ["frozen_string_literal:", "coding:"].iter().any(|it| comment.contains(it))
}

fn is_trivia(source: Source, node: Node) -> bool {
    match node.kind() {
        "comment" => !is_directive(source.of(node)),
        "," => node.parent().is_some_and(|list| matches!(list.kind(), "array" | "hash")),
        kind => matches!(kind, ";" | "empty_statement"),
    }
}

fn block(source: Source, body: Option<Node>) -> Block {
    let mut block = Block::default();
    for (_, node) in body.map(|body| source.units(body, |_| false)).unwrap_or_default() {
        match block.items.last_mut() {
            Some(last) if node.kind() == "heredoc_body" => {
                last.tokens.extend(source.item(&[], node, None).tokens)
            }
            _ => block.items.push(item(source, node)),
        }
    }
    for node in body.map(all_below).unwrap_or_default() {
        let is_member =
            is_field(node, "method") && node.parent().and_then(|it| field(it, "receiver")).is_some();
        match (node.kind(), source.of(node)) {
            ("identifier", "is_expected" | "should" | "should_not") => {
                block.taken.insert("subject".to_owned())
            }
            ("identifier" | "constant", name) if !is_member && !is_field(node, "name") => {
                block.taken.insert(name.to_owned())
            }
            _ => false,
        };
    }
    block
}

fn item(source: Source, node: Node) -> Item {
    let name = source.field(node, "method");
    let is_own = matches!(source.field(node, "receiver"), "" | "RSpec" | "::RSpec");
    let is_group = node.kind() == "call" && is_own && (is_among(GROUPS, name) || is_among(SHARED, name));
    let is_loop = !is_own && name.starts_with("each") && field(node, "block").is_some();
    let holder = match node.kind() {
        "class" | "module" | "singleton_class" => Some(node),
        _ => field(node, "block").filter(|_| is_group || is_loop),
    };
    let body = holder.and_then(|holder| field(holder, "body"));
    let mut item = source.item(&[], node, body);
    item.inner = holder.map(|_| block(source, body));
    let subject =
        children_of(node, "arguments").first().map(|it| source.of(*it).trim_matches([':', '"', '\'']));
    match node.kind() {
        "comment" => item.affects(node, Reach::File, DIRECTIVE),
        "class" | "module" => item.bind(source.field(node, "name")),
        "method" | "singleton_method" => method(source, node, &mut item),
        "assignment" => assignment(source, node, &mut item),
        "call" if is_group || (is_own && is_among(TESTS, name)) => {
            item.title = subject.filter(|_| !name.contains("behave")).map(str::to_owned);
            item.binds.extend(subject.filter(|_| is_among(SHARED, name)).map(str::to_owned));
        }
        "call" if is_loop => {}
        "call" if is_own && matches!(name, "require" | "require_relative") => {}
        "call" if is_own && matches!(name, "let" | "subject") => {
            subject.into_iter().chain((name == "subject").then_some(name)).for_each(|name| item.bind(name))
        }
        // In a new class or group, it sets up only that.
        "call" | "identifier" | "alias" | "singleton_class"
            if is_own && node.parent().and_then(|it| it.parent()).is_some() =>
        {
            item.affects(node, Reach::Block, "can change how the tests beside it run")
        }
        _ => item.affects(node, Reach::File, RUNS_ON_LOAD),
    }
    // What a loop adds, it adds to the block around it.
    if let Some(inner) = item.inner.as_ref().filter(|_| is_loop) {
        item.effects.extend(inner.items.iter().flat_map(|it| it.effects.iter().cloned()));
        item.binds.extend(inner.items.iter().flat_map(|it| it.binds.iter().cloned()));
    }
    note_far_effects(source, node, body, &mut item);
    item
}

fn method(source: Source, node: Node, item: &mut Item) {
    let (object, name) = (source.field(node, "object"), source.field(node, "name"));
    item.bind(name);
    if !matches!(object, "" | "self") {
        item.affects(node, Reach::OtherFiles, format!("alters `{object}`, which the existing tests share"));
    } else if is_among(HOOKS, name) || is_among(OF_OBJECTS, name) {
        let is_global = node.parent().is_some_and(|it| it.kind() == "program");
        let reach = if is_global { Reach::OtherFiles } else { Reach::Block };
        item.affects(node, reach, format!("defines `{name}`, which the runner or Ruby calls"));
    }
}

fn assignment(source: Source, node: Node, item: &mut Item) {
    let left = field(node, "left").map_or("", |left| left.kind());
    let name = source.field(node, "left");
    match left {
        "constant" if is_among(CONSTANTS, name) => {
            item.affects(node, Reach::File, format!("gives `{name}` a new meaning"))
        }
        "constant" | "identifier" => item.bind(name),
        _ => item.affects(node, Reach::Block, RUNS_ON_LOAD),
    }
    let calls = on_load(node, None).into_iter().filter(|it| it.kind() == "call" && !is_field(*it, "left"));
    for call in calls.filter(|call| !is_among(PURE, source.field(*call, "method"))) {
        item.affects(call, Reach::File, RUNS_ON_LOAD);
    }
}

/// The parts of a statement that run when the file is loaded, but for those in `body`.
fn on_load<'t>(node: Node<'t>, body: Option<Node>) -> Vec<Node<'t>> {
    let is_later =
        |it: Node| matches!(it.kind(), "method" | "singleton_method" | "lambda" | "block" | "do_block");
    below(node, |it| Some(it) == body || is_later(it))
}

fn note_far_effects(source: Source, node: Node, body: Option<Node>, item: &mut Item) {
    for part in below(node, |it| Some(it) == body) {
        let (text, receiver) = (source.of(part), part.parent().map_or("", |it| source.field(it, "receiver")));
        let is_global_call = part.kind() == "identifier" && matches!(receiver, "" | "Kernel" | "Process");
        if is_global_call && is_among("exit exit! abort at_exit", text) {
            item.affects(part, Reach::OtherFiles, ENDS_THE_RUN);
        }
        // Between double quotes, this text would be another.
        if part.kind() == "string" && text.starts_with('\'') && text.contains(['\\', '#']) {
            item.tokens.push((text.to_owned(), line(part)));
        }
    }
    for part in on_load(node, body) {
        let (text, name) = (source.of(part), source.field(part, "method"));
        let target = field(part, "left").filter(|_| part.kind().ends_with("assignment"));
        let is_shared = |it: Node| {
            source.of(it).starts_with(|c: char| c.is_uppercase() || c == '$' || c == ':')
                && it.kind() != "constant"
        };
        let sets_up = [PATCHERS, EVALUATORS, "configure after_run"].iter().any(|names| is_among(names, name));
        let is_at_top = node.parent().is_some_and(|it| it.kind() == "program");
        let is_other = field(part, "receiver").map_or(is_at_top, |it| it.kind() != "self");
        if is_among(FOCUSED, name) || (part.child_count() == 0 && text.trim_start_matches(':') == "focus") {
            item.affects(part, Reach::OtherFiles, "focuses on some tests, which switches off the others");
        } else if target.is_some_and(is_shared) || (sets_up && is_other) {
            item.affects(part, Reach::OtherFiles, "alters what the existing tests share");
        }
    }
}
