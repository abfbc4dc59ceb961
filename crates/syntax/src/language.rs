//! The trait that each language implements.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::Speller;
use crate::extract::walker::Walker;
use crate::model::{Definition, Plain, Reference, Step, Visibility};
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target};
use crate::suite::TestRules;
use crate::tree::{Node, Parser};

/// The features of a package that its users can turn on, each with the others that come with it.
pub type Switches = BTreeMap<String, BTreeSet<String>>;

/// A programming language: how its files are read, how its names resolve, and what fits its signatures.
pub trait Language: Debug {
    fn spec(&self) -> &Spec;

    /// Records what `node`, and all below it, defines and uses.
    fn visit(&self, walker: &mut Walker, node: Node);

    /// The names that must differ from one another directly in `scope`, which is any node of the tree.
    fn declared_in(&self, _source: &str, _scope: Node) -> Vec<Declared> {
        Vec::new()
    }

    /// The declarations of a file that the compiler refuses because nothing uses them.
    fn unused(&self, _source: &str, _root: Node) -> Vec<Declared> {
        Vec::new()
    }

    /// A name for all the files whose shared declarations must differ from those of `path`.
    fn namespace(&self, _code: &Codebase, _path: &str) -> Option<String> {
        None
    }

    /// `source`, with what the grammar wrongly refuses respelled in as many bytes.
    fn for_parser(&self, source: &str) -> String {
        source.to_owned()
    }

    /// How its test runners read a file. Without that, any change to a protected file needs a person.
    fn test_rules(&self) -> Option<&dyn TestRules> {
        None
    }

    /// The type of `node`, if it is a literal number, text or boolean.
    fn literal(&self, _walker: &Walker, node: Node) -> Option<Plain> {
        let (_, plain) = self.spec().literals.iter().find(|(kind, _)| *kind == node.kind())?;
        Some(plain.clone())
    }

    /// Spells a part of a type that has several spellings, and returns false for any other.
    fn spell_part(&self, _speller: &mut Speller, _node: Node) -> bool {
        false
    }

    /// The usual spelling of a whole type.
    fn respell(&self, _walker: &Walker, text: String) -> String {
        text
    }

    /// The module that `from` imports as `specifier`: a file, or a folder that ends with a slash.
    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>>;

    /// Whether the names of this module are among the `builtins` only in projects that never import them.
    fn offers_globals(&self, _specifier: &str) -> bool {
        false
    }

    /// Whether `file` in `folder` lists dependencies.
    fn is_manifest(&self, folder: &str, file: &str) -> bool;

    /// The name that imports the package of a manifest with this text.
    fn package_name(&self, _manifest: &str) -> Option<String> {
        None
    }

    /// The features in the manifest `path`, which has this text.
    fn switches(&self, _path: &str, _manifest: &str) -> Result<Switches> {
        Ok(Switches::new())
    }

    /// What the declarations of the file in other files demand of the users of all that it defines.
    fn demands_around(&self, _code: &Codebase, _path: &str) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    /// The name and the root folder of a package that `file` in `folder` marks without being a manifest.
    fn marked_package<'a>(
        &self,
        _code: &Codebase,
        _folder: &'a str,
        _file: &str,
    ) -> Option<(String, &'a str)> {
        None
    }

    /// Whether the file makes its folder a package, and offers all that it imports as that package's own.
    fn is_package_init(&self, _path: &str) -> bool {
        false
    }

    /// Whether the file holds tests by the customs of this language alone.
    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether only tests compile the file.
    fn is_for_tests(&self, _code: &Codebase, _path: &str) -> Result<bool> {
        Ok(false)
    }

    /// What a name stands for in a module. At its simplest, [`Resolver::finish`] of [`Resolver::own`].
    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup;

    /// Where `step` leads from `value`, if the language has its own order of looking for that.
    fn in_value(&self, _resolver: &Resolver, _value: &Target, _step: &Step) -> Option<Lookup> {
        None
    }

    /// The member `key` that `owner` has without inheriting it.
    fn in_type(&self, resolver: &Resolver, owner: &Found, _step: &Step, key: &str) -> Lookup<Option<Found>> {
        resolver.defined(&owner.path, key)
    }

    /// Where `reference` ends, though its way leaves the tree.
    fn beyond_tree(&self, _resolver: &Resolver, _reference: &Reference) -> Lookup {
        Err(Miss::External)
    }

    /// False only if the resolver's viewer is certainly outside what `visibility` in the file `path` allows.
    fn sees(&self, resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
        Ok(*visibility == Visibility::Everywhere || resolver.viewer.borrow().path == path)
    }

    /// The way by which users reach the definition `name` of the file `path`.
    fn reference_to(&self, _path: &str, name: &str) -> Reference {
        Reference::TOP.path(name)
    }

    /// Whether other files may use a definition of a file, though it is not public.
    fn is_shared(&self, _code: &Codebase, _path: &str, _name: &str, _definition: &Definition) -> bool {
        true
    }

    /// Whether `given` may be passed for the type `wanted`. `None` where the text does not settle it.
    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        given.suits_loosely(wanted)
    }

    /// Whether `function` serves its callers as before once it is async. `None` where the text does not settle it.
    fn may_become_async(&self, _function: &Definition) -> Option<bool> {
        Some(false)
    }
}

