//! Living beside other git hooks, and beside the tools that manage them.

use super::{Home, npm_tool};

const HOOK: &str = "repo/.git/hooks/prepare-commit-msg";
const COMMIT: &str = "git commit -q --allow-empty --no-verify -m work";
const NOTE_CALL: &str = "echo \"theirs $2\" >>\"$HOME/calls\"\n";

impl Home {
    fn write_script(&self, path: &str, script: &str) {
        self.write(path, script);
        self.shell(&format!("chmod +x {path}"));
    }

    /// Puts a script in the guard's place, which notes each call and exits with `$ANSWER`.
    fn record_calls(&self) {
        self.write_script("stand-in", "#!/bin/sh\necho \"ours $5\" >>\"$HOME/calls\"\nexit ${ANSWER-0}\n");
        self.in_repo("ln -sf \"$HOME/stand-in\" .git/sameworld-install/program");
    }

    /// The hooks that run during `script`.
    #[track_caller]
    fn calls(&self, script: &str) -> Vec<String> {
        self.write("calls", "");
        self.in_repo(script);
        self.read("calls").lines().map(str::to_owned).collect()
    }

    #[track_caller]
    fn assert_both_run(&self) {
        self.record_calls();
        let mut calls = self.calls(&format!("SAMEWORLD_AGENT=a {COMMIT}"));
        calls.dedup();
        assert_eq!(calls, ["ours message", "theirs message"]);
        assert_ne!(self.try_in_repo(&format!("SAMEWORLD_AGENT=a ANSWER=1 {COMMIT}")).exit, 0);
    }
}

#[test]
fn only_an_agents_commit_starts_the_program_and_only_a_refusal_stops_it() {
    let home = Home::new();
    home.init("--host claude");
    home.record_calls();
    assert!(home.calls(&format!("{COMMIT}; git checkout -qb other; git fetch -q . main:copy")).is_empty());
    assert_eq!(home.calls(&format!("CLAUDE_CODE_SESSION_ID=s {COMMIT}")), ["ours message"]);
    for (answer, passes) in [(1, false), (2, true), (101, true)] {
        assert_eq!(
            home.try_in_repo(&format!("CODEX_THREAD_ID=t ANSWER={answer} {COMMIT}")).exit == 0,
            passes
        );
    }
    let reply =
        home.try_in_repo(&format!("rm ../stand-in; SAMEWORLD_AGENT=a {COMMIT}; git worktree add -q ../w"));
    assert_eq!((reply.exit, reply.stderr.matches("nothing is guarded").count()), (0, 2));
    assert_eq!(home.try_in_repo(COMMIT).stderr, "");

    home.write_script("bin/sameworld", "#!/bin/sh\necho \"$1\" >>\"$HOME/calls\"\n");
    let work = format!("PATH=$HOME/bin:$PATH; SAMEWORLD_AGENT=a {COMMIT}; git worktree add -q ../w$$");
    assert_eq!(home.calls(&work), ["hook", "init"]);
    // As in another repository that shares the hooks.
    home.in_repo("rm -r .git/sameworld-install");
    assert!(home.calls(&work).is_empty());
    assert_eq!(home.try_in_repo(&format!("SAMEWORLD_AGENT=a {COMMIT}")).stderr, "");
}

#[test]
fn an_earlier_hook_of_any_kind_still_runs_and_comes_back() {
    let python = "#!/usr/bin/env python3\nimport os, sys\nsys.dont_write_bytecode = True\nimport helper\n\
                  assert sys.argv[0].endswith('/prepare-commit-msg')\n\
                  print('theirs', sys.argv[2], file=open(os.environ['HOME'] + '/calls', 'a'))\n";
    let strict = format!("#!/usr/bin/env bash\nset -eu\n{NOTE_CALL}exit 0");
    for (script, is_link) in [(&*strict, false), (NOTE_CALL, false), (python, false), (&*strict, true)] {
        let home = Home::new();
        home.write("repo/.git/hooks/helper.py", "");
        home.write_script(HOOK, script);
        if is_link {
            home.shell(&format!("mv {HOOK} repo/hook.sh; ln -s ../../hook.sh {HOOK}"));
        }
        let hooks = || home.in_repo("ls -d .git/hooks*; ls -F .git/hooks; cat .git/hooks/prepare-commit-msg");
        let before = hooks();
        home.init("--host claude");
        home.init("");
        home.assert_healthy();
        assert!(!home.path("calls").exists(), "doctor ran the user's hook");
        home.assert_both_run();
        home.uninstall();
        assert_eq!(hooks(), before);
    }
}

