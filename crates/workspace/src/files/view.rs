//! An agent's view of files, and how it has drifted from them.

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::state::obligations::{Notice, NoticeCode};
use sameworld_core::work::{Drift, Note, Party, Sight};
use sameworld_guard::belief::Belief;
use sameworld_guard::text::Text;

use super::{Looked, contracts};
use crate::visit::Visit;

const NOTICE_DIFF_LINES: usize = 8;

impl Visit<'_, '_> {
    /// `likely` is a text at hand, which saves loading one of the same version.
    pub fn belief(&self, sight: &Sight, likely: &Text) -> Belief {
        let text = if sight.version == likely.version {
            likely.clone()
        } else {
            self.place.versions.load(&sight.version)
        };
        Belief { text, unseen: sight.unseen.clone() }
    }

    pub fn own_sight(&self, path: &RepoPath) -> Result<Option<Sight>> {
        self.state().sight(self.agent, &self.place.id, path)
    }

    pub fn own_belief(&self, looked: &Looked) -> Result<Option<Belief>> {
        Ok(self.own_sight(&looked.path)?.map(|sight| self.belief(&sight, &looked.text)))
    }

    /// The note that `agent` now takes the file to be `belief`.
    pub fn sighting(
        &self,
        agent: &AgentId,
        looked: &Looked,
        belief: &Belief,
        old: Option<Sight>,
    ) -> Result<Note> {
        self.place.versions.keep(&belief.text)?;
        let is_current = belief.text.version == looked.text.version;
        let sight = Sight {
            version: belief.text.version.clone(),
            unseen: belief.unseen.clone(),
            stamp: looked.stamp.clone().filter(|_| is_current),
            drift: old.and_then(|old| old.drift).filter(|_| !is_current),
            is_incidental: false,
            seq: self.ledger.next_seq(),
        };
        Ok(Note::Saw { agent: agent.clone(), path: looked.path.clone(), sight: Some(sight) })
    }

    pub fn view(&mut self) -> Result<Vec<(RepoPath, Sight)>> {
        self.flush()?;
        self.state().sights(self.agent, &self.place.id)
    }

    /// The files in the view that others have changed. One that has not been touched since costs one `stat`.
    pub fn drifted(&mut self) -> Result<Vec<(RepoPath, Sight)>> {
        let mut drifted = Vec::new();
        for (path, mut sight) in self.view()? {
            if !self.place.has_stamp(&path, &sight.stamp) {
                let looked = self.look(&path)?;
                if !looked.is_recorded() {
                    continue;
                }
                // That look may have found the agent's own change.
                sight = self.own_sight(&path)?.unwrap_or(sight);
                let compared =
                    Sight { drift: self.drift(&looked, &sight)?, stamp: looked.stamp, ..sight.clone() };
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

    fn drift(&self, looked: &Looked, sight: &Sight) -> Result<Option<Drift>> {
        let belief = self.belief(sight, &looked.text);
        let comparison = looked.beside(self.agent, Some(&belief));
        let changes = comparison.changes();
        if changes.is_empty() {
            return Ok(None);
        }
        let is_others = comparison.authors(&changes).iter().any(|by| !by.may_be(self.agent));
        Ok(Some(Drift {
            broken: contracts::broken(&looked.path, &belief.text, &looked.text)?,
            is_told: sight.drift.as_ref().is_some_and(|drift| drift.is_told),
            is_news: is_others
                && !sight.is_incidental
                && changes.iter().any(|change| belief.has_seen_near(change)),
        }))
    }

    /// Queues one notice for each of these files, and no other until it has been read again.
    pub fn tell_of(&mut self, drifted: Vec<(RepoPath, Sight)>) -> Result<()> {
        let waiting = if drifted.is_empty() { Vec::new() } else { self.state().notices(self.agent)? };
        for (path, mut sight) in drifted {
            let Some(drift) = sight.drift.as_mut().filter(|drift| drift.is_news && !drift.is_told) else {
                continue;
            };
            drift.is_told = true;
            let (looked, subject) = (self.look(&path)?, Resource::File(path.clone()));
            let belief = self.belief(&sight, &looked.text);
            let comparison = looked.beside(self.agent, Some(&belief));
            let changes = comparison.changes();
            if !changes.is_empty() && waiting.iter().all(|notice| notice.subject != subject) {
                let shown: &[_] = if self.withholds(&path) { &[] } else { &changes };
                let diff = comparison.diff(shown, NOTICE_DIFF_LINES).0;
                let message = format!("{}.\n{diff}", comparison.news(&changes)).trim_end().to_owned();
                let by = comparison.authors(&changes).first().map_or_else(AgentId::unknown, Party::name);
                self.note(Note::Notice(Notice {
                    code: NoticeCode::FileChanged,
                    subject,
                    by,
                    seq: looked.record.seq,
                    message,
                }));
            }
            self.note(Note::Saw { agent: self.agent.clone(), path, sight: Some(sight) });
        }
        Ok(())
    }
}
