//! Java and C#: the names that clash, and the changes to files of tests that only add to them.
#![cfg(test)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::declared::{Declared, clashes, repeats};
use sameworld_syntax::files::Texts;
use sameworld_syntax::suite::Place;
use sameworld_syntax::{extract, languages};

/// Each case is a text with a `~`, what makes a clash in that place, and what does not.
#[track_caller]
fn clash(path: &str, cases: &[(&str, &str, &str)]) {
    let language = languages::of(path).unwrap();
    let has_clash =
        |text: &str| !repeats(language, text, &extract::parse(language, text).expect(text)).is_empty();
    let texts = cases
        .iter()
        .flat_map(|(text, bad, good)| [(text.replace('~', bad), true), (text.replace('~', good), false)]);
    assert_eq!(Vec::from_iter(texts.filter(|(text, expected)| has_clash(text) != *expected)), []);
}

#[test]
fn clashes_in_java() {
    clash(
        "A.java",
        &[
            ("class A { void f(int a) {} ~ }", "int f(int b) { return b; }", "void f(long a) {} int f;"),
            ("class A { void f(List<A> a) {} ~ }", "void f(List<B> a) {}", "void f(List<A>[] a) {}"),
            ("class A { void f(int[] a) {} ~ }", "void f(int... a) {}", "void f(int a) {}"),
            ("class A { <T extends B> void f(T a) {} ~ }", "void f(B a) {}", "<T extends C> void f(T a) {}"),
            ("class A { A() {} ~ }", "A() {}", "A(int a) {} void A() {}"),
            ("class A { int a, b; ~ }", "String b;", "class B { int b; }"),
            ("class A { class B {} ~ }", "enum B {}", "int B;"),
            ("class A {} ~", "interface A {}", "interface B {}"),
            ("class A implements B, ~ {}", "B", "C"),
            ("enum E { X, ~; }", "X", "Y"),
            ("record R(int a, int ~) {}", "a", "b"),
            ("class A { void f(int a) { ~ } }", "int a;", "new A() { void g() { int a; } };"),
            (
                "class A { void f() { int a; ~ } }",
                "for (int a : all) {}",
                "for (int b : all) {} for (int b : all) {}",
            ),
            ("class A { void f() { { int a; } ~ int b; } }", "int b;", "int a; "),
            ("class A { void f() { switch (x) { case 1, 2: break; ~: } } }", "case 2", "default"),
            (
                "class A { void f() { switch (x) { case B b when p -> {} default -> {} ~ -> {} } } }",
                "default",
                "case B b",
            ),
            ("@T(a = 1, ~ = 2) class A {}", "a", "b"),
            ("import a.List; import ~; class A {}", "b.List", "a.List"),
            ("import static a.B.f; import ~; class A {}", "b.A", "static a.C.f"),
        ],
    );
}

#[test]
fn clashes_in_csharp() {
    clash(
        "A.cs",
        &[
            (
                "class A { void F(int a) {} ~ }",
                "int F(int b = 1) => b;",
                "void F(ref int a) {} void F<T>(int a) {}",
            ),
            (
                "class A { void F(List<A> a) {} ~ }",
                "void F(List<A> b) {}",
                "void F(List<B> a) {} void I.F(List<A> a) {}",
            ),
            ("class A { int P { get; } ~ }", "void P() {}", "int I.P => 1;"),
            ("class A { A() {} ~ }", "public A() {}", "static A() {}"),
            ("class A { void F() {}\n#if X\n~\n#else\nvoid G() {}\n#endif\n}", "void F() {}", "void G() {}"),
            (
                "namespace N { class A {} } ~",
                "namespace N { class A {} }",
                "namespace M { class A {} } class A<T> {}",
            ),
            (
                "partial class A { int a; partial void F(); } partial class A { ~ }",
                "int a;",
                "partial void F() {}",
            ),
            ("enum E { X, ~ }", "X", "Y"),
            ("class A { void F(int a, int ~) {} }", "a", "b"),
            ("class A { void F() { { int a; } ~ } }", "int a;", "G(() => { int a; });"),
            ("class A { void F() { G(a: 1, ~: 2); } }", "a", "b"),
            ("class A { A a = new A { P = 1, ~ = 2 }; }", "P", "Q"),
            ("class A { void F() { switch (x) { case E.X: break; case ~: break; } } }", "E.X", "E.X when y"),
            ("class A { int a = x switch { 1 => 1, ~ => 2 }; }", "1", "_"),
            ("using L = A.List; using ~ = B.List;", "L", "M"),
        ],
    );
}

