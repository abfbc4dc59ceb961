//! What expires: holds, claims and priority.

use std::time::Duration;

use sameworld_core::proposal::Proposal;
use sameworld_core::state::effects::EffectStatus;
use sameworld_core::verdict::{Code, Decision, Verdict};

use crate::{Bench, agent, codes};

const MINUTE: Duration = Duration::from_secs(60);

fn read(bench: &mut Bench, name: &str, key: &str) {
    bench.world.get(&agent(name), &[key.parse().unwrap()]).unwrap();
}

fn write(bench: &mut Bench, name: &str, key: &str) -> Verdict {
    let mut proposal = Proposal::default();
    let value = sameworld_workspace::status(&mut bench.world).unwrap().events.to_string();
    proposal.write(key.parse().unwrap(), Some(value.parse().unwrap())).unwrap();
    bench.world.propose(&agent(name), &proposal).unwrap()
}

fn read_and_write(bench: &mut Bench, name: &str, key: &str) -> Vec<Code> {
    read(bench, name, key);
    codes(&write(bench, name, key))
}

fn lose_race(bench: &mut Bench, losers: &[&str]) {
    losers.iter().for_each(|loser| read(bench, loser, "n"));
    assert_eq!(read_and_write(bench, "fast", "n"), []);
    losers.iter().for_each(|loser| assert_eq!(codes(&write(bench, loser, "n")), [Code::StaleRead]));
}

#[test]
fn after_three_lost_races_an_agent_goes_first_on_that_fact_alone() {
    let mut bench = Bench::new("");
    (0..3).for_each(|_| lose_race(&mut bench, &["slow", "slower"]));
    assert_eq!(read_and_write(&mut bench, "fast", "n"), [Code::PriorityHeld]);
    assert_eq!(read_and_write(&mut bench, "fast", "other"), []);

    assert_eq!(read_and_write(&mut bench, "slower", "n"), [Code::PriorityHeld]);
    for name in ["slow", "slower", "fast"] {
        assert_eq!(read_and_write(&mut bench, name, "n"), [], "{name}");
    }
}

#[test]
fn blind_retries_earn_no_priority() {
    let mut bench = Bench::new("");
    lose_race(&mut bench, &["stubborn"]);
    for _ in 0..10 {
        assert_eq!(codes(&write(&mut bench, "stubborn", "n")), [Code::StaleRead]);
        assert_eq!(read_and_write(&mut bench, "fast", "n"), []);
    }
}

#[test]
fn priority_expires_and_comes_back_longer_for_a_slow_agent() {
    let mut bench = Bench::new("");
    (0..3).for_each(|_| lose_race(&mut bench, &["slow"]));
    bench.set_clock(2);
    lose_race(&mut bench, &["slow"]);
    bench.set_clock(5);
    assert_eq!(read_and_write(&mut bench, "fast", "n"), [Code::PriorityHeld]);
    bench.set_clock(6);
    assert_eq!(read_and_write(&mut bench, "fast", "n"), []);
}

#[test]
fn an_expired_hold_stays_expired_when_the_clock_is_set_back() {
    let mut bench = Bench::new("[budgets.money]\nlimit = 10");
    let reserve = |bench: &mut Bench, name| {
        let reservation = bench.world.reserve(
            &agent(name),
            "money".parse().unwrap(),
            "8".parse().unwrap(),
            MINUTE,
            Default::default(),
        );
        reservation.unwrap().verdict.verdict
    };
    assert_eq!(reserve(&mut bench, "a"), Decision::Accept);
    bench.set_clock(59);
    assert_eq!(reserve(&mut bench, "b"), Decision::Repair);
    bench.set_clock(60);
    assert_eq!(reserve(&mut bench, "b"), Decision::Accept);
    bench.set_clock(0);
    assert_eq!(bench.world.budgets().unwrap()[0].total.held.to_string(), "8");
    assert!(bench.world.verify().unwrap().ok);
}

#[test]
fn a_claim_that_outlives_its_lease_is_unknown_and_never_granted_again() {
    let mut bench = Bench::new("");
    for (second, is_granted, status) in [
        (0, true, EffectStatus::InFlight),
        (59, false, EffectStatus::InFlight),
        (60, false, EffectStatus::Unknown),
    ] {
        bench.set_clock(second);
        let claim = bench
            .world
            .claim_effect(&agent("a"), &"pay".parse().unwrap(), MINUTE, Default::default())
            .unwrap();
        assert_eq!((claim.verdict.is_some(), claim.effect.unwrap().status), (is_granted, status));
    }
}
