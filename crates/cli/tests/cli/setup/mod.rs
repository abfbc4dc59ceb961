//! `init`, `uninstall` and `doctor`.

mod command;
mod doctor;
mod git_hooks;
mod offers;
mod settings;
mod worktrees;

use std::io::Write;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Project, Reply, items, workspace};

const CLAUDE: &str = "repo/.claude/settings.local.json";
const ALL_HOSTS: &str = "--host claude,codex,gemini,cursor";

/// A scratch home with a repository of one commit in `repo/`.
pub struct Home(Project);

impl Deref for Home {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Home {
    pub fn new() -> Self {
        let home = Self(Project::new());
        home.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
        home.write("repo/README", "hello\n");
        home.in_repo("git init -qb main; git add -A; git commit -qm start");
        home
    }

    #[track_caller]
    pub fn in_repo(&self, script: &str) -> String {
        self.shell(&format!("cd repo\n{script}"))
    }

    #[track_caller]
    pub fn init(&self, flags: &str) -> Value {
        self.ok(&format!("-C repo init {flags}"))
    }

    #[track_caller]
    fn uninstall(&self) -> Value {
        self.ok("-C repo uninstall")
    }

    /// The checks that `doctor` fails.
    #[track_caller]
    fn failures(&self) -> Vec<Value> {
        let reply = self.call("-C repo doctor --json");
        let failed: Vec<_> =
            items(&reply.json()["checks"]).filter(|check| check["status"] == "failed").cloned().collect();
        assert_eq!(reply.exit, i32::from(!failed.is_empty()), "{}", reply.stdout);
        assert!(failed.iter().all(|check| check["fix"].is_string()));
        failed
    }

    /// `subject CODE` for each of them.
    #[track_caller]
    pub fn faults(&self) -> Vec<String> {
        let line = |check: &Value| ["subject", "code"].map(|field| check[field].as_str().unwrap()).join(" ");
        self.failures().iter().map(line).collect()
    }

    #[track_caller]
    fn assert_healthy(&self) {
        assert_eq!(self.failures(), [] as [Value; 0]);
    }

    /// Every path with its mode, and every file's content, apart from the store and git's own data.
    fn picture(&self) -> String {
        self.shell(
            r"each() { find . \( -name sameworld -o -name objects -o -name logs -o -name index \) -prune -o $@; }
              each -exec ls -ld {} + | awk '{ print $1, $9, $10, $11 }' | sort
              each -type f -exec cksum {} + | sort",
        )
    }

    /// A second copy of the program, which a test may move or delete.
    fn install_program(&self, path: &str) {
        self.shell(&format!(
            r#"mkdir -p "$(dirname "{path}")"; ln '{PROGRAM}' "{path}" || cp '{PROGRAM}' "{path}""#
        ));
    }

    /// Sends the guard an event of Claude Code's session `id`.
    pub fn send(&self, id: &str, event: &str, mut payload: Value) {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!(id);
        payload["cwd"] = json!(self.path("repo"));
        self.in_repo(&format!("echo '{payload}' | '{PROGRAM}' hook claude"));
    }

    fn start_session(&self, id: &str) {
        self.send(id, "SessionStart", json!({"source": "startup"}));
        self.send(id, "UserPromptSubmit", json!({"prompt": "Go."}));
    }

    fn try_in_repo(&self, script: &str) -> Reply {
        self.program("sh").args(["-ec", &format!("cd repo\n{script}")]).output().unwrap().into()
    }
}

/// A program that scripts/setup takes from npm.
pub fn npm_tool(name: &str) -> Option<PathBuf> {
    let tool = workspace().join("target/tools/npm/node_modules/.bin").join(name);
    is_possible(tool.exists(), &format!("{name} is not installed")).then_some(tool)
}

/// Says that the test is skipped when `condition` fails, unless CI requires it.
pub fn is_possible(condition: bool, otherwise: &str) -> bool {
    if !condition {
        assert!(std::env::var_os("REQUIRE_TOOLS").is_none(), "{otherwise}");
        // The test harness would swallow `eprintln!`.
        writeln!(std::io::stderr(), "SKIPPED {}: {otherwise}", std::thread::current().name().unwrap())
            .unwrap();
    }
    condition
}
