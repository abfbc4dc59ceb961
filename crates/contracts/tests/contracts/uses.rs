use sameworld_contracts::users::{Site, Standing};

use crate::code;

/// One side turns `from` into `to` in the library, and the other adds `user`. Gives `broken`, `fine` or `unknown`.
fn merge(base: &[(&str, &str)], (from, to): (&str, &str), user: (&str, &str)) -> &'static str {
    let (path, library) = base[0];
    assert!(library.contains(from), "{from}");
    let changed = library.replace(from, to);
    let (home, merged) = (code(&[base, &[user]].concat()), code(&[base, &[user, (path, &changed)]].concat()));
    assert_eq!(home.module(user.0).unwrap().unwrap().problem, None, "{}", user.1);
    let sites = Site::added(&code(base), &home, &[user.0.to_owned()]).unwrap();
    let standing = |site: &Site| match site.judge(&home, &merged, &[]).unwrap() {
        Standing::Broken(_) => "broken",
        Standing::NotEstablished(_) => "unknown",
        Standing::Fine | Standing::Suspect(_) | Standing::Untraced(_) | Standing::TooFar => "fine",
    };
    let found: Vec<_> = sites.iter().map(standing).collect();
    ["broken", "unknown"].into_iter().find(|word| found.contains(word)).unwrap_or("fine")
}

/// Each group is a change to the library, with new users and what becomes of each.
pub type Group<'a> = ((&'a str, &'a str), &'a [(&'a str, &'a str)]);

