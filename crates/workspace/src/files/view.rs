//! An agent's view of files, and how it has drifted from them.

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::state::obligations::{Notice, NoticeCode};
use sameworld_core::work::{Drift, FileView, Note, Party};
use sameworld_ownership::seen::SeenText;
use sameworld_ownership::text::Text;

use super::{ObservedFile, contracts};
use crate::transaction::WorkspaceTxn;

const NOTICE_DIFF_LINES: usize = 8;

impl WorkspaceTxn<'_, '_> {
    /// `likely` is a text at hand, which saves loading one of the same version.
    pub fn seen_text(&self, sight: &FileView, likely: &Text) -> SeenText {
        let text = if sight.version == likely.version {
            likely.clone()
        } else {
            self.checkout.versions.load(&sight.version)
        };
        SeenText { text, unseen: sight.unseen.clone() }
    }

    pub fn own_sight(&self, path: &RepoPath) -> Result<Option<FileView>> {
        self.state().sight(self.agent, &self.checkout.id, path)
    }

    pub fn own_seen_text(&self, observed: &ObservedFile) -> Result<Option<SeenText>> {
        Ok(self.own_sight(&observed.path)?.map(|sight| self.seen_text(&sight, &observed.text)))
    }

    /// The note that `agent` now takes the file to be `seen_text`.
    pub fn sighting(
        &self,
        agent: &AgentId,
        observed: &ObservedFile,
        seen_text: &SeenText,
        old: Option<FileView>,
    ) -> Result<Note> {
        self.checkout.versions.keep(&seen_text.text)?;
        let is_current = seen_text.text.version == observed.text.version;
        let sight = FileView {
            version: seen_text.text.version.clone(),
            unseen: seen_text.unseen.clone(),
            stamp: observed.stamp.clone().filter(|_| is_current),
            drift: old.and_then(|old| old.drift).filter(|_| !is_current),
            is_incidental: false,
            seq: self.ledger.next_seq(),
        };
        Ok(Note::Saw { agent: agent.clone(), path: observed.path.clone(), sight: Some(sight) })
    }

    pub fn view(&mut self) -> Result<Vec<(RepoPath, FileView)>> {
        self.flush()?;
        self.state().sights(self.agent, &self.checkout.id)
    }

    /// The files in the view that others have changed. One that has not been touched since costs one `stat`.
    pub fn drifted(&mut self) -> Result<Vec<(RepoPath, FileView)>> {
        let mut drifted = Vec::new();
        for (path, mut sight) in self.view()? {
            if !self.checkout.has_stamp(&path, &sight.stamp) {
                let observed = self.look(&path)?;
                if !observed.is_recorded() {
                    continue;
                }
                // That look may have found the agent's own change.
                sight = self.own_sight(&path)?.unwrap_or(sight);
                let compared = FileView {
                    drift: self.drift(&observed, &sight)?,
                    stamp: observed.stamp,
                    ..sight.clone()
                };
                if compared != sight {
                    self.note(Note::Saw {
                        agent: self.agent.clone(),
                        path: path.clone(),
                        sight: Some(compared.clone()),
                    });
                }
                sight = compared;
            }
            drifted.extend(sight.drift.is_some().then_some((path, sight)));
        }
        self.flush().map(|()| drifted)
    }

    fn drift(&self, observed: &ObservedFile, sight: &FileView) -> Result<Option<Drift>> {
        let seen_text = self.seen_text(sight, &observed.text);
        let comparison = observed.beside(self.agent, Some(&seen_text));
        let changes = comparison.changes();
        if changes.is_empty() {
            return Ok(None);
        }
        let is_others = comparison.authors(&changes).iter().any(|by| !by.may_be(self.agent));
        Ok(Some(Drift {
            broken: contracts::broken(self.lookups, &observed.path, &seen_text.text, &observed.text)?,
            is_told: sight.drift.as_ref().is_some_and(|drift| drift.is_told),
            is_news: is_others
                && !sight.is_incidental
                && changes.iter().any(|change| seen_text.has_seen_near(change)),
        }))
    }

    /// Queues one notice for each of these files, and no other until it has been read again.
    pub fn tell_of(&mut self, drifted: Vec<(RepoPath, FileView)>) -> Result<()> {
        let waiting = if drifted.is_empty() { Vec::new() } else { self.state().notices(self.agent)? };
        for (path, mut sight) in drifted {
            let Some(drift) = sight.drift.as_mut().filter(|drift| drift.is_news && !drift.is_told) else {
                continue;
            };
            drift.is_told = true;
            let (observed, subject) = (self.look(&path)?, Resource::File(path.clone()));
            let seen_text = self.seen_text(&sight, &observed.text);
            let comparison = observed.beside(self.agent, Some(&seen_text));
            let changes = comparison.changes();
            if !changes.is_empty() && waiting.iter().all(|notice| notice.subject != subject) {
                let shown: &[_] = if self.withholds(&path) { &[] } else { &changes };
                let diff = self.masked(&comparison.diff(shown, NOTICE_DIFF_LINES).0);
                let message = format!("{}.\n{diff}", comparison.news(&changes)).trim_end().to_owned();
                let by = comparison.authors(&changes).first().map_or_else(AgentId::unknown, Party::name);
                self.note(Note::Notice(Notice {
                    code: NoticeCode::FileChanged,
                    subject,
                    by,
                    seq: observed.record.seq,
                    message,
                }));
            }
            self.note(Note::Saw { agent: self.agent.clone(), path, sight: Some(sight) });
        }
        Ok(())
    }
}
