//! What an operation is. One declaration gives its type, its JSON in both directions and its schema.

use sameworld_core::collections::Gather;
use sameworld_core::text::{strip_bom, suggest};
use sameworld_core::value::Json;
use sameworld_core::{Error, Result, inline_schema};
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::Serialize;

use serde_json::{Map, Value, json};

use crate::Session;
use crate::field::{Field, Input};

/// What an operation does to a world, which decides where and how it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Looks at the world exactly as it is stored.
    History,
    /// Looks at the world under its policy.
    Look,
    /// Looks at files too, which may be slow.
    Examine,
    /// Enters a view. It is logged at once, and synced with the next decision.
    Read,
    /// Synced before it is answered.
    Decide,
    /// A decision that needs no policy.
    Amend,
    /// Works on files, and records the result.
    Work,
}

impl Kind {
    pub fn records(self) -> bool {
        !matches!(self, Self::History | Self::Look | Self::Examine)
    }

    /// Whether it involves files, and so has no limit on its time.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Examine | Self::Work)
    }

    /// Whether a world without a policy first adopts the file's.
    pub fn needs_policy(self) -> bool {
        !matches!(self, Self::History | Self::Amend)
    }
}

/// One member of an operation's request.
pub struct Member {
    pub name: &'static str,
    pub about: &'static str,
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    pub is_required: fn() -> bool,
}

/// What a transport knows of an operation: its name, its request and its answer.
pub struct Description {
    /// The command's words, joined by `/`.
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub members: &'static [Member],
    /// The JSON Schema of its answers.
    pub answer: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) read: fn(&Members) -> Result<Box<dyn Call>>,
}

impl Description {
    /// Reads a request from a JSON object. No text is `{}`.
    pub fn parse(&self, text: &str) -> Result<Box<dyn Call>> {
        let text = strip_bom(text);
        let json = Json::from_file("request", if text.trim().is_empty() { "{}" } else { text })?;
        (self.read)(&self.members_of(json)?)
    }

    pub(crate) fn members_of<'a>(&self, json: Json<'a>) -> Result<Members<'a>> {
        let mut members = Vec::new();
        for (name, value) in json.members()? {
            let name = self.member(&name).map_err(|error| value.blame(error))?.name;
            if members.iter().any(|(earlier, _)| *earlier == name) {
                return Err(value.blame(Error::input(format!("`{name}` appears twice"))));
            }
            members.push((name, Input::Json(value)));
        }
        Ok(Members(members))
    }

    /// Reads a request from the decoded parameters of a URL.
    pub fn parse_query(&self, parameters: &[(String, String)]) -> Result<Box<dyn Call>> {
        let mut members = Vec::new();
        for (name, value) in parameters {
            let name = self.member(name)?.name;
            match members.iter_mut().find(|(earlier, _)| *earlier == name) {
                Some((_, Input::Query(values))) => values.push(value.as_str()),
                _ => members.push((name, Input::Query(vec![value.as_str()]))),
            }
        }
        (self.read)(&Members(members))
    }

    /// The JSON Schema of its requests.
    pub fn schema(&self) -> Value {
        let mut generator = SchemaSettings::default().with(|it| it.inline_subschemas = true).into_generator();
        let describe = |member: &Member| {
            let mut schema = (member.schema)(&mut generator);
            schema.insert("description".to_owned(), member.about.trim().into());
            (member.name.to_owned(), schema.to_value())
        };
        let properties: Map<_, _> = self.members.iter().map(describe).gather();
        let required: Vec<_> =
            self.members.iter().filter(|it| (it.is_required)()).map(|it| it.name).collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    fn member(&self, name: &str) -> Result<&Member> {
        self.members.iter().find(|member| member.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let error = Error::input(format!("unknown field `{name}`"));
            match self.members {
                [] => error.hint(format!("`{}` takes none", self.name)),
                known => error.hint(suggest(name, known.iter().map(|member| member.name))),
            }
        })
    }
}

/// The part of an operation that [`operations!`] derives.
pub trait Request: Serialize + Clone + Send + 'static {
    type Answer: Serialize;
    const DESCRIPTION: &'static Description;
}

/// A typed request that can be run.
pub trait Operation: Request {
    fn run(self, session: &mut Session) -> Result<Self::Answer>;

    /// Reads the files that it names, so that it can be sent to a server.
    fn load_files(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Any operation, with its answer as JSON.
pub trait Call: Send {
    fn description(&self) -> &'static Description;
    fn call(&self, session: &mut Session) -> Result<String>;
}

impl<O: Operation> Call for O {
    fn description(&self) -> &'static Description {
        O::DESCRIPTION
    }

    fn call(&self, session: &mut Session) -> Result<String> {
        session.caller.admit(session.world.name(), O::DESCRIPTION)?;
        serde_json::to_string(&self.clone().run(session)?)
            .map_err(|cause| Error::system("encode the answer", cause))
    }
}

/// The members of one request, by their declared names.
pub(crate) struct Members<'a>(Vec<(&'static str, Input<'a>)>);

impl Members<'_> {
    /// Points `error` at a member.
    pub(crate) fn blame(&self, name: &str, error: Error) -> Error {
        match self.0.iter().find(|(own, _)| *own == name) {
            Some((_, value)) => value.blame(error),
            None => error,
        }
    }

