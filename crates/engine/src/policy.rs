//! The policy in force, and how a file comes to be it.

mod first;
mod origin;

use std::path::Path;

use sameworld_core::event::{Adoption, Body};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::pattern::Likeness;
use sameworld_core::policy::{FILE_NAME, Mode, Policy};
use sameworld_core::text::digest;
use sameworld_core::{Error, Result};
use sameworld_git::real_path;
use sameworld_store::Durability;

pub use first::{FirstPolicy, require_no_misnamed_policy};
use origin::origin_of;

use crate::world::require_person;
use crate::{Site, World, read_document};

/// How the policy file stands to the policy in force.
#[derive(Debug)]
pub enum FileStanding {
    /// They agree, or the world needs no file.
    InForce,
    Differs,
    Missing,
    /// The last good policy stays in force.
    Broken(Error),
}

impl FileStanding {
    pub fn warning(&self) -> Option<String> {
        match self {
            // With an explicit store, a command may well run far from the policy file.
            Self::InForce | Self::Missing => None,
            Self::Differs => Some(format!(
                "{FILE_NAME} differs from the policy in force; a person can run `sameworld policy adopt`"
            )),
            Self::Broken(error) => Some(format!("the last good policy stays in force: {error}")),
        }
    }
}

/// Reads and checks a policy file.
pub fn load(file: &Path) -> Result<Adoption> {
    Ok(Adoption { origin: origin_of(file), ..parse(file, &read_document(file)?)? })
}

pub fn parse(file: &Path, text: &str) -> Result<Adoption> {
    let policy = Policy::parse(&file.to_string_lossy(), text)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Adoption { file: name, digest: digest(&[text]), policy, origin: None, path: None })
}

impl World {
    pub fn policy(&mut self) -> Result<Option<Adoption>> {
        self.inspect(|ledger, _| ledger.state().adoption())
    }

    pub fn policy_in_force(&mut self) -> Result<Policy> {
        self.inspect(|ledger, _| ledger.state().policy())
    }

    fn policy_digest(&mut self) -> Result<Option<String>> {
        self.inspect(|ledger, _| ledger.state().policy_digest())
    }

    /// Adopts the world's first policy, for a caller in `folder` with `file` in sight. After that it only compares,
    /// so no agent can loosen its own gate.
    pub fn sync_policy(
        &mut self,
        folder: &Path,
        file: Option<&Path>,
        agent: &AgentId,
    ) -> Result<FileStanding> {
        let in_force = match self.policy_digest()? {
            None if self.begin_policy(folder, file, agent)? => self.policy_digest()?,
            in_force => in_force,
        };
        let standing = match (&in_force, file) {
            (None, None) => FileStanding::InForce,
            // It waits for a person. An agent may be writing it, and must be able to go on.
            (None, Some(file)) => load(file).map_or_else(FileStanding::Broken, |_| FileStanding::Differs),
            (Some(_), None) => FileStanding::Missing,
            (Some(in_force), Some(file)) => match parse_if_changed(file, in_force) {
                Ok(None) => FileStanding::InForce,
                Ok(Some(changed)) => standing(&self.policy_in_force()?, &changed.policy),
                Err(error) => FileStanding::Broken(error),
            },
        };
        self.unless_run(standing)
    }

    /// A run's policy comes from its plan, and whichever file is in sight has no bearing on it.
    fn unless_run(&mut self, standing: FileStanding) -> Result<FileStanding> {
        match standing {
            FileStanding::InForce => Ok(standing),
            _ if self.inspect(|ledger, _| ledger.state().run())?.is_some() => Ok(FileStanding::InForce),
            _ => Ok(standing),
        }
    }

    /// For a world with no policy. Returns whether there was one to adopt.
    fn begin_policy(&mut self, folder: &Path, file: Option<&Path>, agent: &AgentId) -> Result<bool> {
        self.require_no_near_world()?;
        // Most worlds never have a file, so for a deleted one git is asked only once.
        let may_adopt = if file.is_some() { !self.has_hooked_agents()? } else { self.is_unbegun()? };
        if may_adopt && let Some(first) = self.first_policy(folder, file)? {
            return self.adopt_first(first, agent).map(|_| true);
        }
        // A project's store that is named from elsewhere is still that project's.
        if may_adopt
            && file.is_none()
            && let Some(home) = self.site().and_then(Site::home).map(|home| real_path(&home))
            && !folder.starts_with(&home)
            && let Some(first) = self.first_policy(&home, Site::policy_file_above(&home).as_deref())?
        {
            return self.adopt_first(first, agent).map(|_| true);
        }
        // Behind hooks any later file waits for a person, and `doctor` finds a misnamed one.
        let has_hooks = || self.site().is_some_and(|site| site.hooks_folder().is_dir());
        if file.is_none() && (may_adopt || !has_hooks()) {
            require_no_misnamed_policy(folder)?;
        }
        Ok(false)
    }

    /// Like [`Self::sync_policy`], from the folder of the file.
    pub fn sync_policy_file(&mut self, file: Option<&Path>, agent: &AgentId) -> Result<FileStanding> {
        match file.and_then(Path::parent) {
            Some(folder) => self.sync_policy(folder, file, agent),
            None if self.policy_digest()?.is_none() => Ok(FileStanding::InForce),
            None => self.unless_run(FileStanding::Missing),
        }
    }

