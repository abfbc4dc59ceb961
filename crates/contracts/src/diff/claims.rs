//! The traits that a type derived or implemented, and no longer does.

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::model::{Claim, Definition, Kind, Reference, Root, own_name, words};
use sameworld_syntax::resolve::Found;

use super::definition::Harm;
use super::types::meaning::{Meanings, reference_at};
use super::types::text::{bracketed, without_lifetimes};
use super::{Change, ChangeKind, Difference, Versions, reachable};
use crate::implementers::is_claimed;
use crate::lineage;

/// A type may have these without a word, or through the other trait that stands beside one.
const IMPLIED: [(&str, &str); 9] = [
    ("Send", ""),
    ("Sync", ""),
    ("Unpin", ""),
    ("UnwindSafe", ""),
    ("RefUnwindSafe", ""),
    ("Into", "From"),
    ("TryInto", "TryFrom"),
    ("ToString", "Display"),
    ("IntoIterator", "Iterator"),
];

/// A claim as a place from which names are followed.
fn place(code: &Codebase, path: &str, claim: &Claim) -> Result<Found> {
    let scope = if let Root::Here(scope) = &claim.interface.root { scope.as_str() } else { "" };
    Ok(Found::new(path, &format!("{scope}::impl"), &code.module_or_empty(path)?, &Definition::default()))
}

/// The trait's arguments. A derive has none, and means `Self`.
fn arguments(claim: &Claim) -> String {
    let inside = claim.spelled.find('<').and_then(|start| bracketed(&claim.spelled[start..], '<'));
    inside.map(|(inside, _)| inside).filter(|inside| *inside != "Self").unwrap_or_default().to_owned()
}

fn key(claim: &Claim) -> (&str, bool, &str, bool) {
    (&claim.type_name, claim.is_borrowed, &claim.spelled, claim.is_for_tests)
}

fn title(claim: &Claim) -> String {
    let of = if claim.type_name.is_empty() { "T" } else { &claim.type_name };
    format!("impl {} for {}{of}", claim.spelled, if claim.is_borrowed { "&" } else { "" })
}

