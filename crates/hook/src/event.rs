//! Takes a host's event to the guard. Every outcome, a panic too, is an answer.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use sameworld_core::error::Details;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::text::digest;
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_engine::storage::disk;
use sameworld_engine::{Site, World};
use sameworld_git::{WorkTree, real_path, require_trusted};
use sameworld_hosts::setup::SETTINGS_FILES;
use sameworld_hosts::{Event, Host, Moment, PROBE_ANSWER, Reply};
use sameworld_install::watch;
use sameworld_workspace::{Answer, Guard, Tool};

use crate::{Hook, is_guarded, without_panic};

/// What is read of each end of an event that is too large.
const EDGE_BYTES: usize = 1 << 20;

impl Hook {
    /// Reads one event of `host`, and returns what to print.
    pub fn answer(&self, host: Host, input: impl Read) -> String {
        match without_panic(|| read_event(host, input, self.agent.as_deref())) {
            Ok(event) => {
                let reply = self.respond(&event);
                if let Some(warning) = &reply.warning {
                    (self.warn)(warning);
                }
                reply.to_json(event.host, &event.name, &event.moment)
            }
            Err(error) => {
                (self.warn)(&format!("sameworld let this event pass: {error}"));
                Reply::default().to_json(host, "", &Moment::Other)
            }
        }
    }

    fn respond(&self, event: &Event) -> Reply {
        if matches!(event.moment, Moment::Other) {
            return Reply::default();
        }
        let Some((tree, site)) = self.find_repository(event) else { return outside_any_repository(event) };
        reply_despite_errors(event, &site, || self.guard(event, tree, &site))
    }

    /// An agent may wander out of its repository, and must not leave a store in each one that it visits.
    fn find_repository(&self, event: &Event) -> Option<(WorkTree, Site)> {
        let open = |path: &Path| {
            let real = real_path(path);
            let tree = WorkTree::around(&real)?;
            let folder = real.ancestors().find(|folder| folder.is_dir())?;
            // A name that is no store is refused later, if this repository is guarded.
            Some((
                tree,
                Site::find(folder, self.store.as_deref()).or_else(|_| Site::find(folder, None)).ok()?,
            ))
        };
        let project = Host::ALL.iter().filter_map(|host| host.profile().project_folder());
        let outer = std::iter::successors(Some(real_path(&event.folder)), |folder| {
            Some(WorkTree::around(folder)?.superproject()?.top)
        });
        let places = outer.chain(event.first_path()).chain(project);
        places.filter_map(|place| open(&place)).find(|(tree, site)| is_guarded(tree, site))
    }

