use fastrand::Rng;
use sameworld_analysis::context::{ContextReport, Question};
use sameworld_analysis::read;

use crate::{for_seeds, subsets};

fn ask(text: &str, question: Question) -> ContextReport {
    read::worlds("w.csv", text, "actions")
        .unwrap()
        .check(&Question { witness_limit: 99, ..question })
        .unwrap()
}

/// Worlds that all look alike, each as the bits of its actions.
fn blind(worlds: &[u32], hint_bits: u32) -> ContextReport {
    let rows: String = worlds.iter().map(|&valid| format!("0,{}\n", actions(valid))).collect();
    ask(&format!("f,actions\n{rows}"), Question { hint_bits, ..Question::default() })
}

fn actions(valid: u32) -> String {
    (0..32)
        .filter(|action| valid >> action & 1 == 1)
        .map(|action| action.to_string())
        .collect::<Vec<_>>()
        .join("|")
}

/// With four actions, an optimal policy has a denominator of at most 5, so sixtieths hold one.
fn best_in_sixtieths(worlds: &[u32]) -> u32 {
    let mut best = 0;
    for parts in 3..=5 {
        for policy in (0..6u32.pow(4))
            .map(|n| [n % 6, n / 6 % 6, n / 36 % 6, n / 216])
            .filter(|policy| policy.iter().sum::<u32>() == parts)
        {
            let success =
                |valid: &u32| (0..4).map(|action| (valid >> action & 1) * policy[action]).sum::<u32>();
            best = best.max(worlds.iter().map(success).min().unwrap_or(parts) * 60 / parts);
        }
    }
    best
}

fn random_worlds(rng: &mut Rng, most: usize) -> Vec<u32> {
    (0..rng.usize(2..=most)).map(|_| rng.u32(1..16)).collect()
}

#[test]
fn the_guaranteed_success_matches_trying_every_policy() {
    for_seeds(200, |rng| {
        let worlds = random_worlds(rng, 7);
        let report = blind(&worlds, 0);
        assert_eq!(report.guaranteed_success, f64::from(best_in_sixtieths(&worlds)) / 60.0, "{worlds:?}");
        assert_eq!(report.sufficient, worlds.iter().fold(!0, |shared, valid| shared & valid) != 0);
        !report.sufficient
    });
}

#[test]
fn a_hint_is_worth_the_best_parting_of_the_worlds() {
    for_seeds(60, |rng| {
        let worlds: Vec<u32> =
            random_worlds(rng, 5).iter().map(|valid| valid & rng.u32(..16) | 1 << rng.u32(..4)).collect();
        let side = |part: &[usize], inside| {
            (0..worlds.len())
                .filter(|world| part.contains(world) == inside)
                .map(|world| worlds[world])
                .collect::<Vec<_>>()
        };
        let best = subsets(worlds.len() - 1)
            .map(|part| best_in_sixtieths(&side(&part, true)).min(best_in_sixtieths(&side(&part, false))))
            .max();
        assert_eq!(blind(&worlds, 1).guaranteed_success, f64::from(best.unwrap()) / 60.0, "{worlds:?}");
        best < Some(60)
    });
}

#[test]
fn the_known_values_hold() {
    assert_eq!(blind(&[0b011, 0b110, 0b101], 0).guaranteed_success, 2.0 / 3.0);
    for (worlds, bits) in (1..=20u32).flat_map(|worlds| (0..6).map(move |bits| (worlds, bits))) {
        let report = blind(&(0..worlds).map(|action| 1 << action).collect::<Vec<_>>(), bits);
        assert_eq!(report.guaranteed_success, 1.0 / f64::from(worlds.div_ceil(1 << bits)));
    }
    let ring: Vec<u32> = (0..31).map(|action| 1 << action | 1 << ((action + 1) % 31)).collect();
    assert_eq!(blind(&ring, 0).guaranteed_success, 2.0 / 31.0);
}

#[test]
fn the_cheapest_fields_match_trying_every_set() {
    for_seeds(300, |rng| {
        let worlds: Vec<(u32, u32)> = (0..rng.usize(2..12)).map(|_| (rng.u32(..64), rng.u32(1..8))).collect();
        let costs: Vec<u32> = (0..6).map(|_| rng.u32(..5)).collect();
        let row = |&(fields, valid): &(u32, u32)| {
            (0..6).map(|field| format!("{},", fields >> field & 1)).collect::<String>()
                + &actions(valid)
                + "\n"
        };
        let question = Question {
            observe: vec!["0".into()],
            costs: costs.iter().enumerate().map(|(field, &cost)| (field.to_string(), cost.into())).collect(),
            ..Question::default()
        };
        let report =
            ask(&format!("0,1,2,3,4,5,actions\n{}", worlds.iter().map(row).collect::<String>()), question);
        let is_enough = |fields: &Vec<usize>| {
            let mask: u32 = fields.iter().map(|field| 1 << field).fold(0, |mask, bit| mask | bit);
            worlds.iter().all(|a| {
                worlds.iter().filter(|b| (a.0 ^ b.0) & mask == 0).fold(!0, |shared, b| shared & b.1) != 0
            })
        };
        let price =
            |fields: &Vec<usize>| (fields.iter().map(|&field| costs[field]).sum::<u32>(), fields.len());
        assert_eq!((report.sufficient, report.fields_exact), (is_enough(&vec![0]), true));
        for (found, given) in [(&report.minimal_fields, vec![]), (&report.missing_fields, vec![0])] {
            let completes = |fields: &Vec<usize>| is_enough(&[&fields[..], &given].concat());
            let found: Option<Vec<usize>> =
                found.as_ref().map(|fields| fields.iter().map(|name| name.parse().unwrap()).collect());
            assert!(found.iter().all(completes));
            assert_eq!(
                found.as_ref().map(price),
                subsets(6).filter(completes).map(|fields| price(&fields)).min()
            );
        }
        report.minimal_fields.is_none()
    });
}

#[test]
fn the_work_limit_counts_the_actions_of_a_game_with_a_hint() {
    let ring = |own_actions: usize| {
        let row = |world: usize| {
            let own = String::from_iter((0..own_actions).map(|action| format!("|{world}.{action}")));
            format!("0,{world}|{}{own}\n", (world + 1) % 10)
        };
        let rows = String::from_iter((0..10).map(row));
        ask(&format!("f,actions\n{rows}"), Question { hint_bits: 1, ..Question::default() })
    };
    let (few, many) = (ring(0), ring(2000));
    assert_eq!((few.success_exact, many.success_exact), (true, false));
    assert!(0.0 < many.guaranteed_success && many.guaranteed_success <= few.guaranteed_success);
}
