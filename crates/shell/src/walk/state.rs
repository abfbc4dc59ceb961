//! What the shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::syntax::Command;
use crate::{Folder, Runs, Word};

/// Older `pushd`s are forgotten, because the state is copied at every branch.
const DEEPEST_STACK: usize = 16;

#[derive(Clone, Default)]
pub(super) struct State {
    pub folder: Folder,
    /// Where `cd -` leads.
    pub previous: Option<Folder>,
    /// Where `popd` leads.
    pub stack: Vec<Folder>,
    variables: Rc<BTreeMap<Rc<str>, Variable>>,
    pub functions: Rc<BTreeMap<Rc<str>, Rc<Command>>>,
    /// How sure it is that no earlier command has left the script or the loop.
    pub reached: Runs,
    /// The shell has exited. The value says how sure it is that other paths are taken instead.
    pub exited: Option<Runs>,
    /// `exec` has sent the standard output elsewhere.
    pub muted: bool,
}

#[derive(Clone, Default, PartialEq)]
struct Variable {
    value: Option<Rc<Word>>,
    exported: bool,
}

impl State {
    pub fn runs(&self) -> Runs {
        if self.exited.is_some() { Runs::Maybe } else { self.reached }
    }

    pub fn move_to(&mut self, folder: Folder) {
        self.previous = Some(std::mem::replace(&mut self.folder, folder));
    }

    pub fn push_folder(&mut self) {
        if self.stack.len() >= DEEPEST_STACK {
            self.stack.clear();
        }
        self.stack.push(self.folder.clone());
    }

    pub fn forget_folders(&mut self) {
        (self.folder, self.previous, self.stack) = (Folder::Unknown, None, Vec::new());
    }

    pub fn variables_size(&self) -> usize {
        self.variables.len() * size_of::<(Rc<str>, Variable)>()
    }

    pub fn is_assigned(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn value(&self, name: &str) -> Option<Rc<Word>> {
        self.variables.get(name)?.value.clone()
    }

    /// What a program finds in its environment, if the line put it there.
    pub fn exported(&self, name: &str) -> Option<Word> {
        let variable = self.variables.get(name).filter(|variable| variable.exported)?;
        Some(variable.value.as_deref().cloned().unwrap_or_else(|| Word::unknown(format!("${name}"))))
    }

    pub fn assign(&mut self, name: &str, value: Option<Word>) {
        self.variable(name).value = value.filter(|value| !value.is_unknown()).map(Rc::new);
    }

    pub fn export(&mut self, name: &str) {
        self.variable(name).exported = true;
    }

    pub fn unset(&mut self, name: &str) {
        *self.variable(name) = Variable::default();
    }

    fn variable(&mut self, name: &str) -> &mut Variable {
        Rc::make_mut(&mut self.variables).entry(name.into()).or_default()
    }

    pub fn forget_variables(&mut self) {
        Rc::make_mut(&mut self.variables).values_mut().for_each(|variable| variable.value = None);
    }

    /// Keeps what a new shell inherits.
    pub fn start_child(&mut self) {
        Rc::make_mut(&mut self.variables).retain(|_, variable| variable.exported);
        (self.stack, self.functions) = Default::default();
    }

    /// What holds whichever of the two paths was taken.
    pub fn join(mut self, other: &Self) -> Self {
        match (self.exited, other.exited) {
            (Some(instead), None) => return Self { reached: other.reached.max(instead), ..other.clone() },
            (None, Some(instead)) => return Self { reached: self.reached.max(instead), ..self },
            _ => {}
        }
        if self.folder != other.folder {
            self.folder = Folder::Unknown;
        }
        if (&self.previous, &self.stack) != (&other.previous, &other.stack) {
            (self.previous, self.stack) = (None, Vec::new());
        }
        if !Rc::ptr_eq(&self.variables, &other.variables) {
            self.join_variables(other);
        }
        if !Rc::ptr_eq(&self.functions, &other.functions) {
            Rc::make_mut(&mut self.functions).extend(BTreeMap::clone(&other.functions));
        }
        Self { reached: self.reached.max(other.reached), muted: self.muted || other.muted, ..self }
    }

    fn join_variables(&mut self, other: &Self) {
        let variables = Rc::make_mut(&mut self.variables);
        for (name, theirs) in other.variables.iter() {
            variables.entry(Rc::clone(name)).or_default().exported |= theirs.exported;
        }
        for (name, ours) in variables {
            if ours.value != other.value(name) {
                ours.value = None;
            }
        }
    }

    /// Commands would be understood the same in both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        (&self.folder, &self.previous, &self.stack, &self.variables, self.muted)
            == (&other.folder, &other.previous, &other.stack, &other.variables, other.muted)
    }
}