#[track_caller]
pub fn check(base: &[(&str, &str)], user_path: &str, groups: &[Group]) {
    let mut wrong = Vec::new();
    for (change, users) in groups {
        for (user, expected) in *users {
            let found = merge(base, *change, (user_path, user));
            wrong.extend(
                (found != *expected).then(|| format!("{change:?} with {user:?}: {found}, not {expected}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn python() {
    let library = "def f(a, b): pass\ndef t(n: int): pass\nclass Base:\n    def m(self, q): pass\nclass C(Base):\n    def __init__(self, x): pass\ndef make() -> C: pass\n";
    let base = [
        ("src/pkg/lib.py", library),
        ("src/pkg/__init__.py", "from .lib import f as g\nfrom . import lib"),
        ("other.py", "def f(a, b): pass"),
    ];
    check(
        &base,
        "tests/use.py",
        &[
            (
                ("f(a, b)", "f(a, b, c)"),
                &[
                    ("from pkg.lib import f\nf(1, 2)", "broken"),
                    ("from pkg.lib import f as h\ndef u(): return h(1, b=2)", "broken"),
                    ("import pkg.lib\npkg.lib.f(1, 2)", "broken"),
                    ("import pkg.lib as l\nl.f(1, 2)", "broken"),
                    ("from pkg import g\ng(1, 2)", "broken"),
                    ("from pkg.lib import *\nf(1, 2)", "broken"),
                    ("def u():\n    from pkg import lib\n    lib.f(1, 2)", "broken"),
                    ("from pkg.lib import f\nf(1, 2, 3)", "fine"),
                    ("from other import f\nf(1, 2)", "fine"),
                    ("def f(a, b): pass\nf(1, 2)", "fine"),
                    ("from pkg.lib import f\ndef u(f): f(1, 2)", "fine"),
                    ("from pkg.lib import f\n# f(1, 2)\nx = 'f(1, 2)'", "fine"),
                    ("from pkg.lib import f\nwith raises(TypeError): f(1, 2)", "fine"),
                    ("from pkg.lib import f\nf(*pair)", "unknown"),
                ],
            ),
            (
                ("f(a, b)", "f(b, a)"),
                &[
                    ("from pkg.lib import f\nf(1, 2)", "broken"),
                    ("from pkg.lib import f\nf(a=1, b=2)", "fine"),
                    ("from pkg.lib import f\ndef u(a, b): f(b, a)", "fine"),
                ],
            ),
            (
                ("f(a, b)", "f(z, b, c=1)"),
                &[
                    ("from pkg.lib import f\nf(1, 2)", "fine"),
                    ("from pkg.lib import f\nf(a=1, b=2)", "broken"),
                ],
            ),
            (
                ("def f", "def renamed"),
                &[
                    ("from pkg.lib import f", "broken"),
                    ("from pkg.lib import renamed\nrenamed(1, 2)", "fine"),
                ],
            ),
            (("def f(a, b): pass", "from other import f"), &[("from pkg.lib import f\nf(1, 2)", "fine")]),
            (("def f(a, b)", "@inject\ndef f(a, b, c)"), &[("from pkg.lib import f\nf(1, 2)", "unknown")]),
            (("def f(a, b)", "def f(a, b"), &[("from pkg.lib import f\nf(1, 2)", "unknown")]),
            (
                ("n: int", "n: str"),
                &[
                    ("from pkg.lib import t\nt(1)", "broken"),
                    ("from pkg.lib import t\nt('1')", "fine"),
                    ("from pkg.lib import t\nt(g())", "unknown"),
                ],
            ),
            (
                ("self, q", "self, q, r"),
                &[
                    ("from pkg.lib import C\nC(1).m(2)", "broken"),
                    ("from pkg.lib import make\ndef u():\n    c = make()\n    c.m(2)", "broken"),
                    ("from pkg.lib import C\ndef u(c: C): c.m(2)", "broken"),
                    ("from pkg.lib import C\nclass D(C):\n    def u(self): self.m(2)", "broken"),
                    ("from pkg.lib import C\nclass D(C):\n    def m(self, q): self.m(2)", "fine"),
                    ("from pkg.lib import C\ndef u(c): C.m(c, 2, 3)", "fine"),
                ],
            ),
            (
                ("self, x", "self, x, y"),
                &[("from pkg.lib import C\nC(1)", "broken"), ("from pkg.lib import C\nC(1, 2)", "fine")],
            ),
        ],
    );
}

#[test]
fn typescript() {
    let library = "export function f(a: number) {}\nexport default function d(k: number) {}\nexport interface O { id: string }\n\
                   export function o(options: O) {}\nexport class C { constructor(x: number) {} m(q: number) {} }\nexport async function make(): Promise<C> {}";
    let tsconfig = "{ // paths\n\"compilerOptions\": {\"paths\": {\"@/*\": [\"./src/*\"]},}}";
    let base = [
        ("src/lib.ts", library),
        ("src/index.ts", "export * from './lib'\nexport { f as g } from './lib.js'"),
        ("src/other.ts", "export function f(a: number) {}"),
        ("tsconfig.json", tsconfig),
    ];
    check(
        &base,
        "app/use.tsx",
        &[
            (
                ("a: number", "a: number, b: number"),
                &[
                    ("import { f } from '../src/lib'; f(1)", "broken"),
                    ("import { f as h } from '@/lib'; export const U = () => <b>{h(1)}</b>", "broken"),
                    ("import * as l from '../src'; l.f(1)", "broken"),
                    ("import { g } from '../src'; g(1)", "broken"),
                    ("const { f } = require('../src/lib'); f(1)", "broken"),
                    ("import { f } from '../src/lib'; f(1, 2)", "fine"),
                    ("import { f } from '../src/other'; f(1)", "fine"),
                    ("import { f } from '../src/lib'; [].map(f => f(1))", "fine"),
                    ("import { f } from '../src/lib'; function u() { f(1); function f(z) {} }", "fine"),
                ],
            ),
            (
                ("k: number", "k: string"),
                &[
                    ("import x from '../src/lib'; x(1)", "broken"),
                    ("import x from '../src/lib'; x('1')", "fine"),
                ],
            ),
            (("export function f", "function f"), &[("import { f } from '../src/lib'", "broken")]),
            (
                ("id: string", "id: string; kind: string"),
                &[
                    ("import { o } from '../src/lib'; o({ id: 'x' })", "broken"),
                    ("import type { O } from '../src/lib'; const v: O = { id: 'x' }", "broken"),
                    ("import { o } from '../src/lib'; o({ id: 'x', ...rest })", "fine"),
                ],
            ),
            (
                ("q: number", ""),
                &[
                    ("import { C } from '../src/lib'; const c = new C(1); c.m(2)", "broken"),
                    (
                        "import { make } from '../src/lib'; async function u() { const c = await make(); c.m(2) }",
                        "broken",
                    ),
                    (
                        "import { C } from '../src/lib'; class D { constructor(private c: C) {} u() { this.c.m(2) } }",
                        "broken",
                    ),
                    ("import { C } from '../src/lib'; new C(1).m()", "fine"),
                ],
            ),
            (("x: number", ""), &[("import { C } from '../src/lib'; new C(1)", "broken")]),
        ],
    );
}

#[test]
fn commonjs() {
    let base = [
        ("lib.js", "function f(a) {}\nmodule.exports = { f }"),
        ("whole.js", "module.exports = function (a) {}"),
    ];
    check(
        &base,
        "use.js",
        &[(
            ("f(a)", "f(a, b)"),
            &[
                ("const lib = require('./lib'); lib.f(1)", "broken"),
                ("require('./lib.js').f(1)", "broken"),
                ("const lib = require('./lib'); lib.f(1, 2)", "fine"),
                ("const f = require('./whole'); f(1)", "fine"),
            ],
        )],
    );
    check(&[base[1]], "use.js", &[(("(a)", "(a, b)"), &[("const f = require('./whole'); f(1)", "broken")])]);
}

#[test]
fn rust() {
    let library = "pub fn f(a: u32) {}\npub struct S { pub x: u8 }\nimpl S { pub fn new() -> Result<Self, E> {} pub fn x(&self, q: u8) {} }";
    let root = "mod core; mod other; mod user; pub use crate::core::f as g;";
    let base = [
        ("src/core.rs", library),
        ("src/lib.rs", root),
        ("src/other.rs", "pub fn f(a: u32) {}"),
        ("Cargo.toml", "[package]\nname = 'my-lib'"),
    ];
    check(
        &base,
        "src/user.rs",
        &[
            (
                ("a: u32", "a: u32, b: u32"),
                &[
                    ("use crate::core::f; fn u() { f(1); }", "broken"),
                    ("use super::{core::{self as c}}; fn u(c: u8) { c::f(1); }", "broken"),
                    ("fn u() { assert_eq!(crate::g(1), ()); }", "broken"),
                    ("use crate::core::*; mod tests { use super::*; fn u() { f(1); } }", "broken"),
                    ("fn u() { use crate::core::f; f(1); }", "broken"),
                    ("use crate::core::f; fn u() { f(1, 2); }", "fine"),
                    ("use crate::other::f; fn u() { f(1); }", "fine"),
                    ("use crate::core::f; fn u() { let f = |a| a; f(1); }", "fine"),
                ],
            ),
            (
                ("pub x: u8", "pub x: u8, pub y: u8"),
                &[
                    ("use crate::core::S; fn u(x: u8) { S { x }; }", "broken"),
                    ("use crate::core::S; fn u(s: S) { S { x: 1, ..s }; }", "fine"),
                ],
            ),
            (
                ("pub x: u8", "pub y: u8"),
                &[
                    ("use crate::core::S; fn u(s: &S) { s.x; }", "broken"),
                    ("use crate::core::S; fn u(s: &S) { s.x(1); }", "fine"),
                ],
            ),
            (
                (", q: u8", ""),
                &[
                    ("use crate::core::S; fn u() { let s = S::new()?; s.x(1); }", "broken"),
                    ("use crate::core::S; impl S { fn u(&self) { self.x(1); } }", "broken"),
                    ("use crate::core::S; fn u(s: S) { S::x(&s); }", "fine"),
                ],
            ),
        ],
    );
    check(
        &base,
        "tests/outside.rs",
        &[(
            ("a: u32", ""),
            &[("use my_lib::g; fn u() { g(1); }", "broken"), ("fn u() { elsewhere::g(1); }", "fine")],
        )],
    );
}

#[test]
fn go() {
    let library = "package lib\nfunc F(a int) int {}\ntype S struct {\nX int\n}\nfunc New() (*S, error) {}\nfunc (s *S) M(q int) {}";
    let base = [
        ("lib/lib.go", library),
        ("other/other.go", "package other\nfunc F(a int) int {}"),
        ("go.mod", "module example.org/m\n"),
    ];
    check(
        &base,
        "cmd/use.go",
        &[
            (
                ("a int", "a, b int"),
                &[
                    ("package main\nimport \"example.org/m/lib\"\nfunc u() { lib.F(1) }", "broken"),
                    ("package main\nimport l \"example.org/m/lib\"\nvar v = l.F(1)", "broken"),
                    ("package main\nimport . \"example.org/m/lib\"\nfunc u() { F(1) }", "broken"),
                    ("package main\nimport \"example.org/m/lib\"\nfunc u() { lib.F(1, 2) }", "fine"),
                    ("package main\nimport lib \"example.org/m/other\"\nfunc u() { lib.F(1) }", "fine"),
                    ("package main\nimport \"example.org/m/lib\"\nfunc u(lib T) { lib.F(1) }", "fine"),
                ],
            ),
            (
                (") int {", ") (int, error) {"),
                &[
                    ("package main\nimport \"example.org/m/lib\"\nfunc u() { n := lib.F(1) }", "broken"),
                    ("package main\nimport \"example.org/m/lib\"\nfunc u() { n, err := lib.F(1) }", "fine"),
                ],
            ),
            (
                ("q int", ""),
                &[(
                    "package main\nimport \"example.org/m/lib\"\nfunc u() { s, _ := lib.New(); s.M(1) }",
                    "broken",
                )],
            ),
            (
                ("X int", "Y int"),
                &[("package main\nimport \"example.org/m/lib\"\nvar v = &lib.S{X: 1}", "broken")],
            ),
        ],
    );
    check(&base, "lib/beside.go", &[(("a int", ""), &[("package lib\nfunc u() { F(1) }", "broken")])]);
}

#[test]
fn circular_imports_end() {
    let base =
        [("a.py", "from b import *\nfrom b import f\nz = 1"), ("b.py", "from a import *\nfrom a import f")];
    assert_eq!(merge(&base, ("z = 1", ""), ("use.py", "import a\na.f(1)\na.g(1)")), "fine");
}