impl dyn Language + '_ {
    pub fn has(&self, feature: Feature) -> bool {
        self.spec().features.contains(&feature)
    }

    /// Whether code in the one can import code in the other.
    pub fn mixes_with(&self, other: &dyn Language) -> bool {
        self.spec().family == other.spec().family
    }

    /// The name of `member` within `owner`, which is empty at the top of a file.
    pub fn join(&self, owner: &str, member: &str) -> String {
        if owner.is_empty() { member.to_owned() } else { [owner, self.spec().separator, member].concat() }
    }
}

/// The part of a language that is plain data.
#[derive(Debug)]
pub struct Spec {
    /// It is part of the key of a cached module.
    pub name: &'static str,
    /// The name of the language of which this is a dialect, or else its own.
    pub family: &'static str,
    pub parser: Parser,
    pub endings: &'static [&'static str],
    pub features: &'static [Feature],
    /// The kinds of node that are literals, with their types.
    pub literals: &'static [(&'static str, Plain)],
    /// Between an owner and its member: `.` or `::`.
    pub separator: &'static str,
    /// Between the parts of an import.
    pub import_separator: char,
    /// The member that runs when a type is called.
    pub constructor: Option<&'static str>,
    /// The names that need no import, with spaces between them.
    pub builtins: &'static str,
    /// Modules of the standard library, of which a project may once have had its own copy or namesake.
    pub standard_modules: &'static str,
    /// The files that imports need in the folders above a source file.
    pub package_files: &'static [&'static str],
    /// The files that a package's name imports, wherever the package lies.
    pub root_files: &'static [&'static str],
    /// The stem of a file that is imported by the name of its folder.
    pub folder_stem: Option<&'static str>,
    /// Files that are part of the tests, though their names do not say so.
    pub test_files: &'static [&'static str],
}

impl Spec {
    pub const fn new(name: &'static str, grammar: fn() -> tree_sitter::Language) -> Self {
        Self::with_parser(name, Parser::Grammar(grammar))
    }

    pub const fn with_parser(name: &'static str, parser: Parser) -> Self {
        Self {
            name,
            family: name,
            parser,
            endings: &[],
            features: &[],
            literals: &[],
            separator: ".",
            import_separator: '/',
            constructor: None,
            builtins: "",
            standard_modules: "",
            package_files: &[],
            root_files: &[],
            folder_stem: None,
            test_files: &[],
        }
    }
}

/// A rule that only some languages have, and that the shared code applies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    /// A type serves only for the same spelling, and a missing one means "nothing", not "not written down".
    ExactTypes,
    /// Any call is allowed, so the body says what fits, and a class may be added to from anywhere.
    Untyped,
    /// A type is known by its members, and embeds its bases.
    StructuralTypes,
    /// A type may stand in quotes.
    QuotedTypes,
    /// A class is abstract without saying so, as long as nobody builds it.
    UnmarkedAbstractClasses,
    /// Methods of one name are told apart by their parameters, and each has marks of its own.
    Overloads,
    /// Every field and every new value names its type, so nothing depends on a type without naming it.
    DeclaredTypes,
    /// A literal takes its type from the parameter that it is passed for.
    InferredLiterals,
    /// A field that is not required may be missing when it is read.
    OptionalFields,
    /// A `match` must cover every variant.
    ExhaustiveMatches,
    /// A trait or a derive may supply a method that its type does not define.
    Traits,
    /// What is not public is out of reach from outside, even through an alias.
    StrictPrivacy,
    /// Other files see only what a file exports, and `default` stands for the file.
    Exports,
    /// Other files may import whatever a file imports.
    PublicImports,
    /// An import spells a path, and may include the file's ending.
    PathImports,
    /// Required parameters are served first, and a function that takes no keywords gets them as one argument.
    FlexibleArguments,
    /// The files of a folder are one namespace, or all files are.
    FolderNamespace,
}
