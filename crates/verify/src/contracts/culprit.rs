//! Finds the commit that broke a use, by undoing commits from the newest down until the use holds.

use std::cell::OnceCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use sameworld_contracts::users::{Lead, Site};
use sameworld_core::Result;
use sameworld_core::collections::Sort;
use sameworld_core::ids::{BlobId, TreeId};
use sameworld_git::{Git, Revision};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::languages;
use sameworld_syntax::model::words;

use super::ContractCache;

pub const SEARCHED_COMMITS: usize = 300;

/// A search through the history of a merged tree, which keeps what it has read for the next range.
pub struct Search<'a> {
    cache: &'a ContractCache,
    merged: &'a TreeId,
    history: BTreeMap<String, Vec<Revision>>,
    losses: Losses<'a>,
}

impl<'a> Search<'a> {
    pub fn new(cache: &'a ContractCache, merged: &'a TreeId) -> Self {
        Self { cache, merged, history: BTreeMap::new(), losses: Losses { cache, by_change: BTreeMap::new() } }
    }

    /// Whether `range` has more commits than are searched.
    pub fn stops_short(&self, range: &str) -> Result<bool> {
        let skip = format!("--skip={SEARCHED_COMMITS}");
        let git = Git::new(self.cache.repository.git_dir());
        Ok(!git.args(["rev-list", "--no-merges", &skip, "--max-count=1", range, "--"]).text()?.is_empty())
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
        let cache = self.cache;
        if !self.history.contains_key(range) {
            self.history.insert(range.to_owned(), cache.repository.revisions(range, SEARCHED_COMMITS)?);
        }
        let revisions = self.history.get(range).map_or(&[][..], Vec::as_slice);
        let (merged, newest) = (cache.repository.files(self.merged)?, cache.tree(self.merged)?);
        sites.sort_with(|one, other| one.path.cmp(&other.path));
        let mut files = Vec::new();
        for of_one_file in sites.chunk_by(|one, other| one.path == other.path) {
            let mut file = Unsettled { path: of_one_file[0].path.clone(), ..Unsettled::default() };
            // A code base of its own, so that tracing its sites shows which files can matter to them.
            let code = newest.with_file_of(&newest, &file.path);
            for site in of_one_file {
                file.sites.push((site.clone(), site.lead(&code)?));
            }
            file.on_the_way.extend(code.parsed());
            files.push(file);
        }
        let mut hashes = merged.clone();
        for commit in revisions.chunk_by(|one, other| one.commit == other.commit) {
            if files.is_empty() {
                break;
            }
            for Revision { path, before, .. } in commit {
                match before {
                    Some(hash) => hashes.insert(path.clone(), hash.clone()),
                    None => hashes.remove(path),
                };
            }
            let (undone, older) = (Undone::new(commit, &mut self.losses)?, OnceCell::new());
            for file in &mut files {
                let concerned = file.take_concerned(&undone, &mut self.losses)?;
                if concerned.is_empty() {
                    continue;
                }
                let (own, older) = (&file.path, older.get_or_init(|| cache.codebase(hashes.clone())));
                // The site's own file holds its imports, but may hold its contract too.
                let mut earlier = vec![older.with_file_of(&newest, own)];
                let is_own_older = hashes.get(own).is_some_and(|hash| merged.get(own) != Some(hash));
                earlier.extend(is_own_older.then(|| older.with_file_of(older, own)));
                'sites: for site in concerned {
                    for code in &earlier {
                        if settles(&site, code, &commit[0])? {
                            continue 'sites;
                        }
                    }
                    let lead = site.lead(&earlier[0])?;
                    file.sites.push((site, lead));
                }
                file.on_the_way.extend(earlier.iter().flat_map(Codebase::parsed));
            }
            files.retain(|file| !file.sites.is_empty());
        }
        Ok(files.into_iter().flat_map(|file| file.sites).map(|(site, _)| site).collect())
    }
}

/// The sites of one file for which the search goes on.
#[derive(Default)]
struct Unsettled {
    path: String,
    sites: Vec<(Site, Lead)>,
    /// The files that were parsed to trace them, in any tree so far.
    on_the_way: BTreeSet<String>,
}

impl Unsettled {
    /// Takes out the sites that may lead elsewhere once the commit is undone.
    fn take_concerned(&mut self, undone: &Undone, losses: &mut Losses) -> Result<Vec<Site>> {
        let on_the_way: Vec<_> =
            self.on_the_way.iter().filter_map(|path| undone.by_path.get(path.as_str())).collect();
        let mut concerned = Vec::new();
        for (site, lead) in std::mem::take(&mut self.sites) {
            let mut is_concerned = undone.surely_concerns(&lead);
            for revision in &on_the_way {
                is_concerned = is_concerned || may_name(losses.of(revision)?, &lead);
            }
            if is_concerned { concerned.push(site) } else { self.sites.push((site, lead)) }
        }
        Ok(concerned)
    }
}

/// One commit, arranged so that no site has to look at all of its files.
#[derive(Default)]
struct Undone<'a> {
    by_path: BTreeMap<&'a str, &'a Revision>,
    /// The path of a package's root need not hold the name that imports it.
    deleted_a_root: bool,
    words_of_deleted_paths: BTreeSet<&'a str>,
    words_of_deleted_files: BTreeSet<String>,
}

impl<'a> Undone<'a> {
    fn new(commit: &'a [Revision], losses: &mut Losses) -> Result<Self> {
        let mut undone = Self::default();
        for revision @ Revision { path, after, .. } in commit {
            undone.by_path.insert(path, revision);
            if after.is_none() && languages::of(path).is_some() {
                undone.deleted_a_root |= languages::is_package_root(path);
                undone.words_of_deleted_paths.extend(words(path));
                undone.words_of_deleted_files.extend(losses.of(revision)?.iter().cloned());
            }
        }
        Ok(undone)
    }

    /// Whichever files lie on the way to it.
    fn surely_concerns(&self, lead: &Lead) -> bool {
        lead.path.as_deref().is_some_and(|path| self.by_path.contains_key(path))
            || self.deleted_a_root
            || self.words_of_deleted_paths.contains(lead.name.as_str())
            || may_name(&self.words_of_deleted_files, lead)
    }
}

/// The words of the lines that each change to a file removed. They are much cheaper to learn than its definitions.
struct Losses<'a> {
    cache: &'a ContractCache,
    by_change: BTreeMap<[Option<BlobId>; 2], BTreeSet<String>>,
}

/// Stands for a lost `export *` or the like, which may have brought in any name.
const GLOB: &str = "*";

impl Losses<'_> {
    fn of(&mut self, Revision { before, after, .. }: &Revision) -> Result<&BTreeSet<String>> {
        Ok(match self.by_change.entry([before.clone(), after.clone()]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let [before, after] = [before, after].map(|hash| self.cache.blob(hash.as_ref()));
                place.insert(lost_words(&before?, &after?))
            }
        })
    }
}

fn may_name(lost: &BTreeSet<String>, lead: &Lead) -> bool {
    !lead.name.is_empty() && (lost.contains(&lead.name) || lost.contains(GLOB))
}

/// The words of the lines that `before` has and `after` lacks.
fn lost_words(before: &str, after: &str) -> BTreeSet<String> {
    let kept: HashSet<&str> = after.lines().collect();
    let lost = before.lines().filter(|line| !kept.contains(line));
    let is_glob = |line: &str| ["export *", "import *", "::*"].iter().any(|glob| line.contains(glob));
    lost.flat_map(|line| words(line).chain(is_glob(line).then_some(GLOB))).map(str::to_owned).collect()
}
