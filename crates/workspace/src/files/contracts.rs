//! Does an edit use a definition in a form that another has changed since the agent read it?
//!
//! Only the files in the view, and those that mark a package above them, are looked at. So the cost does not
//! grow with the repository, and nothing is parsed unless the edit names a definition that was broken.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sameworld_contracts::diff::{Difference, Reach, compare_file};
use sameworld_contracts::users::{Breach, Site, Standing, contract_id};
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::resource::Resource;
use sameworld_core::text::{list, shorten};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{FileView, Party};
use sameworld_core::{Result, limits};
use sameworld_ownership::edit::added_text;
use sameworld_ownership::text::{Text, hunks};
use sameworld_syntax::codebase::{Cache, Codebase};
use sameworld_syntax::files::{Files, Paths, Texts, onward};
use sameworld_syntax::languages::package_files;
use sameworld_syntax::model::Module;
use sameworld_verify::contracts::is_source;
use serde::de::IgnoredAny;

use super::ObservedFile;
use crate::lookups::Lookups;
use crate::transaction::WorkspaceTxn;
use crate::versions;

fn source(text: &Text) -> Option<String> {
    text.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

fn cache() -> Rc<dyn Cache> {
    Rc::new(RefCell::new(BTreeMap::<String, Rc<Module>>::new()))
}

fn alone(path: &RepoPath, text: &Text) -> Codebase {
    Codebase::new(Rc::new(Texts::from_iter(source(text).map(|it| (path.to_string(), it)))), cache())
}

/// False for a file in a language that is not known.
pub fn parses(path: &RepoPath, text: &Text) -> bool {
    if path.as_str().ends_with(".json") {
        return text.bytes().is_some_and(|bytes| serde_json::from_slice::<IgnoredAny>(bytes).is_ok());
    }
    alone(path, text).module(path.as_str()).is_ok_and(|module| module.is_some_and(|it| it.problem.is_none()))
}

/// The words by which code would use the definitions that differ between two versions of a file.
pub fn broken(lookups: Lookups, path: &RepoPath, old: &Text, new: &Text) -> Result<Vec<String>> {
    if !is_source(path.as_str()) || old.is_opaque() || new.is_opaque() {
        return Ok(Vec::new());
    }
    lookups.ask(("broken", path, &old.version, &new.version), |_| broken_words(path, old, new))
}

fn broken_words(path: &RepoPath, old: &Text, new: &Text) -> Result<Vec<String>> {
    let mut difference = Difference::default();
    compare_file(&alone(path, old), &alone(path, new), path.as_str(), Reach::All, &mut difference)?;
    let names = difference.changes.iter().filter(|change| change.breaking).map(|change| &change.name);
    let words: BTreeSet<&str> =
        names.flat_map(|name| name.split(['.', ':'])).filter(|word| !word.is_empty()).gather();
    Ok(words.into_iter().map(str::to_owned).collect())
}

/// Files on disk, of which some are taken to hold other text.
struct Overlay {
    top: PathBuf,
    paths: BTreeSet<String>,
    texts: BTreeMap<String, String>,
}

impl Files for Overlay {
    fn paths_from(&self, first: &str) -> Paths<'_> {
        Box::new(self.paths.range::<str, _>(onward(first)))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        let on_disk = || source(&versions::read(&self.top.join(path)));
        Ok(self.paths.contains(path).then(|| self.texts.get(path).cloned().or_else(on_disk)).flatten())
    }
}

/// By contract, the first use that the change of `own` adds, which fits the `believed` texts and not those on disk.
fn breaches(
    top: &Path,
    paths: &BTreeSet<String>,
    own: &str,
    [before, after]: [&Text; 2],
    believed: BTreeMap<String, Text>,
) -> Result<BTreeMap<String, Breach>> {
    let cache = cache();
    let code = |texts: BTreeMap<String, Text>| {
        let is_there = |path: &&String| texts.get(*path).is_none_or(Text::exists);
        let paths = paths.iter().chain(texts.keys()).filter(is_there).cloned().gather();
        let texts = texts.iter().filter_map(|(path, text)| Some((path.clone(), source(text)?))).gather();
        Codebase::new(Rc::new(Overlay { top: top.to_owned(), paths, texts }), Rc::clone(&cache))
    };
    let [before, merged] = [before, after].map(|text| code([(own.to_owned(), text.clone())].into()));
    let (home, mut breaches) = (code(believed), BTreeMap::new());
    for site in Site::added(&before, &merged, &[own.to_owned()])? {
        if let Standing::Broken(breach) = site.judge(&home, &merged, &[])? {
            breaches.entry(contract_id(&breach.contract_path, &breach.contract_name)).or_insert(breach);
        }
    }
    Ok(breaches)
}

/// Who reads a finding. Only the agent may see the lines of any file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    Agent,
    Log,
}