    pub fn is_unbegun(&mut self) -> Result<bool> {
        self.inspect(|ledger, _| Ok(ledger.head().seq == 0))
    }

    /// A mistyped name must not begin a world, with fresh budgets and effects.
    fn require_no_near_world(&mut self) -> Result<()> {
        let name = self.name().clone();
        if name.as_str() == Self::DEFAULT || !self.is_unbegun()? {
            return Ok(());
        }
        let worlds = self.worlds()?;
        let mut others = worlds.iter().map(Name::as_str).chain([Self::DEFAULT]);
        match others.find(|other| *other != name.as_str() && Likeness::Ending.holds(name.as_str(), other)) {
            None => Ok(()),
            Some(near) => Err(Error::input(format!("there is no world {name}")).hint(format!(
                "did you mean `{near}`? A person begins one so like it with `sameworld policy adopt --world {name}`"
            ))),
        }
    }

    /// For a look. A named world with no events is shown under the file's policy without being begun, since its
    /// name may be a slip. Returns false for any other world, which must meet the file as usual.
    pub fn assume_policy_file(&mut self, file: &Path, agent: &AgentId) -> Result<bool> {
        let is_unbegun = self.name().as_str() != Self::DEFAULT && self.is_unbegun()?;
        if is_unbegun {
            let first = self.first_policy(file.parent().unwrap_or(file), Some(file))?;
            self.assumed = first.map(|first| (agent.clone(), first));
        }
        Ok(is_unbegun)
    }

    /// Returns false if that policy was already in force.
    pub fn adopt_policy(&mut self, agent: &AgentId, mut adoption: Adoption) -> Result<bool> {
        require_person(agent, "policy adopt")?;
        if adoption.origin.is_none() {
            let has_text =
                |file: &&Path| read_document(file).is_ok_and(|text| digest(&[&text]) == adoption.digest);
            let in_sight = self.site().and_then(|site| site.policy_file.as_deref());
            adoption.origin = in_sight.filter(has_text).and_then(origin_of);
        }
        adoption.path = self.site().and_then(Site::policy_file_of_guest);
        self.change(Durability::Synced, |ledger| {
            let in_force = ledger.state().adoption()?;
            let is_new = in_force.as_ref().is_none_or(|in_force| in_force.policy != adoption.policy);
            let has_moved = in_force.is_some_and(|it| {
                (adoption.origin.is_some() && it.origin != adoption.origin)
                    || (adoption.path.is_some() && it.path != adoption.path)
            });
            if is_new || has_moved {
                ledger.record(agent, Body::Policy(adoption))?;
            }
            Ok(is_new)
        })
    }

    /// For `init`, or a program that starts outside any agent, with `adoption` loaded from `file`. A run keeps the policy of
    /// its plan, and any other world follows only the file that its policy came from.
    pub fn adopt_at_start(&mut self, file: &Path, mut adoption: Adoption) -> Result<FileStanding> {
        self.require_no_near_world()?;
        if self.inspect(|ledger, _| ledger.state().run())?.is_some() {
            return Ok(FileStanding::InForce);
        }
        let wanted = adoption.policy.clone();
        match self.policy()? {
            None => {
                adoption = origin::in_main_checkout(file).map_or(Ok(adoption), |newer| load(&newer))?;
                origin::prefer_main_checkout(&mut adoption, file);
            }
            Some(in_force) if in_force.policy == wanted => return Ok(FileStanding::InForce),
            Some(in_force) if origin::follows(&in_force, file, &self.home())? => {}
            Some(_) => return Ok(FileStanding::Differs),
        }
        let standing = standing(&adoption.policy, &wanted);
        self.adopt_policy(&AgentId::person(), adoption).map(|_| standing)
    }

    /// Any of them may have written a first policy, and hooks run its checks outside the agent's sandbox.
    pub(crate) fn has_hooked_agents(&mut self) -> Result<bool> {
        self.inspect(|ledger, _| Ok(!ledger.state().members()?.is_empty()))
    }

    pub(crate) fn adopt_first(&mut self, mut adoption: Adoption, agent: &AgentId) -> Result<FileStanding> {
        adoption.path = self.site().and_then(Site::policy_file_of_guest);
        self.change(Durability::Synced, |ledger| {
            if let Some(meanwhile) = ledger.state().adoption()? {
                return Ok(standing(&meanwhile.policy, &adoption.policy));
            }
            // A first policy only tightens a world that is already in use, unless it turns the gate off.
            if adoption.policy.gate.mode == Mode::Observe && ledger.head().seq > 0 && !agent.is_person() {
                return Ok(FileStanding::Differs);
            }
            ledger.record(agent, Body::Policy(adoption))?;
            Ok(FileStanding::InForce)
        })
    }
}

fn parse_if_changed(file: &Path, known_digest: &str) -> Result<Option<Adoption>> {
    let text = read_document(file)?;
    if digest(&[&text]) == known_digest { Ok(None) } else { parse(file, &text).map(Some) }
}

fn standing(in_force: &Policy, in_file: &Policy) -> FileStanding {
    if in_force == in_file { FileStanding::InForce } else { FileStanding::Differs }
}
