//! Gemini CLI.

use std::path::{self, Path, PathBuf};

use sameworld_shell::Lines;
use sameworld_workspace::{Outcome, Tool};
use serde_json::{Value, json};

use super::{Adapter, Profile, claude};
use crate::payload::{KnownTool, Payload, lines, replacements};
use crate::setup::Timing::{End, Finish, Start, Step};
use crate::setup::{Clue, HookEntry, Switch, Syntax, Worktrees};
use crate::{Moment, Reply};

const MANAGED_SETTINGS: &str = "/etc/gemini-cli/settings.json";

pub struct Gemini;

impl Adapter for Gemini {
    fn profile(&self) -> &'static Profile {
        &Profile {
            title: "Gemini CLI",
            programs: &["gemini"],
            folder: ".gemini",
            home_variable: None,
            project_variable: Some("GEMINI_PROJECT_DIR"),
            shell_variables: &[("GEMINI_CLI", Clue::Presence)],
            settings_files: &[".gemini/settings.json"],
            syntax: Syntax::WithComments,
            worktrees: Worktrees::Own,
            events: &[
                ("BeforeTool", Step),
                ("AfterTool", Step),
                ("BeforeAgent", Step),
                ("AfterAgent", Finish),
                ("SessionStart", Start),
                ("SessionEnd", End),
                ("PreCompress", Step),
            ],
        }
    }

    fn normalise(&self, payload: &mut Value) {
        if payload["tool_name"] == "run_shell_command"
            && let Some(below) = payload["tool_input"]["dir_path"].as_str()
            && let Ok(folder) = path::absolute(Path::new(payload["cwd"].as_str().unwrap_or(".")).join(below))
        {
            payload["cwd"] = json!(folder.to_string_lossy());
        }
    }

    fn moment(&self, event: &str, payload: &Payload) -> Moment {
        match event {
            "beforetool" => payload.before(),
            "aftertool" => payload.after(),
            "beforeagent" => Moment::Prompt,
            "afteragent" => Moment::Stop,
            // It also sends this when it only considers compressing.
            "precompress" if payload["trigger"] == "manual" => Moment::Compacted,
            _ => claude::moment(event, payload),
        }
    }

    fn tool(&self, payload: &Payload) -> Option<KnownTool> {
        let input = &payload["tool_input"];
        let number = |field: &str| input[field].as_u64();
        Some(match payload.tool_name() {
            "read_file" => payload.read(lines(
                number("start_line").or(number("offset")),
                number("limit"),
                number("end_line"),
            )),
            "read_many_files" => {
                let paths = input["include"].as_array().into_iter().flatten().filter_map(Value::as_str);
                ("Read", Some(Tool::Read(paths.map(|path| (path.into(), Lines::Some)).collect())))
            }
            "grep_search" | "search_file_content" => ("Grep", Some(Tool::Search(claude::search(input)))),
            "write_file" => payload.write(),
            "replace" => payload.edit(replacements(std::slice::from_ref(input), "allow_multiple")),
            "run_shell_command" => claude::shell(payload),
            "invoke_agent" => ("Agent", None),
            _ => return None,
        })
    }

    fn outcome(&self, payload: &Payload) -> Outcome {
        let (input, response) = (&payload["tool_input"], &payload["tool_response"]);
        let text = claude::shown(&response["llmContent"]);
        let output = match payload.tool_name() {
            "read_file" if !response["llmContent"].is_string() => None,
            "grep_search" | "search_file_content" => {
                Some(as_grep(&text, input["dir_path"].as_str().unwrap_or(".")))
            }
            _ => Some(text.strip_prefix("Output: ").unwrap_or(&text).to_owned()),
        };
        let has_failed = !response["error"].is_null();
        Outcome { output, has_failed, is_in_background: input["is_background"] == true, ..Outcome::default() }
    }

    fn reply(&self, reply: &Reply, event: &str, _: &Moment) -> Option<Value> {
        // It takes every refusal in the form of a held stop, with another word.
        let mut json = claude::reply(reply, event, &Moment::Stop).unwrap_or(json!({}));
        if reply.refusal.is_some() {
            json["decision"] = json!("deny");
        }
        Some(json)
    }

    fn hook_entry(&self, command: String, seconds: Option<u32>) -> HookEntry {
        HookEntry::grouped(command, seconds.map(|seconds| seconds * 1000))
    }

    fn switches(&self, worktree: &Path, _: Option<&Path>) -> Vec<Switch> {
        let mut files = vec![PathBuf::from(MANAGED_SETTINGS), self.profile().settings_in(worktree)];
        files.extend(self.profile().user_file("settings.json"));
        vec![Switch { keys: &["hooksConfig", "enabled"], off: false, files }]
    }
}

/// It prints `File: NAME` and then `L12: TEXT` for each match.
fn as_grep(output: &str, folder: &str) -> String {
    let mut file = "";
    let hit = |line| {
        file = str::strip_prefix(line, "File: ").unwrap_or(file);
        let (number, text) = line.strip_prefix('L')?.split_once(':')?;
        Some(format!("{folder}/{file}:{number}:{text}\n"))
    };
    output.lines().filter_map(hit).collect()
}
