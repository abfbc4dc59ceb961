//! Whether a number, a text or a boolean is of a written type.

use serde::{Deserialize, Serialize};

/// A value whose plain type its syntax gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Plain {
    Integer,
    Fraction,
    Text,
    Truth,
    /// A variable that is declared with this type.
    Typed(String),
}

/// The kinds of plain value, which seldom convert into one another.
#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Number,
    Text,
    Truth,
}

impl Category {
    pub fn of(text: &str) -> Option<Self> {
        // A reference counts as what it refers to.
        let bare = text.strip_prefix('&').map_or(text, |rest| rest.rsplit(' ').next().unwrap_or(rest));
        let sized = |prefix: &str| {
            bare.strip_prefix(prefix)
                .is_some_and(|bits| ["8", "16", "32", "64", "128", "size"].contains(&bits))
        };
        match bare {
            "str" | "string" | "String" => Some(Category::Text),
            "bool" | "boolean" => Some(Category::Truth),
            "int" | "uint" | "float" | "number" => Some(Category::Number),
            _ => ["i", "u", "f", "int", "uint", "float"].into_iter().any(sized).then_some(Category::Number),
        }
    }
}

impl Plain {
    pub fn category(&self) -> Option<Category> {
        match self {
            Self::Integer | Self::Fraction => Some(Category::Number),
            Self::Text => Some(Category::Text),
            Self::Truth => Some(Category::Truth),
            Self::Typed(own) => Category::of(own),
        }
    }

    /// Whether it is of the type `wanted`, where all numbers mix. `None` where the text does not settle it.
    pub fn suits_loosely(&self, wanted: &str) -> Option<bool> {
        if self.category()? != Category::of(wanted)? {
            return Some(false);
        }
        (*self != Self::Fraction || wanted != "int").then_some(true)
    }
}
