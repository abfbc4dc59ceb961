//! The real coding-agent clients, each driven by a scripted model.
//!
//! A client runs with an empty environment, a scratch home and a dummy key, in a network namespace that
//! has only loopback.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::setup::{Home, is_possible, npm_tool};
use crate::support::{Reply, workspace};

const PROMPT: &str = "Raise the limit.";
const MODEL_URL: &str = "http://127.0.0.1:8080";
const ORIGINAL: &str = "limit = 1\n";
/// What the other party makes of it, after the agent has read it.
const THEIRS: &str = "limit = 100\n";
const MERGED: &str = "limit = 200\n";
const REFUSAL: &str = "STALE_READ";

#[derive(Clone, Copy)]
enum Client {
    Claude,
    Codex,
}

struct Session {
    client: Client,
    program: PathBuf,
    home: Home,
    worktree: &'static str,
}

impl Client {
    fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

impl Session {
    fn new(client: Client) -> Option<Self> {
        let isolates =
            Command::new("unshare").args(["-rn", "true"]).status().is_ok_and(|status| status.success());
        is_possible(isolates, "there is no network namespace to be had").then_some(())?;
        let session = Self { client, program: npm_tool(client.name())?, home: Home::new(), worktree: "repo" };
        session.home.write("repo/limits.py", ORIGINAL);
        session.home.in_repo("git add -A; git commit -qm limits; mkdir ../tmp");
        Some(session)
    }

    fn guarded(client: Client) -> Option<Self> {
        Self::new(client).inspect(|session| drop(session.home.init(&format!("--host {}", client.name()))))
    }

    fn file(&self) -> String {
        format!("{}/limits.py", self.worktree)
    }

    fn shell(&self, line: &str) -> Value {
        match self.client {
            Client::Claude => json!({"tool": "Bash", "input": {"command": line}}),
            Client::Codex => json!({"tool": "exec_command", "input": {"cmd": line}}),
        }
    }

    fn read(&self) -> Value {
        match self.client {
            Client::Claude => json!({"tool": "Read", "input": {"file_path": self.home.path(&self.file())}}),
            Client::Codex => self.shell("cat limits.py"),
        }
    }

    /// In a form that the client itself lets through on a changed file.
    fn edit(&self, old: &str, new: &str) -> Value {
        match self.client {
            Client::Claude => {
                let (path, old, new) = (self.home.path(&self.file()), old.trim(), new.trim());
                json!({"tool": "Edit", "input": {"file_path": path, "old_string": old, "new_string": new}})
            }
            Client::Codex => {
                let patch = format!("*** Begin Patch\n*** Add File: limits.py\n+{new}*** End Patch\n");
                json!({"tool": "apply_patch", "input": patch})
            }
        }
    }

    fn stale_edit(&self) -> Value {
        after(&format!("printf '{THEIRS}' >limits.py"), self.edit(ORIGINAL, "limit = 1 + 1\n"))
    }

