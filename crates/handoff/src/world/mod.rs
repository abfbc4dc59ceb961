//! The world that a handoff describes, computed twice.
//!
//! The two encoders share only the spelling of JSON values and SHA-256. Each finds the fields, resolves
//! aliases, orders the rows and lays out the world for itself, so a fault in one shows as a disagreement.

mod join;
mod walk;

use serde::{Deserialize, Serialize};

use crate::Handoff;
use crate::json::Digest;

pub const WALK_ENCODING: &str = "babel/authority-a/document-tree/0.1";
const JOIN_ENCODING: &str = "babel/authority-b/relation-join/0.1";
const TAG: &str = "BABEL_PUBLIC_HANDOFF_WORLD/0.1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoding {
    pub authority_id: String,
    pub encoding: String,
    pub world_digest: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Computed {
    pub encodings: [Encoding; 2],
    /// `None` where the two differ: neither wins.
    pub world_digest: Option<Digest>,
}

impl Handoff<'_> {
    pub fn world(&self) -> Computed {
        let (walked, joined) = (walk::digest(self.document), join::digest(self));
        let by = |authority: &str, encoding: &str, world_digest| Encoding {
            authority_id: format!("babelci.authority_{authority}"),
            encoding: encoding.into(),
            world_digest,
        };
        let encodings = [by("a", WALK_ENCODING, walked), by("b", JOIN_ENCODING, joined)];
        Computed { encodings, world_digest: (walked == joined).then_some(walked) }
    }
}
