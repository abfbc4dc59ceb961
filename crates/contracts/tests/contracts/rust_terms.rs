//! What Rust promises beside its signatures, and the uses that its walker records.

use sameworld_contracts::diff::{Difference, Reach, compare_file, signatures};
use sameworld_contracts::users::{Site, Standing};

use crate::code;
use crate::diffs::check;

#[test]
fn derives_and_implementations() {
    let old = "#[derive(Clone, Debug)]\npub struct S { n: u8 }\n#[derive(Copy)]\nstruct P;\n\
        impl From<u8> for S {}\nimpl From<P> for S {}\nimpl Drop for S {}\nimpl Into<u16> for S {}\n\
        impl Iterator for S { type Item = u8; }\n#[cfg(test)]\nimpl Default for S {}\n";
    check(
        "lib.rs",
        old,
        &[
            ("Clone, Debug", "Debug", "breaks"),
            ("Clone, Debug", "std::fmt::Debug, Hash, Clone", "same"),
            ("#[derive(Clone, Debug)]", "impl core::fmt::Debug for S {}\n#[derive(Clone)]", "same"),
            ("#[derive(Clone, Debug)]", "debug!(S);\n#[derive(Clone)]", "unknown"),
            ("#[derive(Clone, Debug)]", "debug!(P);\n#[derive(Clone)]", "breaks"),
            ("#[derive(Copy)]", "", "same"),
            ("From<u8>", "From<u32>", "breaks"),
            ("impl From<u8>", "impl<N: Into<u8>> From<N>", "unknown"),
            ("impl From<P> for S {}\nimpl Drop for S {}", "", "same"),
            ("Into<u16> for S", "From<S> for u16", "unknown"),
            ("Item = u8", "Item = u16", "breaks"),
            ("impl Default for S {}", "fn f() {}", "same"),
        ],
    );
}

#[test]
fn an_implementation_may_move_to_another_file() {
    let breaks = |other| {
        let lib = "mod other;\npub struct S;\n";
        let old = code(&[("lib.rs", &format!("{lib}impl Clone for S {{}}")), ("other.rs", "")]);
        let mut difference = Difference::default();
        compare_file(
            &old,
            &code(&[("lib.rs", lib), ("other.rs", other)]),
            "lib.rs",
            Reach::Public,
            &mut difference,
        )
        .unwrap();
        difference.breaking
    };
    assert_eq!(["impl Clone for crate::S {}", "struct S;\nimpl Clone for S {}"].map(breaks), [false, true]);
}

#[test]
fn attributes_and_layout() {
    let old = "#[repr(C)]\npub struct L { pub a: u8, pub b: u8 }\n#[repr(u8)]\npub enum E { A = 0x10, B }\n\
        #[derive(PartialOrd)]\npub enum O { X(u8), Y(u8) }\npub struct U;\n#[no_mangle]\npub extern \"C\" fn c() {}\n\
        pub fn f() {}\n#[cfg(feature = \"x\")]\npub mod m { pub fn g() {} }\n#[doc(hidden)]\n#[repr(C)] pub struct H;\n\
        unsafe extern \"C\" { pub safe fn e(); }\n";
    check(
        "lib.rs",
        old,
        &[
            ("#[repr(C)]\npub struct L", "pub struct L", "breaks"),
            ("#[repr(C)]\npub struct L", "#[repr(C, packed)]\npub struct L", "breaks"),
            ("pub a: u8, pub b: u8", "pub b: u8, pub a: u8", "breaks"),
            ("repr(u8)", "repr(u16)", "breaks"),
            ("0x10, B", "16, B = 17", "same"),
            ("0x10, B", "0x10, B = 18", "breaks"),
            ("X(u8), Y(u8)", "Y(u8), X(u8)", "breaks"),
            ("struct U;", "struct U {}", "breaks"),
            ("pub struct U;", "#[repr(C)] pub struct U;", "same"),
            ("#[no_mangle]", "#[unsafe(export_name = \"c\")]", "same"),
            ("#[no_mangle]", "", "breaks"),
            ("extern \"C\" fn", "extern fn", "same"),
            ("extern \"C\" fn", "fn", "breaks"),
            ("pub fn f", "#[doc(hidden)] pub fn f", "breaks"),
            ("pub fn f", "#[deprecated] #[doc(hidden)] #[inline] pub fn f", "same"),
            ("pub fn f", "#[cfg(feature = \"x\")] pub fn f", "breaks"),
            ("pub fn g", "#[cfg(feature = \"x\")] pub fn g", "same"),
            ("pub fn f", "#[target_feature(enable = \"avx\")] pub fn f", "breaks"),
            ("#[repr(C)] pub struct H", "pub struct H", "unknown"),
            ("safe fn", "fn", "breaks"),
        ],
    );
}

#[test]
fn generics_and_traits() {
    let old = "pub struct S<'a, A, B = u8>(P<'a, A, B>);\npub fn f<T>() {}\npub fn g(n: u8) {}\n\
        pub trait Open { const N: u8 = 1; fn o() {} }\nmod private { pub trait Seal {} }\npub trait Shut: private::Seal { fn s() {} }\n";
    check(
        "lib.rs",
        old,
        &[
            ("S<'a, A, B = u8>", "S<'b, X, Y = u8, const N: u8 = 1>", "same"),
            ("S<'a, A, B = u8>", "S<A, B = u8>", "breaks"),
            ("S<'a, A, B = u8>", "S<'a, A>", "breaks"),
            ("S<'a, A, B = u8>", "S<'a, B, A = u8>", "breaks"),
            ("B = u8", "B", "breaks"),
            ("B = u8", "B = u16", "breaks"),
            ("f<T>", "f<T, U>", "breaks"),
            ("fn g(", "fn g<'a>(", "same"),
            ("u8 = 1;", "u8;", "breaks"),
            ("fn o() {}", "fn o();", "breaks"),
            ("fn o() {}", "fn o() {} type T;", "breaks"),
            ("fn s() {}", "fn s(); type T;", "compatible"),
        ],
    );
}

