//! Changes that a function's parameters do not show, and respellings that change nothing.

use sameworld_contracts::diff::{Difference, Reach, compare_file, signatures};

use crate::code;
use crate::diffs::check;

#[test]
fn rust_marks() {
    let old = "pub struct S<T> { pub x: T }\npub enum E { A }\npub use inner::*;\nmod inner { pub fn i() {} }\n\
        impl<T> S<T> { pub fn get(&self) {} pub fn set(&mut self) {} pub fn new() -> S<T> {} pub fn to_string(&self) -> String {} }\n\
        pub const fn f<A: Clone + Copy>(a: A) {}\npub trait R { fn r(&mut self); }\n";
    check(
        "lib.rs",
        old,
        &[
            ("get(&self)", "get(&mut self)", "breaks"),
            ("get(&self)", "get(self)", "breaks"),
            ("get(&self)", "get(self: &Self)", "same"),
            ("set(&mut self)", "set(&self)", "compatible"),
            ("r(&mut self)", "r(&self)", "breaks"),
            ("pub fn get", "pub(crate) fn get", "breaks"),
            ("pub fn get", "pub unsafe fn get", "breaks"),
            ("pub const fn", "pub fn", "breaks"),
            ("pub use", "use", "breaks"),
            ("inner::*", "inner::i", "compatible"),
            ("Clone + Copy", "Clone + Copy + Send", "breaks"),
            ("impl<T>", "impl<T: Send>", "breaks"),
            ("trait R", "trait R: Send", "breaks"),
            ("Clone + Copy", "Clone", "compatible"),
            ("<A: Clone + Copy>(a: A)", "<B>(a: B) where B: Copy + Clone", "same"),
            ("-> S<T>", "-> Self", "same"),
            ("{ A }", "{ A, B }", "breaks"),
            ("pub x: T", "pub x: T, pub y: T", "breaks"),
            ("pub x: T", "pub x: T, y: T", "breaks"),
            ("pub fn to_string(&self) -> String {} }", "}\nimpl<T> fmt::Display for S<T> {}", "same"),
            ("pub fn to_string(&self) -> String {} }", "}\nimpl<T> fmt::Debug for S<T> {}", "breaks"),
            ("pub fn to_string(&self) -> String {} }", "}\nimpl<T> Deref for S<T> {}", "unknown"),
        ],
    );
}

#[test]
fn rust_promises_nothing_that_other_crates_cannot_use() {
    let old = "#[non_exhaustive]\npub struct N { pub n: u8 }\npub struct P { pub p: u8, q: u8 }\npub struct U(u8);\n\
        #[non_exhaustive]\npub enum E { A }\npub(crate) fn c(c: u8) {}\nstruct H;\nimpl H { pub fn h(h: u8) {} }\n\
        #[cfg(test)]\npub fn t(t: u8) {}\n#[cfg(test)]\npub mod tests { pub fn m(m: u8) {} }\n";
    check(
        "lib.rs",
        old,
        &[
            ("pub n: u8", "pub n: u8, pub o: u8", "compatible"),
            ("pub p: u8", "pub p: u8, pub r: u8", "compatible"),
            ("pub p: u8", "pub p: u16", "breaks"),
            ("{ A }", "{ A, B }", "compatible"),
            ("U(u8)", "U(u16, u8)", "same"),
            ("c: u8", "", "same"),
            ("h: u8", "", "same"),
            ("t: u8", "", "same"),
            ("m: u8", "", "same"),
        ],
    );
    let files = [
        ("lib.rs", "#[cfg(test)]\nmod a;\npub mod b;"),
        ("a.rs", "pub fn f() {}"),
        ("b.rs", "pub fn f() {}"),
    ];
    assert_eq!(["a.rs", "b.rs"].map(|path| signatures(&code(&files), path).unwrap().unwrap().len()), [0, 1]);
}

