//! What types owe their interfaces. Each case edits a sound tree, and names the faults that it then has.

use sameworld_contracts::implementers::{Gap, candidates, gaps};

use crate::code;

fn all_gaps(files: &[(&str, &str)]) -> Vec<Gap> {
    let code = code(files);
    files.iter().flat_map(|(path, _)| gaps(&code, path).unwrap()).collect()
}

#[track_caller]
fn check(files: &[(&str, &str)], cases: &[(&str, &str, &str)]) {
    assert_eq!(all_gaps(files), []);
    let differs = |&(from, to, expected): &(&str, &str, &str)| {
        assert!(files.iter().any(|(_, text)| text.contains(from)), "{from}");
        let texts: Vec<String> = files.iter().map(|(_, text)| text.replace(from, to)).collect();
        let edited: Vec<_> =
            files.iter().zip(&texts).map(|((path, _), text)| (*path, text.as_str())).collect();
        let unparsed =
            edited.iter().find_map(|(path, _)| code(&edited).module(path).unwrap()?.problem.clone());
        assert_eq!(unparsed, None, "{to}");
        let found: Vec<_> =
            all_gaps(&edited).iter().map(|gap| format!("{}: {}", gap.type_name, gap.fault)).collect();
        (found.join("; ") != expected).then(|| format!("{from} => {to}: {found:?}"))
    };
    assert_eq!(cases.iter().filter_map(differs).collect::<Vec<_>>(), [""; 0]);
}

const PYTHON: [(&str, &str); 2] = [
    (
        "base.py",
        "from abc import ABC, abstractmethod\nclass Store(ABC):\n    @abstractmethod\n    def get(self, key: str): ...\n    \
         def name(self): ...\n    #more\nclass Closing:\n    def close(self): ...\n",
    ),
    (
        "memory.py",
        "from base import Closing, Store\n\nclass Memory(Store):\n    def get(self, k: str): ...\n#end\n",
    ),
];
const CLOSE: &str = "@abstractmethod\n    def close(self): ...";

#[test]
fn python() {
    check(
        &PYTHON,
        &[
            ("#more", CLOSE, "Memory: it lacks `close`"),
            ("#more", "@property\n    @abstractmethod\n    def size(self): ...", "Memory: it lacks `size`"),
            ("#more", "def close(self): ...", ""),
            ("key: str", "key: str, default", "Memory: its `get` takes 1 parameter, and should take 2"),
            ("k: str", "k: str, default", "Memory: its `get` takes 2 parameters, and should take 1"),
            ("k: str", "k: str, default=None", ""),
            ("k: str", "*args", ""),
            ("key: str", "key: int", "Memory: its `get` takes `str`, and should take `int`"),
            ("k: str", "k: object", ""),
            ("#end", "    @override\n    def label(self): ...", "Memory: its `label` overrides nothing"),
            ("#end", "    @override\n    def name(self): ...", ""),
        ],
    );
}

#[test]
fn a_python_class_owes_only_if_it_may_be_meant_to_be_built() {
    let base = PYTHON[0].1.replace("#more", CLOSE).replace("(ABC)", "(metaclass=ABCMeta)");
    let faults = |from, to| -> Vec<(String, bool)> {
        let found = all_gaps(&[("base.py", &base), ("memory.py", &PYTHON[1].1.replace(from, to))]);
        found.into_iter().map(|gap| (gap.type_name, gap.may_be_abstract)).collect()
    };
    assert_eq!(faults("#end", ""), [("Memory".to_owned(), true)]);
    assert_eq!(faults("#end", "Memory()"), [("Memory".to_owned(), false)]);
    assert_eq!(faults("#end", "class Fast(Memory): ..."), [("Fast".to_owned(), true)]);
    for (from, to) in [
        ("(Store)", "(Closing, Store)"),
        ("(Store)", "(library.Thing, Store)"),
        ("(Store)", "(Store, ABC)"),
        ("Memory", "MemoryMixin"),
        ("#end", "    close = get"),
        ("#end", "    @abstractmethod\n    def flush(self): ..."),
    ] {
        assert_eq!(faults(from, to), [], "{to}");
    }
}

