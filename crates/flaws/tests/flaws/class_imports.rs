//! Imports and variables that are gone, in Java and C#.

use crate::broken;

#[test]
fn an_import_of_a_library_is_gone() {
    let java = "\n== A.java\na- import java.util.List;\nclass A {\na-   List<A> old;\n  int kept;\nb+   List<A> all;\n}";
    broken(java, "`List` is used", ("List<A> all", "java.util.List<A> all"));
    broken(&java.replace("java.util", "other.things"), "`List` is used", ("List<A> all", "A[] all"));
    let csharp = "\n== A.cs\na- using System.Text;\nclass A {\na-   StringBuilder old;\n  int kept;\nb+   StringBuilder text;\n}";
    broken(csharp, "`StringBuilder` is used", ("StringBuilder text", "System.Text.StringBuilder text"));
}

#[test]
fn a_variable_is_gone() {
    for path in ["A.java", "A.cs"] {
        let listing = "class A { void f() {\na-   int size = 1;\n  f();\nb+   int twice = size * 2;\n} }";
        broken(&format!("\n== {path}\n{listing}"), "`size` is used", ("size * 2", "2"));
    }
}
