//! Finds the commit that broke a use, by undoing commits from the newest down until the use holds.

use std::collections::BTreeMap;

use sameworld_contracts::codebase::Codebase;
use sameworld_contracts::model::Language;
use sameworld_contracts::users::Site;
use sameworld_core::Result;
use sameworld_repo::Revision;

use super::Library;

const SEARCHED_COMMITS: usize = 300;

pub struct Search<'a> {
    library: &'a Library,
    merged: &'a str,
    history: BTreeMap<String, Vec<Revision>>,
}

impl<'a> Search<'a> {
    pub fn new(library: &'a Library, merged: &'a str) -> Self {
        Self { library, merged, history: BTreeMap::new() }
    }

    /// Offers each of `sites` the merged tree without more and more of the commits in `range`, together with
    /// the last commit undone, until `settles` takes one. Returns the sites that it never took one for.
    pub fn undo_until(
        &mut self,
        range: &str,
        mut sites: Vec<Site>,
        mut settles: impl FnMut(&Site, &Codebase, &Revision) -> Result<bool>,
    ) -> Result<Vec<Site>> {
        if sites.is_empty() {
            return Ok(sites);
        }
        let library = self.library;
        if !self.history.contains_key(range) {
            self.history.insert(range.to_owned(), library.repository.revisions(range, SEARCHED_COMMITS)?);
        }
        let revisions = self.history.get(range).map_or(&[][..], Vec::as_slice);
        let (merged, mut unsettled) = (library.repository.files(self.merged)?, Vec::new());
        sites.sort_by(|one, other| one.path.cmp(&other.path));
        for of_one_file in sites.chunk_by(|one, other| one.path == other.path) {
            let (mut pending, mut hashes) = (of_one_file.to_vec(), merged.clone());
            let own = &of_one_file[0].path;
            // Tracing the sites shows which files can matter to them.
            let mut tried = vec![library.codebase(merged.clone())];
            pending.iter().try_for_each(|site| site.fits(&tried[0]).map(drop))?;
            for commit in revisions.chunk_by(|one, other| one.commit == other.commit) {
                commit.iter().for_each(|revision| set(&mut hashes, &revision.path, revision.before.as_ref()));
                let matters = |Revision { path, after, .. }: &Revision| {
                    let is_akin = Language::of(path)
                        .zip(Language::of(own))
                        .is_some_and(|(one, other)| one.mixes_with(other));
                    (is_akin && after.is_none()) || tried.iter().any(|code| code.has_parsed(path))
                };
                if pending.is_empty() || !commit.iter().any(matters) {
                    continue;
                }
                // The site's own file holds its imports, but may hold its contract too.
                let mut with_own = hashes.clone();
                set(&mut with_own, own, merged.get(own));
                tried = vec![library.codebase(with_own)];
                tried.extend(
                    hashes
                        .get(own)
                        .filter(|hash| merged.get(own) != Some(hash))
                        .map(|_| library.codebase(hashes.clone())),
                );
                for code in &tried {
                    for site in std::mem::take(&mut pending) {
                        if !settles(&site, code, &commit[0])? {
                            pending.push(site);
                        }
                    }
                }
            }
            unsettled.extend(pending);
        }
        Ok(unsettled)
    }
}

fn set(hashes: &mut BTreeMap<String, String>, path: &str, hash: Option<&String>) {
    match hash {
        Some(hash) => hashes.insert(path.to_owned(), hash.clone()),
        None => hashes.remove(path),
    };
}
