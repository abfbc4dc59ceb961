//! The uses that a change adds, and whether they still fit after a merge.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::Result;

use crate::codebase::Codebase;
use crate::fit::{self, Drift};
use crate::model::{Definition, Form, Language, Reference, Root, Use};
use crate::resolve::{Found, Miss, Resolver, Target};

/// A contract's name across a tree: `PATH#NAME`.
pub fn contract_id(path: &str, name: &str) -> String {
    format!("{path}#{}", name.trim_end_matches("::"))
}

/// One use in one file.
#[derive(Clone, Debug)]
pub struct Site {
    pub path: String,
    language: Language,
    used: Use,
}

/// Recognises a use in another version of its file, whatever its line.
type Identity<'a> = (&'a str, &'a str, &'a Reference);

fn identity(used: &Use) -> Identity<'_> {
    (&used.within, &used.text, &used.reference)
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
    Suspect(Breach),
    NotEstablished(String),
}

enum Trace {
    Found(Found, Vec<String>),
    Absent { path: String, name: String },
    Module(String),
    External,
    Unknown,
}

impl Site {
    pub fn line(&self) -> usize {
        self.used.line
    }

    pub fn text(&self) -> &str {
        &self.used.text
    }

    /// The method's name, for a call on a value whose type the text does not give.
    pub fn untraced_method(&self) -> Option<&str> {
        self.used.reference.last_member().filter(|_| self.used.reference.root == Root::Unknown)
    }

