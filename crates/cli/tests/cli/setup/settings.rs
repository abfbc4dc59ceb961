//! The hosts' settings files, as people write them.

use serde_json::{Value, json};

use super::{ALL_HOSTS, CLAUDE, Home};
use crate::support::Reply;

const GEMINI: &str = "repo/.gemini/settings.json";
const CURSOR: &str = "repo/.cursor/hooks.json";
const SPELLINGS: [&str; 14] = [
    "",
    "{}",
    "{ }\n",
    "{\n}\n",
    r#"{"model":"é"}"#,
    r#"{ "hooks": {} }"#,
    "{\n  \"hooks\": {\n    \"SessionStart\": []\n  }\n}",
    "{\n\t\"z\": 1.50,\n\t\"a\": [1, 2]\n}\n",
    "\u{FEFF}{\r\n    \"model\": \"x\"\r\n}\r\n",
    "// mine\n{\n  \"a\": 1 // why\n  /* later */\n}\n// end",
    "{ \"a\": 1 // why\r\n}",
    "{\n  \"a\": 1,\n  \"hooks\": { // none yet\n  },\n}\n",
    r#"{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"mine"}]}],"Other":7},"b":2}"#,
    "{\n  \"hooks\": {\n    \"SessionStart\": [\n      {\"hooks\": []},\n    ]\n  }\n}\n",
];

fn parse(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{FEFF}')).unwrap_or(Value::Null)
}

#[test]
fn every_byte_is_kept_and_comes_back() {
    let home = Home::new();
    for original in SPELLINGS {
        [CLAUDE, GEMINI, CURSOR].iter().for_each(|file| home.write(file, original));
        home.init("--host claude,gemini,cursor");
        assert_eq!(home.init("")["changes"], json!([]), "{original}");
        for file in [CLAUDE, GEMINI, CURSOR] {
            let installed = home.read(file);
            let mut rest = installed.chars();
            assert!(original.chars().all(|kept| rest.any(|c| c == kept)), "{installed}");
            assert!(parse(original).is_null() || parse(&installed)["hooks"].is_object(), "{installed}");
            if original.contains('\r') {
                assert!(!installed.replace("\r\n", "").contains('\n'), "{installed:?}");
            }
        }
        home.uninstall();
        assert_eq!([CLAUDE, GEMINI, CURSOR].map(|file| home.read(file)), [original; 3]);
    }
}

#[test]
fn new_entries_follow_the_files_indentation() {
    let home = Home::new();
    home.write(CLAUDE, "{\n\t\"a\": 1\n}\n");
    home.init("--host claude");
    let expected = "{\n\t\"a\": 1,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\n\t\t\t\t\"hooks\": [\n";
    assert!(home.read(CLAUDE).starts_with(expected), "{}", home.read(CLAUDE));
}

#[test]
fn uninstall_keeps_later_edits() {
    let home = Home::new();
    home.write(GEMINI, "{\n  \"a\": 1 // why\n}\n");
    home.init("--host claude,gemini");
    home.write(GEMINI, home.read(GEMINI).replace("\"a\": 1", "\"a\": 2"));
    // The host rewrites the whole file, and the user adds a hook to our group.
    let mut settings = parse(&home.read(CLAUDE));
    settings["permissions"] = json!({"allow": ["Bash(ls)"]});
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    home.write(CLAUDE, serde_json::to_string_pretty(&settings).unwrap());
    assert_eq!(home.init("")["changes"], json!([]));

    home.uninstall();
    assert_eq!(home.read(GEMINI), "{\n  \"a\": 2 // why\n}\n");
    assert_eq!(
        parse(&home.read(CLAUDE)),
        json!({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}})
    );
}

#[test]
fn a_broken_file_is_refused_with_its_place_and_nothing_changes() {
    let home = Home::new();
    let cases: [(&[u8], u32); 7] = [
        (b"{\n\"a\": 1\n\"b\": 2}", 2),
        (b"{\n'a': 1}", 2),
        (b"\n[]", 2),
        (b"{\n\n\"hooks\": []}", 3),
        (b"{\"hooks\": {\n\"BeforeTool\": {}}}", 2),
        (b"{\"hooks\": {},\n\"hooks\": {}}", 2),
        (b"{\n\"a\": \"\xE9\"}", 2),
    ];
    for (content, line) in cases {
        home.write(GEMINI, content);
        let before = home.picture();
        let error = &home.expect(2, &format!("-C repo init {ALL_HOSTS}"))["error"];
        assert!(error["file"].as_str().unwrap().ends_with(GEMINI) && error["line"] == line, "{error}");
        assert_eq!(home.picture(), before);
    }
    home.init("--host claude");
    home.uninstall();
}

#[test]
fn a_link_and_a_private_mode_survive() {
    let home = Home::new();
    home.write("dotfiles/claude.json", "{\"a\": 1}\n");
    home.shell(&format!(
        "chmod 600 dotfiles/*; mkdir repo/.claude; ln -s \"$HOME/dotfiles/claude.json\" {CLAUDE}"
    ));
    let before = home.picture();
    home.init("--host claude");
    assert!(home.path(CLAUDE).is_symlink() && home.read("dotfiles/claude.json").contains("hook claude"));
    assert!(home.shell("ls -l dotfiles/claude.json").starts_with("-rw-------"));
    home.uninstall();
    assert_eq!(home.picture(), before);
}

#[test]
fn a_tracked_file_gets_hooks_that_are_harmless_to_team_mates() {
    let home = Home::new();
    home.write(GEMINI, "{}\n");
    home.in_repo("git add -A; git commit -qm settings");
    assert!(home.init("--host gemini")["notes"][0].as_str().unwrap().contains("is tracked"));
    let settings = parse(&home.read(GEMINI));
    let line = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let reply =
        Reply::from(home.program("/bin/sh").args(["-c", line]).env("PATH", "/nowhere").output().unwrap());
    assert_eq!((reply.exit, reply.stdout + &reply.stderr), (0, String::new()));

    home.in_repo("git commit -qam hooks; git clone -q . ../mate");
    home.ok("-C mate init --host gemini");
    home.ok("-C mate uninstall");
    assert_eq!(home.shell("git -C mate status --porcelain"), "");
    home.uninstall();
    assert_eq!(home.read(GEMINI), "{}\n");
}
