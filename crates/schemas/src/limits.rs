//! Every size, depth and amount of work that is accepted. `docs/schemas.md` lists them for users.

use std::cell::Cell;

use sameworld_base::{Error, Result};

pub const FILE_BYTES: usize = sameworld_base::limits::DOCUMENT_BYTES;
/// A schema and all the files that it refers to.
pub const TOTAL_BYTES: usize = 64 << 20;
pub const FILES: usize = 4096;
/// Lists and maps inside one another. This is where serde_json stops, and YAML is held to the same.
pub const NESTING: usize = 127;
/// Roughly the memory that the anchors and aliases of one YAML file may copy.
pub const ALIAS_BYTES: usize = 32 << 20;
/// A `$ref` that leads straight to another.
pub const REF_CHAIN: usize = 64;
pub const CALLBACK_DEPTH: usize = 8;
/// A path, a parameter, a status, a media type or a Protobuf name, with all that qualifies it.
pub const NAME_BYTES: usize = 2048;
/// Distinct schemas, once `allOf` and alternatives are worked out.
pub const SHAPES: usize = 200_000;
/// For one reading or one comparison. A step is about one keyword, property or reference looked at.
pub const STEPS: usize = 10_000_000;

pub const SIGNATURE_CHARS: usize = 200;
pub const DIGEST_CHARS: usize = 16;
pub const MESSAGE_CHARS: usize = 400;
/// Changes that are listed for one body, parameter or definition. Breaking ones come first.
pub const CHANGES_PER_SCHEMA: usize = 50;

const BYTES_PER_STEP: usize = 16;

pub(crate) fn check_name(file: &str, name: &str) -> Result<()> {
    if name.len() <= NAME_BYTES {
        return Ok(());
    }
    let start = sameworld_base::text::shorten(name, 40);
    Err(Error::input(format!("{file}: the name `{start}` is longer than {NAME_BYTES} bytes")))
}

/// Counts steps, so that no input takes long.
pub(crate) struct Work<'a> {
    pub file: &'a str,
    spent: Cell<usize>,
}

impl<'a> Work<'a> {
    pub fn new(file: &'a str) -> Self {
        Self { file, spent: Cell::new(0) }
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(steps));
        if self.spent.get() <= STEPS {
            return Ok(());
        }
        Err(Error::input(format!("{} is too intricate: it takes more than {STEPS} steps", self.file))
            .hint("split it, or nest fewer alternatives"))
    }

    pub fn spend_on(&self, text: &str) -> Result<()> {
        self.spend(1 + text.len() / BYTES_PER_STEP)
    }
}