    pub(crate) fn take<T: Field>(&self, name: &str) -> Result<T> {
        match self.0.iter().find(|(own, value)| *own == name && !value.is_null()) {
            Some((_, value)) => T::read(value).map_err(|error| error.about(name)),
            None => T::absent().ok_or_else(|| Error::input(format!("the request has no `{name}`"))),
        }
    }
}

/// The schema of an answer whose members the OpenAPI document does not list.
pub(crate) struct AnyObject;

inline_schema!(AnyObject, |_| {
    json_schema!({"type": "object", "description": "What the command of this name prints with --json."})
});

/// An answer's type must implement `JsonSchema`, or name one that describes it: `-> Answer as Other`.
macro_rules! operations {
    (@schema $answer:ident) => { schemars::SchemaGenerator::subschema_for::<$answer> };
    (@schema $answer:ident $other:ident) => { operations!(@schema $other) };
    ($(
        $(#[doc = $about:literal])+
        $type:ident($name:literal, $kind:ident) -> $answer:ident $(as $other:ident)? {
            $($(#[doc = $member_about:literal])+ $member:ident: $member_type:ty,)*
        }
    )+) => {
        /// The operations of this module.
        pub(crate) const ALL: &[&$crate::Description] = &[$(<$type as $crate::Request>::DESCRIPTION),+];
    $(
        $(#[doc = $about])+
        #[derive(Clone, Debug, serde::Serialize)]
        pub struct $type {
            $($(#[doc = $member_about])+ pub $member: $member_type,)*
        }

        impl $type {
            fn from_members(_members: &$crate::operation::Members) -> Result<Self> {
                Ok(Self { $($member: _members.take(stringify!($member))?),* })
            }
        }

        impl $crate::Request for $type {
            type Answer = $answer;

            const DESCRIPTION: &'static $crate::Description = {
                // The functions behind a constant would be compiled again in each crate that names it.
                static DESCRIPTION: $crate::Description = $crate::Description {
                    name: $name,
                    about: concat!($($about),+).trim_ascii(),
                    kind: $crate::Kind::$kind,
                    members: &[$($crate::Member {
                        name: stringify!($member),
                        about: concat!($($member_about),+),
                        schema: <$member_type as $crate::field::Field>::schema,
                        is_required: || <$member_type as $crate::field::Field>::absent().is_none(),
                    }),*],
                    answer: operations!(@schema $answer $($other)?),
                    read: |members| Ok(Box::new($type::from_members(members)?)),
                };
                &DESCRIPTION
            };
        }
    )+};
}
pub(crate) use operations;

#[cfg(test)]
mod tests {
    use crate::find;

    fn query_error(operation: &str, parameters: &[(&str, &str)]) -> Option<String> {
        let parameters = Vec::from_iter(parameters.iter().map(|&(name, value)| (name.into(), value.into())));
        find(operation).unwrap().parse_query(&parameters).err().map(|error| error.to_string())
    }

    #[test]
    fn a_query_repeats_only_lists_and_its_errors_name_the_parameter() {
        let good =
            [("kind", "commit"), ("Kind", "read"), ("refused", "true"), ("agent", "7"), ("after", "7")];
        assert_eq!(query_error("log", &good), None);
        for (parameters, expected) in [
            (&[("after", "1"), ("AFTER", "2")][..], "after: it appears twice"),
            (&[("after", "null")], "after: expected a whole number from 0"),
            (&[("kind", "comit")], "kind: unknown value `comit`; did you mean `commit`?"),
            (&[("limt", "1")], "unknown field `limt`; did you mean `limit`?"),
        ] {
            assert_eq!(query_error("log", parameters).as_deref(), Some(expected));
        }
        assert_eq!(query_error("blame", &[]).unwrap(), "the request has no `resource`");
    }

    #[test]
    fn a_report_in_a_request_is_text_and_never_a_path() {
        let parse =
            |report| find("evidence/add").unwrap().parse(&format!(r#"{{"report":{report}}}"#)).map(drop);
        parse(r#"{"file":"r.xml","text":"<testsuite/>"}"#).unwrap();
        for report in [r#""r.xml""#, r#"{"file":"r.xml"}"#, r#"{"file":"r.xml","text":"","path":"r.xml"}"#] {
            assert!(parse(report).unwrap_err().message.starts_with("report: expected a report"), "{report}");
        }
    }
}