#[test]
fn typescript() {
    let old = "export * from './a'\nclass B { b() {} }\nexport class C extends Base { static s() {} m() {} }\nexport class D extends B {}\n\
        export interface Out { o: string }\nexport interface In { i: string }\nexport interface Loose { l: string }\n\
        export function f(given: In, x: { a: number; k: 'p' | 'q' }): Out {}\nexport function id<T>(value: T): T {}\n\
        export function later(): Promise<void> {}\nexport function vague() { return g() }\n\
        export function on(call: (event: string) => void) {}\nexport const api = { get(key: string) {} }\n";
    check(
        "m.ts",
        old,
        &[
            ("export * from './a'", "", "breaks"),
            ("export * from", "export { z } from", "unknown"),
            ("static s", "s", "breaks"),
            (" m()", " static m()", "breaks"),
            (" m()", " protected m()", "breaks"),
            (" extends Base", "", "breaks"),
            (" extends Base", " extends Other", "unknown"),
            ("D extends B {}", "D {}", "breaks"),
            ("D extends B {}", "D { b() {} }", "compatible"),
            ("o: string", "o?: string", "breaks"),
            ("i: string", "i?: string", "compatible"),
            ("l: string", "l?: string", "unknown"),
            ("interface In", "interface In extends Loose", "breaks"),
            ("k: 'p' | 'q'", "k:\n | 'p'\n | 'q'", "same"),
            ("a: number; k", "a: number\n k", "same"),
            ("a: number", "a: number; b?: string", "compatible"),
            ("a: number", "a?: number | string", "compatible"),
            ("a: number", "a: number; b: string", "breaks"),
            ("a: number; ", "", "breaks"),
            ("<T>(value: T): T", "<V>(value: V): V", "same"),
            ("<T>", "<T extends string>", "breaks"),
            ("function later", "async function later", "same"),
            ("function vague", "async function vague", "unknown"),
            ("function on", "async function on", "breaks"),
            ("event: string", "name: string", "same"),
            ("key: string", "key: string, more: number", "breaks"),
        ],
    );
}

#[test]
fn a_dropped_glob_breaks_only_if_a_name_goes_with_it() {
    let breaks = |index| {
        let version = |index| code(&[("index.ts", index), ("a.ts", "export const x = 1, y = 2")]);
        let mut difference = Difference::default();
        compare_file(
            &version("export * from './a'"),
            &version(index),
            "index.ts",
            Reach::Public,
            &mut difference,
        )
        .unwrap();
        difference.breaking
    };
    assert_eq!(["export { x } from './a'", "export { x, y } from './a'"].map(breaks), [true, false]);
}

#[test]
fn javascript() {
    let old = "function f(a, b) { return a + 1 }\nmodule.exports = { f }\n";
    check(
        "m.js",
        old,
        &[
            ("a, b", "a", "compatible"),
            ("a, b) { return a + 1", ") { return 1", "breaks"),
            ("a + 1", "a + (b || 1)", "same"),
            ("b) { return a + 1", "b, c) { return a + (c || 1)", "compatible"),
            ("b) { return a + 1", "b, c) { return a + c", "breaks"),
            ("b) { return a + 1", "b, c) { return g(c)", "unknown"),
            ("module.exports = { f }", "Object.assign(module.exports, { f })", "same"),
        ],
    );
}

#[test]
fn python() {
    let old = "class A: pass\nclass B(A): pass\nclass C(A):\n    def __init__(self):\n        self.size = 1\n    def m(self):\n        self.tmp = 1\n\
        class E(Exception): pass\nif __name__ == '__main__':\n    args = 1\n";
    check(
        "m.py",
        old,
        &[
            ("C(A)", "C", "breaks"),
            ("C(A)", "C(B)", "compatible"),
            ("E(Exception)", "E", "breaks"),
            ("E(Exception)", "E(ValueError)", "unknown"),
            ("self.tmp", "tmp", "same"),
            ("self.size", "size", "breaks"),
            ("args", "options", "same"),
        ],
    );
}

#[test]
fn go() {
    let old = "package p\ntype R interface {\nRead()\n}\ntype C interface {\nClose()\n}\ntype I interface {\nR\nClose() // own\n}\n\
        type W interface {\nio.Writer\n}\ntype H func(a, b int, rest ...string) (n int)\nfunc Map[T any](x T, f func(v T)) {}\nfunc (h H) M() {}";
    check(
        "p.go",
        old,
        &[
            ("R\nClose", "Close", "breaks"),
            ("R\nClose", "Read()\nClose", "compatible"),
            ("Close() // own", "C", "compatible"),
            ("io.Writer", "io.Writer\nR", "breaks"),
            ("io.Writer", "io.Writer\nio.Closer", "breaks"),
            ("io.Writer", "", "breaks"),
            ("a, b int, rest ...string) (n int)", "int, int, ...string) int", "same"),
            ("a, b int", "a int", "breaks"),
            ("[T any](x T, f func(v T))", "[E any](x E, f func(item E))", "same"),
            ("T any", "T comparable", "breaks"),
            ("(h H)", "(h *H)", "breaks"),
        ],
    );
}
