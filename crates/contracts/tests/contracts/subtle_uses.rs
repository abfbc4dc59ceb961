//! Uses that are more than a plain call, each with its harmless twin.

use crate::uses::check;

/// Checks users that all start with `head`. Each case is a change to the library, a user and its standing.
#[track_caller]
fn cases(base: &[(&str, &str)], (path, head): (&str, &str), cases: &[(&str, &str, &str, &str)]) {
    let users: Vec<String> = cases.iter().map(|case| format!("{head}\n{}", case.2)).collect();
    let expected: Vec<_> = cases.iter().zip(&users).map(|(case, user)| [(user.as_str(), case.3)]).collect();
    let groups: Vec<_> =
        cases.iter().zip(&expected).map(|(case, user)| ((case.0, case.1), &user[..])).collect();
    check(base, path, &groups);
}

#[test]
fn python() {
    let library = "class A:\n    def __init__(self, x=0): pass\n    def __enter__(self): return self\n    def m(self, q): pass\n    \
        def size(self): return self._n\ndef f(a): return 1\ndef open(p): pass\n";
    let (size, property) = ("    def size", "    @property\n    def size");
    cases(
        &[("lib.py", library)],
        ("use.py", "from lib import *"),
        &[
            ("x=0", "x, y", "class B(A):\n    def __init__(self): super().__init__(1)", "broken"),
            ("x=0", "x, y", "class B(A):\n    def __init__(self): super(B, self).__init__(1)", "broken"),
            ("x=0", "x, y", "class B(A):\n    def __init__(self): super().__init__(1, 2)", "fine"),
            (
                "def __init__(self, x=0): pass",
                "pass",
                "class B(A):\n    def __init__(self): super().__init__()",
                "unknown",
            ),
            ("q", "q, r", "class B(A):\n    def m(self, q): super().m(q)", "broken"),
            ("q", "q, r", "class B(A):\n    def m(self, q): super().m(q, 1)", "fine"),
            ("q", "q, r", "with A() as a: a.m(1)", "broken"),
            ("q", "q, r", "def u():\n    with A() as a: a.m(1)", "broken"),
            ("q", "q, r", "with A() as a: a.m(1, 2)", "fine"),
            ("q", "q, r", "class B(A):\n    def m(self, q): pass\nwith B() as b: b.m(1)", "fine"),
            (size, property, "A().size()", "broken"),
            (size, property, "A().m(1)", "fine"),
            (
                "    def size(self): return self._n",
                "    @property\n    def size(self): return self._get",
                "A().size()",
                "unknown",
            ),
            ("def f", "async def f", "def u():\n    n = f(1)\n    return n + 1", "broken"),
            ("def f", "async def f", "def u():\n    n = f(1)\n    return run(n)", "unknown"),
            ("def f", "async def f", "async def u():\n    n = await f(1)\n    return n + 1", "fine"),
            ("def open(p): pass", "", "open('x')", "unknown"),
        ],
    );
}

#[test]
fn typescript() {
    let library = "export class A { constructor(x: number) {} m(q: number) {} }\nexport interface O { id: number }\n\
        export const api = { get(k: number) {}, deep: { put: (v: number) => v } } as const\n";
    cases(
        &[("lib.ts", library)],
        ("use.ts", "import { A, O, api } from './lib'"),
        &[
            (
                "x: number",
                "x: number, y: number",
                "class B extends A { constructor() { super(1) } }",
                "broken",
            ),
            (
                "x: number",
                "x: number, y: number",
                "class B extends A { constructor() { super(1, 2) } }",
                "fine",
            ),
            ("q: number", "", "class B extends A { m() { super.m(1) } }", "broken"),
            ("q: number", "", "// @ts-expect-error\nnew A(1).m(1)", "fine"),
            (" m(", " private m(", "new A(1).m(1)", "broken"),
            ("k: number", "k: number, l: number", "api.get(1)", "broken"),
            ("k: number", "k: number, l?: number", "api.get(1)", "fine"),
            ("get(", "fetch(", "api.get(1)", "broken"),
            ("v: number", "v: string", "api.deep.put(1)", "broken"),
            ("id: number", "id: string", "const o: O = { id: 1 }", "broken"),
            ("id: number", "id: string", "const o: O = { id: '1' }", "fine"),
            ("id: number", "id?: number", "const u = (o: O) => o.id + 1", "unknown"),
        ],
    );
}

