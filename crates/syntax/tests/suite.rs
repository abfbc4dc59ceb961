//! Which changes to files of tests only add to them.

use sameworld_syntax::files::Texts;
use sameworld_syntax::suite::Place;

/// Files with marks such as `<end>`, at which a case puts its text.
struct Project<'a>(&'a [(&'a str, &'a str)]);

const MARKS: [&str; 5] = ["<top>", "<names>", "<inside>", "<member>", "<end>"];

fn plain(text: &str) -> String {
    MARKS.iter().fold(text.to_owned(), |text, mark| text.replace(mark, ""))
}

impl Project<'_> {
    /// `place` is a mark or a text of the first file, or the path of another file or of a new one.
    fn objection(&self, place: &str, text: &str) -> Option<String> {
        let (path, new) = match self.0.iter().find(|(path, _)| *path == place) {
            Some((path, old)) => (*path, format!("{old}{text}")),
            None if self.0[0].1.contains(place) => (self.0[0].0, self.0[0].1.replacen(place, text, 1)),
            None => (place, text.to_owned()),
        };
        let files = || self.0.iter().map(|(path, text)| ((*path).to_owned(), plain(text)));
        let (before, new) = (Texts::from_iter(files()), plain(&new));
        let after = Texts::from_iter(files().chain([(path.to_owned(), new.clone())]));
        let place = Place { path, before: &before, after: &after, is_protected: &|_| true };
        match files().find(|(own, _)| own == path) {
            Some((_, old)) => place.objection_to_edit(&old, &new),
            None => place.objection_to_file(),
        }
        .unwrap_or_else(|error| Some(error.to_string()))
    }

    /// Each case ends with a part of its objection, which is empty if it is free.
    #[track_caller]
    fn judges(&self, cases: &[(&str, &str, &str)]) {
        let wrong = cases.iter().filter_map(|(place, text, expected)| {
            let found = self.objection(place, text);
            let is_right = found
                .as_ref()
                .map_or(expected.is_empty(), |it| !expected.is_empty() && it.contains(expected));
            (!is_right).then(|| format!("{place} {text:?}: {found:?}, not {expected:?}\n"))
        });
        let wrong = String::from_iter(wrong);
        assert!(wrong.is_empty(), "{wrong}");
    }
}

const PYTHON: Project = Project(&[
    (
        "tests/test_a.py",
        "<top>import os.path
import pytest
from calc import add<names>
from shared import *
from bases import Base

@pytest.mark.slow
def test_add(db):
    total = add(1, 2)
<inside>    assert total == len('a b')

class TestOne(Base):
    def test_first(self):
        self.verify(os.path)
<member>
    def test_second(self):
        pass

class TestTwo:
    def test_third(self):
        pass
<end>",
    ),
    ("tests/conftest.py", "import pytest\n@pytest.fixture\ndef db(engine):\n    return 1\n"),
    ("tests/shared.py", "def test_shared():\n    pass\n"),
    ("tests/bases.py", "class Base:\n    def test_inherited(self):\n        pass\n"),
    ("tests/extras.py", "@pytest.fixture(autouse=True)\ndef quiet():\n    pass\ndef tool():\n    pass\n"),
    ("tests/deep/test_b.py", "def test_b(mailer):\n    pass\n"),
    ("tests/fixtures/sample.py", "x = 1\n"),
    ("tests/run.sh", "true\n"),
]);

