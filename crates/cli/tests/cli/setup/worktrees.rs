//! Every worktree is covered, whenever it was made.

use super::{ALL_HOSTS, CLAUDE, Home};

const HOST_FOLDERS: &str = ".claude\n.codex\n.cursor\n.gemini";

fn host_folders(home: &Home, worktree: &str) -> String {
    home.shell(&format!("ls -A '{worktree}' | grep -v -e README -e '^.git$' || true"))
}

#[test]
fn earlier_and_later_worktrees_get_the_hooks_and_lose_them() {
    let home = Home::new();
    home.in_repo("git worktree add -qd '../made before'; git worktree add -q ../gone; rm -r ../gone");
    home.ok(&format!("-C 'made before' init {ALL_HOSTS}"));
    home.in_repo("SAMEWORLD_AGENT=a git worktree add -q ../later; git worktree add -q ../brief");
    home.in_repo("git worktree remove ../brief");
    for worktree in ["repo", "made before", "later"] {
        assert_eq!(host_folders(&home, worktree), HOST_FOLDERS);
        assert_eq!(home.shell(&format!("git -C '{worktree}' status --porcelain")), "");
    }
    assert_eq!(home.faults(), ["codex HOOKS_UNTRUSTED"]);
    home.uninstall();
    assert_eq!(["repo", "made before", "later"].map(|worktree| host_folders(&home, worktree)), [""; 3]);
}

#[test]
fn worktrees_made_at_the_same_time_are_all_recorded() {
    let home = Home::new();
    home.init("--host gemini");
    home.in_repo("for n in 1 2 3 4 5 6; do git -c core.hooksPath=/dev/null worktree add -q ../w$n; done");
    home.shell("for w in w?; do repo/.git/sameworld-install/program -C $w init --refresh & done; wait");
    home.assert_healthy();
    home.uninstall();
    assert_eq!(home.shell("find w? -name .gemini"), "");
}

#[test]
fn a_worktree_made_without_git_hooks_is_found_and_mended() {
    let home = Home::new();
    home.init("--host claude,gemini");
    home.in_repo("git -c core.hooksPath=/dev/null worktree add -q ../bare");
    // Claude Code reads the main worktree's file.
    assert_eq!(home.faults(), ["gemini WORKTREE_UNCOVERED"]);
    home.init("");
    home.assert_healthy();
}

#[test]
fn a_new_worktree_never_starts_with_a_changed_tracked_file() {
    let home = Home::new();
    home.write("repo/.cursor/hooks.json", "{\"version\": 1}\n");
    home.in_repo("git add -A; git commit -qm settings");
    home.init("--host cursor");
    home.in_repo("git worktree add -q ../later");
    home.init("");
    assert_eq!(home.shell("git -C later status --porcelain"), "");
    assert!(home.failures().iter().any(|check| check["fix"].as_str().unwrap().ends_with("later init")));
}

#[test]
fn bare_repositories_submodules_and_subfolders_work() {
    let home = Home::new();
    home.shell("git clone -q --bare repo bare.git; git -C bare.git worktree add -q ../first");
    home.ok("-C bare.git init --host claude");
    home.shell("git -C bare.git worktree add -q ../second");
    assert_eq!(["first", "second"].map(|worktree| host_folders(&home, worktree)), [".claude"; 2]);
    home.ok("-C second doctor");

    home.in_repo(
        "git -c protocol.file.allow=always submodule add -q \"$HOME/bare.git\" part; mkdir part/deep",
    );
    home.ok("-C repo/part/deep init --host claude");
    home.ok("-C repo/part doctor");
    assert!(home.path("repo/part/.claude").exists() && !home.path(CLAUDE).exists());
    assert_eq!(home.in_repo("git -C part status --porcelain"), "");
}