impl WorkspaceTxn<'_, '_> {
    /// The misfits that a command has just written. It cannot be refused any more, so the agent is told.
    pub(crate) fn shell_broken_uses(&mut self) -> Result<Vec<String>> {
        let mut rewritten = std::mem::take(&mut self.rewritten);
        rewritten.retain(|(path, _)| is_source(path.as_str()));
        let drifted = if rewritten.is_empty() { Vec::new() } else { self.drifted()? };
        let mut findings = Vec::new();
        for (path, before) in rewritten.iter().filter(|_| !drifted.is_empty()) {
            let (observed, before) = (self.look(path)?, self.checkout.versions.load(before));
            findings.extend(self.broken_uses(
                &observed,
                &before,
                &observed.text,
                &drifted,
                Audience::Agent,
            )?);
        }
        Ok(findings.iter().map(|it| format!("{}: {}\nnext: {}", it.code, it.message, it.fix)).collect())
    }

    /// The uses that a change adds, which fit what the agent read and do not fit what is there.
    pub(super) fn broken_uses(
        &mut self,
        observed: &ObservedFile,
        before: &Text,
        after: &Text,
        drifted: &[(RepoPath, FileView)],
        audience: Audience,
    ) -> Result<Vec<Finding>> {
        let broken =
            |sight: &FileView| sight.drift.iter().flat_map(|drift| drift.broken.clone()).collect::<Vec<_>>();
        if !is_source(observed.path.as_str()) || drifted.iter().all(|(_, sight)| broken(sight).is_empty()) {
            return Ok(Vec::new());
        }
        let added = added_text(after, hunks(before, after).into_iter().map(|hunk| hunk.new));
        let words: BTreeSet<&str> = added.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let is_used = |(_, sight): &&(RepoPath, FileView)| {
            broken(sight).iter().any(|name| words.contains(name.as_str()))
        };
        let suspects: Vec<_> = drifted.iter().filter(is_used).collect();
        if suspects.is_empty() {
            return Ok(Vec::new());
        }

        let own = observed.path.to_string();
        let mut believed: BTreeMap<String, Text> = suspects
            .iter()
            .map(|(path, sight)| (path.to_string(), self.checkout.versions.load(&sight.version)))
            .gather();
        let meant =
            self.own_seen_text(observed)?.map(|seen_text| seen_text.after_change(&observed.text, after).text);
        believed.insert(own.clone(), meant.unwrap_or_else(|| after.clone()));
        let paths = self.surroundings(&observed.path)?;
        let versions =
            Vec::from_iter(believed.values().chain([before, after]).map(|text| text.version.clone()));
        let stamps =
            Vec::from_iter(paths.iter().map(|path| versions::stamp(&self.checkout.tree.top.join(path))));
        let breaches = self.lookups.ask(("breaches", &own, &paths, versions, stamps), |tree| {
            breaches(&tree.top, &paths, &own, [before, after], believed).map(Rc::new)
        })?;
        let findings =
            breaches.iter().map(|(id, it)| self.broken_use(&observed.path, id.clone(), it, audience));
        findings.collect()
    }

    /// The source files in the view that exist, and what marks a package in the folders above them.
    fn surroundings(&mut self, own: &RepoPath) -> Result<BTreeSet<String>> {
        let viewed = self.view()?.into_iter().map(|(path, _)| path.to_string());
        let mut paths: BTreeSet<String> =
            viewed.chain([own.to_string()]).filter(|path| is_source(path)).gather();
        let folders_of = |path: &String| {
            path.match_indices('/').map(|(end, _)| path[..=end].to_owned()).collect::<Vec<_>>()
        };
        let folders: BTreeSet<String> = paths.iter().flat_map(folders_of).chain([String::new()]).gather();
        paths.extend(
            folders.iter().flat_map(|folder| package_files().map(move |name| format!("{folder}{name}"))),
        );
        paths.retain(|path| self.checkout.tree.top.join(path).is_file());
        Ok(paths)
    }

    fn broken_use(
        &mut self,
        user: &RepoPath,
        id: String,
        breach: &Breach,
        audience: Audience,
    ) -> Result<Finding> {
        let observed = self.look(&breach.contract_path.as_str().into())?;
        let seen_text = self.own_seen_text(&observed)?;
        let comparison = observed.beside(self.agent, seen_text.as_ref());
        let changes = comparison.changes();
        let authors = comparison.authors(&changes);
        // The use, the fault and the signature each quote a line.
        if audience == Audience::Log && [user, &observed.path].iter().any(|path| self.withholds(path)) {
            let message = format!(
                "a use in {user} does not fit {id}, which {} changed after you read it",
                list(&authors, 3)
            );
            let finding = Finding::new(
                Code::StaleRead,
                Resource::Contract(id),
                message,
                format!("read {} again", observed.path),
            );
            return Ok(Finding { by: authors.first().map(Party::name), ..finding });
        }
        let used = shorten(breach.site.text(), 80);
        let message = format!(
            "`{used}` does not fit {id}, which {} changed after you read it: {}",
            list(&authors, 3),
            breach.fault
        );
        let fix = match &breach.signature {
            Some(signature) => format!("make it fit {}: {signature}", breach.contract_name),
            None => format!("read {} again, and use what replaced it", observed.path),
        };
        let detail =
            Some(comparison.diff(&changes, limits::SHOWN_DIFF_LINES).0).filter(|diff| !diff.is_empty());
        let finding = Finding::new(Code::StaleRead, Resource::Contract(id), message, fix);
        Ok(Finding { by: authors.first().map(Party::name), detail, ..finding })
    }
}
