//! Commands that work in a submodule, or reach into one. Its files are the outer workspace's, and its index is its own.

use std::rc::Rc;

use sameworld_core::collections::Sort;
use sameworld_core::files::RepoPath;
use sameworld_git::real_path;
use sameworld_ownership::select::{Operand, Selection};
use sameworld_shell::{Action, Folder, Git, GitCommand, Step, Word, analyze};

use super::line::writes;
use super::predictions::{Prediction, Predictions, Reach, Removal, StepContext};
use crate::live_checkout::LiveCheckout;
use crate::submodule::Submodule;

/// All files of a submodule, or else of the workspace.
pub fn all_of(submodule: Option<&Submodule>) -> Selection {
    Selection::of([Operand::literal(submodule.map_or_else(|| "".into(), |it| it.path.clone()), true)])
}

/// The files and folders that `predictions` change or work in, to tell which submodules need a survey.
pub fn named_by<'a>(predictions: impl IntoIterator<Item = &'a Prediction>) -> Vec<RepoPath> {
    let paths = |prediction: &Prediction| match prediction {
        Prediction::Enter(Some(submodule)) => vec![submodule.path.clone()],
        Prediction::Edit(path, _) => vec![path.clone()],
        Prediction::Alter(files) => files.roots().collect(),
        _ => Vec::new(),
    };
    predictions.into_iter().flat_map(paths).collect()
}

pub fn inside(submodule: Submodule, predictions: Vec<Prediction>) -> Vec<Prediction> {
    let adapt = |prediction| match prediction {
        Prediction::Switch | Prediction::Reset => Prediction::Anything,
        prediction => prediction,
    };
    let (enter, leave) = (Prediction::Enter(Some(submodule)), Prediction::Enter(None));
    std::iter::once(enter).chain(predictions.into_iter().map(adapt)).chain([leave]).collect()
}

/// `prediction`, and if it discards files, the same in each submodule that it reaches. `from` is the one that it runs in.
pub fn with_submodules(
    checkout: &LiveCheckout,
    from: Option<&Submodule>,
    prediction: Prediction,
) -> Vec<Prediction> {
    let Prediction::Removal(take) = &prediction else { return vec![prediction] };
    if take.stashes || !checkout.tree.has_submodules() {
        return vec![prediction];
    }
    let mut reached =
        Vec::from_iter(take.files.roots().filter_map(|root| Submodule::around(&checkout.tree, &root)));
    if take.files.roots().any(|root| checkout.tree.path_of(&root).is_dir()) {
        reached.extend(
            Submodule::all(&checkout.tree, true).into_iter().filter(|it| take.files.reaches_into(&it.path)),
        );
    }
    reached.retain(|it| from.is_none_or(|from| from.holds(&it.path)));
    reached.sort_with(|one, other| one.path.cmp(&other.path));
    reached.dedup();
    // git puts a submodule back on its commit, whatever it does to other files.
    let reach = if take.reach == Reach::All { Reach::All } else { Reach::Tracked };
    let each = |submodule| inside(submodule, vec![Prediction::Removal(Removal { reach, ..take.clone() })]);
    let inner = Vec::from_iter(reached.into_iter().flat_map(each));
    std::iter::once(prediction).chain(inner).collect()
}

impl StepContext<'_> {
    /// The submodule that the step runs in.
    pub(super) fn submodule(&self, checkout: &LiveCheckout) -> Option<Submodule> {
        let folder = real_path(&self.step.folder.resolve(&self.guard.folder, self.home)?);
        Submodule::around(&checkout.tree, &checkout.tree.name_of(&folder)?)
    }

    /// The submodules in which a program runs, or of which it is given a file.
    pub(super) fn named_submodules(&self, checkout: &LiveCheckout) -> Vec<Submodule> {
        if !checkout.tree.has_submodules() {
            return Vec::new();
        }
        let names = self.step.operands().filter_map(|word| checkout.tree.name_of(&self.entry(word)?));
        let named = names.filter_map(|name| Submodule::around(&checkout.tree, &name));
        self.submodule(checkout).into_iter().chain(named).collect()
    }

    /// Those of the repository that the step runs in.
    pub(super) fn submodules(&self, checkout: &LiveCheckout, is_recursive: bool) -> Vec<Submodule> {
        match self.submodule(checkout) {
            Some(here) => here.nested(is_recursive),
            None => Submodule::all(&checkout.tree, is_recursive),
        }
    }

    /// Whether a git command's discards go on in submodules.
    pub(super) fn recurses(&self, command: &GitCommand, checkout: &LiveCheckout) -> bool {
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
                let is_set =
                    || self.submodule(checkout).map_or(checkout.tree.clone(), |it| it.tree).recurses();
                self.step.arguments().iter().rev().find_map(setting).unwrap_or_else(is_set)
            }
            _ => false,
        }
    }

    /// `git submodule foreach`.
    pub(super) fn in_each(&self, checkout: &Rc<LiveCheckout>, line: &str, is_recursive: bool) -> Predictions {
        let repeats = |step: &Step| {
            matches!(step.action, Action::Git(Git { command: GitCommand::SubmoduleForeach { .. }, .. }))
        };
        let (analysis, mut predictions) = (analyze(line), self.anything());
        for submodule in self.submodules(checkout, is_recursive) {
            let mut steps = analysis.steps.clone();
            for step in &mut steps {
                if let Folder::At(folder) = &mut step.folder {
                    *folder = submodule.tree.top.join(&folder);
                }
            }
            for (index, step) in steps.iter().enumerate().filter(|(_, it)| writes(it) && !repeats(it)) {
                let (earlier, later) = (&steps[..index], &steps[index + 1..]);
                predictions.extend(StepContext { step, earlier, later, ..*self }.predictions());
            }
        }
        predictions
    }
}
