//! Files that sameworld reads and writes for an agent. A view holds each as `outside:file:PATH`.
//!
//! They share the hooks' record of each file, with its claims, authors and versions. A write happens under the
//! world's write lock, so no other comes between its verdict and the file.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sameworld_core::event::{Body, Reading};
use sameworld_core::files::RepoPath;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::Likeness;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::resource::Resource;
use sameworld_core::state::facts::Facts;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::shorten;
use sameworld_core::value::Value;
use sameworld_core::verdict::{Code, Finding, Verdict};
use sameworld_core::work::{Note, Party, Via};
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_engine::probes::record_answers_from;
use sameworld_engine::proposals::submit;
use sameworld_engine::reads::record_reading;
use sameworld_engine::{Site, World, WriteLock};
use sameworld_git::{WorkTree, cannot, real_path, replace_file};
use sameworld_handoff::json::Digest;
use sameworld_ownership::edit::{Edit, Replacement};
use sameworld_ownership::seen::SeenText;
use sameworld_ownership::text::Text;
use sameworld_store::Durability;
use sha2::{Digest as _, Sha256};

use crate::files::ObservedFile;
use crate::live_checkout::LiveCheckout;
use crate::transaction::WorkspaceTxn;
use crate::versions;

pub enum Change {
    Whole(String),
    /// `old` must occur exactly once.
    Replace {
        old: String,
        new: String,
    },
}

/// A file of the project.
pub struct Target {
    file: PathBuf,
    /// From the top of the project, as roles name it.
    path: RepoPath,
    key: Key,
    /// The folder from which `key` names it.
    home: PathBuf,
    /// `None` in a run, where each node has a checkout of its own and lands it as a whole.
    checkout: Option<LiveCheckout>,
}

/// The checkout around `folder`, or outside git the policy's folder.
pub fn project(site: &Site, folder: &Path) -> WorkTree {
    let beside_policy = site.policy_file.as_deref().and_then(Path::parent).unwrap_or(folder);
    WorkTree::around(folder).unwrap_or_else(|| WorkTree::without_git(real_path(beside_policy)))
}

/// `name` starts from the top of the [`project`].
pub fn target(world: &mut World, site: &Site, folder: &Path, name: &str) -> Result<Target> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(Error::input(format!("{:?} is not a path", shorten(name, 80))));
    }
    let checkout = LiveCheckout::new(project(site, folder), &site.store, &[]);
    let top = &checkout.tree.top;
    // The second pass follows a link that `missing/../link` hid from the first.
    let file = real_path(&real_path(&top.join(name)));
    let inner = file.strip_prefix(top).ok().filter(|inner| {
        !inner.iter().any(|part| part.eq_ignore_ascii_case(".git"))
            && !file.starts_with(real_path(&site.store))
            // Only a link that leads nowhere is still one.
            && !file.is_symlink()
    });
    let Some(inner) = inner else {
        return Err(Error::not_permitted(format!("{name} is not among the project's files"))
            .hint(format!("write a path from {}", top.display())));
    };
    let viewed = file.strip_prefix(world.home()).unwrap_or(&file);
    let key = Key::outside(&format!("file:{}", viewed.display())).map_err(|error| error.about(name))?;
    let path = RepoPath::from_bytes(inner.as_os_str().as_encoded_bytes());
    let checkout = world.inspect(|ledger, _| ledger.state().run())?.is_none().then_some(checkout);
    Ok(Target { path, key, home: world.home(), file, checkout })
}

/// `None` if there is no such file, which enters the view as well.
pub fn read_file(world: &mut World, viewer: &Viewer, target: &Target) -> Result<Option<String>> {
    world.change_with_lookups(Durability::Deferred, |ledger, lock| match target.text() {
        Ok(text) => {
            target.look(ledger, lock, &viewer.agent, text.as_deref())?;
            target.see(ledger, lock, viewer).map(|()| Ok(text))
        }
        // The agent learns that the file is no longer text, and could never read it again to be fresh.
        Err(error)
            if error.code == ErrorCode::BadInput
                && ledger.state().view(viewer)?.seen.contains_key(&target.key) =>
        {
            let keys = [target.key.clone()].into();
            ledger
                .record(&viewer.agent, Body::Forget { view: viewer.view.clone(), keys })
                .map(|()| Err(error))
        }
        Err(error) => Err(error),
    })?
}

