//! What Minitest and RSpec make of a file. All files run in one process, where any can reopen any class.

use crate::tree::Node;
use sameworld_base::Result;

use super::vocabulary::CONSTANTS;
use super::{CLASS, Ruby, holds_cases, is_constant, is_test, outline};
use crate::extract;
use crate::files::Files;
use crate::model::{Definition, Kind, Module, split_member, words};
use crate::suite::outline::{Block, Item, Reach, is_among};
use crate::suite::{Newcomer, Place, TestRules};

const FAMILY: &str = "ruby";

impl TestRules for Ruby {
    fn outline(&self, text: &str, root: Node) -> Block {
        outline::outline(text, root)
    }

    fn sharer(&self, place: &Place, _old: &Block, _item: &Item, name: &str) -> Result<Option<String>> {
        let word = words(name).next().unwrap_or_default();
        if let Some((_, path)) = redefinition(place, |key| words(key).any(|it| it == word))? {
            return Ok(Some(path));
        }
        // Helpers are inherited, mixed in or shared, so their names reach from file to file.
        let is_related = |path: &str| is_test(path) && !(holds_cases(path) && holds_cases(place.path));
        let is_helper = !is_constant(name) && !name.starts_with("test_");
        let may_matter = |path: &str, text: &str| {
            holds_cases(path)
                || ["def ", "def self.", ":"].iter().any(|it| text.contains(&format!("{it}{name}")))
        };
        place.mention(word, &|path| is_helper && is_related(path), &may_matter)
    }

    fn is_settings(&self, path: &str) -> bool {
        is_among(
            ".rspec .rspec-local .simplecov Rakefile Gemfile",
            path.rsplit('/').next().unwrap_or_default(),
        )
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        if self.is_settings(place.path) {
            return Ok(place.as_settings(place.folder(), FAMILY));
        }
        if !place.path.ends_with(".rb")
            || !is_test(place.path)
            || place.protected_in("", FAMILY).next().is_none()
        {
            return Ok(Newcomer::Apart);
        }
        // The runners put their folder on the path that `require` searches.
        let mut rivals = ["test/", "spec/"].into_iter().map(|root| place.path.replacen(root, "lib/", 1));
        if let Some(path) = rivals.find(|path| path != place.path && place.before.has(path)) {
            return Ok(Newcomer::Above(format!("it can be required in place of {path}")));
        }
        Ok(match redefinition(place, |_| true)? {
            Some((name, path)) => Newcomer::Above(format!("it changes `{name}`, which {path} defines")),
            None => Newcomer::Beside(Reach::OtherFiles),
        })
    }
}

/// A name that the file newly defines or adds to, with the other file or the library that has it already.
fn redefinition(place: &Place, is_wanted: impl Fn(&str) -> bool) -> Result<Option<(String, String)>> {
    let module = |files: &dyn Files| -> Result<Module> {
        Ok(extract::module(&Ruby, &files.read(place.path)?.unwrap_or_default()))
    };
    let (old, new) = (module(place.before)?, module(place.after)?);
    let is_news = |key: &str| !old.definitions.contains_key(key) && is_wanted(key);
    for (key, own) in new.definitions.iter().filter(|(key, _)| is_news(key)) {
        let is_member = split_member(key).is_some_and(|(owner, _)| !old.definitions.contains_key(owner));
        // A member of a new opening is judged with that, and a mere namespace changes nothing.
        if (own.kind != Kind::Type && is_member) || (own.kind == Kind::Type && !has_content(&new, key, own)) {
            continue;
        }
        if own.kind == Kind::Type
            && words(key).next().is_some_and(|top| is_among(CONSTANTS, top))
            && !inherits(own)
        {
            return Ok(Some((key.clone(), "a library".to_owned())));
        }
        let defines = |_: &str, text: &str| {
            let other = words(key).all(|word| text.contains(word)).then(|| extract::module(&Ruby, text));
            other.is_some_and(|other| other.problem.is_some() || other.definitions.contains_key(key))
        };
        if let Some(path) = place.mention(words(key).last().unwrap_or_default(), &|_| true, &defines)? {
            return Ok(Some((key.clone(), path)));
        }
    }
    Ok(None)
}

fn inherits(own: &Definition) -> bool {
    own.promises.contains(CLASS)
        && own.bases.iter().any(|base| base.last_member().is_some_and(|it| it.contains("Test")))
}

/// Whether the opening of a type does more than hold other types.
fn has_content(module: &Module, name: &str, own: &Definition) -> bool {
    let is_member = |(key, member): (&String, &Definition)| {
        member.kind != Kind::Type && split_member(key).is_some_and(|(owner, _)| owner == name)
    };
    own.is_open || !own.bases.is_empty() || module.definitions.iter().any(is_member)
}
