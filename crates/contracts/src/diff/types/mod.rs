//! Whether one type serves for another, as far as their spelling and the tree's definitions show.

mod exact;
mod loose;
pub mod meaning;
pub mod text;

use loose::Containment;
use meaning::{Meanings, usual_annotation};
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::model::{Callable, Definition, Kind, words};
use sameworld_syntax::resolve::Found;

/// Compares the types in two versions of a definition.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub language: &'a dyn Language,
    names: Option<Names<'a>>,
}

/// Where the names in the old and the new version lead.
#[derive(Clone, Copy)]
struct Names<'a> {
    meanings: &'a Meanings<'a>,
    versions: [(&'a Codebase, &'a Found); 2],
}

impl<'a> Types<'a> {
    /// It follows no name.
    pub fn as_spelled(language: &'a dyn Language) -> Self {
        Self { language, names: None }
    }

    pub fn new(meanings: &'a Meanings<'a>, versions: [(&'a Codebase, &'a Found); 2]) -> Self {
        Self { language: versions[1].1.language(), names: Some(Names { meanings, versions }) }
    }

    /// The old and the new type by what they mean.
    fn meant(&self, texts: [&str; 2]) -> [String; 2] {
        [0, 1].map(|side| match self.names {
            Some(Names { meanings, versions }) => {
                meanings.spell(versions[side].0, versions[side].1, texts[side])
            }
            None if self.language.has(Feature::QuotedTypes) => {
                let bare = texts[side].replace("typing.", "");
                text::with_words(&bare, &|word| Some(usual_annotation(word).to_owned()))
            }
            None => texts[side].to_owned(),
        })
    }

    pub fn are_same(&self, old: &str, new: &str) -> bool {
        old == new || {
            let [old, new] = self.meant([old, new]);
            exact::is_same(&old, &new)
        }
    }

    /// Whether both are types that TypeScript computes from others.
    pub fn are_computed(&self, old: Option<&str>, new: Option<&str>) -> bool {
        let computes =
            |text: &String| words(text).any(|word| ["extends", "keyof", "typeof", "in"].contains(&word));
        let texts = old.zip(new).filter(|_| self.language.has(Feature::OptionalFields));
        texts.is_some_and(|texts| self.meant(texts.into()).iter().all(computes))
    }

    /// Whether a place of the type `new` holds whatever one of `old` did.
    pub fn takes(&self, old: Option<&str>, new: Option<&str>) -> bool {
        self.serves(old, new, true)
    }

    /// Whether a result of the type `new` gives whatever one of `old` did.
    pub fn gives(&self, old: Option<&str>, new: Option<&str>) -> bool {
        self.serves(old, new, false)
    }

    /// Whether a parameter of `function` takes whatever it did. An argument may be converted on its way.
    pub fn accepts(&self, function: &Definition, old: Option<&str>, new: Option<&str>) -> bool {
        // Those who implement a method must spell its parameters alike.
        let may_widen = self.language.has(Feature::ExactTypes) && !function.is_required;
        self.takes(old, new)
            || old.zip(new).zip(self.names.filter(|_| may_widen)).is_some_and(|((old, new), names)| {
                let [old, new] = self.meant([old, new]);
                exact::widens(&old, &new, names.meanings)
            })
    }

    pub fn returns_as_before(&self, old: &Callable, new: &Callable) -> bool {
        let returned =
            |callable: &Callable| Some(callable.returns.join(", ")).filter(|text| !text.is_empty());
        matches!(returned(old).as_deref(), Some("None" | "void"))
            || self.gives(returned(old).as_deref(), returned(new).as_deref())
    }

    /// A field or a value is both written and read.
    pub fn keeps_type(&self, old: &Definition, new: &Definition) -> bool {
        let (was, now) = (old.type_text.as_deref(), new.type_text.as_deref());
        // In the type of a constant, `'static` goes without saying.
        let bare = |own: &Definition| own.type_text.as_deref().map(|it| text::without_lifetimes(it, false));
        (old.kind == Kind::Value && bare(old) == bare(new))
            || (self.takes(was, now) && (old.kind == Kind::Type || self.gives(was, now)))
    }

    /// Whether the constraint `new`, spelled `T: A|B`, allows whatever `old` did.
    pub fn loosens(&self, old: &str, new: &str) -> bool {
        old.split_once(": ").zip(new.split_once(": ")).is_some_and(|((was, narrow), (now, wide))| {
            let [narrow, wide] = self.meant([narrow, wide]);
            self.are_same(was, now) && self.containment(true).holds(&wide, &narrow)
        })
    }

    fn containment(&self, is_input: bool) -> Containment<'a> {
        Containment::new(self.names.map(|names| names.meanings), is_input)
    }

    fn serves(&self, old: Option<&str>, new: Option<&str>, is_input: bool) -> bool {
        let is_exact = self.language.has(Feature::ExactTypes);
        let Some(texts) = old.zip(new).filter(|_| old != new) else { return old == new || !is_exact };
        let [old, new] = self.meant(texts.into());
        match is_input {
            _ if is_exact => exact::is_same(&old, &new) || (!is_input && exact::outlives(&old, &new)),
            true => self.containment(is_input).holds(&new, &old),
            false => self.containment(is_input).holds(&old, &new),
        }
    }
}

/// A shared borrow asks less of a caller than any other receiver.
pub fn keeps_receiver(old: &Callable, new: &Callable) -> bool {
    old.receiver == new.receiver || (old.receiver.is_some() && new.receiver.as_deref() == Some("&self"))
}
