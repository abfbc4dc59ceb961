//! The `contracts` layer: do callers and interfaces still agree after a merge?

use std::collections::{BTreeMap, BTreeSet};

use sameworld_contracts::at_risk::{self, AtRisk};
use sameworld_contracts::diff::{self, Change, ChangeKind, Difference, Reach};
use sameworld_contracts::snapshot::{FILE_NAME, Snapshot, promises_nothing};
use sameworld_contracts::users::{Breach, Site, Standing, contract_id};
use sameworld_core::collections::{Gather, Sort};
use sameworld_core::files::FileChange;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use sameworld_core::resource::Resource;
use sameworld_core::text::{decode, list, shorten};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_core::{Result, limits};
use sameworld_flaws::{Cause, Flaw, Flaws, Place};
use sameworld_git::{Join, Revision};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::languages::is_unread_source;

use super::culprit::{SEARCHED_COMMITS, Search};
use super::markers::{MARKER_BYTES, added_markers, is_vouched_for};
use super::merges::{Blame, SEARCHED_JOINS, Sides};
use super::{ContractCache, is_source, surface};

/// In place of a line, in the key of a file's finding.
const MARKERS: &str = "markers";

/// One side of a merge.
pub struct Side<'a> {
    /// The tree that its uses were written in, and those uses.
    pub tree: &'a TreeId,
    pub sites: &'a [Site],
    /// The commits of the other side, as git spells a range.
    pub others: &'a str,
    /// Whether a use that does not even fit its own side is traced back through `others` and before.
    pub is_incoming: bool,
}

/// The layer's findings, gathered side by side.
pub struct Examination<'a> {
    cache: &'a ContractCache,
    merged: &'a TreeId,
    /// By contract and place, so that one line is reported once.
    findings: BTreeMap<(String, String), Finding>,
    unknown: BTreeSet<(String, String)>,
    has_looked: bool,
    search: Search<'a>,
    /// The commits of the branch that lands, as git spells a range.
    own_commits: Option<&'a str>,
    /// The branch already holds all of its target.
    is_up_to_date: bool,
    /// New uses that do not fit, and that no commit was found to have broken.
    suspects: Vec<Site>,
    broken_files: BTreeSet<String>,
}

impl<'a> Examination<'a> {
    pub fn new(cache: &'a ContractCache, merged: &'a TreeId) -> Self {
        let (findings, unknown, has_looked, own_commits, is_up_to_date, suspects, broken_files) =
            Default::default();
        let search = Search::new(cache, merged);
        Self {
            cache,
            merged,
            findings,
            unknown,
            has_looked,
            search,
            own_commits,
            is_up_to_date,
            suspects,
            broken_files,
        }
    }

    pub(crate) fn of_branch(self, own_commits: &'a str, is_up_to_date: bool) -> Self {
        Self { own_commits: Some(own_commits), is_up_to_date, ..self }
    }

    /// Checks the uses in the target's tree `old` that the landing leaves in place. `recent` are checked
    /// whatever they name.
    pub(crate) fn check_existing(&mut self, old: &TreeId, mut recent: Vec<Site>) -> Result<()> {
        let paths = self.cache.changed_paths(old, self.merged)?;
        if !paths.iter().any(|path| is_source(path)) {
            return Ok(());
        }
        let (before, merged) = (self.cache.tree(old)?, self.cache.tree(self.merged)?);
        let AtRisk { sites, unread } = at_risk::uses(&before, &merged, &paths)?;
        for (path, why) in unread {
            let why = format!("{path} names something that changed, and is not checked: {why}");
            self.unknown.insert((path, why));
        }
        recent.extend(sites);
        let others = self.own_commits.unwrap_or_default();
        self.check_side(&Side { tree: old, sites: &recent, others, is_incoming: false })
    }

