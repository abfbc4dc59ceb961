//! OpenAPI 3.0 and 3.1, as operations made of parts.

mod compare;
mod read;
mod security;

use std::collections::BTreeMap;

pub use compare::compare;
pub use read::read;
use sameworld_base::collections::Gather;
use sameworld_base::text::join;
use security::Security;

use crate::change::signature;
use crate::shape::{Flow, Graph, ShapeId};

#[derive(Debug)]
pub struct Api {
    graph: Graph,
    operations: BTreeMap<String, Operation>,
}

#[derive(Debug)]
struct Operation {
    /// The name without those of its path parameters, which never travel.
    route: String,
    /// The way that its request travels.
    flow: Flow,
    /// By the way to each, such as `response 200`, `application/json`.
    parts: BTreeMap<Vec<String>, Part>,
    security: Security,
}

#[derive(Debug)]
struct Part {
    kind: Kind,
    flow: Flow,
    required: bool,
    shape: Option<ShapeId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// A parameter, a header, a body, a media type or a response that others count on.
    Relied,
    /// A response that tells of a failure.
    Failure,
    /// A way of writing a value that is not the default one.
    Encoding,
    /// Leave to send what would otherwise be refused.
    Allowance,
    /// What changes nothing that travels.
    Remark,
    /// A remote `$ref`.
    Unseen,
}

impl Api {
    pub fn signatures(&self) -> BTreeMap<String, String> {
        self.operations.iter().map(|(name, operation)| (name.clone(), self.signature(operation))).gather()
    }

    fn signature(&self, operation: &Operation) -> String {
        let parts = operation.parts.iter().map(|(way, part)| {
            let required = if part.required { " (required)" } else { "" };
            let shape = part.shape.map(|id| format!(": {}", self.graph.describe(id))).unwrap_or_default();
            format!("{}{required}{shape}", way.join(" "))
        });
        signature(&format!("({})", join(parts.chain(operation.security.describe()), "; ")))
    }
}
