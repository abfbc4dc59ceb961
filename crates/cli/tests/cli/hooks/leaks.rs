//! The values of a file of secrets reach no answer, no log and no commit.

use super::{Team, has, offered};

const KEY: &str = "zq81mm40KD77pp12";

fn team(flags: &str) -> Team {
    let team = Team::with("", &[(".gitignore", ".env\nprivate/\n"), ("conf/app", "dev-port-8080\n")], flags);
    team.put(".env", &format!("API_KEY={KEY}\nSECRET_KEY=local-secret-1\nTOKEN=dev-port-8080\nDEBUG=1\n"));
    team
}

#[test]
fn a_rotated_key_is_named_and_never_shown() {
    for name in [".env", "conf/prod.env", ".npmrc"] {
        let team = team("");
        let a = team.agent("a");
        team.put(name, "KEY=weak-old\nDEBUG=1\n");
        a.run(&format!("grep DEBUG {name}")).passes();
        a.read(name).passes();
        team.put(name, "KEY=weak-new\nDEBUG=1\n");
        let brief = a.run("sameworld brief").passes();
        has(&brief.output, &[name]);
        let refusal = a.write(name, "KEY=weak-old\n").refused(&["STALE_READ", "+KEY=***"]);
        let all =
            [brief.output, brief.context, refusal, team.person("sameworld status; sameworld log --json")];
        assert!(!all.concat().contains("weak-"), "{all:#?}");
    }
}

#[test]
fn a_check_does_not_show_a_key_from_a_file_that_nobody_has_ignored() {
    let team = Team::with("[checks.t]\nrun = ['sh', '-c', 'cat conf/.env secrets.yml; false']\n", &[], "");
    team.put("conf/.env", &format!("API_KEY={KEY}\n"));
    team.put("secrets.yml", "db:\n  password: Tr0ub4dor\n");
    let all = team.person("sameworld check 2>&1 || sameworld log --json");
    assert!(all.contains("***API_KEY***") && !all.contains(KEY) && !all.contains("Tr0ub"), "{all}");
}

#[test]
fn a_forced_add_takes_no_file_of_secrets_that_it_does_not_name() {
    let team = team("");
    let a = team.agent("a");
    team.person("mkdir private; cp .env conf; cp .env private; echo 1 >private/data");
    for line in ["git add -f .", "git add -Af", "git add --force conf", "cd private && git add -f ."] {
        a.run(line).refused(&["FOREIGN_WORK", ".env"]);
    }
    let reason = a.run("git add -f private").refused(&["private/.env"]);
    a.run(&format!("git add -f private {}", offered(&reason, "` with"))).silent();
    assert_eq!(team.person("git status -s"), "A  private/data");
}

#[test]
fn a_commit_with_the_value_of_a_secret_is_refused_wherever_that_stands() {
    let is_committed = |team: &Team| !team.person(&format!("git grep -l {KEY} HEAD || :")).is_empty();
    for line in
        ["cp .env copy; git add -A", "sed s/^/#/ .env >>x; git add x", "sh -c 'git add -f \"$0\"' .env"]
    {
        for flags in ["", "--observe"] {
            let team = team(flags);
            let said = team.agent("a").run(&format!("{line}; git commit -qm work"));
            let told = said.refusal.unwrap_or(said.output);
            assert_eq!(is_committed(&team), !flags.is_empty(), "{line}: {told}");
            assert_eq!(told.contains("the value of a secret"), flags.is_empty(), "{line}: {told}");
            assert!(!told.contains(KEY), "{told}");
        }
    }
}

#[test]
fn a_placeholder_a_committed_value_and_the_agents_own_test_settings_may_be_committed() {
    let team = team("");
    let a = team.agent("a");
    a.write("compose.yml", "secret: local-secret-1\nport: dev-port-8080\n").passes();
    a.write(".env.test", "API_KEY=abc123def456\n").passes();
    a.run("git add -A && git commit -qm settings").silent();
    a.write("copy", KEY).passes();
    let reason = a.run("git add -A && git commit -qm copy").refused(&["API_KEY in copy"]);
    a.run(offered(&reason, "leave the file out")).passes();
}
