//! Whether a use fits a definition, and whether it means the same in two versions of it.

pub mod data;
mod overloads;

use sameworld_base::text::count;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::model::{Argument, Call, Callable, Kind, Parameter, Passing, Plain, Usage};
use sameworld_syntax::resolve::Found;

use crate::diff::types::{Types, keeps_receiver};

#[derive(Default)]
pub struct Fit {
    /// What is certainly wrong.
    pub faults: Vec<String>,
    /// It may not fit: it calls a property, say, or passes more than JavaScript declares.
    pub has_doubt: bool,
}

/// One overload that fits is enough.
pub fn call(call: &Call, found: &Found) -> Fit {
    let fits =
        found.definition.callables.iter().map(|callable| Binding::new(call, callable, found).fit(found));
    let fit =
        fits.min_by_key(|fit| fit.faults.len()).filter(|_| !found.definition.is_opaque).unwrap_or_default();
    match found.definition.kind == Kind::Function && found.definition.is_open && !fit.faults.is_empty() {
        true => Fit { faults: Vec::new(), has_doubt: true },
        false => fit,
    }
}

/// What follows for a use that has no fault in either version of its contract.
pub enum Drift {
    None,
    /// It no longer does what it was written to do.
    Misbound(String),
    Unknown(String),
}

fn still_suits(argument: &Argument, old: Option<&str>, new: Option<&str>, language: &dyn Language) -> bool {
    let suits = argument.plain.as_ref().zip(new).and_then(|(given, new)| language.suits(given, new));
    suits == Some(true) || (Types::as_spelled(language).takes(old, new) && (old.is_some() || new.is_none()))
}

/// The fault of passing `argument` for `place`, if its type certainly is not the one wanted.
fn type_fault(
    argument: &Argument,
    place: &str,
    wanted: Option<&str>,
    language: &dyn Language,
) -> Option<String> {
    let (given, wanted) = argument.plain.as_ref().zip(wanted)?;
    let passed = match given {
        Plain::Integer | Plain::Fraction => "a number",
        Plain::Text => "literal text",
        Plain::Truth => "a boolean",
        Plain::Typed(own) => own,
    };
    (!language.suits(given, wanted)?).then(|| format!("it passes {passed} for {place}, which takes {wanted}"))
}

/// For a call of what is no longer a function, or only now is one.
fn kind_drift(was: &Found, now: &Found) -> Drift {
    let (old, new) = (&was.definition, &now.definition);
    let gives_the_same = match (&old.callables[..], &new.type_text) {
        ([method], Some(held)) if !method.returns.is_empty() => method.returns.contains(held),
        _ => !new.returned.is_empty() && new.returned == old.returned,
    };
    if old.kind == Kind::Function && new.kind == Kind::Field && gives_the_same {
        Drift::Misbound("it is a property now, and is read without a call".to_owned())
    } else {
        Drift::Unknown("what it takes is no longer written there".to_owned())
    }
}

pub fn call_drift(call: &Call, was: &Found, now: &Found) -> Drift {
    match now.language().has(Feature::Overloads) {
        true => overloads::drift(call, was, now),
        false => drift(call, was, now),
    }
}

