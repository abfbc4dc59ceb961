//! sameworld's entries in a host's settings file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use sameworld_core::collections::Gather;
use sameworld_core::{Error, Result, text};
use sameworld_hosts::Host;
use sameworld_hosts::setup::{Syntax, Timing};
use serde::Serialize;
use serde_json::json;

use crate::change::read_if_present;
use crate::command::{self, Launch};
use crate::json::{Json, is_blank, span};

const HOOKS: &str = "hooks";
const EMPTY: &str = "{}\n";

#[derive(Clone)]
pub struct Settings {
    host: Host,
    file: String,
    pub text: String,
}

/// One of our hooks, as a file has it.
pub struct Entry {
    pub event: String,
    pub command: String,
    /// Its group in the event's list, and its place in that group.
    pub position: (usize, usize),
    /// It, with the containers that hold nothing else.
    extent: Range<usize>,
}

impl Settings {
    /// A missing file reads as an empty one.
    pub fn read(host: Host, path: &Path) -> Result<Self> {
        Self::of(host, path.to_string_lossy().into_owned(), read_if_present(path)?.unwrap_or_default())
    }

    pub fn of(host: Host, file: String, bytes: Vec<u8>) -> Result<Self> {
        text::decode(&file, &bytes)?;
        let text = String::from_utf8(bytes).map_err(|_| {
            Error::input(format!("{file} is UTF-16, which {} does not read", host.title()))
                .hint("save it as UTF-8")
        })?;
        Ok(Self { host, file, text })
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        if is_blank(&self.text) {
            return Ok(Vec::new());
        }
        let json = self.json()?;
        let Some(hooks) = json.property(&json.root, HOOKS)? else { return Ok(Vec::new()) };
        for (event, _) in self.host.profile().events {
            if let Some(list) =
                json.property(&hooks.value, event)?.filter(|list| list.value.as_array().is_none())
            {
                return Err(json.blame(&list.value, format!("`{event}` must be a list, in `[ ]`")));
            }
        }
        let events = hooks.value.as_object().into_iter().flat_map(|object| &object.properties);
        Ok(events.flat_map(|event| self.entries_under(&json, hooks, event)).collect())
    }

