//! Whether a new version of one definition serves the users of the old.

use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Callable, Definition, Kind, Parameter, Usage, words};

use super::types::{Types, keeps_receiver};

pub enum Harm {
    Breaks(String),
    /// It may break users, and the text does not settle it.
    Unknown(String),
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
    let is_generic_now = types.language.has(Feature::Traits) && old.kind == Kind::Function && !old.is_required;
    let new = &if is_generic_now { with_anonymous_generics(old, new) } else { new.clone() };
    if let Some(why) = changed_mark(old, new, types) {
        return breaks(why);
    }
    if is_outside && old.is_sealed() && new.kind == Kind::Type {
        None
    } else if !old.callables.is_empty() && !new.callables.is_empty() {
        // Each old overload needs a new one that serves all its callers.
        let unserved = |was| {
            let harms = new.callables.iter().map(|now| callable_harm(old, was, now, types));
            harms.collect::<Option<Vec<_>>>()?.into_iter().next()
        };
        old.callables.iter().find_map(unserved)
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
            .then(|| Harm::Breaks("its type changed".to_owned()))
    }
}

/// `new`, with each new type parameter that only stands for one parameter's type written as `impl Bounds`.
fn with_anonymous_generics(old: &Definition, new: &Definition) -> Definition {
    let mut new = new.clone();
    let [callable] = &mut new.callables[..] else { return new };
    let earlier = old.signature();
    let count = |text: &str, name: &str| words(text).filter(|word| *word == name).count();
    let written = callable.to_string();
    for type_text in callable.parameters.iter_mut().filter_map(|parameter| parameter.type_text.as_mut()) {
        let subject = format!("{type_text}: ");
        let bounds: Vec<&str> = new.demands.iter().filter_map(|demand| demand.strip_prefix(&subject)).collect();
        if !bounds.is_empty() && count(&written, type_text) == 1 && count(&earlier, type_text) == 0 {
            *type_text = format!("impl {}", bounds.join("+"));
            new.demands.retain(|demand| !demand.starts_with(&subject));
        }
    }
    new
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
        let now = match (was.takes_position(), was.takes_name()) {
            (true, _) => positions.get(index).copied(),
            (false, true) => new.parameters.iter().find(|now| now.takes_name() && now.name == was.name),
            (false, false) => new.parameters.iter().find(|now| now.passing == was.passing),
        };
        let now = match now {
            Some(now) => now,
            None if new.find(was).is_some() => {
                return breaks(format!("{name} can no longer be passed by position"));
            }
            None if was.usage == Usage::Unused => continue,
            None => return breaks(format!("{name} is gone")),
        };
        if was.plain_name() != now.plain_name() && (new.find(was).is_some() || old.find(now).is_some()) {
            let other = &now.name;
            return breaks(format!("the parameters are in another order: `{other}` stands where {name} did"));
        }
        // By custom, nobody passes `_x` by its name.
        let is_named = was.takes_name() && !(was.takes_position() && was.name.starts_with('_'));
        if is_named && !(now.takes_name() && now.name == was.name) {
            return breaks(format!("{name} can no longer be passed by that name"));
        }
        if now.is_required() && was.is_optional {
            return breaks(format!("{name} is required now"));
        }
        if !types.accepts(of, was.type_text.as_deref(), now.type_text.as_deref()) {
            return breaks(format!("the type of {name} changed"));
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
        breaks("its return type changed")
    }
}
