//! Masks what an event says in words. Those quote files, answers and output, and no decision rests on them.

use super::Secrets;
use crate::event::Body;
use crate::state::obligations::Notice;
use crate::verdict::Verdict;
use crate::work::Note;

impl Secrets {
    pub(crate) fn mask_wording(&self, body: &mut Body) {
        match body {
            Body::Commit(commit) => self.mask_verdict(&mut commit.verdict),
            Body::Refusal(refusal) => self.mask_verdict(&mut refusal.verdict),
            Body::Read(reading) => self.mask_notices(&mut reading.notices),
            Body::Change(change) => {
                self.mask_notices(
                    change.files.iter_mut().flat_map(|step| &mut step.notices).map(|(_, it)| it),
                );
            }
            Body::Observation(observation) => {
                self.mask_notices(observation.notes.iter_mut().filter_map(|note| match note {
                    Note::Notice(notice) => Some(notice),
                    _ => None,
                }));
            }
            Body::Unfinished(pause) => pause.reason = self.mask(&pause.reason),
            Body::Incident(incident) => {
                let evidence = incident.evidence.iter_mut().map(|evidence| &mut evidence.message);
                self.mask_each(evidence.chain([&mut incident.message]));
            }
            _ => {}
        }
    }

    fn mask_verdict(&self, verdict: &mut Verdict) {
        for layer in &mut verdict.layers {
            for finding in layer.findings.iter_mut().chain(&mut layer.notes) {
                self.mask_each(
                    [&mut finding.message, &mut finding.fix].into_iter().chain(&mut finding.detail),
                );
            }
        }
        self.mask_notices(&mut verdict.notices);
    }

    fn mask_notices<'n>(&self, notices: impl IntoIterator<Item = &'n mut Notice>) {
        self.mask_each(notices.into_iter().map(|notice| &mut notice.message));
    }

    fn mask_each<'t>(&self, texts: impl Iterator<Item = &'t mut String>) {
        texts.for_each(|text| *text = self.mask(text));
    }
}
