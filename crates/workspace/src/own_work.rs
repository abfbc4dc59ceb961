//! `done` of a pipeline's agent, in a checkout where other agents' changes wait for approval.

use std::path::Path;

use sameworld_core::Result;
use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::verdict::{Code, Verdict};
use sameworld_core::work::FileRecord;
use sameworld_engine::{Site, World};
use sameworld_sandbox::process::CancelToken;
use sameworld_verify::checks::{self, CheckRequest, Reuse};
use sameworld_verify::evidence::CheckedSource;

use crate::file_tools::project;
use crate::live_checkout::LiveCheckout;

/// If only other agents' changes to protected files stand against `checked`, and the checks pass without those, that
/// verdict. Otherwise `checked` itself.
pub fn without_others_protected_changes(
    world: &mut World,
    (site, folder): (&Site, &Path),
    agent: &AgentId,
    names: &[Name],
    checked: Verdict,
    cancel_token: &CancelToken,
) -> Result<Verdict> {
    if checked.is_accepted() || checked.findings().any(|finding| finding.code != Code::ProtectedPath) {
        return Ok(checked);
    }
    let policy = world.policy_in_force()?;
    let source = CheckedSource::around(folder, site, &policy)?;
    let snapshot = source.snapshot(&policy)?;
    let Some(base) = source.usual_base(&policy, &snapshot)? else { return Ok(checked) };
    let workspace = LiveCheckout::new(project(site, folder), &site.store, &[]).id;
    let mut reversed = Vec::new();
    for change in source.repository.changes(&base.tree, &snapshot.tree, agent)? {
        if checked.findings().any(|finding| finding.subject == format!("file:{}", change.path)) {
            let record = world.inspect(|ledger, _| ledger.state().file(&workspace, &change.path))?;
            if !record.is_some_and(|record| is_all_by_others(&change, &record, agent)) {
                return Ok(checked);
            }
            reversed.push(change.reversed());
        }
    }
    let snapshot = &source.repository.commit_changes(&snapshot, &reversed, agent, "One agent's changes")?;
    let request = CheckRequest { agent, names, snapshot, base: Some(&base), reuse: Reuse::Any };
    let own = checks::check(world, &source, &request, cancel_token)?.verdict;
    Ok(if own.is_accepted() { own } else { checked })
}

/// A change that no hook and no file tool saw looks like a person's, and may be `agent`'s own.
fn is_all_by_others(change: &FileChange, record: &FileRecord, agent: &AgentId) -> bool {
    let hash = |version: &Option<FileVersion>| version.as_ref().map(|version| version.hash.to_string());
    let mut authors = record.marks.iter().filter(|mark| mark.is_open()).map(|mark| mark.by.agent());
    record.base == hash(&change.before)
        && record.version == hash(&change.after)
        && record.has_open_marks()
        && authors.all(|by| by.is_some_and(|other| other.family() != agent.family()))
}
