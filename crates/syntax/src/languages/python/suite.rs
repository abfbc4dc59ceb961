//! What pytest and unittest make of a file.

use sameworld_base::Result;

use super::Python;
use super::outline::{bound, fixture, is_trivia, outline, requests};
use crate::extract::parse;
use crate::extract::walker::children;
use crate::suite::outline::{Block, Item, Reach, Source, is_among, words};
use crate::suite::{Newcomer, Place, TestRules};
use crate::tree::Node;

const FAMILY: &str = "python";
const SETTINGS: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini setup.cfg pyproject.toml sitecustomize.py \
    usercustomize.py";

impl TestRules for Python {
    fn outline(&self, text: &str, root: Node) -> Block {
        outline(text, root)
    }

    fn sharer(&self, place: &Place, old: &Block, item: &Item, name: &str) -> Result<Option<String>> {
        if let Some(path) = autouse_behind(place, item)?.or(relative(place, old, name)?) {
            return Ok(Some(path));
        }
        // A fixture overrides those of the folders above, for all tests below.
        let is_above = |path: &str| {
            let folder = path.strip_suffix("conftest.py").filter(|it| it.is_empty() || it.ends_with('/'));
            folder.is_some_and(|folder| place.path.starts_with(folder))
        };
        let is_below = |path: &str| place.name() == "conftest.py" && path.starts_with(place.folder());
        let asks = |_: &str, text: &str| {
            let source = Source { text, is_trivia };
            parse(self, text)
                .map_or(true, |tree| tree.with_stack(|| requests(source, tree.root_node()).contains(name)))
        };
        if let Some(path) = place.mention(name, &|path| is_above(path) || is_below(path), &asks)? {
            return Ok(Some(path));
        }
        // A star import joins the names of two files. Both may well import the same.
        let means_other = |text: &str| {
            let block =
                parse(self, text).map(|tree| tree.with_stack(|| self.outline(text, tree.root_node())));
            block.map_or(true, |block| {
                match block.items.iter().find(|it| it.binds.iter().any(|it| it == name)) {
                    Some(other) => other.origin.is_none() || other.origin != item.origin,
                    None => block.taken.contains(name),
                }
            })
        };
        let stars = Vec::from_iter(old.items.iter().filter_map(|it| it.label.strip_suffix(" import *")));
        let is_starred = |path: &str| stars.iter().any(|star| words(star).last() == Some(module_name(path)));
        let star = format!("{} import *", module_name(place.path));
        let is_joined =
            |path: &str, text: &str| (is_starred(path) || text.contains(&star)) && means_other(text);
        place.mention(name, &|path| is_starred(path) || (place.is_protected)(path), &is_joined)
    }

    fn is_settings(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        is_among(SETTINGS, name) || name == "conftest.py"
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        let (folder, name) = (place.folder(), place.name());
        if is_among(SETTINGS, name) {
            return Ok(place.as_settings(folder, FAMILY));
        }
        if !name.ends_with(".py") {
            return Ok(Newcomer::Apart);
        }
        if ["conftest.py", "__init__.py"].contains(&name)
            && place.protected_in(folder, FAMILY).next().is_some()
        {
            return Ok(Newcomer::Beside(Reach::Block));
        }
        // pytest puts a folder of tests that is no package first on the path of imports.
        let module = module_name(place.path);
        let home = if name == "__init__.py" {
            folder.trim_end_matches('/').trim_end_matches(module)
        } else {
            folder
        };
        let is_on_path = !place.before.has(&format!("{home}__init__.py"));
        let is_in_home = |path: &str| path.strip_prefix(home).is_some_and(|rest| !rest.contains('/'));
        let imports = |_: &str, text: &str| {
            let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
            let mut names =
                text.lines().map(str::trim).filter(is_import).filter_map(|it| it.split(' ').nth(1));
            names.any(|it| it.split(['.', ',']).next() == Some(module))
        };
        let replaced = format!("{home}{module}.py");
        let user = match place.before.has(&replaced) && place.after.has(&replaced) {
            true => Some(replaced),
            false => place.mention(
                module,
                &|it| is_on_path && is_in_home(it) && (place.is_protected)(it),
                &imports,
            )?,
        };
        let is_loaded = (name.starts_with("test") || name.ends_with("_test.py"))
            && place.protected_in("", FAMILY).next().is_some();
        let otherwise = if is_loaded { Newcomer::Beside(Reach::OtherFiles) } else { Newcomer::Apart };
        Ok(user.map_or(otherwise, |path| {
            Newcomer::Above(format!("it can take the place of the module `{module}` for {path}"))
        }))
    }
}

/// Where else a new member `name` of `class` may be known: in a base class, or in an heir.
fn relative(place: &Place, class: &Block, name: &str) -> Result<Option<String>> {
    for base in &class.bases {
        let defines =
            |_: &str, text: &str| ["(", ":"].iter().any(|end| text.contains(&format!("class {base}{end}")));
        if let Some(path) = place.mention(name, &|_| true, &defines)? {
            return Ok(Some(path));
        }
        let may_override = !name.starts_with("test") && !name.starts_with('_');
        if may_override && place.mention(base, &|_| true, &defines)?.is_none() {
            return Ok(Some(format!("the base class `{base}`")));
        }
    }
    let Some(own) = &class.name else { return Ok(None) };
    let inherits = |_: &str, text: &str| {
        text.lines().any(|line| line.starts_with("class ") && words(line).skip(2).any(|word| word == own))
    };
    place.mention(name, place.is_protected, &inherits)
}

/// The file in which what `item` imports is a fixture that every test gets.
fn autouse_behind(place: &Place, item: &Item) -> Result<Option<String>> {
    let Some((module, name)) = item.origin.as_ref().and_then(|it| it.split_once(':')) else {
        return Ok(None);
    };
    let is_it = |path: &&String| path.ends_with(".py") && words(module).last() == Some(module_name(path));
    for path in place.after.paths().filter(is_it) {
        let text = place.after.read(path)?.filter(|text| text.contains("autouse")).unwrap_or_default();
        let Ok(tree) = parse(&Python, &text) else { return Ok(Some(path.clone())) };
        let source = Source { text: &text, is_trivia };
        let mut definitions =
            children(tree.root_node()).into_iter().filter(|it| bound(source, *it) == [name]);
        if tree.with_stack(|| definitions.any(|it| fixture(source, it).is_some_and(|it| it.is_autouse))) {
            return Ok(Some(path.clone()));
        }
    }
    Ok(None)
}

fn module_name(path: &str) -> &str {
    let module = path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")).unwrap_or(path);
    module.rsplit('/').next().unwrap_or_default()
}
