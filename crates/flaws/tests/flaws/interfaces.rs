use crate::{broken, sound};

#[test]
fn one_side_adds_a_member_and_the_other_an_implementer() {
    for (listing, expected, twin) in [
        (
            "i.py\nclass I(ABC):\n    x = 1\na+     @abstractmethod\na+     def m(self): pass\n== c.py\nb+ from i import I\nb+ class C(I): pass\nb+ C()",
            "`C` no longer implements `I`, since it lacks `m`: c.py:2 i.py:3",
            ("@abstractmethod", "# has a default"),
        ),
        (
            "src/lib.rs\ntrait I {\na+     fn m(&self);\n}\nb+ struct C;\nb+ impl I for C {}",
            "it lacks `m`",
            ("self);", "self) {}"),
        ),
        (
            "m.go\npackage p\ntype I interface {\na+ \tM()\n}\nb+ type C struct{}\nb+ var _ I = C{}",
            "it lacks `M`",
            ("var _ I", "var _"),
        ),
        (
            "m.ts\ninterface I {\na+   m(): void\n}\nb+ class C implements I {}",
            "it lacks `m`",
            ("m()", "m?()"),
        ),
        (
            "I.java\ninterface I {\na+   void m();\n}\n== C.java\nb+ class C implements I {}",
            "it lacks `m",
            ("b+ class", "b+ abstract class"),
        ),
        (
            "I.cs\ninterface I {\na+   void M();\n}\n== C.cs\nb+ class C : I {}",
            "it lacks `M",
            ("M();", "M() {}"),
        ),
    ] {
        broken(&format!("\n== {listing}"), expected, twin);
    }
}

#[test]
fn one_side_changes_or_removes_a_member_that_the_other_implements() {
    let listing = "\n== src/lib.rs\ntrait I {\na-     fn m(&self);\na+     fn m(&self, x: u8);\n}\nb+ impl I for C { fn m(&self) {} }\nstruct C;";
    broken(listing, "`C` no longer implements `I`", ("self, x: u8", "self /* same */"));
    broken(
        &listing.replace("a+     fn m(&self, x: u8);", "a+ // none"),
        "was at src/lib.rs:2",
        ("// none", "fn m(&self) {}"),
    );
    for ending in ["java", "cs"] {
        let listing = format!(
            "\n== I.{ending}\ninterface I {{\na-   void put(Stack x);\na+   void put(Queue y);\n}}\n\
             == C.{ending}\nb+ class C {} I {{ public void put(Stack x) {{}} }}",
            if ending == "cs" { ":" } else { "implements" }
        );
        broken(&listing, "should take `Queue`", ("Queue", "Stack"));
    }
    sound(
        "\n== I.java\ninterface I {\n  void m();\na+   // note\n}\n== C.java\nclass C implements I {\nb+   int x;\n}",
    );
}
