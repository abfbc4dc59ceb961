//! From source text to a [`Module`].

pub(crate) mod spelling;
pub(crate) mod walker;

use crate::language::Language;
use crate::model::Module;
use crate::tree::{Tree, Unparsed};
use walker::Walker;

/// Bump this with any change to what is extracted, so that cached modules are not used.
pub const VERSION: u32 = 7;
pub const SOURCE_BYTES: usize = 1 << 20;

pub fn module(language: &'static dyn Language, source: &str) -> Module {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let tree = match parse(language, source) {
        Ok(tree) => tree,
        Err(problem) => return Module { problem: Some(problem.to_string()), ..Module::default() },
    };
    let mut walker = Walker::new(language, source);
    tree.with_stack(|| walker.visit(tree.root_node()));
    walker.module
}

/// The syntax tree, or why there is none. Whatever recurses over it runs in [`Tree::with_stack`].
pub fn parse(language: &dyn Language, source: &str) -> Result<Tree, Unparsed> {
    if source.len() > SOURCE_BYTES {
        return Err(Unparsed::Size);
    }
    let source = language.for_parser(source);
    if source.contains('\0') {
        return Err(Unparsed::Binary);
    }
    sameworld_base::slow_work::starts("the parser");
    language.spec().parser.parse(&source)
}
