//! The `contracts` layer: do callers and interfaces still agree after a merge?

use std::collections::{BTreeMap, BTreeSet};

use sameworld_contracts::codebase::Codebase;
use sameworld_contracts::diff::{self, Difference, Reach};
use sameworld_contracts::model::Language;
use sameworld_contracts::snapshot::{FILE_NAME, Snapshot};
use sameworld_contracts::users::{Breach, Site, Standing, contract_id};
use sameworld_core::Result;
use sameworld_core::resource::Resource;
use sameworld_core::text::{decode, shorten};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_repo::Revision;

use super::{Library, surface};

/// How far back a misfit is traced to the commit that changed its contract.
const SEARCHED_COMMITS: usize = 300;

/// One side of a merge.
pub struct Side<'a> {
    /// The tree that its uses were written in, and those uses.
    pub tree: &'a str,
    pub sites: &'a [Site],
    /// The commits of the other side, as git spells a range.
    pub others: &'a str,
    /// Whether a use that does not even fit its own side is traced back through `others` and before.
    pub is_incoming: bool,
}

/// The layer's findings, gathered side by side.
pub struct Examination<'a> {
    library: &'a Library,
    merged: &'a str,
    /// By contract and place, so that one line is reported once.
    findings: BTreeMap<(String, String), Finding>,
    unknown: BTreeSet<(String, String)>,
    has_looked: bool,
    history: BTreeMap<String, Vec<Revision>>,
}

impl<'a> Examination<'a> {
    pub fn new(library: &'a Library, merged: &'a str) -> Self {
        let (findings, unknown, history) = Default::default();
        Self { library, merged, findings, unknown, has_looked: false, history }
    }

    pub fn check_side(&mut self, side: &Side) -> Result<()> {
        let brought_in = self.library.changed_paths(side.tree, self.merged)?;
        if side.sites.is_empty() || (brought_in.is_empty() && !side.is_incoming) {
            return Ok(());
        }
        let (home, merged) = (self.library.tree(side.tree)?, self.library.tree(self.merged)?);
        let mut foreign = Difference::default();
        brought_in
            .iter()
            .try_for_each(|path| diff::compare_file(&home, &merged, path, Reach::All, &mut foreign))?;
        for site in side.sites {
            let place = format!("{}:{}", site.path, site.line());
            match site.judge(&home, &merged, &brought_in)? {
                Standing::Broken(breach) => {
                    let culprit = self.culprit(&breach, side.others, &merged, false)?;
                    self.report(&breach, culprit);
                }
                // A rebase hides that there were two sides, but not that the use fits an earlier form.
                Standing::Suspect(breach) if side.is_incoming => {
                    let tip = side.others.rsplit("..").next().unwrap_or_default();
                    self.culprit(&breach, tip, &merged, true)?
                        .into_iter()
                        .for_each(|culprit| self.report(&breach, Some(culprit)));
                }
                Standing::NotEstablished(why) => {
                    self.unknown.extend([(site.path.clone(), format!("{place}: {why}"))])
                }
                Standing::Suspect(_) | Standing::Fine => {}
            }
            let is_namesake = |change: &&diff::Change| {
                change.breaking
                    && change
                        .name
                        .rsplit_once(['.', ':'])
                        .is_some_and(|(_, method)| site.untraced_method() == Some(method))
            };
            if let Some(change) = foreign.changes.iter().find(is_namesake) {
                let why = format!(
                    "{place} calls a method of a value whose type is not written, and {} changed",
                    contract_id(&change.file, &change.name)
                );
                self.unknown.insert((site.path.clone(), why));
            }
        }
        Ok(())
    }

    /// Checks the files that the landing changes, which is from the tree `old` to the merged one.
    pub fn check_files(&mut self, old: &str, incoming: &str) -> Result<()> {
        let paths = self.library.changed_paths(old, self.merged)?;
        let listed = self.library.top_file(self.merged, FILE_NAME)?;
        let is_relisted = listed != self.library.top_file(old, FILE_NAME)?;
        if paths.is_empty() && !is_relisted {
            return Ok(());
        }
        let merged = self.library.tree(self.merged)?;
        let paths = surface::with_referring_schemas(&merged, &paths)?;
        for path in &paths {
            let schema = surface::schema(&merged, path)?;
            self.has_looked |= Language::of(path).is_some() || schema.is_some();
            let problems = match schema {
                Some(Ok(schema)) => schema.not_established(),
                Some(Err(error)) if self.reads_in(old, path)? && self.reads_in(incoming, path)? => {
                    let message =
                        format!("{path} can be read on each side, but not once they are merged: {error}");
                    self.refuse(
                        Resource::File(path.as_str().into()),
                        path,
                        message,
                        "merge the target into your branch, and mend the schema",
                    );
                    Vec::new()
                }
                Some(Err(error)) => vec![error.to_string()],
                None => merged.module(path)?.and_then(|module| module.problem.clone()).into_iter().collect(),
            };
            self.unknown
                .extend(problems.into_iter().map(|problem| (path.clone(), format!("{path}: {problem}"))));
        }
        match listed.map(|bytes| Snapshot::parse(&decode(FILE_NAME, &bytes)?)) {
            Some(Ok(snapshot)) => {
                self.check_snapshot(&snapshot, &merged, |path| is_relisted || paths.contains(path))?
            }
            Some(Err(error)) => self.refuse(
                Resource::File(FILE_NAME.into()),
                "",
                error.to_string(),
                "run `sameworld contract snapshot`, and commit the file",
            ),
            None => {}
        }
        Ok(())
    }

