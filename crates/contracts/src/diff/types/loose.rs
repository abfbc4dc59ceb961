//! Whether every value of one type is one of another, in the languages that have unions and subtypes.

use std::cell::Cell;

use super::meaning::Meanings;
use super::text::{alternatives, applied, enclosed, function, labelled, members, split_outside};

/// Types are spelled by the files under judgement, and may nest without end.
const DEPTH: u32 = 24;
const COMPARISONS: u32 = 20_000;
const ANYTHING: [&str; 4] = ["Any", "any", "unknown", "object"];
/// Each standard type that only hands out what it holds, with those that it is a kind of.
const KINDS: [(&str, &str); 34] = [
    ("bool", "int"),
    ("int", "float SupportsInt SupportsIndex"),
    ("float", "complex SupportsFloat"),
    ("list", "MutableSequence"),
    ("deque", "MutableSequence"),
    ("MutableSequence", "Sequence"),
    ("tuple", "Sequence"),
    ("Sequence", "Collection Reversible"),
    ("set", "MutableSet"),
    ("MutableSet", "AbstractSet"),
    ("frozenset", "AbstractSet"),
    ("AbstractSet", "Collection"),
    ("collections.OrderedDict", "dict"),
    ("collections.defaultdict", "dict"),
    ("dict", "MutableMapping"),
    ("MutableMapping", "Mapping"),
    ("Mapping", "Collection"),
    ("Collection", "Iterable Container Sized"),
    ("Generator", "Iterator IterableIterator"),
    ("Iterator", "Iterable"),
    ("AsyncGenerator", "AsyncIterator AsyncIterableIterator"),
    ("AsyncIterator", "AsyncIterable"),
    ("pathlib.Path", "pathlib.PurePath"),
    ("pathlib.PurePath", "os.PathLike"),
    ("TextIO", "IO"),
    ("BinaryIO", "IO"),
    ("Exception", "BaseException"),
    ("Array", "ReadonlyArray"),
    ("ReadonlyArray", "Iterable ArrayLike"),
    ("Set", "ReadonlySet"),
    ("ReadonlySet", "Iterable"),
    ("Map", "ReadonlyMap"),
    ("IterableIterator", "Iterable"),
    ("Promise", "PromiseLike"),
];

pub struct Containment<'a> {
    /// Without it, only the standard types are known.
    meanings: Option<&'a Meanings<'a>>,
    /// The wider type is the newer one.
    is_input: bool,
    comparisons: Cell<u32>,
}

impl<'a> Containment<'a> {
    pub fn new(meanings: Option<&'a Meanings<'a>>, is_input: bool) -> Self {
        Self { meanings, is_input, comparisons: Cell::new(0) }
    }

    pub fn holds(&self, wide: &str, narrow: &str) -> bool {
        self.contains(wide, narrow, DEPTH)
    }

    fn contains(&self, wide: &str, narrow: &str, depth: u32) -> bool {
        if wide == narrow {
            return true;
        }
        let offered = alternatives(wide);
        // A checker takes `Any` for whatever is wanted.
        let is_free = |own: &str| {
            ["never", "Never", "NoReturn"].contains(&own) || (!self.is_input && ["Any", "any"].contains(&own))
        };
        let is_held = |own: &&str| {
            offered.contains(own)
                || is_free(own)
                || (depth > 0 && offered.iter().any(|other| self.contains_one(other, own, depth - 1)))
        };
        offered.iter().any(|own| ANYTHING.contains(own)) || alternatives(narrow).iter().all(is_held)
    }

    fn contains_one(&self, wide: &str, narrow: &str, depth: u32) -> bool {
        if self.comparisons.replace(self.comparisons.get().saturating_add(1)) > COMPARISONS {
            return false;
        }
        if let Some((wide, narrow)) = function(wide).zip(function(narrow)) {
            return self.contains_function(wide, narrow, depth);
        }
        match [wide, narrow].map(|text| split_outside(text, "&")) {
            _ if function(wide).or(function(narrow)).is_some() => return wide == "Function",
            [all, _] if all.len() > 1 => return all.iter().all(|part| self.contains(part, narrow, depth)),
            [_, any] if any.len() > 1 => return any.iter().any(|part| self.contains(wide, part, depth)),
            _ => {}
        }
        let is_literal = match wide {
            "string" | "str" => narrow.starts_with(['"', '`']) && narrow.ends_with(['"', '`']),
            "number" | "float" => narrow.parse::<f64>().is_ok(),
            "int" => narrow.parse::<i128>().is_ok(),
            "bool" => ["True", "False"].contains(&narrow),
            "void" => narrow == "undefined",
            _ => false,
        };
        is_literal
            || applied(wide).is_some_and(|wide| self.contains_applied(wide, narrow, depth))
            || self.contains_object(wide, narrow, depth)
    }

