//! The uses that a change adds, and whether they still fit after a merge.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::languages;
use sameworld_syntax::model::{Definition, Form, Identity, Kind, Root, Use, own_name, split_member, words};
use sameworld_syntax::resolve::{Found, Lookup, Miss, Resolver, Target};

use crate::diff::definition::changed_mark;
use crate::diff::types::Types;
use crate::fit::{self, Drift, Fit, data};

/// A contract's name across a tree: `PATH#NAME`.
pub fn contract_id(path: &str, name: &str) -> String {
    format!("{path}#{}", name.trim_end_matches("::"))
}

/// One use in one file.
#[derive(Clone, Debug)]
pub struct Site {
    pub path: String,
    language: &'static dyn Language,
    used: Use,
}

/// A use that does not fit its contract.
#[derive(Clone, Debug)]
pub struct Breach {
    /// Where it stands in the merged tree.
    pub site: Site,
    pub contract_path: String,
    pub contract_name: String,
    pub fault: String,
    /// The contract's signature in the merged tree, if it is still there.
    pub signature: Option<String>,
}

#[derive(Debug)]
pub enum Standing {
    /// It fits, or it is no use of anything in this tree, or it did not survive the merge.
    Fine,
    /// The merge broke it.
    Broken(Breach),
    /// It does not fit on its own side either. Only history can tell whether it ever did.
    Suspect(Site),
    /// It uses a member of this name, of a value whose type the text does not give.
    Untraced(String),
    /// The way to what it uses is too long to follow.
    TooFar,
    NotEstablished(String),
}

/// Where to look for the change that made a use unfit.
#[derive(Default)]
pub struct Lead {
    /// The name that it ends at, or the one that is missing on its way.
    pub name: String,
    /// The file that defines that name or its owner.
    pub path: Option<String>,
}

enum Trace {
    Found(Box<Found>, Fit),
    /// It is absent or private, as `fault` says.
    Gone {
        path: String,
        name: String,
        fault: &'static str,
    },
    Unlocated {
        from: String,
        specifier: String,
    },
    Module(String),
    External,
    Unknown,
    TooFar,
    /// It leads into a file that did not parse.
    Unread(String),
}

const GONE: &str = "it is no longer there";
const PRIVATE: &str = "it is private now";

