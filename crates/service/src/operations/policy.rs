//! The policy, and work that waits for a person.

use std::path::Path;

use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::state::approvals::Review;
use sameworld_core::{Result, read_flattened};
use sameworld_engine::policy::{FileStanding, parse};
use sameworld_engine::require_person;
use sameworld_verify::checks;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation::{AnyObject, operations};
use crate::{Operation, Session};

operations! {
    /// Show the policy in force.
    Show("policy/show", Look) -> InForce as AnyObject {}
    /// Put a policy in force. A person's decision.
    Adopt("policy/adopt", Amend) -> Adopted {
        /// The policy, as TOML.
        text: String,
        /// The name of its file; by default sameworld.toml.
        file: Option<String>,
    }
    /// Show the work that waits for a person's approval.
    ListReviews("reviews", History) -> Reviews as AnyObject {}
    /// Let a change to protected files, or a loss of tests, through. A person's decision.
    Approve("approve", Amend) -> Approved as AnyObject {
        /// A request's id, or its branch or node; by default the only one that waits.
        request: Option<String>,
    }
}

#[derive(Debug, Serialize)]
pub struct InForce {
    /// Where it came from; null when the world has no policy.
    pub file: Option<String>,
    /// Whether the file in sight says something else, or is gone or broken.
    pub differs: bool,
    #[serde(flatten)]
    pub policy: Policy,
}

read_flattened!(InForce { policy, file: Option<String>, differs: bool });

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Adopted {
    pub file: String,
    /// False when it was already in force.
    pub adopted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reviews {
    pub reviews: Vec<Review>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Approved {
    pub approved: Review,
}

impl Operation for Show {
    fn run(self, session: &mut Session) -> Result<InForce> {
        let (file, policy) = session.world.policy()?.map(|adoption| (adoption.file, adoption.policy)).unzip();
        let in_sight = session.site.policy_file.as_deref();
        let differs = match file {
            Some(_) => {
                !matches!(session.world.sync_policy_file(in_sight, session.agent())?, FileStanding::InForce)
            }
            None => in_sight.is_some(),
        };
        Ok(InForce { file, differs, policy: policy.unwrap_or_default() })
    }
}

impl Operation for Adopt {
    fn run(self, session: &mut Session) -> Result<Adopted> {
        require_person(session.agent(), "policy adopt")?;
        let adoption = parse(Path::new(self.file.as_deref().unwrap_or(FILE_NAME)), &self.text)?;
        let file = adoption.file.clone();
        Ok(Adopted { file, adopted: session.world.adopt_policy(session.agent(), adoption)? })
    }
}

impl Operation for ListReviews {
    fn run(self, session: &mut Session) -> Result<Reviews> {
        Ok(Reviews { reviews: checks::reviews(session.world)? })
    }
}

impl Operation for Approve {
    fn run(self, session: &mut Session) -> Result<Approved> {
        let approved = checks::review_to_approve(session.world, session.agent(), self.request.as_deref())?;
        checks::approve(session.world, session.agent(), &approved).map(|()| Approved { approved })
    }
}