    pub fn check_side(&mut self, side: &Side) -> Result<()> {
        let brought_in = self.cache.changed_paths(side.tree, self.merged)?;
        if side.sites.is_empty() || (brought_in.is_empty() && !side.is_incoming) {
            return Ok(());
        }
        let (home, merged) = (self.cache.tree(side.tree)?, self.cache.tree(self.merged)?);
        let mut foreign = Difference::default();
        for path in &brought_in {
            diff::compare_file(&home, &merged, path, Reach::All, &mut foreign)?;
        }
        let mut broken_members = BTreeMap::new();
        for Change { file, name, kind, .. } in foreign.changes.iter().filter(|change| change.breaking) {
            if *kind != ChangeKind::Added && !promises_nothing(file) {
                let member = name.rsplit_once(['.', ':']).map(|(_, member)| member.to_owned());
                broken_members.extend(member.map(|member| (member, contract_id(file, name))));
            }
        }
        let (mut breaches, mut suspects) = (Vec::new(), Vec::new());
        for site in side.sites {
            match site.judge(&home, &merged, &brought_in)? {
                Standing::Broken(breach) => breaches.push(breach),
                Standing::Suspect(site) if side.is_incoming => suspects.push(site),
                Standing::NotEstablished(why) => self.note(site, &why),
                Standing::Untraced(member) => {
                    if let Some(id) = broken_members.get(&member) {
                        let why = format!("it uses a value whose type is not written, and {id} changed");
                        self.note(site, &why);
                    }
                }
                Standing::TooFar if foreign.breaking => {
                    self.note(site, "it leads through too many imports to follow, and a contract changed")
                }
                Standing::Suspect(_) | Standing::TooFar | Standing::Fine => {}
            }
        }
        self.blame(breaches, &home, side.others)?;
        // A rebase hides that there were two sides, but not that the use fits an earlier form.
        let ranges = Vec::from_iter(side.others.rsplit("..").next().into_iter().chain(self.own_commits));
        for range in &ranges {
            suspects = self.trace_back(suspects, &merged, range)?;
        }
        self.note_untraced(&suspects, &merged, &ranges)?;
        self.suspects.append(&mut suspects);
        Ok(())
    }

    /// A use that plainly does not fit may have fitted before the commits that were searched.
    fn note_untraced(&mut self, suspects: &[Site], merged: &Codebase, ranges: &[&str]) -> Result<()> {
        let mut misfits = Vec::new();
        for site in suspects {
            misfits.extend(site.fault(merged)?.map(|fault| (site, fault)));
        }
        for range in ranges.iter().filter(|_| !misfits.is_empty()) {
            if self.search.stops_short(range)? {
                for (site, fault) in &misfits {
                    let why = format!("{fault}, and only the last {SEARCHED_COMMITS} commits were searched");
                    self.note(site, &why);
                }
                break;
            }
        }
        Ok(())
    }

    /// Checks the files that the landing changes, which is from the tree `old` to the merged one.
    pub fn check_files(&mut self, old: &TreeId, incoming: &TreeId) -> Result<()> {
        let paths = self.cache.changed_paths(old, self.merged)?;
        let listed = self.cache.top_file(self.merged, FILE_NAME)?;
        let is_relisted = listed != self.cache.top_file(old, FILE_NAME)?;
        if paths.is_empty() && !is_relisted {
            return Ok(());
        }
        let merged = self.cache.tree(self.merged)?;
        let paths = surface::with_referring_schemas(&merged, &paths)?;
        for path in &paths {
            let schema = surface::schema(&merged, path)?;
            self.has_looked |= is_source(path) || schema.is_some();
            let problems = match schema {
                Some(Ok(schema)) => schema.not_established(),
                Some(Err(error)) if self.reads_in(old, path)? && self.reads_in(incoming, path)? => {
                    let message =
                        format!("{path} can be read on each side, but not once they are merged: {error}");
                    let fix = "merge the target into your branch, and mend the schema";
                    self.refuse(Resource::File(path.as_str().into()), path, message, fix);
                    Vec::new()
                }
                Some(Err(error)) => vec![error.to_string()],
                None => merged.module(path)?.and_then(|module| module.problem.clone()).into_iter().collect(),
            };
            problems.iter().for_each(|problem| self.note_file(path, problem));
        }
        match listed.map(|bytes| Snapshot::parse(&decode(FILE_NAME, &bytes)?)) {
            Some(Ok(snapshot)) => self.check_snapshot(&snapshot, old, &paths, is_relisted)?,
            Some(Err(error)) => {
                let fix = "run `sameworld contract snapshot`, and commit the file";
                self.refuse(Resource::File(FILE_NAME.into()), "", error.to_string(), fix)
            }
            None => {}
        }
        Ok(())
    }

    /// Refuses the conflict markers that `changes` add, and notes the source code in them that cannot be read.
    pub fn check_text(&mut self, changes: &[FileChange]) -> Result<()> {
        let (findings, unsearched) = added_markers(&mut self.cache.blobs.borrow_mut(), changes)?;
        for finding in findings {
            self.findings.insert((finding.subject.clone(), MARKERS.to_owned()), finding);
        }
        for path in unsearched {
            self.note_file(
                path.as_str(),
                &format!("only {} MiB were searched for markers", MARKER_BYTES >> 20),
            );
        }
        let unread =
            Vec::from_iter(changes.iter().map(|it| it.path.as_str()).filter(|it| is_unread_source(it)));
        if let Some(first) = unread.first() {
            let why = format!("contracts are not read from the language of {}", list(&unread, 3));
            self.unknown.insert((first.to_string(), why));
        }
        Ok(())
    }

