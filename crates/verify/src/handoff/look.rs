//! Checks a handoff's root, artifacts and objects against a folder. Nothing that it says is ever run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::RunState;
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::relative_path;
use sameworld_core::policy::{Policy, Probe};
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::shorten;
use sameworld_core::value::Value;
use sameworld_core::verdict::Status;
use sameworld_engine::World;
use sameworld_engine::probes::Answer;
use sameworld_git::{Git, Repository, WorkTree};
use sameworld_handoff::verify::Look;
use sameworld_handoff::{Handoff, Json, Object};

use super::HandoffRoot;
use crate::evidence::InputChanges;

/// Objects with these ids are about the log itself, and need no probe.
pub(super) const FACT: &str = "fact:";
pub(super) const CHECK: &str = "check:";
/// The format's artifacts cannot say that a file is gone.
pub(super) const DELETED: &str = "deleted:";
/// A root that starts so says that it is a commit.
const REPO: &str = "repo@";

const SHORTEST_HASH: usize = 7;

/// What a check of a handoff against a folder found.
#[derive(Default)]
pub(super) struct Examination {
    pub look: Look,
    pub has_true_root: bool,
    /// What was seen, by the resource under which the gate can watch it.
    pub seen: BTreeMap<Key, Option<Value>>,
    /// The files that were seen, and whose paths fit in no key.
    pub unwatched: BTreeSet<String>,
}

enum Claim {
    Holds,
    Fails(String),
    Unknown(String),
}

impl Claim {
    fn about_file(path: &str, fault: Option<String>) -> Self {
        fault.map_or(Self::Holds, |fault| Self::Fails(format!("{}: {fault}", shorten(path, 150))))
    }
}

pub(super) fn examine(
    world: &mut World,
    handoff: &Handoff,
    root: &HandoffRoot,
    agent: &AgentId,
) -> Result<Examination> {
    let (policy, run) = world.inspect(|ledger, _| Ok((ledger.state().policy()?, ledger.state().run()?)))?;
    let tree = root.tree(world, &policy);
    let look = Look { by: agent.to_string(), commit: root.head(), tree, ..Look::default() };
    let authority = authority_claim(handoff.root, root, &look, run.as_ref())?;
    let mut found = Examination { look, ..Examination::default() };
    found.has_true_root = matches!(authority, Claim::Holds);
    found.look.lacks_repository = handoff.root.starts_with(REPO) && matches!(authority, Claim::Unknown(_));

    let mut examiner = Examiner { is_home: root.top == world.home(), is_run: run.is_some(), root, found };
    examiner.add(authority);
    for (path, claimed) in &handoff.artifacts {
        examiner.artifact(path, claimed);
    }
    let mut answers = BTreeMap::new();
    for object in &handoff.objects {
        // An alias must not carry a claim past the probe of either name.
        let names = [object.id, handoff.resolve(object.id)];
        match names.into_iter().find_map(|name| Some((name, probe_for(&policy, name)?))) {
            Some((name, probe)) => {
                let answer = answers.entry(name).or_insert_with(|| world.ask(&probe, &root.top, agent));
                examiner.add(compare(name, object, answer));
                if let Ok(answer) = answer {
                    examiner.watch_answer(name, &probe, answer);
                }
            }
            None => {
                let claim = examiner.without_probe(world, object)?;
                examiner.add(claim);
            }
        }
    }
    let mut found = examiner.found;
    if run.is_none() {
        found.look.not_established.extend(uncovered(handoff, root, &found.look)?);
    }
    found.look.probes = answers.into_keys().map(str::to_owned).collect();
    Ok(found)
}

struct Examiner<'a> {
    root: &'a HandoffRoot,
    /// The root is the folder in which the world's probes run.
    is_home: bool,
    is_run: bool,
    found: Examination,
}

