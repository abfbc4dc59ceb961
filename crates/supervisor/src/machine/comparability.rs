//! A result counts only if it was measured as its baseline was.

use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::text::{count, shorten};
use serde_json::Value;

use super::signal::Signal;
use super::{Machine, Manifest};
use crate::plan::{NodeId, at_step};

/// What a manifest states and sameworld cannot see for itself.
pub const STATED: [&str; 2] = ["protocol_version", "seed"];
const SHOWN_HASH_CHARS: usize = 12;
const SHOWN_VALUE_CHARS: usize = 40;

impl Machine {
    /// Withholds its queued work if that cannot be compared.
    pub(super) fn check_comparability(&mut self, node: NodeId) {
        let (spec, state) = (&self.plan.nodes[node], &self.nodes[node]);
        let Some((experiment, own)) = spec.experiment.as_ref().zip(state.work.manifest.as_ref()) else {
            return;
        };
        let baseline = spec.edges.baseline.and_then(|it| self.nodes[it].output.as_ref()?.manifest.as_ref());
        let subject = format!("file:{}", at_step(&experiment.manifest, state.item_step()));
        let found = deviations(own, baseline, &spec.watch.metric.name);
        let evidence =
            Vec::from_iter(found.iter().map(|(code, message)| Evidence::new(code, &subject, message)));
        if evidence.is_empty() {
            return;
        }
        let lines: String =
            evidence.iter().map(|item| format!("{}: {}\n", item.code, item.message)).collect();
        let feedback = format!("Your result was withheld, because it cannot be compared.\n\n{lines}");
        let more = match evidence.len() {
            1 => String::new(),
            faults => format!(" ({} in all)", count(faults, "fault")),
        };
        let message = format!("its result is withheld: {}{more}", evidence[0].message);
        let incident = self.incident(node, Class::ComparabilityBlock, Rung::BlameRouting, message);
        self.withhold(node, Incident { evidence, ..incident }, feedback);
    }
}

impl Manifest {
    pub fn number(&self, name: &str) -> Option<f64> {
        self.fields.get(&name.to_lowercase())?.as_f64()
    }

    /// 7, 7.0 and "7" state the same.
    fn stated(&self, name: &str) -> Option<String> {
        let text = match self.fields.get(name)? {
            Value::Null => return None,
            Value::String(text) => return Some(text.trim().to_owned()),
            other => other.to_string(),
        };
        Some(text.strip_suffix(".0").unwrap_or(&text).to_owned())
    }

    fn hashes(&self) -> [(&'static str, Option<&str>); 2] {
        [("data", self.data_hash.as_deref()), ("split", self.split_hash.as_deref())]
    }
}

fn deviations(own: &Manifest, baseline: Option<&Manifest>, metric: &str) -> Vec<(Signal, String)> {
    let mut found = Vec::new();
    let hash = |hash: Option<&str>| {
        hash.map_or("nothing".to_owned(), |it| it.chars().take(SHOWN_HASH_CHARS).collect())
    };
    let show = |text: &str| shorten(text, SHOWN_VALUE_CHARS).into_owned();
    for ((what, actual), (_, frozen)) in own.hashes().into_iter().zip(baseline.unwrap_or(own).hashes()) {
        let stated = own.stated(&format!("{what}_hash")).map(|text| text.to_lowercase());
        let stated = stated.as_deref().map(|text| text.trim_start_matches("sha256:"));
        if frozen.is_some() && actual != frozen {
            let message =
                format!("its {what} hashes to {}, and the baseline's to {}", hash(actual), hash(frozen));
            found.push((Signal::BaselineDiffers, message));
        } else if actual.is_some() && stated.is_some() && stated != actual {
            let message = format!(
                "its manifest gives the {what} hash {}, but the {what} hashes to {}",
                hash(stated),
                hash(actual)
            );
            found.push((Signal::ManifestDisagrees, message));
        }
    }
    // Where the plan names no data to hash, the stated hashes are all that there is to compare.
    let unhashed = own.hashes().into_iter().filter(|(_, actual)| actual.is_none());
    for name in unhashed.map(|(what, _)| format!("{what}_hash")).chain(STATED.map(String::from)) {
        if let Some(frozen) =
            baseline.and_then(|it| it.stated(&name)).filter(|it| own.stated(&name).as_ref() != Some(it))
        {
            let stated = own.stated(&name).map_or("not stated".to_owned(), |text| show(&text));
            let message = format!("its {name} is {stated}, and the baseline's is {}", show(&frozen));
            found.push((Signal::BaselineDiffers, message));
        }
    }
    let metric = metric.to_lowercase();
    if !own.fields.contains_key(&metric) {
        found.push((Signal::Placeholder, format!("its manifest has no {metric}")));
    }
    for (name, value) in
        own.fields.iter().filter(|(name, value)| !value.is_number() && !STATED.contains(&name.as_str()))
    {
        if *name == metric || (value.is_string() && baseline.is_some_and(|it| it.number(name).is_some())) {
            let message = format!("its {} is {}, which is no number", show(name), show(&value.to_string()));
            found.push((Signal::Placeholder, message));
        }
    }
    found
}
