//! Whether a new version of one definition serves the users of the old.

use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Callable, Definition, Kind, Parameter, Passing, Usage, words};

use super::types::text::{is_word, with_words};
use super::types::{Types, keeps_receiver};

pub enum Harm {
    Breaks(String),
    /// It may break users, and the text does not settle it.
    Unknown(String),
}

impl Harm {
    /// The same harm, but no longer certain.
    pub fn doubted(self, because: &str) -> Self {
        match self {
            Self::Breaks(why) => Self::Unknown(format!("{why}, but {because}")),
            unknown => unknown,
        }
    }
}

fn breaks(why: impl Into<String>) -> Option<Harm> {
    Some(Harm::Breaks(why.into()))
}

/// What `new` asks of its users and `old` did not, or no longer gives them.
pub fn changed_mark(old: &Definition, new: &Definition, types: Types) -> Option<String> {
    let is_new = |demand: &&String| !old.demands.iter().any(|earlier| types.loosens(earlier, demand));
    match new.demands.difference(&old.demands).find(is_new) {
        Some(gained) => Some(format!("it is now marked `{gained}`")),
        None => {
            let is_lost = |promise: &&String| !new.promises.iter().any(|kept| types.are_same(promise, kept));
            old.promises.iter().find(is_lost).map(|it| format!("it is no longer marked `{it}`"))
        }
    }
}

/// With `is_outside`, only users in other crates count.
pub fn harm(old: &Definition, new: &Definition, types: Types, is_outside: bool) -> Option<Harm> {
    let new = &without_new_generics(old, new, types);
    if let Some(why) = changed_mark(old, new, types) {
        return breaks(why);
    }
    if is_outside && old.is_sealed() && new.kind == Kind::Type {
        None
    } else if !old.callables.is_empty() && !new.callables.is_empty() {
        overloads_harm(old, new, types)
    } else if old.kind != new.kind {
        // A variable or an import may well hold the same function or type.
        let is_other = !new.is_data() && !old.is_data()
            || (new.kind == Kind::Field || old.kind == Kind::Field)
                && new.kind != Kind::Object
                && old.kind != Kind::Object;
        is_other.then(|| Harm::Breaks("it is another kind of thing".to_owned()))
    } else if new.is_required && !old.is_required {
        breaks("it is required now")
    } else {
        (!types.keeps_type(old, new) || old.callables != new.callables)
            .then(|| retyped("its type", old.type_text.as_deref(), new.type_text.as_deref(), types))
    }
}

/// `new`, with its bounds in place of each type parameter that `old` had not.
fn without_new_generics(old: &Definition, new: &Definition, types: Types) -> Definition {
    let mut new = new.clone();
    if old.kind != Kind::Function || old.is_required {
        return new;
    }
    let [earlier, written] = [old.signature(), new.callables.iter().map(Callable::to_string).collect()];
    let count = |text: &str, name: &str| words(text).filter(|word| *word == name).count();
    let subjects = new.demands.iter().filter_map(|demand| Some(demand.split_once(": ")?.0.to_owned()));
    for subject in
        subjects.filter(|it| it.chars().all(is_word) && count(&earlier, it) == 0).collect::<Vec<_>>()
    {
        let start = format!("{subject}: ");
        let bounds: Vec<&str> = new.demands.iter().filter_map(|demand| demand.strip_prefix(&start)).collect();
        let meant = match count(&written, &subject) {
            1 if types.language.has(Feature::Traits) => format!("impl {}", bounds.join("+")),
            1.. if !types.language.has(Feature::ExactTypes) => format!("({})", bounds.join("&")),
            _ => continue,
        };
        for Callable { parameters, returns, .. } in &mut new.callables {
            for text in parameters.iter_mut().filter_map(|own| own.type_text.as_mut()).chain(returns) {
                *text = with_words(text, &|word| (word == subject).then(|| meant.clone()));
            }
        }
        new.demands.retain(|demand| !demand.starts_with(&start));
    }
    new
}

/// Each old overload needs a new one that serves all its callers.
fn overloads_harm(old: &Definition, new: &Definition, types: Types) -> Option<Harm> {
    let unserved = |(place, was): (usize, &Callable)| {
        let harms = new.callables.iter().map(|now| callable_harm(old, was, now, types));
        let mut harms = harms.collect::<Option<Vec<_>>>()?;
        let doubt = harms.iter().position(|harm| matches!(harm, Harm::Unknown(_)));
        Some((place, harms.swap_remove(doubt.unwrap_or(place.min(harms.len() - 1)))))
    };
    let harms: Vec<(usize, Harm)> = old.callables.iter().enumerate().filter_map(unserved).collect();
    // The last overload is the implementation. Python runs it, and TypeScript shows it to nobody.
    let last = old.callables.len() - 1;
    let is_told = |place: usize| match last > 0 && !old.is_required {
        true if types.language.has(Feature::QuotedTypes) => harms.iter().any(|(own, _)| *own == last),
        true if types.language.has(Feature::OptionalFields) => place < last || new.callables.len() <= last,
        _ => true,
    };
    let is_certain = |(place, harm): &(usize, Harm)| matches!(harm, Harm::Breaks(_)) && is_told(*place);
    match harms.iter().position(is_certain) {
        Some(index) => harms.into_iter().nth(index).map(|(_, harm)| harm),
        None => {
            harms.into_iter().next().map(|(_, harm)| harm.doubted("its other overloads may make up for it"))
        }
    }
}

