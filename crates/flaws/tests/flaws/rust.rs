use crate::{broken, sound};

#[test]
fn a_name_is_declared_twice() {
    for (listing, expected, twin) in [
        (
            "a+ fn f() {}\nb+ fn f(x: u8) {}",
            "the name `f` is there twice: src/lib.rs:1 src/lib.rs:2",
            ("b+ fn f", "b+ fn g"),
        ),
        (
            "a+ #[cfg(unix)]\na+ fn f() {}\nb+ #[cfg(unix)] // too\nb+ fn f() {}",
            "`f`",
            ("(unix)] //", "(windows)] //"),
        ),
        (
            "a+ impl T { fn m() {} }\nb+ impl T { fn m(x: u8) {} }",
            "`T::m`",
            ("b+ impl T", "b+ impl Tr for T"),
        ),
        (
            "a+ #[derive(Debug)]\nstruct T;\nb+ impl std::fmt::Debug for T {}",
            "`Debug for T`",
            ("fmt::Debug", "fmt::Display"),
        ),
        ("struct T {\na+     x: u8,\nb+     x: i8,\n}", "field `x`", ("x: i8", "y: i8")),
        ("enum E {\na+     A = 1,\nb+     B = 1,\n}", "enum value `1`", ("B = 1", "B = 2")),
        ("enum E {\na+     A,\nb+     A(u8),\n}", "variant `A`", ("A(u8)", "B(u8)")),
        ("fn f(\na+     x: u8,\nb+     x: i8,\n) {}", "parameter `x`", ("x: i8", "_: i8")),
        ("const C: T = T {\na+     x: 1,\nb+     x,\n};", "field `x`", ("x: 1", "y: 1")),
        ("a+ use std::fs::File;\nb+ use std::{fs::{self, File}, io};", "`File`", (", File}", "}")),
        ("a+ use std::error::Error;\nb+ use other::Error;", "`Error`", ("other", "thiserror")),
        ("a+ mod m;\nb+ mod m {}", "module `m`", ("mod m {}", "fn m() {}")),
    ] {
        broken(&format!("\n== src/lib.rs\n{listing}"), expected, twin);
    }
    sound(
        "\n== src/lib.rs\nfn f() {\na+     let x = 1;\nb+     let x = 2;\n}\na+ use a::T as _;\nb+ use b::T as _;",
    );
}

#[test]
fn a_name_is_no_longer_defined() {
    for (listing, expected, twin) in [
        ("a- use std::fs::File;\nb+ fn f(x: File) {}\nfn g() {}", "`File` is used", ("x: File", "x: u8")),
        (
            "use std::io::prelude::*;\na- use std::fs::File;\nb+ fn f(x: File) {}",
            "`File`",
            ("x: File", "x: u8"),
        ),
        (
            "a- use std::fs;\nmod tests {\n    use super::*;\nb+     fn f() { fs::read(1); }\n}",
            "`fs`",
            ("fs::read", "std::fs::read"),
        ),
        ("fn f() {\na-     let x = 1;\nb+     g(x);\n}", "`x`", ("g(x)", "g(1)")),
        (
            "struct T;\nimpl T {\na-     fn rare(&self) {}\n}\nb+ fn f() { all().for_each(|t| t.rare()) }",
            "`rare`",
            ("t.rare()", "t.len()"),
        ),
    ] {
        broken(&format!("\n== src/lib.rs\n{listing}"), expected, twin);
    }
    sound("\n== src/lib.rs\na- use std::convert::TryFrom;\nb+ fn f() { TryFrom::try_from(1); }\nfn g() {}");
}

#[test]
fn a_method_is_declared_in_two_files_of_a_crate() {
    let listing =
        "\n== src/lib.rs\nstruct T;\na+ impl T { fn m() {} }\n== src/more.rs\nb+ impl crate::T { fn m() {} }";
    for twin in [
        ("impl crate::T", "struct T; impl T"),
        ("src/more", "tests/more"),
        ("b+ impl", "b+ #[cfg(test)]\nb+ impl"),
    ] {
        broken(listing, "`T::m` is there twice: src/lib.rs:2 src/more.rs:1", twin);
    }
}

#[test]
fn an_import_gives_way_to_a_full_path() {
    let listing = "\n== src/lib.rs\nuse other::*;\na- use core::hint;\na- fn f() { hint::a() }\na+ fn f() { core::hint::a() }\nb+ fn g() { hint::b() }";
    broken(listing, "`hint` is used", ("{ hint::b", "{ core::hint::b"));
}

#[test]
fn a_derive_is_found_at_its_own_line() {
    broken(
        "\n== src/lib.rs\na+ #[derive(Clone)]\nstruct T;\nb+ impl Clone for T {}",
        "src/lib.rs:1 src/lib.rs:3",
        ("(Clone)", "(Debug)"),
    );
}
