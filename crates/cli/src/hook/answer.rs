//! The guard's answer, in words for a model and in each host's form. No form here ever says `allow`.

use sameworld_core::limits;
use sameworld_core::verdict::{Finding, Verdict};
use sameworld_hosts::Moment;
use sameworld_install::Host;
use sameworld_workspace::Answer;
use serde_json::{Map, Value, json};

use crate::screen::printable;

/// Room for the next step, whatever else is cut.
const DETAIL_BYTES: usize = limits::ANSWER_BYTES / 3;

#[derive(Default)]
pub struct Reply {
    refusal: Option<String>,
    context: Option<String>,
    warning: Option<String>,
}

impl Reply {
    pub fn refusal(reason: String) -> Self {
        Self { refusal: Some(reason), ..Self::default() }
    }

    pub fn warning(text: String) -> Self {
        Self { warning: Some(text), ..Self::default() }
    }

    pub fn of(answer: Answer, moment: &Moment) -> Self {
        let context = (!answer.context.is_empty())
            .then(|| fitted(answer.context.iter().map(|text| format!("sameworld: {text}"))));
        let warning = (!answer.warnings.is_empty()).then(|| answer.warnings.join("\n"));
        let lead = match moment {
            Moment::Stop | Moment::Report => "sameworld: this work is not done yet.",
            _ => "sameworld refused this call; nothing was changed.",
        };
        let refusal = answer.refusal.map(|verdict| reason(lead, &verdict));
        match moment {
            // At a stop, the only way to tell an agent something is to let it go on.
            Moment::Stop => Self {
                refusal: refusal.into_iter().chain(context).reduce(|a, b| format!("{a}\n{b}")),
                context: None,
                warning,
            },
            _ => Self { refusal, context, warning },
        }
    }

    pub fn to_json(&self, host: Host, event: &str, moment: &Moment) -> String {
        let mut fields = Map::new();
        let mut set = |name: &str, value: Value| fields.insert(name.to_owned(), value);
        match (&self.refusal, host, matches!(moment, Moment::Stop)) {
            (Some(reason), Host::Cursor, true) => drop(set("followup_message", json!(reason))),
            (Some(reason), Host::Cursor, false) => {
                set("permission", json!("deny"));
                set("user_message", json!(reason));
                set("agent_message", json!(reason));
            }
            (Some(reason), Host::Gemini, _) | (Some(reason), _, true) => {
                set("decision", json!(if host == Host::Gemini { "deny" } else { "block" }));
                set("reason", json!(reason));
            }
            (Some(reason), _, false) => {
                let output = json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason});
                set("hookSpecificOutput", output);
            }
            (None, Host::Cursor, _) => {
                self.context.iter().for_each(|text| drop(set("additional_context", json!(text))))
            }
            (None, ..) => {
                let output = |text| json!({"hookEventName": event, "additionalContext": text});
                self.context.iter().for_each(|text| drop(set("hookSpecificOutput", output(text))));
            }
        }
        if let Some(warning) = &self.warning {
            crate::screen::warn(warning);
            if host != Host::Cursor {
                set("systemMessage", json!(warning));
            }
        }
        match (fields.is_empty(), host) {
            (true, Host::Claude | Host::Codex) => String::new(),
            _ => format!("{}\n", Value::Object(fields)),
        }
    }
}

/// It names no event of its own, so that its text is the same on a retry.
pub fn reason(lead: &str, verdict: &Verdict) -> String {
    let describe = |Finding { code, message, detail, fix, .. }: &Finding| {
        let detail = detail.as_deref().unwrap_or_default();
        let detail = &detail[detail.ceil_char_boundary(detail.len().saturating_sub(DETAIL_BYTES))..];
        let detail: String = detail.lines().map(|line| format!("    {line}\n")).collect();
        format!("{code}: {message}\n{detail}next: {fix}")
    };
    fitted(std::iter::once(lead.to_owned()).chain(verdict.findings().map(describe)))
}

/// As many whole parts as a host passes on, and never none.
fn fitted(mut parts: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    while let Some(part) = parts.next() {
        if text.lines().count() > 1 && text.len() + part.len() > limits::ANSWER_BYTES {
            text += &format!("… and {} more", parts.count() + 1);
            break;
        }
        text.extend(part.lines().map(|line| printable(line) + "\n"));
    }
    text.trim_end().to_owned()
}
