//! Commands that work in a submodule, or reach into one. Its files are the outer workspace's, and its index is its own.

use std::rc::Rc;

use sameworld_core::files::RepoPath;
use sameworld_guard::select::{Operand, Selection};
use sameworld_repo::real_path;
use sameworld_shell::{Action, Folder, Git, GitCommand, Step, Word, analyze};

use super::deeds::{Deed, Deeds, Reach, Scene, Take};
use super::line::writes;
use crate::place::Place;
use crate::submodule::Submodule;

/// All files of a submodule, or else of the workspace.
pub fn all_of(submodule: Option<&Submodule>) -> Selection {
    Selection::of([Operand::literal(submodule.map_or_else(|| "".into(), |it| it.path.clone()), true)])
}

/// The files and folders that `deeds` change or work in, to tell which submodules need a survey.
pub fn named_by<'a>(deeds: impl IntoIterator<Item = &'a Deed>) -> Vec<RepoPath> {
    let paths = |deed: &Deed| match deed {
        Deed::Enter(Some(submodule)) => vec![submodule.path.clone()],
        Deed::Edit(path, _) => vec![path.clone()],
        Deed::Alter(files) => files.roots().collect(),
        _ => Vec::new(),
    };
    deeds.into_iter().flat_map(paths).collect()
}

pub fn inside(submodule: Submodule, deeds: Vec<Deed>) -> Vec<Deed> {
    let adapt = |deed| match deed {
        Deed::Switch | Deed::Unstash { .. } => Deed::Anything,
        Deed::Reparent(_) => Deed::Muddle,
        deed => deed,
    };
    let (enter, leave) = (Deed::Enter(Some(submodule)), Deed::Enter(None));
    std::iter::once(enter).chain(deeds.into_iter().map(adapt)).chain([leave]).collect()
}

/// `deed`, and if it discards files, the same in each submodule that it reaches. `from` is the one that it runs in.
pub fn with_submodules(place: &Place, from: Option<&Submodule>, deed: Deed) -> Vec<Deed> {
    let Deed::Take(take) = &deed else { return vec![deed] };
    if take.stashes || !place.tree.has_submodules() {
        return vec![deed];
    }
    let mut reached =
        Vec::from_iter(take.files.roots().filter_map(|root| Submodule::around(&place.tree, &root)));
    if take.files.roots().any(|root| place.tree.path_of(&root).is_dir()) {
        reached.extend(
            Submodule::all(&place.tree, true).into_iter().filter(|it| take.files.reaches_into(&it.path)),
        );
    }
    reached.retain(|it| from.is_none_or(|from| from.holds(&it.path)));
    reached.sort_by(|one, other| one.path.cmp(&other.path));
    reached.dedup();
    // git puts a submodule back on its commit, whatever it does to other files.
    let reach = if take.reach == Reach::All { Reach::All } else { Reach::Tracked };
    let each = |submodule| inside(submodule, vec![Deed::Take(Take { reach, ..take.clone() })]);
    let inner = Vec::from_iter(reached.into_iter().flat_map(each));
    std::iter::once(deed).chain(inner).collect()
}

impl Scene<'_> {
    /// The submodule that the step runs in.
    pub(super) fn submodule(&self, place: &Place) -> Option<Submodule> {
        let folder = real_path(&self.step.folder.resolve(&self.guard.folder, self.home)?);
        Submodule::around(&place.tree, &place.tree.name_of(&folder)?)
    }

    /// The submodules in which a program runs, or of which it is given a file.
    pub(super) fn named_submodules(&self, place: &Place) -> Vec<Submodule> {
        if !place.tree.has_submodules() {
            return Vec::new();
        }
        let names = self.step.operands().filter_map(|word| place.tree.name_of(&self.entry(word)?));
        let named = names.filter_map(|name| Submodule::around(&place.tree, &name));
        self.submodule(place).into_iter().chain(named).collect()
    }

    /// Those of the repository that the step runs in.
    pub(super) fn submodules(&self, place: &Place, is_recursive: bool) -> Vec<Submodule> {
        match self.submodule(place) {
            Some(here) => here.nested(is_recursive),
            None => Submodule::all(&place.tree, is_recursive),
        }
    }

    /// Whether a git command's discards go on in submodules.
    pub(super) fn recurses(&self, command: &GitCommand, place: &Place) -> bool {
        use GitCommand::{CheckoutAmbiguous, CheckoutPaths, ReadTree, Remove, Reset, Restore, Switch};
        let setting = |word: &Word| match word.text.as_str() {
            "--no-recurse-submodules" | "submodule.recurse=false" => Some(false),
            "submodule.recurse" | "submodule.recurse=true" => Some(true),
            text => text.starts_with("--recurse-sub").then_some(true),
        };
        match command {
            Remove { .. } => true,
            Restore { .. }
            | CheckoutPaths { .. }
            | CheckoutAmbiguous { .. }
            | Switch { discard: true }
            | Reset { .. }
            | ReadTree { .. } => {
                let is_set = || self.submodule(place).map_or(place.tree.clone(), |it| it.tree).recurses();
                self.step.arguments().iter().rev().find_map(setting).unwrap_or_else(is_set)
            }
            _ => false,
        }
    }

    /// `git submodule foreach`.
    pub(super) fn in_each(&self, place: &Rc<Place>, line: &str, is_recursive: bool) -> Deeds {
        let repeats = |step: &Step| {
            matches!(step.action, Action::Git(Git { command: GitCommand::SubmoduleForeach { .. }, .. }))
        };
        let (analysis, mut deeds) = (analyze(line), self.anything());
        for submodule in self.submodules(place, is_recursive) {
            let mut steps = analysis.steps.clone();
            for step in &mut steps {
                if let Folder::At(folder) = &mut step.folder {
                    *folder = submodule.tree.top.join(&folder);
                }
            }
            for (index, step) in steps.iter().enumerate().filter(|(_, it)| writes(it) && !repeats(it)) {
                let (earlier, later) = (&steps[..index], &steps[index + 1..]);
                deeds.extend(Scene { step, earlier, later, ..*self }.deeds());
            }
        }
        deeds
    }
}