    fn guard(&self, event: &Event, tree: WorkTree, site: &Site) -> Result<Reply> {
        // Whatever keeps the hook from its world counts as a store that fails, and so stops writes.
        let open = || {
            if let Some(store) = &self.store {
                Site::find(&tree.top, Some(store))?.require_folder("a hook")?;
            }
            site.open(self.world.clone()?)
        };
        let mut world = open()
            .map_err(|error| Details { code: ErrorCode::StoreFailed, ..error.into_details() }.into_error())?;
        if event.is_probe() {
            return world.policy().map(|_| Reply::refusal(PROBE_ANSWER.to_owned()));
        }
        note_call(site, event.host);
        let recovered = (self.recover)(site, &tree.top);
        let warning = match world.sync_policy(&event.folder, site.policy_file.as_deref(), &event.agent) {
            Err(error) if error.code == ErrorCode::BadInput => {
                return Ok(without_first_policy(event, &error));
            }
            standing => standing?.warning().and_then(|warning| self.first_telling(warning, site, event)),
        };
        if let Some(flaw) = event.flaw.as_ref().filter(|_| event.is_unread_write()) {
            return answer_unread_write(&mut world, flaw);
        }
        let mut guard = Guard::new(
            &mut world,
            &site.store,
            tree.clone(),
            event.agent.clone(),
            &event.folder,
            &SETTINGS_FILES,
        );
        let mut answer = match &event.moment {
            Moment::Before(call) => {
                let files = if call.tool.may_write() { watch::settings_files(&tree) } else { Vec::new() };
                match guard
                    .keep_hooks_on(call, &files, |file, text| watch::switches_off(&tree, file, text))?
                {
                    refused if refused.refusal.is_some() => refused,
                    _ => guard.before(call)?,
                }
            }
            Moment::After(call, outcome) => {
                let answer = guard.after(call, outcome)?;
                // The hosts' settings are ignored files too, and there is no need to speak of that.
                if matches!(&call.tool, Tool::Shell { line, .. } if line.cleans_ignored()) {
                    let _ = sameworld_install::refresh(&event.folder);
                }
                answer
            }
            Moment::CallsEnded => guard.end_calls()?,
            Moment::BatchEnded(files) => guard.end_batch(files)?,
            Moment::Prompt => guard.prompted()?,
            Moment::Start | Moment::Resumed => {
                // Package managers put their own git hooks back, and with that remove ours.
                let _ = sameworld_install::refresh(&event.folder);
                if matches!(event.moment, Moment::Resumed) {
                    guard.lost_context(true)?
                } else {
                    guard.started()?
                }
            }
            Moment::Compacted => guard.lost_context(false)?,
            Moment::Report => guard.stop(false, &(self.until_stop_limit)()?)?,
            Moment::Stop => guard.stop(true, &(self.until_stop_limit)()?)?,
            Moment::End => guard.leave()?,
            Moment::Other => Answer::default(),
        };
        if let Some(said) = hooks_gone_off(event, &tree, site) {
            answer.context.extend(matches!(event.moment, Moment::After(..)).then(|| said.clone()));
            answer.warnings.push(format!("sameworld: {said}"));
        }
        answer.warnings.extend(warning);
        answer.warnings.extend(recovered.iter().map(|what| format!("sameworld: {what}")));
        answer.warnings.extend(
            event.flaw.iter().map(|flaw| format!("sameworld read only a part of this event: {flaw}")),
        );
        Ok(Reply::of(answer, &event.moment))
    }

    /// The person is told once of each problem, and again when a session starts.
    fn first_telling(&self, warning: String, site: &Site, event: &Event) -> Option<String> {
        let (told, mark) = (site.hooks_folder().join("warned"), digest(&[&warning]));
        if matches!(event.moment, Moment::Start | Moment::Resumed)
            || fs::read_to_string(&told).ok().as_ref() != Some(&mark)
        {
            let _ = fs::write(told, mark);
            return Some(format!("sameworld: {warning}"));
        }
        (self.warn)(&warning);
        None
    }
}

/// It looks on both sides of each call that could switch hooks off, so that only an agent's doing is mended.
fn hooks_gone_off(event: &Event, tree: &WorkTree, site: &Site) -> Option<String> {
    let (call, is_over) = match &event.moment {
        Moment::Before(call) => (call, false),
        Moment::After(call, _) => (call, true),
        _ => return None,
    };
    let is_of_settings = |path: &Path| {
        let mut names =
            path.strip_prefix(&tree.top).unwrap_or(path).iter().map(|name| name.to_string_lossy());
        names.any(|name| name.starts_with('.') || name.contains("hooks"))
    };
    let may_switch = match &call.tool {
        Tool::Shell { line, .. } => !line.is_read_only(),
        Tool::Edit(edits) => edits.iter().any(|edit| is_of_settings(&edit.path)),
        _ => false,
    };
    // The guard itself speaks of a repository or a store that fails.
    may_switch.then(|| watch::look(tree, &site.hooks_folder(), is_over).ok()?).flatten()
}

fn read_event(host: Host, mut input: impl Read, named: Option<&str>) -> Result<Event> {
    let (mut payload, failed) = (Vec::new(), |cause| Error::system("read the event", cause));
    input.by_ref().take(limits::PAYLOAD_BYTES + 1).read_to_end(&mut payload).map_err(failed)?;
    if payload.len() as u64 <= limits::PAYLOAD_BYTES {
        return Event::parse(host, &payload, named);
    }
    // Its short fields are at its two ends.
    loop {
        payload.drain(EDGE_BYTES..payload.len() - EDGE_BYTES);
        if input.by_ref().take(limits::PAYLOAD_BYTES).read_to_end(&mut payload).map_err(failed)? == 0 {
            let flaw = Error::input(format!("it is larger than {} MiB", limits::PAYLOAD_BYTES >> 20));
            return Event::salvage(host, &payload, named, flaw);
        }
    }
}