    /// Refuses what the merged tree, which `commit` has, has wrong and neither of `sides` had. The same goes for each
    /// of `joins`, which put two sides together earlier.
    pub(crate) fn check_merge(
        &mut self,
        commit: &CommitId,
        sides: &Sides,
        joins: &[Join],
        numbered: &Scope,
    ) -> Result<()> {
        let (cache, first_step) = (self.cache, self.first_step());
        let mut blame = Blame { repository: &cache.repository, merged: commit, first_step, described: 0 };
        let Flaws { found, unread } = cache.flaws(sides, self.merged, numbered)?;
        unread.iter().for_each(|(path, why)| self.note_file(path, why));
        self.report_flaws(&mut blame, &found, sides, None)?;
        for join in joins.iter().take(SEARCHED_JOINS) {
            let Some(sides) = Sides::of(&cache.repository, &join.sides)? else { continue };
            self.trace_to_join(join, &sides)?;
            let found = cache.surviving_flaws(&sides, join, self.merged, numbered)?;
            self.report_flaws(&mut blame, &found, &sides, Some(&join.result))?;
        }
        if joins.len() > SEARCHED_JOINS {
            let why = format!("only the branch's newest {SEARCHED_JOINS} merges were looked at");
            self.unknown.insert((".".to_owned(), why));
        }
        Ok(())
    }

    fn report_flaws(
        &mut self,
        blame: &mut Blame,
        flaws: &[Flaw],
        sides: &Sides,
        join: Option<&CommitId>,
    ) -> Result<()> {
        for flaw in flaws {
            let key = (flaw.fault.clone(), flaw.places.last().map(Place::to_string).unwrap_or_default());
            // A broken contract in that file is most likely the same fault, and says more.
            let is_told = matches!(flaw.cause, Cause::Removal { .. })
                && flaw.places.iter().any(|place| self.broken_files.contains(&place.path));
            let has_markers = |place: &Place| {
                self.findings.contains_key(&(format!("file:{}", place.path), MARKERS.to_owned()))
            };
            if !is_told && !flaw.places.iter().any(has_markers) && !self.findings.contains_key(&key) {
                self.findings.insert(key, blame.finding(flaw, sides, join)?);
            }
        }
        Ok(())
    }

    /// Reports the uses that fitted a side of a merge commit, which no other commit broke.
    fn trace_to_join(&mut self, join: &Join, sides: &Sides) -> Result<()> {
        for tree in sides.trees.iter().filter(|_| !self.suspects.is_empty()).collect::<Vec<_>>() {
            let (side, merged) = (self.cache.tree(tree)?, self.cache.tree(self.merged)?);
            for site in std::mem::take(&mut self.suspects) {
                let earlier = side.with_file_of(&merged, &site.path);
                match site.fits(&earlier)?.then(|| site.judge_between(&earlier, &merged)).transpose()? {
                    Some(Standing::Broken(breach)) => {
                        self.report_as(&breach, &format!("the merge {}", join.result), None)
                    }
                    _ => self.suspects.push(site),
                }
            }
        }
        Ok(())
    }

