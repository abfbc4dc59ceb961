//! Files at their limits, and just past them.

use sameworld_contracts::at_risk;
use sameworld_contracts::users::{Site, Standing};
use sameworld_core::limits::DOCUMENT_BYTES;
use sameworld_syntax::extract::SOURCE_BYTES;

use crate::{code, diffs};

fn problem(text: &str) -> Option<String> {
    code(&[("a.py", text)]).module("a.py").unwrap().unwrap().problem.clone()
}

#[test]
fn a_file_that_is_too_large_or_too_deep_is_not_read() {
    assert_eq!(problem(&"#".repeat(SOURCE_BYTES)), None);
    assert_eq!(problem(&"#".repeat(SOURCE_BYTES + 1)).unwrap(), "it is larger than 1 MiB");
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(problem(&nested(240)), None);
    assert_eq!(problem(&nested(250)).unwrap(), "it is nested more than 250 deep");
}

/// How each existing use stands once `from` becomes `to` in the first of `files`, by its file.
fn standings(files: &[(String, String)], from: &str, to: &str) -> Vec<(String, Standing)> {
    let files = Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)));
    let (path, changed) = (files[0].0, files[0].1.replace(from, to));
    let (old, new) = (code(&files), code(&[&files[..], &[(path, &changed)]].concat()));
    let sites = at_risk::uses(&old, &new, &[path.to_owned()]).unwrap().sites;
    sites.iter().map(|site| (site.path.clone(), site.judge(&old, &new, &[]).unwrap())).collect()
}

fn broken(files: &[(String, String)], from: &str, to: &str) -> Vec<String> {
    let all = standings(files, from, to).into_iter();
    all.filter(|(_, standing)| matches!(standing, Standing::Broken(_))).map(|(path, _)| path).collect()
}

fn file(path: impl Into<String>, text: impl Into<String>) -> (String, String) {
    (path.into(), text.into())
}

#[test]
fn a_user_is_found_however_many_files_hold_the_name() {
    let mut files = vec![file("lib.py", "def area(w): pass")];
    files.extend((0..2001).map(|index| file(format!("other{index}.py"), "# area")));
    files.push(file("user.py", "from lib import area\narea(1)"));
    assert_eq!(broken(&files, "(w)", "(w, h)"), ["user.py"]);
    assert_eq!(broken(&files, "(w)", "(w, h=1)"), [""; 0]);
}

/// A function that each of `links` files imports under a new name, and a call at the end.
fn chain(links: usize) -> Vec<(String, String)> {
    let link = |n: usize| file(format!("m{n}.py"), format!("from m{0} import f{0} as f{n}", n - 1));
    let (library, user) =
        (file("m0.py", "def f0(w): pass"), format!("from m{links} import f{links}\nf{links}(1)"));
    let mut files = Vec::from_iter([library].into_iter().chain((1..=links).map(link)));
    // Only in a package's root does an import count as a public name.
    files[1..].iter_mut().for_each(|(path, _)| *path = path.replace(".py", "/__init__.py"));
    files.push(file("user.py", user));
    files
}

#[test]
fn a_name_is_followed_through_many_aliases_or_said_to_be_too_far() {
    assert_eq!(broken(&chain(12), "(w)", "(w, h)"), ["user.py"]);
    let far = standings(&chain(60), "(w)", "(w, h)");
    assert!(far.iter().any(|(path, standing)| path == "user.py" && matches!(standing, Standing::TooFar)));
}

#[test]
fn a_lost_glob_takes_its_names_from_any_number_of_files_with_it() {
    let globs = String::from_iter((0..70).map(|n| format!("export * from './part{n}'\n")));
    let mut files =
        vec![file("lib.ts", "export * from './all'"), file("all.ts", globs + "export * from './all'")];
    files.extend((0..70).map(|n| file(format!("part{n}.ts"), format!("export function f{n}() {{}}"))));
    files.push(file("user.ts", "import * as lib from './lib'\nlib.f0()"));
    let lost = standings(&files, "export * from './all'", "export {}");
    assert!(lost.iter().any(|(path, standing)| path == "user.ts" && matches!(standing, Standing::Broken(_))));
}

#[test]
fn a_call_in_a_long_macro_counts() {
    let user = format!("fn main() {{ vec![{} crate::area(1)]; }}", "0, ".repeat(2000));
    let files = [file("src/lib.rs", "pub mod user;\npub fn area(w: u8) {}"), file("src/user.rs", user)];
    assert_eq!(broken(&files, "w: u8", "w: u8, h: u8"), ["src/user.rs"]);
}

#[test]
fn a_change_at_the_end_of_a_long_type_shows() {
    let members = String::from_iter((0..500).map(|n| format!("field{n}: number; ")));
    let old = format!("export function f(options: {{ {members} last: number }}) {{}}");
    diffs::check(
        "a.ts",
        &old,
        &[("last: number", "last: string", "breaks"), ("last: number", "last:  number", "same")],
    );
}

#[test]
fn a_file_that_is_read_only_in_part_may_hold_any_name() {
    let huge = "#".repeat(DOCUMENT_BYTES + 1);
    let with = |library| code(&[("lib.py", library), ("huge.py", &huge)]);
    let at_risk =
        at_risk::uses(&with("def area(w): pass"), &with("def area(): pass"), &["lib.py".to_owned()]);
    assert_eq!(Vec::from_iter(at_risk.unwrap().unread.keys()), ["huge.py"]);
}

#[test]
fn each_of_many_equal_uses_is_found_again_at_the_nearest_line() {
    const USES: usize = 20_000;
    let (home, moved) =
        (code(&[("a.py", &"f()\n".repeat(USES))]), code(&[("a.py", &"g()\n\n\nf()\n".repeat(USES / 4))]));
    let sites = Site::added(&code(&[]), &home, &["a.py".to_owned()]).unwrap();
    assert_eq!(sites.len(), USES);
    for site in sites {
        // Of two that are equally near, it is the upper one.
        let nearest = ((site.line() + 1) / 4 * 4).max(4);
        assert_eq!(site.find_in(&moved, &[]).unwrap().unwrap().line(), nearest);
    }
}
