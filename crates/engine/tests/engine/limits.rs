//! The gate's sizes: the largest input that is taken, and the first that is not.

use sameworld_core::amount::Amount;
use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::ids::TreeId;
use sameworld_core::limits;
use sameworld_core::names::{AgentId, Key, Label, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::proposal::Proposal;
use sameworld_core::rules::Program;
use sameworld_core::text::decode;
use sameworld_core::time::parse_duration;
use sameworld_core::value::Value;
use sameworld_core::verdict::{Code, Decision, Layer};
use sameworld_engine::PrecomputedLayers;
use sameworld_verify::checks::{self, Concern, Work};

use crate::{Bench, agent, codes};

fn parses<T: std::str::FromStr>(text: String) -> bool {
    text.parse::<T>().is_ok()
}

fn writes(count: usize, value: &str) -> sameworld_core::Result<Proposal> {
    let mut proposal = Proposal::default();
    (0..count).try_for_each(|n| proposal.write(format!("k.{n:05}").parse()?, Some(value.parse()?)))?;
    Ok(proposal)
}

/// What is limited, its limit, and whether an input of some size is taken.
type Row = (&'static str, usize, fn(usize) -> bool);

#[test]
fn each_size_is_taken_at_its_limit_and_is_an_error_past_it() {
    let rows: [Row; 16] = [
        ("name", limits::NAME_BYTES, |n| parses::<Name>("a".repeat(n))),
        ("agent", limits::AGENT_BYTES, |n| parses::<AgentId>("a".repeat(n))),
        ("key", limits::KEY_BYTES, |n| parses::<Key>("a".repeat(n))),
        ("id", limits::KEY_BYTES, |n| parses::<Label>("a".repeat(n))),
        ("pattern", limits::PATTERN_BYTES, |n| Pattern::for_facts(&"a".repeat(n)).is_ok()),
        ("braces", limits::PATTERN_BRACES, |n| Pattern::for_facts(&"{a,b}".repeat(n)).is_ok()),
        ("value", limits::VALUE_BYTES, |n| parses::<Value>(format!("\"{}\"", "a".repeat(n - 2)))),
        ("nesting", limits::VALUE_DEPTH, |n| parses::<Value>("[".repeat(n) + &"]".repeat(n))),
        ("digits", limits::NUMBER_DIGITS, |n| parses::<Value>("1".repeat(n))),
        ("exponent", limits::NUMBER_EXPONENT as usize, |n| parses::<Value>(format!("1e{n}"))),
        ("amount", limits::AMOUNT_WHOLE_DIGITS as usize, |n| parses::<Amount>("9".repeat(n))),
        ("decimals", limits::AMOUNT_DECIMALS as usize, |n| parses::<Amount>(format!("0.{}", "1".repeat(n)))),
        ("duration", limits::LONGEST_DURATION.as_secs() as usize, |n| {
            parse_duration(&format!("{n}s")).is_ok()
        }),
        ("file", limits::DOCUMENT_BYTES, |n| decode("file", &vec![b' '; n]).is_ok()),
        ("writes", limits::PROPOSAL_WRITES, |n| writes(n, "1").is_ok()),
        ("rule", limits::RULE_BYTES, |n| Program::parse(&format!("{:n$}", "fact('a') > 1")).is_ok()),
    ];
    for (what, most, is_taken) in rows {
        assert_eq!([is_taken(most), is_taken(most + 1)], [true, false], "{what}");
    }
}

#[test]
fn findings_past_those_that_are_listed_are_counted_and_still_refuse() {
    let (mut bench, count) = (Bench::new(""), limits::FINDINGS_PER_LAYER + 1);
    let (reader, writer) = (agent("reader"), agent("writer"));
    let keys = Vec::from_iter(writes(count, "1").unwrap().writes.into_keys());
    bench.world.get(&reader, &keys).unwrap();
    bench.world.propose(&writer, &writes(count, "1").unwrap()).unwrap();

    let verdict = bench.world.propose(&reader, &writes(1, "2").unwrap()).unwrap();
    let freshness = verdict.layers.iter().find(|layer| layer.layer == Layer::Freshness).unwrap();
    assert_eq!((freshness.findings.len(), freshness.omitted), (count - 1, 1));
    bench.world.get(&reader, &keys[..count - 1]).unwrap();
    assert_eq!(codes(&bench.world.propose(&reader, &writes(1, "2").unwrap()).unwrap()), [Code::StaleRead]);
}

#[test]
fn what_a_brief_has_no_room_for_stays_stale() {
    let (reader, writer) = (agent("reader"), agent("writer"));
    let text = |bytes: usize| format!("\"{}\"", "a".repeat(bytes - 2));
    for (count, bytes, is_refreshed) in [
        (1, limits::SHOWN_VALUE_BYTES, true),
        (1, limits::SHOWN_VALUE_BYTES + 1, false),
        (limits::BRIEF_BYTES / limits::SHOWN_VALUE_BYTES + 1, limits::SHOWN_VALUE_BYTES, false),
    ] {
        let (mut bench, change) = (Bench::new(""), writes(count, &text(bytes)).unwrap());
        bench.world.get(&reader, &Vec::from_iter(change.writes.keys().cloned())).unwrap();
        bench.world.propose(&writer, &change).unwrap();
        assert_eq!(bench.world.brief(&reader).unwrap().still_stale.is_empty(), is_refreshed);
        let verdict = bench.world.propose(&reader, &writes(1, "2").unwrap()).unwrap();
        assert_eq!(verdict.is_accepted(), is_refreshed);
    }
}

#[test]
fn a_rule_that_takes_too_many_steps_refuses() {
    let rule = "facts('k.*').all(a, facts('k.*').all(b, facts('k.*').all(c, a + b + c > 0)))";
    for (count, decision, expected) in
        [(10, Decision::Accept, &[][..]), (200, Decision::Reject, &[Code::RuleError])]
    {
        let mut bench = Bench::new(&format!("[[rules]]\nname = 'cubic'\nrequire = \"{rule}\""));
        let verdict = bench.world.propose(&agent("a"), &writes(count, "1").unwrap()).unwrap();
        assert_eq!((verdict.verdict, &codes(&verdict)[..]), (decision, expected));
    }
}

#[test]
fn a_request_that_gave_way_is_not_approved_and_comes_back() {
    let (mut bench, author) = (Bench::new("[checks.c]\nrun = ['true']\nprotect = ['*']"), agent("a").agent);
    let mut request = |number: usize| {
        let (name, before) = (number.to_string(), FileVersion { mode: "100644".into(), hash: "0".into() });
        let change =
            FileChange { path: (&*name).into(), before: Some(before), after: None, by: author.clone() };
        let tree = &TreeId::default();
        let work = Work { agent: &author, name: &name, base: tree, tree, is_dry_run: false };
        let mut precomputed = PrecomputedLayers::default();
        let concerns = vec![Concern::of_file(&change, "it is protected")];
        checks::review(&mut bench.world, &work, concerns, &mut precomputed).unwrap();
        assert_eq!(precomputed.protected.len(), 1);
        checks::reviews(&mut bench.world).unwrap().iter().any(|review| review.work == "0")
    };
    assert!((0..limits::OPEN_REVIEWS).all(&mut request));
    assert!(!request(limits::OPEN_REVIEWS));
    assert!(request(0));
}