#[test]
fn javascript() {
    let library = "function f(a, b) { return a }\nmodule.exports = { f }\n";
    let (old, exports) = ("b) { return a }", "module.exports = { f }");
    cases(
        &[("lib.js", library)],
        ("use.js", "const lib = require('./lib')"),
        &[
            (old, "b, c) { c = c || {}; return c.x }", "lib.f(1, 2)", "fine"),
            (old, "b, c) { if (c) return c.x }", "lib.f(1, 2)", "fine"),
            (old, "b, c) { return c === undefined ? a : c }", "lib.f(1, 2)", "fine"),
            (old, "b, c) { return c?.x }", "lib.f(1, 2)", "fine"),
            (old, "b, c) { return c.x }", "lib.f(1, 2)", "broken"),
            (old, "b, c) { return g(c) }", "lib.f(1, 2)", "unknown"),
            ("a, b", "first, a, b", "lib.f(0, 1, 2)", "fine"),
            ("a, b", "a", "lib.f(1, 2)", "fine"),
            ("a, b) { return a", ") { return 1", "lib.f(1, 2)", "broken"),
            ("a, b", "a, renamed", "lib.f(1)", "fine"),
            (exports, "Object.assign(module.exports, { f })", "lib.f(1, 2)", "fine"),
            (exports, "Object.assign(module.exports, { g: f })", "lib.f(1, 2)", "broken"),
            (exports, "exports.f = f", "import whole from './lib'; whole.f(1, 2)", "fine"),
            (exports, "exports.g = f", "import whole from './lib'; whole.f(1, 2)", "broken"),
            (exports, "Object.assign(exports, all)", "lib.f(1, 2)", "unknown"),
            (exports, "for (const k in all) exports[k] = all[k]", "lib.f(1, 2)", "unknown"),
        ],
    );
}

#[test]
fn rust() {
    let library = "pub fn f(s: &str) {}\npub enum E { A, B(u8) }\npub mod inner { pub fn i() {} }\npub struct S { pub x: u8 }\n\
        impl S { pub fn to_string(&self) -> String {} }";
    let base = [
        ("src/a.rs", library),
        ("src/lib.rs", "pub mod a; mod user;"),
        ("Cargo.toml", "[package]\nname = 'k'"),
    ];
    let (method, show) = ("impl S { pub fn to_string(&self) -> String {} }", "fn u(s: S) { s.to_string(); }");
    cases(
        &base,
        ("src/user.rs", "use crate::a::*;"),
        &[
            ("pub fn f", "fn f", "fn u() { f(\"\"); }", "broken"),
            ("pub fn f", "pub(crate) fn f", "fn u() { f(\"\"); }", "fine"),
            ("pub fn f", "pub(super) fn f", "fn u() { f(\"\"); }", "fine"),
            ("pub fn i", "pub(super) fn i", "fn u() { inner::i(); }", "broken"),
            ("pub mod", "mod", "fn u() { crate::a::inner::i(); }", "broken"),
            ("pub fn to_", "fn to_", show, "broken"),
            ("pub x", "x", "fn u() { S { x: 1 }; }", "broken"),
            ("pub x", "x", "fn u(s: S) { s.x; }", "broken"),
            ("x: u8", "x: String", "fn u() { S { x: 1 }; }", "broken"),
            ("x: u8", "x: u16", "fn u() { S { x: 1 }; }", "fine"),
            ("x: u8", "x: u16", "fn u(x: u8) { S { x }; }", "broken"),
            ("x: u8", "x: u16", "fn u() { S { x: g() }; }", "unknown"),
            ("s: &str", "s: String", "fn u() { f(\"\"); }", "broken"),
            ("s: &str", "s: &'static str", "fn u() { f(\"\"); }", "fine"),
            ("s: &str", "s: String", "fn u(s: String) { f(s); }", "fine"),
            ("s: &str", "s: impl AsRef<str>", "fn u() { f(\"\"); }", "unknown"),
            ("A, ", "A, C, ", "fn u(e: E) { match e { E::A => 1, E::B(_) => 2 }; }", "broken"),
            ("A, ", "A, C, ", "fn u(e: E) { match e { E::A | E::B(_) => 2 }; }", "broken"),
            ("A, ", "A, C, ", "fn u(e: E) { match e { E::A => 1, _ => 2 }; }", "fine"),
            ("A, ", "A, C, ", "fn u(e: E) { match e { E::A => 1, other => 2 }; }", "fine"),
            ("A, ", "A, C, ", "fn u(e: E) { match e { E::A | E::C => 1, E::B(_) => 2 }; }", "fine"),
            (
                "A, ",
                "A, C, ",
                "fn u() { match g() { Some(E::A) | None => 1, Some(E::B(_)) => 2 }; }",
                "unknown",
            ),
            (method, "impl std::fmt::Display for S {}", show, "fine"),
            (method, "pub trait T { fn to_string(&self) -> String {} } impl T for S {}", show, "fine"),
            (method, "pub trait T { fn to_string(&self, n: u8) {} } impl T for S {}", show, "broken"),
            (method, "impl Deref for S {}", show, "unknown"),
            (method, "impl Clone for S {}", show, "broken"),
            ("pub fn f", "pub unsafe fn f", "fn u() { f(\"\"); }", "unknown"),
        ],
    );
    cases(&base, ("tests/t.rs", "use k::a::f;"), &[("pub fn f", "pub(crate) fn f", "", "broken")]);
    let cloned = "impl S { pub fn clone(&self) -> S {} } pub struct S;";
    cases(
        &[("src/a.rs", cloned), base[1]],
        ("src/user.rs", "fn u(s: crate::a::S) { s.clone(); }"),
        &[
            (cloned, "#[derive(Debug, Clone)] pub struct S;", "", "fine"),
            (cloned, "#[derive(Debug)] pub struct S;", "", "broken"),
        ],
    );
}

