//! The gaps of a type whose own and inherited members count: a class, or a type in Go.

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Feature;
use sameworld_syntax::languages::{self, is_constructor};
use sameworld_syntax::model::{Claim, Form, Kind, own_name};
use sameworld_syntax::resolve::Found;

use super::misfit::misfit;
use super::supply::{Supply, is_required, members, overloads};
use super::{Debtor, Gap};
use crate::lineage::{self, Parent};

/// What every object has, in one language or another.
const OF_EVERY_OBJECT: &str = "annotationType equals hashCode toString clone finalize Equals GetHashCode ToString valueOf \
    __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__ __repr__ __str__ __format__ __dir__ __getattribute__ \
    __setattr__ __delattr__ __reduce__ __reduce_ex__ __getstate__ __new__ __init_subclass__ __sizeof__";

fn is_universal(member: &Found) -> bool {
    is_constructor(&member.path, &member.name)
        || OF_EVERY_OBJECT.split(' ').any(|name| name == own_name(&member.name))
}

pub fn of_class(code: &Codebase, class: &Found) -> Result<Vec<Gap>> {
    let own = &class.definition;
    if own.is_interface || own.is_opaque {
        return Ok(Vec::new());
    }
    let ancestors = lineage::ancestors(code, class)?;
    let debtor = Debtor { path: &class.path, line: own.line, type_name: &class.name };
    let (mut lacking, mut gaps) = (Vec::new(), overrides_nothing(code, debtor, class, &ancestors)?);
    for interface in ancestors.iter().filter_map(|parent| parent.found.as_ref()) {
        let owed = owed(code, debtor, class, interface)?;
        lacking.extend(owed.lacking);
        gaps.extend(owed.misfits);
    }
    let is_abstract = own.terms.is_abstract
        || own.demands.contains("abstract")
        || members(class).any(|(_, member)| is_required(&member.definition));
    if !class.language().has(Feature::UnmarkedAbstractClasses) {
        gaps.extend(lacking.into_iter().filter(|_| !is_abstract));
    } else if !lacking.is_empty() && !is_abstract {
        let (is_built, is_extended) = usage(code, class)?;
        let name = own_name(&class.name).trim_start_matches('_');
        let is_named_abstract = ["Base", "Abstract", "Mixin", "ABC", "Interface"]
            .iter()
            .any(|word| name.starts_with(word) || name.ends_with(word));
        if is_built || !(is_extended || is_named_abstract) {
            gaps.extend(lacking.into_iter().map(|gap| Gap { may_be_abstract: !is_built, ..gap }));
        }
    }
    Ok(gaps)
}

pub fn of_claim(code: &Codebase, path: &str, claim: &Claim) -> Result<Vec<Gap>> {
    let interface = lineage::definition(code, path, &claim.interface)?;
    let Some(interface) = interface.filter(|own| own.definition.is_interface && !own.definition.is_opaque)
    else {
        return Ok(Vec::new());
    };
    let of = lineage::definition(code, path, &claim.of)?;
    let Some(of) = of.filter(|own| own.definition.kind == Kind::Type && !own.definition.is_interface) else {
        return Ok(Vec::new());
    };
    let debtor = Debtor { path, line: claim.line, type_name: &of.name };
    let owed = owed_by_value(code, debtor, &of, claim.is_borrowed, &interface)?;
    Ok([owed.lacking, owed.misfits].concat())
}

/// Whether a Go type, or a pointer to it, certainly has all the methods of an interface.
pub fn satisfies(code: &Codebase, of: &Found, is_pointer: bool, interface: &Found) -> Result<bool> {
    let debtor = Debtor { path: &of.path, line: of.definition.line, type_name: &of.name };
    let owed = owed_by_value(code, debtor, of, is_pointer, interface)?;
    Ok(owed.lacking.is_empty() && owed.misfits.is_empty() && !owed.is_uncertain)
}

#[derive(Default)]
struct Owed {
    lacking: Vec<Gap>,
    misfits: Vec<Gap>,
    /// The type's own members that fit.
    supplied: Vec<Found>,
    is_uncertain: bool,
}

fn owed_by_value(
    code: &Codebase,
    debtor: Debtor,
    of: &Found,
    is_pointer: bool,
    interface: &Found,
) -> Result<Owed> {
    let mut all = Owed::default();
    let embedded = lineage::ancestors(code, interface)?.into_iter().map(|parent| parent.found);
    for part in [Some(interface.clone())].into_iter().chain(embedded) {
        let Some(part) = part else {
            all.is_uncertain = true;
            continue;
        };
        let owed = owed(code, debtor, of, &part)?;
        for method in owed
            .supplied
            .iter()
            .filter(|it| !is_pointer && it.definition.demands.contains("pointer receiver"))
        {
            let name = own_name(&method.name);
            all.misfits.push(debtor.gap(&part, name, format!("only a pointer to it has `{name}`")));
        }
        all.lacking.extend(owed.lacking);
        all.misfits.extend(owed.misfits);
        all.is_uncertain |= owed.is_uncertain;
    }
    Ok(all)
}

