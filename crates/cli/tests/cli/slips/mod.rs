//! A slip never switches a guard off.

mod commands;
mod first_policy;
mod inputs;
mod landings;
mod names;
mod paths;
mod places;
mod plans;
mod tools;

use crate::support::Project;

/// A repository in `source/` with one commit, whose test passes while `app` says `good`.
fn repository(policy: &str) -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("source/sameworld.toml", policy);
    project.write("source/app", "good\n");
    project.write("source/tests/test_a.sh", "grep -q good app\n");
    project.commit_source();
    project
}

/// The message and the hint of a call that must end with an error.
#[track_caller]
fn error(project: &Project, line: &str) -> String {
    project.expect(2, line)["error"].to_string()
}