    fn first_step(&self) -> &'static str {
        if self.is_up_to_date { "" } else { "bring in the other side, and " }
    }

    /// A trailer in `messages` makes a note of the finding that it vouches for.
    pub fn judgement(self, messages: &str) -> Judgement {
        let (mut notes, findings): (Vec<Finding>, _) =
            self.findings.into_values().partition(|finding| is_vouched_for(finding, messages));
        if findings.is_empty() && !self.has_looked && self.unknown.is_empty() {
            return Judgement::not_established(Layer::Contracts);
        }
        for (path, why) in self.unknown {
            let fix = "let a compiler or the tests judge it";
            notes.push(Finding::new(Code::NotEstablished, format!("file:{path}"), why, fix));
        }
        Judgement::checked(Layer::Contracts, findings, Decision::Repair).with_notes(notes)
    }

    fn reads_in(&self, tree: &TreeId, path: &str) -> Result<bool> {
        Ok(surface::schema(&*self.cache.tree(tree)?, path)?.is_none_or(|read| read.is_ok()))
    }

    /// A new contract departs from nothing, so only listed ones are compared: those of `paths`, and those
    /// that moved there from another file.
    fn check_snapshot(
        &mut self,
        snapshot: &Snapshot,
        old: &TreeId,
        paths: &[String],
        is_relisted: bool,
    ) -> Result<()> {
        let (old, merged) = (self.cache.tree(old)?, self.cache.tree(self.merged)?);
        let (paths, mut touched) = (paths.iter().gather::<BTreeSet<_>>(), BTreeSet::new());
        for path in &paths {
            touched.extend(old.module_or_empty(path)?.definitions.keys().cloned());
        }
        for (path, listed) in &snapshot.0 {
            let is_touched = |name: &String| is_relisted || paths.contains(path) || touched.contains(name);
            if !listed.keys().any(is_touched) {
                continue;
            }
            let actual = match surface::signatures(&merged, path)? {
                Ok(actual) => actual,
                Err(problem) => {
                    self.note_file(path, &problem);
                    continue;
                }
            };
            self.has_looked = true;
            for (name, promised) in listed.iter().filter(|(name, _)| is_touched(name)) {
                if actual.get(name) == Some(promised) {
                    continue;
                }
                let moved = diff::reachable_signature(&merged, path, name)?;
                if moved.as_ref() == Some(promised) {
                    continue;
                }
                let now = moved.as_ref().or(actual.get(name)).map_or("gone", String::as_str);
                let id = contract_id(path, name);
                let message = format!("{id} departs from {FILE_NAME}, which lists {promised}: it is {now}");
                let fix =
                    "restore it, or run `sameworld contract snapshot` and commit the file with your change";
                self.refuse(Resource::Contract(id), "", message, fix);
            }
        }
        Ok(())
    }

    /// Reports each breach with the commit in `range` that caused it.
    fn blame(&mut self, breaches: Vec<Breach>, home: &Codebase, range: &str) -> Result<()> {
        // More than these are not shown.
        let sites =
            breaches.iter().take(limits::FINDINGS_PER_LAYER).map(|breach| breach.site.clone()).collect();
        let key = |site: &Site| (site.path.clone(), site.line(), site.text().to_owned());
        let mut culprits = BTreeMap::new();
        self.search.undo_until(range, sites, |site, earlier, commit| {
            let held =
                site.fits(earlier)? && !matches!(site.judge_between(home, earlier)?, Standing::Broken(_));
            culprits.extend(held.then(|| (key(site), commit.clone())));
            Ok(held)
        })?;
        breaches.iter().for_each(|breach| self.report(breach, culprits.get(&key(&breach.site)).cloned()));
        Ok(())
    }

    /// Reports those of `suspects` that fitted before a commit in `range`, and returns the others.
    fn trace_back(&mut self, suspects: Vec<Site>, merged: &Codebase, range: &str) -> Result<Vec<Site>> {
        let mut found = Vec::new();
        let others = self.search.undo_until(range, suspects, |site, earlier, commit| {
            let fitted = site.fits(earlier)?;
            if fitted {
                found.push((site.clone(), site.judge_between(earlier, merged)?, commit.clone()));
            }
            Ok(fitted)
        })?;
        found.sort_with(|one, other| one.0.path.cmp(&other.0.path));
        for (site, standing, commit) in found {
            match standing {
                Standing::Broken(breach) => self.report(&breach, Some(commit)),
                Standing::NotEstablished(why) => self.note(&site, &why),
                _ => {}
            }
        }
        Ok(others)
    }

    fn note_file(&mut self, path: &str, problem: &str) {
        self.unknown.insert((path.to_owned(), format!("{path}: {problem}")));
    }

    fn note(&mut self, site: &Site, why: &str) {
        self.unknown.insert((site.path.clone(), format!("{}: {why}", site.place())));
    }

    fn report(&mut self, breach: &Breach, culprit: Option<Revision>) {
        let changer = match &culprit {
            Some(Revision { commit, subject, .. }) => format!("commit {commit} ({})", shorten(subject, 60)),
            None => "the other side".to_owned(),
        };
        self.report_as(breach, &changer, culprit.and_then(|revision| revision.author.parse().ok()));
    }

    fn report_as(&mut self, breach: &Breach, changer: &str, by: Option<AgentId>) {
        let Breach { site, contract_path, contract_name, fault, signature } = breach;
        let (place, id) = (site.place(), contract_id(contract_path, contract_name));
        let used = shorten(site.text(), 80);
        let message = format!("`{used}` at {place} does not fit {id}, which {changer} changed: {fault}");
        let first = self.first_step();
        let fix = match signature {
            Some(signature) => format!("{first}change {place} to fit {contract_name}: {signature}"),
            None => format!("{first}change {place} to use what replaced it"),
        };
        let finding = Finding::new(Code::ContractBroken, Resource::Contract(id.clone()), message, fix);
        self.broken_files.insert(site.path.clone());
        self.findings.entry((id, place)).or_insert(Finding { by, ..finding });
    }

    fn refuse(&mut self, subject: Resource, place: &str, message: String, fix: &str) {
        let key = (subject.name().to_owned(), place.to_owned());
        self.findings.insert(key, Finding::new(Code::ContractBroken, subject, message, fix));
    }
}