fn drift(call: &Call, was: &Found, now: &Found) -> Drift {
    let overloads = (was.definition.callables.as_slice(), now.definition.callables.as_slice());
    if overloads.0 == overloads.1 && was.definition.signature() == now.definition.signature() {
        return Drift::None;
    }
    let (old, new) = match overloads {
        ([old], [new]) => (old, new),
        ([_, ..], []) if now.definition.kind != Kind::Type || !call.arguments.is_empty() => {
            return kind_drift(was, now);
        }
        (old, new) if new.is_empty() || old.iter().all(|it| new.contains(it)) => return Drift::None,
        _ => return Drift::Unknown("its overloads changed".to_owned()),
    };
    if now.definition.is_opaque {
        return if old.to_string() == new.to_string() {
            Drift::None
        } else {
            Drift::Unknown("a decorator or a trait decides what it takes".to_owned())
        };
    }
    let (before, after) = (Binding::new(call, old, was), Binding::new(call, new, now));
    let pairs = || {
        let meant = |argument: &Argument| {
            before.pairs.iter().find(|(earlier, _)| std::ptr::eq(*earlier, argument)).map(|pair| pair.1)
        };
        after.pairs.iter().filter_map(move |&(argument, gets)| Some((argument, meant(argument)?, gets)))
    };
    let has_moved = |meant: &Parameter, gets: &Parameter| {
        meant.plain_name() != gets.plain_name() && (new.find(meant).is_some() || old.find(gets).is_some())
    };
    let moved: Vec<_> = pairs().filter(|(_, meant, gets)| has_moved(meant, gets)).collect();
    // Variables that are named like the new parameters were written for the new order.
    let is_named = |argument: &Argument, parameter: &Parameter| {
        argument.name.as_deref().is_some_and(|name| name.trim_start_matches('_') == parameter.plain_name())
    };
    let is_new_form = moved.iter().any(|(argument, _, gets)| is_named(argument, gets))
        && !moved.iter().any(|(argument, meant, _)| is_named(argument, meant));
    if let Some((_, meant, gets)) = moved.first().filter(|_| !is_new_form) {
        return Drift::Misbound(format!("what it passes as `{}` now goes to `{}`", meant.name, gets.name));
    }
    let is_ignored = |argument: &Argument| after.unplaced.iter().any(|extra| std::ptr::eq(*extra, argument));
    if let Some((_, meant)) =
        before.pairs.iter().find(|(argument, meant)| is_ignored(argument) && meant.usage != Usage::Unused)
    {
        return Drift::Misbound(format!("what it passes as `{}` is now ignored", meant.name));
    }
    let language = now.language();
    let retyped = pairs().find(|(argument, meant, gets)| {
        !still_suits(argument, meant.type_text.as_deref(), gets.type_text.as_deref(), language)
    });
    let why = match retyped {
        Some((_, _, gets)) => format!("the type of `{}` changed", gets.name),
        None if old.is_async != new.is_async && call.is_awaited != Some(new.is_async) => {
            "the text does not show whether the result is awaited as it must be".to_owned()
        }
        None if !Types::as_spelled(language).returns_as_before(old, new) => {
            "its return type changed".to_owned()
        }
        None if !keeps_receiver(old, new) => "its receiver changed".to_owned(),
        None if call.is_spread && old.parameters != new.parameters => {
            "the call unpacks its arguments".to_owned()
        }
        None if after.omitted().count() > before.omitted().count() => {
            "the text does not show whether it can do without its new parameter".to_owned()
        }
        None => return Drift::None,
    };
    Drift::Unknown(why)
}

/// The parameters that take a position, without the optional ones for which `given` arguments are too few.
fn served(callable: &Callable, given: usize) -> Vec<&Parameter> {
    let mut positional = callable.positional();
    let mut spare = given.saturating_sub(positional.iter().filter(|own| !own.is_optional).count());
    positional.retain(|own| !own.is_optional || spare.checked_sub(1).map(|left| spare = left).is_some());
    positional
}

/// A call's arguments, each with the parameter that takes it.
struct Binding<'a> {
    call: &'a Call,
    callable: &'a Callable,
    pairs: Vec<(&'a Argument, &'a Parameter)>,
    unplaced: Vec<&'a Argument>,
}

