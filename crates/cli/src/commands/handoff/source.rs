//! The files of handoffs and expectations.

use std::path::{Path, PathBuf};

use clap::Args;
use sameworld_core::{Error, Result};
use sameworld_git::replace_file;
use sameworld_handoff::{Handoff, Json};
use sameworld_service::Document;
use sameworld_verify::handoff::read_handoff;

use crate::screen::Screen;

/// A JSON file, read whole.
pub struct Source {
    pub name: String,
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.to_string_lossy().into_owned(), text: read_handoff(path)? })
    }

    pub fn parse(&self) -> Result<Json<'_>> {
        Json::parse(&self.name, &self.text)
    }

    /// For an operation. An error in it is pointed at here, where its lines are known.
    pub fn document(&self) -> Result<Document> {
        self.parse()?;
        serde_json::from_str(&self.text).map_err(|cause| Error::input(cause.to_string()).about(&self.name))
    }

    pub fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.about(&self.name))
    }

    pub fn handoff<'a>(&self, document: &'a Json<'a>) -> Result<Handoff<'a>> {
        self.blame(Handoff::read(document))
    }
}

#[derive(Args)]
pub struct Target {
    /// Its file; `-` is standard input
    handoff: PathBuf,
    /// Replace the file, instead of printing the result
    #[arg(long)]
    pub in_place: bool,
}

impl Target {
    pub fn read(&self) -> Result<Source> {
        if self.in_place && self.handoff == Path::new("-") {
            return Err(Error::input("standard input cannot be replaced").hint("leave out --in-place"));
        }
        Source::read(&self.handoff)
    }

    pub fn write(&self, document: &Json, screen: &mut Screen) -> Result<()> {
        if self.in_place {
            return replace_file(&self.handoff, document.pretty().as_bytes());
        }
        screen.raw(document.pretty());
        Ok(())
    }
}
