//! The hook guard, driven as a host drives it: an event, then the tool for real, then the event after.

mod commits;
mod done;
mod edits;
mod filters;
mod formatters;
mod git_hooks;
mod git_state;
mod hosts;
mod ignored;
mod indirect;
mod leaks;
mod limits;
mod markers;
mod modes;
mod moved_head;
mod older;
mod other_worktrees;
mod own_hooks;
mod ownership;
mod prompts;
mod races;
mod recovery;
mod refs;
mod secrets;
mod sessions;
mod stashes;
mod submodules;
mod traps;
mod undo;
mod undo_faults;
mod unfinished;
mod unsurveyed;
mod upstream;
mod wiped;
mod write_lock;

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use sameworld_engine::Site;
use sameworld_git::WorkTree;
use sameworld_hosts::setup::SETTINGS_FILES;
use sameworld_workspace::Guard;
use serde_json::{Value, json};

use crate::support::{PROGRAM, Project, Reply};

pub const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n";

/// A repository with `x`, `y` and `z` committed, and `init` run in it.
pub struct Team {
    pub project: Project,
}

/// A session of Claude Code, or one of its sub-agents.
pub struct Agent<'a> {
    team: &'a Team,
    session: String,
    subagent: Option<String>,
    pub folder: PathBuf,
    calls: Cell<u32>,
}

/// What came of a tool call.
#[derive(Debug, Default)]
pub struct Said {
    pub refusal: Option<String>,
    pub context: String,
    pub output: String,
}

impl Team {
    pub fn new() -> Self {
        Self::with("", &[], "")
    }

    /// The same, with the guard refusing nothing: that shows the fault.
    pub fn observed() -> Self {
        Self::with("", &[], "--observe")
    }

    pub fn with(policy: &str, files: &[(&str, &str)], flags: &str) -> Self {
        let team = Self { project: Project::new() };
        team.project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
        for (name, text) in
            [("x", LINES), ("y", LINES), ("z", LINES), (".gitignore", "*.log\n")].iter().chain(files)
        {
            team.put(name, text);
        }
        if !policy.is_empty() {
            team.put("sameworld.toml", policy);
        }
        team.person(&format!(
            "git init -qb main; sameworld init --host claude {flags}; git add -A; git commit -qm start"
        ));
        team
    }

