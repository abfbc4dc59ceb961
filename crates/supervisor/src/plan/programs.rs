//! A plan's commands, and the checks that their programs exist.

use std::collections::BTreeSet;
use std::path::Path;

use sameworld_core::document::Item;
use sameworld_core::files::RepoPath;
use sameworld_core::pattern::relative_path;
use sameworld_core::{Error, Result};
use sameworld_git::Source;

use super::{Command, Link, Plan, blame};

const PLAN_DIR: &str = "{plan_dir}";
const SCRIPT_ENDINGS: [&str; 6] = [".py", ".sh", ".js", ".mjs", ".ts", ".rb"];

/// A setup may yet install a program that is named without a path.
pub fn read_command(item: &Item, plan_dir: &Path, has_setup: bool) -> Result<Command> {
    let (first, rest) = &item.command()?;
    let expand = |word: &Item| Ok(word.text()?.replace(PLAN_DIR, &plan_dir.to_string_lossy()));
    let arguments = rest.iter().map(expand).collect::<Result<_>>()?;
    let command = Command { program: expand(first)?, arguments, place: Some(first.place()) };

    // The runner puts `sameworld` on every node's PATH.
    let may_come = command.program == "sameworld" || (has_setup && !command.program.contains(['/', ' ']));
    if !command.is_in_tree() && !may_come && which::which(&command.program).is_err() {
        let hint = match command.program.as_str() {
            program if program.contains('/') => "check the path, and that the file is executable",
            program if program.contains(' ') => "give the program and each argument as items of their own",
            _ => "install it, or put its folder on PATH",
        };
        return Err(
            first.blame(Error::input(format!("there is no program `{}`", command.program)).hint(hint))
        );
    }
    if let Some((item, script)) = rest.first().zip(command.arguments.first())
        && item.text()?.starts_with(PLAN_DIR)
        && SCRIPT_ENDINGS.iter().any(|ending| script.ends_with(ending))
        && !Path::new(script).exists()
    {
        let error = Error::input(format!("there is no script {script}"));
        return Err(item.blame(error.hint(format!("{PLAN_DIR} is the folder of the plan file"))));
    }
    Ok(command)
}

impl Command {
    /// A relative path names a program in the node's checkout.
    fn is_in_tree(&self) -> bool {
        self.program.contains('/') && !self.program.starts_with('/')
    }
}

impl Plan {
    /// All that checkouts get from the source as private copies.
    pub fn linked(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().chain(self.nodes.iter().flat_map(|node| &node.inputs))
    }

    /// The checks that need the starting tree.
    pub fn check_against(&self, source: &Source) -> Result<()> {
        let mut checked = BTreeSet::new();
        for link in self.linked().filter(|link| checked.insert(&link.path)) {
            if source.repository.mode_of(&source.start.tree, &link.path)?.is_some() {
                let error =
                    Error::input(format!("`{}` is tracked, so every checkout has it already", link.path));
                return Err(blame(link.place.as_ref(), error.hint("name only what git ignores")));
            }
        }
        // An earlier node may write a later one's program, and a node may write its own check.
        for node in self.nodes.iter().filter(|node| node.edges.above().next().is_none()) {
            let may_write = |path: &RepoPath| node.write.as_ref().is_none_or(|scope| scope.covers_file(path));
            self.check_program(&node.run, source, |_| false)?;
            node.accept.iter().try_for_each(|accept| self.check_program(accept, source, may_write))?;
        }
        Ok(())
    }

    fn check_program(
        &self,
        command: &Command,
        source: &Source,
        may_appear: impl Fn(&RepoPath) -> bool,
    ) -> Result<()> {
        if !command.is_in_tree() || !self.setup.is_empty() {
            return Ok(());
        }
        let blame = |error: Error| blame(command.place.as_ref(), error);
        let path = relative_path(&command.program).map_err(blame)?;
        let in_tree = RepoPath::from(path.as_str());
        let is_there = match self.linked().any(|link| in_tree.is_under(&link.path) || link.path == path) {
            true => which::which(self.source.join(&path)).is_ok(),
            false => {
                let mode = source.repository.mode_of(&source.start.tree, &path)?;
                may_appear(&in_tree) || matches!(mode.as_deref(), Some("100755" | "120000"))
            }
        };
        let missing = Error::input(format!("there is no program `{}` in the starting tree", command.program));
        let hint = format!(
            "commit it as an executable, `link` its folder under [run], or start the path with {PLAN_DIR}"
        );
        if is_there { Ok(()) } else { Err(blame(missing.hint(hint))) }
    }
}
