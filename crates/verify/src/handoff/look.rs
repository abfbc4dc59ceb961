//! Holds a handoff's root, artifacts and objects against a scene. Nothing that it says is ever run.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::event::RunState;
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

use super::{HandoffRoot, tree_of};
use crate::evidence::InputChanges;

/// Objects with these ids are about the log itself, and need no probe.
pub(super) const FACT: &str = "fact:";
pub(super) const CHECK: &str = "check:";
/// The format's artifacts cannot say that a file is gone.
pub(super) const DELETED: &str = "deleted:";
/// A root that starts so says that it is a commit.
const REPO: &str = "repo@";

const SHORTEST_HASH: usize = 7;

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

impl Examination {
    fn add(&mut self, claim: Claim) {
        self.look.checked += usize::from(!matches!(claim, Claim::Unknown(_)));
        match claim {
            Claim::Holds => {}
            Claim::Fails(how) => self.look.failures.push(how),
            Claim::Unknown(what) => self.look.not_established.push(what),
        }
    }
}

pub(super) fn examine(
    world: &mut World,
    handoff: &Handoff,
    handoff_root: &HandoffRoot,
    agent: &AgentId,
) -> Result<Examination> {
    let (policy, run) = world.inspect(|ledger, _| Ok((ledger.state().policy()?, ledger.state().run()?)))?;
    let commit = handoff_root.checkout.as_ref().and_then(|checkout| checkout.commit_of("HEAD"));
    let look = Look {
        by: agent.to_string(),
        commit,
        tree: tree_of(world, handoff_root, &policy),
        ..Look::default()
    };
    let root = root(handoff.root, handoff_root, &look, run.as_ref())?;
    let mut found =
        Examination { look, has_true_root: matches!(root, Claim::Holds), ..Examination::default() };
    found.look.lacks_repository = handoff.root.starts_with(REPO) && matches!(root, Claim::Unknown(_));
    found.add(root);

    // `outside:` resources are probed at home, so a file of another checkout is watched by its full path.
    // In a run, files reach a node through its snapshot.
    let is_home = handoff_root.top == world.home();
    let watch = |found: &mut Examination, path: &str, digest: Option<String>| {
        let full = if is_home { Path::new(path).to_owned() } else { handoff_root.top.join(path) };
        match full.to_str().and_then(|full| Key::outside(&format!("file:{full}")).ok()) {
            _ if run.is_some() => {}
            Some(key) => _ = found.seen.insert(key, digest.map(Value::String)),
            None => _ = found.unwatched.insert(path.to_owned()),
        }
    };
    for (path, claimed) in &handoff.artifacts {
        let fault = match handoff_root.artifact(path) {
            Ok((path, Some(digest))) if digest == *claimed => {
                watch(&mut found, &path, Some(digest));
                None
            }
            Ok((_, Some(digest))) => Some(format!("it has the digest {digest:.19}…, not {claimed:.19}…")),
            Ok((_, None)) => Some("there is no such file".to_owned()),
            Err(error) => Some(error.message),
        };
        found.add(
            fault.map_or(Claim::Holds, |fault| Claim::Fails(format!("{}: {fault}", shorten(path, 150)))),
        );
    }

    let mut answers: BTreeMap<&str, Result<Answer>> = BTreeMap::new();
    for object in &handoff.objects {
        // An alias must not carry a claim past the probe of either name.
        let names = [object.id, handoff.resolve(object.id)];
        let Some((name, probe)) = names.into_iter().find_map(|name| Some((name, probe_for(&policy, name)?)))
        else {
            let claim = match object.id.strip_prefix(DELETED) {
                Some(path) if matches!(object.value, Json::Bool(true)) => match absence(handoff_root, path) {
                    Ok(path) => {
                        watch(&mut found, &path, None);
                        Claim::Holds
                    }
                    Err(fault) => Claim::Fails(format!("{}: {fault}", shorten(path, 150))),
                },
                _ if object.id.starts_with(CHECK) => check_claim(
                    world,
                    object,
                    handoff_root,
                    found.look.tree.as_deref().filter(|_| run.is_none()),
                )?,
                _ => Claim::Unknown(format!("{} has no probe", object.id)),
            };
            found.add(claim);
            continue;
        };
        let answer = match answers.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(world.ask(&probe, &handoff_root.top, agent)),
        };
        found.add(compare(name, object, answer));
        let Ok(answer) = answer else { continue };
        match &probe {
            Probe::Fact(key) => _ = found.seen.insert(key.clone(), answer.value.clone()),
            _ if is_home => found.seen.extend(Key::outside(name).ok().map(|key| (key, answer.value.clone()))),
            Probe::File { file, .. } => {
                if let Ok((_, digest)) = handoff_root.artifact(file) {
                    watch(&mut found, file, digest);
                }
            }
            Probe::Run { .. } => {}
        }
    }
    if run.is_none() {
        let uncovered = uncovered(handoff, handoff_root, &found.look)?;
        found.look.not_established.extend(uncovered);
    }
    found.look.probes = answers.into_keys().map(str::to_owned).collect();
    Ok(found)
}

/// With `tree`, the check's inputs must not have changed since.
fn check_claim(
    world: &mut World,
    object: &Object,
    handoff_root: &HandoffRoot,
    tree: Option<&str>,
) -> Result<Claim> {
    let (id, claimed) = (object.id, object.value);
    let (Some("passed"), Some(claimed_tree)) = (claimed.at("status").text(), claimed.at("tree").text())
    else {
        return Ok(Claim::Unknown(format!("{id} names no run that passed")));
    };
    let receipts = world.inspect(|ledger, _| ledger.state().receipts(id))?;
    if !receipts.iter().any(|it| it.tree == claimed_tree && it.status == Status::Verified) {
        return Ok(Claim::Fails(format!(
            "{id}: the log has no run that passed on the tree {claimed_tree:.12}"
        )));
    }
    Ok(match tree {
        Some(tree) if passed_on(handoff_root, tree, receipts)?.is_none() => {
            Claim::Fails(format!("{id}: it passed once, but not on the files as they are now"))
        }
        _ => Claim::Holds,
    })
}

