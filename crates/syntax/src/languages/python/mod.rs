//! Python.

mod declared;
mod extract;
mod outline;
mod suite;

use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::walker::Walker;
use crate::language::{Feature, Language, Spec};
use crate::model::Plain::{Fraction, Integer, Text, Truth};
use crate::model::{Category, Definition, Kind, Plain, Reference, Root};
use crate::packages::{folder_of, folders_above, joined};
use crate::resolve::{Lookup, Miss, Query, Resolver, outside};
use crate::suite::TestRules;
use crate::tree::Node;

const SPEC: Spec = Spec {
    endings: &["py", "pyi"],
    features: &[Feature::QuotedTypes, Feature::UnmarkedAbstractClasses, Feature::PublicImports],
    literals: &[
        ("integer", Integer),
        ("float", Fraction),
        ("string", Text),
        ("true", Truth),
        ("false", Truth),
    ],
    import_separator: '.',
    constructor: Some("__init__"),
    builtins: BUILTINS,
    standard_modules: STANDARD_MODULES,
    package_files: &["pyproject.toml", "__init__.py"],
    folder_stem: Some("__init__"),
    test_files: &["conftest.py"],
    ..Spec::new("python", || tree_sitter_python::LANGUAGE.into())
};
const BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod \
    compile complex delattr dict dir divmod enumerate eval exec filter float format frozenset getattr globals \
    hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min next \
    object oct open ord pow print property range repr reversed round set setattr slice sorted staticmethod str \
    sum super tuple type vars zip ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup \
    BrokenPipeError ConnectionError DeprecationWarning EOFError Exception ExceptionGroup FileExistsError \
    FileNotFoundError FutureWarning IOError ImportError IndexError KeyError KeyboardInterrupt LookupError \
    ModuleNotFoundError NameError NotImplemented NotImplementedError OSError OverflowError PermissionError \
    RecursionError RuntimeError RuntimeWarning StopAsyncIteration StopIteration SyntaxError SystemExit \
    TimeoutError TypeError UnicodeDecodeError UnicodeError UserWarning ValueError Warning ZeroDivisionError \
    __doc__ __file__ __name__ __package__ __path__";
const STANDARD_MODULES: &str = "abc argparse ast asyncio collections concurrent configparser contextlib copy csv \
    dataclasses datetime email enum functools html http importlib inspect io ipaddress itertools json logging \
    math os pathlib platform queue random re secrets selectors statistics string subprocess sys tempfile time \
    token tomllib types typing unittest uuid warnings zoneinfo";

#[derive(Debug)]
pub struct Python;

impl Language for Python {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        declared::declared_in(source, scope)
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        let name = specifier.trim_start_matches('.');
        let (dots, stem) = (specifier.len() - name.len(), name.replace('.', "/"));
        if dots > 0 {
            let folder = folders_above(from).nth(dots - 1);
            return Ok(folder.and_then(|folder| module(code, &joined(folder, &stem)?)));
        }
        let outside_packages =
            folders_above(from).filter(|folder| !code.has(&format!("{folder}__init__.py")));
        let near =
            outside_packages.chain([""]).flat_map(|folder| [folder.to_owned(), format!("{folder}src/")]);
        let roots = near.chain(code.package(self, name.split('.').next().unwrap_or_default())?);
        // A real module anywhere goes before a mere folder of that name.
        let modules = roots.filter_map(|root| module(code, &format!("{root}{stem}")));
        Ok(modules.min_by_key(|found| found.ends_with('/')))
    }

    fn marked_package<'a>(&self, code: &Codebase, folder: &'a str, file: &str) -> Option<(String, &'a str)> {
        let above = folder_of(folder);
        let is_top = file == "__init__.py" && !code.has(&format!("{above}__init__.py"));
        is_top.then(|| (folder[above.len()..].replace('/', ""), above))
    }

    fn is_manifest(&self, folder: &str, file: &str) -> bool {
        matches!(file, "pyproject.toml" | "setup.py" | "setup.cfg" | "Pipfile")
            || (file.ends_with(".txt") && (file.contains("requirements") || folder.contains("requirements")))
    }

    fn is_package_init(&self, path: &str) -> bool {
        path.ends_with("__init__.py")
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        let Query { path, name, .. } = query;
        let own = resolver.own(query)?;
        // `from . import a` in a package's `__init__.py` names its submodule.
        let is_circular = |own: &Definition| match &own.target {
            Some(Reference { root: Root::Import(specifier), .. })
                if own.kind == Kind::Alias && !own.is_opaque =>
            {
                self.locate(resolver.code, path, specifier).is_ok_and(|found| found.as_deref() == Some(path))
            }
            _ => false,
        };
        if !query.is_inside
            && (self.is_package_init(path) || path.ends_with('/'))
            && own.as_ref().is_none_or(|own| own.definition.kind == Kind::Alias)
            && let Some(submodule) =
                module(resolver.code, &format!("{}{name}", path.trim_end_matches("__init__.py")))
            && own.as_ref().is_none_or(|own| is_circular(&own.definition))
        {
            return Ok(outside(submodule));
        }
        resolver.finish(query, own)
    }

    /// Anybody may import an import, but few take another project's names that way.
    fn is_shared(&self, code: &Codebase, path: &str, _name: &str, definition: &Definition) -> bool {
        let is_foreign = |target| {
            matches!(
                Resolver::new(code, self).resolve(path, target),
                Err(Miss::External | Miss::Unlocated { .. })
            )
        };
        definition.kind != Kind::Alias
            || definition.target.as_ref().is_some_and(|it| self.is_package_init(path) || !is_foreign(it))
    }

    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        match (given.category()?, Category::of(wanted)?) {
            (Category::Truth, Category::Number) => Some(true),
            _ => given.suits_loosely(wanted),
        }
    }
}

/// `stem` is a path without `.py`.
fn module(code: &Codebase, stem: &str) -> Option<String> {
    let folder = if stem.is_empty() { String::new() } else { format!("{stem}/") };
    let files = [format!("{folder}__init__.py"), format!("{stem}.py"), format!("{stem}.pyi")];
    let file = files.into_iter().find(|path| code.has(path));
    file.or_else(|| code.under(&folder).any(|path| path.ends_with(".py")).then(|| folder.clone()))
}
