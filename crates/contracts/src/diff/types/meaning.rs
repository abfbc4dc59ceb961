//! Types respelled by what their names stand for, so that aliases, imports and paths make no difference.

use std::cell::{Cell, RefCell};

use sameworld_base::{Error, Result};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::model::{Definition, Kind, Reference, Root, Step, own_name, split_member};
use sameworld_syntax::resolve::{Found, Target};

use super::text::{applied, bracketed, function, is_word, split_outside, with_words};
use crate::diff::reachable;
use crate::implementers;
use crate::lineage::{self, Parent};

/// Aliases can go in circles, and can double a type at each step.
const DEPTH: usize = 8;
const EXPANSIONS: u32 = 200;
const MOST_BYTES: usize = 16_000;
/// Modules whose types go by their bare names.
const TYPING: [&str; 4] = ["typing.", "typing_extensions.", "collections.abc.", "builtins."];
const OLD_NAMES: [(&str, &str); 15] = [
    ("List", "list"),
    ("Dict", "dict"),
    ("Set", "set"),
    ("FrozenSet", "frozenset"),
    ("Tuple", "tuple"),
    ("Type", "type"),
    ("Text", "str"),
    ("ContextManager", "contextlib.AbstractContextManager"),
    ("AsyncContextManager", "contextlib.AbstractAsyncContextManager"),
    ("Pattern", "re.Pattern"),
    ("Match", "re.Match"),
    ("Deque", "deque"),
    ("collections.deque", "deque"),
    ("DefaultDict", "collections.defaultdict"),
    ("OrderedDict", "collections.OrderedDict"),
];

/// Spells each type of the tree as `#` and a number, which is the same in the old version and the new.
pub struct Meanings<'a> {
    language: &'a dyn Language,
    new: &'a Codebase,
    types: RefCell<Vec<(&'a Codebase, Found)>>,
    expansions: Cell<u32>,
    failure: RefCell<Option<Error>>,
}

/// The type for which a definition is only another name.
pub fn aliased(definition: &Definition) -> Option<&str> {
    let written = definition.type_text.as_ref().filter(|_| definition.is_interface);
    definition.terms.stands_for.as_ref().or(written).filter(|_| !definition.is_opaque).map(String::as_str)
}

/// The way to `path` from where `at` is defined.
pub fn reference_at(at: &Found, path: &str) -> Reference {
    let owners = std::iter::successors(split_member(&at.name), |(owner, _)| split_member(owner));
    let scope =
        owners.map(|(owner, _)| owner).find(|it| at.module.definitions.contains_key(&format!("{it}::")));
    Reference { root: Root::Here(scope.unwrap_or_default().to_owned()), steps: Vec::new() }.path(path)
}

impl<'a> Meanings<'a> {
    pub fn new(new: &'a Codebase, language: &'a dyn Language) -> Self {
        let (types, expansions, failure) = Default::default();
        Self { language, new, types, expansions, failure }
    }

