//! The facts that decide whether an agent's writes are legal, and that it has not seen.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::pattern::Scope;
use sameworld_core::policy::{NetworkKind, Policy};
use sameworld_core::resource::Resource;
use sameworld_core::rules::{Mention, Program};
use sameworld_core::state::facts::{Fact, Facts};
use sameworld_core::state::views::View;
use serde::Serialize;

use crate::limits;
use crate::topology::{Region, mentions, regions};

/// The answer of `analyze context` for an agent of a live world.
#[derive(Debug, Serialize)]
pub struct BlindSpots {
    pub agent: AgentId,
    pub sufficient: bool,
    pub unseen: Vec<Unseen>,
    pub omitted: usize,
    /// Neither a role nor a view says what it writes, so it is taken to write anything.
    #[serde(skip)]
    pub is_guess: bool,
}

#[derive(Debug, Serialize)]
pub struct Unseen {
    pub key: Key,
    /// As `rule:NAME`, `coherence:NAME` or `quantity:NAME`.
    pub decides: BTreeSet<String>,
    /// It has seen an older version.
    pub stale: bool,
    #[serde(skip)]
    pub fact: Fact,
}

/// An agent writes what its roles allow. Where they set no limit, it is taken to write what it has in view.
pub fn blind_spots(policy: &Policy, facts: &Facts, agent: &AgentId, view: &View) -> Result<BlindSpots> {
    let roles = policy.roles_of(agent);
    let lists = Vec::from_iter(roles.iter().filter_map(|(_, role)| Some(role.write.clone()?.0)));
    let scope = (!lists.is_empty()).then(|| Scope(lists.concat()));
    let is_guess = scope.is_none() && view.is_empty();
    let written = match &scope {
        Some(scope) => regions(scope),
        None if is_guess => vec![Region::facts_under("")],
        None => {
            let listed = view.listings.iter().map(|listing| Region::facts_matching(&listing.pattern));
            view.seen.keys().map(Region::from).chain(listed).collect()
        }
    };
    let writes_in = |region: &Region| written.iter().any(|own| own.shared_with(region).is_some());
    let is_allowed =
        |key: &Key| scope.as_ref().is_some_and(|scope| scope.covers(&Resource::Fact(key.clone())));
    let is_current = |key: &Key, fact: &Fact| match view.seen.get(key) {
        Some(seen) => seen.version == fact.version,
        None => !fact.exists && view.listings.iter().any(|listing| listing.pattern.matches(key.as_str())),
    };

    let mut deciding = BTreeMap::<Key, (Fact, BTreeSet<String>)>::new();
    let mut add = |name: String, found: BTreeMap<Key, Fact>| {
        for (key, fact) in found {
            deciding.entry(key).or_insert((fact, BTreeSet::new())).1.insert(name.clone());
        }
    };
    let one = |key: &Key| facts.get(key).map(|fact| [(key.clone(), fact)].into_iter().gather());
    for rule in &policy.rules {
        let program = Program::parse(&rule.require)?;
        // A write to a quantity is also one to its other units.
        let triggers = |mention: &Mention| match mention {
            Mention::Key(key) => policy.spellings(key).any(|key| writes_in(&key.into())),
            _ => writes_in(&mention.into()),
        };
        for mention in mentions(&program).filter(|_| mentions(&program).any(triggers)) {
            let found = match mention {
                Mention::Key(key) => one(key)?,
                Mention::Pattern(pattern) => facts.matching(pattern)?,
                Mention::Computed(start) => facts.under(start)?,
            };
            add(format!("rule:{}", rule.name), found);
        }
    }
    for (name, quantity) in &policy.quantities {
        if let Some(key) = quantity.facts.keys().find(|&key| writes_in(&key.into())) {
            add(format!("quantity:{name}"), one(key)?);
        }
    }
    for (name, network) in &policy.coherence {
        if !writes_in(&Region::facts_under(&network.prefix)) {
            continue;
        }
        let own = |key: &&Key| network.covers(key) && (scope.is_none() || is_allowed(key));
        let seeds: Vec<Key> = view.seen.keys().filter(own).cloned().collect();
        // Which translations or links matter depends on the one to come, but constraints are few and all may.
        let found = match network.kind {
            NetworkKind::Constraints => facts.under(&network.prefix)?,
            _ => {
                let component = facts.component(network, seeds, &[])?.unwrap_or_default();
                component.into_iter().map(|(key, (fact, _))| (key, fact)).gather()
            }
        };
        add(format!("coherence:{name}"), found);
    }

    let mut unseen = Vec::new();
    for (key, (fact, decides)) in deciding {
        let mut is_known = is_current(&key, &fact) || (!fact.exists && is_allowed(&key));
        for other in policy.spellings(&key).filter(|other| **other != key && view.seen.contains_key(*other)) {
            is_known |= is_current(other, &facts.get(other)?);
        }
        if !is_known {
            unseen.push(Unseen { stale: view.seen.contains_key(&key), key, decides, fact });
        }
    }
    let omitted = unseen.len().saturating_sub(limits::LISTED);
    unseen.truncate(limits::LISTED);
    Ok(BlindSpots { agent: agent.clone(), sufficient: unseen.is_empty(), unseen, omitted, is_guess })
}
