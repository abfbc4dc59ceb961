//! The tools that a budget counts.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::document::Item;
use crate::error::{Error, Result};
use crate::pattern::{Likeness, Pattern, words};

/// What some host calls the tool that is `Bash` on all of them.
const SHELL_NAMES: [&str; 5] = ["shell", "terminal", "shell_command", "run_shell_command", "exec_command"];

/// An entry of `counts`. No door knows all the tools there are, so a name that is nearly right counts too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counted(Pattern);

impl Counted {
    pub(super) fn read_all(list: &Item) -> Result<Vec<Self>> {
        for item in list.items() {
            if let Some((tool, _)) = item.text()?.strip_suffix(')').and_then(|text| text.split_once('('))
                && !tool.contains(' ')
            {
                let error = Error::input("a budget counts every call of a tool, whatever its arguments");
                return Err(item.blame(error.hint(format!("write \"{tool}\""))));
            }
        }
        Ok(list.patterns()?.into_iter().map(Self).collect())
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, tool: &str) -> bool {
        let own = self.as_str();
        // Claude Code's settings name all the tools of a server so.
        let is_its_server =
            own.starts_with("mcp__") && tool.strip_prefix(own).is_some_and(|it| it.starts_with("__"));
        let likeness = if words(tool).len() == 1 { Likeness::Ending } else { Likeness::Typo };
        let is_shell = tool == "Bash" && SHELL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(own));
        is_shell || is_its_server || self.is_server_of(tool) || self.0.nearly_matches(tool, likeness)
    }

    /// Such as `shop/` or `shop.*`. `shop_*` is how the names of tools start.
    fn is_server_of(&self, tool: &str) -> bool {
        let start = self.as_str().trim_end_matches('*');
        let named = start.strip_suffix("__").or_else(|| start.strip_suffix(['/', '.', ':']));
        let server = tool.split_once('/').or_else(|| tool.strip_prefix("mcp__")?.split_once("__"));
        named.zip(server).is_some_and(|(named, (server, _))| Likeness::Typo.holds(named, server))
    }
}

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
