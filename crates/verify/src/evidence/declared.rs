//! Reports made elsewhere. Their version is only declared, so they are checked against it and pass no check.

use std::path::Path;

use sameworld_core::event::Body;
use sameworld_core::files::ReadSet;
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Label};
use sameworld_core::pattern::Scope;
use sameworld_core::policy::Reporting;
use sameworld_core::state::receipts::{Binding, Format, Receipt, Strength};
use sameworld_core::text::{shorten, suggest};
use sameworld_core::{Error, Result};
use sameworld_engine::{World, require_owner};
use sameworld_reports::anchor::{Unfounded, likely_root};
use serde::{Deserialize, Serialize};

use super::{CheckedSource, Observed, Written, read_report};

#[derive(Clone)]
pub struct Declaration<'a> {
    pub agent: &'a AgentId,
    pub file: &'a Path,
    /// A report that was sent. Then `file` is only its name, and is never opened.
    pub content: Option<&'a [u8]>,
    pub snapshot: Option<&'a str>,
    /// By default, the file's.
    pub name: Option<Label>,
    pub format: Option<Format>,
    pub inputs: Option<Scope>,
    pub root: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Added {
    pub receipt: Receipt,
    /// How many of its claims the tree bears out.
    pub claims: usize,
    pub unfounded: Vec<Unfounded>,
}

pub fn add_evidence(
    world: &mut World,
    checked_source: &CheckedSource,
    declaration: Declaration,
) -> Result<Added> {
    let Declaration { agent, file, content, snapshot, name, format, inputs, root } = declaration;
    let bytes = content
        .map_or_else(|| read_report(file), |sent| Ok(sent.to_vec()))
        .map_err(|cause| Error::input(format!("cannot read {}: {cause}", file.display())))?;
    // An agent can write any format, so what it declares is its word and no more.
    let strength = (!agent.is_person()).then_some(Strength::Opinion);
    let reporting = Reporting {
        report: content.is_none().then(|| checked_source.path_of(file)).flatten(),
        format,
        strength,
    };
    let mut written = Written::read(&file.to_string_lossy(), bytes, &reporting)?;
    let tree = declared_tree(checked_source, file, snapshot, written.report.label.as_deref())?;
    let mut files = checked_source.files(&tree)?;
    // One pattern that matches must not hide a slip in another.
    let each = inputs.iter().flat_map(|all| &all.0).map(|pattern| Scope(vec![pattern.clone()]));
    if let Some(scope) = each.chain(inputs.clone()).find(|scope| !files.has_any(scope)) {
        return Err(Error::input(format!(
            "--inputs {scope} matches no file, so it could never make the report stale"
        )));
    }
    written.root = root.or_else(|| likely_root(&written.report.claims, &files));

    let name = match name {
        Some(name) => name,
        None if file == Path::new("-") => "stdin".parse()?,
        None => file.file_name().unwrap_or_default().to_string_lossy().parse()?,
    };
    let observed = Observed::elsewhere(written, reporting);
    let receipt =
        observed.receipt(format!("declared:{agent}/{name}"), agent, &checked_source.repository, &tree)?;
    let receipt = Receipt { inputs: ReadSet { scope: inputs, ..ReadSet::default() }, ..receipt };
    let receipt = world.keep_receipt(receipt, observed.bytes())?;
    let claims = observed.into_report().map(|report| report.claims).unwrap_or_default();
    let anchoring = files.anchor(&receipt, claims)?;
    Ok(Added { receipt, claims: anchoring.claims.len(), unfounded: anchoring.unfounded })
}

/// Only a declared report can be taken back, by whoever added it or by a person.
pub fn withdraw_evidence(world: &mut World, agent: &AgentId, source: &str) -> Result<()> {
    let mut declared = world.latest_receipts()?;
    declared.retain(|receipt| receipt.binding == Binding::Declared);
    let Some(receipt) = declared.iter().find(|receipt| receipt.source == source) else {
        let error = Error::not_found(format!("no report was added as `{source}`"));
        return Err(error.hint(suggest(source, declared.iter().map(|receipt| &receipt.source))));
    };
    require_owner(agent, &receipt.agent, source)?;
    world.record(agent, Body::Withdrawal { source: source.to_owned() })
}

fn declared_tree(
    checked_source: &CheckedSource,
    file: &Path,
    snapshot: Option<&str>,
    label: Option<&str>,
) -> Result<TreeId> {
    // A name such as HEAD would fit every version in turn.
    let is_hash = |label: &&str| label.len() >= 7 && label.bytes().all(|digit| digit.is_ascii_hexdigit());
    let own = label.filter(is_hash).and_then(|label| checked_source.repository.tree(label).ok());
    let (file, label) = (file.display(), shorten(label.unwrap_or_default(), 64));
    match (snapshot.map(|revision| checked_source.repository.tree(revision)).transpose()?, own) {
        (Some(given), Some(own)) if given != own => Err(Error::input(format!(
            "{file} says that it is about {label}, and --snapshot names another tree"
        ))
        .hint("give the version that it was really made from")),
        (Some(tree), _) | (None, Some(tree)) => Ok(tree),
        (None, None) => {
            Err(Error::input(format!("{file} is invalid: it is bound to no version of this repository"))
                .hint("name the commit or tree that it was made from with --snapshot"))
        }
    }
}
