//! Hooks, `undo`, `check`, `land` and `run`, in each kind of repository.

use serde_json::Value;

use crate::hooks::{LINES, Team, has};
use crate::support::{Project, codes, items};

const POLICY: &str =
    "[checks.t]\nrun = ['sh', '-c', 'grep -q one x && grep -q first src/data.txt && test -f far/away']\n";
const PLAN: &str =
    "[run]\nsource = 'repo'\n[nodes.add]\nrun = ['sed', '-i', 's/second/of the run/', 'src/data.txt']\n";

/// Makes the first commit in the current folder, and leaves the files as git checks them out.
const FILL: &str = r#"
fill() {
  cp -R "$PROJECT/files/." .; git add -A; git commit -qm start
  git ls-files -z | xargs -0 rm; git checkout -q .
}
"#;

/// One test for each row: a kind, and the script that leaves its `main` checked out in `repo`.
macro_rules! kinds {
    ($($(#[$needs:meta])* $name:ident: $script:expr,)*) => {
        $(#[test] $(#[$needs])* fn $name() { everything_works_in($script) })*
    };
}

kinds! {
    plain: "git init -qb main repo; cd repo; fill",
    #[ignore = "needs reftable"]
    reftable: "git init -qb main --ref-format=reftable repo; cd repo; fill",
    sha_256: "git init -qb main --object-format=sha256 repo; cd repo; fill",
    submodule: "git init -qb main origin; (cd origin; fill); git init -qb outer
                git -c protocol.file.allow=always submodule add -q ./origin repo",
    separate_git_folder: "git init -qb main --separate-git-dir elsewhere repo; cd repo; fill",
    bare_with_worktrees: "git init -qb main origin; (cd origin; fill); git clone -q --bare origin bare.git
                          git -C bare.git worktree add -q ../repo main",
    moved_worktree: "git init -qb main origin; cd origin; fill; git switch -q --detach
                     git worktree add -q ../before main; mv ../before ../repo",
    sparse: "git init -qb main repo; cd repo; fill; git sparse-checkout set src",
    sparse_index: "git init -qb main repo; cd repo; fill; git sparse-checkout set --sparse-index src",
    split_index: "git init -qb main repo; cd repo; git config core.splitIndex true; fill",
    partial_clone: "git init -qb main origin; (cd origin; fill; git config uploadpack.allowFilter true)
                    git clone -q --filter=blob:none --sparse file://$PWD/origin repo; git -C repo sparse-checkout set src",
    #[ignore = "needs git-lfs"]
    lfs: "git lfs install --skip-repo >/dev/null; git init -qb main repo; cd repo; git lfs track '*.txt'; fill
          git show HEAD:src/data.txt | grep -q sha256",
    crlf: "git init -qb main repo; cd repo; git config core.autocrlf true; fill; grep -q \"$(printf '\\r')\" x",
}

fn everything_works_in(script: &str) {
    let team = Team { project: Project::new() };
    let project = &team.project;
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("plan.toml", PLAN);
    let data = "first\nsecond\nthird\n";
    for (name, text) in [
        ("x", LINES),
        ("gone", LINES),
        ("far/away", LINES),
        ("src/data.txt", data),
        ("sameworld.toml", POLICY),
    ] {
        project.write(&format!("files/{name}"), text);
    }
    project.shell(&format!("{FILL}\n{script}"));
    team.person("sameworld init --host claude");
    hooks_guard(&team);
    undo_gives_the_file_back(&team);
    check_sees_the_files(&team);
    land_updates_the_checkout(&team);
    run_lands(&team);
    team.person("sameworld log verify; git fsck --no-dangling");
}

fn hooks_guard(team: &Team) {
    let (a, b) = team.agents();
    let seen = a.read("src/data.txt").silent().output;
    b.change("src/data.txt", "third", "THIRD");
    a.write("src/data.txt", &seen.replace("second", "2")).refused(&["STALE_READ", "claude/b"]);
    a.run("git restore src/data.txt").refused(&["FOREIGN_WORK"]);
    b.run("git restore src/data.txt").passes();
    assert_eq!(team.text("src/data.txt"), seen);
}

fn undo_gives_the_file_back(team: &Team) {
    team.person(
        "echo new >src/unseen.txt; git add src; git commit -qm unseen; rm src/unseen.txt; git checkout -q .",
    );
    let before = team.text("src/unseen.txt");
    team.agent("c").run("echo oops >>src/unseen.txt").passes();
    let changes = team.json("blame file:src/unseen.txt");
    let event = items(&changes["changes"]).filter_map(|change| change["seq"].as_u64()).max().unwrap();
    team.person(&format!("sameworld undo {event}"));
    assert_eq!((team.text("src/unseen.txt"), team.person("git status --porcelain")), (before, String::new()));
}

fn check_sees_the_files(team: &Team) {
    team.project.ok("-C repo check");
    let agent = team.agent("d");
    agent.change("src/data.txt", "first", "broken");
    team.project.refused("-C repo/src check", "repair", &["CHECK_FAILED"]);
    agent.stop().refused(&["CHECK_FAILED"]);
    agent.change("src/data.txt", "broken", "first");
    agent.stop().passes();
}

fn land_updates_the_checkout(team: &Team) {
    team.person(
        "git worktree add -q -b work ../work; cd ../work; git sparse-checkout disable
         sed -i s/third/landed/ src/data.txt; echo more >>far/away; echo new | tee far/new >src/new.txt; git rm -q gone
         git add -A 2>/dev/null; git commit -qm work
         cd ../repo; echo nine >>x; git commit -qam nine 2>/dev/null; cp src/data.txt ../data; echo mine >>src/data.txt",
    );
    assert_eq!(codes(&team.project.expect(1, "-C repo land work")), ["FOREIGN_WORK"]);
    team.person("cp ../data src/data.txt");
    let had_far = team.project.path("repo/far").exists();

    // git may not know where the target's checkout is. Then nothing moves from anywhere else.
    let from_worktree = team.project.call("--json -C work land work");
    if from_worktree.exit != 0 {
        has(&from_worktree.stdout, &["main is checked out", "cannot be found"]);
        assert_eq!(team.person("git log -1 --format=%s"), "nine");
        assert_eq!(team.project.ok("-C repo/src land work")["landed"], true);
    }
    assert_eq!(
        team.person(
            "git status --porcelain; git diff-files --name-only; ls -A | grep sameworld-landing || true"
        ),
        ""
    );
    assert_eq!(team.project.path("repo/far").exists(), had_far);
    assert!(!team.project.path("repo/gone").exists());
    let landed = [team.text("src/data.txt"), team.text("src/new.txt")];
    team.person("rm src/data.txt src/new.txt; git checkout -q src; git commit -q --allow-empty -m next");
    assert_eq!(landed, [team.text("src/data.txt"), team.text("src/new.txt")]);
    has(&landed[0], &["landed"]);
    assert_eq!(team.person("git diff --name-only work HEAD"), "x");
}

fn run_lands(team: &Team) {
    let summary: Value = team.project.ok("-C repo run ../plan.toml");
    team.project.ok(&format!("-C repo land {} --into main", summary["branch"]));
    has(&team.text("src/data.txt"), &["first", "of the run", "landed"]);
    assert_eq!(team.person("git status --porcelain"), "");
}
