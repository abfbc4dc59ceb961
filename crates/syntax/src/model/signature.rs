//! A definition as one line of text.

use std::collections::BTreeSet;
use std::fmt;

use super::{Callable, Definition, Kind, Parameter, Passing};

impl Definition {
    /// One line that differs whenever its users could tell a difference from the outside.
    pub fn signature(&self) -> String {
        if !self.overloads.is_empty() {
            let shown = self.overloads.iter().filter(|own| own.is_public == self.is_public);
            return Vec::from_iter(BTreeSet::from_iter(shown.map(Self::signature))).join("; ");
        }
        let typed = |word: &str, sign: &str| {
            self.type_text.as_ref().map_or(word.to_owned(), |text| format!("{word}{sign}{text}"))
        };
        let head = match self.kind {
            _ if !self.callables.is_empty() && !self.is_sealed() => {
                self.callables.iter().map(Callable::to_string).collect::<Vec<_>>().join("; ")
            }
            Kind::Function => "function".to_owned(),
            Kind::Type => typed("type", " = "),
            Kind::Field if self.is_required => typed("required field", ": "),
            Kind::Field => typed("field", ": "),
            Kind::Value => typed("value", ": "),
            Kind::Alias => "re-export".to_owned(),
            Kind::Module => "module".to_owned(),
            Kind::Object => "object".to_owned(),
            Kind::Macro => "macro".to_owned(),
        };
        let bases = self.base_names().into_iter().map(|base| format!("extends {base}"));
        let marks: Vec<String> = bases.chain(self.demands.union(&self.promises).cloned()).collect();
        if marks.is_empty() { head } else { format!("{head} [{}]", marks.join(", ")) }
    }
}

impl fmt::Display for Callable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<String> = self.receiver.iter().cloned().collect();
        let mut last = None;
        for parameter in &self.parameters {
            match (last, parameter.passing) {
                (Some(Passing::Position), Passing::PositionOrName) => parts.push("/".to_owned()),
                (None | Some(Passing::Position | Passing::PositionOrName), Passing::Name) => {
                    parts.push("*".to_owned())
                }
                _ => {}
            }
            parts.push(parameter.to_string());
            last = Some(parameter.passing);
        }
        write!(f, "{}({})", if self.is_async { "async " } else { "" }, parts.join(", "))?;
        if self.returns.is_empty() { Ok(()) } else { write!(f, " -> {}", self.returns.join(", ")) }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stars = match self.passing {
            Passing::Rest => "*",
            Passing::NamedRest => "**",
            _ => "",
        };
        let name = if self.name.is_empty() { "_" } else { &self.name };
        write!(f, "{stars}{name}{}", if self.is_optional && self.default.is_none() { "?" } else { "" })?;
        self.type_text.iter().try_for_each(|text| write!(f, ": {text}"))?;
        self.default.iter().try_for_each(|text| write!(f, " = {text}"))
    }
}
