//! Giving up uncommitted work.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::work::{Mark, Note, Presence};
use sameworld_core::{Error, Result};
use sameworld_git::real_path;
use sameworld_ownership::select::{Operand, Selection};
use sameworld_ownership::uncommitted::Relation;
use serde::Serialize;

use super::live_checkout::LiveCheckout;
use super::transaction::WorkspaceTxn;
use super::{Guard, by_checkout};

#[derive(Debug, Default, Serialize)]
pub struct Released {
    pub released: Vec<Share>,
    /// What was not the caller's to release.
    pub kept: Vec<Share>,
}

#[derive(Debug, Serialize)]
pub struct Share {
    pub path: RepoPath,
    pub owner: AgentId,
}

impl Guard<'_> {
    /// Ends the protection of uncommitted work under `paths`. An agent can do that for its own work and for that
    /// of an agent that has left, and a person for anybody's.
    pub fn release(&mut self, paths: &[PathBuf]) -> Result<Released> {
        let locate = |path: &PathBuf| {
            let here = self.folder.join(path);
            let real = real_path(&if here.exists() { here } else { self.home.tree.top.join(path) });
            let found = self
                .holder_of(&real)
                .and_then(|checkout| Some((Rc::clone(&checkout), checkout.tree.name_of(&real)?)));
            let (checkout, name) =
                found.ok_or_else(|| Error::input(format!("{} is not in this repository", path.display())))?;
            Ok((checkout, Operand::literal(name, true)))
        };
        let mut released = Released::default();
        for (checkout, operands) in
            by_checkout(paths.iter().map(locate).collect::<Result<Vec<(Rc<LiveCheckout>, _)>>>()?)
        {
            let scan = self.scan_with(&checkout, false, operands.iter().map(Operand::root).collect())?;
            let files = Selection::of(operands);
            let here = self.at(&checkout, |txn| txn.survey(&scan).and_then(|()| txn.release(&files)))?;
            released.released.extend(here.released);
            released.kept.extend(here.kept);
        }
        Ok(released)
    }
}

impl WorkspaceTxn<'_, '_> {
    fn release(&mut self, files: &Selection) -> Result<Released> {
        let mut released = Released::default();
        for path in self.state().open_files(&self.checkout.id)?.into_iter().filter(|path| files.covers(path))
        {
            let marks = self.state().file(&self.checkout.id, &path)?.unwrap_or_default().marks;
            let mut parties = Vec::new();
            for party in marks.into_iter().filter(Mark::is_open).map(|mark| mark.by).gather::<BTreeSet<_>>() {
                let may = self.agent.is_person()
                    || matches!(self.relation(&party)?, Relation::Own | Relation::Other(Presence::Left));
                let list = if may { &mut released.released } else { &mut released.kept };
                list.push(Share { path: path.clone(), owner: party.name() });
                parties.extend(may.then_some(party));
            }
            if !parties.is_empty() {
                self.note(Note::Released { path, parties });
            }
        }
        Ok(released)
    }
}
