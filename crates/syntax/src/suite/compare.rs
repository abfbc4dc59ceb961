//! Whether one outline is another with harmless additions.

use sameworld_base::Result;

use super::outline::{Block, Item, Reach, words};
use super::{Place, TestRules};

/// A new item of an existing block.
struct Added<'o> {
    item: &'o Item,
    /// That block before and after.
    blocks: [&'o Block; 2],
}

/// Why `new` is more than `old` with harmless additions. Effects that reach less far than `least` are harmless.
pub fn objection(
    rules: &dyn TestRules,
    place: &Place,
    [old, new]: [&Block; 2],
    least: Reach,
) -> Result<Option<String>> {
    let added = match align(old, new) {
        Ok(added) => added,
        Err(why) => return Ok(Some(why)),
    };
    let own = defined(added.iter().map(|it| it.item));
    for Added { item, blocks: [old, new] } in &added {
        let found = effect(item, least, &own).or_else(|| repeated_title(item, &[old]));
        if found.is_some() {
            return Ok(found);
        }
        for name in item.binds.iter().filter(|_| least == Reach::Block) {
            let earlier = Vec::from_iter(old.items.iter().filter(|it| it.binds.contains(name)));
            let why = if item.origin.is_some()
                && !earlier.is_empty()
                && earlier.iter().all(|it| it.origin == item.origin)
            {
                None
            } else if !earlier.is_empty() {
                Some(format!("defines `{name}` a second time"))
            } else if old.taken.contains(name) {
                Some(format!("gives `{name}`, which the existing code relies on, a new meaning"))
            } else {
                let is_kin = |_: &str, text: &str| new.kin.iter().any(|mark| text.contains(mark));
                let mut other = rules.sharer(place, old, item, name)?;
                if other.is_none() && !new.kin.is_empty() {
                    other = place.mention(name, place.is_protected, &is_kin)?;
                }
                other.map(|path| format!("defines `{name}`, which has a meaning in {path} already"))
            };
            if let Some(why) = why {
                return Ok(Some(format!("line {} {why}", item.line)));
            }
        }
    }
    Ok(None)
}

/// The items of `new` that are left once each of `old` is found there, in order.
fn align<'o>(old: &'o Block, new: &'o Block) -> std::result::Result<Vec<Added<'o>>, String> {
    let (mut added, mut rest) = (Vec::new(), &new.items[..]);
    let as_added = |item| Added { item, blocks: [old, new] };
    for wanted in &old.items {
        let (mut found, mut fault) = (None, None);
        // Two groups may have the same head.
        for (index, item) in rest.iter().enumerate().filter(|(_, item)| item.is_like(wanted)) {
            match wanted.inner.as_ref().zip(item.inner.as_ref()).map(|(old, new)| align(old, new)) {
                Some(Err(why)) => fault = fault.or(Some(why)),
                inner => {
                    found = Some((index, inner.and_then(std::result::Result::ok).unwrap_or_default()));
                    break;
                }
            }
        }
        let (index, inner) = found.ok_or_else(|| fault.unwrap_or_else(|| loss(wanted, new)))?;
        added.extend(rest[..index].iter().map(as_added).chain(inner));
        rest = &rest[index + 1..];
    }
    added.extend(rest.iter().map(as_added));
    Ok(added)
}

/// What became of `wanted`.
fn loss(wanted: &Item, new: &Block) -> String {
    let label = &wanted.label;
    match new.items.iter().find(|item| item.label == *label) {
        Some(item) if item.is_like(wanted) => format!("line {} moves `{label}`", item.line),
        Some(item) => {
            let same = item.tokens.iter().zip(&wanted.tokens).take_while(|(a, b)| a.0 == b.0).count();
            let line = item.tokens.get(same).map_or(item.line, |(_, line)| *line);
            format!("line {line} changes `{label}`")
        }
        None => format!("`{label}`, which was at line {}, is changed or gone from there", wanted.line),
    }
}

/// The names that `items` define themselves.
fn defined<'o>(items: impl Iterator<Item = &'o Item>) -> Vec<&'o String> {
    items.filter(|item| item.origin.is_none()).flat_map(|item| &item.binds).collect()
}

/// How a new item, or one inside it, bears on others. It may alter what is in `own`.
fn effect(item: &Item, least: Reach, own: &[&String]) -> Option<String> {
    if let Some(effect) = item.effects.iter().filter(|it| it.reach >= least).min_by_key(|it| it.line) {
        return Some(format!("line {} {}", effect.line, effect.why));
    }
    if let Some((name, line)) =
        item.alters.iter().find(|(name, _)| least <= Reach::File && !own.contains(&name))
    {
        return Some(format!("line {line} alters `{name}`, which the existing tests share"));
    }
    let inner = &item.inner.as_ref()?.items;
    let own = [own, &defined(inner.iter())].concat();
    inner.iter().find_map(|item| effect(item, if least == Reach::Block { Reach::File } else { least }, &own))
}

/// Reports and snapshots know a test by its title and those of its groups.
fn repeated_title(item: &Item, blocks: &[&Block]) -> Option<String> {
    let title = item.title.as_ref().filter(|title| words(title).next().is_some())?;
    let mut namesakes = blocks.iter().flat_map(|it| &it.items).filter(|it| it.title.as_ref() == Some(title));
    match &item.inner {
        None => namesakes
            .any(|it| it.inner.is_none())
            .then(|| format!("line {} repeats the name of the test `{title}`", item.line)),
        Some(inner) => {
            let blocks = Vec::from_iter(namesakes.filter_map(|it| it.inner.as_ref()));
            inner.items.iter().find_map(|item| repeated_title(item, &blocks))
        }
    }
}
