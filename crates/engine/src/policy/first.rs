//! Which policy holds where no person has chosen one.

use std::fs;
use std::path::Path;

use sameworld_core::event::Adoption;
use sameworld_core::pattern::Likeness;
use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::text::{decode, shell_word};
use sameworld_core::{Error, Result};
use sameworld_git::{WorkTree, require_trusted};

use super::origin::{in_main_checkout, origin_of, prefer_main_checkout};
use super::{load, parse};
use crate::{Site, World};

/// Beside the misspelt names: what other tools would lead one to try.
const WRONG_NAMES: [&str; 3] = ["sameworld.yaml", "sameworld.yml", "sameworld.toml.txt"];
const WRONG_PLACES: [&str; 4] = [
    ".sameworld/sameworld.toml",
    ".sameworld/policy.toml",
    ".sameworld/config.toml",
    ".config/sameworld.toml",
];

pub struct FirstPolicy {
    pub adoption: Adoption,
    /// It is the committed one, and the file in sight says something else or is gone.
    pub passes_over_edit: bool,
    /// The committed policy, if this one counts because it only tightens that.
    pub tightened: Option<Policy>,
}

impl FirstPolicy {
    /// For a caller in `folder` with `file` in sight. Any agent may have edited, deleted or shadowed the committed
    /// file. So that counts, unless `file` only tightens it or is in force in the default world of that folder.
    pub fn find(folder: &Path, file: Option<&Path>) -> Result<Option<Self>> {
        Self::find_with(folder, file, || {
            Site::find(folder, None)?.open_without_creating(World::DEFAULT.parse()?)?.policy()
        })
    }

    fn find_with(
        folder: &Path,
        file: Option<&Path>,
        of_default_world: impl FnOnce() -> Result<Option<Adoption>>,
    ) -> Result<Option<Self>> {
        let written = file.map(load).transpose();
        let as_written = |adoption| Self { adoption, passes_over_edit: false, tightened: None };
        let Some(committed) = committed_above(folder, file)? else { return Ok(written?.map(as_written)) };
        if let Ok(Some(written)) = written {
            if written.policy.only_tightens(&committed.policy) {
                return Ok(Some(Self { tightened: Some(committed.policy), ..as_written(written) }));
            }
            if of_default_world()?.is_some_and(|adopted| adopted.policy == written.policy) {
                return Ok(Some(as_written(written)));
            }
        }
        Ok(Some(Self { adoption: committed, passes_over_edit: true, tightened: None }))
    }
}

impl World {
    /// Like [`FirstPolicy::find`], with the default world of this one's store.
    pub(super) fn first_policy(&mut self, folder: &Path, file: Option<&Path>) -> Result<Option<Adoption>> {
        let newer = file.and_then(in_main_checkout);
        let folder = newer.as_deref().and_then(Path::parent).unwrap_or(folder);
        let first = FirstPolicy::find_with(folder, newer.as_deref().or(file), || {
            let own = self.name().clone();
            self.switch_to(&Self::DEFAULT.parse()?);
            let adopted = self.policy();
            self.switch_to(&own);
            adopted
        })?;
        let mut adoption = first.map(|first| first.adoption);
        adoption.iter_mut().for_each(|adoption| prefer_main_checkout(adoption, folder));
        Ok(adoption)
    }
}

/// The nearest one in `HEAD`. One that is broken counts as none, so that the file can mend it.
fn committed_above(folder: &Path, file: Option<&Path>) -> Result<Option<Adoption>> {
    let Some(tree) = WorkTree::around(folder) else { return Ok(None) };
    // Facts need no git, so its refusal stops only those who have a policy in sight.
    if let Err(refusal) = require_trusted(folder) {
        return if file.is_some() { Err(refusal) } else { Ok(None) };
    }
    let repository = tree.repository();
    // A new repository has no commit.
    if let Ok(head) = repository.tree("HEAD") {
        for inner in folder.ancestors().filter_map(|above| above.strip_prefix(&tree.top).ok()) {
            let path = inner.join(FILE_NAME);
            if let Some(blob) = repository.blob_of(&head, &path.to_string_lossy())? {
                let bytes = repository.blobs()?.read(&blob, u64::MAX)?;
                let committed = decode(FILE_NAME, &bytes).and_then(|text| parse(&path, &text)).ok();
                return Ok(committed.map(|it| Adoption { origin: origin_of(&tree.top.join(path)), ..it }));
            }
        }
    }
    // The file may be that of a repository around this one.
    match tree.top.parent() {
        Some(above) if file.is_some_and(|file| !file.starts_with(&tree.top)) => committed_above(above, file),
        _ => Ok(None),
    }
}

/// Where no policy was found: refuses a file that was meant to be it, in `folder` or at the top of its checkout.
pub fn require_no_misnamed_policy(folder: &Path) -> Result<()> {
    let top = WorkTree::around(folder).map(|tree| tree.top).filter(|top| top != folder);
    let is_misnamed = |name: &str| {
        name.starts_with(['s', 'S', '.'])
            && name != FILE_NAME
            && (WRONG_NAMES.contains(&name) || Likeness::Faint.holds(name, FILE_NAME))
    };
    for folder in [folder].into_iter().chain(top.as_deref()) {
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let misnamed =
            names.filter(|name| name.to_str().is_some_and(is_misnamed)).map(|name| folder.join(name));
        let mut candidates = misnamed.chain(WRONG_PLACES.map(|place| folder.join(place)));
        if let Some(file) = candidates.find(|file| file.is_file()) {
            let (wrong, right) = (file.to_string_lossy(), folder.join(FILE_NAME));
            let hint = format!(
                "if it is the policy, `mv {} {}`",
                shell_word(&wrong),
                shell_word(&right.to_string_lossy())
            );
            return Err(Error::input(format!("{wrong} is not read, and there is no {FILE_NAME}")).hint(hint));
        }
    }
    Ok(())
}
