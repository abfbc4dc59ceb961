//! What a fact under a `[coherence]` prefix says.

use std::collections::{BTreeMap, BTreeSet};

use crate::collections::Gather;
use crate::error::{Error, Result};
use crate::names::Label;
use crate::policy::NetworkKind;
use crate::rules::parse_constraint;
use crate::text::suggest;
use crate::value::{Ratio, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Factor { ends: [Label; 2], factor: Ratio, offset: Option<Ratio> },
    Labels { ends: [Label; 2], labels: BTreeMap<String, String> },
    Link([Label; 2]),
    Constraints { sources: Vec<String>, variables: BTreeSet<Label> },
}

fn text(value: &Value) -> Result<&str> {
    value.as_text().ok_or_else(|| Error::input(format!("expected text, found {}", value.preview())))
}

impl NetworkKind {
    pub fn example(self) -> &'static str {
        match self {
            Self::Translations => r#"{"from": "m", "to": "mm", "factor": 1000}"#,
            Self::Identity => r#"{"from": "crm:17", "to": "billing:a4"}"#,
            Self::Constraints => r#"["x < y", "y <= 40"]"#,
        }
    }
}

impl Statement {
    pub fn read(kind: NetworkKind, value: &Value) -> Result<Self> {
        let (members, known) = match (kind, value) {
            (NetworkKind::Constraints, Value::Array(items)) => return Self::constraints(items),
            (NetworkKind::Constraints, one) => return Self::constraints(std::slice::from_ref(one)),
            (NetworkKind::Identity, Value::Object(members)) => {
                (members, &["from", "to", "confidence", "note"][..])
            }
            (_, Value::Object(members)) if members.contains_key("labels") => {
                (members, &["from", "to", "labels", "note"][..])
            }
            (_, Value::Object(members)) => (members, &["from", "to", "factor", "offset", "note"][..]),
            _ => return Err(Error::input(format!("expected an object, found {}", value.preview()))),
        };
        if let Some(unknown) = members.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::input(format!("unknown member {unknown:?}")).hint(suggest(unknown, known)));
        }
        let member =
            |name: &str| members.get(name).ok_or_else(|| Error::input(format!("it has no \"{name}\"")));
        let end = |name: &str| text(member(name)?)?.parse().map_err(|error: Error| error.about(name));
        let ends = [end("from")?, end("to")?];
        Ok(match (kind, members.get("labels")) {
            (NetworkKind::Identity, _) => Self::Link(ends),
            (_, Some(Value::Object(labels))) => {
                let pair = |(from, to): (&String, &Value)| text(to).map(|to| (from.clone(), to.to_owned()));
                Self::Labels { ends, labels: labels.iter().map(pair).try_gather()? }
            }
            (_, Some(_)) => return Err(Error::input("\"labels\" must be an object")),
            (_, None) => {
                let offset = members.get("offset").map(Ratio::of).transpose()?;
                Self::Factor { ends, factor: Ratio::of(member("factor")?)?, offset }
            }
        })
    }

    fn constraints(items: &[Value]) -> Result<Self> {
        let (mut sources, mut variables) = (Vec::new(), BTreeSet::new());
        for item in items {
            let source = text(item)?;
            for name in parse_constraint(source)?.variables() {
                variables.insert(name.parse()?);
            }
            sources.push(source.to_owned());
        }
        Ok(Self::Constraints { sources, variables })
    }

    /// The units, vocabularies, entities or variables through which it meets other statements.
    pub fn joints(&self) -> Vec<&Label> {
        match self {
            Self::Factor { ends, .. } | Self::Labels { ends, .. } | Self::Link(ends) => ends.iter().collect(),
            Self::Constraints { variables, .. } => variables.iter().collect(),
        }
    }
}
