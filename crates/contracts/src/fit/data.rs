//! Whether a literal or a `match` fits a type.

use std::collections::BTreeSet;

use sameworld_base::collections::Gather;
use sameworld_syntax::model::{Argument, Definition, split_member};
use sameworld_syntax::resolve::Found;

use super::{Drift, Fit, type_fault};

/// The name and the definition of the field that the value at `index` sets.
pub fn field_set<'a>(index: usize, value: &'a Argument, of: &'a Found) -> Option<(&'a str, &'a Definition)> {
    let name = value.keyword.as_ref().or(of.definition.listed.get(index))?;
    Some((name, of.module.definitions.get(&format!("{}.{name}", of.name))?))
}

pub fn literal(values: &[Argument], is_open: bool, of: &Found) -> Fit {
    let own = &of.definition;
    let is_complete = !own.is_open && !own.is_opaque;
    let mut faults = Vec::new();
    let is_positional = values.iter().any(|value| value.keyword.is_none());
    if is_positional && is_complete && !own.is_interface && values.len() != own.listed.len() {
        faults.push(format!("it gives {} of {} fields by position", values.len(), own.listed.len()));
    }
    for (index, value) in values.iter().enumerate().filter(|_| !own.is_opaque) {
        faults.extend(match (field_set(index, value, of), &value.keyword) {
            (Some((name, field)), _) => {
                type_fault(value, &format!("`{name}`"), field.type_text.as_deref(), of.language())
            }
            (None, Some(name)) if is_complete && own.bases.is_empty() => {
                Some(format!("there is no field `{name}`"))
            }
            (None, _) => None,
        });
    }
    let given: BTreeSet<&str> = values.iter().filter_map(|value| value.keyword.as_deref()).gather();
    for (name, field) in of.module.fields_of(&of.name) {
        if field.is_required && !given.contains(name) && !is_open && !own.is_opaque {
            faults.push(format!("it leaves out the field `{name}`"));
        }
    }
    Fit { faults, has_doubt: false }
}

pub fn literal_drift(values: &[Argument], was: &Found, now: &Found) -> Drift {
    let mut drift = Drift::None;
    for (index, value) in values.iter().enumerate() {
        let Some((meant, old)) = field_set(index, value, was) else { continue };
        let Some((gets, new)) = field_set(index, value, now) else { continue };
        if meant != gets && now.definition.listed.iter().any(|name| name == meant) {
            return Drift::Misbound(format!("what it gives as `{meant}` now goes to `{gets}`"));
        }
        if !super::still_suits(value, old.type_text.as_deref(), new.type_text.as_deref(), now.language()) {
            drift = Drift::Unknown(format!("the type of `{gets}` changed"));
        }
    }
    drift
}

/// The enum of `variant`, and those of its variants that no arm names.
pub fn unmatched(arms: &[String], variant: &Found) -> Option<(Found, Vec<String>)> {
    let (name, own) = split_member(&variant.name)?;
    let owner = variant.module.definitions.get(name).filter(|owner| !owner.is_opaque)?;
    let is_variant = owner.listed.iter().any(|listed| listed == own);
    let arms = arms.iter().gather::<BTreeSet<_>>();
    let missing = owner.listed.iter().filter(|listed| !arms.contains(listed)).cloned().collect();
    is_variant
        .then(|| (Found { name: name.to_owned(), definition: owner.clone(), ..variant.clone() }, missing))
}
