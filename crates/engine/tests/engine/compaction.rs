//! A world that is compacted at random moments against its twin that never is, and compactions that are cut off.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use sameworld_core::names::{AgentId, Name};
use sameworld_core::proposal::Proposal;
use sameworld_core::state::effects::EffectStatus;
use sameworld_core::state::views::Viewer;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::history::Filter;
use sameworld_engine::{Site, World};
use sameworld_store::{Durability, Snapshot, Store, Transaction};
use sameworld_testing::Database;
use serde_json::{Value, json};

use crate::{Bench, agent, codes};

const POLICY: &str = r#"
[budgets.fuel]
limit = 25
[budgets.unused]
limit = 1
[[rules]]
name = "cap"
require = 'sum(facts("a.*")) <= 5'
"#;

fn writing(key: &str, value: impl ToString) -> Proposal {
    let mut proposal = Proposal::default();
    proposal.write(key.parse().unwrap(), Some(value.to_string().parse().unwrap())).unwrap();
    proposal
}

/// Does one thing that `rng` chooses, and returns all that its caller is told. `undoable` bounds what it looks up.
fn act(world: &mut World, mut rng: fastrand::Rng, undoable: u64) -> Result<Value> {
    let key = format!("{}.{}", rng.char('a'..='b'), rng.u8(..2));
    let view = (rng.u8(..4) == 0).then(|| "private".parse().unwrap());
    let viewer = Viewer { view, ..agent(&format!("agent-{}", rng.u8(..3))) };
    let (label, lease) = (format!("label-{}", rng.u8(..5)), Duration::from_secs(rng.u64(1..60)));
    let (fuel, head) = ("fuel".parse::<Name>()?, world.world_summary()?.head.seq);
    Ok(match rng.u8(..26) {
        0..=2 => json!(world.get(&viewer, &[key.parse()?])?),
        3 => json!(world.list(&viewer, &"a.*".parse()?)?),
        4..=6 => json!(world.brief(&viewer)?),
        7 => json!(world.forget(&viewer, BTreeSet::new())?),
        8 => json!(world.reserve(&viewer, fuel, "3".parse()?, lease, Default::default())?),
        9 => {
            let id = sameworld_core::state::budgets::Hold::id_at(rng.u64(..=head));
            json!(world.settle(&AgentId::person(), &id, Some("2".parse()?))?)
        }
        10 | 11 => {
            let claim = world.claim_effect(&viewer, &label.parse()?, lease, Default::default())?;
            json!({"was_taken": claim.verdict.is_none(), "verdict": claim.verdict, "effect": claim.effect})
        }
        12 => {
            let status = if rng.bool() { EffectStatus::Done } else { EffectStatus::Released };
            json!(world.report_effect(&AgentId::person(), &label.parse()?, status, "1".parse()?)?)
        }
        13 | 22.. => json!(world.undo(&viewer, rng.u64(undoable.min(head)..=head), None)?),
        14 | 15 => {
            let proposal = Proposal { id: Some(label.parse()?), ..writing(&label, rng.u8(..5) / 4) };
            let verdict = world.propose(&agent("retrier"), &proposal)?;
            json!({"is_repeat": verdict.seq <= head, "verdict": verdict})
        }
        16..=21 => {
            let mut proposal = Proposal { derived: rng.u8(..3) == 0, ..writing(&key, rng.u8(..5)) };
            proposal.keep.extend((rng.u8(..3) == 0).then(|| key.parse().unwrap()));
            proposal.spend(fuel, rng.u8(..4).to_string().parse()?)?;
            json!(world.propose(&viewer, &proposal)?)
        }
    })
}

const MUST_COME_UP: [&str; 10] = [
    "STALE_READ",
    "BLIND_WRITE",
    "STALE_DERIVATION",
    "BUDGET_EXCEEDED",
    "RULE_VIOLATED",
    "OBLIGATION_",
    "UNDO_CONFLICT",
    "ID_REUSED",
    "\"is_repeat\":true",
    "\"was_taken\":true",
];

