use std::collections::BTreeSet;

use fastrand::Rng;
use sameworld_analysis::read;
use sameworld_analysis::translations::{TranslationReport, Translations};

use crate::{FAR, distances, for_seeds, subsets};

pub fn load(text: &str) -> Translations {
    let mut all = Translations::default();
    read::translations("t.csv", text, &mut all).unwrap();
    all
}

pub fn check(text: &str) -> TranslationReport {
    load(text).check(1e-6, 20)
}

/// From, to, factor and offset. Powers of two keep the brute force exact.
type Edge = (usize, usize, f64, f64);

fn random_edges(rng: &mut Rng, units: usize, count: usize) -> Vec<Edge> {
    let offsets = i32::from(rng.bool()) * 9;
    let unit = |_| {
        (
            2f64.powi(rng.i32(-3..4)) * if rng.u8(..8) == 0 { -1.0 } else { 1.0 },
            f64::from(rng.i32(-offsets..=offsets)),
        )
    };
    let units: Vec<(f64, f64)> = (0..units).map(unit).collect();
    let edge = |_| {
        let (from, to) = (rng.usize(..units.len()), rng.usize(..units.len()));
        let (factor, offset) = (units[from].0 / units[to].0, (units[from].1 - units[to].1) / units[to].0);
        match rng.u8(..12) {
            0 => (from, to, factor * 2.0, offset),
            1 => (from, to, factor, offset + 1.0),
            _ => (from, to, factor, offset),
        }
    };
    (0..count).map(edge).collect()
}

fn table(edges: &[Edge]) -> String {
    let rows = edges.iter().map(|(from, to, factor, offset)| format!("u{from},u{to},{factor},{offset}\n"));
    format!("from,to,factor,offset\n{}", rows.collect::<String>())
}

/// Walks every simple loop.
fn all_close(edges: &[Edge]) -> bool {
    fn walk(edges: &[Edge], path: &mut Vec<usize>, (a, b): (f64, f64)) -> bool {
        let both_ways =
            edges.iter().flat_map(|&(from, to, f, o)| [(from, to, f, o), (to, from, 1.0 / f, -o / f)]);
        let here = *path.last().unwrap();
        both_ways.filter(|edge| edge.0 == here).all(|(_, to, f, o)| {
            let map = (a * f, b * f + o);
            if path.contains(&to) {
                return to != path[0] || map == (1.0, 0.0);
            }
            path.push(to);
            let closes = walk(edges, path, map);
            path.pop();
            closes
        })
    }
    edges.iter().all(|edge| walk(edges, &mut vec![edge.0], (1.0, 0.0)))
}

fn assert_fewest(report: &TranslationReport, rows: usize, is_sound: impl Fn(&[usize]) -> bool) {
    let without =
        |removed: &Vec<usize>| is_sound(&(0..rows).filter(|row| !removed.contains(row)).collect::<Vec<_>>());
    let enough: Vec<_> = subsets(rows).filter(without).collect();
    let fewest = enough.iter().map(Vec::len).min().unwrap();
    let smallest: Vec<_> = enough.into_iter().filter(|set| set.len() == fewest).collect();
    let suspects: BTreeSet<usize> = report.suspects.iter().map(|row| row.at.line as usize - 2).collect();
    assert_eq!((report.consistent, report.fewest_wrong, report.exact), (fewest == 0, fewest, true));
    assert_eq!(suspects, smallest.concat().into_iter().collect());
    assert_eq!(report.singled_out, fewest > 0 && smallest.len() == 1);
    assert_eq!(report.loops.is_empty(), report.consistent);
    for found in &report.loops {
        assert!(!is_sound(&found.steps.iter().map(|step| step.row.at.line as usize - 2).collect::<Vec<_>>()));
    }
}

#[test]
fn loops_and_suspects_match_brute_force() {
    for_seeds(300, |rng| {
        let count = rng.usize(3..9);
        let edges = random_edges(rng, 6, count);
        let report = check(&table(&edges));
        assert_fewest(&report, count, |kept| {
            all_close(&kept.iter().map(|&row| edges[row]).collect::<Vec<_>>())
        });
        !report.consistent
    });
}

