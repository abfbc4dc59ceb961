//! The `scope` layer: may this agent write these resources?

use super::Case;
use crate::error::Result;
use crate::names::Name;
use crate::pattern::Scope;
use crate::policy::Role;
use crate::proposal::Intent;
use crate::state::budgets::Transfer;
use crate::text::list;
use crate::verdict::{Code, Decision, Finding, Judgement, Layer};

const NEARLY: &str = ", which nearly names it,";

pub fn judge(case: &Case) -> Result<Judgement> {
    if let Intent::Transfer(transfer) = &case.proposal.intent {
        return judge_transfer(case, transfer);
    }
    let (written, limits) = (case.written(), limits(case));
    if limits.is_empty() {
        return Ok(Judgement::not_established(Layer::Scope));
    }
    let findings = written.iter().filter_map(|resource| {
        let (source, scope) = limits.iter().find(|(_, scope)| !scope.covers(resource))?;
        let message = format!("{} may not write {resource}: {source} allows {scope}", case.agent());
        let owner = source.trim_end_matches(NEARLY);
        let fix = format!("leave {} alone, or ask a person to widen {owner}", resource.name());
        Some(Finding::new(Code::ScopeViolation, resource, message, fix))
    });
    Ok(Judgement::checked(Layer::Scope, findings.collect(), Decision::Reject))
}

/// Each scope that must cover a write, with where it comes from. An agent's roles add up to one.
fn limits(case: &Case) -> Vec<(String, Scope)> {
    let mut limits = Vec::new();
    if let Some(scope) = case.attempt.as_ref().and_then(|attempt| attempt.assignment.write.clone()) {
        limits.push(("the node's `write`".to_owned(), scope));
    }
    limits.extend(limit_of(&case.policy.roles_of(case.agent())));
    // A role that nearly names the agent only narrows. It must not meet a `require` that would block.
    if !limits.is_empty() || !case.policy.gate.require.contains(&Layer::Scope) {
        let near = limit_of(&case.policy.roles_nearly_of(case.agent()));
        limits.extend(near.map(|(source, scope)| (source + NEARLY, scope)));
    }
    limits
}

fn limit_of(roles: &[(&Name, &Role)]) -> Option<(String, Scope)> {
    let (names, scopes): (Vec<_>, Vec<_>) =
        roles.iter().filter_map(|(name, role)| Some((*name, role.write.clone()?.0))).unzip();
    (!names.is_empty()).then(|| (format!("the role {}", list(names, 5)), Scope(scopes.concat())))
}

fn judge_transfer(case: &Case, transfer: &Transfer) -> Result<Judgement> {
    let own = case.charge(&transfer.budget, transfer.amount)?.quota;
    let foreign = (!case.agent().is_person() && own != transfer.from).then(|| {
        let message =
            format!("{} can give only from its own quota ({own}), not from {}", case.agent(), transfer.from);
        let fix = format!("ask {} or a person to make the transfer", transfer.from);
        Finding::new(Code::ScopeViolation, format!("budget:{}", transfer.budget), message, fix)
    });
    Ok(Judgement::checked(Layer::Scope, foreign.into_iter().collect(), Decision::Reject))
}