/// A worktree loses the way to its store when its repository is moved.
fn outside_any_repository(event: &Event) -> Reply {
    let folder = real_path(&event.folder);
    if matches!(&event.moment, Moment::Before(call) if call.tool.may_write())
        && WorkTree::around(&folder).is_none()
        && let Err(error) = require_trusted(&folder)
    {
        return Reply::warning(format!("sameworld let this pass unchecked: {error}"));
    }
    Reply::default()
}

fn reply_despite_errors(event: &Event, site: &Site, judge: impl FnOnce() -> Result<Reply>) -> Reply {
    without_panic(judge).unwrap_or_else(|error| {
        let is_stopped =
            matches!(&event.moment, Moment::Before(call) if !site.passes_unjudged(call.tool.may_write(), &error));
        if !event.is_probe() && !is_stopped {
            return Reply::warning(format!("sameworld let this pass unchecked: {error}"));
        }
        Reply::refusal(format!(
            "sameworld cannot judge this write, so nothing was changed: {error}.\nnext: ask a person to run \
             `sameworld doctor`, or to set `on_error = \"allow\"` under [gate] in {FILE_NAME}"
        ))
    })
}

fn answer_unread_write(world: &mut World, flaw: &Error) -> Result<Reply> {
    if sameworld_workspace::lets_unjudged_writes_pass(world)? {
        return Ok(Reply::warning(format!("sameworld let this event pass unchecked: {flaw}")));
    }
    Ok(Reply::refusal(format!(
        "sameworld cannot read the event of this call, so nothing was changed: {flaw}.\nnext: do the same in several smaller calls"
    )))
}

/// No agent has worked here yet, and none begins before the slip is mended.
fn without_first_policy(event: &Event, slip: &Error) -> Reply {
    match &event.moment {
        Moment::Before(call) if call.tool.may_write() => Reply::refusal(format!(
            "sameworld cannot put a policy in force, so nothing was changed: {slip}.\nnext: ask a person to mend that"
        )),
        _ => Reply::warning(format!("sameworld refuses writes until a person mends this: {slip}")),
    }
}

/// `doctor` reads this file's time. Failing to set it is no reason to fail.
fn note_call(site: &Site, host: Host) {
    let folder = site.hooks_folder();
    let open = || File::options().append(true).create(true).open(folder.join(host.as_str()));
    let file = open().or_else(|_| disk::make_folders(&folder).and_then(|()| open()));
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_panic_refuses_a_write_and_lets_all_else_pass() {
        let folder = tempfile::tempdir().unwrap();
        let answer = |name: &str, tool: &str| -> Value {
            let input = json!({"file_path": "x", "content": ""});
            let payload = json!({"hook_event_name": name, "tool_name": tool, "tool_input": input});
            let event = Event::parse(Host::Claude, payload.to_string().as_bytes(), None).unwrap();
            let site = Site::find(folder.path(), None).unwrap();
            let reply = reply_despite_errors(&event, &site, || panic!("a bug"));
            serde_json::from_str(&reply.to_json(event.host, &event.name, &event.moment)).unwrap()
        };
        let refusal = &answer("PreToolUse", "Write")["hookSpecificOutput"];
        assert_eq!(refusal["permissionDecision"], "deny");
        assert!(refusal["permissionDecisionReason"].as_str().unwrap().contains("an internal error"));

        let passes = |answer: Value| answer.as_object().unwrap().keys().eq(["systemMessage"]);
        assert!(passes(answer("PreToolUse", "Read")) && passes(answer("Stop", "")));
        fs::write(folder.path().join(FILE_NAME), "[gate]\non_error = 'allow'\n").unwrap();
        assert!(passes(answer("PreToolUse", "Write")));
    }
}
