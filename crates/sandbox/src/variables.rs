//! The variables of a command in a checkout.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sameworld_core::collections::Gather;
use sameworld_core::text::digest;
use sameworld_git::REPOSITORY_VARIABLES;

use crate::command_runner::{CommandRunner, Job};
use crate::named_paths::NamedPath;

/// Lists of folders in which tools look for code. What git ignores there is only read, so it is not copied.
const SEARCH_PATHS: [&str; 9] = [
    "CLASSPATH",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
    "MYPYPATH",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PYTHONPATH",
    "RUBYLIB",
];

/// Through these, a tool would build or install in the user's own folders.
const BUILD_FOLDERS: [&str; 5] = [
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_TARGET_DIR",
    "PYTHONPYCACHEPREFIX",
    "UV_PROJECT_ENVIRONMENT",
];

/// With hard links to a shared store, a write to a dependency would reach the user's own copy of it.
const NO_HARD_LINKS: [(&str, &str); 3] = [
    ("UV_LINK_MODE", "copy"),
    ("npm_config_package_import_method", "clone-or-copy"),
    ("pnpm_config_package_import_method", "clone-or-copy"),
];

/// These only tell one shell, terminal or agent from another. One that ends in `_` stands for all that begin so.
const OF_THE_SESSION: &str = "_ OLDPWD PWD SHLVL PS1 PROMPT_COMMAND LS_COLORS EDITOR VISUAL PAGER GIT_ASKPASS GIT_EDITOR \
    GIT_PAGER GPG_TTY SSH_ DBUS_ XDG_SESSION_ STY TMUX TMUX_ WINDOWID TERM_ ITERM_ KITTY_ WEZTERM_ ALACRITTY_ GHOSTTY_ \
    GNOME_TERMINAL_ KONSOLE_ WT_ VSCODE_ DIRENV_ VIRTUAL_ENV_PROMPT SAMEWORLD_ CLAUDECODE CLAUDE_CODE_ CLAUDE_ENV_FILE \
    CLAUDE_PROJECT_DIR CODEX_THREAD_ID CURSOR_TRACE_ID GEMINI_CLI GEMINI_SESSION_ID GITHUB_ACTION GITHUB_ENV \
    GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY";

pub(crate) fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}

fn is_of_the_session(name: &str) -> bool {
    let is_named = |it: &str| it == name || (it.len() > 1 && it.ends_with('_') && name.starts_with(it));
    OF_THE_SESSION.split_whitespace().any(is_named)
}

/// The variables whose paths follow a job into its checkout. What the job sets itself is meant as it is written.
fn inherited(job: &Job) -> BTreeMap<OsString, OsString> {
    let path = job.environment.iter().filter(|(name, _)| *name == "PATH");
    let mut variables: BTreeMap<_, _> =
        env::vars_os().chain(path.map(|(name, value)| (name.into(), value.clone()))).gather();
    variables.retain(|name, _| {
        let name = &*name.to_string_lossy();
        !(is_fixed(name)
            || REPOSITORY_VARIABLES.contains(&name)
            || BUILD_FOLDERS.contains(&name)
            || job.overrides.iter().any(|(own, _)| own == name))
    });
    variables
}

/// The home and the temporary folder are no part of a project, wherever they lie.
fn is_fixed(name: &str) -> bool {
    ["HOME", "PWD", "TMPDIR", "XDG_CACHE_HOME"].contains(&name) || name.starts_with("SAMEWORLD_")
}

/// Whether a command gets a copy of what the variable names.
fn is_copied(name: &OsStr) -> bool {
    let name = &*name.to_string_lossy();
    !SEARCH_PATHS.contains(&name) && !is_of_the_session(name)
}

impl CommandRunner {
    /// The ignored files and folders that the job's variables name, such as one with data.
    pub(crate) fn named_links(&self, job: &Job) -> Vec<String> {
        let values = inherited(job).into_iter().filter(|(name, _)| is_copied(name));
        let link = |named: NamedPath| {
            let is_made = named.installation().is_some() && !self.setup_of(job).is_empty();
            (!is_made && named.is_ignored() && !named.is_the_machines()).then_some(())?;
            Some(named.installation().unwrap_or(&named.inner).to_str()?.to_owned())
        };
        values.flat_map(|(_, value)| self.paths_in(&value)).filter_map(link).collect()
    }

