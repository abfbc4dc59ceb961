//! `link` and `inputs` are private copies that lead to the tree under judgement.

use super::*;
use crate::support::nodes;

#[test]
fn a_workspace_link_leads_to_the_judged_tree() {
    for link in ["../lib", "\"$PWD/lib\""] {
        let project = repository(
            "link = ['node_modules']",
            "grep -q good node_modules/lib/code; grep -q good app/node_modules/lib/code",
            &format!(
                "mkdir -p lib node_modules app/node_modules; echo good >lib/code; echo {{}} >app/package.json
                ln -s {link} node_modules/lib; ln -s ../../lib app/node_modules/lib"
            ),
        );
        branch(&project, "bad", "echo bad >lib/code");
        branch(&project, "gone", "git rm -q lib/code");
        branch(&project, "fine", "echo more >>lib/code");
        expect(&project, 1, "sw land bad");
        expect(&project, 1, "sw land gone");
        expect(&project, 0, "sw land fine");
    }
}

#[test]
fn an_editable_install_and_its_scripts_lead_to_the_judged_tree() {
    let install = r#"mkdir src; echo 'x = 1' >src/one.py; echo 'y = 1' >src/two.py; python3 -m venv --without-pip "$V"
        echo "$PWD/src" >"$(echo "$V"/lib/*/site-packages)/own.pth"
        printf '#!%s/bin/python\nimport one, two\nassert one.x == 1\n' "$V" >"$V/bin/tool"; chmod +x "$V/bin/tool""#;
    for (keys, test, place, path) in [
        ("link = ['.venv']", ".venv/bin/tool", "$PWD/.venv", ""),
        ("", "tool", "$PWD/.venv", "$PWD/.venv/bin:"),
        ("", "tool", "$HOME/outside", "$HOME/outside/bin:"),
    ] {
        let project = repository(keys, test, &format!("V={place}; {install}"));
        branch(&project, "bad", "echo 'x = 2' >src/one.py");
        branch(&project, "gone", "git rm -q src/two.py");
        branch(&project, "fine", "echo 'y = 2' >src/two.py");
        for (name, exit) in [("bad", 1), ("gone", 1), ("fine", 0)] {
            expect(&project, exit, &format!("export PATH={path}$PATH; sw land {name}"));
        }
    }
}

#[test]
fn what_a_check_does_to_a_link_reaches_neither_the_user_nor_the_next_check() {
    let test = "test \"$(cat deps/a deps/in/b)\" = \"$(printf '1\\n2')\"; test ! -e deps/new; test -L deps/l; . ./spoil.sh";
    let project = repository(
        "link = ['deps']",
        test,
        "mkdir -p deps/in; echo 1 >deps/a; echo 2 >deps/in/b; ln -s a deps/l; : >spoil.sh",
    );
    let before = contents(&project, "source/deps");
    for spoil in [
        "echo 3 >deps/a",
        "cp -p deps/a t; echo 3 >deps/a; touch -r t deps/a",
        "echo 3 >deps/l; touch deps/new",
        "rm -r deps/in; touch deps/in",
        "chmod 500 deps/in",
        "rm deps/a; mkdir deps/a",
        "rm -r deps",
        "rm -r deps; ln -s \"$PROJECT/source/deps\" deps",
        ":",
    ] {
        project.write("source/spoil.sh", spoil);
        expect(&project, 0, "sw check");
        assert_eq!(contents(&project, "source/deps"), before, "{spoil}");
    }
}

#[test]
fn a_link_comes_from_the_checkout_whose_manifests_fit() {
    let project = repository(
        "link = ['deps']",
        "for it in $(cat package.json); do test -e deps/$it; done",
        "mkdir deps; touch deps/old; echo old >package.json",
    );
    branch(&project, "fresh", "touch note");
    expect(&project, 0, "cd ../fresh; sw check");

    branch(&project, "adds", "echo new >>package.json");
    let refusal = words(&expect(&project, 1, "sw land adds"));
    assert!(refusal.contains("source, which has another package.json"), "{refusal}");
    project.shell("mkdir adds/deps; touch adds/deps/old adds/deps/new");
    expect(&project, 0, "sw land adds");
}