/// For a type that was not found to serve as the old one did.
fn retyped(what: &str, old: Option<&str>, new: Option<&str>, types: Types) -> Harm {
    let harm = Harm::Breaks(format!("{what} changed"));
    if types.are_computed(old, new) { harm.doubted("only a type checker can compare the two") } else { harm }
}

/// Why some call that fits `old`, an overload of `of`, would not fit `new`.
fn callable_harm(of: &Definition, old: &Callable, new: &Callable, types: Types) -> Option<Harm> {
    // Those who implement a trait must spell its receiver alike.
    if !keeps_receiver(old, new) || (of.is_required && old.receiver != new.receiver) {
        return breaks("its receiver changed");
    }
    let mut doubt = None;
    if old.is_async != new.is_async {
        match types.language.may_become_async(of) {
            Some(true) if new.is_async => {}
            None if new.is_async => {
                doubt = Some("it is async now, and may have returned a promise before".to_owned())
            }
            _ => return breaks("it changed between async and not"),
        }
    }
    let (positions, mut matched) = (new.positional(), Vec::new());
    for (index, was) in old.parameters.iter().enumerate() {
        let name = was.label(index);
        // By custom, `_x` is not passed by its name, nor at all if it can be left out.
        let is_private = was.passing == Passing::PositionOrName && was.name.starts_with('_');
        let now = match (was.takes_position(), was.takes_name()) {
            (true, _) => positions.get(index).copied(),
            (false, true) => new.parameters.iter().find(|now| now.takes_name() && now.name == was.name),
            (false, false) => new.parameters.iter().find(|now| now.passing == was.passing),
        };
        let now = match now {
            Some(now) => now,
            None if was.passing == Passing::Position && is_taken_by_rest(of, was, new, types) => continue,
            None if new.find(was).is_some() => {
                return breaks(format!("{name} can no longer be passed by position"));
            }
            None if was.usage == Usage::Unused || (is_private && was.is_optional) => continue,
            None => return breaks(format!("{name} is gone")),
        };
        if was.plain_name() != now.plain_name() && (new.find(was).is_some() || old.find(now).is_some()) {
            let other = &now.name;
            return breaks(format!("the parameters are in another order: `{other}` stands where {name} did"));
        }
        if was.takes_name() && !is_private && !(now.takes_name() && now.name == was.name) {
            return breaks(format!("{name} can no longer be passed by that name"));
        }
        if now.is_required() && was.is_optional {
            // In TypeScript, a parameter without a type may have its type from that of the whole function.
            if now.type_text.is_some()
                || was.type_text.is_none()
                || !types.language.has(Feature::OptionalFields)
            {
                return breaks(format!("{name} is required now"));
            }
            doubt = Some(format!("the text no longer shows whether {name} may be left out"));
        }
        let (before, after) = (was.type_text.as_deref(), now.type_text.as_deref());
        if !types.accepts(of, before, after) {
            match retyped(&format!("the type of {name}"), before, after, types) {
                Harm::Unknown(why) => doubt = Some(why),
                certain => return Some(certain),
            }
        }
        matched.push(now);
    }
    let is_added = |now: &&Parameter| !matched.iter().any(|own| std::ptr::eq(*own, *now));
    for added in new.parameters.iter().filter(is_added).filter(|now| now.is_required()) {
        if added.usage != Usage::Unclear {
            return breaks(format!("it has a new required parameter, `{added}`"));
        }
        doubt = Some(format!("the text does not show whether its new parameter `{added}` may be left out"));
    }
    if types.returns_as_before(old, new) {
        doubt.map(Harm::Unknown)
    } else {
        let [before, after] = [old, new].map(|own| own.returns.first().map(String::as_str));
        Some(retyped("its return type", before, after, types))
    }
}

/// Whether the new version takes the argument for `was` among any number of them.
fn is_taken_by_rest(of: &Definition, was: &Parameter, new: &Callable, types: Types) -> bool {
    let Some(rest) = new.parameters.iter().find(|own| own.passing == Passing::Rest) else { return false };
    // TypeScript writes the type of the whole list.
    let is_listed = types.language.has(Feature::OptionalFields);
    let passed =
        was.type_text.as_ref().map(|text| if is_listed { format!("({text})[]") } else { text.clone() });
    !of.is_required && types.accepts(of, passed.as_deref(), rest.type_text.as_deref())
}
