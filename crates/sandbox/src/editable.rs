//! A Python package that is installed in editable mode points at the user's own files. Left so, a command that uses
//! an environment outside its checkout would import those, and its result would be about the wrong tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sameworld_git::write_file;

use crate::command_runner::{CommandRunner, Job};
use crate::listing::inside;
use crate::tools::{named_prefixes, prefixes, site_folders};

/// Python runs it as it starts. Without it, a module that the tree has lost would still be found among the user's.
const SITE_CUSTOMIZE: &str = r#"
def _move(path):
    return _MOVES.get(path, path)


sys.path[:] = [_move(path) for path in sys.path if path != os.path.dirname(__file__)]
for _name, _module in list(sys.modules.items()):
    if _name.startswith("__editable__") and hasattr(_module, "MAPPING"):
        _module.MAPPING.update({name: _move(path) for name, path in _module.MAPPING.items()})

# The environment may have one of its own.
_this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = _this
"#;

impl CommandRunner {
    /// What must come first on `PYTHONPATH` so that every environment in sight imports from `checkout`.
    pub(crate) fn python_path(&self, checkout: &Path, job: &Job) -> Vec<PathBuf> {
        let usual = [".venv", "venv"].map(|name| self.source.join(name));
        let (mut moves, mut first) = (BTreeMap::new(), Vec::new());
        let prefixes = prefixes()
            .into_iter()
            .chain(named_prefixes(job))
            .chain(usual.into_iter().filter(|_| self.setup_of(job).is_empty()));
        for (path, is_package) in prefixes.flat_map(|prefix| editable_paths(&prefix)) {
            let Some(own) = self.in_project(&path).map(|path| checkout.join(path)) else { continue };
            let folder = if is_package { own.parent().unwrap_or(&own) } else { &own };
            first
                .extend((folder.is_dir() && !first.iter().any(|it| it == folder)).then(|| folder.to_owned()));
            moves.insert(path.to_string_lossy().into_owned(), own.to_string_lossy().into_owned());
        }
        if let Some(moves) = serde_json::to_string(&moves).ok().filter(|_| !moves.is_empty()) {
            let (folder, text) =
                (checkout.join(".git/python"), format!("import os\nimport sys\n\n_MOVES = {moves}\n\n"));
            let written = write_file(&folder.join("sitecustomize.py"), (text + SITE_CUSTOMIZE).as_bytes());
            first.extend(written.ok().map(|()| folder));
        }
        first
    }
}

/// The paths that the environment at `prefix` imports from besides its own, and whether each is one package.
pub(crate) fn editable_paths(prefix: &Path) -> Vec<(PathBuf, bool)> {
    let mut paths = Vec::new();
    for file in site_folders(prefix).flat_map(inside) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = || fs::read_to_string(&file).unwrap_or_default();
        if name.ends_with(".pth") {
            paths.extend(text().lines().map(|line| (PathBuf::from(line), false)));
        } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
            // setuptools maps each package to its own folder.
            let text = text();
            let packages =
                text.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\''));
            paths.extend(packages.map(|package| (PathBuf::from(package), true)));
        }
    }
    paths.retain(|(path, _)| path.is_absolute() && !path.starts_with(prefix));
    paths
}
