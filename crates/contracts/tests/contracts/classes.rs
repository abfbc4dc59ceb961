//! What the tests of Java and C# share.

use sameworld_contracts::at_risk;
use sameworld_contracts::implementers::gaps;
use sameworld_contracts::users::{Site, Standing};
use sameworld_syntax::codebase::Codebase;

use crate::code;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A tree in which one side turns `from` into `to` everywhere, and the other puts a text in the place of a mark.
pub struct Project<'a>(pub Files<'a>);

/// A change, a mark, a new use that the change breaks, and one that it leaves alone.
pub type Break<'a> = (&'a str, &'a str, &'a str, &'a str, &'a str);

impl Project<'_> {
    /// A file that the edits leave with `DELETED` in it is gone.
    pub fn with(&self, edits: &[(&str, &str)]) -> Codebase {
        for (from, _) in edits {
            assert!(self.0.iter().any(|(_, text)| text.contains(from)), "{from}");
        }
        let edited =
            |text: &str| edits.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        let texts = Vec::from_iter(self.0.iter().map(|(path, text)| (*path, edited(text))));
        let kept = texts.iter().filter(|(_, text)| !text.contains("DELETED"));
        let tree = code(&Vec::from_iter(kept.map(|(path, text)| (*path, text.as_str()))));
        for path in self.paths() {
            assert_eq!(tree.module_or_empty(&path).unwrap().problem, None, "{edits:?}");
        }
        tree
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.iter().map(|(path, _)| path.to_string()).collect()
    }

    /// `broken`, `unknown` or `fine`. The use must be sound on its own side.
    pub fn merge(&self, change: (&str, &str), added: (&str, &str)) -> &'static str {
        let (base, home, merged) = (self.with(&[]), self.with(&[added]), self.with(&[change, added]));
        let sites = Site::added(&base, &home, &self.paths()).unwrap();
        let standing = |site: &Site| match site.judge(&home, &merged, &[]).unwrap() {
            _ if site.fault(&home).unwrap().is_some() => "unsound",
            Standing::Broken(_) => "broken",
            Standing::NotEstablished(_) => "unknown",
            _ => "fine",
        };
        let found = Vec::from_iter(sites.iter().map(standing));
        ["unsound", "broken", "unknown"].into_iter().find(|word| found.contains(word)).unwrap_or("fine")
    }

    #[track_caller]
    pub fn judges(&self, cases: &[(&str, &str, &str, &str, &str)]) {
        let wrong = cases.iter().filter_map(|&(from, to, mark, used, expected)| {
            let found = self.merge((from, to), (mark, used));
            (found != expected).then(|| format!("{from} => {to} with {used}: {found}, not {expected}\n"))
        });
        let wrong = String::from_iter(wrong);
        assert!(wrong.is_empty(), "{wrong}");
    }

    #[track_caller]
    pub fn refuses(&self, breaks: &[Break]) {
        let both = |&(from, to, mark, broken, twin)| {
            [(from, to, mark, broken, "broken"), (from, to, mark, twin, "fine")]
        };
        self.judges(&Vec::from_iter(breaks.iter().flat_map(both)));
    }

    /// The uses that do not fit, and the gaps of the classes.
    pub fn faults(&self, edits: &[(&str, &str)]) -> Vec<String> {
        let tree = self.with(edits);
        let sites = Site::added(&code(&[]), &tree, &self.paths()).unwrap();
        let unfit =
            sites.iter().filter_map(|site| Some(format!("{}: {}", site.text(), site.fault(&tree).unwrap()?)));
        unfit
            .chain(self.paths().iter().flat_map(|path| gaps(&tree, path).unwrap()).map(|gap| gap.fault))
            .collect()
    }

    /// The existing uses that a change breaks, and the files that were parsed to find them.
    pub fn existing(&self, added: (&str, &str), change: (&str, &str)) -> (usize, Vec<String>) {
        let (old, new) = (self.with(&[added]), self.with(&[added, change]));
        let old = old.with_file_of(&old, "");
        let changed =
            self.0.iter().filter(|(_, text)| text.contains(change.0)).map(|(path, _)| path.to_string());
        let sites = at_risk::uses(&old, &new, &Vec::from_iter(changed)).unwrap().sites;
        let is_broken = |site: &&Site| matches!(site.judge(&old, &new, &[]).unwrap(), Standing::Broken(_));
        (sites.iter().filter(is_broken).count(), old.parsed())
    }
}
