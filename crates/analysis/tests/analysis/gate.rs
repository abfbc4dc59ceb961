//! The `coherence` layer on a store in memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use sameworld_analysis::coherence;
use sameworld_core::Result;
use sameworld_core::event::{Adoption, Body};
use sameworld_core::gate::{Case, Opening};
use sameworld_core::ledger::Ledger;
use sameworld_core::policy::Policy;
use sameworld_core::proposal::Proposal;
use sameworld_core::state::Rows;
use sameworld_core::state::views::Viewer;
use sameworld_core::time::Timestamp;

use crate::{for_seeds, identity};

#[derive(Default)]
struct Store {
    rows: BTreeMap<String, String>,
    loaded: Cell<usize>,
    events: usize,
}

impl Rows for Store {
    fn row(&self, key: &str) -> Result<Option<String>> {
        self.loaded.update(|loaded| loaded + 1);
        self.rows.row(key)
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        self.rows.rows(keys).inspect(|rows| self.loaded.update(|loaded| loaded + 1 + rows.len()))
    }
}

/// A key, and the link that it is to hold.
type Write = (usize, Option<[String; 2]>);

impl Store {
    fn new() -> Self {
        let policy = Policy::parse("p", "[coherence.people]\nkind = 'identity'\nprefix = 'same.'").unwrap();
        let mut store = Self::default();
        store.record(|_, _| {
            Body::Policy(Adoption {
                file: "p".into(),
                digest: String::new(),
                policy,
                origin: None,
                path: None,
            })
        });
        store
    }

    fn record(&mut self, decide: impl FnOnce(&Ledger, &Viewer) -> Body) {
        self.events += 1;
        let viewer = Viewer::standing(format!("agent{}", self.events).parse().unwrap());
        let mut ledger = Ledger::open(self, Timestamp::default()).unwrap();
        ledger.record(&viewer.agent, decide(&ledger, &viewer)).unwrap();
        for (key, row) in ledger.finish().changes {
            match row {
                Some(row) => self.rows.insert(key, row),
                None => self.rows.remove(&key),
            };
        }
    }

    fn accepts(&mut self, writes: impl IntoIterator<Item = Write>) -> bool {
        let value = |[from, to]: [String; 2]| format!(r#"{{"from":"{from}","to":"{to}"}}"#).parse().unwrap();
        let writes =
            writes.into_iter().map(|(key, link)| (format!("same.{key}").parse().unwrap(), link.map(value)));
        let (proposal, mut is_accepted) =
            (Proposal { writes: writes.collect(), ..Proposal::default() }, false);
        self.record(|ledger, viewer| {
            let Opening::New(case) = Case::open(ledger, viewer, &proposal).unwrap() else {
                panic!("it has no id")
            };
            let judgement = coherence::judge(&case).unwrap();
            let (verdict, body) = case.conclude(vec![judgement]).unwrap();
            is_accepted = verdict.is_accepted();
            body
        });
        is_accepted
    }
}

#[test]
fn a_verdict_is_what_checking_the_whole_network_would_give() {
    for_seeds(60, |rng| {
        let (mut store, mut links, mut refusals) = (Store::new(), BTreeMap::new(), 0);
        for _ in 0..25 {
            let mut write = || {
                let link = [(); 2].map(|()| format!("s{}:{}", rng.u8(..9), rng.u8(..2)));
                (rng.usize(..12), (rng.u8(..5) > 0).then_some(link))
            };
            let (writes, mut after) = (BTreeMap::from([write(), write()]), links.clone());
            after.extend(writes.clone());
            let rows: String = after.values().flatten().map(|[from, to]| format!("{from},{to}\n")).collect();
            let is_sound = identity::load(&format!("from,to\n{rows}")).check(0).collision_pairs == 0;
            assert_eq!(store.accepts(writes), is_sound);
            if is_sound { links = after } else { refusals += 1 }
        }
        refusals > 7
    });
}

#[test]
fn one_link_loads_as_many_rows_in_a_large_world_as_in_a_small_one() {
    let [small, large] = [10, 2000].map(|size| {
        let mut store = Store::new();
        assert!(store.accepts((0..size).map(|key| (key, Some([format!("a:{key}"), format!("b:{key}")])))));
        store.loaded.set(0);
        assert!(store.accepts([(size, Some(["b:1".into(), "c:1".into()]))]));
        assert!(!store.accepts([(size + 1, Some(["c:1".into(), "a:2".into()]))]));
        store.loaded.get()
    });
    assert_eq!(small, large);
}
