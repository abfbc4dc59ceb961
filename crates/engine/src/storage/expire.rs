//! Drops the views that nobody has used for a long time.

use std::collections::BTreeSet;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::event::{Body, Event};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::AgentId;
use sameworld_core::state::views::Viewer;

use super::archive;
use crate::history::{PAGE, look_back};
use crate::{World, require_person};

const VIEWS_PER_EVENT: usize = 1000;

/// What a stretch of the log shows to be in use.
#[derive(Default)]
struct Uses {
    views: BTreeSet<Viewer>,
    sessions: BTreeSet<String>,
}

impl Uses {
    fn take(&mut self, Event { agent, body, .. }: Event) {
        let views = match body {
            Body::Read(reading) => [reading.view, reading.call_view],
            Body::Commit(commit) => [commit.view, None],
            Body::Refusal(refusal) => [refusal.view, None],
            Body::Forget { view, .. } => [view, None],
            _ => [None, None],
        };
        self.sessions.extend(agent.session().map(str::to_owned));
        self.views.extend(views.map(|view| Viewer { agent: agent.clone(), view }));
    }

    /// An agent with a plain name may come back at any time, so its standing view never ends.
    fn spares(&self, name: &Viewer) -> bool {
        match name.view {
            Some(_) => self.views.contains(name),
            None => name.agent.session().is_none_or(|session| self.sessions.contains(session)),
        }
    }
}

impl World {
    /// The private views and sessions' views that were not used within `age`. A run ends its own.
    pub fn expire_views(&mut self, by: &AgentId, age: Duration, is_dry_run: bool) -> Result<Vec<Viewer>> {
        require_person(by, "store clean")?;
        let (mut uses, mut seen) = (Uses::default(), 0);
        let mut old = self.inspect(|ledger, log| {
            let mut names = Vec::from_iter(ledger.state().view_names()?);
            names.retain(|name| !uses.spares(name));
            if names.is_empty() || ledger.state().run()?.is_some() {
                return Ok(Vec::new());
            }
            seen = ledger.head().seq;
            let since = ledger.now().before(age);
            look_back(log, 0, seen, &mut |event| {
                let is_old = event.time < since;
                if !is_old {
                    uses.take(event);
                }
                is_old
            })?;
            Ok(names)
        })?;
        old.retain(|name| !uses.spares(name));
        if is_dry_run || old.is_empty() {
            return Ok(old);
        }

        let (transaction, now) = self.timed_transaction()?;
        if archive::through(&*transaction)? > seen {
            // What happened meanwhile is out of sight, so any of them may be in use.
            return Ok(Vec::new());
        }
        while let page @ [.., last] = transaction.records_after(seen, PAGE)?.as_slice() {
            seen = last.seq;
            page.iter().try_for_each(|record| record.event().map(|event| uses.take(event)))?;
        }
        old.retain(|name| !uses.spares(name));
        let mut ledger = Ledger::open(&*transaction, now)?;
        old.chunks(VIEWS_PER_EVENT).try_for_each(|names| ledger.record(by, Body::Expiry(names.to_vec())))?;
        let batch = ledger.finish();
        transaction.commit(&batch).map(|()| old)
    }
}
