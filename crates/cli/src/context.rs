//! Who is acting, in which world, from where.

use std::env;
use std::path::PathBuf;

use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::FILE_NAME;
use sameworld_core::state::views::Viewer;
use sameworld_core::{Error, Result};
use sameworld_engine::policy::FileStanding;
use sameworld_engine::{Site, World};

use crate::arguments::Global;
use crate::screen::warn;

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
        let folder = env::current_dir().map_err(|cause| Error::system("find the current folder", cause))?;
        let store = flags.store.clone().or_else(|| variable("SAMEWORLD_STORE").map(PathBuf::from));
        Ok(Self { site: Site::find(&folder, store.as_deref())?, folder, flags })
    }

    pub fn viewer(&self) -> Result<Viewer> {
        let agent =
            named(self.flags.agent.as_deref(), "--agent", "SAMEWORLD_AGENT")?.unwrap_or_else(AgentId::person);
        Ok(Viewer { agent, view: parse_flag(self.flags.view.as_deref(), "--view")? })
    }

    pub fn world_name(&self) -> Result<Name> {
        named(self.flags.world.as_deref(), "--world", "SAMEWORLD_WORLD")?
            .map_or_else(|| World::DEFAULT.parse(), Ok)
    }

    /// The world under its policy, for a command that may record something.
    pub fn open(&self) -> Result<(World, Viewer)> {
        let (viewer, name) = (self.viewer()?, self.world_name()?);
        let mut world = self.site.open(name)?;
        self.warn_about(&world.meet_policy_file(self.site.policy_file.as_deref(), &viewer.agent)?);
        Ok((world, viewer))
    }

    /// Like [`Self::open`], but it leaves no store behind where there is neither one nor a policy.
    pub fn look(&self) -> Result<World> {
        match self.site.policy_file {
            Some(_) => Ok(self.open()?.0),
            None => self.history(),
        }
    }

    /// The world exactly as it is stored.
    pub fn history(&self) -> Result<World> {
        self.site.open_without_creating(self.world_name()?)
    }

    fn warn_about(&self, standing: &FileStanding) {
        match standing {
            // With an explicit store, a command may well run far from the policy file.
            FileStanding::InForce | FileStanding::Missing => {}
            FileStanding::Differs => {
                warn(format!(
                    "{FILE_NAME} differs from the policy in force; a person can run `sameworld policy adopt`"
                ));
            }
            FileStanding::Broken(error) => warn(format!("the last good policy stays in force: {error}")),
        }
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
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