    /// Fails if a file that an answer needed could not be read.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn noted<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.failure.replace(Some(error));
            T::default()
        })
    }

    /// `text` is written in the definition `at` of `code`.
    pub fn spell(&self, code: &'a Codebase, at: &Found, text: &str) -> String {
        self.expansions.set(0);
        self.respell(code, at, text, DEPTH)
    }

    fn respell(&self, code: &'a Codebase, at: &Found, text: &str, depth: usize) -> String {
        let (mut spelled, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(|c| is_word(c) || c == '"') {
            spelled +=
                rest[..start].strip_suffix("::").filter(|it| !it.ends_with('>')).unwrap_or(&rest[..start]);
            rest = &rest[start..];
            if let Some(quoted) = rest.strip_prefix('"') {
                let (inside, after) = quoted.split_once('"').unwrap_or((quoted, ""));
                spelled += &match self.language.has(Feature::QuotedTypes) {
                    true => self.respell(code, at, inside, depth),
                    false => format!("\"{inside}\""),
                };
                rest = after;
                continue;
            }
            let path;
            (path, rest) = rest.split_at(path_length(rest));
            let is_label = self.language.has(Feature::OptionalFields)
                && (rest.starts_with(':') || rest.starts_with("?:"));
            if is_label
                || spelled.ends_with('\'')
                || spelled.ends_with("::")
                || path.starts_with(char::is_numeric)
            {
                spelled += path;
                continue;
            }
            let meant = self.meant(code, at, path, &mut rest, depth);
            spelled += &meant;
            if let Some((values, after)) = bracketed(rest, '[').filter(|_| meant == "Literal") {
                spelled += &format!("[{values}]");
                rest = after;
            }
        }
        spelled + rest
    }

    /// What `path` stands for. An alias also takes its arguments from `rest`.
    fn meant(&self, code: &'a Codebase, at: &Found, path: &str, rest: &mut &str, depth: usize) -> String {
        let found = self.noted(lineage::definition(code, &at.path, &reference_at(at, path)));
        let Some(mut found) = found.filter(|found| !found.definition.is_opaque) else {
            return self.outside_name(code, at, path);
        };
        let mut home = code;
        // A type that was moved or renamed is still the same.
        if aliased(&found.definition).is_none()
            && let Some(now) = self.noted(reachable(self.new, &found.path, &found.name))
        {
            (home, found) = (self.new, now);
        }
        let may_expand = depth > 0 && self.expansions.replace(self.expansions.get() + 1) < EXPANSIONS;
        let is_subscripted = self.language.has(Feature::QuotedTypes) && rest.starts_with('[');
        match aliased(&found.definition) {
            Some(text) if may_expand && !is_subscripted => {
                let body = self.respell(home, &found, bound_of_variable(text).unwrap_or(text), depth - 1);
                let open = if self.language.has(Feature::StructuralTypes) { '[' } else { '<' };
                let (given, after) = bracketed(rest, open).unwrap_or(("", rest));
                let given = self.respell(code, at, given, depth - 1);
                match instantiated(&body, &given, &found.definition) {
                    Some(whole) => {
                        *rest = after;
                        let is_open = split_outside(&whole, "|&").len() > 1 || function(&whole).is_some();
                        if is_open && !self.language.has(Feature::ExactTypes) {
                            format!("({whole})")
                        } else {
                            whole
                        }
                    }
                    None => own_name(&found.name).to_owned(),
                }
            }
            None if found.definition.kind == Kind::Type => self.number(home, found),
            _ => own_name(&found.name).to_owned(),
        }
    }

    fn number(&self, code: &'a Codebase, found: Found) -> String {
        let mut types = self.types.borrow_mut();
        // One that moved and left no re-export is reported as gone, and is not held against its users again.
        let is_moved =
            |(home, own): &(&Codebase, Found)| !std::ptr::eq(*home, code) && own.name == found.name;
        let place =
            types.iter().position(|known| known.1.is(&found) || is_moved(known)).unwrap_or(types.len());
        if place == types.len() {
            types.push((code, found));
        }
        format!("#{place}")
    }

    fn numbered(&self, name: &str) -> Option<(&'a Codebase, Found)> {
        self.types.borrow().get(name.strip_prefix('#')?.parse::<usize>().ok()?).cloned()
    }

    fn is_builtin(&self, name: &str) -> bool {
        self.language.spec().builtins.split(' ').any(|own| own == name)
    }

    /// The way to something outside the tree, past the imports in the tree that pass it on.
    fn origin(&self, code: &Codebase, path: &str, mut written: Reference, depth: usize) -> Reference {
        // The longest start of the way that is a module of the tree.
        let mut rest = Vec::new();
        let (file, scope, name) = loop {
            let Some(Step::Member(name)) = written.steps.pop() else {
                break (String::new(), String::new(), None);
            };
            match self.noted(lineage::resolved(code, path, &written)) {
                Some(Target::Module { path, inner, .. }) => break (path, inner, Some(name)),
                _ => rest.insert(0, Step::Member(name)),
            }
        };
        let start = name.map_or(written, |name| {
            let module = self.noted(code.module_or_empty(&file));
            let mut globs = module.globs.iter().filter(|glob| glob.scope == scope);
            // A type parameter goes by a letter and a number.
            let may_be_imported = name.starts_with(char::is_uppercase) && name.len() > 2 && name != "Self";
            let imported = match module.definitions.get(&self.language.join(&scope, &name)) {
                Some(own) => own.target.clone().filter(|_| own.kind == Kind::Alias),
                None if !may_be_imported || self.is_builtin(&name) => None,
                None => globs
                    .next()
                    .filter(|_| globs.next().is_none())
                    .map(|only| only.module.clone().member(&name)),
            };
            match imported {
                Some(target) if depth > 0 => self.origin(code, &file, target, depth - 1),
                _ => Reference::TOP.member(&name),
            }
        });
        rest.into_iter().fold(start, Reference::then)
    }

    /// The usual name of a type from outside the tree, however it is imported.
    fn outside_name(&self, code: &Codebase, at: &Found, path: &str) -> String {
        let origin = self.origin(code, &at.path, reference_at(at, path), DEPTH);
        let parts: Vec<&str> = origin.names().collect();
        let full = match parts[..] {
            ["std" | "core" | "alloc", module, .., name] if self.language.has(Feature::Traits) => {
                let is_namesake = ["fmt", "io", "thread"].contains(&module);
                if self.is_builtin(name) && !is_namesake {
                    name.to_owned()
                } else {
                    format!("std::{module}::{name}")
                }
            }
            ["byte"] if self.language.has(Feature::StructuralTypes) => "uint8".to_owned(),
            ["rune"] if self.language.has(Feature::StructuralTypes) => "int32".to_owned(),
            _ => parts.join(self.language.spec().separator),
        };
        if self.language.has(Feature::QuotedTypes) { usual_annotation(&full).to_owned() } else { full }
    }

    /// Whether the type `own` inherits from `other`, or says that it implements it.
    pub fn extends(&self, own: &str, other: &str) -> bool {
        let Some((code, found)) = self.numbered(own) else { return false };
        let wanted = self.numbered(other).map(|(_, wanted)| wanted);
        let is_wanted = |parent: &Parent| match (&parent.found, &wanted) {
            (Some(parent), Some(wanted)) => parent.is(wanted),
            (None, None) => parent.name == own_name(other),
            _ => false,
        };
        self.noted(lineage::ancestors(code, &found)).iter().any(is_wanted)
    }

    /// Whether a value of the type `own`, or a pointer to one, can be passed for `other`.
    pub fn is_passed_for(&self, own: &str, is_pointer: bool, other: &str) -> bool {
        if !self.language.has(Feature::StructuralTypes) {
            return self.extends(own, other);
        }
        self.numbered(own).zip(self.numbered(other)).is_some_and(|((code, own), (_, other))| {
            other.definition.is_interface
                && self.noted(implementers::satisfies(code, &own, is_pointer, &other))
        })
    }

    /// An interface of the tree that has only fields, as an inline object type.
    pub fn structure(&self, name: &str) -> Option<String> {
        let (code, found) = self.numbered(name)?;
        let mut owners = vec![Some(found)];
        let above = self.noted(lineage::ancestors(code, owners[0].as_ref()?));
        owners.extend(above.into_iter().map(|parent| parent.found));
        let mut members = Vec::new();
        for owner in owners.iter().rev() {
            let owner =
                owner.as_ref().filter(|own| own.definition.is_interface && !own.definition.is_open)?;
            for (name, field) in owner.module.fields_of(&owner.name) {
                let held = self.spell(code, owner, field.type_text.as_ref()?);
                members.push(format!("{name}{}:{held}", if field.is_required { "" } else { "?" }));
            }
        }
        // It may have a signature for calls, which is not recorded.
        (!members.is_empty()).then(|| format!("{{{}}}", members.join(", ")))
    }
}

