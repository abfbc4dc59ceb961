//! The guard's answer, in words for a model.

use sameworld_core::limits;
use sameworld_core::text::printable;
use sameworld_core::verdict::{Finding, Verdict};
use sameworld_workspace::{Answer, is_excusable};

use crate::{Host, Moment};

/// Room for the next step, whatever else is cut.
const DETAIL_BYTES: usize = limits::ANSWER_BYTES / 3;

const WAY_OUT: &str = "If you mean to stop with a failing check, as with a test written first, run \
    `sameworld unfinished \"REASON\"` with your reason and stop again. The person is told.";

/// What a hook has to say, before a host gives it its form.
#[derive(Default)]
pub struct Reply {
    pub refusal: Option<String>,
    pub context: Option<String>,
    /// For the person who runs the host.
    pub warning: Option<String>,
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
        let refusal = answer.refusal.map(|verdict| match moment {
            Moment::Stop | Moment::Report if is_excusable(&verdict) => {
                format!("{}\n{WAY_OUT}", reason(lead, &verdict))
            }
            _ => reason(lead, &verdict),
        });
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

    /// The hook's standard output.
    pub fn to_json(&self, host: Host, event: &str, moment: &Moment) -> String {
        host.reply(self, event, moment).map(|json| format!("{json}\n")).unwrap_or_default()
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
