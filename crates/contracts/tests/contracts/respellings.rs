//! Aliases, other ways to import a type, and wider parameters, each beside a change that does break.

use crate::diffs::check;

#[test]
fn python() {
    let old = "import typing as t\nimport collections.abc as cabc\nfrom typing import Sequence as Seq\nfrom a import Thing\n\
        Key = t.Union[str, int]\nV = t.TypeVar('V')\nW = t.TypeVar('W')\nclass Animal: ...\nclass Dog(Animal): ...\n\
        def f(a: t.List[str], b: t.Optional['Dog'], c: str | int, d: t.Callable[[Dog], int], e: t.Literal['x'], v: V) -> t.Mapping[str, Animal]: ...\n\
        def g(p: t.Tuple[int, int], q: t.IO, _r: Thing): ...\nclass C:\n    def __init__(self): ...\n";
    check(
        "m.py",
        old,
        &[
            ("a: t.List[str]", "a: list[str]", "compatible"),
            ("a: t.List[str]", "a: Seq[str]", "compatible"),
            ("a: t.List[str]", "a: cabc.Iterable[str | bytes]", "compatible"),
            ("a: t.List[str]", "a: t.Sequence[int]", "breaks"),
            ("a: t.List[str]", "a: t.Set[str]", "breaks"),
            ("t.Optional['Dog']", "Animal | None", "compatible"),
            ("t.Optional['Dog']", "Animal", "breaks"),
            ("c: str | int", "c: Key", "compatible"),
            ("c: str | int", "c: str | float", "compatible"),
            ("c: str | int", "c: str | bool", "breaks"),
            ("[[Dog], int]", "[[Dog], object]", "compatible"),
            ("[[Dog], int]", "[[Animal], int]", "breaks"),
            ("t.Literal['x']", "t.Literal['y', 'x']", "compatible"),
            ("t.Literal['x']", "str", "compatible"),
            ("t.Literal['x']", "t.Literal['y']", "breaks"),
            ("v: V", "v: W", "compatible"),
            ("v: V", "v: int", "breaks"),
            ("t.Mapping[str, Animal]", "dict[str, Dog]", "compatible"),
            ("t.Mapping[str, Animal]", "t.Iterable[str]", "breaks"),
            ("t.Tuple[int, int]", "tuple[int, ...]", "compatible"),
            ("t.Tuple[int, int]", "Seq[int]", "compatible"),
            ("t.Tuple[int, int]", "tuple[int]", "breaks"),
            ("t.IO", "t.IO[t.Any]", "compatible"),
            ("_r:", "r:", "compatible"),
            ("from a import Thing\nKey", "from a import Thing\nKey = Key\nOther", "compatible"),
            ("def __init__(self): ...", "...", "compatible"),
        ],
    );
    check(
        "m.py",
        "class C:\n    def __init__(self, a=1): ...",
        &[("def __init__(self, a=1): ", "", "breaks")],
    );
    check("m.py", "class C(x.B):\n    def __init__(self): ...", &[("def __init__(self): ", "", "unknown")]);
}

#[test]
fn typescript() {
    let old = "type Id = string\ntype Maybe<T> = T | null\ntype Loop = Loop[] | Loop\ninterface Options { a: number; b?: Id }\n\
        export class Animal {}\nexport class Dog extends Animal {}\nexport class R { constructor() {} }\n\
        export function f(id: string, n: number | null, all: Dog[], o: { a: number }, on: (d: Dog) => void): Animal {}\n";
    check(
        "m.ts",
        old,
        &[
            ("id: string", "id: Id", "compatible"),
            ("id: string", "id: Loop", "breaks"),
            ("n: number | null", "n: Maybe<number>", "compatible"),
            ("n: number | null", "n: Maybe<Id>", "breaks"),
            ("Dog[]", "readonly Animal[]", "compatible"),
            ("Dog[]", "Iterable<Dog>", "compatible"),
            ("Dog[]", "Set<Dog>", "breaks"),
            ("{ a: number }", "{ a: Maybe<number> }", "compatible"),
            ("o: { a: number }", "o: Options", "compatible"),
            ("all: Dog[]", "all: Options", "breaks"),
            ("(d: Dog) => void", "(d: Dog, index: number) => void", "compatible"),
            ("(d: Dog) => void", "((d: Dog) => void) | string", "compatible"),
            ("(d: Dog) => void", "(d: Animal) => void", "breaks"),
            ("(d: Dog) => void", "() => void", "breaks"),
            ("f(id: string", "f<I extends string>(id: I", "compatible"),
            ("f(id: string", "f<I extends number>(id: I", "breaks"),
            ("): Animal", "): Dog", "compatible"),
            ("constructor() {}", "", "compatible"),
            ("constructor() {}", "private constructor() {}", "breaks"),
        ],
    );
}

