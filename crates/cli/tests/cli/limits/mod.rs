//! At and past each limit that guards something.

mod contracts;
mod evidence;
mod handoffs;
mod runs;

use serde_json::Value;

use crate::support::{column, items};

/// A layer's status, and its notes as one text.
fn standing(verdict: &Value, name: &str) -> (String, String) {
    let layer = items(&verdict["layers"]).find(|layer| layer["layer"] == name).unwrap();
    let notes = layer.get("notes").map(|notes| column(notes, "message").join("\n"));
    (layer["status"].as_str().unwrap().to_owned(), notes.unwrap_or_default())
}