pub fn change_file(world: &mut World, viewer: &Viewer, target: &Target, change: &Change) -> Result<Verdict> {
    let (Target { file, path, key, .. }, agent) = (target, &viewer.agent);
    // The next program that opens the world would adopt it.
    if !agent.is_person() && file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME)) {
        return Err(Error::not_permitted(format!("{path} is the policy, which only a person changes")));
    }
    let replaced = Cell::new(None);
    let outcome = world.at_gate(viewer, &Proposal::default(), |ledger, lock| {
        let before = target.text()?;
        target.look(ledger, lock, agent, before.as_deref())?;
        let after = change.apply(before.as_deref(), path);
        let seen = ledger.state().view(viewer)?.seen.get(key).map(|seen| seen.version);
        let is_fresh = seen == Some(Facts::shared(ledger.state()).get(key)?.version);
        // `get` and a handoff put a file into the view by its hash, which does not show what a write would replace.
        let knows_only_hash = target.observe(ledger, lock, |txn| {
            let sight = txn.state().sight(agent, &txn.checkout.id, path)?;
            Ok(is_fresh && sight.map(|it| it.version) != Some(txn.read(path)?.text.version))
        })?;
        let was_read = seen.is_some() && knows_only_hash != Some(true);
        let is_whole = matches!(change, Change::Whole(_));
        let is_blind = is_whole && !was_read && before.is_some() && before.as_ref() != after.as_ref().ok();
        let mut conflicts = Vec::from_iter(is_blind.then(|| blind_write(path)));
        conflicts.extend(
            target.observe(ledger, lock, |txn| txn.look(path).map(|it| txn.claim_against(&it)))?.flatten(),
        );
        let intent = Intent::FileWrite { path: path.clone(), key: key.clone(), conflicts };
        let verdict = submit(ledger, viewer, &Proposal::with_intent(intent))?;
        // A stale view comes first: it is why a quoted text is not there.
        if !verdict.is_accepted() {
            return Ok(verdict);
        }
        let after = after?;
        let written = ledger.state().probed(key, Some(&hash(&after)), ledger.next_seq())?;
        if let Some(mut write) = written {
            write.after.by = Some(agent.clone());
            ledger.record(agent, Body::Probe(vec![write]))?;
            let text = |text: &String| Text::new(text.as_bytes());
            let before = before.as_ref().map_or_else(Text::absent, text);
            if target
                .observe(ledger, lock, |txn| txn.write_for(agent, path, &before, text(&after)))?
                .is_none()
            {
                replace_file(file, after.as_bytes())?;
            }
            replaced.set(Some(before));
        }
        // Who replaced a part of a file has not seen the rest.
        if is_whole || was_read {
            target.see(ledger, lock, viewer)?;
        } else if seen.is_some() {
            target.enter_view(ledger, viewer)?;
        }
        Ok(verdict)
    });
    // The store has failed, and a write that is not in the log must not stay.
    if let Some(before) = replaced.take().filter(|_| outcome.is_err()) {
        before.bytes().map_or_else(
            || fs::remove_file(file).map_err(cannot("remove", file)),
            |bytes| replace_file(file, bytes),
        )?;
    }
    outcome
}

impl WorkspaceTxn<'_, '_> {
    /// Logs the change from `before` as `agent`'s. The file is written last, when git has been asked all there is.
    fn write_for(&mut self, agent: &AgentId, path: &RepoPath, before: &Text, text: Text) -> Result<()> {
        self.checkout.versions.keep(&text)?;
        let mut observed = ObservedFile { text, stamp: None, ..self.read(path)? };
        self.log_change(&mut observed, Party::Known(agent.clone()), Via::Tool)?;
        // No survey need follow, so the lines that were changed earlier get their owner now.
        if !observed.record.is_listed
            && let Some(blob) = self.lookups.committed(path)
        {
            self.list(&observed, Some(&blob), &self.lookups.text_of(path, &observed.record, Some(&blob)))?;
        }
        let file = self.checkout.tree.path_of(path);
        self.lookups.lock.keep()?;
        if versions::read(&file).version != before.version {
            return Err(self.lookups.lock.start_again());
        }
        replace_file(&file, observed.text.bytes().unwrap_or_default())?;
        self.note(Note::Touched {
            path: path.clone(),
            stamp: versions::stamp(&file),
            mode: versions::mode(&file),
        });
        Ok(())
    }
}

