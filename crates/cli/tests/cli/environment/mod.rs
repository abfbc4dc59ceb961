//! What a check or a node finds in its checkout, and what it can leave there.

mod caches;
mod history;
mod links;
mod receipts;
mod setup;
mod verdicts;

use serde_json::Value;

use crate::support::{PROGRAM, Project, Reply, findings};

/// A repository in `source/`, made by `script`, whose check `t` runs `test.sh` with these further `keys`.
fn repository(keys: &str, test: &str, script: &str) -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("source/sameworld.toml", format!("[checks.t]\nrun = ['sh', '-e', 'test.sh']\n{keys}\n"));
    project.write("source/test.sh", format!("pwd >>\"$PROJECT/runs\"\n{test}\n"));
    project.write("source/.gitignore", "node_modules\n.venv\ndeps\ndata\nbuild\ntarget\n__pycache__\n");
    project.write("runs", "");
    project.shell(&format!("cd source; {script}"));
    project.commit_source();
    project
}

/// Runs a shell line in `source/`, in which `sw` is the program.
fn reply(project: &Project, line: &str) -> Reply {
    let script = format!("sw() {{ '{PROGRAM}' --json \"$@\"; }}; cd source; {line}");
    project.program("sh").args(["-ec", &script]).output().unwrap().into()
}

#[track_caller]
fn expect(project: &Project, exit: i32, line: &str) -> Value {
    let reply = reply(project, line);
    assert_eq!(reply.exit, exit, "{line}\n{}{}", reply.stdout, reply.stderr);
    reply.json()
}

fn branch(project: &Project, name: &str, script: &str) {
    project.shell(&format!(
        "cd source; git worktree add -qb {name} ../{name} main; cd ../{name}; {script}; git add -A; git commit -qm {name}"
    ));
}

fn lines(project: &Project, file: &str) -> usize {
    project.read(file).lines().count()
}

/// The message and the next step of the only finding.
#[track_caller]
fn words(verdict: &Value) -> String {
    let [finding] = findings(verdict)[..] else { panic!("{verdict}") };
    format!("{} / {}", finding["message"].as_str().unwrap(), finding["fix"].as_str().unwrap())
}

/// Every name, link, mode and byte under `folder`.
fn contents(project: &Project, folder: &str) -> String {
    project.shell(&format!("tar c --sort=name {folder} | cksum"))
}
