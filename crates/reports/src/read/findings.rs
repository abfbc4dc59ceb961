//! sameworld's own format, small enough for a model to write. Names ignore letter case, and an unknown
//! one is an error, since a misspelt `stance` would otherwise turn a refutation into a finding.

use sameworld_core::state::receipts::{Format, Tool};
use sameworld_core::text::suggest;
use sameworld_core::value::{Json, Members};
use sameworld_core::{Error, Result};

use crate::report::{Claim, Counts, Report, cwe_in};

const REPORT_FIELDS: [&str; 4] = ["findings", "tool", "snapshot", "based_on"];
const CLAIM_FIELDS: [&str; 7] = ["place", "claim", "stance", "quote", "rule", "cwe", "level"];

pub fn read(file: &str, text: &str) -> Result<Report> {
    let mut report = Report::new(Format::Findings);
    let json = Json::from_file(file, text)?;
    let root = Fields::of(json, &REPORT_FIELDS)?;
    let findings = root.get("findings").ok_or_else(|| json.blame(Error::input("this has no `findings`")))?;
    report.claims = findings.items()?.into_iter().map(claim).collect::<Result<_>>()?;
    report.tools.extend(root.read("tool", Ok)?.map(|name| Tool { name, version: None }));
    report.label = root.read("snapshot", Ok)?;
    if let Some(sources) = root.get("based_on") {
        report.based_on = sources.items()?.iter().map(Json::word).collect::<Result<_>>()?;
    }
    report.counts = Counts::Results { results: report.claims.len(), inactive: 0 };
    Ok(report)
}

fn claim(json: Json) -> Result<Claim> {
    let fields = Fields::of(json, &CLAIM_FIELDS)?;
    let said = fields.read("claim", Ok)?.ok_or_else(|| json.blame(Error::input("this has no `claim`")))?;
    let mut claim = Claim {
        place: fields.read("place", |place| place.parse())?,
        stance: fields.read("stance", |stance| stance.parse())?.unwrap_or_default(),
        level: fields.read("level", |level| level.parse())?.unwrap_or_default(),
        quote: fields.read("quote", Ok)?,
        ..Claim::saying(&said).with_rule(fields.read("rule", Ok)?.as_deref())
    };
    claim.cwes.extend(fields.read("cwe", |cwe| {
        let number = cwe_in(cwe.trim()).or_else(|| cwe.trim().parse().ok());
        number.ok_or_else(|| Error::input("this is not a CWE").hint("write 95 or \"CWE-95\""))
    })?);
    if claim.quote.is_some() && claim.place.is_none() {
        return Err(json.blame(Error::input("this finding quotes code but has no `place`")));
    }
    Ok(claim)
}

/// The members of an object, by their names in lower case.
struct Fields<'a>(Members<'a>);

impl<'a> Fields<'a> {
    fn of(object: Json<'a>, known: &[&str]) -> Result<Self> {
        let mut members = Members::new();
        for (name, value) in object.members()? {
            let name = name.trim().to_lowercase();
            if !known.contains(&name.as_str()) {
                let error = Error::input(format!("unknown field `{name}`"));
                return Err(value.blame(error.hint(suggest(&name, known))));
            }
            if members.iter().any(|(earlier, _)| *earlier == name) {
                return Err(value.blame(Error::input(format!("`{name}` appears twice"))));
            }
            members.push((name, value));
        }
        Ok(Self(members))
    }

    fn get(&self, name: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(known, value)| known == name && !value.is_null()).map(|(_, value)| *value)
    }

    /// Blank text is the same as none.
    fn read<T>(&self, name: &str, parse: impl FnOnce(String) -> Result<T>) -> Result<Option<T>> {
        let Some(json) = self.get(name) else { return Ok(None) };
        let text = Some(json.word()?).filter(|text| !text.trim().is_empty());
        text.map(parse).transpose().map_err(|error| json.blame(error))
    }
}
