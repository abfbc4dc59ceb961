//! Tells a change that only adds tests from one that could change or switch off an existing test.

mod compare;
pub(crate) mod outline;

use sameworld_base::Result;
use sameworld_base::text::strip_bom;

use crate::extract::parse;
use crate::files::Files;
use crate::language::Language;
use crate::languages;
use crate::packages::folder_of;
use crate::tree::Node;
use outline::{Block, Item, Reach, is_among, words};

/// Source files in such a folder are read by tests, so even a comment in one counts.
const DATA_FOLDERS: &str = "testdata test-data test_data data fixture fixtures __fixtures__ golden goldens snapshots \
    __snapshots__ expected baselines __mocks__";

/// How the test runners of a language find, set up and skip tests.
pub trait TestRules {
    fn outline(&self, text: &str, root: Node) -> Block;

    /// Another file, or a class, for which `name` would get a new meaning, when `item` binds it in the block `old`.
    fn sharer(&self, _place: &Place, _old: &Block, _item: &Item, _name: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether a runner takes settings from a file with this path, for all the tests below it.
    fn is_settings(&self, path: &str) -> bool;

    /// What a new file, of any kind, is to the existing tests of this language.
    fn newcomer(&self, place: &Place) -> Result<Newcomer>;
}

pub enum Newcomer {
    Apart,
    /// It runs beside them, and effects of this reach get to them.
    Beside(Reach),
    /// It bears on them whatever it holds, for this reason.
    Above(String),
}

/// A changed file among the others.
pub struct Place<'a> {
    pub path: &'a str,
    pub before: &'a dyn Files,
    pub after: &'a dyn Files,
    pub is_protected: &'a dyn Fn(&str) -> bool,
}

impl Place<'_> {
    /// Why the file's change from `old` to `new` could change or switch off an existing test.
    pub fn objection_to_edit(&self, old: &str, new: &str) -> Result<Option<String>> {
        let Some((language, rules)) = self.rules() else {
            return Ok(Some("tests are not told apart in this kind of file".to_owned()));
        };
        // A package may be named `data`, and have tests.
        let is_test = self.name().split(['_', '.']).any(|word| is_among("test spec conftest", word));
        let is_data = |folder: &&str| is_among(DATA_FOLDERS, folder) && !(is_test && *folder == "data");
        if let Some(folder) = self.folder().split('/').find(is_data) {
            return Ok(Some(format!("a file under {folder}/ counts as the tests' data")));
        }
        match [old, new].map(|text| outline_of(language, rules, text)) {
            [Ok(old), Ok(new)] => compare::objection(rules, self, [&old, &new], Reach::Block),
            [_, Err(problem)] => Ok(Some(problem)),
            [Err(problem), _] => Ok(Some(format!("before the change, {problem}"))),
        }
    }

    /// The same for a file that is new.
    pub fn objection_to_file(&self) -> Result<Option<String>> {
        for family in languages::families() {
            match (family.test_rules().map(|rules| rules.newcomer(self)).transpose()?, self.rules()) {
                (Some(Newcomer::Above(why)), _) => return Ok(Some(why)),
                (Some(Newcomer::Beside(least)), Some((language, rules))) => {
                    let Some(text) = self.after.read(self.path)? else {
                        return Ok(Some("it is a link".to_owned()));
                    };
                    return match outline_of(language, rules, &text) {
                        Ok(new) => compare::objection(rules, self, [&Block::default(), &new], least),
                        Err(problem) => Ok(Some(problem)),
                    };
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Whether protected tests of this file's own language lie in or below its folder.
    pub fn is_above_tests(&self) -> bool {
        self.rules().is_some_and(|(language, _)| {
            self.protected_in(self.folder(), language.spec().family).next().is_some()
        })
    }

    fn rules(&self) -> Option<(&'static dyn Language, &'static dyn TestRules)> {
        languages::of(self.path).and_then(|language| Some((language, language.test_rules()?)))
    }

    /// With its slash, or empty.
    pub(crate) fn folder(&self) -> &str {
        &self.path[..self.path.len() - self.name().len()]
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The existing protected files of the language `family` in and below `folder`.
    pub(crate) fn protected_in<'p>(
        &'p self,
        folder: &'p str,
        family: &'p str,
    ) -> impl Iterator<Item = &'p String> {
        let inside = self.before.paths_from(folder).take_while(move |path| path.starts_with(folder));
        inside.filter(move |path| {
            languages::of(path).is_some_and(|it| it.spec().family == family) && (self.is_protected)(path)
        })
    }

    pub(crate) fn is_beside(&self, path: &str) -> bool {
        folder_of(path) == folder_of(self.path)
    }

    /// Another existing file of this language that `is_near`, has the word `name`, and `fits` by its path and text.
    pub(crate) fn mention(
        &self,
        name: &str,
        is_near: &dyn Fn(&str) -> bool,
        fits: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Option<String>> {
        let mixes = |path: &str| {
            languages::of(path).zip(languages::of(self.path)).is_some_and(|(a, b)| a.mixes_with(b))
        };
        for path in self.before.paths().filter(|path| *path != self.path && mixes(path) && is_near(path)) {
            let text = self.before.read(path)?.unwrap_or_default();
            if text.contains(name) && words(&text).any(|word| word == name) && fits(path, &text) {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// For a file that sets up the runner for the tests of `family` in and below `folder`.
    pub(crate) fn as_settings(&self, folder: &str, family: &str) -> Newcomer {
        match self.protected_in(folder, family).next() {
            Some(path) => Newcomer::Above(format!("it can change how {path} is run")),
            None => Newcomer::Apart,
        }
    }
}

/// Such a file reaches the tests below it, whether or not it is protected itself.
pub fn is_settings(path: &str) -> bool {
    languages::families()
        .into_iter()
        .any(|family| family.test_rules().is_some_and(|rules| rules.is_settings(path)))
}

fn outline_of(
    language: &dyn Language,
    rules: &dyn TestRules,
    text: &str,
) -> std::result::Result<Block, String> {
    let text = strip_bom(text);
    // It ends a comment for some compilers, and not for the parser.
    if let Some(index) = text.lines().position(|line| line.contains('\r')) {
        return Err(format!("line {} has a stray carriage return", index + 1));
    }
    let tree = parse(language, text).map_err(|why| why.to_string())?;
    Ok(tree.with_stack(|| rules.outline(text, tree.root_node())))
}
