use crate::{broken, sound};

#[test]
fn a_name_is_declared_twice() {
    for (listing, expected, twin) in [
        (
            "a+ def f(): pass\nx = 1\nb+ def f(y): pass",
            "the name `f` is there twice: m.py:1 m.py:3",
            ("f(y)", "g(y)"),
        ),
        ("a+ class C: pass\nb+ def C(): pass", "`C`", ("def C", "def D")),
        (
            "class C:\na+     def m(self): pass\n    x = 1\nb+     def m(self, y): pass",
            "`m`",
            ("m(self, y", "n(self, y"),
        ),
        ("a+ LIMIT = 1\na+ def f(): return LIMIT\nb+ LIMIT = 2", "`LIMIT`", ("= 2", "= 1")),
        (
            "a+ def h(): pass\na+ def test_a(): h()\nb+ def h(x): pass\nb+ def test_b(): h(1)",
            "`h`",
            ("def h(x)", "def k(x)"),
        ),
        ("a+ from a import parse\nb+ from b import parse", "`parse`", ("from b", "from a.inner")),
        ("def f(\na+     x=1,\n    y=2,\nb+     x=3,\n): pass", "parameter `x`", ("x=3", "z=3")),
        ("f(\na+     x=1,\n    y=2,\nb+     x=3,\n)", "keyword argument `x`", ("x=3", "z=3")),
        ("d = {\na+     'k': 1,\nb+     \"k\": 2,\n}", "key `\"k\"`", ("'k'", "'j'")),
        ("class E(Enum):\n    A = 1\na+     B = 2\nb+     C = 2", "enum value `2`", ("C = 2", "C = 3")),
        ("@dataclass\nclass D:\n    a: int\na+     b: int\nb+     b: str", "`b`", ("b: str", "c: str")),
    ] {
        broken(&format!("\n== m.py\n{listing}"), expected, twin);
    }
}

#[test]
fn overloads_conditions_and_deliberate_shadowing_pass() {
    for listing in [
        "a+ @overload\na+ def f(x: int): ...\nb+ @overload\nb+ def f(x: str): ...\ndef f(x): pass",
        "a+ @show.register\na+ def _(x: int): pass\nb+ @show.register\nb+ def _(x: str): pass",
        "a+ if WINDOWS:\na+     def f(): pass\nb+ if LINUX:\nb+     def f(): pass",
        "a+ CASES = [1]\na+ @each(CASES)\na+ def test_a(c): pass\nb+ CASES = [2]\nb+ @each(CASES)\nb+ def test_b(c): pass",
        "def f(): pass\na+ f = cached(f)\nb+ f = traced(f)",
        "def f():\na+     x = 1\nb+     x = 2\n    pass",
        "class C:\n    @property\n    def p(self): pass\na+     @p.setter\na+     def p(self, v): pass\nb+     @p.deleter\nb+     def p(self): pass",
        "a+ import os.path\nb+ import os\na+ from typing import Self\nb+ from typing_extensions import Self",
        "class A:\na+     def m(self): pass\n    x = 1\nclass B:\nb+     def m(self): pass\n    x = 1",
        "def f(): pass\ndef f(): pass\na+ def g(): pass\nb+ def h(): pass",
    ] {
        sound(&format!("\n== m.py\n{listing}"));
    }
}

#[test]
fn a_name_is_no_longer_defined() {
    for (listing, expected, twin) in [
        (
            "a- import json\nx = 1\nb+ y = json.dumps(x)",
            "`json` is used, and no longer defined or imported: m.py:2, was at m.py:1",
            ("json.dumps", "str"),
        ),
        ("a- from typing import Any\nx = 1\nb+ def f(y: Any): pass", "`Any`", ("y: Any", "y")),
        ("a- from math import *\nx = 1\nb+ y = sqrt(x)", "`sqrt`", ("sqrt", "abs")),
        ("def f():\na-     x = 1\n    y = 2\nb+     return x", "`x`", ("return x", "return y")),
        ("a- def f(x):\na+ def f(y):\n    pass\nb+     print(x)", "`x`", ("print(x)", "print()")),
        ("from other import *\na- import re\nx = 1\nb+ y = re.I", "`re`", ("re.I", "x")),
        ("a- import os\nx = 1\n== n.py\nb+ from m import os", "`os`", ("m import os", "m import x")),
        (
            "class C:\na-     def rare(self): pass\n    x = 1\n== n.py\nb+ def f(c): c.rare()",
            "`rare`",
            ("    x = 1", "    x = y.rare"),
        ),
    ] {
        broken(&format!("\n== m.py\n{listing}"), expected, twin);
    }
}

#[test]
fn a_name_that_comes_from_elsewhere_now_passes() {
    for listing in [
        "a- from io import open\nx = 1\nb+ y = open('f')",
        "a- from other import f\na+ from other import *\nx = 1\nb+ y = f()",
        "a- def f(): pass\na+ from n import f\nx = 1\nb+ y = f()\n== n.py\na+ def f(): pass",
        "a- import json\nx = 1\nb+ def f():\nb+     import json\nb+     return json.dumps(x)",
        "class C:\na-     def rare(self): pass\n    x = 1\n== n.py\nb+ class D:\nb+     def rare(self): pass\nb+ def f(d): d.rare()",
    ] {
        sound(&format!("\n== m.py\n{listing}"));
    }
}

#[test]
fn a_file_no_longer_parses() {
    let listing = "\n== m.py\nx = [\n    1\na+     ,\n    # more\nb+     , 2\n]";
    broken(listing, "but not the merged one", (", 2", "# 2"));
}

#[test]
fn a_renamed_file_keeps_its_own_repeats() {
    sound(
        "\n== old.py\na- def f(): pass\na- def f(): pass\n== new.py\na+ def f(): pass\na+ def f(): pass\n== x.py\nb+ y = 1",
    );
}

#[test]
fn a_library_hands_out_a_value_whose_method_is_gone() {
    let listing = "\n== m.py\nclass User:\na-     def unread_count(self): pass\n    x = 1\n== n.py\nfrom login import user\nb+ user.unread_count()";
    broken(listing, "`unread_count` is used", ("unread_count", "count"));
}