    fn entries_under(&self, json: &Json, hooks: &ObjectProp, event: &ObjectProp) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (group_index, group) in elements(&event.value).iter().enumerate() {
            let handlers = group.as_object().and_then(|group| group.get(HOOKS)).map(|list| &list.value);
            for (index, handler) in handlers.map_or(std::slice::from_ref(group), elements).iter().enumerate()
            {
                let line = handler.as_object().and_then(|handler| handler.get_string("command"));
                let Some(line) = line.filter(|line| command::is_ours(&line.value, self.host)) else {
                    continue;
                };
                let around = handlers.map(|list| (list, span(group))).into_iter();
                let around = around.chain([(&event.value, span(event)), (&hooks.value, span(hooks))]);
                let emptied = around.take_while(|(container, _)| json.has_sole_member(container)).last();
                entries.push(Entry {
                    event: event.name.as_str().to_owned(),
                    command: line.value.to_string(),
                    position: (group_index, index),
                    extent: emptied.map_or(span(handler), |(_, extent)| extent),
                });
            }
        }
        entries
    }

    /// Entries that are already right stay as they are, with any timeout that the user gave them.
    pub(crate) fn with_entries(&self, launch: Launch) -> Result<Self> {
        let lines = self
            .host
            .profile()
            .events
            .iter()
            .map(|&(event, timing)| (event, launch.line(self.host, event, timing)));
        let entries = self.entries()?;
        let present: BTreeSet<_> =
            entries.iter().map(|entry| (&*entry.event, entry.command.clone())).gather();
        if entries.len() == present.len() && present == lines.gather() {
            return Ok(self.clone());
        }
        let mut settings = self.without_entries()?;
        if is_blank(&settings.text) {
            settings.text += EMPTY;
        }
        if let Some((key, value)) = self.host.required_setting() {
            settings.ensure(&[], key, &value)?;
        }
        settings.ensure(&[], HOOKS, &json!({}))?;
        for &(event, timing) in self.host.profile().events {
            settings.ensure(&[HOOKS], event, &json!([]))?;
            let seconds = match timing {
                Timing::Start | Timing::Step => Some(60),
                Timing::Finish => Some(900),
                // Hosts cap this one, and warn about a larger value.
                Timing::End => None,
            };
            let entry = self.host.hook_entry(launch.line(self.host, event, timing), seconds);
            let json = settings.json()?;
            settings.text = json.append(descend(&json, &[HOOKS, event])?, None, &entry)?;
        }
        Ok(settings)
    }

    pub fn without_entries(&self) -> Result<Self> {
        let mut settings = self.clone();
        while let Some(entry) = settings.entries()?.pop() {
            settings.text = settings.json()?.remove(entry.extent);
        }
        Ok(settings)
    }

    /// What would be left of `original` if our entries went in and came out again.
    pub fn round_trip_of(&self, original: &str) -> Result<String> {
        let original = Self { text: original.to_owned(), ..self.clone() };
        Ok(original.with_entries(Launch::ByName)?.without_entries()?.text)
    }

    /// Why the host would ignore the whole file.
    pub fn unreadable_because(&self) -> Option<&'static str> {
        let without_bom = self.text.trim_start_matches('\u{FEFF}');
        let is_strict = serde_json::from_str::<serde::de::IgnoredAny>(without_bom).is_ok();
        match self.host.profile().syntax {
            Syntax::PlainWithoutBom if without_bom != self.text => Some("a byte order mark"),
            Syntax::Plain | Syntax::PlainWithoutBom if !is_strict => Some("comments or trailing commas"),
            _ => None,
        }
    }

    /// The switch that `keys` lead to, if the file can be read and sets it.
    pub fn flag(&self, keys: &[&str]) -> Option<bool> {
        Some(descend(&self.json().ok()?, keys).ok()?.as_boolean_lit()?.value)
    }

    /// The text without the setting that `keys` lead to.
    pub(crate) fn without(&self, keys: &[&str]) -> Option<String> {
        let (json, (key, outer)) = (self.json().ok()?, keys.split_last()?);
        Some(json.remove(span(json.property(descend(&json, outer).ok()?, key).ok()??)))
    }

    fn ensure(&mut self, keys: &[&str], key: &str, value: &impl Serialize) -> Result<()> {
        let json = self.json()?;
        let object = descend(&json, keys)?;
        if json.property(object, key)?.is_none() {
            self.text = json.append(object, Some(key), value)?;
        }
        Ok(())
    }

    fn json(&self) -> Result<Json<'_>> {
        Json::parse(&self.file, &self.text)
    }
}

fn descend<'v, 'a>(json: &'v Json<'a>, keys: &[&str]) -> Result<&'v Value<'a>> {
    keys.iter().try_fold(&json.root, |object, key| {
        let property = json.property(object, key)?;
        property
            .map(|property| &property.value)
            .ok_or_else(|| json.blame(object, format!("there is no `{key}`")))
    })
}

fn elements<'v, 'a>(list: &'v Value<'a>) -> &'v [Value<'a>] {
    list.as_array().map_or(&[], |list| &list.elements)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_two_byte_order_marks_is_broken_and_not_blank() {
        let of = |text: &str| Settings::of(Host::Claude, "a.json".to_owned(), text.into()).unwrap();
        assert!(!of("\u{FEFF}").with_entries(Launch::ByName).unwrap().entries().unwrap().is_empty());
        let error = of("\u{FEFF}\u{FEFF}").entries().map(drop).unwrap_err();
        assert!(error.to_string().starts_with("a.json:1:1: not valid JSON"), "{error}");
    }
}