impl Examiner<'_> {
    fn add(&mut self, claim: Claim) {
        let look = &mut self.found.look;
        look.checked += usize::from(!matches!(claim, Claim::Unknown(_)));
        match claim {
            Claim::Holds => {}
            Claim::Fails(how) => look.failures.push(how),
            Claim::Unknown(what) => look.not_established.push(what),
        }
    }

    /// `outside:` resources are probed at home, so a file of another checkout is watched by its full path.
    /// In a run, files reach a node through its snapshot.
    fn watch_file(&mut self, path: &str, digest: Option<String>) {
        let full = if self.is_home { Path::new(path).to_owned() } else { self.root.top.join(path) };
        match full.to_str().and_then(|full| Key::outside(&format!("file:{full}")).ok()) {
            _ if self.is_run => {}
            Some(key) => _ = self.found.seen.insert(key, digest.map(Value::String)),
            None => _ = self.found.unwatched.insert(path.to_owned()),
        }
    }

    fn watch_answer(&mut self, name: &str, probe: &Probe, answer: &Answer) {
        let seen = &mut self.found.seen;
        match probe {
            Probe::Fact(key) => _ = seen.insert(key.clone(), answer.value.clone()),
            _ if self.is_home => seen.extend(Key::outside(name).ok().map(|key| (key, answer.value.clone()))),
            Probe::File { file, .. } => {
                if let Ok((_, digest)) = self.root.artifact(file) {
                    self.watch_file(file, digest);
                }
            }
            Probe::Run { .. } => {}
        }
    }

    fn artifact(&mut self, path: &str, claimed: &str) {
        let fault = match self.root.artifact(path) {
            Ok((path, Some(digest))) if digest == claimed => {
                self.watch_file(&path, Some(digest));
                None
            }
            Ok((_, Some(digest))) => Some(format!("it has the digest {digest:.19}…, not {claimed:.19}…")),
            Ok((_, None)) => Some("there is no such file".to_owned()),
            Err(error) => Some(error.message.clone()),
        };
        self.add(Claim::about_file(path, fault));
    }

    fn without_probe(&mut self, world: &mut World, object: &Object) -> Result<Claim> {
        match object.id.strip_prefix(DELETED) {
            Some(path) if matches!(object.value, Json::Bool(true)) => Ok(self.deletion(path)),
            _ if object.id.starts_with(CHECK) => self.check(world, object),
            _ => Ok(Claim::Unknown(format!("{} has no probe", object.id))),
        }
    }

    fn deletion(&mut self, path: &str) -> Claim {
        let fault = match self.root.artifact(path) {
            Ok((path, None)) => {
                self.watch_file(&path, None);
                None
            }
            Ok(_) => Some("it exists, and the handoff says that it was deleted".to_owned()),
            Err(error) => Some(error.message.clone()),
        };
        Claim::about_file(path, fault)
    }

    /// Outside a run, the check's inputs must not have changed since it passed.
    fn check(&self, world: &mut World, Object { id, value, .. }: &Object) -> Result<Claim> {
        let (Some("passed"), Some(tree)) = (value.at("status").text(), value.at("tree").text()) else {
            return Ok(Claim::Unknown(format!("{id} names no run that passed")));
        };
        let receipts = world.inspect(|ledger, _| ledger.state().receipts(id))?;
        if !receipts.iter().any(|it| it.tree.as_str() == tree && it.status == Status::Verified) {
            return Ok(Claim::Fails(format!("{id}: the log has no run that passed on the tree {tree:.12}")));
        }
        Ok(match &self.found.look.tree {
            Some(now) if !self.is_run && passed_on(self.root, now, receipts)?.is_none() => {
                Claim::Fails(format!("{id}: it passed once, but not on the files as they are now"))
            }
            _ => Claim::Holds,
        })
    }
}

/// The newest of a check's `receipts` whose inputs are as in `tree`, if it passed.
pub(super) fn passed_on(
    root: &HandoffRoot,
    tree: &TreeId,
    receipts: Vec<Receipt>,
) -> Result<Option<Receipt>> {
    let Some(repository) = root.checkout.as_ref().map(WorkTree::repository) else { return Ok(None) };
    let mut input_changes = InputChanges::new(&repository, tree, Default::default(), Default::default());
    for receipt in receipts {
        if input_changes.moved(&receipt)?.is_some_and(|moved| moved.iter().all(|path| root.is_handoff(path)))
        {
            return Ok((receipt.status == Status::Verified).then_some(receipt));
        }
    }
    Ok(None)
}

/// The uncommitted changes of which the handoff says nothing.
fn uncovered(handoff: &Handoff, root: &HandoffRoot, look: &Look) -> Result<Vec<String>> {
    let (Some(checkout), Some(head), Some(tree)) = (&root.checkout, &look.commit, &look.tree) else {
        return Ok(Vec::new());
    };
    if hash_in(handoff.root).is_some_and(|hash| tree.starts_with(&hash)) {
        return Ok(Vec::new());
    }
    let deleted = handoff.objects.iter().filter_map(|object| object.id.strip_prefix(DELETED));
    let named = handoff.artifacts.iter().map(|(path, _)| *path).chain(deleted);
    let covered: BTreeSet<String> = named.filter_map(|path| relative_path(path).ok()).gather();
    let changes = checkout.repository().changes(head, tree, &AgentId::supervisor())?;
    let paths = changes.iter().map(|change| &change.path);
    let paths = paths.filter(|path| !covered.contains(path.as_str()) && !root.is_handoff(path));
    let shown = paths.map(|path| shorten(path.as_str(), 150));
    Ok(shown.map(|path| format!("{path} has an uncommitted change that no artifact covers")).collect())
}

