//! What an agent changes without naming it is no person's.

use super::Team;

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