#[test]
fn a_new_row_opens_a_loop_exactly_when_brute_force_says_so() {
    for_seeds(400, |rng| {
        let mut edges = random_edges(rng, 6, 9);
        while !all_close(&edges[..edges.len() - 2]) {
            edges.remove(0);
        }
        let opened = load(&table(&edges)).opened_by(|at| at.line as usize >= edges.len(), 1e-6, 9);
        assert_eq!(opened.is_empty(), all_close(&edges));
        assert!(opened.iter().all(|(at, found)| found.error > Some(1e-6) && found.steps[0].row.at == *at));
        !opened.is_empty()
    });
}

#[test]
fn label_loops_match_brute_force() {
    for_seeds(300, |rng| {
        // Label n belongs to vocabulary n / 2.
        let mut edges: Vec<[usize; 2]> = Vec::new();
        for _ in 0..rng.usize(4..10) {
            let [a, b] = [rng.usize(..8), rng.usize(..8)];
            if a / 2 != b / 2
                && !edges.iter().any(|&[x, y]| (x / 2, y / 2) == (a / 2, b / 2) && (x == a || y == b))
            {
                edges.push([a, b]);
            }
        }
        let rows: String = edges.iter().map(|[a, b]| format!("v{},v{},l{a},l{b}\n", a / 2, b / 2)).collect();
        let report = check(&format!("from,to,from_label,to_label\n{rows}"));
        assert_fewest(&report, edges.len(), |kept| {
            let table = distances(8, kept.iter().map(|&row| edges[row]));
            (0..4).all(|vocabulary| table[2 * vocabulary][2 * vocabulary + 1] >= FAR)
        });
        !report.consistent
    });
}

#[test]
fn a_metre_comes_back_too_long_and_one_loop_cannot_say_why() {
    let report = check("from,to,factor\nm,mm,1000\nmm,in,1/25\nin,m,0.0254\n");
    assert_eq!(report.loops[0].factor, Some(1.016));
    assert_eq!(report.loops[0].message, "1 m comes back as 1.016 m");
    assert_eq!((report.fewest_wrong, report.suspects.len(), report.singled_out), (1, 3, false));
    assert!(load("from,to,factor\nm,mm,1000\nmm,in,1/25.4\nin,m,0.0254\n").check(0.0, 1).consistent);
}

#[test]
fn a_long_chain_neither_overflows_nor_hides_an_error_at_its_end() {
    let chain: String = (0..20_000).map(|unit| format!("u{unit},u{},1000,7\n", unit + 1)).collect();
    let closed = |last: &str| check(&format!("from,to,factor,offset\n{chain}u19998,u20000,{last}\n"));
    assert!(closed("1e6,7007").consistent);
    for wrong in ["1.00001e6,7007", "1e6,7008"] {
        assert_eq!(closed(wrong).loops[0].steps.len(), 3);
    }
    let ring = check(&format!("from,to,factor,offset\n{chain}u20000,u0,1,0\n"));
    assert!(
        ring.loops[0].message.contains("e60000") || ring.loops[0].message.contains("e-60000"),
        "{}",
        ring.loops[0].message
    );
    assert_eq!(
        (ring.fewest_wrong, ring.exact, ring.suspects.len() + ring.suspects_omitted),
        (1, true, 20_001)
    );
}

#[test]
fn offsets_are_summed_rightly_around_long_loops() {
    for_seeds(60, |rng| {
        let zeros: Vec<i32> = (0..300).map(|_| rng.i32(-50..50)).collect();
        let mut ends: Vec<_> =
            (1..300usize).map(|unit| (unit.saturating_sub(rng.usize(1..4)), unit)).collect();
        ends.extend((0..4).map(|_| (rng.usize(..300), rng.usize(..300))));
        let mut edges: Vec<Edge> =
            ends.into_iter().map(|(a, b)| (a, b, 1.0, f64::from(zeros[a] - zeros[b]))).collect();
        let is_wrong = rng.bool();
        edges.last_mut().unwrap().3 += f64::from(is_wrong);
        assert_eq!(check(&table(&edges)).consistent, !is_wrong);
        is_wrong
    });
}
