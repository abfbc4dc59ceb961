//! The projects of a tree: which files are built together, what they import, and which others they use.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use sameworld_base::Result;

use super::extract::GLOBAL;
use super::index;
use crate::codebase::Codebase;
use crate::languages::classes::{Want, imported};
use crate::model::{Definition, Glob, Kind, Module, Reference, Visibility};
use crate::packages::{folder_of, folders_above};

/// What `ImplicitUsings` imports, in any kind of project.
const IMPLICIT: &str = "System System.Collections.Generic System.IO System.Linq System.Net.Http System.Threading \
    System.Threading.Tasks";

/// The files of a tree that MSBuild reads.
#[derive(Default)]
struct Settings {
    /// The project files, by folder.
    projects: BTreeMap<String, Vec<String>>,
    /// The `.props` and `.targets` files.
    shared: Vec<String>,
}

#[derive(Default)]
pub struct Project {
    /// The text of its project files, and of the shared ones that may bear on it.
    text: String,
    /// What each of its files imports.
    pub imports: Rc<Module>,
    /// It lets others use what is `internal`.
    has_friends: bool,
    /// The folders of the projects that it uses, however indirectly.
    used: OnceCell<BTreeSet<String>>,
}

#[derive(Default)]
struct Projects(RefCell<HashMap<Option<String>, Rc<Project>>>);

fn settings(code: &Codebase) -> Rc<Settings> {
    let list = || {
        let mut settings = Settings::default();
        for path in code.files.paths() {
            match path.rsplit('.').next() {
                Some("csproj") => {
                    settings.projects.entry(folder_of(path).to_owned()).or_default().push(path.clone())
                }
                Some("props" | "targets") => settings.shared.push(path.clone()),
                _ => {}
            }
        }
        Ok(settings)
    };
    code.memo(list).unwrap_or_default()
}

/// The folder of the project that holds `path`.
pub fn folder<'p>(code: &Codebase, path: &'p str) -> Option<&'p str> {
    let settings = settings(code);
    folders_above(path).find(|folder| settings.projects.contains_key(*folder))
}

/// The project in `home`. The files that lie in no project count as one.
pub fn at(code: &Codebase, home: Option<&str>) -> Result<Rc<Project>> {
    let (known, key) = (code.memo(|| Ok(Projects::default()))?, home.map(str::to_owned));
    if let Some(project) = known.0.borrow().get(&key) {
        return Ok(Rc::clone(project));
    }
    let (settings, mut text) = (settings(code), String::new());
    let is_above = |path: &str| home.is_none_or(|home| home.starts_with(folder_of(path)));
    let shared =
        settings.shared.iter().filter(|path| is_above(path) || !file_name(path).starts_with("Directory."));
    for path in home.and_then(|home| settings.projects.get(home)).into_iter().flatten().chain(shared) {
        text += &code.text(path)?;
    }
    let (mut imports, mut has_friends) = (declared_imports(&text), text.contains("InternalsVisibleTo"));
    for path in &index::of(code)?.global {
        if folder(code, path) == home || text.contains(file_name(path)) {
            let module = code.module_or_empty(path)?;
            let globs = module.globs.iter().filter(|glob| glob.scope == GLOBAL);
            imports.globs.extend(globs.map(|glob| Glob { scope: String::new(), ..glob.clone() }));
            imports
                .definitions
                .extend(module.fields_of(GLOBAL).map(|(name, own)| (name.to_owned(), own.clone())));
            has_friends |= code.may_contain(path, "InternalsVisibleTo")?;
        }
    }
    let project = Rc::new(Project { text, imports: Rc::new(imports), has_friends, used: OnceCell::new() });
    known.0.borrow_mut().insert(key, Rc::clone(&project));
    Ok(project)
}

/// Conditions are not read, so a project may get more than it has.
fn declared_imports(text: &str) -> Module {
    let mut module = Module::default();
    let has_implicit = text.contains("<ImplicitUsings>enable") || text.contains("<ImplicitUsings>true");
    let implicit = IMPLICIT.split(' ').filter(|_| has_implicit).map(|name| (name, ""));
    // Other kinds of project import more, and so may a package.
    let further = ["Sdk.Web", "Sdk.Worker", "Sdk.Blazor", "<PackageReference"]
        .iter()
        .any(|it| text.contains(it))
        .then_some(("Microsoft", ""));
    let further =
        further.into_iter().chain((has_implicit && text.contains("xunit")).then_some(("Xunit", "")));
    let listed =
        elements(text, "<Using ").filter_map(|element| Some((attribute(element, "Include")?, element)));
    for (name, element) in implicit.chain(further).chain(listed) {
        let want = if attribute(element, "Static").is_some() { Want::Value } else { Want::Type };
        let target = imported(Reference::TOP, name, want);
        if let Some(alias) = attribute(element, "Alias") {
            let own = Definition { kind: Kind::Alias, target: Some(target), ..Definition::default() };
            module.definitions.insert(alias.to_owned(), own);
        } else {
            let visibility = Visibility::Everywhere;
            module.globs.push(Glob { scope: String::new(), module: target, is_public: false, visibility });
        }
    }
    module
}

fn elements<'t>(text: &'t str, start: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(start).skip(1).filter_map(|rest| rest.split('>').next())
}

fn attribute<'t>(element: &'t str, name: &str) -> Option<&'t str> {
    element.split_once(&format!("{name}=\""))?.1.split('"').next()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\', ')']).next().unwrap_or(path)
}

/// Whether `path` is built into the project of `from`, or may be.
fn is_built_with(code: &Codebase, from: &str, path: &str) -> Result<bool> {
    Ok(match (folder(code, from), folder(code, path)) {
        (Some(own), Some(other)) if own != other => at(code, Some(own))?.text.contains(file_name(path)),
        _ => true,
    })
}

pub fn sees_internals(code: &Codebase, from: &str, path: &str) -> Result<bool> {
    Ok(is_built_with(code, from, path)? || at(code, folder(code, path))?.has_friends)
}

/// Whether the project of `from` holds `path`, or uses a project that does.
pub fn reaches(code: &Codebase, from: &str, path: &str) -> Result<bool> {
    let (Some(home), Some(other)) = (folder(code, from), folder(code, path)) else { return Ok(true) };
    let project = at(code, Some(home))?;
    if project.used.get().is_none() {
        let (settings, mut used, mut open) =
            (settings(code), BTreeSet::from([home.to_owned()]), vec![home.to_owned()]);
        while let Some(next) = open.pop() {
            let own = at(code, Some(&next))?;
            let listed = elements(&own.text, "<ProjectReference").filter_map(|it| attribute(it, "Include"));
            let names = BTreeSet::from_iter(listed.map(file_name));
            for (folder, files) in &settings.projects {
                if files.iter().any(|file| names.contains(file_name(file))) && used.insert(folder.clone()) {
                    open.push(folder.clone());
                }
            }
        }
        project.used.get_or_init(|| used);
    }
    Ok(project.used.get().is_some_and(|used| used.contains(other)) || is_built_with(code, from, path)?)
}
