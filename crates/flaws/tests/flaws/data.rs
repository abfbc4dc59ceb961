use sameworld_base::pattern::Scope;

use crate::{broken, examine, sound};

#[test]
fn a_key_is_repeated() {
    for (listing, expected, twin) in [
        (
            "d.json\n[{\na+ \"k\": 1,\n\"x\": 0,\nb+ \"\\u006b\": 2,\n\"y\": 0}]",
            "key `k` is there twice: d.json:2 d.json:4",
            ("006b", "006c"),
        ),
        ("tsconfig.json\n{ // note\na+ \"k\": 1,\nb+ \"k\": 2,\n}", "`k`", ("\"k\": 2", "\"j\": {\"k\": 2}")),
        (
            "d.yaml\ntop:\na+   k: [1]\n  x: {k: 0}\nb+   'k': 2",
            "`k` is there twice: d.yaml:2 d.yaml:4",
            ("  'k'", "'k'"),
        ),
        ("d.YML\nx: 0\na+ k: 1\nb+ k: 2", "`k`", ("b+ k", "b+ ---\nb+ k")),
        (
            "d.toml\n[t]\na+ k = 1\nx = 0\nb+ k = 2",
            "`k` is there twice: d.toml:2 d.toml:4",
            ("b+ k", "b+ [u]\nb+ k"),
        ),
        (
            "d.toml\na+ [t]\na+ x = 1\nb+ [t] # too\nb+ y = 1",
            "`t` is there twice: d.toml:1 d.toml:3",
            ("[t]", "[[t]]"),
        ),
    ] {
        broken(&format!("\n== {listing}"), expected, twin);
    }
    sound("\n== d.yaml\nx: &x {a: 1}\ny:\na+   <<: *x\nb+   <<: *x\n  z: 1");
    sound("\n== d.json\n{\na+ \"//\": \"one\",\nb+ \"//\": \"two\",\n\"k\": 1, \"k\": 2}");
}

#[test]
fn a_file_no_longer_parses() {
    broken("\n== d.json\n[1\na+ ,2\nb+ ,3\n]\n== e.json\n[\na+ 1\nb+ 2\n]", "not JSON", ("b+ 2", "b+  "));
    broken(
        "\n== d.json\n[\n1,\na- 2\na+ 5\nb+ ,\nb+ 3\n]\n== e.yaml\na- x: &x 1\ny: 2\nb+ z: *x",
        "not YAML",
        ("*x", "x"),
    );
}

#[test]
fn a_template_is_reported_as_unread() {
    let flaws = examine("\n== t.yaml\nx: {{ a }} b\na+ k: 1\nb+ k: 2", &Scope::default());
    assert!(flaws.found.is_empty());
    assert_eq!(flaws.unread, [("t.yaml".to_owned(), "line 1 cannot be parsed".to_owned())]);
    let deep = format!("\n== t.json\n{}\na+ 1,\nb+ 2,\n0{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(examine(&deep, &Scope::default()).unread[0].1, "it is nested more than 512 deep");
}
