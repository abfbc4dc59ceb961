//! The reads that a trace finds stale are those that the gate's own views find stale.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use sameworld_core::names::Key;
use sameworld_core::proposal::Proposal;
use sameworld_engine::history::Filter;
use sameworld_engine::trace::Trace;

use crate::{Bench, agent};

/// Has the trace take the new events, and returns the reads that they made stale and the last event.
fn follow(bench: &mut Bench, trace: &mut Trace, after: u64) -> (BTreeSet<u64>, u64) {
    let (mut stale, mut last) = (BTreeSet::new(), after);
    let filter = Filter { after, ..Filter::default() };
    let visit = |_: &_, event| {
        stale.extend(trace.take(&event).overtaken.iter().map(|found| found.read));
        last += 1;
        Ok(ControlFlow::Continue(()))
    };
    bench.world.log(&filter, visit).unwrap();
    (stale, last)
}

fn write(bench: &mut Bench, name: &str, key: &str, value: u8) {
    let mut proposal = Proposal::default();
    proposal.write(key.parse().unwrap(), Some(value.to_string().parse().unwrap())).unwrap();
    bench.world.propose(&agent(name), &proposal).unwrap();
}

#[test]
fn a_trace_agrees_with_the_views_of_readers() {
    let (mut bench, mut trace, mut random) = (Bench::new(""), Trace::default(), fastrand::Rng::with_seed(7));
    let (mut reads, mut overtaken, mut last) = (BTreeMap::new(), BTreeSet::new(), 0);
    for _ in 0..120 {
        let (reader, key) = (format!("reader-{}", random.u8(..3)), format!("k{}", random.u8(..4)));
        let is_read = random.bool();
        let name = if is_read { reader.as_str() } else { "writer" };
        bench.world.get(&agent(name), &[key.parse().unwrap()]).unwrap();
        if !is_read {
            // Half of these write the value that is there, which makes nobody stale.
            write(&mut bench, name, &key, random.u8(..2));
        }
        let stale;
        (stale, last) = follow(&mut bench, &mut trace, last);
        overtaken.extend(stale);
        reads.extend(is_read.then(|| ((reader, key.parse::<Key>().unwrap()), last)));

        let traced = reads.iter().filter(|(_, seq)| overtaken.contains(seq)).map(|(read, _)| read.clone());
        let agents = sameworld_workspace::status(&mut bench.world).unwrap().agents;
        let viewed =
            agents.iter().flat_map(|it| it.stale.iter().map(|key| (it.agent.to_string(), key.clone())));
        assert_eq!(BTreeSet::from_iter(traced), BTreeSet::from_iter(viewed));
    }
    assert!(overtaken.len() > 8);
}

#[test]
fn a_listing_goes_stale_with_a_new_match_and_a_forgotten_read_never_does() {
    let (mut bench, mut trace) = (Bench::new(""), Trace::default());
    bench.world.list(&agent("lister"), &"order.*".parse().unwrap()).unwrap();
    let (_, listing) = follow(&mut bench, &mut trace, 0);
    bench.world.get(&agent("forgetful"), &["order.1".parse().unwrap()]).unwrap();
    bench.world.forget(&agent("forgetful"), Default::default()).unwrap();
    write(&mut bench, "writer", "other.1", 1);
    let (stale, last) = follow(&mut bench, &mut trace, listing);
    assert_eq!(stale, [].into());
    write(&mut bench, "writer", "order.1", 1);
    assert_eq!(follow(&mut bench, &mut trace, last).0, [listing].into());
}