    pub(crate) fn set_variables(&self, command: &mut Command, checkout: &Path, job: &Job) {
        command.env("PWD", checkout).envs(job.environment.iter().cloned());
        for name in REPOSITORY_VARIABLES.iter().chain(&BUILD_FOLDERS) {
            command.env_remove(name);
        }
        // npm warns of a setting that only pnpm knows.
        let is_npms =
            checkout.join("package-lock.json").exists() && !checkout.join("pnpm-lock.yaml").exists();
        let is_wanted = |name: &str| self.may_install(job) && !(is_npms && name.starts_with("npm"));
        command.envs(NO_HARD_LINKS.into_iter().filter(|(name, _)| is_wanted(name)));
        command.envs(shared_cargo_folders().into_iter().map(|name| (name, checkout.join("target"))));
        let has_setup = !self.setup_of(job).is_empty();
        let (links, mut variables) = (self.wanted_links(job), inherited(job));
        variables.entry("PYTHONPATH".into()).or_default();
        for (name, old) in variables {
            let top_for = |named: &NamedPath| {
                let own = checkout.join(&named.inner);
                if (own.exists() && !named.inner.starts_with(".git"))
                    || links.iter().any(|link| named.inner.starts_with(link))
                    // A setup makes its own environments, and must not find the user's.
                    || (has_setup && named.installation().is_some())
                {
                    return Some(checkout);
                } else if named.is_the_machines() || checkout.starts_with(named.users()) || named.is_ignored()
                {
                    return None;
                }
                // It may be a file for the command to write.
                if is_copied(&name) && named.users().parent().is_some_and(Path::is_dir) {
                    let _ = own.parent().map(fs::create_dir_all);
                }
                Some(checkout)
            };
            let first = match name.to_str() {
                Some("PATH") if has_setup => vec![checkout.join(".venv/bin")],
                Some("PYTHONPATH") => self.python_path(checkout, job),
                _ => Vec::new(),
            };
            let moved = Some(self.with_moved_paths(&old, top_for)).filter(|it| !it.is_empty());
            let parts = Vec::from_iter(first.into_iter().map(OsString::from).chain(moved));
            command.envs(Some(parts.join(OsStr::new(":"))).filter(|new| *new != old).map(|new| (name, new)));
        }
        if has_setup {
            command.env_remove("VIRTUAL_ENV");
        }
        for (name, value) in &job.overrides {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // At a stable path Go would reuse a test's result, though it does not see what the test's children read.
        if job.caches.is_some() {
            let own =
                job.overrides.iter().rfind(|(name, _)| name == "GOFLAGS").map(|(_, value)| value.clone());
            let flags = own.unwrap_or_else(|| env::var("GOFLAGS").ok()).unwrap_or_default();
            command.env("GOFLAGS", format!("-count=1 {flags}").trim_end());
        }
    }

    fn may_install(&self, job: &Job) -> bool {
        !self.setup_of(job).is_empty() || !self.links.is_empty() || !job.links.is_empty()
    }

    /// Of all that the job inherits or sets and that could matter. The user's checkouts count as one.
    pub(crate) fn variables_digest(&self, job: &Job) -> String {
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let mut variables =
            env::vars_os().map(|(name, value)| (text(&name), value)).gather::<BTreeMap<_, _>>();
        for (name, value) in &job.overrides {
            match value {
                Some(value) => variables.insert(name.clone(), OsString::from(value)),
                None => variables.remove(name),
            };
        }
        let mut all = String::new();
        for (name, value) in &variables {
            let name = name.as_str();
            if is_of_the_session(name)
                || REPOSITORY_VARIABLES.contains(&name)
                || BUILD_FOLDERS.contains(&name)
            {
                continue;
            }
            let portable = self.with_moved_paths(value, |_| (!is_fixed(name)).then_some(Path::new("\u{1}")));
            all += &format!("{name}{portable:?}\0");
        }
        digest(&[&all])
    }
}

/// The variables that override a folder which the user's Cargo settings give to all projects.
fn shared_cargo_folders() -> Vec<&'static str> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let settings =
        home.and_then(|home| fs::read_to_string(home.join("config.toml")).ok()).unwrap_or_default();
    let is_set = |key: &str| {
        settings.lines().any(|line| line.trim_start().trim_start_matches("build.").starts_with(key))
    };
    let keys = [("target-dir", "CARGO_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")];
    keys.into_iter().filter(|(key, _)| is_set(key)).map(|(_, name)| name).collect()
}