    /// The uses in `paths` of `new` that `old` does not have there.
    pub fn added(old: &Codebase, new: &Codebase, paths: &[String]) -> Result<Vec<Self>> {
        let mut sites = Vec::new();
        for (path, language) in paths.iter().filter_map(|path| Some((path, Language::of(path)?))) {
            let (before, after) =
                (old.module(path)?.unwrap_or_default(), new.module(path)?.unwrap_or_default());
            let mut spare: BTreeMap<Identity, usize> = BTreeMap::new();
            before.uses.iter().for_each(|used| *spare.entry(identity(used)).or_default() += 1);
            for used in &after.uses {
                match spare.get_mut(&identity(used)) {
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
            let module = code.module(path)?.unwrap_or_default();
            let same = module.uses.iter().filter(|used| identity(used) == identity(&self.used));
            if let Some(used) = same.min_by_key(|used| used.line.abs_diff(self.used.line)) {
                return Ok(Some(Self { path: path.clone(), used: used.clone(), ..*self }));
            }
        }
        Ok(None)
    }

    /// The ids of the contracts that it uses in `code`. A literal uses its type's fields too.
    pub fn contracts(&self, code: &Codebase) -> Result<BTreeSet<String>> {
        let Trace::Found(found, _) = self.trace(code)? else { return Ok(BTreeSet::new()) };
        let is_literal = matches!(self.used.form, Form::Build { .. });
        let fields = found
            .module
            .fields_of(&found.name)
            .filter(|_| is_literal)
            .map(|(field, _)| format!("{}.{field}", found.name));
        Ok(fields.chain([found.name.clone()]).map(|name| contract_id(&found.path, &name)).collect())
    }

    pub fn fits(&self, code: &Codebase) -> Result<bool> {
        Ok(matches!(self.trace(code)?, Trace::Found(_, faults) if faults.is_empty()))
    }

    /// Judges a use that was written in `home`. `elsewhere` are the files that the other side changed.
    pub fn judge(&self, home: &Codebase, merged: &Codebase, elsewhere: &[String]) -> Result<Standing> {
        let before = self.trace(home)?;
        if matches!(before, Trace::External | Trace::Unknown) {
            return Ok(Standing::Fine);
        }
        let Some(site) = self.find_in(merged, elsewhere)? else { return Ok(Standing::Fine) };
        let breach = |path: &str, name: &str, fault: &str, now: Option<&Definition>| Breach {
            site: site.clone(),
            contract_path: path.to_owned(),
            contract_name: name.to_owned(),
            fault: fault.to_owned(),
            signature: now.map(Definition::signature),
        };
        const GONE: &str = "it is no longer there";
        Ok(match (before, site.trace(merged)?) {
            (Trace::Found(was, old_faults), Trace::Found(now, faults)) => {
                let misfit = |fault: &String| breach(&now.path, &now.name, fault, Some(&now.definition));
                match (
                    faults.iter().find(|fault| !old_faults.contains(fault)),
                    faults.first(),
                    &site.used.form,
                ) {
                    (Some(new), ..) => Standing::Broken(misfit(new)),
                    (None, Some(old), _) => Standing::Suspect(misfit(old)),
                    (None, None, Form::Call(call)) if old_faults.is_empty() => {
                        match fit::drift(call, &was, &now) {
                            Drift::Misbound(fault) => Standing::Broken(misfit(&fault)),
                            Drift::Unknown(why) => Standing::NotEstablished(format!(
                                "{} changed, and {why}",
                                contract_id(&now.path, &now.name)
                            )),
                            Drift::None => Standing::Fine,
                        }
                    }
                    _ => Standing::Fine,
                }
            }
            (Trace::Absent { .. }, Trace::Found(now, faults)) => {
                faults.first().map_or(Standing::Fine, |fault| {
                    Standing::Broken(breach(&now.path, &now.name, fault, Some(&now.definition)))
                })
            }
            // What a trait or a decorator supplied may now come from a derive or a base.
            (Trace::Found(was, _), _) if was.definition.is_opaque && self.language == Language::Rust => {
                Standing::Fine
            }
            (Trace::Found(was, _), Trace::Absent { .. }) => {
                Standing::Broken(breach(&was.path, &was.name, GONE, None))
            }
            (Trace::Found(was, _), Trace::External) if !merged.has(&was.path) => {
                Standing::Broken(breach(&was.path, &was.name, GONE, None))
            }
            (Trace::Module(path), Trace::Absent { .. } | Trace::External)
                if home.has(&path) && !merged.has(&path) =>
            {
                Standing::Broken(breach(&path, "", GONE, None))
            }
            (Trace::Found(was, _), Trace::Unknown | Trace::External) => Standing::NotEstablished(format!(
                "{} can no longer be traced",
                contract_id(&was.path, &was.name)
            )),
            // A name that its own file does not define is most often one that the language does.
            (Trace::Absent { .. }, Trace::Absent { path, name }) if path != site.path => {
                Standing::Suspect(breach(&path, &name, GONE, None))
            }
            _ => Standing::Fine,
        })
    }

    fn trace(&self, code: &Codebase) -> Result<Trace> {
        let resolver = Resolver::new(code, self.language);
        let traced = resolver.resolve(&self.path, &self.used.reference).and_then(|target| {
            Ok(match (&self.used.form, target) {
                (Form::Call(call), target) => match (resolver.callable(target.clone()), target) {
                    (Ok(found), _) => {
                        Trace::Found(found.clone(), fit::call_faults(call, &found, self.language))
                    }
                    // A variable that holds something unknown at least exists.
                    (Err(Miss::Unknown | Miss::External), Target::Definition(found)) => {
                        Trace::Found(found, Vec::new())
                    }
                    (Err(miss), _) => return Err(miss),
                },
                (Form::Build { fields, is_open }, Target::Instance { of, is_wrapped: false }) => {
                    Trace::Found(of.clone(), fit::literal_faults(fields, *is_open, &of))
                }
                (_, Target::Definition(found)) => Trace::Found(found, Vec::new()),
                (_, Target::Module { path, .. }) => Trace::Module(path),
                (_, Target::Instance { .. }) => Trace::Unknown,
            })
        });
        traced.or_else(|miss| match miss {
            Miss::Absent { path, name } => Ok(Trace::Absent { path, name }),
            Miss::External => Ok(Trace::External),
            Miss::Unknown => Ok(Trace::Unknown),
            Miss::Failed(error) => Err(error),
        })
    }
}