impl Site {
    pub fn line(&self) -> usize {
        self.used.line
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.used.line)
    }

    pub fn text(&self) -> &str {
        &self.used.text
    }

    /// The uses in `path` for which `is_wanted` holds.
    pub(crate) fn all_in(code: &Codebase, path: &str, is_wanted: impl Fn(&Use) -> bool) -> Result<Vec<Self>> {
        let Some((module, language)) = code.module(path)?.zip(languages::of(path)) else {
            return Ok(Vec::new());
        };
        let wanted = module.uses.iter().filter(|used| is_wanted(used));
        Ok(wanted.map(|used| Self { path: path.to_owned(), language, used: used.clone() }).collect())
    }

    /// The uses in `paths` of `new` that `old` does not have there.
    pub fn added(old: &Codebase, new: &Codebase, paths: &[String]) -> Result<Vec<Self>> {
        let mut sites = Vec::new();
        for (path, language) in paths.iter().filter_map(|path| Some((path, languages::of(path)?))) {
            let (before, after) = (old.module_or_empty(path)?, new.module_or_empty(path)?);
            let mut spare: BTreeMap<Identity, usize> = BTreeMap::new();
            before.uses.iter().for_each(|used| *spare.entry(used.identity()).or_default() += 1);
            for used in &after.uses {
                match spare.get_mut(&used.identity()) {
                    Some(left @ 1..) => *left -= 1,
                    _ => sites.push(Self { path: path.clone(), language, used: used.clone() }),
                }
            }
        }
        Ok(sites)
    }

    /// This use in `code`: in its own file or, if that is gone, in one of `elsewhere`.
    pub fn find_in(&self, code: &Codebase, elsewhere: &[String]) -> Result<Option<Self>> {
        for path in if code.has(&self.path) { std::slice::from_ref(&self.path) } else { elsewhere } {
            let module = code.module_or_empty(path)?;
            if let Some(used) = module.use_like(&self.used) {
                return Ok(Some(Self { path: path.clone(), used: used.clone(), ..*self }));
            }
        }
        Ok(None)
    }

    /// The ids of the contracts that it uses in `code`. A literal uses its type's fields too.
    pub fn contracts(&self, code: &Codebase) -> Result<BTreeSet<String>> {
        let Trace::Found(found, _) = self.trace(code)? else { return Ok(BTreeSet::new()) };
        let mut names = vec![found.name.clone()];
        if matches!(self.used.form, Form::Build { .. }) {
            names.extend(found.module.fields_of(&found.name).map(|(it, _)| format!("{}.{it}", found.name)));
        }
        Ok(names.iter().map(|name| contract_id(&found.path, name)).gather())
    }

    /// Whether it leads to something in `code`, and leaves no doubt that it fits.
    pub fn fits(&self, code: &Codebase) -> Result<bool> {
        Ok(match self.trace(code)? {
            Trace::Found(_, fit) => fit.faults.is_empty() && !fit.has_doubt,
            other => matches!(other, Trace::Module(_)),
        })
    }

    /// Why it plainly does not fit something in `code`, if it does not.
    pub fn fault(&self, code: &Codebase) -> Result<Option<String>> {
        Ok(match self.trace(code)? {
            Trace::Found(_, fit) => fit.faults.into_iter().next(),
            // A folder may only share its name with an installed package.
            Trace::Gone { path, name, .. } if code.has(&path) => {
                Some(format!("it cannot reach {}", contract_id(&path, &name)))
            }
            _ => None,
        })
    }

    pub fn lead(&self, code: &Codebase) -> Result<Lead> {
        Ok(match self.trace(code)? {
            Trace::Found(found, _) => Lead { name: own_name(&found.name).to_owned(), path: Some(found.path) },
            Trace::Gone { path, name, fault } => {
                let is_there = fault == PRIVATE
                    || split_member(&name).is_some()
                    || self.language.has(Feature::Exports)
                        && code.module(&path)?.is_some_and(|module| module.definitions.contains_key(&name));
                Lead { name: own_name(&name).to_owned(), path: is_there.then_some(path) }
            }
            Trace::Unlocated { specifier, .. } => {
                let is_ending = |word: &&str| {
                    languages::of(&format!(".{word}")).is_some() && self.language.has(Feature::PathImports)
                };
                let name = words(&specifier).filter(|word| !is_ending(word)).last().unwrap_or_default();
                Lead { name: name.to_owned(), path: None }
            }
            Trace::Module(_) | Trace::External | Trace::Unknown | Trace::TooFar | Trace::Unread(_) => {
                Lead::default()
            }
        })
    }

    /// Judges a use that was written in `home`. `elsewhere` are the files that the other side changed.
    pub fn judge(&self, home: &Codebase, merged: &Codebase, elsewhere: &[String]) -> Result<Standing> {
        let before = self.trace(home)?;
        if matches!(before, Trace::External) {
            return Ok(Standing::Fine);
        }
        let Some(site) = self.find_in(merged, elsewhere)? else { return Ok(Standing::Fine) };
        match before {
            Trace::Unknown => {
                let member = self.used.reference.last_member().filter(|_| self.is_of_a_value());
                Ok(member.map_or(Standing::Fine, |member| Standing::Untraced(member.to_owned())))
            }
            Trace::TooFar => Ok(Standing::TooFar),
            // The other side may have mended a part of it that its text leaves out.
            Trace::Found(..) if site.used.form != self.used.form && site.fits(merged)? => Ok(Standing::Fine),
            before => site.weigh(before, home, merged),
        }
    }

    /// Judges it as if it had been written in `earlier`, and stood unchanged in `later`.
    pub fn judge_between(&self, earlier: &Codebase, later: &Codebase) -> Result<Standing> {
        self.weigh(self.trace(earlier)?, earlier, later)
    }

    fn is_of_a_value(&self) -> bool {
        self.used.reference.root == Root::Unknown || self.used.reference.steps.len() > 1
    }

    fn weigh(&self, before: Trace, home: &Codebase, merged: &Codebase) -> Result<Standing> {
        let gone = |path: &str, name: &str, fault: &str| self.breach(path, name, fault, None);
        let untraceable = |was: &Found| {
            Standing::NotEstablished(format!("{} can no longer be traced", contract_id(&was.path, &was.name)))
        };
        Ok(match (before, self.trace(merged)?) {
            (Trace::Unread(why), _) | (_, Trace::Unread(why)) => {
                Standing::NotEstablished(format!("it leads to {why}"))
            }
            (Trace::Found(was, old), Trace::Found(now, new)) => self.weigh_versions((&was, old), (&now, new)),
            (Trace::Gone { .. } | Trace::Unlocated { .. }, Trace::Found(now, fit)) => {
                fit.faults.first().map_or(Standing::Fine, |fault| self.misfit(&now, fault))
            }
            // What one trait supplied may now come from a derive or from another.
            (Trace::Found(was, _), Trace::Unknown | Trace::TooFar)
                if was.definition.is_opaque && self.language.has(Feature::Traits) =>
            {
                Standing::Fine
            }
            (Trace::Found(was, _), Trace::Gone { path, name, fault }) => match fault {
                PRIVATE => gone(&path, &name, fault),
                _ if was.definition.is_opaque && self.language.has(Feature::Traits) => untraceable(&was),
                _ => gone(&was.path, &was.name, fault),
            },
            (Trace::Module(_), Trace::Gone { path, name, fault: PRIVATE }) => gone(&path, &name, PRIVATE),
            (Trace::Module(path), Trace::Gone { .. }) => gone(&path, "", GONE),
            // An import that was rewritten may well name a package that is installed.
            (before @ (Trace::Found(..) | Trace::Module(_)), Trace::Unlocated { from, specifier }) => {
                match (before, self.language.locate(home, &from, &specifier)?) {
                    (Trace::Found(was, _), Some(_)) => gone(&was.path, &was.name, GONE),
                    (_, Some(path)) => gone(&path, "", GONE),
                    (Trace::Found(was, _), None) => untraceable(&was),
                    _ => Standing::Fine,
                }
            }
            (Trace::Found(was, _), Trace::Unknown | Trace::TooFar | Trace::External) => untraceable(&was),
            (Trace::Gone { .. } | Trace::Unlocated { .. }, Trace::Gone { .. } | Trace::Unlocated { .. }) => {
                Standing::Suspect(self.clone())
            }
            _ => Standing::Fine,
        })
    }

    fn weigh_versions(&self, (was, old): (&Found, Fit), (now, new): (&Found, Fit)) -> Standing {
        let (before, after) = (&was.definition, &now.definition);
        // Without types the body has a say in what fits, but a changed body is no changed contract.
        let is_lax = now.language().has(Feature::Untyped);
        let is_same = is_lax && before.signature() == after.signature();
        let asks_no_more = is_lax
            && !before.callables.is_empty()
            && demanded(after) <= demanded(before)
            && before.is_async() == after.is_async();
        if let Some(fault) = new.faults.iter().find(|fault| !old.faults.contains(fault) && !asks_no_more) {
            return self.misfit(now, fault);
        }
        let is_unchanged = || before.signature() == after.signature() && before.listed == after.listed;
        if !new.faults.is_empty() || (old.has_doubt && new.has_doubt && is_unchanged()) {
            return Standing::Suspect(self.clone());
        }
        let types = Types::as_spelled(self.language);
        let drift = match &self.used.form {
            _ if is_same => return Standing::Fine,
            // It was written for the new form.
            _ if !old.faults.is_empty() || (old.has_doubt && !new.has_doubt) => return Standing::Fine,
            Form::Call(call) => fit::call_drift(call, was, now),
            Form::Build { fields, .. } => data::literal_drift(fields, was, now),
            Form::Match { .. } if new.has_doubt && before.listed != after.listed => {
                Drift::Unknown("the text does not show whether the `match` covers its variants".to_owned())
            }
            Form::Match { .. } => Drift::None,
            Form::Mention => {
                let is_field = |own: &Definition| own.kind == Kind::Field;
                let is_retyped = before.is_data() && after.is_data() && !types.keeps_type(before, after);
                let is_optional_now =
                    self.language.has(Feature::OptionalFields) && before.is_required && !after.is_required;
                return match is_retyped || is_optional_now || is_field(before) != is_field(after) {
                    true => unsettled(now, "the text does not show whether this use suits its new type"),
                    false => Standing::Fine,
                };
            }
        };
        match drift {
            Drift::Misbound(fault) => self.misfit(now, &fault),
            Drift::Unknown(why) => unsettled(now, &why),
            Drift::None => {
                changed_mark(before, after, types).map_or(Standing::Fine, |why| unsettled(now, &why))
            }
        }
    }

    fn misfit(&self, now: &Found, fault: &str) -> Standing {
        self.breach(&now.path, &now.name, fault, Some(now.definition.signature()))
    }

    fn breach(&self, path: &str, name: &str, fault: &str, signature: Option<String>) -> Standing {
        let (contract_path, contract_name, fault) = (path.to_owned(), name.to_owned(), fault.to_owned());
        Standing::Broken(Breach { site: self.clone(), contract_path, contract_name, fault, signature })
    }

    fn trace(&self, code: &Codebase) -> Result<Trace> {
        let resolver = Resolver::new(code, self.language);
        let traced = resolver.resolve(&self.path, &self.used.reference);
        traced.and_then(|target| self.fit(&resolver, target)).or_else(|miss| match miss {
            Miss::Absent { path, name } => Ok(Trace::Gone { path, name, fault: GONE }),
            Miss::Hidden { path, name } => Ok(Trace::Gone { path, name, fault: PRIVATE }),
            Miss::Unlocated { from, specifier } => Ok(Trace::Unlocated { from, specifier }),
            Miss::External => Ok(Trace::External),
            Miss::Unknown if resolver.has_given_up() => Ok(Trace::TooFar),
            Miss::Unknown => Ok(resolver.unread.take().map_or(Trace::Unknown, Trace::Unread)),
            Miss::Failed(error) => Err(error),
        })
    }

    fn fit(&self, resolver: &Resolver, target: Target) -> Lookup<Trace> {
        let (fit, found) = match (&self.used.form, target) {
            (Form::Call(call), target) => match (resolver.callable(target.clone()), target) {
                (Ok(found), _) => (fit::call(call, &found), found),
                // A variable that holds something unknown at least exists.
                (Err(Miss::Unknown | Miss::External), Target::Definition(found)) => {
                    let is_property =
                        found.definition.kind == Kind::Field && !found.definition.returned.is_empty();
                    (Fit { faults: Vec::new(), has_doubt: is_property }, found)
                }
                (Err(miss), _) => return Err(miss),
            },
            (Form::Build { fields, is_open }, Target::Instance { of, is_wrapped: false }) => {
                let mut fit = data::literal(fields, *is_open, &of);
                for (index, value) in fields.iter().enumerate() {
                    let Some((name, field)) = data::field_set(index, value, &of) else { continue };
                    if !resolver.sees_from(&self.path, &of.path, &field.visibility)? {
                        fit.faults.push(format!("the field `{name}` is private"));
                    }
                }
                (fit, of)
            }
            (Form::Match { variants, is_nested }, Target::Definition(variant)) => {
                let (owner, missing) = data::unmatched(variants, &variant).ok_or(Miss::External)?;
                let faults =
                    missing.iter().filter(|_| !is_nested).map(|name| format!("it has no arm for `{name}`"));
                (Fit { faults: faults.collect(), has_doubt: !missing.is_empty() }, owner)
            }
            (_, Target::Definition(found)) => (Fit::default(), found),
            (_, Target::Module { path, .. }) => return Ok(Trace::Module(path)),
            (_, Target::Instance { .. }) => return Err(Miss::Unknown),
        };
        Ok(Trace::Found(Box::new(found), fit))
    }
}

/// How many parameters have no default.
fn demanded(function: &Definition) -> usize {
    let parameters = function.callables.iter().flat_map(|callable| callable.positional());
    parameters.filter(|parameter| !parameter.is_optional).count()
}

fn unsettled(now: &Found, why: &str) -> Standing {
    Standing::NotEstablished(format!("{} changed, and {why}", contract_id(&now.path, &now.name)))
}