#[test]
fn a_linked_build_folder_is_never_newer_than_the_sources() {
    let test = "if [ code -nt build/code ]; then cp code build/code; fi; grep -q good build/code";
    let project = repository("link = ['build']", test, "mkdir build; echo bad >build/code; echo bad >code");
    expect(&project, 1, "sw check");
    project.write("source/build/code", "good");
    // Some shells compare whole seconds.
    project.shell("touch -d '1 second ago' source/build/code; touch -d '1 hour ago' .cache/sameworld/checkouts/*/tree/code");
    expect(&project, 1, "sw check");
}

fn run_with_inputs(size: &str) -> Project {
    let project = Project::new();
    project.write("source/.gitignore", "data\nbig\n");
    project.shell(&format!("cd source; mkdir data; echo 1 >data/a; truncate -s {size} data/pad big"));
    project.commit_source();
    let script = "grep -q 1 data/a; echo 2 >data/a; grep -q 2 data/a; rm data/pad; echo 2 >big || :
        du -sk .. | cut -f1 >room; find ../tree -maxdepth 1 -type l >links";
    project
        .plan("", &[("write", script, "inputs = ['data', 'big']\naccept = ['grep', '-q', '1', 'data/a']")]);
    let before = contents(&project, "source/data source/big");
    assert_eq!(nodes(&project.run(0)), ["write verified 1"]);
    assert_eq!(contents(&project, "source/data source/big"), before);
    assert_eq!(project.read("out/tree/links"), "");
    project
}

#[test]
fn a_node_cannot_change_its_inputs() {
    run_with_inputs("1K");
}

#[test]
#[ignore = "needs unshare"]
fn large_inputs_are_private_without_being_copied() {
    let project = run_with_inputs("257M");
    assert_eq!(project.shell("find .cache -size +1M"), "");
}

#[test]
fn an_installed_copy_of_the_projects_own_code_is_made_anew() {
    let python = r#"D=.venv/lib/site-packages; S=src/own; mkdir -p $D/own $D/own-1.dist-info
        echo "{\"url\": \"file://$PWD\", \"dir_info\": {}}" >$D/own-1.dist-info/direct_url.json
        printf 'own/%s,,\n' a.py b.py build >$D/own-1.dist-info/RECORD; D=$D/own"#;
    let node = |place: &str| {
        format!(
            r#"D=node_modules/{place}; S=src/own; mkdir -p $D $S; echo '{{"name": "own"}}' | tee $S/package.json >$D/package.json
            echo '{{"dependencies": {{"own": "file:./src/own"}}}}' >package.json"#
        )
    };
    for install in [python.to_owned(), node("own"), node(".pnpm/own@file+src+own/node_modules/own")] {
        let project = repository(
            "link = ['.venv', 'node_modules']",
            "cd \"$(cat place)\"; test -e b.py; test -e build; ! grep -r bad .",
            &format!(
                "{install}; mkdir -p $S; touch $S/a.py $S/b.py $D/a.py $D/b.py $D/build; echo $D >place"
            ),
        );
        let changes =
            ["echo bad >src/own/a.py", "echo bad >src/own/c.py", "rm src/own/b.py", "echo 1 >src/own/a.py"];
        for (number, change) in changes.into_iter().enumerate() {
            branch(&project, &format!("b{number}"), change);
            expect(&project, i32::from(number < 3), &format!("sw land b{number}"));
        }
    }
}

#[test]
fn a_link_that_may_be_out_of_date_is_named_when_the_base_fails_too() {
    let project = repository("link = ['deps']", "test -e deps/new", "mkdir deps");
    branch(&project, "innocent", "touch note");
    assert!(words(&expect(&project, 1, "sw land innocent")).contains("source: if it is out of date"));
}

fn check_through_outer_links(size: &str) -> Project {
    let test = "grep -q 1 deps/set/a; grep -q 1 deps/set/far; grep -q 1 deps/file; deps/bin/tool
        grep -q 1 \"$(realpath node_modules/own)/../../node_modules/hoisted\"
        for it in set/a set/far set/new file gone; do echo 2 >deps/$it; done; echo 2 >node_modules/own/x
        grep -q 2 deps/set/a";
    let project = repository(
        "link = ['deps', 'node_modules']",
        test,
        &format!(
            "mkdir -p deps/bin node_modules ../out/set ../out/repo/packages/own ../out/repo/node_modules
            (cd ../out; for it in set/a far file repo/node_modules/hoisted; do echo 1 >$it; done
            truncate -s {size} set/pad; ln -s ../far set/far)
            ln -s ../../out/set deps/set; ln -s \"$PROJECT/out/file\" \"$PROJECT/out/gone\" deps
            ln -s /bin/true deps/bin/tool; ln -s ../../out/repo/packages/own node_modules/own"
        ),
    );
    let before = contents(&project, "out");
    for line in ["sw check", "sw check --fresh", "sw check"] {
        expect(&project, 0, line);
        assert_eq!(contents(&project, "out"), before);
    }
    assert_eq!(lines(&project, "runs"), 2);
    expect(&project, 1, "echo 3 >../out/far; sw check");
    project
}

