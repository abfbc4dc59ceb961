//! Which files may declare a name. Any file can add to any class, so all are skimmed, but none is parsed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use sameworld_base::Result;

use super::vocabulary::{EVALUATORS, PATCHERS};
use super::{Ruby, is_constant};
use crate::codebase::Codebase;
use crate::languages;
use crate::model::words;
use crate::suite::outline::is_among;

/// The member of a module whose constants are not all written down.
pub const CONST_MISSING: &str = "const_missing";

#[derive(Default)]
pub struct Index {
    /// Each path, with the constants and the top-level functions that it seems to declare, in order.
    files: Vec<(String, Vec<String>)>,
    places: HashMap<String, Vec<usize>>,
    /// The last names of the types that something inherits from or mixes in.
    inherited: HashSet<String>,
    /// The last names of the types that are added to from outside their bodies.
    patched: HashSet<String>,
    /// The modules that are included at the top of a file, and so in every object.
    pub included_everywhere: BTreeSet<String>,
}

impl Index {
    pub fn of(code: &Codebase) -> Result<Rc<Self>> {
        code.memo(|| {
            let mut index = Self::default();
            for path in code.files.paths() {
                if languages::of(path).is_some_and(|language| language.mixes_with(&Ruby)) {
                    index.add(path, &code.text(path)?);
                }
            }
            Ok(index)
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.iter().map(|(path, _)| path)
    }

    /// The files that declare all the parts of `name`, in order.
    pub fn declaring<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a String> {
        let places = words(name).last().and_then(|last| self.places.get(last));
        let files = places.into_iter().flatten().filter_map(|place| self.files.get(*place));
        files.filter_map(move |(path, declared)| {
            let mut rest = declared.iter();
            words(name).all(|part| rest.any(|own| own == part)).then_some(path)
        })
    }

    pub fn has_heirs(&self, name: &str) -> bool {
        words(name).last().is_some_and(|last| self.inherited.contains(last))
    }

    pub fn is_patched(&self, name: &str) -> bool {
        words(name).last().is_some_and(|last| self.patched.contains(last))
    }

    fn add(&mut self, path: &str, text: &str) {
        let mut declared = Vec::new();
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            declared.extend(line.strip_prefix("def ").and_then(|rest| words(rest).next()));
            let included = line.strip_prefix("include ").and_then(|rest| rest.split([' ', ',']).next());
            self.included_everywhere.extend(included.map(|name| name.trim_start_matches(':').to_owned()));
            if line.contains("const_set") || line.contains(CONST_MISSING) {
                declared.push(CONST_MISSING);
            }
            for statement in line.split(';').filter(|it| it.contains(char::is_uppercase)) {
                declared.extend(constants(self.declaring_part(statement)));
                self.note_patches(statement);
            }
        }
        for name in HashSet::<&&str>::from_iter(&declared) {
            self.places.entry((*name).to_owned()).or_default().push(self.files.len());
        }
        self.files.push((path.to_owned(), declared.into_iter().map(str::to_owned).collect()));
    }

    /// The part of a statement in which declared constants stand. It notes the bases on the way.
    fn declaring_part<'s>(&mut self, statement: &'s str) -> &'s str {
        let has = |keywords: &str| words(statement).any(|word| is_among(keywords, word));
        let (own, base) = match statement.split_once('<') {
            _ if has("include prepend extend") || statement.contains("Class.new") => ("", statement),
            Some(parts) if has("class") => parts,
            _ if statement.contains("class ") || statement.contains("module ") => (statement, ""),
            _ => ("", ""),
        };
        self.inherited.extend(constants(base).map(str::to_owned));
        let is_assignment = |at: &usize| {
            !statement[at + 1..].starts_with(['=', '>', '~'])
                && !statement[..*at].ends_with(['=', '!', '<', '>'])
        };
        let assigned = statement.rmatch_indices('=').map(|(at, _)| at).find(is_assignment);
        let named = statement.contains("const_set").then_some(statement.len());
        &statement[..own.len().max(named.or(assigned).unwrap_or_default())]
    }

    fn note_patches(&mut self, statement: &str) {
        let is_part = |c: char| c.is_alphanumeric() || "_?".contains(c);
        for (at, _) in statement.match_indices('.') {
            let receiver = statement[..at].rsplit(|c| !is_part(c)).next().unwrap_or_default();
            let method = statement[at + 1..].split(|c| !is_part(c)).next().unwrap_or_default();
            let defines = statement[..at - receiver.len()]
                .trim_end_matches(|c| is_part(c) || c == ':')
                .ends_with("def ");
            if is_constant(receiver)
                && (defines || is_among(PATCHERS, method) || is_among(EVALUATORS, method))
            {
                self.patched.insert(receiver.to_owned());
            }
        }
        let singleton = statement.trim_start().strip_prefix("class <<");
        self.patched.extend(singleton.into_iter().flat_map(constants).map(str::to_owned));
    }
}

fn constants(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| is_constant(word))
}
