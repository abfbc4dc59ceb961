//! Finds the commit that broke a use, by undoing commits from the newest down until the use holds.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use sameworld_contracts::codebase::Codebase;
use sameworld_contracts::model::{Language, words};
use sameworld_contracts::users::{Lead, Site};
use sameworld_core::Result;
use sameworld_repo::Revision;

use super::Library;

const SEARCHED_COMMITS: usize = 300;

pub struct Search<'a> {
    library: &'a Library,
    merged: &'a str,
    history: BTreeMap<String, Vec<Revision>>,
    losses: Losses<'a>,
}

impl<'a> Search<'a> {
    pub fn new(library: &'a Library, merged: &'a str) -> Self {
        Self {
            library,
            merged,
            history: BTreeMap::new(),
            losses: Losses { library, by_change: BTreeMap::new() },
        }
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
            let (own, mut hashes) = (&of_one_file[0].path, merged.clone());
            // Tracing the sites shows which files can matter to them.
            let mut tried = vec![library.codebase(merged.clone())];
            let mut pending = of_one_file
                .iter()
                .map(|site| Ok((site.clone(), site.lead(&tried[0])?)))
                .collect::<Result<Vec<_>>>()?;
            for commit in revisions.chunk_by(|one, other| one.commit == other.commit) {
                commit.iter().for_each(|revision| set(&mut hashes, &revision.path, revision.before.as_ref()));
                let mut concerned = Vec::new();
                for (site, lead) in std::mem::take(&mut pending) {
                    let mut is_concerned = false;
                    for revision in commit {
                        is_concerned = is_concerned || self.losses.concern(revision, &lead, &tried)?;
                    }
                    if is_concerned { concerned.push(site) } else { pending.push((site, lead)) }
                }
                if concerned.is_empty() {
                    continue;
                }
                // The site's own file holds its imports, but may hold its contract too.
                let mut with_own = hashes.clone();
                set(&mut with_own, own, merged.get(own));
                let mut earlier = vec![library.codebase(with_own)];
                let is_own_older = hashes.get(own).is_some_and(|hash| merged.get(own) != Some(hash));
                earlier.extend(is_own_older.then(|| library.codebase(hashes.clone())));
                'sites: for site in concerned {
                    for code in &earlier {
                        if settles(&site, code, &commit[0])? {
                            continue 'sites;
                        }
                    }
                    let lead = site.lead(&earlier[0])?;
                    pending.push((site, lead));
                }
                tried.extend(earlier);
            }
            unsettled.extend(pending.into_iter().map(|(site, _)| site));
        }
        Ok(unsettled)
    }
}

/// The words of the lines that each change to a file removed. They are much cheaper to learn than its definitions.
struct Losses<'a> {
    library: &'a Library,
    by_change: BTreeMap<[Option<String>; 2], BTreeSet<String>>,
}

/// Stands for a lost `export *` or the like, which may have brought in any name.
const GLOB: &str = "*";

impl Losses<'_> {
    /// Whether undoing `revision` may change what `lead` leads to.
    fn concern(&mut self, revision: &Revision, lead: &Lead, tried: &[Codebase]) -> Result<bool> {
        let Revision { path, before, after, .. } = revision;
        let is_deleted = after.is_none() && Language::of(path).is_some();
        // The path of a package's root need not hold the name that imports it.
        let is_root = ["lib.rs", "index.ts", "index.js"].iter().any(|name| path.ends_with(name));
        if lead.path.as_ref() == Some(path)
            || (is_deleted && (is_root || words(path).any(|word| word == lead.name)))
        {
            return Ok(true);
        }
        let is_on_the_way = is_deleted || tried.iter().any(|code| code.has_parsed(path));
        if !is_on_the_way || lead.name.is_empty() {
            return Ok(false);
        }
        let lost = match self.by_change.entry([before.clone(), after.clone()]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(lost_words(
                &self.library.blob(before.as_deref())?,
                &self.library.blob(after.as_deref())?,
            )),
        };
        Ok(lost.contains(&lead.name) || lost.contains(GLOB))
    }
}

/// The words of the lines that `before` has and `after` lacks.
fn lost_words(before: &str, after: &str) -> BTreeSet<String> {
    let kept: HashSet<&str> = after.lines().collect();
    let lost = before.lines().filter(|line| !kept.contains(line));
    let is_glob = |line: &str| ["export *", "import *", "::*"].iter().any(|glob| line.contains(glob));
    lost.flat_map(|line| words(line).chain(is_glob(line).then_some(GLOB))).map(str::to_owned).collect()
}

fn set(hashes: &mut BTreeMap<String, String>, path: &str, hash: Option<&String>) {
    match hash {
        Some(hash) => hashes.insert(path.to_owned(), hash.clone()),
        None => hashes.remove(path),
    };
}
