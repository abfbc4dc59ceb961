//! Whether a call means the same in two versions of a method that may have overloads.

use sameworld_syntax::model::{Call, Definition, Kind};
use sameworld_syntax::resolve::Found;

use super::{Binding, Drift};

pub fn drift(call: &Call, was: &Found, now: &Found) -> Drift {
    if was.definition.kind != Kind::Function || now.definition.kind != Kind::Function {
        return super::drift(call, was, now);
    }
    let (old, new) = (fitting(call, was), fitting(call, now));
    let is_among = |own: &Definition, of: &Found| {
        of.definition.each_overload().iter().any(|it| it.callables == own.callables)
    };
    let alone = |own: &Definition, of: &Found| Found { definition: own.clone(), ..of.clone() };
    let lost = Vec::from_iter(old.iter().filter(|own| !is_among(own, now)));
    let gained = Vec::from_iter(new.iter().filter(|own| !is_among(own, was)));
    match (&lost[..], &gained[..]) {
        ([], _) => Drift::None,
        ([lost], [gained]) => match super::drift(call, &alone(lost, was), &alone(gained, now)) {
            // The call may have meant another overload, or may reach another.
            Drift::Misbound(why) if old.len() > 1 || new.len() > 1 || now.definition.is_open => {
                Drift::Unknown(why)
            }
            drift => drift,
        },
        _ if new.is_empty() => {
            Drift::Unknown("only a base class or a generator can supply what it calls".to_owned())
        }
        _ => Drift::Unknown("its overloads changed".to_owned()),
    }
}

fn fitting<'f>(call: &Call, found: &'f Found) -> Vec<&'f Definition> {
    let fits = |own: &&Definition| {
        own.callables.iter().any(|it| Binding::new(call, it, found).fit(found).faults.is_empty())
    };
    found.definition.each_overload().iter().filter(fits).collect()
}