#[test]
fn macros() {
    let old = "#[macro_export]\nmacro_rules! m { ($a:expr) => {}; (two) => {}; (@inner) => {} }\nmacro_rules! own { () => {} }\n\
        #[proc_macro_derive(D, attributes(a, b))]\npub fn d() {}\n";
    check(
        "lib.rs",
        old,
        &[
            ("#[macro_export]", "", "breaks"),
            ("macro_rules! m", "macro_rules! n", "breaks"),
            ("macro_rules! own", "macro_rules! other", "same"),
            ("($a:expr) => {}", "[$b:expr] => { 1 }", "same"),
            ("; (@inner) => {}", "", "same"),
            ("(two) => {}; ", "", "breaks"),
            ("(two)", "(two $(,)?)", "unknown"),
            ("a, b", "b, c, a", "same"),
            ("a, b", "a", "breaks"),
        ],
    );
}

#[test]
fn features() {
    let old = "[dependencies]\nlog = { version = '1', optional = true }\n[features]\ndefault = ['std']\n\
        std = ['alloc']\nalloc = []\nextra = []\n_own = []\n";
    check(
        "Cargo.toml",
        old,
        &[
            ("version = '1'", "version = '2'", "same"),
            ("_own = []", "", "same"),
            ("default = ['std']", "default = ['alloc', 'std']", "same"),
            ("extra = []", "extra = ['std', 'more']\nmore = ['extra']", "compatible"),
            ("extra = []", "", "breaks"),
            ("default = ['std']", "", "breaks"),
            ("std = ['alloc']", "std = []", "breaks"),
            ("extra = []", "extra = ['dep:log']", "breaks"),
            ("extra = []", "extra = [", "unknown"),
        ],
    );
}

#[test]
fn what_stands_beside_a_signature_is_not_in_it() {
    let text = "#[derive(Clone)]\n#[repr(C)]\n#[doc(hidden)]\npub struct S<T = u8>(#[cfg(unix)] pub T);\n\
        pub trait R { const N: u8; }\n#[no_mangle]\npub extern \"C\" fn f() {}\n";
    let listed = signatures(&code(&[("lib.rs", text)]), "lib.rs").unwrap().unwrap();
    let lines: Vec<_> = listed.iter().map(|(name, signature)| format!("{name} {signature}")).collect();
    assert_eq!(lines, ["R type", "R::N value: u8", "S (_: T1)", "S.0 required field: T1", "f ()"]);
}

/// Whether the use of `Gone`, `gone` or `gone!` in `user` breaks when they go.
fn is_noticed(user: &str) -> bool {
    let defined = "struct Gone; const gone: u8 = 1; macro_rules! gone { () => {} }\n";
    let (home, merged) = (code(&[("lib.rs", &format!("{defined}{user}"))]), code(&[("lib.rs", user)]));
    assert_eq!(home.module_or_empty("lib.rs").unwrap().problem, None, "{user}");
    let sites = Site::added(&code(&[]), &home, &["lib.rs".to_owned()]).unwrap();
    sites.iter().any(|site| matches!(site.judge(&home, &merged, &[]).unwrap(), Standing::Broken(_)))
}

#[test]
fn every_use_of_a_name_is_recorded() {
    let items = [
        "fn f<T: Gone>() {}",
        "struct S<T> where T: Gone { t: T }",
        "trait T: Gone {}",
        "trait T { type A: Gone; }",
        "impl<T: Gone> S<T> {}",
        "enum E { A = gone }",
        "fn f(Gone { a }: S) {}",
        "#[derive(Debug, gone)] struct S;",
        "#[gone] fn f() {}",
    ];
    let statements = [
        "gone!();",
        "f::<Gone>();",
        "x.f::<Gone>();",
        "Vec::<Gone>::new();",
        "<Gone as Default>::default();",
        "struct L { a: Gone }",
        "for gone in gone {}",
        "if let Some(gone) = x {} else { gone; }",
        "log::info!(target: \"a\", \"{}\", gone);",
        "map! { 1 => gone };",
        "\nassert!(matches!(x, Some(Gone { .. }) if y));",
        "println!(\"{gone:?}\");",
        "write!(f, \"{:gone$}\", 1);",
    ];
    let locals = [
        "let gone = 1; println!(\"{gone}\");",
        "println!(\"{gone} {{gone}}\", gone = 1);",
        "assert_eq!(\"{gone}\", x);",
        "matches!(x, Some(gone) if gone > 1);",
        "stringify!(gone);",
        "let f: fn(gone: u8);",
        "macro_rules! gone { () => {} } gone!();",
        "struct L<Gone>(Gone);",
        "let x: Box<dyn I<Gone = u8>>;",
    ];
    let in_body = |statement: &str| format!("fn f() {{ {statement} }}");
    let users = items.map(str::to_owned).into_iter().chain(statements.map(in_body));
    assert_eq!(users.filter(|user| !is_noticed(user)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(locals.into_iter().filter(|local| is_noticed(&in_body(local))).collect::<Vec<_>>(), [""; 0]);
}
