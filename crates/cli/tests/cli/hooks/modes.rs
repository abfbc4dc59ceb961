//! `undo` gives a private file back as a private one, also where its permissions are in no record.

use serde_json::json;

use super::Team;

#[test]
fn a_large_file_that_a_script_deleted_keeps_its_permissions() {
    let team = Team::new();
    team.person(
        "truncate -s 9M private usual; chmod 600 private; chmod --reference=.git/HEAD usual
         git add -A; git commit -qm large",
    );
    let modes = team.person("stat -c '%a %s' private usual");
    team.agent("a").run_script("rm private usual");
    team.undo_last_change("private");
    assert_eq!(team.person("stat -c '%a %s' private usual"), modes);
}

#[test]
fn a_chmod_before_a_prompt_is_seen_among_many_files() {
    let team = Team::new();
    team.person("mkdir many; (cd many; seq 2000 | xargs touch); git add -A; git commit -qm many");
    let a = team.agent("a");
    a.run_script("true");
    team.person("chmod 600 x");
    a.event("UserPromptSubmit", json!({"prompt": "go on"})).silent();
    a.run_script("rm x");
    team.undo_last_change("x");
    assert_eq!(team.person("stat -c %a x"), "600");
}
