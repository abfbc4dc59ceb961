//! Verdicts, notices and repeated effects as a model reads them.

use sameworld_core::names::AgentId;
use sameworld_core::state::effects::{Effect, EffectStatus};
use sameworld_core::state::obligations::Notice;
use sameworld_core::text::{shell_operand, shorten};
use sameworld_core::value::Value;
use sameworld_core::verdict::{Decision, Verdict};

use crate::message::Object;

const SHOWN: usize = 12;
const DETAIL_CHARS: usize = 1500;

/// A model here has tools, and may have no shell.
const TOOLS_FOR_COMMANDS: [(&str, &str); 5] = [
    ("sameworld get ", "call the tool `read` on "),
    ("sameworld list ", "call the tool `list` on "),
    ("sameworld forget ", "call the tool `forget` on "),
    ("sameworld brief", "call the tool `brief`"),
    (" --derived", " `derived`"),
];

pub fn refusal(verdict: &Verdict) -> String {
    let mut text = match verdict.verdict {
        Decision::Review => "sameworld holds this call until a person approves it.",
        Decision::Reject => {
            "sameworld refused this call, and nothing was done. The same call will be refused again."
        }
        Decision::Repair | Decision::Accept => "sameworld refused this call, and nothing was done.",
    }
    .to_owned();
    for finding in verdict.findings().take(SHOWN) {
        let by = finding.by.as_ref().filter(|by| **by != AgentId::unknown());
        text += &format!("\n{}: {}", finding.code, finding.message);
        text.extend(by.map(|by| format!(" (by {by})")));
        text.extend(finding.detail.iter().map(|detail| format!("\n{}", shorten(detail, DETAIL_CHARS))));
        text += &format!("\nnext: {}", with_tools(&finding.fix));
    }
    let failed = verdict.layers.iter().filter(|layer| !layer.findings.is_empty());
    match failed.map(|layer| layer.findings.len() + layer.omitted).sum::<usize>().saturating_sub(SHOWN) {
        0 => text,
        more => format!("{text}\n… and {more} more"),
    }
}

fn with_tools(fix: &str) -> String {
    let fix =
        TOOLS_FOR_COMMANDS.iter().fold(fix.to_owned(), |fix, (command, tool)| fix.replace(command, tool));
    let parts = fix.split_once(" on --view=").and_then(|(call, rest)| Some((call, rest.split_once(' ')?)));
    match parts {
        Some((call, (view, rest))) => format!("{call}, with `view` {view}, on {rest}"),
        None => fix,
    }
}

pub fn notices(notices: &[Notice]) -> String {
    let lines: String = notices.iter().map(|it| format!("\n{}: {}", it.code, it.message)).collect();
    format!("Notice from sameworld, about your earlier work:{lines}")
}

/// The result for an effect whose key was taken.
pub fn repeated(effect: &Effect) -> Object {
    let (agent, key) = (&effect.agent, shell_operand(effect.key.as_str()));
    let result = match effect.status {
        EffectStatus::Done => {
            let is_result =
                matches!(&effect.result, Value::Object(members) if members.contains_key("content"));
            let first = Object::parse(&effect.result.to_string()).filter(|_| is_result).unwrap_or_default();
            first
                .with_text(&format!("sameworld: {agent} has made this call before, so it did not run again."))
        }
        EffectStatus::InFlight => Object::tool_result(
            &format!("sameworld: {agent} is making this call now.\nnext: call again later for its result"),
            true,
        ),
        EffectStatus::Unknown | EffectStatus::Released => Object::tool_result(
            &format!(
                "sameworld: {agent} has made this call before, and it may or may not have taken effect, so it did not run again.\n\
                 next: ask a person to find out, and to run `sameworld effect release {key}` or `sameworld effect complete {key}`"
            ),
            true,
        ),
    };
    result.with_meta(
        "sameworld/effect",
        Object::default().with("key", &effect.key).with("status", effect.status),
    )
}