    pub fn agent(&self, session: &str) -> Agent<'_> {
        let folder = self.project.path("repo").canonicalize().unwrap();
        Agent { team: self, session: session.to_owned(), subagent: None, folder, calls: Cell::new(0) }
    }

    pub fn agents(&self) -> (Agent<'_>, Agent<'_>) {
        (self.agent("a"), self.agent("b"))
    }

    pub fn in_worktree(&self, session: &str) -> Agent<'_> {
        self.person(&format!("git worktree add -q ../{session}"));
        Agent { folder: self.project.path(session).canonicalize().unwrap(), ..self.agent(session) }
    }

    pub fn put(&self, name: &str, text: &str) {
        self.project.write(&format!("repo/{name}"), text);
    }

    pub fn text(&self, name: &str) -> String {
        self.project.read(&format!("repo/{name}"))
    }

    fn shell(&self, folder: &Path, script: &str) -> Command {
        let mut shell = self.project.program("bash");
        let path =
            format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
        shell.current_dir(folder).env("PATH", path).args(["-ec", script]);
        shell
    }

    #[track_caller]
    pub fn person(&self, script: &str) -> String {
        let reply = Reply::from(self.shell(&self.project.path("repo"), script).output().unwrap());
        assert_eq!(reply.exit, 0, "{script}\n{}{}", reply.stdout, reply.stderr);
        reply.stdout.trim().to_owned()
    }

    pub fn json(&self, command: &str) -> Value {
        serde_json::from_str(&self.person(&format!("sameworld --json {command}"))).unwrap()
    }

    /// The last change of a file, as `blame` gives it.
    pub fn last_change(&self, name: &str) -> Value {
        self.json(&format!("blame file:{name}"))["changes"][0].clone()
    }

    #[track_caller]
    pub fn undo_last_change(&self, name: &str) {
        self.person(&format!("sameworld undo {}", self.last_change(name)["seq"]));
    }

    #[track_caller]
    pub fn hook(&self, host: &str, payload: &[u8]) -> Reply {
        let mut command = self.project.command(&format!("hook {host}"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(payload).unwrap();
        let reply = Reply::from(child.wait_with_output().unwrap());
        assert_eq!(reply.exit, 0, "{}", reply.stderr);
        assert!(!reply.stdout.contains("\"allow\""), "{}", reply.stdout);
        reply
    }
}

impl Drop for Team {
    /// Whatever a test did, the state must follow from the log.
    fn drop(&mut self) {
        if !std::thread::panicking() && self.project.path("repo/.git/sameworld/store.db").is_file() {
            self.person("sameworld log verify");
        }
    }
}

impl<'a> Agent<'a> {
    pub fn subagent(&self, id: &str) -> Agent<'a> {
        Agent { subagent: Some(id.to_owned()), folder: self.folder.clone(), ..self.team.agent(&self.session) }
    }

    /// Calls the guard as its hook would, at another time.
    pub fn at<T>(&self, time: SystemTime, event: impl FnOnce(&mut Guard) -> sameworld_core::Result<T>) -> T {
        let site = Site::find(&self.folder, None).unwrap();
        let mut world = site.open("default".parse().unwrap()).unwrap().with_clock(move || time.into());
        let (tree, name) = (WorkTree::around(&self.folder).unwrap(), format!("claude/{}", self.session));
        event(&mut Guard::new(
            &mut world,
            &site.store,
            tree,
            name.parse().unwrap(),
            &self.folder,
            &SETTINGS_FILES,
        ))
        .unwrap()
    }

    /// The answer as it is, or null.
    pub fn send(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!(self.session);
        payload["cwd"] = payload.get("cwd").cloned().unwrap_or(json!(self.folder));
        if let Some(id) = &self.subagent {
            (payload["agent_id"], payload["agent_type"]) = (json!(id), json!("helper"));
        }
        let reply = self.team.hook("claude", payload.to_string().as_bytes());
        if reply.stdout.is_empty() { Value::Null } else { reply.json() }
    }

    pub fn event(&self, event: &str, payload: Value) -> Said {
        let answer = self.send(event, payload);
        let (output, text) =
            (&answer["hookSpecificOutput"], |value: &Value| value.as_str().map(str::to_owned));
        let refusal = text(&output["permissionDecisionReason"]).or(text(&answer["reason"]));
        let context =
            [&output["additionalContext"], &answer["systemMessage"]].into_iter().filter_map(text).collect();
        Said { refusal, context, output: String::new() }
    }

    /// The event before a call. It returns the payload for the event after.
    pub fn begin(&self, tool: &str, input: Value) -> (Said, Value) {
        self.calls.set(self.calls.get() + 1);
        let payload = json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("toolu_{}", self.calls.get())});
        (self.event("PreToolUse", payload.clone()), payload)
    }

    pub fn finish(&self, mut payload: Value, response: Result<Value, String>) -> Said {
        let (event, field, value) = match response {
            Ok(response) => ("PostToolUse", "tool_response", response),
            Err(error) => ("PostToolUseFailure", "error", json!(error)),
        };
        payload[field] = value.clone();
        Said {
            output: value["stdout"].as_str().or(value.as_str()).unwrap_or_default().to_owned(),
            ..self.event(event, payload)
        }
    }

    pub fn call(&self, tool: &str, input: Value, run: impl FnOnce() -> Result<Value, String>) -> Said {
        match self.begin(tool, input) {
            (said, _) if said.refusal.is_some() => said,
            (before, payload) => {
                let after = self.finish(payload, run());
                Said { context: before.context + &after.context, ..after }
            }
        }
    }

    pub fn read(&self, name: &str) -> Said {
        self.read_lines(name, 1, usize::MAX)
    }

    pub fn read_lines(&self, name: &str, first: usize, count: usize) -> Said {
        let file = self.folder.join(name);
        let mut output = String::new();
        let said = self.call("Read", json!({"file_path": file}), || {
            let text = std::fs::read_to_string(&file).map_err(|_| "File does not exist.")?;
            let lines: Vec<&str> = text.split('\n').skip(first - 1).take(count).collect();
            output = lines.join("\n");
            Ok(json!({"type": "text", "file": {"filePath": file, "content": output, "startLine": first, "numLines": lines.len()}}))
        });
        Said { output, ..said }
    }

    pub fn write(&self, name: &str, content: &str) -> Said {
        let file = self.folder.join(name);
        self.call("Write", json!({"file_path": file, "content": content}), || {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, content).unwrap();
            Ok(json!({"type": "update"}))
        })
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) -> Said {
        let file = self.folder.join(name);
        self.call("Edit", json!({"file_path": file, "old_string": old, "new_string": new}), || {
            let text = std::fs::read_to_string(&file)
                .ok()
                .filter(|text| text.contains(old))
                .ok_or("String not found.")?;
            std::fs::write(&file, text.replacen(old, new, 1)).unwrap();
            Ok(json!({}))
        })
    }

    /// Reads a file and edits it, which must pass.
    #[track_caller]
    pub fn change(&self, name: &str, old: &str, new: &str) {
        self.read(name).passes();
        self.edit(name, old, new).passes();
    }

    pub fn run(&self, command: &str) -> Said {
        self.call("Bash", json!({"command": command}), || self.execute(command))
    }

    /// Runs commands from a file, so that the hook cannot see what they do.
    #[track_caller]
    pub fn run_script(&self, commands: &str) {
        self.team.project.write("script.sh", commands);
        self.run("bash -e ~/script.sh").passes();
    }

    /// Runs a command in the agent's shell, with no event.
    pub fn execute(&self, command: &str) -> Result<Value, String> {
        let reply = Reply::from(
            self.team
                .shell(&self.folder, command)
                .env("CLAUDE_CODE_SESSION_ID", &self.session)
                .output()
                .unwrap(),
        );
        match reply.exit {
            0 => Ok(json!({"stdout": reply.stdout.trim_end(), "stderr": reply.stderr})),
            exit => Err(format!("Exit code {exit}\n{}\n{}", reply.stdout, reply.stderr)),
        }
    }

    pub fn stop(&self) -> Said {
        self.event(if self.subagent.is_some() { "SubagentStop" } else { "Stop" }, json!({}))
    }
}

impl Said {
    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(self.refusal.is_none() && !self.output.starts_with("Exit code"), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert_eq!(self.context, "");
        self.passes()
    }

    #[track_caller]
    pub fn tells(self, parts: &[&str]) {
        has(&self.passes().context, parts);
    }

    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> String {
        let reason = self.refusal.clone().unwrap_or_else(|| panic!("it passed: {self:#?}"));
        has(&reason, parts);
        reason
    }
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The first command in backquotes that follows `lead`.
#[track_caller]
pub fn offered<'t>(text: &'t str, lead: &str) -> &'t str {
    text.split_once(lead)
        .and_then(|(_, rest)| rest.split('`').nth(1))
        .unwrap_or_else(|| panic!("no command in:\n{text}"))
}