    fn contains_applied(&self, (name, wanted): (&str, Vec<&str>), narrow: &str, depth: u32) -> bool {
        if let ("Partial" | "Readonly", [inside]) = (name, &wanted[..])
            && self.contains(inside, narrow, depth)
        {
            return true;
        }
        let Some((own, mut given)) = applied(narrow) else { return false };
        let is_standard = is_kind_of(own, name);
        if own != name && !is_standard {
            return wanted.is_empty() && self.meanings.is_some_and(|known| known.extends(own, name));
        }
        let pairs =
            |given: &[&str]| wanted.iter().zip(given).all(|(wide, own)| self.contains(wide, own, depth));
        match (name, &wanted[..], &given[..]) {
            // Arguments that are left out are not written down.
            (_, [], _) | (_, _, []) => !name.is_empty(),
            ("Callable", [passed, result], [taken, own]) => {
                let [passed, taken] = [passed, taken].map(|list| enclosed(list, '[').ok_or(list));
                let takes_all = match passed.and_then(|passed| Ok((passed, taken?))) {
                    Ok((passed, taken)) => {
                        let [passed, taken] = [passed, taken].map(|list| split_outside(list, ","));
                        passed.len() == taken.len()
                            && passed
                                .iter()
                                .zip(taken)
                                .all(|(narrow, wide)| self.contains(wide, narrow, depth))
                    }
                    Err(_) => passed == taken || [passed, taken].contains(&Err(&"...")),
                };
                takes_all && self.contains(result, own, depth)
            }
            ("tuple", [element, "..."], _) | (_, [element], _)
                if own == "tuple" && (name != own || wanted.len() > 1) =>
            {
                given.retain(|own| *own != "...");
                given.iter().all(|own| self.contains(element, own, depth))
            }
            _ if is_standard => pairs(&given),
            _ if wanted.len() != given.len() => false,
            _ if is_covariant(name) => pairs(&given),
            // A type of the project's own may also take what it holds.
            _ => wanted.iter().zip(&given).all(|(wide, own)| {
                ANYTHING.contains(wide)
                    || (self.contains(wide, own, depth) && self.contains(own, wide, depth))
            }),
        }
    }

    /// The narrower function takes whatever is passed to the wider one, and may ignore the rest.
    fn contains_function(&self, wide: (Vec<&str>, &str), narrow: (Vec<&str>, &str), depth: u32) -> bool {
        let takes = |(index, own): (usize, &&str)| match (
            labelled(own),
            wide.0.get(index).and_then(|passed| labelled(passed)),
        ) {
            (Some((name, is_optional, taken)), Some((other, may_lack, passed))) => {
                name.starts_with('.') == other.starts_with('.')
                    && (is_optional || !may_lack)
                    && self.contains(taken, passed, depth)
            }
            (own, _) => own.is_some_and(|(name, is_optional, _)| is_optional || name.starts_with('.')),
        };
        narrow.0.iter().enumerate().all(takes) && (wide.1 == "void" || self.contains(wide.1, narrow.1, depth))
    }

    fn contains_object(&self, wide: &str, narrow: &str, depth: u32) -> bool {
        let [wide, narrow] = [wide, narrow]
            .map(|text| self.meanings.and_then(|known| known.structure(text)).unwrap_or(text.to_owned()));
        let Some((wanted, given)) = members(&wide).zip(members(&narrow)) else { return false };
        // A member that is gone can no longer be written in a literal, nor read from a result.
        let (old, new) = if self.is_input { (&given, &wanted) } else { (&wanted, &given) };
        old.keys().all(|name| new.contains_key(name))
            && wanted.iter().all(|(name, (is_optional, wide))| match given.get(name) {
                Some((may_lack, narrow)) => (*is_optional || !may_lack) && self.contains(wide, narrow, depth),
                None => *is_optional,
            })
    }
}

fn is_kind_of(narrow: &str, wide: &str) -> bool {
    let mut above = KINDS.iter().filter(|(own, _)| *own == narrow).flat_map(|(_, above)| above.split(' '));
    above.any(|next| next == wide || is_kind_of(next, wide))
}

/// A tuple in brackets has no name.
fn is_covariant(name: &str) -> bool {
    ["", "type", "Awaitable", "Record", "Readonly", "Partial"].contains(&name)
        || KINDS.iter().any(|(own, above)| *own == name || above.split(' ').any(|own| own == name))
}
