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

/// Lists of folders in which tools look for code.
const SEARCH_PATHS: [&str; 12] = [
    "BUNDLE_GEMFILE",
    "CLASSPATH",
    "CONDA_PREFIX",
    "GOWORK",
    "LD_LIBRARY_PATH",
    "MYPYPATH",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PYTHONPATH",
    "RUBYLIB",
    "VIRTUAL_ENV",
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

impl CommandRunner {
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
        for name in SEARCH_PATHS {
            let own = job.environment.iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone());
            let value = own.or_else(|| env::var_os(name));
            let moved = |folder: PathBuf| {
                let own = self.in_project(&folder).map(|path| checkout.join(path));
                // A setup makes its own environments, and must not find the user's.
                let is_installed = folder.ends_with(".bin") || folder.with_file_name("pyvenv.cfg").exists();
                own.filter(|own| own.exists() || (has_setup && is_installed)).unwrap_or(folder)
            };
            let old = Vec::from_iter(value.iter().flat_map(env::split_paths));
            let first = match name {
                "PATH" if has_setup => vec![checkout.join(".venv/bin")],
                "PYTHONPATH" => self.python_path(checkout, job),
                _ => Vec::new(),
            };
            let new = [first, old.iter().cloned().map(moved).collect()].concat();
            command.envs(env::join_paths(&new).ok().filter(|_| new != old).map(|value| (name, value)));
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
            let portable =
                |folder: PathBuf| match self.in_project(&folder).filter(|_| SEARCH_PATHS.contains(&name)) {
                    Some(path) => format!("\u{1}{path:?}"),
                    None => format!("{folder:?}"),
                };
            all.extend([name.to_owned(), env::split_paths(value).map(portable).collect(), "\0".to_owned()]);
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
