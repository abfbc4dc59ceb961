use sameworld_flaws::markers::added;

fn conflict(ours: &str, theirs: &str) -> String {
    format!(
        "{} HEAD\n{ours}\n{}\n{theirs}\n{} 1a2b3c (Use <b>)\n",
        "<".repeat(7),
        "=".repeat(7),
        ">".repeat(7)
    )
}

#[test]
fn markers_are_found_whole_or_in_part() {
    let whole = format!("Title\n=======\n{}", conflict("one", "two"));
    for path in ["README.md", "new.txt", "src/a.py", "tests/test_a.py", "src/merge.rs"] {
        assert_eq!(added(path, &["Title\n=======\none\n"], &whole), [3], "{path}");
        assert_eq!(added(path, &[], &whole.replace('\n', "\r\n")), [3], "{path}");
    }
    assert_eq!(added("a.txt", &[], &whole.replace("<<<<<<< HEAD\n", "")), [6]);
    assert_eq!(added("a.txt", &[], &whole.replace(">>>>>>>", "")), [3]);
    assert_eq!(
        added(
            "a.txt",
            &[],
            &whole
                .replace("<<<<<<<", "<<<<<<<<<")
                .replace("=======", "=========")
                .replace(">>>>>>>", ">>>>>>>>>")
                .replace("<b>", "b")
        ),
        [3]
    );
}

#[test]
fn rules_and_old_markers_pass() {
    for text in [
        "Title\n=======\n",
        "<<<<<<<<<<<<<<<<\nbanner\n>>>>>>>>>>>>>>>>\n",
        " <<<<<<< HEAD\n",
        ">>>>>>> note <<<<<<<\n",
    ] {
        assert_eq!(added("a.txt", &[], text), [0; 0], "{text}");
    }
    let old = conflict("one", "two");
    assert_eq!(added("a.txt", &["", &old], &format!("more\n{}", old.replace("two", "three"))), [0; 0]);
}

#[test]
fn an_example_passes_unless_it_swallows_lines_of_its_file() {
    for (path, around) in [
        ("tests/fixtures/a.py", "X"),
        ("tests/data/input.txt", "X"),
        ("examples/conflict.txt", "X"),
        ("changes.patch", "X"),
        ("docs/git.md", "Text\n```\nX```\n"),
        ("src/a.py", "SAMPLE = '''\nX'''\n"),
        ("src/a.rs", "const SAMPLE: &str = \"\nX\";\n"),
    ] {
        let (old, new) = (around.replace('X', "one\n"), around.replace('X', &conflict("one", "two")));
        assert_eq!(added(path, &[], &new), [0; 0], "{path}");
        assert_eq!(added(path, &[&old], &format!("{old}{new}")), [0; 0], "{path}");
        assert_eq!(added(path, &[&old], &new).len(), 1, "{path}");
    }
}
