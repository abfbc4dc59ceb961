//! A run's paths start at its source. In a subfolder of a repository, those that were written for the repository's top
//! would name other files, or none.

use std::path::Path;

use sameworld_core::event::Adoption;
use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::{Error, Result};
use sameworld_git::WorkTree;

use super::Plan;

/// A text of the policy that is a path, or for a command may hold some.
struct Mention<'a> {
    table: String,
    text: &'a str,
    /// It is from the policy file, not from the plan.
    is_inherited: bool,
}

impl Plan {
    /// `of_file` is the policy that the plan's own tables were laid over.
    pub(super) fn require_paths_from_source(&self, of_file: Option<&Adoption>) -> Result<()> {
        let Some(tree) = WorkTree::around(&self.source).filter(|tree| tree.top != self.source) else {
            return Ok(());
        };
        let inner = self.source.strip_prefix(&tree.top).unwrap_or(&self.source);
        let above = of_file
            .and_then(|it| it.origin.as_ref())
            .filter(|it| Path::new(&it.path).parent() != Some(inner));
        let folder = inner.display();
        let top = match self.folder.strip_prefix(&tree.top) {
            Ok(below) => {
                Vec::from_iter(below.iter().map(|_| "..").chain(below.as_os_str().is_empty().then_some(".")))
                    .join("/")
            }
            Err(_) => tree.top.display().to_string(),
        };
        let run_at_top = format!("to run at the top, write `source = \"{top}\"` under [run]");
        let none = Policy::default();
        for Mention { table, text, is_inherited } in self.mentions(of_file.map_or(&none, |it| &it.policy)) {
            if let Some(file) = above.filter(|_| is_inherited && !text.starts_with("**")) {
                let message = format!(
                    "[{table}] of {} starts at the repository's top, and this run at {folder}",
                    file.path
                );
                return Err(
                    Error::input(message).hint(format!("{run_at_top}; or commit a {FILE_NAME} in {folder}"))
                );
            }
            // In the plan itself, a word such as `web` alone is rather a name.
            let is_from_top = |word: &&str| {
                Path::new(word.trim_start_matches("./")).starts_with(inner)
                    && (is_inherited || word.contains('/'))
            };
            if let Some(word) = text.split([' ', '=', '"', '\'', ';']).find(is_from_top)
                && !self.source.join(inner).exists()
            {
                let message = format!("[{table}] has `{word}`, and this run's paths start inside {folder}");
                let hint = format!("{run_at_top}; or give the plan a [{table}] whose paths start there");
                return Err(Error::input(message).hint(hint));
            }
        }
        Ok(())
    }

    /// Those of the checks and of the roles that a node has or may get.
    fn mentions<'a>(&'a self, of_file: &Policy) -> Vec<Mention<'a>> {
        let (policy, mut found) = (&self.policy.policy, Vec::new());
        let mut add = |table: String, is_inherited: bool, texts: Vec<&'a str>| {
            found.extend(texts.into_iter().map(|text| Mention { table: table.clone(), text, is_inherited }));
        };
        let may_grow = self.nodes.iter().any(|node| node.proposes > 0);
        let held = self
            .nodes
            .iter()
            .flat_map(|node| [policy.roles_of(&node.name), policy.roles_nearly_of(&node.name)]);
        let held = Vec::from_iter(held.flatten().map(|(name, _)| name));
        for (name, role) in policy.roles.iter().filter(|(name, _)| may_grow || held.contains(name)) {
            let patterns = role.write.iter().flat_map(|scope| scope.files()).map(|it| it.as_str());
            add(format!("roles.{name}"), of_file.roles.get(name) == Some(role), patterns.collect());
        }
        for (name, check) in &policy.checks {
            let scopes = check.inputs.iter().chain([&check.protect, &check.ruleset]);
            let patterns = scopes.flat_map(|scope| scope.files()).map(|it| it.as_str());
            let texts = check.run.iter().map(String::as_str).chain(patterns);
            add(format!("checks.{name}"), of_file.checks.get(name) == Some(check), texts.collect());
        }
        found
    }
}
