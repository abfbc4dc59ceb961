//! Reads, which are how a view of files grows and is refreshed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sameworld_core::files::RepoPath;
use sameworld_core::text::list;
use sameworld_core::work::{FileView, Note};
use sameworld_core::{Result, limits};
use sameworld_git::real_path;
use sameworld_ownership::seen::SeenText;
use sameworld_ownership::shown::{self, Output};
use sameworld_shell::{Lines, Search, parse_search_output};

use crate::live_checkout::LiveCheckout;
use crate::transaction::WorkspaceTxn;
use crate::{Answer, Guard, Outcome, by_checkout, versions};

/// A file that a call may have shown.
pub struct ShownFile<'a> {
    pub path: PathBuf,
    pub lines: Lines,
    /// `None` if the host does not pass on what it showed.
    pub output: Option<Rc<Output<'a>>>,
}

impl Guard<'_> {
    pub(crate) fn after_read(&mut self, files: &[(PathBuf, Lines)], outcome: &Outcome) -> Result<Answer> {
        let output = match &outcome.output {
            _ if outcome.has_failed => Some(Rc::default()),
            text => text.as_deref().map(|text| Rc::new(Output::of_command(text))),
        };
        let shown_file = |(path, lines): &(PathBuf, Lines)| ShownFile {
            path: self.folder.join(path),
            lines: lines.clone(),
            output: output.clone(),
        };
        // A failed read of a file that is not there shows just that.
        let shown_files =
            files.iter().map(shown_file).filter(|it| !outcome.has_failed || !it.path.exists()).collect();
        self.see(shown_files)
    }

    pub(crate) fn after_search(&mut self, search: &Search, outcome: &Outcome) -> Result<Answer> {
        self.see(hits(search, outcome.output.as_deref().unwrap_or_default(), &self.folder))
    }

    /// Enters what was shown into the view, and gives the agent its news.
    pub(crate) fn see(&mut self, shown_files: Vec<ShownFile>) -> Result<Answer> {
        let (mut located, mut left_out, mut room) = (Vec::new(), Vec::new(), limits::SURVEYED_BYTES);
        for shown_file in shown_files {
            let Some((checkout, path)) = self.locate(&shown_file.path) else { continue };
            match room.checked_sub(versions::cost(checkout.size_of(&path))) {
                Some(left) => {
                    room = left;
                    located.push((checkout, (path, shown_file)));
                }
                None => left_out.push(path),
            }
        }
        let groups = by_checkout(located);
        if groups.is_empty() {
            return self.news();
        }
        let mut context = Vec::new();
        if !left_out.is_empty() {
            context.push(format!(
                "this call read more than {} MiB of files, so these count as not read: {}. Read one alone before you change it.",
                limits::SURVEYED_BYTES >> 20,
                list(&left_out, 8)
            ));
        }
        for (checkout, shown_files) in groups {
            context.extend(self.at(&checkout, |txn| {
                shown_files.iter().try_for_each(|(path, shown_file)| txn.see(path, shown_file))?;
                txn.news()
            })?);
        }
        Ok(Answer::telling(context))
    }

    /// The workspace and the name of a file. `None` outside the repository.
    pub(crate) fn locate(&self, path: &Path) -> Option<(Rc<LiveCheckout>, RepoPath)> {
        let real = real_path(&self.folder.join(path));
        let checkout = self.holder_of(&real).filter(|_| !real.is_dir())?;
        let name = checkout.tree.name_of(&real)?;
        Some((checkout, name))
    }
}

impl WorkspaceTxn<'_, '_> {
    fn see(&mut self, path: &RepoPath, shown_file: &ShownFile) -> Result<()> {
        let observed = self.look(path)?;
        let shown = match &shown_file.output {
            Some(output) => output.lines_of(&observed.text, &shown_file.lines),
            None => Some(shown::as_asked(&observed.text, &shown_file.lines)),
        };
        let Some(shown) = shown else { return Ok(()) };
        let sight = self.own_sight(path)?;
        let old = sight
            .as_ref()
            .map_or_else(|| SeenText::blind(&observed.text), |sight| self.seen_text(sight, &observed.text));
        let is_incidental =
            shown_file.lines == Lines::Some && sight.as_ref().is_none_or(|old| old.is_incidental);
        let mut note =
            self.sighting(self.agent, &observed, &old.after_read(&observed.text, &shown), sight.clone())?;
        if let Note::Saw { sight: Some(new), .. } = &mut note {
            new.is_incidental = is_incidental;
            if sight.is_none_or(|old| FileView { seq: new.seq, ..old } != *new) {
                self.note(note);
            }
        }
        // A line may show one file twice.
        self.flush()
    }
}

/// The lines that a search printed, file by file.
pub fn hits<'a>(search: &'a Search, output: &'a str, folder: &Path) -> Vec<ShownFile<'a>> {
    let mut files: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for hit in parse_search_output(search, output) {
        files.entry(hit.path).or_default().push(hit.text);
    }
    let shown_file = |(path, lines): (&str, Vec<&'a str>)| ShownFile {
        path: folder.join(path),
        lines: Lines::Some,
        output: Some(Rc::new(Output::exact(lines))),
    };
    files.into_iter().map(shown_file).filter(|shown_file| shown_file.path.is_file()).collect()
}
