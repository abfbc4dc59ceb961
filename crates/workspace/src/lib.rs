//! The files of live checkouts: who has seen what, and whose lines are whose. Internal to sameworld.
//!
//! [`Guard`] takes each call of a hook through the gate, and [`file_tools`] does that for Python and MCP.

mod attribution;
mod brief;
mod checkouts;
mod committed_work;
mod done;
pub mod file_tools;
mod files;
mod identity;
mod landings;
mod live_checkout;
mod lookups;
mod markers;
mod modes;
mod moment;
mod own_hooks;
mod own_work;
mod past;
pub mod patches;
mod recovery;
mod release;
mod secrets;
mod session;
mod shell;
mod status;
mod submodule;
mod transaction;
mod versions;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::names::AgentId;
use sameworld_core::policy::{Mode, OnError};
use sameworld_core::proposal::{HookCall, Intent, Proposal};
use sameworld_core::state::views::Viewer;
use sameworld_core::text::digest;
use sameworld_core::verdict::Verdict;
use sameworld_engine::{FOLDER_IN_GIT, World, require_person};
use sameworld_git::{WorkTree, real_path};
use sameworld_ownership::edit::Edit;
use sameworld_shell::{Lines, Search};
use sameworld_store::Durability;

pub(crate) use checkouts::checkouts;
pub use identity::{Clues, Purpose, identify, is_hooked};
pub use own_work::without_others_protected_changes;
pub use release::{Released, Share};
pub use sameworld_engine::unfinished::is_excusable;
pub(crate) use secrets::{is_of_unknown_origin, is_secret};
pub use shell::Line;
pub use status::status;
pub(crate) use versions::Versions;

use live_checkout::LiveCheckout;
use transaction::WorkspaceTxn;

/// One agent's events, in one repository.
pub struct Guard<'w> {
    world: &'w mut World,
    agent: AgentId,
    /// Where its relative paths start.
    folder: PathBuf,
    home: Rc<LiveCheckout>,
    store: PathBuf,
}

/// A tool call, in no host's terms.
pub struct ToolCall {
    pub id: String,
    /// The host's name for the tool, and the name that its kind has on every host.
    pub names: Vec<String>,
    pub tool: Tool,
    /// The host may send this call twice.
    pub may_repeat: bool,
}

pub enum Tool {
    Read(Vec<(PathBuf, Lines)>),
    Search(Search),
    Edit(Vec<FileEdit>),
    Shell { line: Line, timeout: Option<Duration> },
    Other,
}

pub struct FileEdit {
    pub path: PathBuf,
    pub edit: Edit,
    pub move_to: Option<PathBuf>,
}

/// What became of a call.
#[derive(Default)]
pub struct Outcome {
    /// The text that the model got. `None` for content in another form, such as an image or a notebook.
    pub output: Option<String>,
    pub has_failed: bool,
    pub is_in_background: bool,
    /// How long it ran, without the wait for permission.
    pub duration: Option<Duration>,
    /// What an edit tool found in its file.
    pub original: Option<String>,
    /// The shell call that this one stood in for, which will not report.
    pub parent: Option<String>,
}

/// What the agent is told. It is empty when there is nothing to say.
#[derive(Default)]
pub struct Answer {
    pub refusal: Option<Verdict>,
    pub context: Vec<String>,
    /// For the person who runs the host.
    pub warnings: Vec<String>,
}

impl Answer {
    fn of(verdict: Verdict) -> Self {
        Self { refusal: (!verdict.is_accepted()).then_some(verdict), ..Self::default() }
    }

    fn telling(context: Vec<String>) -> Self {
        Self { context, ..Self::default() }
    }
}

impl Tool {
    /// Whether letting it run unjudged could lose somebody's work.
    pub fn may_write(&self) -> bool {
        match self {
            Self::Edit(_) => true,
            Self::Shell { line, .. } => line.may_write(),
            _ => false,
        }
    }
}

pub fn is_observing(world: &mut World) -> Result<bool> {
    world.inspect(|ledger, _| ledger.state().is_observing())
}

pub fn lets_unjudged_writes_pass(world: &mut World) -> Result<bool> {
    let gate = world.policy_in_force()?.gate.clone();
    Ok(gate.mode == Mode::Observe || gate.on_error == OnError::Allow || is_observing(world)?)
}

/// Makes hooks refuse nothing, or follow the policy again. Returns false if they already did.
pub fn set_observing(world: &mut World, agent: &AgentId, is_on: bool) -> Result<bool> {
    require_person(agent, "init")?;
    world.change(Durability::Synced, |ledger| {
        let is_new = ledger.state().is_observing()? != is_on;
        if is_new {
            ledger.record(agent, Body::Observing(is_on))?;
        }
        Ok(is_new)
    })
}

