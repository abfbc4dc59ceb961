//! The way of every landing, a branch's or a node's: the gate decides, the branch moves, and the log records it.

use sameworld_core::Result;
use sameworld_core::event::Commit;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::{Intent, Landing, Proposal};
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_git::{Moved, Obstacle};

/// The commit that a branch would move to, with what the layers that need files have found in it.
pub struct Candidate {
    pub agent: AgentId,
    pub landing: Landing,
    pub precomputed: PrecomputedLayers,
    /// Its facts go stale with what its agent read.
    pub is_derived: bool,
}

/// The branch that a landing moves. After a crash between its two steps, the branch is ahead of the log.
pub trait Branch {
    /// Moves it to the commit that `event` accepts, if it still stands where the candidate began.
    fn advance(&mut self, world: &World, event: Commit) -> Result<Moved>;

    /// Records the landing after the move. `None` if that must wait for the next command.
    fn record(&mut self, world: &mut World, candidate: &Candidate) -> Result<Option<Verdict>>;
}

pub enum Landed {
    Yes(Verdict),
    Refused(Verdict),
    /// Somebody else moved the branch, and nothing is recorded.
    Overtaken,
}

impl Candidate {
    pub fn proposal(&self) -> Proposal {
        Proposal { derived: self.is_derived, ..Proposal::with_intent(Intent::Land(self.landing.clone())) }
    }

    pub fn land(&mut self, world: &mut World, branch: &mut dyn Branch) -> Result<Landed> {
        let (verdict, accepted) = world.decide_landing(&self.agent, &self.proposal(), &self.precomputed)?;
        let Some(event) = accepted else { return Ok(Landed::Refused(verdict)) };
        let verdict = match branch.advance(world, event)? {
            Moved::Done => branch.record(world, self)?.unwrap_or(verdict),
            Moved::Overtaken => return Ok(Landed::Overtaken),
            Moved::Blocked(obstacle) => {
                self.precomputed.make_impossible(vec![self.foreign_work(obstacle)]);
                self.record(world)?
            }
        };
        Ok(if verdict.is_accepted() { Landed::Yes(verdict) } else { Landed::Refused(verdict) })
    }

    /// Decides once more, by the world as it is now, and records that verdict.
    pub(super) fn record(&self, world: &mut World) -> Result<Verdict> {
        world.record_landing(&self.agent, &self.proposal(), &self.precomputed)
    }

    fn foreign_work(&self, Obstacle { worktree, why }: Obstacle) -> Finding {
        let target = self.landing.target.as_deref().unwrap_or_default();
        let message = format!(
            "{target} is checked out in {}, which cannot be updated without loss",
            worktree.display()
        );
        let fix = match why.contains("ignored file") {
            true => "have its owner move that file away, then land again",
            false => "wait until that work is committed or finished, then land again",
        };
        let finding = Finding::new(Code::ForeignWork, format!("branch:{target}"), message, fix);
        Finding { detail: Some(why), ..finding }
    }
}
