//! The files of `analyze`: tables, alignments, exchange rates and worlds. What is read is analysed too.

use sameworld_analysis::context::Question;
use sameworld_analysis::identity::Links;
use sameworld_analysis::read;
use sameworld_analysis::translations::Translations;

use crate::check::{outcome, prints};

const WITNESSES: usize = 3;

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = sameworld_core::text::decode("input", input) else { return false };
    translations(&text) | links(&text) | worlds(&text)
}

fn translations(text: &str) -> bool {
    let mut translations = Translations::default();
    let read = outcome(text, read::translations("input", text, &mut translations));
    read.map(|()| prints(&translations.check(1e-6, WITNESSES))).is_some()
}

fn links(text: &str) -> bool {
    let mut links = Links::default();
    let read = outcome(text, read::links("input", text, &mut links));
    read.map(|()| prints(&links.into_network().check(WITNESSES))).is_some()
}

fn worlds(text: &str) -> bool {
    let Some(worlds) = outcome(text, read::worlds("input", text, "valid")) else { return false };
    let question = Question { witness_limit: WITNESSES, ..Question::default() };
    outcome(text, worlds.check(&question)).iter().for_each(prints);
    true
}