fn probe_for(policy: &Policy, name: &str) -> Option<Probe> {
    let fact =
        || name.strip_prefix(FACT)?.parse().ok().filter(|key: &Key| !key.is_outside()).map(Probe::Fact);
    policy.probe(name).cloned().or_else(fact)
}

fn compare(name: &str, object: &Object, answer: &Result<Answer>) -> Claim {
    let claimed = object.value.preview();
    Claim::Fails(match answer {
        Ok(answer) if answer.agrees_with(object.value) => return Claim::Holds,
        Ok(Answer { value: Some(real), .. }) => format!("{name} is {}, not {claimed}", real.preview()),
        Ok(_) => format!("{name} does not exist, and the handoff says {claimed}"),
        Err(error) => format!("{name} could not be probed: {error}"),
    })
}

/// What follows the last `@` or `:` of an authority root.
fn revision(root: &str) -> &str {
    root.rsplit(['@', ':']).next().unwrap_or_default()
}

pub(super) fn hash_in(root: &str) -> Option<String> {
    let name = revision(root);
    (name.len() >= SHORTEST_HASH && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| name.to_lowercase())
}

/// Whether the handoff's authority root `name` is what is checked out.
fn authority_claim(name: &str, root: &HandoffRoot, look: &Look, run: Option<&RunState>) -> Result<Claim> {
    let (hash, shown) = (hash_in(name), shorten(name, 80));
    let is_named = |id: &str| hash.as_ref().is_some_and(|hash| id.starts_with(hash));
    if let (Some(run), Some(_)) = (run, &hash) {
        // A node writes its handoff before it lands, and others may land in between.
        let repository = Repository::of_run(Path::new(&run.repository))?;
        let range = format!("{}..refs/heads/{}", run.commit, run.branch);
        let later = Git::new(repository.git_dir()).args(["log", "--format=%H %T", &range, "--"]).text()?;
        let start = repository.snapshot(&run.commit)?;
        let own = [&*start.commit, &*start.tree].into_iter().chain(look.tree.as_deref());
        return Ok(match later.split_whitespace().chain(own).any(is_named) {
            true => Claim::Holds,
            false => Claim::Fails(format!("the authority root {shown} is no snapshot of this run")),
        });
    }
    let (Some(checkout), Some(head)) = (&root.checkout, &look.commit) else {
        return Ok(Claim::Unknown(format!("the authority root {shown}: no commit is checked out here")));
    };
    let repository = checkout.repository();
    if is_named(head) || look.tree.as_deref().is_some_and(is_named) || is_named(&repository.tree(head)?) {
        return Ok(Claim::Holds);
    }
    let named = match &hash {
        Some(hash) => Vec::from_iter(checkout.commit_of(hash)),
        None => commits_named(checkout, name)?,
    };
    // To commit a handoff moves the head past the root that it names.
    let adds_only_handoffs = |commit: &str| {
        let changes = repository.changes(commit, head, &AgentId::supervisor()).unwrap_or_default();
        !changes.is_empty() && changes.iter().all(|change| root.is_handoff(&change.path))
    };
    if named.iter().any(|it| it == head || (is_ancestor(checkout, it) && adds_only_handoffs(it))) {
        return Ok(Claim::Holds);
    }
    let nothing = format!("the authority root {shown} names no commit");
    Ok(if !named.is_empty() || hash.is_some() {
        let branch = checkout.branch();
        Claim::Fails(format!("the authority root is {shown}, but {head:.12} is checked out, on {branch}"))
    } else if name.starts_with(REPO) {
        Claim::Fails(format!("{nothing}, branch or tag of this repository"))
    } else {
        Claim::Unknown(nothing)
    })
}

/// What a root's name stands for. Several remotes may have a branch of that name.
fn commits_named(checkout: &WorkTree, root: &str) -> Result<Vec<CommitId>> {
    let name = revision(root);
    if name.is_empty() || name.chars().any(|c| c.is_control() || " ~^?*[\\{".contains(c)) {
        return Ok(Vec::new());
    }
    let references = ["heads", "tags", "remotes"].map(|kind| format!("refs/{kind}/{name}"));
    // Git also takes a few digits for a hash, which the end of another kind of root may be by chance.
    let bare = (name == "HEAD" || root.starts_with(REPO)).then(|| name.to_owned());
    if let Some(commit) = references.into_iter().chain(bare).find_map(|it| checkout.commit_of(&it)) {
        return Ok(vec![commit]);
    }
    let (repository, pattern) = (checkout.repository(), format!("refs/remotes/*/{name}"));
    let found =
        Git::new(repository.git_dir()).args(["for-each-ref", "--format=%(objectname)", &pattern]).text()?;
    Ok(found.lines().map(CommitId::from).collect())
}

pub(super) fn is_ancestor(checkout: &WorkTree, hash: &str) -> bool {
    checkout.repository().merge_base(hash, "HEAD").is_ok_and(|base| base.starts_with(hash))
}
