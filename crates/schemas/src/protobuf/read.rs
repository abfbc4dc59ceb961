//! Reads one `.proto` file. What it imports is compared when that file changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use prost_types::field_descriptor_proto::Label;
use prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto};
use sameworld_base::collections::Gather;
use sameworld_base::error::Place;
use sameworld_base::{Error, Result};

use super::{Declaration, Declarations, Member};
use crate::files::Files;
use crate::limits::check_name;

/// The options that say where generated code goes or what it is called.
const NAMING_OPTIONS: &[&str] = &[
    "csharp_namespace",
    "go_package",
    "java_multiple_files",
    "java_outer_classname",
    "java_package",
    "objc_class_prefix",
    "php_namespace",
    "ruby_package",
    "swift_prefix",
];

pub fn read(files: &Files<'_>, path: &str, text: &str) -> Result<Declarations> {
    let file = protox_parse::parse(path, text).map_err(|error| {
        let place = Place::new(path, text, error.span().unwrap_or(text.len()..text.len()));
        Error::input(format!("cannot read this Protobuf: {error}")).at(place)
    })?;
    let mut reader = Reader { files, path, text, file: &file, types: HashMap::new(), found: BTreeMap::new() };
    let package = file.package();
    let messages = reader.index(package, &file.message_type, &file.enum_type)?;
    for (name, message) in messages.iter().filter(|(_, message)| !is_map_entry(message)) {
        reader.message(name, message)?;
        reader.extensions(name, &message.extension)?;
    }
    reader.extensions(package, &file.extension)?;
    for service in &file.service {
        let scope = reader.qualify(package, service.name())?;
        for method in &service.method {
            let side = |streams, name| -> Result<String> {
                Ok(format!("({}{})", if streams { "stream " } else { "" }, reader.resolve(package, name)?))
            };
            let request = side(method.client_streaming(), method.input_type())?;
            let head =
                format!("rpc {request} returns {}", side(method.server_streaming(), method.output_type())?);
            reader.declare_head(reader.qualify(&scope, method.name())?, head)?;
        }
    }
    for option in file.options.iter().flat_map(|options| &options.uninterpreted_option) {
        if let [part] = &option.name[..]
            && NAMING_OPTIONS.contains(&part.name_part.as_str())
        {
            let head =
                format!("{}{}", String::from_utf8_lossy(option.string_value()), option.identifier_value());
            reader.declare_head(format!("option {}", part.name_part), head)?;
        }
    }
    Ok(Declarations(reader.found))
}

fn is_map_entry(message: &DescriptorProto) -> bool {
    message.options.as_ref().is_some_and(|options| options.map_entry())
}

/// The name that a field has in JSON unless it is given another.
fn usual_json_name(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        joined.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    joined
}

/// `a.b`, then `a`, then the empty scope.
fn outwards(scope: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(scope), |scope| {
        (!scope.is_empty()).then(|| scope.rsplit_once('.').map_or("", |(outer, _)| outer))
    })
}

struct Reader<'a, 'f> {
    files: &'a Files<'f>,
    path: &'a str,
    text: &'a str,
    file: &'a FileDescriptorProto,
    /// Each message of the file, and `None` for each enum.
    types: HashMap<String, Option<&'a DescriptorProto>>,
    found: BTreeMap<String, Declaration>,
}

