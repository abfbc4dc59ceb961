//! The list of languages. A new one needs its module, its place in `ALL`, and its grammar in `Cargo.toml`.

mod classes;
mod csharp;
mod go;
mod java;
mod python;
mod ruby;
mod rust;
mod typescript;

use crate::language::Language;

pub const ALL: &[&dyn Language] = &[
    &python::Python,
    &typescript::DECLARATIONS,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &typescript::JAVASCRIPT,
    &rust::Rust,
    &go::Go,
    &java::Java,
    &csharp::CSharp,
    &ruby::Ruby,
];

/// The language of a file, by its ending. The first in `ALL` that fits wins.
pub fn of(path: &str) -> Option<&'static dyn Language> {
    let fits = |ending: &&str| path.strip_suffix(ending).is_some_and(|stem| stem.ends_with('.'));
    ALL.iter().copied().find(|language| language.spec().endings.iter().any(fits))
}

/// The endings of source code in the languages that are not here.
const UNREAD: &str = "asm astro c cc cjsx clj cljs coffee cpp cr cu cxx d dart elm erl ex exs f90 fs gleam groovy h \
    hh hpp hs jl kt kts lua m ml mm nim php pl pm purs r R rb rkt scala sol svelte swift v vb vue zig";

/// Whether the file is source code whose contracts cannot be read.
pub fn is_unread_source(path: &str) -> bool {
    let is_listed = |(_, ending): (&str, &str)| UNREAD.split(' ').any(|listed| listed == ending);
    of(path).is_none() && path.rsplit_once('.').is_some_and(is_listed)
}

/// The languages without their dialects, which share their packages.
pub fn families() -> impl Iterator<Item = &'static dyn Language> {
    ALL.iter().copied().filter(|language| language.spec().name == language.spec().family)
}

/// The files that imports need in the folders above a source file, in any language.
pub fn package_files() -> impl Iterator<Item = &'static str> {
    families().flat_map(|language| language.spec().package_files).copied()
}

/// Whether a package's name may import the file, in any language.
pub fn is_package_root(path: &str) -> bool {
    families().flat_map(|language| language.spec().root_files).any(|name| path.ends_with(name))
}

/// Whether the member `name` of the file `path` is named like a constructor.
pub fn is_constructor(path: &str, name: &str) -> bool {
    name.rsplit_once('.')
        .zip(of(path))
        .is_some_and(|((_, own), language)| language.spec().constructor == Some(own))
}
