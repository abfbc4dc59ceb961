//! Keeps the JSON code of large types from being compiled again in each crate that reads or writes them.
//!
//! Optimised crates share a generic function only if it is `#[inline(never)]`, which serde's derives are not. So these
//! types derive with `remote`, which gives plain functions, and the traits here call those.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::event::Commit;
use crate::incident::Incident;
use crate::policy::Policy;
use crate::state::approvals::Review;
use crate::state::budgets::Hold;
use crate::state::effects::Effect;
use crate::state::receipts::Receipt;
use crate::state::rulings::Dispute;
use crate::verdict::{Finding, Verdict};

macro_rules! compiled_once {
    ($($type:ty),+) => {$(
        impl Serialize for $type {
            #[inline(never)]
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$type>::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            #[inline(never)]
            fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                <$type>::deserialize(source)
            }
        }
    )+};
}

compiled_once!(Commit, Dispute, Effect, Finding, Hold, Incident, Policy, Receipt, Review, Verdict);
