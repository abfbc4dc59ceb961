//! Commands that leave others' commits with no branch or tag.

use super::{Team, offered};

const TOPIC: &str = "git switch -qc topic; echo note >>y; echo new >new; git add -A; git commit -qm precious; git switch -q main";

#[test]
fn both_are_told_however_a_ref_leaves_a_persons_commit() {
    let team = Team::new();
    let a = team.agent("a");
    team.person(TOPIC);
    let tip = team.person("git rev-parse topic");
    team.project.write("tidy", "git branch -D topic");
    for line in [
        "git branch -D topic",
        "git branch -f topic main",
        "git branch other; git branch -M other topic",
        "git checkout -qB topic; git switch -q main",
        "git switch -qC topic; git switch -q main",
        "git update-ref -d refs/heads/topic",
        "sh ~/tidy",
    ] {
        let told = a.run(line).passes().context;
        assert_eq!(told.matches("(precious)").count(), 2, "{line}: {told}");
        a.run(offered(&told, "no branch has")).silent();
        team.person(&format!("git branch -M recovered-{tip:.7} topic"));
    }
    team.person("git tag -am v1 v1 topic");
    a.run("git branch -D topic").silent();
    a.run("git tag -d v1").tells(&["(precious)"]);
}

#[test]
fn work_that_lives_on_is_no_loss() {
    for keeping in [
        "git merge -q topic",
        "git merge -q --squash topic; git commit -qm squashed; sed -i s/note/later/ y; git commit -qam later",
        "sed -i s/one/1/ y; git commit -qam first; git cherry-pick topic",
        "git update-ref refs/remotes/origin/topic topic",
    ] {
        let team = Team::new();
        team.person(&format!("{TOPIC}; {keeping}"));
        team.agent("a").run("git branch -D topic").silent();
    }
    let team = Team::new();
    team.person(&format!("{TOPIC}; git switch -q topic"));
    team.agent("a").run("git reset -q HEAD~1").silent();
}

#[test]
fn a_branch_is_the_agents_own_until_it_holds_anothers_commit() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.run(TOPIC).silent();
    a.subagent("s").run("git branch -D topic").silent();
    a.run(&TOPIC.replace("precious", "second")).silent();
    team.person("echo more >>x; git commit -qam more");
    b.run("git rebase -q main topic && git switch -q main").silent();
    b.run("git branch -D topic").tells(&["(second)"]);
}
