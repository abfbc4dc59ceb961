//! The tree that all languages share, and its limits.

use sameworld_syntax::extract::{module, parse};
use sameworld_syntax::languages;

fn problem(path: &str, text: &str) -> Option<String> {
    languages::of(path).map_or(Some("no language".to_owned()), |language| module(language, text).problem)
}

#[test]
fn a_node_knows_its_place_its_field_and_its_neighbours() {
    for (path, text) in [("a.rs", "\n// é\nfn f(a: A) {}"), ("a.ts", "\n// é\nfunction f(a: A) {}")] {
        let tree = parse(languages::of(path).unwrap(), text).unwrap();
        let name = tree.root_node().descendants().find(|node| &text[node.byte_range()] == "f").unwrap();
        let function = name.parent().unwrap();
        assert_eq!((name.field_name(), function.child_by_field_name("name")), (Some("name"), Some(name)));
        assert_eq!((name.start_position().row, function.start_position().column), (2, 0));
        assert_eq!(&text[name.next_sibling().unwrap().byte_range()], "(a: A)");
        assert!(!name.prev_sibling().unwrap().is_named() && name.prev_named_sibling().is_none());
        assert!(function.prev_sibling().unwrap().is_extra() && function.next_sibling().is_none());
    }
}

#[test]
fn a_long_chain_is_read_in_every_language() {
    let chains = [
        ("a.py", "x = a", " + a", ""),
        ("a.py", "x = a", ".b()", ""),
        ("a.py", "x: A", " | A", ""),
        ("a.py", "if a: pass\n", "elif a: pass\n", ""),
        ("a.rs", "fn f() { a", " + a", " }"),
        ("a.rs", "fn f() { a", ".b()", " }"),
        ("a.rs", "fn f() { assert!(a", " && a", ") }"),
        ("a.rs", "fn f() { if a {}", " else if a {}", " }"),
        ("a.go", "package a\nvar x = a", " + a", ""),
        ("a.go", "package a\nvar x = a", ".b()", ""),
        ("a.go", "package a\nfunc f() { if a {}", " else if a {}", " }"),
        ("a.ts", "export type A = 'a'", " | 'a'", ""),
        ("a.ts", "export const x = a", " + a", ""),
        ("a.js", "export function f(a) { a", ".b()", " }"),
        ("a.js", "export function f(a) { if (a) {}", " else if (a) {}", " }"),
        ("a.ts", "export const x =", " a ? 1 :", " 0"),
        ("a.ts", "export type A<T> =", " T extends 1 ? 1 :", " 0"),
    ];
    for (path, start, link, end) in chains {
        assert_eq!(problem(path, &[start, &link.repeat(1000), end].concat()), None, "{path}: {link}");
    }
}

#[test]
fn a_chain_has_a_limit_too() {
    for path in ["a.py", "a.ts"] {
        assert_eq!(problem(path, &format!("a{}", "+1".repeat(19_990))), None);
        let endless = format!("a{}", "+1".repeat(20_000));
        assert_eq!(problem(path, &endless).unwrap(), "it has a chain of more than 20000 parts");
    }
}

#[test]
fn what_a_grammar_lacks_is_read_all_the_same() {
    for (path, text) in [
        (
            "a.go",
            "package p\nvar a, b, c, d = new(uint(1)), new(\"x\"), new([]byte), new(T)\nvar e = renew(1)",
        ),
        ("a.rs", "fn f() { try!(g()); str![]; }"),
    ] {
        let module = sameworld_syntax::extract::module(sameworld_syntax::languages::of(path).unwrap(), text);
        assert_eq!(module.problem, None);
        assert!(module.uses.iter().all(|used| used.reference.names().all(|name| text.contains(name))));
    }
}
