//! The fuzz targets without a fuzzer, so that they and their seeds keep up with the parsers.

use sameworld_fuzz_targets::TARGETS;

#[test]
fn every_seed_is_accepted() {
    for target in TARGETS {
        assert!(!target.words().is_empty(), "{} has no dictionary", target.name);
        for seed in target.seeds() {
            assert!((target.run)(&seed), "{} refuses {}", target.name, String::from_utf8_lossy(&seed));
        }
    }
}

#[test]
fn a_seed_that_is_cut_short_breaks_no_promise() {
    const CUTS: usize = 16;
    for target in TARGETS {
        let mut refused = 0;
        for seed in target.seeds() {
            refused += (0..CUTS).filter(|cut| !(target.run)(&seed[..seed.len() * cut / CUTS])).count();
        }
        assert!(refused > 0, "{} accepts anything", target.name);
    }
}
