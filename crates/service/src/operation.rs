//! What an operation is. One declaration gives its type, its JSON in both directions and its schema.

use sameworld_core::text::{strip_bom, suggest};
use sameworld_core::value::Json;
use sameworld_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Schema, json};

use crate::{Field, Session};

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

    /// Whether a world without a policy first adopts the file's.
    pub fn needs_policy(self) -> bool {
        !matches!(self, Self::History | Self::Amend)
    }
}

pub struct Member {
    pub name: &'static str,
    pub about: &'static str,
    pub schema: fn() -> Schema,
    pub is_required: fn() -> bool,
}

pub struct Description {
    /// The command's words, joined by `/`.
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub members: &'static [Member],
    /// The name of the answer's type.
    pub answer: &'static str,
    pub(crate) read: fn(&Json) -> Result<Box<dyn Call>>,
}

impl Description {
    /// Reads a request from a JSON object. No text is `{}`.
    pub fn parse(&self, text: &str) -> Result<Box<dyn Call>> {
        let text = strip_bom(text);
        (self.read)(&Json::from_file("request", if text.trim().is_empty() { "{}" } else { text })?)
    }

    /// The JSON Schema of its requests.
    pub fn schema(&self) -> Schema {
        let describe = |member: &Member| {
            let mut schema = (member.schema)();
            schema["description"] = member.about.trim().into();
            (member.name.to_owned(), schema)
        };
        let properties: Map<_, _> = self.members.iter().map(describe).collect();
        let required: Vec<_> =
            self.members.iter().filter(|it| (it.is_required)()).map(|it| it.name).collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    pub fn member(&self, name: &str) -> Result<&Member> {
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
pub trait Request: Clone + Send + 'static {
    type Answer: Serialize + DeserializeOwned;
    const DESCRIPTION: &'static Description;
    /// Each member that is not null, as JSON text.
    fn members(&self) -> Result<Vec<(&'static str, String)>>;
}

pub trait Operation: Request {
    fn run(self, session: &mut Session) -> Result<Self::Answer>;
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

pub(crate) struct Members<'a>(Vec<(&'static str, Json<'a>)>);

impl<'a> Members<'a> {
    pub(crate) fn of(json: &Json<'a>, description: &Description) -> Result<Self> {
        let mut known = Vec::new();
        for (name, value) in json.members()? {
            let name = description.member(&name).map_err(|error| value.blame(error))?.name;
            if known.iter().any(|(earlier, _)| *earlier == name) {
                return Err(value.blame(Error::input(format!("`{name}` appears twice"))));
            }
            known.push((name, value));
        }
        Ok(Self(known))
    }

    pub(crate) fn take<T: Field>(&self, name: &str) -> Result<T> {
        match self.0.iter().find(|(own, value)| *own == name && !value.is_null()) {
            Some((_, value)) => T::read(value).map_err(|error| error.about(name)),
            None => T::absent().ok_or_else(|| Error::input(format!("the request has no `{name}`"))),
        }
    }
}

macro_rules! operations {
    ($(
        $(#[doc = $about:literal])+
        $type:ident($name:literal, $kind:ident) -> $answer:ident {
            $($(#[doc = $member_about:literal])+ $member:ident: $member_type:ty,)*
        }
    )+) => {$(
        $(#[doc = $about])+
        #[derive(Clone, Debug)]
        pub struct $type {
            $($(#[doc = $member_about])+ pub $member: $member_type,)*
        }

        impl $crate::Request for $type {
            type Answer = $answer;

            const DESCRIPTION: &'static $crate::Description = &$crate::Description {
                name: $name,
                about: concat!($($about),+).trim_ascii(),
                kind: $crate::Kind::$kind,
                members: &[$($crate::Member {
                    name: stringify!($member),
                    about: concat!($($member_about),+),
                    schema: <$member_type as $crate::Field>::schema,
                    is_required: || <$member_type as $crate::Field>::absent().is_none(),
                }),*],
                answer: stringify!($answer),
                read: |json| {
                    let _members = $crate::operation::Members::of(json, Self::DESCRIPTION)?;
                    Ok(Box::new(Self { $($member: _members.take(stringify!($member))?),* }))
                },
            };

            fn members(&self) -> sameworld_core::Result<Vec<(&'static str, String)>> {
                let all: Vec<(_, String)> = vec![$((stringify!($member), $crate::Field::write(&self.$member)?)),*];
                Ok(all.into_iter().filter(|(_, json)| json != "null").collect())
            }
        }
    )+};
}
pub(crate) use operations;
