//! JSON Schemas of the types that have a spelling of their own. Structs derive theirs.

pub use schemars;
use schemars::{Schema, json_schema};

use crate::amount::Amount;
use crate::limits;
use crate::names::{AgentId, Key, Label, Name};
use crate::pattern::Pattern;
use crate::resource::Resource;
use crate::time::Timestamp;
use crate::value::Value;

/// Implements `JsonSchema` with a schema that is written out wherever the type is used.
#[macro_export]
macro_rules! inline_schema {
    ($type:ty, |$generator:pat_param| $schema:expr) => {
        impl $crate::schema::schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                concat!(module_path!(), "::", stringify!($type)).into()
            }

            fn json_schema(
                $generator: &mut $crate::schema::schemars::SchemaGenerator,
            ) -> $crate::schema::schemars::Schema {
                $schema
            }
        }
    };
}

pub fn one_of(words: &[&str]) -> Schema {
    json_schema!({"type": "string", "enum": words})
}

fn text_up_to(bytes: usize) -> Schema {
    json_schema!({"type": "string", "minLength": 1, "maxLength": bytes})
}

inline_schema!(AgentId, |_| text_up_to(limits::AGENT_BYTES));
inline_schema!(Key, |_| text_up_to(limits::KEY_BYTES));
inline_schema!(Label, |_| text_up_to(limits::KEY_BYTES));
inline_schema!(Name, |_| text_up_to(limits::NAME_BYTES));
inline_schema!(Pattern, |_| text_up_to(limits::PATTERN_BYTES));
inline_schema!(Resource, |_| json_schema!({"type": "string", "minLength": 1}));
inline_schema!(Timestamp, |_| json_schema!({"type": "string"}));
inline_schema!(Value, |_| json_schema!({}));
// An answer always has a string. A request may also give a number.
inline_schema!(Amount, |generator| if generator.contract().is_serialize() {
    json_schema!({"type": "string", "description": "An exact decimal."})
} else {
    json_schema!({"type": ["string", "number"], "minimum": 0, "examples": ["12.50"]})
});
