//! Whether a call or a literal fits a definition.

use sameworld_core::text::count;

use crate::model::{Argument, Call, Callable, Category, Kind, Language, Parameter, Passing};
use crate::resolve::Found;

/// What is certainly wrong with a call. One overload that fits is enough.
pub fn call_faults(call: &Call, found: &Found, language: Language) -> Vec<String> {
    let faults = found
        .definition
        .callables
        .iter()
        .map(|callable| Binding::new(call, callable, found).faults(language));
    faults.min_by_key(Vec::len).filter(|_| !found.definition.is_opaque).unwrap_or_default()
}

pub fn literal_faults(fields: &[String], is_open: bool, of: &Found) -> Vec<String> {
    let own: Vec<_> = of.module.fields_of(&of.name).collect();
    let is_complete = !of.definition.is_open && !of.definition.is_opaque && of.definition.bases.is_empty();
    let unknown = fields.iter().filter(|name| is_complete && own.iter().all(|(field, _)| field != name));
    let missing = own
        .iter()
        .filter(|(name, field)| !is_open && field.is_required && !fields.iter().any(|given| given == name));
    let unknown = unknown.map(|name| format!("there is no field `{name}`"));
    unknown.chain(missing.map(|(name, _)| format!("it leaves out the field `{name}`"))).collect()
}

/// What follows for a call that fits both versions of a function.
pub enum Drift {
    None,
    /// Its arguments now go to other parameters.
    Misbound(String),
    /// A type changed, and the text does not give the type of what is passed.
    Unknown(String),
}

pub fn drift(call: &Call, was: &Found, now: &Found) -> Drift {
    let ([old], [new]) = (was.definition.callables.as_slice(), now.definition.callables.as_slice()) else {
        return Drift::None;
    };
    if now.definition.is_opaque || now.definition.kind != Kind::Function {
        return if old == new {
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
    let moved: Vec<_> = pairs()
        .filter(|(_, meant, gets)| {
            meant.plain_name() != gets.plain_name() && (new.find(meant).is_some() || old.find(gets).is_some())
        })
        .collect();
    // Variables that are named like the new parameters were written for the new order.
    let is_named = |argument: &Argument, parameter: &Parameter| {
        argument.name.as_deref().is_some_and(|name| name.trim_start_matches('_') == parameter.plain_name())
    };
    let is_new_form = moved.iter().any(|(argument, _, gets)| is_named(argument, gets))
        && !moved.iter().any(|(argument, meant, _)| is_named(argument, meant));
    if let Some((_, meant, gets)) = moved.first().filter(|_| !is_new_form) {
        return Drift::Misbound(format!("what it passes as `{}` now goes to `{}`", meant.name, gets.name));
    }
    let is_settled =
        |argument: &Argument, gets: &Parameter| argument.category.is_some() && category(gets).is_some();
    match pairs()
        .find(|(argument, meant, gets)| meant.type_text != gets.type_text && !is_settled(argument, gets))
    {
        Some((_, _, gets)) => Drift::Unknown(format!("the type of `{}` changed", gets.name)),
        None if old.returns != new.returns => Drift::Unknown("its return type changed".to_owned()),
        None if call.is_spread && old.parameters != new.parameters => {
            Drift::Unknown("the call unpacks its arguments".to_owned())
        }
        None => Drift::None,
    }
}

fn category(parameter: &Parameter) -> Option<Category> {
    parameter.type_text.as_deref().and_then(Category::of_type)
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
        let mut positional = callable.positional().into_iter();
        // Through its type, a method takes its receiver as the first argument.
        for argument in call.arguments.iter().skip(usize::from(callable.has_receiver && !found.is_bound)) {
            let (parameter, rest) = match &argument.keyword {
                Some(keyword) => (
                    callable.parameters.iter().find(|own| own.takes_name() && own.name == *keyword),
                    Passing::NamedRest,
                ),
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

    fn faults(&self, language: Language) -> Vec<String> {
        let Self { call, callable, pairs, unplaced } = self;
        let mut faults: Vec<String> = Vec::new();
        faults.extend(
            unplaced
                .iter()
                .filter_map(|argument| argument.keyword.as_ref())
                .map(|name| format!("there is no parameter `{name}`")),
        );
        if unplaced.iter().any(|argument| argument.keyword.is_none()) {
            faults.push(format!(
                "it passes more than {} by position",
                count(callable.positional().len(), "argument")
            ));
        }
        for (index, parameter) in callable.parameters.iter().enumerate() {
            let name = if parameter.name.is_empty() {
                format!("parameter {}", index + 1)
            } else {
                format!("`{}`", parameter.name)
            };
            let given: Vec<_> = pairs.iter().filter(|(_, taker)| std::ptr::eq(*taker, parameter)).collect();
            match given[..] {
                [] if parameter.is_required() && !call.is_spread => {
                    faults.push(format!("it passes nothing for {name}"))
                }
                [(argument, _)] if !call.is_spread => match (argument.category, category(parameter)) {
                    // In Python a boolean is a number.
                    (Some(Category::Truth), Some(Category::Number)) if language == Language::Python => {}
                    (Some(passed), Some(taken)) if passed != taken => {
                        faults.push(format!("it passes {passed} for {name}, which takes {taken}"))
                    }
                    _ => {}
                },
                [_, _, ..] => faults.push(format!("it passes {name} twice")),
                _ => {}
            }
        }
        let returns_future = callable
            .returns
            .iter()
            .any(|text| ["Future", "Awaitable", "Coroutine", "Task"].iter().any(|word| text.contains(word)));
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
        faults
    }
}