#[test]
fn go() {
    let library = "package p\ntype S struct {\nX int\nY int\n}\nfunc min(a, b int) int {}";
    cases(
        &[("p.go", library)],
        ("use.go", "package p"),
        &[
            ("Y int", "Y int\nZ int", "var v = S{1, 2}", "broken"),
            ("Y int", "Y int\nZ int", "var v = []S{{1, 2}}", "broken"),
            ("Y int", "Y int\nZ int", "var v = S{1, 2, 3}", "fine"),
            ("Y int", "Y int\nZ int", "var v = []S{{X: 1}, {}}", "fine"),
            ("X int\nY int", "Y int\nX int", "var v = S{1, 2}", "broken"),
            ("Y int", "W int", "var v = S{1, 2}", "fine"),
            ("Y int", "Y string", "var v = S{1, 2}", "broken"),
            ("Y int", "Y int64", "var v = S{Y: 2}", "fine"),
            ("func min(a, b int) int {}", "", "var v = min(1, 2)", "unknown"),
        ],
    );
}

#[test]
fn a_javascript_class_has_what_is_assigned_to_it() {
    let library = "export class A { static f(a) {} }";
    cases(
        &[("lib.js", library)],
        ("use.js", "import { A } from './lib'"),
        &[
            (library, "export class A {}\nA.f = function (a) {}", "A.f(1)", "fine"),
            (library, "export class A {}\nA.f = function (a, b) {}", "A.f(1)", "broken"),
            (library, "export class A {}", "A.f(1)", "unknown"),
        ],
    );
}

#[test]
fn another_go_module_uses_this_tree_only_if_it_is_told_to() {
    let user = ("tool/use.go", "package main\nimport \"x.org/p\"\nvar v = p.F(1)");
    for (replacement, standing) in [("", "fine"), ("replace x.org/p => ../", "broken")] {
        let manifest = format!("module x.org/tool\nrequire x.org/p v1.0.0\n{replacement}");
        let base = [
            ("p.go", "package p\nfunc F(a int) {}"),
            ("go.mod", "module x.org/p"),
            ("tool/go.mod", &manifest),
        ];
        cases(&base, user, &[("a int", "", "", standing)]);
    }
}
