//! Reads OpenAPI, JSON Schema and Protobuf files, and says what changed between two versions.
//!
//! Nothing here touches a disk or a network. Other files come in through a function of the caller's.

mod change;
mod detect;
mod files;
mod json_schema;
pub mod limits;
mod openapi;
mod protobuf;
mod shape;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use sameworld_base::text::decode;
use sameworld_base::{Error, Result};

pub use change::{Change, ChangeKind};
pub use detect::{detect, may_be_schema};
pub use syntax::parse_yaml as read_yaml;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    OpenApi,
    JsonSchema,
    Protobuf,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenApi => "OpenAPI",
            Self::JsonSchema => "JSON Schema",
            Self::Protobuf => "Protobuf",
        })
    }
}

/// One version of a file's contracts, with all that its `$ref`s lead to.
#[derive(Debug)]
pub struct Schema {
    path: String,
    format: Format,
    model: Model,
    not_established: BTreeSet<String>,
}

#[derive(Debug)]
enum Model {
    OpenApi(openapi::Api),
    JsonSchema(json_schema::Definitions),
    Protobuf(protobuf::Declarations),
}

impl Schema {
    /// Each operation, definition, message, enum or rpc, with a line that changes when its contract does.
    pub fn signatures(&self) -> BTreeMap<String, String> {
        match &self.model {
            Model::OpenApi(api) => api.signatures(),
            Model::JsonSchema(definitions) => definitions.signatures(),
            Model::Protobuf(declarations) => declarations.signatures(),
        }
    }

    /// What could not be compared, in words.
    pub fn not_established(&self) -> Vec<String> {
        self.not_established.iter().cloned().collect()
    }
}

/// `load` gives the text of another file by its path, joined to the referring file's folder and normalised.
pub fn read(format: Format, path: &str, text: &str, load: &dyn Fn(&str) -> Option<String>) -> Result<Schema> {
    let arena = files::Arena::new();
    let files = files::Files::new(&arena, path, load);
    let model = match format {
        Format::OpenApi => Model::OpenApi(openapi::read(&files, files.add(path, text)?)?),
        Format::JsonSchema => Model::JsonSchema(json_schema::read(&files, files.add(path, text)?)?),
        Format::Protobuf => Model::Protobuf(protobuf::read(&files, path, &decode(path, text.as_bytes())?)?),
    };
    Ok(Schema { path: path.to_owned(), format, model, not_established: files.not_established.take() })
}

/// Empty when nothing changed.
pub fn compare(old: &Schema, new: &Schema) -> Result<Vec<Change>> {
    let work = limits::Work::new(&new.path);
    match (&old.model, &new.model) {
        (Model::OpenApi(old), Model::OpenApi(new)) => openapi::compare(old, new, &work),
        (Model::JsonSchema(old), Model::JsonSchema(new)) => json_schema::compare(old, new, &work),
        (Model::Protobuf(old), Model::Protobuf(new)) => protobuf::compare(old, new, &work),
        _ => {
            let [old, new] = [old, new].map(|schema| format!("{} ({})", schema.path, schema.format));
            Err(Error::input(format!("cannot compare {old} with {new}")).hint("give two files of one format"))
        }
    }
}
