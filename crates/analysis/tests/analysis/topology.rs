use std::collections::BTreeSet;

use fastrand::Rng;
use sameworld_analysis::topology::{self, Party, Region, TopologyReport};
use sameworld_core::pattern::{ResourcePattern, Scope};
use sameworld_core::policy::Policy;

use crate::{FAR, distances, for_seeds, subsets};

fn regions(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Vec<Region>> {
    Some(
        patterns
            .into_iter()
            .map(|pattern| Region::from(&pattern.as_ref().parse::<ResourcePattern>().unwrap()))
            .collect(),
    )
}

fn facts(keys: &[usize]) -> Option<Vec<Region>> {
    regions(keys.iter().map(|key| format!("fact:{key}")))
}

fn some_keys(rng: &mut Rng, one_in: u8) -> Vec<usize> {
    (0..6).filter(|_| rng.u8(..one_in) == 0).collect()
}

fn of_writers(writes: &[Vec<usize>]) -> TopologyReport {
    let party = |(index, keys): (usize, &Vec<usize>)| Party {
        name: index.to_string(),
        reads: facts(&[]),
        writes: facts(keys),
        ..Party::default()
    };
    topology::check(writes.iter().enumerate().map(party).collect(), &Policy::default(), false).unwrap()
}

#[test]
fn acyclic_means_that_some_join_tree_exists() {
    for_seeds(200, |rng| {
        let writes: Vec<_> = (0..5).map(|_| some_keys(rng, 2)).collect();
        let pairs: Vec<[usize; 2]> = (0..5).flat_map(|a| (0..a).map(move |b| [a, b])).collect();
        let joins = |tree: &[[usize; 2]]| {
            (0..6).all(|key| {
                let has = |party: &usize| writes[*party].contains(&key);
                let table = distances(5, tree.iter().copied().filter(|ends| ends.iter().all(has)));
                pairs.iter().filter(|ends| ends.iter().all(has)).all(|&[a, b]| table[a][b] < FAR)
            })
        };
        let chosen = subsets(pairs.len())
            .filter(|tree| tree.len() == 4)
            .map(|tree| tree.iter().map(|&pair| pairs[pair]).collect::<Vec<_>>());
        let is_acyclic = chosen
            .filter(|tree| distances(5, tree.clone())[0].iter().all(|&distance| distance < FAR))
            .any(|tree| joins(&tree));
        let report = of_writers(&writes);
        assert_eq!((report.acyclic, report.width == 1), (is_acyclic, is_acyclic), "{writes:?}");
        let ends =
            |overlap: &topology::Overlap| overlap.parties.clone().map(|name| name.parse::<usize>().unwrap());
        assert!(!is_acyclic || joins(&report.tree.iter().map(ends).collect::<Vec<_>>()));
        for ring in report.cycles.iter().map(|cycle| &cycle.ring) {
            assert!(
                ring.len() >= 3
                    && ring.iter().map(|overlap| &overlap.parties[0]).collect::<BTreeSet<_>>().len()
                        == ring.len()
            );
            for overlap in ring {
                assert!(ends(overlap).iter().all(|&party| {
                    writes[party].contains(&overlap.resources[0]["fact:".len()..].parse().unwrap())
                }));
            }
        }
        !is_acyclic
    });
}

#[test]
fn a_ring_has_width_two_and_all_pairs_of_six_have_three() {
    assert_eq!(of_writers(&(0..9).map(|key| vec![key, (key + 1) % 9]).collect::<Vec<_>>()).width, 2);
    assert_eq!(
        of_writers(&(0..6).flat_map(|a| (0..a).map(move |b| vec![a, b])).collect::<Vec<_>>()).width,
        3
    );
}

#[test]
fn two_patterns_overlap_exactly_when_some_path_matches_both() {
    let names = ["a", "b", "ab", "ba", "a.x", "b.x", "ab.x", "ba.x"];
    let mut paths: Vec<String> = names.map(String::from).to_vec();
    for start in 0..8 + 32 + 128 {
        // A name with an ending is never a folder's.
        if !paths[start].contains('.') {
            paths.extend(names.map(|name| format!("{}/{name}", paths[start])));
        }
    }
    for_seeds(150, |rng| {
        let mut pattern = || {
            let folder = rng.choice(["", "a/", "b/", "*/", "**/", "a*/", "{a,ba}/", "a/**/", "?/"]).unwrap();
            format!(
                "{folder}{}",
                rng.choice(["*", "**", "*.x", "a.x", "a*", "{a,b}.x", "?.x", "*b"]).unwrap()
            )
        };
        let patterns = [pattern(), pattern()];
        let scopes = patterns.clone().map(|pattern| Scope(vec![pattern.parse().unwrap()]));
        let both_match = |path: &str| scopes.iter().all(|scope| scope.covers_file(&path.into()));
        let own = regions(&patterns).unwrap();
        let shared = own[0].shared_with(&own[1]);
        assert!(shared.is_some() || !paths.iter().any(|path| both_match(path)), "{patterns:?}");
        // The matcher takes `?` for one byte.
        let witness = shared.map(|path| path["file:".len()..].replace('\u{e000}', "z"));
        assert!(witness.as_deref().is_none_or(both_match), "{patterns:?} {witness:?}");
        witness.is_some()
    });
}

#[test]
fn nodes_are_safe_in_parallel_exactly_when_both_orders_end_alike() {
    for_seeds(200, |rng| {
        let uses: Vec<_> = (0..2).map(|_| (some_keys(rng, 4), some_keys(rng, 4))).collect();
        // Each node writes, and reports, its name and all that it read.
        let outcome = |order: [usize; 2]| {
            let (mut state, mut said) = (vec![String::new(); 6], [String::new(), String::new()]);
            for node in order {
                said[node] =
                    format!("{node}{:?}", uses[node].0.iter().map(|&key| &state[key]).collect::<Vec<_>>());
                uses[node].1.iter().for_each(|&key| state[key] = said[node].clone());
            }
            (state, said)
        };
        let party = |node: usize| Party {
            name: node.to_string(),
            reads: facts(&uses[node].0),
            writes: facts(&uses[node].1),
            ..Party::default()
        };
        let report = topology::check(vec![party(0), party(1)], &Policy::default(), true).unwrap();
        let commutes = outcome([0, 1]) == outcome([1, 0]);
        assert_eq!(
            (report.parallel.len(), report.order_dependent.len()),
            (usize::from(commutes), usize::from(!commutes))
        );
        let ordered =
            topology::check(vec![party(0), Party { after: vec![0], ..party(1) }], &Policy::default(), true)
                .unwrap();
        assert!(!ordered.has_findings() && ordered.parallel.is_empty());
        !commutes
    });
}
