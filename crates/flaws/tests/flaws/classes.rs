//! Java and C#.

use crate::{broken, sound};

#[test]
fn a_name_is_declared_twice() {
    for (listing, expected, twin) in [
        (
            "class C {\na+   void m(int x) {}\nb+   int m(int y) { return y; }\n}",
            "is there twice: C.X:2 C.X:3",
            ("int y", "long y"),
        ),
        ("class C {\na+   int f;\nb+   long f = 1;\n}", "`f`", ("long f", "long g")),
        ("enum C {\na+   A,\n  B,\nb+   A\n}", "`A`", ("b+   A", "b+   D")),
        ("class C { void m(\na+   int x,\nb+   long x,\n  int y) {} }", "`x`", ("long x", "long z")),
        ("class C { void m() {\na+   int x = 1;\nb+   long x = 2;\n} }", "`x`", ("long x", "long z")),
    ] {
        for ending in ["java", "cs"] {
            broken(&format!("\n== C.{ending}\n{listing}"), &expected.replace('X', ending), twin);
        }
    }
    let dates = "\n== C.java\nimport java.util.Date;\nclass C {\na+   void m(Date d) {}\nb+   void m(java.util.Date d) {}\n}";
    broken(dates, "`m(Date)`", ("m(java.util", "m(java.sql"));
    broken("\n== C.cs\nenum C {\na+   A = 4,\nb+   B = 4,\n}", "`4`", ("B = 4", "B = 5"));
    broken(
        "\n== C.cs\nclass C { void M() { F(\na+   x: 1,\nb+   x: 2,\n  y: 3); } }",
        "`x`",
        ("x: 2", "z: 2"),
    );
    broken(
        "\n== C.java\na+ import java.util.List;\nb+ import java.awt.List;\nclass C {}",
        "`List`",
        ("awt", "util"),
    );
}

#[test]
fn a_type_is_declared_in_two_files() {
    broken(
        "\n== p/A.java\na+ class Helper {}\n== p/B.java\nb+ class Helper {}",
        "p/A.java:1 p/B.java:1",
        ("p/B", "q/B"),
    );
    let listing = "\n== App.csproj\n<Project />\n== a/A.cs\na+ namespace N; class T {}\n== b/B.cs\nb+ namespace N { class T {} }";
    broken(listing, "a/A.cs:1 b/B.cs:1", ("class T", "partial class T"));
    sound(&listing.replace("N {", "M {"));
}

#[test]
fn a_name_is_no_longer_defined() {
    for (listing, expected, twin) in [
        (
            "C.java\na- import java.util.List;\nclass C {\nb+   List<String> all;\n}",
            "`List` is used",
            ("b+   List", "b+   java.util.List"),
        ),
        (
            "C.java\na- import static org.junit.Assert.fail;\nclass C {\nb+   void m() { fail(); }\n}",
            "`fail`",
            ("fail();", ""),
        ),
        ("C.java\nclass C { void m() {\na-   int x = 1;\nb+   m(x);\n} }", "`x`", ("m(x)", "m()")),
        ("C.cs\nclass C { void M() {\na-   int x = 1;\nb+   F(x);\n} }", "`x`", ("F(x)", "F(1)")),
        (
            "C.cs\na- using System.Text;\nclass C {\nb+   StringBuilder all;\n}",
            "`StringBuilder`",
            ("b+   String", "b+   System.Text.String"),
        ),
    ] {
        broken(&format!("\n== {listing}"), expected, twin);
    }
    sound(
        "\n== C.java\na- import java.util.List;\na+ import java.util.*;\nclass C {\nb+   List<String> all;\n}",
    );
}

#[test]
fn a_generator_may_supply_what_is_gone() {
    let listing = "\n== A.java\na+ @Deprecated\nclass A {\n  int size;\na-   int getSize() { return size; }\n}\n\
        == B.java\nb+ class B { void m() { all().forEach(a -> a.getSize()); } }";
    broken(listing, "`getSize` is used", ("@Deprecated", "@lombok.Data"));
}

#[test]
fn a_file_no_longer_parses() {
    for ending in ["java", "cs"] {
        broken(
            &format!("\n== C.{ending}\nenum C {{\na+   A\nb+   B\n}}"),
            "but not the merged one",
            ("  A", "  A,"),
        );
    }
}
