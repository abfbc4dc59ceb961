//! The contract snapshot: a committed file that lists the signatures that code must keep.

use std::collections::BTreeMap;

use sameworld_base::collections::Gather;
use sameworld_base::document::{Document, Item};
use sameworld_base::{Error, Result};
use sameworld_syntax::languages;

pub const FILE_NAME: &str = "sameworld-contracts.toml";
const FORMAT: u32 = 1;

/// Signatures by file, then by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot(pub BTreeMap<String, BTreeMap<String, String>>);

impl Snapshot {
    pub fn parse(text: &str) -> Result<Self> {
        let document = Document::parse(FILE_NAME, text)?;
        let root = document.root().fields(&["format", "files"])?;
        let format = root.required("format", "1")?;
        if format.whole_number(1..=u32::MAX)? > FORMAT {
            let error = Error::input("a newer sameworld wrote this file");
            return Err(format.blame(error.hint("upgrade sameworld")));
        }
        let mut files = BTreeMap::new();
        for file in root.entries_of("files")? {
            let signature = |entry: &Item| Result::Ok((entry.key().to_owned(), entry.text()?.to_owned()));
            files.insert(file.key().to_owned(), file.entries()?.iter().map(signature).try_gather()?);
        }
        Ok(Self(files))
    }

    /// One line for each contract, in a fixed order, so that it merges and reviews well.
    pub fn to_text(&self) -> String {
        // A JSON string is a TOML string too, but for this one character.
        let quoted = |text: &str| serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007F");
        let mut text = format!(
            "# Written by `sameworld contract snapshot`. Commit it with the code that it describes.\nformat = {FORMAT}\n"
        );
        for (path, signatures) in self.0.iter().filter(|(_, signatures)| !signatures.is_empty()) {
            text += &format!("\n[files.{}]\n", quoted(path));
            for (name, signature) in signatures {
                text += &format!("{} = {}\n", quoted(name), quoted(signature));
            }
        }
        text
    }
}

/// Tests and other people's code promise nothing to anybody.
pub fn promises_nothing(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        ["test", "tests", "__tests__", "testdata", "fixtures", "node_modules", "vendor"];
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_test = name.starts_with("test_")
        || languages::of(name).is_some_and(|language| language.spec().test_files.contains(&name))
        || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark));
    is_test
        || languages::of(name).is_some_and(|language| language.is_test_file(path))
        || folders.split('/').any(|folder| FOLDERS.contains(&folder))
}