    /// `excused` are the contracts that somebody has vouched for, by id or by name.
    pub fn judgement(self, excused: &[&str]) -> Judgement {
        let is_excused = |subject: &str| {
            excused
                .iter()
                .any(|name| subject.strip_suffix(name).is_some_and(|rest| rest.ends_with([':', '#'])))
        };
        let (notes, findings): (Vec<Finding>, _) =
            self.findings.into_values().partition(|finding| is_excused(&finding.subject));
        if findings.is_empty() && !self.has_looked && self.unknown.is_empty() {
            return Judgement::not_established(Layer::Contracts);
        }
        let unknown = |(path, why)| {
            Finding::new(
                Code::NotEstablished,
                format!("file:{path}"),
                why,
                "let a compiler or the tests judge it",
            )
        };
        let notes = notes.into_iter().chain(self.unknown.into_iter().map(unknown)).collect();
        Judgement::checked(Layer::Contracts, findings, Decision::Repair).with_notes(notes)
    }

    fn reads_in(&self, tree: &str, path: &str) -> Result<bool> {
        Ok(surface::schema(&*self.library.tree(tree)?, path)?.is_none_or(|read| read.is_ok()))
    }

    /// A new contract departs from nothing, so only listed ones are compared.
    fn check_snapshot(
        &mut self,
        snapshot: &Snapshot,
        merged: &Codebase,
        is_touched: impl Fn(&String) -> bool,
    ) -> Result<()> {
        for (path, listed) in snapshot.0.iter().filter(|(path, _)| is_touched(path)) {
            let Ok(actual) = surface::signatures(merged, path)? else { continue };
            self.has_looked = true;
            for (name, promised) in
                listed.iter().filter(|(name, promised)| actual.get(*name) != Some(promised))
            {
                let now = actual
                    .get(name)
                    .map_or("it is gone".to_owned(), |signature| format!("it is {signature}"));
                let id = contract_id(path, name);
                let message = format!("{id} departs from {FILE_NAME}, which lists {promised}: {now}");
                self.refuse(
                    Resource::Contract(id),
                    "",
                    message,
                    "restore it, or run `sameworld contract snapshot` and commit the file with your change",
                );
            }
        }
        Ok(())
    }

    /// The newest commit in `range` that broke the contract. With `must_have_fit`, only one before which the use fitted.
    fn culprit(
        &mut self,
        breach: &Breach,
        range: &str,
        merged: &Codebase,
        must_have_fit: bool,
    ) -> Result<Option<Revision>> {
        if !self.history.contains_key(range) {
            self.history
                .insert(range.to_owned(), self.library.repository.revisions(range, SEARCHED_COMMITS)?);
        }
        let (path, name) = (&breach.contract_path, breach.contract_name.as_str());
        for revision in
            self.history.get(range).into_iter().flatten().filter(|revision| revision.path == *path)
        {
            let version = |hash: &Option<String>| {
                self.library.blob(hash.as_deref()).map(|text| merged.with_file(path, text))
            };
            let (before, mut difference) = (version(&revision.before)?, Difference::default());
            diff::compare_file(&before, &version(&revision.after)?, path, Reach::All, &mut difference)?;
            let is_it = |changed: &str| {
                name.is_empty()
                    || changed.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            let broke_it = difference.changes.iter().any(|change| change.breaking && is_it(&change.name));
            if broke_it && (!must_have_fit || breach.site.fits(&before)?) {
                return Ok(Some(revision.clone()));
            }
        }
        Ok(None)
    }

    fn report(&mut self, breach: &Breach, culprit: Option<Revision>) {
        let Breach { site, contract_path, contract_name, fault, signature } = breach;
        let (place, id) =
            (format!("{}:{}", site.path, site.line()), contract_id(contract_path, contract_name));
        let changer =
            culprit.as_ref().map_or("the other side".to_owned(), |Revision { commit, subject, .. }| {
                format!("commit {commit} ({})", shorten(subject, 60))
            });
        let message = format!(
            "`{}` at {place} does not fit {id}, which {changer} changed: {fault}",
            shorten(site.text(), 80)
        );
        let fix = match signature {
            Some(signature) => {
                format!("bring in the other side, and change {place} to fit {contract_name}: {signature}")
            }
            None => format!("bring in the other side, and change {place} to use what replaced it"),
        };
        let finding = Finding::new(Code::ContractBroken, Resource::Contract(id.clone()), message, fix);
        let by = culprit.and_then(|revision| revision.author.parse().ok());
        self.findings.entry((id, place)).or_insert(Finding { by, ..finding });
    }

    fn refuse(&mut self, subject: Resource, place: &str, message: String, fix: &str) {
        self.findings.insert(
            (subject.name().to_owned(), place.to_owned()),
            Finding::new(Code::ContractBroken, subject, message, fix),
        );
    }
}
