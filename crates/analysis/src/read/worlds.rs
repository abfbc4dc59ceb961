//! Possible worlds, one a row, in a table, in JSON Lines or in a JSON list.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sameworld_core::error::Place;
use sameworld_core::text::shorten;
use sameworld_core::value::{Json, Value};
use sameworld_core::{Error, Result};

use super::table::{Table, is_same_name};
use super::{Lines, lines_with_offsets};
use crate::context::Worlds;

pub fn worlds(file: &str, text: &str, actions: &str) -> Result<Worlds> {
    let worlds = match text.trim_start().chars().next() {
        Some('{') => from_lines(file, text, actions)?,
        Some('[') => from_list(file, text, actions)?,
        _ => from_table(file, text, actions)?,
    };
    if worlds.is_empty() { Err(Error::input(format!("{file} holds no world"))) } else { Ok(worlds) }
}

fn from_table(file: &str, text: &str, actions: &str) -> Result<Worlds> {
    let table = Table::open(file, text, &[&[actions]])?;
    let actions = table.required(&[actions])?;
    let columns =
        (0..table.header.len()).filter(|&column| column != actions && !table.header[column].is_empty());
    let columns: Vec<usize> = columns.collect();
    let mut names = HashSet::default();
    if let Some(&twice) = columns.iter().find(|&&column| !names.insert(&table.header[column])) {
        return Err(table.blame(Error::input(format!("two columns are named `{}`", table.header[twice]))));
    }
    let mut worlds = Worlds::default();
    table.each_row(&mut |row| {
        let cell = |&column: &usize| (table.header[column].as_str(), cell_value(row.cell(column)));
        worlds.add(row.line, &mut columns.iter().map(cell), &mut row.cell(actions).split('|'))
    })?;
    Ok(worlds)
}

/// A number as JSON writes it is that number, so `1.0` looks like `1`, and `007` stays text.
fn cell_value(cell: &str) -> Value {
    match cell.starts_with(|c: char| c.is_ascii_digit() || c == '-').then(|| cell.parse()) {
        Some(Ok(number @ Value::Number(_))) => number,
        _ => Value::String(cell.to_owned()),
    }
}

/// Names that differ only in letter case are one field, unless a world has both when the second first appears.
#[derive(Default)]
struct Spellings {
    fields: HashMap<String, String>,
    first_by_lower_case: HashMap<String, String>,
}

impl Spellings {
    fn learn(&mut self, members: &BTreeMap<String, Value>) -> Result<()> {
        for name in members.keys() {
            match self.fields.get(name) {
                Some(field) if field != name && members.contains_key(field) => {
                    let (name, field) = (shorten(name, 40), shorten(field, 40));
                    let error =
                        Error::input(format!("`{name}` and `{field}` are one field in the worlds above"));
                    return Err(error.hint("rename one"));
                }
                Some(_) => {}
                None => {
                    let first =
                        self.first_by_lower_case.entry(name.to_lowercase()).or_insert_with(|| name.clone());
                    let field =
                        if members.contains_key(first.as_str()) { name.clone() } else { first.clone() };
                    self.fields.insert(name.clone(), field);
                }
            }
        }
        Ok(())
    }
}

fn from_lines(file: &str, text: &str, actions: &str) -> Result<Worlds> {
    let (mut worlds, mut spellings) = (Worlds::default(), Spellings::default());
    for (number, (offset, line)) in (1..).zip(lines_with_offsets(text)) {
        if !line.trim().is_empty() {
            line.parse()
                .and_then(|world| add(&mut worlds, &mut spellings, number, world, actions))
                .map_err(|error| error.at(Place::new(file, text, offset..offset + line.len())))?;
        }
    }
    Ok(worlds)
}

fn from_list(file: &str, text: &str, actions: &str) -> Result<Worlds> {
    let (mut worlds, mut spellings, mut lines) = (Worlds::default(), Spellings::default(), Lines::new(text));
    for item in Json::from_file(file, text)?.items()? {
        add(&mut worlds, &mut spellings, lines.at(item.offset()), item.value()?, actions)
            .map_err(|error| item.blame(error))?;
    }
    Ok(worlds)
}

fn add(worlds: &mut Worlds, spellings: &mut Spellings, line: u32, world: Value, actions: &str) -> Result<()> {
    let Value::Object(members) = world else {
        return Err(Error::input("expected an object").hint("write each world as one object on one line"));
    };
    let word = |value: &Value| if *value == Value::Null { String::new() } else { value.to_plain() };
    let valid: Vec<String> = match members.iter().find(|(name, _)| is_same_name(name, actions)) {
        Some((_, Value::Array(items))) => items.iter().map(word).collect(),
        Some((_, value)) => word(value).split('|').map(str::to_owned).collect(),
        None => return Err(Error::input(format!("this world has no `{actions}`"))),
    };
    spellings.learn(&members)?;
    let fields = members.iter().filter(|(name, _)| !is_same_name(name, actions));
    let mut fields = fields.map(|(name, value)| (spellings.fields[name].as_str(), value.clone()));
    worlds.add(line, &mut fields, &mut valid.iter().map(String::as_str))
}
