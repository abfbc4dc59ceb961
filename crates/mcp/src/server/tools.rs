//! The tools on offer. Each is an operation of the service, described for a model.

use sameworld_core::names::AgentId;
use sameworld_core::{Error, Result};
use sameworld_service::{Reply, find};
use serde_json::{Value, json};

use super::Endpoint;
use crate::message::Object;
use crate::wording;

pub const INSTRUCTIONS: &str = "\
sameworld holds the state that you share with other agents. `read` or `list` what you need, then `propose` your change. \
It is refused if anything that you read has changed since: read that again, rethink, and propose again. \
Conversations that share a connection each give their own `agent`, or their own `view` where the agent is fixed.";

const AGENT: &str = "agent";
/// Members that only a person may use, or that a program fills in: a model has no way to end a call's view.
const NOT_FOR_MODELS: [&str; 7] =
    ["approve_for", "call_view", "file", "hold_notices", "or_near", "pending", "tree"];

pub struct Tool {
    pub name: &'static str,
    operation: &'static str,
    /// Whether it leaves the shared state as it is. A read still enters the agent's own view.
    only_looks: bool,
    about: &'static str,
}

const fn tool(name: &'static str, operation: &'static str, only_looks: bool, about: &'static str) -> Tool {
    Tool { name, operation, only_looks, about }
}

pub const ALL: &[Tool] = &[
    tool(
        "read",
        "get",
        true,
        "Read shared facts by key. Read every fact that your next change depends on or replaces. \
         If one of them changes later, your proposals are refused until you read it again.",
    ),
    tool(
        "list",
        "list",
        true,
        "Read every shared fact whose key matches a pattern, such as `orders.*`. \
         A match that appears later also counts as a change to what you read.",
    ),
    tool(
        "propose",
        "propose",
        false,
        "Write facts and spend from budgets, all or nothing. A refusal changes nothing, and says what is in the way \
         and what to do next. Sending it again unchanged does not help.",
    ),
    tool(
        "brief",
        "brief",
        true,
        "Catch up: what changed since you read it, and notices about your work. Call it after a refusal or a pause.",
    ),
    tool(
        "forget",
        "forget",
        true,
        "Say that your next changes no longer depend on some facts that you read, or on any, as at the start of a new task.",
    ),
    tool(
        "budgets",
        "budgets",
        true,
        "Show each shared budget: its limit, its quotas, and what is spent, held and left.",
    ),
    tool(
        "check",
        "check",
        false,
        "Run the project's required checks, such as its tests, on the files as they are now. Call it before you say that work is done.",
    ),
    tool(
        "unfinished",
        "unfinished",
        false,
        "Say why you stop while a check fails, such as a test that you were asked to write first. \
         The person is shown the reason, and the work does not count as done.",
    ),
    tool(
        "findings",
        "arbitrate",
        true,
        "Show what the recorded scanners, tests and reviewers found in the current files, merged, with their disagreements.",
    ),
    tool(
        "handoff_draft",
        "handoff/draft",
        false,
        "Write a sealed handoff for the agent that continues your work. Pass on the `handoff` in the answer unchanged.",
    ),
    tool("handoff_verify", "handoff/verify", false, "Check a handoff without taking over from it."),
    tool(
        "handoff_accept",
        "handoff/accept",
        false,
        "Take over from another agent's handoff. It is refused if it is false, outdated or drops a constraint.",
    ),
];

impl Tool {
    pub fn describe(&self) -> Result<Value> {
        let mut schema = find(self.operation)?.schema();
        let about =
            "Your own name, the same in every call. Leave it out if the server already knows who you are.";
        schema["properties"][AGENT] = json!({"type": "string", "description": about});
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.retain(|name, _| !NOT_FOR_MODELS.contains(&name.as_str()));
        }
        let annotations = json!({"readOnlyHint": self.only_looks, "openWorldHint": false});
        Ok(
            json!({"name": self.name, "description": self.about, "inputSchema": schema, "annotations": annotations}),
        )
    }

    /// A model can act on a refusal and on an error alike, so both are results.
    pub fn call(&self, endpoint: &Endpoint, arguments: Option<&str>) -> Object {
        match self.run(endpoint, arguments.unwrap_or("{}")) {
            Ok(reply) => result(&reply),
            Err(mut error) => {
                error.place = None;
                Object::tool_result(&error.to_string(), true)
            }
        }
    }

    fn run(&self, endpoint: &Endpoint, arguments: &str) -> Result<Reply> {
        let mut arguments =
            Object::parse(arguments).ok_or_else(|| Error::input("the arguments are an object"))?;
        let name = |_| arguments.text(AGENT).ok_or_else(|| Error::input("it is a text"))?.parse::<AgentId>();
        let agent = arguments.raw(AGENT).map(name).transpose().map_err(|error| error.about(AGENT))?;
        arguments.0.remove(AGENT);
        let operation = find(self.operation)?;
        let caller = endpoint.caller.acting_for(agent)?;
        if caller.agent().is_person() && operation.kind.records() {
            return Err(Error::input("this call names no agent").hint("add `agent`, with your own name"));
        }
        endpoint.hub.call(endpoint.world.clone(), caller, operation.parse(&arguments.to_string())?)
    }
}

fn result(reply: &Reply) -> Object {
    let answer = Object::parse(&reply.json).unwrap_or_default();
    let result = match &reply.refusal {
        Some(verdict) if verdict.notices.is_empty() => Object::tool_result(&wording::refusal(verdict), true),
        Some(verdict) => Object::tool_result(&wording::refusal(verdict), true)
            .with_text(&wording::notices(&verdict.notices)),
        None => Object::tool_result(&reply.json, false),
    };
    result.with("structuredContent", answer)
}

pub fn is_slow(request: &Object) -> bool {
    let name = request.object("params").text("name");
    let tool = ALL.iter().find(|tool| name.as_deref() == Some(tool.name));
    tool.and_then(|tool| find(tool.operation).ok()).is_some_and(|it| it.kind.is_slow())
}