/// What `of` owes for the members that `interface` itself requires.
fn owed(code: &Codebase, debtor: Debtor, of: &Found, interface: &Found) -> Result<Owed> {
    let mut owed = Owed::default();
    let is_owed =
        |own: &Found| is_required(&own.definition) || overloads(&own.definition, true).next().is_some();
    for (name, required) in
        members(interface).filter(|(_, own)| is_owed(own) && !own.definition.terms.is_conditional)
    {
        let supply = Supply::of(code, of, name)?;
        let Some(nearest) = supply.members.first() else {
            // Python's abstract methods hide those that every object has.
            let is_given = is_universal(&required) && !required.definition.terms.is_abstract;
            owed.is_uncertain |= supply.is_uncertain;
            owed.lacking.extend((!supply.is_uncertain && !is_given).then(|| debtor.lacks(interface, name)));
            continue;
        };
        let is_own = nearest.name == format!("{}.{name}", of.name);
        let line = if is_own && nearest.path == debtor.path { nearest.definition.line } else { debtor.line };
        // What an unknown base supplies may be one more overload.
        let may_overload = supply.is_uncertain && of.language().has(Feature::ExactTypes);
        for wanted in
            overloads(&required.definition, true).filter(|_| !may_overload && !is_universal(&required))
        {
            let fault = misfit(code, &required, wanted, &supply.members)?;
            // An abstract class may leave an overload to its subclasses.
            let is_overload =
                of.language().has(Feature::ExactTypes) && !of.language().has(Feature::StructuralTypes);
            let gaps = if is_overload { &mut owed.lacking } else { &mut owed.misfits };
            gaps.extend(fault.map(|fault| Debtor { line, ..debtor }.gap(interface, name, fault)));
        }
        owed.supplied.extend(is_own.then(|| nearest.clone()));
    }
    Ok(owed)
}

/// The members that are marked as overriding, and that no ancestor has.
fn overrides_nothing(
    code: &Codebase,
    debtor: Debtor,
    class: &Found,
    ancestors: &[Parent],
) -> Result<Vec<Gap>> {
    let is_known = |own: &&Found| {
        own.definition.kind == Kind::Type
            && !own.definition.is_open
            && !own.definition.is_opaque
            && !own.definition.is_partial
    };
    let known = ancestors.iter().map(|parent| parent.found.as_ref().filter(is_known));
    let Some(ancestors) = known.collect::<Option<Vec<&Found>>>().filter(|_| !class.definition.is_partial)
    else {
        return Ok(Vec::new());
    };
    let mut gaps = Vec::new();
    for (name, member) in
        members(class).filter(|(_, own)| own.definition.terms.is_override && !is_universal(own))
    {
        let named = ancestors
            .iter()
            .flat_map(|owner| members(owner).filter(|(own, _)| *own == name).map(move |it| (*owner, it.1)));
        let (mut blamed, mut fault) =
            (ancestors.first().copied(), Some(format!("its `{name}` overrides nothing")));
        for (owner, inherited) in named {
            let mut faults = Vec::new();
            for wanted in &inherited.definition.callables {
                faults.push(misfit(code, &inherited, wanted, std::slice::from_ref(&member))?);
            }
            let faults: Option<Vec<String>> = faults.into_iter().collect();
            (blamed, fault) = (Some(owner), faults.and_then(|all| all.into_iter().next()));
            if fault.is_none() {
                break;
            }
        }
        let at_member = Debtor { line: member.definition.line, ..debtor };
        gaps.extend(fault.map(|fault| at_member.gap(blamed.unwrap_or(class), name, fault)));
    }
    Ok(gaps)
}

/// Whether some code in the tree builds the class, and whether some extends it.
fn usage(code: &Codebase, class: &Found) -> Result<(bool, bool)> {
    let (name, mut is_built, mut is_extended) = (own_name(&class.name), false, false);
    let is_akin = |path: &&String| languages::of(path).is_some_and(|own| own.mixes_with(class.language()));
    for path in code.files.paths().filter(is_akin) {
        if !code.may_contain(path, name)? {
            continue;
        }
        let module = code.module_or_empty(path)?;
        let calls = module.uses.iter().filter(|used| matches!(used.form, Form::Call(_)));
        let bases = module.definitions.values().flat_map(|own| &own.bases).map(|base| (base, false));
        for (reference, is_call) in calls.map(|used| (&used.reference, true)).chain(bases) {
            if reference.last_member() == Some(name)
                && lineage::definition(code, path, reference)?.is_some_and(|found| found.is(class))
            {
                *if is_call { &mut is_built } else { &mut is_extended } = true;
            }
        }
    }
    Ok((is_built, is_extended))
}