/// The newest of a check's `receipts` whose inputs are as in `tree`, if it passed.
pub(super) fn passed_on(
    handoff_root: &HandoffRoot,
    tree: &str,
    receipts: Vec<Receipt>,
) -> Result<Option<Receipt>> {
    let Some(repository) = handoff_root.checkout.as_ref().map(WorkTree::repository) else { return Ok(None) };
    let mut input_changes = InputChanges::new(&repository, tree, Default::default(), Default::default());
    for receipt in receipts {
        if input_changes
            .moved(&receipt)?
            .is_some_and(|moved| moved.iter().all(|path| handoff_root.is_handoff(path)))
        {
            return Ok((receipt.status == Status::Verified).then_some(receipt));
        }
    }
    Ok(None)
}

/// The path of a file that is not there. The error says why that does not hold.
fn absence(handoff_root: &HandoffRoot, path: &str) -> std::result::Result<String, String> {
    match handoff_root.artifact(path) {
        Ok((path, None)) => Ok(path),
        Ok(_) => Err("it exists, and the handoff says that it was deleted".to_owned()),
        Err(error) => Err(error.message),
    }
}

/// The uncommitted changes of which the handoff says nothing.
fn uncovered(handoff: &Handoff, handoff_root: &HandoffRoot, look: &Look) -> Result<Vec<String>> {
    let (Some(checkout), Some(head), Some(tree)) = (&handoff_root.checkout, &look.commit, &look.tree) else {
        return Ok(Vec::new());
    };
    if hash_in(handoff.root).is_some_and(|hash| tree.starts_with(&hash)) {
        return Ok(Vec::new());
    }
    let mut covered = BTreeSet::new();
    for (path, _) in &handoff.artifacts {
        covered.extend(relative_path(path).ok());
    }
    let deleted = handoff.objects.iter().filter_map(|object| object.id.strip_prefix(DELETED));
    covered.extend(deleted.filter_map(|path| relative_path(path).ok()));
    let changes = checkout.repository().changes(head, tree, &AgentId::supervisor())?;
    let paths = changes.into_iter().map(|change| change.path);
    Ok(paths
        .filter(|path| !covered.contains(path.as_str()) && !handoff_root.is_handoff(path))
        .map(|path| {
            format!("{} has an uncommitted change that no artifact covers", shorten(path.as_str(), 150))
        })
        .collect())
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

fn root(root: &str, handoff_root: &HandoffRoot, look: &Look, run: Option<&RunState>) -> Result<Claim> {
    let (hash, shown) = (hash_in(root), shorten(root, 80));
    let is_named = |id: &str| hash.as_ref().is_some_and(|hash| id.starts_with(hash));
    if let (Some(run), Some(_)) = (run, &hash) {
        // A node writes its handoff before it lands, and others may land in between.
        let repository = Repository::of_run(Path::new(&run.repository))?;
        let range = format!("{}..refs/heads/{}", run.commit, run.branch);
        let later = Git::new(repository.git_dir()).args(["log", "--format=%H %T", &range, "--"]).text()?;
        let start = repository.snapshot(&run.commit)?;
        let own = [&start.commit, &start.tree].into_iter().chain(&look.tree).map(String::as_str);
        return Ok(match later.split_whitespace().chain(own).any(is_named) {
            true => Claim::Holds,
            false => Claim::Fails(format!("the authority root {shown} is no snapshot of this run")),
        });
    }
    let (Some(checkout), Some(head)) = (&handoff_root.checkout, &look.commit) else {
        return Ok(Claim::Unknown(format!("the authority root {shown}: no commit is checked out here")));
    };
    let repository = checkout.repository();
    if is_named(head) || look.tree.as_deref().is_some_and(is_named) || is_named(&repository.tree(head)?) {
        return Ok(Claim::Holds);
    }
    let named = match &hash {
        Some(hash) => Vec::from_iter(checkout.commit_of(hash)),
        None => commits_named(checkout, root)?,
    };
    // To commit a handoff moves the head past the root that it names.
    let is_head = |commit: &String| {
        let changes = || repository.changes(commit, head, &AgentId::supervisor());
        let adds_only_handoffs = || {
            changes().is_ok_and(|all| {
                !all.is_empty() && all.iter().all(|change| handoff_root.is_handoff(&change.path))
            })
        };
        commit == head || (is_ancestor(checkout, commit) && adds_only_handoffs())
    };
    let nothing = format!("the authority root {shown} names no commit");
    Ok(match named.is_empty() && hash.is_none() {
        false if named.iter().any(is_head) => Claim::Holds,
        true if root.starts_with(REPO) => {
            Claim::Fails(format!("{nothing}, branch or tag of this repository"))
        }
        true => Claim::Unknown(nothing),
        _ => Claim::Fails(format!(
            "the authority root is {shown}, but {head:.12} is checked out, on {}",
            checkout.branch()
        )),
    })
}

/// What a root's name stands for. Several remotes may have a branch of that name.
fn commits_named(checkout: &WorkTree, root: &str) -> Result<Vec<String>> {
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
    Ok(found.lines().map(str::to_owned).collect())
}

pub(super) fn is_ancestor(checkout: &WorkTree, hash: &str) -> bool {
    checkout.repository().merge_base(hash, "HEAD").is_ok_and(|base| base.starts_with(hash))
}
