use crate::{broken, sound};

#[test]
fn a_name_is_declared_twice_in_a_file() {
    for (listing, expected, twin) in [
        ("a+ func f() {}\nb+ func f(x int) {}", "the name `f` is there twice: m.go:2 m.go:3", ("f(x", "g(x")),
        ("type T struct{}\na+ func (t T) M() {}\nb+ func (t *T) M() {}", "method `T.M`", ("*T", "*U")),
        ("type T struct {\na+ \tA int\nb+ \tA string\n}", "field `A`", ("A string", "B string")),
        ("const (\n\tA = iota\na+ \tB\nb+ \tB, C\n)", "`B`", ("B, C", "C")),
        ("func f(\na+ \tx int,\nb+ \tx bool,\n) {}", "parameter `x`", ("x bool", "y bool")),
        ("var v = T{\na+ \tA: 1,\nb+ \tA: 2,\n}", "key `A`", ("A: 2", "B: 2")),
        (
            "func f() {\na+ \tx := 1\na+ \tg(x)\nb+ \tx := 2\nb+ \tg(x)\n}",
            "variable `x`",
            ("x := 2", "x, y := 2, y"),
        ),
        ("func f(x int) {\n\tswitch x {\na+ \tcase 1:\nb+ \tcase 2, 1:\n\t}\n}", "case `1`", ("2, 1", "2")),
        ("import (\na+ \t\"os\"\nb+ \t\"x/os\"\n)\nvar _ = os.A", "`os`", ("\"x/os\"", "_ \"x/os\"")),
    ] {
        broken(&format!("\n== m.go\npackage p\n{listing}"), expected, twin);
    }
}

#[test]
fn a_name_is_declared_in_two_files_of_a_package() {
    let listing = "\n== p/a.go\na+ package p\na+ func init() {}\na+ func f() {}\n== p/b_test.go\nb+ package p\nb+ func init() {}\nb+ var f int";
    for twin in [
        ("b+ package p", "b+ package p_test"),
        ("p/b_", "q/b_"),
        ("b+ package", "b+ //go:build ignore\nb+ package"),
    ] {
        broken(listing, "`f` is there twice: p/a.go:3 p/b_test.go:3", twin);
    }
    sound(&listing.replace("a.go", "a_linux.go").replace("b_test.go", "b_windows.go"));
    sound(
        &listing
            .replace("a+ package", "a+ //go:build unix\na+ package")
            .replace("b+ package", "b+ //go:build !unix\nb+ package"),
    );
}

#[test]
fn a_name_is_no_longer_defined_or_used() {
    for (listing, expected, twin) in [
        ("a- import \"os\"\na- var x = os.Args\nb+ var y = os.Stdin", "`os` is used", ("os.Stdin", "1")),
        ("func f() {\na- \tx := 1\na- \tg(x)\n\tg(0)\nb+ \th(x)\n}", "`x` is used", ("h(x)", "h(1)")),
        (
            "import \"os\"\na- var x = os.Args\nb- var y = os.Stdin",
            "import `os` is no longer used",
            ("b- var y", "b+ var y"),
        ),
        (
            "func f() {\n\tx := 1\na- \tg(x)\nb- \th(x)\n}",
            "variable `x` is no longer used",
            ("b- \th", "b+ \th"),
        ),
    ] {
        broken(&format!("\n== m.go\npackage p\n{listing}"), expected, twin);
    }
    sound("\n== m.go\npackage p\na- func f() {}\nb+ var x = f\n== n.go\na+ package p\na+ func f() {}");
}

#[test]
fn a_field_and_a_method_have_one_name() {
    let listing = "\n== m.go\npackage p\ntype T struct {\na+ \tName string\n}\n== n.go\nb+ package p\nb+ func (t *T) Name() {}";
    broken(listing, "`T.Name` is there twice: m.go:3 n.go:2", ("Name()", "Title()"));
}

#[test]
fn a_literal_that_is_assigned_implements_the_interface() {
    for statement in ["s.Held = &C{}", "held = &C{}", "_ = S{Held: &C{}}"] {
        let listing = format!(
            "\n== m.go\npackage p\ntype I interface {{\na+ \tM()\n}}\ntype S struct {{ Held I }}\nvar held I\n\
             == n.go\nb+ package p\nb+ type C struct{{}}\nb+ func f(s *S) {{ {statement} }}"
        );
        broken(&listing, "it lacks `M`: n.go:3 m.go:3", ("b+ func f", "b+ func (C) M() {}\nb+ func f"));
    }
}
