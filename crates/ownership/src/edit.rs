//! What an edit tool would make of a file.

use std::ops::Range;

use crate::patch::Chunk;
use crate::text::Text;

#[derive(Clone, Debug)]
pub enum Edit {
    /// The whole text.
    Write(String),
    Replace(Vec<Replacement>),
    Patch(Vec<Chunk>),
    Delete,
    /// Replaces or deletes a notebook's cell, or with no id adds one.
    Cell(Option<String>),
    /// The tool's input does not say.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub is_everywhere: bool,
}

impl Edit {
    /// Whether it leaves nothing of the old text but what the agent supplies again.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Write(_) | Self::Delete)
    }

    /// `None` if it does not apply, or cannot be worked out.
    pub fn apply(&self, file: &Text) -> Option<Text> {
        let source = || match file.bytes() {
            Some(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            None => (!file.exists()).then(String::new),
        };
        let result = match self {
            Self::Write(text) => text.clone(),
            Self::Delete => return Some(Text::absent()),
            Self::Replace(replacements) => {
                replacements.iter().try_fold(source()?, |text, it| it.apply(&text))?
            }
            Self::Patch(chunks) => crate::patch::apply(chunks, &source().filter(|_| file.exists())?)?,
            Self::Cell(_) | Self::Unknown => return None,
        };
        Some(Text::new(result.into_bytes()))
    }

    /// The lines that it quotes as being in the file. Who quotes a whole line has seen it.
    pub fn quoted(&self) -> Vec<&str> {
        match self {
            Self::Replace(replacements) => {
                replacements.iter().flat_map(|it| it.old.lines()).map(str::trim).collect()
            }
            Self::Patch(chunks) => {
                chunks.iter().flat_map(|chunk| &chunk.old).map(|line| line.trim()).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Replacement {
    fn apply(&self, text: &str) -> Option<String> {
        if self.old.is_empty() {
            return text.is_empty().then(|| self.new.clone());
        }
        // Hosts show and match a file with plain line feeds, and write its own endings back.
        let ending = if text.contains("\r\n") && !self.old.contains('\r') { "\r\n" } else { "\n" };
        let (old, new) = (self.old.replace('\n', ending), self.new.replace('\n', ending));
        match text.matches(&old).count() {
            0 => None,
            count => (count == 1 || self.is_everywhere).then(|| text.replace(&old, &new)),
        }
    }
}

/// Whether the notebook's cell `id`, or the one at the place `cell-N`, differs between two versions.
pub(crate) fn is_cell_changed(old: &Text, new: &Text, id: &str) -> bool {
    let source = |text: &Text| {
        let notebook: serde_json::Value = serde_json::from_slice(text.bytes()?).ok()?;
        let cells = notebook.get("cells")?.as_array()?;
        let by_place = || cells.get(id.strip_prefix("cell-")?.parse::<usize>().ok()?);
        cells.iter().find(|cell| cell["id"] == id).or_else(by_place)?.get("source").cloned()
    };
    source(old) != source(new)
}

/// The text of some lines, for looking up the names that it uses.
pub fn added_text(after: &Text, lines: impl Iterator<Item = Range<usize>>) -> String {
    let all = after.lines();
    String::from_utf8_lossy(&lines.flat_map(|lines| all[lines].concat()).collect::<Vec<_>>()).into_owned()
}