#[test]
fn a_class_that_was_incomplete_before_has_no_new_gap() {
    let gaps_with = |more: &str, end| {
        all_gaps(&[
            ("base.py", &PYTHON[0].1.replace("#more", more)),
            ("memory.py", &PYTHON[1].1.replace("#end", end)),
        ])
    };
    let both = format!("{CLOSE}\n    {}", CLOSE.replace("close", "flush"));
    let is_known = |end| gaps_with(&both, end)[1].is_known_from(&gaps_with(CLOSE, end)[0]);
    assert_eq!([is_known(""), is_known("Memory()")], [true, false]);
    let gap = &gaps_with(CLOSE, "")[0];
    assert_eq!((gap.line, gap.interface_path.as_str(), gap.interface_name.as_str()), (3, "base.py", "Store"));
}

#[test]
fn typescript() {
    check(
        &[
            (
                "base.ts",
                "export abstract class Store { abstract get(key: string, hint: number): void; /*more*/ }",
            ),
            ("memory.ts", "import { Store } from './base'\nclass Memory extends Store { get(k: string) {} }"),
        ],
        &[
            ("/*more*/", "abstract close(): void", "Memory: it lacks `close`"),
            ("/*more*/", "close() {}", ""),
            ("export abstract class", "export interface Store { close(): void }\nexport abstract class", ""),
            ("class Memory extends Store { get(k: string) {}", "abstract class Memory extends Store {", ""),
            ("k: string", "k: string, a, b", "Memory: its `get` takes 3 parameters, and should take 2"),
            ("k: string", "k: string, a, b?", ""),
            ("key: string", "key: number", "Memory: its `get` takes `string`, and should take `number`"),
        ],
    );
}

#[test]
fn typescript_interfaces() {
    let base = "export interface Named { name: string }\nexport interface Store<T> extends Named { get(): T; /*more*/ }\n\
        export class Base { name = ''; open() {} }";
    let memory = "import * as b from './base'\n\
        export class Memory extends b.Base implements b.Store<number> { get() { return 1 } override open() {} }";
    check(
        &[("base.ts", base), ("memory.ts", memory)],
        &[
            ("/*more*/", "close(): void", "Memory: it lacks `close`"),
            ("/*more*/", "close?(): void; [key: string]: unknown", ""),
            ("name = '';", "", "Memory: it lacks `name`"),
            ("name = ''; open() {}", "name = ''", "Memory: its `open` overrides nothing"),
            ("extends b.Base", "extends Library", ""),
            ("extends b.Base implements", "implements Other,", "Memory: it lacks `name`"),
        ],
    );
}

#[test]
fn go() {
    let store = "package p\ntype Key = string\ntype Opener interface {\nOpen() error\n}\n\
        type Store interface {\nOpener\nGet(key string) []byte\n//more\n}\nfunc Use(s Store) {}\n";
    let memory = "package p\ntype base struct{}\nfunc (b base) Open() error { return nil }\ntype Memory struct {\nbase\n}\n\
        func (m *Memory) Get(k Key) []uint8 { return nil }\nvar _ Store = (*Memory)(nil)\n";
    let claim = "var _ Store = (*Memory)(nil)";
    check(
        &[("store.go", store), ("memory.go", memory)],
        &[
            ("//more", "Close()", "Memory: it lacks `Close`"),
            ("\nbase\n", "\n", "Memory: it lacks `Open`"),
            ("\nbase\n", "\nOpener\n", ""),
            ("\nbase\n", "\nlibrary.Thing\n", ""),
            ("key string", "key string, n int", "Memory: its `Get` takes 1 parameter, and should take 2"),
            ("key string", "key int", "Memory: its `Get` takes `Key`, and should take `int`"),
            ("key string", "key library.Key", ""),
            (
                ") []byte",
                ") ([]byte, error)",
                "Memory: its `Get` returns `[]uint8`, and should return `([]byte, error)`",
            ),
            (claim, "var _ Store = Memory{}", "Memory: only a pointer to it has `Get`"),
            (claim, "func f() (int, Opener) { return 1, &E{} }\ntype E struct{}", "E: it lacks `Open`"),
            (claim, "func f() { Use(new(base)) }", "base: it lacks `Get`"),
            (claim, "func f() any { return base{} }", ""),
        ],
    );
}

