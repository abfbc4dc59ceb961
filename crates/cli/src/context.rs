//! Who is acting, in which world, from where.

use std::env;
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};

use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Label, Name};
use sameworld_core::pattern::is_slip_of_setting;
use sameworld_core::state::views::Viewer;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::FirstPolicy;
use sameworld_engine::{Location, Site, World};
use sameworld_git::{Repository, WorkTree, real_path};
use sameworld_hosts::setup::{self, SETTINGS_FILES};
use sameworld_server::Client;
use sameworld_service::operations::policy;
use sameworld_service::{Caller, Kind, Operation, Session};
use sameworld_verify::evidence::CheckedSource;
use sameworld_workspace::{Clues, Guard, Purpose};
use serde::de::DeserializeOwned;

use crate::arguments::Global;
use crate::screen::warn;

/// What every command starts from: its folder, its store and the global flags.
pub struct Context {
    pub folder: PathBuf,
    pub site: Site,
    pub flags: Global,
}

impl Context {
    pub fn new(flags: Global) -> Result<Self> {
        for folder in &flags.folders {
            env::set_current_dir(folder)
                .map_err(|cause| Error::input(format!("cannot change to {}: {cause}", folder.display())))?;
        }
        require_no_misnamed_variable(&flags)?;
        let folder = env::current_dir().map_err(|cause| Error::system("find the current folder", cause))?;
        Ok(Self { site: Site::find(&folder, named_store(&flags).as_deref())?, folder, flags })
    }

    /// The site of another folder. A store that was named holds there too.
    pub fn site_of(&self, folder: &Path) -> Result<Site> {
        let found = Site::find(&real_path(&self.folder.join(folder)), None)?;
        Ok(match named_store(&self.flags) {
            Some(_) => self.site.clone().with_policy_file(found.policy_file),
            None => found,
        })
    }

    pub fn viewer(&self) -> Result<Viewer> {
        let agent = match parse_flag(self.flags.agent.as_deref(), "--agent")? {
            Some(agent) => agent,
            None => self.agent_of_shell()?.unwrap_or_else(AgentId::person),
        };
        Ok(Viewer { agent, view: self.view()? })
    }

    /// In the shell of an agent behind a hook, every command acts for that agent.
    fn agent_of_shell(&self) -> Result<Option<AgentId>> {
        let clues = clues()?;
        let has_hooks = self.site.location == Location::Folder && self.site.hooks_folder().is_dir();
        if !has_hooks || (clues.is_empty() && stdin().is_terminal()) {
            return Ok(clues.name);
        }
        let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(sameworld_workspace::identify(&mut self.history()?, &clues, &Purpose::Arguments(words))?
            .or(clues.name))
    }