impl<'w> Guard<'w> {
    /// `host_settings` are the hosts' settings files, from a checkout's top.
    pub fn new(
        world: &'w mut World,
        store: &Path,
        tree: WorkTree,
        agent: AgentId,
        folder: &Path,
        host_settings: &'static [&'static str],
    ) -> Self {
        let home = Rc::new(LiveCheckout::new(tree, store, host_settings));
        Self { world, agent, folder: real_path(folder), home, store: store.to_owned() }
    }

    pub fn before(&mut self, call: &ToolCall) -> Result<Answer> {
        match &call.tool {
            Tool::Edit(edits) => self.before_edit(call, edits),
            Tool::Shell { line, timeout } => self.before_command(call, line, *timeout),
            _ => self.charge(call),
        }
    }

    pub fn after(&mut self, call: &ToolCall, outcome: &Outcome) -> Result<Answer> {
        match &call.tool {
            Tool::Read(files) => self.after_read(files, outcome),
            Tool::Search(search) => self.after_search(search, outcome),
            Tool::Edit(edits) => self.after_edit(call, edits, outcome),
            Tool::Shell { line, .. } => self.after_command(call, line, outcome),
            Tool::Other => self.news(),
        }
    }

    /// Takes a call that only costs through the gate.
    fn charge(&mut self, call: &ToolCall) -> Result<Answer> {
        let charges = self.charges(call)?;
        if charges.spends.is_empty() {
            return Ok(Answer::default());
        }
        let intent = Intent::Hook(HookCall { name: call.name(), ..HookCall::default() });
        self.world
            .propose(&Viewer::standing(self.agent.clone()), &Proposal { intent, ..charges })
            .map(Answer::of)
    }

    /// A proposal with one unit of each budget that counts this call.
    fn charges(&mut self, call: &ToolCall) -> Result<Proposal> {
        let mut charges = sameworld_engine::tools::bill(&self.world.policy_in_force()?, &call.names)?;
        if call.may_repeat && !charges.spends.is_empty() {
            charges.id = Some(format!("call-{}", digest(&[self.agent.as_str(), &call.id])).parse()?);
        }
        Ok(charges)
    }

    /// The workspace of this repository that holds `path`, which comes from `real_path`.
    fn checkout_of(&self, path: &Path) -> Option<Rc<LiveCheckout>> {
        match WorkTree::around(path).filter(|tree| tree.common_dir == self.home.tree.common_dir)? {
            tree if tree == self.home.tree => Some(Rc::clone(&self.home)),
            tree => Some(Rc::new(LiveCheckout::new(tree, &self.store, self.home.host_settings))),
        }
    }

    /// Like [`Self::checkout_of`]. The files of a submodule with no store of its own count as ours.
    fn holder_of(&self, path: &Path) -> Option<Rc<LiveCheckout>> {
        self.checkout_of(path).or_else(|| {
            let inner =
                WorkTree::around(path).filter(|tree| !tree.common_dir.join(FOLDER_IN_GIT).exists())?;
            self.holder_of(&inner.superproject()?.top)
        })
    }

    fn linked_checkouts(&self) -> Vec<Rc<LiveCheckout>> {
        let tops = self.home.tree.linked_tops();
        tops.iter()
            .filter_map(|top| self.checkout_of(top).filter(|checkout| checkout.tree.top == *top))
            .collect()
    }

    /// The workspaces that the agent has worked in and that are still there, its present one first.
    fn used_checkouts(&mut self) -> Result<Vec<Rc<LiveCheckout>>> {
        let (agent, home) = (&self.agent, &self.home.id);
        let others = self.world.inspect(|ledger, _| {
            Ok(Vec::from_iter(ledger.state().seats(agent)?.into_iter().filter(|(id, _)| id != home)))
        })?;
        let mut places = vec![Rc::clone(&self.home)];
        for (id, _) in others {
            places.extend(self.checkout_named(&id)?);
        }
        Ok(places)
    }

    fn checkout_named(&mut self, id: &str) -> Result<Option<Rc<LiveCheckout>>> {
        if self.home.id == id {
            return Ok(Some(Rc::clone(&self.home)));
        }
        let known = self.world.inspect(|ledger, _| ledger.state().workspace(id))?.unwrap_or_default();
        let trees = checkouts::candidates(&self.home.tree.common_dir, &known);
        Ok(trees
            .map(|tree| LiveCheckout::new(tree, &self.store, self.home.host_settings))
            .find(|checkout| checkout.id == id)
            .map(Rc::new))
    }

    /// Does `work` in one workspace as the world's only writer. If it asks git, it may run more than once.
    fn at<T>(&mut self, checkout: &LiveCheckout, work: impl Fn(&mut WorkspaceTxn) -> Result<T>) -> Result<T> {
        let agent = &self.agent;
        self.world.change_with_lookups(Durability::Deferred, |ledger, lock| {
            WorkspaceTxn::run(ledger, lock, checkout, agent, &work)
        })
    }

    /// The same for what is no call of the agent's, and so gives it no session there.
    fn observe<T>(
        &mut self,
        checkout: &LiveCheckout,
        work: impl Fn(&mut WorkspaceTxn) -> Result<T>,
    ) -> Result<T> {
        self.world.change_with_lookups(Durability::Deferred, |ledger, lock| {
            WorkspaceTxn::run(ledger, lock, checkout, &AgentId::supervisor(), &work)
        })
    }
}

impl ToolCall {
    fn name(&self) -> String {
        self.names.first().cloned().unwrap_or_default()
    }
}

/// Sorts `items` by workspace, in the order in which those first appear.
fn by_checkout<T>(items: impl IntoIterator<Item = (Rc<LiveCheckout>, T)>) -> Vec<(Rc<LiveCheckout>, Vec<T>)> {
    let mut groups: Vec<(Rc<LiveCheckout>, Vec<T>)> = Vec::new();
    for (checkout, item) in items {
        match groups.iter_mut().find(|(known, _)| known.id == checkout.id) {
            Some((_, group)) => group.push(item),
            None => groups.push((checkout, vec![item])),
        }
    }
    groups
}

/// Claims matter only while the machine runs, so only a spend waits for the disk.
fn durability(charges: &Proposal) -> Durability {
    if charges.spends.is_empty() { Durability::Deferred } else { Durability::Synced }
}