#[test]
fn python_tests_are_added_freely_with_what_they_need() {
    PYTHON.judges(&[
        ("<end>", "\ndef test_new(db, tmp_path):\n    import sys\n    db.rows = 1\n", ""),
        ("<end>", "\n@pytest.mark.parametrize('a', [add(1, 1), pytest.param(2, marks=pytest.mark.skip())])\nasync def test_new(a): ...\n", ""),
        ("<end>", "\nclass TestNew(Base):\n    pytestmark = pytest.mark.slow\n    def setup_method(self): self.a = 1\n    def test_first(self): pass\n", ""),
        ("<end>", "    def test_first(self):\n        pass\n", ""),
        ("<end>", "\nCASES = [1, 2]\nWORD = re.compile('a')\ndef total(): pass\n@pytest.fixture\ndef fresh(db): pass\n", ""),
        ("<member>", "    def test_new(self):\n        pass\n    def helper(self): pass\n", ""),
        ("<names>", ", sub as minus", ""),
        ("from calc import add", "from calc import (\n    abs_of,  # new\n    add,\n)", ""),
        ("<top>", "'''About.'''\n# A comment.\nimport os\nimport sys, pytest_asyncio\nfrom extras import tool\n", ""),
        ("<top>", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from calc import Number\n", ""),
        ("<inside>", "    # A comment.\n\n", ""),
        ("tests/conftest.py", "import os\n@pytest.fixture\ndef fresh(db): pass\n", ""),
    ]);
}

#[test]
fn what_could_change_a_python_test_is_named_with_its_line() {
    PYTHON.judges(&[
        ("<inside>", "    return\n", "line 10 changes `test_add`"),
        ("'a b'", "'a  b'", "line 10 changes `test_add`"),
        ("    assert total", "assert total", "changes `test_add`"),
        ("def test_add", "def test_new(): pass\ndef test_add", "changes `test_add`"),
        ("def test_add", "@pytest.mark.skip\ndef test_add", "line 8 changes `test_add`"),
        ("<member>", "def test_new():\n    pass\n", "`test_second`, which was at line 16"),
        ("<member>", "class Other:\n", "`test_second`"),
        ("<end>", "def test_add(): pass\n", "line 22 defines `test_add` a second time"),
        ("<member>", "    def test_second(self): pass\n", "second time"),
        ("<end>", "from fake import add\n", "second time"),
        ("<end>", "import fake as os\n", "second time"),
        ("<end>", "def len(x): return 3\n", "gives `len`"),
        ("<end>", "def helper(a=(len := 1)): pass\n", "`len`"),
        ("<end>", "from fake import *\n", "with `*`"),
        ("<end>", "def test_shared(): pass\n", "tests/shared.py"),
        ("tests/shared.py", "def len(x): return 3\n", "tests/test_a.py"),
        ("<end>", "@pytest.fixture\ndef db(): pass\n", "gives `db`"),
        ("<end>", "@pytest.fixture(name='db')\ndef other(): pass\n", "gives `db`"),
        ("<end>", "@pytest.fixture\ndef engine(): pass\n", "tests/conftest.py"),
        ("<end>", "@pytest.fixture\ndef tmp_path_factory(): pass\n", "pytest's own"),
        ("<end>", "@pytest.fixture(autouse=True)\ndef fresh(): pass\n", "get too"),
        ("<end>", "from extras import quiet\n", "tests/extras.py"),
        ("<end>", "pytestmark = pytest.mark.skip\n", "`pytestmark`"),
        ("<end>", "def setup_module(): pass\n", "`setup_module`"),
        ("<end>", "def pytest_generate_tests(metafunc): pass\n", "applies to"),
        ("<member>", "    @pytest.fixture\n    def engine(self): pass\n", "tests/conftest.py"),
        ("<member>", "    def setUp(self): pass\n", "`setUp`"),
        ("<member>", "    __test__ = False\n", "`__test__`"),
        ("<member>", "    def assertEqual(self, a, b): pass\n", "`assertEqual`"),
        ("<member>", "    def verify(self, a): pass\n", "gives `verify`"),
        ("<member>", "    def test_inherited(self): pass\n", "tests/bases.py"),
        ("<end>", "del test_add\n", "runs before"),
        ("<end>", "test_add.__test__ = False\n", "alters `test_add`"),
        ("<end>", "if True:\n    pass\n", "runs before"),
        ("<end>", "np = pytest.importorskip('numpy')\n", "line 22"),
        ("<end>", "class New:\n    np = pytest.importorskip('numpy')\n", "importorskip"),
        ("<end>", "def test_new(a=pytest.skip()): pass\n", "pytest.skip"),
        ("<end>", "def test_new():\n    import calc\n    calc.add = max\n", "line 24 alters `calc`"),
        ("<end>", "def test_new():\n    pytest.exit('', 0)\n", "end the whole run"),
        ("<top>", "from __future__ import annotations\n", "directive"),
        ("<end>", "# a\rdel test_add\n", "carriage return"),
        ("<end>", "def test_new(:\n", "cannot be parsed"),
        ("tests/conftest.py", "@pytest.fixture\ndef mailer(): pass\n", "tests/deep/test_b.py"),
        ("tests/fixtures/sample.py", "# A comment.\n", "data"),
        ("tests/run.sh", "true\n", "this kind of file"),
    ]);
}

#[test]
fn a_new_python_file_is_free_unless_it_reaches_existing_tests() {
    PYTHON.judges(&[
        ("tests/test_new.py", "pytestmark = pytest.mark.skip\nsetup()\n", ""),
        ("tests/deep/__init__.py", "", ""),
        ("tests/deep/conftest.py", "import pytest\n@pytest.fixture\ndef fresh(): pass\n", ""),
        ("tests/new/conftest.py", "@pytest.fixture(autouse=True)\ndef db(): pass\n", ""),
        ("tests/new/pytest.ini", "", ""),
        ("tests/deep/conftest.py", "collect_ignore = ['test_b.py']\n", "`collect_ignore`"),
        ("tests/deep/conftest.py", "@pytest.fixture\ndef mailer(): pass\n", "tests/deep/test_b.py"),
        ("tests/deep/__init__.py", "raise SkipTest\n", "runs before"),
        ("tests/pytest.ini", "", "is run"),
        ("tests/test_new.py", "import calc\ncalc.add = max\n", "line 2 alters `calc`"),
        ("tests/test_new.py", "pytest_plugins = ['extras']\n", "plugins"),
        ("tests/calc.py", "", "the module `calc`"),
        ("tests/calc/__init__.py", "", "the module `calc`"),
        ("tests/test_a/__init__.py", "", "the module `test_a`"),
    ]);
}

#[test]
fn typescript() {
    let file = "<top>import { add<names> } from './calc'
const { join } = require('path')
const app = start()
describe('sums', () => {
  it('adds', () => {
    const total = add(1, 2)
<inside>    expect(total).toBe(3)
  })
<member>})
<end>";
    Project(&[("test/a.test.ts", file), ("test/calc.ts", "export const add = 1\n")]).judges(&[
        ("<end>", "test('new', async () => { app.count = 1; vi.spyOn(a, 'b') })\n", ""),
        ("<end>", "it.each([1, 2])('new %d', (n) => {})\n;[1].forEach((n) => { it(`a ${n}`, () => {}) })\n", ""),
        ("<end>", "describe('new', () => {\n const app = start()\n app.use(1)\n beforeEach(() => {})\n it('adds', () => {})\n})\n", ""),
        ("<top>", "describe('sums', () => { it('more', () => {}) })\n", ""),
        ("<member>", "  // More.\n  const total = 1\n  it.skip('new', () => {})\n", ""),
        ("<end>", "function helper() {}\ntype Row = { a: 1 }\nconst rows = new Map(), spy = vi.fn()\n", ""),
        ("<names>", ", sub as minus, type Sum", ""),
        ("{ join }", "{ join, dirname }", ""),
        ("<top>", "import { expect } from 'vitest'\nimport * as fs from 'fs'\n", ""),
        ("test/new.test.ts", "vi.mock('./calc')\nbeforeEach(() => {})\nit('only new', () => {})\n", ""),
        ("<inside>", "    return\n", "line 7 changes `adds`"),
        ("it('adds'", "it.skip('adds'", "line 5 changes `adds`"),
        ("describe(", "describe.skip(", "changes `sums`"),
        ("<member>", "  it('adds', () => {})\n", "repeats the name"),
        ("<end>", "describe('sums', () => { it('adds', () => {}) })\n", "repeats the name"),
        ("<member>", "  it.only('new', () => {})\n", "line 9 runs only this"),
        ("<end>", "describe('new', () => { fit('a', () => {}) })\n", "only this"),
        ("<end>", "test('new', { only: true }, () => {})\n", "only this"),
        ("<member>", "  beforeEach(() => {})\n", "`beforeEach`"),
        ("<end>", "for (const a of [1]) { afterEach(() => {}) }\n", "`afterEach`"),
        ("<end>", "test.skip(true, 'why')\n", "runs before"),
        ("<end>", "it('new', () => { vi.mock('./calc') })\n", "`vi.mock`"),
        ("<end>", "describe('new', () => { jest.useFakeTimers() })\n", "useFakeTimers"),
        ("<end>", "describe('new', () => { app.use(1) })\n", "alters `app`"),
        ("<end>", "it('new', () => { process.env.A = '1' })\n", "alters `process`"),
        ("<end>", "const stopped = app.stop()\n", "runs before"),
        ("<member>", "  const add = () => 3\n", "gives `add`"),
        ("<end>", "function expect() {}\n", "gives `expect`"),
        ("<top>", "import { expect } from './fake'\n", "gives `expect`"),
        ("<top>", "import './setup'\n", "runs before"),
        ("<top>", "// @vitest-environment jsdom\n", "directive"),
        ("<inside>", "    // @ts-ignore\n", "changes `adds`"),
        ("test/new.test.js", "it.only('a', () => {})\n", "only this"),
        ("test/__mocks__/fs.js", "", "a mock"),
        ("test/calc.js", "", "test/calc.ts"),
        ("test/vitest.config.ts", "", "is run"),
    ]);
}

#[test]
fn a_function_that_declares_tests_is_a_group() {
    let file = "export const shared = (make) => {\n  it('a', () => make())\n<member>}\n";
    Project(&[("common.ts", file)]).judges(&[
        ("<member>", "  it('b', () => {})\n", ""),
        ("<member>", "  beforeEach(() => {})\n", "`beforeEach`"),
        ("<member>", "  function make() {}\n", "gives `make`"),
    ]);
}

#[test]
fn go() {
    let file = "<top>package calc

import (
\t\"testing\"
<names>)

type fake struct{ Base }

func TestAdd(t *testing.T) {
<inside>\tfake{}.check(len(\"a\"))
}
<member>
func ExampleAdd() {
\t// Output: 3
}
<end>";
    Project(&[("calc/a_test.go", file)]).judges(&[
        ("<end>", "\n// A comment.\nfunc TestNew(t *testing.T) {}\n", ""),
        ("<member>", "var errNew = errors.New(\"a\")\nconst most = 3\ntype row struct{}\nfunc (row) String() string {}\nfunc (fake) helper() {}\n", ""),
        ("<names>", "\t\"strings\"\n\tm \"math\"\n", ""),
        ("<inside>", "\t// A comment.\n", ""),
        ("calc/b_test.go", "//go:build slow\n\npackage calc\nvar rows = load()\nfunc TestB(t *testing.T) {}\n", ""),
        ("other/b_test.go", "package other\nfunc TestMain(m *testing.M) {}\n", ""),
        ("<inside>", "\tt.Skip()\n", "line 10 changes `TestAdd`"),
        ("Output: 3", "Was: 3", "changes `ExampleAdd`"),
        ("<top>", "//go:build never\n\n", "line 1 adds a build tag"),
        ("<end>", "func TestMain(m *testing.M) {}\n", "`TestMain`"),
        ("<end>", "func init() {}\n", "`init`"),
        ("<end>", "func len(string) int { return 1 }\n", "`len`"),
        ("<end>", "var done = stub()\n", "runs before"),
        ("<end>", "func (fake) check(int) {}\n", "`fake.check`"),
        ("<end>", "func (f *fake) SetupTest() {}\n", "alters `fake`"),
        ("<names>", "\t_ \"example.com/setup\"\n", "on loading"),
        ("calc/b_test.go", "package calc_test\nfunc TestMain(m *testing.M) {}\n", "line 2 defines `TestMain`"),
        ("calc/b_test.go", "package calc\nfunc init() {}\n", "`init`"),
        ("calc/b_test.go", "package calc\nvar _ = stub()\n", "runs before"),
        ("calc/go.mod", "module a\n", "is run"),
    ]);
}

#[test]
fn rust() {
    let file = "<top>use calc::{add<names>};

#[test]
fn adds() {
    let total = add(1, 2).double();
<inside>    assert_eq!(total, Some(3));
}

mod more {
    use super::*;

    #[test]
    fn subtracts() { sub(); }
<member>}
<end>";
    let common = ("tests/common/mod.rs", "pub fn tool() {}\n");
    let other = ("tests/b.rs", "use common::*;\nfn b() { drop(tool()); }\n");
    Project(&[("tests/a.rs", file), common, other]).judges(&[
        ("<end>", "/// New.\n#[test]\n#[ignore]\nfn total() {}\n#[tokio::test]\nasync fn double() {}\n", ""),
        ("<member>", "    #[test]\n    fn new() { let a = str![[\"a\"]]; }\n", ""),
        ("<end>", "mod new {\n    #![allow(unused)]\n    use super::*;\n    #[test]\n    fn adds() {}\n}\nmod file;\n", ""),
        ("<end>", "const MOST: u8 = 1;\nstruct Row;\nimpl Drop for Row { fn drop(&mut self) {} }\nimpl Row { fn double() {} }\nrgtest!(new, || {});\n", ""),
        ("<names>", ", mul, io::{self, Write as _}", ""),
        ("<inside>", "    // A comment.\n", ""),
        ("tests/common/mod.rs", "pub fn fresh() {}\n", ""),
        ("tests/new.rs", "#![cfg(unix)]\n", ""),
        ("<inside>", "    return;\n", "line 6 changes `adds`"),
        ("fn adds", "fn new() {}\nfn adds", "changes `adds`"),
        ("fn adds", "#[ignore]\nfn adds", "line 4 changes `adds`"),
        ("mod more", "#[cfg(any())]\nmod more", "changes `more`"),
        ("<top>", "#![cfg(any())]\n", "whole module"),
        ("<top>", "#[cfg(any())]\n", "use calc::add"),
        ("<top>", "macro_rules! assert_eq { ($($t:tt)*) => {} }\n", "gives `assert_eq`"),
        ("<top>", "use fake::Some;\n", "gives `Some`"),
        ("<top>", "use fake::*;\n", "with `*`"),
        ("<top>", "#[macro_use]\nextern crate fake;\n", "`macro_use`"),
        ("<member>", "    fn sub() {}\n", "gives `sub`"),
        ("<end>", "#[ctor::ctor]\nfn early() {}\n", "`ctor`"),
        ("<end>", "impl Drop for Old { fn drop(&mut self) {} }\n", "alters `Old`"),
        ("<end>", "impl Old { fn double(&self) {} }\n", "alters `Old`"),
        ("<end>", "include!(\"more.rs\");\n", "`include!`"),
        ("tests/common/mod.rs", "pub fn drop<T>(_: T) {}\n", "tests/b.rs"),
        ("tests/Cargo.toml", "", "is run"),
    ]);
}
