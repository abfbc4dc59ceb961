//! The check for one project, and its table in a policy file.

use sameworld_core::files::name_of;
use sameworld_core::policy::REPORT_PLACEHOLDER;
use sameworld_core::text::{join, shell_operand, shell_word};

use super::tree::{Folder, glob};

/// A program and its arguments.
pub(super) type Step = Vec<String>;

/// A branch that adds a dependency changes these, and must land without a person.
const DEPENDENCY_FILES: &str = "{*requirements*.txt,pyproject.toml,package.json,Cargo.toml,go.mod,pom.xml}";

#[derive(Default)]
pub(super) struct Proposed {
    pub tool: &'static str,
    /// What must be on PATH.
    pub program: Option<&'static str>,
    /// As a [`Folder`]'s prefix.
    pub folder: String,
    /// The folders of the projects that it tests. `None` is all inside its own.
    pub members: Option<Vec<String>>,
    pub setup: Vec<Step>,
    pub run: Vec<Step>,
    pub env: Vec<(&'static str, &'static str)>,
    pub protect: Vec<String>,
    pub notes: Vec<String>,
}

/// Words that hold no space.
pub(super) fn step(words: &str) -> Step {
    words.split_whitespace().map(str::to_owned).collect()
}

impl Proposed {
    pub fn new(tool: &'static str, program: &'static str, folder: &Folder) -> Self {
        Self { tool, program: Some(program), folder: folder.prefix.clone(), ..Self::default() }
    }

    pub fn place(&self) -> &str {
        self.folder.strip_suffix('/').unwrap_or(".")
    }

    pub fn covers(&self, other: &Folder) -> bool {
        self.members.as_ref().map_or(other.prefix.starts_with(&self.folder), |it| it.contains(&other.prefix))
    }

    /// Protects the folders named one of `folders`, at any depth, where they hold a file like `sources`; and then
    /// the files like one of `names`. Each pattern matches a file, since one that does not is taken for a slip.
    pub fn protecting(mut self, folder: &Folder, folders: &[&str], sources: &str, names: &[&str]) -> Self {
        let (is_source, lists_dependencies) = (glob(sources), glob(DEPENDENCY_FILES));
        let (mut rest, mut patterns) = (Vec::from_iter(folder.files()), Vec::new());
        for name in folders {
            let (at_top, anywhere) = (format!("{name}/"), glob(&format!("**/{name}/**")));
            let inside =
                Vec::from_iter(rest.iter().filter(|path| anywhere(path) && is_source(name_of(path))));
            if inside.is_empty() {
                continue;
            }
            let start = if inside.iter().all(|path| path.starts_with(&at_top)) { "" } else { "**/" };
            let is_direct = glob(&format!("{start}{name}/*"));
            let has_manifest = sources != "*"
                && rest.iter().any(|path| is_direct(path) && lists_dependencies(name_of(path)));
            let pattern =
                format!("{start}{name}/**{}", if has_manifest { format!("/{sources}") } else { "".into() });
            let covers = glob(&pattern);
            rest.retain(|path| !covers(path));
            patterns.push(pattern);
        }
        let of_names = names.iter().map(|name| format!("**/{name}"));
        patterns.extend(of_names.filter(|pattern| rest.iter().copied().any(glob(pattern))));
        let start = self.folder.replace(['\\', '*', '[', ']', '{', '}', ':'], "?");
        self.protect.extend(patterns.iter().map(|pattern| format!("{start}{pattern}")));
        self
    }

    pub fn table(&self, name: &str) -> String {
        let array = |words: &[String]| format!("[{}]", join(words.iter().map(|word| quoted(word)), ", "));
        let has_report = self.run.iter().flatten().any(|word| word.contains(REPORT_PLACEHOLDER));
        let env = self.env.iter().map(|(name, value)| format!("{name} = {}", quoted(value)));
        let lines = [
            (true, format!("[checks.{name}]")),
            (!self.setup.is_empty(), format!("setup = {}", array(&self.command(&self.setup)))),
            (true, format!("run = {}", array(&self.command(&self.run)))),
            (has_report, "format = \"junit\"".to_owned()),
            (!self.env.is_empty(), format!("env = {{ {} }}", join(env, ", "))),
            (!self.protect.is_empty(), format!("protect = {}", array(&self.protect))),
        ];
        lines.into_iter().filter(|(is_there, _)| *is_there).map(|(_, line)| line + "\n").collect()
    }

    /// A check has one command, which starts at the top. More takes a shell.
    fn command(&self, steps: &[Step]) -> Step {
        match steps {
            [only] if self.folder.is_empty() => only.clone(),
            _ => {
                let enter = (!self.folder.is_empty()).then(|| format!("cd {}", shell_operand(self.place())));
                let line = |step: &Step| match &step[..] {
                    [shell, flag, script] if shell == "sh" && flag == "-c" => format!("({script})"),
                    _ => join(step.iter().map(|word| shell_word(word)), " "),
                };
                let script = join(enter.into_iter().chain(steps.iter().map(line)), " && ");
                vec!["sh".into(), "-c".into(), script]
            }
        }
    }
}

/// No text here has a control character.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