const RUST: [(&str, &str); 3] = [
    (
        "src/lib.rs",
        "mod memory;\nmod other;\npub type Key = u32;\npub trait Named {}\npub trait Store /*super*/ {\n\
        type Item;\nfn get<'a>(&'a self, key: u32) -> Option<Self::Item>;\nfn name(&self) {}\n/*more*/\n}\n",
    ),
    (
        "src/memory.rs",
        "use crate::{Key, Store};\n#[derive(Clone)]\npub struct Memory;\nimpl Store for Memory {\n\
        type Item = u8;\nfn get(&self, k: Key) -> Option<u8> { None }\nfn name(&self) { }\n}\n",
    ),
    ("src/other.rs", "/*other*/"),
];

#[test]
fn rust() {
    check(
        &RUST,
        &[
            ("/*more*/", "fn close(self);", "Memory: it lacks `close`"),
            ("/*more*/", "const N: u8; type Key;", "Memory: it lacks `Key`; Memory: it lacks `N`"),
            ("/*more*/", "fn close(self) {} const N: u8 = 1; #[cfg(unix)] fn raw();", ""),
            ("fn name(&self) {}", "", "Memory: it has `name`, which the trait has not"),
            ("fn name(&self) {}", "methods!();", ""),
            ("type Item = u8;", "items!();", ""),
            ("key: u32", "key: u32, n: u8", "Memory: its `get` takes 1 parameter, and should take 2"),
            ("key: u32", "key: &str", "Memory: its `get` takes `Key`, and should take `&str`"),
            ("key: u32", "key: library::Id", ""),
            ("&'a self", "&'a mut self", "Memory: its `get` takes &self, and should take &mut self"),
            (
                "Option<Self::Item>",
                "Vec<u8>",
                "Memory: its `get` returns `Option<u8>`, and should return `Vec<u8>`",
            ),
            ("/*super*/", ": Named", "Memory: it does not implement `Named`, which the trait needs"),
            (
                "/*super*/",
                ": std::fmt::Debug",
                "Memory: it does not implement `Debug`, which the trait needs",
            ),
            ("/*super*/", ": Clone + Send + library::Thing", ""),
        ],
    );
    let lib = RUST[0].1.replace("/*super*/", ": Named");
    for other in
        ["impl crate::Named for crate::memory::Memory {}", "impl<T> crate::Named for T {}", "named!(Memory);"]
    {
        assert_eq!(all_gaps(&[("src/lib.rs", &lib), RUST[1], ("src/other.rs", other)]), [], "{other}");
    }
}

#[test]
fn bases_that_go_in_circles_end() {
    let text =
        "class A(B):\n    @abstractmethod\n    def f(self): ...\nclass B(A, C): ...\nclass C(B): ...\nC()\n";
    assert_eq!(all_gaps(&[("m.py", text)]).len(), 1);
}

#[test]
fn candidates_are_the_files_that_may_inherit_from_what_changed() {
    let others =
        [("fast.py", "from memory import Memory\nclass Fast(Memory): ..."), ("apart.py", "class Apart: ...")];
    let found = |more| {
        let base = PYTHON[0].1.replace("#more", more);
        let before = [&PYTHON[..], &others].concat();
        let after = [&before[..], &[("base.py", base.as_str())]].concat();
        candidates(&code(&before), &code(&after), &["base.py".to_owned()]).unwrap()
    };
    assert_eq!(found(CLOSE), ["base.py", "fast.py", "memory.py"]);
    assert_eq!(found("def close(self): ..."), ["base.py"]);
}
