//! TypeScript and JavaScript: what parses, which names clash, and which names a file takes from elsewhere.

#![cfg(test)]

use std::collections::BTreeSet;

use sameworld_syntax::declared::repeats;
use sameworld_syntax::extract::{SOURCE_BYTES, module, parse};
use sameworld_syntax::language::Language;
use sameworld_syntax::languages;
use sameworld_syntax::model::Root;

fn language(ending: &str) -> &'static dyn Language {
    languages::of(&format!("a.{ending}")).unwrap()
}

fn problem(ending: &str, text: &str) -> Option<String> {
    module(language(ending), text).problem
}

const VALID: &[(&str, &str)] = &[
    ("ts", ""),
    ("ts", "export interface Box<in out T, out U = T> { v: T }"),
    ("ts", "interface Pick1 {\n  <K>(key: K): K[]\n  <K>(key: K, n: number): K[]\n  new <K>(): K\n}"),
    ("ts", "export type * from './a'\nexport type * as b from './b'\nimport type {} from './c'"),
    ("ts", "import a, { type B, 'c-d' as c } from './a' with { type: 'json' }\nimport defer * as d from 'd'"),
    ("ts", "await using a = <A<B<C>>>b; const f = <const T,>(x: T) => x >> 1 >= 2"),
    (
        "ts",
        "@a() export abstract class A { accessor b = 1; static { c() } declare d: 1; override e?(): void }",
    ),
    (
        "ts",
        "type A = typeof import('./a', { with: { b: 'c' } }).b.C<1> | `a${B}\\u{1F600}é` | import('c').D<E>",
    ),
    ("ts", "type A<T> = { -readonly [K in keyof T as `x${K}`]-?: T[K]; } /* end */"),
    ("ts", "class A {\n  // @ts-expect-error\n  f(a?: 1, b: 2) {}\n}"),
    ("ts", "f<<T>() => A<<U>() => 1>>(a << b); let c: A<B<C>>= 1"),
    ("d.ts", "export const a: number\nexport function f(): void\nexport as namespace A"),
    ("d.ts", "declare module 'a' { declare const b: 1 }"),
    ("tsx", "const a = <A.B<C> {...d} e:f='é' g>\n  it's {h} &amp;\n  <></>{/* i */}\n</A.B>"),
    ("js", "#!/usr/bin/env node\nif (a) return\nwith (b) { c = 010 }\nvar await = /[/]/v, d = e < f > (g)"),
    ("mjs", "const a = await b; for await (const c of d) tag`\\u${e}\\`\\é`"),
    ("js", "// @flow\nfunction f(a: number): string {}"),
];

#[test]
fn code_as_people_write_it_parses_and_each_of_its_signs_is_in_the_tree() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    for (ending, text) in VALID {
        assert_eq!(problem(ending, text), None, "{text}");
        let tree = parse(language(ending), text).unwrap();
        let leaves = tree.root_node().descendants().filter(|node| node.child_count() == 0);
        assert_eq!(
            squeezed(&leaves.map(|node| &text[node.byte_range()]).collect::<String>()),
            squeezed(text)
        );
    }
}

#[test]
fn a_syntax_error_is_reported_with_its_line() {
    for (ending, text, line) in [
        ("ts", "let a\nlet b = (1 +\n;\nlet c", 3),
        ("ts", "function f() {\n  g()\n\n", 2),
        ("ts", "let a\n}\nlet b", 2),
        ("ts", "let a\n<<<<<<< ours\nlet b\n=======\n>>>>>>> theirs", 2),
        ("ts", "let é\nlet a = 'b\nlet c", 2),
        ("ts", "let a\nexport const b: number", 2),
        ("ts", "export {}\nfunction f() { await g() }", 2),
        ("ts", "class A {\n  // a comment\n  f(a?: 1, b: 2) {}\n}", 3),
        ("ts", "// @ts-ignore\nlet a = ,", 2),
        ("d.ts", "let a\nlet b: 1 | ;", 2),
        ("js", "let a\nfunction f(a: number) {}", 2),
        ("js", "let a = {\n  b: 1\n  c: 2\n}", 3),
        ("js", "a\nb'c\nd", 2),
        ("jsx", "let a = <b>\n</c>", 2),
    ] {
        assert_eq!(problem(ending, text), Some(format!("line {line} cannot be parsed")), "{text}");
    }
}