/// Returns the answers that came after a compaction.
fn compare_twins(store: &str, seeds: u64) -> Vec<String> {
    let (mut answers, person) = (Vec::new(), AgentId::person());
    for seed in 0..seeds {
        let (mut rng, archive) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut plain = Bench::new(POLICY);
        let mut compacted = Bench::in_store(store, &format!("seed-{seed}"), POLICY);
        // With every other seed the archive is thrown away, so no verdict can rest on it.
        let (keeps_archive, mut archived) = (seed % 2 == 0, 0);
        for step in 0..150 {
            [&plain, &compacted].iter().for_each(|bench| bench.set_clock(step));
            if rng.u8(..25) == 0 {
                let done = compacted.world.compact(&person, rng.u64(..4), Some(archive.path())).unwrap();
                archived = done.archived;
                if done.added > 0 {
                    // Verdicts name events by number, so the twin spends one too.
                    plain.world.reset_budget(&person, &"unused".parse().unwrap()).unwrap();
                }
                if done.added > 0 && !keeps_archive {
                    std::fs::remove_dir_all(&done.folder).unwrap();
                }
            }
            let (choices, undoable) = (rng.fork(), if keeps_archive { 1 } else { archived + 1 });
            let [expected, found] = [&mut plain, &mut compacted].map(|bench| {
                let answer =
                    act(&mut bench.world, choices.clone(), undoable).unwrap_or_else(|error| json!(error));
                answer.to_string().replace("is compaction,", "is budget_reset,")
            });
            assert_eq!(found, expected, "seed {seed}, step {step}");
            answers.extend((archived > 0).then_some(found));
        }
        let verification = compacted.world.verify_with(keeps_archive).unwrap();
        assert_eq!((verification.problem, verification.events), (None, plain.world.verify().unwrap().events));
    }
    answers
}

#[test]
fn later_verdicts_are_those_of_a_twin_that_was_never_compacted() {
    let answers = compare_twins("store", std::env::var("SEEDS").map_or(20, |count| count.parse().unwrap()));
    for sign in MUST_COME_UP {
        let times = answers.iter().filter(|answer| answer.contains(sign)).count();
        assert!(times >= 2, "{sign} came up {times} times after a compaction");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn later_verdicts_are_those_of_a_twin_that_was_never_compacted_on_postgres() {
    compare_twins(&Database::new().url, 4);
}

/// A store that calls `before` whenever it is about to change something. An error from that is a crash.
struct Staged<F>(Box<dyn Store>, F);

impl<F: FnMut() -> Result<()> + Send> Store for Staged<F> {
    fn read(&mut self, world: &Name) -> Result<Box<dyn Snapshot + '_>> {
        self.0.read(world)
    }

    fn write(&mut self, world: &Name, durability: Durability) -> Result<Box<dyn Transaction + '_>> {
        self.1().and_then(|()| self.0.write(world, durability))
    }

    fn reclaim(&mut self) -> Result<()> {
        self.1().and_then(|()| self.0.reclaim())
    }

    fn worlds(&mut self) -> Result<Vec<Name>> {
        self.0.worlds()
    }

    fn size(&mut self) -> Result<u64> {
        self.0.size()
    }

    fn keep_report(&mut self, sha256: &str, content: &[u8]) -> Result<()> {
        self.0.keep_report(sha256, content)
    }

    fn report(&mut self, sha256: &str) -> Result<Option<Vec<u8>>> {
        self.0.report(sha256)
    }
}

fn staged(site: &Site, name: &Name, before: impl FnMut() -> Result<()> + Send + 'static) -> World {
    World::new(Box::new(Staged(site.open_store().unwrap(), before)), name.clone())
}

fn hashes(world: &mut World) -> Vec<String> {
    let mut hashes = Vec::new();
    let listed = world.log(&Filter::default(), |record, _| {
        hashes.push(record.hash.clone());
        Ok(ControlFlow::Continue(()))
    });
    listed.map(|()| hashes).unwrap()
}

fn stored(site: &Site, name: &Name) -> usize {
    site.open_store().unwrap().read(name).unwrap().records_after(0, 10_000).unwrap().len()
}