    /// `None` outside a git checkout.
    pub fn guard<'w>(&self, world: &'w mut World, agent: &AgentId) -> Option<Guard<'w>> {
        WorkTree::around(&self.folder).map(|tree| {
            Guard::new(world, &self.site.store, tree, agent.clone(), &self.folder, &SETTINGS_FILES)
        })
    }

    pub fn world_name(&self) -> Result<Name> {
        world_name(self.flags.world.as_deref())
    }

    pub fn view(&self) -> Result<Option<Label>> {
        parse_flag(self.flags.view.as_deref(), "--view")
    }

    /// `None` if this process opens the store itself.
    pub fn server(&self) -> Result<Option<Client>> {
        let Location::Server(url) = &self.site.location else { return Ok(None) };
        let token = variable("SAMEWORLD_TOKEN").map(|token| token.to_string_lossy().into_owned());
        Client::new(url.with_secrets(), token).map(Some)
    }

    /// Runs an operation, here or on the server.
    pub fn ask<O: Operation<Answer: DeserializeOwned>>(&self, operation: O) -> Result<O::Answer> {
        self.ask_in(operation, || self.open_for(O::DESCRIPTION.kind))
    }

    /// Like [`Self::ask`], with its own way to open a local world.
    pub fn ask_in<O: Operation<Answer: DeserializeOwned>>(
        &self,
        operation: O,
        open: impl FnOnce() -> Result<World>,
    ) -> Result<O::Answer> {
        let agent = self.agent_for(O::DESCRIPTION.kind)?;
        match self.server()? {
            Some(server) => server.ask(&self.world_name()?, agent.as_ref(), &operation),
            None => operation.run(&mut self.session(&mut open()?, &Caller::trusted(agent))),
        }
    }

    fn open_for(&self, kind: Kind) -> Result<World> {
        match kind {
            Kind::History | Kind::Amend => self.history(),
            Kind::Look | Kind::Examine => self.look(),
            _ => Ok(self.open()?.0),
        }
    }

    /// `None` is a person. History is the same for everybody, and `log` takes --agent for a filter.
    fn agent_for(&self, kind: Kind) -> Result<Option<AgentId>> {
        if kind == Kind::History {
            return Ok(None);
        }
        Ok(Some(self.viewer()?.agent).filter(|agent| !agent.is_person()))
    }

    pub fn session<'a>(&'a self, world: &'a mut World, caller: &'a Caller) -> Session<'a> {
        Session::new(world, caller, &self.site, Some(&self.folder))
    }

    /// A name such as HEAD means this checkout's, whichever a server has.
    pub fn revision(&self, revision: Option<String>) -> Result<Option<String>> {
        let Some(name) = revision.as_deref().filter(|_| matches!(self.site.location, Location::Server(_)))
        else {
            return Ok(revision);
        };
        let own = Repository::around(&self.folder).and_then(|(repository, _)| repository.tree(name));
        Ok(own.ok().map(|tree| tree.to_string()).or(revision))
    }

    /// The tree of the files around `folder`, so that no server answers for others. `None` outside a project, and
    /// where this process looks at them itself.
    pub fn tree_for_server(&self, folder: &Path) -> Result<Option<TreeId>> {
        let Location::Server(_) = self.site.location else { return Ok(None) };
        let site = Site::find(folder, None)?;
        if site.policy_file.is_none() && WorkTree::around(folder).is_none() {
            return Ok(None);
        }
        let policy = self.ask(policy::Show {})?.policy;
        let checked_source = CheckedSource::around(folder, &site, &policy)?;
        checked_source.tree_of_work(&checked_source.snapshot(&policy)?).map(Some)
    }

    /// The world under its policy, for a command that may record something.
    pub fn open(&self) -> Result<(World, Viewer)> {
        let (viewer, name) = (self.viewer()?, self.world_name()?);
        let mut world = self.site.open(name)?;
        self.sync_policy_file(&mut world, &viewer.agent).map(|()| (world, viewer))
    }

    fn sync_policy_file(&self, world: &mut World, agent: &AgentId) -> Result<()> {
        let standing = world.sync_policy(&self.folder, self.site.policy_file.as_deref(), agent)?;
        standing.warning().into_iter().for_each(warn);
        Ok(())
    }

    /// Like [`Self::open`], but it leaves no store behind where there is neither one nor a policy, and no named world.
    pub fn look(&self) -> Result<World> {
        let Some(file) = &self.site.policy_file else {
            let mut world = self.history()?;
            // The committed file counts although it was deleted.
            if world.name().as_str() == World::DEFAULT
                && world.is_unbegun()?
                && FirstPolicy::find(&self.folder, None)?.is_some()
            {
                return Ok(self.open()?.0);
            }
            return Ok(world);
        };
        let (agent, mut world) = (self.viewer()?.agent, self.site.open(self.world_name()?)?);
        if !world.assume_policy_file(file, &agent)? {
            self.sync_policy_file(&mut world, &agent)?;
        }
        Ok(world)
    }

    /// The world exactly as it is stored.
    pub fn history(&self) -> Result<World> {
        self.site.open_without_creating(self.world_name()?)
    }
}

/// Such a slip would make an agent a person, or give it a world with fresh budgets.
fn require_no_misnamed_variable(flags: &Global) -> Result<()> {
    let settings = [
        ("SAMEWORLD_AGENT", flags.agent.is_some()),
        ("SAMEWORLD_WORLD", flags.world.is_some()),
        ("SAMEWORLD_STORE", flags.store.is_some()),
    ];
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        let is_meant = |(setting, has_flag): &(&str, bool)| {
            name.starts_with(['S', 's'])
                && !has_flag
                && is_slip_of_setting(&name, setting)
                && env::var_os(setting).is_none()
        };
        if let Some((setting, _)) = settings.into_iter().find(is_meant) {
            let error = Error::input(format!("the variable {name} means nothing to sameworld"));
            return Err(error.hint(format!("did you mean `{setting}`?")));
        }
    }
    Ok(())
}

fn named_store(flags: &Global) -> Option<PathBuf> {
    flags.store.clone().or_else(|| variable("SAMEWORLD_STORE").map(PathBuf::from))
}

pub fn world_name(flag: Option<&str>) -> Result<Name> {
    named(flag, "--world", "SAMEWORLD_WORLD")?.map_or_else(|| World::DEFAULT.parse(), Ok)
}

pub fn clues() -> Result<Clues> {
    named(None, "--agent", "SAMEWORLD_AGENT").map(setup::clues)
}

pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn named<T: std::str::FromStr<Err = Error>>(
    value: Option<&str>,
    flag: &str,
    fallback: &str,
) -> Result<Option<T>> {
    match value {
        Some(_) => parse_flag(value, flag),
        None => {
            parse_flag(variable(fallback).as_ref().map(|text| text.to_string_lossy()).as_deref(), fallback)
        }
    }
}

pub fn parse_flag<T: std::str::FromStr<Err = Error>>(value: Option<&str>, flag: &str) -> Result<Option<T>> {
    value.map(|text| text.parse().map_err(|error: Error| error.about(flag))).transpose()
}
