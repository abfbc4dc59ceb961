//! The faults that show in one file alone: it does not parse, repeats a name, or has one that it must use.

use std::collections::BTreeMap;

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::declared::{Declared, repeats};
use sameworld_syntax::language::Language;
use sameworld_syntax::tree::Unparsed;
use sameworld_syntax::{extract, languages};

use crate::data::Format;
use crate::{Cause, Flaw, Flaws, Merge, Place, is_new};

/// What a file that parses has wrong.
#[derive(Default)]
pub struct Faults {
    pub repeats: Vec<[Declared; 2]>,
    pub unused: Vec<Declared>,
}

/// Why a text was not read.
pub enum Unread {
    Invalid {
        line: usize,
        why: String,
    },
    /// It may well be valid.
    Limit(String),
}

#[derive(Clone, Copy)]
enum Reader {
    Source(&'static dyn Language),
    Data(Format),
}

impl Reader {
    /// The strictest comes first.
    fn all_for(path: &str) -> Vec<Self> {
        let data = Format::all_for(path).iter().map(|format| Self::Data(*format));
        languages::of(path).map(Self::Source).into_iter().chain(data).collect()
    }

    fn read(self, text: &str) -> std::result::Result<Faults, Unread> {
        match self {
            Self::Data(format) => Ok(Faults { repeats: format.repeated_keys(text)?, unused: Vec::new() }),
            Self::Source(language) => {
                let tree = extract::parse(language, text).map_err(|why| match why {
                    Unparsed::Line(line) => Unread::Invalid { line, why: "its syntax is wrong".to_owned() },
                    limit => Unread::Limit(limit.to_string()),
                })?;
                Ok(Faults {
                    repeats: repeats(language, text, &tree),
                    unused: tree.with_stack(|| language.unused(text, tree.root_node())),
                })
            }
        }
    }

    /// The faults of the file as `tree` has it. `None` if it does not parse there.
    fn read_in(self, merge: &Merge, tree: &Codebase, path: &String) -> Result<Option<Faults>> {
        let mut all = Faults::default();
        for path in merge.names_in(tree, path) {
            let Ok(Faults { repeats, unused }) = self.read(&tree.text(path)?) else { return Ok(None) };
            all.repeats.extend(repeats);
            all.unused.extend(unused);
        }
        Ok(Some(all))
    }
}

pub fn check(merge: &Merge, path: &String, flaws: &mut Flaws) -> Result<()> {
    let (readers, mut unread) = (Reader::all_for(path), None);
    if readers.is_empty() || merge.sides.iter().all(|side| merge.names_in(side, path).is_empty()) {
        return Ok(());
    }
    let text = merge.merged.text(path)?;
    for reader in &readers {
        let merged = reader.read(&text);
        if merged.as_ref().is_ok_and(|own| own.repeats.is_empty() && own.unused.is_empty()) {
            return Ok(());
        }
        let [one, other] = merge.sides.map(|side| reader.read_in(merge, side, path));
        match (merged, one?.zip(other?)) {
            (Err(Unread::Invalid { line, why }), Some(_)) => flaws.found.push(Flaw {
                name: String::new(),
                fault: format!("each side's file parses, but not the merged one, because {why}"),
                places: vec![Place::new(path, line)],
                cause: Cause::Edits,
                fix: format!("mend the syntax near {path}:{line}"),
            }),
            (Err(Unread::Invalid { line, .. }), None) => {
                unread = Some(format!("line {line} cannot be parsed"));
                continue;
            }
            (Err(Unread::Limit(why)), _) => {
                unread = Some(why);
                break;
            }
            (Ok(_), None) if readers.len() > 1 && matches!(reader, Reader::Data(Format::Json)) => continue,
            (Ok(_), None) => {}
            (Ok(merged), Some((one, other))) => {
                let base = reader.read_in(merge, merge.base, path)?.unwrap_or_default();
                flaws.found.extend(new_faults(path, [&base, &one, &other, &merged]));
            }
        }
        return Ok(());
    }
    flaws.unread.extend(unread.filter(|_| languages::of(path).is_none()).map(|why| (path.clone(), why)));
    Ok(())
}

fn new_faults(path: &str, versions @ [.., merged]: [&Faults; 4]) -> Vec<Flaw> {
    let place = |own: &Declared| Place::new(path, own.line);
    let is_repeated = newly(versions.map(|faults| faults.repeats.iter().map(|[_, second]| second).collect()));
    let is_unused = newly(versions.map(|faults| faults.unused.iter().collect()));
    let repeated = merged.repeats.iter().filter(|[_, second]| is_repeated(second));
    let unused = merged.unused.iter().filter(|own| is_unused(own)).map(|own| Flaw {
        name: own.name.clone(),
        fault: format!("the {} `{}` is no longer used, which does not compile", own.space, own.name),
        places: vec![place(own)],
        cause: Cause::Edits,
        fix: "remove it".to_owned(),
    });
    repeated.map(|pair| Flaw::repeat(&pair[1], pair.iter().map(place).collect())).chain(unused).collect()
}

/// Tells which names the last of the base, the sides and the merged tree lists too often.
pub fn newly<'a>(versions: [Vec<&'a Declared>; 4]) -> impl Fn(&Declared) -> bool + use<'a> {
    let mut counts: BTreeMap<&str, [usize; 4]> = BTreeMap::new();
    for (index, version) in versions.iter().enumerate() {
        version.iter().for_each(|own| counts.entry(&own.name).or_default()[index] += 1);
    }
    move |own| counts.get(own.name.as_str()).is_some_and(|counts| is_new(*counts))
}