    /// Returns what the client sent to the model before each turn, and after the last.
    fn run(&self, turns: &[Value]) -> Vec<String> {
        let home = &self.home;
        home.write("script.json", json!({PROMPT: turns}).to_string());
        let mut command = home.program("unshare");
        command
            .args(["-rn", "python3"])
            .arg(workspace().join("crates/cli/tests/cli/clients/scripted_model.py"));
        command.args([home.path("script.json"), home.path("requests.jsonl"), self.program.clone()]);
        command.current_dir(home.path(self.worktree)).env("TMPDIR", home.path("tmp"));
        match self.client {
            Client::Claude => configure_claude(&mut command),
            Client::Codex => configure_codex(&mut command, home),
        }
        let reply = Reply::from(command.output().unwrap());
        assert_eq!(reply.exit, 0, "{}{}", reply.stdout, reply.stderr);
        let requests: Vec<_> = home.read("requests.jsonl").lines().map(str::to_owned).collect();
        assert_eq!(requests.len(), turns.len() + 1, "{}{}", reply.stdout, reply.stderr);
        requests
    }
}

fn configure_claude(command: &mut Command) {
    command.env("ANTHROPIC_BASE_URL", MODEL_URL).env("ANTHROPIC_API_KEY", "dummy");
    command.env("DISABLE_TELEMETRY", "1").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    command.args(["-p", PROMPT, "--permission-mode", "default", "--allowedTools", "Read,Edit,Bash"]);
}

fn configure_codex(command: &mut Command, home: &Home) {
    let config = format!(
        "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeedback.enabled = false\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{MODEL_URL}/v1'\nenv_key = 'SCRIPTED_KEY'\n\
         [projects.'{}']\ntrust_level = 'trusted'\n",
        home.path("repo").display()
    );
    home.write(".codex/config.toml", config);
    // Codex's flag for automation, in place of a person who enters /hooks.
    command.args(["exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", PROMPT]);
    command.env("SCRIPTED_KEY", "dummy");
}

/// The other party runs `line` while the model thinks of `turn`.
fn after(line: &str, mut turn: Value) -> Value {
    turn["meanwhile"] = json!(line);
    turn
}

fn assert_stale_edit_is_refused_until_read_again(session: &Session) {
    let read_again = after("cp limits.py \"$HOME/after-refusal\"", session.read());
    let requests =
        session.run(&[session.read(), session.stale_edit(), read_again, session.edit(THEIRS, MERGED)]);
    let refusals: Vec<_> = requests.iter().map(|request| request.matches(REFUSAL).count()).collect();
    assert_eq!(refusals, [0, 0, 1, 1, 1]);
    assert!(requests[2].contains(THEIRS.trim()), "the reason shows the other change");
    assert_eq!(session.home.read("after-refusal"), THEIRS);
    assert_eq!(session.home.read(&session.file()), MERGED, "{}: {}", session.client.name(), requests[4]);
    assert_eq!(session.home.faults(), [""; 0]);
}

#[test]
#[ignore = "needs Claude Code and Codex; scripts/test installs them and runs this"]
fn a_stale_edit_is_refused_with_its_reason_and_passes_after_a_second_read() {
    for session in [Client::Claude, Client::Codex].into_iter().filter_map(Session::guarded) {
        assert_stale_edit_is_refused_until_read_again(&session);
    }
}

#[test]
#[ignore = "needs Claude Code and Codex; scripts/test installs them and runs this"]
fn a_worktree_made_after_init_is_guarded_too() {
    for session in [Client::Claude, Client::Codex].into_iter().filter_map(Session::guarded) {
        session.home.in_repo("git worktree add -q ../later");
        assert_stale_edit_is_refused_until_read_again(&Session { worktree: "later", ..session });
    }
}

#[test]
#[ignore = "needs Claude Code and Codex; scripts/test installs them and runs this"]
fn without_hooks_the_other_partys_work_is_lost() {
    for (client, left) in [(Client::Claude, "limit = 1 + 100\n"), (Client::Codex, "limit = 1 + 1\n")] {
        let Some(session) = Session::new(client) else { continue };
        session.run(&[session.read(), session.stale_edit()]);
        assert_eq!(session.home.read(&session.file()), left);
    }
}

/// Codex's sandbox lets no agent commit.
#[test]
#[ignore = "needs Claude Code; scripts/test installs it and runs this"]
fn gits_hook_stops_a_script_that_commits_another_agents_work_and_passes_the_agents_own() {
    let Some(session) = Session::guarded(Client::Claude) else { return };
    session.home.write("commit.sh", "git commit --no-verify -qm work \"$@\"\n");
    let call =
        json!({"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "echo more >>README"}});
    session.home.send("other", "PreToolUse", call.clone());
    session.home.in_repo("echo more >>README");
    session.home.send("other", "PostToolUse", call);
    let everything = session.shell("sh ../commit.sh -a");
    let own_file = session.shell("sh ../commit.sh limits.py");
    let requests = session.run(&[session.read(), session.edit(ORIGINAL, MERGED), everything, own_file]);
    assert!(requests[3].contains("FOREIGN_WORK"));
    assert_eq!(session.home.in_repo("git status --porcelain"), "M README");
}

#[test]
#[ignore = "needs Claude Code and Codex; scripts/test installs them and runs this"]
fn a_program_that_is_gone_blocks_no_client() {
    for session in [Client::Claude, Client::Codex].into_iter().filter_map(Session::new) {
        let host = session.client.name();
        let init =
            format!("cp '{}' ../gone; ../gone init --host {host}; rm ../gone", crate::support::PROGRAM);
        session.home.in_repo(&init);
        session.run(&[session.read(), session.edit(ORIGINAL, THEIRS)]);
        assert_eq!(session.home.read(&session.file()), THEIRS, "{host}");
    }
}