fn cut_off_at_each_step(folder: &Path, store: &str) {
    let (site, person) = (Site::find(folder, Some(store.as_ref())).unwrap(), AgentId::person());
    // The commit, the removal of each of two files' events, and giving the room back.
    for steps in 0..4 {
        let name: Name = format!("cut-{steps}").parse().unwrap();
        let mut world = site.open(name.clone()).unwrap();
        // The first three fill a file.
        for (round, length) in [1_000_000, 1_000_000, 250_000, 1].into_iter().enumerate() {
            let value = format!("\"{}\"", round.to_string().repeat(length));
            world.propose(&agent("a"), &writing("large", value)).unwrap();
        }
        let (before, mut left) = (hashes(&mut world), 0..steps);
        let mut doomed = staged(&site, &name, move || left.next().map(drop).ok_or(Error::store("a crash")));
        assert_eq!(doomed.compact(&person, 0, Some(folder)).unwrap_err().message, "a crash");

        assert_eq!(stored(&site, &name), [4, 5, 2, 1][steps]);
        assert_eq!(hashes(&mut world)[..4], before);
        assert!(world.verify().unwrap().ok && world.verify_with(true).unwrap().ok);
        assert_eq!(world.compact(&person, 0, Some(folder)).unwrap().archived, 4);
        assert_eq!((stored(&site, &name), world.verify_with(true).unwrap().problem), (1, None));
    }
}

#[test]
fn a_compaction_that_is_cut_off_at_any_step_loses_nothing_and_the_next_one_finishes_it() {
    cut_off_at_each_step(tempfile::tempdir().unwrap().path(), "store");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_compaction_that_is_cut_off_at_any_step_loses_nothing_on_postgres() {
    cut_off_at_each_step(tempfile::tempdir().unwrap().path(), &Database::new().url);
}

#[test]
fn commits_between_its_steps_stay_and_of_two_compactions_one_gives_way() {
    let folder = tempfile::tempdir().unwrap();
    let (site, name) = (Site::find(folder.path(), Some("store".as_ref())).unwrap(), "w".parse().unwrap());
    let (open, person) = (|| site.open(Name::clone(&name)).unwrap(), AgentId::person());
    let (mut world, mut writer, mut rival) = (open(), open(), open());
    world.get(&agent("reader"), &["x".parse().unwrap()]).unwrap();

    let mut values = 1..;
    let write = move || writer.propose(&agent("a"), &writing("x", values.next().unwrap())).map(drop);
    assert_eq!(staged(&site, &name, write).compact(&person, 0, Some(folder.path())).unwrap().archived, 1);
    assert_eq!(world.blame(&"x".parse().unwrap(), 9).unwrap().changes.len(), 3);
    let late = world.propose(&agent("reader"), &writing("y", 1)).unwrap();
    assert_eq!(codes(&late), [sameworld_core::verdict::Code::StaleRead]);

    let overtake = move || rival.compact(&AgentId::person(), 2, None).map(drop);
    let error = staged(&site, &name, overtake).compact(&person, 0, Some(folder.path())).unwrap_err();
    assert!(error.message.contains("finished first"), "{error}");
    assert_eq!((hashes(&mut world).len(), world.verify_with(true).unwrap().problem), (7, None));
}

#[test]
fn only_views_that_were_unused_for_long_expire() {
    let (mut bench, person, hour) = (Bench::new(""), AgentId::person(), Duration::from_secs(3600));
    let private = |name: &str| Viewer { view: Some(name.parse().unwrap()), ..agent("named") };
    let viewers = [agent("host/gone"), private("old"), agent("host/busy"), agent("named"), private("used")];
    viewers.iter().for_each(|viewer| drop(bench.world.get(viewer, &["x".parse().unwrap()]).unwrap()));
    bench.set_clock(3000);
    bench.world.propose(&agent("host/busy/helper"), &writing("x", 1)).unwrap();
    bench.world.get(&private("used"), &["y".parse().unwrap()]).unwrap();
    assert_eq!(bench.world.expire_views(&person, hour, false).unwrap(), []);

    bench.set_clock(4000);
    bench.world.compact(&person, 0, None).unwrap();
    let by_agent = bench.world.expire_views(&agent("named").agent, hour, false);
    assert_eq!(by_agent.unwrap_err().code, ErrorCode::NotPermitted);
    let foreseen = bench.world.expire_views(&person, hour, true).unwrap();
    assert_eq!(bench.world.expire_views(&person, hour, false).unwrap(), foreseen);
    let passes = viewers.map(|it| bench.world.propose(&it, &writing("z", 1)).unwrap().is_accepted());
    assert_eq!(passes, [true, true, false, false, false]);
    assert_eq!(bench.world.verify().unwrap().problem, None);
}
