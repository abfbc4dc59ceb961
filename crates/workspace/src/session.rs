//! The turns of a session: what ends with them, and what the agent is told between them.

use std::rc::Rc;

use sameworld_core::Result;
use sameworld_core::state::unfinished::Stage;
use sameworld_core::work::{Note, Presence};
use sameworld_engine::unfinished;
use sameworld_verify::handoff::{self, is_owed_constraints, tell_constraints};

use super::attribution::still_runs;
use super::transaction::WorkspaceTxn;
use super::{Answer, Guard};

impl Guard<'_> {
    /// The agent's notices. With none waiting and its latest files untouched, nothing is written.
    pub(crate) fn news(&mut self) -> Result<Answer> {
        let (agent, checkout) = (&self.agent, Rc::clone(&self.home));
        let may_have_news = self.world.inspect(|ledger, _| {
            let state = ledger.state();
            Ok(!state.notices(agent)?.is_empty()
                || is_owed_constraints(state, agent)?
                || state
                    .member(agent)?
                    .is_some_and(|member| member.is_owed_brief || member.presence != Presence::Working)
                || !checkout.disturbed(state, agent)?.is_empty())
        })?;
        if may_have_news {
            self.at(&checkout, |txn| txn.news()).map(Answer::telling)
        } else {
            Ok(Answer::default())
        }
    }

    /// A session or a sub-agent starts.
    pub fn started(&mut self) -> Result<Answer> {
        Ok(Answer::telling(Vec::from_iter(handoff::recite_constraints(self.world, &self.agent)?)))
    }

    /// A new turn begins. A person may have done anything since the last.
    pub fn prompted(&mut self) -> Result<Answer> {
        self.end_calls()?;
        let checkout = Rc::clone(&self.home);
        let context = self.at(&checkout, |txn| {
            // The stop that it announced was cut off.
            if let Some(said) =
                txn.state().unfinished_of(txn.agent)?.filter(|it| it.stage == Stage::Announced)
            {
                unfinished::record(txn.ledger, txn.agent, Stage::Over, said.reason)?;
            }
            txn.note(Note::Prompted);
            let switched =
                txn.branch_change()?.map(|finding| format!("{}: {}.", finding.code, finding.message));
            txn.drifted()?;
            let news = txn.news()?;
            txn.see_branch(txn.agent)?;
            Ok(switched.into_iter().chain(news).collect())
        })?;
        Ok(Answer::telling(context))
    }

    /// The context was compacted or restored. The brief waits for the next event if this one cannot carry it.
    pub fn lost_context(&mut self, can_tell: bool) -> Result<Answer> {
        let checkout = Rc::clone(&self.home);
        let context = self.at(&checkout, |txn| {
            txn.note(Note::LostContext);
            if can_tell { txn.news() } else { Ok(Vec::new()) }
        })?;
        Ok(Answer::telling(context))
    }

    pub fn leave(&mut self) -> Result<Answer> {
        let agent = &self.agent;
        if self.world.inspect(|ledger, _| ledger.state().member(agent))?.is_some() {
            self.close_calls(true, false)?;
            self.set_presence(Presence::Left)?;
        }
        Ok(Answer::default())
    }

    pub(crate) fn set_presence(&mut self, presence: Presence) -> Result<()> {
        self.at(&Rc::clone(&self.home), |txn| {
            txn.note(Note::Presence(presence));
            Ok(())
        })
    }

    /// No call of the agent is running any more. One that has not reported was denied, cancelled or cut off.
    pub fn end_calls(&mut self) -> Result<Answer> {
        self.close_calls(false, true).map(|()| Answer::default())
    }

    fn close_calls(&mut self, background_too: bool, may_scan: bool) -> Result<()> {
        let mut calls = self.world.inspect(|ledger, _| ledger.state().calls(ledger.now()))?;
        calls.retain(|call| {
            call.agent == self.agent
                && !still_runs(call)
                && (background_too || call.command.as_ref().is_none_or(|it| !it.is_background))
        });
        if calls.is_empty() {
            return Ok(());
        }
        for checkout in self.used_checkouts()? {
            let here: Vec<_> = calls.iter().filter(|call| call.workspace == checkout.id).collect();
            let commands =
                here.iter().filter(|call| call.command.as_ref().is_some_and(|it| it.changes_files()));
            let start = commands.map(|call| call.since).min();
            let scan = start.filter(|_| may_scan).and_then(|_| self.scan(&checkout).ok());
            self.at(&checkout, |txn| {
                // Whether it ran is not known, so what has changed may as well be a person's.
                let own = txn.calls.iter_mut().filter(|call| call.agent == *txn.agent);
                own.filter_map(|call| call.command.as_mut()).for_each(|command| command.is_background = true);
                match (&scan, start) {
                    (Some(scan), _) => txn.survey(scan)?,
                    (None, Some(start)) => txn.miss_survey(start),
                    (None, None) => {}
                }
                for call in &here {
                    call.claims.iter().try_for_each(|claim| txn.look(&claim.path).map(drop))?;
                    txn.end(&call.id);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl WorkspaceTxn<'_, '_> {
    pub(crate) fn news(&mut self) -> Result<Vec<String>> {
        self.flush()?;
        for path in self.checkout.disturbed(self.state(), self.agent)? {
            self.look(&path)?;
        }
        let member = self.state().member(self.agent)?.unwrap_or_default();
        if member.presence != Presence::Working {
            self.note(Note::Presence(Presence::Working));
        }
        let constraints = tell_constraints(self.ledger, self.agent, member.is_owed_brief)?;
        let recap = if member.is_owed_brief { self.recap()? } else { None };
        Ok(constraints.into_iter().chain(recap).chain(self.deliver()?).collect())
    }
}
