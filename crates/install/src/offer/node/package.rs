//! One `package.json`: which script runs the tests once, and whether they need a build.

use sameworld_core::value::unreadable;
use sameworld_core::{Error, Result};
use serde_json::Value;

use crate::offer::proposed::{Step, step};
use crate::offer::tree::Folder;

pub(super) const MANIFEST: &str = "package.json";

const TEST_SCRIPTS: [&str; 5] = ["test", "test:ci", "test:run", "test:once", "test:unit"];
/// Scripts that call each other are followed this far.
const DEEPEST_CALL: usize = 4;

pub(super) struct Package<'a> {
    pub folder: Folder<'a>,
    json: Value,
}

impl<'a> Package<'a> {
    pub fn read(folder: &Folder<'a>) -> Result<Self> {
        let (file, text) = (format!("{}{MANIFEST}", folder.prefix), folder.read(MANIFEST)?);
        let json = serde_json::from_str(&text).map_err(|cause| unreadable(&file, &text, "JSON", &cause))?;
        Ok(Self { folder: folder.clone(), json })
    }

    pub fn path_from(&self, root: &Folder) -> String {
        self.folder.prefix.strip_prefix(&root.prefix).unwrap_or_default().trim_end_matches('/').to_owned()
    }

    pub fn manager(&self) -> Option<&str> {
        self.json["packageManager"].as_str()
    }

    pub fn workspaces(&self) -> Vec<String> {
        let listed = &self.json["workspaces"];
        texts_in(listed.get("packages").unwrap_or(listed)).into_iter().map(str::to_owned).collect()
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.json["scripts"][name].as_str()
    }

    /// A script with its `pre` script, and those that they call.
    pub fn line_of(&self, name: &str) -> String {
        let (mut names, mut line) = (vec![name.to_owned(), format!("pre{name}")], String::new());
        for _ in 0..DEEPEST_CALL {
            let scripts = Vec::from_iter(names.iter().filter_map(|name| self.script(name)));
            line.extend(scripts.iter().map(|script| format!("{script} && ")));
            let words = Vec::from_iter(scripts.iter().flat_map(|script| script.split_whitespace()));
            let calls = words.windows(2).filter(|pair| ["run", "pnpm", "yarn"].contains(&pair[0]));
            names = calls.map(|pair| pair[1].to_owned()).take(DEEPEST_CALL * 4).collect();
        }
        line
    }

    fn is_placeholder(&self, name: &str) -> bool {
        let line = self.line_of(name);
        let mut programs =
            line.split(['&', '|', ';']).filter_map(|command| command.split_whitespace().next());
        programs.all(|program| ["echo", "exit", "true", "false", ":"].contains(&program))
    }

    /// With `CI` set, vitest and react-scripts watch only if they are told to.
    fn watches(&self, name: &str) -> bool {
        let line = self.line_of(name);
        let words = Vec::from_iter(line.split_whitespace());
        words.iter().any(|word| {
            ["--watch", "--watchAll", "--watch=true", "--watchAll=true", "--ui", "nodemon"].contains(word)
        }) || words
            .windows(2)
            .any(|pair| matches!(pair, ["vitest", "watch" | "dev" | "-w"] | ["cypress", "open"]))
            || line.split("&&").any(|command| command.contains("mocha ") && command.contains(" -w "))
    }

    pub fn ends_by_itself(&self, name: &str) -> bool {
        !self.is_placeholder(name) && !self.watches(name)
    }

    /// The script that runs the tests once, and the arguments to give it.
    pub fn test(&self) -> Result<(&'static str, Step)> {
        if let Some(name) = TEST_SCRIPTS.into_iter().find(|name| self.ends_by_itself(name)) {
            return Ok((name, self.report_arguments(name)));
        }
        let why = match (self.script("test"), self.last_command("test").first()) {
            (None, _) => "it has no `test` script",
            _ if self.is_placeholder("test") => "its `test` script is a placeholder",
            (_, Some(&"jest")) => return Ok(("test", step("--watch=false --watchAll=false"))),
            (_, Some(&"vitest")) => {
                return Ok(("test", [step("--run"), self.report_arguments("test")].concat()));
            }
            _ => "its `test` script watches for changes, and never ends",
        };
        Err(Error::not_found(why))
    }

    /// The one that gets added arguments, without the variables and wrappers before it.
    fn last_command(&self, name: &str) -> Vec<&str> {
        let script =
            self.script(name).filter(|it| !it.contains(['|', ';', '>', '#', ')'])).unwrap_or_default();
        let words = script.rsplit('&').next().unwrap_or_default().split_whitespace();
        words
            .skip_while(|word| word.contains('=') || ["cross-env", "npx", "c8", "nyc"].contains(word))
            .collect()
    }

    /// For a runner with a JUnit report of its own, unless the script chooses its reporters.
    fn report_arguments(&self, name: &str) -> Step {
        let words = self.last_command(name);
        let is_chosen = |word: &&str| {
            word.contains("reporter") || word.contains("outputFile") || ["-R", "--"].contains(word)
        };
        step(match &words[..] {
            // Of several reporters, mocha takes the last.
            ["mocha", rest @ ..]
                if !rest.iter().any(|it| it.contains("reporter-option") || ["-O", "--"].contains(it)) =>
            {
                "--reporter=xunit --reporter-option=output={report}"
            }
            _ if words.iter().any(is_chosen) => "",
            ["vitest", ..] => "--reporter=default --reporter=junit --outputFile.junit={report}",
            // Node takes no option after a file.
            ["node", flags @ ..]
                if flags.contains(&"--test") && flags.iter().all(|it| it.starts_with('-')) =>
            {
                "--test-reporter=spec --test-reporter-destination=stdout \
                 --test-reporter=junit --test-reporter-destination={report}"
            }
            _ => "",
        })
    }

    pub fn uses(&self, other: &Self) -> bool {
        let lists = ["dependencies", "devDependencies", "peerDependencies"];
        other.json["name"]
            .as_str()
            .is_some_and(|name| lists.iter().any(|it| self.json[it].get(name).is_some()))
    }

    /// Whether a member or a test imports what only a build makes.
    pub fn needs_build(&self, members: &[Self]) -> bool {
        let all = || members.iter().chain([self]);
        all().any(|package| {
            let Some(output) = package.unbuilt_folder() else { return false };
            let name = package.json["name"].as_str();
            let mut targets = vec![format!("../{output}"), "..".into(), "../".into()];
            targets.extend(name.map(str::to_owned));
            let imports = |text: String| {
                let mut quoted = text.split(['"', '\'']);
                quoted.any(|it| {
                    targets.iter().any(|target| it == target) || it.contains(&format!("../{output}/"))
                })
            };
            let mut tests =
                package.folder.files().filter(|path| path.contains("test") || path.contains("spec"));
            all().any(|user| user.uses(package))
                || tests.any(|path| package.folder.read(path).is_ok_and(imports))
        })
    }

    /// The folder of an entry point, such as `dist`, if git has nothing in it.
    fn unbuilt_folder(&self) -> Option<&str> {
        let entries = ["main", "module", "exports"].into_iter().flat_map(|key| texts_in(&self.json[key]));
        let mut folders = entries.filter_map(|entry| Some(entry.trim_start_matches("./").split_once('/')?.0));
        folders.find(|folder| !self.folder.has_folder(folder))
    }
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(members) => members.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