#[test]
fn an_earlier_hook_can_still_refuse_and_a_disabled_one_stays_off() {
    for (mode, passes) in [("+x", false), ("-x", true)] {
        let home = Home::new();
        home.write(HOOK, "#!/bin/sh\nexit 1\n");
        home.shell(&format!("chmod {mode} {HOOK}"));
        home.init("--host claude");
        home.assert_healthy();
        assert_eq!(home.try_in_repo(COMMIT).exit == 0, passes);
    }
}

#[test]
fn a_tracked_hooks_folder_is_changed_as_little_as_possible() {
    let home = Home::new();
    home.write_script("repo/hooks/post-checkout", "#!/bin/sh\n");
    home.write_script("repo/hooks/prepare-commit-msg", &format!("#!/bin/sh\n{NOTE_CALL}"));
    home.in_repo("git add -A; git commit -qm hooks; git config core.hooksPath hooks");
    home.init("--host claude");
    assert_eq!(home.in_repo("git status --porcelain"), "M hooks/prepare-commit-msg");
    home.assert_both_run();

    home.in_repo("git commit -qam guard; git clone -q -c core.hooksPath=hooks . ../mate");
    assert_eq!(home.calls(&format!("cd ../mate; SAMEWORLD_AGENT=a {COMMIT}")), ["theirs message"]);
}

#[test]
fn a_hooks_folder_for_all_repositories_is_restored_by_the_last_to_leave() {
    let home = Home::new();
    let original = format!("#!/bin/sh\n{NOTE_CALL}");
    home.write_script("hooks/prepare-commit-msg", &original);
    home.shell("git config --global core.hooksPath '~/hooks'; git clone -q repo second");
    home.ok("-C second init --host claude");
    home.init("--host claude");
    home.ok("-C second uninstall");
    home.assert_both_run();
    home.uninstall();
    assert_eq!(home.shell("ls hooks; cat hooks/*"), format!("prepare-commit-msg\n{}", original.trim()));
}

#[test]
#[ignore = "needs husky; scripts/test installs it and runs this"]
fn husky_works_beside_it_also_after_installing_itself_again() {
    let Some(husky) = npm_tool("husky") else { return };
    let husky = format!("'{}'", husky.display());
    let home = Home::new();
    home.write("repo/.husky/post-commit", "echo 'theirs message' >>\"$HOME/calls\"\n");
    home.in_repo(&format!("git add -A; git commit -qm hooks; {husky}"));
    home.init("--host claude");
    home.in_repo(&format!("{husky}; git worktree add -q ../later"));
    home.assert_healthy();
    home.shell(&format!("cd later; {husky}"));
    home.assert_healthy();
    home.assert_both_run();
    assert_eq!(home.shell("git -C repo status --porcelain; git -C later status --porcelain"), "");
    home.uninstall();
    assert_eq!(home.shell("grep -rl sameworld repo/.husky later/.husky || true"), "");
}

#[test]
#[ignore = "needs pre-commit; scripts/test installs it and runs this"]
fn pre_commit_works_beside_it_whichever_comes_first() {
    const CONFIG: &str = r#"repos: [{repo: local, hooks: [{id: note, name: note, language: system, always_run: true,
  stages: [prepare-commit-msg], entry: 'sh -c "echo theirs message >>$HOME/calls"'}]}]
"#;
    const INSTALL: &str = "pre-commit install --hook-type prepare-commit-msg";
    for is_first in [true, false] {
        let home = Home::new();
        home.write("repo/.pre-commit-config.yaml", CONFIG);
        home.in_repo(&format!("git add -A; git commit -qm hooks; {}", if is_first { INSTALL } else { "" }));
        home.init("--host claude");
        home.in_repo(INSTALL);
        home.start_session("s");
        home.assert_healthy();
        home.assert_both_run();
        home.uninstall();
        assert_eq!(home.in_repo("grep -rl 'sameworld-install' .git/hooks || true"), "");
        assert_eq!(home.calls(COMMIT), ["theirs message"]);
    }
}