#[test]
fn no_nesting_overflows_the_stack() {
    let nested = |depth| format!("x = {}1{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(problem("ts", &nested(240)), None);
    for depth in [250, 4000, SOURCE_BYTES / 3] {
        assert_eq!(problem("ts", &nested(depth)).unwrap(), "it is nested more than 250 deep");
    }
    // The brackets in texts make up for the others.
    let values = "(')'+|[']',|{'}':|`}${|f(')',|!|- |new |typeof |a=>|a=|a**|a?a:|a?|<a>|class extends |a.|``|\
        function(){'}';|class{'}'(){'}';|async()=>";
    let types = "A<|keyof |()=>|{'}':|[']',|(')'&|A extends A?|A.";
    for (start, links) in
        [("x = ", values), ("type A = ", types), ("", "if(a)|do |a:|{'}';|namespace a{'}';")]
    {
        for link in links.split('|') {
            for ending in ["ts", "tsx"] {
                assert!(problem(ending, &[start, &link.repeat(21_000), "a"].concat()).is_some(), "{link}");
            }
        }
    }
}

#[test]
fn signatures_keep_their_spelling() {
    let text =
        "export function f<T extends A>(a: | 'x' | T, b = /,/g, c = `a\\nb${d}`, ...e: [n: T][]): a is T {}
        export type G<K> = (k: K, ...r: K[]) => { readonly a?: K\n b(c: 1): void; }
        export class C<T> extends B<T> { constructor(protected p: T) { super() } static get x(): 1 {} }
        export interface I { [key: string]: { [P in K]?: 1 } }";
    let definitions = module(language("ts"), text).definitions;
    let listed = Vec::from_iter(definitions.iter().map(|(name, it)| format!("{name} {}", it.signature())));
    let wanted = [
        "C type [extends B]",
        "C.constructor (p: T1)",
        "C.p field: T1 [protected]",
        "C.x field: 1 [static]",
        "G type = (_:T1, ...r:T1[])=>{readonly a?:T1, b(_:1):void}",
        "I type",
        "I.key required field: {[P in K]?:1}",
        "f (a: \"x\"|T1, b = /, /g, c = `a\\n b${d}`, *e: [n:T1][]) -> a is T1 [T1: A]",
    ];
    assert_eq!(listed, wanted);
}

fn clashing(ending: &str, text: &str) -> BTreeSet<String> {
    let tree = parse(language(ending), text).unwrap_or_else(|why| panic!("{text}: {why}"));
    repeats(language(ending), text, &tree).into_iter().map(|[_, again]| again.name).collect()
}

/// The name that clashes, the fault, and its harmless twin.
const TYPED: &[[&str; 3]] = &[
    ["a", "let a; const a = 1", "let a; { const a = 1 }"],
    ["a", "var a; let a", "var a; var a"],
    ["a", "const { b: [a] } = c, { ...a } = d", "const { a: [b] } = c, { e = a, a } = d"],
    ["f", "function f() {} export function f() {}", "function f(): 1; function f(a?: 1) {}"],
    ["a", "function f(a) { let a }", "function f(a) { var a; { let a } }"],
    [
        "a",
        "switch (b) { case 1: let a; case 2: let a }",
        "switch (b) { case 1: { let a } case 2: { let a } }",
    ],
    ["a", "for (let a, a;;) {}", "for (let a;;) { let a } for (let a of b) {}"],
    ["A", "class A {} class A {}", "class A {} interface A {} interface A {} namespace A {} namespace A {}"],
    ["A", "type A = 1; type A = 2", "export type A = 1; export const A = 2"],
    ["A", "type A = 1; interface A {}", "type A = 1; namespace B { interface A {} }"],
    ["A", "type A = 1; class A {}", "type A = 1; function A() {}"],
    ["A", "enum A { B } enum A { C }", "enum A { B } enum A { C = 1 }"],
    ["A.B", "enum A { B, C, 'B' }", "enum A { B } enum C { B }"],
    ["a", "import { a } from 'b'; import a from 'c'", "import { a } from 'b'; import { a as c } from 'b'"],
    ["a", "import * as a from 'b'; function a() {}", "import { a } from 'b'; type a = typeof a"],
    ["A", "import type { A } from 'b'; import { A } from 'b'", "import type { A } from 'b'; const A = 1"],
    ["A", "import { type A } from 'b'; interface A {}", "import type A from 'b'; interface A {}"],
    [
        "default",
        "export default 1; export default 2",
        "export default function f(): 1; export default function f() {}",
    ],
    [
        "default",
        "export default a; export { b as default }",
        "export default a; export { default as b } from 'c'",
    ],
    ["a", "export { a } from 'b'; export * as a from 'c'", "export { a } from 'b'; export * from 'c'; let a"],
    [
        "a",
        "export const a = 1; export { a }",
        "export const a = 1; export { a as b }; export type { a } from 'c'",
    ],
    ["A", "export type { A } from 'b'; export interface A {}", "export interface A {} export interface A {}"],
    ["f", "class A { f() {} f(a) {} }", "class A { f(): 1; f(a?) {} static f() {} #f() {} }"],
    ["a", "class A { a = 1; a() {} }", "class A { a = 1; b() { let a } } class B { a = 1 }"],
    [
        "constructor",
        "class A { constructor() {} constructor() {} }",
        "class A { ['constructor']!: 1; constructor() {} }",
    ],
    ["a", "class A { get a() {} get a() {} }", "class A { get a() {} set a(b) {} }"],
    ["a", "class A { a; constructor(private a) {} }", "class A { a; constructor(a) {} }"],
    ["a", "interface A { a: 1; a?: 1 }", "interface A { a(): 1; a(b): 2; [a: string]: 1; [a: number]: 1 }"],
    ["a", "type A = { a: 1; a(): 1 }", "type A = { a: 1 } & { a: 1 }"],
    ["a", "function f(a, { b: a }) {}", "function f(a, { a: b }, c: (a) => 1) {}"],
    ["T", "function f<T, T>() {}", "function f<T>(T) { return <T,>() => 1 }"],
    ["a", "x = { a, b, 'a': 2 }", "x = { a, b: { a }, [a]: 1, ...a }"],
    ["[A.b]", "x = { [A.b]: 1, [A.b]: 2 }", "x = { [A.b()]: 1, [A.b()]: 2, [i++]: 1, [i++]: 2 }"],
    ["a", "x = { a() {}, get a() {} }", "x = { set a(b) {}, get a() {} }"],
    ["a", "x = <B a='1' c a />", "x = <B a {...a} c={<B a />} />"],
];
const UNTYPED: &[[&str; 3]] = &[
    ["f", "function f() {} function f() {}", "if (a) { function f() {} } else { function f() {} }"],
    ["default", "export default 1; export default 2", "export default 1; export { a }"],
    ["a", "export { a }; export { b as a }", "export { a }; export { a as b }"],
    ["f", "class A { f() {} f() {} }", "class A { f = this.f.bind(this); f() {} }"],
    [
        "exports.f",
        "exports.f = () => 1; module.exports.f = function () {}",
        "exports.f = void 0; exports.f = () => 1",
    ],
    [
        "A.prototype.f",
        "A.prototype.f = () => 1; A.prototype.f = () => 2",
        "A.prototype.f = () => 1; if (b) { A.prototype.f = () => 2 }",
    ],
];

#[test]
fn a_name_that_is_declared_again_clashes_and_its_harmless_twin_does_not() {
    for (ending, cases) in [("tsx", TYPED), ("js", UNTYPED)] {
        for [name, fault, twin] in cases {
            assert_eq!(Vec::from_iter(clashing(ending, fault)), [*name], "{fault}");
            assert_eq!(clashing(ending, twin), BTreeSet::new(), "{twin}");
        }
    }
}

/// The names that `text` uses and does not define.
fn free(text: &str) -> BTreeSet<String> {
    let module = module(language("tsx"), text);
    assert_eq!(module.problem, None, "{text}");
    let own = module.uses.iter().filter(|used| matches!(used.reference.root, Root::Here(_)));
    let names = own.filter_map(|used| used.reference.names().next()).map(str::to_owned);
    names.filter(|name| !module.definitions.contains_key(name)).collect()
}

#[test]
fn every_use_of_a_name_from_elsewhere_is_recorded() {
    let uses = "export { X }|export { X as y }|export default X|export = X|export default { X }|module.exports = { X }|\
        import a = X.b|declare module 'a' { export { X } }|X = 1|X++|X`a`|`${X}`|a[X]|new X|[X] = a|({ X } = a)|\
        ({ b: X = 1 } = a)|for (X of a);|for (const b in X);|const { b = X } = a|const { [X]: b } = a|const [b = X] = a|\
        function f({ b = X }) {}|function f(b = X) {}|try {} catch ({ b = X }) {}|const b = { [X]() {} }|\
        const b = { c: 1 } satisfies X|const b = { c: { d: 1 } as const satisfies X }|const b = { ...X }|a as X|a<X>()|\
        <X />|<X.B></X.B>|<b c={X} />|<b {...X} />|@X class B {}|@X() export class B {}|export @X class B {}|\
        class B { @X c }|class B { @X c() {} }|class B { c(@X d) {} }|class B { [X] = 1 }|class B { static { X } }|\
        class B { c: X = () => 1 }|class B extends X {}|class B extends a<X> {}|class B implements X.C.D {}|\
        interface B extends X<1> {}|interface B { (c: X): 1 }|interface B { [c: X]: 1 }|interface B { [X]: 1 }|\
        type B<T extends X> = T|type B<T = X> = T|function f<T extends X>() {}|type B = typeof X.c|type B = [c: X]|\
        type B = new () => X|type B = { [K in X]: K }|type B = `${X}`|function f(b): b is X {}|enum B { C = X }|\
        function f() { { let X } X }|function f() { () => function () { var X }; X }|a(function X() {}, X)";
    for text in uses.split('|') {
        assert_eq!(Vec::from_iter(free(&format!("let a;\n{text}"))), ["X"], "{text}");
    }
}

#[test]
fn a_local_name_is_not_taken_from_elsewhere() {
    let locals = "function f() { const g = () => x; const x = 1 }|function f() { x(); function x() {} }|\
        function f() { if (1) { var x } return x }|for (var x = 0;;) {} x|for (const [x] of []) x|\
        switch (1) { case 1: let x; case 2: x }|try {} catch ({ x }) { x }|(function x() { x() })|\
        (class X { f() { X } })|function f({ a: { x }, ...y }, [z] = [x]) { x + y + z }|x: for (;;) break x|\
        function f<T>(a: T): asserts a is T { let b: T }|type A<T> = T extends (a: infer X) => infer Y ? [X, Y] : 1|\
        let a: { [K in 'b']: K }|let a: { [x: string]: 1 }|type A = [x: 1, y?: 2]|interface A { <T>(x: T): T }|\
        type A = new <T>(x: T) => T|enum A { X, Y = X }|namespace A { f(); export function f() {} }|\
        namespace A.B { let x: A.B.C }|import x = require('x'); x|<div id='a' a:b></div>|let a = 1 as const, b: bigint|\
        class A { #x; f(y) { this.#x; y.z } static { let x; x } }|export as namespace X";
    for text in locals.split('|') {
        assert_eq!(free(text), BTreeSet::new(), "{text}");
    }
}
