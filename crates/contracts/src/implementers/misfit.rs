//! Whether a method plainly differs from the one that it implements.

use sameworld_base::Result;
use sameworld_base::text::count;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::model::{Callable, Passing, Plain, own_name, words};
use sameworld_syntax::resolve::Found;

use crate::diff::types::meaning::Meanings;
use crate::diff::types::text::{is_word, without_lifetimes};

/// Why none of `members` implements `wanted`, which is an overload of `required`.
pub fn misfit(
    code: &Codebase,
    required: &Found,
    wanted: &Callable,
    members: &[Found],
) -> Result<Option<String>> {
    let language = required.language();
    // A decorator may change what a function takes. Rust marks all that implements a trait alike.
    let is_hidden = |own: &Found| {
        own.definition.callables.is_empty() || (own.definition.is_opaque && !language.has(Feature::Traits))
    };
    let is_overloaded =
        |own: &Found| own.definition.callables.len() > 1 && !language.has(Feature::ExactTypes);
    if members.iter().chain([required]).any(|own| is_hidden(own) || is_overloaded(own)) {
        return Ok(None);
    }
    let meanings = Meanings::new(code, language);
    let mut faults = Vec::new();
    for member in members {
        let differ = |wanted: &str, given: &str, is_result| {
            wanted != given && {
                let [wanted, given] = [(required, wanted), (member, given)]
                    .map(|(at, text)| without_lifetimes(&meanings.spell(code, at, text), false));
                plainly_differ(&wanted, &given, is_result, language)
            }
        };
        faults
            .extend(member.definition.callables.iter().map(|given| fault(wanted, given, language, &differ)));
    }
    meanings.check()?;
    let fault = faults.into_iter().collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next());
    Ok(fault.map(|fault| format!("its `{}` {fault}", own_name(&required.name))))
}

fn fault(
    wanted: &Callable,
    given: &Callable,
    language: &dyn Language,
    differ: &dyn Fn(&str, &str, bool) -> bool,
) -> Option<String> {
    let has_rest = |own: &Callable| own.has(Passing::Rest) || own.has(Passing::NamedRest);
    let (passed, taken) = (wanted.parameters.len(), given.parameters.len());
    let needed = given.parameters.iter().filter(|own| own.is_required()).count();
    let is_miscounted = match language.has(Feature::ExactTypes) {
        true => passed != taken,
        false if has_rest(wanted) => false,
        // In TypeScript, a function may ignore the last arguments.
        false => {
            needed > passed || (taken < passed && !has_rest(given) && !language.has(Feature::OptionalFields))
        }
    };
    if is_miscounted {
        return Some(format!("takes {}, and should take {passed}", count(taken, "parameter")));
    }
    if language.has(Feature::Traits) && wanted.receiver != given.receiver {
        let [wanted, given] = [wanted, given].map(|own| own.receiver.as_deref().unwrap_or("no `self`"));
        if !wanted.contains(':') && !given.contains(':') {
            return Some(format!("takes {given}, and should take {wanted}"));
        }
    }
    let pairs = wanted.positional().into_iter().zip(given.positional());
    for (wanted, given) in
        pairs.filter_map(|(wanted, given)| wanted.type_text.as_ref().zip(given.type_text.as_ref()))
    {
        if differ(wanted, given, false) {
            return Some(format!("takes `{given}`, and should take `{wanted}`"));
        }
    }
    // A result that is not written is none at all.
    let is_rigid = is_rigid(language);
    let results = [wanted, given].map(|own| match &own.returns[..] {
        [] => is_rigid.then(|| "()".to_owned()),
        [only] => Some(only.clone()),
        several => Some(format!("({})", several.join(", "))),
    });
    let ([Some(expected), Some(returned)], true) = (results, wanted.is_async == given.is_async) else {
        return None;
    };
    let is_miscounted = language.has(Feature::StructuralTypes) && wanted.returns.len() != given.returns.len();
    (is_miscounted || differ(&expected, &returned, true))
        .then(|| format!("returns `{returned}`, and should return `{expected}`"))
}

/// Whether an implementation must have exactly the types of its interface.
fn is_rigid(language: &dyn Language) -> bool {
    language.has(Feature::Traits) || language.has(Feature::StructuralTypes)
}

/// Both are spelled by [`Meanings`].
fn plainly_differ(wanted: &str, given: &str, is_result: bool, language: &dyn Language) -> bool {
    if is_rigid(language) {
        // Up to the first name that may stand for anything, they must be alike.
        let is_certain = |token: &&str| {
            token.starts_with('#')
                || ["&", "*", "[", "(", "mut", "func", "map", "chan"].contains(token)
                || words(language.spec().builtins).any(|own| own == *token)
        };
        let pairs = tokens(wanted).into_iter().zip(tokens(given));
        let mut telling = pairs.filter(|(a, b)| a != b || (a.starts_with(is_word) && !is_certain(a)));
        return telling.next().is_some_and(|(a, b)| is_certain(&a) && is_certain(&b));
    }
    if language.has(Feature::ExactTypes) {
        let [wanted, given] = [wanted, given].map(|text| if text == "String" { "string" } else { text });
        let is_primitive =
            |text: &str| text.chars().all(char::is_lowercase) && !["object", "dynamic"].contains(&text);
        let is_own =
            |text: &str| text.strip_prefix('#').is_some_and(|number| number.parse::<usize>().is_ok());
        // A result may be of a subclass.
        let is_plain = |text| is_primitive(text) || (is_own(text) && !is_result);
        let classes = class_name(wanted).zip(class_name(given)).filter(|_| !is_result);
        return (wanted != given && is_plain(wanted) && is_plain(given))
            || classes.is_some_and(|(a, b)| a != b);
    }
    let refuses = |own: &str, other| language.suits(&Plain::Typed(own.to_owned()), other) == Some(false);
    refuses(wanted, given) && refuses(given, wanted)
}

/// A class without its package and its arguments. `None` for anything else, such as the type parameter `T1`.
fn class_name(text: &str) -> Option<&str> {
    let name = own_name(text.split('<').next()?);
    let is_word = name.starts_with(char::is_uppercase)
        && name.chars().all(is_word)
        && name.contains(char::is_lowercase);
    (is_word || name.strip_prefix('#').is_some_and(|number| number.parse::<usize>().is_ok())).then_some(name)
}

/// Paths, and the signs between them.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let path = rest.find(|c| !is_word(c) && !".:".contains(c)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(path.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}