impl<'a> Binding<'a> {
    fn new(call: &'a Call, callable: &'a Callable, found: &Found) -> Self {
        let mut binding = Self { call, callable, pairs: Vec::new(), unplaced: Vec::new() };
        let is_flexible = found.language().has(Feature::FlexibleArguments);
        let packs_keywords = is_flexible && !callable.has(Passing::Name) && !callable.has(Passing::NamedRest);
        let by_position = call.arguments.iter().filter(|argument| argument.keyword.is_none()).count();
        let given = (by_position + usize::from(packs_keywords)).min(call.arguments.len());
        let mut positional = served(callable, if is_flexible { given } else { usize::MAX }).into_iter();
        // Through its type, a method takes its receiver as the first argument.
        let skipped = usize::from(callable.receiver.is_some() && found.receiver.is_none());
        let named =
            |keyword: &str| callable.parameters.iter().find(|it| it.takes_name() && it.name == keyword);
        for argument in
            call.arguments.iter().take(if packs_keywords { given } else { usize::MAX }).skip(skipped)
        {
            let (parameter, rest) = match argument.keyword.as_ref().filter(|_| !packs_keywords) {
                // C# lets a call name its `params`.
                Some(keyword)
                    if found.language().has(Feature::Overloads)
                        && callable.parameters.last().is_some_and(|last| last.name == *keyword) =>
                {
                    (named(keyword), Passing::Rest)
                }
                Some(keyword) => (named(keyword), Passing::NamedRest),
                None => (positional.next(), Passing::Rest),
            };
            match parameter {
                Some(parameter) => binding.pairs.push((argument, parameter)),
                None if callable.has(rest) => {}
                None => binding.unplaced.push(argument),
            }
        }
        binding
    }

    /// The parameters that get nothing, though they are not plainly optional.
    fn omitted(&self) -> impl Iterator<Item = (usize, &Parameter)> {
        let is_given =
            |parameter: &Parameter| self.pairs.iter().any(|(_, taker)| std::ptr::eq(*taker, parameter));
        let all = self.callable.parameters.iter().enumerate();
        all.filter(move |(_, own)| own.is_required() && !self.call.is_spread && !is_given(own))
    }

    fn fit(&self, found: &Found) -> Fit {
        let Self { call, callable, pairs, unplaced } = self;
        let (language, mut has_doubt) = (found.language(), false);
        let keywords = unplaced.iter().filter_map(|argument| argument.keyword.as_ref());
        let mut faults = Vec::from_iter(keywords.map(|name| format!("there is no parameter `{name}`")));
        if language.has(Feature::Untyped) {
            has_doubt = !unplaced.is_empty();
        } else if unplaced.iter().any(|argument| argument.keyword.is_none()) {
            let most = count(callable.positional().len(), "argument");
            faults.push(format!("it passes more than {most} by position"));
        }
        for (index, parameter) in self.omitted() {
            match parameter.usage {
                Usage::Unclear => has_doubt = true,
                _ => faults.push(format!("it passes nothing for {}", parameter.label(index))),
            }
        }
        for (index, parameter) in callable.parameters.iter().enumerate() {
            let name = parameter.label(index);
            let given: Vec<_> = pairs.iter().filter(|(_, taker)| std::ptr::eq(*taker, parameter)).collect();
            match given[..] {
                [(argument, _)] if !call.is_spread => {
                    faults.extend(type_fault(argument, &name, parameter.type_text.as_deref(), language))
                }
                [_, _, ..] => faults.push(format!("it passes {name} twice")),
                _ => {}
            }
        }
        let returns_future = found.definition.may_return_future()
            || callable.returns.iter().any(|text| {
                ["Future", "Awaitable", "Coroutine", "Task"].iter().any(|word| text.contains(word))
            });
        match call.is_awaited {
            Some(false) if callable.is_async => faults.push("it does not await the result".to_owned()),
            Some(true) if !callable.is_async && !returns_future => {
                faults.push("it awaits a function that is not async".to_owned())
            }
            _ => {}
        }
        if let Some(receivers) = call.receivers.filter(|&receivers| receivers != callable.returns.len()) {
            faults.push(format!("it takes {} of {}", count(receivers, "result"), callable.returns.len()));
        }
        Fit { faults, has_doubt }
    }
}