impl<'a> Reader<'a, '_> {
    /// Points at the last mention of `name`, which for a clash is the newcomer.
    fn blame(&self, name: &str, message: String) -> Error {
        let word = name.rsplit('.').next().unwrap_or_default();
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let mut starts = self.text.rmatch_indices(word).map(|(at, _)| at);
        let whole = starts.find(|&at| {
            !self.text[..at].ends_with(is_part) && !self.text[at + word.len()..].starts_with(is_part)
        });
        let at = whole.unwrap_or_default();
        Error::input(message).at(Place::new(self.path, self.text, at..at + word.len()))
    }

    fn qualify(&self, scope: &str, name: &str) -> Result<String> {
        let full = if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") };
        check_name(self.path, &full)?;
        self.files.work.spend_on(&full)?;
        Ok(full)
    }

    fn declare(&mut self, name: String, declaration: Declaration) -> Result<()> {
        match self.found.insert(name.clone(), declaration) {
            Some(_) => Err(self.blame(&name, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    /// For one without members.
    fn declare_head(&mut self, name: String, head: String) -> Result<()> {
        self.declare(name, Declaration { head, ..Declaration::default() })
    }

    /// Notes every type and declares the enums. Messages are returned, as their fields need all the types.
    fn index(
        &mut self,
        package: &str,
        messages: &'a [DescriptorProto],
        enums: &'a [EnumDescriptorProto],
    ) -> Result<Vec<(String, &'a DescriptorProto)>> {
        let (mut all, mut pending) = (Vec::new(), vec![(package.to_owned(), messages, enums)]);
        while let Some((scope, messages, enums)) = pending.pop() {
            for message in messages {
                let name = self.qualify(&scope, message.name())?;
                self.types.insert(name.clone(), Some(message));
                pending.push((name.clone(), &message.nested_type, &message.enum_type));
                all.push((name, message));
            }
            for item in enums {
                let name = self.qualify(&scope, item.name())?;
                self.types.insert(name.clone(), None);
                self.enumeration(name, item)?;
            }
        }
        Ok(all)
    }

    fn enumeration(&mut self, name: String, item: &EnumDescriptorProto) -> Result<()> {
        let mut members = BTreeMap::new();
        for (index, value) in item.value.iter().enumerate() {
            let mut member = Member { number: value.number(), traits: BTreeMap::new() };
            // In proto2 an unset field takes the first value, whatever its number.
            if index == 0 && self.file.syntax() != "proto3" {
                member.traits.insert("role", "default".to_owned());
            }
            if members.insert(value.name().to_owned(), member).is_some() {
                return Err(self.blame(value.name(), format!("`{name}` has `{}` twice", value.name())));
            }
        }
        let reserved_numbers = item.reserved_range.iter().map(|range| range.start()..=range.end()).collect();
        let (head, reserved_names) = ("enum".to_owned(), item.reserved_name.clone());
        self.declare(name, Declaration { head, members, reserved_numbers, reserved_names })
    }

    fn message(&mut self, name: &str, message: &DescriptorProto) -> Result<()> {
        let (mut members, mut numbers) = (BTreeMap::new(), BTreeSet::new());
        for field in &message.field {
            let mut member = self.field(name, field)?;
            let index = field.oneof_index.filter(|_| !field.proto3_optional());
            if let Some(oneof) = index.and_then(|index| message.oneof_decl.get(usize::try_from(index).ok()?))
            {
                self.files.work.spend_on(oneof.name())?;
                member.traits.remove("cardinality");
                member.traits.insert("oneof", oneof.name().to_owned());
            }
            let (own, number) = (field.name(), field.number());
            if !numbers.insert(number) || members.insert(own.to_owned(), member).is_some() {
                let message = format!("`{name}` uses the name or the number of `{own} = {number}` twice");
                return Err(self.blame(own, message));
            }
        }
        let ranges = message.reserved_range.iter();
        let reserved_numbers = ranges.map(|range| range.start()..=range.end().saturating_sub(1)).collect();
        let (head, reserved_names) = ("message".to_owned(), message.reserved_name.clone());
        self.declare(name.to_owned(), Declaration { head, members, reserved_numbers, reserved_names })
    }

    fn extensions(&mut self, scope: &str, fields: &[FieldDescriptorProto]) -> Result<()> {
        for field in fields {
            let extended = self.resolve(scope, field.extendee())?;
            let head =
                format!("extend {extended} {{ {} }}", self.field(scope, field)?.describe(field.name()));
            self.declare_head(self.qualify(scope, field.name())?, head)?;
        }
        Ok(())
    }

    fn field(&self, scope: &str, field: &FieldDescriptorProto) -> Result<Member> {
        let mut type_name = self.type_of(scope, field)?;
        let mut cardinality = match field.label() {
            Label::Repeated => Some("repeated"),
            Label::Required => Some("required"),
            Label::Optional => {
                (field.proto3_optional() || self.file.syntax() != "proto3").then_some("optional")
            }
        };
        if let Some(Some(entry)) = self.types.get(&type_name)
            && let ([key, value], true) = (&entry.field[..], is_map_entry(entry))
        {
            type_name = format!("map<{}, {}>", self.type_of(scope, key)?, self.type_of(scope, value)?);
            cardinality = None;
        }
        let traits = [
            ("type", Some(type_name)),
            ("cardinality", cardinality.map(str::to_owned)),
            ("default", field.default_value.clone()),
            ("JSON name", field.json_name.clone().filter(|name| *name != usual_json_name(field.name()))),
        ];
        let traits = traits.into_iter().filter_map(|(key, value)| Some((key, value?))).gather();
        Ok(Member { number: field.number(), traits })
    }

    fn type_of(&self, scope: &str, field: &FieldDescriptorProto) -> Result<String> {
        let keyword = field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase();
        match &field.type_name {
            Some(name) if keyword == "group" => Ok(format!("group {}", self.resolve(scope, name)?)),
            Some(name) => self.resolve(scope, name),
            None => Ok(keyword),
        }
    }

    /// The full name of the type that `name` means inside `scope`.
    fn resolve(&self, scope: &str, name: &str) -> Result<String> {
        let (scope, relative) = name.strip_prefix('.').map_or((scope, name), |absolute| ("", absolute));
        for outer in outwards(scope) {
            let full = self.qualify(outer, relative)?;
            if self.types.contains_key(&full) {
                return Ok(full);
            }
        }
        if self.file.dependency.is_empty() {
            let error = self.blame(name, format!("the type `{name}` is not declared"));
            return Err(error.hint("declare it, or import its file"));
        }
        // An imported name starts with a package, or else is in this file's package.
        let (package, first) = (self.file.package(), relative.split('.').next().unwrap_or_default());
        let full = match outwards(package).find(|outer| outer.rsplit('.').next() == Some(first)) {
            _ if name.starts_with('.') => relative.to_owned(),
            Some(outer) => format!("{outer}{}", &relative[first.len()..]),
            None if first != relative && first.starts_with(char::is_lowercase) => relative.to_owned(),
            None => self.qualify(package, relative)?,
        };
        if !full.starts_with("google.protobuf.") {
            self.files
                .cannot_establish(self.path, &format!("the imported type `{full}` is compared by name only"));
        }
        Ok(full)
    }
}
