//! `kill -9` at random moments.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Project, Reply, items};

#[test]
fn every_acknowledged_commit_survives_200_kills() {
    let project = Project::with_policy("[budgets.calls]\nlimit = 1_000_000");
    let mut rng = fastrand::Rng::with_seed(9);
    let propose = |round: usize| {
        let line = format!(
            "propose --json --agent a{round} --set left.{round}=1 --set right.{round}=1 --spend calls=1"
        );
        project.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let (mut acknowledged, mut kills, mut round) = (Vec::new(), 0, 0);
    let mut lifetime = Duration::from_millis(10);
    while kills < 200 {
        round += 1;
        let (mut child, start) = (propose(round), Instant::now());
        // Every fifth process lives, and measures the span over which the others are killed.
        let is_spared = round % 5 == 0;
        if !is_spared {
            std::thread::sleep(lifetime.mul_f64(rng.f64()));
            child.kill().unwrap();
        }
        let reply = Reply::from(child.wait_with_output().unwrap());
        lifetime = if is_spared { start.elapsed() } else { lifetime };
        assert!(reply.exit == 0 || (reply.exit == -1 && !is_spared), "{}", reply.stderr);
        kills += usize::from(reply.exit == -1);
        acknowledged.extend(reply.stdout.contains("\"accept\"").then_some(round));
    }

    let rounds = |side: &str| -> Vec<usize> {
        let listing = project.ok(&format!("list '{side}.*'"));
        items(&listing["facts"])
            .map(|fact| fact["key"].as_str().unwrap()[side.len() + 1..].parse().unwrap())
            .collect()
    };
    let stored = rounds("left");
    assert!(acknowledged.iter().all(|round| stored.contains(round)));
    assert!(stored.len() < round, "no kill came before a commit");
    assert_eq!(stored, rounds("right"), "a proposal was stored in part");
    assert_eq!(project.ok("budget show calls")["spent"], stored.len().to_string());
    assert_eq!(project.ok("log verify")["ok"], true);
    println!(
        "{round} processes, {kills} killed, {} acknowledged, {} stored",
        acknowledged.len(),
        stored.len()
    );
}
