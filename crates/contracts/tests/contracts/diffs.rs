use sameworld_contracts::diff::{Difference, Reach, compare_file};

use crate::code;

/// `breaks`, `compatible`, `same` or `unknown`.
fn verdict(path: &str, old: &str, new: &str) -> &'static str {
    let mut difference = Difference::default();
    compare_file(&code(&[(path, old)]), &code(&[(path, new)]), path, Reach::Public, &mut difference).unwrap();
    match difference {
        Difference { breaking: true, .. } => "breaks",
        _ if !difference.not_established.is_empty() => "unknown",
        _ if difference.changes.is_empty() => "same",
        _ => "compatible",
    }
}

#[track_caller]
pub fn check(path: &str, old: &str, cases: &[(&str, &str, &str)]) {
    let differs = |&(from, to, expected): &(&str, &str, &str)| {
        assert!(old.contains(from), "{from}");
        let found = verdict(path, old, &old.replace(from, to));
        (found != expected).then(|| format!("{from} => {to}: {found}, not {expected}"))
    };
    assert_eq!(cases.iter().filter_map(differs).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn python() {
    let old = "def f(a: int, b: str = 'x') -> int:\n    return 1\ndef _g(p): pass\n\
               class C:\n    size: int\n    def m(self, q): pass\n@dataclass\nclass D:\n    u: int\n    v: int\n";
    check(
        "m.py",
        old,
        &[
            ("a: int, b: str = 'x'", "\n  a:int,  # first\n  b : str=\"x\",\n", "same"),
            ("return 1", "return 2", "same"),
            ("def f", "\u{feff}def f", "same"),
            ("_g(p)", "_g()", "same"),
            ("return 1", "raise KeyError(a)", "compatible"),
            ("'x'", "'x', c=None", "compatible"),
            ("'x'", "'y'", "compatible"),
            ("a: int", "a: Optional[int]", "compatible"),
            ("v: int", "v: int\n    w: int = 0", "compatible"),
            ("a: int, b: str = 'x'", "b: str = 'x', a: int = 0", "breaks"),
            ("a: int,", "a: int, c=0,", "breaks"),
            ("a: int,", "a: int, *,", "breaks"),
            ("a: int", "z: int", "breaks"),
            ("a: int", "a: str", "breaks"),
            (" = 'x'", "", "breaks"),
            ("-> int", "-> int | None", "breaks"),
            ("def f", "async def f", "breaks"),
            ("self, q", "self, q, r", "breaks"),
            ("size: int", "length: int", "breaks"),
            ("u: int\n    v: int", "v: int\n    u: int", "breaks"),
            ("return 1", "return (", "unknown"),
            ("return 1", &format!("return {}1{}", "(".repeat(5000), ")".repeat(5000)), "unknown"),
        ],
    );
}

#[test]
fn typescript() {
    let old = "export function f(a: number, b = 'x'): number { return 1 }\nfunction g(p) {}\n\
               export interface I { id: string; tag?: string }\nexport type T = 'a' | 'b'\n\
               export class C { private hide(k) {} m(q: string) {} }\nconst h = (r) => r\nexport { h }\n";
    check(
        "m.ts",
        old,
        &[
            ("a: number, b = 'x'", "\n a : number, /* c */ b=\"x\",\n", "same"),
            ("return 1", "return 2", "same"),
            ("g(p)", "g()", "same"),
            ("hide(k)", "hide()", "same"),
            ("'x'", "'x', c?: number", "compatible"),
            ("(a: number", "(z: number", "compatible"),
            ("tag?: string", "tag?: string; more?: number", "compatible"),
            ("'a' | 'b'", "'b' | 'a' | 'c'", "compatible"),
            ("a: number, b = 'x'", "b = 'x', a: number", "breaks"),
            ("tag?: string", "tag: string", "breaks"),
            ("tag?: string", "tag?: string; more: number", "breaks"),
            ("'a' | 'b'", "'a'", "breaks"),
            ("q: string", "q: number", "breaks"),
            ("(r) =>", "(r, s) =>", "breaks"),
            ("export function f", "function f", "breaks"),
        ],
    );
}

#[test]
fn javascript() {
    let old = "function f(a, b) { return 1 }\nfunction g(p) {}\nexports.h = function (r) {}\nmodule.exports.f = f\n";
    check(
        "m.js",
        old,
        &[
            ("g(p)", "g()", "same"),
            ("a, b", "a, b, c = 1", "compatible"),
            ("a, b", "b, a", "breaks"),
            ("(r)", "(r, s)", "breaks"),
        ],
    );
}

#[test]
fn rust() {
    let old = "pub fn f(a: u32, b: u32) -> u32 { 1 }\nfn g(p: u8) {}\npub struct S { pub x: u8, y: u8 }\n\
               impl S { pub fn m(&self, q: &str) {} }\npub enum E { A, B(u8) }\npub trait T { fn t(&self); }\n";
    check(
        "lib.rs",
        old,
        &[
            ("a: u32, b: u32", "\n mut a : u32, // c\n b: u32,\n", "same"),
            ("{ 1 }", "{ 2 }", "same"),
            ("p: u8", "", "same"),
            ("y: u8", "z: u16", "same"),
            ("(a: u32", "(z: u32", "compatible"),
            ("fn t(&self);", "fn t(&self); fn u(&self) {}", "compatible"),
            ("a: u32, b: u32", "b: u32, a: u32", "breaks"),
            ("-> u32", "-> Option<u32>", "breaks"),
            ("q: &str", "q: String", "breaks"),
            ("pub x: u8", "x: u8", "breaks"),
            ("B(u8)", "B(u8, u8)", "breaks"),
            ("A, ", "", "breaks"),
            ("fn t(&self);", "fn t(&self); fn u(&self);", "breaks"),
        ],
    );
}

#[test]
fn go() {
    let old = "package p\nfunc F(a, b int) int { return 1 }\nfunc g(p int) {}\ntype S struct {\nX int\n}\n\
               func (s *S) M(q string) {}\ntype I interface {\nT()\n}";
    check(
        "p.go",
        old,
        &[
            ("a, b int", "\n a int, // c\n b int,\n", "same"),
            ("p int", "", "same"),
            ("a, b int", "a, b int, more ...string", "compatible"),
            ("X int", "X int\nY int", "compatible"),
            ("a, b int", "b, a int", "breaks"),
            (") int {", ") (int, error) {", "breaks"),
            ("q string", "q int", "breaks"),
            ("X int", "Y int", "breaks"),
            ("T()", "T()\nU()", "breaks"),
        ],
    );
}