impl Versions<'_> {
    pub(super) fn compare_claims(&self, difference: &mut Difference) -> Result<()> {
        for claim in &self.before.claims {
            let kept =
                self.after.claims.iter().filter(|own| key(own) == key(claim) && own.of.root == claim.of.root);
            let (kind, harm) = match kept.collect::<Vec<_>>()[..] {
                [] if self.is_promised(claim)? => (ChangeKind::Removed, self.loss_harm(claim)?),
                [kept] => (ChangeKind::Changed, self.associated_harm(claim, kept)?),
                _ => continue,
            };
            if harm.is_some() {
                let change = self.change(&title(claim), kind, String::new());
                let after = (kind == ChangeKind::Changed).then(|| title(claim));
                difference.judge(Change { before: Some(title(claim)), after, ..change }, harm);
            }
        }
        Ok(())
    }

    /// Whether other crates could use it, and all that it names is still there.
    fn is_promised(&self, claim: &Claim) -> Result<bool> {
        let at = place(self.old, self.path, claim)?;
        let arguments = arguments(claim);
        let named = words(&arguments).map(|word| reference_at(&at, word));
        let mut is_about_the_tree = false;
        for reference in [claim.of.clone(), claim.interface.clone()].into_iter().chain(named) {
            let Some(found) = lineage::definition(self.old, self.path, &reference)? else { continue };
            let is_there =
                reachable(self.new, &found.path, &found.name)?.is_some_and(|now| now.definition.is_public);
            let own = &found.definition;
            if !own.is_public || !is_there || own.terms.demands.contains("doc(hidden)") {
                return Ok(false);
            }
            is_about_the_tree = true;
        }
        Ok(is_about_the_tree && !claim.is_for_tests && claim.interface.last_member() != Some("Drop"))
    }

    /// For a claim that this file no longer has in the same words.
    fn loss_harm(&self, claim: &Claim) -> Result<Option<Harm>> {
        let name = claim.interface.last_member().unwrap_or_default();
        let meanings = Meanings::new(self.new, self.language);
        let at = place(self.old, self.path, claim)?;
        let wanted = without_lifetimes(&meanings.spell(self.old, &at, &arguments(claim)), false);
        let of = match lineage::definition(self.old, self.path, &claim.of)? {
            Some(was) => {
                reachable(self.new, &was.path, &was.name)?.map(|now| self.unaliased(now)).transpose()?
            }
            None => None,
        };
        let type_name = of.as_ref().map_or(claim.type_name.as_str(), |own| own_name(&own.name));
        let is_about_it = |path: &str, other: &Reference, spelled: &str| -> Result<bool> {
            Ok(spelled == type_name
                && lineage::definition(self.new, path, other)?
                    .zip(of.as_ref())
                    .is_none_or(|(own, of)| own.is(of)))
        };
        let arguments_of = |path: &str, other: &Claim| -> Result<String> {
            let meant = meanings.spell(self.new, &place(self.new, path, other)?, &arguments(other));
            Ok(without_lifetimes(&meant, false))
        };
        let is_same = |path: &str, other: &Claim| {
            Ok(!other.is_for_tests
                && other.is_borrowed == claim.is_borrowed
                && is_about_it(path, &other.of, &other.type_name)?
                && arguments_of(path, other)? == wanted)
        };
        let is_wider = |path: &str, other: &Claim| {
            let is_generic = words(&arguments(other)).any(|word| word == "T1" || word == "T2");
            let is_new = !self.old.module_or_empty(path)?.claims.iter().any(|own| key(own) == key(other));
            let is_own = is_about_it(path, &other.of, &other.type_name)?;
            Ok(is_new && (other.type_name.is_empty() || (is_generic && is_own)))
        };
        let search = |name, is_wanted| is_claimed(self.new, self.path, type_name, name, is_wanted);
        let found = search(name, &is_same)?;
        if found == Some(true) {
            return Ok(None);
        }
        let is_alike = |_: &str, other: &Claim| {
            Ok(other.type_name == type_name
                || words(&other.spelled).any(|word| word == type_name || word == "Self"))
        };
        let is_implied = match IMPLIED.iter().find(|(own, _)| *own == name) {
            Some((_, other)) => other.is_empty() || search(other, &is_alike)? != Some(false),
            None => false,
        };
        // A derive from outside may implement any trait, but none of those that the language derives.
        let is_derived =
            of.as_ref().is_some_and(|own| own.definition.terms.is_expanded) && claim.members.is_some();
        let is_certain =
            found.is_some() && !is_implied && !is_derived && search(name, &is_wider)? == Some(false);
        meanings.check()?;
        Ok(Some(match is_certain {
            true => Harm::Breaks("it is gone".to_owned()),
            false => Harm::Unknown("it is gone, but a macro or another `impl` may take its place".to_owned()),
        }))
    }

    /// For a block that sets an associated type to another.
    fn associated_harm(&self, old: &Claim, new: &Claim) -> Result<Option<Harm>> {
        for (name, was) in old.members.iter().flatten().filter(|(_, own)| own.kind == Kind::Type) {
            let now = new.members.as_ref().and_then(|members| members.get(name)?.type_text.as_ref());
            let Some((was, now)) = was.type_text.as_ref().zip(now).filter(|(was, now)| was != now) else {
                continue;
            };
            let meanings = Meanings::new(self.new, self.language);
            let before = meanings.spell(self.old, &place(self.old, self.path, old)?, was);
            let after = meanings.spell(self.new, &place(self.new, self.path, new)?, now);
            meanings.check()?;
            if without_lifetimes(&before, true) != without_lifetimes(&after, true) && self.is_promised(old)? {
                return Ok(Some(Harm::Breaks(format!("its `{name}` was `{was}`, and is `{now}` now"))));
            }
        }
        Ok(None)
    }
}
