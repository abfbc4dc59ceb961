//! What an agent changes without naming it is no person's.

use super::{Team, has};

#[test]
fn a_write_through_a_link_is_its_agents() {
    let lines = ["echo more >>link", "echo more | tee -a link", "sed -i --follow-symlinks s/two/2/ link"];
    for (link, lines) in [("ln -s x link", &lines[..]), ("ln x link", &lines[..2])] {
        for line in lines {
            let team = Team::new();
            team.person(&format!("{link}; git add -A; git commit -qm link"));
            team.agent("a").run(line).silent();
            assert_eq!(team.last_change("x")["by"], "claude/a", "{link}; {line}");
            team.agent("a").run("git restore x").silent();
        }
    }
}

#[test]
fn an_edit_is_its_agents_under_each_name_of_the_file() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("ln x link; git add -A; git commit -qm link");
    a.change("link", "two", "TWO");
    a.run("git restore x").silent();
}

#[test]
fn a_file_that_git_config_writes_is_its_agents() {
    let team = Team::with("", &[("settings", "[a]\nb = 1\n")], "");
    let a = team.agent("a");
    a.run("git config --file=settings a.b 2").silent();
    assert_eq!(team.last_change("settings")["by"], "claude/a");
    a.run("git commit -qam settings").silent();
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_deleted_by_a_person() {
    let team = Team::with("", &[("in/f", "1\n"), ("out/f", "1\n")], "");
    let (a, b) = team.agents();
    b.run("echo more >>out/f; git commit -qam more").silent();
    for line in ["git sparse-checkout set in", "git sparse-checkout disable"] {
        a.run(line).silent();
        b.run("ls").silent();
        assert_eq!(team.last_change("out/f")["by"], "claude/a", "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_a_script_leaves_running_is_no_person() {
    let team = Team::new();
    let a = team.agent("a");
    a.run_script("sleep 0 & wait");
    team.person("echo mine >>y");
    a.run("git restore y").refused(&["a person"]);

    team.person("mkfifo ~/go ~/done");
    a.run_script("(read -t 60 <>~/go; echo made >>x; echo 1<>~/done) >/dev/null 2>&1 &");
    team.person("exec 3<>~/done; echo >~/go; read -t 60 <&3");
    a.run("git restore x").silent();
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_outlives_its_session_is_no_person_until_it_ends() {
    let team = Team::new();
    let (a, b) = team.agents();
    team.person("mkfifo ~/go ~/done");
    let job = "echo $$ >~/pid; read -t 60 <>~/go; echo made >>x; echo 1<>~/done; read -t 60 <>~/go";
    a.run(&format!("nohup bash -c '{job}' >/dev/null 2>&1 &")).passes();
    a.event("SessionEnd", serde_json::json!({}));
    team.person("exec 3<>~/done; echo >~/go; read -t 60 <&3");
    b.run("git restore x").refused(&["while claude/a ran"]);

    team.person("echo >~/go");
    let status = format!("/proc/{}/status", team.project.read("pid").trim());
    crate::support::wait_until(|| {
        std::fs::read_to_string(&status).ok().is_none_or(|it| it.contains("zombie"))
    });
    b.run("make || true").passes();
    team.person("echo mine >>y");
    b.run("git restore y").refused(&["a person in y"]);
}

#[test]
fn a_clean_that_deletes_a_worktree_is_judged_by_the_work_in_it() {
    let scene = |team: &Team, exclude: &str, line: &str| {
        team.person(&format!("git worktree add -q trees/b; echo '{exclude}' >>.git/info/exclude"));
        let mut b = team.agent("b");
        b.folder.push("trees/b");
        b.change("x", "two", "TWO");
        team.agent("a").run(line)
    };
    for (exclude, line) in
        [("", "git clean -ffd"), ("trees/", "git clean -ffdx"), ("b", "git clean -ffX trees")]
    {
        let unguarded = Team::observed();
        scene(&unguarded, exclude, line).passes();
        assert!(!unguarded.project.path("repo/trees/b/x").exists(), "{line}");
        scene(&Team::new(), exclude, line).refused(&["FOREIGN_WORK", "claude/b in x"]);
    }
    for (exclude, line) in [("", "git clean -fd"), ("", "git clean -ffdn"), ("trees/", "git clean -ffd")] {
        let team = Team::new();
        scene(&team, exclude, line).silent();
        has(&team.text("trees/b/x"), &["TWO"]);
    }
}

#[test]
fn what_a_landing_from_a_worktree_changes_is_the_landers() {
    let team = Team::new();
    let (a, b) = (team.in_worktree("a"), team.agent("b"));
    b.read("x").silent();
    a.change("x", "two", "TWO");
    a.run("git commit -qam two && sameworld land a").passes();
    b.write("x", "all new\n").refused(&["STALE_READ", "claude/a changed x"]);
    team.person("git commit -q --allow-empty -m more; sed -i s/three/3/ x");
    b.run("git restore x").refused(&["a person in x"]);
}
