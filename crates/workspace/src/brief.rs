//! Briefs: what has changed in an agent's files, and what it must know after losing its context.

use sameworld_core::files::RepoPath;
use sameworld_core::resource::Resource;
use sameworld_core::text::{list, shell_operand};
use sameworld_core::verdict::{Code, Finding};
use sameworld_core::work::{Note, Party};
use sameworld_core::{Result, limits};
use sameworld_engine::budgets::statements;
use sameworld_engine::files::{FileBrief, FileNews};
use sameworld_ownership::overwrite::still_lost;
use sameworld_ownership::text;

use super::Guard;
use super::transaction::{WorkspaceTxn, work_in};

const LISTED_FILES: usize = 12;
const BRIEF_DIFF_LINES: usize = 60;

impl Guard<'_> {
    /// What others changed in the files that the agent has read. Its view takes in exactly what this holds.
    pub fn brief(&mut self) -> Result<FileBrief> {
        let (mut brief, mut room) = (FileBrief::default(), limits::ANSWER_BYTES * 3 / 4);
        for checkout in self.used_checkouts()? {
            (brief, room) = self.at(&checkout, |txn| txn.brief(brief.clone(), room))?;
        }
        Ok(brief)
    }
}

impl WorkspaceTxn<'_, '_> {
    /// Adds to `brief`, and returns it with the room that is left.
    fn brief(&mut self, mut brief: FileBrief, mut room: usize) -> Result<(FileBrief, usize)> {
        for debt in self.debts(|_| true)? {
            let path = RepoPath::from(debt.subject.trim_start_matches("file:"));
            self.note(Note::Owes { agent: self.agent.clone(), path: path.clone(), debt: None });
            let diff = self.masked(&debt.detail.unwrap_or_default());
            room = room.saturating_sub(diff.len());
            brief.files.push(FileNews { path, by: debt.by, message: debt.message, diff });
        }
        for (path, sight) in self.drifted()? {
            let observed = self.look(&path)?;
            let seen_text = self.seen_text(&sight, &observed.text);
            let comparison = observed.beside(self.agent, Some(&seen_text));
            let changes = comparison.changes();
            let (diff, is_whole) = if observed.text.exists() {
                comparison.diff(&changes, BRIEF_DIFF_LINES)
            } else {
                (String::new(), true)
            };
            // An agent that has not seen a new key would write the old one back.
            let is_whole = is_whole && self.masked(&diff) == diff;
            let message = comparison.news(&changes);
            let Some(left) = room.checked_sub(message.len() + diff.len()).filter(|_| is_whole) else {
                brief.stale_files.push(path);
                continue;
            };
            room = left;
            let note = self.sighting(self.agent, &observed, &seen_text.after_diff(&observed.text), None)?;
            self.note(note);
            brief.files.push(FileNews {
                by: comparison.authors(&changes).first().map(Party::name),
                path,
                message,
                diff,
            });
        }
        brief.branch = self.branch_change()?.map(|finding| finding.message).or(brief.branch.take());
        self.see_branch(self.agent).map(|()| (brief, room))
    }

    /// What the agent's shell commands overwrote unseen in the chosen files, and is still gone.
    pub(crate) fn debts(&mut self, is_chosen: impl Fn(&RepoPath) -> bool) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (path, debt) in
            self.state().debts(self.agent, &self.checkout.id)?.into_iter().filter(|(path, _)| is_chosen(path))
        {
            let (before, now) = (self.checkout.versions.load(&debt.before), self.look(&path)?.text);
            // Without the text, only its return as a whole shows that nothing is gone.
            let lost = if before.is_opaque() {
                text::hunks(&before, &now)
            } else {
                still_lost(&before, &debt.lines, &now)
            };
            if lost.is_empty() {
                self.note(Note::Owes { agent: self.agent.clone(), path, debt: None });
                continue;
            }
            let message = format!(
                "your shell command overwrote a change to {path} by {} that you had not seen",
                debt.owner
            );
            let fix = format!(
                "put it back with an edit or `sameworld undo {} {}`; if yours should stand, run `sameworld brief` to take note of it",
                debt.event,
                shell_operand(path.as_str())
            );
            let detail = Some(text::show(&path, &before, &now, &lost, limits::SHOWN_DIFF_LINES).0);
            let finding = Finding::new(Code::StaleRead, Resource::File(path), message, fix);
            findings.push(Finding { detail, ..finding.caused_by(Some(debt.owner.name()), debt.event) });
        }
        Ok(findings)
    }

    /// What a summary may have dropped. It names files and shows none, so it refreshes nothing but the branch.
    pub(crate) fn recap(&mut self) -> Result<Option<String>> {
        let drifted = self.drifted()?;
        let mut lines = Vec::from_iter(self.branch_change()?.map(|finding| finding.message));
        self.see_branch(self.agent)?;
        self.note(Note::Briefed);
        for (party, files) in work_in(self.state(), &self.checkout.id)?.iter().take(limits::FILE_ORIGINS) {
            let whose = if party.is(self.agent) {
                "Your uncommitted work".to_owned()
            } else {
                format!("Uncommitted work of {party}")
            };
            lines.push(format!("{whose}: {}", list(files, LISTED_FILES)));
        }
        if !drifted.is_empty() {
            lines.push(format!(
                "Changed since you read them: {}",
                list(drifted.iter().map(|(path, _)| path), LISTED_FILES)
            ));
        }
        for (name, role) in self.state().policy()?.roles_of(self.agent) {
            lines.extend(role.write.as_ref().map(|scope| format!("Your role {name} may write {scope}")));
        }
        for statement in statements(self.ledger)? {
            lines.push(format!(
                "Budget {}: {} of {} left",
                statement.name, statement.total.remaining, statement.total.limit
            ));
        }
        let lead = format!(
            "On {}. Text that you read before your context was cut no longer counts as seen.",
            self.workspace.branch
        );
        Ok((!lines.is_empty()).then(|| format!("{lead}\n{}", lines.join("\n"))))
    }
}