fn texts(files: &[(&str, &str)]) -> Texts {
    files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

#[test]
fn clashes_between_files() {
    let clash = |files: [(&str, &str); 2]| {
        let all = [&files[..], &[("P/P.csproj", ""), ("Q/Q.csproj", "")]].concat();
        let code = Codebase::new(Rc::new(texts(&all)), Rc::new(RefCell::new(BTreeMap::new())));
        let language = languages::of(files[0].0).unwrap();
        let shared = |(_, text): (&str, &str)| {
            language.declared_in(text, extract::parse(language, text).unwrap().root_node())
        };
        let declared: Vec<Declared> =
            files.into_iter().flat_map(shared).filter(|own| own.is_shared).collect();
        language.namespace(&code, files[0].0) == language.namespace(&code, files[1].0)
            && !clashes(&declared, |own| own).is_empty()
    };
    assert!(clash([("p/A.java", "package p; class H {}"), ("p/B.java", "package p; class H {}")]));
    assert!(!clash([("p/A.java", "package p; class H {}"), ("test/p/B.java", "package p; class H {}")]));
    let own =
        ("P/A.cs", "namespace N; class H {} partial class S { void F() {} }\n#if X\nclass C {}\n#endif");
    for (other, expected) in [
        (("P/sub/B.cs", "namespace N { class H {} }"), true),
        (("P/B.cs", "namespace N; partial class S { void F() {} }"), true),
        (("P/B.cs", "namespace N; partial class S { void F(int a) {} }"), false),
        (("P/B.cs", "namespace N; file class H {}"), false),
        (("P/B.cs", "namespace N;\n#if !X\nclass C {}\n#endif"), false),
        (("P/B.cs", "namespace M; class H {}"), false),
        (("Q/B.cs", "namespace N; class H {}"), false),
    ] {
        assert_eq!(clash([own, other]), expected, "{other:?}");
    }
}

/// Each case is a text of the first file or the path of a new one, what is put there, and a part of the objection.
#[track_caller]
fn judges(files: &[(&str, &str)], cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|&(at, text, expected)| {
        let (path, old) = files[0];
        let (path, new) =
            if old.contains(at) { (path, old.replacen(at, text, 1)) } else { (at, text.to_owned()) };
        let (before, after) = (texts(files), texts(&[files, &[(path, &new)]].concat()));
        let place =
            Place { path, before: &before, after: &after, is_protected: &|path| path.contains("test") };
        let found =
            if path == at { place.objection_to_file() } else { place.objection_to_edit(old, &new) }.unwrap();
        let is_right =
            found.as_ref().map_or(expected.is_empty(), |it| !expected.is_empty() && it.contains(expected));
        (!is_right).then(|| format!("{at} {text:?}: {found:?}, not {expected:?}\n"))
    });
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn junit() {
    let test = "package p;\nimport org.junit.Test;\n/*top*/\nclass ATest extends Base {\n/*before*/ @Test void adds() {\n\
                assertEquals(3, Calc.add(1, 2));\n}\n/*member*/\n}\n";
    let member = "/*member*/";
    judges(
        &[
            ("src/test/java/p/ATest.java", test),
            ("src/test/java/p/Base.java", "class Base { void prepare() {} }"),
        ],
        &[
            (member, "@Test void more() { int x = 1; }", ""),
            (member, "private static final List<Integer> ALL = List.of(1); int helper() { return 1; }", ""),
            (member, "@Nested class More { @BeforeEach void start() {} @Test void one() {} }", ""),
            ("/*top*/", "import java.util.List; import static org.junit.Assert.fail;", ""),
            ("3, Calc", "3,\n  /* sum */ Calc", ""),
            ("3, Calc", "4, Calc", "changes `adds`"),
            ("/*before*/", "@Disabled", "changes `adds`"),
            ("class ATest", "@Disabled class ATest", "changes `ATest`"),
            (member, "@BeforeEach void start() {}", "BeforeEach"),
            (member, "static { Calc.off(); }", "runs before"),
            (member, "int x = Calc.off();", "runs before"),
            (member, "@Mock Calc calc;", "runs before"),
            (member, "void assertEquals(int a, int b) {}", "new meaning"),
            (member, "void prepare() {}", "Base.java"),
            (member, "@Test void more() { System.exit(0); }", "end the whole run"),
            ("/*top*/", "import fake.Calc;", "new meaning"),
            ("/*top*/", "import static fake.Assert.*;", "all names"),
            (
                "src/test/java/p/BTest.java",
                "class BTest { @BeforeEach void start() {} @Test void one() {} }",
                "",
            ),
            ("src/main/java/p/Calc.java", "class Calc {}", ""),
            ("src/test/java/p/Calc.java", "class Calc {}", "take the place"),
            ("src/test/resources/junit-platform.properties", "", "how src/test/java/p/ATest.java is run"),
        ],
    );
}

#[test]
fn xunit_nunit_and_mstest() {
    let test = "using Xunit;\n/*top*/\nnamespace P;\npublic class ATests {\n/*before*/\n[Fact] public void Adds() {\n\
                #if X\nAssert.True(one);\n#else\nAssert.True(two);\n#endif\n}\n/*member*/\n\
                #if X\n[Fact] void A() {}\n#else\n[Fact] void B() { Check(1); }\n#endif\n}\n/*end*/\n";
    let member = "/*member*/";
    judges(
        &[("test/ATests.cs", test)],
        &[
            (member, "[Theory] [InlineData(1)] public void More(int n) {}", ""),
            (member, "#region More\n[Test] public void More() {} const int Most = 1;\n#endregion", ""),
            ("/*top*/", "using System.Linq;", ""),
            (
                "/*end*/",
                "public class BTests : IDisposable { public BTests() {} public void Dispose() {} }",
                "",
            ),
            ("[Fact] public", "[Fact(Skip = \"x\")] public", "changes `Adds`"),
            ("True(two)", "True(true)", "changes `Adds`"),
            ("Check(1)", "", "changes `#else`"),
            (member, "public ATests() {}", "runs before"),
            (member, "[SetUp] public void Start() {}", "SetUp"),
            (member, "[TestInitialize] public void Start() {}", "TestInitialize"),
            (member, "public void Dispose() {}", "the runner"),
            ("/*end*/", "class Assert {}", "new meaning"),
            ("/*top*/", "using Assert = Fake;", "new meaning"),
            ("/*top*/", "global using Fakes;", "whole project"),
            ("test/B.cs", "class BTests { [SetUp] void Start() {} }", ""),
            ("test/B.cs", "[assembly: Ignore]", "all tests"),
            ("test/B.cs", "[SetUpFixture] class Start {}", "SetUpFixture"),
            ("test/B.cs", "class B { [ModuleInitializer] static void Start() {} }", "ModuleInitializer"),
            ("test/B.cs", "[Ignore] partial class ATests {}", "other parts"),
            ("test/B.cs", "namespace P; class Assert {}", "take the place"),
            ("test/xunit.runner.json", "{}", "is run"),
        ],
    );
}
