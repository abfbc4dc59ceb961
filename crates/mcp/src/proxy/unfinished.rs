//! Calls that were admitted, and whose response was not their end.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use sameworld_core::names::AgentId;
use sameworld_core::state::views::Viewer;
use sameworld_engine::tools::Call;

use super::gate::Admitted;
use crate::{limits, locked};

#[derive(Default)]
pub struct Unfinished {
    /// By id. None gives way, since its result would then pass unrecorded.
    tasks: Mutex<HashMap<String, (Viewer, Call, Admitted)>>,
    /// The client must repeat these with more input. The oldest give way.
    awaiting_input: Mutex<VecDeque<(AgentId, Call)>>,
}

impl Unfinished {
    pub fn put_task(&self, id: String, viewer: Viewer, call: Call, admitted: Admitted) {
        locked(&self.tasks).insert(id, (viewer, call, admitted));
    }

    pub fn has_task(&self, id: &str) -> bool {
        locked(&self.tasks).contains_key(id)
    }

    pub fn take_task(&self, id: &str) -> Option<(Viewer, Call, Admitted)> {
        locked(&self.tasks).remove(id)
    }

    pub fn put_for_input(&self, agent: AgentId, call: Call) {
        let mut all = locked(&self.awaiting_input);
        if all.len() >= limits::CALLS_AWAITING_INPUT {
            all.pop_front();
        }
        all.push_back((agent, call));
    }

    /// Returns whether this call was waiting for input.
    pub fn take_for_input(&self, agent: &AgentId, call: &Call) -> bool {
        let mut all = locked(&self.awaiting_input);
        let place = all.iter().position(|(owner, waiting)| owner == agent && waiting == call);
        place.and_then(|place| all.remove(place)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_that_wait_for_input_give_way() {
        let (unfinished, agent) = (Unfinished::default(), AgentId::person());
        let call = |number: usize| Call { tool: number.to_string(), arguments: Default::default() };
        for number in 0..=limits::CALLS_AWAITING_INPUT {
            let viewer = Viewer::standing(agent.clone());
            unfinished.put_task(number.to_string(), viewer, call(number), Admitted::default());
            unfinished.put_for_input(agent.clone(), call(number));
        }
        assert!(unfinished.has_task("0"));
        assert!(!unfinished.take_for_input(&agent, &call(0)));
        assert!(unfinished.take_for_input(&agent, &call(1)));
    }
}