/// A name of Python's annotations, as it is written today.
pub fn usual_annotation(name: &str) -> &str {
    if name == "collections.abc.Set" {
        return "AbstractSet";
    }
    let bare = TYPING.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name);
    OLD_NAMES.iter().find(|(old, _)| *old == bare).map_or(bare, |(_, new)| new)
}

/// Of the `a.b.C` or `a::b::C` with which `text` starts.
fn path_length(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_word);
    while let Some(next) =
        rest.strip_prefix("::").or(rest.strip_prefix('.')).filter(|it| it.starts_with(is_word))
    {
        rest = next.trim_start_matches(is_word);
    }
    text.len() - rest.len()
}

/// A `TypeVar` counts as its bound, and its name as nothing.
fn bound_of_variable(text: &str) -> Option<&str> {
    let (arguments, _) = bracketed(&text[text.find("TypeVar(")? + "TypeVar".len()..], '(')?;
    let arguments = split_outside(arguments, ",");
    let is_free = arguments.iter().skip(1).all(|argument| argument.contains('='));
    arguments.iter().find_map(|argument| argument.strip_prefix("bound=")).or(is_free.then_some("Any"))
}

/// The body of a generic alias with `given` for its parameters. `None` if one is left out, or it is too long.
fn instantiated(body: &str, given: &str, alias: &Definition) -> Option<String> {
    let (lifetimes, types): (Vec<&str>, Vec<&str>) =
        split_outside(given, ",").into_iter().partition(|argument| argument.starts_with('\''));
    let is_whole = Cell::new(body.len().saturating_mul(given.len().max(1)) <= MOST_BYTES * 100);
    let argument = |word: &str| {
        let place =
            word.strip_prefix("'t").or(word.strip_prefix('T'))?.parse::<usize>().ok()?.checked_sub(1)?;
        if word.starts_with('\'') {
            return Some((*lifetimes.get(place).unwrap_or(&"'_")).to_owned());
        }
        let default = alias.terms.settings.get(&format!("the default of `{word}`")).map(String::as_str);
        let own = types.get(place).copied().or(default).filter(|_| is_whole.get());
        is_whole.set(own.is_some());
        let is_plain = |own: &str| applied(own).is_some() || split_outside(own, "|=").len() == 1;
        own.map(|own| if is_plain(own) { own.to_owned() } else { format!("({own})") })
    };
    Some(with_words(body, &argument)).filter(|whole| is_whole.get() && whole.len() <= MOST_BYTES)
}