#[test]
fn typescript_options_overloads_and_computed_types() {
    let old = "export interface In { i: string }\nexport interface Out { o: string }\nexport function f(a: In, b: In): Out {}\n\
        export function g(s: string): void\nexport function g(n: number): void\nexport function g(x: any) {}\n\
        export const h = (n?: number) => n\nexport type K<T> = keyof T\n";
    check(
        "m.ts",
        old,
        &[
            ("i: string", "i: string | number", "compatible"),
            ("o: string", "o: string | number", "breaks"),
            ("a: In, b: In", "...all: In[]", "compatible"),
            ("a: In, b: In", "...all: string[]", "breaks"),
            ("x: any", "x: string | number", "unknown"),
            ("keyof T", "Extract<keyof T, string>", "unknown"),
            ("n?: number", "n", "unknown"),
            ("n?: number", "n: number", "breaks"),
            ("keyof T", "string", "breaks"),
        ],
    );
}

#[test]
fn a_name_from_outside_is_the_same_through_any_import() {
    let old = "mod a { pub use style::*; }\nmod b { pub use style::Style as Look; }\npub fn f(s: style::Style) {}\n";
    let cases = [("a::Style", "compatible"), ("crate::b::Look", "compatible"), ("other::Style", "breaks")];
    for (path, verdict) in cases {
        check("lib.rs", old, &[("s: style::Style", &format!("s: {path}"), verdict)]);
    }
}

#[test]
fn go() {
    let old = "package p\nimport \"io\"\ntype Word = string\ntype Name string\ntype Doer interface {\nDo(n int)\n}\ntype More interface {\nMore()\n}\n\
        type Job struct {\nID int\n}\nfunc (j *Job) Do(n int) {}\nfunc F(a []string, b []byte, j *Job, r io.ReadCloser, c chan int) {}\n";
    check(
        "p.go",
        old,
        &[
            ("[]string", "[]Word", "compatible"),
            ("[]string", "[]Name", "breaks"),
            ("[]byte", "[]uint8", "compatible"),
            ("[]byte", "any", "compatible"),
            ("j *Job, r", "j Doer, r", "compatible"),
            ("j *Job, r", "j More, r", "breaks"),
            ("io.ReadCloser", "io.Reader", "compatible"),
            ("io.ReadCloser", "io.Writer", "breaks"),
            ("chan int", "<-chan int", "compatible"),
            ("\nDo(n int)", "\nDo(n any)", "breaks"),
            ("Word = string", "Word string", "breaks"),
            (
                "Job struct {\nID int\n}\nfunc (j *Job)",
                "Job = Task\ntype Task struct {\nID int\n}\nfunc (j *Task)",
                "compatible",
            ),
            (
                "Job struct {\nID int\n}\nfunc (j *Job)",
                "Job = Task\ntype Task struct {\nKey int\n}\nfunc (j *Task)",
                "breaks",
            ),
        ],
    );
}

#[test]
fn rust() {
    let old = "use std::fmt;\nuse std::path::Path;\ntype Outcome<T> = Result<T, fmt::Error>;\npub struct Job { pub id: u8 }\n\
        pub fn f(a: &String, b: &Vec<u8>, p: &std::path::Path, d: impl std::fmt::Display) -> Result<Job, fmt::Error> {}\n\
        pub fn g<'a>(text: &'a str) -> &'a str {}\npub fn h<T: std::convert::TryFrom<i64>>() {}\n\
        pub trait R { fn r(s: &String); }\npub const C: &'static str = \"\";\n";
    check(
        "lib.rs",
        old,
        &[
            ("a: &String", "a: &str", "compatible"),
            ("a: &String", "a: impl Into<String>", "compatible"),
            ("a: &String", "a: String", "breaks"),
            ("a: &String", "a: impl Into<u8>", "breaks"),
            ("&Vec<u8>", "&[u8]", "compatible"),
            ("&Vec<u8>", "&mut [u8]", "breaks"),
            ("&std::path::Path", "&Path", "compatible"),
            ("&std::path::Path", "impl AsRef<Path>", "compatible"),
            ("f(a: &String", "f<S: AsRef<str>>(a: S", "compatible"),
            ("f(a: &String", "f<S: AsRef<str> + Mine>(a: S", "breaks"),
            ("impl std::fmt::Display", "impl fmt::Display", "compatible"),
            ("impl std::fmt::Display", "impl fmt::Debug", "breaks"),
            ("-> Result<Job, fmt::Error>", "-> Outcome<crate::Job>", "compatible"),
            ("-> Result<Job, fmt::Error>", "-> Outcome<u8>", "breaks"),
            ("<'a>(text: &'a str) -> &'a str", "(text: &str) -> &str", "compatible"),
            ("text: &'a str", "text: &'static str", "breaks"),
            ("std::convert::TryFrom", "TryFrom", "compatible"),
            ("s: &String", "s: &str", "breaks"),
            ("C: &'static str", "C: &str", "compatible"),
            ("struct Job { pub id: u8 }", "type Job = Task; pub struct Task { pub id: u8 }", "compatible"),
            (
                "struct Job { pub id: u8 }",
                "type Job = Task; pub struct Task { pub id: u8, pub n: u8 }",
                "breaks",
            ),
        ],
    );
}