impl Target {
    /// The paths that this one may be a slip for: each name in it that is not there gives way to those like it.
    pub fn near_paths(&self) -> Vec<String> {
        let names = Vec::from_iter(self.path.as_str().split('/'));
        let Some(top) = self.file.ancestors().nth(names.len()) else { return Vec::new() };
        let mut paths = vec![PathBuf::new()];
        for name in names {
            let inside = |folder: &PathBuf| {
                if top.join(folder).join(name).exists() {
                    return vec![folder.join(name)];
                }
                let others = fs::read_dir(top.join(folder)).into_iter().flatten().flatten();
                let others = others.map(|entry| entry.file_name());
                let near = others.filter(|other| Likeness::Faint.holds(name, &other.to_string_lossy()));
                near.map(|other| folder.join(other)).collect()
            };
            paths = paths.iter().flat_map(inside).collect();
        }
        paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// sameworld itself observes, so that the agent gets no session, as one behind a hook has.
    fn observe<T>(
        &self,
        ledger: &mut Ledger,
        lock: &WriteLock,
        work: impl FnOnce(&mut WorkspaceTxn) -> Result<T>,
    ) -> Result<Option<T>> {
        let run = |checkout| WorkspaceTxn::run(ledger, lock, checkout, &AgentId::supervisor(), work);
        self.checkout.as_ref().map(run).transpose()
    }

    /// Records how the file, which holds `text`, has changed since it was last observed.
    fn look(&self, ledger: &mut Ledger, lock: &WriteLock, agent: &AgentId, text: Option<&str>) -> Result<()> {
        self.observe(ledger, lock, |txn| txn.look(&self.path))?;
        record_answers_from(ledger, agent, &[(self.key.clone(), text.map(hash))].into(), Some(&self.home))
    }

    fn text(&self) -> Result<Option<String>> {
        let (path, failed) = (&self.path, cannot("read", &self.file));
        // A pipe or a device would never end.
        match fs::metadata(&self.file) {
            Ok(found) if found.is_file() => {}
            Ok(_) => return Err(Error::input(format!("{} is not a regular file", self.file.display()))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::input(format!("cannot read {path}: {cause}"))),
        }
        let bytes =
            sameworld_git::read_bounded(&self.file, limits::KEPT_FILE_BYTES as usize).map_err(&failed)?;
        require_size(bytes.len(), path)?;
        String::from_utf8(bytes).map(Some).map_err(|_| Error::input(format!("{path} is not UTF-8 text")))
    }

    /// The agent has all of its text.
    fn see(&self, ledger: &mut Ledger, lock: &WriteLock, viewer: &Viewer) -> Result<()> {
        self.observe(ledger, lock, |txn| {
            let observed = txn.read(&self.path)?;
            let sight = txn.state().sight(&viewer.agent, &txn.checkout.id, &self.path)?;
            if sight.is_none_or(|it| it.version != observed.text.version) {
                txn.note(txn.sighting(&viewer.agent, &observed, &SeenText::whole(&observed.text), None)?);
            }
            Ok(())
        })?;
        self.enter_view(ledger, viewer)
    }

    fn enter_view(&self, ledger: &mut Ledger, viewer: &Viewer) -> Result<()> {
        let facts = [(self.key.clone(), Facts::shared(ledger.state()).get(&self.key)?.version)].into();
        record_reading(ledger, viewer, Reading { facts, ..Reading::default() })
    }
}

impl Change {
    fn apply(&self, before: Option<&str>, path: &RepoPath) -> Result<String> {
        let after = match (self, before) {
            (Self::Whole(text), _) => text.clone(),
            (_, None) => return Err(Error::not_found(format!("there is no file {path}"))),
            (Self::Replace { old, new }, Some(before)) => {
                let replacement = Replacement { old: old.clone(), new: new.clone(), is_everywhere: false };
                let after = Edit::Replace(vec![replacement]).apply(&Text::new(before.as_bytes()));
                after.as_ref().and_then(Text::as_str).map(str::to_owned).ok_or_else(|| {
                    Error::input(format!("the text to replace is not in {path} exactly once"))
                        .hint("read the file, and quote enough of it to be unique")
                })?
            }
        };
        require_size(after.len(), path).map(|()| after)
    }
}

fn require_size(bytes: usize, path: &RepoPath) -> Result<()> {
    if bytes as u64 > limits::KEPT_FILE_BYTES {
        return Err(Error::input(format!(
            "{path}: a file has at most {} MiB",
            limits::KEPT_FILE_BYTES >> 20
        )));
    }
    Ok(())
}

/// As a probe of the file answers.
fn hash(text: &str) -> Value {
    Value::String(Digest::finish(Sha256::new().chain_update(text)).to_string())
}

fn blind_write(path: &RepoPath) -> Finding {
    let message = format!("{path} already holds text, which you have not read");
    Finding::new(Code::BlindWrite, Resource::File(path.clone()), message, format!("read {path} first"))
}
