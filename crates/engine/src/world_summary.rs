//! The little that a list of worlds says of each.

use sameworld_core::Result;
use sameworld_core::event::RunState;
use sameworld_core::ledger::Head;
use sameworld_core::policy::Mode;
use sameworld_core::state::State;
use sameworld_core::state::approvals::Review;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::state::rulings::Dispute;

use crate::World;

pub struct WorldSummary {
    pub head: Head,
    pub mode: Mode,
    pub run: Option<RunState>,
}

/// What only a person can settle.
pub struct Waiting {
    pub reviews: Vec<Review>,
    pub disputes: Vec<Dispute>,
    /// Those whose outcome is unknown.
    pub effects: Vec<Effect>,
}

pub(crate) fn mode_of(state: &State) -> Result<Mode> {
    Ok(if state.is_observing()? { Mode::Observe } else { state.policy()?.gate.mode })
}

impl World {
    pub fn world_summary(&mut self) -> Result<WorldSummary> {
        self.inspect(|ledger, _| {
            let state = ledger.state();
            Ok(WorldSummary { head: ledger.head().clone(), mode: mode_of(state)?, run: state.run()? })
        })
    }

    pub fn waiting(&mut self) -> Result<Waiting> {
        self.inspect(|ledger, _| {
            let state = ledger.state();
            let mut effects = state.effects(ledger.now())?;
            effects.retain(|effect| effect.status == EffectStatus::Unknown);
            Ok(Waiting { reviews: state.reviews()?, disputes: state.disputes()?, effects })
        })
    }
}
