//! Tables of factors or of labels, and exchange rates in JSON.

use std::rc::Rc;

use sameworld_core::text::shorten;
use sameworld_core::value::{Json, Value};
use sameworld_core::{Error, Result};

use super::numbers::{Marks, is_numeric};
use super::table::{Column, Table};
use crate::Origin;
use crate::translations::Translations;

const FROM: Column = &["from", "convert from", "from unit", "source", "base"];
const TO: Column = &["to", "convert to", "to unit", "target", "quote"];
const FACTOR: Column = &["factor", "multiply by", "multiplier", "rate"];
const FROM_LABEL: Column = &["from_label", "source label", "from value"];
const TO_LABEL: Column = &["to_label", "target label", "to value"];

pub fn translations(file: &str, text: &str, into: &mut Translations) -> Result<()> {
    if text.trim_start().starts_with('{') {
        return rates(file, text, into);
    }
    let table = Table::open(file, text, &[FROM, TO])?;
    let (from, to, name) = (table.required(FROM)?, table.required(TO)?, Rc::<str>::from(file));
    let (factor, offset) = (table.column(FACTOR)?, table.column(&["offset"])?);
    let labels = match table.column(FROM_LABEL)?.or(table.column(TO_LABEL)?) {
        Some(_) => Some([table.required(FROM_LABEL)?, table.required(TO_LABEL)?]),
        None => None,
    };
    let used = [Some(from), Some(to), factor, offset, labels.map(|[old, _]| old), labels.map(|[_, new]| new)];
    let unused: Vec<usize> =
        (0..table.header.len()).filter(|&column| !used.contains(&Some(column))).collect();
    for header in unused.iter().map(|&column| &table.header[column]) {
        if let Some(meant) = resembled(header) {
            let error = Error::input(format!("the column `{}` would be ignored", shorten(header, 40)));
            let hint = format!("make it the only `{meant}`, by that name, or name it something unlike");
            return Err(table.blame(error.hint(hint)));
        }
    }
    let mut marks = Marks::new(table.has_semicolons());
    table.each_row(&mut |row| {
        row.optional(factor).into_iter().chain(row.optional(offset)).for_each(|cell| marks.learn(cell));
        Ok(())
    })?;
    table.each_row(&mut |row| {
        let (from, to) = (row.filled(from)?, row.filled(to)?);
        let at = Origin { name: name.clone(), line: row.line };
        match (factor, labels) {
            (_, Some([old, new])) if row.optional(factor).is_none() => {
                into.add_label([from, row.filled(old)?], [to, row.filled(new)?], at)
            }
            (Some(factor), _) => {
                let offset = row.optional(offset).map(|cell| marks.plain(cell)).transpose()?;
                into.add_factor(from, to, &marks.plain(row.filled(factor)?)?, offset.as_deref(), at)
            }
            _ => {
                let labels = from.split_once(':').zip(to.split_once(':'));
                let (from, to) = labels.ok_or_else(|| table.missing(FACTOR[0]))?;
                if let Some(&column) = unused.iter().chain(&offset).find(|&&it| is_numeric(row.cell(it))) {
                    let name = shorten(&table.header[column], 40);
                    let error =
                        Error::input(format!("there is no column `factor`, but `{name}` holds numbers"));
                    let hint = "name it `factor`, or write a label map as from,to,from_label,to_label";
                    return Err(table.blame(error.hint(hint)));
                }
                into.add_label(from.into(), to.into(), at)
            }
        }
    })
}

/// The column that `header` may have been meant as.
fn resembled(header: &str) -> Option<&'static str> {
    let is_like = |word: &str, name: &str| {
        // The first letter keeps `date` from passing for `rate`.
        let is_near = word.get(..1) == name.get(..1) && strsim::osa_distance(word, name) <= 1;
        // Many words, such as `generated`, merely hold the letters of `rate`.
        let is_within = if name == "rate" {
            ["exchangerate", "conversionrate", "fxrate"].contains(&word)
        } else {
            word.contains(name)
        };
        (is_near || is_within) && word != "factory"
    };
    let lower = header.replace("Rate", " rate").to_lowercase();
    [("offset", "offset"), ("factor", "factor"), ("rate", "factor")]
        .into_iter()
        .find(|(name, _)| lower.split(|c: char| !c.is_alphabetic()).any(|word| is_like(word, name)))
        .map(|(_, meant)| meant)
}

/// `{"usd": {"eur": 0.9}}`, or `{"base": "usd", "rates": {"eur": 0.9}}`.
fn rates(file: &str, text: &str, into: &mut Translations) -> Result<()> {
    let root = Json::from_file(file, text)?;
    let (members, at) = (root.members()?, Origin { name: file.into(), line: 0 });
    let base = members.iter().find_map(|(name, json)| match (name.to_lowercase().as_str(), json.value()) {
        ("base" | "base_code", Ok(Value::String(base))) if !base.trim().is_empty() => Some(base),
        _ => None,
    });
    let mut has_rates = false;
    for (name, json) in &members {
        let from = match (&base, name.to_lowercase().ends_with("rates")) {
            _ if !json.is_object() => continue,
            (Some(base), true) => base,
            (Some(_), false) => continue,
            (None, true) => {
                let error = Error::input(format!("`{}` has no base", shorten(name, 40)));
                return Err(json.blame(error.hint(r#"name the unit that they convert from: "base": "usd""#)));
            }
            (None, false) => name,
        };
        for (to, rate) in json.members()? {
            let factor = rate.value()?.to_plain();
            into.add_factor(from, &to, &factor, None, at.clone()).map_err(|error| rate.blame(error))?;
            has_rates = true;
        }
    }
    let error = Error::input("there are no rates here")
        .hint(r#"write {"usd": {"eur": 0.9}}, or a table of from,to,factor"#);
    if has_rates { Ok(()) } else { Err(root.blame(error)) }
}
