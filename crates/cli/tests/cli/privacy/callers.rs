//! Who may call a server that has no tokens.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::shell;
use crate::support::{PROGRAM, Project};

/// Prints the status of each route, for the server at the first argument and with the token at the second.
const CALLER: &str = r#"
import http.client, sys
for route in """GET /v1/worlds, POST /v1/worlds/default/get, POST /v1/worlds/default/budget/reset,
        GET /v1/worlds/default/log, GET /v1/worlds/default/events, GET /metrics, GET /dashboard/worlds,
        GET /, GET /openapi.json, GET /healthz""".split(","):
    method, path = route.split()
    link = http.client.HTTPConnection(sys.argv[1])
    body = '{"keys":["a"]}' if path.endswith("get") else '{"name":"money"}' if method == "POST" else None
    link.request(method, path, body, {"Authorization": "Bearer " + token for token in sys.argv[2:]})
    print(link.getresponse().status, end=" ")
"#;
const ALL: &str = "200 200 200 200 200 200 200 200 200 200";
const ONLY_HEALTH: &str = "401 401 401 401 401 401 401 401 401 200";
const NO_DATA: &str = "401 401 401 401 401 401 401 200 200 200";

/// A server, with the lines that it prints on either stream.
struct Running(Child, Box<dyn Iterator<Item = String>>);

impl Running {
    fn start(mut command: Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let child = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn();
        Self(child.unwrap(), Box::new(BufReader::new(reader).lines().map(Result::unwrap)))
    }

    /// What follows the next `start` that it prints, up to a slash.
    fn after(&mut self, start: &str) -> String {
        let rest = self.1.find_map(|line| Some(line.split_once(start)?.1.to_owned())).unwrap();
        rest.split('/').next().unwrap().to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn project() -> Project {
    let project = Project::with_policy("[budgets.money]\nlimit = 10\n");
    project.plan("", &[("a", "true", "")]);
    project.write("caller.py", CALLER);
    project.ok("propose --set a=1 --spend money=10");
    project
}

fn statuses(project: &Project, launcher: &str, arguments: &str) -> String {
    shell(
        project,
        &format!("chmod 644 caller.py; PATH=/usr/bin:$PATH; {launcher} python3 caller.py {arguments}"),
    )
}

#[test]
#[ignore = "needs root, to act as other users"]
fn with_no_token_a_server_answers_only_the_user_who_started_it() {
    for line in ["serve --listen 0", "run plan.toml --watch"] {
        let project = project();
        let mut server = Running::start(project.command(line));
        let address = server.after("http://");
        assert_eq!(statuses(&project, "as 2001 2001", &address), ONLY_HEALTH, "{line}");
        assert_eq!(project.ok("log --kind budget_reset")["events"], serde_json::json!([]));
        assert_eq!(statuses(&project, "", &address), ALL, "{line}");

        let refusal =
            shell(&project, &format!("as 2001 2001 sameworld get a --store http://{address} 2>&1 || true"));
        assert!(refusal.contains("only the user who started it"), "{refusal}");
        let token = project.ok("token create ada --role person")["token"].as_str().unwrap().to_owned();
        assert_eq!(statuses(&project, "as 2001 2001", &format!("{address} {token}")), ALL, "{line}");
    }
}

#[test]
#[ignore = "needs root, to act as other users"]
fn root_is_no_owner_of_another_users_server() {
    let project = project();
    shell(&project, "chown -R 2001 .sameworld");
    let mut command = project.program("setpriv");
    command.args("--reuid 2001 --regid 2001 --clear-groups bin/sameworld serve --listen 0".split(' '));
    let mut server = Running::start(command);
    let address = server.after("http://");
    assert_eq!(statuses(&project, "", &address), ONLY_HEALTH);
    assert_eq!(statuses(&project, "as 2001 2001", &address), ALL);
}

/// In a user namespace that maps nobody, every socket seems to be the server's own.
#[test]
#[ignore = "needs unshare, and the right to use it"]
fn where_the_system_cannot_tell_who_calls_a_token_is_made_and_printed() {
    for (line, before_token) in
        [("serve --listen 0", "export SAMEWORLD_TOKEN="), ("run plan.toml --watch", "with the token ")]
    {
        let project = project();
        let mut command = project.program("unshare");
        command.args(["--user", PROGRAM]).args(line.split(' '));
        let mut server = Running::start(command);
        let (address, token) = (server.after("http://"), server.after(before_token));
        assert_eq!(statuses(&project, "", &address), NO_DATA, "{line}");
        assert_eq!(statuses(&project, "", &format!("{address} {token}0")), NO_DATA, "{line}");
        assert_eq!(statuses(&project, "", &format!("{address} {token}")), ALL, "{line}");
        shell(
            &project,
            &format!("SAMEWORLD_TOKEN={token} sameworld get a --agent b --store http://{address}"),
        );
        assert_eq!(project.ok("token list")["tokens"], serde_json::json!([]));
    }
}

#[test]
fn under_wsl_the_owner_needs_no_token_and_its_browser_gets_one() {
    let project = project();
    let mut command = project.command("serve --listen 0");
    command.env("WSL_DISTRO_NAME", "Debian");
    let mut server = Running::start(command);
    let (address, token) = (server.after("http://"), server.after("SAMEWORLD_TOKEN="));
    assert_eq!(statuses(&project, "", &format!("{address} {token}")), ALL);
    assert_eq!(statuses(&project, "", &address), if cfg!(target_os = "linux") { ALL } else { NO_DATA });
}