#[test]
fn a_check_cannot_write_through_a_link_that_leads_out_of_the_project() {
    let project = check_through_outer_links("1K");
    project.shell("echo 1 >out/far; cd source; sh -e test.sh; grep -q 2 ../out/set/a");
    let said = reply(&project, "ln -s \"$HOME\" deps/home; sw check");
    assert!(said.exit == 2 && said.stdout.contains("deps/home leads to"), "{}{}", said.stdout, said.stderr);
}

#[test]
#[ignore = "needs unshare"]
fn a_large_folder_outside_the_project_is_private_without_being_copied() {
    assert_eq!(check_through_outer_links("257M").shell("find .cache -size +1M"), "");
}

#[test]
fn a_pass_with_old_dependencies_does_not_land_their_change() {
    let project = repository(
        "link = ['data', 'node_modules']",
        "test -e data/set; test ! -e node_modules/new -o -e node_modules/mended",
        r#"mkdir data node_modules; touch data/set node_modules/old
        printf '{\n"name": "own",\n"version": "1.0.0",\n"dependencies": {"chalk": "^4"}\n}' >package.json
        printf '{\n"name": "own",\n"version": "1.0.0",\n"chalk": {\n"version": "4.0.0"\n}}' >package-lock.json"#,
    );
    branch(&project, "release", "mkdir data; sed -i s/1.0.0/4.0.0/ package*.json");
    expect(&project, 0, "cd ../release; sw land release");
    for (name, file) in [("range", "package.json"), ("lock", "package-lock.json")] {
        branch(&project, name, &format!("sed -i '/chalk/,$s/4/5/' {file}"));
        let said = words(&expect(&project, 1, &format!("sw land {name}")));
        assert!(
            said.contains(&format!("installed from {file}")) && said.contains("`node_modules`"),
            "{said}"
        );
    }
    let verdict =
        expect(&project, 1, "mkdir ../lock/node_modules; touch ../lock/node_modules/new; sw land lock");
    assert_eq!(crate::support::codes(&verdict), ["CHECK_FAILED"]);
    expect(&project, 0, "touch ../lock/node_modules/mended; sw land lock");
    let said = words(&expect(&project, 1, "rm data/set; sw check"));
    assert!(
        said.contains("`node_modules` is linked") && said.contains("older than package-lock.json"),
        "{said}"
    );
}

#[test]
fn a_link_that_a_landed_lock_file_has_outdated_gives_no_pass() {
    let npm = (
        "node_modules",
        "package-lock.json",
        r#"{\n"node_modules/ms": {\n"version": "%s"}}"#,
        r#"mkdir -p node_modules/ms; echo "{\"version\": \"$V\"}" >node_modules/ms/package.json"#,
    );
    let uv = (
        ".venv",
        "uv.lock",
        r#"[[package]]\nname = "ms"\nversion = "%s"\n"#,
        "mkdir -p .venv/lib/ms-$V.dist-info; touch .venv/pyvenv.cfg",
    );
    for (link, lock, text, install) in [npm, uv] {
        let install = |version| format!("V={version}; rm -rf {link}; {install}; touch -d @1 $(find {link})");
        let write = |version| format!("printf '{text}' {version} >{lock}");
        let project = repository(
            &format!("link = ['{link}']"),
            ":",
            &format!("{}; {}", write("0.7.1"), install("0.7.1")),
        );
        branch(&project, "bump", &format!("{}; {}", write("2.1.3"), install("2.1.3")));
        branch(&project, "later", "touch note");
        expect(&project, 0, "sw land bump");
        let said = words(&expect(&project, 1, "sw land later"));
        assert!(said.contains("ms 0.7.1") && said.contains("install in"), "{said}");
        expect(&project, 0, &format!("{}; sw land later", install("2.1.3")));
    }
}
