//! Many processes at once, and the anomalies that serializability rules out.

use std::sync::Barrier;
use std::thread;

use crate::support::{OBSERVE, Project, codes, findings};

pub fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(count), &work);
    thread::scope(|threads| {
        let spawn = |index| {
            threads.spawn(move || {
                start.wait();
                work(index)
            })
        };
        (0..count).map(spawn).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn of_32_processes_on_a_budget_of_20_exactly_20_are_accepted() {
    // The store does not exist yet, so they also race to create it and to adopt the policy.
    let project = Project::with_policy("[budgets.commands]\nlimit = 20");
    let mut exits =
        in_parallel(32, |agent| project.call(&format!("propose --agent a{agent} --spend commands=1")).exit);
    exits.sort();
    assert_eq!(exits, [[0; 20].as_slice(), &[1; 12]].concat());
    assert_eq!(project.ok("budget show commands")["spent"], "20");
    assert_eq!(project.ok("log verify")["events"], 33);
}

#[test]
fn of_16_processes_incrementing_one_fact_none_is_lost_and_none_starves() {
    const AGENTS: usize = 16;
    const EACH: usize = 4;
    let project = Project::new();
    project.change("setup", "n", "0");
    let worst_streaks = in_parallel(AGENTS, |agent| {
        let increment = || {
            let mut lost_races = 0;
            loop {
                let n = project.ok(&format!("get n --agent a{agent}"))["facts"][0]["value"].as_u64().unwrap();
                match codes(
                    &project.call(&format!("propose --json --agent a{agent} --set n={}", n + 1)).json(),
                )[..]
                {
                    [] => return lost_races,
                    ["STALE_READ"] => lost_races += 1,
                    ["PRIORITY_HELD"] => {}
                    ref other => panic!("{other:?}"),
                }
            }
        };
        (0..EACH).map(|_| increment()).max().unwrap()
    });
    assert_eq!(project.fact("n")["value"], AGENTS * EACH);
    // Three losses earn a place in the queue, and then only those ahead can win, once each.
    assert!(worst_streaks.iter().all(|&lost| lost <= 3 + AGENTS), "{worst_streaks:?}");
}

#[test]
fn write_skew_is_refused() {
    for (mode, exit) in [("", 1), (OBSERVE, 0)] {
        let project = Project::with_policy(mode);
        project.ok("propose --agent rota --set on-call.a=true --set on-call.b=true");
        project.ok("get on-call.a on-call.b --agent a");
        project.ok("get on-call.a on-call.b --agent b");
        project.ok("propose --agent a --set on-call.a=false");
        assert_eq!(codes(&project.expect(exit, "propose --agent b --set on-call.b=false")), ["STALE_READ"]);
        assert_eq!(project.fact("on-call.b")["value"], exit == 1);
    }
}

#[test]
fn a_phantom_is_refused_and_a_key_outside_the_listing_is_none() {
    for (mode, exit) in [("", 1), (OBSERVE, 0)] {
        let project = Project::with_policy(mode);
        project.ok("list 'room.1.*' --agent a");
        project.ok("list 'room.1.*' --agent b");
        project.ok("propose --agent c --set room.2.c=true");
        project.ok("propose --agent a --set room.1.a=true");
        let verdict = project.expect(exit, "propose --agent b --set room.1.b=true");
        assert_eq!(findings(&verdict)[0]["fix"], "sameworld list 'room.1.*'");
        assert_eq!(project.fact("room.1.b")["exists"], exit == 0);
        if exit == 1 {
            project.ok("propose --agent a --set after-own-write=true");
        }
    }
}
